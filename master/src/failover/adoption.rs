//! Agents that change masters by way of the catalog.
//!
//! An agent is an **orphan** once its published marks are final: its master has been retired, or has released it. The
//! master that it reaches next takes those marks, publishes them as its own, and then claims it by compare-and-put.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::{Duration, Instant};

use logweir_catalog::failover::checkpoint;
use logweir_catalog::{AgentRecord, Leaving, View};
use logweir_model::{Fate, LogId, MasterId, Stamp};
use logweir_proto::{MasterAddress, SeekRequest};
use logweir_spool::Ledgers;
use tonic::Status;

use super::Complaint;
use super::watching::{address_of, step};
use crate::lane::SharedLane;
use crate::{Error, Master, Result, admission};

/// Lines are read again only this long after their lane was sealed, so that every web server has heard of the seal.
pub(super) const SEAL_NOTICE: Duration = Duration::from_secs(1);
pub(super) const SAFE_TIMEOUT: Duration = Duration::from_secs(30);
/// Other changes of the catalog wait for a batch.
const BATCH_AGENTS_MAX: usize = 200;

/// A master's ledgers as it has last published them, each lane's with its end.
pub(super) type Published = BTreeMap<LogId, (Stamp, Ledgers)>;

impl Master {
    /// Says whose the agent is, and sets about taking it over if that is due.
    pub(crate) fn seek(&self, request: SeekRequest) -> std::result::Result<Option<MasterAddress>, Status> {
        if !self.config.failover.as_ref().is_some_and(|config| self.has_lease(config.after)) {
            return Err(Status::unavailable("this master cannot reach the store"));
        }
        let (identity, view) = (request.identity.unwrap_or_default(), self.catalog.view());
        let known = view.agents.get(&identity.name).map(AsRef::as_ref);
        let agent = admission::judge_session(&identity, known).map_err(Status::permission_denied)?;
        let lease = self.failover.leases.lock().get(&agent.master).copied();
        let is_cut_off = lease.is_some_and(|lease| request.away_ms >= lease.terms.failover_after_ms)
            && view.holding_back_columns().is_empty();
        if !is_cut_off && !view.is_orphan(agent) {
            return Ok(view.masters.get(&agent.master.to_string()).map(|master| address_of(master)));
        }
        if view.is_draining(self.id()) {
            return Err(Status::unavailable("this master is being drained"));
        }
        self.failover.seekers.add(identity.name);
        Ok(None)
    }

    /// For an agent that has come for a session. One that cannot move waits for its master, until that is given up.
    pub(crate) fn adopt_if_orphan(&self, name: &str, agent: &AgentRecord, view: &View) {
        let is_given_up = view.retired_master(agent.master).is_some_and(|retired| retired.fate != Fate::Away);
        if view.is_orphan(agent) && (agent.may_move || is_given_up) && !view.is_draining(self.id()) {
            self.failover.seekers.add(name.into());
        }
    }

    pub(super) fn keep_adopting(&self, after: Duration) {
        let mut retired_since = HashMap::new();
        let mut complaints: [Complaint; 3] = Default::default();
        let (mut seekers, mut noticed) = (BTreeSet::new(), BTreeSet::new());
        while !self.is_fenced() {
            seekers.extend(self.failover.seekers.take(step(after)));
            let view = self.catalog.view();
            view.retired
                .values()
                .for_each(|retired| _ = retired_since.entry(retired.id).or_insert_with(Instant::now));
            let may_be_unheard_of = |name: &String| {
                let since = view.agents.get(name).and_then(|agent| retired_since.get(&agent.master));
                since.is_some_and(|since| since.elapsed() < SEAL_NOTICE)
            };
            let due = Vec::from_iter(seekers.extract_if(.., |name| !may_be_unheard_of(name)));
            complaints[0].note("take over agents", self.answer_seekers(&view, due));
            complaints[1].note("let agents go", self.release_leavers());
            complaints[2].note("write gap notices for a retired master", self.write_notices(&mut noticed));
        }
    }

    fn answer_seekers(&self, view: &View, names: Vec<String>) -> Result<()> {
        let is_orphan = |name: &String| view.agents.get(name).is_some_and(|agent| view.is_orphan(agent));
        let (orphans, cut_off): (Vec<_>, Vec<_>) = names.into_iter().partition(is_orphan);
        let seen_master =
            |name: &str| view.agents.get(name).map(|agent| agent.master).filter(|&id| id != self.id());
        self.change_agents(&cut_off, |name, agent| {
            if Some(agent.master) == seen_master(name) {
                agent.leaving.get_or_insert_with(Leaving::new);
            }
        })?;
        if orphans.is_empty() { Ok(()) } else { self.take_over(&orphans, |agent| view.is_orphan(agent)) }
    }

    /// Gives the records as they are stored afterwards.
    fn change_agents(
        &self,
        names: &[String],
        change: impl Fn(&str, &mut AgentRecord),
    ) -> Result<BTreeMap<String, AgentRecord>> {
        let mut records = BTreeMap::new();
        for names in names.chunks(BATCH_AGENTS_MAX) {
            let mut batch = self.catalog.batch();
            for name in names {
                let record = batch.update(name, |mut known: Option<AgentRecord>| {
                    known.iter_mut().for_each(|agent| change(name, agent));
                    Ok(known)
                })?;
                records.extend(record.map(|record| (name.clone(), record)));
            }
        }
        Ok(records)
    }

    pub(super) fn published_by(&self, master: MasterId) -> Result<Published> {
        let mut checkpoints = checkpoint::read_all(self.catalog.raw(), master)?;
        if let Some(retired) = self.catalog.view().retired_master(master) {
            checkpoints.retain(|log, _| retired.seals.contains_key(log));
        }
        let unpack = |(log, found): (LogId, checkpoint::Checkpoint)| {
            Ok((log, (found.end, Ledgers::unpack(&found.marks).map_err(Error::Refused)?)))
        };
        checkpoints.into_iter().map(unpack).collect()
    }

    /// Makes those of the agents this master's that are orphans by their stored records.
    pub(super) fn take_over(&self, names: &[String], is_orphan: impl Fn(&AgentRecord) -> bool) -> Result<()> {
        let _adopting = self.failover.adopting.lock();
        // Not from the view: marks that are in use here must never be replaced.
        let mut orphans = self.change_agents(names, |_, _| {})?;
        orphans.retain(|_, agent| is_orphan(agent));
        self.catch_up();
        self.check_lanes_are_open()?;
        let mut published = HashMap::new();
        for master in BTreeSet::from_iter(orphans.values().map(|agent| agent.master)) {
            published.insert(master, self.published_by(master)?);
        }
        let mut changed = Vec::new();
        for shared in self.lanes() {
            let mut lane = shared.lock();
            let log = lane.log.id;
            let ledgers = orphans.iter().map(|(name, agent)| {
                let of_log = published[&agent.master].get(&log);
                (name.as_str(), of_log.and_then(|(end, ledgers)| Some((ledgers.0.get(name)?.clone(), *end))))
            });
            if lane.replace_ledgers(ledgers)? {
                changed.push(shared.clone());
            }
        }
        // Before the claim: should this master fail right after it, the next one must find the marks here.
        self.await_safe(&changed, Instant::now() + SAFE_TIMEOUT)?;
        let claimed = self.change_agents(&Vec::from_iter(orphans.keys().cloned()), |name, agent| {
            if (agent.master, agent.leaving) == (orphans[name].master, orphans[name].leaving) {
                (agent.master, agent.moving_to, agent.leaving) = (self.id(), None, None);
            }
        })?;
        for (name, _) in claimed.iter().filter(|(_, agent)| agent.master == self.id()) {
            tracing::info!(agent = name, "took over an agent");
        }
        Ok(())
    }

    /// Publishes the final marks of the agents that others have asked for, or while draining of all that can move.
    fn release_leavers(&self) -> Result<()> {
        let view = self.catalog.view();
        let is_draining = view.is_draining(self.id());
        let must_leave = |agent: &AgentRecord| {
            let is_drained = is_draining && agent.may_move && !agent.revoked;
            agent.master == self.id() && agent.leaving.map_or(is_drained, |leaving| !leaving.is_released)
        };
        let names = view.agents.iter().filter(|(_, agent)| must_leave(agent)).map(|(name, _)| name.clone());
        let mut leavers = self.change_agents(&Vec::from_iter(names), |_, agent| {
            if must_leave(agent) {
                agent.leaving.get_or_insert_with(Leaving::new);
            }
        })?;
        leavers.retain(|_, agent| must_leave(agent));
        if leavers.is_empty() {
            return Ok(());
        }
        // This ends their sessions.
        self.catch_up();
        self.check_lanes_are_open()?;
        let has_leaver =
            |lane: &SharedLane| lane.lock().writer.ledgers().0.keys().any(|name| leavers.contains_key(name));
        self.await_safe(
            &Vec::from_iter(self.lanes().into_iter().filter(has_leaver)),
            Instant::now() + SAFE_TIMEOUT,
        )?;
        let release = |name: &str, agent: &mut AgentRecord| {
            if (agent.master, agent.leaving) == (self.id(), leavers[name].leaving) {
                agent.leaving.iter_mut().for_each(|leaving| leaving.is_released = true);
            }
        };
        self.change_agents(&Vec::from_iter(leavers.keys().cloned()), release).map(drop)
    }
}
