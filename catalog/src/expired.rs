//! What each lane has held and no longer does, so that the counters of `/metrics` never fall.
//!
//! It is JSON under the key `expired/1/LANE`. It changes with every part that goes, so it is not in the view.

use std::collections::HashMap;

use logweir_model::Lane;
use logweir_store::Part;
use logweir_store::retention::{Held, Sums};
use serde::{Deserialize, Serialize};

use crate::shared::corrupt;
use crate::{Catalog, Result};

const PREFIX: &str = "expired/1/";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Expired {
    pub lane: Lane,
    /// The parts up to this number are in `sums`, whether or not they have been deleted yet.
    pub through: u64,
    pub sums: Sums,
}

impl Catalog {
    /// Counts those of a lane's `parts` that are not counted yet. Call it before deleting the last of them.
    pub fn count_expired(&self, lane: Lane, parts: &[Held]) -> Result<()> {
        self.change_expired(lane, |old| {
            parts.iter().filter(|part| part.number > old.through).fold(old, |new, part| Expired {
                lane,
                through: new.through.max(part.number),
                sums: new.sums.plus(&part.sums),
            })
        })
    }

    /// Counts what a part had before it was rewritten, and has no longer.
    pub fn count_rewritten(&self, old: &Part, new: &Part) -> Result<()> {
        let left_out = Sums::of(old).beyond(&Sums::of(new));
        self.change_expired(old.lane, |expired| match old.number > expired.through {
            true => Expired { sums: expired.sums.plus(&left_out), ..expired },
            false => expired,
        })
    }

    fn change_expired(&self, lane: Lane, change: impl Fn(Expired) -> Expired) -> Result<()> {
        let key = format!("{PREFIX}{lane}");
        loop {
            let stored = self.raw().get(&key)?;
            let old = stored
                .as_deref()
                .map(serde_json::from_slice)
                .transpose()
                .map_err(|error| corrupt(&key, &error))?;
            let old = old.unwrap_or(Expired { lane, through: 0, sums: Sums::default() });
            let new = change(old);
            let json = serde_json::to_vec(&new).expect("a record serialises");
            if new == old || self.raw().compare_and_put(&key, stored.as_deref(), Some(&json))? {
                return Ok(());
            }
        }
    }

    pub fn expired(&self) -> Result<HashMap<Lane, Expired>> {
        let read = |(key, json): (String, Vec<u8>)| {
            let expired: Expired = serde_json::from_slice(&json).map_err(|error| corrupt(&key, &error))?;
            Ok((expired.lane, expired))
        };
        self.raw().list(PREFIX)?.into_iter().map(read).collect()
    }

    pub fn forget_expired(&self, log: logweir_model::LogId) -> Result<()> {
        for (key, json) in self.raw().list(&format!("{PREFIX}{log}"))? {
            self.raw().compare_and_put(&key, Some(&json), None)?;
        }
        Ok(())
    }
}
