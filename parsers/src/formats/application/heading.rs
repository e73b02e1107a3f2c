//! What precedes an application's message. Every project orders it differently, so its parts are known by
//! their look, not their place.

use logweir_model::trace::{exception, without_colours};

use crate::Level;
use crate::sink::FieldSink;
use crate::text::{cut, first_line, is_digits, take_while};
use crate::time::WrittenTime;

const PARTS_BEFORE_LEVEL_MAX: usize = 7;
const WORDS_BEFORE_LEVEL_MAX: usize = 3;
const PARTS_AFTER_LEVEL_MAX: usize = 7;
const BRACKET_BYTES_MAX: usize = 300;

#[derive(Clone, Copy, Default)]
pub struct Heading<'a> {
    pub stamp: Option<WrittenTime>,
    pub level: Option<(Level, &'a [u8])>,
    pub thread: &'a [u8],
    pub pid: &'a [u8],
    pub logger: &'a [u8],
    pub request_id: &'a [u8],
    pub trace_id: &'a [u8],
    pub span_id: &'a [u8],
    /// What has not been read yet, and in the end the message.
    pub rest: &'a [u8],
}

impl<'a> Heading<'a> {
    /// Without a level, only a time at the very start is taken.
    #[inline]
    pub fn read_to_level(&mut self, sink: &FieldSink<'_>) {
        if let [letter @ (b'I' | b'W' | b'E' | b'F'), rest @ ..] = self.rest
            && let Some((stamp, rest)) = WrittenTime::scan_glog(rest)
        {
            return self.read_glog(*letter, stamp, rest);
        }
        self.rest = without_colours(self.rest);
        self.take_time(sink);
        let start = *self;
        let mut words = 0;
        for part in 0..PARTS_BEFORE_LEVEL_MAX {
            self.rest = skip_separators(self.rest);
            if self.stamp.is_none() && part > 0 && self.take_time(sink) {
                continue;
            }
            if let Some((inner, rest)) = bracketed(self.rest) {
                self.rest = rest;
                // Celery writes `[time: INFO/MainProcess]`.
                let (name, process) = cut(inner, b'/').unwrap_or((inner, b""));
                match Level::parse(name) {
                    Some(level) => {
                        self.level = Some((level, name));
                        self.thread = or(self.thread, process);
                    }
                    None => self.note_bracket(inner),
                }
            } else {
                let (word, rest) = token(self.rest);
                let (name, process) = word
                    .iter()
                    .position(|byte| *byte == b'/')
                    .map_or((word, &[][..]), |at| (&word[..at], &word[at + 1..]));
                // In running text, `error` is only a word.
                let stands_out = name.last().is_some_and(u8::is_ascii_uppercase)
                    || part == 0
                        && self.stamp.is_some()
                        && !matches!(rest, [b' ', b'a'..=b'z', ..])
                        && !opens_with_level(rest);
                match stands_out.then(|| Level::parse(name)).flatten() {
                    Some(level) => {
                        self.level = Some((level, name));
                        self.thread = or(self.thread, process);
                    }
                    None if word.is_empty() || words == WORDS_BEFORE_LEVEL_MAX => break,
                    None if is_digits(word) => self.pid = or(self.pid, word),
                    None if rest.starts_with(b"::") && self.stamp.is_none() => self.thread = word,
                    None if self.stamp.is_none() && rest.starts_with(b" ") && !opens_with_mark(rest) => break,
                    None => {
                        self.logger = or(self.logger, word);
                        words += 1;
                    }
                }
                self.rest = rest;
            }
            if self.level.is_some() {
                return;
            }
        }
        *self = Heading { rest: skip_separators(start.rest), ..start };
    }

    /// `I0102 03:04:05.678901 123 file.go:45] message`
    fn read_glog(&mut self, letter: u8, stamp: WrittenTime, rest: &'a [u8]) {
        let (thread, rest) = token(rest.trim_ascii_start());
        let (logger, rest) = cut(rest, b']').unwrap_or((b"", rest));
        let level = Level::of_value(&[letter]).map(|level| (level, &self.rest[..1]));
        *self = Heading { stamp: Some(stamp), level, thread, logger: logger.trim_ascii(), rest, ..*self };
    }

    /// Takes only what cannot be the message's own first word.
    pub fn read_after_level(&mut self, sink: &FieldSink<'_>) {
        for _ in 0..PARTS_AFTER_LEVEL_MAX {
            let before = self.rest;
            self.rest = skip_separators(before);
            let gap = &before[..before.len() - self.rest.len()];
            if self.stamp.is_none() && self.take_time(sink) {
                continue;
            }
            // After the logger, or after a dash or colon that closes the heading, the message begins.
            let is_closed = gap.ends_with(b"- ") && !gap.ends_with(b"--- ") || gap.ends_with(b": ");
            if let Some((inner, rest)) = bracketed(self.rest) {
                let is_context =
                    inner == b"-" || inner.starts_with(b"req-") || inner.starts_with(b"None req-");
                let is_thread = !is_closed && self.logger.is_empty() && matches!(rest, [b' ' | b'[', ..]);
                if is_context {
                    self.request_id = inner
                        .split(|byte| *byte == b' ')
                        .find(|id| id.starts_with(b"req-"))
                        .unwrap_or_default();
                } else if is_thread {
                    self.note_bracket(inner);
                } else {
                    return;
                }
                self.rest = rest;
                continue;
            }
            let (word, rest) = token(self.rest);
            let is_tight = matches!(gap, b":" | b"::") && matches!(rest, [b':', next, ..] if *next != b' ');
            let marked = rest.trim_ascii_start();
            let is_marked = rest.len() > marked.len() && matches!(marked, [b'-' | b':' | b'|', b' ', ..]);
            if is_digits(word) && (marked.starts_with(b"--- ") || is_tight && gap == b"::") {
                self.pid = if is_tight { self.pid } else { word };
            } else if is_tight && gap == b"::" {
                self.logger = word;
            } else if self.logger.is_empty()
                && !word.is_empty()
                && (is_tight || is_marked || !is_closed && (is_dotted(word, rest) || is_class(word, rest)))
            {
                self.logger = word;
                // `Foo.java:12 - message`
                if let [b':', number @ ..] = rest
                    && let ([_, ..], rest @ [b' ', ..]) = take_while(number, |byte| byte.is_ascii_digit())
                    && !is_tight
                {
                    self.rest = rest;
                    continue;
                }
            } else {
                return;
            }
            self.rest = rest;
        }
        self.rest = skip_separators(self.rest);
    }

    /// Kafka writes `[time] LEVEL message (logger)`.
    pub fn read_closing_logger(&mut self, text: &'a [u8]) {
        if let (Some((_, level)), [b'[', .., b')']) = (self.level, first_line(text))
            && let line = first_line(text)
            && let Some(open) = memchr::memrchr(b'(', line)
            && let logger = &line[open + 1..line.len() - 1]
            && line[..open].ends_with(b" ")
            && token(logger).1.is_empty()
            && is_dotted(logger, b" ")
        {
            let end = level.as_ptr().addr() - text.as_ptr().addr() + level.len();
            if text[..end - level.len()].ends_with(b"] ") {
                self.logger = logger;
                self.thread = b"";
                self.rest = text[end..].trim_ascii_start();
            }
        }
    }

    /// java.util.logging writes `time class method`, and then `LEVEL: message`.
    pub fn read_second_line(&mut self) {
        if let Some((source, second)) = cut(self.rest, b'\n')
            && let (name, [b':', b' ', message @ ..]) =
                take_while(second.trim_ascii_start(), |byte| byte.is_ascii_uppercase())
            && let Some(level) = Level::parse(name)
        {
            self.level = Some((level, name));
            self.logger = token(source).0;
            self.rest = message;
        }
    }

    #[inline]
    fn take_time(&mut self, sink: &FieldSink<'_>) -> bool {
        let Some((stamp, rest)) = sink.times.scan(self.rest.strip_prefix(b"[").unwrap_or(self.rest)) else {
            return false;
        };
        self.stamp = Some(stamp);
        self.rest = rest;
        true
    }

    fn note_bracket(&mut self, inner: &'a [u8]) {
        if is_digits(inner) {
            self.pid = or(self.pid, inner);
        } else if let Some((trace_id, span_id)) = trace_ids(inner) {
            self.trace_id = trace_id;
            self.span_id = span_id;
        } else {
            // Spring Boot names the application first, and then the thread.
            match token(inner) {
                (name, b"") if name.contains(&b'.') && !name.contains(&b'-') => {
                    self.logger = or(self.logger, name)
                }
                _ if self.thread.is_empty() || !self.pid.is_empty() => self.thread = inner,
                _ => {}
            }
        }
    }
}

fn or<'a>(first: &'a [u8], second: &'a [u8]) -> &'a [u8] {
    if first.is_empty() { second } else { first }
}

/// Spring Boot's `TRACE-SPAN` and Sleuth's `application,TRACE,SPAN`. Both are blank outside a request.
fn trace_ids(inner: &[u8]) -> Option<(&[u8], &[u8])> {
    let ids = cut(inner, b',').map_or(inner, |(_, ids)| ids);
    let mut parts = ids.split(|byte| matches!(byte, b'-' | b','));
    let (trace_id, span_id) = (parts.next()?, parts.next().unwrap_or_default());
    let is_id = |id: &[u8]| matches!(id.len(), 16 | 32) && id.iter().all(u8::is_ascii_hexdigit);
    (is_id(trace_id) && is_id(span_id) || trace_id.is_empty() && span_id.is_empty())
        .then_some((trace_id, span_id))
}

/// ` - ERROR - `, after which a word such as `config` or `alert` was a logger's name.
fn opens_with_level(text: &[u8]) -> bool {
    let (word, rest) = token(skip_separators(text));
    word.iter().all(u8::is_ascii_uppercase)
        && Level::parse(word).is_some()
        && matches!(rest.trim_ascii_start(), [b'-' | b'|' | b':', ..])
}

fn opens_with_mark(text: &[u8]) -> bool {
    matches!(text.trim_ascii_start(), [b'-' | b'|' | b'[' | b'0'..=b'9', ..])
}

#[inline]
fn token(text: &[u8]) -> (&[u8], &[u8]) {
    take_while(text, |byte| byte > b' ' && !matches!(byte, b':' | b'[' | b']' | b'|' | b','))
}

#[inline]
fn skip_separators(mut text: &[u8]) -> &[u8] {
    loop {
        text = match text {
            [b' ' | b'\t' | b':' | b'|' | b']' | b',', rest @ ..] | [b'-', b' ', rest @ ..] => rest,
            [b'-', b'-', b'-', b' ', rest @ ..] | [b'-', b'-', b' ', rest @ ..] => rest,
            [0x1b, ..] if without_colours(text).len() < text.len() => without_colours(text),
            _ => return text,
        };
    }
}

/// What is within the brackets at the start of `text`, which may hold more brackets, and what follows.
#[inline]
fn bracketed(text: &[u8]) -> Option<(&[u8], &[u8])> {
    // Airflow puts its source in braces.
    if let [b'{', rest @ ..] = text {
        return cut(&rest[..rest.len().min(BRACKET_BYTES_MAX)], b'}')
            .filter(|(inner, _)| {
                inner.last().is_some_and(u8::is_ascii_digit) && token(inner).0.ends_with(b".py")
            })
            .map(|(inner, _)| (token(inner).0, &rest[inner.len() + 1..]));
    }
    text.strip_prefix(b"[")?;
    let mut depth = 0;
    let end = text.iter().take(BRACKET_BYTES_MAX).take_while(|byte| **byte != b'\n').position(|byte| {
        depth += i32::from(*byte == b'[') - i32::from(*byte == b']');
        depth == 0
    })?;
    Some((text[1..end].trim_ascii(), &text[end + 1..]))
}

/// Whether `word` is like `a.b.C`, and more follows it.
fn is_dotted(word: &[u8], rest: &[u8]) -> bool {
    matches!(
        word,
        [b'a'..=b'z' | b'A'..=b'Z' | b'_', .., b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'$']
    ) && word.contains(&b'.')
        && word.iter().all(|byte| byte.is_ascii_alphanumeric() || b"._$".contains(byte))
        && matches!(rest, [] | [b' ' | b':' | b'[', ..])
}

/// Whether `word` is like the `SparkContext` of `SparkContext: message`.
fn is_class(word: &[u8], rest: &[u8]) -> bool {
    rest.starts_with(b": ")
        && matches!(word, [b'A'..=b'Z', .., b'a'..=b'z'])
        && word[1..].iter().any(u8::is_ascii_uppercase)
        && exception(word).is_none()
}
