//! The thread that publishes checkpoints. Only what one covers is **safe**: no failover can undo it.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use logweir_catalog::failover::checkpoint;

use super::Complaint;
use super::checkpoints::Taken;
use crate::lane::{Lane, SharedLane};
use crate::{Master, Result};

const ROUND: Duration = Duration::from_secs(1);
/// With many lanes or many marks, rounds take no more than this share of the time.
const ROUND_SHARE: u32 = 10;
const ROUND_MAX: Duration = Duration::from_secs(10);

impl Master {
    /// Has all that the lane has now stored and published without delay.
    pub(crate) fn hurry(&self, lane: &mut Lane) {
        lane.hurry();
        self.publish_if_urgent(lane);
    }

    pub(crate) fn publish_if_urgent(&self, lane: &Lane) {
        if lane.checkpoints.as_ref().is_some_and(|checkpoints| checkpoints.is_urgent()) {
            self.failover.urgent.add(lane.log.id);
        }
    }

    pub(super) fn keep_publishing(&self) {
        let mut complaint = Complaint::default();
        let mut next_round = Instant::now();
        while !self.is_fenced() {
            let urgent = self.failover.urgent.take(next_round.saturating_duration_since(Instant::now()));
            let started = Instant::now();
            let outcome = if started >= next_round {
                let outcome = self.publish(&self.lanes());
                next_round = Instant::now() + (started.elapsed() * ROUND_SHARE).clamp(ROUND, ROUND_MAX);
                self.note_whether_all_have_checkpoints();
                outcome
            } else {
                self.publish(&Vec::from_iter(urgent.into_iter().filter_map(|log| self.lane(log))))
            };
            if outcome.is_err() {
                // A store that hangs is no measure of how long a round takes.
                next_round = Instant::now() + ROUND;
            }
            complaint.note("publish marks", outcome);
        }
    }

    fn note_whether_all_have_checkpoints(&self) {
        let has_one = |lane: &SharedLane| {
            let lane = lane.lock();
            lane.safe().end > Default::default() || lane.writer.end() == Default::default()
        };
        if self.broken.lock().is_empty() && self.lanes().iter().all(has_one) {
            self.failover.may_begin_lease.store(true, Ordering::Relaxed);
        }
    }

    fn publish(&self, lanes: &[SharedLane]) -> Result<()> {
        lanes.iter().for_each(|lane| self.take_checkpoint_if_due(lane));
        let ready = Vec::from_iter(lanes.iter().filter_map(|shared| {
            let mut lane = shared.lock();
            let stored = lane.writer.lane_files().stored();
            Some((shared, lane.log.id, lane.checkpoints.as_mut()?.ready(stored)?))
        }));
        if ready.is_empty() {
            return Ok(());
        }
        let checkpoints = Vec::from_iter(ready.iter().map(|(_, log, taken)| (*log, &taken.checkpoint)));
        if !checkpoint::publish(self.catalog.raw(), self.id(), &checkpoints)? {
            self.note_fenced();
            return Ok(());
        }
        for (shared, _, taken) in &ready {
            let mut lane = shared.lock();
            lane.note_published(taken);
            self.publish_if_urgent(&lane);
        }
        Ok(())
    }

    fn take_checkpoint_if_due(&self, shared: &SharedLane) {
        let lane = shared.lock();
        let (version, sealed_through) = (lane.synced_version(), lane.writer.sealed_through());
        let stored = lane.writer.lane_files().stored();
        if !lane.checkpoints.as_ref().is_some_and(|known| known.is_due(version, sealed_through, stored)) {
            return;
        }
        let ledgers = lane.writer.synced_ledgers().clone();
        drop(lane);
        let taken = Taken::new(version, sealed_through, &ledgers);
        let lane = &mut *shared.lock();
        let Some(checkpoints) = &mut lane.checkpoints else { return };
        checkpoints.add(taken);
        if checkpoints.is_urgent() {
            self.registry.hurry(lane.writer.lane_files(), version.end);
        }
    }
}
