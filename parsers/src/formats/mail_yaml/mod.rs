//! A YAML document per mail: a mapping of scalars and lists of scalars. Anything deeper stays text.

mod document;

use logweir_model::Boundary;

use super::mail::address;
use super::{Format, Keys, STRONG};
use crate::Value;
use crate::field::Field;
use crate::sink::FieldSink;
use crate::text::{cut, take_while};
use document::{Entry, Node};

pub static FORMAT: Format = Format {
    name: "mail-yaml",
    keys: Keys::Named,
    boundary: Boundary::Yaml,
    parse,
    weight: |_, _| 0,
    sign: |line| {
        let (key, rest) = take_while(line, |byte| byte.is_ascii_lowercase());
        let is_known = matches!(key, b"uniq" | b"from" | b"rcpts" | b"mta" | b"fromip");
        usize::from(is_known && rest.trim_ascii_start().starts_with(b":")) * STRONG
    },
    tallied: &["status", "mta"],
    indexed: &["id", "from", "to", "message_id"],
    verbatim: &["id", "from", "to", "message_id"],
    lists: &["to"],
    ..Format::BASE
};

fn parse(text: &[u8], sink: &mut FieldSink<'_>) -> bool {
    let Some(entries) = document::entries(text) else { return false };
    entries.iter().for_each(|entry| read_entry(entry, sink));
    let message = entries.iter().find(|entry| matches!(&*entry.key, b"msg" | b"message"));
    if sink.wants(Field::MessageId) && !sink.has(Field::MessageId) {
        sink.text(
            Field::MessageId,
            message.and_then(|entry| message_id(unquoted(entry.source))).unwrap_or_default(),
        );
    }
    true
}

fn read_entry(Entry { key, value, source }: &Entry<'_>, sink: &mut FieldSink<'_>) {
    let text: &[u8] = match value {
        Node::Plain(text) if matches!(&**text, b"" | b"~" | b"null") => return,
        Node::Plain(text) | Node::Text(text) => text.trim_ascii_end(),
        Node::List(items) if **key == *b"rcpts" => {
            return read_recipients(items.iter().copied(), source, sink);
        }
        Node::List(_) | Node::Nested => source,
    };
    // Addresses and ids keep their escapes, so that word filters can find them.
    let written = unquoted(source);
    match &**key {
        b"date" => sink.stamp = sink.times.of_value(text),
        b"mta" => sink.text(Field::Mta, written),
        b"fromip" => sink.text(Field::Client, written),
        b"from" => sink.text(Field::From, address(written)),
        b"uniq" => sink.text(Field::Id, written),
        b"message_id" | b"message-id" | b"msgid" => sink.text(Field::MessageId, address(written)),
        b"rcpts" if sink.wants(Field::To) => read_recipients([*source].into_iter(), source, sink),
        b"rcpts" => {}
        b"msg" => sink.value(Field::Message, Value::Text(text), source),
        name => {
            if name == b"status" {
                sink.note_status(text);
            }
            sink.named(
                name,
                if matches!(value, Node::Plain(_)) { Value::infer(text) } else { Value::Text(text) },
                source,
            );
        }
    }
}

/// Each item may list several itself.
fn read_recipients<'a>(items: impl Iterator<Item = &'a [u8]>, source: &[u8], sink: &mut FieldSink<'_>) {
    let addresses = items.flat_map(|item| unquoted(item).split(|byte| *byte == b','));
    sink.list(Field::To, addresses.map(|item| address(item.trim_ascii())), source);
}

fn unquoted(source: &[u8]) -> &[u8] {
    match source {
        [b'\'', inner @ .., b'\''] | [b'"', inner @ .., b'"'] => inner,
        [b'|' | b'>', ..] => cut(source, b'\n').map_or(source, |(_, lines)| lines.trim_ascii()),
        _ => source,
    }
}

/// The Message-ID that a message consists of, or names.
fn message_id(message: &[u8]) -> Option<&[u8]> {
    let is_label = |bytes: &[u8]| bytes.eq_ignore_ascii_case(b"message-id");
    let rest = match message.windows(10).position(is_label) {
        Some(at) => take_while(&message[at + 10..], |byte| b":= ".contains(&byte)).1,
        None => Some(message).filter(|message| !message.contains(&b' '))?,
    };
    Some(cut(rest.strip_prefix(b"<")?, b'>')?.0)
}
