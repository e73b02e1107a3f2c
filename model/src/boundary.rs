//! Where an event starts. The agent cuts frames by these rules and the ingester cuts events by them.
//!
//! Events are whole lines. Whether a line starts one depends only on it and on the last line before it that
//! is not blank, so text that is cut at an event's start splits as it would have whole. Blank lines between
//! events are events of their own.

mod container;
mod heading;
#[cfg(test)]
mod tests;
pub mod trace;

use std::str::FromStr;

use memchr::{memchr, memrchr};
use regex::bytes::{Regex, RegexBuilder};

use crate::{FRAME_SOURCE_BYTES_MAX, Invalid, visible_text};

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
    /// A line that a container runtime marked as partial goes on in the next.
    Container,
    /// An event is a YAML document.
    Yaml,
}

impl Boundary {
    pub const ALL: [Boundary; 5] =
        [Boundary::Line, Boundary::Dated, Boundary::Trace, Boundary::Container, Boundary::Yaml];

    pub fn name(self) -> &'static str {
        match self {
            Boundary::Line => "line",
            Boundary::Dated => "dated",
            Boundary::Trace => "trace",
            Boundary::Container => "container",
            Boundary::Yaml => "yaml",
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

    /// The length of the first event of non-empty `text`, which ends where an event ends. Never zero.
    #[inline]
    pub fn first_event_len(&self, text: &[u8]) -> usize {
        let first_len = line_len(text);
        match self.0 {
            Rule::BuiltIn(Boundary::Line) => first_len,
            _ => self.extend(text, first_len),
        }
    }

    /// The length of the longest prefix of `text` that holds only events to which later bytes cannot add.
    /// It reads backwards, as far as the last event's start.
    pub fn complete_len(&self, text: &[u8]) -> usize {
        let text = &text[..memrchr(b'\n', text).map_or(0, |end| end + 1)];
        let Some((_, last)) = lines_backwards(text).next() else { return text.len() };
        match self.0 {
            Rule::BuiltIn(Boundary::Line) => text.len(),
            Rule::BuiltIn(Boundary::Container) if container::partial_stream(last).is_none() => text.len(),
            Rule::Cautious => cautious_len(text),
            _ => last_start(text, |previous, line, after| self.starts(previous, line, after)),
        }
    }

    /// Adds to a first line the lines that go on from it.
    fn extend(&self, text: &[u8], first_len: usize) -> usize {
        let mut previous = visible_text(&text[..first_len]);
        let (mut end, mut next) = (first_len, first_len);
        if is_blank(previous) {
            return end;
        }
        while next < text.len() {
            // Most lines open with their date, which settles it without a search for their end.
            if matches!(self.0, Rule::BuiltIn(Boundary::Dated | Boundary::Trace))
                && heading::opens_with_full_time(&text[next..])
            {
                break;
            }
            let (line, after) = text[next..].split_at(line_len(&text[next..]));
            next += line.len();
            let line = visible_text(line);
            if !is_blank(line) {
                if self.starts(previous, line, after) {
                    break;
                }
                (previous, end) = (line, next);
            }
        }
        end
    }

    fn starts(&self, previous: &[u8], line: &[u8], after: &[u8]) -> bool {
        match &self.0 {
            Rule::BuiltIn(Boundary::Line) => true,
            Rule::BuiltIn(Boundary::Dated) => heading::is_dated(line),
            Rule::BuiltIn(Boundary::Trace) => {
                heading::starts(previous, line) || trace::starts(previous, line)
            }
            Rule::BuiltIn(Boundary::Container) => !container::continues(previous, line),
            // A divider with nothing after it closes the last document and opens none.
            Rule::BuiltIn(Boundary::Yaml) => is_divider(line) && !is_blank(after),
            Rule::Start(regex) => regex.is_match(line) && !container::continues(previous, line),
            Rule::Cautious => !line[0].is_ascii_whitespace() && !container::continues(previous, line),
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

/// Where the last line that `starts` accepts begins; zero if none does after the first.
fn last_start(text: &[u8], starts: impl Fn(&[u8], &[u8], &[u8]) -> bool) -> usize {
    let mut lines = lines_backwards(text).peekable();
    while let (Some((range, line)), Some((_, previous))) = (lines.next(), lines.peek()) {
        if starts(previous, line, &text[range.end..]) {
            return range.start;
        }
    }
    0
}

fn cautious_len(text: &[u8]) -> usize {
    let is_sure = |previous: &[u8], line: &[u8], after: &[u8]| {
        let is_record = line.starts_with(b"{\"") || heading::has_request(line);
        (is_record || heading::starts(previous, line) || is_divider(line) && !is_blank(after))
            && !container::continues(previous, line)
    };
    match last_start(text, is_sure) {
        // One event may be growing. It is given half a frame before the text counts as plain.
        0 if text.len() < FRAME_SOURCE_BYTES_MAX / 2
            && is_sure(b"", visible_text(&text[..line_len(text)]), text) =>
        {
            0
        }
        0 => last_start(text, |previous, line, after| Splitter::cautious().starts(previous, line, after)),
        len => len,
    }
}
