//! Where an event starts. The agent cuts frames by these rules and the ingester cuts events by them.
//!
//! Events are whole lines. Whether a line starts one depends only on it and on the last line before it that
//! is not blank, so text that is cut at an event's start splits as it would have whole. Blank lines between
//! events are events of their own.
//!
//! Two rules look further back. A container's file is not cut while a partial line or a trace of some stream is open,
//! and CSV is not cut within a quoted value.

mod container;
mod csv;
mod heading;
mod interleaved;
mod output;
#[cfg(test)]
mod tests;
pub mod trace;
mod unfinished;

use std::str::FromStr;

use memchr::{memchr, memrchr};
use regex::bytes::{Regex, RegexBuilder};

use crate::{FRAME_SOURCE_BYTES_MAX, Invalid, envelope, visible_text};
use container::OpenLines;
pub use interleaved::{Interleaved, TextEvent};
use trace::LineKind;
pub use unfinished::{BreakPoint, OpenEvent, OpenEvents, Rest, Sequel};

const START_BYTES_MAX: usize = 8192;
const START_COMPILED_BYTES_MAX: usize = 4 << 20;

/// A built-in rule. Its name travels to agents.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Boundary {
    /// Every line is an event.
    #[default]
    Line,
    /// An event starts at a line that opens with a time or a syslog priority.
    Dated,
    /// An event starts at a line that opens with a time or a level, or where one stack trace follows another.
    Trace,
    /// An event is a program's line, however many pieces its runtime made of it, with any stack trace after it.
    Container,
    /// An event is a YAML document.
    Yaml,
    /// An event starts at a line that is not indented, and closes no bracket.
    Indented,
    /// An event is a record of CSV.
    Csv,
    /// An event is an entry of MySQL's slow log.
    SlowQuery,
}

impl Boundary {
    pub const ALL: [Boundary; 8] = [
        Boundary::Line,
        Boundary::Dated,
        Boundary::Trace,
        Boundary::Container,
        Boundary::Yaml,
        Boundary::Indented,
        Boundary::Csv,
        Boundary::SlowQuery,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Boundary::Line => "line",
            Boundary::Dated => "dated",
            Boundary::Trace => "trace",
            Boundary::Container => "container",
            Boundary::Yaml => "yaml",
            Boundary::Indented => "indented",
            Boundary::Csv => "csv",
            Boundary::SlowQuery => "slow-query",
        }
    }
}

impl FromStr for Boundary {
    type Err = Invalid;

    fn from_str(name: &str) -> Result<Boundary, Invalid> {
        (Boundary::ALL.into_iter().find(|boundary| boundary.name() == name))
            .ok_or_else(|| Invalid(format!("unknown event boundary {name:?}; upgrade this program")))
    }
}

#[derive(Clone, Debug)]
enum Rule {
    BuiltIn(Boundary),
    Start(Regex),
    Cautious,
    Enveloped,
}

/// Finds the ends of events.
#[derive(Clone, Debug)]
pub struct Splitter(Rule);

impl Default for Splitter {
    fn default() -> Splitter {
        Splitter(Rule::BuiltIn(Boundary::Line))
    }
}

impl Splitter {
    /// `multiline_start`, if given, overrides `boundary`.
    pub fn new(boundary: Boundary, multiline_start: Option<&str>) -> Result<Splitter, Invalid> {
        let Some(start) = multiline_start.filter(|start| !start.is_empty()) else {
            return Ok(Splitter(Rule::BuiltIn(boundary)));
        };
        if start.len() > START_BYTES_MAX {
            return Err(Invalid(format!(
                "--multiline-start is longer than {START_BYTES_MAX} bytes; shorten it"
            )));
        }
        let regex = RegexBuilder::new(start).size_limit(START_COMPILED_BYTES_MAX).build();
        Ok(Splitter(Rule::Start(regex.map_err(|error| Invalid(format!("bad --multiline-start: {error}")))?)))
    }

    /// For a file whose format is not known yet: cuts where no built-in rule is likely to be inside an event.
    pub fn cautious() -> Splitter {
        Splitter(Rule::Cautious)
    }

    /// For events that came whole, and are stored in [`envelope`]s.
    pub fn enveloped() -> Splitter {
        Splitter(Rule::Enveloped)
    }

    /// Whether each line is an event.
    pub fn is_by_line(&self) -> bool {
        matches!(self.0, Rule::BuiltIn(Boundary::Line))
    }

    /// The length of the first event of non-empty `text`, which ends where an event ends. Never zero.
    /// Where a container's streams interleave, it is a stretch of several events: see [`Splitter::separate`].
    #[inline]
    pub fn first_event_len(&self, text: &[u8]) -> usize {
        match self.0 {
            Rule::BuiltIn(Boundary::Line) => line_len(text),
            Rule::BuiltIn(Boundary::Csv) => csv::record_len(text).unwrap_or_else(|| line_len(text)),
            Rule::Enveloped => envelope::first_len(text),
            _ => self.extend(text, line_len(text)),
        }
    }

    /// The length of the longest prefix of `text` that holds only events to which later bytes cannot add.
    /// It reads backwards, as far as the last event's start. In a container's file it also searches for the last
    /// line of the other stream.
    pub fn complete_len(&self, text: &[u8]) -> usize {
        let lines = whole_lines(text);
        if lines_backwards(lines).next().is_none() {
            return lines.len();
        }
        match self.0 {
            Rule::BuiltIn(Boundary::Line) | Rule::Enveloped => lines.len(),
            Rule::BuiltIn(Boundary::Csv) => csv::complete_len(lines),
            Rule::BuiltIn(Boundary::Container) => self.container_len(lines),
            // A frame must not end in a divider that opens a document: there it would close the one before.
            Rule::BuiltIn(Boundary::Yaml) => self.last_start(lines, |previous, line, after| {
                self.starts(previous, line, after) && !is_divider(previous)
            }),
            Rule::Cautious => self.cautious_len(lines),
            _ => self.last_start(lines, |previous, line, after| self.starts(previous, line, after)),
        }
    }

    /// Whether `text`, which starts at an event, holds a container's piece whose line has not ended.
    /// A last piece counts as the end of its line only once its own line end is there.
    pub fn has_open_partial_line(&self, text: &[u8]) -> bool {
        let lines = whole_lines(text);
        self.closed_len(lines) < lines.len() || self.closed_len(text) < text.len()
    }

    /// The length of `lines` without a container's open partial line, and all that follows its first piece.
    pub(crate) fn closed_len(&self, lines: &[u8]) -> usize {
        if self.joins_pieces() { container::closed_len(lines) } else { lines.len() }
    }

    /// Whether this rule keeps the pieces of a container's line together.
    #[inline]
    pub fn joins_pieces(&self) -> bool {
        matches!(self.0, Rule::BuiltIn(Boundary::Container) | Rule::Start(_) | Rule::Cautious)
    }

    /// Where the last line that `starts` accepts begins, outside any partial line; zero if none does after the first.
    fn last_start(&self, text: &[u8], starts: impl Fn(&[u8], &[u8], &[u8]) -> bool) -> usize {
        let mut start_max = text.len();
        let mut lines = lines_backwards(text).peekable();
        while let (Some((range, line)), Some((_, previous))) = (lines.next(), lines.peek()) {
            if range.start <= start_max && starts(previous, line, &text[range.end..]) {
                start_max = self.closed_len(&text[..range.start]);
                if start_max == range.start {
                    return range.start;
                }
            }
        }
        0
    }

    fn container_len(&self, lines: &[u8]) -> usize {
        if container::closed_len(lines) == lines.len() && output::is_closed(lines) {
            return lines.len();
        }
        let mut start_max = lines.len();
        for (range, line) in lines_backwards(lines) {
            if range.start <= start_max && output::starts_stretch(&lines[..range.start], line) {
                start_max = container::closed_len(&lines[..range.start]);
                if start_max == range.start {
                    return range.start;
                }
            }
        }
        0
    }

    fn cautious_len(&self, text: &[u8]) -> usize {
        if lines_backwards(text).next().is_some_and(|(_, last)| container::Piece::parse(last).is_some()) {
            return self.container_len(text);
        }
        let is_sure = |previous: &[u8], line: &[u8], after: &[u8]| {
            let is_record = line.starts_with(b"{\"") || heading::has_request(line);
            is_record
                || line == b"{"
                || line.starts_with(trace::QUERY_TIME)
                || heading::starts(|| LineKind::of(previous), line)
                || is_divider(line) && !is_blank(after)
        };
        let first = lines_with_ends(text).map(visible_text).find(|line| !is_blank(line)).unwrap_or_default();
        match self.last_start(text, is_sure) {
            // One event may be growing. It is given half a frame before the text counts as plain.
            0 if text.len() < FRAME_SOURCE_BYTES_MAX / 2 && is_sure(b"", first, text) => 0,
            0 => self.last_start(text, |previous, line, after| self.starts(previous, line, after)),
            len => len,
        }
    }

    /// Adds to a first line the lines that go on from it.
    fn extend(&self, text: &[u8], first_len: usize) -> usize {
        let mut previous = visible_text(&text[..first_len]);
        let mut end = first_len;
        let mut next = first_len;
        if is_blank(previous) {
            return end;
        }
        let mut open = OpenLines::default();
        if self.joins_pieces() {
            open.take_in(previous);
        }
        while next < text.len() {
            // Most lines open with their date, which settles it without a search for their end.
            if matches!(self.0, Rule::BuiltIn(Boundary::Dated | Boundary::Trace))
                && heading::opens_with_full_time(&text[next..])
            {
                break;
            }
            let before = &text[..next];
            let (line, after) = text[next..].split_at(line_len(&text[next..]));
            next += line.len();
            let line = visible_text(line);
            if !is_blank(line) {
                let is_inside_line = self.joins_pieces() && open.take_in(line);
                let starts = || match self.0 {
                    Rule::BuiltIn(Boundary::Container) => output::starts_stretch(before, line),
                    _ => self.starts(previous, line, after),
                };
                if !is_inside_line && starts() {
                    break;
                }
                previous = line;
                end = next;
            }
        }
        end
    }

    /// Whether `line` starts an event, unless a container's partial line is open.
    fn starts(&self, previous: &[u8], line: &[u8], after: &[u8]) -> bool {
        self.starts_after(|| LineKind::of(previous), line, after)
    }

    /// Few lines depend on the one before, so `previous` is asked only for those.
    fn starts_after(&self, previous: impl Fn() -> LineKind, line: &[u8], after: &[u8]) -> bool {
        match &self.0 {
            Rule::BuiltIn(Boundary::Line | Boundary::Container | Boundary::Csv) => true,
            Rule::BuiltIn(Boundary::Indented) => {
                let line = heading::without_colours(line);
                is_unindented(line) && !matches!(line.trim_ascii_end(), [b'}' | b']'] | [b'}' | b']', b','])
            }
            // Entries of one second share a `# Time:`. The server writes a banner each time that it opens the file.
            Rule::BuiltIn(Boundary::SlowQuery) => {
                line.starts_with(trace::QUERY_TIME)
                    || line.starts_with(b"# User@Host: ") && previous() != LineKind::QueryTime
                    || line.ends_with(b"started with:")
            }
            Rule::BuiltIn(Boundary::Dated) => heading::is_dated(line),
            Rule::BuiltIn(Boundary::Trace) => {
                heading::starts(&previous, line) || trace::starts(&previous, line)
            }
            // A divider with nothing after it closes the last document and opens none.
            Rule::BuiltIn(Boundary::Yaml) => is_divider(line) && !is_blank(after),
            Rule::Start(regex) => regex.is_match(line),
            Rule::Cautious => is_unindented(line),
            Rule::Enveloped => line.first() == Some(&envelope::START),
        }
    }
}

#[inline]
fn line_len(text: &[u8]) -> usize {
    memchr(b'\n', text).map_or(text.len(), |end| end + 1)
}

#[inline]
fn is_blank(text: &[u8]) -> bool {
    text.iter().all(u8::is_ascii_whitespace)
}

fn is_unindented(line: &[u8]) -> bool {
    line.first().is_some_and(|first| !first.is_ascii_whitespace())
}

/// `text` up to its last line end.
fn whole_lines(text: &[u8]) -> &[u8] {
    &text[..memrchr(b'\n', text).map_or(0, |end| end + 1)]
}

fn lines_with_ends(mut text: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || text.split_off(..line_len(text)).filter(|line| !line.is_empty()))
}

fn is_divider(line: &[u8]) -> bool {
    matches!(line, [b'-', b'-', b'-'] | [b'-', b'-', b'-', b' ' | b'\t', ..])
}

/// The lines that are not blank, last first, each with the range of its bytes and line end.
fn lines_backwards(text: &[u8]) -> impl Iterator<Item = (std::ops::Range<usize>, &[u8])> {
    let mut end = text.len();
    let ranges = std::iter::from_fn(move || {
        let start = memrchr(b'\n', &text[..end.checked_sub(1)?]).map_or(0, |at| at + 1);
        Some(start..std::mem::replace(&mut end, start))
    });
    ranges.map(|range| (range.clone(), visible_text(&text[range]))).filter(|(_, line)| !is_blank(line))
}
