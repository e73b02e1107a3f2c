//! How fast the server takes what other programs send, in each protocol.

mod bodies;

use std::io::Write;
use std::net::TcpStream;
use std::path::Path;
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Result, ensure};
use clap::{ValueEnum, value_parser};
use logweir_bench::generate::Kind;
use logweir_tests::{Server, Store, free_address, wait_within};

use crate::collect::{LOG, Usage, check_download, count_in_status, settle};
use crate::input::Input;
use crate::report::Target::{AtLeast, AtMost};
use crate::report::{Figure, fact, figures, row};
use bodies::Protocol;

const BATCH_LINES: usize = 1000;
const LINE_STEP_NS: u64 = 3_141;

#[derive(clap::Args)]
pub struct Options {
    #[arg(long, default_value_t = 3_000_000)]
    lines: u64,
    /// Each waits for its answer before it sends the next batch. Syslog has one
    #[arg(long, default_value_t = 4, value_parser = value_parser!(u16).range(1..))]
    connections: u16,
    /// Default: all
    #[arg(long, value_name = "PROTOCOL")]
    only: Vec<Protocol>,
}

pub fn run(options: &Options, work: &Path) -> Result<()> {
    let input = Input::get(work, Kind::Access, options.lines)?;
    let text = fs::read_to_string(&input.path)?;
    let now_ns = jiff::Timestamp::now().as_nanosecond() as u64;
    let lines = Vec::from_iter((0..).map(|line| now_ns + line * LINE_STEP_NS).zip(text.lines()));
    figures(&format!("{} access lines, in batches of {BATCH_LINES}", lines.len()));
    for &protocol in if options.only.is_empty() { Protocol::value_variants() } else { &options.only } {
        let bodies = Vec::from_iter(lines.chunks(BATCH_LINES).map(|batch| protocol.body(batch)));
        measure(protocol, &bodies, &input, options.connections.into())?;
    }
    Ok(())
}

fn measure(protocol: Protocol, bodies: &[Vec<u8>], input: &Input, connections: usize) -> Result<()> {
    let address = free_address();
    let server =
        Server::new("serve", &Store::Embedded).options(&format!("--syslog tcp://{address}/{LOG}")).started();
    let token = server.run(&format!("tokens create sender --role write --log {LOG}"));
    let start = Instant::now();
    match protocol.request() {
        Some((path, headers)) => thread::scope(|scope| {
            for first in 0..connections {
                let http = server.anonymous().bearer(token.trim());
                let http = headers.iter().fold(http, |http, (name, value)| http.header(name, value));
                scope.spawn(move || {
                    for body in bodies.iter().skip(first).step_by(connections) {
                        let answer = http.send("POST", path, body);
                        assert!(answer.status < 300, "{}", answer.text());
                    }
                });
            }
        }),
        None => {
            let mut stream = TcpStream::connect(&address)?;
            bodies.iter().try_for_each(|body| stream.write_all(body))?;
            wait_within(Duration::from_secs(600), "the server to read them", || {
                (count_in_status(&server, LOG, "events").expect("the log is there") >= input.facts.lines)
                    .then_some(())
            });
        }
    }
    settle(&server)?;
    let (wall, usage) = (start.elapsed(), Usage::of(server.process()));
    check(&server, protocol, input, connections)?;

    let name = protocol.to_possible_value().expect("none is skipped").get_name().to_owned();
    let rate = input.facts.lines as f64 / wall.as_secs_f64();
    row(&format!("`{name}`: lines a second"), Figure::new(rate, ""), AtLeast(300_000.0));
    row("Server's peak memory", Figure::megabytes(usage.peak_bytes), AtMost(200.0));
    fact("Server's CPU", Figure::seconds(usage.cpu));
    Ok(())
}

fn check(server: &Server, protocol: Protocol, input: &Input, connections: usize) -> Result<()> {
    let count = |query: &str| server.json(&format!("stats {LOG} {query}"))[0]["count"].as_u64();
    ensure!(count("") == Some(input.facts.lines), "{protocol:?} stored {:?} lines", count(""));
    let rare = &input.facts.rare_word;
    ensure!(count(&rare.text) == Some(rare.count), "{protocol:?} has a wrong count of {}", rare.text);
    // Several connections mix their batches, and a syslog message has its header too.
    if connections == 1 && protocol != Protocol::Syslog {
        check_download(server, &input.path)?;
    }
    Ok(())
}
