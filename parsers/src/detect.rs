//! Tells a file's format from a sample, by trying every format on it.

use logweir_model::FormatOptions;

use crate::formats::{Format, REGISTRY};
use crate::text::trimmed;
use crate::{Clock, Parsed, Parser};

const SAMPLE_BYTES_MAX: usize = 64 << 10;
const SAMPLE_EVENTS_MAX: usize = 200;

/// The format of a file, given some of its text and the answer for the text before (`""` at first).
/// A file may open with a banner, so `plain` gives way to any format, and `syslog` to `mail`.
pub fn detect(sample: &[u8], previous: &str) -> &'static str {
    let sample = &sample[..sample.len().min(SAMPLE_BYTES_MAX)];
    let previous = Format::named(previous).filter(|format| format.name != "plain");
    let mut best = (previous.map_or("plain", |format| format.name), 0);
    for format in REGISTRY {
        if previous.is_none_or(|previous| format.refines == Some(previous.name)) {
            let score = score(format, sample);
            if score > best.1 {
                best = (format.name, score);
            }
        }
    }
    best.0
}

/// How many events are typical of the format; zero if they are too few.
fn score(format: &Format, mut sample: &[u8]) -> usize {
    let Ok(parser) = Parser::new(&FormatOptions::default(), format.name, "") else { return 0 };
    let (mut clock, mut parsed) = (Clock::default(), Parsed::default());
    let (mut events, mut typical) = (0, 0);
    while !sample.is_empty() && events < SAMPLE_EVENTS_MAX {
        let event;
        (event, sample) = sample.split_at(parser.splitter().first_event_len(sample));
        if !trimmed(event).is_empty() {
            parser.parse(event, &mut clock, &mut parsed);
            events += 1;
            typical += usize::from(parsed.is_parsed() && (format.is_typical)(event, &parsed));
        }
    }
    if typical * 3 >= events { typical } else { 0 }
}
