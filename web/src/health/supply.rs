//! Whether new lines can arrive in a log, and why not.

use std::collections::{BTreeSet, HashMap};

use logweir_api::health::{Supply, SupplyList, SupplyRequest};
use logweir_model::{Log, LogId, Origin, PodField, first_few};
use logweir_peer::FileReport;

use super::survey::{Agent, Focus, Survey, ask_masters};
use super::trouble::{AgentTrouble, of_agent};
use super::{senders, sources};
use crate::access::Who;
use crate::app::App;
use crate::call::Call;
use crate::error::Result;

const REASONS_MAX: usize = 3;
const CONTAINERS_MAX: usize = 10_000;

/// What one agent can send of one log.
enum Flow {
    /// Perhaps with a file that it cannot read.
    Flowing(Option<String>),
    Stopped(String),
    /// That others have a file which this one lacks is usual.
    NoFile(String),
    /// It has not said yet what it has found.
    Unknown,
}

pub fn supply(call: &Call, request: SupplyRequest) -> Result<SupplyList> {
    let pattern = if request.log.is_empty() { "*" } else { &request.log };
    let logs = call.app.look_up(|view| call.who().select(view, pattern))?;
    let focus = Focus { logs: Some(logs.iter().map(|log| log.id).collect()), agent: None };
    let survey = Survey::new(call.who().clone(), call.app.catalog.view(), logweir_model::now_ms());
    let survey = survey.focused(focus).with_recent_masters(call);
    let containers = if request.containers { containers(&survey, &request.agent) } else { Vec::new() };
    Ok(SupplyList { containers, ..describe(&survey, &logs, &request.agent) })
}

fn containers(survey: &Survey, only_agent: &str) -> Vec<Vec<String>> {
    let files =
        survey.files().map(|(_, file)| file).filter(|file| only_agent.is_empty() || file.agent == only_agent);
    let names = files.filter(|file| file.state != "missing").filter_map(|file| {
        let origin = Origin { agent: file.agent.clone(), path: file.path.clone() };
        PodField::ALL.iter().map(|field| field.value(&origin).map(String::from)).collect()
    });
    BTreeSet::from_iter(names).into_iter().take(CONTAINERS_MAX).collect()
}

/// For each log that may lack lines, why. Logs without agents are not among them. Without `files` it knows only
/// of agents and masters that are away; with them it tells only of the rest.
pub fn doubts(app: &App, files: bool) -> HashMap<LogId, String> {
    let mut survey = Survey::new(Who::reader_of(None), app.catalog.view(), logweir_model::now_ms());
    survey.masters = ask_masters(app, files);
    let logs = Vec::from_iter(survey.seen_logs().filter(|log| log.settings.needs_agents()).cloned());
    if files {
        let mut doubts = HashMap::from_iter(sources::unreadable_files(&survey));
        for agent in survey.agents().filter(Agent::is_unresponsive) {
            let collected = logs.iter().filter(|log| agent.record.collects(agent.name, log));
            doubts.extend(
                collected
                    .map(|log| (log.id, format!("log {}: agent {} does not answer", log.name, agent.name))),
            );
        }
        return doubts;
    }
    let supplies =
        logs.iter().zip(describe(&survey, &logs, "").logs).filter(|(_, supply)| !supply.reasons.is_empty());
    supplies
        .map(|(log, supply)| (log.id, format!("log {}: {}", log.name, supply.reasons.join("; "))))
        .collect()
}

/// An empty `only_agent` stands for all.
pub fn describe(survey: &Survey, logs: &[Log], only_agent: &str) -> SupplyList {
    let mut files = HashMap::<(LogId, &str), Vec<&FileReport>>::new();
    survey.files().for_each(|(log, file)| files.entry((log.id, &file.agent)).or_default().push(file));
    let agents = Vec::from_iter(survey.agents().filter(|agent| !agent.record.revoked));
    let (held, collected) = (survey.held(), BTreeSet::from_iter(survey.seen_logs().map(|log| log.id)));
    let inlets = senders::inlets(survey);
    let of_log = |log: &Log| {
        let collecting = agents.iter().filter(|agent| {
            (only_agent.is_empty() || agent.name == only_agent) && agent.record.collects(agent.name, log)
        });
        let flow =
            |agent: &Agent<'_>| flow(agent, files.get(&(log.id, agent.name)).map_or(&[], Vec::as_slice));
        let (state, reasons) = match Vec::from_iter(collecting.map(flow)) {
            _ if !collected.contains(&log.id) => ("stopped", vec!["it has been removed".into()]),
            _ if log.settings.paused => ("paused", vec!["it is paused".into()]),
            _ if held.contains_key(&log.id) => {
                ("stopped", vec![format!("it is held back: {}", held[&log.id])])
            }
            _ if !log.settings.needs_agents() => of_senders(survey, inlets.get(&log.id)),
            flows if flows.is_empty() && only_agent.is_empty() => (
                if inlets.contains_key(&log.id) { "partial" } else { "stopped" },
                vec![sources::why_no_agent(&survey.view, log)],
            ),
            flows if flows.is_empty() => ("stopped", vec![format!("agent {only_agent} does not collect it")]),
            flows => summed(flows),
        };
        Supply { log: log.name.to_string(), state: state.into(), reasons }
    };
    SupplyList {
        logs: logs.iter().map(of_log).collect(),
        agents: agents.iter().map(|agent| agent.name.into()).collect(),
        containers: Vec::new(),
    }
}

/// Senders keep no sessions, so all that is known is that the door is open.
fn of_senders(survey: &Survey, inlets: Option<&Vec<String>>) -> (&'static str, Vec<String>) {
    let down = Vec::from_iter(survey.masters.iter().filter(|master| master.report.is_err()));
    let say_down =
        || down.iter().take(REASONS_MAX).map(|master| format!("master {} is down", master.address)).collect();
    match inlets {
        Some(_) if down.len() == survey.masters.len() => ("stopped", say_down()),
        Some(inlets) => {
            let named = inlets[..inlets.len().min(REASONS_MAX)].join(", ");
            let more = if inlets.len() > REASONS_MAX { " and others" } else { "" };
            (
                "open",
                vec![format!(
                    "it takes what is sent through {named}{more}; whether senders are running is not known"
                )],
            )
        }
        // It may have a listener for this log.
        None if !down.is_empty() => ("unknown", say_down()),
        None => ("imported", vec!["it has no paths, and gets only what is imported".into()]),
    }
}

fn flow(agent: &Agent<'_>, files: &[&FileReport]) -> Flow {
    let name = agent.name;
    match of_agent(agent) {
        Some(AgentTrouble::Offline) => return Flow::Stopped(format!("agent {name} is offline")),
        Some(AgentTrouble::Unresponsive) => return Flow::Stopped(format!("agent {name} does not answer")),
        None if !agent.is_connected() => return Flow::Stopped(format!("the master of agent {name} is down")),
        None => {}
    }
    let why = |file: &&FileReport| {
        format!(
            "{} on {name} is {}: {}",
            file.file,
            file.state,
            file.reason.as_deref().unwrap_or("the agent gave no reason")
        )
    };
    let unreadable = files.iter().find(|file| file.state == "unreadable").map(why);
    let is_read = files.iter().any(|file| matches!(&*file.state, "reading" | "idle"));
    match (is_read, unreadable) {
        (true, unreadable) => Flow::Flowing(unreadable),
        (false, Some(reason)) => Flow::Stopped(reason),
        (false, None) => files
            .iter()
            .max_by_key(|file| file.state == "missing")
            .map(why)
            .map_or(Flow::Unknown, Flow::NoFile),
    }
}

fn summed(flows: Vec<Flow>) -> (&'static str, Vec<String>) {
    let any_flows = flows.iter().any(|flow| matches!(flow, Flow::Flowing(_)));
    let any_unknown = flows.iter().any(|flow| matches!(flow, Flow::Unknown));
    let reasons = Vec::from_iter(flows.into_iter().filter_map(|flow| match flow {
        Flow::Flowing(reason) => reason,
        Flow::Stopped(reason) => Some(reason),
        Flow::NoFile(reason) => Some(reason).filter(|_| !any_flows),
        Flow::Unknown => None,
    }));
    let state = match (any_flows, reasons.is_empty()) {
        (true, true) => "flowing",
        (true, false) => "partial",
        (false, _) if any_unknown => "unknown",
        (false, _) => "stopped",
    };
    let reasons = first_few(reasons, REASONS_MAX, |more| format!("{more} more agents have such trouble"));
    (state, reasons)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::health::trouble::tests::survey;
    use crate::samples::log;

    #[test]
    fn each_cause_is_named() {
        for (changes, state, reason) in [
            (json!({}), "flowing", ""),
            (json!({ "silent": true }), "stopped", "agent bank is offline"),
            (json!({ "stuck": true }), "stopped", "does not answer"),
            (json!({ "revoked": true }), "stopped", "no agent has the labels"),
            (json!({ "held": "the disk is full" }), "stopped", "the disk is full"),
            (
                json!({ "state": "unreadable", "reason": "denied" }),
                "stopped",
                "/l on bank is unreadable: denied",
            ),
            (json!({ "state": "missing", "reason": "no file matches" }), "stopped", "no file matches"),
            (json!({ "agent": "other" }), "unknown", ""),
        ] {
            let Supply { state: found, reasons, .. } =
                describe(&survey(&[], changes), &[log("bank/ledger")], "").logs.remove(0);
            assert!(found == state && reasons.concat().contains(reason), "{found}: {reasons:?}");
        }
    }

    #[test]
    fn one_agent_without_the_file_is_no_trouble_but_one_that_is_offline_is() {
        let beside = |flow| summed(vec![Flow::Flowing(None), flow]).0;
        assert_eq!(
            [beside(Flow::NoFile("a".into())), beside(Flow::Stopped("b".into()))],
            ["flowing", "partial"]
        );
    }
}
