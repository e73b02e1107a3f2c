//! One log's files: finding them, knowing them again after rotation, and reading them in order.
//!
//! A [`Follower`] has streams, and a stream has files, oldest first. A scan lists the folders (`listing`), finds
//! each known file (`seek`) by its inode or its content (`locate`), also in other folders (`elsewhere`), admits
//! new ones (`admit`), and tells of what is gone (`losses`). Between scans, streams take turns to give a frame
//! (`stream`). Time is always passed in, so tests can run it at any speed.

mod admit;
mod content;
mod elsewhere;
mod fingerprint;
mod follower;
mod globs;
mod listing;
mod locate;
mod losses;
mod names;
mod scan;
mod seek;
mod settings;
mod stream;
mod tidy;
mod tracked;

pub use content::{Content, Key, Stat};
pub use follower::Follower;

#[derive(Clone, Copy, Debug)]
pub struct Now {
    /// By a clock that never steps.
    pub ms: u64,
    /// By the clock that stamps files.
    pub wall_ms: u64,
}
