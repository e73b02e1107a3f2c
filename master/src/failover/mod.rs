//! A master's part in failover, on a store that several share. `logweir_catalog::failover` has the rules.
//!
//! | Piece | Job |
//! | --- | --- |
//! | `checkpoints`, `publishing` | Take each lane's marks, and publish them once the store has caught up |
//! | `watching` | Renew this master's lease, fence the silent, and keep agents informed |
//! | `adoption` | Take over agents whose marks are final, and let go of those that must leave |
//! | `salvage` | After being fenced, store what only this master's disk holds |
//! | `elsewhere` | Know the pushes and imports that other masters have taken |
//! | `notices` | Say where a retired master may have taken lines with it |

mod adoption;
mod checkpoints;
pub(crate) mod elsewhere;
mod notices;
mod publishing;
mod salvage;
mod watching;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

pub(crate) use checkpoints::{Checkpoints, Taken, Version};
use logweir_catalog::failover::lease::Leases;
use logweir_model::LogId;
use parking_lot::{Condvar, Mutex};

use crate::Master;

pub struct Config {
    /// How long the others wait for this master.
    pub after: Duration,
    /// Called when it learns that it has been fenced. It must then start again, under a new id.
    pub on_fenced: Box<dyn Fn() + Send + Sync>,
}

#[derive(Default)]
pub(crate) struct State {
    /// Every lane that has lines has a checkpoint.
    may_begin_lease: AtomicBool,
    is_fenced: AtomicBool,
    /// Held during a renewal. Once it is true, the lease says so and is left alone.
    has_stopped: Mutex<bool>,
    renewed: Mutex<Option<Instant>>,
    leases: Mutex<Leases>,
    /// The logs whose checkpoints somebody waits for.
    urgent: Inbox<LogId>,
    /// The agents that have asked to be taken over.
    seekers: Inbox<String>,
    /// Held while an agent's marks are replaced.
    pub adopting: Mutex<()>,
    elsewhere: Mutex<elsewhere::Known>,
}

/// Work for one thread, each piece at most once.
struct Inbox<T> {
    items: Mutex<BTreeSet<T>>,
    filled: Condvar,
}

impl<T> Default for Inbox<T> {
    fn default() -> Inbox<T> {
        Inbox { items: Mutex::default(), filled: Condvar::new() }
    }
}

impl<T: Ord> Inbox<T> {
    fn add(&self, item: T) {
        self.items.lock().insert(item);
        self.filled.notify_one();
    }

    /// It is empty after `timeout`.
    fn take(&self, timeout: Duration) -> BTreeSet<T> {
        let mut items = self.items.lock();
        self.filled.wait_while_for(&mut items, |items| items.is_empty(), timeout);
        std::mem::take(&mut items)
    }
}

/// Logs a failure that repeats only once.
#[derive(Default)]
struct Complaint(bool);

impl Complaint {
    fn note(&mut self, what: &str, outcome: crate::Result<()>) {
        if let (Err(error), false) = (&outcome, self.0) {
            tracing::warn!(%error, "cannot {what} yet");
        }
        self.0 = outcome.is_err();
    }
}

impl Master {
    pub(crate) fn start_publishing(self: &Arc<Master>) {
        if self.config.failover.is_some() {
            let master = self.clone();
            std::thread::spawn(move || master.keep_publishing());
        }
    }

    /// Begins to hold a lease, to watch the other masters, and to take over their agents. Call it after any
    /// salvage, so that a master cannot be fenced again in the middle of that.
    pub fn start_failover(self: &Arc<Master>) {
        let Some(Config { after, .. }) = self.config.failover else { return };
        for work in [Master::keep_watching, Master::keep_beating, Master::keep_adopting] {
            let master = self.clone();
            std::thread::spawn(move || work(&master, after));
        }
    }

    pub(crate) fn is_fenced(&self) -> bool {
        self.failover.is_fenced.load(Ordering::Relaxed)
    }

    fn note_fenced(&self) {
        if !self.failover.is_fenced.swap(true, Ordering::Relaxed) {
            tracing::warn!(
                "the other masters have taken over from this one; it starts again, under a new id"
            );
            self.config.failover.iter().for_each(|config| (config.on_fenced)());
        }
    }
}
