//! Comparing a known file with a seen one. It does no I/O.

use std::path::Path;

use super::fingerprint::{DEEP_OFFSET, Fingerprint, Point};
use super::life::Life;
use super::names::{self, folder_of, name_of};
use super::seen::{Answer, Seen, Start, all};
use super::{CLOCK_TICK_MS, is_kept_time};
use crate::disk::{Head, Stat};

/// No header or banner is longer. Files that have this much in common are copies of one file.
pub const HEADER_BYTES_MAX: u64 = 64 << 10;
/// A compressed copy of a larger file is known by its head and its deep sample, and not read through to make sure.
const VERIFIED_BYTES_MAX: u64 = 16 << 20;
/// How much of a line is looked at to tell a header from an event.
const LINE_BYTES_MAX: u64 = 512;
const LINE_START_BYTES: usize = 6;

/// What planning needs of a known file.
#[derive(Clone, Debug)]
pub struct Known {
    pub id: u64,
    pub print: Fingerprint,
    pub offset: u64,
    /// The last bytes that were seen, if they lie past the mark and were kept.
    pub end: Option<Point>,
    /// While the agent has it open, no other file can get its inode.
    pub is_open: bool,
    /// When it lost its name, if it is open and has.
    pub unlinked_ns: u64,

    /// A read has found it changed, whatever its size and time say.
    pub is_suspect: bool,
    /// For how long scans have not found it. `None` if the last one did.
    pub sought_ms: Option<u64>,
}

/// How a seen file's content compares with what is known of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    /// It has all the known bytes, and perhaps more.
    Same,
    /// It starts the same, and ends sooner.
    Prefix,
    Different,
    CannotTell,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Inode {
    Same,
    /// The number is the same, but there is no birth time to show that it has not been used again.
    SameNumber,
    Other,
}

impl Known {
    pub fn life(&self) -> Life {
        self.print.life
    }

    /// When an agent first found it, by the clock that stamps files. Ids count microseconds.
    pub fn found_ns(&self) -> u64 {
        (self.id / 1000).saturating_sub(CLOCK_TICK_MS).saturating_mul(1_000_000)
    }

    /// Whether it was being written to at the last look.
    pub fn was_current(&self) -> bool {
        matches!(self.life(), Life::Current | Life::Missing)
    }

    pub fn is_drained(&self) -> bool {
        self.print.is_drained_at(self.offset)
    }

    /// How far its content is known.
    pub fn known_len(&self) -> u64 {
        self.offset.max(self.print.start + self.print.head.len).max(self.end.map_or(0, |end| end.offset))
    }

    pub fn is_small(&self) -> bool {
        self.known_len() - self.print.start <= HEADER_BYTES_MAX
    }

    pub fn inode(&self, stat: &Stat) -> Inode {
        let print = &self.print;
        // A device's number may change when the machine starts.
        let is_born_alike = print.born_ns != 0 && print.born_ns == stat.born_ns && print.key.1 == stat.key.1;
        match print.key == stat.key {
            true if self.is_open => Inode::Same,
            true if print.born_ns == 0 || stat.born_ns == 0 => Inode::SameNumber,
            _ if is_born_alike => Inode::Same,
            _ => Inode::Other,
        }
    }

    /// Whether `seen` has its rotated name, compressed or not, and that is a name which is not given twice.
    pub fn has_dated_name_of(&self, seen: &Seen) -> bool {
        !self.was_current()
            && !seen.is_own()
            && self.life() != Life::Gone
            && seen.name.counts_up()
            && self.has_plain_name_of(seen)
    }

    /// Whether `seen` has its name, but for the ending of a compression.
    pub fn has_plain_name_of(&self, seen: &Seen) -> bool {
        let place = Path::new(&self.print.place);
        folder_of(place) == folder_of(seen.path())
            && names::plain(&name_of(place)) == names::plain(&name_of(seen.path()))
    }

    /// Whether `seen` was last written no earlier than this file. Some compressors keep only the second.
    pub fn is_no_newer_than(&self, seen: &Seen) -> bool {
        seen.stat().modified_ns >= self.print.modified_ns || self.has_time_of(seen)
    }

    pub fn has_time_of(&self, seen: &Seen) -> bool {
        let times = [self.print.modified_ns, self.print.copy_modified_ns];
        times.into_iter().any(|time_ns| is_kept_time(seen.stat().modified_ns, time_ns))
    }

    pub fn compare(&self, seen: &Seen) -> Answer<Comparison> {
        let comparison = self.compare_bytes(seen)?;
        let size = self.print.size;
        let is_size_telling =
            !self.print.is_compressed && (self.known_len() + 1..=VERIFIED_BYTES_MAX).contains(&size);
        let is_shorter = comparison == Comparison::Same
            && is_size_telling
            && !self.print.is_blank()
            && seen.len_up_to(size)? < size;
        Ok(if is_shorter { Comparison::Prefix } else { comparison })
    }

    /// As [`Known::compare`], without the size of what was seen and not read.
    fn compare_bytes(&self, seen: &Seen) -> Answer<Comparison> {
        let head = match seen.start()? {
            Start::Text(head) => head,
            Start::Unreadable | Start::UnknownCompression | Start::Damaged => {
                return Ok(Comparison::CannotTell);
            }
            Start::NotText(_) => return Ok(Comparison::Different),
        };
        let print = &self.print;
        if print.is_blank() {
            return Ok(Comparison::Same);
        }
        let is_cut = (head.bytes.len() as u64) < print.head.len;
        let start = if is_cut { print.first_line } else { print.head };
        if head.start != print.start || !start.begins(&head.bytes) {
            return Ok(Comparison::Different);
        }
        if self.is_costly_to_verify(seen) {
            return likeness_at(seen, Point { offset: DEEP_OFFSET + print.deep.len, tail: print.deep });
        }
        let points = [Some(Point { offset: self.offset, tail: print.tail }), self.end];
        let found = all(points.into_iter().flatten().map(|point| likeness_at(seen, point)))?;
        Ok(match () {
            () if found.contains(&Comparison::Different) => Comparison::Different,
            () if is_cut || found.contains(&Comparison::Prefix) => Comparison::Prefix,
            () => Comparison::Same,
        })
    }

    fn is_costly_to_verify(&self, seen: &Seen) -> bool {
        seen.facts.compression.is_some() && self.print.deep.len > 0 && self.known_len() > VERIFIED_BYTES_MAX
    }

    /// Whether `seen`, which has all the known bytes, has no others.
    pub fn is_all_of(&self, seen: &Seen) -> Answer<bool> {
        if self.print.is_blank() {
            return seen.is_empty();
        }
        if self.is_costly_to_verify(seen) {
            return Ok(!self.was_current() && self.has_time_of(seen));
        }
        Ok(seen.bytes(self.known_len(), 1)?.is_empty())
    }

    /// Whether the known bytes, which `seen` starts with, belong to one generation alone. They do not if they are a
    /// header that the program writes to each of its files. `others` are other generations of the stream.
    pub fn is_distinctive(&self, seen: &Seen, others: &[&Seen]) -> Answer<bool> {
        if self.print.is_blank() || !self.is_small() {
            return Ok(!self.print.is_blank());
        }
        let compare = |other: &&Seen| Ok((self.compare_bytes(other)?, other.is_empty()?));
        let others = all(others.iter().filter(|other| other.index != seen.index).map(compare))?;
        if others.iter().any(|(comparison, _)| *comparison == Comparison::Same) {
            return Ok(false);
        }
        if others.iter().any(|&(comparison, is_empty)| comparison != Comparison::CannotTell && !is_empty) {
            return Ok(true);
        }
        self.ends_with_an_event(seen)
    }

    /// With no other generation to compare with, only the text itself can show that it is more than a header.
    pub fn ends_with_an_event(&self, seen: &Seen) -> Answer<bool> {
        let end = self.known_len();
        let from = end.saturating_sub(LINE_BYTES_MAX).max(self.print.start);
        let bytes = seen.bytes(from, (end - from + LINE_BYTES_MAX) as usize)?;
        let known = &bytes[..bytes.len().min((end - from) as usize)];
        let Some(line_end) = memchr::memrchr(b'\n', known) else { return Ok(has_time_of_day(known)) };
        let line = known[..line_end].rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
        let next = &bytes[line_end + 1..];
        // A file that has been written to and holds just what it did has been begun again, with a header.
        let is_rewritten = seen.is_own()
            && self.inode(seen.stat()) != Inode::Other
            && seen.stat().modified_ns != self.print.modified_ns;
        let is_last_of_several =
            next.is_empty() && !is_rewritten && !self.print.has_one_line() && !is_decorated(line);
        Ok(is_last_of_several || is_event(line, next) || self.has_an_event_like(next, seen)?)
    }

    /// The last line of an event, such as a stack trace, may look like anything. Its first looks like the next event's.
    fn has_an_event_like(&self, next: &[u8], seen: &Seen) -> Answer<bool> {
        let head = seen.bytes(self.print.start, self.print.head.len as usize)?;
        let is_like_next =
            |line| has_time_of_day(line) && !is_decorated(line) && start_of(line).eq(start_of(next));
        Ok(head.split(|&byte| byte == b'\n').any(is_like_next))
    }
}

fn likeness_at(seen: &Seen, point: Point) -> Answer<Comparison> {
    let bytes = seen.bytes(point.tail_offset(), point.tail.len as usize)?;
    Ok(match () {
        () if (bytes.len() as u64) < point.tail.len => Comparison::Prefix,
        () if point.tail.begins(bytes) => Comparison::Same,
        () => Comparison::Different,
    })
}

/// Whether a file's first line is an event, and no header.
pub fn starts_with_an_event(head: &Head) -> bool {
    let mut lines = head.bytes.split(|&byte| byte == b'\n');
    is_event(lines.next().unwrap_or_default(), lines.next().unwrap_or_default())
}

/// An event has a time, or starts like the line after it.
fn is_event(line: &[u8], next: &[u8]) -> bool {
    !line.starts_with(b"#")
        && (has_time_of_day(line)
            || (!next.is_empty() && !is_decorated(line) && start_of(line).eq(start_of(next))))
}

/// Whether a line starts as comments and the frames of banners do.
fn is_decorated(line: &[u8]) -> bool {
    line.trim_ascii_start().first().is_some_and(|first| b"#=*-+|~_/\\;%!:".contains(first))
}

fn has_time_of_day(line: &[u8]) -> bool {
    line.windows(7).any(|bytes| {
        matches!(bytes, [b'0'..=b'9', b':', b'0'..=b'5', b'0'..=b'9', b':', b'0'..=b'6', b'0'..=b'9'])
    })
}

/// How a line starts, with each number as one `0`.
fn start_of(line: &[u8]) -> impl Iterator<Item = u8> {
    let runs = line.chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit());
    runs.map(|run| if run[0].is_ascii_digit() { b'0' } else { run[0] }).take(LINE_START_BYTES)
}
