//! What container runtimes write: Docker's JSON files, CRI's lines, and `docker compose logs`.
//!
//! The pieces of a long line are joined, and the program's own line is parsed too, if it is of a known format.

use super::{
    Format, Keys, STRONG, access, application, json, logfmt, mysql, postgres, proxies, runtimes, syslog,
    web_error,
};
use crate::field::Field;
use crate::joined::{join, piece};
use crate::parsed::Place;
use crate::sink::FieldSink;
use crate::text::{first_line, lines};

pub static FORMAT: Format = Format {
    name: "container",
    keys: Keys::Open(&["level", "message", "stream", "service"]),
    boundary: logweir_model::Boundary::Container,
    parse,
    // Without a time, `word | text` could be any table.
    weight: |event, parsed| match parsed.get(event, "service") {
        Some(crate::Value::Text(name)) if parsed.time_us().is_none() && !is_numbered(name) => 0,
        // Docker's lines are JSON too.
        _ => STRONG + 1,
    },
    tallied: &["level", "stream"],
    ..Format::BASE
};

fn parse(text: &[u8], sink: &mut FieldSink<'_>) -> bool {
    let mut lines = lines(text);
    let Some(first) = lines.next().and_then(piece) else { return false };
    sink.text(first.label.0, first.label.1);
    if lines.next().is_none() && !first.text.escaped {
        read_inner(first.text.raw, sink);
    } else {
        let mut inner = std::mem::take(&mut sink.out.inner);
        inner.clear();
        let fits = join(text, |bytes, _| inner.extend_from_slice(bytes)).is_some();
        let mut inner_sink = sink.within(&inner, Place::Inner);
        read_inner(&inner, &mut inner_sink);
        sink.stamp = inner_sink.stamp;
        sink.out.inner = inner;
        if !fits {
            return false;
        }
    }
    sink.stamp = first.stamp.or(sink.stamp);
    true
}

/// Tries the formats whose lines can start as `event` does. Trying all of them would cost more than the rest of ingest.
fn parse_known_program(event: &[u8], sink: &mut FieldSink<'_>) -> bool {
    let mut any = |formats: &[fn(&[u8], &mut FieldSink<'_>) -> bool]| {
        formats.iter().any(|parse| sink.attempt(|sink| parse(event, sink)))
    };
    match event {
        [0x1b, ..] | [b'[', b'N', ..] => any(&[runtimes::NESTJS.parse, runtimes::DOTNET.parse]),
        [b'[', b'A'..=b'Z', ..] | [b'0'..=b'9', _, _, _, b'/', ..] => any(&[web_error::FORMAT.parse]),
        [b'[', _, _, b'-', ..] => any(&[runtimes::PHP.parse]),
        [b'[', ..] => any(&[runtimes::MONOLOG.parse, proxies::parse_envoy_request]),
        [b'0'..=b'9', _, _, _, b'-', ..] => {
            any(&[postgres::parse, mysql::ERRORS.parse, runtimes::DOTNET.parse])
        }
        [b'0'..=b'9', ..] => any(&[runtimes::REDIS.parse, proxies::parse_bare_haproxy]),
        [b'a'..=b'z', _, _, _, b':', ..] => any(&[runtimes::DOTNET.parse]),
        _ => false,
    }
}

/// Reads a program's own text, in whichever format it has.
pub fn read_inner(text: &[u8], sink: &mut FieldSink<'_>) {
    let event = text.trim_ascii();
    let fits = event.is_empty()
        || sink.attempt(|sink| json::parse(event, sink))
        || [access::parse, logfmt::parse]
            .into_iter()
            .any(|parse| sink.attempt(|sink| parse(first_line(event), sink)))
        || parse_known_program(event, sink)
        || sink.attempt(|sink| sink.without_colours(event, application::parse));
    if let Some((level, source)) = syslog::opening_level(event).filter(|_| !fits) {
        sink.level(level, source);
    }
    if sink.wants(Field::Message) && !sink.has(Field::Message) {
        sink.text(Field::Message, text.trim_ascii_end());
    }
}

/// `web-1` or `web_1`
fn is_numbered(name: &[u8]) -> bool {
    matches!(name, [.., b'-' | b'_', b'0'..=b'9'] | [.., b'-' | b'_', b'0'..=b'9', b'0'..=b'9'])
}
