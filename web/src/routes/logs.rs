//! Adding, changing and removing logs, one at a time.

use logweir_model::{Log, LogName, LogSettings};
use serde::Deserialize;
use serde_json::{Value, json};

use super::changes::{self, Keys, Step, keys};
use super::loss;
use crate::access::Who;
use crate::call::Call;
use crate::error::{Error, Result};

#[derive(Deserialize)]
struct Options {
    #[serde(default)]
    dry_run: bool,
    #[serde(default)]
    purge: bool,
}

fn describe(log: &Log) -> Value {
    let identity =
        [("name", log.name.to_string()), ("project", log.name.project.clone()), ("id", log.id.to_string())];
    identity
        .into_iter()
        .map(|(key, value)| (key.to_owned(), value.into()))
        .chain(keys(&log.settings))
        .collect()
}

/// Reads a log as [`describe`] writes it, so that what was listed can be sent back.
pub fn named_settings(who: &Who, mut keys: Keys) -> Result<(LogName, LogSettings)> {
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

pub fn list(call: &Call) -> Result<Value> {
    Ok(json!({ "logs": call.who().logs(&call.app.catalog.fresh_view()).map(describe).collect::<Value>() }))
}

pub fn get(call: &Call) -> Result<Value> {
    call.who().log(&call.app.catalog.fresh_view(), &call.name).map(describe)
}

pub fn add(call: &Call) -> Result<Value> {
    let (name, settings) = named_settings(call.who(), call.body()?)?;
    Ok(describe(&changes::add_log(call, name, settings)?))
}

pub fn change(call: &Call) -> Result<Value> {
    let (log, mut keys): (_, Keys) = (call.log(&call.name)?, call.body()?);
    let listed = describe(&log);
    keys.remove("warnings");
    keys.retain(|key, value| !matches!(key.as_str(), "name" | "project" | "id") || *value != listed[key]);
    logweir_catalog::check_settings(&log.settings.with(&keys)?)?;
    let step = Step::Change(&log, keys);
    match call.parameters::<Options>()?.dry_run {
        true => changes::foresee(&call.app, &[step]),
        false => Ok(describe(&changes::make_one(call, step)?)),
    }
}

pub fn remove(call: &Call) -> Result<Value> {
    let Options { dry_run, purge } = call.parameters()?;
    let log = call.app.look_up(|view| call.who().readable(view, &call.name).cloned())?;
    let step = Step::Remove { log: &log, purge };
    if dry_run {
        changes::foresee(&call.app, &[step])
    } else {
        changes::make_one(call, step).map(|_| json!({}))
    }
}

pub fn reindex(call: &Call) -> Result<Value> {
    let log = call.log(&call.name)?;
    let altered = loss::of_reindex(&*call.app.events, &log)?;
    if call.parameters::<Options>()?.dry_run {
        let mut change = json!({ "log": log.name, "action": "reindex", "keys": [], "values": {} });
        if altered.events > 0 {
            change["alters"] = json!(altered);
        }
        return Ok(json!({ "changes": [change] }));
    }
    let done = call.app.ask_about(log.id, |peer| peer.reindex(log.id));
    call.app.totals.distrust(log.id);
    let (mut parts, mut events) = (0, 0);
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
    Ok(json!({ "parts": parts, "events": events }))
}
