//! Finds the variables of any line, and the column that each belongs in.
//!
//! A variable is a token with a digit or an `@`. No word, address or escape reaches across a token's ends, so
//! the filter can be built from templates and values apart.

use std::ops::Range;

use crate::filter::bytes::{Class, bitmap};

/// Letters, digits and `%+-./@[\_`.
const TOKEN: &Class<7> =
    &[(b'-', b'9'), (b'@', b'\\'), (b'a', b'z'), (0x80, 0xff), (b'_', b'_'), (b'+', b'+'), (b'%', b'%')];
const VARYING: &Class<2> = &[(b'0', b'9'), (b'@', b'@')];
const CONTEXT_BYTES_MAX: usize = 24;

/// A bit for each byte of a run's text.
pub struct Tokens {
    token: Vec<u64>,
    varying: Vec<u64>,
}

impl Tokens {
    pub fn of(text: &[u8]) -> Tokens {
        Tokens { token: bitmap(text, TOKEN), varying: bitmap(text, VARYING) }
    }

    #[inline]
    pub fn next_variable(&self, text: &[u8], within: Range<usize>) -> Option<Range<usize>> {
        let first = next_bit(&self.varying, 0, within.clone())?;
        let Range { start, end } = self.around(first..first, within);
        // The brackets of `[worker-1]` and the program in `smtpd[123]` are fixed, unlike `mx.example[192.0.2.1]`.
        let start = match &text[start..first] {
            [name @ .., b'['] if !name.contains(&b'.') => first,
            [b'[', ..] => start + 1,
            _ => start,
        };
        Some(start..end)
    }

    /// Widens `place` to the ends of its tokens.
    #[inline]
    pub fn around(&self, place: Range<usize>, within: Range<usize>) -> Range<usize> {
        let mut start = place.start;
        while start > within.start {
            let last = start - 1;
            let inside = (self.token[last / 64] << (63 - last % 64)).leading_ones() as usize;
            start -= inside;
            if inside <= last % 64 {
                break;
            }
        }
        start.max(within.start)..next_bit(&self.token, u64::MAX, place.end..within.end).unwrap_or(within.end)
    }
}

/// The first bit within the range that is set, after an XOR with `flip`.
#[inline(always)]
fn next_bit(bits: &[u64], flip: u64, within: Range<usize>) -> Option<usize> {
    let mut at = within.start;
    while at < within.end {
        let word = (bits[at / 64] ^ flip) >> (at % 64);
        if word != 0 {
            return Some(at + word.trailing_zeros() as usize).filter(|&found| found < within.end);
        }
        at = (at | 63) + 1;
    }
    None
}

/// Names a variable's column by the fixed text before it, so that `user=` shares one across templates. Where
/// only punctuation sets it apart, as in a line's header, its place in the line does.
pub fn context(before: &[u8], slot: usize) -> Vec<u8> {
    let before = &before[before.len().saturating_sub(CONTEXT_BYTES_MAX)..];
    let marks = before.iter().rposition(u8::is_ascii_alphanumeric).map_or(0, |last| last + 1);
    let (words, punctuation) = before.split_at(marks);
    if words.is_empty() || (punctuation.len() > 1 && punctuation.contains(&b' ') && punctuation != b": ") {
        return [&[b'\n', slot as u8], punctuation.trim_ascii()].concat();
    }
    before[words.iter().rposition(|byte| !byte.is_ascii_alphanumeric()).map_or(0, |last| last + 1)..].to_vec()
}
