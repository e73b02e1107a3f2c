//! Limiting, moving, revoking and forgetting agents.

use logweir_api::Empty;
use logweir_api::agents::{AgentChange, MoveRequest};
use logweir_catalog::{AgentRecord, Error as CatalogError, InviteRecord};

use super::people::{checked_projects, projects_in_words, warn_of_empty_projects};
use super::{invites, masters};
use crate::call::Call;
use crate::error::{Error, Result};

pub fn no_agent(name: &str) -> Error {
    Error::not_found(format!("there is no agent {name:?}; see `logweir agents list`"))
}

pub fn change(call: &Call, request: AgentChange) -> Result<Empty> {
    let projects = checked_projects(&request.projects, "an agent")?;
    let view = call.app.catalog.fresh_view();
    let limit = |mut known: Option<AgentRecord>| {
        known.iter_mut().for_each(|agent| agent.binding.projects.clone_from(&projects));
        Ok(known)
    };
    let agent = call.app.catalog.update(&call.name, limit)?.ok_or_else(|| no_agent(&call.name))?;
    warn_of_empty_projects(call, &projects);
    let collected = |log: &&std::sync::Arc<_>| {
        view.agents.get(&call.name).is_some_and(|old| old.collects(&call.name, log))
    };
    for log in view.logs.values().filter(collected).filter(|log| !agent.collects(&call.name, log)) {
        call.warn(format!("it no longer collects log {}", log.name));
    }
    call.audit("change agent", &call.name, &format!("for {}", projects_in_words(&projects)));
    Ok(Empty {})
}

pub fn revoke(call: &Call) -> Result<Empty> {
    let revoke = |old: Option<AgentRecord>| Ok(old.map(|old| AgentRecord { revoked: true, ..old }));
    let agent = call.app.catalog.update(&call.name, revoke)?.ok_or_else(|| no_agent(&call.name))?;
    invites::warn_if_valid(call, &agent.invite_hash);
    call.audit("revoke agent", &call.name, "");
    Ok(Empty {})
}

/// Its master keeps its marks, so that the same files are not read twice if it ever joins again.
pub fn forget(call: &Call) -> Result<Empty> {
    let (catalog, name) = (&call.app.catalog, &call.name);
    let agent = catalog.fresh_view().agents.get(name).cloned().ok_or_else(|| no_agent(name))?;
    let in_use = || CatalogError::Conflict(format!("the agent {name} has not been revoked; revoke it first"));
    agent.revoked.then_some(()).ok_or_else(in_use)?;
    // First, since its record is what has kept it out so far.
    catalog.update(&agent.invite_hash, |mut known: Option<InviteRecord>| {
        known.iter_mut().for_each(|invite| _ = invite.barred.insert(name.clone()));
        Ok(known)
    })?;
    catalog.update(name, |old: Option<AgentRecord>| {
        old.is_none_or(|old| old.revoked).then_some(None).ok_or_else(in_use)
    })?;
    invites::warn_if_valid(call, &agent.invite_hash);
    call.audit("forget agent", name, "");
    Ok(Empty {})
}

pub fn move_to(call: &Call, request: MoveRequest) -> Result<Empty> {
    let view = call.app.catalog.fresh_view();
    view.agents.get(&call.name).ok_or_else(|| no_agent(&call.name))?;
    let master = masters::find(&view, &request.master)?;
    if master.is_draining {
        let address = &master.address;
        return Err(Error::conflict(format!(
            "the master {address} is being drained; resume it, or choose another"
        )));
    }
    call.app.masters.move_agent(&call.name, master.id)?;
    call.audit("move agent", &call.name, &format!("to {}", master.address));
    Ok(Empty {})
}
