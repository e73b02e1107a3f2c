//! `java` and `python`: a heading with a time or a level, a message, and perhaps a stack trace.

mod heading;

use logweir_model::Boundary;
use logweir_model::trace::{exception, is_java_frame, is_python_heading};
use memchr::memmem;

use super::{Format, WEAK};
use crate::field::Field;
use crate::sink::FieldSink;
use crate::text::{first_line, lines};
use crate::{Level, Parsed};
use heading::Heading;

pub static JAVA: Format = Format {
    name: "java",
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
    | Field::Logger.bit()
    | Field::Thread.bit()
    | Field::Pid.bit()
    | Field::RequestId.bit();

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
    } else if is_python_heading(text)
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

#[derive(Clone, Copy, PartialEq)]
enum Language {
    Java,
    Python,
}

fn weight(event: &[u8], parsed: &Parsed, language: Language) -> usize {
    let has = |sign: &str| memmem::find(event, sign.as_bytes()).is_some();
    let logger = parsed.text(event, "logger").unwrap_or_default();
    let class = logger.rsplit(|byte| *byte == b'.').next().unwrap_or_default();
    let signs = if lines(event).any(is_java_frame) {
        Some(Language::Java)
    } else if has("Traceback (most") {
        Some(Language::Python)
    } else if parsed.level().is_none() {
        return 0;
    } else if logger.ends_with(b".py")
        || has("CRITICAL")
        || has("Thread::")
        || has("::DEBUG::")
        || has("::INFO::")
    {
        Some(Language::Python)
    } else if class.first().is_some_and(u8::is_ascii_uppercase)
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
