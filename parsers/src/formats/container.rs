//! What container runtimes write: Docker's JSON files, CRI's lines, and `docker compose logs`.
//!
//! The pieces of a long line are joined, and the program's own line is parsed too, if it is of a known format.

use std::ops::Range;

use logweir_model::trace::without_colours;

use super::{Format, STRONG, access, application, json, logfmt};
use crate::field::Field;
use crate::parsed::Place;
use crate::sink::FieldSink;
use crate::text::{Quoted, cut, lines, take_while, word};
use crate::time::WrittenTime;

pub static FORMAT: Format = Format {
    name: "container",
    boundary: logweir_model::Boundary::Container,
    parse,
    // Without a time, `word | text` could be any table.
    weight: |event, parsed| match parsed.get(event, "service") {
        Some(crate::Value::Text(name)) if parsed.time_us().is_none() && !is_numbered(name) => 0,
        // Docker's pieces are JSON too, where each would count.
        _ => (STRONG + 1) * lines(event).count(),
    },
    tallied: &["level", "stream"],
    ..Format::BASE
};

/// One line of the runtime's.
struct Piece<'a> {
    stamp: Option<WrittenTime>,
    /// The stream or the service.
    label: (Field, &'a [u8]),
    text: Quoted<'a>,
    partial: bool,
}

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

fn read_inner(text: &[u8], sink: &mut FieldSink<'_>) {
    let line = text.trim_ascii();
    _ = [json::parse, access::parse, logfmt::parse, application::parse]
        .into_iter()
        .any(|parse| sink.attempt(|sink| parse(line, sink)));
    if sink.wants(Field::Message) && !sink.has(Field::Message) {
        sink.text(Field::Message, text.trim_ascii_end());
    }
}

/// Gives `emit` the program's text bit by bit, each with the bytes of `text` that it comes from.
fn join<'a>(text: &'a [u8], mut emit: impl FnMut(&[u8], &'a [u8])) -> Option<()> {
    let mut ended = false;
    for line in lines(text) {
        let piece = piece(line)?;
        if ended {
            emit(b"\n", &line[..0]);
        }
        piece.text.unescape(&mut emit);
        ended = !piece.partial;
    }
    Some(())
}

/// The bytes of `event` that a range of the joined text comes from, in order.
pub fn sources(event: &[u8], inner: Range<usize>) -> Vec<Range<usize>> {
    let mut sources = Vec::<Range<usize>>::new();
    let mut at = 0;
    join(crate::text::trimmed(event), |bytes, source| {
        let from = inner.start.max(at);
        let to = inner.end.min(at + bytes.len());
        let start = source.as_ptr().addr() - event.as_ptr().addr();
        if from < to {
            let is_literal = bytes.len() == source.len();
            let range =
                if is_literal { start + from - at..start + to - at } else { start..start + source.len() };
            match sources.last_mut() {
                Some(last) if last.end == range.start => last.end = range.end,
                _ => sources.push(range),
            }
        }
        at += bytes.len();
    });
    sources
}

fn piece(line: &[u8]) -> Option<Piece<'_>> {
    match line.strip_prefix(b"{\"log\":\"") {
        Some(rest) => docker(rest),
        None => cri(line).or_else(|| compose(line)),
    }
}

fn docker(rest: &[u8]) -> Option<Piece<'_>> {
    let (mut text, rest) = Quoted::scan(rest)?;
    let (stream, rest) = Quoted::scan(rest.strip_prefix(b",\"stream\":\"")?)?;
    let time = rest.windows(8).rposition(|bytes| bytes == b"\"time\":\"")? + 8;
    let body = text.raw.strip_suffix(b"\\n");
    let body = body.filter(|body| body.iter().rev().take_while(|byte| **byte == b'\\').count() % 2 == 0);
    if let Some(raw) = body {
        text = Quoted { raw, escaped: memchr::memchr(b'\\', raw).is_some() };
    }
    let stamp = Some(WrittenTime::scan(&rest[time..])?.0);
    Some(Piece { stamp, label: (Field::Stream, stream.raw), text, partial: body.is_none() })
}

fn cri(line: &[u8]) -> Option<Piece<'_>> {
    let (stamp, [b' ', rest @ ..]) = WrittenTime::scan(line)? else { return None };
    let (stream @ (b"stdout" | b"stderr"), rest) = word(rest) else { return None };
    let ([tag @ (b'P' | b'F')] | [tag @ (b'P' | b'F'), b':', ..], raw) = word(rest) else { return None };
    let text = Quoted { raw, escaped: false };
    Some(Piece { stamp: Some(stamp), label: (Field::Stream, stream), text, partial: *tag == b'P' })
}

/// `web-1  | 2024-01-02T03:04:05Z text`; the time is there only with `--timestamps`.
fn compose(line: &[u8]) -> Option<Piece<'_>> {
    let line = without_colours(line);
    let (service, rest) = take_while(line, |byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte));
    let (padding, rest) = cut(rest, b'|').filter(|_| service.first().is_some_and(u8::is_ascii_alphabetic))?;
    if padding.is_empty() || !padding.trim_ascii().is_empty() || crate::Level::parse(service).is_some() {
        return None;
    }
    let rest = without_colours(rest);
    let rest = without_colours(rest.strip_prefix(b" ").unwrap_or(rest));
    let (stamp, raw) = match WrittenTime::scan(rest) {
        Some((stamp, raw)) if stamp.offset_s.is_some() => {
            (Some(stamp), raw.strip_prefix(b" ").unwrap_or(raw))
        }
        _ => (None, rest),
    };
    Some(Piece {
        stamp,
        label: (Field::Service, service),
        text: Quoted { raw, escaped: false },
        partial: false,
    })
}

/// `web-1` or `web_1`
fn is_numbered(name: &[u8]) -> bool {
    matches!(name, [.., b'-' | b'_', b'0'..=b'9'] | [.., b'-' | b'_', b'0'..=b'9', b'0'..=b'9'])
}
