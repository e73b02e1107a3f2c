//! What the replies of many routes have in common.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

/// A download or an archive in [`Frame`]s, whose end a client can verify.
pub const FRAMES_MEDIA_TYPE: &str = "application/vnd.logweir.frames";

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, ToSchema, IntoParams)]
pub struct Empty {}

/// Any reply that is one JSON object.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WithWarnings<T> {
    #[serde(flatten)]
    pub reply: T,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

/// The body of every refusal.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = Error)]
pub struct ErrorReply {
    /// The cause, then the cure.
    pub error: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub at: Option<QueryPart>,
}

/// The faulty part of `q`, in characters (Unicode code points).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct QueryPart {
    pub start: usize,
    pub end: usize,
}

/// A line of a stream that is not one of its items.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Control {
    /// The answer may be incomplete, and why.
    Warning(String),
    /// The stream failed. It is the last line.
    Error(String),
    /// Only in a tail that follows: the backlog has been sent. It is repeated at least every 5 seconds.
    Live(Live),
    /// The last line of a complete stream. Without it, the stream was cut.
    End(End),
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Live {
    pub cursor: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct End {
    /// A limit left some items out.
    pub more: bool,
    #[schema(required)]
    pub cursor: Option<String>,
    /// Every query has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub explain: Option<Explain>,
    /// In `stats`: the `by` fields in which a row's value differs from another group's only in letter case. A test with `=`
    /// finds both.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub mixed_case: Vec<String>,
}

/// A run counts here as up to 1000 events, and a block holds up to 12 of those. A part is read if any of its blocks is. A
/// run is read if it has events that its block's columns do not rule out. What is neither read nor counted is skipped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Explain {
    pub parts_read: u64,
    pub parts_skipped: u64,
    pub runs_read: u64,
    pub runs_skipped: u64,
    /// Runs answered from statistics alone.
    pub runs_counted: u64,
    /// Blocks that were fetched from the store.
    #[serde(default)]
    pub blocks_read: u64,
}

impl Explain {
    pub fn add(&mut self, more: Explain) {
        self.parts_read += more.parts_read;
        self.parts_skipped += more.parts_skipped;
        self.runs_read += more.runs_read;
        self.runs_skipped += more.runs_skipped;
        self.runs_counted += more.runs_counted;
        self.blocks_read += more.blocks_read;
    }
}

/// A line of JSON in a body of raw bytes.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Frame {
    /// So many raw bytes follow this line.
    Bytes(u64),
    Warning(String),
    /// The last line of a body that failed.
    Error(String),
    /// The last line of a body that is whole.
    End(Empty),
}
