//! Inviting, moving and revoking agents.

use logweir_api::Empty;
use logweir_api::agents::{InviteRequest, MoveRequest, NewInvite};
use logweir_catalog::{AgentRecord, Binding, InviteRecord, MasterRecord, View};
use logweir_model::now_ms;
use logweir_model::units::Span;
use logweir_proto::{Invite, Target, digest, new_secret};

use super::people::{check_room, checked_projects, warn_of_empty_projects};
use crate::app::no_master;
use crate::call::Call;
use crate::error::{Error, Result};
use crate::timestamp;

const INVITE_LIFE: Span = Span::days(7);
const LABELS_BYTES_MAX: usize = 8 << 10;
/// An expired invite is kept this long, so that an agent is told that it expired.
const INVITE_KEPT: Span = Span::days(30);

pub fn no_agent(name: &str) -> Error {
    Error::not_found(format!("there is no agent {name:?}; see `logweir agents list`"))
}

fn master<'a>(view: &'a View, name: &str) -> Result<&'a MasterRecord> {
    let master = view.masters.values().find(|master| master.address == name || master.id.to_string() == name);
    master.map(AsRef::as_ref).ok_or_else(|| {
        let known: Vec<&str> = view.masters.values().map(|master| master.address.as_str()).collect();
        Error::not_found(format!("there is no master {name:?}; the masters are {}", known.join(", ")))
    })
}

/// The master with the fewest agents, among those that are up if any is.
fn least_busy<'a>(call: &Call, view: &'a View) -> Result<&'a MasterRecord> {
    let answers = call.app.ask_masters(|peer| view.masters.len() == 1 || peer.report(false).is_ok());
    let best = view.masters.values().min_by_key(|master| {
        let is_up = answers.iter().any(|(peer, is_up)| peer.master() == master.id && *is_up);
        (!is_up, view.agents.values().filter(|agent| agent.master == master.id && !agent.revoked).count())
    });
    best.map(AsRef::as_ref).ok_or_else(no_master)
}

pub fn invite(call: &Call, request: InviteRequest) -> Result<NewInvite> {
    let catalog = &call.app.catalog;
    if request.uses == Some(0) {
        return Err(Error::invalid("an invite with 0 uses is of no use; give 1 or more, or leave it out"));
    }
    let life = request.expires.map_or(Ok(INVITE_LIFE), |text| text.parse())?;
    let binding =
        Binding { projects: checked_projects(&request.projects, "an invite")?, labels: request.labels };
    let label_bytes: usize = binding.labels.iter().map(|(key, value)| key.len() + value.len()).sum();
    if label_bytes > LABELS_BYTES_MAX || binding.labels.contains_key("") {
        return Err(Error::invalid(format!(
            "each label needs a key, and all may take {LABELS_BYTES_MAX} bytes"
        )));
    }
    warn_of_empty_projects(call, &binding.projects);
    let view = catalog.fresh_view();
    let now_ms = now_ms();
    let master = request.master.map_or_else(|| least_busy(call, &view), |name| master(&view, &name))?;

    for (hash, invite) in view.invites.iter() {
        if invite.expires_ms + INVITE_KEPT.0 < now_ms
            && view.agents.values().all(|agent| agent.invite_hash != *hash)
        {
            catalog.update::<InviteRecord>(hash, |_| Ok(None))?;
        }
    }
    check_room(catalog.view().invites.len(), "invites")?;
    let secret = new_secret();
    let expires_ms = now_ms + life.0;
    let record = InviteRecord { expires_ms, uses_max: request.uses, used_by: Default::default(), binding };
    catalog.update(&digest(&secret), |_| Ok(Some(record.clone())))?;

    let uses = request.uses.map_or("any number".into(), |uses| uses.to_string());
    let Binding { projects, labels } = &record.binding;
    let bound = projects.iter().map(|project| format!("; project {project}"));
    let bound: String =
        bound.chain(labels.iter().map(|(key, value)| format!("; label {key}={value}"))).collect();
    call.audit("invite agents", &master.address, &format!("uses: {uses}; expires in {life}{bound}"));
    let target = Target { address: master.address.clone(), fingerprints: master.fingerprints.clone() };
    Ok(NewInvite { invite: Invite { target, secret }.to_string(), expires: timestamp(expires_ms) })
}

pub fn revoke(call: &Call) -> Result<Empty> {
    let revoke = |old: Option<AgentRecord>| Ok(old.map(|old| AgentRecord { revoked: true, ..old }));
    call.app.catalog.update(&call.name, revoke)?.ok_or_else(|| no_agent(&call.name))?;
    call.audit("revoke agent", &call.name, "");
    Ok(Empty {})
}

pub fn move_to(call: &Call, request: MoveRequest) -> Result<Empty> {
    let view = call.app.catalog.fresh_view();
    view.agents.get(&call.name).ok_or_else(|| no_agent(&call.name))?;
    let master = master(&view, &request.master)?;
    call.app.masters.move_agent(&call.name, master.id)?;
    call.audit("move agent", &call.name, &format!("to {}", master.address));
    Ok(Empty {})
}
