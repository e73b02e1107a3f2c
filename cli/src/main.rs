//! The `logweir` command: the servers, and the commands that talk to them.

mod comeback;
mod data;
mod disk_limit;
mod hbase;
mod named_files;
mod oidc;
mod rebuild;
mod server;
mod settings;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::{CommandFactory, Parser, Subcommand};

use crate::named_files::NamedFiles;
use crate::server::Mode;
use crate::settings::{Flags, Settings};

/// Collects log files from every server, and lets you read them without logging in there.
#[derive(Parser)]
#[command(name = "logweir", version)]
struct Cli {
    /// The server's data folder [default: logweir in your data folder]
    #[arg(long, global = true, env = "LOGWEIR_DATA", value_name = "DIR")]
    data: Option<PathBuf>,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run everything in one process, and collect the named files at once
    Serve {
        #[arg(value_name = "FILE|GLOB")]
        files: Vec<PathBuf>,
        /// Collect this machine's journal, as the log `journal` [default DIR: /var/log/journal and /run/log/journal]
        #[arg(long, value_name = "DIR")]
        journal: Option<Option<PathBuf>>,
        #[command(flatten)]
        flags: Flags,
    },
    /// Run a master and its ingester only; needs HBase
    Master(Flags),
    /// Run the API and the page only; needs HBase
    Web(Flags),
    #[command(flatten)]
    Client(Box<logweir_client::Command>),
    /// Set up and verify HBase's tables
    #[command(subcommand)]
    Hbase(hbase::Command),
    /// Print a shell's completions
    Completions { shell: clap_complete::Shell },
}

fn run(Cli { data, command }: Cli) -> Result<ExitCode> {
    let (mode, (files, journal), flags) = match command {
        Command::Serve { files, journal, flags } => (Mode::Everything, (files, journal), flags),
        Command::Master(flags) => (Mode::Master, Default::default(), flags),
        Command::Web(flags) if flags.has_syslog() => {
            bail!("masters receive syslog; give --syslog to `logweir master`")
        }
        Command::Web(flags) => (Mode::Web, Default::default(), flags),
        Command::Client(command) => return logweir_client::run(*command, data.as_deref()),
        Command::Hbase(command) => return hbase::run(command, data),
        Command::Completions { shell } => {
            clap_complete::generate(shell, &mut Cli::command(), "logweir", &mut std::io::stdout());
            return Ok(ExitCode::SUCCESS);
        }
    };
    logweir_agent::process::tune_allocator();
    tracing_subscriber::fmt()
        .with_writer(std::io::stderr)
        .with_target(false)
        .log_internal_errors(false)
        .init();
    let settings = Settings::new(flags, data)?;
    let journal = journal.map(|named| logweir_agent::journal::folders(named.as_deref())).transpose()?;
    server::run(mode, &settings, &NamedFiles::check(&files, journal.unwrap_or_default())?)
        .map(|()| ExitCode::SUCCESS)
}

fn main() -> ExitCode {
    run(Cli::parse_from(logweir_client::protect_negations(std::env::args_os()))).unwrap_or_else(|error| {
        eprintln!("logweir: {error:#}");
        ExitCode::FAILURE
    })
}
