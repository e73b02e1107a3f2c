//! Showing what changes to logs would do, and asking before one that deletes.

use anyhow::{Result, bail};
use clap::Args;
use logweir_api::WithWarnings;
use logweir_api::logs::{Action, Amount, Change, DryRunOr, ValueChange};
use logweir_model::units::Size;
use serde_json::Value;

use crate::output::Column::Plain;
use crate::output::{Output, inert, items, text, with};
use crate::prompt;

#[derive(Debug, Args)]
pub struct Caution {
    /// Print the changes and what they would delete, and make none
    #[arg(long)]
    dry_run: bool,
    /// Do not ask on a terminal before stored lines are deleted
    #[arg(long, short)]
    yes: bool,
}

impl Caution {
    /// `send` is told whether to make a dry run. This gives its answer, unless a dry run was all that was wanted.
    pub fn run<T>(
        &self,
        out: &mut Output,
        send: impl Fn(bool) -> Result<WithWarnings<DryRunOr<T>>>,
    ) -> Result<Option<WithWarnings<T>>> {
        let dry_run = || match send(true)? {
            WithWarnings { reply: DryRunOr::DryRun(planned), warnings } => Ok((planned.changes, warnings)),
            _ => {
                bail!("the server took a dry run for the change itself; see `logweir audit`")
            }
        };
        if self.dry_run {
            let (changes, warnings) = dry_run()?;
            print(&changes, out)?;
            out.warnings(&warnings)?;
            losses(&changes).into_iter().try_for_each(|loss| out.notice(loss))?;
            return out.notice("this was a dry run: nothing was changed").map(|()| None);
        }
        if !self.yes && prompt::is_interactive() {
            let losses = match dry_run() {
                Ok((changes, _)) => losses(&changes),
                Err(error) if is_unknown_parameter(&error) => {
                    vec!["the server is older, and cannot tell whether this would delete stored lines".into()]
                }
                Err(error) => return Err(error),
            };
            if !losses.is_empty() {
                losses.into_iter().try_for_each(|loss| out.notice(loss))?;
                prompt::confirm()?;
            }
        }
        match send(false)? {
            WithWarnings { reply: DryRunOr::Done(reply), warnings } => {
                Ok(Some(WithWarnings { reply, warnings }))
            }
            _ => bail!("the server took the change for a dry run, and made none"),
        }
    }
}

fn is_unknown_parameter(error: &anyhow::Error) -> bool {
    error.to_string().starts_with("unknown parameter \"dry_run\"")
}

fn losses(changes: &[Change]) -> Vec<String> {
    let loss = |change: &Change| {
        let (verb, Amount { events, bytes }) = match change.deletes {
            Some(amount) => ("delete", amount),
            None => ("apply new masks or drops for good to", change.alters?),
        };
        let plural = if events == 1 { "" } else { "s" };
        let size = Size(bytes).rounded();
        Some(format!("this would {verb} {events} event{plural} ({size}) of log {}", inert(&change.log)))
    };
    changes.iter().filter_map(loss).collect()
}

/// A row for each log, with the old and new values of its settings.
pub fn print(changes: &[Change], out: &mut Output) -> Result<()> {
    let columns = ["action", "log", "keys", "values"].map(Plain);
    match changes {
        [] => out.notice("nothing to change"),
        _ if out.json => out.list(&columns, changes),
        _ => out.list(&columns, changes.iter().map(row)),
    }
}

fn row(change: &Change) -> impl serde::Serialize {
    let name =
        change.kind.as_ref().map_or_else(|| change.log.clone(), |kind| format!("{kind} {}", change.log));
    with(&with(change, "values", values(change)), "log", name)
}

fn values(change: &Change) -> String {
    let value = |key: &String| {
        let ValueChange { old, new } = change.values.get(key)?;
        Some(match change.action {
            Action::Add => format!("{key}: {}", shown(new)),
            _ => format!("{key}: {} -> {}", shown(old), shown(new)),
        })
    };
    Vec::from_iter(change.keys.iter().filter_map(value)).join("; ")
}

fn shown(value: &Value) -> String {
    match (text(value).as_str(), items(value)) {
        ("-", _) => "(none)".into(),
        // Globs and patterns hold commas.
        (_, [_, _, ..]) => value.to_string(),
        (text, _) => text.into(),
    }
}
