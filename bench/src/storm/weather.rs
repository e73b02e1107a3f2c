//! One seed's storm: it carries out the plan while lines are written, and then counts them.

use std::collections::HashMap;
use std::fmt::Write;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use jiff::Timestamp;
use logweir_tests::{Cli, Tally};

use super::Options;
use super::plan::{MOMENTS, Step, plan, plan_failovers};
use super::site::Site;
use super::source::{SCHEMES, Source};
use crate::collect::count_in_status;
use crate::measure::due;

const WRITE_PAUSE: Duration = Duration::from_millis(5);

pub struct Outcome {
    pub writing: Duration,
    pub rotations: usize,
    pub kills: usize,
    pub tally: Tally,
    pub gaps: u64,
    /// For each failover, from the time-out until a new line was searchable.
    pub recoveries: Vec<Duration>,
}

/// How far the writer is, and may go, in lines of each file.
#[derive(Default)]
struct Progress {
    written: AtomicU64,
    allowed: AtomicU64,
    abandoned: AtomicBool,
}

/// Ends the writer when the steps end early, also by a panic.
struct Abandon<'a>(&'a Progress);

impl Drop for Abandon<'_> {
    fn drop(&mut self) {
        self.0.abandoned.store(true, Relaxed);
    }
}

/// `diary` gets each step with its time, and what went wrong in each file.
pub fn run(site: &mut Site, options: &Options, seed: u64, diary: &mut String) -> Result<Outcome> {
    let mut sources = Vec::new();
    // Even seeds have a glob that matches the rotated files too.
    let name = if seed.is_multiple_of(2) { "*/app.log*" } else { "*/app.log" };
    let mut add = String::from("logs add storm");
    for agent in &site.agents {
        for scheme in &SCHEMES {
            sources.push(Source::new(&agent.name, &agent.logs, scheme)?);
        }
        write!(add, " --path '{}'", agent.path(name))?;
    }
    // What is rotated away before a log is first collected is not part of the promise.
    sources.iter().try_for_each(|source| source.write_up_to(1).map(drop))?;
    site.fronts()[0].run(&add);
    site.settle();

    let plan = if site.fails_over() { plan_failovers } else { plan };
    let mut recoveries = Vec::new();
    let steps = plan(&mut fastrand::Rng::with_seed(seed), sources.len(), site.agents.len());
    let [lines, rate] = [options.lines, options.rate].map(|all| all.div_ceil(sources.len() as u64));
    let progress = Progress::default();
    let writing = thread::scope(|scope| {
        let writer = scope.spawn(|| write(&sources, lines, rate, &progress));
        let _abandon = Abandon(&progress);
        for &(moment, step) in &steps {
            let line = lines * moment / MOMENTS;
            // Where steps are slow, the writer waits a little way ahead, so that all of them meet traffic.
            progress.allowed.store(line + lines / 10, Relaxed);
            while progress.written.load(Relaxed) < line && !writer.is_finished() {
                thread::sleep(WRITE_PAUSE);
            }
            writeln!(diary, "{} at line {}: {step:?}", Timestamp::now(), progress.written.load(Relaxed))?;
            match step {
                Step::Rotate(file) => sources[file].rotate()?,
                Step::Kill(victim) => site.kill(victim)?,
                Step::Start(victim) => site.restart(victim),
                Step::Move => site.move_first_agent()?,
                Step::Fail(agent, fault) => site.fail_master_of(agent, fault)?,
                Step::Heal => recoveries.push(site.heal()?),
            }
        }
        progress.allowed.store(lines, Relaxed);
        writer.join().expect("the writer ran")
    })?;
    if steps.iter().any(|(_, step)| *step == Step::Move) {
        site.await_move()?;
    }
    site.settle();

    let (front, others) = site.fronts().split_first().expect("a site has a server");
    let stored = front.download("storm");
    let tally = count(&stored, &sources, diary)?;
    ensure!(others.iter().all(|other| Cli::download(other, "storm") == stored), "the web servers disagree");
    let how_many = |wanted: fn(&Step) -> bool| steps.iter().filter(|(_, step)| wanted(step)).count();
    Ok(Outcome {
        writing,
        rotations: how_many(|step| matches!(step, Step::Rotate(_))),
        kills: how_many(|step| matches!(step, Step::Kill(_))),
        tally,
        recoveries,
        gaps: count_in_status(front, "storm", "gaps")?,
    })
}

fn write(sources: &[Source], lines: u64, rate: u64, progress: &Progress) -> Result<Duration> {
    let start = Instant::now();
    while !progress.abandoned.load(Relaxed) {
        let wanted = due(start, rate).min(progress.allowed.load(Relaxed)).min(lines);
        let mut all = true;
        for source in sources {
            all &= source.write_up_to(wanted)?;
        }
        progress.written.store(wanted, Relaxed);
        if all && wanted == lines {
            break;
        }
        thread::sleep(WRITE_PAUSE);
    }
    Ok(start.elapsed())
}

fn count(stored: &[u8], sources: &[Source], diary: &mut String) -> Result<Tally> {
    let mut by_label = HashMap::<&[u8], Vec<u8>>::new();
    let mut all = Tally::default();
    for line in stored.split_inclusive(|&byte| byte == b'\n') {
        by_label.entry(line.split(|&byte| byte == b' ').next().unwrap_or(line)).or_default().extend(line);
    }
    for (number, source) in sources.iter().enumerate() {
        let tally = source.numbered().tally(&by_label.remove(source.label.as_bytes()).unwrap_or_default());
        writeln!(diary, "file {number}, {}: {tally}", source.label)?;
        all.lost.extend(tally.lost);
        all.repeated.extend(tally.repeated);
        all.out_of_order.extend(tally.out_of_order);
        all.damaged.extend(tally.damaged);
    }
    for strangers in by_label.values().map(|text| String::from_utf8_lossy(text)) {
        writeln!(diary, "never written: {strangers:.200}")?;
        all.damaged.extend(strangers.lines().map(String::from));
    }
    Ok(all)
}
