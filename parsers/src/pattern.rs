//! A user's regular expression, whose named groups are the fields.

use std::ops::Range;

use logweir_model::Invalid;
use regex::bytes::{CaptureLocations, Regex, RegexBuilder};

use crate::field::Field;
use crate::formats::access;
use crate::matcher::Matcher;
use crate::parsed::{ByteSpan, Entry, Place, Slot};
use crate::sink::FieldSink;
use crate::text::first_line;
use crate::{Level, Value};

const PATTERN_BYTES_MAX: usize = 8192;
const COMPILED_BYTES_MAX: usize = 4 << 20;
const GROUPS_MAX: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq)]
enum GroupRole {
    Time,
    Date,
    Level,
    Message,
    Status,
    Request,
    Text,
    Typed,
}

#[derive(Debug)]
struct Group {
    index: usize,
    name: String,
    role: GroupRole,
}

#[derive(Debug)]
pub(crate) struct Pattern {
    unicode: Regex,
    /// The same without Unicode classes, if it compiles so. It is faster, and matches invalid UTF-8.
    bytewise: Option<Regex>,
    groups: Vec<Group>,
    spans_lines: bool,
}

impl Pattern {
    pub fn new(source: &str) -> Result<Pattern, Invalid> {
        if source.len() > PATTERN_BYTES_MAX {
            return Err(Invalid(format!("--pattern is longer than {PATTERN_BYTES_MAX} bytes; shorten it")));
        }
        let compile =
            |unicode| RegexBuilder::new(source).unicode(unicode).size_limit(COMPILED_BYTES_MAX).build();
        let unicode = compile(true).map_err(|error| Invalid(format!("bad --pattern: {error}")))?;
        if unicode.captures_len() > GROUPS_MAX + 1 {
            return Err(Invalid(format!(
                "--pattern has more than {GROUPS_MAX} groups; write (?:...) for those that are not fields"
            )));
        }
        let names: Vec<_> = unicode.capture_names().collect();
        let group = |(index, name): (usize, &Option<&str>)| {
            name.map(|name| Group { index, name: name.to_owned(), role: role(name, &names) })
        };
        let groups = names.iter().enumerate().filter_map(group).collect();
        let spans_lines =
            ["(?s", "(?ms", "(?is", r"\n", r"[\s\S]", "\n"].iter().any(|sign| source.contains(sign));
        Ok(Pattern { bytewise: compile(false).ok(), unicode, groups, spans_lines })
    }

    pub fn has_field(&self, name: &str) -> bool {
        self.groups.iter().any(|group| {
            group.name == name
                || match group.role {
                    GroupRole::Level => name == "level",
                    GroupRole::Message => name == "message",
                    GroupRole::Request => ["method", "path", "query", "protocol"].contains(&name),
                    _ => false,
                }
        })
    }

    pub fn parse(&self, text: &[u8], sink: &mut FieldSink<'_>) -> bool {
        let cached = sink.out.matcher.take().filter(|matcher| matcher.is_of(&self.unicode));
        let mut matcher = cached.unwrap_or_else(|| Matcher::new(&self.unicode, self.bytewise.as_ref()));
        let line = if self.spans_lines { text } else { first_line(text) };
        let matched = matcher.find(line).map(|found| self.read(text, line.len(), found, sink)).is_some();
        sink.out.matcher = Some(matcher);
        sink.out.has_pattern_match = matched;
        matched
    }

    /// Matches the message that a built-in format has found in `event`, or else all of `event`. That format's fields
    /// and time come first.
    pub fn add_to_message(&self, event: &[u8], sink: &mut FieldSink<'_>) {
        let stamp = sink.stamp;
        match sink.out.entry(sink.base, Field::Message.name()).copied() {
            Some(Entry { slot: Slot::Text(span), source, .. }) => {
                let message = sink.out.bytes(sink.base, span).to_vec();
                // A message whose escapes were undone is its own source only as a whole.
                let source_of = |range: Range<usize>| match span.place {
                    Place::Scratch => source,
                    _ => ByteSpan {
                        start: span.start + range.start as u32,
                        end: span.start + range.end as u32,
                        ..span
                    },
                };
                sink.parse_copy(&message, source_of, |sink| self.parse(&message, sink));
            }
            _ => _ = self.parse(event, sink),
        }
        sink.stamp = stamp.or(sink.stamp);
    }

    fn read(&self, text: &[u8], line_len: usize, found: &CaptureLocations, sink: &mut FieldSink<'_>) {
        let mut date = None;
        let mut time = None;
        for group in &self.groups {
            let Some((start, end)) = found.get(group.index).filter(|(start, end)| start < end) else {
                continue;
            };
            let name = group.name.as_bytes();
            let mut value = &text[start..end];
            match group.role {
                GroupRole::Time => time = time.or(Some(value)),
                GroupRole::Date => date = Some(value),
                GroupRole::Level => {
                    Level::of_value(value.trim_ascii()).into_iter().for_each(|level| sink.level(level, value))
                }
                GroupRole::Status => sink.note_status(value),
                GroupRole::Request => access::read_request(value, sink),
                GroupRole::Message => {
                    // The further lines of an event belong to a message that ends its first line.
                    value = if end == line_len { &text[start..] } else { value };
                    if name != b"message" {
                        sink.text(Field::Message, value);
                    }
                }
                GroupRole::Text | GroupRole::Typed => {}
            }
            let is_level = name == b"level" && sink.out.level.is_some();
            if !is_level && sink.offer(name) {
                let typed = matches!(group.role, GroupRole::Typed | GroupRole::Status);
                sink.add_offered(name, if typed { Value::infer(value) } else { Value::Text(value) }, value);
            }
        }
        sink.stamp = match (date, time) {
            (Some(date), Some(time)) => sink.time_of_parts(date, time),
            _ => time.or(date).and_then(|time| sink.times.of_value(time)),
        };
    }
}

fn role(name: &str, names: &[Option<&str>]) -> GroupRole {
    let lacks = |name| !names.contains(&Some(name));
    match name {
        "time" | "timestamp" | "ts" | "datetime" | "time_local" | "asctime" => GroupRole::Time,
        "date" => GroupRole::Date,
        "level" => GroupRole::Level,
        "severity" | "lvl" | "loglevel" | "levelname" if lacks("level") => GroupRole::Level,
        "message" => GroupRole::Message,
        "msg" if lacks("message") => GroupRole::Message,
        "status" => GroupRole::Status,
        "request" if lacks("method") && lacks("path") => GroupRole::Request,
        _ if name.ends_with("version") => GroupRole::Text,
        _ => GroupRole::Typed,
    }
}
