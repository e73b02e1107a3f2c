//! The newest events of a lane, shared by the readers that follow it. The first reader to ask reads, masks and
//! parses them, and the others only filter and copy.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::Result;
use crate::limits::{RECENT_BYTES_MAX, RECENT_MS_MAX};
use crate::read::{Batch, Job, PreparedLog, Window};

#[derive(Default)]
pub struct Recent(Mutex<VecDeque<Entry>>);

struct Entry {
    prepared: Arc<PreparedLog>,
    covered: Window,
    batches: Vec<Arc<Batch>>,
    bytes: usize,
    read_ms: u64,
}

impl Recent {
    /// Batches that cover the start of `window`, and perhaps more than it on either side.
    pub fn read(
        &self,
        job: &Job<'_>,
        prepared: &Arc<PreparedLog>,
        window: Window,
        read: impl FnOnce(Window) -> Result<Option<(Window, Vec<Batch>)>>,
    ) -> Result<Option<(Window, Vec<Arc<Batch>>)>> {
        // Held while reading: the other readers were woken for the same events.
        let mut entries = self.0.lock();
        let usable = || entries.iter().rev().filter(|entry| Arc::ptr_eq(&entry.prepared, prepared));
        if let Some(entry) = usable().find(|entry| entry.covered.contains(&window.start)) {
            return Ok(Some((entry.covered.clone(), entry.batches.clone())));
        }
        // Stopping where the others' events start lets a reader that is behind join them.
        let starts = usable().map(|entry| entry.covered.start).filter(|start| *start > window.start);
        let Some((covered, batches)) = read(window.start..starts.fold(window.end, Ord::min))? else {
            return Ok(None);
        };
        let share = |batch: Batch| batch.shared(&job.memory).map(Arc::new);
        let batches: Vec<_> = batches.into_iter().map(share).collect::<Result<_>>()?;
        let bytes = batches.iter().map(|batch| batch.run.text.len()).sum();
        entries.push_back(Entry {
            prepared: prepared.clone(),
            covered: covered.clone(),
            batches: batches.clone(),
            bytes,
            read_ms: job.scope.now_ms,
        });
        let mut held_bytes: usize = entries.iter().map(|entry| entry.bytes).sum();
        while held_bytes > RECENT_BYTES_MAX {
            held_bytes -= entries.pop_front().map_or(0, |entry| entry.bytes);
        }
        Ok(Some((covered, batches)))
    }

    /// Forgets what the readers have had time to take.
    pub fn sweep(&self, now_ms: u64) {
        let Some(mut entries) = self.0.try_lock() else { return };
        while entries.pop_front_if(|entry| entry.read_ms.abs_diff(now_ms) > RECENT_MS_MAX).is_some() {}
    }
}
