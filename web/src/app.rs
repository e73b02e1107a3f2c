//! What all requests share.

use std::sync::Arc;
use std::time::{Duration, Instant};

use logweir_catalog::{AgentRecord, Catalog, Table, View};
use logweir_model::{Feed, Log, LogId, now_ms};
use logweir_peer::{Masters, Peer};
use logweir_query::{Engine, Labels, OnDamage, Scope};
use logweir_store::Events;
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};

use crate::Config;
use crate::access::{Attempts, Authenticator};
use crate::error::{Error, Result};
use crate::limits::{
    ANONYMOUS_CALLS_MAX, CALLS_MAX, IMPORTS_MAX, PROVIDER_CALLS_MAX, PUSHES_BYTES_MAX, PUSHES_MAX,
};
use crate::totals::Totals;

/// Masters wait longer than this, and than a look at the catalog, before they store a sealed lane's lines again. So a
/// quicker query cannot meet a line twice.
const SEAL_HEARD_WITHIN: Duration = Duration::from_millis(500);

pub struct App {
    pub config: Config,
    pub catalog: Arc<Catalog>,
    pub events: Arc<dyn Events>,
    pub masters: Arc<dyn Masters>,
    pub engine: Engine,
    pub authenticator: Authenticator,
    pub attempts: Mutex<Attempts>,
    pub totals: Arc<Totals>,
    pub calls: Slots,
    pub imports: Slots,
    pub pushes: Slots,
    pub push_bytes: Slots,
    pub provider_calls: Slots,
    pub anonymous_calls: Arc<Semaphore>,
    /// True once the server is stopping.
    pub stopping: watch::Receiver<bool>,
    pub recent_masters: crate::health::RecentMasters,
    labels: Mutex<(Table<AgentRecord>, Arc<Labels>)>,
}

/// Room for a limited number of things at once.
pub struct Slots {
    free: Arc<Semaphore>,
    max: usize,
    what: &'static str,
}

impl Slots {
    pub fn new(max: usize, what: &'static str) -> Slots {
        Slots { free: Arc::new(Semaphore::new(max)), max, what }
    }

    pub fn take(&self) -> Result<OwnedSemaphorePermit> {
        self.take_many(1)
    }

    pub async fn wait(&self) -> Option<OwnedSemaphorePermit> {
        self.free.clone().acquire_owned().await.ok()
    }

    pub fn take_many(&self, count: usize) -> Result<OwnedSemaphorePermit> {
        self.free.clone().try_acquire_many_owned(count.try_into().unwrap_or(u32::MAX)).map_err(|_| {
            Error::over_limit(format!(
                "the server has {} {}, its limit; try again shortly",
                self.max, self.what
            ))
        })
    }
}

impl App {
    pub fn new(
        config: Config,
        catalog: Arc<Catalog>,
        events: Arc<dyn Events>,
        masters: Arc<dyn Masters>,
        stopping: watch::Receiver<bool>,
    ) -> App {
        let recorder = catalog.clone();
        let on_damage: OnDamage = Box::new(move |damage| recorder.record_damage(damage));
        App {
            authenticator: Authenticator::new(&config),
            engine: Engine::new(events.clone(), config.read_memory_bytes, on_damage),
            totals: Arc::new(Totals::new(events.clone(), catalog.clone())),
            attempts: Mutex::default(),
            calls: Slots::new(CALLS_MAX, "requests at work"),
            imports: Slots::new(IMPORTS_MAX, "imports at work"),
            pushes: Slots::new(PUSHES_MAX, "pushes at work"),
            push_bytes: Slots::new(PUSHES_BYTES_MAX, "bytes of pushes in hand"),
            provider_calls: Slots::new(PROVIDER_CALLS_MAX, "calls to the sign-in provider"),
            anonymous_calls: Arc::new(Semaphore::new(ANONYMOUS_CALLS_MAX)),
            recent_masters: Mutex::default(),
            labels: Mutex::default(),
            config,
            catalog,
            events,
            masters,
            stopping,
        }
    }

    /// Looks in the catalog, and after a miss looks again: another server may just have added it.
    pub fn look_up<T>(&self, find: impl Fn(&View) -> Result<T>) -> Result<T> {
        find(&self.catalog.view()).or_else(|_| find(&self.catalog.fresh_view()))
    }

    pub fn scope(&self, caller: &str, logs: Vec<Log>) -> Scope {
        let feeds = self.masters.peers().into_iter().map(|peer| peer as Arc<dyn Feed>).collect();
        let (catalog, retired, made) =
            (self.catalog.clone(), self.catalog.view().retired.clone(), Instant::now());
        let known = retired.clone();
        let is_overtaken = move || {
            made.elapsed() > SEAL_HEARD_WITHIN
                && catalog.view().retired.keys().any(|id| !known.contains_key(id))
        };
        Scope {
            logs,
            retired,
            is_overtaken: Some(Arc::new(is_overtaken)),
            labels: self.labels(),
            is_log: None,
            feeds,
            caller: caller.into(),
            now_ms: now_ms(),
            cancel: Arc::default(),
        }
    }

    fn labels(&self) -> Arc<Labels> {
        let agents = self.catalog.view().agents.clone();
        let mut known = self.labels.lock();
        if !Arc::ptr_eq(&known.0, &agents) {
            let labels = agents.iter().map(|(name, agent)| (name.clone(), agent.labels.clone())).collect();
            *known = (agents, Arc::new(labels));
        }
        known.1.clone()
    }

    /// Asks every master at once, so that one that is down delays the answer only once.
    pub fn ask_masters<T: Send>(&self, ask: impl Fn(&dyn Peer) -> T + Sync) -> Vec<(Arc<dyn Peer>, T)> {
        let peers = self.masters.peers();
        let answers: Vec<T> = std::thread::scope(|scope| {
            let threads: Vec<_> = peers.iter().map(|peer| scope.spawn(|| ask(peer.as_ref()))).collect();
            threads.into_iter().map(|thread| thread.join().expect("asking a master does not panic")).collect()
        });
        peers.into_iter().zip(answers).collect()
    }

    /// Like [`App::ask_masters`], about one log. Only a master that has stored none of it may be away.
    pub fn ask_about<T: Send>(
        &self,
        log: LogId,
        ask: impl Fn(&dyn Peer) -> logweir_peer::Result<T> + Sync,
    ) -> Result<Vec<(Arc<dyn Peer>, T)>> {
        let mut answers = Vec::new();
        let mut away = None;
        for (peer, answer) in self.ask_masters(ask) {
            match answer {
                Ok(answer) => answers.push((peer, answer)),
                Err(error @ logweir_peer::Error::Unavailable(_))
                    if !self.events.lanes(log)?.contains(&peer.master()) =>
                {
                    away = Some(error.into());
                }
                Err(error) => return Err(error.into()),
            }
        }
        if answers.is_empty() { Err(away.unwrap_or_else(no_master)) } else { Ok(answers) }
    }
}

pub fn no_master() -> Error {
    Error::unavailable("no master has started yet; run `logweir master` on the same store")
}
