//! Small steps over bytes, shared by the formats.

use memchr::memchr;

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

/// The index of the first of `marks`. Fields end so soon that calling a vector search takes longer than the search.
#[inline(always)]
pub fn find_near<const N: usize>(text: &[u8], marks: [u8; N]) -> Option<usize> {
    #[cfg(target_arch = "x86_64")]
    if let Some(last) = text.last_chunk() {
        let (chunks, _) = text.as_chunks();
        for (index, chunk) in chunks.iter().enumerate() {
            let found = places_of(chunk, marks);
            if found != 0 {
                return Some(index * 32 + found.trailing_zeros() as usize);
            }
        }
        let found = places_of(last, marks);
        return (found != 0).then(|| text.len() - 32 + found.trailing_zeros() as usize);
    }
    find_by_words(text, marks)
}

/// A bit for each byte that is one of `marks`.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn places_of<const N: usize>(chunk: &[u8; 32], marks: [u8; N]) -> u32 {
    use std::arch::x86_64::*;
    // SAFETY: every x86-64 processor has SSE2, and each load reads one half of `chunk`.
    let half = |at: usize| unsafe {
        let bytes = _mm_loadu_si128(chunk[at..].as_ptr().cast());
        let mut found = _mm_setzero_si128();
        for mark in marks {
            found = _mm_or_si128(found, _mm_cmpeq_epi8(bytes, _mm_set1_epi8(mark as i8)));
        }
        _mm_movemask_epi8(found) as u32
    };
    half(0) | half(16) << 16
}

/// Eight bytes at a time.
#[inline(always)]
fn find_by_words<const N: usize>(text: &[u8], marks: [u8; N]) -> Option<usize> {
    const ONES: u64 = u64::MAX / 255;
    let first_in = |chunk: &[u8; 8]| {
        let mut found = 0;
        for mark in marks {
            let word = u64::from_le_bytes(*chunk) ^ (ONES * u64::from(mark));
            found |= word.wrapping_sub(ONES) & !word & (ONES << 7);
        }
        (found != 0).then(|| found.trailing_zeros() as usize / 8)
    };
    let Some(last) = text.last_chunk() else {
        return text.iter().position(|byte| marks.iter().any(|mark| mark == byte));
    };
    for (index, chunk) in text.as_chunks().0.iter().enumerate() {
        if let Some(at) = first_in(chunk) {
            return Some(index * 8 + at);
        }
    }
    Some(text.len() - 8 + first_in(last)?)
}

/// What is before the first of `marks`, and the rest.
#[inline(always)]
pub fn take_until<const N: usize>(text: &[u8], marks: [u8; N]) -> (&[u8], &[u8]) {
    text.split_at(find_near(text, marks).unwrap_or(text.len()))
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
            at += find_near(text.get(at..)?, [b'"', b'\\'])?;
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
