//! What logweir costs on the embedded store, beside its targets.

mod cost;
mod idle;
mod peers;
mod queries;
mod real;

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use logweir_bench::generate::{CUSTOM_PATTERN, Kind};
use logweir_model::units::Span;
use logweir_tests::Server;

use crate::collect::{LOG, Usage, count_in_status};
use crate::input::{Input, name_of};
use crate::report::Target::{self, AtLeast, AtMost};
use crate::report::{Figure, fact, figures, row};
use cost::Stored;

const SERVER_MEGABYTES_MAX: Target = AtMost(200.0);

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Section {
    Access,
    Java,
    Json,
    Mail,
    Custom,
    Idle,
    Real,
}

#[derive(clap::Args)]
pub struct Options {
    /// Of each kind of log
    #[arg(long, default_value_t = 5_000_000, value_parser = clap::value_parser!(u64).range(1000..))]
    lines: u64,
    /// Leave out the other sections; repeat for more
    #[arg(long, value_name = "SECTION", value_delimiter = ',')]
    only: Vec<Section>,
    /// Also run the access log at ten times the lines
    #[arg(long)]
    ten_times: bool,
    /// How often to run each query
    #[arg(long, default_value_t = 9, value_parser = clap::value_parser!(u16).range(1..))]
    repeats: u16,
    /// How long to watch the idle agent
    #[arg(long, value_name = "SPAN", default_value = "1m")]
    idle: Span,
    #[command(flatten)]
    peers: peers::Options,
}

pub fn run(options: &Options, work: &Path) -> Result<()> {
    let wanted = |section| options.only.is_empty() || options.only.contains(&section);
    if wanted(Section::Access) {
        access(options, work)?;
    }
    let others = [
        (Section::Java, Kind::Java),
        (Section::Json, Kind::Json),
        (Section::Mail, Kind::Mail),
        (Section::Custom, Kind::Custom),
    ];
    for (_, kind) in others.into_iter().filter(|&(section, _)| wanted(section)) {
        store(kind, &Input::get(work, kind, options.lines)?)?;
    }
    if wanted(Section::Idle) {
        idle::run(options.idle.duration())?;
    }
    if wanted(Section::Real) {
        real::run()?;
    }
    Ok(())
}

fn access(options: &Options, work: &Path) -> Result<()> {
    let input = Input::get(work, Kind::Access, options.lines)?;
    let (times, peak_bytes) = store_and_query(&input, options.repeats)?;
    peers::run(&options.peers, &input)?;
    if options.ten_times {
        let input = Input::get(work, Kind::Access, options.lines * 10)?;
        let (larger_times, larger_peak_bytes) = store_and_query(&input, options.repeats)?;
        figures("At ten times the data, against the first run");
        fact("Server's peak memory", Figure::times(larger_peak_bytes as f64 / peak_bytes as f64));
        for ((what, time), (_, larger_time)) in times.into_iter().zip(larger_times) {
            row(what, Figure::ratio(larger_time, time), AtMost(2.0));
        }
    }
    Ok(())
}

/// Gives the times that must not grow with the data, and the server's peak memory while it collected.
fn store_and_query(input: &Input, repeats: u16) -> Result<(Vec<(&'static str, Duration)>, u64)> {
    let (mut server, peak_bytes) = store(Kind::Access, input)?;
    let start_up = cost::start_up(&mut server, repeats)?;
    fact("Start-up", Figure::millis(start_up));
    let mut times = queries::run(&server, input, repeats)?;
    times.push(("Start-up", start_up));
    let querying = Usage::of(server.process()).peak_bytes;
    row("Server's peak memory in these queries", Figure::megabytes(querying), SERVER_MEGABYTES_MAX);
    Ok((times, peak_bytes))
}

/// Gives the server, and its peak memory while it collected.
fn store(kind: Kind, input: &Input) -> Result<(Server, u64)> {
    let (settings, cpu_max, disk, disk_by_zstd): (&[&str], _, _, _) = match kind {
        Kind::Access => (&["--index", "client"], 2.2, AtMost(0.105), Target::None),
        Kind::Java | Kind::Mail => (&[], 3.0, Target::None, AtMost(0.8)),
        Kind::Json => (&[], 3.0, Target::None, Target::None),
        Kind::Custom => (&["--pattern", CUSTOM_PATTERN], 5.0, Target::None, Target::None),
    };
    let Stored { server, cost, zstd, finishing_cpu, disk_bytes } = Stored::new(&input.path, settings)?;
    let facts = &input.facts;
    for (count, expected) in [("events", facts.events), ("unparsed", 0), ("gaps", 0)] {
        let found = count_in_status(&server, LOG, count)?;
        ensure!(found == expected, "the {} log has {found} {count}, not {expected}", name_of(kind));
    }
    figures(&format!("`{}`: {} lines, {}", name_of(kind), facts.lines, Figure::megabytes(facts.bytes)));
    let rate = Figure::new(facts.lines as f64 / cost.wall.as_secs_f64(), "");
    row("Lines a second", rate, if kind == Kind::Access { AtLeast(500_000.0) } else { Target::None });
    fact("CPU of `zstd -1`", Figure::seconds(zstd.cpu));
    fact("CPU of the agent", Figure::seconds(cost.agent.cpu));
    fact("CPU of the server", Figure::seconds(cost.server.cpu));
    row("CPU of both, against `zstd -1`", Figure::ratio(cost.cpu(), zstd.cpu), AtMost(cpu_max));
    row("CPU of the agent, against `zstd -1`", Figure::ratio(cost.agent.cpu, zstd.cpu), AtMost(0.3));
    fact("CPU to restart and finish the last part", Figure::seconds(finishing_cpu));
    row("Agent's peak memory", Figure::megabytes(cost.agent.peak_bytes), AtMost(20.0));
    row("Server's peak memory", Figure::megabytes(cost.server.peak_bytes), SERVER_MEGABYTES_MAX);
    row("Disk per raw byte", Figure::new(disk_bytes as f64 / facts.bytes as f64, ""), disk);
    row("Disk, against `zstd -1`", Figure::times(disk_bytes as f64 / zstd.bytes as f64), disk_by_zstd);
    Ok((server, cost.server.peak_bytes))
}
