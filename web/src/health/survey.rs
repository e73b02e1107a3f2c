//! What the catalog, the masters and the store say at one moment, cut down to what one caller may see.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use logweir_catalog::{AgentRecord, View};
use logweir_model::{Log, LogId, MasterId, now_ms};
use logweir_peer::{AgentReport, FileReport, LaneReport, Report, SenderReport};
use logweir_store::damage::Damage;

use crate::access::Who;
use crate::app::App;
use crate::call::Call;
use crate::threads::{timed_out, within};
use crate::totals::LogTotals;

pub const RECENT: Duration = Duration::from_secs(1);
const TIMEOUT: Duration = Duration::from_secs(5);
const EXACT_TIMEOUT: Duration = Duration::from_secs(120);

#[derive(Clone)]
pub struct Master {
    pub id: MasterId,
    pub address: String,
    pub report: Result<Report, String>,
}

pub type RecentMasters = parking_lot::Mutex<Option<(Instant, Vec<Master>)>>;

pub struct Agent<'a> {
    pub name: &'a str,
    pub record: &'a AgentRecord,
    pub master: Option<&'a Master>,
    pub report: Option<&'a AgentReport>,
}

impl Agent<'_> {
    pub fn is_connected(&self) -> bool {
        !self.record.revoked && self.report.is_some_and(|report| report.connected)
    }

    /// Known only if the survey has asked about files.
    pub fn is_unresponsive(&self) -> bool {
        self.is_connected() && self.report.is_some_and(|report| report.is_unresponsive)
    }

    pub fn master_name(&self, view: &View) -> String {
        let retired = view.retired_master(self.record.master).map(|retired| &retired.address);
        let address = self.master.map(|master| &master.address).or(retired);
        address.map_or_else(|| self.record.master.to_string(), String::clone)
    }

    pub fn last_seen_ms(&self) -> Option<u64> {
        self.report.map(|report| report.last_seen_ms).filter(|&ms| ms > 0)
    }
}

pub struct Survey {
    pub who: Who,
    pub now_ms: u64,
    pub masters: Vec<Master>,
    /// Why the totals may be out of date.
    pub store_trouble: Option<String>,
    pub table_damage: Option<String>,
    pub view: Arc<View>,
    logs: HashMap<LogId, Arc<Log>>,
    totals: HashMap<LogId, LogTotals>,
    focus: Focus,
}

/// What a caller has asked about, out of all that they may see. `None` is all.
#[derive(Default)]
pub struct Focus {
    pub logs: Option<HashSet<LogId>>,
    pub agent: Option<String>,
}

pub fn ask_masters(app: &App, files: bool) -> Vec<Master> {
    let answers = app.ask_masters(|peer| peer.report(files).map_err(|error| error.to_string()));
    answers
        .into_iter()
        .map(|(peer, report)| Master { id: peer.master(), address: peer.name(), report })
        .collect()
}

/// With their files. Open pages ask often and every agent is asked in turn, so callers share what is fresh enough.
pub fn masters_within(app: &App, age_max: Duration) -> Vec<Master> {
    let came = Instant::now();
    let mut recent = app.recent_masters.lock();
    match recent.as_ref().filter(|(answered, _)| *answered + age_max >= came) {
        Some((_, masters)) => masters.clone(),
        None => {
            let masters = ask_masters(app, true);
            *recent = Some((Instant::now(), masters.clone()));
            masters
        }
    }
}

/// Bytes that are to be stored and are not yet.
pub fn lag_bytes(file: &FileReport) -> u64 {
    if file.state == "skipped" { 0 } else { file.size.saturating_sub(file.stored) }
}

impl Survey {
    pub fn new(who: Who, view: Arc<View>, now_ms: u64) -> Survey {
        let seen: HashSet<LogId> = who.logs(&view).map(|log| log.id).collect();
        let logs = view
            .logs
            .values()
            .filter(|log| seen.contains(&log.id))
            .map(|log| (log.id, log.clone()))
            .collect();
        Survey {
            who,
            now_ms,
            masters: Vec::new(),
            store_trouble: None,
            table_damage: None,
            view,
            logs,
            totals: HashMap::new(),
            focus: Focus::default(),
        }
    }

    pub fn begin(call: &Call) -> Survey {
        let catalog = call.app.catalog.clone();
        let fresh = within(TIMEOUT, move || catalog.fresh_view());
        let store_trouble =
            call.app.catalog.trouble().or_else(|| fresh.is_none().then(|| timed_out(TIMEOUT)));
        let table_damage = call.app.events.table_damage();
        Survey {
            store_trouble,
            table_damage,
            ..Survey::new(call.who().clone(), call.app.catalog.view(), now_ms())
        }
    }

    pub fn focused(mut self, mut focus: Focus) -> Survey {
        if let Some(name) = &focus.agent {
            let of_agent = self
                .logs
                .values()
                .filter(|log| self.view.agents.get(name).is_some_and(|agent| agent.collects(name, log)));
            let ids = of_agent
                .map(|log| log.id)
                .filter(|id| focus.logs.as_ref().is_none_or(|logs| logs.contains(id)));
            focus.logs = Some(ids.collect());
        }
        self.logs.retain(|id, _| focus.logs.as_ref().is_none_or(|logs| logs.contains(id)));
        Survey { focus, ..self }
    }

    pub fn with_masters(self, call: &Call, files: bool) -> Survey {
        Survey { masters: ask_masters(&call.app, files), ..self }
    }

    /// With their files.
    pub fn with_recent_masters(self, call: &Call) -> Survey {
        Survey { masters: masters_within(&call.app, RECENT), ..self }
    }

    pub fn with_totals(mut self, call: &Call, exact: bool) -> Survey {
        let totals = &call.app.totals;
        let logs = self.seen_logs().cloned().collect();
        let timeout = if exact { EXACT_TIMEOUT } else { TIMEOUT };
        self.store_trouble = self.store_trouble.or_else(|| totals.refresh(logs, exact, timeout).err());
        self.totals = self.logs.keys().map(|&id| (id, totals.get(id))).collect();
        let live: HashSet<LogId> = call.app.catalog.view().logs.values().map(|log| log.id).collect();
        totals.keep_only(|id| live.contains(&id));
        self
    }

    /// By name.
    pub fn seen_logs(&self) -> impl Iterator<Item = &Log> {
        self.who.logs(&self.view).filter(|log| self.logs.contains_key(&log.id))
    }

    pub fn logs(&self) -> impl Iterator<Item = (&Log, LogTotals)> {
        self.seen_logs().map(|log| (log, self.totals.get(&log.id).cloned().unwrap_or_default()))
    }

    pub fn damage(&self) -> impl Iterator<Item = (&Log, &Damage)> {
        let logs =
            self.view.kept_logs().filter(|log| !self.view.damage.is_empty() && self.who.sees(&log.name));
        let logs = logs.filter(|log| self.focus.logs.as_ref().is_none_or(|logs| logs.contains(&log.id)));
        logs.flat_map(|log| self.view.damage_of(log.id).map(move |damage| (log, damage)))
    }

    pub fn reports(&self) -> impl Iterator<Item = &Report> {
        self.masters.iter().filter_map(|master| master.report.as_ref().ok())
    }

    pub fn lanes(&self) -> impl Iterator<Item = (&Log, &LaneReport)> {
        self.reports()
            .flat_map(|report| &report.lanes)
            .filter_map(|lane| Some((&**self.logs.get(&LogId(lane.log))?, lane)))
    }

    pub fn files(&self) -> impl Iterator<Item = (&Log, &FileReport)> {
        self.reports()
            .flat_map(|report| &report.files)
            .filter(|file| self.focus.agent.as_ref().is_none_or(|name| *name == file.agent))
            .filter_map(|file| Some((&**self.logs.get(&LogId(file.log))?, file)))
    }

    pub fn senders(&self) -> impl Iterator<Item = (&Log, &SenderReport)> {
        let senders =
            self.reports().flat_map(|report| &report.senders).filter(|_| self.focus.agent.is_none());
        senders.filter_map(|sender| Some((&**self.logs.get(&LogId(sender.log))?, sender)))
    }

    /// The names of write tokens, with their logs.
    pub fn writers(&self) -> impl Iterator<Item = (&String, &Log)> {
        self.view.writers.iter().filter(|_| self.focus.agent.is_none()).filter_map(|(name, writer)| {
            Some((name, &**self.logs.get(&self.view.logs.get(&writer.log.to_string())?.id)?))
        })
    }

    /// Whether it is of all that the caller may see.
    pub fn is_whole(&self) -> bool {
        self.focus.logs.is_none() && self.focus.agent.is_none()
    }

    /// Why a master holds back each log that is held.
    pub fn held(&self) -> BTreeMap<LogId, &str> {
        self.lanes().filter_map(|(log, lane)| Some((log.id, lane.held.as_deref()?))).collect()
    }

    pub fn agents(&self) -> impl Iterator<Item = Agent<'_>> {
        let mut reports = HashMap::new();
        for master in &self.masters {
            let agents = master.report.iter().flat_map(|report| &report.agents);
            reports.extend(agents.map(|agent| ((master.id, agent.name.as_str()), agent)));
        }
        let is_in_focus = |(name, record): &(&String, &AgentRecord)| match &self.focus {
            Focus { agent: Some(only), .. } => only == *name,
            Focus { logs: Some(_), .. } => self.logs.values().any(|log| record.collects(name, log)),
            _ => true,
        };
        self.who.agents(&self.view).filter(is_in_focus).map(move |(name, record)| Agent {
            name,
            record,
            master: self.masters.iter().find(|master| master.id == record.master),
            report: reports.get(&(record.master, name.as_str())).copied(),
        })
    }
}
