//! The lines of Java's and Python's stack traces.

pub use super::heading::without_colours;

const PYTHON_HEADING: &[u8] = b"Traceback (most recent call last)";
const JAVA_UNCAUGHT: &[u8] = b"Exception in thread \"";

/// Whether `line` opens a trace that no message introduces.
pub(super) fn starts(previous: &[u8], line: &[u8]) -> bool {
    if line[0].is_ascii_whitespace() {
        return false;
    }
    let ends_trace = |line: &[u8]| is_java_frame(line) || exception(line).is_some();
    if is_python_heading(line) {
        return ends_trace(previous.strip_prefix(b"Caused by: ").unwrap_or(previous));
    }
    // A Java exception's own text may name another on its next line; Python's last line ends its trace.
    let is_python_end = |line| exception(line).is_some_and(|name| !name.contains(&b'.'));
    line.starts_with(JAVA_UNCAUGHT)
        || (is_java_frame(previous) || is_python_end(previous))
            && exception(line).is_some_and(|name| name.contains(&b'.'))
}

pub fn is_python_heading(line: &[u8]) -> bool {
    line.starts_with(PYTHON_HEADING)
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
