//! What a listener has read, until it is written.

use std::time::Instant;

use logweir_intake::Batch;
use logweir_intake::syslog::Sorter;
use parking_lot::{Condvar, Mutex};
use tokio::sync::Notify;

use super::Address;

/// The writer has as much again in hand.
const BYTES_FULL: usize = 8 << 20;

pub(crate) struct Queue {
    pub address: Address,
    zone: String,
    state: Mutex<State>,
    changed: Condvar,
    emptied: Notify,
}

struct State {
    news: News,
    /// Connections that have brought a message. A UDP socket counts as one from its first datagram on.
    senders: usize,
    /// How many changes there have been, how many of them the writer has taken, and how many it has synced.
    changes: u64,
    taken: u64,
    written: u64,
}

pub(super) struct News {
    pub batch: Batch,
    /// Datagrams that the kernel has dropped.
    pub dropped: u64,
    pub has_senders: bool,
}

impl News {
    fn none(zone: &str) -> News {
        News { batch: Sorter::new_batch(zone), dropped: 0, has_senders: false }
    }
}

/// Counts as a sender until it is dropped.
pub(super) struct Sending<'a>(&'a Queue);

impl Drop for Sending<'_> {
    fn drop(&mut self) {
        self.0.change(|state| state.senders -= 1);
    }
}

impl Queue {
    pub(super) fn new(address: Address, zone: &str) -> Queue {
        // The first change lets the writer look for what a restart has left.
        let state = State { news: News::none(zone), senders: 0, changes: 1, taken: 0, written: 0 };
        Queue {
            address,
            zone: zone.into(),
            state: state.into(),
            changed: Condvar::new(),
            emptied: Notify::new(),
        }
    }

    fn change(&self, change: impl FnOnce(&mut State)) {
        let mut state = self.state.lock();
        change(&mut state);
        state.changes += 1;
        self.changed.notify_all();
    }

    pub(super) fn begin_sending(&self) -> Sending<'_> {
        self.change(|state| state.senders += 1);
        Sending(self)
    }

    pub(super) fn add(&self, add: impl FnOnce(&mut Batch)) {
        self.change(|state| add(&mut state.news.batch));
    }

    pub(super) fn add_dropped(&self, count: u64) {
        self.change(|state| state.news.dropped += count);
    }

    pub(super) async fn room(&self) {
        loop {
            let emptied = self.emptied.notified();
            if self.state.lock().news.batch.bytes() < BYTES_FULL {
                return;
            }
            emptied.await;
        }
    }

    /// Waits for a change. Calling it says that what it gave before is synced.
    pub(super) fn take(&self) -> News {
        let mut state = self.state.lock();
        state.written = state.taken;
        self.changed.notify_all();
        self.changed.wait_while(&mut state, |state| state.taken == state.changes);
        state.taken = state.changes;
        let news = std::mem::replace(&mut state.news, News::none(&self.zone));
        self.emptied.notify_waiters();
        News { has_senders: state.senders > 0, ..news }
    }

    /// Whether all that has been read by now was synced in time.
    pub(super) fn await_written(&self, deadline: Instant) -> bool {
        let mut state = self.state.lock();
        let changes = state.changes;
        !self.changed.wait_while_until(&mut state, |state| state.written < changes, deadline).timed_out()
    }
}
