//! How the masters stand, those that have failed over included.

use logweir_api::health::MasterStatus;
use logweir_model::{MasterId, RetiredMaster};

use super::survey::Survey;
use crate::timestamp;

pub fn list(survey: &Survey) -> Vec<MasterStatus> {
    let agents = Vec::from_iter(survey.who.agents(&survey.view).filter(|(_, agent)| !agent.revoked));
    let describe =
        |id: MasterId, address: &String, state: &str, error: Option<String>, spool_bytes| MasterStatus {
            name: address.clone(),
            address: address.clone(),
            up: error.is_none(),
            error,
            spool_bytes,
            id: id.to_string(),
            state: state.into(),
            agents: agents.iter().filter(|(_, agent)| agent.master == id).count(),
        };
    let active = survey.masters.iter().map(|master| match &master.report {
        Err(cause) => describe(master.id, &master.address, "down", Some(cause.clone()), 0),
        Ok(report) => {
            let state = if survey.view.is_draining(master.id) { "draining" } else { "up" };
            describe(master.id, &master.address, state, None, report.spool_bytes)
        }
    });
    let retired = survey.view.away_masters().map(|retired| {
        let cause = format!("it was silent, and was fenced at {}", timestamp(retired.retired_ms));
        describe(retired.id, &retired.address, "failed over", Some(cause), 0)
    });
    active.chain(retired).collect()
}

pub fn trouble(survey: &Survey) -> impl Iterator<Item = String> {
    survey.view.away_masters().map(|RetiredMaster { address, retired_ms, .. }| {
        let is_replaced = survey.view.active_masters().any(|master| master.address == *address);
        let (time, removal) = (timestamp(*retired_ms), format!("is gone for good, run `logweir masters remove {address}`"));
        match is_replaced {
            true => format!(
                "an earlier master at {address} failed over at {time}, and the one there now has another data folder; if \
                 the old folder {removal}"
            ),
            false => format!("master {address} is down, and failed over at {time}; start it again, or if it {removal}"),
        }
    })
}

/// Why nobody would fail over.
pub fn warning(survey: &Survey) -> Option<String> {
    let older = survey.view.holding_back_columns();
    (survey.masters.len() > 1 && !older.is_empty())
        .then(|| format!("masters do not fail over until these are upgraded: {}", older.join(", ")))
}
