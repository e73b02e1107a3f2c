//! Benchmarks that drive the real binaries, and check their answers. `bench/README.md` has the method.

mod alerts;
mod collect;
mod fleet;
mod greed;
mod grouping;
mod hbase;
mod histories;
mod input;
mod latency;
mod measure;
mod pods;
mod questions;
mod quiet;
mod report;
mod scale;
mod senders;
mod soak;
mod storm;
mod table;

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use clap::{Parser, Subcommand};

/// Measures logweir. A wrong answer is a failure; a missed target is only shown.
///
/// The binaries come from the folder in LOGWEIR_BIN, or else from this program's own.
#[derive(Parser)]
struct Arguments {
    /// For generated input, which is kept, and for the servers' data
    #[arg(long, global = true, value_name = "DIR", default_value_os_t = logweir_tests::checkout().join("target/bench"))]
    work: PathBuf,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// CPU, memory, disk and query times on the embedded store
    Table(table::Options),
    /// Rotations and kills, after which every line must be there once
    Storm(storm::Options),
    /// Random histories with the real logrotate, in which no line may be lost in silence
    Histories(histories::Options),
    /// Short-lived pod folders on a starved agent, each of which must leave its lines or a notice
    Pods(pods::Options),
    /// Disk, memory and descriptors over a long run
    Soak(soak::Options),
    /// The time from a write until the live tail shows it
    Latency(latency::Options),
    /// The same for a single line in a quiet syslog or Java log
    Quiet(quiet::Options),
    /// The CPU that many alerts take, and the time from a write to its notification
    Alerts(alerts::Options),
    /// The rate of pushes in each protocol, and of syslog
    Senders(senders::Options),
    /// Greedy readers all at once, beside a live tail
    Greed(greed::Options),
    /// Sorting scattered times, and ten thousand logs
    Scale(scale::Options),
    /// One master under a thousand simulated agents
    Fleet(fleet::Options),
    /// How well `patterns` groups labelled messages
    Grouping(grouping::Options),
    /// The rate into HBase in each layout
    Hbase(hbase::Options),
}

fn main() -> Result<()> {
    let Arguments { work, command } = Arguments::parse();
    std::fs::create_dir_all(&work).with_context(|| format!("cannot create {}", work.display()))?;
    let work = work.canonicalize()?;
    // The usual temporary folder may be in memory, where a sync costs nothing.
    tempfile::env::override_temp_dir(&work).map_err(|_| anyhow!("the temporary folder is already set"))?;
    match command {
        Command::Table(options) => table::run(&options, &work),
        Command::Storm(options) => storm::run(&options, &work),
        Command::Histories(options) => histories::run(&options, &work),
        Command::Pods(options) => pods::run(&options),
        Command::Soak(options) => soak::run(&options),
        Command::Latency(options) => latency::run(&options),
        Command::Quiet(options) => quiet::run(&options),
        Command::Alerts(options) => alerts::run(&options),
        Command::Senders(options) => senders::run(&options, &work),
        Command::Greed(options) => greed::run(&options),
        Command::Scale(options) => scale::run(&options),
        Command::Fleet(options) => fleet::run(&options, &work),
        Command::Grouping(options) => grouping::run(&options),
        Command::Hbase(options) => hbase::run(&options, &work),
    }
}
