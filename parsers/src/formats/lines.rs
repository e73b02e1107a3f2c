//! Formats that are data: a few regular expressions, and a map of levels.
//!
//! The first expression that matches gives the fields. Its named groups are text, but for these:
//!
//! | Group | Gives |
//! | --- | --- |
//! | `time`, `level`, `status` | The event's time, level and status |
//! | `message` | All from its start to the event's end, so it may be left empty |
//! | `request` | `method`, `path`, `query` and `protocol`; of a whole URL, also `vhost` |
//! | `client` | The address without its port |
//! | `NAME_ms`, `NAME_sum` | `NAME` in seconds, from milliseconds or from several numbers. A negative one is unknown |
//! | `NAME_2` | `NAME`, unless an earlier group gave it |
//! | Those in [`NUMBERS`] | A number |

use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};

use super::access;
use crate::field::Field;
use crate::sink::FieldSink;
use crate::text::{cut, take_until, word};
use crate::{Level, Value};

const NUMBERS: [&str; 9] = [
    "bytes",
    "bytes_received",
    "connection",
    "event_id",
    "pid",
    "port",
    "request_count",
    "size",
    "upstream_status",
];

/// A format's `parse`, from its expressions and the levels that [`Level::parse`] does not know.
macro_rules! lines {
    ([$($pattern:expr),+ $(,)?] $(, $word:literal => $level:ident)* $(,)?) => {
        |text, sink| {
            static LINES: $crate::formats::lines::Lines =
                $crate::formats::lines::Lines::new(&[$($pattern),+], &[$(($word, $crate::Level::$level)),*]);
            LINES.parse(text, sink)
        }
    };
}
pub(super) use lines;

pub struct Lines {
    patterns: &'static [&'static str],
    levels: &'static [(&'static str, Level)],
    compiled: OnceLock<Vec<Regex>>,
}

impl Lines {
    pub const fn new(patterns: &'static [&'static str], levels: &'static [(&'static str, Level)]) -> Lines {
        Lines { patterns, levels, compiled: OnceLock::new() }
    }

    /// Colour codes are left out first.
    pub fn parse(&self, text: &[u8], sink: &mut FieldSink<'_>) -> bool {
        sink.without_colours(text, |text, sink| self.read(text, sink))
    }

    fn read(&self, text: &[u8], sink: &mut FieldSink<'_>) -> bool {
        let compiled =
            self.compiled.get_or_init(|| self.patterns.iter().map(|pattern| compile(pattern)).collect());
        // Most lines that a format is tried on are another's, and this test needs no memory for groups.
        let Some(regex) = compiled.iter().find(|regex| regex.is_match(text)) else { return false };
        let Some(groups) = regex.captures(text) else { return false };
        for (name, group) in regex.capture_names().zip(groups.iter()) {
            match name.zip(group) {
                Some(("message", group)) => sink.text(Field::Message, &text[group.start()..]),
                Some((name, group)) => self.read_group(name, group.as_bytes(), sink),
                None => {}
            }
        }
        true
    }

    fn read_group(&self, name: &str, value: &[u8], sink: &mut FieldSink<'_>) {
        let name = name.strip_suffix("_2").unwrap_or(name);
        match name {
            "level" => {
                let own =
                    self.levels.iter().find(|(word, _)| word.as_bytes() == value).map(|(_, level)| *level);
                own.or_else(|| Level::parse(value)).into_iter().for_each(|level| sink.level(level, value));
            }
            _ if matches!(value, b"" | b"-") => {}
            "time" => sink.stamp = sink.times.of_value(value),
            "status" => access::read_status(value, sink),
            "request" => read_request(value, sink),
            "client" => sink.text(Field::Client, access::without_port(value)),
            _ if NUMBERS.contains(&name) => sink.named(name.as_bytes(), Value::infer(value), value),
            _ => match name.rsplit_once('_') {
                Some((name, "ms")) => read_seconds(name, value, 1000.0, sink),
                Some((name, "sum")) => read_seconds(name, value, 1.0, sink),
                _ => sink.named(name.as_bytes(), Value::Text(value), value),
            },
        }
    }
}

pub fn compile(pattern: &str) -> Regex {
    RegexBuilder::new(pattern).unicode(false).build().expect("the tests run every built-in expression")
}

/// Adds the sum of some numbers, of which `per_second` make a second. It is rounded to nanoseconds.
pub fn read_seconds(name: &str, numbers: &[u8], per_second: f64, sink: &mut FieldSink<'_>) {
    if !sink.offer(name.as_bytes()) {
        return;
    }
    let each = numbers
        .split(|byte| *byte == b' ')
        .map(|number| Value::Text(number).as_f64().filter(|count| *count >= 0.0));
    if let Some(sum) = each.sum::<Option<f64>>() {
        sink.add_offered(name.as_bytes(), Value::Float((sum * (1e9 / per_second)).round() / 1e9), numbers);
    }
}

/// Proxies write `GET https://shop.example.com:443/cart HTTP/2.0`.
fn read_request(request: &[u8], sink: &mut FieldSink<'_>) {
    let (method, rest) = word(request);
    let (target, protocol) = word(rest);
    match cut(target, b':') {
        _ if method == b"-" => {}
        Some((b"http" | b"https" | b"ws" | b"wss", [b'/', b'/', address @ ..])) => {
            let (host, target) = take_until(address, *b"/?");
            sink.text(Field::Method, method);
            sink.text(Field::Vhost, access::without_port(host));
            access::read_target(target, sink);
            sink.present(Field::Protocol, protocol);
        }
        _ => access::read_request(request, sink),
    }
}
