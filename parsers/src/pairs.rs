//! Fields that an event names itself, as JSON and logfmt do. Finds the time, level and message among them.

use crate::field::Field;
use crate::sink::FieldSink;
use crate::text::{Quoted, is_digits};
use crate::value::parse;
use crate::{Level, Value};

#[derive(Clone, Copy)]
enum KeyRole {
    Time,
    /// Counts only if the event has no better time.
    SecondTime,
    Level,
    /// A level on a scale of its own.
    OwnLevel(fn(&[u8]) -> Option<Level>),
    /// The `s` of MongoDB, which is a level only beside its `t.$date`.
    MongoLevel,
    Message,
    Status,
}

#[inline]
fn role(name: &[u8]) -> Option<KeyRole> {
    Some(match name {
        b"time"
        | b"ts"
        | b"timestamp"
        | b"@timestamp"
        | b"t"
        | b"@t"
        | b"Time"
        | b"Timestamp"
        | b"t.$date"
        | b"__REALTIME_TIMESTAMP"
        | b"time_local"
        | b"time_iso8601"
        | b"asctime"
        | b"timeUnixNano"
        | b"time_unix_nano"
        | b"datetime" => KeyRole::Time,
        b"date"
        | b"T"
        | b"_time"
        | b"eventTime"
        | b"event_time"
        | b"timeMillis"
        | b"instant.epochSecond"
        | b"created"
        | b"created_at"
        | b"start_time"
        | b"StartUTC"
        | b"msec"
        | b"observedTimestamp"
        | b"observedTimeUnixNano"
        | b"observed_timestamp"
        | b"logTime"
        | b"timeStamp"
        | b"TimeStamp"
        | b"requestReceivedTimestamp"
        | b"record.time.timestamp" => KeyRole::SecondTime,
        b"level" | b"lvl" | b"severity" | b"log.level" | b"loglevel" | b"log_level" | b"logLevel"
        | b"levelname" | b"level_name" | b"Level" | b"LogLevel" | b"@level" | b"@l" | b"L" | b"PRIORITY"
        | b"SeverityText" | b"severity_text" | b"severityText" | b"fields.level" | b"@fields.level"
        | b"@fields.lvl" | b"record.level.name" => KeyRole::Level,
        b"severityNumber" | b"SeverityNumber" | b"severity_number" => KeyRole::OwnLevel(open_telemetry_level),
        b"levelno" => KeyRole::OwnLevel(python_level),
        b"error_severity" => KeyRole::OwnLevel(postgres_level),
        b"s" => KeyRole::MongoLevel,
        b"message" | b"msg" | b"MESSAGE" | b"Message" | b"@message" | b"@m" | b"@mt" | b"M"
        | b"short_message" | b"event" | b"fields.message" | b"@fields.message" | b"@fields.msg" | b"body"
        | b"Body" | b"body.stringValue" | b"record.message" => KeyRole::Message,
        b"status"
        | b"status_code"
        | b"statusCode"
        | b"res.statusCode"
        | b"http.response.status_code"
        | b"DownstreamStatus"
        | b"response_code" => KeyRole::Status,
        _ => return None,
    })
}

pub fn has_role(name: &[u8]) -> bool {
    role(name).is_some()
}

/// Whether an event's time may stand under this key.
pub fn names_a_time(name: &str) -> bool {
    matches!(role(name.as_bytes()), Some(KeyRole::Time | KeyRole::SecondTime))
}

/// The level that a field stands for, if its name is one of a level's.
pub fn level_of(name: &[u8], text: &[u8]) -> Option<Level> {
    match role(name)? {
        KeyRole::Level => Level::of_value(text),
        KeyRole::OwnLevel(read) => read(text),
        _ => None,
    }
}

pub fn is_status(name: &[u8], text: &[u8]) -> bool {
    matches!(text, [b'1'..=b'5', b'0'..=b'9', b'0'..=b'9']) && matches!(role(name), Some(KeyRole::Status))
}

/// 1 to 24, four to a level.
fn open_telemetry_level(number: &[u8]) -> Option<Level> {
    Level::ALL.get(parse::<usize>(number)?.checked_sub(1)? / 4).copied()
}

/// 10 is `DEBUG`, and 50 `CRITICAL`.
fn python_level(number: &[u8]) -> Option<Level> {
    Level::ALL.get(parse::<usize>(number)? / 10).copied()
}

pub fn postgres_level(severity: &[u8]) -> Option<Level> {
    if severity == b"LOG" { Some(Level::Info) } else { Level::parse(severity) }
}

/// What one event's fields have said so far.
#[derive(Default)]
pub struct Pairs<'t> {
    /// Entries before this one are not the pairs'.
    first_entry: usize,
    has_time: bool,
    /// The values of `date` and `time`, which may each be half of the time.
    date_and_time: [&'t [u8]; 2],
    is_mongo: bool,
    /// The level came from a bare number, whose scale is a guess: 20 is Pino's `debug` and Python's `INFO`.
    is_level_guessed: bool,
    has_message: bool,
    /// A `level` that is not on our scale was added as it is.
    has_other_level: bool,
    /// A message under another name, and its source.
    message: Option<(Quoted<'t>, &'t [u8])>,
    body: Option<(Quoted<'t>, &'t [u8])>,
}

impl<'t> Pairs<'t> {
    pub fn new(sink: &FieldSink<'_>) -> Pairs<'t> {
        Pairs { first_entry: sink.out.entries.len(), ..Pairs::default() }
    }

    #[inline(always)]
    pub fn string(&mut self, name: &[u8], string: Quoted<'t>, source: &'t [u8], sink: &mut FieldSink<'_>) {
        if self.note(name, string, source, sink) {
            sink.unescaped(string, |sink, text| sink.add_offered(name, Value::Text(text), source));
        }
    }

    #[inline(always)]
    pub fn bare(
        &mut self,
        name: &[u8],
        text: &'t [u8],
        typed: fn(&'t [u8]) -> Value<'t>,
        sink: &mut FieldSink<'_>,
    ) {
        if self.note(name, Quoted { raw: text, escaped: false }, text, sink) {
            sink.add_offered(name, typed(text), text);
        }
    }

    /// Joins a date and a time that stand apart, and adds `message` if it came under another name.
    #[inline]
    pub fn finish(self, sink: &mut FieldSink<'_>) {
        if let [date @ [_, ..], time @ [_, ..]] = self.date_and_time
            && !self.has_time
        {
            sink.stamp = sink.time_of_parts(date, time).or(sink.stamp);
        }
        if let Some((string, source)) =
            self.message.or(self.body).filter(|_| !self.has_message && sink.wants(Field::Message))
        {
            sink.unescaped(string, |sink, text| sink.value(Field::Message, Value::Text(text), source));
        }
    }

    /// Says whether the field is to be added.
    #[inline(always)]
    fn note(&mut self, name: &[u8], value: Quoted<'t>, source: &'t [u8], sink: &mut FieldSink<'_>) -> bool {
        let is_replaced = role(name).is_some_and(|role| self.play(role, name, value, source, sink));
        sink.offer(name) && !is_replaced
    }

    /// The first level counts, unless it was a guess. Says whether this one does.
    #[inline]
    fn set_level(
        &mut self,
        level: Option<Level>,
        is_guess: bool,
        source: &[u8],
        sink: &mut FieldSink<'_>,
    ) -> bool {
        let Some(level) = level else { return false };
        if self.is_level_guessed && !is_guess {
            self.is_level_guessed = false;
            sink.correct_level(level, source);
        } else if sink.out.level.is_none() {
            self.is_level_guessed = is_guess;
            sink.level(level, source);
            if self.has_other_level && sink.wants(Field::Level) {
                // The first of two equal names counts.
                sink.out.entries[self.first_entry..].rotate_right(1);
            }
        } else {
            return false;
        }
        true
    }

    /// Says whether a normalised field has taken this one's place.
    fn play(
        &mut self,
        role: KeyRole,
        name: &[u8],
        value: Quoted<'t>,
        source: &'t [u8],
        sink: &mut FieldSink<'_>,
    ) -> bool {
        match role {
            KeyRole::Time | KeyRole::SecondTime if !self.has_time => {
                let is_first = matches!(role, KeyRole::Time);
                self.is_mongo = name == b"t.$date";
                if let Some(index) = [b"date", b"time"].iter().position(|half| name == *half) {
                    self.date_and_time[index] = value.raw;
                }
                if (is_first || sink.stamp.is_none())
                    && let Some(stamp) = sink.unescaped(value, |sink, text| sink.times.of_value(text))
                {
                    sink.stamp = Some(stamp);
                    self.has_time = is_first && stamp.day != 0;
                }
            }
            KeyRole::Level => {
                let level = Level::of_value(value.raw);
                self.has_other_level |= level.is_none() && name == b"level";
                return self.set_level(level, is_digits(value.raw), source, sink) && name == b"level";
            }
            KeyRole::OwnLevel(read) => _ = self.set_level(read(value.raw), false, source, sink),
            // Debugging levels are `D1` to `D5`.
            KeyRole::MongoLevel if self.is_mongo => {
                self.set_level(value.raw.get(..1).and_then(Level::of_value), false, source, sink);
            }
            KeyRole::Message if name == b"message" => self.has_message = true,
            // Outside OpenTelemetry, `body` is a request's, and gives way to any other.
            KeyRole::Message if name.len() == 4 && name.eq_ignore_ascii_case(b"body") => {
                self.body = Some((value, source))
            }
            KeyRole::Message if self.message.is_none() || name == b"msg" => {
                self.message = Some((value, source))
            }
            KeyRole::Status if is_status(name, value.raw) => sink.note_status(value.raw),
            _ => {}
        }
        false
    }
}
