//! Splits text into events, parses them, and cuts runs. It does no I/O.

use std::sync::Arc;

use hashbrown::HashMap;
use logweir_model::{Event, Flags, Interleaved, Run, Source, Stamp, TextEvent, visible_text};
use logweir_parsers::{Clock, Parsed, Wanted};
use logweir_store::{Minute, NewRun, Packing};

use crate::Text;
use crate::indexer::Indexer;
use crate::open_run::{Counted, OpenRun};
use crate::parsers::{IngestParser, IngestParsers};

const MINUTE_MS: u64 = 60_000;

pub(crate) struct RunCutter {
    parsers: Arc<IngestParsers>,
    streams: HashMap<Source, (Arc<IngestParser>, Clock)>,
    parsed: Parsed,
    open: OpenRun,
    all_fields: Wanted,
    /// The number of the open run.
    pub number: u32,
    pub closed: Vec<NewRun>,
    /// Events before this are in closed runs already, and are passed over.
    pub cut_from: Stamp,
    /// The last stamp of each of those runs, if the index still needs their terms.
    pub unindexed_runs: Vec<Stamp>,
    /// Events before this are in `minutes` already.
    pub count_from: Stamp,
    /// Of the closed runs, and of the open one.
    pub minutes: Vec<Minute>,
    open_minutes: Vec<Minute>,
    pub indexer: Indexer,
}

impl RunCutter {
    pub fn new(parsers: Arc<IngestParsers>, packing: Packing) -> RunCutter {
        RunCutter {
            parsers,
            streams: HashMap::new(),
            parsed: Parsed::default(),
            open: OpenRun::new(packing),
            all_fields: Wanted::all(),
            number: 0,
            closed: Vec::new(),
            cut_from: Stamp::MIN,
            unindexed_runs: Vec::new(),
            count_from: Stamp::MIN,
            minutes: Vec::new(),
            open_minutes: Vec::new(),
            indexer: Indexer::default(),
        }
    }

    fn stream_of(&mut self, source: &Source) -> (Arc<IngestParser>, Clock) {
        if let Some(known) = self.streams.get(source) {
            return known.clone();
        }
        let ingest = self.parsers.of(source);
        self.indexer.note_source(&ingest);
        self.streams.entry(source.clone()).or_insert((ingest, Clock::default())).clone()
    }

    pub fn push(&mut self, text: &Text<'_>) {
        let (ingest, mut clock) = self.stream_of(&text.source);
        clock.set_reference(text.reference_ms);
        ingest.parser.look_ahead(&text.bytes, &mut clock);
        self.close_run_if_over(text.stamp);
        let is_gap = text.flags.intersects(Flags::GAP);
        let one_line_each = ingest.parser.splitter().is_by_line();
        let mut unread = &*text.bytes;
        let mut stamp = text.stamp;
        let mut source = None;
        while !unread.is_empty() {
            let len = if is_gap { unread.len() } else { ingest.parser.splitter().first_event_len(unread) };
            let (bytes, after) = unread.split_at(len);
            if stamp >= self.cut_from || self.has_event_to_cut(bytes, stamp, &ingest) {
                let source_number = *source.get_or_insert_with(|| self.open.enter(&text.source, &ingest));
                self.add(bytes, Event { source: source_number, ..text.event_at(stamp) }, &ingest, &mut clock);
                if self.open.is_full() {
                    self.close_run();
                    source = None;
                }
            } else if !self.unindexed_runs.is_empty() && !is_gap {
                self.index_stored(bytes, text.event_at(stamp), &ingest, &mut clock);
            }
            stamp = stamp.plus(if one_line_each {
                1
            } else {
                memchr::memchr_iter(b'\n', bytes).count().max(1) as u32
            });
            unread = after;
        }
        self.streams.get_mut(&text.source).expect("it was inserted above").1 = clock;
    }

    /// Takes the events of a stored run just as they are, with their times and flags.
    pub fn push_stored(&mut self, run: &Run) {
        let mut streams = Vec::from_iter(run.sources.iter().map(|source| self.stream_of(source)));
        let mut source_numbers = vec![None; run.sources.len()];
        for (index, &event) in run.events.iter().enumerate() {
            let (ingest, clock) = &mut streams[usize::from(event.source)];
            let source = &mut source_numbers[usize::from(event.source)];
            let event = Event {
                source: *source.get_or_insert_with(|| self.open.enter(run.source(index), ingest)),
                ..event
            };
            if event.flags.intersects(Flags::GAP | Flags::BLANK) {
                self.open.push(run.bytes(index), event, None);
            } else {
                clock.set_reference(event.time_us.max(0) as u64 / 1000);
                self.add_countable(run.bytes(index), event, ingest, clock, |_, _| {});
            }
            if self.open.is_full() {
                self.close_run();
                source_numbers.fill(None);
            }
        }
    }

    /// Whether `bytes` are an interleaved stretch with an event that is not before `cut_from`. A tail may ask from
    /// the middle of one.
    fn has_event_to_cut(&self, bytes: &[u8], stamp: Stamp, ingest: &IngestParser) -> bool {
        let interleaved = ingest.parser.splitter().separate(bytes);
        interleaved
            .is_some_and(|stretch| stretch.events.iter().any(|event| stamp.plus(event.line) >= self.cut_from))
    }

    /// Adds an event, or an interleaved stretch, to the open run.
    #[inline]
    fn add(&mut self, bytes: &[u8], mut event: Event, ingest: &IngestParser, clock: &mut Clock) {
        if event.flags.intersects(Flags::GAP) || visible_text(bytes).trim_ascii_start().is_empty() {
            event.flags |= if event.flags.intersects(Flags::GAP) {
                Flags::TIMELESS
            } else {
                Flags::BLANK | Flags::TIMELESS
            };
            self.open.push(bytes, event, None);
            return;
        }
        let bytes = ingest.parser.drop_fields(bytes, &self.parsers.reading.drop);
        self.add_countable(&bytes, event, ingest, clock, |event, parsed| {
            if !event.flags.is_rest() {
                event.flags |= parsed.flags();
                event.time_us = parsed.time_us().unwrap_or(event.time_us);
            }
        });
    }

    /// This is the one time that a stored event is parsed. `complete` may change its record by what was found.
    #[inline]
    fn add_countable(
        &mut self,
        bytes: &[u8],
        mut event: Event,
        ingest: &IngestParser,
        clock: &mut Clock,
        complete: impl FnOnce(&mut Event, &Parsed),
    ) {
        let interleaved = ingest.parser.splitter().separate(bytes);
        let first = interleaved.as_ref().map_or(bytes, |stretch| &stretch.events[0].bytes);
        let wanted = if self.open.has_columns() { &self.all_fields } else { &ingest.wanted };
        ingest.parser.parse_flagged(first, event.flags, wanted, clock, &mut self.parsed);
        complete(&mut event, &self.parsed);
        let key = self.count(first, event);
        let parsed = interleaved.is_none().then_some(&self.parsed);
        // The others are indexed when their run closes, each value once.
        if !self.open.push(bytes, event, Some(Counted { key, parsed })) {
            self.indexer.add(first, &self.parsed, ingest, self.number);
        }
        if let Some(Interleaved { events, .. }) = &interleaved {
            for TextEvent { line, bytes } in &events[1..] {
                let later =
                    ingest.parser.parse_interleaved(event, *line, bytes, &ingest.wanted, &mut self.parsed);
                self.count(bytes, later);
                self.indexer.add(bytes, &self.parsed, ingest, self.number);
                self.open.note_interleaved(later);
            }
        }
    }

    /// Takes only the terms of an event, or of an interleaved stretch, that the store has already.
    fn index_stored(&mut self, bytes: &[u8], event: Event, ingest: &IngestParser, clock: &mut Clock) {
        let run = self.unindexed_runs.partition_point(|&last| last < event.stamp) as u32;
        let bytes = ingest.parser.drop_fields(bytes, &self.parsers.reading.drop);
        let stretch = ingest.parser.splitter().separate(&bytes);
        let events = stretch.iter().flat_map(|stretch| &stretch.events).map(|event| &*event.bytes);
        let mut flags = event.flags;
        for bytes in events.chain(stretch.is_none().then_some(&*bytes)) {
            ingest.parser.parse_flagged(
                bytes,
                std::mem::take(&mut flags),
                &ingest.wanted,
                clock,
                &mut self.parsed,
            );
            self.indexer.add(bytes, &self.parsed, ingest, run);
        }
    }

    /// Takes the event that was just parsed into the statistics, and gives the number of its key.
    #[inline]
    fn count(&mut self, bytes: &[u8], event: Event) -> u16 {
        // An error that came in two frames is still one error.
        let is_error = self.parsed.is_error() && event.flags.inherited_level().is_none();
        if event.stamp >= self.count_from {
            let start_ms = event.stamp.millis - event.stamp.millis % MINUTE_MS;
            add_minute(&mut self.open_minutes, Minute { start_ms, events: 1, errors: is_error.into() });
        }
        self.open.count(bytes, event.source, &self.parsed, is_error)
    }

    /// Closes the open run if an event that arrives at `next` or later is too late for it, and says whether it did.
    pub fn close_run_if_over(&mut self, next: Stamp) -> bool {
        let is_over = self.open.is_over(next);
        if is_over {
            self.close_run();
        }
        is_over
    }

    pub fn close_run(&mut self) {
        if self.open.is_empty() {
            return;
        }
        for field in self.indexer.fields.clone().unwrap_or_default() {
            self.open.values_of(&field).for_each(|value| self.indexer.add_value(&field, value, self.number));
        }
        self.closed.push(self.open.close(self.number));
        self.open_minutes.drain(..).for_each(|minute| add_minute(&mut self.minutes, minute));
        self.number += 1;
    }

    /// The open run as it is now.
    pub fn open_run(&mut self) -> Option<NewRun> {
        (!self.open.is_empty()).then(|| self.open.so_far(self.number))
    }

    /// The minutes of the closed runs, and of the open one if asked.
    pub fn minutes(&self, with_open: bool) -> Vec<Minute> {
        let mut minutes = self.minutes.clone();
        self.open_minutes.iter().filter(|_| with_open).for_each(|&minute| add_minute(&mut minutes, minute));
        minutes
    }

    pub fn has_open_run(&self) -> bool {
        !self.open.is_empty()
    }
}

#[inline]
fn add_minute(minutes: &mut Vec<Minute>, more: Minute) {
    match minutes.last_mut().filter(|last| last.start_ms == more.start_ms) {
        Some(last) => {
            last.events += more.events;
            last.errors += more.errors;
        }
        None => minutes.push(more),
    }
}
