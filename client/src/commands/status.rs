//! `logweir status`.

use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use logweir_api::WithWarnings;
use logweir_api::health::{self, LogStatus, STATUS, StatusRequest};
use logweir_model::units::Span;
use serde_json::{Map, Value, json};

use super::{agents, masters};
use crate::api::{Api, Call};
use crate::output::Column::{self, Bytes, Plain, Time};
use crate::output::{Output, inert, progress, say, to_map, unless_closed, with};

const LOG_COLUMNS: &[Column] = &[
    Plain("log"),
    Plain("events"),
    Plain("unparsed"),
    Plain("gaps"),
    Bytes("raw_bytes"),
    Bytes("stored_bytes"),
    Plain("paused"),
    Plain("held"),
    Plain("read_as"),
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

const SENDER_COLUMNS: &[Column] =
    &[Plain("log"), Plain("sender"), Plain("protocol"), Time("last_seen"), Plain("lines"), Plain("refusals")];

#[derive(Debug, Args)]
pub struct Status {
    /// Show only this log, or those that match a glob, with their agents
    log: Option<String>,
    /// Show only this agent, with its logs and files
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Show only what is wrong
    #[arg(long)]
    trouble: bool,
    /// Return once all that was written before now, on connected agents, is searchable
    #[arg(long)]
    wait: bool,
    /// How long --wait may take [default: 5m]
    #[arg(long, value_name = "SPAN", requires = "wait")]
    timeout: Option<Span>,
    /// Fail on lag, new gaps, damage, silent agents, unreadable paths and logs without an agent
    #[arg(long)]
    check: bool,
    /// Print one JSON object a line; its `kind` is file, log, agent, sender, master, trouble or warning
    #[arg(long)]
    json: bool,
}

impl Status {
    pub(super) fn run(self, api: &Api, out: &mut Output) -> Result<ExitCode> {
        out.json = self.json;
        let timeout =
            self.timeout.map_or(StatusRequest::default().timeout, |timeout| timeout.0.div_ceil(1000));
        let waiting = self.wait.then(|| progress::waiting("waiting until everything is searchable"));
        let (log, agent) = (self.log.unwrap_or_default(), self.agent.unwrap_or_default());
        let request = StatusRequest { wait: self.wait, timeout, log, agent };
        let WithWarnings { reply: mut status, warnings } = api.ask(Call::to(&STATUS).parameters(&request))?;
        drop(waiting);
        if self.trouble {
            status = health::Status {
                masters: Vec::new(),
                agents: Vec::new(),
                logs: Vec::new(),
                files: Vec::new(),
                senders: Vec::new(),
                ..status
            };
        }
        let printed = match (self.json, self.trouble) {
            (true, _) => out.list(&[], objects(&status, &warnings)),
            (false, true) => {
                status.trouble.iter().try_for_each(|trouble| out.line(inert(trouble).as_bytes()))
            }
            (false, false) => print_tables(&status, out),
        };
        // A closed pipe must not turn a failed check into a success.
        unless_closed(printed.and_then(|()| out.flush()))?;
        warnings.iter().for_each(|warning| say(format_args!("warning: {}", inert(warning))));
        if !self.trouble {
            status.trouble.iter().for_each(|trouble| say(format_args!("trouble: {}", inert(trouble))));
        }
        Ok(if self.check && !status.trouble.is_empty() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }
}

fn objects(status: &health::Status, warnings: &[String]) -> Vec<Map<String, Value>> {
    let mut objects = Vec::new();
    objects.extend(status.files.iter().map(|file| with(file, "kind", "file")));
    objects.extend(status.logs.iter().map(|log| with(log, "kind", "log")));
    objects.extend(status.agents.iter().map(|agent| with(agent, "kind", "agent")));
    objects.extend(status.senders.iter().map(|sender| with(sender, "kind", "sender")));
    objects.extend(status.masters.iter().map(|master| with(master, "kind", "master")));
    for (kind, lines) in [("trouble", &status.trouble[..]), ("warning", warnings)] {
        objects.extend(lines.iter().map(|line| to_map(&json!({"kind": kind, kind: line}))));
    }
    objects
}

fn print_tables(status: &health::Status, out: &mut Output) -> Result<()> {
    masters::list(&status.masters, out)?;
    if !status.agents.is_empty() {
        out.line("")?;
        agents::list(&status.agents, out)?;
    }
    if !status.logs.is_empty() {
        let row = |log: &LogStatus| {
            with(
                &with(log, "log", &*log.sizes.name),
                "unparsed",
                unparsed_share(log.sizes.unparsed, log.sizes.events),
            )
        };
        out.line("")?;
        out.list(LOG_COLUMNS, status.logs.iter().map(row))?;
    }
    if !status.files.is_empty() {
        out.line("")?;
        out.list(FILE_COLUMNS, &status.files)?;
    }
    if !status.senders.is_empty() {
        out.line("")?;
        out.list(SENDER_COLUMNS, status.senders.iter().map(|sender| with(sender, "sender", &*sender.name)))?;
    }
    Ok(())
}

fn unparsed_share(unparsed: u64, events: u64) -> String {
    match unparsed == 0 || events == 0 {
        true => "0%".into(),
        false => format!("{:.1}% ({unparsed})", unparsed as f64 * 100.0 / events as f64),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_has_an_object_for_each_thing_and_says_its_kind() {
        let master = json!({"name": "a", "address": "a", "up": true, "error": null, "spool_bytes": 1, "id": "1", "state": "up", "agents": 0});
        let status = json!({"masters": [master], "files": [], "logs": [], "agents": [], "trouble": ["x"]});
        assert_eq!(
            json!(objects(&serde_json::from_value(status).unwrap(), &["y".into()])),
            json!([with(&master, "kind", "master"), {"kind": "trouble", "trouble": "x"}, {"kind": "warning", "warning": "y"}])
        );
    }

    #[test]
    fn a_few_unparsed_events_do_not_round_away() {
        assert_eq!(unparsed_share(1, 10_000), "0.0% (1)");
        assert_eq!(unparsed_share(0, 0), "0%");
    }
}
