//! Syslog as files hold it: RFC 3164 with or without a priority, the same with ISO times, and RFC 5424.
//!
//! ```text
//! [<priority>]time [host] [program[[pid]]:] message
//! [<priority>1 ]time host program pid msgid structured-data message
//! ```

use logweir_model::Boundary;
use logweir_model::trace::without_octet_count;

use super::{Format, Keys, STRONG, sshd};
use crate::field::Field;
use crate::sink::FieldSink;
use crate::text::{Quoted, cut, is_digits, take_until, take_while, word};
use crate::{Level, Parsed, Value};

pub static FORMAT: Format = Format {
    name: "syslog",
    keys: Keys::Open(&["level", "message", "host", "program", "pid", "facility", "msgid"]),
    boundary: Boundary::Dated,
    parse: |text, sink| read(text, sink).is_some(),
    weight,
    tallied: &["level", "program", "host"],
    verbatim: &["host", "program", "message"],
    ..Format::BASE
};

const FACILITIES: [&str; 24] = [
    "kern", "user", "mail", "daemon", "auth", "syslog", "lpr", "news", "uucp", "cron", "authpriv", "ftp",
    "ntp", "audit", "alert", "clock", "local0", "local1", "local2", "local3", "local4", "local5", "local6",
    "local7",
];

#[derive(Default)]
pub struct Line<'a> {
    pub host: &'a [u8],
    pub program: &'a [u8],
    pid: &'a [u8],
    pub message: &'a [u8],
}

fn weight(event: &[u8], parsed: &Parsed) -> usize {
    let text = |name| parsed.text(event, name);
    let is_level = |name| text(name).is_some_and(|text| Level::parse(text).is_some());
    let is_iso = event.iter().take(8).filter(|byte| byte.is_ascii_digit()).count() >= 4;
    match (text("facility"), text("host"), text("program")) {
        (Some(_), ..) => STRONG,
        // Applications write `time LEVEL name:` and `time name LEVEL:`.
        _ if is_level("host") || is_level("program") => 0,
        (_, Some(_), Some(_)) if !is_iso || parsed.get(event, "pid").is_some() => STRONG,
        (_, Some(_), Some(_)) if event.iter().take(14).any(|byte| *byte == b'T') => STRONG,
        (_, None, None) => 0,
        _ if event[0].is_ascii_alphabetic() && parsed.time_us().is_some() => 1,
        _ => 0,
    }
}

/// Adds the fields of a syslog line, and returns the parts that other formats read further.
#[inline]
pub fn read<'a>(text: &'a [u8], sink: &mut FieldSink<'_>) -> Option<Line<'a>> {
    let text = without_octet_count(text);
    let (priority, text) = priority(text).map_or((None, text), |(priority, rest)| (Some(priority), rest));
    let versioned = priority.and(text.strip_prefix(b"1 "));
    let rest = match versioned {
        Some([b'-', rest @ ..]) => rest,
        _ => {
            let (stamp, rest) = sink.times.scan(versioned.unwrap_or(text))?;
            sink.stamp = Some(Some(stamp).filter(|stamp| stamp.day != 0)?);
            rest
        }
    };
    priority.into_iter().for_each(|priority| read_priority(priority, sink));
    let line = match rest {
        [b':', message @ ..] => Line { message: message.trim_ascii_start(), ..Line::default() },
        [b' ', rest @ ..] if sink.stamp.is_none_or(|stamp| stamp.offset_s.is_some()) => {
            structured(rest, sink).unwrap_or_else(|| traditional(rest, priority.is_some(), sink))
        }
        [b' ', rest @ ..] => traditional(rest, priority.is_some(), sink),
        _ => return None,
    };
    sink.present(Field::Host, line.host);
    sink.present(Field::Program, line.program);
    sink.typed(Field::Pid, line.pid);
    read_message(line.message, sink);
    sshd::read(line.program, line.message, sink);
    Some(line)
}

/// A priority and then any text, as much network gear sends.
pub fn read_headless(text: &[u8], sink: &mut FieldSink<'_>) -> bool {
    let Some((priority, message)) = priority(text) else { return false };
    read_priority(priority, sink);
    read_message(message, sink);
    true
}

#[inline]
fn read_priority(priority: u8, sink: &mut FieldSink<'_>) {
    sink.level(Level::of_syslog(priority % 8), b"");
    sink.text(Field::Facility, FACILITIES[usize::from(priority / 8)].as_bytes());
}

#[inline]
pub fn read_message(message: &[u8], sink: &mut FieldSink<'_>) {
    sink.text(Field::Message, message);
    if let Some((level, source)) = opening_level(message) {
        sink.level(level, source);
    }
}

#[inline]
fn priority(text: &[u8]) -> Option<(u8, &[u8])> {
    let (digits, [b'>', rest @ ..]) = take_while(text.strip_prefix(b"<")?, |byte| byte.is_ascii_digit())
    else {
        return None;
    };
    Some((crate::value::parse(digits).filter(|priority| *priority < 192)?, rest))
}

#[inline]
fn traditional<'a>(text: &'a [u8], forwarded: bool, sink: &mut FieldSink<'_>) -> Line<'a> {
    let (mut host, rest) = take_until(text.trim_ascii_start(), *b" \r\n");
    let mut rest = rest.strip_prefix(b" ").unwrap_or(rest);
    if let Some(line) = host.ends_with(b":").then(|| tagged(text.trim_ascii_start())).flatten() {
        return line;
    }
    // BusyBox writes `daemon.info` after the host, or in its place.
    if read_selector(host, sink) {
        host = b"";
    } else if let Some(line) = tagged(rest) {
        return Line { host, ..line };
    } else if read_selector(word(rest).0, sink) {
        rest = word(rest).1;
    }
    let line = tagged(rest).unwrap_or_else(|| {
        let (program, message) = if forwarded { word(rest) } else { (&[][..], rest) };
        Line { program, message, ..Line::default() }
    });
    Line { host, ..line }
}

#[inline]
fn read_selector(text: &[u8], sink: &mut FieldSink<'_>) -> bool {
    let (facility, [b'.', severity @ ..]) = take_until(text, [b'.']) else { return false };
    let level = Level::parse(severity).filter(|_| FACILITIES.iter().any(|name| name.as_bytes() == facility));
    level
        .inspect(|level| sink.level(*level, severity))
        .inspect(|_| sink.text(Field::Facility, facility))
        .is_some()
}

/// `program[pid]: message`, `program: message` or `program[pid] message`
#[inline]
fn tagged(text: &[u8]) -> Option<Line<'_>> {
    let (program, rest) = take_until(text, *b" [:\n");
    let (pid, rest) = match rest {
        _ if program.is_empty() => return None,
        [b'[', rest @ ..] => {
            let (pid, [b']', rest @ ..]) = take_while(rest, |byte| byte != b']' && byte != b' ') else {
                return None;
            };
            (pid, rest.strip_prefix(b":").unwrap_or(rest))
        }
        [b':', b':', ..] => return None,
        [b':', rest @ ..] => (&[][..], rest),
        _ => return None,
    };
    Some(Line { host: b"", program, pid, message: rest.trim_ascii_start() })
}

/// RFC 5424, after its time.
fn structured<'a>(text: &'a [u8], sink: &mut FieldSink<'_>) -> Option<Line<'a>> {
    let (host, rest) = word(text);
    let (program, rest) = word(rest);
    if program.ends_with(b":") || program.ends_with(b"]") {
        return None;
    }
    let (pid, rest) = word(rest);
    let (msgid, data) = word(rest);
    let rest = match data {
        [b'-', rest @ ..] if pid == b"-" || msgid == b"-" || is_digits(pid) => rest,
        [b'[', ..] => {
            let rest = elements(data, |_, _, _| {})?;
            elements(data, |name, string, source| {
                if let Some(level) = (name == b"level").then(|| Level::parse(string.raw)).flatten() {
                    sink.level(level, source);
                }
                // The header's fields come later, and must not be hidden.
                if ![&b"host"[..], b"program", b"pid", b"message"].contains(&name) && sink.offer(name) {
                    sink.unescaped(string, |sink, text| sink.add_offered(name, Value::infer(text), source));
                }
            });
            rest
        }
        _ => return None,
    };
    sink.present(Field::Msgid, msgid);
    Some(Line { host, program, pid, message: crate::text::trimmed(rest.trim_ascii_start()) })
}

/// Reads `[id name="value" ...]...`, and returns what follows.
fn elements(mut text: &[u8], mut each: impl FnMut(&[u8], Quoted<'_>, &[u8])) -> Option<&[u8]> {
    while let [b'[', element @ ..] = text {
        let mut rest = take_while(element, |byte| byte != b' ' && byte != b']').1;
        while let [b' ', parameter @ ..] = rest {
            let (name, value) = cut(parameter, b'=')?;
            let string;
            (string, rest) = Quoted::scan(value.strip_prefix(b"\"")?)?;
            each(name, string, string.raw);
        }
        text = rest.strip_prefix(b"]")?;
    }
    Some(text)
}

/// `warning: ...`, `ERROR ...`, `[error] ...`, `<info> ...` or `level=info ...`
#[inline]
pub fn opening_level(message: &[u8]) -> Option<(Level, &[u8])> {
    let inner = match message {
        [b'[' | b'<', rest @ ..] => rest,
        _ => message.strip_prefix(b"level=").unwrap_or(message),
    };
    let (name, rest) = take_while(inner, |byte| byte.is_ascii_alphabetic());
    let is_marked = match rest {
        [b':' | b']' | b'>', ..] => true,
        [] | [b' ', ..] => inner.len() < message.len() || name.last().is_some_and(u8::is_ascii_uppercase),
        _ => false,
    };
    Some((is_marked.then(|| Level::parse(name))??, name))
}
