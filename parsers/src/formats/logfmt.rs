//! `key=value key="a value"`. A word on its own is skipped.

use super::{Format, Keys};
use crate::Value;
use crate::pairs::Pairs;
use crate::sink::FieldSink;
use crate::text::{Quoted, take_until, take_while};

pub static FORMAT: Format =
    Format { name: "logfmt", keys: Keys::Named, parse, tallied: &["level", "status"], ..Format::BASE };

pub fn parse(text: &[u8], sink: &mut FieldSink<'_>) -> bool {
    // Some writers put the time in front, with no key.
    let (stamp, text) = match sink.times.scan(text) {
        Some((stamp, [b' ', rest @ ..])) => (Some(stamp), rest),
        _ => (None, text),
    };
    if !matches!(key(text), ([_, ..], [b'=', ..])) {
        return false;
    }
    let mut pairs = Pairs::new(sink);
    let mut count = 0;
    let mut words = 0;
    for item in items(text) {
        match item {
            Item::Word(_) => words += 1,
            Item::Bare(_, b"") => {}
            Item::Bare(name, value) => pairs.bare(name, value, Value::infer, sink),
            Item::String(name, string, source) => pairs.string(name, string, source, sink),
        }
        count += 1;
    }
    pairs.finish(sink);
    sink.stamp = stamp.or(sink.stamp);
    sink.out.filler = Some(b"");
    words * 2 <= count
}

pub enum Item<'a> {
    Word(&'a [u8]),
    Bare(&'a [u8], &'a [u8]),
    /// A name, a string, and the string with its quotes.
    String(&'a [u8], Quoted<'a>, &'a [u8]),
}

#[inline]
fn key(text: &[u8]) -> (&[u8], &[u8]) {
    take_while(text, |byte| byte > b'"' && !matches!(byte, b'=' | b'{' | b'<'))
}

#[inline]
pub fn items(mut text: &[u8]) -> impl Iterator<Item = Item<'_>> {
    std::iter::from_fn(move || {
        let (item, rest) = take_item(text)?;
        text = rest;
        Some(item)
    })
}

/// The first item, and what follows it.
#[inline]
pub fn take_item(text: &[u8]) -> Option<(Item<'_>, &[u8])> {
    let word = |text| take_until(text, *b" \t\r\n");
    let start = Some(text.trim_ascii_start()).filter(|start| !start.is_empty())?;
    Some(match key(start) {
        (name @ [_, ..], [b'=', value @ ..]) => match value.strip_prefix(b"\"").and_then(Quoted::scan) {
            Some((string, rest)) => (Item::String(name, string, &value[..value.len() - rest.len()]), rest),
            None => {
                let (value, rest) = word(value);
                (Item::Bare(name, value), rest)
            }
        },
        _ => {
            let (word, rest) = word(start);
            (Item::Word(word), rest)
        }
    })
}
