//! Masters, agents, logs and files, as JSON.

use std::time::Duration;

use logweir_model::LogId;
use serde::Deserialize;
use serde_json::{Value, json};

use super::sources;
use super::survey::{Survey, lag_bytes};
use super::trouble::{shortened, trouble};
use crate::call::Call;
use crate::error::{Error, Result};
use crate::limits::WAIT_SECONDS_MAX;
use crate::time_text;

const WAIT_SECONDS: u64 = 300;

pub fn agents(call: &Call) -> Result<Value> {
    Ok(json!({ "agents": list_agents(&Survey::begin(call).with_masters(call, false)) }))
}

pub fn status(call: &Call) -> Result<Value> {
    #[derive(Deserialize)]
    struct Request {
        #[serde(default)]
        wait: bool,
        timeout: Option<u64>,
    }
    let Request { wait, timeout } = call.parameters()?;
    if wait {
        settle(call, timeout.unwrap_or(WAIT_SECONDS))?;
    }
    let survey = Survey::begin(call).with_masters(call, true).with_totals(call, wait);
    let unmatched = sources::unmatched_paths(&survey).into_iter().map(|(_, warning)| warning);
    shortened(unmatched.collect()).into_iter().for_each(|warning| call.warn(warning));
    Ok(describe(&survey))
}

fn settle(call: &Call, seconds: u64) -> Result<()> {
    if seconds > WAIT_SECONDS_MAX {
        return Err(Error::invalid(format!("timeout is {seconds}; the most is {WAIT_SECONDS_MAX}")));
    }
    let logs: Vec<LogId> = call.who().logs(&call.app.catalog.fresh_view()).map(|log| log.id).collect();
    let outcomes = call.app.ask_masters(|peer| {
        // A master that is down has no connected agents to wait for. The answer names it.
        peer.report(false).map_or(Ok(()), |_| peer.settle(&logs, true, Duration::from_secs(seconds)))
    });
    Ok(outcomes.into_iter().try_for_each(|(_, outcome)| outcome)?)
}

fn list_agents(survey: &Survey) -> Value {
    let agents = survey.agents().map(|agent| {
        json!({
            "name": agent.name,
            "connected": agent.is_connected(),
            "last_seen": agent.last_seen_ms().map(time_text),
            "version": agent.record.version,
            "labels": agent.record.labels,
            "master": agent.master.map_or_else(|| agent.record.master.to_string(), |master| master.address.clone()),
            // Folders are often named after projects.
            "allow": if survey.who.sees_fleet() { &agent.record.allow[..] } else { &[] },
            "revoked": agent.record.revoked,
            "pinned_bytes": agent.report.map_or(0, |report| report.pinned_bytes),
            "warnings": agent.report.map_or(&[][..], |report| &report.warnings),
        })
    });
    agents.collect()
}

fn describe(survey: &Survey) -> Value {
    let masters = survey.masters.iter().map(|master| {
        json!({
            "name": master.address,
            "address": master.address,
            "up": master.report.is_ok(),
            "error": master.report.as_ref().err(),
            "spool_bytes": master.report.as_ref().map_or(0, |report| report.spool_bytes),
        })
    });
    let held = survey.held();
    let logs = survey.logs().map(|(log, totals)| {
        let mut row = super::overview::sizes(log, &totals);
        row["held"] = json!(held.get(&log.id));
        row
    });
    let mut files: Vec<_> = survey.files().collect();
    files.sort_by_key(|&(log, file)| (&log.name, &file.agent, &file.path, &file.file));
    let files = files.into_iter().map(|(log, file)| {
        json!({
            "log": log.name,
            "agent": file.agent,
            "path": file.path,
            "file": file.file,
            "size": file.size,
            "sent": file.sent,
            "stored": file.stored,
            "lag": lag_bytes(file),
            "gaps": file.gaps,
            "last_gap": file.last_gap_ms.map(time_text),
            "state": file.state,
            "reason": file.reason,
        })
    });
    let lists: [(_, Value); 5] = [
        ("masters", masters.collect()),
        ("agents", list_agents(survey)),
        ("logs", logs.collect()),
        ("files", files.collect()),
        ("trouble", trouble(survey).into()),
    ];
    lists.into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::health::trouble::tests::survey;

    #[test]
    fn status_says_nothing_of_other_projects() {
        let status =
            |project| describe(&survey(&[project], json!({ "state": "unreadable", "held": "full" })));
        assert!(!status("shop").to_string().contains("bank"), "{}", status("shop"));
        assert_eq!(status("shop")["agents"][0]["connected"], true);
        assert_eq!(status("bank")["files"][0]["lag"], 5);
        assert_eq!(status("bank")["logs"][0]["held"], "full");
    }
}
