//! Commits one part's runs, and keeps its summary.

use logweir_model::units::Span;
use logweir_model::{Correction, Layout, Reading, Run, Stamp, now_ms};
use logweir_store::{Commit, Digest, Events, Packing, Part, Result};

use crate::Text;
use crate::cutter::RunCutter;
use crate::parsers::IngestParsers;

/// How far a commit goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Upto {
    ClosedRuns,
    /// Also the open run, which a later commit replaces.
    OpenRun,
    /// Closes the last run, and writes the field index.
    End,
}

/// After an error, drop it and [`resume`](PartWriter::resume) from what the store has.
pub struct PartWriter {
    part: Part,
    cutter: RunCutter,
    /// Over the runs that are closed and committed.
    closed: Digest,
    /// The summary is written once the part has the event at this stamp, or is finished.
    publish_from: Stamp,
    is_published: bool,
}

impl PartWriter {
    /// Begins `part`, which has no runs yet. An edition after the first stays hidden until it is finished.
    pub fn new(part: Part) -> PartWriter {
        let cutter = RunCutter::new(IngestParsers::new(part.reading.clone()), part.packing);
        let publish_from = if part.edition == 0 { Stamp::MIN } else { Stamp::MAX };
        PartWriter { publish_from, is_published: false, part, cutter, closed: Digest::default() }
    }

    /// Begins the next edition of `old`, which takes its place as soon as it has caught up.
    pub(crate) fn replacing(old: &Part, packing: Packing) -> PartWriter {
        let part = Part { packing, ..next_edition(old, old.reading.clone(), old.layout, old.retain) };
        PartWriter { publish_from: old.digest.last, ..PartWriter::new(part) }
    }

    /// Goes on with an unfinished part. Push its text again from [`Part::spool_offset`] of the writer's part.
    pub fn resume(events: &dyn Events, stored: Part) -> Result<PartWriter> {
        let mut writer = PartWriter { publish_from: Stamp::MIN, ..PartWriter::new(stored.clone()) };
        writer.cutter.minutes = stored.minutes;
        writer.cutter.count_from = stored.digest.last.plus(1);
        let descriptors = events.descriptors(&writer.part, &Vec::from_iter(0..stored.runs_closed))?;
        for descriptor in &descriptors {
            writer.closed.append(&descriptor.digest);
            writer.cutter.cut_from = descriptor.digest.last.plus(1);
        }
        writer.cutter.number = stored.runs_closed;
        if stored.indexed.is_empty() {
            writer.cutter.indexer.fields = Some(Vec::new());
        } else {
            // The index is kept in memory until the end, so it takes all the text again.
            writer.part.spool_offset = 0;
            writer.cutter.unindexed_runs =
                descriptors.iter().map(|descriptor| descriptor.digest.last).collect();
        }
        Ok(writer)
    }

    pub fn part(&self) -> &Part {
        &self.part
    }

    pub(crate) fn is_published(&self) -> bool {
        self.is_published
    }

    /// Frees the room of a later edition that was never published. On HBase a failed commit may yet land, so
    /// there it is left to the TTL.
    pub(crate) fn give_up(&self, events: &dyn Events) {
        let is_unused =
            |published: Option<Part>| published.is_none_or(|published| published.id() != self.part.id());
        if events.is_local() && events.part(self.part.lane, self.part.number).is_ok_and(is_unused) {
            // If this fails too, the next start frees it.
            let _ = events.discard(&self.part);
        }
    }

    /// Events before this are passed over.
    pub(crate) fn cut_from(&self) -> Stamp {
        self.cutter.cut_from
    }

    /// Says that it has all before `stamp`, and goes on at `offset` in the hourly file.
    pub(crate) fn skip_to(&mut self, stamp: Stamp, offset: u64) {
        self.cutter.cut_from = stamp;
        self.part.spool_offset = offset;
    }

    /// Keeps it in the summary. A replay may bring it again.
    pub(crate) fn note_correction(&mut self, correction: Option<Correction>) {
        let new = correction.filter(|correction| !self.part.corrections.contains(correction));
        self.part.corrections.extend(new);
    }

    /// Keeps the stamps of an imported frame in the summary. The frame before it ended at `previous_end`.
    pub(crate) fn note_imported(&mut self, stamps: std::ops::Range<Stamp>, previous_end: Stamp) {
        /// Past this many, the last one grows, and so takes in what agents sent in between.
        const STRETCHES_MAX: usize = 1000;
        let is_full = self.part.imported.len() == STRETCHES_MAX;
        match self.part.imported.last_mut() {
            // A replay may bring it again.
            Some(last) if last.end >= stamps.end => {}
            Some(last) if last.end == previous_end || is_full => last.end = stamps.end,
            _ => self.part.imported.push(stamps),
        }
    }

    pub fn push(&mut self, text: &Text<'_>) {
        self.cutter.push(text);
    }

    /// See [`RunCutter::push_stored`].
    pub(crate) fn push_stored(&mut self, run: &Run) {
        self.cutter.push_stored(run);
    }

    /// Says that it has all that arrived before `stamp`, and gives whether that has closed a run. The next event would
    /// have closed it all the same, so a replay cuts the same runs.
    pub(crate) fn advance_to(&mut self, stamp: Stamp) -> bool {
        self.cutter.close_run_if_over(stamp)
    }

    /// Pushes the text that is at `offset` in the hourly file, so that the summary can say where to resume.
    pub(crate) fn push_at(&mut self, text: &Text<'_>, offset: u64) {
        let number = self.cutter.number;
        let was_open = self.cutter.has_open_run();
        self.push(text);
        if self.cutter.number > number || !was_open {
            self.part.spool_offset = offset;
        }
    }

    /// The text of closed runs that wait for a commit.
    pub fn pending_bytes(&self) -> usize {
        self.cutter.closed.iter().map(|new| new.descriptor.digest.raw_bytes as usize).sum()
    }

    /// The stamp after the last committed closed run.
    pub(crate) fn closed_end(&self) -> Stamp {
        if self.closed.count == 0 { Stamp::MIN } else { self.closed.last.plus(1) }
    }

    pub fn commit(&mut self, events: &dyn Events, upto: Upto) -> Result<()> {
        let cutter = &mut self.cutter;
        let part = &mut self.part;
        if upto == Upto::End {
            cutter.close_run();
        }
        let mut runs = std::mem::take(&mut cutter.closed);
        runs.iter().for_each(|new| self.closed.append(&new.descriptor.digest));
        let open = if upto == Upto::OpenRun { cutter.open_run() } else { None };
        part.digest.clone_from(&self.closed);
        open.iter().for_each(|new| part.digest.append(&new.descriptor.digest));
        part.runs_closed = cutter.number;
        part.runs = cutter.number + u32::from(open.is_some());
        runs.extend(open);
        part.finished = upto == Upto::End;
        if part.runs == 0 || (runs.is_empty() && !part.finished) {
            return Ok(());
        }
        part.minutes = cutter.minutes(upto == Upto::OpenRun);
        part.indexed = cutter.indexer.fields.clone().unwrap_or_default();
        let publish = part.finished || part.digest.last >= self.publish_from;
        events.commit(
            part,
            Commit { runs: &runs, index: part.finished.then(|| cutter.indexer.finish()), publish },
        )?;
        self.is_published |= publish;
        Ok(())
    }
}

/// An empty part that is to follow `old`.
pub(crate) fn next_edition(old: &Part, reading: Reading, layout: Layout, retain: Span) -> Part {
    /// Editions count seconds from here, so that one that a crash cut short is never used again.
    const EPOCH_SECONDS: u64 = 1_700_000_000;
    let edition = (old.edition + 1).max((now_ms() / 1000).saturating_sub(EPOCH_SECONDS) as u32);
    let earlier_masks = old.masked().into_iter().filter(|mask| !reading.mask.contains(mask)).collect();
    Part {
        edition,
        earlier_masks,
        corrections: old.corrections.clone(),
        imported: old.imported.clone(),
        ..Part::new(old.lane, old.number, reading, layout, retain)
    }
}
