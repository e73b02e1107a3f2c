//! All the masters in the catalog, for a web server.

use std::collections::HashMap;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::sync::Arc;

use logweir_catalog::{AgentRecord, Catalog, PeerRecord};
use logweir_master::Handover;
use logweir_model::{LogId, MasterId, now_ms};
use logweir_peer::{Error, Masters, Peer, Result};
use logweir_proto::digest;
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::Notify;

use crate::Node;
use crate::call::{Callee, Caller};
use crate::remote::Remote;
use crate::signals::Signals;

pub struct Cluster {
    catalog: Arc<Catalog>,
    local: Option<Arc<Node>>,
    /// What this process proves itself with to other masters. `None`: it asks its own only.
    secret: Option<String>,
    signals: Arc<Signals>,
    runtime: Handle,
    remotes: Mutex<HashMap<MasterId, Arc<Remote>>>,
}

impl Cluster {
    /// `runtime` carries the calls to other masters, and must have threads of its own.
    pub fn new(
        catalog: Arc<Catalog>,
        local: Option<Arc<Node>>,
        secret: Option<String>,
        runtime: Handle,
    ) -> Result<Arc<Cluster>> {
        let is_known =
            |hash: &String| catalog.view().peers.get(hash).is_some_and(|known| known.reads_columns);
        if let Some(hash) = secret.as_ref().map(digest).filter(|hash| !is_known(hash)) {
            catalog.update(&hash, |_| Ok(Some(PeerRecord { created_ms: now_ms(), reads_columns: true })))?;
        }
        let signals = local.as_ref().map_or_else(Signals::new, |node| node.signals.clone());
        Ok(Arc::new(Cluster { catalog, local, secret, signals, runtime, remotes: Mutex::default() }))
    }

    fn callers(&self) -> Vec<Caller> {
        let view = self.catalog.view();
        let mut remotes = self.remotes.lock();
        remotes.retain(|_, remote| view.active_masters().any(|master| *master == remote.record));
        let caller = |record: &Arc<logweir_catalog::MasterRecord>| {
            let callee: Arc<dyn Callee> = match self.local.as_ref().filter(|node| node.record.id == record.id)
            {
                Some(node) => node.clone(),
                None => {
                    let secret = self.secret.as_ref()?;
                    let new = || {
                        Remote::new(
                            record.clone(),
                            self.catalog.clone(),
                            secret,
                            self.signals.clone(),
                            self.runtime.clone(),
                        )
                    };
                    remotes.entry(record.id).or_insert_with(|| Arc::new(new())).clone()
                }
            };
            Some(Caller { id: record.id, address: record.address.clone(), callee })
        };
        view.active_masters().filter_map(caller).collect()
    }
}

impl Masters for Cluster {
    fn peers(&self) -> Vec<Arc<dyn Peer>> {
        self.callers().into_iter().map(|caller| Arc::new(caller) as Arc<dyn Peer>).collect()
    }

    fn watch(&self, logs: &[LogId]) -> Arc<Notify> {
        self.signals.watch(logs)
    }

    fn move_agent(&self, agent: &str, to: MasterId) -> Result<()> {
        let view = self.catalog.fresh_view();
        let unknown = || Error::Refused(format!("there is no agent {agent:?}; see `logweir agents list`"));
        let from = view.agents.get(agent).filter(|known| !known.revoked).ok_or_else(unknown)?.master;
        if view.retired_master(from).is_some() {
            return Err(Error::Refused(format!(
                "the master of {agent} has failed over; wait until the agent has connected to one"
            )));
        }
        let callers = self.callers();
        let find = |id| {
            let caller = callers.iter().find(|caller| caller.id == id);
            caller.ok_or_else(|| Error::Refused(format!("there is no master {id}; see `logweir status`")))
        };
        let old = find(from)?;
        let new = find(to)?;
        // Each step happens only if the record is still as the step before left it.
        let step = |is_as_left: &dyn Fn(&AgentRecord) -> bool, master, moving_to| {
            self.catalog.update(agent, |known: Option<AgentRecord>| match known {
                Some(known) if known.master == from && is_as_left(&known) => {
                    let leaving = known.leaving.filter(|_| master == from);
                    Ok(Some(AgentRecord { master, moving_to, leaving, ..known }))
                }
                _ => Err(logweir_catalog::Error::Conflict(format!(
                    "somebody else is moving {agent}; try again"
                ))),
            })
        };
        let is_moving = |known: &AgentRecord| known.moving_to == Some(to);
        step(&|_| true, from, Some(to).filter(|&to| to != from))?;
        if from == to {
            return Ok(());
        }
        if let Err(error) = old.release(agent).and_then(|handover| new.adopt(agent, handover)) {
            step(&is_moving, from, None)?;
            return Err(error);
        }
        step(&is_moving, to, None)?;
        if let Err(error) = old.adopt(agent, Handover::default()) {
            tracing::warn!(agent, %error, "the agent has moved, but its old master keeps its marks");
        }
        Ok(())
    }

    fn back_up(&self, folder: &Path) -> Result<Vec<String>> {
        let no_data = "`logweir web` keeps no data; back up HBase, and the data folder of each master";
        let node = self.local.as_ref().ok_or_else(|| Error::Refused(no_data.into()))?;
        let created = std::fs::DirBuilder::new().recursive(true).mode(0o700).create(folder);
        match created.and_then(|()| std::fs::read_dir(folder)).map(|mut entries| entries.next()) {
            Ok(None) => node.back_up(folder),
            Ok(Some(_)) => {
                Err(Error::Refused(format!("{} is not empty; name a new folder", folder.display())))
            }
            Err(error) => {
                Err(Error::Refused(format!("the server cannot create {}: {error}", folder.display())))
            }
        }
    }
}
