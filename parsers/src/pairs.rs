//! Fields that an event names itself, as JSON and logfmt do. Finds the time, level and message among them.

use crate::field::Field;
use crate::sink::FieldSink;
use crate::text::Quoted;
use crate::{Level, Value};

#[derive(Clone, Copy, PartialEq)]
enum KeyRole {
    Time,
    /// Counts only if the event has no better time.
    SecondTime,
    Level,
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
        | b"logTime"
        | b"timeStamp"
        | b"TimeStamp"
        | b"requestReceivedTimestamp"
        | b"record.time.timestamp" => KeyRole::SecondTime,
        b"level" | b"lvl" | b"severity" | b"log.level" | b"loglevel" | b"log_level" | b"logLevel"
        | b"levelname" | b"level_name" | b"Level" | b"LogLevel" | b"@level" | b"@l" | b"L" | b"PRIORITY"
        | b"SeverityText" | b"severity_text" | b"error_severity" | b"fields.level" | b"@fields.level"
        | b"@fields.lvl" | b"record.level.name" => KeyRole::Level,
        b"message" | b"msg" | b"MESSAGE" | b"Message" | b"@message" | b"@m" | b"@mt" | b"M"
        | b"short_message" | b"event" | b"fields.message" | b"@fields.message" | b"@fields.msg"
        | b"record.message" => KeyRole::Message,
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

/// What one event's fields have said so far.
#[derive(Default)]
pub struct Pairs<'t> {
    /// Entries before this one are not the pairs'.
    first_entry: usize,
    has_time: bool,
    has_message: bool,
    /// A `level` that is not on our scale was added as it is.
    has_other_level: bool,
    /// A message under another name, and its source.
    message: Option<(Quoted<'t>, &'t [u8])>,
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

    /// Adds `message`, if it came under another name.
    #[inline]
    pub fn finish(self, sink: &mut FieldSink<'_>) {
        if let Some((string, source)) =
            self.message.filter(|_| !self.has_message && sink.wants(Field::Message))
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
                if (role == KeyRole::Time || sink.stamp.is_none())
                    && let Some(stamp) = sink.unescaped(value, |sink, text| sink.times.of_value(text))
                {
                    sink.stamp = Some(stamp);
                    self.has_time = role == KeyRole::Time && stamp.day != 0;
                }
            }
            KeyRole::Level if sink.out.level.is_none() => match Level::of_value(value.raw) {
                Some(level) => {
                    sink.level(level, source);
                    if self.has_other_level && sink.wants(Field::Level) {
                        // The first of two equal names counts.
                        sink.out.entries[self.first_entry..].rotate_right(1);
                    }
                    return name == b"level";
                }
                None => self.has_other_level |= name == b"level",
            },
            KeyRole::Message if name == b"message" => self.has_message = true,
            KeyRole::Message if self.message.is_none() || name == b"msg" => {
                self.message = Some((value, source))
            }
            KeyRole::Status if matches!(value.raw, [b'1'..=b'5', b'0'..=b'9', b'0'..=b'9']) => {
                sink.note_status(value.raw)
            }
            _ => {}
        }
        false
    }
}
