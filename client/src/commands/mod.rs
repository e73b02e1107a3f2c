//! The commands, and the way from each to its module.

mod agents;

use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, Subcommand};
use serde_json::Value;

use crate::api::Api;
use crate::output::{ClosedPipe, Output};
use crate::server::default_data_folder;

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Invite, list, revoke and move agents
    Agents(Group<agents::Agents>),
}

// A command whose subcommands all take `--json`.
#[derive(Debug, Args)]
pub struct Group<T: Subcommand> {
    #[command(subcommand)]
    action: T,
    /// Print one JSON object a line
    #[arg(long, global = true)]
    json: bool,
}

impl<T: Subcommand> Group<T> {
    fn open(self, out: &mut Output) -> T {
        out.json = self.json;
        self.action
    }
}

/// Runs a command. `data` is the folder that `--data` or `LOGWEIR_DATA` names.
pub fn run(command: Command, data: Option<&Path>) -> Result<ExitCode> {
    let data = data.map_or_else(default_data_folder, Path::to_owned);
    let mut out = Output::standard();
    match dispatch(command, &data, &mut out).and_then(|code| out.flush().map(|()| code)) {
        Err(error) if error.is::<ClosedPipe>() => Ok(ExitCode::SUCCESS),
        result => result,
    }
}

fn dispatch(command: Command, data: &Path, out: &mut Output) -> Result<ExitCode> {
    match command {
        Command::Agents(group) => group.open(out).run(&Api::find(data)?, out),
    }?;
    Ok(ExitCode::SUCCESS)
}

/// The API takes an absent key, not a null, to mean "not given".
fn without_nulls(mut object: Value) -> Value {
    if let Value::Object(map) = &mut object {
        map.retain(|_, value| !value.is_null());
    }
    object
}
