//! The words of logweir as types. A log has parts, a part has runs, a run has events.
//!
//! This crate also holds the rules on which two processes must agree: where an event starts
//! ([`Splitter`]) and how much of a file makes a frame ([`Decoder`]).

mod boundary;
mod decode;
pub mod fault;
mod feed;
mod ids;
mod level;
mod log;
mod mask;
mod run;
pub mod units;

pub use boundary::{
    Boundary, BreakPoint, Interleaved, OpenEvent, OpenEvents, Rest, Sequel, Splitter, TextEvent, trace,
};
pub use decode::{Cut, Decoder, FRAME_SOURCE_BYTES_MAX, Flush};
pub use feed::{Chunk, Feed, FeedError, Head, Order};
pub use ids::{Lane, LogId, MasterId, Position, Stamp};
pub use level::Level;
pub use log::{AckLevel, FormatOptions, Layout, Log, LogName, LogSettings, Reading, StartFrom};
pub use mask::Masks;
pub use run::{Event, Flags, Gap, Origin, Run, Source, readable, visible_text};

/// A value that a user gave and that cannot be used. The text names the cause and the cure.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Invalid(pub String);

/// Milliseconds since the Unix epoch, by the system clock.
pub fn now_ms() -> u64 {
    let now_ms = std::time::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_millis() as u64);
    now_ms.saturating_add_signed(fault::clock_step_ms())
}
