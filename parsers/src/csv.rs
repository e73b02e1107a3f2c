//! The values of one CSV record. The `csv` crate copies values, and does not say where they stood.

use crate::Value;
use crate::sink::FieldSink;
use crate::text::take_until;

#[derive(Clone, Copy)]
pub struct CsvValue<'a> {
    /// Without its quotes, but with those within it still doubled.
    pub raw: &'a [u8],
    is_quoted: bool,
}

impl CsvValue<'_> {
    pub fn has_escapes(self) -> bool {
        self.is_quoted && self.raw.contains(&b'"')
    }

    fn append_to(self, out: &mut Vec<u8>) {
        let mut bytes = self.raw.iter();
        while let Some(byte) = bytes.next() {
            out.push(*byte);
            if *byte == b'"' && self.is_quoted {
                bytes.next();
            }
        }
    }

    /// Adds it as a text field, with its doubled quotes undone.
    pub fn add_as_text(self, name: &[u8], sink: &mut FieldSink<'_>) {
        if !sink.offer(name) {
            return;
        }
        let add = |sink: &mut FieldSink<'_>, text: &[u8]| sink.add_offered(name, Value::Text(text), self.raw);
        if self.has_escapes() { sink.built(|text| self.append_to(text), add) } else { add(sink, self.raw) }
    }
}

/// A quote that is never closed, or has text after it, is an ordinary character.
pub fn values(record: &[u8], separator: u8) -> impl Iterator<Item = CsvValue<'_>> {
    let mut unread = Some(record);
    std::iter::from_fn(move || {
        let text = unread?;
        // A tab that divides values is not blank space before a quote.
        let quoted = quoted(text.trim_ascii_start())
            .filter(|(_, rest)| text[0] != separator && rest.first().is_none_or(|next| *next == separator));
        let (raw, rest) = quoted.unwrap_or_else(|| take_until(text, [separator]));
        unread = rest.get(1..);
        let is_quoted = quoted.is_some();
        Some(CsvValue { raw: if is_quoted { raw } else { raw.trim_ascii() }, is_quoted })
    })
}

/// What is between the quotes at the start of `text`, and what follows them.
fn quoted(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let inner = text.strip_prefix(b"\"")?;
    let mut at = 0;
    loop {
        at += memchr::memchr(b'"', &inner[at..])? + 1;
        if inner.get(at) != Some(&b'"') {
            return Some((&inner[..at - 1], &inner[at..]));
        }
        at += 1;
    }
}
