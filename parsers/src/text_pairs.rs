//! Finds `name=value` and `"name": value` in text that people wrote. A value is given as it is written.

/// The pairs in order. One may lie inside another's value, as in `url=/cart?id=7`.
pub fn text_pairs(text: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    memchr::memchr2_iter(b'=', b':', text).filter_map(|at| match (&text[..at], text[at], &text[at + 1..]) {
        (_, b'=', [b'=', ..]) => None,
        (before, b'=', after) => {
            let (lead, name) = split_name(before)?;
            Some((name, value(after, matches!(lead.last(), Some(b'?' | b'&')))))
        }
        ([before @ .., quote @ (b'"' | b'\'')], _, after) => {
            let (lead, name) = split_name(before)?;
            let after = after.trim_ascii_start();
            let is_pair = lead.last() == Some(quote) && !matches!(after.first(), None | Some(b'{' | b'['));
            is_pair.then(|| (name, value(after, false)))
        }
        _ => None,
    })
}

/// The text before the name at its end, and that name. The dashes of `--port` are not part of it.
fn split_name(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let is_in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || !byte.is_ascii() || b"_.-".contains(byte);
    let start = text.len() - text.iter().rev().take_while(is_in_name).count();
    let start = start + text[start..].iter().take_while(|byte| b".-".contains(byte)).count();
    text.get(start).is_some_and(|first| !first.is_ascii_digit()).then(|| text.split_at(start))
}

/// Longer values are cut, so that a line of `a=a=a=` takes no time in the square of its length.
const VALUE_BYTES_MAX: usize = 4096;

fn value(text: &[u8], is_in_url: bool) -> &[u8] {
    let text = &text[..text.len().min(VALUE_BYTES_MAX)];
    quoted(text).unwrap_or_else(|| with_unit(bare(text, is_in_url), text))
}

/// `250 ms` would count as 250 seconds without its unit. `text` starts with `value`.
fn with_unit<'a>(value: &'a [u8], text: &'a [u8]) -> &'a [u8] {
    let next_word =
        text[value.len()..].strip_prefix(b" ").filter(|_| value.last().is_some_and(u8::is_ascii_digit));
    let unit = next_word.map(|rest| bare(rest, false)).filter(|unit| unit.len() > 1 || *unit == b"s");
    unit.map(|unit| &text[..value.len() + 1 + unit.len()])
        .filter(|both| crate::quantity(both).is_some())
        .unwrap_or(value)
}

fn quoted(text: &[u8]) -> Option<&[u8]> {
    let (close, rest) = match text.split_first()? {
        (&quote @ (b'"' | b'\''), rest) => (quote, rest),
        (b'<', rest) => (b'>', rest),
        _ => return None,
    };
    let mut is_escaped = false;
    let end = rest.iter().take_while(|&&byte| byte != b'\n').position(|&byte| {
        let ends = byte == close && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        ends
    })?;
    Some(&rest[..end])
}

/// Up to a space, a separator, or a bracket that it did not open; without the full stop of a sentence.
fn bare(text: &[u8], is_in_url: bool) -> &[u8] {
    let mut open = 0;
    let ends = |&at: &usize| {
        match text[at] {
            b'(' | b'[' | b'{' => open += 1,
            b')' | b']' | b'}' => open -= 1,
            b',' => return open == 0 && !text.get(at + 1).is_some_and(u8::is_ascii_digit),
            b'&' => return is_in_url,
            b'\'' => return !text.get(at + 1).is_some_and(u8::is_ascii_alphabetic),
            byte => return byte <= b' ' || b";|\"".contains(&byte),
        }
        open < 0
    };
    let value = &text[..(0..text.len()).find(ends).unwrap_or(text.len())];
    &value[..value.len() - value.iter().rev().take_while(|byte| b".:".contains(byte)).count()]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pairs_are_found_as_programs_write_them() {
        let check = |text: &str, expected: &str| {
            let pair = |(name, value): (&[u8], &[u8])| {
                format!("{}:{}", name.escape_ascii(), String::from_utf8_lossy(value))
            };
            assert_eq!(Vec::from_iter(text_pairs(text.as_bytes()).map(pair)).join("|"), expected, "{text}");
        };
        check("paid user_id=39 took=12ms.", "user_id:39|took:12ms");
        check("Order(id=7, items=[a], ids=1,2) [req.id=a-1]", "id:7|items:[a]|ids:1,2|req.id:a-1");
        check(r#"a="x \" y" b='z' to=<ann@b.c> empty= n=2;"#, r#"a:x \" y|b:z|to:ann@b.c|empty:|n:2"#);
        check(r#"got {"user": "ann", "n":3, "o": {"k": true}} {'py': 1.5}"#, "user:ann|n:3|k:true|py:1.5");
        check(
            "GET url=/a?x=1&y=2 --port=80 /* request_id=f3 */",
            "url:/a?x=1&y=2|x:1|y:2|port:80|request_id:f3",
        );
        check("took=250 ms, n=2 users s=1 d=2 by=O'Neil", "took:250 ms|n:2|s:1|d:2|by:O'Neil");
        check("a == b, c != d, 1=1, at 10:22, note: x", "");
    }
}
