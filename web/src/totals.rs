//! What each log holds, added up from the summaries of its parts.
//!
//! Old finished parts are remembered, so a call reads only the last hour's summaries. If the store does not
//! answer, the last known figures are given.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use logweir_catalog::{Catalog, Expired};
use logweir_model::{Lane, Log, LogId, MasterId, now_ms};
use logweir_store::retention::Sums;
use logweir_store::{Events, Minute, Part, Result};
use parking_lot::Mutex;

use crate::newest::NewestEvents;
use crate::threads::{timed_out, within};

/// Another server may reindex an old part, and a master that was away may store one late.
const TRUSTED_FOR: Duration = Duration::from_secs(300);
/// Parts that began this recently may hold some of the last 60 minutes.
const RECENT_MS: u64 = 2 * Part::SPAN_MS_MAX;

#[derive(Clone, Debug, Default)]
pub struct LogTotals {
    pub kept: Sums,
    /// With all that has expired, so that counters do not fall. `None` until the store has answered.
    pub ever: Option<Sums>,
    /// Of recent parts, in no order.
    pub minutes: Vec<Minute>,
    pub newest: NewestEvents,
}

#[derive(Clone, Default)]
struct Known {
    /// Also those past the horizon that the store still has.
    parts: BTreeMap<(u64, MasterId), Sums>,
    horizon_ms: u64,
    /// Parts that began before this are not read again, until `TRUSTED_FOR` after the instant.
    settled: Option<(u64, Instant)>,
    ever: Option<Sums>,
    minutes: Vec<Minute>,
    newest: NewestEvents,
}

impl Known {
    /// Takes in all the parts that began at `from_ms` or later.
    fn update(&mut self, from_ms: u64, parts: BTreeMap<(u64, MasterId), Sums>, horizon_ms: u64) {
        self.parts.retain(|(number, _), _| *number < from_ms);
        self.parts.extend(parts);
        self.horizon_ms = horizon_ms;
    }

    /// `expired` must have been read after the parts, so that it has any that were gone by then.
    fn count(&mut self, expired: &[Expired]) {
        let is_counted = |(number, master): (u64, MasterId)| {
            expired.iter().any(|expired| expired.lane.master == master && number <= expired.through)
        };
        let others = self.parts.iter().filter(|(key, _)| !is_counted(**key)).map(|(_, sums)| sums);
        let ever =
            others.chain(expired.iter().map(|expired| &expired.sums)).fold(Sums::default(), Sums::plus);
        // A part that is being rewritten may be seen before or after what it has left out is counted.
        self.ever = Some(ever.plus(&self.ever.unwrap_or_default().beyond(&ever)));
    }

    fn totals(&self) -> LogTotals {
        let kept = self.parts.values().filter(|sums| sums.last_ms >= self.horizon_ms);
        LogTotals {
            kept: kept.fold(Sums::default(), Sums::plus),
            ever: self.ever,
            minutes: self.minutes.clone(),
            newest: self.newest.clone(),
        }
    }
}

/// Visits the parts of a log that may hold what arrived at `from_ms` or later.
pub fn each_part(events: &dyn Events, log: &Log, from_ms: u64, mut visit: impl FnMut(Part)) -> Result<()> {
    events.lanes(log.id)?.into_iter().try_for_each(|master| {
        let lane = Lane { log: log.id, master };
        let from = from_ms.saturating_sub(Part::SPAN_MS_MAX);
        logweir_store::each_part(events, lane, from, |part| {
            visit(part);
            Ok(())
        })
    })
}

pub struct Totals {
    events: Arc<dyn Events>,
    catalog: Arc<Catalog>,
    known: Mutex<HashMap<LogId, Known>>,
    /// Held while the store is read, so that callers do not pile up on one that hangs.
    reading: Mutex<()>,
}

impl Totals {
    pub fn new(events: Arc<dyn Events>, catalog: Arc<Catalog>) -> Totals {
        Totals { events, catalog, known: Mutex::default(), reading: Mutex::default() }
    }

    pub fn get(&self, log: LogId) -> LogTotals {
        self.known.lock().get(&log).map(Known::totals).unwrap_or_default()
    }

    /// Makes the next refresh read all of a log's summaries.
    pub fn invalidate(&self, log: LogId) {
        let _reading = self.reading.lock();
        self.known.lock().entry(log).and_modify(|known| known.settled = None);
    }

    pub fn keep_only(&self, is_kept: impl Fn(LogId) -> bool) {
        self.known.lock().retain(|&log, _| is_kept(log));
    }

    /// Reads what is new, or with `all` everything. After `timeout` it says so, and goes on in the background.
    pub fn refresh(
        self: &Arc<Totals>,
        logs: Vec<Log>,
        all: bool,
        timeout: Duration,
    ) -> std::result::Result<(), String> {
        let totals = self.clone();
        let outcome = within(timeout, move || {
            let _reading = totals.reading.try_lock_for(timeout)?;
            Some(totals.read_all(&logs, all).map_err(|error| error.to_string()))
        });
        outcome.flatten().unwrap_or_else(|| Err(timed_out(timeout)))
    }

    fn read_all(&self, logs: &[Log], all: bool) -> logweir_catalog::Result<()> {
        logs.iter().try_for_each(|log| self.read(log, all))?;
        let mut expired = HashMap::<LogId, Vec<Expired>>::new();
        for (lane, of_lane) in self.catalog.expired()? {
            expired.entry(lane.log).or_default().push(of_lane);
        }
        let mut known = self.known.lock();
        for log in logs {
            known
                .entry(log.id)
                .and_modify(|known| known.count(expired.get(&log.id).map_or(&[], Vec::as_slice)));
        }
        Ok(())
    }

    fn read(&self, log: &Log, all: bool) -> Result<()> {
        let mut known = self.known.lock().get(&log.id).cloned().unwrap_or_default();
        let now_ms = now_ms();
        let horizon_ms = log.horizon_ms(now_ms);
        let trusted = known.settled.filter(|(_, since)| !all && since.elapsed() < TRUSTED_FOR);
        let from_ms = trusted.map_or(0, |(settled_ms, _)| settled_ms);
        let mut parts = BTreeMap::new();
        let mut settled_ms = now_ms.saturating_sub(RECENT_MS);
        let mut newest = None::<Part>;
        known.minutes.clear();
        each_part(&*self.events, log, from_ms + Part::SPAN_MS_MAX, |part| {
            parts.insert((part.number, part.lane.master), Sums::of(&part));
            if !part.finished {
                settled_ms = settled_ms.min(part.number);
            }
            if part.number + RECENT_MS >= now_ms {
                known.minutes.extend(&part.minutes);
            }
            if part.digest.countable() > 0 && newest.as_ref().is_none_or(|newest| newest.number < part.number)
            {
                newest = Some(part);
            }
        })?;
        known.update(from_ms, parts, horizon_ms);
        known.settled = Some((settled_ms, trusted.map_or_else(Instant::now, |(_, since)| since)));
        if let Some(part) = newest {
            known.newest = NewestEvents::of(&part.digest);
        }
        self.known.lock().insert(log.id, known);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn expiry_lowers_what_is_kept_and_never_the_counters() {
        let mut known = Known::default();
        let mut step = |from_ms, parts: &[(u64, u64)], horizon_ms, (through, events)| {
            let part = |&(number, events)| {
                ((number, MasterId(1)), Sums { events, last_ms: number + 5, ..Sums::default() })
            };
            known.update(from_ms, parts.iter().map(part).collect(), horizon_ms);
            let lane = Lane { log: LogId(1), master: MasterId(1) };
            known.count(&[Expired { lane, through, sums: Sums { events, ..Sums::default() } }]);
            (known.totals().kept.events, known.totals().ever.unwrap().events)
        };
        assert_eq!(step(0, &[(10, 1), (20, 2)], 0, (0, 0)), (3, 3));
        assert_eq!(step(20, &[(20, 4), (30, 8)], 0, (0, 0)), (13, 13));
        assert_eq!(step(30, &[(30, 8)], 16, (0, 0)), (12, 13));
        // An expired part that the store still lists is not counted again.
        assert_eq!(step(0, &[(10, 1), (20, 4), (30, 8)], 26, (20, 5)), (8, 13));
        assert_eq!(step(0, &[(30, 8)], 26, (20, 5)), (8, 13));
    }
}
