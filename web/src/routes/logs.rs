//! Adding, changing and removing logs, one at a time.

use logweir_model::{Log, LogName, LogSettings};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::access::Who;
use crate::call::Call;
use crate::error::{Error, Result};

pub type Keys = Map<String, Value>;

fn keys(settings: &LogSettings) -> Keys {
    match json!(settings) {
        Value::Object(keys) => keys,
        _ => unreachable!("settings serialise as an object"),
    }
}

/// The keys of `new` whose values are not those of `old`.
pub fn differences(old: &LogSettings, new: &LogSettings) -> Keys {
    let old = keys(old);
    keys(new).into_iter().filter(|(key, value)| old.get(key) != Some(value)).collect()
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
    keys.retain(|key, value| key != "id" && (key != "project" || *value != name.project));
    let settings = LogSettings::default().with(&keys).and_then(|settings| {
        logweir_catalog::check_settings(&settings)?;
        Ok(settings)
    });
    let settings = settings.map_err(|invalid| Error::invalid(format!("log {name}: {invalid}")))?;
    Ok((name, settings))
}

pub fn add_log(call: &Call, name: &LogName, settings: LogSettings) -> Result<Log> {
    let log = call.app.catalog.add_log(name, settings)?;
    call.audit(
        "add log",
        &name.to_string(),
        &json!(differences(&LogSettings::default(), &log.settings)).to_string(),
    );
    Ok(log)
}

pub fn change_log(call: &Call, old: &Log, changes: &Keys) -> Result<Log> {
    let log = call.app.catalog.change_log(&old.name, |settings| settings.with(changes))?;
    call.audit(
        "change log",
        &log.name.to_string(),
        &json!(differences(&old.settings, &log.settings)).to_string(),
    );
    Ok(log)
}

pub fn remove_log(call: &Call, name: &LogName, purge: bool) -> Result<()> {
    call.app.catalog.remove_log(name, purge)?;
    call.audit("remove log", &name.to_string(), if purge { "with its data" } else { "" });
    Ok(())
}

pub fn list(call: &Call) -> Result<Value> {
    Ok(json!({ "logs": call.who().logs(&call.app.catalog.fresh_view()).map(describe).collect::<Value>() }))
}

pub fn get(call: &Call) -> Result<Value> {
    call.who().log(&call.app.catalog.fresh_view(), &call.name).map(describe)
}

pub fn add(call: &Call) -> Result<Value> {
    let (name, settings) = named_settings(call.who(), call.body()?)?;
    Ok(describe(&add_log(call, &name, settings)?))
}

pub fn change(call: &Call) -> Result<Value> {
    let (log, mut changes): (_, Keys) = (call.log(&call.name)?, call.body()?);
    let listed = describe(&log);
    changes.retain(|key, value| !matches!(key.as_str(), "name" | "project" | "id") || *value != listed[key]);
    Ok(describe(&change_log(call, &log, &changes)?))
}

pub fn remove(call: &Call) -> Result<Value> {
    #[derive(Deserialize)]
    struct Request {
        #[serde(default)]
        purge: bool,
    }
    let request: Request = call.parameters()?;
    let name = call.app.look_up(|view| Ok(call.who().readable(view, &call.name)?.name.clone()))?;
    remove_log(call, &name, request.purge).map(|()| json!({}))
}

pub fn reindex(call: &Call) -> Result<Value> {
    let log = call.log(&call.name)?;
    let done = call.app.ask_about(log.id, |peer| peer.reindex(log.id));
    call.app.totals.distrust(log.id);
    let (parts, events) =
        done?.iter().fold((0, 0), |sum, (_, done)| (sum.0 + done.parts, sum.1 + done.events));
    call.audit("reindex log", &log.name.to_string(), &format!("{events} events"));
    Ok(json!({ "parts": parts, "events": events }))
}
