//! Waking those who follow a log when it grows.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use logweir_model::LogId;
use parking_lot::Mutex;
use tokio::sync::{Notify, broadcast};

/// A web server that falls further behind misses signals, and its tails catch up at their next poll.
const BROADCAST_SIGNALS_MAX: usize = 4096;

pub(crate) struct Signals {
    watchers: Mutex<HashMap<LogId, Vec<Weak<Notify>>>>,
    /// For other processes.
    pub all: broadcast::Sender<LogId>,
}

impl Signals {
    pub fn new() -> Arc<Signals> {
        Arc::new(Signals { watchers: Mutex::default(), all: broadcast::Sender::new(BROADCAST_SIGNALS_MAX) })
    }

    pub fn watch(&self, logs: &[LogId]) -> Arc<Notify> {
        let notify = Arc::<Notify>::default();
        let mut watchers = self.watchers.lock();
        for log in logs {
            let of_log = watchers.entry(*log).or_default();
            of_log.retain(|watcher| watcher.strong_count() > 0);
            of_log.push(Arc::downgrade(&notify));
        }
        notify
    }

    /// For a lane of this process. Other masters' signals are not passed on, or they would circle.
    pub fn raise(&self, log: LogId) {
        self.wake(log);
        // It fails only when nobody listens.
        let _ = self.all.send(log);
    }

    pub fn wake(&self, log: LogId) {
        if let Some(watchers) = self.watchers.lock().get_mut(&log) {
            watchers.retain(|watcher| watcher.upgrade().inspect(|notify| notify.notify_one()).is_some());
        }
    }
}
