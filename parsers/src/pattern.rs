//! A user's regular expression, whose named groups are the fields.

use logweir_model::Invalid;
use regex::bytes::{CaptureLocations, Regex, RegexBuilder};

use crate::field::Field;
use crate::formats::access;
use crate::sink::Sink;
use crate::text::first_line;
use crate::{Level, Value};

const PATTERN_BYTES_MAX: usize = 8192;
const COMPILED_BYTES_MAX: usize = 4 << 20;
const GROUPS_MAX: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Role {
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
    role: Role,
}

#[derive(Debug)]
pub(crate) struct Pattern {
    unicode: Regex,
    /// The same without Unicode classes, if it compiles so. It is faster, and matches invalid UTF-8.
    bytewise: Option<Regex>,
    groups: Vec<Group>,
    spans_lines: bool,
}

/// One thread's copies of a pattern's expressions, so that threads share no search memory.
#[derive(Clone, Debug)]
pub(crate) struct Matcher {
    unicode: (Regex, CaptureLocations),
    bytewise: Option<(Regex, CaptureLocations)>,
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
                    Role::Level => name == "level",
                    Role::Message => name == "message",
                    Role::Request => ["method", "path", "query", "protocol"].contains(&name),
                    _ => false,
                }
        })
    }

    pub fn parse(&self, text: &[u8], sink: &mut Sink<'_>) -> bool {
        let cached =
            sink.out.matcher.take().filter(|matcher| matcher.unicode.0.as_str() == self.unicode.as_str());
        let mut matcher = cached.unwrap_or_else(|| {
            let own = |regex: &Regex| (regex.clone(), regex.capture_locations());
            Matcher { unicode: own(&self.unicode), bytewise: self.bytewise.as_ref().map(own) }
        });
        let line = if self.spans_lines { text } else { first_line(text) };
        let matched = matcher.find(line).map(|found| self.read(text, line.len(), found, sink)).is_some();
        sink.out.matcher = Some(matcher);
        matched
    }

    fn read(&self, text: &[u8], line_len: usize, found: &CaptureLocations, sink: &mut Sink<'_>) {
        let (mut date, mut time) = (None, None);
        for group in &self.groups {
            let Some((start, end)) = found.get(group.index).filter(|(start, end)| start < end) else {
                continue;
            };
            let (name, mut value) = (group.name.as_bytes(), &text[start..end]);
            match group.role {
                Role::Time => time = time.or(Some(value)),
                Role::Date => date = Some(value),
                Role::Level => {
                    Level::of_value(value.trim_ascii()).into_iter().for_each(|level| sink.level(level, value))
                }
                Role::Status => sink.note_status(value),
                Role::Request => access::read_request(value, sink),
                Role::Message => {
                    // The further lines of an event belong to a message that ends its first line.
                    value = if end == line_len { &text[start..] } else { value };
                    if name != b"message" {
                        sink.text(Field::Message, value);
                    }
                }
                Role::Text | Role::Typed => {}
            }
            let is_level = name == b"level" && sink.out.level.is_some();
            if !is_level && sink.offer(name) {
                let typed = matches!(group.role, Role::Typed | Role::Status);
                sink.add_offered(name, if typed { Value::infer(value) } else { Value::Text(value) }, value);
            }
        }
        sink.stamp = match (date, time) {
            (Some(date), Some(time)) => {
                let joined = &mut sink.out.work;
                joined.clear();
                [date, b" ", time].into_iter().for_each(|part| joined.extend_from_slice(part));
                sink.times.of_value(joined)
            }
            _ => time.or(date).and_then(|time| sink.times.of_value(time)),
        };
    }
}

impl Matcher {
    fn find(&mut self, line: &[u8]) -> Option<&CaptureLocations> {
        // On ASCII the two agree. Otherwise Unicode's reading comes first.
        let unicode = (self.bytewise.is_none() || !line.is_ascii()).then_some(&mut self.unicode);
        unicode.into_iter().chain(&mut self.bytewise).find_map(|(regex, locations)| {
            regex.captures_read(locations, line)?;
            Some(&*locations)
        })
    }
}

fn role(name: &str, names: &[Option<&str>]) -> Role {
    let lacks = |name| !names.contains(&Some(name));
    match name {
        "time" | "timestamp" | "ts" | "datetime" | "time_local" | "asctime" => Role::Time,
        "date" => Role::Date,
        "level" => Role::Level,
        "severity" | "lvl" | "loglevel" | "levelname" if lacks("level") => Role::Level,
        "message" => Role::Message,
        "msg" if lacks("message") => Role::Message,
        "status" => Role::Status,
        "request" if lacks("method") && lacks("path") => Role::Request,
        _ if name.ends_with("version") => Role::Text,
        _ => Role::Typed,
    }
}
