//! What one reader may see, and when.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use logweir_model::{Feed, Lane, Log, RetiredMaster, Stamp};

use crate::{Error, Result};

/// Each agent's labels, by its name.
pub type Labels = BTreeMap<String, BTreeMap<String, String>>;

/// Says whether the reader may see a log of this name.
pub type IsLog = Arc<dyn Fn(&str) -> bool + Send + Sync>;

#[derive(Clone, Default)]
pub struct Scope {
    /// Already resolved and authorised. Nothing else is read.
    pub logs: Vec<Log>,
    pub labels: Arc<Labels>,
    /// For the warning that a word of a query is a log's name.
    pub is_log: Option<IsLog>,
    /// One for every master, also those that are down: their calls should fail at once, and the answer names them.
    pub feeds: Vec<Arc<dyn Feed>>,
    /// The masters that have failed over, by their ids.
    pub retired: Arc<BTreeMap<String, Arc<RetiredMaster>>>,
    /// Says whether another has by now, so that some lines may have been read twice.
    pub is_overtaken: Option<Arc<dyn Fn() -> bool + Send + Sync>>,
    /// Whose share of the server the reading takes.
    pub caller: String,
    pub now_ms: u64,
    /// Set it when the reader goes away.
    pub cancel: Arc<AtomicBool>,
}

impl Scope {
    pub(crate) fn retired_master(&self, lane: Lane) -> Option<&RetiredMaster> {
        self.retired.values().map(AsRef::as_ref).find(|retired| retired.id == lane.master)
    }

    /// What the store has of the lane from here on does not count.
    pub(crate) fn seal(&self, lane: Lane) -> Stamp {
        self.retired_master(lane).map_or(Stamp::MAX, |retired| retired.seal(lane.log))
    }

    pub(crate) fn go_on(&self) -> Result<()> {
        if self.cancel.load(Ordering::Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
    }
}
