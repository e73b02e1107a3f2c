//! Putting together a master's report, from its lanes and from what its agents say.

use std::collections::{BTreeMap, HashMap};
use std::time::Instant;

use logweir_model::{LogId, now_ms};
use logweir_peer::{AgentReport, FileReport, LaneReport, Report, StreamReport};
use logweir_proto::answer::Reply;
use logweir_proto::ask::{Nothing, Question};
use logweir_spool::Ledgers;

use crate::asking::ANSWER_TIMEOUT;
use crate::lane::{Lane, ledger_of};
use crate::{Master, senders};

/// A refused copy tries again more often than this.
const COPY_REPORTED_MS: u64 = 120_000;

impl Master {
    /// Everything but what the ingester knows.
    pub fn report(&self, files: bool) -> Report {
        let sessions = self.sessions();
        let deadline = Instant::now() + ANSWER_TIMEOUT;
        let asked =
            sessions.iter().filter(|_| files).map(|session| session.ask(Question::Report(Nothing {})));
        let mut told = HashMap::new();
        let mut agents = self.agents_seen();
        for (session, asked) in sessions.iter().zip(Vec::from_iter(asked)) {
            let agent = agents.entry(session.name.clone()).or_default();
            match asked.wait(deadline) {
                Ok(Some(Reply::Report(report))) => {
                    agent.pinned_bytes = report.pinned_bytes;
                    agent.warnings.extend(report.warnings);
                    for file in report.files {
                        told.entry((LogId(file.log), session.name.clone()))
                            .or_insert_with(Vec::new)
                            .push(file);
                    }
                }
                _ => {
                    agent.is_unresponsive = true;
                    agent.warnings.push("it is connected, but does not answer".into());
                }
            }
        }
        let mut report = Report { agents: agents.into_values().collect(), ..Report::default() };
        let view = self.catalog.view();
        for lane in self.lanes() {
            let lane = lane.lock();
            let (bytes, behind_bytes) = lane.writer.lane_files().bytes();
            report.spool_bytes += bytes;
            let streams = lane.subscribers.iter().filter(|_| files).flat_map(|(agent, subscriber)| {
                subscriber.bytes.iter().map(|(path, &bytes)| StreamReport {
                    agent: agent.clone(),
                    path: path.clone(),
                    bytes,
                })
            });
            let log = lane.log.id;
            let held = lane.held();
            let senders = ledger_of(&lane.writer, Ledgers::SENDERS).senders.as_deref();
            if files {
                report.senders.extend(senders::reports(log, senders, &lane.refusals));
            }
            report.lanes.push(LaneReport {
                log: log.0,
                held,
                store_error: None,
                last_incident: None,
                behind_bytes,
                streams: streams.collect(),
                listeners: self.listeners_of(&lane.log.name),
                last_syslog_gap_ms: senders.and_then(|senders| senders.last_gap_ms),
            });
            let is_ours = |name: &str| {
                view.agents
                    .get(name)
                    .is_some_and(|agent| self.serves(agent) && agent.collects(name, &lane.log))
            };
            let names = lane
                .writer
                .ledgers()
                .0
                .keys()
                .filter(|name| !lane.subscribers.contains_key(*name) && is_ours(name));
            for name in lane.subscribers.keys().chain(names).filter(|_| files) {
                report.files.extend(file_reports(&lane, name, told.remove(&(log, name.clone()))));
            }
        }
        report.lanes.extend(self.broken.lock().iter().map(|(&log, error)| LaneReport {
            log: log.0,
            held: Some(error.clone()),
            ..LaneReport::default()
        }));
        report.rule_troubles = self.rules.troubles.lock().clone();
        report
    }

    /// Why a log's hourly files could not be opened.
    pub fn why_broken(&self, log: LogId) -> Option<String> {
        self.broken.lock().get(&log).cloned()
    }

    /// See [`logweir_model::Heads::floor_ms`]. Ask before the heads are read.
    pub fn floor_ms(&self) -> u64 {
        // The clock first: a frame that comes after its lane was looked at is stamped no earlier.
        let now_ms = now_ms();
        let unsynced = self.lanes().into_iter().filter_map(|lane| lane.lock().writer.first_unsynced());
        unsynced.fold(now_ms, |floor_ms, stamp| floor_ms.min(stamp.millis))
    }

    fn agents_seen(&self) -> BTreeMap<String, AgentReport> {
        let mut agents = BTreeMap::new();
        for (name, history) in self.agent_histories.lock().iter() {
            let copied = history.copied_ms.filter(|&copied_ms| now_ms() < copied_ms + COPY_REPORTED_MS);
            let warning = "a second agent runs from a copy of its state folder, and is refused";
            let warnings = copied.map(|_| warning.into()).into_iter().collect();
            let agent = AgentReport {
                name: name.clone(),
                last_seen_ms: history.left_ms,
                warnings,
                ..AgentReport::default()
            };
            agents.insert(name.clone(), agent);
        }
        for session in self.sessions() {
            let agent = agents.entry(session.name.clone()).or_default();
            agent.name = session.name.clone();
            agent.connected = true;
            agent.last_seen_ms = now_ms();
            if session.has_ignored_labels {
                agent.warnings.push("its invite gives it its labels, so its own --label is ignored".into());
            }
            if !logweir_parsers::is_known_zone(&session.zone) {
                agent.warnings.push(format!(
                    "its time zone {:?} is unknown here, so times without a zone are taken for UTC; give its logs a \
                     --timezone, or upgrade the server",
                    session.zone
                ));
            }
        }
        agents
    }
}

/// Joins what an agent says of its files with their marks. Without its word, the marks stand alone.
fn file_reports(lane: &Lane, agent: &str, told: Option<Vec<logweir_proto::FileReport>>) -> Vec<FileReport> {
    let ledger = ledger_of(&lane.writer, agent);
    let stored = lane.writer.lane_files().stored();
    let stand_in = |file, path: &String, size, state: &str, reason: &str| logweir_proto::FileReport {
        file,
        path: path.clone(),
        location: path.clone(),
        size,
        state: state.into(),
        reason: Some(reason.into()),
        ..Default::default()
    };
    let mut told = told.unwrap_or_else(|| {
        let newest: BTreeMap<_, _> =
            ledger.marks.iter().map(|(&file, mark)| (&mark.path, (file, mark.offset))).collect();
        newest
            .into_iter()
            .map(|(path, (file, size))| stand_in(file, path, size, "idle", "no word from the agent"))
            .collect()
    });
    let mut newest: HashMap<String, usize> =
        told.iter().enumerate().map(|(at, file)| (file.path.clone(), at)).collect();
    for path in ledger.gaps.keys() {
        newest.entry(path.clone()).or_insert_with(|| {
            told.push(stand_in(0, path, 0, "deleted", "it is gone"));
            told.len() - 1
        });
    }
    let refusal = lane.subscribers.get(agent).and_then(|subscriber| subscriber.refusal.as_ref());
    let report = |(at, file): (usize, logweir_proto::FileReport)| {
        let (sent, stored) =
            ledger.marks.get(&file.file).map_or((0, 0), |mark| (mark.offset, mark.stored_offset(stored)));
        let gaps = ledger.gaps.get(&file.path).filter(|_| newest[&file.path] == at);
        FileReport {
            log: lane.log.id.0,
            agent: agent.into(),
            path: file.path,
            file: file.location,
            size: file.size.max(sent),
            sent,
            stored,
            behind_ms: file.behind_ms.max(if stored < sent { lane.behind().as_millis() as u64 } else { 0 }),
            gaps: gaps.map_or(0, |gaps| gaps.count),
            last_gap_ms: gaps.map(|gaps| gaps.last_ms),
            state: file.state,
            reason: file
                .reason
                .or_else(|| refusal.map(|(refusal, _)| format!("the master refused a frame: {refusal}"))),
        }
    };
    told.into_iter().enumerate().map(report).collect()
}
