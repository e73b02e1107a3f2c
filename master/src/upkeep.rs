//! The master's threads: syncing, following the catalog, and what time alone makes due.

use std::collections::VecDeque;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use crate::Master;
use crate::lane::SharedLane;
use crate::pressure::{Allowance, Disk};

/// Several, so that a flood's long sync does not delay a quiet log's.
const SYNC_THREADS: usize = 4;
/// A lane is synced no more often than this, so that one sync serves many frames, unless this much is waiting.
const SYNC_SPACING: Duration = Duration::from_millis(10);
const CROWDED_SYNC_SPACING: Duration = Duration::from_millis(40);
const SYNC_AT_ONCE_BYTES: u64 = 256 << 10;
const TICK: Duration = Duration::from_millis(250);

/// The lanes that have unsynced frames, each at most once.
#[derive(Default)]
pub(crate) struct SyncQueue {
    lanes: Mutex<VecDeque<SharedLane>>,
    filled: Condvar,
}

impl Master {
    pub(crate) fn start_threads(self: &Arc<Master>) {
        self.tick();
        let registry = self.registry.clone();
        logweir_model::fault::on_outage(move || registry.lose_unsynced());
        let spawn = |work: Box<dyn Fn(&Master) + Send>| {
            let master = self.clone();
            thread::spawn(move || {
                loop {
                    work(&master);
                }
            });
        };
        (0..SYNC_THREADS).for_each(|_| spawn(Box::new(Master::sync_next)));
        spawn(Box::new(|master| {
            thread::sleep(TICK);
            master.tick();
        }));
        spawn(Box::new(|master| master.keep_last_seen()));
        spawn(Box::new(Master::follow_found_values));
        let (changed, changes) = mpsc::sync_channel(1);
        // One signal that is waiting covers any number of changes, those before this line included.
        let _ = changed.try_send(());
        self.catalog.listen(move || _ = changed.try_send(()));
        spawn(Box::new(move |master| changes.iter().for_each(|()| master.follow_catalog())));
        let master = self.clone();
        self.registry.listen(move |log| {
            let Some(lane) = master.lane(log) else { return };
            let mut lane = lane.lock();
            lane.catch_up();
            master.publish_if_urgent(&lane);
        });
    }

    pub(crate) fn want_sync(&self, lane: &SharedLane) {
        if !std::mem::replace(&mut lane.lock().syncing, true) {
            self.sync_queue.lanes.lock().push_back(lane.clone());
            self.sync_queue.filled.notify_one();
        }
    }

    fn sync_next(&self) {
        let shared = {
            let mut lanes = self.sync_queue.lanes.lock();
            self.sync_queue.filled.wait_while(&mut lanes, |lanes| lanes.is_empty());
            lanes.pop_front().expect("the queue is not empty")
        };
        let (is_urgent, last_sync, spacing) = {
            let lane = shared.lock();
            (
                lane.is_sync_urgent || lane.unsynced_bytes >= SYNC_AT_ONCE_BYTES,
                lane.last_sync,
                if lane.is_crowded() { CROWDED_SYNC_SPACING } else { SYNC_SPACING },
            )
        };
        if !is_urgent {
            thread::sleep(spacing.saturating_sub(last_sync.elapsed()));
        }
        let job = {
            let mut lane = shared.lock();
            lane.unsynced_bytes = 0;
            lane.is_sync_urgent = false;
            lane.last_sync = Instant::now();
            lane.writer.begin_sync()
        };
        // Sync first: once acknowledged, the agent never resends these lines.
        let outcome = job.map(|job| (job.run(), job));
        let mut lane = shared.lock();
        if let Some((outcome, job)) = outcome {
            let outcome = lane.writer.finish_sync(&job, outcome);
            lane.check(outcome);
        }
        lane.release_acks(None);
        lane.syncing = false;
        let log = lane.log.id;
        let more = lane.writer.begin_sync().is_some();
        drop(lane);
        (self.config.on_growth)(log);
        if more {
            self.want_sync(&shared);
        }
    }

    fn tick(&self) {
        let lanes = self.lanes();
        let sizes: Vec<u64> = lanes.iter().map(|lane| lane.lock().writer.lane_files().bytes().0).collect();
        // If the disk cannot be asked, a failing write will say why.
        let disk =
            self.config.spool.ancestors().find_map(|folder| rustix::fs::statvfs(folder).ok()).map(|found| {
                Disk {
                    free: found.f_bavail * found.f_frsize,
                    total: found.f_blocks * found.f_frsize,
                    spool: sizes.iter().sum(),
                    busy_lanes: sizes.iter().filter(|&&size| size > 0).count() as u64,
                    spool_max: self.config.spool_bytes_max,
                }
            });
        for (lane, size) in lanes.iter().zip(sizes) {
            lane.lock().tick(disk.map_or(Allowance::UNLIMITED, |disk| Allowance::of(disk, size)));
        }
    }
}
