//! Events as a reader may see them: in runs, one by one, and borrowed.

use std::sync::{Arc, OnceLock};

use logweir_model::{Event, Lane, Position, Run, Source};
use logweir_parsers::{Clock, Parsed, Parser, Wanted, parse_again, separate_events};

use super::PreparedLog;
use crate::Result;
use crate::budget::{Account, Lease};
use crate::cursor::SortKey;
use crate::fields::{ParsedEvent, Place};

/// A run that has been through its log's [`PreparedLog`].
pub struct Batch {
    pub lane: Lane,
    pub prepared: Arc<PreparedLog>,
    pub run: Run,
    /// One for each source.
    pub parsers: Vec<Arc<Parser>>,
    /// If many readers share the batch: its events as their sinks encode them, with few fields and with all.
    pub encoded: Option<[OnceLock<EncodedEvents>; 2]>,
    /// Set once it is kept for longer than it takes to look at it.
    _memory: Option<Lease>,
}

type EncodedEvents = Vec<Box<[u8]>>;

/// A batch, and the ascending indexes of the events that a query wants.
#[derive(Clone)]
pub struct Found {
    pub batch: Arc<Batch>,
    pub picks: Vec<u32>,
}

#[derive(Clone, Copy)]
pub struct EventView<'a> {
    pub lane: Lane,
    pub log: &'a str,
    pub event: Event,
    pub bytes: &'a [u8],
    pub source: &'a Source,
    pub parser: &'a Parser,
}

/// One event that has left its run.
#[derive(Clone)]
pub struct Hit {
    stream: Arc<Stream>,
    event: Event,
    bytes: Arc<[u8]>,
}

/// Where a [`Hit`] is from.
pub struct Stream {
    lane: Lane,
    prepared: Arc<PreparedLog>,
    source: Source,
    parser: Arc<Parser>,
}

impl Batch {
    /// `masked` are the masks that its text has had. `trusted` says that the run's times and flags were made with the log's present settings.
    pub fn new(
        lane: Lane,
        prepared: &Arc<PreparedLog>,
        run: Run,
        masked: &[String],
        trusted: bool,
    ) -> Result<Batch> {
        let stored = Batch::as_stored(lane, prepared, run, masked, trusted)?;
        Ok(stored.separated().unwrap_or(stored))
    }

    /// Like [`Batch::new`], but a stretch in which a container's streams interleave stays one event.
    pub fn as_stored(
        lane: Lane,
        prepared: &Arc<PreparedLog>,
        mut run: Run,
        masked: &[String],
        trusted: bool,
    ) -> Result<Batch> {
        let parsers = prepared.parsers(&run.sources)?;
        prepared.mask(&mut run, masked);
        if !trusted {
            parse_again(&mut run, &parsers);
        }
        Ok(Batch::of_parsed(lane, prepared, run, parsers))
    }

    /// For a run that is just as the log's present settings would have stored it.
    pub fn of_parsed(lane: Lane, prepared: &Arc<PreparedLog>, run: Run, parsers: Vec<Arc<Parser>>) -> Batch {
        Batch { lane, prepared: prepared.clone(), run, parsers, encoded: None, _memory: None }
    }

    /// A stored batch with each interleaved stretch replaced by its events. `None` if it has no such stretch.
    pub fn separated(&self) -> Option<Batch> {
        let run = separate_events(&self.run, &self.parsers)?;
        Some(Batch::of_parsed(self.lane, &self.prepared, run, self.parsers.clone()))
    }

    /// Leaves of a stored batch only the lines of the events that were picked from [`Batch::separated`].
    pub fn keep_lines_of(&mut self, separated: &Batch, picks: &[u32]) {
        let mut kept = Run { sources: self.run.sources.clone(), ..Run::default() };
        let mut picks = picks.iter().map(|&pick| separated.view(pick).event).peekable();
        for stored in (0..self.run.events.len() as u32).map(|index| self.view(index)) {
            let mut take_pick = |line| picks.next_if(|pick| pick.stamp == stored.event.stamp.plus(line));
            let Some(mut stretch) = stored.parser.splitter().separate(stored.bytes) else {
                if let Some(event) = take_pick(0) {
                    kept.push(stored.bytes, event);
                }
                continue;
            };
            let mut first = None;
            for event in &mut stretch.events {
                match take_pick(event.line) {
                    Some(pick) => first = first.or(Some(pick)),
                    None => event.bytes.to_mut().clear(),
                }
            }
            if let Some(first) = first {
                // With the stretch's stamp, a scan that goes on after it does not meet its later events again.
                kept.push(&stretch.in_file_order(), Event { stamp: stored.event.stamp, ..first });
            }
        }
        self.run = kept;
    }

    #[inline]
    pub fn view(&self, index: u32) -> EventView<'_> {
        let index = index as usize;
        let run = &self.run;
        let event = run.events[index];
        let parser = &self.parsers[usize::from(event.source)];
        EventView {
            lane: self.lane,
            log: &self.prepared.name,
            event,
            bytes: run.bytes(index),
            source: run.source(index),
            parser,
        }
    }

    /// A run of these events alone.
    pub fn copy(&self, picks: &[u32]) -> Run {
        let mut run = Run { sources: self.run.sources.clone(), ..Run::default() };
        for view in picks.iter().map(|&index| self.view(index)) {
            run.push(view.bytes, view.event);
        }
        run
    }

    pub fn hits(&self, picks: &[u32]) -> Vec<Hit> {
        let mut streams = vec![None; self.parsers.len()];
        let hit = |&index: &u32| {
            let EventView { lane, event, bytes, source, .. } = self.view(index);
            let number = usize::from(event.source);
            let stream = streams[number].get_or_insert_with(|| {
                let prepared = self.prepared.clone();
                let parser = self.parsers[number].clone();
                Arc::new(Stream { lane, prepared, source: source.clone(), parser })
            });
            Hit::new(stream.clone(), event, bytes)
        };
        picks.iter().map(hit).collect()
    }
}

impl Batch {
    /// What it takes in memory.
    pub fn bytes(&self) -> usize {
        const SOURCE_BYTES: usize = 300;
        self.run.text.capacity()
            + self.run.events.capacity() * size_of::<Event>()
            + self.run.sources.len() * SOURCE_BYTES
    }

    pub fn kept(self, memory: &Account) -> Result<Batch> {
        Ok(Batch { _memory: Some(memory.claim(self.bytes())?), ..self })
    }

    /// For many readers, who encode each event once between them.
    pub fn shared(self, memory: &Account) -> Result<Batch> {
        const JSON_FACTOR: usize = 6;
        Ok(Batch {
            _memory: Some(memory.claim(JSON_FACTOR * self.bytes())?),
            encoded: Some(Default::default()),
            ..self
        })
    }
}

impl Found {
    /// Lets go of the text of unwanted events, if that is most of it.
    pub fn keep(batch: Batch, picks: Vec<u32>, memory: &Account) -> Result<Found> {
        let (batch, picks) = match picks.len() * 2 < batch.run.events.len() {
            true => (Batch { run: batch.copy(&picks), ..batch }, (0..picks.len() as u32).collect()),
            false => (batch, picks),
        };
        Ok(Found { batch: Arc::new(batch.kept(memory)?), picks })
    }
}

impl EventView<'_> {
    #[inline]
    pub fn parse(&self, wanted: &Wanted, clock: &mut Clock, out: &mut Parsed) {
        self.parser.parse_flagged(self.bytes, self.event.flags, wanted, clock, out);
    }

    pub fn parsed<'b>(&'b self, place: Place<'b>, parsed: &'b Parsed) -> ParsedEvent<'b> {
        let EventView { bytes, parser, event, source, .. } = *self;
        ParsedEvent { place, origin: &source.origin, bytes, flags: event.flags, parser, parsed }
    }

    pub fn position(&self) -> Position {
        Position { lane: self.lane, stamp: self.event.stamp }
    }

    pub fn key(&self) -> SortKey {
        SortKey { time_us: self.event.time_us, stamp: self.event.stamp, lane: self.lane }
    }
}

impl Hit {
    /// Its record, its place in a map, and its allocation.
    const OVERHEAD_BYTES: usize = 200;

    pub fn view(&self) -> EventView<'_> {
        let Stream { lane, prepared, source, parser } = &*self.stream;
        EventView { lane: *lane, log: &prepared.name, event: self.event, bytes: &self.bytes, source, parser }
    }

    pub fn new(stream: Arc<Stream>, event: Event, bytes: &[u8]) -> Hit {
        Hit { stream, event, bytes: bytes.into() }
    }

    pub fn stream(&self) -> &Arc<Stream> {
        &self.stream
    }

    pub fn prepared(&self) -> &Arc<PreparedLog> {
        &self.stream.prepared
    }

    pub fn held_bytes(&self) -> usize {
        self.bytes.len() + Hit::OVERHEAD_BYTES
    }
}
