//! A file in a new embedded store, and `zstd -1` of the same file as a yardstick.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use logweir_tests::{Binaries, Server, Store, bytes_below};

use crate::collect::{Cost, Usage, check_download, collect, finish_and_merge, serve};
use crate::measure::{children_cpu, percentile, timed};

pub struct Zstd {
    pub cpu: Duration,
    pub bytes: u64,
}

impl Zstd {
    pub fn of(file: &Path) -> Result<Zstd> {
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
    /// Of the server that finished and merged the last part.
    pub finishing: Usage,
    /// Of the whole data folder.
    pub disk_bytes: u64,
}

impl Stored {
    pub fn new(file: &Path, settings: &[&str], binaries: &Binaries) -> Result<Stored> {
        // It is read from the page cache.
        io::copy(&mut File::open(file)?, &mut io::sink())?;
        let mut server = serve(&Store::Embedded, binaries);
        let cost = collect(&server, binaries, file, settings)?;
        let finishing = finish_and_merge(&mut server);
        server.stop();
        let disk_bytes = bytes_below(&server.data);
        server.start();
        check_download(&server, file)?;
        Ok(Stored { server, cost, finishing, disk_bytes })
    }

    /// Of the agent and the server, from the file to merged blocks.
    pub fn cpu(&self) -> Duration {
        self.cost.cpu() + self.finishing.cpu
    }

    pub fn server_peak_bytes(&self) -> u64 {
        self.cost.server.peak_bytes.max(self.finishing.peak_bytes)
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
