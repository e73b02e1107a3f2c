//! What alerts and views have in common: who sees them, and how they are checked, stored and applied from a file.

use std::collections::BTreeMap;

use logweir_api::logs::{Action, Change, ValueChange};
use logweir_api::saved::Keys;
use logweir_catalog::{Record, Table, View};
use logweir_model::{Keyed, LogName, Question, Saved, now_ms};
use logweir_query::Scope;
use serde_json::Value;

use crate::access::Who;
use crate::call::Call;
use crate::error::{Error, Result};
use crate::watch::scope_for;

/// Of each kind.
const SAVED_MAX: usize = 5000;
const SETTINGS_BYTES_MAX: usize = 16 << 10;

pub trait Kind: Keyed + PartialEq {
    const WORD: &str;

    fn table(view: &View) -> &Table<Saved<Self>>;

    fn question(&self) -> &Question;

    /// Refuses what is wrong, and gives what is likely a slip.
    fn check(call: &Call, saved: &Saved<Self>, scope: &Scope) -> Result<Vec<String>>;

    /// Clears up after one that has been removed.
    fn forget(call: &Call, saved: &Saved<Self>) -> Result<()>;
}

pub fn seen<'a, S: Kind>(who: &Who, view: &'a View) -> impl Iterator<Item = &'a Saved<S>>
where
    Saved<S>: 'a,
{
    S::table(view).values().map(AsRef::as_ref).filter(|saved| who.sees_saved(saved))
}

pub fn find<S: Kind>(call: &Call, name: &str) -> Result<Saved<S>> {
    let name = parse_name::<S>(name)?.to_string();
    let view = call.app.catalog.fresh_view();
    let found = S::table(&view).get(&name).filter(|saved| call.who().sees_saved(saved));
    found.map(|saved| Saved::clone(saved)).ok_or_else(|| {
        Error::not_found(format!("there is no {0} {name:?}; see `logweir {0}s list`", S::WORD))
    })
}

fn parse_name<S: Kind>(name: &str) -> Result<LogName> {
    name.parse().map_err(|_| {
        Error::invalid(format!(
            "{name:?} is no {}'s name; write PROJECT/NAME, in letters, digits, '.', '_' and '-'",
            S::WORD
        ))
    })
}

/// A new one, from a body that has its name.
pub fn named<S: Kind>(call: &Call, keys: Keys<S>) -> Result<Saved<S>> {
    let mut keys = keys.0;
    let Some(Value::String(name)) = keys.remove("name") else {
        return Err(Error::invalid(format!("the {} has no `name`; give it one, as PROJECT/NAME", S::WORD)));
    };
    let name = call.who().claim(&parse_name::<S>(&name)?.to_string())?;
    let blank = Saved {
        id: fastrand::u32(1..),
        name,
        settings: S::default(),
        spans_projects: false,
        muted_until_ms: 0,
        changed_ms: 0,
    };
    changed(call, &blank, Keys::new(keys))
}

pub fn changed<S: Kind>(call: &Call, old: &Saved<S>, keys: Keys<S>) -> Result<Saved<S>> {
    let settings = old
        .settings
        .with(&keys.0)
        .map_err(|invalid| Error::invalid(format!("{} {}: {invalid}", S::WORD, old.name)))?;
    if Value::Object(settings.to_map()).to_string().len() > SETTINGS_BYTES_MAX {
        return Err(Error::invalid(format!(
            "its settings are over {SETTINGS_BYTES_MAX} bytes; shorten the query"
        )));
    }
    let log = &settings.question().log;
    let is_within = log.split_once('/').map_or_else(
        || log.parse::<LogName>().is_ok_and(|log| log.project == old.name.project),
        |(project, _)| project == old.name.project,
    );
    let spans_projects = !is_within && call.who().projects.is_empty();
    Ok(Saved { settings, spans_projects, changed_ms: now_ms(), ..old.clone() })
}

/// `coming` are logs that are about to be added, and so cannot be looked into.
fn slips<S: Kind>(call: &Call, saved: &Saved<S>, coming: &[LogName]) -> Result<Vec<String>> {
    let (who, pattern) = (Who::of_saved(saved), &saved.settings.question().log);
    let is_coming = |name: &LogName| {
        who.sees(name) && (name.to_string() == *pattern || pattern.contains(['*', '?', '[', '{']))
    };
    let logs = match call.app.look_up(|view| who.select(view, pattern)) {
        Err(_) if coming.iter().any(is_coming) => Vec::new(),
        Err(_) if call.select(pattern).is_ok() => {
            return Err(Error::invalid(format!(
                "{pattern} is not of the project {}; name the {} after its log's project",
                saved.name.project,
                S::WORD
            )));
        }
        logs => logs?,
    };
    S::check(call, saved, &Scope { cancel: call.cancel.clone(), ..scope_for(&call.app, saved, logs) })
}

/// Checks it and stores it. It takes the id of the one that it replaces.
pub fn save<S: Kind>(call: &Call, saved: Saved<S>, force: bool, may_replace: bool) -> Result<Saved<S>>
where
    Saved<S>: Record,
{
    let slips = slips(call, &saved, &[])?;
    if let Some(slip) = slips.first().filter(|_| !force) {
        return Err(Error::invalid(format!("{slip}. If it is meant so, add --force")));
    }
    slips.into_iter().for_each(|slip| call.warn(slip));
    store(call, saved, may_replace)
}

fn store<S: Kind>(call: &Call, saved: Saved<S>, may_replace: bool) -> Result<Saved<S>>
where
    Saved<S>: Record,
{
    let (name, word) = (saved.name.to_string(), S::WORD);
    let is_full = S::table(&call.app.catalog.view()).len() >= SAVED_MAX;
    let mut action = "add";
    let stored = call.app.catalog.update(&name, |old: Option<Saved<S>>| match old {
        Some(old) if may_replace && call.who().sees_saved(&old) => {
            action = "change";
            Ok(Some(Saved { id: old.id, muted_until_ms: old.muted_until_ms, ..saved.clone() }))
        }
        Some(_) => Err(logweir_catalog::Error::Conflict(format!(
            "the {word} {name} exists; change it, or choose another name"
        ))),
        None if is_full => Err(logweir_catalog::Error::Conflict(format!(
            "there are {SAVED_MAX} {word}s, the limit; remove some"
        ))),
        None => Ok(Some(saved.clone())),
    })?;
    call.audit(&format!("{action} {word}"), &name, &Value::Object(saved.settings.own_keys()).to_string());
    Ok(stored.unwrap_or(saved))
}

pub fn remove<S: Kind>(call: &Call, saved: &Saved<S>) -> Result<()>
where
    Saved<S>: Record,
{
    let name = saved.name.to_string();
    call.app.catalog.update::<Saved<S>>(&name, |_| Ok(None))?;
    call.audit(&format!("remove {}", S::WORD), &name, "");
    S::forget(call, saved)
}

/// The old and the new state of one that a file changes.
pub struct Step<S>(Option<Saved<S>>, Option<Saved<S>>);

/// Checks all that a file lists. If it lists none, none is pruned.
pub fn plan<S: Kind>(
    call: &Call,
    view: &View,
    listed: Vec<Keys<S>>,
    prune: bool,
    coming: &[LogName],
) -> Result<Vec<Step<S>>> {
    let mut wanted = BTreeMap::new();
    for keys in listed {
        let saved = named(call, keys)?;
        if let Some(twice) = wanted.insert(saved.name.clone(), saved) {
            return Err(Error::invalid(format!("the {} {} is listed twice; keep one", S::WORD, twice.name)));
        }
    }
    let prune = prune && !wanted.is_empty();
    let mut steps = Vec::from_iter(seen::<S>(call.who(), view).filter_map(|old| {
        let new = wanted.remove(&old.name);
        new.as_ref().map_or(prune, |new| new.settings != old.settings).then(|| Step(Some(old.clone()), new))
    }));
    steps.extend(wanted.into_values().map(|new| Step(None, Some(new))));
    for new in steps.iter().filter_map(|step| step.1.as_ref()) {
        let about = |what: &dyn std::fmt::Display| format!("{} {}: {what}", S::WORD, new.name);
        let slips = slips(call, new, coming).map_err(|error| Error::invalid(about(&error)))?;
        slips.iter().for_each(|slip| call.warn(about(slip)));
    }
    Ok(steps)
}

impl<S: Kind> Step<S>
where
    Saved<S>: Record,
{
    pub fn make(self, call: &Call, dry_run: bool) -> Result<Change> {
        let Step(old, new) = self;
        let [before, after] = [&old, &new]
            .map(|saved| saved.as_ref().map_or_else(S::default, |saved| saved.settings.clone()).to_map());
        let differing = after.into_iter().filter(|(key, value)| new.is_some() && before[key] != *value);
        let values = BTreeMap::from_iter(
            differing.map(|(key, new)| (key.clone(), ValueChange { old: before[&key].clone(), new })),
        );
        let (name, action) = match (old, new) {
            (Some(old), None) => {
                if !dry_run {
                    remove(call, &old)?;
                }
                (old.name, Action::Remove)
            }
            (old, Some(new)) => {
                let new = if dry_run { new } else { store(call, new, true)? };
                (new.name, if old.is_some() { Action::Change } else { Action::Add })
            }
            (None, None) => unreachable!("a step changes something"),
        };
        let keys = values.keys().cloned().collect();
        Ok(Change {
            log: name.to_string(),
            kind: Some(S::WORD.into()),
            action,
            keys,
            values,
            deletes: None,
            alters: None,
        })
    }
}
