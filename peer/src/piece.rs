//! What imports and pushes are made of.

use logweir_model::{Origin, Rest};
use serde::{Deserialize, Serialize};

/// One frame: whole events, or one gap notice.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Piece {
    pub origin: Origin,
    /// Its range within the import or the push. It must start where the previous piece ended, and must not be empty.
    pub from: u64,
    pub to: u64,
    /// What `auto` made of the text.
    pub format: String,
    pub zone: String,
    pub continued: bool,
    #[serde(default)]
    pub rests: Vec<Rest>,
    pub gap: bool,
    /// For restored events: the time that stands in for their arrival when they are parsed.
    pub then_ms: Option<u64>,
    /// At most what a frame of an hourly file may hold.
    #[serde(skip)]
    pub text: Vec<u8>,
}

/// One request of a sender. The master applies the log's masks.
#[derive(Clone, Debug, Default)]
pub struct Push {
    pub sender: String,
    pub protocol: String,
    /// From the sender's name and its `Idempotency-Key`. 0 if it gave none.
    pub key: u64,
    /// Of a push with a key.
    pub body_hash: String,
    pub pieces: Vec<Piece>,
    /// Why some or all of the request is not among the pieces, for `status`.
    pub refusal: Option<String>,
}
