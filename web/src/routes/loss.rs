//! How much stored data a change would delete.

use logweir_api::logs::Amount;
use logweir_catalog::View;
use logweir_model::{Log, LogSettings, Reading, now_ms};
use logweir_store::retention::{Held, Loss, horizons};
use logweir_store::{Events, Part, Result};

use crate::totals::each_part;

/// What would go this soon after a change counts as deleted by it.
const SOON_MS: u64 = 60_000;

/// `None` if it is nothing.
pub fn amount(Loss { events, bytes }: Loss) -> Option<Amount> {
    (events > 0).then_some(Amount { events, bytes })
}

/// The kept events of `log` that arrived before `end_ms`, in the parts that are chosen.
pub fn count(events: &dyn Events, log: &Log, end_ms: u64, is_chosen: impl Fn(&Part) -> bool) -> Result<Loss> {
    let mut loss = Loss::default();
    let horizon_ms = log.horizon_ms(now_ms());
    each_part(events, log, horizon_ms, |part| {
        if is_chosen(&part) {
            loss.add(&part, horizon_ms..end_ms);
        }
    })?;
    Ok(loss)
}

pub fn of_change(events: &dyn Events, log: &Log, new: LogSettings) -> Result<Loss> {
    let mut end_ms = 0;
    if new.retain < log.settings.retain {
        end_ms = (now_ms() + SOON_MS).saturating_sub(new.retain.0);
    }
    if let Some(max) = new.max_size.filter(|&max| log.settings.max_size.is_none_or(|old| max < old)) {
        // A part that is being written goes as soon as it is finished.
        let mut parts = Vec::new();
        each_part(events, log, log.horizon_ms(now_ms()), |part| {
            parts.push(Held { finished: true, ..Held::from(&part) })
        })?;
        let excess = parts.iter().map(|part| part.sums.stored_bytes).sum::<u64>().saturating_sub(max.0);
        end_ms = horizons(parts.into_iter(), excess).into_values().fold(end_ms, u64::max);
    }
    if end_ms == 0 { Ok(Loss::default()) } else { count(events, log, end_ms, |_| true) }
}

pub fn of_purge(events: &dyn Events, view: &View, log: &Log) -> Result<Loss> {
    view.namesakes(log).chain([log]).try_fold(Loss::default(), |sum, log| {
        let loss = count(events, log, u64::MAX, |_| true)?;
        Ok(Loss { events: sum.events + loss.events, bytes: sum.bytes + loss.bytes })
    })
}

/// The events that were stored without one of the log's masks or drops, which reindexing applies for good.
pub fn of_reindex(events: &dyn Events, log: &Log) -> Result<Loss> {
    let Reading { mask, drop, .. } = &log.settings.reading;
    count(events, log, u64::MAX, |part| {
        mask.iter().any(|mask| !part.masked().contains(mask))
            || drop.iter().any(|field| !part.reading.drop.contains(field))
    })
}
