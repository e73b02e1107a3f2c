//! Finds the columns of a line in the common or combined access format.
//!
//! It is stricter than the parser. It takes only lines in which no column can change how another is parsed, so
//! that a column may be replaced by its stand-in. Other lines are split like any text.

use std::ops::Range;

use memchr::{memchr, memchr2};

pub struct AccessColumn {
    /// The parser's fields that come from it.
    pub fields: &'static [&'static str],
    pub stand_in: &'static [u8],
    pub leader: Option<usize>,
}

/// In stored order. Reading stops after the last one that is wanted, so those most asked for are first.
pub const COLUMNS: [AccessColumn; 7] = [
    AccessColumn { fields: &["path"], stand_in: b"/", leader: None },
    AccessColumn { fields: &["client", "user"], stand_in: b"- - -", leader: None },
    AccessColumn { fields: &["bytes"], stand_in: b"0", leader: Some(PATH) },
    AccessColumn { fields: &["query"], stand_in: b"", leader: Some(PATH) },
    AccessColumn { fields: &["referer"], stand_in: b"", leader: Some(HEAD) },
    AccessColumn { fields: &["user_agent"], stand_in: b"", leader: Some(HEAD) },
    AccessColumn { fields: &[], stand_in: b"", leader: Some(HEAD) },
];
/// The fields that stay in a line's template.
pub const TEMPLATE_FIELDS: [&str; 3] = ["method", "protocol", "status"];

const PATH: usize = 0;
const HEAD: usize = 1;
pub const AGENT: usize = 5;
/// The columns in the order of the line.
pub const LINE_ORDER: [usize; 7] = [HEAD, PATH, 3, 2, 4, AGENT, 6];

pub struct AccessLine {
    /// In the order of the line.
    pub values: [Range<usize>; 7],
    /// Between the brackets.
    pub time: Range<usize>,
}

/// `line` has no line feed.
#[inline]
pub fn split(line: &[u8]) -> Option<AccessLine> {
    let open = memchr(b'[', line)?;
    let quote = open + memchr(b'"', &line[open..])?;
    if !line[0].is_ascii_graphic() || !line[..open].ends_with(b" ") || !line[..quote].ends_with(b"] ") {
        return None;
    }
    let head = &line[..open - 1];
    if !head.ends_with(b" - -") && head.iter().filter(|byte| **byte == b' ').count() < 2 {
        return None;
    }
    let method_len = line[quote + 1..].iter().take_while(|byte| byte.is_ascii_uppercase()).count();
    let target = quote + method_len + 2;
    let close = closing_quote(line, quote)?;
    let request = line.get(target - 1..close).filter(|_| method_len > 0)?;
    let [b' ', .., b' ', b'H', b'T', b'T', b'P', b'/', b'0'..=b'9', b'.', b'0'..=b'9'] = request else {
        return None;
    };
    let target_end = close - b" HTTP/1.1".len();
    let query = memchr(b'?', &line[target..target_end]).map_or(target_end, |at| target + at);

    let [b' ', b'0'..=b'9', b'0'..=b'9', b'0'..=b'9', b' ', rest @ ..] = &line[close + 1..] else {
        return None;
    };
    let digits = rest.iter().take(18).take_while(|byte| byte.is_ascii_digit()).count();
    let bytes = close + 6..close + 6 + digits.max(rest.starts_with(b"-").into());
    let end = bytes.end;
    let (referer, agent, tail) = match &line[end..] {
        _ if bytes.is_empty() => return None,
        [b' ', b'"', ..] => {
            let referer = quoted(line, end)?;
            let agent = quoted(line, referer.end + 1)?;
            (referer, agent.clone(), agent.end + 1)
        }
        [] | [b'\r'] => (end..end, end..end, end),
        _ => return None,
    };
    // A parser that cannot read the first time would go on to one in the tail.
    if line[tail..].windows(3).any(|bytes| bytes == b"] \"") {
        return None;
    }
    let values = [0..open - 1, target..query, query..target_end, bytes, referer, agent, tail..line.len()];
    Some(AccessLine { values, time: open + 1..quote - 2 })
}

/// What is between the quotes of ` "text"` at `at`, unless its end could be taken for that of a time.
#[inline]
fn quoted(line: &[u8], at: usize) -> Option<Range<usize>> {
    let end = line[at..].starts_with(b" \"").then(|| closing_quote(line, at + 1))??;
    (!line[..end].ends_with(b"] ")).then_some(at + 2..end)
}

#[inline]
fn closing_quote(line: &[u8], opening: usize) -> Option<usize> {
    let mut at = opening + 1;
    loop {
        at += memchr2(b'"', b'\\', line.get(at..)?)?;
        if line[at] == b'"' {
            return Some(at);
        }
        at += 2;
    }
}
