//! `logweir logs`.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Subcommand;
use logweir_model::LogName;
use serde_json::{Value, json};

use super::catalog;
use super::settings::{Changes, SettingFlags};
use crate::api::{Address, Api};
use crate::input;
use crate::output::Column::Plain;
use crate::output::{Output, items, progress, text};

/// Room for tens of thousands of logs.
const CATALOG_BYTES_MAX: u64 = 16 << 20;

#[derive(Debug, Subcommand)]
pub enum Logs {
    /// Start collecting files as a log
    #[command(mut_arg("paths", |arg| arg.required(true)), override_usage = "logweir logs add <LOG> --path <GLOB>... [OPTIONS]")]
    Add {
        /// NAME or PROJECT/NAME
        log: LogName,
        #[command(flatten)]
        settings: SettingFlags,
    },
    /// List logs
    List,
    /// Print a log's settings
    Show { log: LogName },
    /// Change a log's settings; a list that is given replaces the old one
    Set {
        log: LogName,
        /// Return a setting, such as mask or max-size, to its default
        #[arg(long, value_name = "SETTING", value_delimiter = ',')]
        unset: Vec<String>,
        #[command(flatten)]
        settings: SettingFlags,
    },
    /// Stop collecting a log for now
    Pause { log: LogName },
    /// Go on collecting a log from where it was paused
    Resume { log: LogName },
    /// Apply a log's present format and indexes to what is already stored
    Reindex { log: LogName },
    /// Remove a log
    Remove {
        log: LogName,
        /// Delete its data at once
        #[arg(long)]
        purge: bool,
    },
    /// Print all logs' settings as TOML
    Export,
    /// Add and change logs to match a file from `logs export`
    Apply {
        /// A TOML file, or - for standard input
        file: PathBuf,
        /// Print the changes, and make none
        #[arg(long)]
        dry_run: bool,
        /// Also remove the logs that the file does not list
        #[arg(long)]
        prune: bool,
    },
}

pub fn address(log: &LogName) -> Address {
    Address::new("logs").join(log)
}

pub fn add(api: &Api, log: &LogName, mut settings: Changes) -> Result<Value> {
    settings.insert("name".into(), log.to_string().into());
    api.post(&Address::new("logs"), &settings.into())
}

impl Logs {
    pub(super) fn run(self, api: &Api, out: &mut Output) -> Result<()> {
        let change = |log, changes| api.patch(&address(log), &changes);
        let (answer, done) = match &self {
            Logs::Add { log, settings } => (add(api, log, settings.given()?)?, format!("added log {log}")),
            Logs::Set { log, unset, settings } => {
                (change(log, settings.changes(unset)?.into())?, format!("changed log {log}"))
            }
            Logs::Pause { log } => (change(log, json!({"paused": true}))?, format!("paused log {log}")),
            Logs::Resume { log } => (change(log, json!({"paused": false}))?, format!("resumed log {log}")),
            Logs::Reindex { log } => {
                let _waiting = progress::waiting("reindexing");
                let answer = api.post(&address(log).join("reindex"), &json!({}))?;
                let done = format!("reindexed log {log}: {} events", answer["events"]);
                (answer, done)
            }
            Logs::Remove { log, purge } => {
                api.delete(&address(log).with("purge", purge))?;
                let kept =
                    if *purge { "" } else { "; its data is kept until it expires, unless you add --purge" };
                (json!({"name": log}), format!("removed log {log}{kept}"))
            }
            Logs::Show { log } => {
                let answer = api.get(&address(log))?;
                let description = describe(&answer);
                (answer, description)
            }
            Logs::List => return list(api, out),
            Logs::Export if out.json => return list(api, out),
            Logs::Export => return out.bytes(catalog::to_toml(&all(api)?)?.as_bytes()),
            Logs::Apply { file, dry_run, prune } => return apply(api, file, *dry_run, *prune, out),
        };
        out.either(&answer, done)
    }
}

fn all(api: &Api) -> Result<Vec<Value>> {
    Ok(items(&api.get(&Address::new("logs"))?["logs"]).to_vec())
}

fn list(api: &Api, out: &mut Output) -> Result<()> {
    let mut logs = all(api)?;
    for log in logs.iter_mut().filter(|log| !out.json && log.is_object() && log["format"].is_null()) {
        let implied = [("pattern", "pattern"), ("log_format", "access")]
            .into_iter()
            .find(|(key, _)| log[key].is_string());
        log["format"] = implied.map_or("auto", |(_, format)| format).into();
    }
    out.list(&["name", "format", "retain", "max_size", "paused", "agents", "paths"].map(Plain), &logs)
}

/// A line for each setting, and for each item of a list, since globs and patterns hold commas.
fn describe(log: &Value) -> String {
    let mut lines = Vec::new();
    for (key, value) in log.as_object().into_iter().flatten() {
        let values = if items(value).is_empty() { std::slice::from_ref(value) } else { items(value) };
        lines.extend(values.iter().map(|value| format!("{key:16} {}", text(value))));
    }
    lines.join("\n")
}

fn apply(api: &Api, file: &Path, dry_run: bool, prune: bool, out: &mut Output) -> Result<()> {
    let read = || {
        let mut text = String::new();
        let mut source = input::open(file)?.take(CATALOG_BYTES_MAX);
        source.read_to_string(&mut text)?;
        ensure!(source.limit() > 0, "it is over {} MiB", CATALOG_BYTES_MAX >> 20);
        catalog::from_toml(&text)
    };
    let logs = read()
        .with_context(|| format!("cannot apply {} (`logweir logs export` shows the form)", file.display()))?;
    let answer =
        api.post(&Address::new("apply"), &json!({"logs": logs, "dry_run": dry_run, "prune": prune}))?;
    match items(&answer["changes"]) {
        [] => out.notice("nothing to change"),
        changes => {
            out.list(&["action", "log", "keys"].map(Plain), changes)?;
            if dry_run { out.notice("this was a dry run: nothing was changed") } else { Ok(()) }
        }
    }
}
