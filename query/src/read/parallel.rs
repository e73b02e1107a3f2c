//! Shares the machine's cores among all queries.

use parking_lot::{Condvar, Mutex};

use crate::Result;
use crate::limits::SCAN_THREADS_MAX;

/// However many queries run, only as many threads as there are cores work on runs at once, in the order in which
/// they asked. So collection keeps its share of the machine, and a light query does not wait for a heavy one.
pub struct Cores {
    pub count: usize,
    /// Turns that were asked for, and turns that are over.
    turns: Mutex<(u64, u64)>,
    turn_over: Condvar,
}

pub struct Turn<'a>(&'a Cores);

impl Cores {
    pub fn new() -> Cores {
        let count = std::thread::available_parallelism().map_or(1, usize::from).min(SCAN_THREADS_MAX);
        Cores { count, turns: Mutex::default(), turn_over: Condvar::new() }
    }

    /// Hold it only while computing, never while waiting for the store or the reader.
    pub fn turn(&self) -> Turn<'_> {
        let mut turns = self.turns.lock();
        let ticket = turns.0;
        turns.0 += 1;
        self.turn_over.wait_while(&mut turns, |turns| ticket >= turns.1 + self.count as u64);
        Turn(self)
    }

    /// Does the tasks on all cores. The results are in the order of the tasks.
    pub fn map<T: Sync, R: Send>(
        &self,
        tasks: &[T],
        work: impl Fn(&T) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        logweir_store::in_parallel(self.count, tasks, work)
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.0.turns.lock().1 += 1;
        self.0.turn_over.notify_all();
    }
}
