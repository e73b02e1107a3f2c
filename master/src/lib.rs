//! The master: agent sessions, task push, de-duplication, and writing hourly files.

mod error;
mod import;
mod report;

pub use error::{Error, Result};
pub use import::Piece;
pub use report::{AgentReport, Entry, FileReport, LaneReport, Listing, Report, Sample, StreamReport};
