//! Events in [envelopes](logweir_model::envelope): their senders' fields, and bodies that may each have another format.

use logweir_model::envelope::{self, Envelope};

use super::{Format, Keys, container, json, syslog};
use crate::field::Field;
use crate::sink::FieldSink;
use crate::text::Quoted;
use crate::{Level, Value, pairs};

static ANY: Format = Format {
    name: envelope::ANY_FORMAT,
    keys: Keys::Open(&["level", "message"]),
    parse,
    tallied: &["level", "status"],
    ..Format::BASE
};

static JOURNAL: Format =
    Format { name: envelope::JOURNAL_FORMAT, tallied: &["level", "unit", "priority"], ..ANY };

static SYSLOG: Format = Format {
    name: envelope::SYSLOG_FORMAT,
    parse: |body, sink| {
        sink.attempt(|sink| syslog::read(body, sink).is_some()) || syslog::read_headless(body, sink)
    },
    ..syslog::FORMAT
};

/// The journal's fields that have a second, plainer name. Of two with one such name, the earlier counts.
const JOURNAL_NAMES: [(&str, &str); 9] = [
    ("UNIT", "unit"),
    ("_SYSTEMD_USER_UNIT", "unit"),
    ("_SYSTEMD_UNIT", "unit"),
    ("PRIORITY", "priority"),
    ("SYSLOG_IDENTIFIER", "program"),
    ("_COMM", "program"),
    ("_PID", "pid"),
    ("SYSLOG_PID", "pid"),
    ("_HOSTNAME", "host"),
];

/// How a source's bodies are read, unless its log has a format. `None` if it has no envelopes.
pub fn format_of(detected: &str) -> Option<&'static Format> {
    match detected {
        envelope::SYSLOG_FORMAT => Some(&SYSLOG),
        envelope::JOURNAL_FORMAT => Some(&JOURNAL),
        _ => envelope::is_format(detected).then_some(&ANY),
    }
}

fn parse(body: &[u8], sink: &mut FieldSink<'_>) -> bool {
    let opens_as_syslog = matches!(
        body,
        [b'<', b'0'..=b'9', ..] | [b'A'..=b'Z', b'a'..=b'z', b'a'..=b'z', b' ', b' ' | b'0'..=b'3', ..]
    );
    if !(opens_as_syslog && sink.attempt(|sink| syslog::read(body, sink).is_some())) {
        container::read_inner(body, sink);
    }
    true
}

/// Adds the sender's fields, after the body's have been found. Where both have a name, the sender's counts.
pub fn add_fields(event: &[u8], envelope: &Envelope<'_>, is_journal: bool, sink: &mut FieldSink<'_>) {
    let of_body = sink.out.entries.len();
    let mut level = None;
    let mut journal_values = [None; JOURNAL_NAMES.len()];
    // The body's names must not use up the room for these.
    sink.named = 0;
    for (name, value) in envelope.fields() {
        let text = quoted(value).map_or(value, |string| string.raw);
        let own_level = pairs::level_of(name, text).filter(|_| !is_journal || name == b"PRIORITY");
        level = level.or(own_level);
        if pairs::is_status(name, text) {
            sink.note_status(text);
        }
        if own_level.is_none() || name != Field::Level.name().as_bytes() {
            add_field(name, value, sink);
        }
        let is_known = |(known, _): &(&str, &str)| known.as_bytes() == name;
        if let Some(at) = is_journal.then(|| JOURNAL_NAMES.iter().position(is_known)).flatten() {
            journal_values[at] = Some(value);
        }
    }
    let mut last_name = "";
    for (&(_, name), value) in JOURNAL_NAMES.iter().zip(journal_values) {
        if let Some(value) = value.filter(|_| std::mem::replace(&mut last_name, name) != name) {
            add_field(name.as_bytes(), value, sink);
        }
    }
    sink.out.entries.rotate_left(of_body);
    // The journal calls all that a service prints `info`, so there the text knows better.
    let is_default = is_journal && level == Some(Level::Info);
    if let Some(level) = level.filter(|_| !is_default || sink.out.level.is_none()) {
        sink.replace_level(event, level);
    }
}

fn quoted(value: &[u8]) -> Option<Quoted<'_>> {
    let raw = value.strip_prefix(b"\"")?.strip_suffix(b"\"")?;
    Some(Quoted { raw, escaped: memchr::memchr(b'\\', raw).is_some() })
}

#[inline]
fn add_field(name: &[u8], value: &[u8], sink: &mut FieldSink<'_>) {
    if !sink.offer(name) {
        return;
    }
    match quoted(value) {
        Some(string) => sink.unescaped(string, |sink, text| sink.add_offered(name, Value::Text(text), value)),
        // What `--drop` leaves.
        None if matches!(value, b"" | b"-" | b"null") => {}
        None => sink.add_offered(name, json::typed(value), value),
    }
}
