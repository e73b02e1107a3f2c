//! One lane's checkpoints, from being taken to being published. It does no I/O.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use logweir_catalog::failover::checkpoint::Checkpoint;
use logweir_model::Stamp;
use logweir_spool::Ledgers;

/// While the store is behind, one is kept for each hourly file, so that those can be deleted one by one.
const PENDING_MAX: usize = 16;

/// Names a state of a lane's ledgers. Neither number ever falls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Version {
    pub end: Stamp,
    /// How often ledgers have been replaced, which takes no frame.
    pub replacements: u64,
}

impl Version {
    pub fn covers(self, other: Version) -> bool {
        self.end >= other.end && self.replacements >= other.replacements
    }
}

pub(crate) struct Taken {
    pub version: Version,
    /// The number of the last part that was sealed by then.
    pub sealed_through: u64,
    pub checkpoint: Checkpoint,
    /// Each agent's last frame.
    seqs: HashMap<String, u64>,
}

impl Taken {
    pub fn new(version: Version, sealed_through: u64, ledgers: &Ledgers) -> Taken {
        let checkpoint = Checkpoint { end: version.end, marks: ledgers.pack() };
        let seqs = ledgers.0.iter().map(|(name, ledger)| (name.clone(), ledger.seq)).collect();
        Taken { version, sealed_through, checkpoint, seqs }
    }
}

#[derive(Default)]
pub(crate) struct Checkpoints {
    /// Oldest first. They wait for the store.
    pending: VecDeque<Arc<Taken>>,
    pub published: Version,
    published_seqs: HashMap<String, u64>,
    /// Somebody waits for this much to be published.
    pub awaited: Version,
}

impl Checkpoints {
    pub fn is_urgent(&self) -> bool {
        !self.published.covers(self.awaited)
    }

    /// The agent's last frame that no failover can undo.
    pub fn safe_seq(&self, agent: &str) -> u64 {
        self.published_seqs.get(agent).copied().unwrap_or(0)
    }

    /// Whether to take one of a lane that is synced up to `present`.
    pub fn is_due(&self, present: Version, sealed_through: u64, stored: Stamp) -> bool {
        let Some(last) = self.pending.back() else { return !self.published.covers(present) };
        let is_wanted = last.version.end <= stored
            || (!last.version.covers(self.awaited) && present.covers(self.awaited))
            || last.sealed_through < sealed_through;
        is_wanted && !last.version.covers(present)
    }

    pub fn add(&mut self, taken: Taken) {
        if self.pending.len() >= PENDING_MAX {
            self.pending.pop_back();
        }
        self.pending.push_back(Arc::new(taken));
    }

    /// The newest one that the store has caught up with. Older ones are of no more use.
    pub fn ready(&mut self, stored: Stamp) -> Option<Arc<Taken>> {
        let newest = self.pending.iter().rposition(|taken| taken.version.end <= stored)?;
        self.pending.drain(..newest);
        self.pending.front().cloned()
    }

    pub fn note_published(&mut self, taken: &Taken) {
        self.pending.retain(|pending| !taken.version.covers(pending.version));
        self.published = taken.version;
        self.published_seqs.clone_from(&taken.seqs);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_checkpoint_is_published_only_once_all_before_it_is_stored() {
        let at = |millis| Version { end: Stamp::at(millis), replacements: 0 };
        let mut checkpoints = Checkpoints::default();
        assert!(!checkpoints.is_due(at(0), 0, Stamp::MIN));
        for (millis, sealed_through, is_due) in [(10, 0, true), (20, 0, false), (30, 1, true), (30, 2, false)]
        {
            assert_eq!(checkpoints.is_due(at(millis), sealed_through, Stamp::MIN), is_due);
            if is_due {
                checkpoints.add(Taken::new(at(millis), sealed_through, &Ledgers::default()));
            }
        }
        let mut ready = |stored| checkpoints.ready(Stamp::at(stored)).map(|taken| taken.version.end.millis);
        assert_eq!([9, 29, 30].map(&mut ready), [None, Some(10), Some(30)]);
    }
}
