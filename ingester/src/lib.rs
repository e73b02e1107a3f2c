//! Turns hourly files into runs in the store, and keeps the store within its limits.
//!
//! The [`Ingester`] deals hourly files to worker threads. A worker gives each frame to a [`PartWriter`], whose
//! cutter parses it and cuts runs, and which commits them. Runs are a function of the part's bytes, so a replay
//! after a crash writes the same runs again and counts nothing twice.
//!
//! [`Tailer`] serves the newest events straight from the hourly files, [`Housekeeper`] removes the oldest,
//! [`Refresher`] merges small runs and reads parts again when their parsers or formats change,
//! and [`Checker`] looks for damage.

mod check;
mod clock;
mod counter;
mod cutter;
mod housekeeper;
mod indexer;
mod job;
mod open_run;
mod packing;
mod parsers;
mod part_writer;
mod refresher;
mod resume;
mod rewrite;
mod tailer;
mod text;
mod workers;

pub use check::Checker;
pub use clock::ExpiryClock;
pub use housekeeper::{DiskLimit, Housekeeper};
pub use part_writer::{PartWriter, Upto};
pub use refresher::Refresher;
pub use rewrite::Rewrites;
pub use tailer::Tailer;
pub use text::Text;
pub use workers::{Health, Ingester};
