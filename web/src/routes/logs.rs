//! Adding, changing and removing logs, one at a time.

use logweir_api::Empty;
use logweir_api::logs::{
    self as api, Action, Change, Changes, DryRunOption, DryRunOr, LogList, Reindexed, RemoveRequest,
};
use logweir_api::settings::{NamedSettings, SettingChanges, SettingMap};
use logweir_catalog::View;
use logweir_model::{Keyed, Log, LogName, LogSettings, Rule, RuleName};
use serde_json::Value;

use super::changes::{self, Step};
use super::loss;
use super::rules::{self, RuleStep};
use crate::access::Who;
use crate::call::Call;
use crate::error::{Error, Result};
use crate::timestamp;

fn describe(view: &View, log: &Log) -> api::Log {
    api::Log {
        name: log.name.to_string(),
        project: log.name.project.clone(),
        id: log.id.to_string(),
        rule: view.rule_of(log).map(|rule| rule.name.to_string()),
        settings: log.settings.clone(),
    }
}

pub enum Named {
    Log(LogName, LogSettings),
    Rule(Rule),
}

/// It also takes the other keys of a reply, so that what was listed can be sent back.
pub fn named_settings(who: &Who, NamedSettings(mut keys): NamedSettings) -> Result<Named> {
    let Some(Value::String(name)) = keys.remove("name") else {
        return Err(Error::invalid("a log has no `name`; give it one, as NAME or PROJECT/NAME"));
    };
    let project = name.split_once('/').map_or(LogName::DEFAULT_PROJECT, |(project, _)| project);
    keys.retain(|key, value| {
        !["id", "rule", "warnings"].contains(&&**key) && (key != "project" || value != project)
    });
    if RuleName::is_meant(&name) {
        return rules::new_rule(who, &name, &keys).map(Named::Rule);
    }
    let name = who.claim(&name)?;
    let settings = LogSettings::default().with(&keys).and_then(|settings| {
        logweir_catalog::check_settings(&settings)?;
        Ok(settings)
    });
    let settings = settings.map_err(|invalid| Error::invalid(format!("log {name}: {invalid}")))?;
    Ok(Named::Log(name, settings))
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
    Ok(LogList {
        logs: call.who().logs(&view).map(|log| describe(&view, log)).collect(),
        removed: removed.collect(),
        rules: call.who().rules(&view).map(rules::describe).collect(),
    })
}

pub fn get(call: &Call) -> Result<api::Log> {
    let view = call.app.catalog.fresh_view();
    match RuleName::is_meant(&call.name) {
        true => rules::find(call, &view).map(rules::describe),
        false => call.who().log(&view, &call.name).map(|log| describe(&view, log)),
    }
}

pub fn add(call: &Call, log: NamedSettings) -> Result<api::Log> {
    match named_settings(call.who(), log)? {
        Named::Rule(rule) => rules::add(call, rule),
        Named::Log(name, settings) => {
            Ok(describe(&call.app.catalog.view(), &changes::add_log(call, name, settings)?))
        }
    }
}

/// Leaves out the keys of a reply that are no settings, unless they would change.
fn settings_only(
    SettingChanges(mut keys): SettingChanges,
    api::Log { name, project, id, .. }: api::Log,
) -> SettingMap {
    keys.retain(|key, value| match key.as_str() {
        "name" => *value != name,
        "project" => *value != project,
        "id" => *value != id,
        "rule" | "warnings" => false,
        _ => true,
    });
    keys
}

pub fn change(call: &Call, option: DryRunOption, keys: SettingChanges) -> Result<DryRunOr<api::Log>> {
    if RuleName::is_meant(&call.name) {
        let view = call.app.catalog.fresh_view();
        let old = rules::find(call, &view)?;
        let step = RuleStep::change(old, old.settings.with(&settings_only(keys, rules::describe(old)))?)?;
        let changes = step.run(call, &view, option.dry_run)?;
        return Ok(if option.dry_run {
            DryRunOr::DryRun(changes)
        } else {
            DryRunOr::Done(rules::describe(step.rule()))
        });
    }
    let log = call.log(&call.name)?;
    let view = call.app.catalog.view();
    let keys = settings_only(keys, describe(&view, &log));
    logweir_catalog::check_settings(&log.settings.with(&keys)?)?;
    let step = Step::Change(&log, keys);
    Ok(match option.dry_run {
        true => DryRunOr::DryRun(changes::dry_run(call, &[step])?),
        false => DryRunOr::Done(describe(&view, &changes::make_one(call, step)?)),
    })
}

pub fn remove(call: &Call, RemoveRequest { purge, id, dry_run }: RemoveRequest) -> Result<DryRunOr<Empty>> {
    if RuleName::is_meant(&call.name) {
        let view = call.app.catalog.fresh_view();
        let changes =
            RuleStep::Remove { rule: rules::find(call, &view)?, purge }.run(call, &view, dry_run)?;
        return Ok(if dry_run { DryRunOr::DryRun(changes) } else { DryRunOr::Done(Empty {}) });
    }
    let log = call.app.look_up(|view| call.who().readable(view, &call.name).cloned())?;
    if let Some(Rule { name, .. }) = call.app.catalog.view().rule_of(&log) {
        call.warn(format!(
            "the rule {name} adds log {} anew while agents have its files; to stop collecting them, pause it",
            log.name
        ));
    }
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
