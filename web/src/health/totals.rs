//! What each log holds, added up from the summaries of its parts.
//!
//! Old finished parts are remembered, so a call reads only the last hour's summaries. If the store does not
//! answer, the last known figures are given.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use logweir_model::{Flags, Lane, Log, LogId, MasterId, Order, now_ms};
use logweir_store::{Events, Minute, Part, Result};
use parking_lot::Mutex;

use super::patience::{silence, within};

const PAGE_PARTS: usize = 500;
/// Another server may reindex an old part, and a master that was away may store one late.
const TRUSTED_FOR: Duration = Duration::from_secs(300);
/// Learning the format takes reading a run.
const FORMAT_TRUSTED_FOR: Duration = Duration::from_secs(30);
/// Parts that began this recently may hold some of the last 60 minutes.
const RECENT_MS: u64 = 2 * Part::SPAN_MS_MAX;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sums {
    pub events: u64,
    pub unparsed: u64,
    pub gaps: u64,
    pub raw_bytes: u64,
    pub stored_bytes: u64,
    /// The last arrival, or 0.
    pub last_ms: u64,
}

impl Sums {
    fn of(Part { digest, stored_bytes, .. }: &Part) -> Sums {
        let (unparsed, gaps, raw_bytes, last_ms) =
            (digest.unparsed, digest.gaps, digest.raw_bytes, digest.last.millis);
        Sums { events: digest.countable(), unparsed, gaps, raw_bytes, stored_bytes: *stored_bytes, last_ms }
    }

    fn plus(self, other: &Sums) -> Sums {
        Sums {
            events: self.events + other.events,
            unparsed: self.unparsed + other.unparsed,
            gaps: self.gaps + other.gaps,
            raw_bytes: self.raw_bytes + other.raw_bytes,
            stored_bytes: self.stored_bytes + other.stored_bytes,
            last_ms: self.last_ms.max(other.last_ms),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct LogTotals {
    pub kept: Sums,
    /// Also what this process has seen expire, so that counters do not fall.
    pub ever: Sums,
    /// Of recent parts, in no order.
    pub minutes: Vec<Minute>,
    /// What `auto` made of the newest events.
    pub detected: Option<String>,
}

#[derive(Clone, Default)]
struct Known {
    parts: BTreeMap<(u64, MasterId), Sums>,
    /// Parts that began before this are not read again, until `TRUSTED_FOR` after the instant.
    settled: Option<(u64, Instant)>,
    expired: Sums,
    minutes: Vec<Minute>,
    detected: Option<(String, Instant)>,
}

impl Known {
    /// Takes in all the parts that began at `from_ms` or later.
    fn update(&mut self, from_ms: u64, parts: BTreeMap<(u64, MasterId), Sums>, horizon_ms: u64) {
        let gone = |key: &(u64, MasterId), sums: &Sums| match parts.get(key) {
            Some(new) => new.last_ms < horizon_ms,
            None => key.0 >= from_ms || sums.last_ms < horizon_ms,
        };
        for (key, sums) in self.parts.extract_if(.., |key, sums| gone(key, sums)) {
            self.expired = self.expired.plus(parts.get(&key).unwrap_or(&sums));
        }
        self.parts.extend(parts.into_iter().filter(|(_, sums)| sums.last_ms >= horizon_ms));
    }

    fn totals(&self) -> LogTotals {
        let kept = self.parts.values().fold(Sums::default(), Sums::plus);
        let detected = self.detected.as_ref().map(|(format, _)| format.clone());
        LogTotals { kept, ever: kept.plus(&self.expired), minutes: self.minutes.clone(), detected }
    }
}

/// Visits the parts of a log that may hold what arrived at `from_ms` or later.
pub fn each_part(events: &dyn Events, log: &Log, from_ms: u64, mut visit: impl FnMut(Part)) -> Result<()> {
    for master in events.lanes(log.id)? {
        let mut next = Some(from_ms.saturating_sub(Part::SPAN_MS_MAX));
        while let Some(from) = next {
            let page = events.parts(
                Lane { log: log.id, master },
                from..i64::MAX as u64,
                Order::OldestFirst,
                PAGE_PARTS,
            )?;
            next = page.get(PAGE_PARTS - 1).map(|last| last.number + 1);
            page.into_iter().for_each(&mut visit);
        }
    }
    Ok(())
}

pub struct Totals {
    events: Arc<dyn Events>,
    known: Mutex<HashMap<LogId, Known>>,
    /// Held while the store is read, so that callers do not pile up on one that hangs.
    reading: Mutex<()>,
}

impl Totals {
    pub fn new(events: Arc<dyn Events>) -> Totals {
        Totals { events, known: Mutex::default(), reading: Mutex::default() }
    }

    pub fn get(&self, log: LogId) -> LogTotals {
        self.known.lock().get(&log).map(Known::totals).unwrap_or_default()
    }

    /// Makes the next refresh read all of a log's summaries.
    pub fn distrust(&self, log: LogId) {
        let _reading = self.reading.lock();
        self.known.lock().entry(log).and_modify(|known| known.settled = None);
    }

    pub fn keep_only(&self, is_kept: impl Fn(LogId) -> bool) {
        self.known.lock().retain(|&log, _| is_kept(log));
    }

    /// Reads what is new, or with `all` everything. After `patience` it says so, and goes on in the background.
    pub fn refresh(
        self: &Arc<Totals>,
        logs: Vec<Log>,
        all: bool,
        patience: Duration,
    ) -> std::result::Result<(), String> {
        let totals = self.clone();
        let outcome = within(patience, move || {
            let _reading = totals.reading.try_lock_for(patience)?;
            Some(logs.iter().try_for_each(|log| totals.read(log, all)).map_err(|error| error.to_string()))
        });
        outcome.flatten().unwrap_or_else(|| Err(silence(patience)))
    }

    fn read(&self, log: &Log, all: bool) -> Result<()> {
        let (mut known, now_ms) = (self.known.lock().get(&log.id).cloned().unwrap_or_default(), now_ms());
        let horizon_ms = log.horizon_ms(now_ms);
        let trusted = known.settled.filter(|(_, since)| !all && since.elapsed() < TRUSTED_FOR);
        let from_ms = trusted.map_or(0, |(settled_ms, _)| settled_ms);
        let (mut parts, mut settled_ms, mut newest) =
            (BTreeMap::new(), now_ms.saturating_sub(RECENT_MS), None::<Part>);
        known.minutes.clear();
        each_part(&*self.events, log, horizon_ms.max(from_ms + Part::SPAN_MS_MAX), |part| {
            parts.insert((part.number, part.lane.master), Sums::of(&part));
            if !part.finished {
                settled_ms = settled_ms.min(part.number);
            }
            if part.number + RECENT_MS >= now_ms {
                known.minutes.extend(&part.minutes);
            }
            if newest.as_ref().is_none_or(|newest| newest.number < part.number) {
                newest = Some(part);
            }
        })?;
        known.update(from_ms, parts, horizon_ms);
        known.settled = Some((settled_ms, trusted.map_or_else(Instant::now, |(_, since)| since)));
        if known.detected.as_ref().is_none_or(|(_, since)| since.elapsed() >= FORMAT_TRUSTED_FOR)
            && let Some(format) = newest.and_then(|part| self.detected(&part))
        {
            known.detected = Some((format, Instant::now()));
        }
        self.known.lock().insert(log.id, known);
        Ok(())
    }

    /// A part that cannot be read, or has just expired, only leaves the format unknown.
    fn detected(&self, part: &Part) -> Option<String> {
        let run = self.events.read(part, &[part.runs.checked_sub(1)?]).ok()?.pop()?.decode().ok()?;
        let last = run.events.iter().rposition(|event| !event.flags.has(Flags::GAP | Flags::BLANK))?;
        Some(run.source(last).format.clone()).filter(|format| !format.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn expiry_lowers_what_is_kept_and_never_the_counters() {
        let mut known = Known::default();
        let mut step = |from_ms, parts: &[(u64, u64)], horizon_ms| {
            let part = |&(number, events)| {
                ((number, MasterId(1)), Sums { events, last_ms: number + 5, ..Sums::default() })
            };
            known.update(from_ms, parts.iter().map(part).collect(), horizon_ms);
            (known.totals().kept.events, known.totals().ever.events)
        };
        assert_eq!(step(0, &[(10, 1), (20, 2)], 0), (3, 3));
        assert_eq!(step(20, &[(20, 4), (30, 8)], 0), (13, 13));
        assert_eq!(step(30, &[(30, 8)], 16), (12, 13));
        // An expired part that the store still lists is not counted again.
        assert_eq!(step(0, &[(10, 1), (20, 4), (30, 8)], 26), (8, 13));
        assert_eq!(step(0, &[(20, 4)], 26), (0, 13));
    }
}
