//! One master under many agents that each send a little, and then all send a lot.

mod agent;
mod script;

use std::convert::Infallible;
use std::path::Path;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::value_parser;
use logweir_bench::generate::Kind;
use logweir_model::units::Span;
use logweir_proto::Invite;
use logweir_store::hbase::Address;
use logweir_tests::{Cli, PATIENCE, Server, Store};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::Value;
use tokio::sync::Semaphore;
use tokio::task::JoinSet;

use crate::collect::{Usage, count_in_status, settle};
use crate::hbase::with_new_tables;
use crate::input::Input;
use crate::measure::{percentile, timed};
use crate::report::Target::AtMost;
use crate::report::{Figure, fact, figures, row};
use agent::{FOLDER, Simulated};
use script::Script;

const JOINING_MAX: usize = 32;
const TEXT_LINES: u64 = 200_000;
const PROBE_PAUSE: Duration = Duration::from_millis(700);

#[derive(clap::Args)]
pub struct Options {
    #[arg(long, default_value_t = 1000, value_parser = value_parser!(u64).range(1..))]
    agents: u64,
    /// Of each agent; each gets a line a second
    #[arg(long, default_value_t = 10, value_parser = value_parser!(u64).range(1..))]
    files: u64,
    /// Until the burst
    #[arg(long, value_name = "SPAN", default_value = "1m")]
    duration: Span,
    /// The lines that every file then gets at once
    #[arg(long, value_name = "LINES", default_value_t = 100)]
    burst: u64,
    /// hbase://HOST:PORT; the run makes tables of its own [default: embedded]
    #[arg(long, value_name = "ADDRESS")]
    store: Option<Address>,
}

/// An agent ends only by failing.
struct Agents(JoinSet<Result<Infallible>>);

impl Agents {
    /// Waits a little, and fails if an agent has.
    fn pause(&mut self) -> Result<()> {
        thread::sleep(PROBE_PAUSE);
        self.0.try_join_next().map_or(Ok(()), |ended| ended?.map(drop).context("a simulated agent failed"))
    }
}

pub fn run(options: &Options, work: &Path) -> Result<()> {
    let files = options.agents * options.files;
    let seconds = options.duration.duration().as_secs();
    ensure!(seconds >= 3, "--duration is too short to see lag; give at least 3s");
    let text =
        std::fs::read(Input::get(work, Kind::Access, TEXT_LINES.max(2 * (seconds + options.burst)))?.path)?;
    let script = Arc::new(Script::new(text.into(), files, seconds, options.burst));
    let store = options.store.as_ref().map(|address| Store::Hbase(with_new_tables(address).to_string()));
    let server = Server::serve(&store.unwrap_or(Store::Embedded));
    server.run(&format!("logs add fleet --path '{FOLDER}/*.log'"));

    let descriptors = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: descriptors.maximum, ..descriptors })?;
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
    let invite = server.invite().parse::<Invite>()?;
    let door = Arc::new(Semaphore::new(JOINING_MAX));
    let mut agents = Agents(JoinSet::new());
    let joining = Instant::now();
    for number in 0..options.agents {
        let agent = Simulated::new(script.clone(), (number..files).step_by(options.agents as usize));
        agents.0.spawn_on(agent.run(format!("web{number}"), invite.clone(), door.clone()), runtime.handle());
    }
    while server.json("agents list").iter().filter(|row| row["connected"] == true).count() < agents.0.len() {
        ensure!(joining.elapsed() < PATIENCE, "not all agents have joined in {PATIENCE:?}");
        agents.pause()?;
    }
    figures(&format!("A fleet of {} agents with {} files each", options.agents, options.files));
    fact("Until all have joined", Figure::seconds(joining.elapsed()));

    let cpu_before = server.process().cpu();
    let start = Instant::now();
    let steady = Duration::from_secs(seconds);
    script.start.get_or_init(|| start);
    let mut lags = Vec::new();
    while start.elapsed() + PROBE_PAUSE * 2 < steady {
        agents.pause()?;
        // Lines are written at an even rate, so a count says up to which moment they are searchable.
        let reached = Duration::from_secs_f64(searchable(&server)? as f64 / files as f64);
        lags.push(start.elapsed().saturating_sub(reached));
    }
    let cores = (server.process().cpu() - cpu_before).div_duration_f64(start.elapsed());
    fact("Lines a second", Figure::new(files as f64, ""));
    row("Server's CPU", Figure::new(cores, " cores"), AtMost(0.5));
    fact("Lag until searchable, median", Figure::seconds(percentile(&mut lags, 0.5)));
    row("Lag until searchable, worst", Figure::seconds(percentile(&mut lags, 1.0)), AtMost(2.0));
    row("Server's peak memory", Figure::megabytes(Usage::of(server.process()).peak_bytes), AtMost(500.0));

    thread::sleep(steady.saturating_sub(start.elapsed()));
    settle(&server)?;
    fact(
        &format!("A burst of {} lines, until searchable", files * options.burst),
        Figure::seconds(start.elapsed() - steady),
    );
    let peak = Figure::megabytes(Usage::of(server.process()).peak_bytes);
    row("Server's peak memory, with the burst and `status`", peak, AtMost(500.0));
    agents.pause()?;
    let stored = (searchable(&server)?, count_in_status(&server, "fleet", "raw_bytes")?);
    ensure!(
        stored == script.totals(),
        "the lines and bytes stored are {stored:?}, not {:?}",
        script.totals()
    );
    Ok(())
}

fn searchable(cli: &Cli) -> Result<u64> {
    let (rows, _) = timed(&mut cli.command("stats fleet --json"))?;
    let Some(row) = rows.lines().next() else { return Ok(0) };
    serde_json::from_str::<Value>(row)?["count"].as_u64().context("the row has no count")
}
