//! A file in a new embedded store, beside `zstd -1` of the same file.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use logweir_tests::{Server, Store, bytes_below, files_below, wait_until};

use crate::collect::{Cost, check_download, collect};
use crate::measure::{children_cpu, percentile, timed};

pub struct Zstd {
    pub cpu: Duration,
    pub bytes: u64,
}

impl Zstd {
    pub fn of(file: &Path) -> Result<Zstd> {
        // Both sides read from the page cache.
        io::copy(&mut File::open(file)?, &mut io::sink())?;
        let output = tempfile::tempfile()?;
        let before = children_cpu()?;
        timed(
            Command::new("zstd").args(["-1", "--single-thread", "-c"]).arg(file).stdout(output.try_clone()?),
        )?;
        Ok(Zstd { cpu: children_cpu()? - before, bytes: output.metadata()?.len() })
    }
}

pub struct Stored {
    /// Running, and started afresh.
    pub server: Server,
    pub cost: Cost,
    pub zstd: Zstd,
    pub finishing_cpu: Duration,
    /// Of the whole data folder.
    pub disk_bytes: u64,
}

impl Stored {
    pub fn new(file: &Path, settings: &[&str]) -> Result<Stored> {
        let zstd = Zstd::of(file)?;
        let mut server = Server::serve(&Store::Embedded);
        let cost = collect(&server, file, settings)?;
        // A restart ends the last part, as the end of the hour would.
        server.stop();
        let mut unfinished = files_below(server.data.join("spool"));
        unfinished.retain(|path| path.extension().is_some_and(|extension| extension == "log"));
        server.start();
        wait_until("the last hourly file to go", || !unfinished.iter().any(|path| path.exists()));
        let finishing_cpu = server.process().cpu();
        server.stop();
        let disk_bytes = bytes_below(&server.data);
        server.start();
        check_download(&server, file)?;
        Ok(Stored { server, cost, zstd, finishing_cpu, disk_bytes })
    }
}

/// The median time from starting the server until it says that it is ready.
pub fn start_up(server: &mut Server, repeats: u16) -> Result<Duration> {
    server.stop();
    let once = |_| {
        let start = Instant::now();
        let mut child = server.command().stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let greeting = BufReader::new(child.stdout.take().context("no pipe")?).lines().next();
        let time = start.elapsed();
        child.kill()?;
        child.wait()?;
        ensure!(greeting.transpose()?.is_some_and(|line| line.contains("ready")), "the server did not start");
        Ok(time)
    };
    let mut times = (0..repeats).map(once).collect::<Result<Vec<_>>>()?;
    server.start();
    Ok(percentile(&mut times, 0.5))
}
