//! Getting on with a part that is damaged: what is left of it, what is lost, and notices in place of that.

mod examine;
mod lost;

use std::collections::BTreeSet;

use logweir_model::{LogName, Origin};
use serde::{Deserialize, Serialize};

use crate::{Error, Events, Form, Part, PartId, Result, StoredRun};
pub use examine::{Depth, examine};
pub use lost::LostRun;

/// A message names no more streams than this.
const ORIGINS_NAMED_MAX: usize = 3;

/// What is wrong with one part.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Damage {
    pub part: PartId,
    /// The first that was found, or the first that cost events.
    pub cause: String,
    /// `None`: every event can be read, and only what was derived from them is damaged.
    pub lost: Option<LostEvents>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LostEvents {
    pub count: u64,
    pub time_min_us: i64,
    pub time_max_us: i64,
    /// Up to one more than a message names. Empty if they are not known.
    pub origins: BTreeSet<Origin>,
}

impl Damage {
    /// Damage to a filter, an index or statistics.
    pub fn to_lookups(part: &Part, cause: String) -> Damage {
        Damage { part: part.id(), cause, lost: None }
    }

    pub fn lost_events(&self) -> u64 {
        self.lost.as_ref().map_or(0, |lost| lost.count)
    }

    /// Adds this to what is known of the other runs of the same part.
    pub fn add_to(self, known: &mut Option<Damage>) {
        match known {
            Some(known) => known.add(self),
            None => *known = Some(self),
        }
    }

    pub fn add(&mut self, other: Damage) {
        match (&mut self.lost, &other.lost) {
            (_, None) => {}
            (None, Some(_)) => *self = other,
            (Some(lost), Some(more)) => {
                lost.count += more.count;
                lost.time_min_us = lost.time_min_us.min(more.time_min_us);
                lost.time_max_us = lost.time_max_us.max(more.time_max_us);
                let origins = lost.origins.union(&more.origins).take(ORIGINS_NAMED_MAX + 1);
                lost.origins = origins.cloned().collect();
            }
        }
    }

    /// Names the log, the files and the times, for people.
    pub fn describe(&self, log: &LogName) -> String {
        let cause = &self.cause;
        let Some(lost) = &self.lost else {
            return format!(
                "log {log}: a filter, an index or statistics are damaged, and no line is lost ({cause})"
            );
        };
        let name = |origin: &Origin| format!("{} on {}", origin.path, origin.agent);
        let mut files = Vec::from_iter(lost.origins.iter().take(ORIGINS_NAMED_MAX).map(name));
        if files.is_empty() || lost.origins.len() > ORIGINS_NAMED_MAX {
            files.push(if files.is_empty() { "its files" } else { "other files" }.into());
        }
        let files = files.join(", ");
        let times = times_text(lost.time_min_us, lost.time_max_us);
        format!(
            "log {log}: {} stored events of {files}, {times}, are damaged and cannot be read ({cause})",
            lost.count
        )
    }
}

fn times_text(min_us: i64, max_us: i64) -> String {
    let [min, max] = [min_us, max_us].map(|us| jiff::Timestamp::from_microsecond(us).unwrap_or_default());
    format!("from {min} to {max}")
}

/// Like [`Events::read`], but a run that cannot be read is [`StoredRun::Damaged`], and the others come all the same.
pub fn read_each(events: &dyn Events, part: &Part, runs: &[u32], form: Form) -> Result<Vec<StoredRun>> {
    match if form == Form::Block { events.read_blocks(part, runs) } else { events.read(part, runs) } {
        Err(Error::Corrupt(cause)) if runs.len() == 1 => Ok(vec![StoredRun::Damaged { cause, rest: None }]),
        Err(Error::Corrupt(_)) => {
            let singles = runs.iter().map(|run| read_each(events, part, &[*run], form));
            Ok(singles.collect::<Result<Vec<_>>>()?.concat())
        }
        read => read,
    }
}
