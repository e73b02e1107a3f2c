//! What somebody should look at: the list on which `logweir status --check` fails.

use std::collections::BTreeSet;

use logweir_model::units::Span;
use logweir_model::{Log, first_few};
use logweir_peer::{FileReport, Incident};

use super::survey::{Agent, Survey, lag_bytes};
use super::{masters, senders, sources};
use crate::timestamp;

const LAG_MS_MAX: u64 = 30_000;
/// A gap counts as new for this long.
const GAP_NEW_MS: u64 = 3_600_000;
const LINES_MAX: usize = 200;

#[derive(Clone, Copy, PartialEq)]
pub enum AgentTrouble {
    Offline,
    Unresponsive,
}

#[derive(Clone, Copy)]
pub enum FileTrouble {
    Unreadable,
    Behind,
    /// With its time.
    Gap(u64),
}

impl AgentTrouble {
    pub fn word(self) -> &'static str {
        match self {
            AgentTrouble::Offline => "offline",
            AgentTrouble::Unresponsive => "unresponsive",
        }
    }
}

impl FileTrouble {
    pub fn word(self) -> &'static str {
        match self {
            FileTrouble::Unreadable => "unreadable",
            FileTrouble::Behind => "behind",
            FileTrouble::Gap(_) => "gap",
        }
    }
}

/// Of the agents of a master that is down, nothing is known.
pub fn of_agent(agent: &Agent<'_>) -> Option<AgentTrouble> {
    let is_known = agent.master.is_none_or(|master| master.report.is_ok());
    match agent.is_connected() {
        true => agent.is_unresponsive().then_some(AgentTrouble::Unresponsive),
        false => (is_known && !agent.record.revoked).then_some(AgentTrouble::Offline),
    }
}

pub fn of_file(log: &Log, file: &FileReport, now_ms: u64) -> impl Iterator<Item = FileTrouble> {
    let is_behind = file.behind_ms > LAG_MS_MAX && lag_bytes(file) > 0 && !log.settings.paused;
    let state = if file.state == "unreadable" {
        Some(FileTrouble::Unreadable)
    } else {
        is_behind.then_some(FileTrouble::Behind)
    };
    state.into_iter().chain(file.last_gap_ms.filter(|&gap_ms| is_new(gap_ms, now_ms)).map(FileTrouble::Gap))
}

pub fn is_new(gap_ms: u64, now_ms: u64) -> bool {
    gap_ms + GAP_NEW_MS > now_ms
}

/// Causes come before their effects.
pub fn trouble(survey: &Survey) -> Vec<String> {
    let mut lines: Vec<String> =
        survey.store_trouble.iter().map(|cause| format!("the store is down: {cause}")).collect();
    lines.extend(survey.table_damage.clone());
    for master in &survey.masters {
        match &master.report {
            Err(cause) => lines.push(format!("master {} is down: {cause}", master.address)),
            Ok(report) => lines.extend(clock_trouble(survey, &master.address, report.clock_ahead_ms)),
        }
    }
    lines.extend(masters::trouble(survey));
    let damage = survey.damage().map(|(log, damage)| damage.describe(&log.name));
    lines.extend(damage.map(|damage| format!("{damage}; run `logweir check --repair`")));
    let mut of_logs = BTreeSet::new();
    for (log, lane) in survey.lanes() {
        of_logs.extend(
            lane.store_error.iter().map(|cause| format!("log {} cannot be stored: {cause}", log.name)),
        );
        of_logs.extend(lane.held.iter().map(|cause| format!("log {} is held back: {cause}", log.name)));
        if let Some(Incident { what, found_ms }) =
            lane.last_incident.as_ref().filter(|incident| is_new(incident.found_ms, survey.now_ms))
        {
            of_logs.insert(format!("log {}, at {}: {what}", log.name, timestamp(*found_ms)));
        }
    }
    lines.extend(of_logs);
    lines.extend(senders::trouble(survey));
    let mut agents = sources::Agents::new(&survey.view);
    let logs = survey.seen_logs().filter(|log| sources::wants_agents(log));
    lines
        .extend(logs.filter(|log| !agents.any_collects(log)).map(|log| sources::no_agent(&survey.view, log)));
    lines.extend(survey.agents().filter_map(|agent| {
        Some(match of_agent(&agent)? {
            AgentTrouble::Offline if survey.view.is_orphan(agent.record) => format!(
                "agent {} has not come to another master since it lost {}; {}",
                agent.name,
                agent.master_name(&survey.view),
                match agent.record.may_move {
                    true => "see that it runs and can reach one",
                    false => "it cannot fail over, and waits for that one",
                }
            ),
            AgentTrouble::Offline => {
                let since = agent.last_seen_ms().map_or("its master started".into(), |ms| timestamp(ms).to_string());
                format!("agent {} has been silent since {since}; start it, or revoke it", agent.name)
            }
            AgentTrouble::Unresponsive => format!(
                "agent {} is connected but does not answer, so how far its files lag is unknown; look at its log, its \
                 machine's load and its disks",
                agent.name
            ),
        })
    }));
    lines.extend(sources::unreadable_files(survey).map(|(_, line)| line));
    for (log, file) in survey.files() {
        let what = |trouble| match trouble {
            FileTrouble::Unreadable => None,
            FileTrouble::Behind => {
                Some(format!("lags by {} bytes, for {} seconds now", lag_bytes(file), file.behind_ms / 1000))
            }
            FileTrouble::Gap(gap_ms) => Some(format!("had a gap at {}", timestamp(gap_ms))),
        };
        let line = |what| format!("log {}: {} on {} {what}", log.name, file.file, file.agent);
        lines.extend(of_file(log, file, survey.now_ms).filter_map(what).map(line));
    }
    shortened(lines)
}

/// A jump of the clock matters if it hides much of some log.
fn clock_trouble(survey: &Survey, master: &str, ahead_ms: u64) -> Option<String> {
    let log = survey.seen_logs().find(|log| ahead_ms > 0 && ahead_ms >= log.settings.retain.0 / 2)?;
    Some(format!(
        "the clock of master {master} has jumped {} ahead, or it was down that long: lines of log {} that now seem \
         too old are hidden, and will be deleted after a day; if the clock is wrong, set it, and else raise --retain \
         to keep them",
        Span(ahead_ms / 60_000 * 60_000),
        log.name
    ))
}

pub fn shortened(lines: Vec<String>) -> Vec<String> {
    first_few(lines, LINES_MAX, |more| format!("and {more} more"))
}

#[cfg(test)]
pub mod tests {
    use std::sync::Arc;

    use logweir_model::MasterId;
    use logweir_model::Role;
    use logweir_peer::Report;
    use serde_json::{Value, json};

    use super::*;
    use crate::health::survey::Master;
    use crate::samples::{NOW_MS, log, view, who};

    /// Both agents are connected, and the file of `bank/ledger` is well but for `changes`.
    pub fn survey(projects: &[&str], changes: Value) -> Survey {
        let mut file = json!({
            "log": log("bank/ledger").id, "agent": "bank", "path": "/l", "file": "/l", "size": 9, "sent": 9,
            "stored": 4, "behind_ms": 100, "gaps": 0, "state": "reading",
        });
        file.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        let streams = json!([{ "agent": "bank", "path": file["path"], "bytes": 9 }]);
        let report: Report = serde_json::from_value(json!({
            "agents": [{ "name": "bank", "connected": file["silent"] != true, "is_unresponsive": file["stuck"] == true }, { "name": "shop", "connected": true }],
            "lanes": [{ "log": file["log"], "held": file["held"], "behind_bytes": 0, "streams": streams }],
            "files": [file],
        }))
        .unwrap();
        let mut view = view();
        let agents = Arc::make_mut(&mut view.agents);
        Arc::make_mut(agents.get_mut("bank").unwrap()).revoked = changes["revoked"] == true;
        // Every agent collects it, so that it is nobody's trouble.
        Arc::make_mut(Arc::make_mut(&mut view.logs).get_mut("app").unwrap()).settings.agents.clear();
        let mut survey = Survey::new(who(Role::Read, projects), Arc::new(view), NOW_MS);
        survey.masters.push(Master { id: MasterId(1), address: "one:7041".into(), report: Ok(report) });
        survey
    }

    #[test]
    fn each_kind_of_trouble_is_told_to_its_own_project_only() {
        for (changes, told) in [
            (json!({ "behind_ms": 31_000 }), "/l on bank lags by 5 bytes, for 31 seconds"),
            (
                json!({ "state": "unreadable", "reason": "permission denied" }),
                "unreadable: permission denied",
            ),
            (json!({ "last_gap_ms": NOW_MS - 60_000 }), "had a gap at 2026-12-25T11:59:00Z"),
            (
                json!({ "revoked": true }),
                "bank/ledger is not being collected: no agent has the labels name=bank",
            ),
            (json!({ "silent": true }), "agent bank has been silent"),
            (json!({ "stuck": true }), "agent bank is connected but does not answer"),
            (json!({ "held": "the disk is full" }), "bank/ledger is held back: the disk is full"),
        ] {
            let lines = trouble(&survey(&["bank"], changes.clone()));
            assert!(lines.len() == 1 && lines[0].contains(told), "{lines:?}");
            assert_eq!(trouble(&survey(&["shop"], changes)), [""; 0]);
        }
    }

    #[test]
    fn brief_lag_old_gaps_and_skipped_files_are_no_trouble() {
        let skipped = json!({ "state": "skipped", "behind_ms": 99_000 });
        for changes in [json!({}), json!({ "last_gap_ms": NOW_MS - GAP_NEW_MS }), skipped] {
            assert_eq!(trouble(&survey(&[], changes)), [""; 0]);
        }
    }

    #[test]
    fn a_master_that_is_down_is_named_in_place_of_its_agents() {
        let mut survey = survey(&[], json!({}));
        survey.masters[0].report = Err("refused".into());
        survey.store_trouble = Some("no gateway".into());
        assert_eq!(trouble(&survey), ["the store is down: no gateway", "master one:7041 is down: refused"]);
    }
}
