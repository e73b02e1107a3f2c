//! A YAML document per mail: a mapping of scalars and lists of scalars. Anything deeper stays text.

use logweir_model::Boundary;

use super::mail::address;
use super::{Format, STRONG};
use crate::Value;
use crate::field::Field;
use crate::sink::FieldSink;
use crate::text::{Quoted, cut, lines, take_while};

pub static FORMAT: Format = Format {
    name: "mail-yaml",
    boundary: Boundary::Yaml,
    parse,
    weight: |event, parsed| {
        let known =
            ["id", "from", "to", "mta", "client"].iter().filter(|name| parsed.get(event, name).is_some());
        usize::from(known.count() >= 2) * STRONG
    },
    tallied: &["status", "mta"],
    indexed: &["id", "from", "to", "message_id"],
    verbatim: &["id", "from", "to", "message_id"],
    lists: &["to"],
    ..Format::BASE
};

fn parse(text: &[u8], sink: &mut FieldSink<'_>) -> bool {
    let is_content = |line: &&[u8]| {
        !line.starts_with(b"---") && !matches!(line.trim_ascii(), [] | [b'#' | b'%', ..] | b"...")
    };
    let offset = |line: &[u8]| line.as_ptr().addr() - text.as_ptr().addr();
    let mut lines = lines(text).filter(is_content).peekable();
    let indent = |line: &[u8]| line.len() - line.trim_ascii_start().len();
    let Some(key_indent) = lines.peek().map(|line| indent(line)) else { return false };
    let mut message = &[][..];
    while let Some(line) = lines.next() {
        let Some((name, mut last)) = key(line.trim_ascii_start()) else { return false };
        let start = offset(last);
        while let Some(line) =
            lines.next_if(|line| indent(line) > key_indent || key(line.trim_ascii()).is_none())
        {
            last = line;
        }
        let source = text[start..offset(last) + last.len()].trim_ascii();
        if let b"msg" | b"message" = name {
            message = source;
        }
        read_value(name, source, sink);
    }
    if sink.wants(Field::MessageId) && !sink.has(Field::MessageId) {
        sink.text(Field::MessageId, message_id(message).unwrap_or_default());
    }
    true
}

/// A line's key, and the rest of the line.
fn key(line: &[u8]) -> Option<(&[u8], &[u8])> {
    let (name, rest) = take_while(line, |byte| byte.is_ascii_alphanumeric() || b"_-.'\"".contains(&byte));
    match rest {
        [b':'] | [b':', b' ' | b'\t', ..] if !name.is_empty() => Some((unquoted(name), &rest[1..])),
        _ => None,
    }
}

fn read_value(name: &[u8], source: &[u8], sink: &mut FieldSink<'_>) {
    let value = unquoted(source);
    match name {
        _ if matches!(source, b"" | b"~" | b"null") => {}
        b"date" => sink.stamp = sink.times.of_value(value),
        b"mta" => sink.text(Field::Mta, value),
        b"fromip" => sink.text(Field::Client, value),
        b"from" => sink.text(Field::From, address(value)),
        b"uniq" => sink.text(Field::Id, value),
        b"message_id" | b"message-id" | b"msgid" => sink.text(Field::MessageId, address(value)),
        b"rcpts" if sink.wants(Field::To) => {
            let items = value.split(|byte| b",\n[]".contains(byte)).map(|item| {
                let item = item.trim_ascii();
                address(unquoted(item.strip_prefix(b"- ").unwrap_or(item).trim_ascii()))
            });
            sink.list(Field::To, items, source);
        }
        b"rcpts" => {}
        b"msg" if sink.wants(Field::Message) => sink.built(
            |text| scalar(source, text),
            |sink, text| sink.value(Field::Message, Value::Text(text), source),
        ),
        b"msg" => {}
        _ => {
            if name == b"status" {
                sink.note_status(value);
            }
            if sink.offer(name) {
                sink.built(
                    |text| scalar(source, text),
                    |sink, text| {
                        sink.add_offered(
                            name,
                            if text == source { Value::infer(text) } else { Value::Text(text) },
                            source,
                        )
                    },
                );
            }
        }
    }
}

/// A one-line scalar as it is written, without its quotes or a comment.
fn unquoted(text: &[u8]) -> &[u8] {
    match text {
        [quote @ (b'\'' | b'"'), rest @ ..] => memchr::memrchr(*quote, rest).map_or(rest, |end| &rest[..end]),
        _ => text.windows(2).position(|pair| pair == b" #").map_or(text, |end| text[..end].trim_ascii_end()),
    }
}

/// Writes a scalar's value: its lines folded, its escapes undone.
fn scalar(source: &[u8], out: &mut Vec<u8>) {
    let (style, body) = match source {
        [style @ (b'|' | b'>'), ..] => (*style, cut(source, b'\n').map_or(&[][..], |(_, body)| body)),
        [style, ..] => (*style, unquoted(source)),
        [] => return,
    };
    let mut joiner = None;
    for line in lines(body).map(<[u8]>::trim_ascii) {
        out.extend(joiner.replace(if style == b'|' { b'\n' } else { b' ' }));
        match style {
            b'"' => {
                // A backslash at the end joins the next line with no space.
                let is_joined = line.iter().rev().take_while(|byte| **byte == b'\\').count() % 2 == 1;
                joiner = joiner.filter(|_| !is_joined);
                Quoted { raw: &line[..line.len() - usize::from(is_joined)], escaped: true }.append_to(out);
            }
            b'\'' => {
                let mut bytes = line.iter();
                while let Some(byte) = bytes.next() {
                    out.push(*byte);
                    if *byte == b'\'' {
                        bytes.next();
                    }
                }
            }
            _ => out.extend_from_slice(line),
        }
    }
}

/// The Message-ID that a message consists of, or names.
fn message_id(message: &[u8]) -> Option<&[u8]> {
    let message = unquoted(message);
    let is_label = |bytes: &[u8]| bytes.eq_ignore_ascii_case(b"message-id");
    let rest = match message.windows(10).position(is_label) {
        Some(at) => take_while(&message[at + 10..], |byte| b":= ".contains(&byte)).1,
        None => Some(message).filter(|message| !message.contains(&b' '))?,
    };
    Some(cut(rest.strip_prefix(b"<")?, b'>')?.0)
}
