//! The commands, and the way from each to its module.

mod access;
mod agents;
mod alerts;
mod catalog;
mod changes;
mod channels;
mod check;
mod import;
mod login;
mod logs;
mod masters;
mod parse;
mod settings;
mod status;
mod transfer;
mod views;

use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, Subcommand};

use crate::api::Api;
use crate::output::{Output, unless_closed};
use crate::reading;
use crate::server::default_data_folder;

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Invite, list, limit, move and revoke agents
    Agents(Group<agents::Agents>),
    /// List, drain and remove masters
    Masters(Group<masters::Masters>),
    /// Choose which files are collected, and how they are parsed and kept
    Logs(Box<Group<logs::Logs>>),
    /// Store existing files in a log, and return when they are searchable
    Import(Box<import::Import>),
    /// Print a file's events as JSON, to try a format; needs no server
    Parse(parse::Parse),
    /// Show how far each file has been collected, and what is wrong
    Status(status::Status),
    /// Read all that is stored, and fail if any of it is damaged
    Check(check::Check),
    /// Print the last events to arrive, and with -f those that follow
    Tail(reading::Tail),
    /// Print matching events, newest first by their own time
    Search(reading::Search),
    /// Print one event and its neighbours
    Show(reading::Show),
    /// Count, add up and group events
    Stats(Box<reading::Stats>),
    /// List the fields of recent events, with their types and examples
    Fields(reading::Fields),
    /// Group messages into their kinds, and with --compare say which are new
    Patterns(reading::Patterns),
    /// Say what sets the matching events apart from the others
    Contrast(reading::Contrast),
    /// Print a log's exact bytes, in arrival order
    Download(reading::Download),
    /// Follow mails from hop to hop, to their final status
    Mail(reading::Mail),
    /// Be told when something is wrong
    Alerts(Box<Group<alerts::Alerts>>),
    /// Say where alerts go: a webhook, Slack, Alertmanager or mail
    Channels(Group<channels::Channels>),
    /// Save reports, for dashboards and as metrics
    Views(Box<Group<views::Views>>),
    /// Sign in to a server, and remember it for later commands
    Login(login::Login),
    /// Forget the saved login
    Logout,
    /// Add, list, change and remove users
    Users(Group<access::Users>),
    /// Give roles to your company's groups
    Groups(Group<access::Groups>),
    /// Create, list, replace and revoke tokens for scripts
    Tokens(Group<access::Tokens>),
    /// Show who changed what, newest first
    Audit(access::Audit),
    /// Write a log to a file that keeps origins and times
    Archive(transfer::Archive),
    /// Store the events of an archive
    Restore(transfer::Restore),
    /// Copy the catalog, the keys and embedded data while the server runs
    Backup(transfer::Backup),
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
    let code = unless_closed(dispatch(command, &data, &mut out))?;
    unless_closed(out.flush())?;
    Ok(code.unwrap_or(ExitCode::SUCCESS))
}

fn dispatch(command: Command, data: &Path, out: &mut Output) -> Result<ExitCode> {
    let api = || Api::find(data);
    match command {
        Command::Agents(group) => group.open(out).run(&api()?, out),
        Command::Masters(group) => group.open(out).run(&api()?, out),
        Command::Logs(group) => group.open(out).run(&api()?, out),
        Command::Import(import) => import.run(&api()?, out),
        Command::Parse(parse) => parse.run(out),
        Command::Status(status) => return status.run(&api()?, out),
        Command::Check(check) => return check.run(&api()?, out),
        Command::Tail(tail) => tail.run(data, out),
        Command::Search(search) => search.run(data, out),
        Command::Show(show) => show.run(data, out),
        Command::Stats(stats) => stats.run(data, out),
        Command::Fields(fields) => fields.run(data, out),
        Command::Patterns(patterns) => patterns.run(data, out),
        Command::Contrast(contrast) => contrast.run(data, out),
        Command::Download(download) => download.run(data, out),
        Command::Mail(mail) => mail.run(data, out),
        Command::Alerts(group) => group.open(out).run(&api()?, out),
        Command::Channels(group) => group.open(out).run(&api()?, out),
        Command::Views(group) => group.open(out).run(data, out),
        Command::Login(login) => login.run(data, out),
        Command::Logout => login::logout(data, out),
        Command::Users(group) => group.open(out).run(&api()?, data, out),
        Command::Groups(group) => group.open(out).run(&api()?, out),
        Command::Tokens(group) => group.open(out).run(&api()?, out),
        Command::Audit(audit) => audit.run(&api()?, out),
        Command::Archive(archive) => archive.run(&api()?, out),
        Command::Restore(restore) => restore.run(&api()?, out),
        Command::Backup(backup) => backup.run(&api()?, out),
    }?;
    Ok(ExitCode::SUCCESS)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn command() -> clap::Command {
        Command::augment_subcommands(clap::Command::new("logweir"))
    }

    #[test]
    fn the_definitions_are_consistent() {
        command().debug_assert();
    }

    #[test]
    fn options_may_follow_query_words_and_negations() {
        let words = "logweir tail app -healthz slow -fn5 --json -status=200".split(' ').map(Into::into);
        let matches = command().get_matches_from(crate::protect_negations(words));
        let tail = matches.subcommand_matches("tail").unwrap();
        let query: Vec<&str> = tail.get_many::<String>("query").unwrap().map(|word| word.trim()).collect();
        assert_eq!(query, ["-healthz", "slow", "-status=200"]);
        assert!(tail.get_flag("json") && tail.get_flag("follow") && tail.get_one("lines") == Some(&5_usize));
    }
}
