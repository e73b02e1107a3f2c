//! The watcher thread, which deals new hourly files round-robin, and the workers.

use std::collections::{BTreeMap, HashSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use logweir_catalog::Catalog;
use logweir_model::{LogId, LogName, now_ms};
use logweir_spool::{FileRegistry, HourFile};
use logweir_store::Events;
use parking_lot::Mutex;

use crate::job::Job;

/// How often the threads look for work when nobody calls them.
const LOOK: Duration = Duration::from_millis(125);
/// Each call makes a worker look at all its files. One that has many rests in between, and so answers many calls at once.
const REST_PER_JOB: Duration = Duration::from_micros(20);
const JOBS_WITHOUT_REST: usize = 50;

/// How ingest is going.
#[derive(Default)]
pub struct Health {
    commits: Mutex<(u64, Duration)>,
    errors: Mutex<BTreeMap<(LogId, u64), String>>,
    incidents: Mutex<BTreeMap<LogId, (String, u64)>>,
}

/// What all workers use.
pub(crate) struct Shared {
    pub registry: Arc<FileRegistry>,
    pub catalog: Arc<Catalog>,
    pub events: Arc<dyn Events>,
    pub health: Arc<Health>,
}

impl Shared {
    /// For a message. A log that the catalog has lost goes by its id.
    pub fn log_name(&self, id: LogId) -> LogName {
        let name = self.catalog.view().kept_logs().find(|log| log.id == id).map(|log| log.name.clone());
        name.unwrap_or_else(|| LogName { project: LogName::DEFAULT_PROJECT.into(), name: id.to_string() })
    }
}

impl Health {
    /// The number of commits so far, and the time that they took.
    pub fn commits(&self) -> (u64, Duration) {
        *self.commits.lock()
    }

    /// Why the last attempt on one of this log's files failed.
    pub fn error(&self, log: LogId) -> Option<String> {
        self.errors.lock().range((log, 0)..=(log, u64::MAX)).next().map(|(_, error)| error.clone())
    }

    /// The last thing that went wrong with a log's hourly files, for people, and when.
    pub fn incident(&self, log: LogId) -> Option<(String, u64)> {
        self.incidents.lock().get(&log).cloned()
    }

    pub(crate) fn record_incident(&self, log: LogId, what: String) {
        tracing::error!("{what}");
        self.incidents.lock().insert(log, (what, now_ms()));
    }

    pub(crate) fn record_commit(&self, took: Duration) {
        let mut commits = self.commits.lock();
        *commits = (commits.0 + 1, commits.1 + took);
    }

    pub(crate) fn record_error(&self, file: &HourFile, error: Option<String>) {
        let key = (file.header.lane.log, file.header.number);
        let path = file.path.display();
        match error {
            Some(error) if self.errors.lock().insert(key, error.clone()).is_none() => {
                tracing::warn!(%path, %error, "cannot store an hourly file yet; it is kept and tried again");
            }
            None if self.errors.lock().remove(&key).is_some() => {
                tracing::info!(%path, "trying the store again")
            }
            _ => {}
        }
    }
}

pub struct Ingester {
    pub health: Arc<Health>,
    registry: Arc<FileRegistry>,
    stopping: Arc<AtomicBool>,
    threads: Mutex<Vec<JoinHandle<()>>>,
}

impl Ingester {
    pub fn start(
        registry: Arc<FileRegistry>,
        catalog: Arc<Catalog>,
        events: Arc<dyn Events>,
        workers: usize,
    ) -> Ingester {
        let health = Arc::<Health>::default();
        let stopping = Arc::<AtomicBool>::default();
        let mut threads = Vec::new();
        let mut queues = Vec::new();
        let shared = Arc::new(Shared { registry: registry.clone(), catalog, events, health: health.clone() });
        for _ in 0..workers {
            let (queue, dealt) = mpsc::channel();
            let shared = shared.clone();
            let stopping = stopping.clone();
            threads.push(thread::spawn(move || work(&shared, &dealt, &stopping)));
            queues.push(queue);
        }
        let watched = (registry.clone(), stopping.clone());
        threads.push(thread::spawn(move || watch(&watched.0, &queues, &watched.1)));
        Ingester { health, registry, stopping, threads: Mutex::new(threads) }
    }

    /// Waits for the commits under way. What is not stored yet stays in the hourly files.
    pub fn stop(&self) {
        self.stopping.store(true, Ordering::Relaxed);
        self.registry.wake();
        self.threads.lock().drain(..).for_each(|thread| drop(thread.join()));
    }
}

fn watch(registry: &FileRegistry, queues: &[mpsc::Sender<Job>], stopping: &AtomicBool) {
    let mut turns = queues.iter().cycle();
    let mut seen = 0;
    while !stopping.load(Ordering::Relaxed) {
        for ((lane_files, file), queue) in registry.take_new_files().into_iter().zip(&mut turns) {
            // A worker ends only when the ingester stops.
            let _ = queue.send(Job::new(lane_files, file));
            registry.wake();
        }
        registry.wait(&mut seen, LOOK * 8);
    }
}

fn work(shared: &Shared, dealt: &mpsc::Receiver<Job>, stopping: &AtomicBool) {
    let mut jobs = Vec::new();
    let mut seen = 0;
    while !stopping.load(Ordering::Relaxed) {
        jobs.extend(dealt.try_iter());
        // Logs take turns. Within a log the oldest file goes first, which moves the stored watermark.
        let mut logs = HashSet::new();
        let mut busy = false;
        for job in jobs.iter_mut().filter(|job| logs.insert(job.file.header.lane.log)) {
            busy |= !job.file.progress().finished && job.step(shared);
        }
        for job in jobs.extract_if(.., |job| job.file.progress().finished) {
            shared.health.record_error(&job.file, None);
            busy = true;
        }
        if !busy {
            thread::sleep((REST_PER_JOB * jobs.len().saturating_sub(JOBS_WITHOUT_REST) as u32).min(LOOK));
            shared.registry.wait(&mut seen, if jobs.is_empty() { LOOK * 8 } else { LOOK });
        }
    }
}
