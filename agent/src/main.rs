//! The `logweir-agent` command.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use clap::{CommandFactory, Parser};
use logweir_agent::Config;
use logweir_model::units::Size;
use serde::Deserialize;
use tokio::signal::unix::{SignalKind, signal};

/// Tails log files and the journal, and sends them to a logweir master.
#[derive(Parser)]
#[command(name = "logweir-agent", version)]
struct Flags {
    /// The folder that keeps this agent's identity
    #[arg(long, value_name = "DIR")]
    state: Option<PathBuf>,
    /// A folder below which it may read; repeat for more
    #[arg(long, value_name = "DIR", num_args = 1..)]
    allow: Vec<PathBuf>,
    /// Let it read systemd's journal [default DIR: /var/log/journal and /run/log/journal]
    #[arg(long, value_name = "DIR")]
    journal: Option<Option<PathBuf>>,
    /// The line that `logweir agents invite` prints
    #[arg(long, value_name = "INVITE", conflicts_with = "join_file")]
    join: Option<String>,
    /// A file that holds the invite
    #[arg(long, value_name = "FILE")]
    join_file: Option<PathBuf>,
    /// [default: the host name]
    #[arg(long)]
    name: Option<String>,
    /// A label by which logs choose agents; repeat for more
    #[arg(long, value_name = "KEY=VALUE", value_parser = label, num_args = 1..)]
    label: Vec<(String, String)>,
    /// The most bytes to send in a second, such as 20MB
    #[arg(long, value_name = "SIZE")]
    max_rate: Option<Size>,
    /// Spend CPU to save network traffic
    #[arg(long)]
    compress: bool,
    /// The same settings in TOML; flags win
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Print a shell's completions, and exit
    #[arg(long, value_name = "SHELL")]
    completions: Option<clap_complete::Shell>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    state: Option<PathBuf>,
    allow: Vec<PathBuf>,
    journal: bool,
    journal_folder: Option<PathBuf>,
    join: Option<String>,
    join_file: Option<PathBuf>,
    name: Option<String>,
    labels: BTreeMap<String, String>,
    max_rate: Option<Size>,
    compress: bool,
}

fn label(text: &str) -> Result<(String, String), &'static str> {
    let pair = text.split_once('=').filter(|(key, _)| !key.is_empty());
    pair.map(|(key, value)| (key.into(), value.into())).ok_or("write KEY=VALUE, such as role=web")
}

/// An invite may be deleted or emptied once it has been used.
fn read_invite(path: &Path, has_joined: bool) -> Result<Option<String>> {
    let text = match std::fs::read_to_string(path) {
        Err(error) if has_joined && error.kind() == std::io::ErrorKind::NotFound => return Ok(None),
        text => text.with_context(|| format!("cannot read {}", path.display()))?,
    };
    match (text.trim().is_empty(), has_joined) {
        (false, _) => match text.parse::<logweir_proto::Invite>() {
            Ok(_) => Ok(Some(text)),
            Err(error) => bail!("cannot use {}: {error}", path.display()),
        },
        (true, true) => Ok(None),
        (true, false) => {
            bail!("{} is empty; put the line that `logweir agents invite` prints into it", path.display())
        }
    }
}

fn config(flags: Flags) -> Result<Config> {
    let file: File = match &flags.config {
        Some(path) => {
            let text =
                std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
            toml::from_str(&text).with_context(|| format!("bad settings in {}", path.display()))?
        }
        None => File::default(),
    };
    let state = flags.state.or(file.state).context("name a folder for this agent's identity with --state")?;
    let invite = match (flags.join, flags.join_file, file.join, file.join_file) {
        (Some(invite), ..) | (_, None, Some(invite), _) => Some(invite),
        (_, Some(path), ..) | (.., Some(path)) => read_invite(&path, state.join("agent.json").exists())?,
        _ => None,
    };
    let journal =
        flags.journal.or((file.journal || file.journal_folder.is_some()).then_some(file.journal_folder));
    Ok(Config {
        state,
        journal: journal.map_or(Ok(Vec::new()), |named| logweir_agent::journal::folders(named.as_deref()))?,
        allow: if flags.allow.is_empty() { file.allow } else { flags.allow },
        join: invite.map(|invite| invite.parse()).transpose()?,
        name: flags.name.or(file.name),
        labels: file.labels.into_iter().chain(flags.label).collect(),
        max_rate: flags.max_rate.or(file.max_rate),
        compress: flags.compress || file.compress,
        built_in: false,
    })
}

#[tokio::main(flavor = "current_thread")]
async fn run(config: Config) -> Result<()> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    // There is nothing to save: the master's marks say where to go on.
    tokio::select! {
        outcome = logweir_agent::run(config) => outcome.map(drop),
        _ = terminate.recv() => Ok(()),
        _ = interrupt.recv() => Ok(()),
    }
}

fn main() -> ExitCode {
    let flags = Flags::parse();
    if let Some(shell) = flags.completions {
        clap_complete::generate(shell, &mut Flags::command(), "logweir-agent", &mut std::io::stdout());
        return ExitCode::SUCCESS;
    }
    logweir_agent::process::tune_allocator();
    tracing_subscriber::fmt()
        .with_writer(std::io::stderr)
        .with_target(false)
        .log_internal_errors(false)
        .init();
    config(flags).and_then(run).map_or_else(
        |error| {
            eprintln!("logweir-agent: {error:#}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
