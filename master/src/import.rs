//! Text that comes from a user and not from an agent. It is a file like any other, known by its content's hash.

use logweir_model::Origin;
use serde::{Deserialize, Serialize};

/// One frame of an import: whole events, or one gap notice, with masks already applied.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Piece {
    pub origin: Origin,
    /// Its range within the import. It must start where the previous piece ended, and must not be empty.
    pub from: u64,
    pub to: u64,
    /// What `auto` made of the text.
    pub format: String,
    pub zone: String,
    pub continued: bool,
    pub gap: bool,
    /// For restored events: the time that stands in for their arrival when they are parsed.
    pub then_ms: Option<u64>,
    /// At most [`logweir_spool::format::FRAME_TEXT_BYTES_MAX`].
    #[serde(skip)]
    pub text: Vec<u8>,
}
