//! One known file, and reading its next frame.

use std::borrow::Cow;
use std::io;
use std::path::PathBuf;

use bytes::Bytes;
use logweir_model::{Decoder, FRAME_SOURCE_BYTES_MAX, Flush, Gap, Masks, Splitter, fault};
use logweir_proto::{Frame, frame};

use super::Now;
use super::content::{Content, HEAD_BYTES, Head, Stat};
use super::fingerprint::{Fingerprint, Sample, TAIL_BYTES};
use crate::allow::Allow;

/// An event that more lines may belong to is sent after this much quiet, and a line without an end after this.
const EVENT_QUIET_MS: u64 = 1500;
const LINE_QUIET_MS: u64 = 15_000;
/// The same for both, in a file that has been rotated. Newer files wait this long for it, at most.
const ROTATED_QUIET_MS: u64 = 1000;
/// Up to this much waiting text is a small frame, which goes ahead of a backlog.
const SMALL_FRAME_BYTES: usize = 8 << 10;
/// What a master takes. Decoding and masks can make a frame longer than its source.
const FRAME_TEXT_BYTES_MAX: usize = 2 << 20;
/// A run of NULs this long at a file's start is a hole, and not text.
const HOLE_BYTES_MIN: u64 = 512;
/// A compressed file that ends early is being written if it has changed within this time.
pub const WRITING_MS: u64 = 3000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    Named,
    /// It has no name any more, and is still open.
    Deleted,
    Lost {
        truncated: bool,
        since_ms: u64,
    },
}

/// What reading a file needs from its log and its stream.
pub struct Rules<'a> {
    pub allow: &'a Allow,
    pub encoding: Option<&'a str>,
    pub masks: &'a Masks,
    pub splitter: &'a Splitter,
    /// The most to take from a backlog. Zero: only small frames may go.
    pub bulk_bytes: usize,
}

pub enum Step {
    Frame(Frame),
    /// There is nothing to read for now.
    Done,
    /// What is left may be unfinished. If the flag is set, newer files wait too.
    Held(u64, bool),
    /// Its backlog must wait for the window.
    Crowded,
    /// It is not as it was, and only a scan can tell why.
    Changed,
}

pub struct Tracked {
    pub id: u64,
    pub offset: u64,
    pub print: Fingerprint,
    pub presence: Presence,
    /// Where it was last seen, and the same without symbolic links.
    pub place: PathBuf,
    pub real: PathBuf,
    pub content: Option<Content>,
    /// The master's mark is out of date.
    pub untold: bool,
    /// Its mark is to end.
    pub ended: bool,
    /// Its first bytes have just appeared. It is not read until a scan has looked for files that come before it.
    pub newborn: bool,
    /// It has stopped being its stream's current file since the last settled scan.
    pub displaced: bool,
    /// It is closed, and may have been written to.
    pub stale: bool,
    /// To be told once all that can be read has been.
    pub gap: Option<Gap>,
    pub trouble: Option<String>,
    pub decoder: Option<Decoder>,
    /// A flush waits for this offset.
    pub awaited: u64,
    pub grown_ms: u64,
    pub rotated_ms: u64,
    /// When there was last nothing to read.
    pub caught_up_ms: u64,
    /// A compressed file has been read to its end.
    pub exhausted: bool,
}

impl Tracked {
    pub fn new(id: u64, offset: u64, print: Fingerprint, now: Now) -> Tracked {
        Tracked {
            id,
            offset,
            presence: Presence::Lost { truncated: false, since_ms: now.ms },
            place: PathBuf::from(&print.place),
            real: PathBuf::from(&print.place),
            exhausted: print.gzip && print.size == offset,
            print,
            content: None,
            untold: false,
            ended: false,
            newborn: false,
            displaced: false,
            stale: false,
            gap: None,
            trouble: None,
            decoder: None,
            awaited: 0,
            grown_ms: now.ms,
            rotated_ms: now.ms,
            caught_up_ms: now.ms,
        }
    }

    pub fn is_lost(&self) -> bool {
        matches!(self.presence, Presence::Lost { .. })
    }

    /// It is lost, and has not been given up.
    pub fn is_missed(&self) -> bool {
        self.is_lost() && !self.print.mourned
    }

    /// It was rotated and read to its end before this scan.
    pub fn is_finished(&self) -> bool {
        self.print.rotated && self.is_drained() && !self.displaced
    }

    /// Whether it is there, and meant to be read.
    pub fn is_followed(&self) -> bool {
        !self.is_lost() && !self.print.skipped && !self.print.dormant
    }

    pub fn is_drained(&self) -> bool {
        if self.print.gzip { self.exhausted } else { self.offset >= self.print.size || self.is_all_nuls() }
    }

    fn is_all_nuls(&self) -> bool {
        self.print.is_blank() && self.print.start >= self.print.size
    }

    pub fn note_stat(&mut self, stat: &Stat, now: Now) {
        if self.is_drained() {
            self.caught_up_ms = now.ms;
        }
        if stat.size != self.print.size && !self.print.gzip {
            (self.grown_ms, self.print.retired) = (now.ms, false);
        }
        let size = if self.exhausted { self.offset } else { stat.size };
        self.print.set_stat(&Stat { size, ..*stat });
    }

    /// Takes in the first bytes of a file of which nothing has been read.
    pub fn begin(&mut self, head: &Head, was_truncated: bool, encoding: Option<&str>) {
        self.print.set_head(head);
        if !head.bytes.is_empty() && (was_truncated || head.start >= HOLE_BYTES_MIN) {
            let is_utf16 = Decoder::new(encoding, &head.bytes).is_ok_and(Decoder::is_utf16);
            self.offset = head.start & !u64::from(is_utf16);
        }
        self.untold = true;
    }

    /// Moves the mark without reading.
    pub fn seek(&mut self, content: &mut Content, offset: u64) -> io::Result<()> {
        let len = offset.min(TAIL_BYTES as u64);
        self.print.tail = Sample::of(&content.read(offset - len, len as usize)?);
        (self.offset, self.untold) = (offset, true);
        Ok(())
    }

    pub fn frame(&mut self, kind: frame::Kind, stream: &str) -> Frame {
        self.untold = false;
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

    /// Opens it if need be, and sees how large it is now. False if it is not where it was.
    pub fn refresh(&mut self, allow: &Allow, now: Now) -> io::Result<bool> {
        if self.content.is_none() && (std::mem::take(&mut self.stale) || !self.is_drained()) {
            self.content = Content::reopen(allow, &self.place, self.print.key)?;
            if self.content.is_none() {
                return Ok(false);
            }
        }
        let Some(stat) = self.content.as_ref().map(Content::stat).transpose()? else { return Ok(true) };
        // If all that was read is a header, only a scan can tell growth from a truncation and a new start.
        if stat.size != self.print.size
            && self.print.has_one_line()
            && self.is_drained()
            && !self.print.rotated
        {
            return Ok(false);
        }
        // A smaller size is not noted: the larger one says how much was lost.
        let has_shrunk = !self.print.gzip && stat.size < self.print.size;
        let is_rewritten =
            !self.print.gzip && stat.size == self.print.size && stat.modified_ns != self.print.modified_ns;
        if !has_shrunk
            && !is_rewritten
            && (stat.size == self.print.size || self.print.is_blank() || self.is_intact()?)
        {
            self.note_stat(&stat, now);
            return Ok(true);
        }
        Ok(is_rewritten && self.is_intact()?)
    }

    /// Whether the open file still holds what was read from it.
    pub fn is_intact(&mut self) -> io::Result<bool> {
        let Some(content) = self.content.as_mut().filter(|_| !self.print.is_blank() && !self.print.gzip)
        else {
            return Ok(true);
        };
        let tail =
            content.read(self.offset.saturating_sub(self.print.tail.len), self.print.tail.len as usize)?;
        Ok(self.print.tail.begins(&tail)
            && self.print.head.begins(&content.read(self.print.start, HEAD_BYTES)?))
    }

    /// Reads a frame, up to the size that [`Tracked::refresh`] saw.
    pub fn step(&mut self, stream: &str, rules: &Rules<'_>, now: Now) -> io::Result<Step> {
        if self.is_drained() {
            return Ok(Step::Done);
        }
        if self.print.is_blank() || self.newborn {
            return Ok(Step::Changed);
        }
        let waiting = if self.print.gzip { usize::MAX } else { (self.print.size - self.offset) as usize };
        if rules.bulk_bytes == 0 && waiting > SMALL_FRAME_BYTES {
            return Ok(Step::Crowded);
        }
        fault::point("read")?;
        let first_try = rules
            .bulk_bytes
            .clamp(if rules.bulk_bytes == 0 { SMALL_FRAME_BYTES } else { 1 }, FRAME_SOURCE_BYTES_MAX);
        match self.read(stream, rules, first_try, waiting, now)? {
            Some(step) => Ok(step),
            // An event is longer than the frame was to be.
            None => {
                Ok(self.read(stream, rules, FRAME_SOURCE_BYTES_MAX, waiting, now)?.unwrap_or(Step::Changed))
            }
        }
    }

    /// `None` if `len` bytes hold no whole event, and there are more.
    fn read(
        &mut self,
        stream: &str,
        rules: &Rules<'_>,
        len: usize,
        waiting: usize,
        now: Now,
    ) -> io::Result<Option<Step>> {
        let Some(content) = &mut self.content else { return Ok(Some(Step::Changed)) };
        let decoder = match self.decoder {
            Some(decoder) => decoder,
            None => Decoder::new(rules.encoding, &content.read(0, 3)?).map_err(io::Error::other)?,
        };
        // The known bytes come with the new ones in one read, and the head is looked at after it. So the new
        // bytes cannot belong to content that has replaced the old.
        let known = self.print.tail.len as usize;
        let buffer = Bytes::from(content.read(self.offset - known as u64, known + len.min(waiting))?);
        let is_plain = !content.is_gzip();
        if is_plain {
            let head = Head { start: self.print.start, bytes: content.read(self.print.start, HEAD_BYTES)? };
            if !self.print.has_head(&head)
                || !self.print.tail.begins(&buffer)
                || buffer.len() < known + len.min(waiting)
            {
                return Ok(Some(Step::Changed));
            }
            self.print.set_head(&head);
        }
        // A byte order mark may be still to come.
        self.decoder = Some(decoder).filter(|_| self.print.head.len >= 3);
        let bytes = buffer.get(known..).unwrap_or_default();
        let is_all = if is_plain { waiting <= len } else { bytes.len() < len };
        if is_all && !is_plain {
            if content.damage().is_some()
                && now.wall_ms.abs_diff(self.print.modified_ns / 1_000_000) < WRITING_MS
            {
                content.rest();
                return Ok(Some(Step::Held(now.ms + WRITING_MS / 10, true)));
            }
            if bytes.is_empty() {
                let reason =
                    content.damage().map(|damage| format!("the compressed file is damaged ({damage})"));
                self.gap = reason.map(|reason| Gap { file: self.print.place.clone(), bytes: None, reason });
                (self.content, self.exhausted, self.print.size, self.untold) =
                    (None, true, self.offset, true);
                return Ok(Some(Step::Done));
            }
        }

        let [event_ms, line_ms] =
            if self.print.rotated { [ROTATED_QUIET_MS; 2] } else { [EVENT_QUIET_MS, LINE_QUIET_MS] };
        let quiet_from_ms =
            if self.print.rotated { self.grown_ms.max(self.rotated_ms) } else { self.grown_ms };
        let flush = match now.ms.saturating_sub(quiet_from_ms) {
            _ if !is_all => Flush::Nothing,
            quiet_ms if quiet_ms >= line_ms || !is_plain => Flush::All,
            quiet_ms if quiet_ms >= event_ms => Flush::Lines,
            _ => Flush::Nothing,
        };
        let (taken, text, unfinished) = cut(decoder, bytes, rules, flush);
        if taken == 0 {
            let until_ms = quiet_from_ms + if flush == Flush::Nothing { event_ms } else { line_ms };
            let blocks = self.print.rotated && now.ms <= self.rotated_ms + 2 * ROTATED_QUIET_MS;
            self.caught_up_ms = now.ms;
            return Ok(is_all.then_some(Step::Held(until_ms, blocks)));
        }
        let (from, continued) = (self.offset, std::mem::replace(&mut self.print.unfinished, unfinished));
        self.offset += taken as u64;
        self.print.too_old = false;
        self.print.tail = Sample::of(&buffer[(known + taken).saturating_sub(TAIL_BYTES)..known + taken]);
        if is_all {
            self.caught_up_ms = now.ms;
        }
        if !is_plain {
            // Only its end may make size and offset equal, which says that it is finished.
            self.print.size = self.print.size.max(self.offset + 1);
        }
        Ok(Some(Step::Frame(match text.map_or_else(|| buffer.slice(known..known + taken), Bytes::from) {
            // Only a byte order mark.
            text if text.is_empty() => self.frame(frame::Kind::Mark, stream),
            text => Frame { from, continued, text, ..self.frame(frame::Kind::Data, stream) },
        })))
    }
}

/// How many bytes make a frame, its text unless that is those bytes, and whether it ends inside an event.
fn cut(decoder: Decoder, bytes: &[u8], rules: &Rules<'_>, flush: Flush) -> (usize, Option<Vec<u8>>, bool) {
    let whole = decoder.cut(bytes, rules.splitter, flush);
    let text = match (rules.masks.apply(&whole.text), &whole.text) {
        (Cow::Borrowed(_), Cow::Borrowed(_)) => None,
        (text, _) => Some(text.into_owned()),
    };
    if text.as_ref().is_none_or(|text| text.len() <= FRAME_TEXT_BYTES_MAX) {
        return (whole.len, text, whole.unfinished);
    }
    let half = &bytes[..(whole.len / 2) & !1];
    Some(cut(decoder, half, rules, Flush::Nothing))
        .filter(|cut| cut.0 > 0)
        .unwrap_or_else(|| cut(decoder, half, rules, Flush::All))
}
