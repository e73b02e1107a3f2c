//! The records of CSV, whose quoted values may hold line ends.

use memchr::{memchr, memchr2};

use super::line_len;

/// A quote that is still open after this many lines is a stray one, and its record is its first line.
const RECORD_LINES_MAX: usize = 1000;

/// The length of the first record. `None`: `text` ends within a quoted value, which may yet be closed.
pub fn record_len(text: &[u8]) -> Option<usize> {
    let mut at = 0;
    let mut is_quoted = false;
    let mut lines = 0;
    while let Some(found) = memchr2(b'"', b'\n', &text[at..]) {
        at += found + 1;
        match (text[at - 1], is_quoted) {
            (b'\n', false) => return Some(at),
            (b'\n', true) if lines == RECORD_LINES_MAX => return Some(line_len(text)),
            (b'\n', true) => lines += 1,
            (_, true) if text.get(at) == Some(&b'"') => at += 1,
            (_, true) => is_quoted = false,
            // A quote within a value, as in `5" disk`, opens nothing.
            (_, false) => {
                is_quoted = matches!(&text[..at - 1], [] | [.., b',' | b';' | b'\t'] | b"\xef\xbb\xbf")
            }
        }
    }
    (!is_quoted).then_some(text.len())
}

/// The length of the whole records at the start of `lines`.
pub fn complete_len(lines: &[u8]) -> usize {
    if memchr(b'"', lines).is_none() {
        return lines.len();
    }
    let mut len = 0;
    while let Some(record @ 1..) = record_len(&lines[len..]) {
        len += record;
    }
    len
}
