//! Masters, agents, logs and files.

use std::time::Duration;

use logweir_api::agents::{Agent, AgentList};
use logweir_api::health::{FileStatus, LogStatus, Status, StatusRequest};
use logweir_model::LogId;

use super::survey::{Focus, Survey, lag_bytes};
use super::trouble::{of_agent, of_file, shortened, trouble};
use super::{masters, senders, sources};
use crate::call::Call;
use crate::error::{Error, Result};
use crate::limits::WAIT_SECONDS_MAX;
use crate::timestamp;

pub fn agents(call: &Call) -> Result<AgentList> {
    Ok(AgentList { agents: list_agents(&Survey::begin(call).with_masters(call, false)) })
}

pub fn status(call: &Call, request: StatusRequest) -> Result<Status> {
    let focus = focus(call, &request)?;
    if request.wait {
        settle(call, &focus, request.timeout)?;
    }
    let survey = Survey::begin(call).focused(focus).with_masters(call, true).with_totals(call, request.wait);
    let unmatched = sources::unmatched_paths(&survey).into_iter().map(|(_, warning)| warning);
    let zones = survey.logs().filter_map(|(log, totals)| totals.newest.zone_warning(log));
    let advice = zones.chain(survey.logs().filter_map(|(log, totals)| {
        (!log.settings.units.is_empty() && totals.kept.events == 0 && survey.store_trouble.is_none()).then(
            || {
                format!(
                    "log {}: it has no entry of {} so far; check the names",
                    log.name,
                    log.settings.units.join(" or ")
                )
            },
        )
    }));
    let mut status = describe(&survey);
    let refusals = senders::refusals(&status.senders, survey.now_ms);
    let sign_in = call.app.config.oidc.as_ref().and_then(|provider| provider.failure());
    shortened(
        unmatched.chain(advice).chain(refusals).chain(masters::warning(&survey)).chain(sign_in).collect(),
    )
    .into_iter()
    .for_each(|warning| call.warn(warning));
    if survey.is_whole() && survey.store_trouble.is_none() {
        status.trouble.extend(shortened(crate::watch::trouble(call)));
    }
    Ok(status)
}

fn focus(call: &Call, StatusRequest { log, agent, .. }: &StatusRequest) -> Result<Focus> {
    let logs =
        (!log.is_empty()).then(|| call.app.look_up(|view| call.who().select(view, log))).transpose()?;
    if !agent.is_empty() {
        call.app.look_up(|view| match call.who().agents(view).any(|(name, _)| name == agent) {
            true => Ok(()),
            false => Err(Error::not_found(format!("there is no agent {agent:?}; see `logweir agents list`"))),
        })?;
    }
    Ok(Focus {
        logs: logs.map(|logs| logs.iter().map(|log| log.id).collect()),
        agent: Some(agent.clone()).filter(|name| !name.is_empty()),
    })
}

fn settle(call: &Call, focus: &Focus, seconds: u64) -> Result<()> {
    if seconds > WAIT_SECONDS_MAX {
        return Err(Error::invalid(format!("timeout is {seconds}; the most is {WAIT_SECONDS_MAX}")));
    }
    let settle = |logs: &[LogId]| {
        let outcomes = call.app.ask_masters(|peer| {
            // A master that is down has no connected agents to wait for. The answer names it.
            peer.report(false).map_or(Ok(()), |_| peer.settle(logs, true, Duration::from_secs(seconds)))
        });
        outcomes.into_iter().try_for_each(|(_, outcome)| outcome)
    };
    // This makes the logs that rules still lack.
    if !call.app.catalog.fresh_view().rules.is_empty() {
        settle(&[])?;
    }
    let mut logs: Vec<LogId> = call.who().logs(&call.app.catalog.fresh_view()).map(|log| log.id).collect();
    logs.retain(|id| focus.logs.as_ref().is_none_or(|logs| logs.contains(id)));
    Ok(settle(&logs)?)
}

fn list_agents(survey: &Survey) -> Vec<Agent> {
    let agents = survey.agents().map(|agent| Agent {
        name: agent.name.into(),
        connected: agent.is_connected(),
        last_seen: agent.last_seen_ms().map(timestamp),
        version: agent.record.version.clone(),
        labels: agent.record.labels.clone(),
        master: agent.master_name(&survey.view),
        // Folders are often named after projects.
        allow: if survey.who.sees_folders_of(agent.record) { agent.record.allow.clone() } else { Vec::new() },
        journal: agent.record.reads_journal,
        projects: if survey.who.sees_folders_of(agent.record) {
            agent.record.binding.projects.clone()
        } else {
            Vec::new()
        },
        revoked: agent.record.revoked,
        pinned_bytes: agent.report.map_or(0, |report| report.pinned_bytes),
        warnings: agent.report.map(|report| report.warnings.clone()).unwrap_or_default(),
        trouble: of_agent(&agent).map(|trouble| trouble.word().into()),
    });
    agents.collect()
}

fn describe(survey: &Survey) -> Status {
    let held = survey.held();
    let logs = survey.logs().map(|(log, totals)| LogStatus {
        sizes: super::overview::sizes(log, &totals),
        held: held.get(&log.id).map(|cause| cause.to_string()),
    });
    let mut files: Vec<_> = survey.files().collect();
    files.sort_by_key(|&(log, file)| (&log.name, &file.agent, &file.path, &file.file));
    let files = files.into_iter().map(|(log, file)| FileStatus {
        log: log.name.to_string(),
        agent: file.agent.clone(),
        path: file.path.clone(),
        file: file.file.clone(),
        size: file.size,
        sent: file.sent,
        stored: file.stored,
        lag: lag_bytes(file),
        gaps: file.gaps,
        last_gap: file.last_gap_ms.map(timestamp),
        state: file.state.clone(),
        reason: file.reason.clone(),
        trouble: of_file(log, file, survey.now_ms).map(|trouble| trouble.word().into()).collect(),
    });
    Status {
        masters: masters::list(survey),
        agents: list_agents(survey),
        logs: logs.collect(),
        files: files.collect(),
        senders: senders::list(survey),
        trouble: trouble(survey),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::health::trouble::tests::survey;

    #[test]
    fn status_says_nothing_of_other_projects() {
        let status =
            |project| json!(describe(&survey(&[project], json!({ "state": "unreadable", "held": "full" }))));
        assert!(!status("shop").to_string().contains("bank"), "{}", status("shop"));
        assert_eq!(status("shop")["agents"][0]["connected"], true);
        assert_eq!(status("bank")["files"][0]["lag"], 5);
        assert_eq!(status("bank")["logs"][0]["held"], "full");
    }
}
