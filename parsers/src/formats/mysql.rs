//! The error log and the slow log of MySQL and MariaDB.

use logweir_model::Boundary;

use super::lines::{Lines, lines, read_seconds};
use super::{Format, Keys, STRONG, has};
use crate::Value;
use crate::field::Field;
use crate::sink::FieldSink;
use crate::text::{cut, first_line};

pub static ERRORS: Format = Format {
    name: "mysql",
    keys: Keys::Fixed(&["level", "message", "connection", "code", "module"]),
    boundary: Boundary::Dated,
    parse: lines!(
        [concat!(
            r"^(?<time>(?:\d{4}-\d\d-\d\d[T ]|\d{6} ) ?\d+:\S+) +(?:(?<connection>\d+) )?\[(?<level>System|Note|Warning|ERROR|Error)\] ",
            r"(?:\[(?<code>MY-\d+)\] \[(?<module>[^\]]+)\] )?(?<message>)"
        ), r"^(?<time>\d{6} [\d: ]{8}) (?<program>mysqld_safe) (?<message>)"],
        "System" => Info, "Note" => Info,
    ),
    // Other programs write a time and `[Warning]` too.
    weight: |line, parsed| {
        let is_note = memchr::memmem::find(line, b" [Note] ").is_some();
        (has(line, parsed, "connection").max(is_note.into()) * STRONG).max(1)
    },
    tallied: &["level"],
    ..Format::BASE
};

pub static SLOW: Format = Format {
    name: "mysql-slow",
    keys: Keys::Open(&["message", "duration", "user", "client", "database"]),
    boundary: Boundary::SlowQuery,
    parse: parse_slow,
    weight: |_, _| STRONG,
    ..Format::BASE
};

static ACCOUNT: Lines = Lines::new(
    &[
        r"^# User@Host: (?<user>[^\[]*)\[[^\]]*\] @ (?<client_host>\S*) \[(?<client>[^\]]*)\](?: +Id: +(?<connection>\d+))?",
    ],
    &[],
);

fn parse_slow(text: &[u8], sink: &mut FieldSink<'_>) -> bool {
    if first_line(text).ends_with(b"started with:") {
        return true;
    }
    if ![&b"# Time: "[..], b"# User@Host: ", b"# Query_time: "].iter().any(|start| text.starts_with(start)) {
        return false;
    }
    let mut statement = text;
    while !statement.is_empty() && read_heading_line(first_line(statement).trim_ascii_end(), sink) {
        statement = cut(statement, b'\n').map_or(&[][..], |(_, rest)| rest);
    }
    sink.text(Field::Message, statement);
    true
}

/// Says whether `line` comes before the statement.
fn read_heading_line(line: &[u8], sink: &mut FieldSink<'_>) -> bool {
    let within = |start: &[u8]| line.strip_prefix(start)?.strip_suffix(b";");
    if let Some(time) = line.strip_prefix(b"# Time: ") {
        sink.stamp = sink.times.of_value(time);
    } else if let Some(settings) = within(b"SET ")
        && let Some(seconds) =
            settings.split(|byte| *byte == b',').find_map(|setting| setting.strip_prefix(b"timestamp="))
    {
        // MariaDB's `# Time:` has no zone.
        sink.stamp = sink.stamp.filter(|stamp| stamp.offset_s.is_some()).or(sink.times.of_value(seconds));
    } else if let Some(database) = within(b"use ") {
        let name = database.strip_prefix(b"`").and_then(|name| name.strip_suffix(b"`")).unwrap_or(database);
        sink.named(b"database", Value::Text(name), name);
    } else if let Some(figures) =
        line.strip_prefix(b"# ").filter(|_| !line.starts_with(b"# administrator command"))
    {
        if !ACCOUNT.parse(line, sink) {
            read_figures(figures, sink);
        }
    } else {
        return line.is_empty() || line == b"#";
    }
    true
}

/// `Query_time: 3.5  Lock_time: 0.1 Rows_sent: 1`
fn read_figures(figures: &[u8], sink: &mut FieldSink<'_>) {
    let words = || figures.split(|byte| *byte == b' ').filter(|word| !word.is_empty());
    for (name, value) in words().zip(words().skip(1)).filter(|(_, value)| !value.ends_with(b":")) {
        match name.strip_suffix(b":") {
            Some(b"Query_time") => read_seconds("duration", value, 1.0, sink),
            Some(b"Schema") => sink.named(b"database", Value::Text(value), value),
            Some(b"Thread_id") => sink.typed(Field::Connection, value),
            Some(name) => sink.built(
                |lower| lower.extend(name.iter().map(u8::to_ascii_lowercase)),
                |sink, name| sink.named(name, Value::infer(value), value),
            ),
            None => {}
        }
    }
}
