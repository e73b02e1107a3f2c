//! What a parser made of one event.

use std::ops::Range;

use logweir_model::PodField;

use crate::field::{Field, FieldName};
use crate::matcher::Matcher;
use crate::time::WrittenTime;
use crate::{Level, Value};

const KEY_BYTES_MAX: usize = 32;

// Tags of a whole word let an entry be written in whole words, which a processor reads back much sooner.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(u32)]
pub(crate) enum Place {
    Event,
    /// Text that was wrapped in the event, such as a container's output.
    Inner,
    Scratch,
    /// Only while [`crate::sink::FieldSink::parse_copy`] runs.
    Copy,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct ByteSpan {
    pub place: Place,
    pub start: u32,
    pub end: u32,
}

impl ByteSpan {
    /// For a field that has no bytes of its own in the event.
    pub const NOWHERE: ByteSpan = ByteSpan { place: Place::Scratch, start: 0, end: 0 };

    #[inline]
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

#[derive(Clone, Copy, Debug)]
#[repr(u32)]
pub(crate) enum Name {
    Known(Field),
    Other(ByteSpan),
}

#[derive(Clone, Copy, Debug)]
#[repr(u32)]
pub(crate) enum Slot {
    Text(ByteSpan),
    Int(i64),
    /// An integer whose source is just its digits.
    Digits(i64),
    Float(f64),
    Bool(bool),
    Level(Level),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Entry {
    pub name: Name,
    pub slot: Slot,
    /// The bytes that the value was read from.
    pub source: ByteSpan,
}

impl Entry {
    /// Where the event has the value's text, if that is known without a look.
    #[inline(always)]
    pub fn place(&self) -> Option<Range<usize>> {
        let span = match self.slot {
            Slot::Text(span) => span,
            Slot::Digits(_) => self.source,
            _ => return None,
        };
        (span.place == Place::Event).then(|| span.range())
    }
}

/// Reused from event to event. It points into the event, so its methods take the bytes that were parsed.
#[derive(Clone, Debug, Default)]
pub struct Parsed {
    pub(crate) entries: Vec<Entry>,
    pub(crate) scratch: Vec<u8>,
    pub(crate) inner: Vec<u8>,
    /// Working memory, for a name or value being built.
    pub(crate) work: Vec<u8>,
    pub(crate) path: Vec<u8>,
    /// What keeps the event well formed in the place of a dropped value, if its format knows.
    pub(crate) filler: Option<&'static [u8]>,
    pub(crate) matcher: Option<Matcher>,
    /// The last time read from an access log, as written and as understood.
    pub(crate) common_time: Option<([u8; 26], WrittenTime)>,
    pub(crate) parsed: bool,
    pub(crate) has_pattern_match: bool,
    pub(crate) time_us: Option<i64>,
    pub(crate) unknown_zone: Option<&'static str>,
    pub(crate) level: Option<Level>,
    pub(crate) server_error: bool,
    pub(crate) status: Option<ByteSpan>,
    /// The value of the log's `--key` field, if the log has that option.
    pub(crate) chosen_key: Option<ByteSpan>,
}

impl Parsed {
    /// Whether the event fits its format. If not, it has no fields and no time, but for those of an envelope.
    #[inline]
    pub fn is_parsed(&self) -> bool {
        self.parsed
    }

    /// Whether the log's `--pattern` has matched.
    pub fn has_pattern_match(&self) -> bool {
        self.has_pattern_match
    }

    /// Microseconds since the epoch; none if the event has no time, or one over a day after its arrival.
    #[inline]
    pub fn time_us(&self) -> Option<i64> {
        self.time_us
    }

    #[inline]
    pub fn level(&self) -> Option<Level> {
        self.level
    }

    /// Whether the level is `error` or worse, or the status 500 or more.
    #[inline]
    pub fn is_error(&self) -> bool {
        self.server_error || self.level >= Some(Level::Error)
    }

    /// The `--key` field, or else the level or the status; `-` if there is none. At most 32 bytes.
    #[inline]
    pub fn key<'a>(&'a self, event: &'a [u8]) -> &'a [u8] {
        let key = match (self.chosen_key, self.level, self.status) {
            (Some(span), ..) | (None, None, Some(span)) => self.bytes(event, span),
            (None, Some(level), _) => level.name().as_bytes(),
            (None, None, None) => b"",
        };
        match key.len() {
            0 => b"-",
            1..=KEY_BYTES_MAX => key,
            _ => {
                let starts_char = |end: &usize| key[*end] & 0xc0 != 0x80;
                &key[..(1..=KEY_BYTES_MAX).rev().find(starts_char).unwrap_or(KEY_BYTES_MAX)]
            }
        }
    }

    /// A field's value. If the event repeats a name, the first counts.
    #[inline]
    pub fn get<'a>(&'a self, event: &'a [u8], name: &str) -> Option<Value<'a>> {
        self.entry(event, name).map(|entry| self.value(event, entry.slot))
    }

    /// The same as [`Parsed::get`], and quicker.
    #[inline(always)]
    pub fn value_of<'a>(&'a self, event: &'a [u8], name: &FieldName) -> Option<Value<'a>> {
        self.entry_named(event, name).map(|entry| self.value(event, entry.slot))
    }

    /// The same as [`Value::text`] of that.
    #[inline(always)]
    pub fn text_of<'a>(
        &'a self,
        event: &'a [u8],
        name: &FieldName,
        scratch: &'a mut Vec<u8>,
    ) -> Option<&'a [u8]> {
        let entry = self.entry_named(event, name)?;
        Some(match entry.place() {
            Some(place) => &event[place],
            None => self.value(event, entry.slot).text(scratch),
        })
    }

    #[inline(always)]
    fn entry_named(&self, event: &[u8], name: &FieldName) -> Option<&Entry> {
        self.entries.iter().find(|entry| match entry.name {
            Name::Known(field) => field.bit() == name.bit,
            Name::Other(span) => {
                span.range().len() == name.text.len() && self.bytes(event, span) == name.text.as_bytes()
            }
        })
    }

    /// A field's value, if it is text.
    #[inline]
    pub fn text<'a>(&'a self, event: &'a [u8], name: &str) -> Option<&'a [u8]> {
        match self.get(event, name)? {
            Value::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn fields<'a>(&'a self, event: &'a [u8]) -> impl Iterator<Item = (&'a str, Value<'a>)> {
        self.entries.iter().filter_map(move |entry| {
            Some((std::str::from_utf8(self.name(event, entry)).ok()?, self.value(event, entry.slot)))
        })
    }

    /// The bytes of the event that the field's value was read from. A JSON or logfmt string includes its quotes, and a
    /// value that a container runtime cut includes what the runtime put between its pieces. `None` for a field that is
    /// only worked out, such as the level of a bare stack trace.
    pub fn span(&self, event: &[u8], name: &str) -> Option<Range<usize>> {
        let source = self.entry(event, name)?.source;
        match source.place {
            Place::Event => Some(source.range()),
            Place::Inner => {
                let pieces = crate::joined::sources(event, source.range());
                Some(pieces.first()?.start..pieces.last()?.end)
            }
            Place::Scratch | Place::Copy => None,
        }
    }

    /// Whether the event has a field of its own with the name of a [`PodField`].
    #[inline]
    pub fn has_pod_field(&self, event: &[u8]) -> bool {
        self.entries.iter().any(|entry| {
            matches!(entry.name, Name::Other(span)
                if matches!(self.bytes(event, span), name @ [b'@', ..] if PodField::named(name).is_some()))
        })
    }

    /// The name of a zone that the event's time has, if logweir cannot tell its offset. The time was then read in the
    /// log's zone, and may be hours off.
    #[inline]
    pub fn unknown_zone(&self) -> Option<&'static str> {
        self.unknown_zone
    }

    pub fn to_json(&self, event: &[u8]) -> serde_json::Map<String, serde_json::Value> {
        let mut map = serde_json::Map::new();
        for (name, value) in self.fields(event) {
            map.entry(name).or_insert_with(|| match value {
                Value::Text(text) => logweir_model::readable(text, event).into(),
                value => value.to_json(),
            });
        }
        map
    }

    #[inline]
    pub(crate) fn clear(&mut self) {
        self.entries.clear();
        self.scratch.clear();
        self.time_us = None;
        self.unknown_zone = None;
        self.level = None;
        self.status = None;
        self.chosen_key = None;
        self.parsed = false;
        self.has_pattern_match = false;
        self.server_error = false;
        self.filler = None;
    }

    #[inline]
    pub(crate) fn entry(&self, event: &[u8], name: &str) -> Option<&Entry> {
        self.entries.iter().find(|entry| self.name(event, entry) == name.as_bytes())
    }

    #[inline]
    pub(crate) fn name<'a>(&'a self, event: &'a [u8], entry: &Entry) -> &'a [u8] {
        match entry.name {
            Name::Known(field) => field.name().as_bytes(),
            Name::Other(span) => self.bytes(event, span),
        }
    }

    #[inline]
    pub(crate) fn value<'a>(&'a self, event: &'a [u8], slot: Slot) -> Value<'a> {
        match slot {
            Slot::Text(span) => Value::Text(self.bytes(event, span)),
            Slot::Int(value) | Slot::Digits(value) => Value::Int(value),
            Slot::Float(value) => Value::Float(value),
            Slot::Bool(value) => Value::Bool(value),
            Slot::Level(level) => Value::Text(level.name().as_bytes()),
        }
    }

    #[inline]
    pub(crate) fn bytes<'a>(&'a self, event: &'a [u8], span: ByteSpan) -> &'a [u8] {
        let place = match span.place {
            Place::Event => event,
            Place::Inner => &self.inner,
            Place::Scratch | Place::Copy => &self.scratch,
        };
        place.get(span.range()).unwrap_or_default()
    }
}
