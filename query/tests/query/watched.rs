//! A store that counts its calls and can be switched off, and a master's feed in memory.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use logweir_codec::filter::Word;
use logweir_model::units::Span;
use logweir_model::{Chunk, Feed, FeedError, Head, Heads, Lane, LogId, MasterId, Order, Run, Stamp};
use logweir_store::{Commit, Descriptor, Error, Events, Part, Result, StoredRun};
use parking_lot::Mutex;

#[derive(Default)]
pub struct Watch {
    pub calls: usize,
    /// The lowest part number that was listed or touched.
    pub lowest_part: Option<u64>,
    pub is_down: bool,
    /// Runs once, before the next read of events.
    pub before_read: Option<Box<dyn FnOnce() + Send>>,
}

pub struct Watched {
    pub inner: Arc<dyn Events>,
    pub watch: Mutex<Watch>,
}

impl Watched {
    fn call(&self, part_number: Option<u64>) -> Result<&dyn Events> {
        let mut watch = self.watch.lock();
        watch.calls += 1;
        watch.lowest_part = watch.lowest_part.into_iter().chain(part_number).min();
        if watch.is_down { Err(Error::Unavailable("the store is off".into())) } else { Ok(&*self.inner) }
    }
}

impl Events for Watched {
    fn lanes(&self, log: LogId) -> Result<Vec<MasterId>> {
        self.call(None)?.lanes(log)
    }

    fn parts(&self, lane: Lane, numbers: Range<u64>, order: Order, limit: usize) -> Result<Vec<Part>> {
        self.call(Some(numbers.start))?.parts(lane, numbers, order, limit)
    }

    fn descriptors(&self, part: &Part, runs: &[u32]) -> Result<Vec<Descriptor>> {
        self.call(Some(part.number))?.descriptors(part, runs)
    }

    fn probe(&self, part: &Part, runs: &[u32], words: &[Word]) -> Result<Vec<u64>> {
        self.call(Some(part.number))?.probe(part, runs, words)
    }

    fn lookup(&self, parts: &[&Part], term: u64) -> Result<Vec<Vec<u32>>> {
        self.call(parts.iter().map(|part| part.number).min())?.lookup(parts, term)
    }

    fn read(&self, part: &Part, runs: &[u32]) -> Result<Vec<StoredRun>> {
        self.watch.lock().before_read.take().into_iter().for_each(|hook| hook());
        self.call(Some(part.number))?.read(part, runs)
    }

    fn keeps(&self, part: &Part, retain: Span) -> bool {
        self.inner.keeps(part, retain)
    }

    fn commit(&self, _: &mut Part, _: Commit<'_>) -> Result<()> {
        panic!("a query wrote")
    }

    fn discard(&self, _: &Part) -> Result<()> {
        panic!("a query discarded")
    }

    fn verify_lookups(&self, _: &Part) -> Result<()> {
        panic!("a query verified a part")
    }

    fn verify_tables(&self) -> Result<()> {
        panic!("a query verified the store")
    }

    fn is_local(&self) -> bool {
        true
    }

    fn back_up(&self, _: &Path) -> Result<Vec<String>> {
        panic!("a query made a backup")
    }
}

#[derive(Default)]
pub struct Files {
    pub head: Head,
    /// One event each.
    pub runs: Vec<Run>,
    pub is_down: bool,
    pub reads: usize,
}

pub struct Master {
    pub id: MasterId,
    pub files: Mutex<Files>,
}

impl Feed for Master {
    fn master(&self) -> MasterId {
        self.id
    }

    fn name(&self) -> String {
        format!("m{}", self.id.0)
    }

    fn head(&self, _: LogId) -> std::result::Result<Head, FeedError> {
        let files = self.files.lock();
        if files.is_down { Err(FeedError("connection refused".into())) } else { Ok(files.head) }
    }

    fn heads(&self, logs: &[LogId]) -> std::result::Result<Heads, FeedError> {
        Ok(Heads { heads: vec![self.head(logs[0])?; logs.len()], floor_ms: None })
    }

    fn read(
        &self,
        log: LogId,
        range: Range<Stamp>,
        order: Order,
    ) -> std::result::Result<Option<Chunk>, FeedError> {
        const EVENTS_MAX: usize = 3;
        let head = self.head(log)?;
        assert!(!range.is_empty() && range.end <= head.end, "{range:?} is outside the feed's contract");
        if range.start < head.start {
            return Ok(None);
        }
        let mut files = self.files.lock();
        files.reads += 1;
        let mut runs: Vec<Run> =
            files.runs.iter().filter(|run| range.contains(&run.events[0].stamp)).cloned().collect();
        let mut covered = range;
        if runs.len() > EVENTS_MAX && order == Order::OldestFirst {
            covered.end = runs.split_off(EVENTS_MAX)[0].events[0].stamp;
        } else if runs.len() > EVENTS_MAX {
            runs.drain(..runs.len() - EVENTS_MAX);
            covered.start = runs[0].events[0].stamp;
        }
        Ok(Some(Chunk { runs, covered, masked: Vec::new() }))
    }
}
