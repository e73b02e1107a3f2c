//! A master that has been fenced, and where its lanes end.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{LogId, MasterId, Stamp};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RetiredMaster {
    pub id: MasterId,
    pub address: String,
    pub retired_ms: u64,
    /// Each lane's **seal**. What the store has from there on does not count, since agents send it again.
    pub seals: BTreeMap<LogId, Stamp>,
    /// It never held a lease, so its lanes without a seal count whole. Otherwise those are empty.
    pub had_no_lease: bool,
    /// The logs that may have lost lines with it have not been given their notices yet.
    pub owes_notices: bool,
    pub fate: Fate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Fate {
    /// Its disk may still hold lines that nobody else has.
    Away,
    /// It has come back under another id, and has stored those.
    Returned,
    /// An admin has given it up.
    Removed,
}

impl RetiredMaster {
    pub fn seal(&self, log: LogId) -> Stamp {
        self.seals.get(&log).copied().unwrap_or(if self.had_no_lease { Stamp::MAX } else { Stamp::MIN })
    }
}
