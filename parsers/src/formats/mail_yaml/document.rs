//! The entries of a document's top mapping.
//!
//! Nearly all documents have one `key: scalar` to a line. Those are read directly, which is several times faster than
//! the library, and a test checks that the two agree. The direct reader also takes what mail servers write although
//! YAML forbids it: `: ` within an unquoted value, and bytes that are not UTF-8.

use std::borrow::Cow;
use std::ops::Range;

use saphyr_parser::{Event, Parser, ScalarStyle, Span};

use crate::text::{cut, lines, take_while};

#[derive(Debug, PartialEq)]
pub enum Node<'a> {
    /// A scalar without quotes, which may be a number or null.
    Plain(Cow<'a, [u8]>),
    Text(Cow<'a, [u8]>),
    /// Its scalars as they are written.
    List(Vec<&'a [u8]>),
    Nested,
}

#[derive(Debug, PartialEq)]
pub struct Entry<'a> {
    pub key: Cow<'a, [u8]>,
    pub value: Node<'a>,
    /// The value as it is written.
    pub source: &'a [u8],
}

/// `None` if `text` is no mapping.
pub fn entries(text: &[u8]) -> Option<Vec<Entry<'_>>> {
    read_directly(text).or_else(|| read_with_library(str::from_utf8(text).ok()?))
}

fn read_directly(text: &[u8]) -> Option<Vec<Entry<'_>>> {
    let is_content = |line: &&[u8]| !matches!(line.trim_ascii_end(), [] | [b'#', ..] | b"---" | b"...");
    lines(text)
        .filter(is_content)
        .map(simple_entry)
        .collect::<Option<Vec<_>>>()
        .filter(|entries| !entries.is_empty())
}

fn simple_entry(line: &[u8]) -> Option<Entry<'_>> {
    let (key, rest) = take_while(line, |byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte));
    let [b':', b' ' | b'\t', rest @ ..] = rest.trim_ascii_start() else { return None };
    let (value, source) = match rest.trim_ascii() {
        _ if !key.first()?.is_ascii_alphanumeric() => return None,
        source @ [quote @ (b'\'' | b'"'), inner @ .., last]
            if last == quote && !inner.contains(quote) && !inner.contains(&b'\\') =>
        {
            (Node::Text(inner.into()), source)
        }
        [] | [b'\'' | b'"' | b'[' | b'{' | b'|' | b'>' | b'&' | b'*' | b'!' | b'#', ..] => return None,
        rest => {
            let comment = rest.windows(2).position(|pair| matches!(pair, [b' ' | b'\t', b'#']));
            let source = rest[..comment.unwrap_or(rest.len())].trim_ascii_end();
            (Node::Plain(source.into()), source)
        }
    };
    Some(Entry { key: key.into(), value, source })
}

fn read_with_library(text: &str) -> Option<Vec<Entry<'_>>> {
    // The library counts characters.
    let offsets: Vec<usize> = text.char_indices().map(|(at, _)| at).chain([text.len()]).collect();
    let bytes = |span: Span| {
        let [start, end] =
            [span.start, span.end].map(|mark| *offsets.get(mark.index()).unwrap_or(&text.len()));
        start..end.max(start)
    };
    let mut events =
        Parser::new_from_str(text).map_while(Result::ok).map(|(event, span)| (event, bytes(span)));
    let (Event::MappingStart(..), _) = events.nth(2)? else { return None };
    let mut entries = Vec::new();
    loop {
        let (key, key_end) = match events.next()? {
            (Event::MappingEnd, _) => return Some(entries),
            (Event::Scalar(key, ..), range) => (key.into_owned().into_bytes().into(), range.end),
            _ => return None,
        };
        let (value, range) = read_node(text, &mut events)?;
        let source =
            cut(text.as_bytes().get(key_end..range.end)?, b':').map_or(&[][..], |(_, source)| source);
        entries.push(Entry { key, value, source: source.trim_ascii() });
    }
}

fn read_node<'a>(
    document: &'a str,
    events: &mut impl Iterator<Item = (Event<'a>, Range<usize>)>,
) -> Option<(Node<'a>, Range<usize>)> {
    let (first, mut range) = events.next()?;
    let mut items = match first {
        Event::Scalar(text, style, ..) => {
            let text = text.into_owned().into_bytes().into();
            return Some((
                if style == ScalarStyle::Plain { Node::Plain(text) } else { Node::Text(text) },
                range,
            ));
        }
        Event::SequenceStart(..) => Some(Vec::new()),
        Event::MappingStart(..) => None,
        _ => return Some((Node::Nested, range)),
    };
    let mut depth = 1;
    while depth > 0 {
        let (event, next) = events.next()?;
        // The end of an indented block has no text, and lies past any comments.
        if !next.is_empty() {
            range.end = range.end.max(next.end);
        }
        match event {
            Event::Scalar(..) => {
                items.iter_mut().for_each(|items| items.push(document.as_bytes()[next.clone()].trim_ascii()))
            }
            Event::SequenceEnd | Event::MappingEnd => depth -= 1,
            Event::SequenceStart(..) | Event::MappingStart(..) => {
                depth += 1;
                items = None;
            }
            _ => items = None,
        }
    }
    Some((items.map_or(Node::Nested, Node::List), range))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_direct_reader_agrees_with_the_library() {
        let bits = [
            "a", "b c", " ", "\t", "'", "\"", "#", " #", ":", ": ", "-", "- ", "<a@b>", "é", "1", ",", "[",
            "]", "\\", "~", "%", "?", "&", "\n", "\n ",
        ];
        let mut compared = 0;
        for seed in 0..20_000 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut text = String::from(random.choice(["", "---\n", "# note\n"]).unwrap());
            for key in ["from", "message-id"].iter().take(random.usize(1..3)) {
                let value = String::from_iter((0..random.usize(..5)).map(|_| random.choice(bits).unwrap()));
                let quote = random.choice(["", "", "'", "\""]).unwrap();
                let end = random.choice(["\n", "\r\n", "  \n\n"]).unwrap();
                text += &format!("{key}{}: {quote}{value}{quote}{end}", " ".repeat(random.usize(..3)));
            }
            if let (Some(direct), Some(library)) = (read_directly(text.as_bytes()), read_with_library(&text))
            {
                assert_eq!(direct, library, "seed {seed}: {text:?}");
                compared += 1;
            }
        }
        assert!(compared > 3000, "{compared}");
    }
}
