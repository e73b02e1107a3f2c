//! What a format writes its findings to. Fields that nobody wants are discarded here.

use std::ops::Range;

use logweir_model::uncoloured_pieces;

use crate::field::{Field, Wanted, length_bit};
use crate::parsed::{ByteSpan, Entry, Name, Place, Slot};
use crate::text::Quoted;
use crate::time::{TimeRules, WrittenTime};
use crate::{Level, Parsed, Value};

/// Bounds the names that an event makes up for itself. Later ones are ignored.
const NAMED_FIELDS_MAX: usize = 1000;

pub(crate) struct FieldSink<'a> {
    /// Slices of this are stored as offsets. Any other bytes are copied.
    pub base: &'a [u8],
    pub place: Place,
    pub out: &'a mut Parsed,
    pub wanted: &'a Wanted,
    /// The bits of `wanted` and of `key`.
    pub bits: u64,
    /// The lengths of their names, which rule out most names without a comparison.
    pub lengths: u64,
    pub key: Option<&'a str>,
    pub times: &'a TimeRules,
    pub stamp: Option<WrittenTime>,
    /// How many names the event has offered, wanted or not.
    pub named: usize,
}

impl FieldSink<'_> {
    #[inline]
    pub fn wants(&self, field: Field) -> bool {
        self.wants_any(field.bit())
    }

    #[inline]
    pub fn wants_any(&self, bits: u64) -> bool {
        self.bits & bits != 0
    }

    /// Adds a text field, unless it is empty.
    #[inline(always)]
    pub fn text(&mut self, field: Field, text: &[u8]) {
        if self.wants(field) && !text.is_empty() {
            let span = self.keep(text);
            self.out.entries.push(Entry { name: Name::Known(field), slot: Slot::Text(span), source: span });
        }
    }

    /// Adds a text field, unless it is empty or the `-` that stands for nothing.
    #[inline(always)]
    pub fn present(&mut self, field: Field, text: &[u8]) {
        if self.wants(field) && text != b"-" {
            self.text(field, text);
        }
    }

    /// Like `present`, but a number becomes a number.
    #[inline(always)]
    pub fn typed(&mut self, field: Field, text: &[u8]) {
        if self.wants(field) && !text.is_empty() && text != b"-" {
            self.value(field, Value::infer(text), text);
        }
    }

    /// Adds a field whose value was worked out from `source`.
    #[inline(always)]
    pub fn value(&mut self, field: Field, value: Value<'_>, source: &[u8]) {
        if self.wants(field) {
            self.push(Name::Known(field), value, source);
        }
    }

    /// Adds the number that `digits` spell.
    #[inline(always)]
    pub fn digits(&mut self, field: Field, number: i64, digits: &[u8]) {
        if self.wants(field) {
            let slot = if matches!(digits, [b'1'..=b'9', ..] | [b'0']) {
                Slot::Digits(number)
            } else {
                Slot::Int(number)
            };
            let source = self.locate(digits).unwrap_or(ByteSpan::NOWHERE);
            self.out.entries.push(Entry { name: Name::Known(field), slot, source });
        }
    }

    /// Adds the items that are not empty, joined by commas.
    pub fn list<'i>(&mut self, field: Field, items: impl Iterator<Item = &'i [u8]>, source: &[u8]) {
        let join = |text: &mut Vec<u8>| {
            items.filter(|item| !item.is_empty()).for_each(|item| text.extend(item.iter().chain(b",")))
        };
        self.built(join, |sink, text| {
            if let [list @ .., _] = text {
                sink.value(field, Value::Text(list), source);
            }
        });
    }

    /// Gives `then` the text that `build` writes to working memory.
    #[inline]
    pub fn built<T>(
        &mut self,
        build: impl FnOnce(&mut Vec<u8>),
        then: impl FnOnce(&mut Self, &[u8]) -> T,
    ) -> T {
        let mut text = std::mem::take(&mut self.out.work);
        text.clear();
        build(&mut text);
        let result = then(self, &text);
        self.out.work = text;
        result
    }

    #[inline]
    pub fn unescaped<T>(&mut self, string: Quoted<'_>, then: impl FnOnce(&mut Self, &[u8]) -> T) -> T {
        if string.escaped { self.built(|text| string.append_to(text), then) } else { then(self, string.raw) }
    }

    /// Runs `parse`, and forgets what it found if the text did not fit.
    pub fn attempt(&mut self, parse: impl FnOnce(&mut Self) -> bool) -> bool {
        let count = self.out.entries.len();
        let stamp = self.stamp;
        let named = self.named;
        let fits = parse(self);
        if !fits {
            self.stamp = stamp;
            self.named = named;
            let out = &mut *self.out;
            out.entries.truncate(count);
            out.level = None;
            out.status = None;
            out.filler = None;
            out.server_error = false;
        }
        fits
    }

    /// A sink for text that was taken out of the event, and that will be kept at `place`.
    pub fn within<'b>(&'b mut self, base: &'b [u8], place: Place) -> FieldSink<'b> {
        FieldSink { base, place, out: self.out, ..*self }
    }

    /// Runs `parse` on `copy`, which is not part of the event. `source_of` gives the bytes of the event that a range of
    /// it comes from.
    pub fn parse_copy<T>(
        &mut self,
        copy: &[u8],
        source_of: impl Fn(Range<usize>) -> ByteSpan,
        parse: impl FnOnce(&mut FieldSink<'_>) -> T,
    ) -> T {
        let first = self.out.entries.len();
        let mut inner = self.within(copy, Place::Copy);
        let result = parse(&mut inner);
        let FieldSink { stamp, named, .. } = inner;
        self.stamp = stamp;
        self.named = named;
        let offset = self.copy(copy).start;
        let keep = |span: &mut ByteSpan| {
            if span.place == Place::Copy {
                *span =
                    ByteSpan { place: Place::Scratch, start: offset + span.start, end: offset + span.end };
            }
        };
        for entry in &mut self.out.entries[first..] {
            if let Name::Other(span) = &mut entry.name {
                keep(span);
            }
            if let Slot::Text(span) = &mut entry.slot {
                keep(span);
            }
            if entry.source.place == Place::Copy {
                entry.source = source_of(entry.source.range());
            }
        }
        self.out.status.iter_mut().for_each(keep);
        result
    }

    /// Runs `parse` on `text` without its colour codes.
    #[inline]
    pub fn without_colours(
        &mut self,
        text: &[u8],
        parse: impl FnOnce(&[u8], &mut FieldSink<'_>) -> bool,
    ) -> bool {
        match memchr::memchr(0x1b, text).filter(|_| self.place != Place::Copy) {
            None => parse(text, self),
            Some(_) => self.parse_uncoloured(text, parse),
        }
    }

    #[cold]
    fn parse_uncoloured(
        &mut self,
        text: &[u8],
        parse: impl FnOnce(&[u8], &mut FieldSink<'_>) -> bool,
    ) -> bool {
        let whole = self.locate(text).unwrap_or(ByteSpan::NOWHERE);
        let offsets: Vec<usize> = uncoloured_pieces(text).flatten().collect();
        let copy: Vec<u8> = offsets.iter().map(|&at| text[at]).collect();
        let source_of = |range: Range<usize>| match &offsets[range] {
            [first, .., last] | [first @ last] if whole.place != Place::Scratch => {
                ByteSpan { start: whole.start + *first as u32, end: whole.start + *last as u32 + 1, ..whole }
            }
            _ => ByteSpan::NOWHERE,
        };
        self.parse_copy(&copy, source_of, |sink| parse(copy.trim_ascii(), sink))
    }

    /// Reads a time whose date stands apart.
    pub fn time_of_parts(&mut self, date: &[u8], time: &[u8]) -> Option<WrittenTime> {
        self.built(
            |joined| joined.extend([date, b" ", time].into_iter().flatten()),
            |sink, joined| sink.times.of_value(joined),
        )
    }

    /// Whether a wanted field has been added.
    pub fn has(&self, field: Field) -> bool {
        self.out.entries.iter().any(|entry| match entry.name {
            Name::Known(known) => known == field,
            Name::Other(span) => {
                let place = if span.place == self.place { self.base } else { &self.out.scratch };
                place.get(span.range()) == Some(field.name().as_bytes())
            }
        })
    }

    /// Adds a field that the event or a pattern names.
    #[inline]
    pub fn named(&mut self, name: &[u8], value: Value<'_>, source: &[u8]) {
        if self.offer(name) {
            self.add_offered(name, value, source);
        }
    }

    /// Counts a name towards the limit, and says whether its value is worth working out.
    #[inline(always)]
    pub fn offer(&mut self, name: &[u8]) -> bool {
        self.named += 1;
        self.lengths & length_bit(name) != 0
            && self.named <= NAMED_FIELDS_MAX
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
                let source = self.locate(source).unwrap_or(ByteSpan::NOWHERE);
                self.out.entries.push(Entry {
                    name: Name::Known(Field::Level),
                    slot: Slot::Level(level),
                    source,
                });
            }
        }
    }

    /// Changes the level that was set.
    pub fn correct_level(&mut self, level: Level, source: &[u8]) {
        let source = self.locate(source).unwrap_or(ByteSpan::NOWHERE);
        self.out.level = Some(level);
        for entry in self.out.entries.iter_mut().filter(|entry| matches!(entry.slot, Slot::Level(_))) {
            *entry = Entry { slot: Slot::Level(level), source, ..*entry };
        }
    }

    /// Sets the level, in place of any that was read from `event`.
    pub fn replace_level(&mut self, event: &[u8], level: Level) {
        let mut entries = std::mem::take(&mut self.out.entries);
        entries.retain(|entry| self.out.name(event, entry) != Field::Level.name().as_bytes());
        self.out.entries = entries;
        self.out.level = None;
        self.level(level, b"");
    }

    /// Notes the status for the key and for `is_error`. The caller adds the field.
    #[inline(always)]
    pub fn note_status(&mut self, status: &[u8]) {
        if self.out.status.is_none() {
            self.out.server_error = matches!(status, [b'5'..=b'9', b'0'..=b'9', b'0'..=b'9']);
            self.out.status = Some(self.keep(status));
        }
    }

    #[inline(always)]
    fn push(&mut self, name: Name, value: Value<'_>, source: &[u8]) {
        let slot = match value {
            Value::Text(text) => Slot::Text(self.keep(text)),
            Value::Int(value) => Slot::Int(value),
            Value::Float(value) => Slot::Float(value),
            Value::Bool(value) => Slot::Bool(value),
        };
        let source = self.locate(source).unwrap_or(ByteSpan::NOWHERE);
        self.out.entries.push(Entry { name, slot, source });
    }

    #[inline(always)]
    fn locate(&self, text: &[u8]) -> Option<ByteSpan> {
        let start = text.as_ptr().addr().wrapping_sub(self.base.as_ptr().addr());
        (start <= self.base.len() && text.len() <= self.base.len() - start).then(|| ByteSpan {
            place: self.place,
            start: start as u32,
            end: (start + text.len()) as u32,
        })
    }

    #[inline(always)]
    pub fn keep(&mut self, text: &[u8]) -> ByteSpan {
        self.locate(text).unwrap_or_else(|| self.copy(text))
    }

    #[inline(always)]
    fn copy(&mut self, text: &[u8]) -> ByteSpan {
        #[cold]
        fn append(scratch: &mut Vec<u8>, text: &[u8]) {
            scratch.extend_from_slice(text);
        }
        let start = self.out.scratch.len() as u32;
        append(&mut self.out.scratch, text);
        ByteSpan { place: Place::Scratch, start, end: start + text.len() as u32 }
    }
}
