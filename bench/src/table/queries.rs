//! Queries on the access log, as whole commands, with every answer checked.

use std::collections::BTreeMap;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use logweir_tests::Cli;
use serde_json::Value;

use crate::collect::LOG;
use crate::input::{Counted, Input, TOP_PATHS};
use crate::measure::{percentile, timed};
use crate::report::Target::AtMost;
use crate::report::{Figure, fact, row};

/// It has no whole word that a filter could skip runs by.
const REGEX: &str = r#"" 5[0-9]{2} [0-9]+ "#;
const SEARCH_LIMIT: u64 = 100;

/// Gives the times that must not grow with the data.
pub fn run(cli: &Cli, input: &Input, repeats: u16) -> Result<Vec<(&'static str, Duration)>> {
    let facts = &input.facts;
    let query = |what: &'static str, line: String, millis_max: f64, right: &dyn Fn(&str) -> bool| {
        let time = median(&mut cli.command(&line), repeats, right)?;
        row(what, Figure::millis(time), AtMost(millis_max));
        anyhow::Ok((what, time))
    };
    let finds = |wanted: &Counted, found: &str| {
        found.lines().count() as u64 == wanted.count.min(SEARCH_LIMIT)
            && found.lines().all(|line| line.contains(&wanted.text))
    };
    let last_lines = timed(Command::new("tail").args(["-n", "100"]).arg(&input.path))?.0;
    let word = &facts.rare_word;
    let client = &facts.client;
    let path = &facts.path;
    let [since, until] = &facts.hour;

    let tail = query("Last 100 lines", format!("tail {LOG} -n 100"), 25.0, &|found| found == last_lines)?;
    query("A rare word", format!("search {LOG} {}", word.text), 25.0, &|found| finds(word, found))?;
    let line = format!("search {LOG} client={}", client.text);
    let indexed = query("One indexed client", line, 25.0, &|found| finds(client, found))?;
    query("Count by status", format!("stats {LOG} --by status --json"), 25.0, &|found| {
        let statuses = column(found, "status").into_iter().map(|status| status.to_string());
        BTreeMap::from_iter(statuses.zip(counts(found))) == facts.statuses
    })?;
    let line = format!("stats {LOG} path={} --since {since} --until {until} --json", path.text);
    let hour = query("One path in one hour", line, 40.0, &|found| total(found) == path.count)?;
    query("Top 10 paths", format!("stats {LOG} --by path --top {TOP_PATHS} --json"), 500.0, &|found| {
        counts(found) == facts.top_path_counts
    })?;

    let mut ripgrep = Command::new("rg");
    ripgrep.args(["--no-config", "--count", REGEX]).arg(&input.path);
    let matches: u64 = timed(&mut ripgrep).context("ripgrep finds no match")?.0.trim().parse()?;
    let yardstick = median(&mut ripgrep, repeats, &|found| found.trim().parse() == Ok(matches))?;
    let mut scan = cli.command(&format!("stats {LOG} '/{REGEX}/' --json"));
    let time = median(&mut scan, repeats, &|found| total(found) == matches)?;
    fact("A regex over everything", Figure::millis(time));
    fact("The same by ripgrep, on the raw file", Figure::millis(yardstick));
    row("The regex, against ripgrep", Figure::ratio(time, yardstick), AtMost(2.5));
    Ok(vec![tail, indexed, hour])
}

fn median(command: &mut Command, repeats: u16, right: &dyn Fn(&str) -> bool) -> Result<Duration> {
    let once = |_| {
        let (found, time) = timed(command)?;
        ensure!(right(&found), "{command:?} gave a wrong answer: {found:.1000}");
        Ok(time)
    };
    Ok(percentile(&mut (0..repeats).map(once).collect::<Result<Vec<_>>>()?, 0.5))
}

fn column(rows: &str, name: &str) -> Vec<Value> {
    rows.lines().map(|row| serde_json::from_str::<Value>(row).unwrap_or_default()[name].clone()).collect()
}

fn counts(rows: &str) -> Vec<u64> {
    column(rows, "count").iter().filter_map(Value::as_u64).collect()
}

fn total(rows: &str) -> u64 {
    counts(rows).iter().sum()
}
