//! Pod folders that come and go faster than a starved agent can follow. Each must leave its lines or a notice.

mod account;
mod churn;

use std::process::Command;
use std::thread;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::value_parser;
use logweir_model::units::Span;
use logweir_tests::{Agent, Server, Store};

use crate::collect::settle;
use crate::report::Target::AtMost;
use crate::report::{Figure, fact, figures, row};
use account::Account;

#[derive(clap::Args)]
pub struct Options {
    /// In all
    #[arg(long, default_value_t = 50_000, value_parser = value_parser!(u64).range(1..))]
    pods: u64,
    /// New pods a second
    #[arg(long, default_value_t = 800, value_parser = value_parser!(u64).range(1..))]
    rate: u64,
    /// From the making of a pod's folder to its deletion
    #[arg(long, value_name = "SPAN", default_value = "8s")]
    lifetime: Span,
    /// The agent's niceness
    #[arg(long, default_value_t = 19, value_parser = value_parser!(u8).range(0..=19))]
    nice: u8,
    /// The agent is stopped by SIGSTOP for this long at a time; 0 for never
    #[arg(long, value_name = "MS", default_value_t = 3000)]
    stopped_ms: u64,
    /// And in between it runs for this long
    #[arg(long, value_name = "MS", default_value_t = 1000, value_parser = value_parser!(u64).range(1..))]
    running_ms: u64,
}

pub fn run(options: &Options) -> Result<()> {
    let server = Server::serve(&Store::Embedded);
    let mut agent = Agent::new("node1", &server.invite());
    agent.start_as(with_niceness(&agent.command(), options.nice));
    agent.wait_connected(&server);
    let folder = agent.logs.join("pods");
    let glob = agent.path("pods/*/*/*.log");
    std::fs::create_dir(&folder)?;
    server.run(&format!("logs add pods --path '{glob}'"));
    settle(&server)?;

    let start = Instant::now();
    thread::scope(|scope| {
        let churn = scope.spawn(|| churn::run(&folder, options));
        starve(&agent, options, || churn.is_finished());
        churn.join().expect("the pods' thread ran")
    })?;
    let churn_time = start.elapsed();
    // A long stop outlasts the session, which this finds out.
    server.attempt("status --wait");
    ensure!(agent.process_mut().exited().is_none(), "the agent ended: {}", agent.process().log());
    agent.wait_connected(&server);
    settle(&server)?;

    let stored = String::from_utf8(server.download("pods")).context("the download is not text")?;
    let notices = server.gaps("pods");
    let files = Vec::from_iter(notices.iter().filter_map(|notice| notice["file"].as_str()));
    let account = Account::of(options.pods, &folder, &glob, &stored, &files);

    let count = |count: u64| Figure::new(count as f64, "");
    figures(&format!(
        "Pods: {} at {} a second, each for {}; the agent runs for {} ms and stops for {} ms",
        options.pods, options.rate, options.lifetime, options.running_ms, options.stopped_ms
    ));
    fact("From the first pod's start to the last one's end", Figure::seconds(churn_time));
    fact("Files with all their lines stored", count(account.stored));
    fact("Others, named by a notice", count(account.named));
    fact("Others, covered only by a notice for the whole glob", count(account.covered_by_glob));
    let met = [
        row("Files with neither their lines nor a notice", count(account.unaccounted), AtMost(0.0)),
        row("Lines repeated", count(account.repeated_lines), AtMost(0.0)),
        row("Lines damaged", count(account.damaged_lines), AtMost(0.0)),
    ];
    fact("Files named by a notice although all their lines are stored", count(account.stored_and_named));
    fact("Notices", count(notices.len() as u64));
    fact("Agent's CPU", Figure::seconds(agent.process().cpu()));
    fact("Agent's peak memory", Figure::megabytes(agent.process().memory("VmHWM")));
    ensure!(met.iter().all(|&met| met), "the promise was broken");
    Ok(())
}

/// Through `nice`, since on Linux a running process can be changed only a thread at a time.
fn with_niceness(command: &Command, niceness: u8) -> Command {
    let mut nice = Command::new("nice");
    nice.args(["-n", &niceness.to_string()]).arg(command.get_program()).args(command.get_args());
    for (key, value) in command.get_envs() {
        match value {
            Some(value) => nice.env(key, value),
            None => nice.env_remove(key),
        };
    }
    nice
}

/// Stops and continues the agent in turns. Unlike a busy loop beside it, this is the same on any machine.
fn starve(agent: &Agent, options: &Options, is_over: impl Fn() -> bool) {
    let sleep = |millis| thread::sleep(std::time::Duration::from_millis(millis));
    while !is_over() {
        sleep(options.running_ms);
        if options.stopped_ms > 0 {
            agent.process().frozen(|| sleep(options.stopped_ms));
        }
    }
}
