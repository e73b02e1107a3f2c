//! `logweir status`.

use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use logweir_model::units::Span;
use serde_json::{Value, json};

use super::agents;
use crate::api::{Address, Api};
use crate::output::Column::{self, Bytes, Plain};
use crate::output::{Output, items, progress, say, text, unless_closed};

const MASTER_COLUMNS: &[Column] =
    &[Plain("master"), Plain("address"), Plain("up"), Bytes("spool_bytes"), Plain("error")];
const LOG_COLUMNS: &[Column] = &[
    Plain("log"),
    Plain("events"),
    Plain("unparsed"),
    Plain("gaps"),
    Bytes("raw_bytes"),
    Bytes("stored_bytes"),
    Plain("paused"),
    Plain("held"),
];
const FILE_COLUMNS: &[Column] = &[
    Plain("log"),
    Plain("agent"),
    Plain("file"),
    Bytes("size"),
    Bytes("sent"),
    Bytes("stored"),
    Bytes("lag"),
    Plain("gaps"),
    Plain("state"),
    Plain("reason"),
];

#[derive(Debug, Args)]
pub struct Status {
    /// Return once all that was written before now, on connected agents, is searchable
    #[arg(long)]
    wait: bool,
    /// How long --wait may take [default: 5m]
    #[arg(long, value_name = "SPAN", requires = "wait")]
    timeout: Option<Span>,
    /// Fail on lag, new gaps, damage, silent agents, unreadable paths and logs without an agent
    #[arg(long)]
    check: bool,
    /// Print one JSON object a line; its `kind` is file, log, agent, master, trouble or warning
    #[arg(long)]
    json: bool,
}

impl Status {
    pub(super) fn run(self, api: &Api, out: &mut Output) -> Result<ExitCode> {
        out.json = self.json;
        let seconds = self.timeout.map(|timeout| timeout.0.div_ceil(1000));
        let waiting = self.wait.then(|| progress::waiting("waiting until everything is searchable"));
        let status = api.get(&Address::new("status").with("wait", self.wait).maybe("timeout", seconds))?;
        drop(waiting);
        let printed = if self.json { out.list(&[], &objects(&status)) } else { print_tables(&status, out) };
        // A closed pipe must not turn a failed check into a success.
        unless_closed(printed.and_then(|()| out.flush()))?;
        items(&status["warnings"]).iter().for_each(|warning| say(format_args!("warning: {}", text(warning))));
        let troubles = items(&status["trouble"]);
        troubles.iter().for_each(|trouble| say(format_args!("trouble: {}", text(trouble))));
        Ok(if self.check && !troubles.is_empty() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }
}

fn objects(status: &Value) -> Vec<Value> {
    let mut objects = Vec::new();
    for kind in ["file", "log", "agent", "master"] {
        objects.extend(labelled(&status[format!("{kind}s")], "kind", |_| kind.into()));
    }
    objects.extend(
        items(&status["trouble"]).iter().map(|trouble| json!({"kind": "trouble", "trouble": trouble})),
    );
    objects.extend(
        items(&status["warnings"]).iter().map(|warning| json!({"kind": "warning", "warning": warning})),
    );
    objects
}

/// The objects of `list`, each with `key` set.
fn labelled(list: &Value, key: &str, value: impl Fn(&Value) -> Value) -> Vec<Value> {
    let mut objects: Vec<Value> = items(list).iter().filter(|item| item.is_object()).cloned().collect();
    objects.iter_mut().for_each(|object| object[key] = value(object));
    objects
}

fn print_tables(status: &Value, out: &mut Output) -> Result<()> {
    let name = |object: &Value| object["name"].clone();
    out.list(MASTER_COLUMNS, &labelled(&status["masters"], "master", name))?;
    if let agents @ [_, ..] = items(&status["agents"]) {
        out.line("")?;
        agents::list(agents, out)?;
    }
    let logs = labelled(&labelled(&status["logs"], "log", name).into(), "unparsed", |log| {
        unparsed_share(log).into()
    });
    for (columns, rows) in [(LOG_COLUMNS, &logs[..]), (FILE_COLUMNS, items(&status["files"]))] {
        if !rows.is_empty() {
            out.line("")?;
            out.list(columns, rows)?;
        }
    }
    Ok(())
}

fn unparsed_share(log: &Value) -> String {
    match ["unparsed", "events"].map(|key| log[key].as_u64().unwrap_or(0)) {
        [0, _] | [_, 0] => "0%".into(),
        [unparsed, events] => format!("{:.1}% ({unparsed})", unparsed as f64 * 100.0 / events as f64),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_has_an_object_for_each_thing_and_says_its_kind() {
        let status = json!({"files": [{"lag": 1}], "logs": [{"name": "a"}], "agents": [], "trouble": ["x"]});
        assert_eq!(
            Value::from(objects(&status)),
            json!([{"kind": "file", "lag": 1}, {"kind": "log", "name": "a"}, {"kind": "trouble", "trouble": "x"}])
        );
    }

    #[test]
    fn a_few_unparsed_events_do_not_round_away() {
        assert_eq!(unparsed_share(&json!({"unparsed": 1, "events": 10_000})), "0.0% (1)");
        assert_eq!(unparsed_share(&json!({"unparsed": 0, "events": 0})), "0%");
    }
}
