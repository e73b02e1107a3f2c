//! Hourly files: what a master has received, until the store has it.
//!
//! A lane's files are `spool/PROJECT/LOG/2026-12-25T18.PART.log`, named by the UTC hour of arrival and the
//! part's number. A file never shrinks and is never rewritten. [`format`] has the bytes.
//!
//! The master writes through a [`LaneWriter`], which also recovers after a crash. Readers learn of files, and
//! of how far they are synced, from the [`FileRegistry`], and never read further than that.

mod folder;
pub mod format;
mod hour_file;
mod ledger;
mod part_file;
mod recovery;
mod registry;
mod scanner;
mod senders;
mod stream_end;
mod writer;

use std::path::{Path, PathBuf};

pub use folder::LaneFolder;
pub use hour_file::{HourFile, Progress};
pub use ledger::{Ledger, Ledgers, Mark};
pub use recovery::header_of;
pub use registry::{FileRegistry, LaneFiles};
pub use scanner::Item;
pub use senders::{Sender, Senders};
pub use stream_end::StreamEnd;
pub use writer::{LaneWriter, PartSettings, SyncJob};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot use {}: {source}", path.display())]
    Io { path: PathBuf, source: std::io::Error },
    #[error("cannot open {}: format version {found}, this build reads up to {}; upgrade logweir", path.display(), format::VERSION)]
    Newer { path: PathBuf, found: u32 },
    #[error("{} is damaged ({cause}); restore the data folder from a backup", path.display())]
    Damaged { path: PathBuf, cause: String },
    #[error(
        "{} is damaged ({cause}); restore the data folder from a backup, or delete that file and restart, after which \
         this log's files are read again from their start",
        path.display()
    )]
    DamagedSnapshot { path: PathBuf, cause: String },
}

/// For `map_err`: names the path of a failed operation.
fn at(path: &Path) -> impl FnOnce(std::io::Error) -> Error {
    move |source| Error::Io { path: path.into(), source }
}
