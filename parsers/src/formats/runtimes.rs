//! What the loggers of other languages and frameworks write by default.

use logweir_model::Boundary;
use logweir_model::trace::is_go_panic;

use super::lines::{Lines, lines};
use super::{Format, Keys, STRONG, WEAK, application, container, has, syslog};
use crate::field::Field;
use crate::sink::FieldSink;

const MESSAGES: Format = Format { boundary: Boundary::Dated, tallied: &["level"], ..Format::BASE };

/// Laravel's and Symfony's logs.
pub static MONOLOG: Format = Format {
    name: "monolog",
    keys: Keys::Fixed(&["level", "message", "logger"]),
    parse: lines!([r"^\[(?<time>\d[^\]]+)\] (?<logger>[\w.-]+)\.(?<level>[A-Z]{4,9}): ?(?<message>)"]),
    ..MESSAGES
};

/// `error_log`, and the log of PHP-FPM.
pub static PHP: Format = Format {
    name: "php",
    parse: lines!(
        [concat!(
            r"^\[(?<time>\d\d-[A-Z][a-z]{2}-\d{4} [^\]]+)\] ",
            r"(?:PHP (?<level>[A-Z][a-z]+(?: [A-Za-z]+){0,2}):  |(?<level_2>[A-Z]{5,7}): )?(?<message>)"
        )],
        "Fatal error" => Fatal, "Parse error" => Fatal, "Recoverable fatal error" => Error,
        "Catchable fatal error" => Error, "Deprecated" => Info, "Strict Standards" => Info,
    ),
    ..MESSAGES
};

/// The console logger of Microsoft.Extensions.Logging, on one line or several.
pub static DOTNET: Format = Format {
    name: "dotnet",
    keys: Keys::Fixed(&["level", "message", "logger", "event_id"]),
    boundary: Boundary::Indented,
    parse: lines!(
        [r"^(?:\[?(?<time>\d[\d:./+TZAPM -]+?)\]? ?)?(?<level>trce|dbug|info|warn|fail|crit): (?<logger>[^\s\[]+)\[(?<event_id>-?\d+)\]\s*(?<message>)"],
        "trce" => Trace, "fail" => Error,
    ),
    ..MESSAGES
};

pub static NESTJS: Format = Format {
    name: "nestjs",
    keys: Keys::Fixed(&["level", "message", "logger", "pid"]),
    boundary: Boundary::Trace,
    parse: lines!(
        [concat!(
            r"^\[Nest\] (?<pid>\d+) +- +(?<time>\d[\d./-]+,? [\d:.]+(?:(?: |\xe2\x80\xaf)[APap][Mm])?) +",
            r"(?:(?<level>LOG|ERROR|WARN|DEBUG|VERBOSE|FATAL) )?(?:\[(?<logger>[^\]]+)\] )?(?<message>)"
        )],
        "LOG" => Info,
    ),
    ..MESSAGES
};

/// Ruby's `Logger`, as in Rails.
pub static RUBY: Format = Format {
    name: "ruby",
    keys: Keys::Fixed(&["level", "message", "logger", "pid"]),
    boundary: Boundary::Trace,
    parse: lines!([concat!(
        r"^[DIWEFA], \[(?<time>\S+) +#(?<pid>\d+)\] +(?<level>[A-Z]+) -- (?<logger>.*?): ?",
        r"(?:\[(?<request_id>[0-9a-f-]{8,})\]\s+)?(?<message>)"
    )]),
    ..MESSAGES
};

/// A program's output with pm2's time and a colon before each line.
pub static PM2: Format = Format {
    name: "pm2",
    keys: Keys::Open(&["level", "message"]),
    parse: |text, sink| match sink.times.scan(text) {
        Some((stamp, [b':', rest @ ..])) if stamp.year.is_some() && matches!(rest, [] | [b' ', ..]) => {
            // A line of a stack trace must not count as one more error.
            match rest.get(1..).unwrap_or_default() {
                indented @ [b' ' | b'\t', ..] => sink.text(Field::Message, indented),
                line => container::read_inner(line, sink),
            }
            sink.stamp = Some(stamp);
            true
        }
        _ => false,
    },
    weight: |_, _| WEAK + 1,
    ..MESSAGES
};

/// Go's `log`, which has no levels of its own.
pub static GO: Format = Format {
    name: "go",
    keys: Keys::Fixed(&["level", "message", "logger"]),
    boundary: Boundary::Trace,
    parse: parse_go,
    weight: |line, parsed| {
        if is_go_panic(line) { WEAK } else { (has(line, parsed, "logger") * STRONG).max(1) }
    },
    ..MESSAGES
};

fn parse_go(text: &[u8], sink: &mut FieldSink<'_>) -> bool {
    static SOURCE: Lines = Lines::new(&[r"^(?<logger>\S+\.go:\d+): "], &[]);
    match (text.get(4), sink.times.scan(text)) {
        (Some(b'/'), Some((stamp, [b' ', rest @ ..]))) => {
            sink.stamp = Some(stamp);
            let has_source = SOURCE.parse(rest, sink);
            syslog::read_message(if has_source { crate::text::word(rest).1 } else { rest }, sink);
            true
        }
        _ if is_go_panic(text) => application::parse(text, sink),
        _ => false,
    }
}

/// Redis and Valkey.
pub static REDIS: Format = Format {
    name: "redis",
    keys: Keys::Fixed(&["level", "message", "pid", "role"]),
    boundary: Boundary::Indented,
    parse: lines!(
        [
            r"^\[?(?<pid>\d+)(?::(?<role>[MSCX])|\]) (?<time>\d\d [A-Z][a-z]{2} (?:\d{4} )?[\d:.]+) (?<level>[.*#-]) (?<message>)",
            r"^(?<pid>\d+):signal-handler \((?<time>\d+)\) (?<message>)",
        ],
        "." => Debug, "-" => Debug, "*" => Info, "#" => Warn,
    ),
    ..MESSAGES
};
