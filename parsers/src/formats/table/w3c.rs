//! The W3C extended log format, as IIS and CloudFront write it. Its times are in UTC.

use memchr::memmem;

use super::{COLUMNS_BYTES_MAX, field_name};
use crate::Value;
use crate::formats::access;
use crate::formats::lines::read_seconds;
use crate::sink::FieldSink;
use crate::text::{cut, is_digits};
use crate::time::WrittenTime;

const FIELDS: &[u8] = b"#Fields:";

/// `stored` with the layouts that the `#Fields:` lines of `text` declare.
///
/// A server that restarts may go on in the same file with other columns. A line does not say which layout it has, so it
/// gets the newest that it fits.
pub fn with_headers(stored: &str, text: &[u8]) -> String {
    let mut layouts: Vec<String> = stored.split_terminator('|').map(Into::into).collect();
    let starts_line = |at: &usize| matches!(&text[..*at], [] | [.., b'\n'] | b"\xef\xbb\xbf");
    for at in memmem::find_iter(text, FIELDS).filter(starts_line) {
        let Some((titles, _)) = cut(&text[at + FIELDS.len()..], b'\n') else { break };
        let newest =
            Vec::from_iter(String::from_utf8_lossy(titles).split_whitespace().map(field_name)).join(" ");
        layouts.retain(|layout| *layout != newest);
        layouts.push(newest);
        while layouts.iter().map(|layout| layout.len() + 1).sum::<usize>() > COLUMNS_BYTES_MAX {
            layouts.remove(0);
        }
    }
    layouts.join("|")
}

/// The name that other formats have for a column.
fn common_name(name: &str) -> &str {
    match name {
        "c_ip" => "client",
        "cs_username" => "user",
        "cs_method" => "method",
        "cs_uri_stem" => "path",
        "cs_uri_query" => "query",
        "cs_version" | "cs_protocol_version" => "protocol",
        "sc_bytes" => "bytes",
        "cs_bytes" => "bytes_received",
        "cs_host" => "vhost",
        "cs_referer" | "cs_referrer" => "referer",
        "cs_user_agent" => "user_agent",
        "x_forwarded_for" | "cs_x_forwarded_for" => "forwarded_for",
        "x_edge_request_id" => "request_id",
        _ => name,
    }
}

/// Whether a value has the look of its column.
fn may_be(name: &str, value: &[u8]) -> bool {
    match name {
        _ if value == b"-" => true,
        "client" | "s_ip" => access::is_address(value),
        "method" => value.iter().all(u8::is_ascii_uppercase),
        "path" => value.starts_with(b"/"),
        "sc_status" => value.len() == 3 && is_digits(value),
        "bytes" | "bytes_received" | "s_port" | "sc_substatus" | "sc_win32_status" => is_digits(value),
        "time_taken" => Value::Text(value).as_f64().is_some(),
        _ => true,
    }
}

#[derive(Debug)]
pub struct Layouts(Vec<Vec<String>>);

impl Layouts {
    pub fn new(stored: &str) -> Layouts {
        Layouts(
            stored
                .split('|')
                .map(|layout| layout.split(' ').map(|name| common_name(name).into()).collect())
                .collect(),
        )
    }

    pub fn parse(&self, text: &[u8], sink: &mut FieldSink<'_>) -> bool {
        if text.starts_with(b"#") {
            return true;
        }
        let separator = if text.contains(&b'\t') { b'\t' } else { b' ' };
        let count = memchr::memchr_iter(separator, text).count() + 1;
        let values = || text.split(|byte| *byte == separator);
        let mut as_wide = self.0.iter().rev().filter(|names| names.len() == count);
        let Some(newest) = as_wide.next() else { return false };
        let fits = |names: &&Vec<String>| names.iter().zip(values()).all(|(name, value)| may_be(name, value));
        let names = as_wide.find(fits).filter(|_| !fits(&newest)).unwrap_or(newest);
        let mut date_and_time = [None; 2];
        for (name, value) in names.iter().zip(values()) {
            match name.as_str() {
                _ if matches!(value, b"" | b"-") => {}
                "date" => date_and_time[0] = Some(value),
                "time" => date_and_time[1] = Some(value),
                "sc_status" => access::read_status(value, sink),
                "cs_uri" => access::read_target(value, sink),
                // IIS writes whole milliseconds, and CloudFront decimal seconds.
                "time_taken" => read_seconds(
                    "request_time",
                    value,
                    if value.contains(&b'.') { 1.0 } else { 1000.0 },
                    sink,
                ),
                "user" | "path" | "query" => sink.named(name.as_bytes(), Value::Text(value), value),
                _ if sink.offer(name.as_bytes()) => {
                    sink.add_offered(name.as_bytes(), Value::infer(value), value)
                }
                _ => {}
            }
        }
        let stamp = match date_and_time {
            [Some(date), Some(time)] => sink.time_of_parts(date, time),
            [None, Some(time)] => sink.times.of_value(time),
            [_, None] => return true,
        };
        sink.stamp = stamp.map(|stamp| WrittenTime { offset_s: stamp.offset_s.or(Some(0)), ..stamp });
        stamp.is_some()
    }
}
