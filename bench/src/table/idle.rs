//! An agent that has many files and nothing to do.

use std::time::Duration;

use anyhow::{Result, ensure};
use logweir_tests::{Agent, Numbered, Server, Store, binary};

use crate::collect::{Usage, count_in_status, settle};
use crate::report::Target::AtMost;
use crate::report::{Figure, figures, row};

const FILES: u64 = 1000;
const LINES_PER_FILE: u64 = 100;
/// Files that have just been read get more attention than idle ones.
const CALMING: Duration = Duration::from_secs(10);

pub fn run(watch: Duration) -> Result<()> {
    let server = Server::serve(&Store::Embedded);
    let agent = Agent::join("idle", &server);
    let mut numbered = Numbered::new("idle");
    (0..FILES).for_each(|file| numbered.append(agent.path(&format!("app{file}x.log")), LINES_PER_FILE));
    server.run(&format!("logs add idle --path '{}'", agent.path("*.log")));
    settle(&server)?;
    std::thread::sleep(CALMING.min(watch));
    let before = agent.process().cpu();
    std::thread::sleep(watch);
    let usage = Usage::of(agent.process());
    let resident_bytes = agent.process().memory("VmRSS");

    // An agent that has stopped looking would be cheap too.
    numbered.append(agent.path("app0x.log"), 1);
    settle(&server)?;
    let stored = count_in_status(&server, "idle", "events")?;
    ensure!(stored == numbered.count, "{stored} of {} lines are stored", numbered.count);

    figures(&format!("An idle agent with {FILES} files"));
    let cpu = (usage.cpu - before).mul_f64(60.0 / watch.as_secs_f64());
    row("CPU a minute", Figure::millis(cpu), AtMost(100.0));
    row("Memory", Figure::megabytes(resident_bytes), AtMost(15.0));
    row("Peak memory, with the first reading", Figure::megabytes(usage.peak_bytes), AtMost(20.0));
    let binary_bytes = std::fs::metadata(binary("logweir-agent").get_program())?.len();
    row("Its binary", Figure::megabytes(binary_bytes), AtMost(10.0));
    Ok(())
}
