//! The bytes of an hourly file, version 2. It is text, so `grep` and `less` work on it.
//!
//! ```text
//! #logweir 2 {"lane":…,"number":…,"reading":…,"seal":…}        one PartHeader
//! #frame CHECKSUM LENGTH {"agent":…,"path":…,"from":…,"to":…}   a FrameHeader,
//! the raw lines, LENGTH bytes                                   and one more \n if they do not end in one
//! #frame …
//! ```
//!
//! CHECKSUM is 16 hex digits: XXH3 of the raw lines, seeded with the XXH3 of the rest of the header line. A
//! frame that is cut short or fails its checksum is damage if a seal or a later frame's `synced` lies beyond it.
//! Otherwise a crash tore it: it ends recovery, and agents send it again.
//!
//! Version 1 has no `rests`, `open`, `votes`, `corrected`, `sent` or `synced` in its frames.

use std::io::Write;

use logweir_model::padding;
use logweir_model::units::Span;
use logweir_model::{Correction, Lane, Layout, OpenEvent, Origin, Reading, Rest, Stamp, Votes};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

pub const VERSION: u32 = 2;
/// The most text in a frame. Decoding and masks can make it longer than its source bytes.
pub const FRAME_TEXT_BYTES_MAX: usize = 2 << 20;

/// The year 2286. Row keys have no room for a later time, so one is damage.
pub(crate) const MILLIS_MAX: u64 = 9_999_999_999_999;

const PART_PREFIX: &str = "#logweir ";
pub(crate) const FRAME_PREFIX: &[u8] = b"#frame ";
const CHECKSUM_DIGITS: usize = 16;

/// Freezes what is needed to turn the part into runs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PartHeader {
    /// It is written before the JSON.
    #[serde(skip)]
    pub version: u32,
    pub lane: Lane,
    pub number: u64,
    pub reading: Reading,
    pub layout: Layout,
    pub retain: Span,
    /// The number of the part before, and its last synced length. Bytes after that do not count.
    pub seal: Option<(u64, u64)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// Whole events. It moves the file's mark from `from` to `to`.
    #[default]
    Data,
    /// A gap notice. It moves the mark to `to`.
    Gap,
    /// Sets the mark without any events.
    Mark,
    /// Ends the mark: the file is gone.
    End,
    /// The agent has looked at the files that existed when it got the log.
    Begun,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Corrected {
    pub was: String,
    /// The stamp of the file's first frame. The writer fills it in.
    pub since: Stamp,
}

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct FrameHeader {
    #[serde(skip_serializing_if = "is_default")]
    pub kind: Kind,
    pub agent: String,
    /// The stream.
    pub path: String,
    pub file: u64,
    /// The source byte range.
    pub from: u64,
    pub to: u64,
    /// The position of the first line.
    pub millis: u64,
    pub index: u32,
    /// How many positions the frame takes: one for each line, and at least one.
    pub lines: u32,
    /// Counts an agent's frames in this lane, from 1.
    pub seq: u64,
    /// Changes whenever the agent takes over the marks. With `seq` it names the frame.
    pub writer: u32,
    /// What the agent needs to know the file again. Only the agent reads it.
    pub fingerprint: String,
    /// What `auto` has made of the file so far.
    pub format: String,
    /// What the file's lines have said up to here. The frame that closes the vote is the last to have it.
    #[serde(skip_serializing_if = "is_default")]
    pub votes: Option<Votes>,
    /// The file's earlier frames have another format, and are to be read again in this one's.
    #[serde(skip_serializing_if = "is_default")]
    pub corrected: Option<Corrected>,
    pub zone: String,
    /// The first event goes on from the file's previous one.
    #[serde(skip_serializing_if = "is_default")]
    pub continued: bool,
    /// The events that go on from earlier frames, with the times and levels that they take from there.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rests: Vec<Rest>,
    /// The events that a later frame may go on with. Recovery gives them back to the ledger.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub open: Vec<OpenEvent>,
    /// Set on what is imported or restored, whose mark is kept apart from every agent's.
    #[serde(skip_serializing_if = "is_default")]
    pub imported: bool,
    /// Set on what is pushed or comes by syslog, which has no marks. [`crate::Senders`] says what its other keys mean.
    #[serde(skip_serializing_if = "is_default")]
    pub sent: bool,
    /// For restored events: the time to use in place of the arrival time when parsing.
    #[serde(skip_serializing_if = "is_default")]
    pub then_ms: Option<u64>,
    /// How much of the file was synced when this was written, if any frame was.
    #[serde(skip_serializing_if = "is_default")]
    pub synced: Option<u64>,
}

impl FrameHeader {
    pub fn stamp(&self) -> Stamp {
        Stamp { millis: self.millis, index: self.index }
    }

    pub fn correction(&self) -> Option<Correction> {
        self.corrected.as_ref().map(|Corrected { was, since }| Correction {
            origin: Origin { agent: self.agent.clone(), path: self.path.clone() },
            stamps: *since..self.stamp(),
            was: was.clone(),
            format: self.format.clone(),
        })
    }

    /// The stamp after this frame's last.
    pub fn end(&self) -> Stamp {
        self.stamp().plus(self.lines)
    }
}

#[derive(Debug, PartialEq, Eq)]
pub struct Frame<'a> {
    pub header: FrameHeader,
    pub text: &'a [u8],
}

/// The positions that `text` takes.
pub fn line_count(text: &[u8]) -> u32 {
    memchr::memchr_iter(b'\n', text).count() as u32 + u32::from(!text.ends_with(b"\n"))
}

/// The header line of a frame. The text and its [`padding`] follow it.
pub fn header_line(header: &FrameHeader, text: &[u8]) -> Vec<u8> {
    let mut rest = Vec::with_capacity(400);
    write!(rest, "{} ", text.len()).expect("writing to memory succeeds");
    serde_json::to_writer(&mut rest, header).expect("a frame header serialises");
    let checksum = format!("{:016x} ", xxh3_64_with_seed(text, xxh3_64(&rest)));
    [FRAME_PREFIX, checksum.as_bytes(), &rest, b"\n"].concat()
}

/// Reads a header line: its checksum, the length of the text, and the bytes that seed the checksum.
fn split_header_line(line: &[u8]) -> Option<(u64, usize, &str)> {
    let line = str::from_utf8(line.strip_prefix(FRAME_PREFIX)?).ok()?;
    let (checksum, rest) = line.split_once(' ').filter(|(checksum, _)| checksum.len() == CHECKSUM_DIGITS)?;
    let len = rest.split_once(' ')?.0.parse().ok().filter(|&len| len <= FRAME_TEXT_BYTES_MAX)?;
    Some((u64::from_str_radix(checksum, 16).ok()?, len, rest))
}

/// The length of the text that a header line, without its line end, announces.
pub fn text_len(line: &[u8]) -> Option<usize> {
    split_header_line(line).map(|(_, len, _)| len)
}

/// The frame at the start of `bytes`, and its whole length. `None` if it is cut short or damaged.
pub fn read_frame(bytes: &[u8]) -> Option<(Frame<'_>, usize)> {
    let line_len = memchr::memchr(b'\n', bytes)?;
    let (checksum, len, rest) = split_header_line(&bytes[..line_len])?;
    let (text, after) = bytes[line_len + 1..].split_at_checked(len)?;
    if xxh3_64_with_seed(text, xxh3_64(rest.as_bytes())) != checksum || !after.starts_with(padding(text)) {
        return None;
    }
    let header: FrameHeader = serde_json::from_str(rest.split_once(' ')?.1).ok()?;
    if header.millis > MILLIS_MAX
        || header.index.checked_add(header.lines).is_none_or(|end| end > u32::MAX / 2)
    {
        return None;
    }
    Some((Frame { header, text }, line_len + 1 + len + padding(text).len()))
}

impl PartHeader {
    pub fn to_line(&self) -> Vec<u8> {
        let json = serde_json::to_string(self).expect("a part header serialises");
        format!("{PART_PREFIX}{} {json}\n", self.version).into()
    }

    /// `Err` holds the version of a newer format. `Ok(None)`: the line is cut short or damaged.
    pub fn from_line(line: &[u8]) -> Result<Option<PartHeader>, u32> {
        let split = || {
            let (version, json) = str::from_utf8(line).ok()?.strip_prefix(PART_PREFIX)?.split_once(' ')?;
            Some((version.parse().ok()?, json.strip_suffix('\n')?))
        };
        match split() {
            Some((version, _)) if version > VERSION => Err(version),
            other => Ok(other.and_then(|(version, json)| {
                Some(PartHeader { version, ..serde_json::from_str(json).ok()? })
            })),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_frame_reads_back_whole_or_not_at_all() {
        for seed in 0..50 {
            let mut random = fastrand::Rng::with_seed(seed);
            let text: Vec<u8> = (0..random.usize(..60)).map(|_| b"a\n#\0\xff"[random.usize(..5)]).collect();
            let header =
                FrameHeader { path: "/a \"b\"\n".into(), to: random.u64(..), ..FrameHeader::default() };
            let bytes = [&header_line(&header, &text), &text[..], padding(&text)].concat();
            assert_eq!(read_frame(&bytes), Some((Frame { header, text: &text }, bytes.len())), "seed {seed}");
            for at in 0..bytes.len() {
                assert_eq!(read_frame(&bytes[..at]), None, "seed {seed}, cut at {at}");
                let mut damaged = bytes.clone();
                damaged[at] ^= 1;
                assert_eq!(read_frame(&damaged), None, "seed {seed}, damaged at {at}");
            }
        }
    }
}
