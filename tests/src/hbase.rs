//! A real HBase, run by `deploy/hbase/local`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::process::{Pid, Signal, kill_process};

use crate::{Outcome, Store, checkout, skip, wait_until};

pub struct Hbase {
    folder: PathBuf,
    is_stock: bool,
}

impl Hbase {
    /// The one whose folder `LOGWEIR_TEST_HBASE` names. Without one, it says that the test is skipped.
    pub fn shared() -> Option<Hbase> {
        let folder = std::env::var_os("LOGWEIR_TEST_HBASE").filter(|folder| !folder.is_empty());
        if folder.is_none() {
            skip("set LOGWEIR_TEST_HBASE to a folder that `deploy/hbase/local start` runs on");
        }
        folder.map(|folder| Hbase::at(Path::new(&folder)))
    }

    pub fn at(folder: &Path) -> Hbase {
        Hbase { folder: folder.into(), is_stock: false }
    }

    /// It starts as HBase comes, without a codec for SNAPPY.
    pub fn stock(self) -> Hbase {
        Hbase { is_stock: true, ..self }
    }

    /// The gateway, as `HOST:PORT`.
    pub fn gateway(&self) -> String {
        let url = fs::read_to_string(self.folder.join("url")).expect("HBase has been started");
        url.trim().trim_start_matches("hbase://").into()
    }

    /// A table prefix that nobody uses.
    pub fn new_prefix() -> String {
        format!("t{:012x}", fastrand::u64(..1 << 48))
    }

    pub fn new_store(&self) -> Store {
        Store::Hbase(format!("hbase://{}/{}", self.gateway(), Hbase::new_prefix()))
    }

    /// Starts whichever of HBase and its gateway is not running.
    #[track_caller]
    pub fn start(&self) {
        self.local("start", "");
    }

    #[track_caller]
    pub fn stop(&self) {
        self.local("stop", "");
    }

    /// What HBase's own shell prints for `commands`.
    #[track_caller]
    pub fn shell(&self, commands: &str) -> String {
        self.local("shell", commands)
    }

    /// `kill -9` of `hbase` or `thrift`.
    pub fn kill(&self, daemon: &str) {
        let id = fs::read_to_string(self.folder.join(format!("{daemon}.pid"))).unwrap();
        kill_process(Pid::from_raw(id.trim().parse().unwrap()).unwrap(), Signal::KILL).unwrap();
        let command_line = format!("/proc/{}/cmdline", id.trim());
        wait_until("the daemon to end", || fs::read(&command_line).unwrap_or_default().is_empty());
    }

    #[track_caller]
    fn local(&self, action: &str, input: &str) -> String {
        let mut command = Command::new(checkout().join("deploy/hbase/local"));
        command.envs(self.is_stock.then_some(("LOGWEIR_HBASE_STOCK", "1")));
        let outcome = Outcome::of(command.arg(action).arg(&self.folder), input.as_bytes());
        assert!(outcome.succeeded(), "HBase's {action} failed: {}{}", outcome.text(), outcome.stderr);
        outcome.text()
    }
}
