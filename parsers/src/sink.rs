//! What a format writes its findings to. Fields that nobody wants are discarded here.

use crate::field::{Field, Wanted};
use crate::parsed::{Entry, Name, Place, Slot, Span};
use crate::time::{Stamp, TimeRules};
use crate::{Level, Parsed, Value};

/// Bounds the names that an event makes up for itself. Later ones are ignored.
const NAMED_FIELDS_MAX: usize = 1000;

pub(crate) struct Sink<'a> {
    /// Slices of this are stored as offsets. Any other bytes are copied.
    pub base: &'a [u8],
    pub place: Place,
    pub out: &'a mut Parsed,
    pub wanted: &'a Wanted,
    /// The bits of `wanted` and of `key`.
    pub bits: u64,
    pub key: Option<&'a str>,
    pub times: &'a TimeRules,
    pub stamp: Option<Stamp>,
    /// How many names the event has offered, wanted or not.
    pub named: usize,
}

impl Sink<'_> {
    #[inline]
    pub fn wants(&self, field: Field) -> bool {
        self.wants_any(field.bit())
    }

    #[inline]
    pub fn wants_any(&self, bits: u64) -> bool {
        self.bits & bits != 0
    }

    /// Adds a text field, unless it is empty.
    #[inline]
    pub fn text(&mut self, field: Field, text: &[u8]) {
        if self.wants(field) && !text.is_empty() {
            let span = self.keep(text);
            self.out.entries.push(Entry { name: Name::Known(field), slot: Slot::Text(span), source: span });
        }
    }

    /// Adds a text field, unless it is empty or the `-` that stands for nothing.
    #[inline]
    pub fn present(&mut self, field: Field, text: &[u8]) {
        if self.wants(field) && text != b"-" {
            self.text(field, text);
        }
    }

    /// Like `present`, but a number becomes a number.
    #[inline]
    pub fn typed(&mut self, field: Field, text: &[u8]) {
        if self.wants(field) && !text.is_empty() && text != b"-" {
            self.value(field, Value::infer(text), text);
        }
    }

    /// Adds a field whose value was worked out from `source`.
    #[inline]
    pub fn value(&mut self, field: Field, value: Value<'_>, source: &[u8]) {
        if self.wants(field) {
            self.push(Name::Known(field), value, source);
        }
    }

    /// Adds a field that the event or a pattern names.
    #[inline]
    pub fn named(&mut self, name: &[u8], value: Value<'_>, source: &[u8]) {
        if self.offer(name) {
            self.add_offered(name, value, source);
        }
    }

    /// Counts a name towards the limit, and says whether its value is worth working out.
    #[inline]
    pub fn offer(&mut self, name: &[u8]) -> bool {
        self.named += 1;
        self.named <= NAMED_FIELDS_MAX
            && (self.bits == u64::MAX
                || self.wanted.names.iter().any(|wanted| wanted.as_bytes() == name)
                || self.key.is_some_and(|key| key.as_bytes() == name))
    }

    pub fn add_offered(&mut self, name: &[u8], value: Value<'_>, source: &[u8]) {
        let name = Name::Other(self.keep(name));
        self.push(name, value, source);
    }

    /// Sets the level, unless the event has one already.
    #[inline]
    pub fn level(&mut self, level: Level, source: &[u8]) {
        if self.out.level.is_none() {
            self.out.level = Some(level);
            if self.wants(Field::Level) {
                let source = self.locate(source).unwrap_or(Span::NOWHERE);
                self.out.entries.push(Entry {
                    name: Name::Known(Field::Level),
                    slot: Slot::Level(level),
                    source,
                });
            }
        }
    }

    /// Notes the status for the key and for `is_error`. The caller adds the field.
    #[inline]
    pub fn note_status(&mut self, status: &[u8]) {
        if self.out.status.is_none() {
            self.out.server_error = matches!(status, [b'5'..=b'9', b'0'..=b'9', b'0'..=b'9']);
            self.out.status = Some(self.keep(status));
        }
    }

    #[inline]
    fn push(&mut self, name: Name, value: Value<'_>, source: &[u8]) {
        let slot = match value {
            Value::Text(text) => Slot::Text(self.keep(text)),
            Value::Int(value) => Slot::Int(value),
            Value::Float(value) => Slot::Float(value),
            Value::Bool(value) => Slot::Bool(value),
        };
        let source = self.locate(source).unwrap_or(Span::NOWHERE);
        self.out.entries.push(Entry { name, slot, source });
    }

    #[inline]
    fn locate(&self, text: &[u8]) -> Option<Span> {
        let start = text.as_ptr().addr().wrapping_sub(self.base.as_ptr().addr());
        (start <= self.base.len() && text.len() <= self.base.len() - start).then(|| Span {
            place: self.place,
            start: start as u32,
            end: (start + text.len()) as u32,
        })
    }

    #[inline]
    pub fn keep(&mut self, text: &[u8]) -> Span {
        self.locate(text).unwrap_or_else(|| {
            let start = self.out.scratch.len() as u32;
            self.out.scratch.extend_from_slice(text);
            Span { place: Place::Scratch, start, end: self.out.scratch.len() as u32 }
        })
    }
}
