//! `java` and `python`: a heading with a time or a level, a message, and perhaps a stack trace.

mod heading;

use logweir_model::Boundary;
use logweir_model::trace::{exception, is_go_panic, is_java_frame, is_python_heading};
use memchr::memmem;

use super::{Format, Keys, WEAK};
use crate::field::Field;
use crate::sink::FieldSink;
use crate::text::{first_line, lines};
use crate::{Level, Parsed};
use heading::Heading;

pub static JAVA: Format = Format {
    name: "java",
    keys: Keys::Fixed(&["level", "message", "logger", "thread", "pid", "exception"]),
    boundary: Boundary::Trace,
    parse,
    weight: |event, parsed| weight(event, parsed, Language::Java),
    tallied: &["level"],
    verbatim: &["request_id"],
    ..Format::BASE
};

pub static PYTHON: Format =
    Format { name: "python", weight: |event, parsed| weight(event, parsed, Language::Python), ..JAVA };

const DETAIL_BITS: u64 = Field::Message.bit()
    | Field::Exception.bit()
    | Field::Logger.bit()
    | Field::Thread.bit()
    | Field::Pid.bit()
    | Field::RequestId.bit()
    | Field::TraceId.bit()
    | Field::SpanId.bit();

pub fn parse(text: &[u8], sink: &mut FieldSink<'_>) -> bool {
    let mut heading = Heading { rest: text, ..Heading::default() };
    heading.read_to_level(sink);
    if heading.level.is_some() {
        if heading.stamp.is_none() || sink.wants_any(DETAIL_BITS) {
            heading.read_after_level(sink);
            heading.read_closing_logger(text);
        }
    } else if heading.stamp.is_some() {
        heading.read_second_line();
    } else if is_go_panic(text) {
        heading.level = Some((Level::Fatal, b""));
    } else if is_python_heading(text)
        || lines(text).skip(1).any(is_indented_frame)
        || exception(first_line(text)).is_some()
        || is_java_frame(first_line(text))
    {
        heading.level = Some((Level::Error, b""));
    } else {
        return false;
    }
    sink.stamp = heading.stamp;
    if let Some((level, source)) = heading.level {
        sink.level(level, source);
    }
    sink.text(Field::Thread, heading.thread);
    sink.typed(Field::Pid, heading.pid);
    sink.text(Field::Logger, heading.logger);
    sink.text(Field::RequestId, heading.request_id);
    sink.text(Field::TraceId, heading.trace_id);
    sink.text(Field::SpanId, heading.span_id);
    sink.text(Field::Message, heading.rest);
    if sink.wants(Field::Exception) {
        // Java names the outermost exception first, and Python last.
        let mut names = lines(heading.rest).filter_map(exception);
        let first = names.next();
        let last = first.filter(|_| lines(heading.rest).any(is_python_heading)).and_then(|_| names.last());
        sink.text(Field::Exception, last.or(first).unwrap_or_default());
    }
    true
}

/// As Java, Node and .NET write them.
fn is_indented_frame(line: &[u8]) -> bool {
    line[0].is_ascii_whitespace() && line.trim_ascii_start().starts_with(b"at ")
}

#[derive(Clone, Copy, PartialEq)]
enum Language {
    Java,
    Python,
}

fn weight(event: &[u8], parsed: &Parsed, language: Language) -> usize {
    let has = |sign: &str| memmem::find(event, sign.as_bytes()).is_some();
    let logger = parsed.text(event, "logger").unwrap_or_default();
    let is_class = |name: &[u8]| matches!(name.rsplit(|byte| *byte == b'.').next(), Some([b'A'..=b'Z', ..]));
    let signs = if is_java_frame(event) || exception(event).is_some_and(|class| class.starts_with(b"java.")) {
        Some(Language::Java)
    } else if has("Traceback (most") {
        Some(Language::Python)
    } else if parsed.level().is_none() {
        // The first line of java.util.logging ends in a class and a method.
        let mut words = parsed.text(event, "message").unwrap_or_default().split(|byte| *byte == b' ');
        let is_source = matches!([words.next(), words.next(), words.next()], [Some(name), Some(_), None] if name.contains(&b'.') && is_class(name));
        return usize::from(is_source && language == Language::Java);
    } else if logger.ends_with(b".py")
        || has("CRITICAL")
        || has("Thread::")
        || has("::DEBUG::")
        || has("::INFO::")
    {
        Some(Language::Python)
    } else if is_class(logger)
        || ["com.", "org.", "io.", "net."].iter().any(|start| logger.starts_with(start.as_bytes()))
        || parsed.get(event, "thread").is_some() && !has("Process") && !has("MainThread")
        || has("WARN ")
    {
        Some(Language::Java)
    } else {
        None
    };
    WEAK + usize::from(signs == Some(language))
}
