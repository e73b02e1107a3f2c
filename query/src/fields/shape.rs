//! An event's **shape**: what it says, with its numbers, ids and addresses as `<*>`. It is the value of `@pattern`, and
//! depends on the event alone. `patterns` joins shapes that differ in a few words.

use logweir_model::{uncoloured, visible_text};
use xxhash_rust::xxh3::xxh3_64;

use super::{MESSAGE, PATH, ParsedEvent, route};
use crate::limits::SHAPE_BYTES_MAX;

pub const VARIABLE: &str = "<*>";
/// Stands before the name of an exception that a message does not name.
pub const EXCEPTION_LABEL: &str = "[exception:";
/// What a shape is made from, in the order of [`Subject::values`].
pub const SUBJECT_FIELDS: [&str; 6] = [MESSAGE, "exception", "method", PATH, "status", "protocol"];
const EXCEPTION_BYTES_MAX: usize = 120;
const DATE_WORDS: [&str; 19] = [
    "Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun", "Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug",
    "Sep", "Oct", "Nov", "Dec",
];
const SIZE_WORDS: [&str; 10] = ["B", "kB", "KB", "MB", "GB", "TB", "KiB", "MiB", "GiB", "TiB"];

pub struct Subject<'a> {
    pub values: [Option<&'a [u8]>; SUBJECT_FIELDS.len()],
    /// Stands in for a missing message.
    pub text: &'a [u8],
    pub is_sql: bool,
}

/// Whether an event with these of the [`SUBJECT_FIELDS`] is shown as `GET /api/orders/* 500`.
pub fn is_request([message, _, _, path, status, protocol]: [bool; SUBJECT_FIELDS.len()]) -> bool {
    path && status && (protocol || !message)
}

pub fn write_of_event(event: ParsedEvent<'_>, out: &mut Vec<u8>) {
    let mut scratches: [Vec<u8>; SUBJECT_FIELDS.len()] = Default::default();
    let mut names = SUBJECT_FIELDS.iter();
    let values =
        scratches.each_mut().map(|scratch| Some(event.parsed.get(event.bytes, names.next()?)?.text(scratch)));
    Subject {
        values,
        text: visible_text(event.parser.body(event.bytes)),
        is_sql: event.parser.is_of_database(),
    }
    .write(out);
}

impl Subject<'_> {
    pub fn write(&self, out: &mut Vec<u8>) {
        let [message, exception, method, path, status, _] = self.values;
        let mut shape = match is_request(self.values.map(|value| value.is_some())) {
            true => of_request(method.unwrap_or(b"-"), path.unwrap_or_default(), status.unwrap_or_default()),
            false => of_message(message.unwrap_or(self.text), self.is_sql),
        };
        if let Some(name) = exception.map(exception_name).filter(|name| !shape.contains(name.as_str())) {
            shape = format!("{shape} {EXCEPTION_LABEL} {name}]");
        }
        out.extend_from_slice(shape.trim_start().as_bytes());
    }
}

fn of_request(method: &[u8], path: &[u8], status: &[u8]) -> String {
    let mut route = Vec::new();
    route::write(path, &mut route);
    let word = |text: &[u8]| one_word(&text[..text.len().min(SHAPE_BYTES_MAX / 3)]);
    [word(method), word(&route), word(status)].join(" ")
}

/// Without what would part it, or pass for a wildcard.
fn one_word(text: &[u8]) -> String {
    let word =
        String::from_utf8_lossy(text).replace(|c: char| c.is_whitespace() || c.is_control() || c == '<', "_");
    if word.is_empty() { "-".into() } else { word }
}

fn first_line(text: &[u8]) -> &[u8] {
    let text = text.trim_ascii_start();
    &text[..memchr::memchr(b'\n', text).unwrap_or(text.len())]
}

/// Some programs put a whole trace into the field.
fn exception_name(exception: &[u8]) -> String {
    let last_line = exception.trim_ascii_end().rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
    let line = if exception.starts_with(b"Traceback") { last_line } else { first_line(exception) };
    let name = line.split(|byte| b": ".contains(byte)).next().unwrap_or_default();
    one_word(&name[..name.len().min(EXCEPTION_BYTES_MAX)])
}

/// A message's later lines are a trace or a dump, but a statement's belong to it.
fn of_message(message: &[u8], is_sql: bool) -> String {
    let message = uncoloured(message);
    let mut masked = Vec::new();
    mask_words(if is_sql { &message } else { first_line(&message) }, &mut masked);
    masked.truncate(SHAPE_BYTES_MAX);
    let masked = String::from_utf8_lossy(&masked);
    if is_sql { tidied(&without_strings(&masked)) } else { tidied(&masked) }
}

/// What a byte is in a word.
const IN_WORD: u8 = 1;
const VARIES: u8 = 2;
const NOT_HEX: u8 = 4;

/// Chinese and Japanese have no spaces, so their characters are no part of a word: a number among them is masked alone.
const CLASSES: [u8; 256] = {
    let mut classes = [0; 256];
    let mut byte = 0;
    while byte < classes.len() {
        classes[byte] = match byte as u8 {
            b'0'..=b'9' | b'@' => IN_WORD | VARIES,
            b'a'..=b'f' | b'A'..=b'F' => IN_WORD,
            b'g'..=b'z' | b'G'..=b'Z' | b'_' | b'%' | b'+' | b'-' | 0xc0..=0xe1 => IN_WORD | NOT_HEX,
            _ => 0,
        };
        byte += 1;
    }
    classes
};

/// The length of the word that starts the text, which may be 0, and whether it is a variable.
#[inline]
fn first_word(text: &[u8]) -> (usize, bool) {
    let (mut len, mut seen) = (0, 0);
    while let Some(&byte) = text.get(len) {
        seen |= match (CLASSES[usize::from(byte)], byte) {
            (0, b'.')
                if len > 0 && text.get(len + 1).is_some_and(|&next| CLASSES[usize::from(next)] != 0) =>
            {
                NOT_HEX
            }
            (0, 0x80..=0xbf) if len > 0 => NOT_HEX,
            (0, _) => break,
            (class, _) => class,
        };
        len += 1;
    }
    let is_variable = match seen & VARIES {
        0 => &text[..len] == b"_" || (len >= 8 && seen & NOT_HEX == 0),
        _ => !names_an_exception(&text[..len]),
    };
    (len, is_variable)
}

pub fn names_an_exception(word: &[u8]) -> bool {
    [&b"Exception"[..], b"Error"].iter().any(|end| word.len() > end.len() && word.ends_with(end))
}

/// It stops soon after [`SHAPE_BYTES_MAX`].
fn mask_words(mut text: &[u8], out: &mut Vec<u8>) {
    while !text.is_empty() && out.len() <= SHAPE_BYTES_MAX {
        let (len, is_variable) = first_word(text);
        let piece;
        (piece, text) = text.split_at(len.max(1));
        out.extend_from_slice(if is_variable { VARIABLE.as_bytes() } else { piece });
    }
}

/// Two pieces of a message's stored bytes that have the same kind give the message the same shape. One variable is 0.
pub fn kind_of(value: &[u8], scratch: &mut Vec<u8>) -> u64 {
    if first_word(value) == (value.len(), true) {
        return 0;
    }
    // An escape may stand for any character. One at the end is of the quote or the line end that follows.
    let body = value.strip_suffix(b"\\n").or(value.strip_suffix(b"\\")).unwrap_or(value);
    if memchr::memchr2(b'\\', 0x1b, body).is_some() {
        return xxh3_64(value);
    }
    scratch.clear();
    mask_words(body, scratch);
    scratch.extend_from_slice(&value[body.len()..]);
    xxh3_64(scratch)
}

fn without_strings(sql: &str) -> String {
    let pieces = sql.split('\'').zip([false, true].into_iter().cycle());
    Vec::from_iter(pieces.map(|(piece, is_quoted)| if is_quoted { VARIABLE } else { piece }))
        .join("'")
        .replace("'<*>'", VARIABLE)
}

/// Leaves one space between words, and one `<*>` for a date, a size, an address with its port, or a list.
fn tidied(masked: &str) -> String {
    let words = Vec::from_iter(
        masked.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty()),
    );
    let is_date_word = |word: &str| DATE_WORDS.contains(&word.trim_end_matches(','));
    let mut shape = String::with_capacity(masked.len());
    for (place, word) in words.iter().enumerate() {
        let is_in_date = || {
            words[place..]
                .iter()
                .take(3)
                .find(|word| !is_date_word(word))
                .is_some_and(|word| word.starts_with(VARIABLE))
        };
        if is_date_word(word) && is_in_date() {
            continue;
        }
        let unit = word.trim_end_matches(|c: char| c.is_ascii_punctuation());
        if shape.ends_with(VARIABLE) && SIZE_WORDS.contains(&unit) {
            shape.push_str(&word[unit.len()..]);
            continue;
        }
        shape.extend((!shape.is_empty()).then_some(' '));
        for (piece, number) in word.split(VARIABLE).zip(0..) {
            let before = shape.trim_end_matches([' ', ',', ':', '/']);
            match number {
                0 => {}
                _ if before.ends_with(VARIABLE) => shape.truncate(before.len()),
                _ => shape.push_str(VARIABLE),
            }
            shape.push_str(piece);
        }
    }
    shape
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shape(values: [&str; 6], is_sql: bool) -> String {
        let mut out = Vec::new();
        let values = values.map(|value| Some(value.as_bytes()).filter(|value| !value.is_empty()));
        Subject { values, text: b"no message 1", is_sql }.write(&mut out);
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn what_varies_is_masked() {
        let check = |message, expected| assert_eq!(shape([message, "", "", "", "", ""], false), expected);
        check("paid  user_id=39 in 12.5ms.\n\tat Pay.java:3", "paid user_id=<*> in <*>.");
        check("from 10.0.0.1:22 at Sun Jun 17 20:55:06 2005 to ann@b.c", "from <*> at <*> to <*>");
        check("ids [1, 2, 3] took (1.5 KB), May be", "ids [<*>] took (<*>), May be");
        check("GET /api/orders/17/items \x1b[31mfailed\x1b[0m", "GET /api/orders/<*>/items failed");
        check("用户123登录失败 é1 <_>", "用户<*>登录失败 <*> <<*>>");
        check("S3Exception: deadbeef", "S3Exception: <*>");
        check("", "no message <*>");
    }

    #[test]
    fn statements_requests_and_exceptions_keep_what_tells_them_apart() {
        let statement = "statement: SELECT *\n  FROM t WHERE a IN ('it is', 'b') AND n = 2";
        assert_eq!(
            shape([statement, "", "", "", "", ""], true),
            "statement: SELECT * FROM t WHERE a IN (<*>) AND n = <*>"
        );
        assert_eq!(shape(["", "", "GET", "/a b/17", "500", ""], false), "GET /a_b/* 500");
        assert_eq!(shape(["timed out", "", "GET", "/a", "504", ""], false), "timed out");
        assert_eq!(
            shape(["failed", "psycopg2.Full", "", "", "", ""], false),
            "failed [exception: psycopg2.Full]"
        );
        assert_eq!(shape(["KeyError: x", "KeyError", "", "", "", ""], false), "KeyError: x");
    }
}
