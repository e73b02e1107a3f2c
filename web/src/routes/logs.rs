//! Adding, changing and removing logs, one at a time.

use logweir_api::Empty;
use logweir_api::logs::{
    self as api, Action, Change, Changes, DryRunOption, DryRunOr, LogList, Reindexed, RemoveRequest,
};
use logweir_api::settings::{NamedSettings, SettingChanges};
use logweir_model::{Keyed, Log, LogName, LogSettings};
use serde_json::Value;

use super::changes::{self, Step};
use super::loss;
use crate::access::Who;
use crate::call::Call;
use crate::error::{Error, Result};
use crate::timestamp;

fn describe(log: &Log) -> api::Log {
    api::Log {
        name: log.name.to_string(),
        project: log.name.project.clone(),
        id: log.id.to_string(),
        settings: log.settings.clone(),
    }
}

/// It also takes the other keys of a reply, so that what was listed can be sent back.
pub fn named_settings(who: &Who, NamedSettings(mut keys): NamedSettings) -> Result<(LogName, LogSettings)> {
    let Some(Value::String(name)) = keys.remove("name") else {
        return Err(Error::invalid("a log has no `name`; give it one, as NAME or PROJECT/NAME"));
    };
    let name = who.claim(&name)?;
    keys.retain(|key, value| {
        key != "id" && key != "warnings" && (key != "project" || *value != name.project)
    });
    let settings = LogSettings::default().with(&keys).and_then(|settings| {
        logweir_catalog::check_settings(&settings)?;
        Ok(settings)
    });
    let settings = settings.map_err(|invalid| Error::invalid(format!("log {name}: {invalid}")))?;
    Ok((name, settings))
}

pub fn list(call: &Call) -> Result<LogList> {
    let view = call.app.catalog.fresh_view();
    let is_readable =
        |log: &Log| call.who().readable(&view, &log.name.to_string()).is_ok_and(|named| named.id == log.id);
    let removed =
        view.removed_logs().filter(|removed| is_readable(&removed.log)).map(|removed| api::RemovedLog {
            name: removed.log.name.to_string(),
            id: removed.log.id.to_string(),
            removed: timestamp(removed.removed_ms),
            expires: timestamp(removed.removed_ms + removed.log.settings.retain.0),
        });
    Ok(LogList { logs: call.who().logs(&view).map(describe).collect(), removed: removed.collect() })
}

pub fn get(call: &Call) -> Result<api::Log> {
    call.who().log(&call.app.catalog.fresh_view(), &call.name).map(describe)
}

pub fn add(call: &Call, log: NamedSettings) -> Result<api::Log> {
    let (name, settings) = named_settings(call.who(), log)?;
    Ok(describe(&changes::add_log(call, name, settings)?))
}

pub fn change(
    call: &Call,
    option: DryRunOption,
    SettingChanges(mut keys): SettingChanges,
) -> Result<DryRunOr<api::Log>> {
    let log = call.log(&call.name)?;
    let api::Log { name, project, id, .. } = describe(&log);
    keys.retain(|key, value| match key.as_str() {
        "name" => *value != name,
        "project" => *value != project,
        "id" => *value != id,
        "warnings" => false,
        _ => true,
    });
    logweir_catalog::check_settings(&log.settings.with(&keys)?)?;
    let step = Step::Change(&log, keys);
    Ok(match option.dry_run {
        true => DryRunOr::DryRun(changes::dry_run(call, &[step])?),
        false => DryRunOr::Done(describe(&changes::make_one(call, step)?)),
    })
}

pub fn remove(call: &Call, RemoveRequest { purge, id, dry_run }: RemoveRequest) -> Result<DryRunOr<Empty>> {
    let log = call.app.look_up(|view| call.who().readable(view, &call.name).cloned())?;
    if !id.is_empty() && id != log.id.to_string() {
        return Err(Error::conflict(format!(
            "another log has taken the name {}; look at it first",
            log.name
        )));
    }
    let step = Step::Remove { log: &log, purge };
    if dry_run {
        return changes::dry_run(call, &[step]).map(DryRunOr::DryRun);
    }
    changes::make_one(call, step)?;
    Ok(DryRunOr::Done(Empty {}))
}

pub fn reindex(call: &Call, option: DryRunOption) -> Result<DryRunOr<Reindexed>> {
    let log = call.log(&call.name)?;
    let altered = loss::of_reindex(&*call.app.events, &log)?;
    if option.dry_run {
        let change = Change {
            kind: None,
            log: log.name.to_string(),
            action: Action::Reindex,
            keys: Vec::new(),
            values: Default::default(),
            deletes: None,
            alters: loss::amount(altered),
        };
        return Ok(DryRunOr::DryRun(Changes { changes: vec![change] }));
    }
    let done = call.app.ask_about(log.id, |peer| peer.reindex(log.id));
    call.app.totals.invalidate(log.id);
    let mut parts = 0;
    let mut events = 0;
    for (_, done) in done? {
        parts += done.parts;
        events += done.events;
        done.lost.iter().for_each(|lost| call.warn(format!("gap: {lost}; gap notices stand in their place")));
    }
    if altered.events > 0 {
        call.warn(format!(
            "what new masks and drops take is now gone for good from {altered} of log {}",
            log.name
        ));
    }
    call.audit("reindex log", &log.name.to_string(), &format!("{events} events"));
    Ok(DryRunOr::Done(Reindexed { parts, events }))
}
