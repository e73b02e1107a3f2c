//! What logweir costs on the embedded store, beside its last release and its targets.

mod cost;
mod idle;
mod peers;
mod real;
mod slow;

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use logweir_bench::generate::{CUSTOM_PATTERN, Kind};
use logweir_model::units::Span;
use logweir_tests::Binaries;

use crate::collect::{LOG, Usage, count_in_status};
use crate::input::{Input, name_of};
use crate::questions;
use crate::report::Target::{self, AtLeast, AtMost};
use crate::report::{Figure, compared, comparison, fact, figures, row};
use cost::{Stored, Zstd};

const SERVER_MEGABYTES_MAX: Target = AtMost(200.0);

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Section {
    Access,
    Java,
    Json,
    Logfmt,
    Mail,
    Custom,
    Idle,
    Real,
    Slow,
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
    /// How often each version takes in the access log, by turns. The round with the median ratio of CPU is shown
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u16).range(1..))]
    rounds: u16,
    /// How often to run each query
    #[arg(long, default_value_t = 15, value_parser = clap::value_parser!(u16).range(1..))]
    repeats: u16,
    /// How long to watch the idle agent
    #[arg(long, value_name = "SPAN", default_value = "1m")]
    idle: Span,
    /// How long to write the slow log
    #[arg(long, value_name = "SPAN", default_value = "10m")]
    slow: Span,
    #[command(flatten)]
    peers: peers::Options,
}

pub fn run(options: &Options, work: &Path) -> Result<()> {
    let released = Binaries::last_release(true);
    let wanted = |section| options.only.is_empty() || options.only.contains(&section);
    let kinds = [
        (Section::Access, Kind::Access),
        (Section::Java, Kind::Java),
        (Section::Json, Kind::Json),
        (Section::Logfmt, Kind::Logfmt),
        (Section::Mail, Kind::Mail),
        (Section::Custom, Kind::Custom),
    ];
    for (_, kind) in kinds.into_iter().filter(|&(section, _)| wanted(section)) {
        let input = Input::get(work, kind, options.lines)?;
        let times = compare(kind, &input, &released, options)?;
        if kind == Kind::Access {
            peers::run(&options.peers, &input, options.repeats)?;
        }
        if kind == Kind::Access && options.ten_times {
            at_ten_times(&Input::get(work, kind, options.lines * 10)?, &times, options.repeats)?;
        }
    }
    if wanted(Section::Idle) {
        idle::run(options.idle.duration())?;
    }
    if wanted(Section::Real) {
        real::run(&released)?;
    }
    if wanted(Section::Slow) {
        slow::run(options.slow.duration())?;
    }
    Ok(())
}

fn store(kind: Kind, input: &Input, binaries: &Binaries) -> Result<Stored> {
    let settings: &[&str] = match kind {
        Kind::Access => &["--index", "client"],
        Kind::Custom => &["--pattern", CUSTOM_PATTERN],
        _ => &[],
    };
    let stored = Stored::new(&input.path, settings, binaries)?;
    for (count, expected) in [("events", input.facts.events), ("unparsed", 0), ("gaps", 0)] {
        let found = count_in_status(&stored.server, LOG, count)?;
        ensure!(found == expected, "the {} log has {found} {count}, not {expected}", name_of(kind));
    }
    Ok(stored)
}

/// Gives the present time of each question.
fn compare(kind: Kind, input: &Input, released: &Binaries, options: &Options) -> Result<Vec<Duration>> {
    let repeats = options.repeats;
    let facts = &input.facts;
    let round = |_| Ok([store(kind, input, released)?, store(kind, input, &Binaries::current())?]);
    let mut rounds =
        (0..if kind == Kind::Access { options.rounds } else { 1 }).map(round).collect::<Result<Vec<_>>>()?;
    let ratio = |[before, now]: &[Stored; 2]| now.cpu().div_duration_f64(before.cpu());
    rounds.sort_by(|one, other| ratio(one).total_cmp(&ratio(other)));
    let mut both = rounds.swap_remove(rounds.len() / 2);
    drop(rounds);
    let zstd = Zstd::of(&input.path)?;
    let of_both = |figure: &dyn Fn(&Stored) -> Figure| both.each_ref().map(figure);
    let for_access = |target| if kind == Kind::Access { target } else { Target::None };
    let plain = |what, figures| compared(what, figures, Target::None, Target::None);

    comparison(&format!("`{}`: {} lines, {}", name_of(kind), facts.lines, Figure::megabytes(facts.bytes)));
    let rates = of_both(&|stored| Figure::new(facts.lines as f64 / stored.cost.wall.as_secs_f64(), ""));
    compared("Lines a second", rates, Target::None, for_access(AtLeast(500_000.0)));
    let cpu = of_both(&|stored| Figure::seconds(stored.cpu()));
    compared("CPU from file to merged blocks", cpu, for_access(AtMost(0.7)), Target::None);
    plain("Of that, the agent's", of_both(&|stored| Figure::seconds(stored.cost.agent.cpu)));
    plain("CPU, against `zstd -1`", of_both(&|stored| Figure::ratio(stored.cpu(), zstd.cpu)));
    let agents = of_both(&|stored| Figure::megabytes(stored.cost.agent.peak_bytes));
    compared("Agent's peak memory", agents, Target::None, AtMost(20.0));
    let servers = of_both(&|stored| Figure::megabytes(stored.server_peak_bytes()));
    compared("Server's peak memory", servers, Target::None, SERVER_MEGABYTES_MAX);
    let disks = of_both(&|stored| Figure::new(stored.disk_bytes as f64 / facts.bytes as f64, ""));
    compared("Disk per raw byte", disks, for_access(AtMost(0.8)), Target::None);
    plain(
        "Disk, against `zstd -1`",
        of_both(&|stored| Figure::times(stored.disk_bytes as f64 / zstd.bytes as f64)),
    );

    let mut present_times = Vec::new();
    for question in questions::of(kind, input)? {
        let times = question.times(both.each_ref().map(|stored| &*stored.server), repeats)?;
        question.print(times, true);
        present_times.push(times[1]);
    }
    let [_, present] = &both;
    for question in questions::without_precedent(kind, input) {
        let [time] = question.times([&present.server], repeats)?;
        question.print_alone(time);
    }
    if kind == Kind::Access {
        let peaks = of_both(&|stored| Figure::megabytes(Usage::of(stored.server.process()).peak_bytes));
        compared("Server's peak memory in these queries", peaks, Target::None, SERVER_MEGABYTES_MAX);
        let [before, now] = both.each_mut().map(|stored| cost::start_up(&mut stored.server, repeats));
        plain("Start-up", [before?, now?].map(Figure::millis));
        let ripgrep = questions::count_by_ripgrep(questions::PLAIN_REGEX, input)?.1;
        println!(
            "\nOn the raw file, ripgrep takes {} for the regex without a literal.",
            Figure::millis(ripgrep)
        );
    }
    Ok(present_times)
}

/// `times` are those of the questions at the usual size.
fn at_ten_times(input: &Input, times: &[Duration], repeats: u16) -> Result<()> {
    let stored = store(Kind::Access, input, &Binaries::current())?;
    figures("At ten times the data, against the first run");
    row("Server's peak memory", Figure::megabytes(stored.server_peak_bytes()), SERVER_MEGABYTES_MAX);
    fact("CPU from file to merged blocks", Figure::seconds(stored.cpu()));
    for (question, &time) in questions::of(Kind::Access, input)?.iter().zip(times) {
        let [larger_time] = question.times([&stored.server], repeats)?;
        row(question.what, Figure::ratio(larger_time, time), question.growth);
    }
    Ok(())
}
