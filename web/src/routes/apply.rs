//! Making the catalog match a list of logs.

use std::collections::BTreeMap;

use logweir_catalog::View;
use logweir_model::{Log, LogName, LogSettings};
use serde::Deserialize;
use serde_json::{Value, json};

use super::logs::{self, Keys, differences, named_settings};
use crate::access::Who;
use crate::call::Call;
use crate::error::{Error, Result};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Request {
    logs: Vec<Keys>,
    #[serde(default)]
    dry_run: bool,
    #[serde(default)]
    prune: bool,
}

enum Step<'a> {
    Add(LogName, Box<LogSettings>),
    Change(&'a Log, Keys),
    Remove(&'a Log),
}

impl Step<'_> {
    fn describe(&self) -> Value {
        let (name, action, keys) = match self {
            Step::Add(name, settings) => (name, "add", differences(&LogSettings::default(), settings)),
            Step::Change(log, changes) => (&log.name, "change", changes.clone()),
            Step::Remove(log) => (&log.name, "remove", Keys::new()),
        };
        json!({ "log": name, "action": action, "keys": keys.keys().collect::<Vec<_>>() })
    }
}

/// Checks every log before anything is changed. Only the caller's own projects are pruned.
fn plan<'a>(who: &Who, view: &'a View, logs: Vec<Keys>, prune: bool) -> Result<Vec<Step<'a>>> {
    let mut wanted = BTreeMap::new();
    for keys in logs {
        let (name, settings) = named_settings(who, keys)?;
        if wanted.insert(name.clone(), settings).is_some() {
            return Err(Error::invalid(format!("the log {name} is listed twice; keep one")));
        }
    }
    let mut steps = Vec::new();
    for log in who.logs(view) {
        match wanted.remove(&log.name) {
            Some(new) if new != log.settings => {
                steps.push(Step::Change(log, differences(&log.settings, &new)))
            }
            None if prune => steps.push(Step::Remove(log)),
            _ => {}
        }
    }
    steps.extend(wanted.into_iter().map(|(name, settings)| Step::Add(name, settings.into())));
    Ok(steps)
}

pub fn apply(call: &Call) -> Result<Value> {
    let (request, view): (Request, _) = (call.body()?, call.app.catalog.fresh_view());
    let steps = plan(call.who(), &view, request.logs, request.prune)?;
    let changes: Vec<Value> = steps.iter().map(Step::describe).collect();
    for (done, step) in steps.into_iter().enumerate().filter(|_| !request.dry_run) {
        let outcome = match step {
            Step::Add(name, settings) => logs::add_log(call, &name, *settings).map(drop),
            Step::Change(log, changes) => logs::change_log(call, log, &changes).map(drop),
            Step::Remove(log) => logs::remove_log(call, &log.name, false),
        };
        outcome.map_err(|mut error| {
            error.message +=
                &format!(" ({done} of {} changes were made; apply again for the rest)", changes.len());
            error
        })?;
    }
    Ok(json!({ "changes": changes }))
}

#[cfg(test)]
mod tests {
    use logweir_catalog::Role;

    use super::*;
    use crate::samples::{view, who};

    fn changes(logs: Value, prune: bool) -> Result<Value> {
        let (view, logs) = (view(), serde_json::from_value(logs).unwrap());
        Ok(plan(&who(Role::Admin, &["shop"]), &view, logs, prune)?.iter().map(Step::describe).collect())
    }

    #[test]
    fn only_differences_within_the_callers_projects_are_planned() {
        let mut same =
            json!({ "name": "shop/app", "paths": ["/var/log/shop/app"], "agents": { "name": "shop" } });
        assert_eq!(changes(json!([same]), false), Ok(json!([])));
        same["retain"] = "7d".into();
        let planned = json!([
            { "log": "shop/access", "action": "remove", "keys": [] },
            { "log": "shop/app", "action": "change", "keys": ["retain"] },
            { "log": "shop/new", "action": "add", "keys": ["format"] },
        ]);
        assert_eq!(changes(json!([{ "name": "shop/new", "format": "access" }, same]), true), Ok(planned));
    }

    #[test]
    fn one_bad_log_stops_all_of_them() {
        let refusal = |log| changes(json!([{ "name": "shop/a" }, log]), false).unwrap_err().message;
        assert!(refusal(json!({ "name": "shop/a" })).contains("twice"));
        assert!(
            refusal(json!({ "name": "shop/b", "retian": "1d" })).starts_with("log shop/b: unknown setting")
        );
        assert!(refusal(json!({ "name": "shop/b", "mask": ["("] })).contains("bad --mask"));
        assert!(refusal(json!({ "name": "bank/b" })).contains("only of shop"));
        assert!(refusal(json!({})).contains("no `name`"));
    }
}
