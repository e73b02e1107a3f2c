//! The words of logweir as types. A log has parts, a part has runs, a run has events.
//!
//! This crate also holds the rules on which two processes must agree: where an event starts
//! ([`Splitter`]) and how much of a file makes a frame ([`Decoder`]).

mod boundary;
mod colours;
pub mod compression;
mod decode;
pub mod envelope;
pub mod fault;
mod feed;
mod files;
mod ids;
mod keyed;
mod level;
mod log;
mod mask;
mod pod;
mod retired;
mod role;
mod rule;
mod run;
mod saved;
mod sender;
pub mod units;
mod votes;
mod wording;

pub use boundary::{
    Boundary, BreakPoint, Interleaved, OpenEvent, OpenEvents, Rest, Sequel, Splitter, TextEvent, trace,
};
pub use colours::{uncoloured, uncoloured_pieces};
pub use decode::{Cut, Decoder, FRAME_SOURCE_BYTES_MAX, Flush};
pub use feed::{Chunk, Feed, FeedError, Head, Heads, Order};
pub use files::{padding, write_durably};
pub use ids::{Lane, LogId, MasterId, Position, Stamp};
pub use keyed::Keyed;
pub use level::Level;
pub use log::{AckLevel, FormatOptions, Layout, Log, LogName, LogSettings, Reading, StartFrom};
pub use mask::Masks;
pub use pod::PodField;
pub use retired::{Fate, RetiredMaster};
pub use role::Role;
pub use rule::{Rule, RuleName};
pub use run::{Event, Flags, Gap, Origin, Run, Source, readable, visible_text};
pub use saved::{Alert, AlertSettings, Question, Saved, SavedView, ViewSettings};
pub use sender::{JOURNAL_PATH, Protocol, labels_of};
pub use votes::{Correction, FormatVotes, Votes};
pub use wording::first_few;

/// Raise it with any change that reads some stored line differently: its time, its fields, or where its event starts.
/// The statistics and indexes of parts from another version are not trusted, and are made again in the background.
pub const PARSER_VERSION: u32 = 1;

/// A value that a user gave and that cannot be used. The text names the cause and the cure.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Invalid(pub String);

/// Refuses `s3://bucket/logs` as a path, which would make a local folder called `s3:`.
pub fn check_local_path(what: &str, path: &std::path::Path) -> Result<(), Invalid> {
    let text = path.to_string_lossy();
    match text.split_once(":/").is_some_and(|(scheme, _)| !scheme.contains('/')) {
        true => Err(Invalid(format!(
            "{what} {text} is a URL, and only a folder of this machine will do; mount the storage, and name its folder"
        ))),
        false => Ok(()),
    }
}

/// Milliseconds since the Unix epoch, by the system clock.
pub fn now_ms() -> u64 {
    let now_ms = std::time::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_millis() as u64);
    now_ms.saturating_add_signed(fault::clock_step_ms())
}
