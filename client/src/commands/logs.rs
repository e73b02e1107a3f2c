//! `logweir logs`.

use std::collections::HashMap;
use std::fmt::{self, Display};
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Subcommand;
use logweir_api::WithWarnings;
use logweir_api::health::{OVERVIEW, OverviewRequest};
use logweir_api::logs::{self, ApplyRequest, DryRunOption, DryRunOr, Log, RemoveRequest};
use logweir_api::settings::{NamedSettings, SettingChanges, SettingMap};
use logweir_model::{Invalid, LogName, RuleName};

use super::catalog;
use super::changes::{self, Caution};
use super::settings::SettingFlags;
use crate::api::{Api, Call};
use crate::input;
use crate::output::Column::Plain;
use crate::output::{Output, items, progress, text, to_map, with};

/// Room for tens of thousands of logs.
const CATALOG_BYTES_MAX: u64 = 16 << 20;

/// A log's or a rule's.
#[derive(Clone, Debug)]
pub struct Name(String);

impl std::str::FromStr for Name {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Name, Invalid> {
        Ok(Name(if RuleName::is_meant(text) {
            text.parse::<RuleName>()?.into()
        } else {
            text.parse::<LogName>()?.into()
        }))
    }
}

impl Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Name {
    fn with_kind(&self) -> String {
        format!("{} {self}", if RuleName::is_meant(&self.0) { "rule" } else { "log" })
    }
}

#[derive(Debug, Subcommand)]
pub enum Logs {
    /// Start collecting files or the journal as a log
    #[command(
        mut_arg("paths", |arg| arg.required_unless_present("journal")),
        override_usage = "logweir logs add <LOG> --path <GLOB>... [OPTIONS]\n       logweir logs add <LOG> --journal [OPTIONS]"
    )]
    Add {
        /// NAME or PROJECT/NAME. With a placeholder that its paths have too, as in '{namespace}/pods', it is a rule that
        /// adds a log for each value
        log: Name,
        #[command(flatten)]
        settings: SettingFlags,
    },
    /// List logs
    List,
    /// Print a log's settings
    Show { log: Name },
    /// Change a log's settings; a list that is given replaces the old one
    Set {
        log: Name,
        /// Return a setting, such as mask or max-size, to its default
        #[arg(long, value_name = "SETTING", value_delimiter = ',')]
        unset: Vec<String>,
        #[command(flatten)]
        caution: Caution,
        #[command(flatten)]
        settings: SettingFlags,
    },
    /// Stop collecting a log for now
    Pause { log: Name },
    /// Go on collecting a log from where it was paused
    Resume { log: Name },
    /// Apply a log's present format, indexes, masks and drops to what is already stored
    Reindex {
        log: LogName,
        #[command(flatten)]
        caution: Caution,
    },
    /// Remove a log
    Remove {
        log: Name,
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

pub fn add(api: &Api, log: &impl Display, settings: SettingMap) -> Result<WithWarnings<Log>> {
    api.ask(Call::to(&logs::ADD).body(&NamedSettings::new(&log.to_string(), settings)))
}

impl Logs {
    pub(super) fn run(self, api: &Api, out: &mut Output) -> Result<()> {
        match self {
            Logs::Add { log, settings } => {
                out.answer(&add(api, &log, settings.given()?)?, format!("added {}", log.with_kind()))
            }
            Logs::Set { log, unset, caution, settings } => {
                let changes = SettingChanges(settings.changes(&unset)?);
                let Some(answer) = caution.run(out, |dry_run| change(api, &log, &changes, dry_run))? else {
                    return Ok(());
                };
                out.answer(&answer, format!("changed {}", log.with_kind()))
            }
            Logs::Pause { log } => {
                out.answer(&set_paused(api, &log, true)?, format!("paused {}", log.with_kind()))
            }
            Logs::Resume { log } => {
                out.answer(&set_paused(api, &log, false)?, format!("resumed {}", log.with_kind()))
            }
            Logs::Reindex { log, caution } => {
                let send = |dry_run| {
                    let _waiting = progress::waiting("reindexing");
                    api.ask(Call::to(&logs::REINDEX).named(&log).parameters(&DryRunOption { dry_run }))
                };
                let Some(answer) = caution.run(out, send)? else { return Ok(()) };
                out.answer(&answer, format!("reindexed log {log}: {} events", answer.reply.events))
            }
            Logs::Remove { log, purge, caution } => {
                let send = |dry_run| {
                    api.ask(Call::to(&logs::REMOVE).named(&log).parameters(&RemoveRequest {
                        purge,
                        dry_run,
                        ..RemoveRequest::default()
                    }))
                };
                let Some(WithWarnings { reply, warnings }) = caution.run(out, send)? else { return Ok(()) };
                let answer = WithWarnings { reply: with(&reply, "name", log.to_string()), warnings };
                let kept =
                    if purge { "" } else { "; its data is kept until it expires, unless you add --purge" };
                out.answer(&answer, format!("removed {}{kept}", log.with_kind()))
            }
            Logs::Show { log } => {
                let answer = api.ask(Call::to(&logs::GET).named(&log))?;
                out.answer(&answer, describe(&answer.reply))
            }
            Logs::List => list(api, out),
            Logs::Export if out.json => out.list(&[], &all(api)?),
            Logs::Export => out.bytes(catalog::export(api, &all(api)?)?.as_bytes()),
            Logs::Apply { file, caution, prune } => apply(api, &file, &caution, prune, out),
        }
    }
}

fn change(
    api: &Api,
    log: &Name,
    changes: &SettingChanges,
    dry_run: bool,
) -> Result<WithWarnings<DryRunOr<Log>>> {
    api.ask(Call::to(&logs::CHANGE).named(log).parameters(&DryRunOption { dry_run }).body(changes))
}

fn set_paused(api: &Api, log: &Name, paused: bool) -> Result<WithWarnings<DryRunOr<Log>>> {
    change(api, log, &SettingChanges(SettingMap::from_iter([("paused".into(), paused.into())])), false)
}

/// The logs, and then the rules.
fn all(api: &Api) -> Result<Vec<Log>> {
    let list = api.ask(Call::to(&logs::LIST))?.reply;
    Ok([list.logs, list.rules].concat())
}

fn list(api: &Api, out: &mut Output) -> Result<()> {
    let mut logs = all(api)?;
    for options in logs.iter_mut().filter(|_| !out.json).map(|log| &mut log.settings.reading.options) {
        let implied = match (&options.pattern, &options.log_format) {
            (Some(_), _) => "pattern",
            (_, Some(_)) => "access",
            _ => "auto",
        };
        options.format.get_or_insert_with(|| implied.into());
    }
    for settings in
        logs.iter_mut().map(|log| &mut log.settings).filter(|settings| settings.journal && !out.json)
    {
        settings.paths.push(format!(
            "(journal{})",
            String::from_iter(settings.units.iter().map(|unit| format!(" {unit}")))
        ));
    }
    let overview = api.ask(Call::to(&OVERVIEW).parameters(&OverviewRequest { compact: true }));
    // The first release knows no `compact`.
    let sizes =
        overview.map(|overview| overview.reply.logs).unwrap_or_default().into_iter().map(|log| log.sizes);
    let read_as = HashMap::<_, _>::from_iter(sizes.map(|sizes| (sizes.name, sizes.read_as)));
    let row = |log: &Log| with(log, "read_as", read_as.get(&log.name).cloned().flatten());
    let columns = ["name", "format", "retain", "max_size", "paused", "agents", "paths", "read_as"].map(Plain);
    out.list(&columns, logs.iter().map(row))
}

/// A line for each setting, and for each item of a list, since globs and patterns hold commas.
fn describe(log: &Log) -> String {
    let mut lines = Vec::new();
    for (key, value) in &to_map(log) {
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
    let listed = read()
        .with_context(|| format!("cannot apply {} (`logweir logs export` shows the form)", file.display()))?;
    let send = |dry_run| {
        let request = ApplyRequest { dry_run, prune, ..listed.clone() };
        let WithWarnings { reply, warnings } = api.ask(Call::to(&logs::APPLY).body(&request))?;
        Ok(WithWarnings {
            reply: if dry_run { DryRunOr::DryRun(reply) } else { DryRunOr::Done(reply) },
            warnings,
        })
    };
    let Some(answer) = caution.run(out, send)? else { return Ok(()) };
    changes::print(&answer.reply.changes, out)?;
    out.warnings(&answer.warnings)
}
