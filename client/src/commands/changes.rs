//! Showing what changes to logs would do, and asking before one that deletes.

use anyhow::Result;
use clap::Args;
use logweir_model::units::Size;
use serde_json::{Value, json};

use crate::output::Column::Plain;
use crate::output::{Output, items, text};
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
    pub fn run(&self, out: &mut Output, send: impl Fn(bool) -> Result<Value>) -> Result<Option<Value>> {
        if self.dry_run {
            let foreseen = send(true)?;
            print(&foreseen, out)?;
            losses(&foreseen).into_iter().try_for_each(|loss| out.notice(loss))?;
            return out.notice("this was a dry run: nothing was changed").map(|()| None);
        }
        if !self.yes && prompt::is_interactive() {
            let losses = match send(true) {
                Ok(foreseen) => losses(&foreseen),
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
        send(false).map(Some)
    }
}

fn is_unknown_parameter(error: &anyhow::Error) -> bool {
    error.to_string().starts_with("unknown parameter \"dry_run\"")
}

fn losses(answer: &Value) -> Vec<String> {
    let loss = |change: &Value| {
        let kinds = [("deletes", "delete"), ("alters", "apply new masks or drops for good to")];
        let (key, verb) = kinds.into_iter().find(|(key, _)| change[key].is_object())?;
        let (events, size) = (&change[key]["events"], Size(change[key]["bytes"].as_u64()?).rounded());
        let plural = if events == 1 { "" } else { "s" };
        Some(format!("this would {verb} {events} event{plural} ({size}) of log {}", text(&change["log"])))
    };
    items(&answer["changes"]).iter().filter_map(loss).collect()
}

/// A row for each log, with the old and new values of its settings.
pub fn print(answer: &Value, out: &mut Output) -> Result<()> {
    let mut changes = items(&answer["changes"]).to_vec();
    for change in changes.iter_mut().filter(|change| !out.json && change.is_object()) {
        let value = |(key, value): (&String, &Value)| match change["action"] == "add" {
            true => format!("{key}: {}", shown(&value["new"])),
            false => format!("{key}: {} -> {}", shown(&value["old"]), shown(&value["new"])),
        };
        let values = Vec::from_iter(change["values"].as_object().into_iter().flatten().map(value));
        change["values"] = json!(values.join("; "));
    }
    match changes.is_empty() {
        true => out.notice("nothing to change"),
        false => out.list(&["action", "log", "keys", "values"].map(Plain), &changes),
    }
}

fn shown(value: &Value) -> String {
    match (text(value).as_str(), items(value)) {
        ("-", _) => "(none)".into(),
        // Globs and patterns hold commas.
        (_, [_, _, ..]) => value.to_string(),
        (text, _) => text.into(),
    }
}
