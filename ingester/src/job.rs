//! Ingesting one hourly file, a step at a time.

use std::error::Error;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use logweir_catalog::failover::SEALED_EDITIONS_START;
use logweir_model::{Order, Stamp, fault};
use logweir_spool::{HourFile, Item, LaneFiles};
use logweir_store::Part;
use logweir_store::damage::{Depth, examine};

use crate::workers::Shared;
use crate::{PartWriter, Text, Upto, packing, resume};

/// A step reads about this much, and commits it.
const STEP_BYTES: u64 = 4 << 20;
/// An event waits this long for its run to fill before the run is committed open.
const OPEN_RUN_DELAY: Duration = Duration::from_millis(500);
const RETRY_DELAY: Duration = Duration::from_secs(1);

pub(crate) struct Job {
    pub file: Arc<HourFile>,
    lane_files: Arc<LaneFiles>,
    /// Dropped after a failure, so that a store that is down for hours costs no memory.
    place: Option<Place>,
    retry_at: Instant,
    /// Whether the file and its part have been looked over for damage since there was last a reason to.
    is_examined: bool,
}

struct Place {
    writer: PartWriter,
    /// Of the next frame to read.
    offset: u64,
    end: Stamp,
    /// When the oldest event that the store lacks was read.
    waiting_since: Option<Instant>,
    /// The damaged edition that the writer's is to replace.
    replaced: Option<Part>,
}

impl Job {
    pub fn new(lane_files: Arc<LaneFiles>, file: Arc<HourFile>) -> Job {
        Job { file, lane_files, place: None, retry_at: Instant::now(), is_examined: false }
    }

    /// Says whether there is more to do at once.
    pub fn step(&mut self, shared: &Shared) -> bool {
        if Instant::now() < self.retry_at || (self.place.is_none() && !self.is_next()) {
            return false;
        }
        // A bug that one line sets off must show in the status, and must not stop this worker's other logs.
        let outcome = catch_unwind(AssertUnwindSafe(|| self.try_step(shared)))
            .unwrap_or_else(|_| Err("the ingester hit a bug; see the server's output".into()));
        shared.health.record_error(&self.file, outcome.as_ref().err().map(ToString::to_string));
        outcome.unwrap_or_else(|error| {
            self.is_examined &= !matches!(error.downcast_ref(), Some(logweir_store::Error::Corrupt(_)));
            if let Some(Place { writer, replaced: Some(_), .. }) = self.place.take() {
                writer.give_up(&*shared.events);
            }
            self.retry_at = Instant::now() + RETRY_DELAY;
            false
        })
    }

    /// Whether the store knows of every earlier part. A reader that cannot ask the master stops at the first
    /// unfinished one, and could not stop at one that it has never heard of.
    fn is_next(&self) -> bool {
        let is_known = |file: &Arc<HourFile>| {
            file.progress().finished || file.progress().stored > Stamp::at(file.header.number)
        };
        self.lane_files.files().iter().take_while(|file| !Arc::ptr_eq(file, &self.file)).all(is_known)
    }

    fn try_step(&mut self, shared: &Shared) -> Result<bool, Box<dyn Error>> {
        let registry = &*shared.registry;
        let events = &*shared.events;
        let health = &*shared.health;
        if self.place.take_if(|place| shared.catalog.view().is_damaged(place.writer.part().id())).is_some() {
            self.is_examined = false;
        }
        let file = &*self.file;
        // In this order: all that arrived before the floor was synced before it was raised.
        let floor = self.lane_files.floor();
        let progress = self.file.progress();
        let Some(place) = &mut self.place else {
            self.place = self.find_place(shared)?;
            return Ok(true);
        };
        let limit = place.offset + STEP_BYTES;
        file.scan(place.offset..progress.synced, |item, range| {
            if let Item::Damaged(_) = item {
                let what = format!(
                    "its hourly file {} is damaged or missing, which leaves a gap",
                    file.path.display()
                );
                health.record_incident(file.header.lane.log, what);
                self.is_examined = false;
                // The notice must not be passed over, although the damage may begin in what is stored.
                place.end = place.end.max(place.writer.cut_from());
            }
            if let Item::Frame(frame) = &item {
                place.writer.note_correction(frame.header.correction());
                if frame.header.imported {
                    place.writer.note_imported(frame.header.stamp()..frame.header.end(), place.end);
                }
            }
            if let Some(text) = Text::of(item, file, &mut place.end) {
                place.writer.push_at(&text, range.start);
                place.waiting_since.get_or_insert_with(Instant::now);
            }
            place.offset = range.end;
            place.offset < limit
        })?;
        let more = place.offset < progress.synced;
        if !more && place.writer.advance_to(floor) {
            place.waiting_since.get_or_insert_with(Instant::now);
        }
        let is_due =
            |since: Instant| since.elapsed() >= OPEN_RUN_DELAY || self.lane_files.awaited() > progress.stored;
        let upto = match () {
            () if more => Upto::ClosedRuns,
            () if progress.sealed => Upto::End,
            () if place.waiting_since.is_none_or(is_due) => Upto::OpenRun,
            () if place.writer.pending_bytes() as u64 >= STEP_BYTES / 4 => Upto::ClosedRuns,
            () => return Ok(false),
        };
        if place.waiting_since.is_some() || upto == Upto::End {
            let started = Instant::now();
            place.writer.commit(events, upto)?;
            health.record_commit(started.elapsed());
            fault::point("offset")?;
        }
        if let Some(old) = place.replaced.take_if(|_| place.writer.is_published()) {
            events.discard(&old)?;
            shared.catalog.forget_damage(old.id())?;
        }
        // The last moment at which the hourly file can make good what the store has lost.
        if upto == Upto::End && place.writer.is_published() && is_damaged(shared, place.writer.part())? {
            self.is_examined = false;
            return Err("the store has damaged a part; it is stored again from its hourly file".into());
        }
        if upto == Upto::ClosedRuns {
            registry.record_stored(file, place.writer.closed_end(), place.writer.part().spool_offset, false);
        } else if place.waiting_since.take().is_some()
            || place.offset > progress.stored_offset
            || upto == Upto::End
        {
            registry.record_stored(file, place.end, place.offset, upto == Upto::End);
        }
        // The next part's worker may be waiting for this one's first commit.
        if progress.sealed && progress.stored == Stamp::at(file.header.number) {
            registry.wake();
        }
        Ok(more)
    }

    /// The store has parts that the spool has forgotten only if the record of what was read has been lost.
    fn look_for_forgotten_parts(&self, shared: &Shared) -> logweir_store::Result<()> {
        let header = &self.file.header;
        let recovered = *self.lane_files.recovered_through.lock();
        let Some(through) = recovered.filter(|&through| through < header.number) else { return Ok(()) };
        if !shared.events.parts(header.lane, through + 1..header.number, Order::OldestFirst, 1)?.is_empty() {
            let folder = self.file.path.parent().unwrap_or(&self.file.path).display();
            let what = format!(
                "files in {folder} had gone, with the record of what was read; lines may be repeated"
            );
            shared.health.record_incident(header.lane.log, what);
        }
        *self.lane_files.recovered_through.lock() = None;
        Ok(())
    }

    /// Where to go on, by what the store has. `None` if it has everything.
    fn find_place(&mut self, shared: &Shared) -> Result<Option<Place>, Box<dyn Error>> {
        let events = &*shared.events;
        let file = &*self.file;
        let header = &self.file.header;
        self.look_for_forgotten_parts(shared)?;
        let stored = events.part(header.lane, header.number)?;
        if stored.as_ref().is_some_and(|part| part.edition >= SEALED_EDITIONS_START) {
            return Err("this master has been fenced, and another has finished its part".into());
        }
        let packing = packing::for_arrivals(&shared.catalog, events, header.layout)?;
        let writer = match &stored {
            None => {
                let part = Part::new(
                    header.lane,
                    header.number,
                    header.reading.clone(),
                    header.layout,
                    header.retain,
                );
                PartWriter::new(Part { packing, ..part })
            }
            Some(part) if self.is_examined && !part.finished => PartWriter::resume(events, part.clone())?,
            Some(part) => {
                let log = shared.log_name(header.lane.log);
                let Some(writer) =
                    resume::writer(events, &log, file, part, is_damaged(shared, part)?, packing)?
                else {
                    shared.registry.record_stored(
                        file,
                        part.digest.last.plus(1),
                        file.progress().synced,
                        true,
                    );
                    return Ok(None);
                };
                writer
            }
        };
        let replaced = stored.filter(|stored| stored.edition != writer.part().edition);
        self.is_examined = replaced.is_none();
        Ok(Some(Place {
            offset: writer.part().spool_offset.max(file.start),
            end: Stamp::at(header.number),
            waiting_since: replaced.is_some().then(Instant::now),
            writer,
            replaced,
        }))
    }
}

/// On HBase only what a reader has met counts, since reading it all again would double its load.
fn is_damaged(shared: &Shared, part: &Part) -> logweir_store::Result<bool> {
    Ok(shared.catalog.view().is_damaged(part.id())
        || (shared.events.is_local() && examine(&*shared.events, part, Depth::Checksums, |_| {})?.is_some()))
}
