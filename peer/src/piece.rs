//! What an import is made of.

use logweir_model::{Origin, Rest};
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
    #[serde(default)]
    pub rests: Vec<Rest>,
    pub gap: bool,
    /// For restored events: the time that stands in for their arrival when they are parsed.
    pub then_ms: Option<u64>,
    /// At most what a frame of an hourly file may hold.
    #[serde(skip)]
    pub text: Vec<u8>,
}
