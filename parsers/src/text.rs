//! Small steps over bytes, shared by the formats.

use memchr::{memchr, memchr2};

#[inline]
pub fn is_digits(text: &[u8]) -> bool {
    !text.is_empty() && text.iter().all(u8::is_ascii_digit)
}

/// The leading bytes that `keep` accepts, and the rest.
#[inline]
pub fn take_while(text: &[u8], keep: impl Fn(u8) -> bool) -> (&[u8], &[u8]) {
    text.split_at(text.iter().position(|&byte| !keep(byte)).unwrap_or(text.len()))
}

/// What is before and after the first `separator`.
#[inline]
pub fn cut(text: &[u8], separator: u8) -> Option<(&[u8], &[u8])> {
    memchr(separator, text).map(|at| (&text[..at], &text[at + 1..]))
}

/// What is before and after the first space; all and nothing if there is none.
#[inline]
pub fn word(text: &[u8]) -> (&[u8], &[u8]) {
    let (word, rest) = take_while(text, |byte| byte != b' ');
    (word, rest.get(1..).unwrap_or(rest))
}

#[inline]
pub fn first_line(text: &[u8]) -> &[u8] {
    cut(text, b'\n').map_or(text, |(line, _)| line.strip_suffix(b"\r").unwrap_or(line))
}

/// The index of the first `"` that no backslash escapes.
#[inline]
pub fn closing_quote(text: &[u8]) -> Option<usize> {
    let mut at = 0;
    loop {
        at += memchr2(b'"', b'\\', text.get(at..)?)?;
        if text[at] == b'"' {
            return Some(at);
        }
        at += 2;
    }
}

/// An event without its byte order mark and the blank space around it.
#[inline]
pub fn trimmed(event: &[u8]) -> &[u8] {
    event.strip_prefix(b"\xef\xbb\xbf").unwrap_or(event).trim_ascii()
}
