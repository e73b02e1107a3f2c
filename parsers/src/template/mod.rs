//! Reads access logs by the server's own description of them: nginx's `log_format` or Apache's `LogFormat`.

mod syntax;

use std::ops::Range;

use jiff::fmt::strtime::BrokenDownTime;
use logweir_model::Invalid;

use crate::Value;
use crate::field::Field;
use crate::formats::access;
use crate::parsed::ByteSpan;
use crate::sink::FieldSink;
use crate::text::{closing_quote, escape, is_digits, take_while, word};
use crate::time::scan_strftime;

#[derive(Clone, Debug, PartialEq)]
enum Variable {
    Text(Field),
    Named(String),
    Request,
    /// A path, with or without a query.
    Target,
    Query,
    Status,
    /// Apache's `%s`, if the format has the final `%>s` too.
    FirstStatus,
    Bytes,
    /// The request time, in units of which this many make a second.
    Duration(u32),
    Time,
    /// A time in the given strftime format.
    OwnTime(String),
    /// The fraction of a second, in units of which this many make a second.
    Fraction(u32),
    Skipped,
}

/// Literal text, and then variables that are each followed by literal text.
#[derive(Debug)]
pub(crate) struct Template {
    opening: Vec<u8>,
    steps: Vec<(Variable, Vec<u8>)>,
    /// The strftime formats of all its `OwnTime`s, joined by spaces, since each may be only a part of the time.
    time_format: String,
}

impl Template {
    pub fn new(source: &str) -> Result<Template, Invalid> {
        syntax::compile(source).map_err(|why| Invalid(format!("bad --log-format: {why}")))
    }

    pub fn parse(&self, text: &[u8], sink: &mut FieldSink<'_>) -> Option<()> {
        let mut rest = text.strip_prefix(&self.opening[..])?;
        let mut time_parts = Vec::new();
        let mut fraction_us = 0;
        for (index, (variable, literal)) in self.steps.iter().enumerate() {
            let next = self.steps.get(index + 1).map(|(next, _)| next);
            let len = match variable {
                Variable::Time => time_len(rest, literal, sink)?,
                Variable::OwnTime(format) => match BrokenDownTime::parse_prefix(format, rest) {
                    Ok((_, len)) => len,
                    Err(_) if literal.is_empty() => rest.len(),
                    Err(_) => value_len(rest, literal)?,
                },
                _ if literal.is_empty() && next.is_none() => rest.len(),
                // As in `$host$request_uri`.
                _ if literal.is_empty() => take_while(rest, |byte| !b"/ \"".contains(&byte)).0.len(),
                Variable::Request if literal[0] == b' ' => {
                    memchr::memchr_iter(b' ', rest).nth(if rest.starts_with(b"- ") { 0 } else { 2 })?
                }
                Variable::Target if literal == b" " => self.target_len(index, rest)?,
                _ => value_len(rest, literal)?,
            };
            match variable {
                Variable::OwnTime(_) => time_parts.extend(rest[..len].iter().chain(b" ")),
                Variable::Fraction(per_second) => {
                    fraction_us = access::count(&rest[..len])? % i64::from(*per_second) * 1_000_000
                        / i64::from(*per_second)
                }
                _ => read(variable, &rest[..len], sink)?,
            }
            rest = rest[len..].strip_prefix(&literal[..])?;
        }
        if sink.stamp.is_none() && !time_parts.is_empty() {
            sink.stamp = scan_strftime(&self.time_format, &time_parts)
                .map(|(stamp, _)| stamp)
                .or_else(|| sink.times.of_value(&time_parts));
        }
        if let Some(stamp) = sink.stamp.as_mut().filter(|stamp| stamp.micros % 1_000_000 == 0) {
            stamp.micros += fraction_us;
        }
        if !rest.is_empty() {
            access::read_extra(rest.trim_ascii_start(), sink);
        }
        Some(())
    }

    /// `$uri` and `%U` are decoded, and so may hold spaces. The target ends at the first space after which the next
    /// variable can stand, if that one's look is known.
    fn target_len(&self, index: usize, text: &[u8]) -> Option<usize> {
        let mut spaces = memchr::memchr_iter(b' ', text);
        let first = spaces.clone().next()?;
        let fits: fn(&[u8]) -> bool = match self.steps.get(index + 1).map(|(next, _)| next) {
            Some(Variable::Text(Field::Protocol)) => |word| word.starts_with(b"HTTP/"),
            Some(Variable::Status) => |word| word.len() == 3 && is_digits(word),
            Some(Variable::Bytes | Variable::Duration(_)) => {
                |word| word == b"-" || Value::Text(word).as_f64().is_some()
            }
            _ => return Some(first),
        };
        Some(spaces.find(|at| fits(word(&text[at + 1..]).0)).unwrap_or(first))
    }
}

fn time_len(text: &[u8], literal: &[u8], sink: &mut FieldSink<'_>) -> Option<usize> {
    let (stamp, len) = match sink.times.scan(text) {
        Some((stamp, rest)) => (stamp, text.len() - rest.len()),
        None => {
            let len = if literal.is_empty() { text.len() } else { value_len(text, literal)? };
            (sink.times.of_value(&text[..len])?, len)
        }
    };
    sink.stamp = sink.stamp.or(Some(stamp));
    Some(len)
}

/// Where `literal` follows a value.
#[inline]
fn value_len(text: &[u8], literal: &[u8]) -> Option<usize> {
    if literal[0] == b'"' {
        return closing_quote(text);
    }
    // nginx joins the values of several upstreams, or proxies, with `, ` and ` : `.
    let is_in_list = |at: usize| {
        literal == b" "
            && (text[..at].ends_with(b",") || text[..at].ends_with(b" :") || text[at..].starts_with(b" : "))
    };
    memchr::memchr_iter(literal[0], text).find(|&at| text[at..].starts_with(literal) && !is_in_list(at))
}

#[inline]
fn read(variable: &Variable, value: &[u8], sink: &mut FieldSink<'_>) -> Option<()> {
    match variable {
        Variable::Bytes if value == b"-" => sink.value(Field::Bytes, Value::Int(0), value),
        _ if value.is_empty() || value == b"-" => {}
        Variable::Text(Field::Client) => sink.text(Field::Client, access::without_port(value)),
        Variable::Text(field) => read_unescaped(value, sink, |text, sink| sink.text(*field, text)),
        Variable::Named(name) if sink.offer(name.as_bytes()) => read_unescaped(value, sink, |text, sink| {
            sink.add_offered(name.as_bytes(), Value::infer(text), text)
        }),
        Variable::FirstStatus => sink.named(b"first_status", Value::infer(value), value),
        Variable::Request => read_unescaped(value, sink, access::read_request),
        Variable::Target => read_unescaped(value, sink, access::read_target),
        Variable::Query => read_unescaped(value, sink, |query, sink| {
            sink.text(Field::Query, query.strip_prefix(b"?").unwrap_or(query))
        }),
        Variable::Status => {
            sink.value(Field::Status, Value::Int(access::count(value).filter(|_| value.len() == 3)?), value);
            sink.note_status(value);
        }
        Variable::Bytes => sink.value(Field::Bytes, Value::Int(access::count(value)?), value),
        Variable::Duration(per_second) if sink.wants(Field::RequestTime) => {
            if let Some(count) = Value::Text(value).as_f64() {
                sink.value(Field::RequestTime, Value::Float(count / f64::from(*per_second)), value);
            }
        }
        _ => {}
    }
    Some(())
}

/// Gives `read` a value without the escapes that nginx and Apache write: `\x22`, `\"`, and those of JSON.
#[inline]
fn read_unescaped(value: &[u8], sink: &mut FieldSink<'_>, read: impl FnOnce(&[u8], &mut FieldSink<'_>)) {
    if !value.contains(&b'\\') {
        return read(value, sink);
    }
    let mut text = Vec::new();
    // For each byte of the text, where its source starts.
    let mut starts = Vec::new();
    let mut at = 0;
    while at < value.len() {
        let before = text.len();
        let len = match &value[at..] {
            [b'\\', b'x', digits @ ..]
                if digits.len() >= 2 && digits[..2].iter().all(u8::is_ascii_hexdigit) =>
            {
                text.push(
                    digits[..2]
                        .iter()
                        .fold(0, |sum, digit| sum * 16 + char::from(*digit).to_digit(16).unwrap_or(0) as u8),
                );
                4
            }
            rest => match escape(rest).filter(|_| rest[0] == b'\\') {
                Some((character, len)) => {
                    text.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
                    len
                }
                None => {
                    text.push(rest[0]);
                    1
                }
            },
        };
        starts.extend((before..text.len()).map(|_| at as u32));
        at += len;
    }
    starts.push(value.len() as u32);
    let whole = sink.keep(value);
    let source_of = |range: Range<usize>| ByteSpan {
        start: whole.start + starts[range.start],
        end: whole.start + starts[range.end],
        ..whole
    };
    sink.parse_copy(&text, source_of, |sink| read(&text, sink));
}
