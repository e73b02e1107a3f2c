//! Taking a program's text out of the lines of Docker's JSON files, of CRI, and of `docker compose logs`.

use std::ops::Range;

use logweir_model::trace::without_colours;

use crate::field::Field;
use crate::text::{Quoted, cut, lines, take_while, word};
use crate::time::WrittenTime;

/// One line of the runtime's.
pub struct Piece<'a> {
    pub stamp: Option<WrittenTime>,
    /// The stream or the service.
    pub label: (Field, &'a [u8]),
    pub text: Quoted<'a>,
    partial: bool,
}

/// Gives `emit` the program's text bit by bit, each with the bytes of `text` that it comes from.
pub fn join<'a>(text: &'a [u8], mut emit: impl FnMut(&[u8], &'a [u8])) -> Option<()> {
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

pub fn piece(line: &[u8]) -> Option<Piece<'_>> {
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
