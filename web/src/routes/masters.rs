//! Draining and removing masters.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use logweir_api::Empty;
use logweir_catalog::failover::lease;
use logweir_catalog::{AgentRecord, MasterRecord, View};
use logweir_model::{Fate, MasterId, first_few};

use crate::call::Call;
use crate::error::{Error, Result};

const DRAIN_TIMEOUT: Duration = Duration::from_secs(120);
const ARRIVAL_TIMEOUT: Duration = Duration::from_secs(15);
const POLL: Duration = Duration::from_millis(200);
const AGENTS_NAMED_MAX: usize = 5;

/// By its address or its id.
pub fn find<'a>(view: &'a View, name: &str) -> Result<&'a MasterRecord> {
    let master = view.active_masters().find(|master| master.address == name || master.id.to_string() == name);
    master.map(AsRef::as_ref).ok_or_else(|| {
        let known: Vec<&str> = view.active_masters().map(|master| master.address.as_str()).collect();
        let cause = match find_away(view, name) {
            Some(_) => format!("the master {name} has failed over"),
            None => format!("there is no master {name:?}"),
        };
        Error::not_found(format!("{cause}; the masters are {}", known.join(", ")))
    })
}

fn find_away(view: &View, name: &str) -> Option<MasterId> {
    let mut away = view.away_masters();
    away.find(|retired| retired.address == name || retired.id.to_string() == name).map(|retired| retired.id)
}

/// The masters that answer.
pub fn that_are_up(call: &Call) -> Vec<MasterId> {
    let answers = call.app.ask_masters(|peer| peer.report(false).is_ok());
    answers.into_iter().filter(|(_, is_up)| *is_up).map(|(peer, _)| peer.master()).collect()
}

fn connected_agents(call: &Call, is_meant: impl Fn(MasterId) -> bool) -> BTreeSet<String> {
    let reports = call.app.ask_masters(|peer| peer.report(false));
    let reports =
        reports.into_iter().filter(|(peer, _)| is_meant(peer.master())).flat_map(|(_, report)| report);
    reports.flat_map(|report| report.agents).filter(|agent| agent.connected).map(|agent| agent.name).collect()
}

/// Waits a little for agents to connect to other masters than `left`, and warns of those that do not.
fn await_arrival(call: &Call, mut agents: BTreeSet<String>, left: MasterId) {
    let deadline = Instant::now() + ARRIVAL_TIMEOUT;
    while !agents.is_empty() && Instant::now() < deadline {
        std::thread::sleep(POLL);
        agents = &agents - &connected_agents(call, |master| master != left);
    }
    if let Some(late) = in_words(agents) {
        call.warn(format!(
            "these agents have not come to another master yet: {late}; see that they can reach one"
        ));
    }
}

fn set_draining(call: &Call, master: &MasterRecord, is_draining: bool) -> Result<()> {
    let change = |known: Option<MasterRecord>| Ok(known.map(|known| MasterRecord { is_draining, ..known }));
    call.app.catalog.update(&master.id.to_string(), change)?;
    call.audit(if is_draining { "drain master" } else { "resume master" }, &master.address, "");
    Ok(())
}

/// For people. `None` if there are none.
fn agents_of(view: &View, master: MasterId, is_meant: impl Fn(&AgentRecord) -> bool) -> Option<String> {
    let agents =
        view.agents.iter().filter(|(_, agent)| agent.master == master && !agent.revoked && is_meant(agent));
    in_words(agents.map(|(name, _)| name.clone()))
}

fn in_words(agents: impl IntoIterator<Item = String>) -> Option<String> {
    let names = Vec::from_iter(agents);
    let names = first_few(names, AGENTS_NAMED_MAX, |more| format!("and {more} more"));
    (!names.is_empty()).then(|| names.join(", "))
}

pub fn drain(call: &Call) -> Result<Empty> {
    let view = call.app.catalog.fresh_view();
    let master = find(&view, &call.name)?;
    let (address, up) = (&master.address, that_are_up(call));
    if !up.contains(&master.id) {
        return Err(Error::conflict(format!(
            "the master {address} is down; its agents fail over by themselves"
        )));
    }
    if !view
        .active_masters()
        .any(|other| other.id != master.id && !other.is_draining && up.contains(&other.id))
    {
        return Err(Error::conflict("no other master could take its agents; start one, or resume one"));
    }
    if let older @ [_, ..] = &view.holding_back_columns()[..] {
        let older = older.join(", ");
        return Err(Error::conflict(format!("upgrade {older} first, or use `logweir agents move`")));
    }
    let mut leaving = connected_agents(call, |id| id == master.id);
    leaving.retain(|name| view.agents.get(name).is_some_and(|agent| agent.may_move));
    set_draining(call, master, true)?;
    let deadline = Instant::now() + DRAIN_TIMEOUT;
    loop {
        let view = call.app.catalog.fresh_view();
        let Some(left) = agents_of(&view, master.id, |agent| agent.may_move && !view.is_orphan(agent)) else {
            break;
        };
        if Instant::now() > deadline {
            return Err(Error::unavailable(format!(
                "{address} has not let go of {left} yet, and goes on trying; see `logweir status`"
            )));
        }
        std::thread::sleep(POLL);
    }
    await_arrival(call, leaving, master.id);
    if let Some(staying) = agents_of(&call.app.catalog.view(), master.id, |agent| !agent.may_move) {
        call.warn(format!("these agents do not move by themselves: {staying}; use `logweir agents move`"));
    }
    Ok(Empty {})
}

pub fn resume(call: &Call) -> Result<Empty> {
    let view = call.app.catalog.fresh_view();
    let master = find(&view, &call.name)?;
    if !that_are_up(call).contains(&master.id) {
        return Err(Error::conflict(format!(
            "the master {} is down; starting it resumes it",
            master.address
        )));
    }
    set_draining(call, master, false).map(|()| Empty {})
}

pub fn remove(call: &Call) -> Result<Empty> {
    let catalog = &call.app.catalog;
    let view = catalog.fresh_view();
    let up = that_are_up(call);
    // One that has taken the address of a lost master is not the one that is meant.
    let down = view.active_masters().find(|master| master.address == call.name && !up.contains(&master.id));
    let known = find_away(&view, &call.name).or(down.map(|master| master.id));
    let master = known.map_or_else(|| find(&view, &call.name).map(|master| master.id), Ok)?;
    if up.contains(&master) || !lease::fence(catalog.raw(), master, lease::of(catalog.raw(), master)?)? {
        return Err(Error::conflict(format!(
            "the master {} is running; drain it, and stop it first",
            call.name
        )));
    }
    let retired = catalog.retire(master)?;
    catalog.change_retired(master, |retired| retired.fate = Fate::Removed)?;
    call.audit("remove master", &retired.address, "");
    if let Some(waiting) = agents_of(&view, master, |agent| !agent.may_move) {
        call.warn(format!("these agents do not move by themselves: {waiting}; start each with a new invite"));
    }
    if let Some(agents) = agents_of(&view, master, |_| retired.had_no_lease) {
        call.warn(format!("it never published all its marks, so these agents may repeat lines: {agents}"));
    }
    Ok(Empty {})
}
