//! How a part's events are gathered into runs, and what each run is stored as.

use logweir_model::Run;
use serde::{Deserialize, Serialize};

/// A replay must cut the same runs again, so the limits of a packing never change once it is released.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Packing {
    /// Small runs, as rows or as blocks that every release reads.
    #[default]
    Plain,
    /// Small runs as rows, each with a copy in a block of columns. The first release reads the rows.
    Rows,
    /// Blocks of columns, as large as the events' rate of arrival fills within [`Run::FILL_MS`].
    Columns,
    /// Blocks of columns, all as large as they may be.
    Merged,
}

impl Packing {
    /// A large run closes at this many events, at this much text, or at this much that is distinct in it.
    pub const LARGE_EVENTS_MAX: usize = 12_000;
    pub const LARGE_TEXT_BYTES_FULL: usize = 4 << 20;
    pub const DISTINCT_BYTES_FULL: usize = 1 << 20;

    /// The name of the field that marks a stretch in which a container's streams interleave. Columns say nothing of the
    /// several events that it holds.
    pub const INTERLEAVED: &str = "@interleaved";

    pub fn has_large_runs(self) -> bool {
        matches!(self, Packing::Columns | Packing::Merged)
    }

    pub fn events_max(self) -> usize {
        if self.has_large_runs() { Packing::LARGE_EVENTS_MAX } else { Run::EVENTS_MAX }
    }

    pub fn text_bytes_full(self) -> usize {
        if self.has_large_runs() { Packing::LARGE_TEXT_BYTES_FULL } else { Run::TEXT_BYTES_FULL }
    }

    /// Whether an event is too late for a run that has `count` events, the first of which arrived `age_ms` before it.
    pub fn is_too_late(self, count: usize, age_ms: u64) -> bool {
        match self {
            Packing::Columns if count >= Run::EVENTS_MAX => age_ms > Run::FILL_MS,
            Packing::Plain | Packing::Rows | Packing::Columns => age_ms > Run::WINDOW_MS,
            Packing::Merged => false,
        }
    }

    pub(crate) fn is_plain(&self) -> bool {
        *self == Packing::Plain
    }
}
