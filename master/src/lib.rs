//! The master: agent sessions, task push, de-duplication, and writing hourly files.
//!
//! A [`Master`] has a lane for each log and a session for each connected agent. A session hands batches to
//! lanes. A lane writes them, has them synced, and acknowledges them when the log's `--ack` watermark has passed
//! them. Whenever a lane and an agent may disagree, the lane sends a new task with its marks, under a new epoch.
//!
//! Imports, pushes and syslog have no sessions. They go into a lane through `submit`, which returns once they are synced.

mod admission;
mod asking;
mod backup;
mod certificate;
mod detection;
pub mod failover;
mod handover;
mod import;
mod lane;
mod last_seen;
mod master;
mod parsers;
mod pressure;
mod push;
mod rules;
mod senders;
mod server;
mod service;
mod session;
mod status;
mod submit;
mod subscriber;
pub mod syslog;
mod upkeep;

pub use certificate::Certificates;
pub use handover::Handover;
use logweir_peer::{Error, Result};
pub use master::{Config, Master};
pub use server::serve;
