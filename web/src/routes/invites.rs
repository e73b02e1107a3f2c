//! Making, listing and withdrawing invites.

use logweir_api::Empty;
use logweir_api::agents::{self as api, InviteList, InviteRequest, NewInvite};
use logweir_catalog::{Binding, InviteRecord, MasterRecord, View};
use logweir_model::now_ms;
use logweir_model::units::Span;
use logweir_proto::{Invite, Target, digest, new_secret, short_id};

use super::masters;
use super::people::{check_room, checked_projects, warn_of_empty_projects};
use crate::app::no_master;
use crate::call::Call;
use crate::error::{Error, Result};
use crate::timestamp;

const INVITE_LIFE: Span = Span::days(7);
/// An invite names so many masters beside its own, in case that one is down or gone.
const OTHER_MASTERS_MAX: usize = 2;
const LABELS_BYTES_MAX: usize = 8 << 10;
/// An expired invite is kept this long, so that an agent is told that it expired.
const INVITE_KEPT: Span = Span::days(30);

fn state_of(invite: &InviteRecord) -> &'static str {
    match () {
        () if invite.is_withdrawn => "withdrawn",
        () if invite.expires_ms <= now_ms() => "expired",
        () if invite.uses_max.is_some_and(|uses| invite.used_by.len() as u64 >= uses) => "used up",
        () => "valid",
    }
}

/// For an agent that is shut out.
pub fn warn_if_valid(call: &Call, hash: &str) {
    if call.app.catalog.view().invites.get(hash).is_some_and(|invite| state_of(invite) == "valid") {
        call.warn(format!(
            "its invite is still valid, so its machine can join under another name; to prevent that, run `logweir agents \
             withdraw {}`",
            short_id(hash)
        ));
    }
}

/// The master with the fewest agents, among those that are up and not drained if any is.
fn least_busy<'a>(call: &Call, view: &'a View) -> Result<&'a MasterRecord> {
    let up = if view.masters.len() > 1 { masters::that_are_up(call) } else { Vec::new() };
    let best = view.active_masters().min_by_key(|master| {
        let agents = view.agents.values().filter(|agent| agent.master == master.id && !agent.revoked);
        (!up.contains(&master.id), master.is_draining, agents.count())
    });
    best.map(AsRef::as_ref).ok_or_else(no_master)
}

pub fn make(call: &Call, request: InviteRequest) -> Result<NewInvite> {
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
    let master =
        request.master.map_or_else(|| least_busy(call, &view), |name| masters::find(&view, &name))?;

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
    let record = InviteRecord { expires_ms, uses_max: request.uses, binding, ..InviteRecord::default() };
    catalog.update(&digest(&secret), |_| Ok(Some(record.clone())))?;

    let uses = request.uses.map_or("any number".into(), |uses| uses.to_string());
    let Binding { projects, labels } = &record.binding;
    let bound = projects.iter().map(|project| format!("; project {project}"));
    let bound: String =
        bound.chain(labels.iter().map(|(key, value)| format!("; label {key}={value}"))).collect();
    call.audit("invite agents", &master.address, &format!("uses: {uses}; expires in {life}{bound}"));
    if master.is_draining {
        call.warn(format!("the master {} is being drained, so it passes these agents on", master.address));
    }
    let target_of = |master: &MasterRecord| Target {
        address: master.address.clone(),
        fingerprints: master.fingerprints.clone(),
    };
    let others = view.active_masters().filter(|other| other.id != master.id).take(OTHER_MASTERS_MAX);
    let invite =
        Invite { target: target_of(master), others: others.map(|other| target_of(other)).collect(), secret };
    Ok(NewInvite { invite: invite.to_string(), expires: timestamp(expires_ms) })
}

pub fn list(call: &Call) -> Result<InviteList> {
    let view = call.app.catalog.fresh_view();
    let mut joined = std::collections::HashMap::<&str, usize>::new();
    view.agents.values().for_each(|agent| *joined.entry(&agent.invite_hash).or_default() += 1);
    let describe = |(hash, invite): (&String, &std::sync::Arc<InviteRecord>)| api::Invite {
        id: short_id(hash),
        state: state_of(invite).into(),
        expires: timestamp(invite.expires_ms),
        uses: invite.uses_max,
        agents: joined.get(hash.as_str()).copied().unwrap_or(0),
        projects: invite.binding.projects.clone(),
        labels: invite.binding.labels.clone(),
    };
    let mut invites = Vec::from_iter(view.invites.iter().map(describe));
    invites.sort_by_key(|invite| (invite.state != "valid", std::cmp::Reverse(invite.expires)));
    Ok(InviteList { invites })
}

pub fn withdraw(call: &Call) -> Result<Empty> {
    let view = call.app.catalog.fresh_view();
    let hash = view.invites.keys().find(|hash| short_id(hash) == call.name);
    let hash =
        hash.ok_or_else(|| Error::not_found("there is no such invite; see `logweir agents invites`"))?;
    let withdraw = |old: InviteRecord| InviteRecord {
        is_withdrawn: true,
        expires_ms: old.expires_ms.min(now_ms()),
        ..old
    };
    call.app.catalog.update(hash, |old| Ok(old.map(withdraw)))?;
    call.audit("withdraw invite", &call.name, "");
    Ok(Empty {})
}
