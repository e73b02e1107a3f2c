//! A long run against a small `--max-disk`, in which nothing may grow.

use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use logweir_bench::generate::{Generator, Kind};
use logweir_model::units::{Size, Span};
use logweir_tests::{Agent, Cli, Server, Store, append, bytes_below, wait_until};

use crate::collect::settle;
use crate::input::Request;
use crate::measure::{due, percentile, timed};
use crate::report::Target::AtMost;
use crate::report::{Figure, cells, fact, figures, heading, row};

const WRITE_PAUSE: Duration = Duration::from_millis(50);
const SAMPLE_PAUSE: Duration = Duration::from_millis(500);
const QUERY_PAUSE: Duration = Duration::from_secs(5);
const QUERIES: [&str; 5] = [
    "tail soak -n 100",
    "stats soak --by status",
    "search soak quetzalcoatl",
    "stats soak --by path --top 10",
    "status",
];
/// The file is rotated after this long, and the one before it is deleted.
const ROTATION: Duration = Duration::from_secs(60);
const PERIODS: usize = 6;

/// What is sampled, its unit, and how much its median may rise from the second period to the last.
const GAUGES: [(&str, f64, &str, f64); 5] = [
    ("Disk", 1e6, " MB", f64::INFINITY),
    ("Server's memory", 1e6, " MB", 10.0),
    ("Server's descriptors", 1.0, "", 4.0),
    ("Agent's memory", 1e6, " MB", 2.0),
    ("Agent's descriptors", 1.0, "", 2.0),
];
type Sample = [u64; GAUGES.len()];

#[derive(clap::Args)]
pub struct Options {
    #[arg(long, value_name = "SPAN", default_value = "30m")]
    duration: Span,
    /// Bytes written a second
    #[arg(long, value_name = "SIZE", default_value = "2500KB")]
    rate: Size,
    #[arg(long, value_name = "SIZE", default_value = "50MB")]
    max_disk: Size,
}

#[derive(Default)]
struct Written {
    bytes: u64,
    lines: u64,
    /// The lines that the tail must show.
    errors: Vec<u8>,
}

pub fn run(options: &Options) -> Result<()> {
    let duration = options.duration.duration();
    ensure!(
        duration >= Duration::from_secs(10),
        "--duration is too short to compare periods; give at least 10s"
    );
    let server =
        Server::new("serve", &Store::Embedded).options(&format!("--max-disk {}", options.max_disk)).started();
    let agent = Agent::join("web1", &server);
    let path = agent.path("access.log");
    let shown_path = server.path("tail");
    server.run(&format!("logs add soak --path '{path}' --index client"));
    let mut tail = Cli::command(&server, "tail soak status>=500 -f -n 100000");
    let _tail = logweir_tests::Process::spawn(&mut tail, &shown_path);

    let start = Instant::now();
    let over = AtomicBool::new(false);
    let (written, queries, samples) = thread::scope(|scope| {
        let writer = scope.spawn(|| write(Path::new(&path), options.rate.0, start, duration, &over));
        let asker = scope.spawn(|| ask(&server, start + duration).inspect_err(|_| over.store(true, Relaxed)));
        let samples = sample(&server, &agent, start, duration, &over);
        (writer.join().expect("the writer ran"), asker.join().expect("the queries ran"), samples)
    });
    let written = written?;
    let queries = queries?;
    settle(&server)?;

    figures(&format!("Soak: {} against `--max-disk {}`", options.duration, options.max_disk));
    fact("Written", Figure::megabytes(written.bytes));
    fact("Written, against `--max-disk`", Figure::times(written.bytes as f64 / options.max_disk.0 as f64));
    fact("Queries answered", Figure::new(queries as f64, ""));
    let flat = judge(samples, options.max_disk);

    let metrics = server.http().get("/metrics").text();
    for (name, expected) in [("logweir_events_total", written.lines), ("logweir_gaps_total", 0)] {
        let line =
            metrics.lines().find(|line| line.starts_with(name)).with_context(|| format!("no {name}"))?;
        ensure!(line.ends_with(&format!(" {expected}")), "the metrics have `{line}`, not {expected}");
    }
    wait_until("the tail to catch up", || {
        fs::read(&shown_path).is_ok_and(|shown| shown.len() >= written.errors.len())
    });
    ensure!(fs::read(&shown_path)? == written.errors, "the tail did not show exactly the lines that match");
    ensure!(flat, "something grew");
    Ok(())
}

fn write(path: &Path, rate: u64, start: Instant, duration: Duration, over: &AtomicBool) -> Result<Written> {
    let mut generator = Generator::new(Kind::Access, 1);
    let mut written = Written::default();
    let mut rotated = start;
    while start.elapsed() < duration && !over.load(Relaxed) {
        thread::sleep(WRITE_PAUSE);
        let mut chunk = Vec::new();
        let wanted = due(start, rate).saturating_sub(written.bytes);
        while (chunk.len() as u64) < wanted {
            let from = chunk.len();
            generator.write_event(&mut chunk);
            if Request::of(str::from_utf8(&chunk[from..])?).is_some_and(|request| request.status >= "500") {
                written.errors.extend(&chunk[from..]);
            }
            written.lines += 1;
        }
        written.bytes += chunk.len() as u64;
        append(path, chunk);
        if rotated.elapsed() >= ROTATION {
            fs::rename(path, path.with_extension("log.1"))?;
            rotated = Instant::now();
        }
    }
    Ok(written)
}

/// Gives the number of queries.
fn ask(cli: &Cli, end: Instant) -> Result<usize> {
    let mut count = 0;
    while Instant::now() + QUERY_PAUSE < end {
        thread::sleep(QUERY_PAUSE);
        timed(&mut cli.command(QUERIES[count % QUERIES.len()]))?;
        count += 1;
    }
    Ok(count)
}

/// Prints each period as it ends.
fn sample(
    server: &Server,
    agent: &Agent,
    start: Instant,
    duration: Duration,
    over: &AtomicBool,
) -> Vec<Vec<Sample>> {
    let columns = Vec::from_iter(["Until"].into_iter().chain(GAUGES.map(|(name, ..)| name)));
    heading("Soak: median and highest of each period", &columns);
    let period = |number: usize| {
        let end = duration.mul_f64(number as f64 / PERIODS as f64);
        let mut samples = Vec::new();
        while samples.is_empty() || (start.elapsed() < end && !over.load(Relaxed)) {
            thread::sleep(SAMPLE_PAUSE);
            let [of_server, of_agent] = [server.process(), agent.process()]
                .map(|process| (process.memory("VmRSS"), process.descriptors().len() as u64));
            samples.push([bytes_below(&server.data), of_server.0, of_server.1, of_agent.0, of_agent.1]);
        }
        let summary = |gauge: usize| {
            let [median, highest] =
                [0.5, 1.0].map(|share| Figure::new(level(&samples, gauge, share), GAUGES[gauge].2));
            format!("{median}, {highest}")
        };
        cells(&[&Figure::seconds(end), &Vec::from_iter((0..GAUGES.len()).map(summary)).join(" | ")]);
        samples
    };
    (1..=PERIODS).take_while(|_| !over.load(Relaxed)).map(period).collect()
}

/// A percentile of one gauge, in its unit.
fn level(samples: &[Sample], gauge: usize, share: f64) -> f64 {
    percentile(&mut Vec::from_iter(samples.iter().map(|sample| sample[gauge])), share) as f64
        / GAUGES[gauge].1
}

/// The first period is left out of the comparison, since the disk is still filling then.
fn judge(periods: Vec<Vec<Sample>>, max_disk: Size) -> bool {
    let highest = Figure::new(level(&periods.concat(), 0, 1.0), " MB");
    let mut flat = row("Disk at its highest", highest, AtMost(max_disk.0 as f64 / 1e6));
    for (gauge, (name, _, unit, rise_max)) in GAUGES.into_iter().enumerate().skip(1) {
        let rise = level(&periods[PERIODS - 1], gauge, 0.5) - level(&periods[1], gauge, 0.5);
        flat &= row(
            &format!("{name}: rise from the second period to the last"),
            Figure::new(rise, unit),
            AtMost(rise_max),
        );
    }
    flat
}
