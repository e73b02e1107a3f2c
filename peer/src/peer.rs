//! What can be asked of a master.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use logweir_model::{Feed, LogId, MasterId};
use tokio::sync::Notify;

use crate::{Checked, Listing, Piece, Push, Pushed, Reindexed, Report, Result, Sample};

/// All the masters in the catalog.
pub trait Masters: Send + Sync {
    /// Every master that has not failed over, up or not, in the order of their ids.
    fn peers(&self) -> Vec<Arc<dyn Peer>>;

    /// Notified whenever one of `logs` grows. A signal can be missed, so also look about once a second.
    fn watch(&self, logs: &[LogId]) -> Arc<Notify>;

    /// Moves an agent and its marks. Both masters must be up. After a failure, it can be run again.
    fn move_agent(&self, agent: &str, to: MasterId) -> Result<()>;

    /// Copies this server's data folder into `folder`, which must be empty or new. Says what was too damaged to copy.
    fn back_up(&self, folder: &Path) -> Result<Vec<String>>;
}

/// One master with its ingester. Calls block, so make them off the async runtime's threads.
pub trait Peer: Feed {
    /// With `files`, it asks its agents about their files, and waits a few seconds at most for them.
    fn report(&self, files: bool) -> Result<Report>;

    /// Returns once what it has received for `logs` is searchable. With `agents`, that includes all that is in
    /// the files of its connected agents now.
    fn settle(&self, logs: &[LogId], agents: bool, timeout: Duration) -> Result<()>;

    /// A folder of a connected agent, or with `""` its allowed folders.
    fn browse(&self, agent: &str, path: &str) -> Result<Listing>;

    fn sample(&self, agent: &str, path: &str) -> Result<Sample>;

    /// How much it has of the import whose content has the hash `file`.
    fn imported(&self, log: LogId, file: u64) -> Result<u64>;

    /// Adds a few megabytes to an import, waiting while the spool is full. Refused if they do not start where
    /// [`Peer::imported`] says, or if `masked` are not the log's masks.
    fn import(&self, log: LogId, file: u64, masked: &[String], pieces: Vec<Piece>) -> Result<()>;

    /// Returns once the push is synced. While the log is paused or the spool is full, it soon gives up.
    fn push(&self, log: LogId, push: Arc<Push>) -> Result<Pushed>;

    /// Rewrites its parts of a log under the log's present settings.
    fn reindex(&self, log: LogId) -> Result<Reindexed>;

    /// Reads all that it has of a log, and with `repair` rebuilds what is damaged.
    fn check(&self, log: LogId, repair: bool) -> Result<Checked>;
}
