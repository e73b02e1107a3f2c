//! Container runtimes cut long lines into pieces, and mark each piece but the last as partial.
//!
//! stdout and stderr share one file, so the other stream's lines may stand between the pieces of a line.

use memchr::{memmem, memrchr};
use serde::{Deserialize, Serialize};

use super::lines_backwards;

/// Docker writes the stream after the text, followed by a time and a few labels.
const DOCKER_STREAM: &[u8] = b"\",\"stream\":\"";
const CRI_TIME_BYTES_MAX: usize = 40;
/// Text is searched for a stream's name in blocks of this size, last first. A forward search within each block
/// uses vector instructions, which a backward search does not.
const SEARCH_BLOCK_BYTES: usize = 8 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Stream {
    Stdout,
    Stderr,
}

impl Stream {
    fn parse(name: &[u8]) -> Option<Stream> {
        [Stream::Stdout, Stream::Stderr].into_iter().find(|stream| stream.name() == name)
    }

    pub fn name(self) -> &'static [u8] {
        match self {
            Stream::Stdout => b"stdout",
            Stream::Stderr => b"stderr",
        }
    }

    fn other(self) -> Stream {
        match self {
            Stream::Stdout => Stream::Stderr,
            Stream::Stderr => Stream::Stdout,
        }
    }
}

/// One line of the runtime's file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Piece {
    pub stream: Stream,
    /// The program's line goes on in the stream's next piece.
    pub is_partial: bool,
}

impl Piece {
    pub fn parse(line: &[u8]) -> Option<Piece> {
        Piece::with_text(line).map(|(piece, _)| piece)
    }

    /// The piece, and the program's text without its line end. Docker's escapes are not undone.
    #[inline]
    pub fn with_text(line: &[u8]) -> Option<(Piece, &[u8])> {
        match line.strip_prefix(b"{\"log\":\"") {
            Some(rest) => Piece::docker(rest),
            None => Piece::cri(line),
        }
    }

    fn docker(rest: &[u8]) -> Option<(Piece, &[u8])> {
        let end = memchr::memrchr_iter(b',', rest)
            .filter_map(|comma| comma.checked_sub(1))
            .find(|&quote| rest[quote..].starts_with(DOCKER_STREAM))?;
        let escapes = |text: &[u8]| text.iter().rev().take_while(|byte| **byte == b'\\').count();
        let has_line_end = rest[..end].strip_suffix(b"n").is_some_and(|text| escapes(text) % 2 == 1);
        let stream = Stream::parse(rest[end + DOCKER_STREAM.len()..].get(..6)?)?;
        let text = &rest[..if has_line_end { end - 2 } else { end }];
        Some((Piece { stream, is_partial: !has_line_end }, text.strip_suffix(b"\\r").unwrap_or(text)))
    }

    fn cri(line: &[u8]) -> Option<(Piece, &[u8])> {
        let space = line.iter().take(CRI_TIME_BYTES_MAX).position(|byte| *byte == b' ')?;
        let (name, [b' ', tag @ (b'P' | b'F'), after @ ..]) = line[space + 1..].split_at_checked(6)? else {
            return None;
        };
        let is_tag = matches!(after, [] | [b' ' | b':', ..]);
        let text = after.splitn(2, |byte| *byte == b' ').nth(1).unwrap_or_default();
        is_tag.then_some((Piece { stream: Stream::parse(name)?, is_partial: *tag == b'P' }, text))
    }
}

/// Which streams are in the middle of a line, for reading forwards.
#[derive(Clone, Copy, Debug, Default)]
pub struct OpenLines([bool; 2]);

impl OpenLines {
    pub fn any(self) -> bool {
        self.0 != [false; 2]
    }

    pub fn has(self, stream: Stream) -> bool {
        self.0[stream as usize]
    }

    /// Moves past `line`, and says whether it is a piece that came while a line was open. A line that is no
    /// piece ends both streams' lines.
    pub fn take_in(&mut self, line: &[u8]) -> bool {
        let was_open = self.any();
        let Some(piece) = Piece::parse(line) else {
            *self = OpenLines::default();
            return false;
        };
        self.0[piece.stream as usize] = piece.is_partial;
        was_open
    }
}

/// The length of the longest prefix of `lines` at whose end neither stream is in the middle of a line.
///
/// Text that ends in a line of some other kind is not a container's, and costs no search.
pub fn closed_len(lines: &[u8]) -> usize {
    let mut len = lines.len();
    while let Some((range, last)) = lines_backwards(&lines[..len]).next()
        && let Some(piece) = Piece::parse(last)
    {
        if piece.is_partial {
            len = range.start;
            continue;
        }
        match last_piece(&lines[..range.start], piece.stream.other()) {
            Some((start, other)) if other.is_partial => len = start,
            _ => break,
        }
    }
    len
}

/// The last piece of `stream`, and where it starts. Only blocks that name the stream are read line by line.
fn last_piece(lines: &[u8], stream: Stream) -> Option<(usize, Piece)> {
    let finder = memmem::Finder::new(stream.name());
    let mut end = lines.len();
    while end > 0 {
        let start = memrchr(b'\n', &lines[..end.saturating_sub(SEARCH_BLOCK_BYTES)]).map_or(0, |at| at + 1);
        let block = &lines[start..end];
        if finder.find(block).is_some() {
            let found = lines_backwards(block)
                .filter_map(|(range, line)| Some((start + range.start, Piece::parse(line)?)))
                .find(|(_, piece)| piece.stream == stream);
            if found.is_some() {
                return found;
            }
        }
        end = start;
    }
    None
}
