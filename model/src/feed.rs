//! What a tail needs from a master: the events that may not be in the store yet.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::{LogId, MasterId, Run, Stamp};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    OldestFirst,
    NewestFirst,
}

/// The part of a lane that its hourly files hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Head {
    /// Every event before this is in the store. Events from here on can be read from the feed.
    pub start: Stamp,
    /// Every synced event is before this, and every future event is at or after it.
    pub end: Stamp,
}

/// All the events within `covered`, oldest first.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Chunk {
    pub runs: Vec<Run>,
    pub covered: Range<Stamp>,
    /// The masks that the text has had.
    pub masked: Vec<String>,
}

/// Where many lanes of one master stand.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Heads {
    /// In the order in which the logs were given.
    pub heads: Vec<Head>,
    /// Every event of the master that is not before its lane's [`Head::end`] is from this millisecond or later,
    /// unless the master's clock steps back. `None`: the master does not say.
    pub floor_ms: Option<u64>,
}

/// The master cannot be reached, or cannot read its files.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct FeedError(pub String);

/// One master's hourly files. Calls block.
pub trait Feed: Send + Sync {
    fn master(&self) -> MasterId;

    /// The master's name, for messages.
    fn name(&self) -> String;

    fn head(&self, log: LogId) -> Result<Head, FeedError>;

    fn heads(&self, logs: &[LogId]) -> Result<Heads, FeedError>;

    /// Reads about a megabyte of a non-empty `range` that ends at or before [`Head::end`], from its start
    /// (`OldestFirst`) or from its end (`NewestFirst`). `covered` is never empty. `None` means that this end
    /// of the range has left the hourly files: take a new head, and read the store.
    fn read(&self, log: LogId, range: Range<Stamp>, order: Order) -> Result<Option<Chunk>, FeedError>;
}
