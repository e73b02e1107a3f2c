//! A field's typed value.

use std::io::Write;

/// Longer decimals would lose digits as a float, so they stay text.
const FLOAT_DIGITS_MAX: usize = 17;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<'a> {
    /// Not always valid UTF-8.
    Text(&'a [u8]),
    Int(i64),
    Float(f64),
    Bool(bool),
}

impl<'a> Value<'a> {
    /// Types text that carries no type of its own. `007`, `+1` and `1E5` stay text: they are likely ids.
    pub(crate) fn infer(text: &'a [u8]) -> Value<'a> {
        let digits = text.strip_prefix(b"-").unwrap_or(text);
        let whole = digits.iter().take_while(|byte| byte.is_ascii_digit()).count();
        let number = match &digits[whole..] {
            _ if whole == 0 || (whole > 1 && digits[0] == b'0') || text == b"-0" => None,
            [] => parse(text).map(Value::Int),
            [b'.', fraction @ ..] if crate::text::is_digits(fraction) && digits.len() <= FLOAT_DIGITS_MAX => {
                parse(text).map(Value::Float)
            }
            _ => None,
        };
        number.unwrap_or(match text {
            b"true" => Value::Bool(true),
            b"false" => Value::Bool(false),
            _ => Value::Text(text),
        })
    }

    /// The value as text, as tallies, indexes and comparisons see it. Numbers overwrite `scratch`.
    #[inline]
    pub fn text<'s>(&self, scratch: &'s mut Vec<u8>) -> &'s [u8]
    where
        'a: 's,
    {
        match *self {
            Value::Text(text) => return text,
            Value::Bool(value) => return if value { b"true" } else { b"false" },
            Value::Int(value) => {
                scratch.clear();
                scratch.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
            }
            Value::Float(value) => {
                scratch.clear();
                write!(scratch, "{value}").expect("writing to memory cannot fail");
            }
        }
        scratch
    }

    /// The value as a whole number. Text counts if it spells one.
    #[inline]
    pub fn as_i64(&self) -> Option<i64> {
        match *self {
            Value::Int(value) => Some(value),
            Value::Text(text) => crate::formats::access::count(text).or_else(|| parse(text)),
            Value::Float(_) | Value::Bool(_) => None,
        }
    }

    /// The value as a finite number. Text counts if it spells one, as `"503"` in JSON does.
    #[inline]
    pub fn as_f64(&self) -> Option<f64> {
        match *self {
            Value::Int(value) => Some(value as f64),
            Value::Float(value) => Some(value),
            Value::Text(text) => parse(text).filter(|value: &f64| value.is_finite()),
            Value::Bool(_) => None,
        }
    }

    /// Like [`Value::as_f64`], but `500ms` and `3MB` count too.
    #[inline]
    pub fn as_amount(&self) -> Option<f64> {
        self.as_f64().or_else(|| if let Value::Text(text) = self { crate::quantity(text) } else { None })
    }

    pub fn to_json(&self) -> serde_json::Value {
        match *self {
            Value::Text(text) => String::from_utf8_lossy(text).into(),
            Value::Int(value) => value.into(),
            Value::Float(value) => value.into(),
            Value::Bool(value) => value.into(),
        }
    }
}

pub(crate) fn parse<T: std::str::FromStr>(text: &[u8]) -> Option<T> {
    std::str::from_utf8(text).ok()?.parse().ok()
}
