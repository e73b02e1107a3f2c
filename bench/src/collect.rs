//! One file from a separate agent into a server, and what that costs.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use logweir_tests::{Agent, Binaries, Cli, Process, Server, Store, files_below, wait_within};

use crate::measure::timed;

/// The name of the log that [`collect`] adds.
pub const LOG: &str = "bench";

/// A server has no more to merge once it takes no more CPU than this in so long.
const IDLE_CPU_MAX: Duration = Duration::from_millis(60);
const IDLE_SPAN: Duration = Duration::from_secs(3);

/// What a process has used since it started.
#[derive(Clone, Copy)]
pub struct Usage {
    pub cpu: Duration,
    pub peak_bytes: u64,
}

impl Usage {
    pub fn of(process: &Process) -> Usage {
        Usage { cpu: process.cpu(), peak_bytes: process.memory("VmHWM") }
    }
}

pub struct Cost {
    /// From `logs add` until the file is searchable.
    pub wall: Duration,
    pub agent: Usage,
    pub server: Usage,
}

impl Cost {
    pub fn cpu(&self) -> Duration {
        self.agent.cpu + self.server.cpu
    }
}

pub fn serve(store: &Store, binaries: &Binaries) -> Server {
    let mut server = Server::new("serve", store);
    server.set_binaries(binaries);
    server.started()
}

/// Restarts the server, which ends the last part as the end of the hour would, and waits until it is stored and merged.
/// Gives what the new process has used by then.
pub fn finish_and_merge(server: &mut Server) -> Usage {
    server.stop();
    let mut unfinished = files_below(server.data.join("spool"));
    unfinished.retain(|path| path.extension().is_some_and(|extension| extension == "log"));
    server.start();
    wait_within(Duration::from_secs(3600), "the last hourly file to go", || {
        (!unfinished.iter().any(|path| path.exists())).then_some(())
    });
    wait_until_idle(server.process());
    Usage::of(server.process())
}

pub fn wait_until_idle(process: &Process) {
    loop {
        let before = process.cpu();
        std::thread::sleep(IDLE_SPAN);
        if process.cpu() - before < IDLE_CPU_MAX {
            return;
        }
    }
}

/// `settings` are options of `logs add`.
pub fn collect(server: &Server, binaries: &Binaries, file: &Path, settings: &[&str]) -> Result<Cost> {
    let mut agent = Agent::new("web1", &server.invite());
    agent.binaries = binaries.clone();
    agent.logs = file.parent().context("the file has no folder")?.into();
    let mut agent = agent.connected(server);
    let start = Instant::now();
    timed(Cli::command(server, "logs add").arg(LOG).arg("--path").arg(file).args(settings))?;
    settle(server)?;
    let cost = Cost {
        wall: start.elapsed(),
        agent: Usage::of(agent.process()),
        server: Usage::of(server.process()),
    };
    agent.stop();
    Ok(cost)
}

/// Unlike the harness's, it returns at once and waits for as long as a large file takes.
pub fn settle(cli: &Cli) -> Result<()> {
    timed(&mut cli.command("status --wait --timeout 1h")).map(drop)
}

/// One of the counts that `status` has for a log.
pub fn count_in_status(cli: &Cli, log: &str, count: &str) -> Result<u64> {
    let found = cli.status("log").into_iter().find(|row| row["name"] == log);
    found.and_then(|row| row[count].as_u64()).with_context(|| format!("the status has no {count} for {log}"))
}

/// Fails unless the log gives `file` back byte for byte.
pub fn check_download(cli: &Cli, file: &Path) -> Result<()> {
    let mut download = cli.command("download").arg(LOG).stdout(Stdio::piped()).spawn()?;
    let same = same_bytes(download.stdout.take().context("no pipe")?, File::open(file)?);
    let status = download.wait()?;
    ensure!(same? && status.success(), "the download differs from {} ({status})", file.display());
    Ok(())
}

fn same_bytes(one: impl Read, other: impl Read) -> Result<bool> {
    let mut one = BufReader::with_capacity(1 << 16, one);
    let mut other = BufReader::with_capacity(1 << 16, other);
    loop {
        let left = one.fill_buf()?;
        let right = other.fill_buf()?;
        let length = left.len().min(right.len());
        if length == 0 || left[..length] != right[..length] {
            return Ok(left.is_empty() && right.is_empty());
        }
        one.consume(length);
        other.consume(length);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_changed_shorter_or_longer_copy_is_not_the_same() {
        let same = |copy: &str| same_bytes(b"ab".chain(&b"c"[..]), copy.as_bytes()).unwrap();
        assert_eq!(["abc", "abd", "ab", "abcd", ""].map(same), [true, false, false, false, false]);
    }
}
