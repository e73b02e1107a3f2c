//! Shares the machine's cores among all queries.

use std::sync::atomic::{AtomicUsize, Ordering};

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
        let next = AtomicUsize::new(0);
        let worker = || {
            let mut done = Vec::new();
            loop {
                let index = next.fetch_add(1, Ordering::Relaxed);
                let Some(task) = tasks.get(index) else { return Ok(done) };
                done.push((index, work(task).inspect_err(|_| next.store(tasks.len(), Ordering::Relaxed))?));
            }
        };
        let shares: Vec<Result<Vec<_>>> = std::thread::scope(|threads| {
            // If no thread can be had, this one does it all.
            let spawn =
                |_| std::thread::Builder::new().name("scan".into()).spawn_scoped(threads, worker).ok();
            let others: Vec<_> = (1..self.count.min(tasks.len())).filter_map(spawn).collect();
            let joined = others.into_iter().map(|other| other.join().expect("a scan does not panic"));
            [worker()].into_iter().chain(joined).collect()
        });
        let mut done: Vec<_> =
            shares.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
        done.sort_unstable_by_key(|(index, _)| *index);
        Ok(done.into_iter().map(|(_, result)| result).collect())
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.0.turns.lock().1 += 1;
        self.0.turn_over.notify_all();
    }
}
