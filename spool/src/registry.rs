//! What the master and the ingester tell each other: which hourly files there are, and how far each is synced and stored.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use logweir_model::{LogId, Stamp};
use parking_lot::{Condvar, Mutex, RwLock};

use crate::HourFile;

/// The hourly files of one lane.
#[derive(Debug, Default)]
pub struct LaneFiles {
    /// Oldest first. Only the oldest is ever removed.
    pub(crate) files: RwLock<Vec<Arc<HourFile>>>,
    /// Events from this stamp on are in the files.
    pub(crate) start: Mutex<Stamp>,
    /// The stamp after the last synced frame.
    pub(crate) end: Mutex<Stamp>,
    /// No frame after those that are synced will have an earlier stamp.
    pub(crate) floor: Mutex<Stamp>,
    /// The last part that was known at the start, until the ingester has seen that the store has no later one.
    pub recovered_through: Mutex<Option<u64>>,
    /// Somebody waits for the lane to be stored up to here.
    awaited: Mutex<Stamp>,
}

impl LaneFiles {
    pub fn files(&self) -> Vec<Arc<HourFile>> {
        self.files.read().clone()
    }

    /// Events from this stamp on are in the files. Read it after [`LaneFiles::files`].
    pub fn start(&self) -> Stamp {
        *self.start.lock()
    }

    /// The synced watermark.
    pub fn end(&self) -> Stamp {
        *self.end.lock()
    }

    /// No frame after those that are synced will have an earlier stamp. It moves past the end when the lane falls quiet.
    pub fn floor(&self) -> Stamp {
        *self.floor.lock()
    }

    /// The stored watermark. Workers finish out of order, so it is the end of the unbroken prefix.
    pub fn stored(&self) -> Stamp {
        // The end is read first: a file's progress is updated before the end that it leads to.
        let end = self.end();
        let files = self.files.read();
        let behind = files.iter().map(|file| file.progress()).find(|file| file.stored_offset < file.synced);
        behind.map_or(end, |file| file.stored.min(end))
    }

    /// The size of the files, and how much of it the store does not have yet.
    pub fn bytes(&self) -> (u64, u64) {
        let files = self.files.read();
        let progress = files.iter().map(|file| file.progress());
        progress.fold((0, 0), |(all, behind), file| {
            (all + file.synced, behind + file.synced - file.stored_offset)
        })
    }

    pub fn awaited(&self) -> Stamp {
        *self.awaited.lock()
    }
}

type Listener = Box<dyn Fn(LogId) + Send + Sync>;

#[derive(Default)]
pub struct FileRegistry {
    lanes: RwLock<HashMap<LogId, Arc<LaneFiles>>>,
    new_files: Mutex<Vec<(Arc<LaneFiles>, Arc<HourFile>)>>,
    /// Counts the wakes, so that none is missed between a look and a wait.
    wakes: AtomicU64,
    sleepers: (Mutex<()>, Condvar),
    on_stored: RwLock<Option<Listener>>,
    /// No file is deleted while somebody holds this for reading.
    pub(crate) kept: RwLock<()>,
}

impl FileRegistry {
    pub fn lane_files(&self, log: LogId) -> Option<Arc<LaneFiles>> {
        self.lanes.read().get(&log).cloned()
    }

    pub(crate) fn add_lane(&self, log: LogId) -> Arc<LaneFiles> {
        self.lanes.write().entry(log).insert_entry(Arc::default()).get().clone()
    }

    pub(crate) fn remove_lane(&self, log: LogId) {
        self.lanes.write().remove(&log);
    }

    pub(crate) fn publish(&self, lane_files: &Arc<LaneFiles>, file: Arc<HourFile>) {
        lane_files.files.write().push(file.clone());
        self.new_files.lock().push((lane_files.clone(), file));
        self.wake();
    }

    /// Keeps every file from being deleted until the result is dropped.
    pub fn keep_files(&self) -> impl Sized {
        self.kept.read()
    }

    /// For tests of a power cut: drops every byte that is not synced, and lets no later sync count.
    pub fn lose_unsynced(&self) {
        for file in self.lanes.read().values().flat_map(|lane_files| lane_files.files()) {
            let progress = file.progress.lock();
            let _ = std::fs::File::options()
                .write(true)
                .open(&file.path)
                .and_then(|file| file.set_len(progress.synced));
            std::mem::forget(progress);
        }
    }

    /// The files published since the last call.
    pub fn take_new_files(&self) -> Vec<(Arc<LaneFiles>, Arc<HourFile>)> {
        std::mem::take(&mut self.new_files.lock())
    }

    /// Wakes the ingester. Without this it looks a few times a second.
    pub fn wake(&self) {
        let _sleepers = self.sleepers.0.lock();
        self.wakes.fetch_add(1, Ordering::Relaxed);
        self.sleepers.1.notify_all();
    }

    /// Waits until there has been a wake since `seen`, or for `timeout`.
    pub fn wait(&self, seen: &mut u64, timeout: Duration) {
        let mut sleepers = self.sleepers.0.lock();
        if self.wakes.load(Ordering::Relaxed) == *seen {
            self.sleepers.1.wait_for(&mut sleepers, timeout);
        }
        *seen = self.wakes.load(Ordering::Relaxed);
    }

    /// Asks for a lane to be stored up to `end` without waiting for its open run to fill.
    pub fn hurry(&self, lane_files: &LaneFiles, end: Stamp) {
        let mut awaited = lane_files.awaited.lock();
        *awaited = end.max(*awaited);
        self.wake();
    }

    /// Records that the store durably has `file` up to a stamp and an offset, or all of it.
    pub fn record_stored(&self, file: &HourFile, stored: Stamp, offset: u64, finished: bool) {
        {
            let mut progress = file.progress.lock();
            progress.stored = progress.stored.max(stored);
            progress.stored_offset = progress.stored_offset.max(offset);
            progress.finished |= finished;
        }
        if let Some(listener) = &*self.on_stored.read() {
            listener(file.header.lane.log);
        }
    }

    pub fn listen(&self, on_stored: impl Fn(LogId) + Send + Sync + 'static) {
        *self.on_stored.write() = Some(Box::new(on_stored));
    }
}
