//! Small steps over bytes, shared by the formats.

use memchr::{memchr, memchr2};

#[inline]
pub fn is_digits(text: &[u8]) -> bool {
    !text.is_empty() && text.iter().all(u8::is_ascii_digit)
}

/// The number that two digits make.
#[inline]
pub fn two(tens: u8, ones: u8) -> Option<u8> {
    let tens = tens.wrapping_sub(b'0');
    let ones = ones.wrapping_sub(b'0');
    (tens < 10 && ones < 10).then(|| tens * 10 + ones)
}

#[inline]
pub fn ends_word(rest: &[u8]) -> bool {
    !rest.first().is_some_and(u8::is_ascii_alphanumeric)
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
#[inline(always)]
pub fn word(text: &[u8]) -> (&[u8], &[u8]) {
    let (word, rest) = take_until(text, [b' ']);
    (word, rest.get(1..).unwrap_or(rest))
}

#[inline]
pub fn first_line(text: &[u8]) -> &[u8] {
    cut(text, b'\n').map_or(text, |(line, _)| line.strip_suffix(b"\r").unwrap_or(line))
}

/// The lines that are not empty, without their ends.
#[inline]
pub fn lines(mut text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let all = std::iter::from_fn(move || {
        let line;
        (line, text) = cut(text, b'\n').or((!text.is_empty()).then_some((text, b"")))?;
        Some(line.strip_suffix(b"\r").unwrap_or(line))
    });
    all.filter(|line| !line.is_empty())
}

/// The index of the first `"` that no backslash escapes.
#[inline(always)]
pub fn closing_quote(text: &[u8]) -> Option<usize> {
    Quoted::scan(text).map(|(string, _)| string.raw.len())
}

/// The index of the first of `marks`. Eight bytes at a time suits text that ends before a vector search pays.
#[inline(always)]
pub fn find_near<const N: usize>(text: &[u8], marks: [u8; N]) -> Option<usize> {
    const ONES: u64 = u64::MAX / 255;
    let (chunks, tail) = text.as_chunks();
    for (index, chunk) in chunks.iter().enumerate() {
        let mut found = 0;
        for mark in marks {
            let word = u64::from_le_bytes(*chunk) ^ (ONES * u64::from(mark));
            found |= word.wrapping_sub(ONES) & !word & (ONES << 7);
        }
        if found != 0 {
            return Some(index * 8 + found.trailing_zeros() as usize / 8);
        }
    }
    Some(text.len() - tail.len() + tail.iter().position(|byte| marks.iter().any(|mark| mark == byte))?)
}

/// What is before the first of `marks`, and the rest.
#[inline(always)]
pub fn take_until<const N: usize>(text: &[u8], marks: [u8; N]) -> (&[u8], &[u8]) {
    text.split_at(find_near(text, marks).unwrap_or(text.len()))
}

#[inline(always)]
fn quote_or_backslash(text: &[u8]) -> Option<usize> {
    const SHORT_BYTES: usize = 32;
    match text.split_first_chunk::<SHORT_BYTES>() {
        Some((start, rest)) => match find_near(start, [b'"', b'\\']) {
            None => Some(SHORT_BYTES + memchr2(b'"', b'\\', rest)?),
            found => found,
        },
        None => find_near(text, [b'"', b'\\']),
    }
}

/// What is between a string's quotes.
#[derive(Clone, Copy, Debug)]
pub struct Quoted<'a> {
    pub raw: &'a [u8],
    pub escaped: bool,
}

impl<'a> Quoted<'a> {
    /// Reads from after an opening quote, and returns what follows the closing one.
    #[inline(always)]
    pub fn scan(text: &'a [u8]) -> Option<(Quoted<'a>, &'a [u8])> {
        let mut at = 0;
        let mut escaped = false;
        loop {
            at += quote_or_backslash(text.get(at..)?)?;
            if text[at] == b'"' {
                return Some((Quoted { raw: &text[..at], escaped }, &text[at + 1..]));
            }
            at += 2;
            escaped = true;
        }
    }

    pub fn append_to(self, out: &mut Vec<u8>) {
        self.unescape(&mut |bytes, _| out.extend_from_slice(bytes));
    }

    /// Gives `emit` the text bit by bit, each with its source. JSON's escapes are undone; others stay.
    pub fn unescape(self, emit: &mut impl FnMut(&[u8], &'a [u8])) {
        let mut rest = self.raw;
        while let Some(at) = self.escaped.then(|| memchr(b'\\', rest)).flatten() {
            emit(&rest[..at], &rest[..at]);
            rest = &rest[at..];
            let (character, len) = escape(rest).unwrap_or(('\\', 1));
            emit(character.encode_utf8(&mut [0; 4]).as_bytes(), &rest[..len]);
            rest = &rest[len..];
        }
        emit(rest, rest);
    }
}

/// The character that the escape at the start of `text` stands for, and the escape's length.
pub fn escape(text: &[u8]) -> Option<(char, usize)> {
    let unit = |at: usize| {
        let digits = text.get(at..at + 6)?.strip_prefix(b"\\u")?;
        digits.iter().try_fold(0, |sum, digit| Some(sum * 16 + char::from(*digit).to_digit(16)? as u16))
    };
    let character = match *text.get(1)? {
        b'n' => '\n',
        b't' => '\t',
        b'r' => '\r',
        b'b' => '\x08',
        b'f' => '\x0c',
        byte @ (b'"' | b'\\' | b'/' | b']' | b' ') => char::from(byte),
        _ => {
            let character = char::decode_utf16([unit(0)?, unit(6).unwrap_or(0)]).next()?;
            let character = character.unwrap_or(char::REPLACEMENT_CHARACTER);
            return Some((character, 6 * character.len_utf16()));
        }
    };
    Some((character, 2))
}

/// An event without its byte order mark and the blank space around it.
#[inline]
pub fn trimmed(event: &[u8]) -> &[u8] {
    event.strip_prefix(b"\xef\xbb\xbf").unwrap_or(event).trim_ascii()
}
