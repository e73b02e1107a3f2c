//! The time from writing a line to a file until a reader of the live tail has it.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use clap::value_parser;
use logweir_model::units::Span;
use logweir_tests::{Agent, Numbered, PATIENCE, Server, Store};
use memchr::memmem::Finder;

use crate::collect::settle;
use crate::measure::{due, percentile};
use crate::report::Target::AtMost;
use crate::report::{Figure, fact, figures, row};

const WRITE_PAUSE: Duration = Duration::from_micros(500);

#[derive(clap::Args)]
pub struct Options {
    /// A run for each of these numbers of readers
    #[arg(long, value_delimiter = ',', default_value = "1,100", value_parser = value_parser!(u16).range(1..))]
    readers: Vec<u16>,
    /// Lines a second
    #[arg(long, default_value_t = 2000, value_parser = value_parser!(u64).range(1..))]
    rate: u64,
    /// Of each run
    #[arg(long, value_name = "SPAN", default_value = "30s")]
    duration: Span,
}

pub fn run(options: &Options) -> Result<()> {
    options.readers.iter().try_for_each(|&readers| measure(options, readers))
}

fn measure(options: &Options, readers: u16) -> Result<()> {
    let server = Server::serve(&Store::Embedded);
    let agent = Agent::join("web1", &server);
    let file = File::create(agent.path("live.log"))?;
    server.run(&format!("logs add live --path '{}'", agent.path("live.log")));
    settle(&server)?;
    let limit = options.duration.duration() + PATIENCE;
    let tails = (0..readers).map(|_| follow(&server, "live", limit)).collect::<Result<Vec<_>>>()?;

    let lines = (options.rate * options.duration.0 / 1000).max(1);
    let start = Instant::now();
    let cpu_before = server.process().cpu();
    let mut delays = thread::scope(|scope| {
        let readers = Vec::from_iter(tails.into_iter().map(|tail| scope.spawn(move || read(tail, lines))));
        let written = write(file, lines, options.rate)?;
        let mut delays = Vec::new();
        for reader in readers {
            let seen = reader.join().expect("the reader ran")?;
            delays.extend(seen.iter().zip(&written).map(|(seen, written)| *seen - *written));
        }
        anyhow::Ok(delays)
    })?;
    let cpu = server.process().cpu() - cpu_before;

    figures(&format!("Write to reader: {} lines a second, readers: {readers}", options.rate));
    fact("Lines that every reader got once and in order", Figure::new(lines as f64, ""));
    let mut delay = |share| Figure::millis(percentile(&mut delays, share));
    fact("Median", delay(0.5));
    row("99th percentile", delay(0.99), AtMost(if readers == 1 { 100.0 } else { 250.0 }));
    fact("Slowest", delay(1.0));
    fact("Server's CPU", Figure::new(cpu.div_duration_f64(start.elapsed()), " cores"));
    Ok(())
}

/// Opens a tail without a backlog, and reads until it is live.
pub fn follow(server: &Server, log: &str, limit: Duration) -> Result<impl BufRead + Send + use<>> {
    let request = ureq::get(format!("{}/api/v1/tail?log={log}&n=0&follow=true", server.url()));
    let request = request.config().proxy(None).timeout_global(Some(limit)).build();
    let response = request.header("authorization", format!("Bearer {}", server.token())).call()?;
    let mut tail = BufReader::with_capacity(1 << 16, response.into_body().into_reader());
    let mut first = String::new();
    tail.read_line(&mut first)?;
    ensure!(first.starts_with(r#"{"live""#), "a tail without a backlog began with {first:?}");
    Ok(tail)
}

/// Gives the moment just before each line was written.
pub fn write(mut file: File, lines: u64, rate: u64) -> Result<Vec<Instant>> {
    let start = Instant::now();
    let mut numbered = Numbered::new("live");
    let mut written = Vec::new();
    while numbered.count < lines {
        thread::sleep(WRITE_PAUSE);
        let text = numbered.take(due(start, rate).min(lines) - numbered.count);
        written.resize(numbered.count as usize, Instant::now());
        file.write_all(text.as_bytes())?;
    }
    Ok(written)
}

/// Gives the moment at which each line came. It parses no JSON, since it shares the cores with the server.
pub fn read(mut tail: impl BufRead, lines: u64) -> Result<Vec<Instant>> {
    const BEFORE_NUMBER: &str = r#""raw":"live "#;
    let finder = Finder::new(BEFORE_NUMBER);
    let mut line = String::new();
    let mut seen = Vec::new();
    while (seen.len() as u64) < lines {
        line.clear();
        tail.read_line(&mut line).with_context(|| format!("a reader got {} of {lines} lines", seen.len()))?;
        let rest = finder.find(line.as_bytes()).map(|at| &line[at + BEFORE_NUMBER.len()..]);
        match rest.and_then(|rest| rest.split(' ').next()?.parse::<usize>().ok()) {
            Some(number) if number == seen.len() => seen.push(Instant::now()),
            None if line.starts_with(r#"{"live""#) => {}
            _ => bail!("a reader expected line {}, and got {line:?}", seen.len()),
        }
    }
    Ok(seen)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reader_fails_on_a_missing_repeated_or_cut_off_line() {
        let passes = |numbers: &[u8]| {
            let events =
                numbers.iter().map(|number| format!("{{\"raw\":\"live 00{number} x\"}}\n{{\"live\":1}}\n"));
            read(String::from_iter(events).as_bytes(), 3).is_ok()
        };
        assert_eq!(
            [&[0, 1, 2][..], &[0, 2, 3], &[0, 1, 1, 2], &[0, 1]].map(passes),
            [true, false, false, false]
        );
    }
}
