//! Tells a file's format from a sample, by trying every format on it.

use logweir_model::{Boundary, FormatOptions};

use crate::formats::{Format, REGISTRY};
use crate::text::{lines, trimmed};
use crate::{Clock, Parsed, Parser};

const SAMPLE_BYTES_FULL: usize = 64 << 10;
const SAMPLE_LINES_MAX: usize = 200;
/// A format needs one event in this many.
const EVENTS_PER_SIGN_MAX: usize = 3;
/// One dated line must not turn a page of plain text into one event.
const UNINDENTED_LINES_PER_SIGN_MAX: usize = 8;
/// A stream changes its format only for this many events of another, and none of its own.
const EVENTS_TO_CHANGE_MIN: usize = 10;

#[derive(Clone, Copy, Default)]
struct Score {
    weight: usize,
    /// The events with any weight.
    signs: usize,
    is_enough: bool,
}

/// The format of a file, given some of its text and the answer for the text before (`""` at first).
/// A file may open with a banner, so `plain` gives way to any format, and `syslog` to `mail`.
pub fn detect(sample: &[u8], previous: &str) -> &'static str {
    let sample = opening(sample);
    let previous = Format::named(previous).filter(|format| format.name != "plain");
    let chosen = match previous {
        Some(previous) if score(previous, sample, 1).signs > 0 => Some(previous),
        Some(_) => {
            best(sample, EVENTS_TO_CHANGE_MIN).filter(|new| !is_refined_by(new, previous)).or(previous)
        }
        None => best(sample, 1),
    };
    let Some(chosen) = chosen else { return "plain" };
    let mut finer = REGISTRY.iter().filter(|format| format.refines == Some(chosen.name));
    finer.find(|format| score(format, sample, usize::MAX).is_enough).map_or(chosen.name, |format| format.name)
}

/// Like [`detect`], for a frame that goes on at `rest_line` with an event that `stream` has read. `previous` is the
/// answer for the file's earlier text, and is `""` if the event began in the file before.
///
/// A piece of a trace says nothing about a format, so the events after it decide. But to a rule for traces, a file
/// of JSON or of access lines is one long rest too: if that opens with a whole record, the program may have changed
/// its format.
pub fn detect_after_rest(frame: &[u8], previous: &str, stream: &Parser, rest_line: u32) -> &'static str {
    let lines = frame.split_inclusive(|byte| *byte == b'\n');
    let sample = &frame[lines.take(rest_line as usize).map(<[u8]>::len).sum()..];
    if opens_with_record(sample) {
        return detect(sample, previous);
    }
    detect(&sample[stream.splitter().first_event_len(sample)..], stream.format())
}

/// Whether the first event is one that no trace is likely to hold.
fn opens_with_record(sample: &[u8]) -> bool {
    if sample.first().is_none_or(u8::is_ascii_whitespace) {
        return false;
    }
    let parser = default_parser(detect(sample, ""));
    let mut parsed = Parsed::default();
    parser.parse(&sample[..parser.splitter().first_event_len(sample)], &mut timeless_clock(), &mut parsed);
    let is_record = match parser.boundary() {
        Boundary::Trace | Boundary::Yaml => parsed.time_us().is_some(),
        _ => parsed.time_us().is_some() || parsed.level().is_some() || parser.format() == "json",
    };
    is_record && parser.format() != "plain"
}

fn default_parser(format: &str) -> Parser {
    Parser::new(&FormatOptions::default(), format, "").expect("the default options are valid")
}

/// Detection must not depend on the day on which it runs.
fn timeless_clock() -> Clock {
    let mut clock = Clock::default();
    clock.set_reference(u64::from(u32::MAX) * 1000);
    clock
}

fn is_refined_by(format: &Format, finer: Option<&Format>) -> bool {
    finer.is_some_and(|finer| finer.refines == Some(format.name))
}

fn best(sample: &[u8], signs_min: usize) -> Option<&'static Format> {
    let scores = REGISTRY.iter().rev().map(|format| (*format, score(format, sample, usize::MAX)));
    let fitting = scores.filter(|(_, score)| score.is_enough && score.signs >= signs_min);
    fitting.max_by_key(|(_, score)| score.weight).map(|(format, _)| format)
}

/// The first lines, after any comments, so that every format is judged on the same text.
fn opening(sample: &[u8]) -> &[u8] {
    let mut start = 0;
    let mut end = 0;
    let mut count = 0;
    for line in sample.split_inclusive(|byte| *byte == b'\n') {
        end += line.len();
        match trimmed(line) {
            [] | [b'#', ..] if count == 0 => start = end,
            line => count += usize::from(!line.is_empty()),
        }
        if count == SAMPLE_LINES_MAX || end - start >= SAMPLE_BYTES_FULL {
            break;
        }
    }
    &sample[start..end]
}

fn score(format: &Format, mut sample: &[u8], signs_max: usize) -> Score {
    let parser = default_parser(format.name);
    let mut clock = timeless_clock();
    let mut parsed = Parsed::default();
    let mut score = Score::default();
    let mut events = 0;
    let mut unindented = 0;
    while !sample.is_empty() && score.signs < signs_max {
        let event;
        (event, sample) = sample.split_at(parser.splitter().first_event_len(sample));
        let event = trimmed(event);
        if !event.is_empty() {
            parser.parse(event, &mut clock, &mut parsed);
            let weight = if parsed.is_parsed() { (format.weight)(event, &parsed) } else { 0 };
            score.weight += weight;
            score.signs += usize::from(weight > 0);
            events += 1;
            unindented += lines(event).filter(|line| !line[0].is_ascii_whitespace()).count();
        }
    }
    let takes_any_line = matches!(format.boundary, Boundary::Dated | Boundary::Trace);
    score.is_enough = score.signs > 0
        && score.signs * EVENTS_PER_SIGN_MAX >= events
        && (!takes_any_line || score.signs * UNINDENTED_LINES_PER_SIGN_MAX >= unindented);
    score
}
