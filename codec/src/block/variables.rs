//! Finds the variables in text that is no field, and the column that each belongs in.
//!
//! A variable is a token with a digit or an `@`. No word, address or escape reaches across a token's ends, so
//! the filter can be built from templates and values apart.

use std::ops::Range;

const CONTEXT_BYTES_MAX: usize = 24;

/// Letters, digits and `%+-./@[\_`.
const TOKEN: [bool; 256] = {
    let mut token = [false; 256];
    let mut byte = 0;
    while byte < 256 {
        token[byte] =
            matches!(byte as u8, b'-'..=b'9' | b'@'..=b'\\' | b'a'..=b'z' | 0x80.. | b'_' | b'+' | b'%');
        byte += 1;
    }
    token
};

/// The first digit or `@`. It looks at eight bytes at a time, and may look past the end of `within`.
#[inline(always)]
pub fn first_varying(text: &[u8], within: Range<usize>) -> Option<usize> {
    const ONES: u64 = u64::MAX / 0xff;
    let below = |bytes: u64, bound: u64| bytes.wrapping_sub(ONES * bound) & !bytes & (ONES * 0x80);
    let mut at = within.start;
    while at < within.end {
        let Some(bytes) = text[at..].first_chunk().map(|bytes| u64::from_le_bytes(*bytes)) else {
            return (at..within.end).find(|&at| matches!(text[at], b'0'..=b'9' | b'@'));
        };
        let found = below(bytes ^ (ONES * u64::from(b'0')), 10) | below(bytes ^ (ONES * u64::from(b'@')), 1);
        if found != 0 {
            return Some(at + found.trailing_zeros() as usize / 8).filter(|&found| found < within.end);
        }
        at += 8;
    }
    None
}

#[inline(always)]
pub fn next_variable(text: &[u8], within: Range<usize>) -> Option<Range<usize>> {
    let first = first_varying(text, within.clone())?;
    let is_token = |byte: &&u8| TOKEN[usize::from(**byte)];
    let start = first - text[within.start..first].iter().rev().take_while(is_token).count();
    let end = first + text[first..within.end].iter().take_while(is_token).count();
    // The brackets of `[worker-1]` and the program in `smtpd[123]` are fixed, unlike `mx.example[192.0.2.1]`.
    let start = match &text[start..first] {
        [name @ .., b'['] if !name.contains(&b'.') => first,
        [b'[', ..] => start + 1,
        _ => start,
    };
    Some(start..end)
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
