//! Reading a file's next frame.

use std::borrow::Cow;
use std::io;

use bytes::Bytes;
use logweir_model::{Decoder, FRAME_SOURCE_BYTES_MAX, Flush, Masks, Splitter, fault};
use logweir_proto::{Frame, frame};

use super::Now;
use super::fingerprint::{Carried, Point, Sample, TAIL_BYTES};
use super::life::{GapReason, Life};
use super::plan::UNFINISHED_MS;
use super::tracked::Tracked;
use crate::disk::{Disk, HEAD_BYTES, Head};

/// An event that more lines may belong to is sent after this much quiet.
const EVENT_QUIET_MS: u64 = 200;
/// A line without an end is sent after this much, and in a file that has been rotated after this.
const LINE_QUIET_MS: u64 = 15_000;
const ROTATED_LINE_QUIET_MS: u64 = 1000;
/// A line that a container runtime has marked as partial waits this long for its rest.
const PARTIAL_LINE_QUIET_MS: u64 = 60_000;
/// Newer files wait at most this long for the end of a rotated one that is still being written to.
const ROTATED_BLOCKS_MS: u64 = 2000;
/// Up to this much waiting text is a small frame, which goes ahead of a backlog.
const SMALL_FRAME_BYTES: usize = 8 << 10;
/// What a master takes. Decoding and masks can make a frame longer than its source.
const FRAME_TEXT_BYTES_MAX: usize = 2 << 20;
/// How much of a compressed file one turn decodes on its way to the mark.
const SKIP_BYTES_PER_TURN: u64 = 4 << 20;

/// What reading a file needs from its log and its stream.
pub struct Rules<'a> {
    pub disk: &'a dyn Disk,
    pub stream: &'a str,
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
    /// What is left may be unfinished.
    Held {
        until_ms: u64,
        blocks_newer_files: bool,
    },
    /// Its backlog must wait for the window.
    Crowded,
    /// It is not as it was, and only a scan can tell why.
    Changed,
}

/// Bytes from a file's mark on, after those that are known to come before it.
struct Piece {
    /// Which of the files that [`next_frame`] was given.
    file: usize,
    buffer: Bytes,
    known_len: usize,
    reaches_end: bool,
}

impl Piece {
    fn bytes(&self) -> &[u8] {
        &self.buffer[self.known_len..]
    }
}

/// What a frame takes of its source.
struct Taken {
    len: usize,
    /// `None` if it is those very bytes.
    text: Option<Vec<u8>>,
    is_inside_event: bool,
}

/// Reads a frame from the first of `files`, up to the size that [`Tracked::refresh`] saw. The others follow it in its
/// stream, and may have the rest of a line that it ends with.
pub fn next_frame(files: &mut [Tracked], rules: &Rules<'_>, now: Now) -> io::Result<Step> {
    let file = &files[0];
    if file.is_drained() {
        return Ok(Step::Done);
    }
    let is_small = !file.print.is_compressed && file.print.size - file.offset <= SMALL_FRAME_BYTES as u64;
    if rules.bulk_bytes == 0 && !is_small {
        return Ok(Step::Crowded);
    }
    fault::point("read")?;
    let len =
        if rules.bulk_bytes == 0 { SMALL_FRAME_BYTES } else { rules.bulk_bytes.min(FRAME_SOURCE_BYTES_MAX) };
    match read(files, rules, len, now)? {
        Some(step) => Ok(step),
        // An event is longer than the frame was to be.
        None => Ok(read(files, rules, FRAME_SOURCE_BYTES_MAX, now)?.unwrap_or(Step::Changed)),
    }
}

/// `None` if `len` bytes hold no whole event, and there are more.
fn read(files: &mut [Tracked], rules: &Rules<'_>, len: usize, now: Now) -> io::Result<Option<Step>> {
    let Some(decoder) = files[0].decoder(rules.encoding)? else { return Ok(Some(Step::Changed)) };
    let mut pieces = match files[0].fetch(0, len, now)? {
        Ok(piece) => vec![piece],
        Err(step) => return Ok(Some(step)),
    };
    loop {
        let last = &pieces[pieces.len() - 1];
        let bytes: Cow<[u8]> = match &pieces[..] {
            [only] => only.bytes().into(),
            several => Vec::from_iter(several.iter().map(Piece::bytes)).concat().into(),
        };
        let whole = cut(decoder, &bytes, rules, Flush::Nothing);
        if !last.reaches_end || whole.len == bytes.len() {
            return (whole.len > 0).then(|| commit(files, &pieces, whole, rules.stream, now)).transpose();
        }

        let file = &files[last.file];
        let is_partial = rules.splitter.has_open_partial_line(&decoder.decode(&bytes[whole.len..]));
        let sequel = if is_partial { sequel(files, last.file) } else { LineContinuation::None };
        let (flush, until_ms) = match sequel {
            LineContinuation::In(_) => (Flush::Lines, now.ms),
            LineContinuation::Lost => (Flush::All, now.ms),
            LineContinuation::None => file.hold_back(is_partial, now),
        };
        let taken = if flush == Flush::Nothing { whole } else { cut(decoder, &bytes, rules, flush) };
        if taken.len > 0 {
            return commit(files, &pieces, taken, rules.stream, now).map(Some);
        }
        let LineContinuation::In(next) = sequel else {
            let is_ending =
                files[0].life() != Life::Current && now.ms <= files[0].life_ms + ROTATED_BLOCKS_MS;
            pieces.iter().for_each(|piece| files[piece.file].caught_up_ms = now.ms);
            return Ok(Some(Step::Held { until_ms, blocks_newer_files: is_partial || is_ending }));
        };
        let room = FRAME_SOURCE_BYTES_MAX - bytes.len();
        match files[next].fetch(next, room, now)? {
            Ok(piece) => pieces.push(piece),
            // It has turned out to be empty.
            Err(Step::Done) => {}
            Err(step) => return Ok(Some(step)),
        }
    }
}

/// Where a line goes on that a file ends in the middle of.
#[derive(Clone, Copy)]
enum LineContinuation {
    In(usize),
    /// Nothing more has been written so far.
    None,
    Lost,
}

fn sequel(files: &[Tracked], last: usize) -> LineContinuation {
    for (at, file) in files.iter().enumerate().skip(last) {
        let has_more = at > last && file.is_followed() && !file.is_drained();
        match file.print.loss {
            _ if file.fault.is_some() && has_more => return LineContinuation::Lost,
            Some(loss) if loss.comes_first() || !has_more => return LineContinuation::Lost,
            _ if has_more => return LineContinuation::In(at),
            _ => {}
        }
    }
    LineContinuation::None
}

/// Moves the marks past what was taken. The frame is that of the last file that gave any of it.
fn commit(files: &mut [Tracked], pieces: &[Piece], taken: Taken, stream: &str, now: Now) -> io::Result<Step> {
    files[0].take_deep_sample(files[0].offset)?;
    let continued = std::mem::take(&mut files[0].print.is_inside_event);
    let mut left = taken.len;
    let mut carried = Vec::new();
    let mut parts = Vec::new();
    for piece in pieces {
        let file = &mut files[piece.file];
        let from = file.offset;
        let len = left.min(piece.bytes().len());
        file.advance(piece, len, now);
        parts.push(piece.buffer.slice(piece.known_len..piece.known_len + len));
        left -= len;
        if left > 0 {
            carried.push(Carried { file: file.id, to: Point { offset: file.offset, tail: file.print.tail } });
            file.mark_stale();
            continue;
        }
        let text = match (taken.text, &parts[..]) {
            (Some(text), _) => text.into(),
            (None, [only]) => only.clone(),
            (None, several) => several.concat().into(),
        };
        file.print.is_inside_event = taken.is_inside_event;
        file.print.carried = carried;
        let frame = match text.is_empty() {
            // Only a byte order mark.
            true => file.frame(frame::Kind::Mark, stream),
            false => Frame { from, continued, text, ..file.frame(frame::Kind::Data, stream) },
        };
        file.print.carried.clear();
        return Ok(Step::Frame(frame));
    }
    unreachable!("a cut takes no more than it is given")
}

impl Tracked {
    /// `None` if the file is not open, or its first bytes have yet to be judged by a scan.
    fn decoder(&mut self, encoding: Option<&str>) -> io::Result<Option<Decoder>> {
        let Some(content) =
            self.content.as_mut().filter(|_| !self.print.is_blank() || self.print.is_compressed)
        else {
            return Ok(None);
        };
        if self.decoder.is_some() {
            return Ok(self.decoder);
        }
        let start = content.read(0, 3)?;
        let decoder = Decoder::new(encoding, &start).map_err(io::Error::other)?;
        // A byte order mark may be still to come.
        self.decoder = Some(decoder).filter(|_| start.len() == 3 || self.print.is_compressed);
        Ok(Some(decoder))
    }

    /// Up to `len` bytes from the mark on, or why there are none. `index` is the file's in [`next_frame`].
    fn fetch(&mut self, index: usize, len: usize, now: Now) -> io::Result<Result<Piece, Step>> {
        if self.print.is_compressed {
            return self.fetch_compressed(index, len, now);
        }
        let Some(content) = self.content.as_mut().filter(|_| !self.print.is_blank()) else {
            return Ok(Err(Step::Changed));
        };
        // The known bytes come with the new ones in one read, and the head and the end are looked at after it. So
        // the new bytes cannot belong to content that has replaced the old.
        let known_len = self.print.tail.len as usize;
        let waiting = self.print.size - self.offset;
        let wanted_len = known_len + waiting.min(len as u64) as usize;
        let buffer = Bytes::from(content.read(self.offset - known_len as u64, wanted_len)?);
        let head = Head { start: self.print.start, bytes: content.read(self.print.start, HEAD_BYTES)? };
        let has_end = match self.end {
            Some(end) => end.tail.begins(&content.read(end.tail_offset(), end.tail.len as usize)?),
            None => true,
        };
        if buffer.len() < wanted_len
            || !self.print.tail.begins(&buffer)
            || !self.print.head.begins(&head.bytes)
            || !has_end
        {
            return Ok(Err(Step::Changed));
        }
        // What lies past the size that was seen has not been vouched for.
        let confirmed_len =
            (self.print.size - head.start).max(self.print.head.len).min(head.bytes.len() as u64);
        self.print.set_head(&Head { start: head.start, bytes: head.bytes[..confirmed_len as usize].into() });
        Ok(Ok(Piece { file: index, buffer, known_len, reaches_end: waiting <= len as u64 }))
    }

    fn fetch_compressed(&mut self, index: usize, len: usize, now: Now) -> io::Result<Result<Piece, Step>> {
        let Some(content) = &mut self.content else { return Ok(Err(Step::Changed)) };
        let known_len = self.print.tail.len as usize;
        let from = self.offset - known_len as u64;
        let next_stop = content.decoded_len() + SKIP_BYTES_PER_TURN;
        if next_stop < from && !content.read(next_stop, 1)?.is_empty() {
            return Ok(Err(Step::Held { until_ms: now.ms, blocks_newer_files: true }));
        }
        let buffer = Bytes::from(content.read(from, known_len + len)?);
        let reaches_end = buffer.len() < known_len + len;
        let is_damaged = reaches_end && content.is_damaged();
        if is_damaged && now.wall_ms.abs_diff(content.file.stat()?.modified_ms()) < UNFINISHED_MS {
            content.rest();
            return Ok(Err(Step::Held { until_ms: now.ms + UNFINISHED_MS / 10, blocks_newer_files: true }));
        }
        // A large file is taken for a known one by its first megabyte. This is where that is put to the test.
        let is_other = buffer.len() >= known_len && !self.print.tail.begins(&buffer);
        if is_other || (reaches_end && buffer.len() <= known_len) {
            let loss =
                if is_other { Some(GapReason::NotFound) } else { is_damaged.then_some(GapReason::Damaged) };
            self.print.loss = self.print.loss.or(loss);
            self.print.size = self.offset;
            self.content = None;
            self.mark_stale();
            return Ok(Err(Step::Done));
        }
        Ok(Ok(Piece { file: index, buffer, known_len, reaches_end }))
    }

    /// How much of an unfinished end may be sent by now, and when that will be more.
    fn hold_back(&self, is_partial_line: bool, now: Now) -> (Flush, u64) {
        let is_current = self.life() == Life::Current;
        let [event_ms, line_ms] = match () {
            () if is_partial_line => [EVENT_QUIET_MS, PARTIAL_LINE_QUIET_MS],
            () if self.print.is_compressed => [0, 0],
            () if is_current => [EVENT_QUIET_MS, LINE_QUIET_MS],
            () => [EVENT_QUIET_MS, ROTATED_LINE_QUIET_MS],
        };
        let quiet_since_ms = if is_current { self.grown_ms } else { self.grown_ms.max(self.life_ms) };
        match now.ms.saturating_sub(quiet_since_ms) {
            quiet_ms if quiet_ms >= line_ms => (Flush::All, now.ms),
            quiet_ms if quiet_ms >= event_ms => (Flush::Lines, quiet_since_ms + line_ms),
            _ => (Flush::Nothing, quiet_since_ms + event_ms),
        }
    }

    fn advance(&mut self, piece: &Piece, len: usize, now: Now) {
        let end = piece.known_len + len;
        self.offset += len as u64;
        self.print.tail = Sample::of(&piece.buffer[end.saturating_sub(TAIL_BYTES)..end]);
        self.print.was_too_old = false;
        self.end.take_if(|seen| seen.offset <= self.offset);
        if piece.reaches_end {
            self.caught_up_ms = now.ms;
        }
        if self.print.is_compressed {
            // Only its end may make size and offset equal, which says that it is finished.
            self.print.size = self.print.size.max(self.offset + 1);
        }
    }
}

fn cut(decoder: Decoder, bytes: &[u8], rules: &Rules<'_>, flush: Flush) -> Taken {
    let whole = decoder.cut(bytes, rules.splitter, flush);
    let text = match (rules.masks.apply(&whole.text), &whole.text) {
        (Cow::Borrowed(_), Cow::Borrowed(_)) => None,
        (text, _) => Some(text.into_owned()),
    };
    if text.as_ref().is_none_or(|text| text.len() <= FRAME_TEXT_BYTES_MAX) {
        return Taken { len: whole.len, text, is_inside_event: whole.unfinished };
    }
    let half = &bytes[..(whole.len / 2) & !1];
    Some(cut(decoder, half, rules, Flush::Nothing))
        .filter(|taken| taken.len > 0)
        .unwrap_or_else(|| cut(decoder, half, rules, Flush::All))
}
