//! Knows the first line of a message by its look: a time or a level near its start.

use super::is_unindented;
use super::trace::LineKind;

/// A weekday, a date and a time of day fit in this.
const TIME_END_BYTES_MAX: usize = 36;
const LEVEL_END_BYTES_MAX: usize = 100;
/// More may come first if a time is among them.
const WORDS_BEFORE_LEVEL_MAX: usize = 4;

/// Whether `text` opens like `2024-01-02 03:04:05` or `Jan  2 03:04:05`. It implies [`is_dated`].
#[inline]
pub fn opens_with_full_time(text: &[u8]) -> bool {
    let Some(head) = text.strip_prefix(b"[").unwrap_or(text).first_chunk::<19>() else { return false };
    let clock = match head {
        [b'1' | b'2', _, _, _, b'-' | b'/', _, _, _, _, _, _, clock @ ..] => &clock[..],
        [b'A'..=b'S', b'a'..=b'z', b'a'..=b'z', b' ', b' ' | b'0'..=b'3', b'0'..=b'9', b' ', clock @ ..] => {
            &clock[..]
        }
        _ => return false,
    };
    clock[0].is_ascii_digit()
        && is_clock(&clock[1..8])
        && !head.iter().fold(false, |found, byte| found | (*byte == b'\n'))
}

/// Whether `line` opens with a syslog priority, or with a date or time.
pub fn is_dated(line: &[u8]) -> bool {
    let line = without_colours(line);
    if let [b'<', b'0'..=b'9', b'>', ..] | [b'<', b'0'..=b'9', _, b'>', ..] | [b'<', b'1', _, _, b'>', ..] =
        without_octet_count(line)
    {
        return true;
    }
    let line = line.strip_prefix(b"[").unwrap_or(line);
    let head = &line[..line.len().min(TIME_END_BYTES_MAX)];
    let Some(digit) = head.iter().position(u8::is_ascii_digit) else { return false };
    // Only the short names of a weekday and a month may come before the first digit.
    let is_name = |word: &[u8]| {
        word.len() <= 9
            && word.iter().all(|byte| byte.is_ascii_alphabetic() || *byte >= 0x80 || b".,".contains(byte))
    };
    let mut names = head[..digit].split(|byte| *byte == b' ').filter(|word| !word.is_empty());
    let opens = match (names.next(), names.next(), names.next()) {
        (None, ..) => digit == 0,
        (Some(name), None, _) => is_name(name) && name != b"at",
        (Some(weekday), Some(month), None) => is_name(weekday) && weekday.len() <= 4 && month.len() == 3,
        _ => false,
    };
    opens && head[0] != b' ' && (head[digit..].windows(7).any(is_clock) || opens_with_date_and_minute(head))
}

/// `2024-01-02 03:04` or `01/02/2024 03:04`
fn opens_with_date_and_minute(line: &[u8]) -> bool {
    let Some((date, [b' ' | b'T', b'0'..=b'2', b'0'..=b'9', b':', b'0'..=b'5', b'0'..=b'9', ..])) =
        line.split_at_checked(10)
    else {
        return false;
    };
    date.iter().filter(|byte| byte.is_ascii_digit()).count() == 8
}

/// A syslog message without the length that RFC 6587 puts before its priority.
#[inline]
pub fn without_octet_count(line: &[u8]) -> &[u8] {
    match line.split_at(line.iter().take(7).take_while(|byte| byte.is_ascii_digit()).count()) {
        ([_, ..], [b' ', rest @ ..]) if rest.starts_with(b"<") => rest,
        _ => line,
    }
}

/// Whether `line` opens an application's message.
pub fn starts(previous: impl Fn() -> LineKind, line: &[u8]) -> bool {
    let line = without_colours(line);
    if is_dated(line) || line.starts_with(b"[Nest] ") {
        return true;
    }
    match level_word(line) {
        // java.util.logging puts `SEVERE: ` on its second line, and quoted errors look the same.
        Some((0, rest)) if rest.starts_with(b": ") => previous() != LineKind::Dated,
        level => level.is_some(),
    }
}

/// Whether `line` has the `] "` that follows the time in an access log.
pub fn has_request(line: &[u8]) -> bool {
    is_unindented(line) && line.windows(3).take(2 * LEVEL_END_BYTES_MAX).any(|bytes| bytes == b"] \"")
}

/// `3:04:05`
#[inline]
fn is_clock(bytes: &[u8]) -> bool {
    matches!(bytes, [b'0'..=b'9', b':', b'0'..=b'5', b'0'..=b'9', b':', b'0'..=b'6', b'0'..=b'9'])
}

/// How many words precede a level that is part of a heading, and what follows the level.
fn level_word(line: &[u8]) -> Option<(usize, &[u8])> {
    let first = *line.first().filter(|first| !first.is_ascii_whitespace())?;
    let head = &line[..line.len().min(LEVEL_END_BYTES_MAX)];
    let mut at = 0;
    let mut count = 0;
    for word in head.split(|byte| b" :[]|".contains(byte)) {
        let before = &line[..at];
        let rest = &line[at + word.len()..];
        at += word.len() + 1;
        if let b"TRACE" | b"DEBUG" | b"INFO" | b"NOTICE" | b"WARN" | b"WARNING" | b"ERROR" | b"SEVERE"
        | b"CRITICAL" | b"FATAL" = word
        {
            let is_set_off = before.ends_with(b"::") || before.ends_with(b" - ") || before.ends_with(b" | ");
            let is_early =
                count <= WORDS_BEFORE_LEVEL_MAX && (first == b'[' || first.is_ascii_digit() || is_set_off);
            return (count == 0 || is_early || before.windows(7).any(is_clock)).then_some((count, rest));
        }
        count += usize::from(!word.is_empty());
    }
    None
}

/// `text` without the terminal escape sequences at its start.
#[inline]
pub fn without_colours(mut text: &[u8]) -> &[u8] {
    while let [0x1b, b'[', rest @ ..] = text
        && let Some(end) = rest.iter().take(20).position(u8::is_ascii_alphabetic)
    {
        text = &rest[end + 1..];
    }
    text
}
