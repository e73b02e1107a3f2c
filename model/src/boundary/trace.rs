//! The lines of stack traces.

use serde::{Deserialize, Serialize};

use super::heading::is_dated;
pub use super::heading::{without_colours, without_octet_count};
use super::is_unindented;

const PYTHON_HEADING: &[u8] = b"Traceback (most recent call last)";
const JAVA_UNCAUGHT: &[u8] = b"Exception in thread \"";
pub(super) const QUERY_TIME: &[u8] = b"# Time: ";

/// All that the rules need to know of the line before the one that they judge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LineKind {
    Dated,
    JavaFrame,
    /// A class with its package, or any class after `Caused by: `.
    JavaException,
    /// A class without a package, as on the last line of a traceback.
    PythonException,
    /// The first line of an entry in MySQL's slow log.
    QueryTime,
    Other,
}

impl LineKind {
    pub(super) fn of(line: &[u8]) -> LineKind {
        let cause = line.strip_prefix(b"Caused by: ");
        match exception(cause.unwrap_or(line)) {
            Some(name) if cause.is_some() || name.contains(&b'.') => LineKind::JavaException,
            Some(_) => LineKind::PythonException,
            None if is_java_frame(line) => LineKind::JavaFrame,
            None if line.starts_with(QUERY_TIME) => LineKind::QueryTime,
            None if is_dated(line) => LineKind::Dated,
            None => LineKind::Other,
        }
    }
}

/// Whether `line` opens a trace that no message introduces.
pub(super) fn starts(previous: impl Fn() -> LineKind, line: &[u8]) -> bool {
    if !is_unindented(line) {
        return false;
    }
    if is_python_heading(line) {
        return !matches!(previous(), LineKind::Dated | LineKind::Other);
    }
    // A Java exception's own text may name another on its next line; Python's last line ends its trace.
    line.starts_with(JAVA_UNCAUGHT)
        || is_go_panic(line)
        || exception(line).is_some_and(|name| name.contains(&b'.'))
            && matches!(previous(), LineKind::JavaFrame | LineKind::PythonException)
}

pub fn is_python_heading(line: &[u8]) -> bool {
    line.starts_with(PYTHON_HEADING)
}

/// Whether `line` opens with a time or a level.
pub fn opens_message(line: &[u8]) -> bool {
    super::heading::starts(|| LineKind::Other, line)
}

/// The first line of what a Go program writes as it dies.
pub fn is_go_panic(line: &[u8]) -> bool {
    line.starts_with(b"panic: ") || line.starts_with(b"fatal error: ")
}

/// `at a.B.c(B.java:1)` or `... 3 more`, indented or not.
pub fn is_java_frame(line: &[u8]) -> bool {
    match line.trim_ascii() {
        [b'a', b't', b' ', .., b')' | b']'] => true,
        line => line.starts_with(b"... ") && (line.ends_with(b" more") || line.ends_with(b" omitted")),
    }
}

/// The class that an unindented line names, as in `java.io.IOException: closed` or `KeyError: 'a'`.
pub fn exception(line: &[u8]) -> Option<&[u8]> {
    let line = match line.strip_prefix(JAVA_UNCAUGHT) {
        Some(thread) => thread.get(memchr::memchr(b'"', thread)? + 2..)?,
        None => line,
    };
    let is_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"._$".contains(byte);
    let (name, rest) = line.split_at(line.iter().take_while(is_name).count());
    let endings: [&[u8]; 7] =
        [b"Exception", b"Error", b"error", b"Throwable", b"Interrupt", b"Exit", b"Timeout"];
    let is_class =
        name != b"error" && name != b"Error" && endings.iter().any(|ending| name.ends_with(ending));
    (is_class && matches!(rest.trim_ascii_end(), [] | [b':', ..])).then_some(name)
}
