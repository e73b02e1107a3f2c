//! A master with its ingester, in this process.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use logweir_catalog::{Catalog, MasterRecord};
use logweir_ingester::{Checker, DiskLimit, ExpiryClock, Housekeeper, Ingester, Refresher, Rewrites, Tailer};
use logweir_master::{Certificates, Config, Master, failover, syslog};
use logweir_model::{Heads, Lane, Log, LogId, MasterId, Order};
use logweir_peer::{Checked, Error, Finding, Incident, Outcome, Result};
use logweir_proto::Target;
use logweir_spool::FileRegistry;
use logweir_store::Events;
use tokio::net::TcpListener;

use crate::call::{Answer, Call, Callee};
use crate::signals::Signals;

const WORKERS: std::ops::RangeInclusive<usize> = 2..=16;
/// How long a reindex waits for what is still in hourly files.
const FINISH_TIMEOUT: Duration = Duration::from_secs(600);
const SPARE_BYTES: u64 = 1_500_000;
const KEYS: &str = "keys";
const CLOCK_FILE: &str = "clock.json";

pub struct NodeConfig {
    pub id: MasterId,
    pub data: PathBuf,
    /// Where agents and web servers reach it.
    pub address: String,
    /// For the whole data folder.
    pub disk_bytes_max: Option<u64>,
    /// The embedded store's folder, within the data folder.
    pub embedded: Option<PathBuf>,
    /// On a shared store, how long the other masters wait for this one.
    pub failover_after: Duration,
    /// Notified once they have fenced it. It must then start again, under a new id.
    pub fenced: Arc<tokio::sync::Notify>,
}

impl NodeConfig {
    /// The limits are checked after the fact, so a tenth and a little more is left for what is on its way.
    fn tenths_of_disk(&self, tenths: u64) -> Option<u64> {
        self.disk_bytes_max.map(|bytes| bytes.saturating_sub(SPARE_BYTES) / 10 * tenths)
    }

    pub fn store_limit(&self) -> Option<DiskLimit> {
        let bytes_max = self.tenths_of_disk(7)? + logweir_store::embedded::RESERVE_BYTES;
        Some(DiskLimit { folder: self.embedded.clone()?, bytes_max })
    }
}

pub struct Node {
    pub(crate) master: Arc<Master>,
    pub(crate) catalog: Arc<Catalog>,
    pub(crate) signals: Arc<Signals>,
    pub(crate) record: MasterRecord,
    config: NodeConfig,
    events: Arc<dyn Events>,
    ingester: Ingester,
    housekeeper: Arc<Housekeeper>,
    rewrites: Arc<Rewrites>,
    refresher: Arc<Refresher>,
    checker: Arc<Checker>,
    tailer: Tailer,
}

impl Node {
    /// The file in a data folder that says whose it is, and the one that caches the catalog.
    pub const IDENTITY_FILE: &str = "logweir.json";
    pub const CATALOG_FILE: &str = "catalog.json";
    pub const SPOOL_FOLDER: &str = "spool";

    pub fn start(config: NodeConfig, catalog: Arc<Catalog>, events: Arc<dyn Events>) -> Result<Arc<Node>> {
        let id = config.id;
        let certificates = Certificates::open(&config.data.join(KEYS))?;
        let record = MasterRecord {
            id,
            address: config.address.clone(),
            fingerprints: certificates.fingerprints.clone(),
            reads_columns: true,
            is_draining: false,
        };
        // A master that is known as it is can start while the store is down. If it was drained, it then stays so.
        let is_known = |known: &Arc<MasterRecord>| {
            let is_draining = known.is_draining && catalog.trouble().is_some();
            **known == MasterRecord { is_draining, ..record.clone() }
        };
        if !catalog.view().masters.get(&id.to_string()).is_some_and(is_known) {
            catalog.update(&id.to_string(), |_| Ok(Some(record.clone())))?;
        }
        let fenced = config.fenced.clone();
        let failover = config.embedded.is_none().then(|| failover::Config {
            after: config.failover_after,
            on_fenced: Box::new(move || fenced.notify_one()),
        });
        let spool_bytes_max = config.tenths_of_disk(if config.embedded.is_some() { 2 } else { 8 });
        let registry = Arc::<FileRegistry>::default();
        let signals = Signals::new();
        let raised = signals.clone();
        let spool = config.data.join(Node::SPOOL_FOLDER);
        let on_growth = Box::new(move |log| raised.raise(log));
        let master = Master::start(
            Config {
                id,
                last_seen_file: spool.with_file_name("agents-seen.json"),
                spool,
                spool_bytes_max,
                certificates,
                on_growth,
                failover,
            },
            catalog.clone(),
            registry.clone(),
        );
        let workers = std::thread::available_parallelism()
            .map_or(1, usize::from)
            .clamp(*WORKERS.start(), *WORKERS.end());
        let rewrites = Rewrites::new(catalog.clone(), events.clone());
        let clock = ExpiryClock::open(config.data.join(CLOCK_FILE));
        let refresher = Refresher::start(rewrites.clone());
        Ok(Arc::new(Node {
            ingester: Ingester::start(registry.clone(), catalog.clone(), events.clone(), workers),
            housekeeper: Housekeeper::start(refresher.clone(), id, clock, config.store_limit()),
            refresher,
            checker: Checker::start(rewrites.clone(), registry.clone(), id),
            rewrites,
            tailer: Tailer::new(registry),
            master,
            catalog,
            signals,
            record,
            config,
            events,
        }))
    }

    /// What an invite to this master carries.
    pub fn target(&self) -> Target {
        Target { address: self.record.address.clone(), fingerprints: self.record.fingerprints.clone() }
    }

    /// See [`Master::salvage`].
    pub fn salvage(&self, former: MasterId, spool: &Path) -> Result<bool> {
        self.master.salvage(former, spool)
    }

    /// See [`Master::listen`].
    pub fn listen(
        &self,
        listener: syslog::Listener,
        zone: &str,
        tls: Option<Arc<rustls::ServerConfig>>,
    ) -> io::Result<()> {
        self.master.listen(listener, zone, tls)
    }

    /// Gives an agent that is just starting a few seconds to connect.
    pub fn await_agent(&self, name: &str) {
        let deadline = std::time::Instant::now() + Duration::from_secs(5);
        while !self.master.is_connected(name) && std::time::Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    /// Serves agents and web servers until it is dropped. Give it a runtime of its own: it writes files.
    pub async fn serve(
        self: Arc<Node>,
        listener: TcpListener,
    ) -> std::result::Result<(), tonic::transport::Error> {
        self.master.start_failover();
        logweir_master::serve(self.master.clone(), listener, crate::service::routes(self)).await
    }

    /// Returns once all that was written is searchable, in its file's present format.
    fn settle(&self, logs: &[LogId], agents: bool, timeout: Duration) -> Result<()> {
        let deadline = std::time::Instant::now() + timeout;
        self.master.settle(logs, agents, timeout)?;
        let view = self.catalog.view();
        for &log in logs.iter().filter(|_| agents) {
            // Until then, the counts of `status` take in what lies past the seals.
            view.inherited_by(self.config.id).try_for_each(|retired| self.refresher.trim(retired, log))?;
            if self
                .master
                .finish_corrections(log, deadline.saturating_duration_since(std::time::Instant::now()))?
            {
                self.refresher.correct(Lane { log, master: self.config.id })?;
            }
        }
        Ok(())
    }

    /// Syncs what has been received, and gives the ingester a moment to store it.
    pub fn stop(&self) {
        self.master.stop();
        let logs: Vec<_> = self.catalog.view().logs.values().map(|log| log.id).collect();
        if self.catalog.trouble().is_none()
            && self.master.settle(&logs, false, Duration::from_secs(2)).is_ok()
        {
            self.ingester.stop();
            // If this fails, a failover gives notices that it need not.
            let _ = self.master.note_clean_stop();
            // If this fails, they go at the next start, or with HBase's TTL.
            let _ = self.rewrites.discard_retired(Duration::ZERO);
        }
    }

    /// Copies the data folder, so that a server can be started on the copy.
    pub(crate) fn back_up(&self, folder: &Path) -> Result<Vec<String>> {
        let failed =
            |error: io::Error| Error::Unavailable(format!("cannot write {}: {error}", folder.display()));
        // The store is copied before the hourly files, and none is deleted meanwhile. So each line is in one
        // copy or in both, and the marks cover all that the store has.
        let _kept = self.master.keep_files();
        let mut damaged = match &self.config.embedded {
            Some(embedded) => self.events.back_up(&folder.join(embedded.file_name().unwrap_or_default()))?,
            None => Vec::new(),
        };
        damaged.extend(self.master.back_up(&folder.join(Node::SPOOL_FOLDER)).map_err(failed)?);
        let copy = |name: &Path| fs::copy(self.config.data.join(name), folder.join(name)).map(drop);
        fs::create_dir_all(folder.join(KEYS)).map_err(failed)?;
        for name in ["current.pem", "next.pem"] {
            copy(&Path::new(KEYS).join(name)).map_err(failed)?;
        }
        let view = serde_json::to_vec(&*self.catalog.view()).expect("a view serialises");
        logweir_model::write_durably(&folder.join(Node::CATALOG_FILE), &view).map_err(failed)?;
        // This goes last, and after a sync: a folder without it is not a backup.
        fs::File::open(folder).and_then(|opened| Ok(rustix::fs::syncfs(opened)?)).map_err(failed)?;
        let identity = fs::read(self.config.data.join(Node::IDENTITY_FILE)).map_err(failed)?;
        logweir_model::write_durably(&folder.join(Node::IDENTITY_FILE), &identity).map_err(failed)?;
        Ok(damaged)
    }

    fn kept_log(&self, id: LogId) -> Result<Log> {
        let log = self.catalog.view().kept_logs().find(|log| log.id == id).cloned();
        log.ok_or_else(|| Error::Refused("the log has been removed".into()))
    }

    fn check(&self, log: LogId, repair: bool) -> Result<Checked> {
        self.master.catch_up();
        let finish = || self.master.finish(log, FINISH_TIMEOUT);
        let mut checked = self.checker.check(&self.kept_log(log)?, repair.then_some(&finish))?;
        let unopened =
            self.master.why_broken(log).map(|damage| Finding { damage, outcome: Outcome::Damaged.into() });
        checked.findings.extend(unopened);
        Ok(checked)
    }
}

impl Callee for Node {
    fn call(&self, call: Call) -> Result<Answer> {
        let master = &self.master;
        Ok(match call {
            Call::Head { log } => {
                let head = self.tailer.head(log);
                Answer::Head { start: head.start, end: head.end }
            }
            Call::Read { log, range, newest_first } => {
                let order = if newest_first { Order::NewestFirst } else { Order::OldestFirst };
                let chunk =
                    self.tailer.read(log, range, order).map_err(|error| Error::Unavailable(error.0))?;
                chunk.map_or(Answer::Done, |chunk| Answer::Chunk {
                    covered: chunk.covered,
                    runs: chunk.runs,
                    masked: chunk.masked,
                })
            }
            Call::Heads { logs } => {
                let floor_ms = Some(master.floor_ms());
                Answer::Heads(Heads {
                    heads: logs.into_iter().map(|log| self.tailer.head(log)).collect(),
                    floor_ms,
                })
            }
            Call::Report { files } => {
                let mut report = master.report(files);
                let (commits, took) = self.ingester.health.commits();
                report.commits = commits;
                report.commit_seconds = took.as_secs_f64();
                report.clock_ahead_ms = self.housekeeper.clock.lag_ms();
                for lane in &mut report.lanes {
                    lane.store_error = self.ingester.health.error(LogId(lane.log));
                    let incident = self.ingester.health.incident(LogId(lane.log));
                    lane.last_incident = incident.map(|(what, found_ms)| Incident { what, found_ms });
                }
                Answer::Report(report)
            }
            Call::Settle { logs, agents, timeout } => {
                self.settle(&logs, agents, timeout).map(|()| Answer::Done)?
            }
            Call::Browse { agent, path } => Answer::Listing(master.browse(&agent, &path)?),
            Call::Sample { agent, path } => Answer::Sample(master.sample(&agent, &path)?),
            Call::Imported { log, file } => Answer::Offset(master.imported(log, file)?),
            Call::Import { log, file, masked, pieces } => {
                master.import(log, file, masked.as_deref(), &pieces).map(|()| Answer::Done)?
            }
            Call::Push { log, push } => Answer::Pushed(master.push(log, &push)?),
            Call::Reindex { log } => {
                master.finish(log, FINISH_TIMEOUT)?;
                Answer::Reindexed(self.housekeeper.reindex(&self.kept_log(log)?)?)
            }
            Call::Check { log, repair } => Answer::Checked(self.check(log, repair)?),
            Call::Release { agent } => Answer::Handover(master.release(&agent)?),
            Call::Adopt { agent, handover } => master.adopt(&agent, &handover).map(|()| Answer::Done)?,
        })
    }
}
