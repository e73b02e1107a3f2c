//! One log's files: finding them, knowing them again after rotation, and reading them in order.
//!
//! A [`Follower`] has streams, and a stream has files, oldest first. Each file has a `life` and a `fingerprint`.
//!
//! | A `scan` | Where |
//! | --- | --- |
//! | lists what the globs match, and each stream's rotated files | `listing`, `relatives`, `olddirs`, `search` |
//! | counts the files that were made since the last one | `name_history` |
//! | decides, without I/O, which seen file is which known one, what is new and what is lost | `plan`, `identity` |
//! | reads what the plan asks about, until it needs no more | `survey`, `observe` |
//! | carries the plan out | `apply`, `upkeep` |
//! | is spared while no name changes | `scan_cache` |
//!
//! Between scans, streams take turns to give a frame (`stream`, `reading`). All I/O goes through
//! [`Disk`](crate::disk::Disk), and time is always passed in, so tests can play any history at any speed.
//! After a failover, `rewind` takes the files back to the new master's marks, with what `provisional` has kept.

mod apply;
mod fingerprint;
mod folders;
mod follower;
mod globs;
mod identity;
mod life;
mod listing;
mod name_history;
mod names;
mod observe;
mod olddirs;
mod plan;
mod provisional;
mod reading;
mod relatives;
mod report;
mod rewind;
mod scan;
mod scan_cache;
mod search;
mod seen;
mod settings;
mod shape;
mod stream;
mod survey;
mod tracked;
mod upkeep;

pub use follower::Follower;
pub use globs::Globs;
#[cfg(test)]
pub use life::GapReason;
pub use provisional::Provisional;

/// The clock that stamps files may lag by this much.
const CLOCK_TICK_MS: u64 = 10;

/// Whether a file with the time `kept_ns` may have been given `source_ns`. Some compressors keep only the second.
fn is_kept_time(kept_ns: u64, source_ns: u64) -> bool {
    [source_ns, source_ns - source_ns % 1_000_000_000].contains(&kept_ns)
}

#[derive(Clone, Copy, Debug)]
pub struct Now {
    /// By a clock that never steps.
    pub ms: u64,
    /// By the clock that stamps files.
    pub wall_ms: u64,
}
