//! One known file: its mark, its descriptor, and whether it still is what it was.

use std::io;
use std::path::PathBuf;

use logweir_model::Decoder;
use logweir_proto::{Frame, frame};

use super::Now;
use super::fingerprint::{DEEP_OFFSET, Fingerprint, Point, Sample, TAIL_BYTES};
use super::identity::{HEADER_BYTES_MAX, Known};
use super::life::Life;
use crate::disk::{Content, Disk, HEAD_BYTES, Head, Stat};

/// A run of NULs this long at a file's start is a hole, and not text.
const HOLE_BYTES_MIN: u64 = 512;

/// Why a file cannot be read at present.
#[derive(Clone, Debug)]
pub struct Fault {
    pub cause: String,
    pub since_ms: u64,
    pub retry_ms: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MarkState {
    Sent,
    /// The master's mark is out of date.
    Stale,
    /// The mark is to end, once any gap has been reported.
    Ending,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refreshed {
    /// It has grown, or is as it was.
    Intact,
    /// Only a scan can tell what has become of it.
    Changed,
}

pub struct Tracked {
    pub id: u64,
    pub offset: u64,
    pub print: Fingerprint,
    pub mark: MarkState,
    /// The last bytes that were seen. They are kept while what has been read could be a mere header, and would not
    /// show that the file has been truncated and begun again.
    pub end: Option<Point>,
    /// Where it was last seen, and the same without symbolic links.
    pub place: PathBuf,
    pub real: PathBuf,
    pub content: Option<Content>,

    pub decoder: Option<Decoder>,
    pub fault: Option<Fault>,
    /// It may have been written to since it was last looked at.
    pub may_have_grown: bool,
    /// It may not be what it was, and is not read on until a plan has been made.
    pub is_suspect: bool,
    /// It was given up to keep within the limit on deleted files.
    pub pinned_too_much: bool,
    /// A flush waits for this offset.
    pub flush_offset: u64,
    pub grown_ms: u64,
    /// When its present life began.
    pub life_ms: u64,
    /// When there was last nothing to read.
    pub caught_up_ms: u64,
    /// When a scan first failed to find it.
    pub sought_ms: Option<u64>,
}

impl Tracked {
    pub fn new(id: u64, offset: u64, print: Fingerprint, now: Now) -> Tracked {
        Tracked {
            id,
            offset,
            mark: MarkState::Sent,
            end: None,
            place: PathBuf::from(&print.place),
            real: PathBuf::from(&print.place),
            print,
            content: None,

            decoder: None,
            fault: None,
            may_have_grown: false,
            is_suspect: false,
            pinned_too_much: false,
            flush_offset: 0,
            grown_ms: now.ms,
            life_ms: now.ms,
            caught_up_ms: now.ms,
            sought_ms: None,
        }
    }

    pub fn life(&self) -> Life {
        self.print.life
    }

    pub fn set_life(&mut self, life: Life, now: Now) {
        if self.print.life != life {
            self.print.life = life;
            self.life_ms = now.ms;
            self.mark = MarkState::Stale;
        }
    }

    pub fn is_followed(&self) -> bool {
        self.life().is_followed()
    }

    pub fn is_drained(&self) -> bool {
        self.print.is_drained_at(self.offset)
    }

    pub fn mark_stale(&mut self) {
        if self.mark == MarkState::Sent {
            self.mark = MarkState::Stale;
        }
    }

    pub fn as_known(&self, now: Now) -> Known {
        Known {
            id: self.id,
            print: self.print.clone(),
            offset: self.offset,
            end: self.end.filter(|end| end.offset > self.offset),
            is_open: self.content.is_some(),
            unlinked_ns: 0,

            is_suspect: self.is_suspect,
            sought_ms: self.sought_ms.map(|since_ms| now.ms - since_ms),
        }
    }

    pub fn note_stat(&mut self, stat: &Stat, now: Now) {
        if self.is_drained() {
            self.caught_up_ms = now.ms;
        }
        let size = if self.print.is_compressed { self.print.size } else { stat.size };
        if size != self.print.size {
            self.grown_ms = now.ms;
            self.print.is_retired = false;
        }
        self.print.set_stat(&Stat { size, ..*stat });
    }

    /// Takes in the first bytes of a file of which nothing has been read.
    pub fn begin(&mut self, head: &Head, may_be_truncated: bool, encoding: Option<&str>) {
        self.print.set_head(head);
        if !head.bytes.is_empty() && (may_be_truncated || head.start >= HOLE_BYTES_MIN) {
            let is_utf16 = Decoder::new(encoding, &head.bytes).is_ok_and(Decoder::is_utf16);
            self.offset = head.start & !u64::from(is_utf16);
        }
        self.mark_stale();
    }

    /// Moves the mark without reading.
    pub fn seek(&mut self, point: Point) {
        self.offset = point.offset;
        self.print.tail = point.tail;
        self.mark_stale();
    }

    /// Whether all that has been read of it could be a header.
    pub fn may_be_in_header(&self) -> bool {
        self.offset.saturating_sub(self.print.start) <= HEADER_BYTES_MAX
    }

    pub fn frame(&mut self, kind: frame::Kind, stream: &str) -> Frame {
        if self.mark == MarkState::Stale {
            self.mark = MarkState::Sent;
        }
        Frame {
            kind: kind.into(),
            path: stream.into(),
            file: self.id,
            from: self.offset,
            to: self.offset,
            fingerprint: if kind == frame::Kind::End { String::new() } else { self.print.encode(stream) },
            ..Frame::default()
        }
    }

    /// Opens it if need be, and sees how large it is now. `may_be_copied` says whether a name has been made, up to
    /// that instant, that could be its copy's.
    pub fn refresh(
        &mut self,
        disk: &dyn Disk,
        may_be_copied: &mut dyn FnMut() -> bool,
        now: Now,
    ) -> io::Result<Refreshed> {
        if self.is_suspect {
            return Ok(Refreshed::Changed);
        }
        if self.content.is_none() && (self.may_have_grown || !self.is_drained()) {
            self.content = Content::reopen(disk, &self.place, self.print.key)?;
            self.may_have_grown = false;
            // Its inode may have been used again while it was closed.
            let is_it = |content: &Content| {
                content.compression().is_some() == self.print.is_compressed
                    && content.file.stat().is_ok_and(|stat| match stat.born_ns {
                        0 => {
                            stat.modified_ns == self.print.modified_ns
                                || (self.life() == Life::Current && !self.may_be_in_header())
                        }
                        born_ns => born_ns == self.print.born_ns,
                    })
            };
            if !self.content.as_ref().is_some_and(is_it) || !self.is_intact()? {
                self.content = None;
                return Ok(Refreshed::Changed);
            }
        }
        let Some(content) = self.content.as_ref().filter(|_| !self.print.is_compressed) else {
            return Ok(Refreshed::Intact);
        };
        let stat = content.file.stat()?;
        if (stat.size, stat.modified_ns) == (self.print.size, self.print.modified_ns) {
            // Each scan sees a current file by its name. A rotated one may have a name that no scan lists.
            self.may_have_grown &= self.life() != Life::Current;
            return Ok(Refreshed::Intact);
        }
        let may_begin_again = self.life() == Life::Current && self.may_be_in_header();
        // A smaller size is not noted: the larger one says how much was lost.
        if stat.size < self.print.size
            || self.print.is_blank()
            || (may_begin_again && stat.size == self.print.size)
        {
            return Ok(Refreshed::Changed);
        }
        let end = if may_begin_again { Some(self.point_at(stat.size)?) } else { None };
        // These come last, so that they vouch for all that was seen before them.
        if !self.is_intact()? || (may_begin_again && may_be_copied()) {
            return Ok(Refreshed::Changed);
        }
        self.end = end;
        self.note_stat(&stat, now);
        Ok(Refreshed::Intact)
    }

    /// Takes in all that the descriptor shows of a file that has lost its name, and gives the time of that.
    pub fn look_through_descriptor(&mut self, encoding: Option<&str>, now: Now) -> io::Result<u64> {
        let Some(content) = &mut self.content else { return Ok(0) };
        let stat = content.file.stat()?;
        if self.print.is_compressed {
            return Ok(stat.changed_ns);
        }
        let head = content.head()?;
        let is_text =
            content.compression().is_none() && (!self.print.is_blank() || head.foreign_kind().is_none());
        if !is_text || stat.size < self.print.size || !self.is_intact()? {
            return Err(io::Error::other("it no longer holds what it did"));
        }
        match self.print.is_blank() {
            true => self.begin(&head, false, encoding),
            false => self.print.set_head(&head),
        }
        self.note_stat(&stat, now);
        self.end = Some(self.point_at(stat.size)?);
        self.take_deep_sample(stat.size)?;
        Ok(stat.changed_ns)
    }

    fn point_at(&mut self, offset: u64) -> io::Result<Point> {
        let len = offset.min(TAIL_BYTES as u64);
        let bytes =
            self.content.as_mut().map(|content| content.read(offset - len, len as usize)).transpose()?;
        Ok(Point { offset, tail: Sample::of(&bytes.unwrap_or_default()) })
    }

    /// Of a plain file, once it is `len` bytes long.
    pub fn take_deep_sample(&mut self, len: u64) -> io::Result<()> {
        let is_due =
            self.print.deep.len == 0 && !self.print.is_compressed && len >= DEEP_OFFSET + TAIL_BYTES as u64;
        if let Some(content) = self.content.as_mut().filter(|_| is_due) {
            let deep = Sample::of(&content.read(DEEP_OFFSET, TAIL_BYTES)?);
            if self.is_intact()? {
                self.print.deep = deep;
            }
        }
        Ok(())
    }

    /// Whether the open file still holds what was seen in it.
    pub fn is_intact(&mut self) -> io::Result<bool> {
        let is_checked = !self.print.is_blank() && !self.print.is_compressed;
        let Some(content) = self.content.as_mut().filter(|_| is_checked) else { return Ok(true) };
        let mark = Point { offset: self.offset, tail: self.print.tail };
        for point in [Some(mark), self.end.filter(|end| *end != mark)].into_iter().flatten() {
            if !point.tail.begins(&content.read(point.tail_offset(), point.tail.len as usize)?) {
                return Ok(false);
            }
        }
        Ok(self.print.head.begins(&content.read(self.print.start, HEAD_BYTES)?))
    }
}
