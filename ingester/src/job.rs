//! Ingesting one hourly file, a step at a time.

use std::error::Error;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use logweir_model::{Order, Stamp, fault};
use logweir_spool::{Board, HourFile, Shelf};
use logweir_store::{Events, Part};

use crate::{Health, PartWriter, Text, Upto};

/// A step reads about this much, and commits it.
const STEP_BYTES: u64 = 4 << 20;
/// An event waits this long for its run to fill before the run is committed open.
const OPEN_RUN_DELAY: Duration = Duration::from_millis(500);
const RETRY_DELAY: Duration = Duration::from_secs(1);

pub(crate) struct Job {
    pub file: Arc<HourFile>,
    shelf: Arc<Shelf>,
    /// Dropped after a failure, so that a store that is down for hours costs no memory.
    place: Option<Place>,
    retry_at: Instant,
}

struct Place {
    writer: PartWriter,
    /// Of the next frame to read.
    offset: u64,
    end: Stamp,
    /// When the oldest event that the store lacks was read.
    waiting_since: Option<Instant>,
}

impl Job {
    pub fn new(shelf: Arc<Shelf>, file: Arc<HourFile>) -> Job {
        Job { file, shelf, place: None, retry_at: Instant::now() }
    }

    /// Says whether there is more to do at once.
    pub fn step(&mut self, board: &Board, events: &dyn Events, health: &Health) -> bool {
        if Instant::now() < self.retry_at || (self.place.is_none() && !self.is_next()) {
            return false;
        }
        // A bug that one line sets off must show in the status, and must not stop this worker's other logs.
        let outcome = catch_unwind(AssertUnwindSafe(|| self.try_step(board, events, health)))
            .unwrap_or_else(|_| Err("the ingester hit a bug; see the server's output".into()));
        health.record_error(&self.file, outcome.as_ref().err().map(ToString::to_string));
        outcome.unwrap_or_else(|_| {
            (self.place, self.retry_at) = (None, Instant::now() + RETRY_DELAY);
            false
        })
    }

    /// Whether the store knows of every earlier part. A reader that cannot ask the master stops at the first
    /// unfinished one, and could not stop at one that it has never heard of.
    fn is_next(&self) -> bool {
        let is_known = |file: &Arc<HourFile>| {
            file.progress().finished || file.progress().stored > Stamp::at(file.header.number)
        };
        self.shelf.files().iter().take_while(|file| !Arc::ptr_eq(file, &self.file)).all(is_known)
    }

    fn try_step(
        &mut self,
        board: &Board,
        events: &dyn Events,
        health: &Health,
    ) -> Result<bool, Box<dyn Error>> {
        let (file, progress) = (&*self.file, self.file.progress());
        let Some(place) = &mut self.place else {
            self.place = self.find_place(board, events)?;
            return Ok(true);
        };
        let limit = place.offset + STEP_BYTES;
        if place.offset < progress.synced {
            for (item, range) in file.window(place.offset..progress.synced)?.items() {
                if let Some(text) = Text::of(item, file, &mut place.end) {
                    place.writer.push_at(&text, range.start);
                    place.waiting_since.get_or_insert_with(Instant::now);
                }
                place.offset = range.end;
                if place.offset >= limit {
                    break;
                }
            }
        }
        let more = place.offset < progress.synced;
        let is_due =
            |since: Instant| since.elapsed() >= OPEN_RUN_DELAY || self.shelf.awaited() > progress.stored;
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
        if upto == Upto::ClosedRuns {
            board.record_stored(file, place.writer.closed_end(), place.writer.part().spool_offset, false);
        } else if place.offset > progress.stored_offset || upto == Upto::End {
            place.waiting_since = None;
            board.record_stored(file, place.end, place.offset, upto == Upto::End);
        }
        // The next part's worker may be waiting for this one's first commit.
        if progress.sealed && progress.stored == Stamp::at(file.header.number) {
            board.call();
        }
        Ok(more)
    }

    /// Where to go on, by what the store has. `None` if it has everything.
    fn find_place(&self, board: &Board, events: &dyn Events) -> Result<Option<Place>, Box<dyn Error>> {
        let header = &self.file.header;
        let writer = match events
            .parts(header.lane, header.number..header.number + 1, Order::OldestFirst, 1)?
            .pop()
        {
            Some(part) if part.finished => {
                board.record_stored(&self.file, part.digest.last.plus(1), self.file.progress().synced, true);
                return Ok(None);
            }
            Some(part) => PartWriter::resume(events, part)?,
            None => PartWriter::new(Part::new(
                header.lane,
                header.number,
                header.reading.clone(),
                header.layout,
                header.retain,
            )),
        };
        let offset = writer.part().spool_offset.max(self.file.start);
        Ok(Some(Place { writer, offset, end: Stamp::at(header.number), waiting_since: None }))
    }
}
