//! The time from appending one line to a quiet log until the live tail shows it.
//!
//! In a format whose events may have several lines, nothing follows that line to show that its event is over.

use std::io::BufRead;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::value_parser;
use logweir_model::units::Span;
use logweir_tests::{Agent, PATIENCE, Server, Store, append};
use serde_json::Value;

use crate::collect::settle;
use crate::latency::follow;
use crate::measure::percentile;
use crate::report::Target::AtMost;
use crate::report::{Figure, fact, figures, row};

/// Each format, and what its lines start with.
const FORMATS: [(&str, &str); 2] = [
    ("syslog", "May  1 10:00:00 web1 sshd[812]:"),
    ("java", "2024-05-01 10:00:00,000 INFO [main] shop.Cart -"),
];
/// Lines that are there before the log is added, for `auto` to go by.
const EARLIER_LINES: usize = 20;

#[derive(clap::Args)]
pub struct Options {
    /// For each format
    #[arg(long, default_value_t = 10, value_parser = value_parser!(u32).range(1..))]
    lines: u32,
    /// The quiet time before each line
    #[arg(long, value_name = "SPAN", default_value = "3s")]
    pause: Span,
}

pub fn run(options: &Options) -> Result<()> {
    let server = Server::serve(&Store::Embedded);
    let agent = Agent::join("web1", &server);
    figures(&format!("One line after {} of quiet, to a reader", options.pause));
    for (format, heading) in FORMATS {
        let file = agent.path(&format!("{format}.log"));
        append(&file, format!("{heading} an earlier line\n").repeat(EARLIER_LINES));
        server.run(&format!("logs add {format} --path '{file}'"));
        settle(&server)?;
        let mut tail = follow(&server, format, options.pause.duration() * options.lines + PATIENCE)?;
        let mut delays = Vec::new();
        for number in 0..options.lines {
            thread::sleep(options.pause.duration());
            delays.push(measure(&file, &format!("{heading} line {number}"), &mut tail)?);
        }
        fact(&format!("{format}: median"), Figure::millis(percentile(&mut delays, 0.5)));
        row(&format!("{format}: slowest"), Figure::millis(percentile(&mut delays, 1.0)), AtMost(400.0));
    }
    Ok(())
}

fn measure(file: &str, line: &str, tail: &mut impl BufRead) -> Result<Duration> {
    let start = Instant::now();
    append(file, format!("{line}\n"));
    loop {
        let reply = tail.lines().next().context("the tail ended")??;
        let delay = start.elapsed();
        let event: Value = serde_json::from_str(&reply)?;
        if event.get("live").is_none() {
            ensure!(event["raw"] == line, "the tail should have shown {line:?}, but gave {reply}");
            // As `plain`, which has only a message, the line would not be held back at all.
            let is_parsed = event["fields"].as_object().is_some_and(|fields| fields.len() > 1);
            ensure!(is_parsed, "`auto` did not find the format of {reply}");
            return Ok(delay);
        }
    }
}
