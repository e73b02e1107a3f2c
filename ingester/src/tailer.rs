//! The newest events of a lane, read from its hourly files.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use logweir_model::{Chunk, Event, FeedError, Head, LogId, Order, Run, Stamp};
use logweir_spool::{FileRegistry, HourFile};
use logweir_store::Packing;
use parking_lot::Mutex;

use crate::Text;
use crate::cutter::RunCutter;
use crate::parsers::IngestParsers;

/// The hourly files serve at least this much of a lane's end, so that a tail needs no store.
const HEAD_BYTES: u64 = 2 << 20;
const CHUNK_BYTES: u64 = 256 << 10;
/// Readers that follow one log ask for the same stretches, so the last few are kept.
const RECENT_CHUNKS_MAX: usize = 16;

type Request = (LogId, Range<Stamp>, Order);

pub struct Tailer {
    registry: Arc<FileRegistry>,
    parsers: Mutex<HashMap<LogId, Arc<IngestParsers>>>,
    recent: Mutex<VecDeque<(Request, Arc<Chunk>)>>,
}

impl Tailer {
    pub fn new(registry: Arc<FileRegistry>) -> Tailer {
        Tailer { registry, parsers: Mutex::default(), recent: Mutex::default() }
    }

    /// See [`logweir_model::Feed::head`].
    pub fn head(&self, log: LogId) -> Head {
        let Some(lane_files) = self.registry.lane_files(log) else { return Head::default() };
        let stored = lane_files.stored();
        let files = lane_files.files();
        let end = lane_files.end();
        let mut bytes = 0;
        let enough = files.iter().rev().find(|file| {
            bytes += file.progress().synced;
            bytes > HEAD_BYTES
        });
        // If the file has just been deleted, the store has it.
        let near_end = enough.map_or(Stamp::MIN, |file| {
            let wanted = HEAD_BYTES - (bytes - file.progress().synced.min(bytes)).min(HEAD_BYTES);
            file.seek_before(end, wanted).map_or(stored, |(stamp, _)| stamp)
        });
        Head { start: near_end.min(stored).max(lane_files.start()).min(end), end }
    }

    /// See [`logweir_model::Feed::read`].
    pub fn read(&self, log: LogId, range: Range<Stamp>, order: Order) -> Result<Option<Chunk>, FeedError> {
        let request = (log, range.clone(), order);
        let known =
            self.recent.lock().iter().find(|(known, _)| *known == request).map(|(_, chunk)| chunk.clone());
        if let Some(chunk) = known {
            return Ok(Some(Chunk::clone(&chunk)));
        }
        let Some(lane_files) = self.registry.lane_files(log) else { return Ok(None) };
        let mut files = lane_files.files();
        let chunk = loop {
            let start = lane_files.start();
            if if order == Order::OldestFirst { range.start < start } else { range.end <= start } {
                return Ok(None);
            }
            let error = match self.read_files(&files, range.start.max(start)..range.end, order) {
                Ok(chunk) => break chunk,
                Err(error) => error,
            };
            // A file that the store has may have been deleted meanwhile. The start moved before that.
            let deleted = files.extract_if(.., |file| file.progress().finished && !file.path.exists());
            if deleted.count() == 0 {
                return Err(FeedError(error.to_string()));
            }
        };
        if chunk.runs.iter().map(|run| run.text.len() as u64).sum::<u64>() < CHUNK_BYTES {
            let mut recent = self.recent.lock();
            recent.truncate(RECENT_CHUNKS_MAX - 1);
            recent.push_front((request, Arc::new(chunk.clone())));
        }
        Ok(Some(chunk))
    }

    /// Reads from the one file that holds the asked end of `range`.
    fn read_files(
        &self,
        files: &[Arc<HourFile>],
        range: Range<Stamp>,
        order: Order,
    ) -> logweir_spool::Result<Chunk> {
        let begins = |file: &HourFile| Stamp::at(file.header.number);
        let begun = files.partition_point(|file| match order {
            Order::OldestFirst => begins(file) <= range.start,
            Order::NewestFirst => begins(file) < range.end,
        });
        let mut covered = range.start..files.get(begun).map_or(range.end, |next| begins(next).min(range.end));
        let Some(file) = begun.checked_sub(1).map(|at| &files[at]) else {
            return Ok(Chunk { covered, ..Chunk::default() });
        };
        let (mut end, mut offset) = file.seek_before(range.start.plus(1), 0)?;
        if order == Order::NewestFirst {
            (end, offset) = file.seek_before(range.end, CHUNK_BYTES)?.max((end, offset));
            covered.start = covered.start.max(end);
        }
        let mut cutter = RunCutter::new(self.readers_of(file), Packing::Plain);
        cutter.cut_from = covered.start;
        file.scan(offset..file.progress().synced, |item, place| {
            let text = Text::of(item, file, &mut end);
            if let Some(text) = text.filter(|text| end > covered.start && text.stamp < covered.end) {
                cutter.push(&text);
            }
            if order == Order::OldestFirst && place.start > offset + CHUNK_BYTES && end > covered.start {
                covered.end = covered.end.min(end);
            }
            end < covered.end
        })?;
        cutter.close_run();
        let runs = cutter.closed.into_iter().filter_map(|new| before(new.run, covered.end)).collect();
        Ok(Chunk { runs, covered, masked: file.header.reading.mask.clone() })
    }

    fn readers_of(&self, file: &HourFile) -> Arc<IngestParsers> {
        let mut parsers = self.parsers.lock();
        let header = &file.header;
        if parsers.get(&header.lane.log).is_none_or(|known| known.reading != header.reading) {
            parsers.insert(header.lane.log, IngestParsers::new(header.reading.clone()));
        }
        parsers[&header.lane.log].clone()
    }
}

/// The events of `run` before `end`, if there are any.
fn before(mut run: Run, end: Stamp) -> Option<Run> {
    run.events.truncate(run.events.partition_point(|event| event.stamp < end));
    let &Event { end, .. } = run.events.last()?;
    run.text.truncate(end as usize);
    Some(run)
}
