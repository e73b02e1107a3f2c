//! `logweir logs`.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Subcommand;
use logweir_model::LogName;
use serde_json::{Value, json};

use super::catalog;
use super::changes::{self, Caution};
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
        caution: Caution,
        #[command(flatten)]
        settings: SettingFlags,
    },
    /// Stop collecting a log for now
    Pause { log: LogName },
    /// Go on collecting a log from where it was paused
    Resume { log: LogName },
    /// Apply a log's present format, indexes, masks and drops to what is already stored
    Reindex {
        log: LogName,
        #[command(flatten)]
        caution: Caution,
    },
    /// Remove a log
    Remove {
        log: LogName,
        /// Delete its data at once
        #[arg(long)]
        purge: bool,
        #[command(flatten)]
        caution: Caution,
    },
    /// Print all logs' settings as TOML
    Export,
    /// Add and change logs to match a file from `logs export`
    Apply {
        /// A TOML file, or - for standard input
        file: PathBuf,
        #[command(flatten)]
        caution: Caution,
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
            Logs::Set { log, unset, caution, settings } => {
                let changes = settings.changes(unset)?.into();
                let send = |dry_run| api.patch(&with_dry_run(address(log), dry_run), &changes);
                let Some(answer) = caution.run(out, send)? else { return Ok(()) };
                (answer, format!("changed log {log}"))
            }
            Logs::Pause { log } => (change(log, json!({"paused": true}))?, format!("paused log {log}")),
            Logs::Resume { log } => (change(log, json!({"paused": false}))?, format!("resumed log {log}")),
            Logs::Reindex { log, caution } => {
                let send = |dry_run| {
                    let _waiting = progress::waiting("reindexing");
                    api.post(&with_dry_run(address(log).join("reindex"), dry_run), &json!({}))
                };
                let Some(answer) = caution.run(out, send)? else { return Ok(()) };
                let done = format!("reindexed log {log}: {} events", answer["events"]);
                (answer, done)
            }
            Logs::Remove { log, purge, caution } => {
                let send = |dry_run| api.delete(&with_dry_run(address(log).with("purge", purge), dry_run));
                let Some(mut answer) = caution.run(out, send)? else { return Ok(()) };
                answer["name"] = json!(log);
                let kept =
                    if *purge { "" } else { "; its data is kept until it expires, unless you add --purge" };
                (answer, format!("removed log {log}{kept}"))
            }
            Logs::Show { log } => {
                let answer = api.get(&address(log))?;
                let description = describe(&answer);
                (answer, description)
            }
            Logs::List => return list(api, out),
            Logs::Export if out.json => return list(api, out),
            Logs::Export => return out.bytes(catalog::to_toml(&all(api)?)?.as_bytes()),
            Logs::Apply { file, caution, prune } => return apply(api, file, caution, *prune, out),
        };
        out.either(&answer, done)?;
        out.warnings(&answer)
    }
}

/// An older server knows no such parameter, so it is sent only when it is needed.
fn with_dry_run(address: Address, dry_run: bool) -> Address {
    address.maybe("dry_run", dry_run.then_some(true))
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

fn apply(api: &Api, file: &Path, caution: &Caution, prune: bool, out: &mut Output) -> Result<()> {
    let read = || {
        let mut text = String::new();
        let mut source = input::open(file)?.take(CATALOG_BYTES_MAX);
        source.read_to_string(&mut text)?;
        ensure!(source.limit() > 0, "it is over {} MiB", CATALOG_BYTES_MAX >> 20);
        catalog::from_toml(&text)
    };
    let logs = read()
        .with_context(|| format!("cannot apply {} (`logweir logs export` shows the form)", file.display()))?;
    let send = |dry_run| {
        api.post(&Address::new("apply"), &json!({"logs": logs, "dry_run": dry_run, "prune": prune}))
    };
    let Some(answer) = caution.run(out, send)? else { return Ok(()) };
    changes::print(&answer, out)?;
    out.warnings(&answer)
}
