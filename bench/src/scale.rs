//! Work that must grow no faster than its job: sorting scattered times, and handling many logs.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use logweir_tests::{Agent, Server, Store, append};

use crate::collect::settle;
use crate::report::Target::AtMost;
use crate::report::{Figure, fact, figures, row};

#[derive(clap::Args)]
pub struct Options {
    /// The fewest lines to sort; it also sorts twice and four times as many
    #[arg(long, default_value_t = 200_000)]
    lines: usize,
    #[arg(long, default_value_t = 10_000, value_parser = clap::value_parser!(u16).range(2..))]
    logs: u16,
}

pub fn run(options: &Options) -> Result<()> {
    sorting(options.lines)?;
    many_logs(options.logs.into())
}

fn sorting(fewest: usize) -> Result<()> {
    let server = Server::serve(&Store::Embedded);
    let mut random = fastrand::Rng::with_seed(1);
    let mut times = Vec::new();
    figures("`search --limit 0` on scattered times: the server's CPU");
    for lines in [fewest, 2 * fewest, 4 * fewest] {
        let line = |at| {
            let time = jiff::Timestamp::from_second(1_700_000_000 + random.i64(0..30 * 86_400));
            format!(
                "{{\"time\":\"{}\",\"msg\":\"request {at} {}\"}}\n",
                time.expect("it is in range"),
                "x".repeat(120)
            )
        };
        server.feed(&format!("import l{lines} -"), (0..lines).map(line).collect::<String>()).ok();
        let before = server.process().cpu();
        let found = server.run(&format!("search l{lines} --limit 0"));
        times.push(server.process().cpu() - before);
        let is_right =
            found.lines().count() == lines && found.lines().rev().map(|line| &line[..29]).is_sorted();
        ensure!(is_right, "{lines} lines did not come once each and in order");
        fact(&format!("{lines} lines"), Figure::seconds(times[times.len() - 1]));
    }
    row("Four times the lines", Figure::ratio(times[2], times[0]), AtMost(6.0));
    Ok(())
}

fn many_logs(logs: usize) -> Result<()> {
    let server = Server::serve(&Store::Embedded);
    let agent = Agent::join("web1", &server);
    let path = |at: usize| agent.path(&format!("{}/{at}.log", at / 100));
    (0..logs).for_each(|at| append(path(at), format!("line {at}\n")));
    let catalog: String = (0..logs).map(|at| format!("[logs.l{at}]\npaths = ['{}']\n", path(at))).collect();
    figures(&format!("{logs} logs with a line each"));
    let start = Instant::now();
    let before = server.process().cpu();
    server.feed("logs apply -", catalog).ok();
    fact("`logs apply`", Figure::seconds(start.elapsed()));
    fact("The server's CPU meanwhile, collecting included", Figure::seconds(server.process().cpu() - before));
    settle(&server)?;

    let start = Instant::now();
    let events = server.json("tail * -n 100");
    fact("`tail '*' -n 100`", Figure::seconds(start.elapsed()));
    let cursor = events.first().and_then(|event| event["cursor"].as_str()).context("the tail is empty")?;
    row("Its cursor", Figure::new(cursor.len() as f64, " characters"), AtMost(2000.0));
    ensure!(
        server.json(&format!("tail * --after {cursor}")).len() == events.len() - 1,
        "the cursor is wrong"
    );
    for (name, option) in
        [("The overview, as the page asks for it", "?compact=true"), ("The full overview", "")]
    {
        let overview = server.http().get(&format!("/api/v1/overview{option}"));
        ensure!(overview.json()["logs"].as_array().map(Vec::len) == Some(logs), "the overview lacks logs");
        fact(name, Figure::megabytes(overview.body.len() as u64));
    }
    fact("The server's peak memory", Figure::megabytes(server.process().memory("VmHWM")));
    Ok(())
}
