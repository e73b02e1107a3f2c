//! Drives the real binaries as a user would, for the whole-system tests and the benchmarks.
//!
//! Every helper panics when it fails. A process is killed when its handle is dropped, and its log is printed if
//! that happens in a panic. The binaries come from the folder in `LOGWEIR_BIN`, or else from the target folder of
//! the running executable.

mod agent;
mod binaries;
mod cli;
mod faults;
mod files;
mod hbase;
mod history;
mod http;
mod logrotate;
mod numbered;
mod process;
mod proxy;
mod receiver;
mod server;
mod wait;

pub use agent::Agent;
pub use binaries::{Binaries, binary};
pub use cli::{Cli, Outcome, words};
pub use faults::{Fault, Links};
pub use files::{SmallDisk, append, bytes_below, checkout, files_below, gzip, public_log};
pub use hbase::Hbase;
pub use history::{Compressor, Header, History, Outage, Pace, Player, Verdict};
pub use http::{Http, Reply};
pub use logrotate::{logrotate, logrotate_days_ago};
pub use numbered::{Numbered, Tally};
pub use process::{Process, free_address};
pub use proxy::{Link, Proxy};
pub use receiver::Receiver;
pub use server::{Server, Store};
pub use wait::{PATIENCE, wait_for, wait_until, wait_within};

/// Says that a test does not run. It writes past the test runner's capture, so that the reader sees it.
pub fn skip(reason: &str) {
    use std::io::Write;
    let thread = std::thread::current();
    let _ = writeln!(std::io::stderr(), "skipping {}: {reason}", thread.name().unwrap_or("a test"));
}
