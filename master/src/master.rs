//! The master's lanes and sessions, kept in step with the catalog.

use std::collections::{BTreeSet, HashMap};
use std::convert::Infallible;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use logweir_catalog::{AgentRecord, Catalog, View};
use logweir_model::{Log, LogId, MasterId, now_ms};
use logweir_proto::from_master::Message;
use logweir_proto::{Roster, Welcome};
use logweir_spool::{FileRegistry, LaneFolder, LaneWriter};
use logweir_store::in_parallel;
use parking_lot::{Mutex, RwLock};
use tonic::Status;

use crate::lane::{Lane, SharedLane};
use crate::rules::{self, Rules};
use crate::session::Session;
use crate::upkeep::SyncQueue;
use crate::{Certificates, admission, failover, syslog};

/// Sealing waits for the disk, and there may be thousands of lanes.
const SEAL_THREADS: usize = 16;

pub struct Config {
    pub id: MasterId,
    pub spool: PathBuf,
    pub last_seen_file: PathBuf,
    /// The most that hourly files may take. They also keep within half of the disk's free space.
    pub spool_bytes_max: Option<u64>,
    pub certificates: Certificates,
    /// Called whenever more of a log is synced.
    pub on_growth: Box<dyn Fn(LogId) + Send + Sync>,
    /// `None` on a store that no other master can share.
    pub failover: Option<failover::Config>,
}

/// What is remembered of an agent beyond its session.
#[derive(Clone, Copy, Default)]
pub(crate) struct AgentHistory {
    pub left_ms: u64,
    /// The same, by a clock that never steps.
    pub left: Option<Instant>,
    /// When a copy of it was last refused.
    pub copied_ms: Option<u64>,
}

pub struct Master {
    pub(crate) config: Config,
    pub(crate) catalog: Arc<Catalog>,
    pub(crate) registry: Arc<FileRegistry>,
    pub(crate) sync_queue: SyncQueue,
    pub(crate) agent_histories: Mutex<HashMap<String, AgentHistory>>,
    pub(crate) writing_last_seen: Mutex<()>,
    /// Why a log's hourly files could not be opened.
    pub(crate) broken: Mutex<HashMap<LogId, String>>,
    pub(crate) rules: Rules,
    pub(crate) failover: failover::State,
    pub(crate) listeners: RwLock<Vec<Arc<syslog::Queue>>>,
    lanes: RwLock<HashMap<LogId, SharedLane>>,
    sessions: RwLock<HashMap<String, Arc<Session>>>,
    /// The view that lanes and sessions follow. Held while either changes.
    applied: Mutex<Arc<View>>,
    /// Changed only while `applied` is held.
    is_stopping: AtomicBool,
}

impl Master {
    /// Recovers the hourly files, publishes them in `registry`, and starts the master's threads.
    pub fn start(config: Config, catalog: Arc<Catalog>, registry: Arc<FileRegistry>) -> Arc<Master> {
        let (sync_queue, writing_last_seen, broken, lanes, sessions, applied) = Default::default();
        let history = |(name, left_ms)| (name, AgentHistory { left_ms, ..AgentHistory::default() });
        let agent_histories =
            Mutex::new(crate::last_seen::load(&config.last_seen_file).into_iter().map(history).collect());
        let master = Arc::new(Master {
            config,
            catalog,
            registry,
            sync_queue,
            agent_histories,
            writing_last_seen,
            broken,
            rules: Rules::default(),
            failover: failover::State::default(),
            listeners: RwLock::default(),
            lanes,
            sessions,
            applied,
            is_stopping: AtomicBool::new(false),
        });
        master.follow_catalog();
        master.start_threads();
        master.start_publishing();
        master
    }

    pub fn id(&self) -> MasterId {
        self.config.id
    }

    /// Ends all sessions, and syncs and seals all hourly files.
    pub fn stop(&self) {
        self.stop_syslog();
        let applied = self.applied.lock();
        self.is_stopping.store(true, Ordering::Relaxed);
        drop(applied);
        for session in self.sessions() {
            session.end(Status::unavailable("the master is stopping"));
            self.dismiss(&session);
        }
        self.save_last_seen();
        // A lane that fails has logged why, and must not keep the others from being sealed.
        let Ok(_) = in_parallel(SEAL_THREADS, &self.lanes(), |lane| Ok::<_, Infallible>(self.seal(lane)));
    }

    pub(crate) fn seal(&self, lane: &SharedLane) -> crate::Result<()> {
        let mut lane = lane.lock();
        let outcome = lane.writer.seal();
        (self.config.on_growth)(lane.log.id);
        lane.check(outcome).ok_or_else(|| crate::Error::Unavailable(lane.blockage().unwrap_or_default()))
    }

    pub(crate) fn lane(&self, log: LogId) -> Option<SharedLane> {
        self.lanes.read().get(&log).cloned()
    }

    /// A lane that could not be opened has marks that nobody knows.
    pub(crate) fn check_lanes_are_open(&self) -> crate::Result<()> {
        self.broken
            .lock()
            .values()
            .next()
            .map_or(Ok(()), |error| Err(crate::Error::Unavailable(error.clone())))
    }

    pub(crate) fn lanes(&self) -> Vec<SharedLane> {
        self.lanes.read().values().cloned().collect()
    }

    pub(crate) fn session(&self, name: &str) -> Option<Arc<Session>> {
        self.sessions.read().get(name).cloned()
    }

    /// Whether the agent has a session, and has been given its tasks.
    pub fn is_connected(&self, name: &str) -> bool {
        self.session(name).is_some_and(|session| session.logs.lock().is_some())
    }

    pub(crate) fn sessions(&self) -> Vec<Arc<Session>> {
        self.sessions.read().values().cloned().collect()
    }

    pub(crate) fn serves(&self, agent: &AgentRecord) -> bool {
        agent.master == self.config.id
            && agent.moving_to.is_none()
            && agent.leaving.is_none()
            && !agent.revoked
    }

    /// Takes in other servers' changes to the catalog now.
    pub fn catch_up(&self) {
        self.catalog.fresh_view();
        self.follow_catalog();
    }

    pub(crate) fn follow_catalog(&self) {
        let mut applied = self.applied.lock();
        let view = self.catalog.view();
        let logs_changed =
            (&view.logs, &view.removed, &view.rules) != (&applied.logs, &applied.removed, &applied.rules);
        if logs_changed {
            self.follow_logs(&view);
            self.rules.is_stale.store(true, Ordering::Relaxed);
        }
        let masters_changed = view.masters != applied.masters;
        for session in self.sessions() {
            if !self.may_stay(&session, &view) {
                self.remove(&session);
                continue;
            }
            if logs_changed {
                self.assign(&session, &view);
            }
            if masters_changed {
                self.introduce_others(&session, &view);
            }
        }
        *applied = view;
    }

    fn follow_logs(&self, view: &View) {
        let mut unknown: BTreeSet<LogId> = self.lanes.read().keys().copied().collect();
        for log in view.logs.values() {
            unknown.remove(&log.id);
            self.open_lane(log).inspect(|lane| lane.lock().set_log(log));
        }
        for removed in view.removed_logs() {
            unknown.remove(&removed.log.id);
            let Some(lane) = self.open_lane(&Arc::new(removed.log.clone())) else { continue };
            lane.lock().subscribers.clear();
            // A lane that cannot be sealed has said why, and falls back to what is synced.
            if removed.purge { self.destroy(&lane) } else { drop(self.seal(&lane)) }
        }
        // Files that the store lacks are never deleted merely because the catalog has lost their log.
        let is_empty = |lane: &SharedLane| lane.lock().writer.lane_files().files().is_empty();
        unknown
            .into_iter()
            .filter_map(|log| self.lane(log))
            .filter(is_empty)
            .for_each(|lane| self.destroy(&lane));
    }

    fn open_lane(&self, log: &Arc<Log>) -> Option<SharedLane> {
        self.lane(log.id).or_else(|| {
            let lane = logweir_model::Lane { log: log.id, master: self.config.id };
            let opened =
                LaneWriter::open(LaneFolder::new(&self.config.spool, &log.name, lane), self.registry.clone());
            self.broken.lock().remove(&log.id);
            let writer = opened.inspect_err(|error| {
                tracing::error!(log = %log.name, %error, "cannot collect this log");
                self.broken.lock().insert(log.id, error.to_string());
            });
            let mut lane = Lane::new(log.clone(), writer.ok()?, self.registry.clone());
            lane.checkpoints = self.config.failover.as_ref().map(|_| Default::default());
            let lane = Arc::new(Mutex::new(lane));
            self.lanes.write().insert(log.id, lane.clone());
            Some(lane)
        })
    }

    fn destroy(&self, lane: &SharedLane) {
        let mut lane = lane.lock();
        lane.subscribers.clear();
        if let Err(error) = lane.writer.destroy() {
            tracing::warn!(log = %lane.log.name, %error, "cannot delete a removed log's files");
        }
        lane.check(Ok(()));
        self.lanes.write().remove(&lane.log.id);
    }

    /// Tells a new session whose agent it is, and says whether it is ours.
    pub(crate) fn welcome(&self, session: &Session, view: &View) -> bool {
        let stays = self.may_stay(session, view);
        if stays {
            let fingerprints = self.config.certificates.fingerprints.clone();
            session.send(Message::Welcome(Welcome { address: String::new(), fingerprints, moved: false }));
        }
        stays
    }

    /// Ends the session, with the reason, if its agent is no longer this master's.
    fn may_stay(&self, session: &Session, view: &View) -> bool {
        let known = view.agents.get(&session.name);
        match known.filter(|known| !known.revoked && known.credential_hash == session.record.credential_hash)
        {
            Some(known) if self.serves(known) && known.binding == session.record.binding => return true,
            Some(known) if self.serves(known) => {
                session.end(Status::unavailable("the agent's projects have changed"))
            }
            Some(known) if view.retired_master(known.master).is_some() && !known.may_move => {
                session.end(Status::unavailable(format!(
                    "this agent waits for its own master; start that, or run `logweir masters remove {}`",
                    known.master
                )));
            }
            Some(known) => {
                let is_settled = known.moving_to.is_none() && known.leaving.is_none();
                if let Some(other) =
                    view.active_masters().find(|other| other.id == known.master && is_settled)
                {
                    let address = other.address.clone();
                    let fingerprints = other.fingerprints.clone();
                    session.send(Message::Welcome(Welcome { address, fingerprints, moved: true }));
                }
                session.end(Status::unavailable("the agent is moving to another master"));
            }
            None => session.end(Status::permission_denied(admission::revoked(&session.name))),
        }
        false
    }

    /// Gives a session the tasks that are its, and takes away the others.
    fn assign(&self, session: &Arc<Session>, view: &View) {
        let collected = view.logs.values().filter(|log| session.record.collects(&session.name, log));
        let wanted: BTreeSet<LogId> =
            collected.map(|log| log.id).filter(|&log| self.lane(log).is_some()).collect();
        let old = session.logs.lock().replace(wanted.clone());
        let rules = rules::of_session(session, view);
        let have_rules_changed = session.set_rules(&rules, old.is_none());
        if old.as_ref() != Some(&wanted) || have_rules_changed {
            session.send(Message::Roster(Roster { logs: wanted.iter().map(|log| log.0).collect(), rules }));
        }
        let old = old.unwrap_or_default();
        old.difference(&wanted)
            .filter_map(|&log| self.lane(log))
            .for_each(|lane| lane.lock().unsubscribe(session));
        wanted
            .difference(&old)
            .filter_map(|&log| self.lane(log))
            .for_each(|lane| lane.lock().subscribe(session));
    }

    pub(crate) fn enlist(&self, session: &Arc<Session>) {
        if self.applied.lock().agents.get(&session.name) != self.catalog.view().agents.get(&session.name) {
            self.follow_catalog();
        }
        let applied = self.applied.lock();
        if self.is_stopping.load(Ordering::Relaxed) {
            return session.end(Status::unavailable("the master is stopping"));
        }
        if let Some(old) = self.session(&session.name) {
            old.end(Status::unavailable("a newer session of this agent took over"));
            self.remove(&old);
        }
        if let Some(left) = self.agent_histories.lock().get(&session.name).and_then(|history| history.left) {
            session.left_before.get_or_init(|| left);
        }
        if self.may_stay(session, &applied) {
            self.sessions.write().insert(session.name.clone(), session.clone());
            self.introduce_others(session, &applied);
            self.assign(session, &applied);
        }
    }

    pub(crate) fn dismiss(&self, session: &Arc<Session>) {
        let _applied = self.applied.lock();
        self.remove(session);
    }

    fn remove(&self, session: &Arc<Session>) {
        let logs = session.logs.lock().take().unwrap_or_default();
        logs.into_iter().filter_map(|log| self.lane(log)).for_each(|lane| lane.lock().unsubscribe(session));
        if self.session(&session.name).is_some_and(|known| Arc::ptr_eq(&known, session)) {
            self.sessions.write().remove(&session.name);
            let mut agent_histories = self.agent_histories.lock();
            let history = agent_histories.entry(session.name.clone()).or_default();
            history.left_ms = now_ms();
            history.left = Some(Instant::now());
            self.rules.is_stale.store(true, Ordering::Relaxed);
        }
    }

    pub(crate) fn note_copy(&self, name: &str) {
        self.agent_histories.lock().entry(name.into()).or_default().copied_ms = Some(now_ms());
    }
}
