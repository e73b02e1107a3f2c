//! Reads access logs by the server's own description of them: nginx's `log_format` or Apache's `LogFormat`.

mod syntax;

use logweir_model::Invalid;

use crate::Value;
use crate::field::Field;
use crate::formats::access;
use crate::sink::FieldSink;
use crate::text::{closing_quote, take_while};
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
    Bytes,
    /// The request time, in units of which this many make a second.
    Duration(u32),
    Time,
    /// A time in the given strftime format.
    OwnTime(String),
    Skipped,
}

/// Literal text, and then variables that are each followed by literal text.
#[derive(Debug)]
pub(crate) struct Template {
    opening: Vec<u8>,
    steps: Vec<(Variable, Vec<u8>)>,
}

impl Template {
    pub fn new(source: &str) -> Result<Template, Invalid> {
        syntax::compile(source).map_err(|why| Invalid(format!("bad --log-format: {why}")))
    }

    pub fn parse(&self, text: &[u8], sink: &mut FieldSink<'_>) -> Option<()> {
        let mut rest = text.strip_prefix(&self.opening[..])?;
        for (index, (variable, literal)) in self.steps.iter().enumerate() {
            let is_last = index + 1 == self.steps.len();
            let len = match variable {
                Variable::Time | Variable::OwnTime(_) => time_len(variable, rest, literal, sink)?,
                _ if literal.is_empty() && is_last => rest.len(),
                // As in `$host$request_uri`.
                _ if literal.is_empty() => take_while(rest, |byte| !b"/ \"".contains(&byte)).0.len(),
                Variable::Request if literal[0] == b' ' => {
                    memchr::memchr_iter(b' ', rest).nth(if rest.starts_with(b"- ") { 0 } else { 2 })?
                }
                _ => value_len(rest, literal)?,
            };
            read(variable, &rest[..len], sink)?;
            rest = rest[len..].strip_prefix(&literal[..])?;
        }
        if !rest.is_empty() {
            access::read_extra(rest.trim_ascii_start(), sink);
        }
        Some(())
    }
}

fn time_len(variable: &Variable, text: &[u8], literal: &[u8], sink: &mut FieldSink<'_>) -> Option<usize> {
    let scanned = match variable {
        Variable::OwnTime(format) => scan_strftime(format, text),
        _ => sink.times.scan(text),
    };
    let (stamp, len) = match scanned {
        Some((stamp, rest)) => (Some(stamp), text.len() - rest.len()),
        None => {
            let len = if literal.is_empty() { text.len() } else { value_len(text, literal)? };
            (sink.times.of_value(&text[..len]), len)
        }
    };
    sink.stamp = sink.stamp.or(stamp);
    (stamp.is_some() || *variable != Variable::Time).then_some(len)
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
        Variable::Text(field) => sink.text(*field, value),
        Variable::Named(name) if sink.offer(name.as_bytes()) => {
            sink.add_offered(name.as_bytes(), Value::infer(value), value)
        }
        Variable::Request => access::read_request(value, sink),
        Variable::Target => access::read_target(value, sink),
        Variable::Query => sink.text(Field::Query, value.strip_prefix(b"?").unwrap_or(value)),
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
