//! What the agent needs to know a file again. The master keeps it with the file's mark.
//!
//! As text it is the version, `2`; then hexadecimal numbers: those of [`Fingerprint::numbers`], the life, the loss,
//! the flags, the count of [`Carried`] ends and four numbers for each; then the file's place, unless that is its
//! stream's path. Single spaces part them.
//!
//! Version 1 has the first 14 of those numbers, then flags of its own, then the place.

use std::fmt::Write;

use xxhash_rust::xxh3::xxh3_64;

use super::life::{GapReason, Ignored, Life};
use crate::disk::{HEAD_BYTES, Head, Key, Stat};

/// How much of what was read last is checked before reading on.
pub const TAIL_BYTES: usize = 1024;
/// Where [`Fingerprint::deep`] is taken: past any banner, and quick to reach in a compressed file.
pub const DEEP_OFFSET: u64 = 1 << 20;
const VERSION_1_NUMBERS: usize = 14;

/// Some bytes, by their number and their hash.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sample {
    pub len: u64,
    hash: u64,
}

impl Sample {
    pub fn of(bytes: &[u8]) -> Sample {
        Sample { len: bytes.len() as u64, hash: xxh3_64(bytes) }
    }

    pub fn begins(self, bytes: &[u8]) -> bool {
        self.len == 0 || bytes.get(..self.len as usize).is_some_and(|bytes| Sample::of(bytes) == self)
    }
}

/// A place in a file, and the bytes just before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Point {
    pub offset: u64,
    pub tail: Sample,
}

impl Point {
    /// Where the bytes of the tail start.
    pub fn tail_offset(self) -> u64 {
        self.offset - self.tail.len
    }
}

/// A frame that joins a line across a rotation moves the marks of several files, but carries only that of the last.
/// This is how far it took an earlier file, should the agent stop before it has sent that file's own mark.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Carried {
    pub file: u64,
    pub to: Point,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Fingerprint {
    pub key: Key,
    pub born_ns: u64,
    pub modified_ns: u64,
    /// For a compressed file, more than the mark until its end has been read.
    pub size: u64,
    /// Where the head starts.
    pub start: u64,
    pub first_line: Sample,
    pub head: Sample,
    /// The bytes just before the mark.
    pub tail: Sample,
    /// Its place in its stream's order.
    pub rank: u64,
    /// The size that it had before it was copied. If the copy ends sooner, the rest is a gap.
    pub original_size: u64,
    /// The bytes from [`DEEP_OFFSET`] on, once the mark has passed them.
    pub deep: Sample,
    /// How many bytes `loss` is about, if that is known.
    pub lost_bytes: u64,
    /// Of its copy, while it is itself deleted and held open. `place` is the copy's then.
    pub copy_inode: u64,
    pub copy_modified_ns: u64,
    pub life: Life,
    /// A gap that has not been reported yet.
    pub loss: Option<GapReason>,
    pub is_compressed: bool,
    /// The last frame ended inside an event.
    pub is_inside_event: bool,
    /// Its name has a date, and nothing has been written to it for a long time.
    pub is_retired: bool,
    /// It was passed over for its age, and nothing has been read from it since.
    pub was_too_old: bool,
    /// It is rotated or deleted, and a program may still write to it.
    pub may_grow: bool,
    /// It has vanished before, and come back.
    pub has_returned: bool,
    /// It may grow only for all that the agent can tell, since the kernel does not say who writes to it.
    pub has_unknown_writers: bool,
    pub carried: Vec<Carried>,
    pub place: String,
}

impl Fingerprint {
    fn numbers(&mut self) -> [&mut u64; 19] {
        [
            &mut self.key.0,
            &mut self.key.1,
            &mut self.born_ns,
            &mut self.modified_ns,
            &mut self.size,
            &mut self.start,
            &mut self.first_line.len,
            &mut self.first_line.hash,
            &mut self.head.len,
            &mut self.head.hash,
            &mut self.tail.len,
            &mut self.tail.hash,
            &mut self.rank,
            &mut self.original_size,
            &mut self.deep.len,
            &mut self.deep.hash,
            &mut self.lost_bytes,
            &mut self.copy_inode,
            &mut self.copy_modified_ns,
        ]
    }

    /// From the lowest bit up.
    fn flags(&mut self) -> [&mut bool; 7] {
        [
            &mut self.is_compressed,
            &mut self.is_inside_event,
            &mut self.is_retired,
            &mut self.was_too_old,
            &mut self.may_grow,
            &mut self.has_returned,
            &mut self.has_unknown_writers,
        ]
    }

    pub fn encode(&mut self, stream: &str) -> String {
        let flags = self.flags().into_iter().rev().fold(0, |bits, flag| bits << 1 | u64::from(*flag));
        let state = [self.life.number(), GapReason::number(self.loss), flags, self.carried.len() as u64];
        let numbers = self.numbers().map(|number| *number);
        let carried = self
            .carried
            .iter()
            .flat_map(|&Carried { file, to }| [file, to.offset, to.tail.len, to.tail.hash]);
        let mut text = String::from("2 ");
        for number in numbers.into_iter().chain(state).chain(carried) {
            write!(text, "{number:x} ").expect("writing to memory succeeds");
        }
        text + if self.place == stream { "" } else { &self.place }
    }

    /// `None` if it is of a newer version, or does not fit a mark at `offset`.
    pub fn decode(text: &str, stream: &str, offset: u64) -> Option<Fingerprint> {
        let (version, mut rest) = text.split_once(' ')?;
        let mut next = || {
            let (word, after) = rest.split_once(' ')?;
            rest = after;
            u64::from_str_radix(word, 16).ok()
        };
        let mut print = Fingerprint::default();
        match version {
            "1" => print.decode_version_1(&mut next)?,
            "2" => print.decode_version_2(&mut next)?,
            _ => return None,
        }
        print.place = if rest.is_empty() { stream } else { rest }.into();
        let mut points =
            print.carried.iter().map(|carried| carried.to).chain([Point { offset, tail: print.tail }]);
        points.all(|point| point.tail.len <= point.offset.min(TAIL_BYTES as u64)).then_some(print)
    }

    fn decode_version_2(&mut self, next: &mut impl FnMut() -> Option<u64>) -> Option<()> {
        for number in self.numbers() {
            *number = next()?;
        }
        self.life = Life::from_number(next()?)?;
        self.loss = GapReason::from_number(next()?);
        let flags = next()?;
        self.flags().into_iter().enumerate().for_each(|(bit, flag)| *flag = flags >> bit & 1 == 1);
        for _ in 0..next()? {
            let file = next()?;
            let to = Point { offset: next()?, tail: Sample { len: next()?, hash: next()? } };
            self.carried.push(Carried { file, to });
        }
        Some(())
    }

    fn decode_version_1(&mut self, next: &mut impl FnMut() -> Option<u64>) -> Option<()> {
        for number in self.numbers().into_iter().take(VERSION_1_NUMBERS) {
            *number = next()?;
        }
        let flags = next()?;
        let [gzip, rotated, skipped, unfinished, retired, _unwanted, gone, before_hole, too_old] =
            std::array::from_fn(|bit| flags >> bit & 1 == 1);
        self.life = match () {
            () if gone => Life::Gone,
            () if skipped && too_old => Life::Ignored(Ignored::TooOld),
            () if skipped => Life::Ignored(Ignored::Earlier),
            () if rotated => Life::Rotated,
            () => Life::Current,
        };
        self.loss = before_hole.then_some(GapReason::MissingNumber);
        self.is_compressed = gzip;
        self.is_inside_event = unfinished;
        self.is_retired = retired;
        self.was_too_old = too_old;
        Some(())
    }

    /// Nothing of its content has been seen.
    pub fn is_blank(&self) -> bool {
        self.head.len == 0
    }

    pub fn is_copied_to(&self, stat: &Stat) -> bool {
        self.life == Life::Unlinked
            && (self.copy_inode, self.copy_modified_ns) == (stat.key.1, stat.modified_ns)
    }

    /// It stands for no file that has been seen.
    pub fn is_only_a_gap(&self) -> bool {
        self.life == Life::Gone && self.modified_ns == 0 && self.is_blank()
    }

    /// Whether nothing but NULs is left to read past a mark at `offset`.
    pub fn is_drained_at(&self, offset: u64) -> bool {
        offset >= self.size || (self.is_blank() && self.start >= self.size)
    }

    /// All that has been seen of it is its first line.
    pub fn has_one_line(&self) -> bool {
        self.head == self.first_line && (1..HEAD_BYTES as u64).contains(&self.head.len)
    }

    pub fn set_stat(&mut self, stat: &Stat) {
        self.key = stat.key;
        self.born_ns = stat.born_ns;
        self.modified_ns = stat.modified_ns;
        self.size = stat.size;
    }

    pub fn set_head(&mut self, head: &Head) {
        let first_line = head.bytes.split_inclusive(|&byte| byte == b'\n').next().unwrap_or_default();
        self.start = head.start;
        self.first_line = Sample::of(first_line);
        self.head = Sample::of(&head.bytes);
    }

    /// Whether `stat` shows the file just as it was last seen, with no first bytes still to be looked at.
    pub fn is_unchanged(&self, stat: &Stat) -> bool {
        (self.key, self.born_ns, self.modified_ns) == (stat.key, stat.born_ns, stat.modified_ns)
            && (self.is_compressed
                || (self.size == stat.size && (!self.is_blank() || self.start >= self.size)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const STREAM: &str = "/var/log/a b.log";

    #[test]
    fn version_1_reads_as_it_always_has() {
        let golden = "1 fe01 2a 3 4 c 0 4 d9d7a2e1b1f2a3b4 c 11 2 22 7 0 82 /var/log/a b.log.1";
        let print = Fingerprint::decode(golden, STREAM, 2).unwrap();
        assert_eq!(
            (print.key, print.size, print.head.len, print.tail.len, print.rank),
            ((0xfe01, 42), 12, 12, 2, 7)
        );
        assert_eq!(
            (print.life, print.loss, print.is_compressed),
            (Life::Rotated, Some(GapReason::MissingNumber), false)
        );
        assert_eq!(print.place, "/var/log/a b.log.1");
        assert_eq!(Sample::of(b"logweir").hash, 4_284_633_612_374_497_307);
    }

    #[test]
    fn version_2_reads_and_writes_as_it_always_has() {
        let golden = "2 fe01 2a 3 4 c 0 4 d9 c 11 2 22 7 0 400 33 5 2b 6 2 6 11 1 9 8 3 44 ";
        let mut print = Fingerprint::decode(golden, STREAM, 2).unwrap();
        assert_eq!(
            (print.life, print.loss, print.lost_bytes),
            (Life::Unlinked, Some(GapReason::StillInUse), 5)
        );
        assert!(print.is_compressed && print.may_grow && !print.is_retired);
        assert_eq!(
            print.carried,
            [Carried { file: 9, to: Point { offset: 8, tail: Sample { len: 3, hash: 0x44 } } }]
        );
        assert_eq!((print.deep.len, &*print.place), (1024, STREAM));
        assert_eq!(print.encode(STREAM), golden);
        assert_eq!(Fingerprint::decode(&golden.replacen('2', "3", 1), STREAM, 2), None);
    }
}
