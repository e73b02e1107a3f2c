//! The run that is being filled, with its statistics.

use std::sync::Arc;

use hashbrown::HashMap;
use logweir_codec::block::{Encoder, FieldValue};
use logweir_model::{Event, Flags, Origin, Run, Source, Stamp};
use logweir_parsers::{FieldName, Located, Parsed, Value, format_name};
use logweir_store::{Descriptor, Digest, Encoded, NewRun, Packing, Total};

use crate::counter::Counter;
use crate::parsers::IngestParser;

const NO_KEY: &str = "-";
/// What is distinct in a run is added up once in so much text.
const WEIGH_BYTES: usize = 128 << 10;

/// An event that has been through [`OpenRun::count`].
#[derive(Clone, Copy)]
pub(crate) struct Counted<'a> {
    /// What that gave.
    pub key: u16,
    /// `None` for an interleaved stretch, which is several events.
    pub parsed: Option<&'a Parsed>,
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
    tallies: Vec<(FieldName, Counter)>,
    totals: Vec<(FieldName, Option<Total>)>,
    keys: Counter,
    key_of: Vec<u16>,
    errors: u64,
    doubtful_times: Counter,
    own_pod_fields: Counter,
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
                self.tallies =
                    tallied.iter().map(|field| (FieldName::new(field), Counter::default())).collect();
                self.totals =
                    summed.iter().map(|field| (FieldName::new(field), Some(Total::default()))).collect();
            }
            Some(previous) if Arc::ptr_eq(&previous, ingest) => {}
            Some(_) => {
                self.tallies.retain(|(field, _)| tallied.contains(&field.text));
                self.totals.retain(|(field, _)| summed.contains(&field.text));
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

    /// Stores an event, and says whether all its fields are sure to be among [`OpenRun::values_of`]. A gap notice or a blank
    /// line has no `counted`.
    #[inline]
    pub fn push(&mut self, bytes: &[u8], event: Event, counted: Option<Counted<'_>>) -> bool {
        let is_large = self.packing.has_large_runs();
        let weighed = self.text_len / WEIGH_BYTES;
        self.text_len += bytes.len();
        if is_large {
            self.run.events.push(event);
        } else {
            self.run.push(bytes, event);
            self.key_of.push(counted.map_or(0, |counted| counted.key));
        }
        let Some(encoder) = &mut self.encoder else { return false };
        let parsed = counted.and_then(|counted| counted.parsed);
        let is_usual = parsed
            .is_some_and(|parsed| encoder.push_if_usual(bytes, event.time_us, parsed.numbered_places()));
        if !is_usual {
            match parsed {
                Some(parsed) => give_fields(encoder, bytes, parsed, &mut self.scratch),
                None if counted.is_some() => {
                    encoder.field(Packing::INTERLEAVED.as_bytes(), FieldValue::Withheld)
                }
                None => {}
            }
            encoder.push(bytes, event.time_us);
        }
        if is_large && self.text_len / WEIGH_BYTES > weighed {
            self.has_much_distinct = encoder.distinct_bytes() >= Packing::DISTINCT_BYTES_FULL;
        }
        is_usual
    }

    /// Distinct values of a field.
    pub fn values_of(&mut self, name: &str) -> impl Iterator<Item = &[u8]> {
        self.encoder.iter_mut().flat_map(|encoder| encoder.values_of(name.as_bytes()))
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
        if parsed.has_pod_field(bytes) {
            self.own_pod_fields.add(b"", 1);
        }
        for (field, counter) in self.tallies.iter_mut().filter(|(_, counter)| !counter.has_overflowed) {
            if let Some(value) = parsed.text_of(bytes, field, &mut self.scratch) {
                counter.add(value, 1);
            }
        }
        for (field, total) in &mut self.totals {
            *total = total.and_then(|total| match parsed.value_of(bytes, field) {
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
        let mut new = self.without_events(number, true);
        if let Some((encoded, encoder)) = new.encoded.as_mut().zip(self.encoder.as_mut()) {
            encoded.filters = encoder.filter(new.descriptor.digest.first);
        }
        // A run that filled up is likely to be followed by another at once. Any other log should hold no memory.
        if self.is_full() {
            next.encoder = self.encoder.take().map(Encoder::successor);
            next.run.text.reserve(self.run.text.len() + self.run.text.len() / 8);
            next.run.events.reserve(self.run.events.len());
        }
        let OpenRun { run, key_of, .. } = std::mem::replace(self, next);
        NewRun { run: if self.packing.has_large_runs() { Run::default() } else { run }, key_of, ..new }
    }

    /// The run as it is now. It must not be empty.
    pub fn so_far(&mut self, number: u32) -> NewRun {
        let run = if self.packing.has_large_runs() { Run::default() } else { self.run.clone() };
        NewRun { run, key_of: self.key_of.clone(), ..self.without_events(number, false) }
    }

    fn without_events(&mut self, number: u32, is_closed: bool) -> NewRun {
        let block = self
            .encoder
            .as_mut()
            .map(|encoder| encoder.block(&self.run.sources, &self.run.events, is_closed));
        NewRun {
            descriptor: Descriptor { number, digest: self.digest() },
            encoded: block.map(|block| Encoded {
                events: self.run.events.len(),
                block,
                filters: Default::default(),
            }),
            keys: self.keys.values(),
            ..NewRun::default()
        }
    }

    fn digest(&self) -> Digest {
        let events = &self.run.events;
        let all = || events.iter().chain(&self.interleaved);
        let flagged = |flag| all().filter(|event| event.flags.intersects(flag)).count() as u64;
        let times = || all().map(|event| event.time_us);
        let tallies = self.tallies.iter().map(|(field, counter)| (field.text.as_str(), counter));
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
                (Digest::OWN_POD_FIELDS, &self.own_pod_fields),
            ]))
            .filter_map(|(field, counter)| Some((field.into(), counter.tally()?)))
            .collect(),
            totals: self
                .totals
                .iter()
                .filter_map(|(field, total)| Some((field.text.clone(), (*total)?)))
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

#[inline]
fn give_fields(encoder: &mut Encoder, bytes: &[u8], parsed: &Parsed, scratch: &mut Vec<u8>) {
    let mut drift = 0;
    for index in 0..parsed.field_count() {
        let Located { name, text, start, is_message } = parsed.locate(bytes, index, scratch, &mut drift);
        let value = match (start, is_message) {
            (Some(start), false) => FieldValue::At(start..start + text.len()),
            (Some(start), true) => FieldValue::Prose(start..start + text.len()),
            (None, false) => FieldValue::Other(text),
            (None, true) => FieldValue::Withheld,
        };
        encoder.field(name, value);
    }
}
