//! The bytes of an archive, version 1: one or more zstd frames with checksums, which hold this text.
//!
//! ```text
//! #logweir-archive 1 {"name":…,"id":…,"settings":…}      one Header
//! #events LENGTH {"agent":…,"path":…,"arrived_ms":…}     a Stretch,
//! the raw lines, LENGTH bytes                            and one more \n if they do not end in one
//! #events …
//! #end BYTES                                             the sum of the LENGTHs
//! ```
//!
//! A file without its last line was cut short, and is refused.

use logweir_model::{LogId, LogName, LogSettings, Rest};
use serde::{Deserialize, Serialize};

pub const VERSION: u32 = 1;
pub(crate) const HEADER_PREFIX: &str = "#logweir-archive ";
pub(crate) const STRETCH_PREFIX: &str = "#events ";
pub(crate) const END_PREFIX: &str = "#end ";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Header {
    pub name: LogName,
    pub id: LogId,
    #[serde(serialize_with = "without_unused_keys")]
    pub settings: LogSettings,
}

/// Keys that were added to version 1 are written only if they are set.
fn without_unused_keys<S: serde::Serializer>(settings: &LogSettings, out: S) -> Result<S::Ok, S::Error> {
    let mut keys = logweir_model::Keyed::to_map(settings);
    keys.retain(|key, _| settings.journal || !["journal", "units"].contains(&key.as_str()));
    keys.serialize(out)
}

/// Describes consecutive events of one source that arrived in one millisecond, or one gap notice.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stretch {
    pub agent: String,
    pub path: String,
    pub format: String,
    pub zone: String,
    pub arrived_ms: u64,
    /// The arrival time to parse them with, where `arrived_ms` would not give them their times again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub then_ms: Option<u64>,
    /// The first event goes on from the stream's previous one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub continued: bool,
    /// The time and level that the first event takes from the one that it continues.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rest: Option<Rest>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub gap: bool,
}

impl Stretch {
    /// The time of its events that have none, which also supplies the year or date that others leave out.
    pub fn reference_ms(&self) -> u64 {
        self.then_ms.unwrap_or(self.arrived_ms)
    }
}
