//! Holding this master's lease, fencing the masters that have let theirs run out, and telling agents how things stand.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use logweir_catalog::failover::lease::{self, Silences, Terms};
use logweir_catalog::{MasterRecord, View};
use logweir_proto::from_master::Message;
use logweir_proto::{Beat, MasterAddress, Others};

use super::Complaint;
use crate::session::Session;
use crate::{Master, Result};

/// How often the lease is renewed, and the others' are looked at.
pub(super) fn step(after: Duration) -> Duration {
    (after / 10).clamp(Duration::from_millis(200), Duration::from_secs(1))
}

/// How often agents hear from this master.
fn beat(after: Duration) -> Duration {
    (after / 5).min(Duration::from_secs(2))
}

pub(super) fn address_of(master: &MasterRecord) -> MasterAddress {
    MasterAddress { address: master.address.clone(), fingerprints: master.fingerprints.clone() }
}

impl Master {
    pub(super) fn keep_watching(&self, after: Duration) {
        let (mut silences, mut complaint) = (Silences::default(), Complaint::default());
        let mut looked = Instant::now();
        while !self.is_fenced() {
            let outcome =
                self.renew(after, false).and_then(|()| self.look(&mut silences, &mut looked, after));
            if outcome.is_err() {
                silences.start_again();
            }
            complaint.note("renew this master's lease", outcome);
            std::thread::sleep(step(after));
        }
    }

    fn renew(&self, after: Duration, has_stopped: bool) -> Result<()> {
        let mut was_stopped = self.failover.has_stopped.lock();
        if *was_stopped {
            return Ok(());
        }
        *was_stopped = has_stopped;
        let terms = Terms { failover_after_ms: after.as_millis() as u64, has_stopped };
        let may_begin = self.failover.may_begin_lease.load(Ordering::Relaxed);
        match lease::renew(self.catalog.raw(), self.id(), terms, may_begin)? {
            true => *self.failover.renewed.lock() = Some(Instant::now()),
            false => self.note_fenced(),
        }
        Ok(())
    }

    /// For a master that has stopped with all its lines safe, so that its failover needs no notices.
    pub fn note_clean_stop(&self) -> Result<()> {
        let is_safe = |lane: &crate::lane::SharedLane| {
            let lane = lane.lock();
            lane.safe().end >= lane.writer.end()
        };
        let config = self.config.failover.as_ref().filter(|_| self.lanes().iter().all(is_safe));
        config.map_or(Ok(()), |config| self.renew(config.after, true))
    }

    fn look(&self, silences: &mut Silences, looked: &mut Instant, after: Duration) -> Result<()> {
        let mut leases = lease::all(self.catalog.raw())?;
        let elapsed = std::mem::replace(looked, Instant::now()).elapsed();
        let view = self.catalog.view();
        leases.retain(|master, _| *master != self.id() && view.masters.contains_key(&master.to_string()));
        let run_out = silences.look(&leases, elapsed.as_millis() as u64, 2 * step(after).as_millis() as u64);
        self.failover.leases.lock().clone_from(&leases);
        for (master, seen) in leases {
            // The first release's servers know no seals, and would show lines twice.
            let is_due = run_out.contains_key(&master) && view.holding_back_columns().is_empty();
            if seen.is_fenced || (is_due && lease::fence(self.catalog.raw(), master, Some(seen))?) {
                let address = self.catalog.retire(master)?.address;
                tracing::warn!(
                    master = address,
                    "a master has been silent for too long; its agents fail over"
                );
            }
        }
        Ok(())
    }

    /// Whether the store has lately said that this master has not been fenced.
    pub(super) fn has_lease(&self, after: Duration) -> bool {
        !self.is_fenced() && self.failover.renewed.lock().is_some_and(|renewed| renewed.elapsed() < after / 2)
    }

    /// It has a thread of its own, since the others wait for the store.
    pub(super) fn keep_beating(&self, after: Duration) {
        loop {
            std::thread::sleep(beat(after));
            if self.catalog.view().active_masters().any(|other| other.id != self.id()) {
                let beat = Beat { has_lease: self.has_lease(after) };
                let sessions = self.sessions().into_iter().filter(|session| session.record.may_move);
                sessions.for_each(|session| session.send(Message::Beat(beat)));
            }
        }
    }

    /// Tells an agent where else it may ask.
    pub(crate) fn introduce_others(&self, session: &Session, view: &View) {
        if let Some(config) = self.config.failover.as_ref().filter(|_| session.record.may_move) {
            let others = view.active_masters().filter(|other| other.id != self.id());
            let masters = others.map(|other| address_of(other)).collect();
            session.send(Message::Others(Others { masters, beat_ms: beat(config.after).as_millis() as u64 }));
        }
    }
}
