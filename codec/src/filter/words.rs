//! What a word is: letters and digits of any alphabet that is written with spaces.

use std::sync::LazyLock;

/// Whether `c` is part of a word. Chinese, Japanese, Thai and their like are not: with no spaces to go by, such
/// text is found by any part.
pub fn is_word_char(c: char) -> bool {
    if c.is_ascii() {
        return c.is_ascii_alphanumeric();
    }
    let unspaced = matches!(c,
        '\u{0e00}'..='\u{109f}' // Thai, Lao, Tibetan, Myanmar
        | '\u{1780}'..='\u{17ff}' // Khmer
        | '\u{2e80}'..='\u{312f}' // radicals, kana, bopomofo
        | '\u{3190}'..='\u{9fff}' // ideographs
        | '\u{f900}'..='\u{faff}'
        | '\u{ff66}'..='\u{ff9f}' // half-width kana
        | '\u{1aff0}'..='\u{1b16f}'
        | '\u{20000}'..='\u{3ffff}');
    !unspaced && c.is_alphanumeric()
}

/// Whether a match may start at `at`: it does not cut a word in two, or it follows a colour sequence
/// (`ESC[31m`, also with the ESC spelt out) or an escape (`\n`, `\r`, `\t`, `\u003c`).
pub fn is_word_start(text: &[u8], at: usize) -> bool {
    !cuts_word(text, at) || follows_escape(&text[..at])
}

/// Whether a match may end at `at`: it does not cut a word in two.
pub fn is_word_end(text: &[u8], at: usize) -> bool {
    !cuts_word(text, at)
}

fn cuts_word(text: &[u8], at: usize) -> bool {
    let Some((before, after)) = text.split_at_checked(at) else { return false };
    let last = before[at.saturating_sub(4)..].utf8_chunks().last().filter(|chunk| chunk.invalid().is_empty());
    let first = after[..after.len().min(4)].utf8_chunks().next();
    last.and_then(|chunk| chunk.valid().chars().next_back()).is_some_and(is_word_char)
        && first.and_then(|chunk| chunk.valid().chars().next()).is_some_and(is_word_char)
}

/// The most letters and digits that end an escape: `u001b`.
const ESCAPE_BYTES_MAX: usize = 5;
const COLOUR_PARAMETER_BYTES_MAX: usize = 48;
const ESC_SPELLINGS: [&[u8]; 8] =
    [b"\x1b", b"\\u001b", b"\\u001B", b"\\x1b", b"\\x1B", b"\\033", b"#033", b"\\e"];

fn follows_escape(before: &[u8]) -> bool {
    let len =
        before.iter().rev().take(ESCAPE_BYTES_MAX).take_while(|byte| byte.is_ascii_alphanumeric()).count();
    let (opening, end) = before.split_at(before.len() - len);
    let Some(&last) = opening.last() else { return false };
    if len == 0 || escape_len(last, end) != len {
        return false;
    }
    let parameters = opening.iter().rev().take(COLOUR_PARAMETER_BYTES_MAX);
    let parameters_len = parameters.take_while(|&&byte| byte.is_ascii_digit() || byte == b';').count();
    let introducer = opening[..opening.len() - parameters_len].strip_suffix(b"[");
    last == b'\\' || introducer.is_some_and(|text| ESC_SPELLINGS.iter().any(|esc| text.ends_with(esc)))
}

/// How many bytes at the start of `word` may be the end of an escape, given the byte before it.
#[inline]
pub(crate) fn escape_len(before: u8, word: &[u8]) -> usize {
    match (before, word) {
        (b'\\', [b'n' | b'r' | b't', ..]) => 1,
        (b'\\', [b'u', code @ ..])
            if code.get(..4).is_some_and(|code| code.iter().all(u8::is_ascii_hexdigit)) =>
        {
            5
        }
        (b'[' | b';', _) => {
            let digits = word.iter().take(3).take_while(|byte| byte.is_ascii_digit()).count();
            if matches!(word.get(digits), Some(b'm' | b'K')) { digits + 1 } else { 0 }
        }
        _ => 0,
    }
}

/// For a word character, one character that stands for all its letter cases.
pub(super) fn fold(c: char) -> Option<char> {
    /// Latin, Greek, Cyrillic, Hebrew and Arabic, for which the Unicode tables are too slow.
    static COMMON: LazyLock<Vec<Option<char>>> = LazyLock::new(|| ('\0'..'\u{800}').map(look_up).collect());

    // Going down, up and down again joins the odd ones too: `ẞ` and `ß`, `ſ` and `s`, `ς` and `σ`.
    fn look_up(c: char) -> Option<char> {
        is_word_char(c).then_some(c)?.to_lowercase().next()?.to_uppercase().next()?.to_lowercase().next()
    }
    COMMON.get(c as usize).copied().unwrap_or_else(|| look_up(c))
}
