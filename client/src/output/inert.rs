//! Keeps hostile text as text: on a terminal, and in a spreadsheet.

use std::borrow::Cow;
use std::fmt::Write;

/// Control characters, and those that reorder the text around them.
fn is_active(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn escape(text: &str, must: impl Fn(char) -> bool, write: impl Fn(&mut String, u32)) -> Cow<'_, str> {
    if !text.contains(&must) {
        return text.into();
    }
    let mut escaped = String::with_capacity(text.len() + 16);
    for c in text.chars() {
        if must(c) { write(&mut escaped, c.into()) } else { escaped.push(c) }
    }
    escaped.into()
}

fn write_code(out: &mut String, code: u32) {
    _ = if code < 0x80 { write!(out, "\\x{code:02x}") } else { write!(out, "\\u{code:04x}") };
}

/// For a name or a cell, which must stay on one line.
pub fn inert(text: &str) -> Cow<'_, str> {
    escape(text, is_active, write_code)
}

/// For log text, which keeps its tabs and line ends.
pub fn inert_lines(text: &str) -> Cow<'_, str> {
    if text.contains("\r\n") {
        return escape_lines(&text.replace("\r\n", "\n")).into_owned().into();
    }
    escape_lines(text)
}

fn escape_lines(text: &str) -> Cow<'_, str> {
    escape(text, |c| is_active(c) && c != '\n' && c != '\t', write_code)
}

/// JSON allows some control characters unescaped. The result is the same JSON value.
pub fn inert_json(json: &str) -> Cow<'_, str> {
    escape(json, is_active, |out, code| _ = write!(out, "\\u{code:04x}"))
}

/// A leading apostrophe keeps a spreadsheet from running the text as a formula.
pub fn inert_cell(text: &str) -> Cow<'_, str> {
    match text.starts_with(['\t', '\r', '\n']) || text.trim_start().starts_with(['=', '+', '-', '@']) {
        true => format!("'{text}").into(),
        false => text.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_are_spelled_out() {
        assert_eq!(inert_lines("é\x1b[2J\r\n\tb\r\u{9b}\u{202e}"), "é\\x1b[2J\n\tb\\x0d\\u009b\\u202e");
        assert_eq!(inert("a\nb\t"), "a\\x0ab\\x09");
    }

    #[test]
    fn json_keeps_its_value() {
        let value = serde_json::json!({"raw": "\x1b\x7f\u{9b}\u{2066}"});
        let text = inert_json(&value.to_string()).into_owned();
        assert!(!text.contains(is_active));
        assert_eq!(text.parse::<serde_json::Value>().unwrap(), value);
    }

    #[test]
    fn formulas_become_text() {
        for formula in ["=1+1", "+1", "-1", "@SUM(A1)", "\tx", "\rx", " =1"] {
            assert_eq!(inert_cell(formula), format!("'{formula}"));
        }
        assert_eq!(inert_cell("/a=b"), "/a=b");
    }
}
