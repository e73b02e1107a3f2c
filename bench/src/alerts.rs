//! What many alerts cost, and how soon a notification leaves.

use std::fs::File;
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::value_parser;
use logweir_model::units::Span;
use logweir_tests::{Agent, Receiver, Server, Store, append};
use serde_json::json;

use crate::collect::settle;
use crate::measure::{due, percentile};
use crate::report::Target::AtMost;
use crate::report::{Figure, fact, figures, row};

const WRITE_PAUSE: Duration = Duration::from_millis(10);
/// Not a multiple of a second, so that the probes fall at every point between two checks.
const PROBE_PAUSE: Duration = Duration::from_millis(1370);
/// In turn. `N` is the alert's number, so that no two are alike. None holds.
const QUESTIONS: [&[(&str, &str)]; 5] = [
    &[("q", "status>=500 -path=/N"), ("when", "count>1000000")],
    &[("q", "-path=/N"), ("by", "route"), ("ratio", "status>=500"), ("when", "ratio>0.9")],
    &[("q", "method=GET -path=/N"), ("percentiles", "bytes"), ("when", "p99_bytes>1000000")],
    &[("q", "timeoutN"), ("when", "count>0")],
    &[("q", "status=404 -path=/N"), ("by", "@agent"), ("when", "count>1000000")],
];

#[derive(clap::Args)]
pub struct Options {
    #[arg(long, default_value_t = 500)]
    alerts: usize,
    /// The lines and the alerts are spread over so many
    #[arg(long, default_value_t = 10, value_parser = value_parser!(u64).range(1..))]
    logs: u64,
    /// Lines a second, in all
    #[arg(long, default_value_t = 20_000, value_parser = value_parser!(u64).range(1..))]
    rate: u64,
    /// Of all but the one that is timed
    #[arg(long, value_name = "SPAN", default_value = "15s")]
    check_every: Span,
    /// Of each measurement
    #[arg(long, value_name = "SPAN", default_value = "150s")]
    duration: Span,
}

pub fn run(options: &Options) -> Result<()> {
    let (server, hook) = (Server::serve(&Store::Embedded), Receiver::start());
    let agent = Agent::join("web1", &server);
    let paths = Vec::from_iter((0..options.logs).map(|log| agent.path(&format!("{log}.log"))));
    let files = paths
        .iter()
        .map(|path| File::options().create(true).append(true).open(path))
        .collect::<Result<Vec<_>, _>>()?;
    for (log, path) in paths.iter().enumerate() {
        server.run(&format!("logs add log{log} --path '{path}' --format access"));
    }
    server.run(&format!("channels add hook --webhook {}", hook.url));
    settle(&server)?;

    let is_done = AtomicBool::new(false);
    thread::scope(|scope| {
        let writer = scope.spawn(|| write(files, options.rate, &is_done));
        let measured = measure(options, &server, &hook, &paths[0]);
        is_done.store(true, Ordering::Relaxed);
        writer.join().expect("the writer ran").and(measured)
    })
}

fn measure(options: &Options, server: &Server, hook: &Receiver, probed: &str) -> Result<()> {
    let cores = |during: &mut dyn FnMut()| {
        let (start, before) = (Instant::now(), server.process().cpu());
        during();
        (server.process().cpu() - before).div_duration_f64(start.elapsed())
    };
    let without = cores(&mut || thread::sleep(options.duration.duration()));
    let memory_without = server.process().memory("VmHWM");
    for (number, question) in (0..options.alerts).zip(QUESTIONS.iter().cycle()) {
        let log = format!("log{}", (number / QUESTIONS.len()) as u64 % options.logs);
        let mut alert = json!({"name": format!("a{number}"), "log": log, "check_every": options.check_every, "notify": ["hook"]});
        question.iter().for_each(|&(key, text)| alert[key] = text.replace('N', &number.to_string()).into());
        let answer = server.http().send_json("POST", "/api/v1/alerts", &alert);
        ensure!(answer.status == 201, "{}", answer.text());
    }
    server.run(
        "alerts add probe log0 status=299 --by path --when count>0 --check-every 1s --notify hook --force",
    );
    logweir_tests::wait_until("the first checks", || {
        server.json("alerts list").iter().all(|alert| alert["state"] == "ok")
    });

    let mut delays = Vec::new();
    let with = cores(&mut || {
        let start = Instant::now();
        while start.elapsed() < options.duration.duration() {
            let written = Instant::now();
            append(probed, line(&format!("/probe{}", delays.len()), 299, 1));
            hook.wait_for("probe", &vec!["firing"; delays.len() + 1]);
            delays.push(written.elapsed());
            thread::sleep(PROBE_PAUSE);
        }
    });
    let alerts = server.json("alerts list");
    let unwell = alerts
        .iter()
        .find(|alert| alert["name"] != "probe" && (alert["state"] != "ok" || alert["trouble"] != json!([])));
    ensure!(unwell.is_none(), "{unwell:?}");

    let Options { alerts, logs, rate, check_every, .. } = options;
    figures(&format!(
        "{alerts} alerts, checked every {check_every}, on {logs} logs that take {rate} lines a second"
    ));
    fact("Server's CPU without alerts", Figure::new(without, " cores"));
    row("What the alerts add", Figure::new(with - without, " cores"), AtMost(0.25));
    fact("Server's peak memory without alerts", Figure::megabytes(memory_without));
    fact("With them", Figure::megabytes(server.process().memory("VmHWM")));
    fact("Notifications that were timed", Figure::new(delays.len() as f64, ""));
    fact("From a line's write to its notification, median", Figure::millis(percentile(&mut delays, 0.5)));
    row("The slowest", Figure::millis(percentile(&mut delays, 1.0)), AtMost(3000.0));
    Ok(())
}

fn line(path: &str, status: u16, bytes: u32) -> String {
    let (time, client) = (jiff::Timestamp::now().strftime("%d/%b/%Y:%T"), fastrand::u16(..));
    let [high, low] = client.to_be_bytes();
    format!(
        "10.0.{high}.{low} - - [{time} +0000] \"GET {path} HTTP/1.1\" {status} {bytes} \"-\" \"Mozilla/5.0 (X11; Linux x86_64) Firefox/128.0\"\n"
    )
}

fn write(mut files: Vec<File>, rate: u64, is_done: &AtomicBool) -> Result<()> {
    let (start, mut written, mut random) = (Instant::now(), 0, fastrand::Rng::with_seed(1));
    while !is_done.load(Ordering::Relaxed) {
        thread::sleep(WRITE_PAUSE);
        let count = due(start, rate) / files.len() as u64 - written;
        written += count;
        for file in &mut files {
            let request = |_| {
                let section = ["orders", "items", "users", "carts", "reviews"][random.usize(..5)];
                let status = [500, 404, 404, 304].get(random.usize(..100)).copied().unwrap_or(200);
                line(&format!("/api/{section}/{}", random.u32(..5000)), status, random.u32(100..50_000))
            };
            file.write_all(String::from_iter((0..count).map(request)).as_bytes())?;
        }
    }
    Ok(())
}
