//! A child process whose output goes to a file.

use std::fs::{self, File};
use std::net::{Ipv4Addr, SocketAddrV4, UdpSocket};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Mutex;
use std::time::Duration;

use rustix::net::{AddressFamily, SocketFlags, SocketType, bind, socket_with, sockopt};
use rustix::process::{Pid, Signal, kill_process};

use crate::{wait_for, wait_until};

const LOG_LINES_SHOWN: usize = 40;
const TICKS_PER_SECOND: u64 = 100;

/// A loopback address that stays free while its server is down.
///
/// The port lies below those of outgoing connections, and other test processes keep off it because this one holds
/// the UDP port of the same number.
pub fn free_address() -> String {
    static CLAIMS: Mutex<Vec<UdpSocket>> = Mutex::new(Vec::new());
    loop {
        let address = SocketAddrV4::new(Ipv4Addr::LOCALHOST, fastrand::u16(10_000..20_000));
        if let (Ok(claim), true) = (UdpSocket::bind(address), can_bind(address)) {
            CLAIMS.lock().unwrap().push(claim);
            return address.to_string();
        }
    }
}

/// This does not listen: a child that another thread is starting holds a copy of every socket for a moment, and the
/// copy of a listener would keep the server off its port.
fn can_bind(address: SocketAddrV4) -> bool {
    let probe = socket_with(AddressFamily::INET, SocketType::STREAM, SocketFlags::CLOEXEC, None).unwrap();
    sockopt::set_socket_reuseaddr(&probe, true).unwrap();
    bind(&probe, &address).is_ok()
}

pub struct Process {
    child: Child,
    log: PathBuf,
    log_start: usize,
}

impl Process {
    /// Both of its outputs are appended to `log`.
    pub fn spawn(command: &mut Command, log: &Path) -> Process {
        let file = File::options().create(true).append(true).open(log).unwrap();
        let log_start = file.metadata().unwrap().len() as usize;
        command.stdin(Stdio::null()).stdout(file.try_clone().unwrap()).stderr(file);
        let child = command.spawn().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
        Process { child, log: log.into(), log_start }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// What this process has printed so far.
    pub fn log(&self) -> String {
        let bytes = fs::read(&self.log).unwrap_or_default();
        String::from_utf8_lossy(bytes.get(self.log_start..).unwrap_or_default()).into()
    }

    #[track_caller]
    pub fn wait_for_log(&self, text: &str) {
        wait_until(&format!("{text:?} in {}", self.log.display()), || self.log().contains(text));
    }

    pub fn exited(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().unwrap()
    }

    #[track_caller]
    pub fn wait_for_exit(&mut self) -> ExitStatus {
        wait_for("the process to end", || self.exited())
    }

    /// `kill -9`.
    pub fn kill(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }

    /// Sends SIGTERM, and waits for the end.
    #[track_caller]
    pub fn terminate(&mut self) -> ExitStatus {
        self.signal(Signal::TERM);
        self.wait_for_exit()
    }

    /// Holds the process still while `act` runs, so that it sees only the outcome.
    pub fn frozen<T>(&self, act: impl FnOnce() -> T) -> T {
        self.freeze();
        let result = act();
        self.thaw();
        result
    }

    pub fn freeze(&self) {
        self.signal(Signal::STOP);
        wait_until("the process to stop", || self.stat(3) == "T");
    }

    pub fn thaw(&self) {
        self.signal(Signal::CONT);
    }

    /// User and system time so far.
    pub fn cpu(&self) -> Duration {
        let ticks: u64 = [14, 15].iter().map(|&field| self.stat(field).parse::<u64>().unwrap()).sum();
        Duration::from_millis(ticks * 1000 / TICKS_PER_SECOND)
    }

    /// A size in bytes from `/proc/PID/status`: `VmHWM` is the peak, and `RssAnon` leaves out mapped files.
    pub fn memory(&self, name: &str) -> u64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.id())).unwrap();
        let rest = status.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':')).unwrap();
        rest.trim_end_matches("kB").trim().parse::<u64>().unwrap() * 1024
    }

    /// What each open descriptor points at.
    pub fn descriptors(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(format!("/proc/{}/fd", self.id())).unwrap();
        entries.filter_map(|entry| fs::read_link(entry.ok()?.path()).ok()).collect()
    }

    fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// A field of `/proc/PID/stat`, numbered as in its manual.
    fn stat(&self, field: usize) -> String {
        let stat = fs::read_to_string(format!("/proc/{}/stat", self.id())).unwrap();
        stat.rsplit_once(") ").unwrap().1.split(' ').nth(field - 3).unwrap().into()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            let log = String::from_utf8_lossy(&fs::read(&self.log).unwrap_or_default()).into_owned();
            let lines: Vec<&str> = log.lines().collect();
            eprintln!("---- the end of {}", self.log.display());
            for line in &lines[lines.len().saturating_sub(LOG_LINES_SHOWN)..] {
                eprintln!("{line:.400}");
            }
        }
    }
}
