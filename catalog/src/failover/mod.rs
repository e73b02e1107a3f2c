//! What masters on one store agree on, so that one can go on where another has stopped.
//!
//! A master renews a [`lease`], and publishes a [`checkpoint`] of each lane: the marks as they were at a stamp before which
//! all is stored. Whoever finds a lease silent fences it, and then freezes that master's checkpoints. Their stamps are the
//! lanes' seals. Readers ignore all from a seal on, and agents go on from the frozen marks.
//!
//! Each step is a compare-and-put. Clocks only decide when to fence, so a wrong one costs a needless failover and no lines.
//! A checkpoint counts only if the lease was still unfenced *after* it was written: then every sealer will find it.

pub mod checkpoint;
pub mod lease;
#[cfg(test)]
mod model;

use logweir_model::{Fate, Lane, MasterId, RetiredMaster, Stamp, now_ms};

use crate::{AgentRecord, Catalog, Error, MasterRecord, Result, View};

/// Editions from here on are of sealed lanes. They outrank all that the lane's own master may still write.
pub const SEALED_EDITIONS_START: u32 = 1 << 31;
const EDITIONS_PREFIX: &str = "editions/1/";

impl View {
    pub fn retired_master(&self, master: MasterId) -> Option<&RetiredMaster> {
        self.retired.get(&master.to_string()).map(AsRef::as_ref)
    }

    /// `None` while the lane's master is not retired.
    pub fn seal(&self, lane: Lane) -> Option<Stamp> {
        self.retired_master(lane.master).map(|retired| retired.seal(lane.log))
    }

    /// Those that are not retired, up or not, in the order of their ids.
    pub fn active_masters(&self) -> impl Iterator<Item = &std::sync::Arc<MasterRecord>> {
        self.masters.values().filter(|master| self.retired_master(master.id).is_none())
    }

    /// Those that have failed over, and have neither returned nor been removed.
    pub fn away_masters(&self) -> impl Iterator<Item = &RetiredMaster> {
        self.retired.values().map(AsRef::as_ref).filter(|retired| retired.fate == Fate::Away)
    }

    /// The retired masters whose lanes `master` looks after. One master has them all.
    pub fn inherited_by(&self, master: MasterId) -> impl Iterator<Item = &RetiredMaster> {
        let heir = self.active_masters().find(|active| active.reads_columns).map(|heir| heir.id);
        self.retired.values().map(AsRef::as_ref).filter(move |_| heir == Some(master))
    }

    /// The lanes of a log that `master` rewrites and checks.
    pub fn lanes_kept_by(&self, master: MasterId, log: logweir_model::LogId) -> Vec<Lane> {
        let masters = [master].into_iter().chain(self.inherited_by(master).map(|retired| retired.id));
        masters.map(|master| Lane { log, master }).collect()
    }

    /// A master is drained only while another could take its agents.
    pub fn is_draining(&self, master: MasterId) -> bool {
        self.masters.get(&master.to_string()).is_some_and(|known| known.is_draining)
            && self.active_masters().any(|other| !other.is_draining)
    }

    /// Whether the agent's published marks are final, so that any master may go on from them.
    pub fn is_orphan(&self, agent: &AgentRecord) -> bool {
        self.retired_master(agent.master).is_some()
            || agent.leaving.is_some_and(|leaving| leaving.is_released)
    }
}

impl Catalog {
    /// Seals the lanes of a master that has been fenced. Anybody may do it, at any time, and again.
    pub fn retire(&self, master: MasterId) -> Result<RetiredMaster> {
        let id = master.to_string();
        let lease = lease::of(self.raw(), master)?.filter(|lease| lease.is_fenced);
        let lease = lease.ok_or_else(|| Error::Conflict(format!("the master {id} has not been fenced")))?;
        let retired = RetiredMaster {
            id: master,
            address: self.fresh_view().masters.get(&id).map_or(id.clone(), |known| known.address.clone()),
            retired_ms: now_ms(),
            seals: checkpoint::seal(self.raw(), master)?,
            had_no_lease: lease.renewals == 0,
            owes_notices: !lease.terms.has_stopped,
            fate: Fate::Away,
        };
        let mut batch = self.batch();
        let recorded = batch.update(&id, |known| Ok(known.or_else(|| Some(retired.clone()))))?;
        // Last, since whoever finds this record beside a fenced lease finishes the job.
        batch.update::<MasterRecord>(&id, |_| Ok(None))?;
        Ok(recorded.unwrap_or(retired))
    }

    pub fn change_retired(&self, master: MasterId, change: impl Fn(&mut RetiredMaster)) -> Result<()> {
        let changed = |mut known: Option<RetiredMaster>| {
            known.iter_mut().for_each(&change);
            Ok(known)
        };
        self.update(&master.to_string(), changed).map(drop)
    }

    /// For a retired master of which nothing is left. Its lease stays, so that it could never write again.
    pub fn forget_retired(&self, retired: &RetiredMaster) -> Result<()> {
        checkpoint::forget(self.raw(), retired.id, None)?;
        for &log in retired.seals.keys() {
            let key = format!("{EDITIONS_PREFIX}{}", Lane { log, master: retired.id });
            self.raw().compare_and_put(&key, self.raw().get(&key)?.as_deref(), None)?;
        }
        self.update::<RetiredMaster>(&retired.id.to_string(), |_| Ok(None)).map(drop)
    }

    /// An edition for a part of a sealed lane. It is higher than all before it, and nobody else gets it.
    pub fn claim_edition(&self, lane: Lane) -> Result<u32> {
        let key = format!("{EDITIONS_PREFIX}{lane}");
        loop {
            let stored = self.raw().get(&key)?;
            let edition =
                parse::<u32>(&key, stored.as_deref())?.map_or(SEALED_EDITIONS_START, |last| last + 1);
            if self.raw().compare_and_put(&key, stored.as_deref(), Some(edition.to_string().as_bytes()))? {
                return Ok(edition);
            }
        }
    }
}

fn parse<T: serde::de::DeserializeOwned>(key: &str, json: Option<&[u8]>) -> Result<Option<T>> {
    json.map(serde_json::from_slice).transpose().map_err(|error| crate::shared::corrupt(key, &error))
}

/// The id with which a key ends.
fn last_id(key: &str) -> u32 {
    key.rsplit('/').next().and_then(|id| u32::from_str_radix(id, 16).ok()).unwrap_or_default()
}
