//! PostgreSQL's `stderr` log with any usual `log_line_prefix`, and its `csvlog`.

use std::sync::LazyLock;

use logweir_model::Boundary;
use regex::bytes::Regex;

use super::lines::{Lines, compile};
use super::{Format, Keys, STRONG, has};
use crate::Value;
use crate::csv::{self, CsvValue};
use crate::field::Field;
use crate::pairs::postgres_level;
use crate::sink::FieldSink;
use crate::text::{first_line, is_digits, take_while, word};

pub static FORMAT: Format = Format {
    name: "postgres",
    keys: Keys::Fixed(&[
        "level",
        "message",
        "severity",
        "pid",
        "user",
        "database",
        "application",
        "client",
        "code",
        "duration",
    ]),
    boundary: Boundary::Indented,
    parse,
    // Other programs write `ERROR:` and `WARNING:` too.
    weight: |line, parsed| match parsed.text(line, "severity") {
        Some(b"INFO" | b"NOTICE" | b"WARNING" | b"ERROR" | b"FATAL") => {
            (has(line, parsed, "pid") * STRONG).max(1)
        }
        _ => STRONG,
    },
    tallied: &["level"],
    ..Format::BASE
};

pub static CSV: Format = Format {
    name: "postgres-csv",
    keys: Keys::Open(&[
        "level",
        "message",
        "severity",
        "pid",
        "user",
        "database",
        "application",
        "client",
        "code",
        "duration",
        "statement",
        "detail",
        "hint",
        "context",
    ]),
    boundary: Boundary::Csv,
    parse: parse_csv,
    // A record of several lines does not parse from its first alone.
    sign: |line| {
        static START: LazyLock<Regex> =
            LazyLock::new(|| compile(r#"^\d{4}-[^,]+,[^,]*,[^,]*,\d+,[^,]*,[0-9a-f]+\.[0-9a-f]+,\d+,"#));
        usize::from(START.is_match(line)) * STRONG
    },
    tallied: &["level"],
    ..Format::BASE
};

const PREFIX_BYTES_MAX: usize = 500;
/// What `csvlog` writes, as far as version 13. An empty name is left out.
const COLUMNS: [&str; 24] = [
    "time",
    "user",
    "database",
    "pid",
    "client",
    "session",
    "",
    "command",
    "",
    "",
    "",
    "severity",
    "code",
    "message",
    "detail",
    "hint",
    "internal_query",
    "",
    "context",
    "statement",
    "",
    "location",
    "application",
    "backend",
];
/// Version 9.0 writes this many.
const COLUMNS_MIN: usize = 23;

static SEVERITY: LazyLock<Regex> = LazyLock::new(|| {
    compile(
        r"\b(?:DEBUG[1-5]?|LOG|INFO|NOTICE|WARNING|ERROR|FATAL|PANIC|DETAIL|HINT|STATEMENT|CONTEXT|QUERY|LOCATION):  ",
    )
});

/// The escapes of `log_line_prefix` come in any order, so each is known by its look.
static PREFIX_PARTS: [Lines; 5] = [
    Lines::new(&[r"\[(?<pid>\d+)(?:-\d+)?\]"], &[]),
    Lines::new(&[r"\buser=(?<user>[^ ,\[]*)", r"(?:^|[ :\]])(?<user>[^ :\[\]]+)@"], &[]),
    Lines::new(
        &[r"\b(?:db|database)=(?<database>[^ ,\[]*)", r"@(?<database>[^ :,/@\[\]]+)(?:[ :,/]|$)"],
        &[],
    ),
    Lines::new(&[r"\b(?:app|application)=(?<application>[^,\[]*[^ ,\[])"], &[]),
    Lines::new(
        &[
            r"\b(?:client|host|remote)=(?<client>[^ ,(\[]*)",
            r"(?:^:| )(?<client>[^ (]+)\(\d+\)",
            r"\b(?<client>\d+\.\d+\.\d+\.\d+)\b",
        ],
        &[],
    ),
];

pub fn parse(text: &[u8], sink: &mut FieldSink<'_>) -> bool {
    let (pid, timed) = match word(text) {
        (b"<", rest) => (&[][..], rest),
        ([b'[', pid @ .., b']'], rest) if is_digits(pid) => (pid, rest),
        _ => (&[][..], text),
    };
    // Syslog and container runtimes put a `T` in their times.
    let (stamp, rest) = match sink.times.scan(timed) {
        Some((stamp, rest)) if stamp.year.is_some() && timed.get(10) != Some(&b'T') => (Some(stamp), rest),
        None if !pid.is_empty() || matches!(text, [b'A'..=b'Z', b'A'..=b'Z', ..]) => (None, timed),
        _ => return false,
    };
    let Some(found) = SEVERITY.find(first_line(&rest[..rest.len().min(PREFIX_BYTES_MAX)])) else {
        return false;
    };
    let prefix = &rest[..found.start()];
    sink.stamp = stamp;
    sink.typed(Field::Pid, pid);
    read_severity(&rest[found.start()..found.end() - 3], sink);
    if sink.wants_any(!Field::Level.bit()) {
        PREFIX_PARTS.iter().for_each(|part| _ = part.parse(prefix, sink));
        // `log_error_verbosity = verbose` puts the error's code first.
        let message =
            match take_while(&rest[found.end()..], |byte| byte.is_ascii_digit() || byte.is_ascii_uppercase())
            {
                (code @ [_, _, _, _, _], [b':', b' ', message @ ..])
                    if code.iter().any(u8::is_ascii_digit) =>
                {
                    sink.text(Field::Code, code);
                    message
                }
                _ => &rest[found.end()..],
            };
        sink.text(Field::Message, message);
        read_duration(message, sink);
    }
    true
}

/// `DETAIL`, `STATEMENT` and the like add to the message before them, and have no level, so that an error counts once.
fn read_severity(severity: &[u8], sink: &mut FieldSink<'_>) {
    if let Some(level) = postgres_level(severity) {
        sink.level(level, severity);
    }
    sink.named(b"severity", Value::Text(severity), severity);
}

fn read_duration(message: &[u8], sink: &mut FieldSink<'_>) {
    static DURATION: Lines = Lines::new(&[r"^duration: (?<duration_ms>[\d.]+) ms"], &[]);
    DURATION.parse(message, sink);
}

fn parse_csv(text: &[u8], sink: &mut FieldSink<'_>) -> bool {
    let mut count = 0;
    for (name, value) in COLUMNS.into_iter().zip(csv::values(text, b',')) {
        let CsvValue { raw, .. } = value;
        count += 1;
        match name {
            "time" => sink.stamp = sink.times.of_value(raw),
            _ if sink.stamp.is_none() => return false,
            _ if name.is_empty() || raw.is_empty() => {}
            "pid" => sink.typed(Field::Pid, raw),
            "client" => sink.text(Field::Client, &raw[..memchr::memrchr(b':', raw).unwrap_or(raw.len())]),
            "severity" => read_severity(raw, sink),
            _ => {
                value.add_as_text(name.as_bytes(), sink);
                if name == "message" {
                    read_duration(raw, sink);
                }
            }
        }
    }
    sink.out.filler = Some(b"");
    count >= COLUMNS_MIN && sink.out.level.is_some()
}
