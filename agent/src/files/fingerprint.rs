//! What the agent needs to know a file again. The master keeps it with the file's mark.
//!
//! As text it is `1`, the version; then hexadecimal numbers, in the order of [`Fingerprint::numbers`], and one
//! for the flags; then the file's place, unless that is its stream's path. Single spaces part them.

use std::fmt::Write;
use std::io;

use xxhash_rust::xxh3::xxh3_64;

use super::content::{Content, HEAD_BYTES, Head, Key, Stat};

/// How much of what was read last is checked before reading on.
pub const TAIL_BYTES: usize = 1024;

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

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Fingerprint {
    pub key: Key,
    pub born_ns: u64,
    pub modified_ns: u64,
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
    pub owed: u64,
    pub gzip: bool,
    /// It is no longer its stream's current file.
    pub rotated: bool,
    /// It is known only so that it is not taken for a new file.
    pub skipped: bool,
    /// The last frame ended inside an event.
    pub unfinished: bool,
    /// Its name has a date, and nothing has been written to it for a long time.
    pub retired: bool,
    /// The log's paths no longer name it.
    pub dormant: bool,
    /// It is gone, and any gap has been told.
    pub mourned: bool,
    /// The generation after it is missing, and that has not been told yet.
    pub before_hole: bool,
    /// It was passed over for its age, and nothing has been read from it since.
    pub too_old: bool,
    pub place: String,
}

/// How a file's content compares with a fingerprint.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Likeness {
    /// It starts the same, and has the same bytes before the mark.
    Same,
    /// It starts the same, and ends sooner.
    Shorter,
    Other,
}

impl Fingerprint {
    fn numbers(&mut self) -> [&mut u64; 14] {
        let Fingerprint {
            key, born_ns, modified_ns, size, start, first_line, head, tail, rank, owed, ..
        } = self;
        let [[a, b], [c, d], [e, f]] = [first_line, head, tail].map(|Sample { len, hash }| [len, hash]);
        [&mut key.0, &mut key.1, born_ns, modified_ns, size, start, a, b, c, d, e, f, rank, owed]
    }

    /// From the lowest bit up.
    fn flags(&mut self) -> [&mut bool; 9] {
        let Fingerprint {
            gzip,
            rotated,
            skipped,
            unfinished,
            retired,
            dormant,
            mourned,
            before_hole,
            too_old,
            ..
        } = self;
        [gzip, rotated, skipped, unfinished, retired, dormant, mourned, before_hole, too_old]
    }

    pub fn encode(&mut self, stream: &str) -> String {
        let flags = self.flags().into_iter().rev().fold(0, |bits, flag| bits << 1 | u64::from(*flag));
        let mut text = String::from("1 ");
        for number in self.numbers().map(|number| *number).into_iter().chain([flags]) {
            write!(text, "{number:x} ").expect("writing to memory succeeds");
        }
        text + if self.place == stream { "" } else { &self.place }
    }

    pub fn decode(text: &str, stream: &str) -> Option<Fingerprint> {
        let (mut print, mut flags) = (Fingerprint::default(), 0);
        let mut words = text.strip_prefix("1 ")?.splitn(16, ' ');
        for number in print.numbers().into_iter().chain([&mut flags]) {
            *number = u64::from_str_radix(words.next()?, 16).ok()?;
        }
        print.flags().into_iter().enumerate().for_each(|(bit, flag)| *flag = flags >> bit & 1 == 1);
        print.place = Some(words.next()?).filter(|place| !place.is_empty()).unwrap_or(stream).into();
        (print.tail.len <= TAIL_BYTES as u64).then_some(print)
    }

    /// Nothing of its content has been seen.
    pub fn is_blank(&self) -> bool {
        self.head.len == 0
    }

    /// All that has been seen of it is its first line, which other files may share.
    pub fn has_one_line(&self) -> bool {
        self.head == self.first_line && (1..HEAD_BYTES as u64).contains(&self.head.len)
    }

    pub fn set_stat(&mut self, stat: &Stat) {
        (self.key, self.born_ns, self.modified_ns, self.size) =
            (stat.key, stat.born_ns, stat.modified_ns, stat.size);
    }

    pub fn set_head(&mut self, head: &Head) {
        let first_line = head.bytes.split_inclusive(|&byte| byte == b'\n').next().unwrap_or_default();
        (self.start, self.first_line, self.head) =
            (head.start, Sample::of(first_line), Sample::of(&head.bytes));
    }

    /// Whether a listing shows the file just as it was last seen, with no first bytes still to be looked at.
    pub fn is_unchanged(&self, listed: &Stat) -> bool {
        (self.key, self.born_ns, self.modified_ns) == (listed.key, listed.born_ns, listed.modified_ns)
            && (self.gzip || (self.size == listed.size && (!self.is_blank() || self.start >= self.size)))
    }

    pub fn has_head(&self, head: &Head) -> bool {
        !self.is_blank() && head.start == self.start && self.head.begins(&head.bytes)
    }

    /// Compares `content`, whose head is `head`, with the file that was read up to `offset`.
    pub fn likeness(&self, offset: u64, content: &mut Content, head: &Head) -> io::Result<Likeness> {
        if !self.has_head(head) {
            let is_cut = (head.bytes.len() as u64) < self.head.len && head.start == self.start;
            return Ok(if is_cut && self.first_line.begins(&head.bytes) {
                Likeness::Shorter
            } else {
                Likeness::Other
            });
        }
        let tail = content.read(offset.saturating_sub(self.tail.len), self.tail.len as usize)?;
        Ok(match () {
            () if (tail.len() as u64) < self.tail.len => Likeness::Shorter,
            () if self.tail.begins(&tail) => Likeness::Same,
            () => Likeness::Other,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_1_reads_and_writes_as_it_always_has() {
        let golden = "1 fe01 2a 3 4 c 0 4 d9d7a2e1b1f2a3b4 c 11 2 22 7 0 82 /var/log/a b.log.1";
        let mut print = Fingerprint::decode(golden, "/var/log/a b.log").unwrap();
        assert_eq!(
            (print.key, print.size, print.head.len, print.tail.len, print.rank),
            ((0xfe01, 42), 12, 12, 2, 7)
        );
        assert!(print.rotated && print.before_hole && !print.gzip);
        assert_eq!(print.encode("/var/log/a b.log"), golden);
        assert_eq!(Sample::of(b"logweir").hash, 4_284_633_612_374_497_307);
        assert_eq!(Fingerprint::decode(&golden.replacen('1', "2", 1), ""), None);
    }
}
