//! Three kinds of greedy readers at once, and what they do to the server's memory and to another log's live tail.

use std::fs::File;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::thread;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use logweir_model::units::Span;
use logweir_tests::{Agent, PATIENCE, Server, Store};

use crate::collect::settle;
use crate::latency;
use crate::measure::percentile;
use crate::report::Target::AtMost;
use crate::report::{Figure, fact, figures, row};

const UNREAD_TAILS: usize = 200;
const REPORTS: usize = 32;
const REGEX_TAILS: usize = 30;
const REGEXES: usize = 32;
const LIVE_LINES_PER_SECOND: u64 = 200;
const RETRY_PAUSE: Duration = Duration::from_millis(500);

#[derive(clap::Args)]
pub struct Options {
    /// In the log that the greedy read
    #[arg(long, default_value_t = 990_000)]
    lines: u64,
    /// Of each run
    #[arg(long, value_name = "SPAN", default_value = "30s")]
    duration: Span,
}

/// Readers that all send the same request.
struct Load {
    name: &'static str,
    readers: usize,
    path: String,
    /// If not, each reads only its answer's status, and keeps its connection.
    reads: bool,
    accepted: AtomicU64,
    refused: AtomicU64,
}

fn loads() -> [Load; 3] {
    let regexes = Vec::from_iter((0..REGEXES).map(|at| format!("/%5Cw%7B40%7D!{at}/"))).join("+OR+");
    [
        ("Unread tails", UNREAD_TAILS, "tail?log=big&n=100000".into(), false),
        ("Reports by id", REPORTS, "stats?log=big&by=id&sum=ms".into(), true),
        ("Tails with regexes", REGEX_TAILS, format!("tail?log=big&follow=true&q={regexes}"), false),
    ]
    .map(|(name, readers, path, reads)| Load {
        name,
        readers,
        path,
        reads,
        accepted: 0.into(),
        refused: 0.into(),
    })
}

impl Load {
    /// Asks again after each refusal and each finished answer, until `is_over`.
    fn read(&self, address: &str, token: &str, is_over: &AtomicBool) -> Result<()> {
        let mut held = None;
        while !is_over.load(Ordering::Relaxed) {
            if held.is_none() {
                let mut socket = TcpStream::connect(address)?;
                write!(
                    socket,
                    "GET /api/v1/{} HTTP/1.0\r\nAuthorization: Bearer {token}\r\n\r\n",
                    self.path
                )?;
                let mut status = [0; 12];
                socket.read_exact(&mut status)?;
                match &status[9..] {
                    b"200" => self.accepted.fetch_add(1, Ordering::Relaxed),
                    b"429" => self.refused.fetch_add(1, Ordering::Relaxed),
                    other => bail!("{}: status {}", self.name, other.escape_ascii()),
                };
                if self.reads || status.ends_with(b"429") {
                    std::io::copy(&mut socket, &mut std::io::sink())?;
                } else {
                    held = Some(socket);
                }
            }
            thread::sleep(RETRY_PAUSE);
        }
        Ok(())
    }
}

pub fn run(options: &Options) -> Result<()> {
    let mut server = Server::serve(&Store::Embedded);
    let mut random = fastrand::Rng::with_seed(1);
    let line = |at| {
        let id = random.u128(..);
        let ms = random.u32(..5000);
        format!(
            "{{\"level\":\"info\",\"id\":\"{id:032x}\",\"ms\":{ms},\"msg\":\"request {at} has been served\"}}\n"
        )
    };
    server.feed("import big -", (0..options.lines).map(line).collect::<String>()).ok();
    let agent = Agent::join("web1", &server);
    let tokens = Vec::from_iter(
        (0..3).map(|at| server.run(&format!("tokens create t{at} --role read")).trim().into()),
    );
    for (who, tokens) in [("three other callers", tokens), ("the tail's own caller", vec![server.token(); 3])]
    {
        server.start();
        agent.wait_connected(&server);
        figures(&format!("Greedy readers, as {who}"));
        measure(options, &server, &agent, &tokens)?;
    }
    Ok(())
}

fn measure(options: &Options, server: &Server, agent: &Agent, tokens: &[String]) -> Result<()> {
    let log = format!("live{}", server.process().id());
    let file = File::create(agent.path(&log))?;
    server.run(&format!("logs add {log} --path '{}'", agent.path(&log)));
    settle(server)?;
    let tail = latency::follow(server, &log, options.duration.duration() + PATIENCE)?;
    let loads = loads();
    let is_over = AtomicBool::new(false);
    let url = server.url();
    let lines = (LIVE_LINES_PER_SECOND * options.duration.0 / 1000).max(1);
    let mut delays = thread::scope(|scope| {
        let address = url.trim_start_matches("http://");
        let is_over = &is_over;
        let mut readers = Vec::new();
        for (load, token) in loads.iter().zip(tokens) {
            readers
                .extend((0..load.readers).map(|_| scope.spawn(move || load.read(address, token, is_over))));
        }
        let live = scope.spawn(move || latency::read(tail, lines));
        let written = latency::write(file, lines, LIVE_LINES_PER_SECOND);
        let seen = live.join().expect("it ran");
        is_over.store(true, Ordering::Relaxed);
        readers.into_iter().try_for_each(|reader| reader.join().expect("it ran"))?;
        anyhow::Ok(Vec::from_iter(seen?.iter().zip(written?).map(|(seen, written)| *seen - written)))
    })?;
    ensure!(server.json("stats big")[0]["count"] == options.lines, "the count is wrong afterwards");

    for load in &loads {
        for (what, count) in [("accepted", &load.accepted), ("refused with 429", &load.refused)] {
            fact(&format!("{}: {what}", load.name), Figure::new(count.load(Ordering::Relaxed) as f64, ""));
        }
    }
    row("Server's peak memory", Figure::megabytes(server.process().memory("VmHWM")), AtMost(1000.0));
    fact("Another log's tail, median", Figure::millis(percentile(&mut delays, 0.5)));
    row("Another log's tail, 99th percentile", Figure::millis(percentile(&mut delays, 0.99)), AtMost(250.0));
    Ok(())
}
