//! A program's own lines within a container's log, and which of them make up one stack trace.
//!
//! Other streams may write in the middle of a trace. So a trace stays open for [`OTHER_LINES_MAX`] lines, and the
//! lines in between are stored with it, as one stretch.

use serde::{Deserialize, Serialize};

use super::container::Piece;
use super::heading::{self, without_colours};
use super::trace::{exception, is_go_panic, is_python_heading, opens_message};
use super::{is_blank, lines_backwards};

/// A trace goes on across fewer lines of other streams than this.
pub const OTHER_LINES_MAX: usize = 8;

/// Unindented lines that never start an event.
const LATER_LINES: [&[u8]; 10] = [
    b"Caused by: ",
    b"During handling of the above exception",
    b"The above exception was the direct cause",
    b"--- End of ",
    b"goroutine ",
    b"created by ",
    b"[signal ",
    b"runtime stack:",
    b"exit status ",
    b"Node.js v",
];

/// All that the rule needs to know of a stream's previous line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OutputKind {
    /// A JSON object or an access line, to which nothing adds.
    Record,
    /// It has a time or a level.
    Message,
    Blank,
    /// `at …`, as Java, Node and .NET write them.
    Frame,
    Indented,
    /// Any other line of a trace.
    Trace,
    Other,
}

impl OutputKind {
    /// Whether its event stays open while other streams write.
    pub fn is_in_trace(self) -> bool {
        matches!(self, OutputKind::Blank | OutputKind::Frame | OutputKind::Indented | OutputKind::Trace)
    }
}

/// One line of a program.
#[derive(Clone, Copy, Debug)]
pub struct Output<'a> {
    /// The stream, or the service of `docker compose logs`.
    pub source: &'a [u8],
    is_indented: bool,
    has_tab: bool,
    /// Without its indent. Docker's escapes are still in it.
    text: &'a [u8],
}

impl<'a> Output<'a> {
    pub fn of(line: &'a [u8]) -> Option<Output<'a>> {
        let (source, whole) = match Piece::with_text(line) {
            Some((piece, text)) => (piece.stream.name(), text),
            None => compose(line)?,
        };
        let whole = without_colours(whole);
        let after_tab = [&b"\t"[..], b"\\t", b"\\u0009"].iter().find_map(|tab| whole.strip_prefix(*tab));
        // One space is a bullet's, or pads a level.
        let is_indented = after_tab.is_some() || whole.starts_with(b"  ") || whole.starts_with(b" --->");
        Some(Output {
            source,
            is_indented,
            has_tab: after_tab.is_some(),
            text: after_tab.unwrap_or(whole).trim_ascii(),
        })
    }

    pub fn kind(self) -> OutputKind {
        match self.text {
            [] => OutputKind::Blank,
            text if self.is_indented && is_frame(text) => OutputKind::Frame,
            _ if self.is_indented => OutputKind::Indented,
            [b'{', .., b'}'] => OutputKind::Record,
            b"}" | b"]" => OutputKind::Trace,
            text if heading::has_request(text) => OutputKind::Record,
            text if opens_indented_block(text) => OutputKind::Trace,
            text if opens_message(text) => OutputKind::Message,
            text if is_python_heading(text) || is_go_panic(text) || is_go_call(text) => OutputKind::Trace,
            text if is_later_line(text) || raised_class(text).is_some() => OutputKind::Trace,
            _ => OutputKind::Other,
        }
    }

    /// Whether it belongs to the event of its stream's previous line, whose kind is asked only when that matters.
    pub fn goes_on_from(self, previous: impl Fn() -> OutputKind) -> bool {
        use OutputKind::{Blank, Frame, Indented, Message, Other, Record, Trace};
        match self.text {
            // Spring Boot puts a blank line between a message and its trace.
            [] => !matches!(previous(), Record | Other),
            text if self.has_tab || self.is_indented && is_frame(text) || is_later_line(text) => {
                previous() != Record
            }
            _ if self.is_indented => previous().is_in_trace(),
            b"}" | b"]" => matches!(previous(), Frame | Indented),
            text if is_python_heading(text) => matches!(previous(), Message | Other | Blank),
            text if is_go_call(text) => matches!(previous(), Trace | Indented),
            text => raised_class(text).is_some_and(|class| match previous() {
                // Python names it last.
                Indented => true,
                // Java names it after the message, and Node after the line of source.
                Message => exception(text).is_some(),
                Blank => exception(text).is_some() || class == b"Error",
                Record | Frame | Trace | Other => false,
            }),
        }
    }
}

fn is_frame(text: &[u8]) -> bool {
    [&b"at "[..], b"... ", b"---> "].iter().any(|start| text.starts_with(start))
}

/// `{`, Node's `/app/main.js:3`, or .NET's `fail: Shop.Cart[13]`.
fn opens_indented_block(text: &[u8]) -> bool {
    match text {
        b"{" => true,
        [_, _, _, _, b':', b' ', category @ .., b'0'..=b'9', b']'] => !category.contains(&b' '),
        [b'/' | b'f' | b'n', .., b'0'..=b'9'] => {
            text.contains(&b':') && text.contains(&b'/') && !text.contains(&b' ')
        }
        _ => false,
    }
}

fn is_later_line(text: &[u8]) -> bool {
    LATER_LINES.iter().any(|start| text.starts_with(start))
}

/// `main.total(...)`, `net/http.(*conn).serve(0xc000, {0x1})` or `panic({0x1})`
fn is_go_call(text: &[u8]) -> bool {
    let name = || text.split(|byte| *byte == b'(').next().unwrap_or_default();
    text.ends_with(b")") && !name().contains(&b' ') && (name().contains(&b'.') || name() == b"panic")
}

/// The class of `shop.OutOfStock: message` or `KeyError`.
fn raised_class(text: &[u8]) -> Option<&[u8]> {
    let len = text.iter().take_while(|byte| byte.is_ascii_alphanumeric() || b"._$".contains(byte)).count();
    let (class, rest) = text.split_at(len);
    let name = class.rsplit(|byte| *byte == b'.').next()?;
    let is_class = name.first()?.is_ascii_uppercase() && name.iter().any(u8::is_ascii_lowercase);
    (is_class && (rest.starts_with(b": ") || exception(text).is_some())).then_some(class)
}

/// The service and the text of `web-1  | text`, which may have a time first.
fn compose(line: &[u8]) -> Option<(&[u8], &[u8])> {
    let line = without_colours(line);
    let len = line.iter().take_while(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(byte)).count();
    let (service, [b' ', rest @ ..]) = line.split_at(len) else { return None };
    let text = without_colours(rest.trim_ascii_start().strip_prefix(b"|")?);
    let text = without_colours(text.strip_prefix(b" ").unwrap_or(text));
    let mut words = text.splitn(2, |byte| *byte == b' ');
    let is_timed =
        words.next().is_some_and(|time| time.ends_with(b"Z") && heading::opens_with_full_time(time));
    Some((service, if is_timed { words.next().unwrap_or_default() } else { text }))
}

/// The latest line of each source among the last of `before`, newest first. A line of another kind ends them.
pub fn latest_outputs(before: &[u8]) -> impl Iterator<Item = Output<'_>> {
    let mut seen: [Option<&[u8]>; OTHER_LINES_MAX] = [None; OTHER_LINES_MAX];
    let outputs = lines_backwards(before).take(OTHER_LINES_MAX).map_while(|(_, line)| Output::of(line));
    outputs.enumerate().filter_map(move |(index, output)| {
        let is_new = !seen.contains(&Some(output.source));
        seen[index] = Some(output.source);
        is_new.then_some(output)
    })
}

/// Whether `output` belongs to an event that began in `before`.
pub fn goes_on(before: &[u8], output: Output<'_>) -> bool {
    output.goes_on_from(|| {
        let own = latest_outputs(before).enumerate().find(|(_, earlier)| earlier.source == output.source);
        let kind = own.map(|(index, earlier)| (index == 0, earlier.kind()));
        kind.filter(|(is_adjacent, kind)| *is_adjacent || kind.is_in_trace())
            .map_or(OutputKind::Record, |(_, kind)| kind)
    })
}

/// Whether `line` starts a stretch: it starts an event, and no other stream is in the middle of a trace.
pub fn starts_stretch(before: &[u8], line: &[u8]) -> bool {
    let Some(output) = Output::of(line) else { return true };
    let is_open_trace = |earlier: Output<'_>| earlier.source != output.source && earlier.kind().is_in_trace();
    !goes_on(before, output) && !latest_outputs(before).any(is_open_trace)
}

/// Whether no line can add to an event of `lines`.
pub fn is_closed(lines: &[u8]) -> bool {
    let mut kinds = latest_outputs(lines).map(Output::kind);
    is_blank(lines)
        || kinds.next().is_none_or(|last| last == OutputKind::Record) && !kinds.any(OutputKind::is_in_trace)
}
