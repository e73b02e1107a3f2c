//! One JSON object. Nested objects give dotted names, an array stays one text, and `null` is no field.

use super::{Format, Keys, STRONG};
use crate::Value;
use crate::pairs::Pairs;
use crate::sink::FieldSink;
use crate::text::{Quoted, take_while};
use crate::value::parse as number;

pub static FORMAT: Format =
    Format { name: "json", keys: Keys::Named, parse, tallied: &["level", "status"], ..Format::BASE };

/// Objects of several lines, as `jq` writes them.
pub static INDENTED: Format = Format {
    name: "json-indented",
    boundary: logweir_model::Boundary::Indented,
    weight: |_, _| STRONG - 1,
    sign: |line| usize::from(matches!(line, b"{" | b"}" | b"},")) * STRONG,
    ..FORMAT
};

/// Deeper objects stay text.
const DEPTH_MAX: usize = 16;
/// An object whose fields would have longer names stays text.
const PREFIX_BYTES_MAX: usize = 200;

pub fn parse(text: &[u8], sink: &mut FieldSink<'_>) -> bool {
    let [b'{', rest @ ..] = text else { return false };
    let mut reader = JsonScanner { path: std::mem::take(&mut sink.out.path), pairs: Pairs::new(sink), sink };
    reader.path.clear();
    let fits = matches!(reader.object(rest, 0), Some(b"" | b","));
    let JsonScanner { path, pairs, sink } = reader;
    sink.out.path = path;
    sink.out.filler = Some(b"null");
    pairs.finish(sink);
    fits
}

struct JsonScanner<'t, 's, 'a> {
    /// The names of the enclosing objects, each followed by a dot.
    path: Vec<u8>,
    pairs: Pairs<'t>,
    sink: &'s mut FieldSink<'a>,
}

impl<'t> JsonScanner<'t, '_, '_> {
    /// Reads from after a `{`, and returns what follows the `}`.
    fn object(&mut self, mut text: &'t [u8], depth: usize) -> Option<&'t [u8]> {
        if let Some(rest) = after(text, b'}') {
            return Some(rest);
        }
        let prefix_len = self.path.len();
        loop {
            let (key, rest) = Quoted::scan(after(text, b'"')?)?;
            let value = skip_space(after(rest, b':')?);
            let rest = match value {
                [b'{', inner @ ..] if depth < DEPTH_MAX && prefix_len + key.raw.len() < PREFIX_BYTES_MAX => {
                    key.append_to(&mut self.path);
                    self.path.push(b'.');
                    self.object(inner, depth + 1)?
                }
                _ if prefix_len == 0 && !key.escaped => leaf(key.raw, value, &mut self.pairs, self.sink)?,
                _ => {
                    key.append_to(&mut self.path);
                    leaf(&self.path, value, &mut self.pairs, self.sink)?
                }
            };
            self.path.truncate(prefix_len);
            match after(rest, b',') {
                Some(rest) => text = rest,
                None => return after(rest, b'}'),
            }
        }
    }
}

/// Reads the value at the start of `text`, and returns what follows it.
#[inline(always)]
fn leaf<'t>(
    name: &[u8],
    text: &'t [u8],
    pairs: &mut Pairs<'t>,
    sink: &mut FieldSink<'_>,
) -> Option<&'t [u8]> {
    let (source, rest) = match text {
        [b'"', rest @ ..] => {
            let (string, rest) = Quoted::scan(rest)?;
            pairs.string(name, string, &text[..text.len() - rest.len()], sink);
            return Some(rest);
        }
        [b'n', b'u', b'l', b'l', rest @ ..] => return Some(rest),
        [b'[' | b'{', ..] => text.split_at(nested_len(text)?),
        [b'-' | b'0'..=b'9' | b't' | b'f' | b'N' | b'I', ..] => {
            take_while(text, |byte| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'-' | b'.'))
        }
        _ => return None,
    };
    pairs.bare(name, source, typed, sink);
    Some(rest)
}

/// An integer beyond 64 bits stays text, which keeps its digits.
pub fn typed(text: &[u8]) -> Value<'_> {
    match Value::infer(text) {
        Value::Text([b'-' | b'0'..=b'9', ..]) if text.iter().any(|byte| b".eE".contains(byte)) => {
            number(text).filter(|value: &f64| value.is_finite()).map_or(Value::Text(text), Value::Float)
        }
        value => value,
    }
}

/// The length of the array or object at the start of `text`.
fn nested_len(text: &[u8]) -> Option<usize> {
    let mut rest = text;
    let mut depth = 0_usize;
    loop {
        let byte = *rest.split_off_first()?;
        match byte {
            b'"' => rest = Quoted::scan(rest)?.1,
            b'[' | b'{' => depth += 1,
            b']' | b'}' if depth == 1 => return Some(text.len() - rest.len()),
            b']' | b'}' => depth -= 1,
            _ => {}
        }
    }
}

#[inline(always)]
fn skip_space(text: &[u8]) -> &[u8] {
    if text.first().is_some_and(|byte| *byte > b' ') { text } else { text.trim_ascii_start() }
}

#[inline(always)]
fn after(text: &[u8], mark: u8) -> Option<&[u8]> {
    skip_space(text).split_first().and_then(|(first, rest)| (*first == mark).then_some(rest))
}
