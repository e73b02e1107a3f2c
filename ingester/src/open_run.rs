//! The run that is being filled, with its statistics.

use std::collections::HashMap;
use std::sync::Arc;

use logweir_codec::block::{Encoder, FieldValue};
use logweir_model::{Event, Flags, Origin, Run, Source, Stamp};
use logweir_parsers::{Located, Parsed, Value, format_name};
use logweir_store::{Descriptor, Digest, Encoded, NewRun, Packing, Tally, Total};

use crate::parsers::IngestParser;

/// A longer value is not one of "a few distinct values".
const VALUE_BYTES_MAX: usize = 128;
const NO_KEY: &str = "-";
/// What is distinct in a run is added up once in so much text.
const WEIGH_BYTES: usize = 64 << 10;

/// Counts a few distinct values. Past its limits it gives no tally.
#[derive(Clone, Default)]
struct Counter {
    values: Vec<(String, u64)>,
    has_overflowed: bool,
}

impl Counter {
    /// Adds `count` to a value, and gives its index.
    #[inline]
    fn add(&mut self, value: &[u8], count: u64) -> Option<usize> {
        let same = |known: &str| known.len() == value.len() && known.bytes().zip(value).all(|(a, b)| a == *b);
        let at = self.values.iter().position(|(known, _)| same(known)).or_else(|| self.insert(value))?;
        self.values[at].1 += count;
        Some(at)
    }

    #[cold]
    fn insert(&mut self, value: &[u8]) -> Option<usize> {
        let room = self.values.len() < Digest::VALUES_MAX && value.len() <= VALUE_BYTES_MAX;
        let value = str::from_utf8(value).ok().filter(|_| room);
        self.has_overflowed |= value.is_none();
        self.values.push((value?.into(), 0));
        Some(self.values.len() - 1)
    }

    fn tally(&self) -> Option<Tally> {
        (!self.has_overflowed).then(|| self.values.iter().filter(|(_, count)| *count > 0).cloned().collect())
    }
}

#[derive(Default)]
pub(crate) struct OpenRun {
    packing: Packing,
    /// A large run's text is in `encoder` alone.
    run: Run,
    text_len: usize,
    /// `None` if the packing is plain.
    encoder: Option<Encoder>,
    has_much_distinct: bool,
    /// The events that interleaved stretches hold after their first. They are counted, but have no place in `run`.
    interleaved: Vec<Event>,
    source_numbers: HashMap<Source, u16>,
    /// Countable events by source.
    source_counts: Vec<u64>,
    /// The reader that was last taken into `tallies` and `totals`, which keep the fields that all have in common.
    ingest: Option<Arc<IngestParser>>,
    tallies: Vec<(String, Counter)>,
    totals: Vec<(String, Option<Total>)>,
    keys: Counter,
    key_of: Vec<u16>,
    errors: u64,
    doubtful_times: Counter,
    scratch: Vec<u8>,
}

impl OpenRun {
    pub fn new(packing: Packing) -> OpenRun {
        OpenRun { packing, encoder: (packing != Packing::Plain).then(Encoder::default), ..OpenRun::default() }
    }

    /// Whether it takes every field of its events.
    pub fn has_columns(&self) -> bool {
        self.encoder.is_some()
    }

    pub fn is_empty(&self) -> bool {
        self.run.events.is_empty()
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.run.events.len() >= self.packing.events_max()
            || self.text_len >= self.packing.text_bytes_full()
            || self.has_much_distinct
    }

    /// Whether an event that arrives at `stamp` is too late for this run.
    pub fn is_over(&self, stamp: Stamp) -> bool {
        let events = &self.run.events;
        let age_ms = |first: &Event| stamp.millis.saturating_sub(first.stamp.millis);
        events.first().is_some_and(|first| self.packing.is_too_late(events.len(), age_ms(first)))
    }

    /// Prepares for events of `source`, and gives its number in this run.
    pub fn enter(&mut self, source: &Source, ingest: &Arc<IngestParser>) -> u16 {
        let tallied = ingest.parser.tallied();
        let summed = ingest.parser.summed();
        match self.ingest.replace(ingest.clone()) {
            None => {
                self.keys.add(NO_KEY.as_bytes(), 0);
                self.tallies = tallied.iter().map(|field| (field.clone(), Counter::default())).collect();
                self.totals = summed.iter().map(|field| (field.clone(), Some(Total::default()))).collect();
            }
            Some(previous) if Arc::ptr_eq(&previous, ingest) => {}
            Some(_) => {
                self.tallies.retain(|(field, _)| tallied.contains(field));
                self.totals.retain(|(field, _)| summed.contains(field));
            }
        }
        self.source_numbers.get(source).copied().unwrap_or_else(|| {
            let number = self.run.sources.len() as u16;
            self.run.sources.push(source.clone());
            self.source_counts.push(0);
            self.source_numbers.insert(source.clone(), number);
            number
        })
    }

    /// Takes the fields of the event that is pushed next.
    #[inline]
    pub fn take_fields(&mut self, bytes: &[u8], parsed: &Parsed) {
        let Some(encoder) = &mut self.encoder else { return };
        parsed.locate_each(bytes, &mut self.scratch, |Located { name, text, start, is_message }| {
            let value = match (start, is_message) {
                (Some(start), false) => FieldValue::At(start..start + text.len()),
                (Some(start), true) => FieldValue::Prose(start..start + text.len()),
                (None, false) => FieldValue::Other(text),
                (None, true) => FieldValue::Withheld,
            };
            encoder.field(name, value);
        });
    }

    /// Says that what is pushed next is an interleaved stretch.
    pub fn mark_interleaved(&mut self) {
        if let Some(encoder) = &mut self.encoder {
            encoder.field(Packing::INTERLEAVED.as_bytes(), FieldValue::Withheld);
        }
    }

    /// Stores an event. `key` is what [`OpenRun::count`] gave; a gap notice or a blank line has none.
    #[inline]
    pub fn push(&mut self, bytes: &[u8], event: Event, key: Option<u16>) {
        let is_large = self.packing.has_large_runs();
        let weighed = self.text_len / WEIGH_BYTES;
        self.text_len += bytes.len();
        if is_large {
            self.run.events.push(event);
        } else {
            self.run.push(bytes, event);
            self.key_of.push(key.unwrap_or(0));
        }
        if let Some(encoder) = &mut self.encoder {
            encoder.push(bytes, event.time_us);
            if is_large && self.text_len / WEIGH_BYTES > weighed {
                self.has_much_distinct = encoder.distinct_bytes() >= Packing::DISTINCT_BYTES_FULL;
            }
        }
    }

    /// Notes a later event of the interleaved stretch that was just pushed.
    pub fn note_interleaved(&mut self, event: Event) {
        self.interleaved.push(event);
    }

    /// Counts an event's fields, and gives the number of its key.
    #[inline]
    pub fn count(&mut self, bytes: &[u8], source: u16, parsed: &Parsed, is_error: bool) -> u16 {
        self.source_counts[usize::from(source)] += 1;
        self.errors += u64::from(is_error);
        if let Some(zone) = parsed.unknown_zone() {
            self.doubtful_times.add(zone.as_bytes(), 1);
        }
        for (field, counter) in self.tallies.iter_mut().filter(|(_, counter)| !counter.has_overflowed) {
            if let Some(value) = parsed.get(bytes, field) {
                counter.add(value.text(&mut self.scratch), 1);
            }
        }
        for (field, total) in &mut self.totals {
            *total = total.and_then(|total| match parsed.get(bytes, field) {
                None => Some(total),
                Some(Value::Int(value)) => {
                    Some(Total { sum: total.sum.checked_add(value)?, count: total.count + 1 })
                }
                Some(_) => None,
            });
        }
        self.keys.add(parsed.key(bytes), 1).unwrap_or(0) as u16
    }

    /// Gives the run, which must not be empty, and begins the next.
    pub fn close(&mut self, number: u32) -> NewRun {
        let mut next = OpenRun::new(self.packing);
        let mut new = self.without_events(number);
        if let Some((encoded, encoder)) = new.encoded.as_mut().zip(self.encoder.as_ref()) {
            encoded.filter = encoder.filter(new.descriptor.digest.first);
        }
        // A run that filled up is likely to be followed by another at once. Any other log should hold no memory.
        if self.is_full() {
            next.encoder = self.encoder.take().map(Encoder::successor);
            next.run.text.reserve(self.run.text.len() + self.run.text.len() / 8);
            next.run.events.reserve(self.run.events.len());
        }
        let OpenRun { run, key_of, .. } = std::mem::replace(self, next);
        NewRun { run, key_of, ..new }
    }

    /// The run as it is now. It must not be empty.
    pub fn so_far(&self, number: u32) -> NewRun {
        NewRun { run: self.run.clone(), key_of: self.key_of.clone(), ..self.without_events(number) }
    }

    fn without_events(&self, number: u32) -> NewRun {
        let encode = |encoder: &Encoder| encoder.block(&self.run.sources, &self.run.events);
        NewRun {
            descriptor: Descriptor { number, digest: self.digest() },
            encoded: self
                .encoder
                .as_ref()
                .map(|encoder| Encoded { block: encode(encoder), filter: Vec::new() }),
            keys: self.keys.values.iter().map(|(key, _)| key.clone()).collect(),
            ..NewRun::default()
        }
    }

    fn digest(&self) -> Digest {
        let events = &self.run.events;
        let all = || events.iter().chain(&self.interleaved);
        let flagged = |flag| all().filter(|event| event.flags.intersects(flag)).count() as u64;
        let times = || all().map(|event| event.time_us);
        let tallies = self.tallies.iter().map(|(field, counter)| (field.as_str(), counter));
        let mut formats = Counter::default();
        for (source, &count) in self.run.sources.iter().zip(&self.source_counts) {
            formats.add(format_name(&source.format).as_bytes(), count);
        }
        let mut doubtful_times = self.doubtful_times.clone();
        let has_no_time = |event: &&Event| {
            event.flags.intersects(Flags::TIMELESS)
                && !event.flags.intersects(Flags::GAP | Flags::BLANK | Flags::UNPARSED)
        };
        doubtful_times.add(Digest::NO_TIME.as_bytes(), all().filter(has_no_time).count() as u64);
        Digest {
            count: (events.len() + self.interleaved.len()) as u64,
            gaps: flagged(Flags::GAP),
            blank: flagged(Flags::BLANK),
            unparsed: flagged(Flags::UNPARSED),
            errors: self.errors,
            raw_bytes: self.text_len as u64,
            first: events[0].stamp,
            last: self
                .interleaved
                .last()
                .map_or(Stamp::MIN, |event| event.stamp)
                .max(events[events.len() - 1].stamp),
            time_min_us: times().min().unwrap_or_default(),
            time_max_us: times().max().unwrap_or_default(),
            origins: self.origins(),
            tallies: (tallies.chain([
                ("@key", &self.keys),
                (Digest::FORMATS, &formats),
                (Digest::DOUBTFUL_TIMES, &doubtful_times),
            ]))
            .filter_map(|(field, counter)| Some((field.into(), counter.tally()?)))
            .collect(),
            totals: self
                .totals
                .iter()
                .filter_map(|(field, total)| Some((field.clone(), (*total)?)))
                .collect(),
        }
    }

    fn origins(&self) -> Option<Vec<(Origin, u64)>> {
        let mut origins = std::collections::BTreeMap::<&Origin, u64>::new();
        for (source, count) in self.run.sources.iter().zip(&self.source_counts) {
            *origins.entry(&source.origin).or_default() += count;
            if origins.len() > Digest::VALUES_MAX {
                return None;
            }
        }
        Some(origins.into_iter().map(|(origin, count)| (origin.clone(), count)).collect())
    }
}
