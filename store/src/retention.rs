//! Which parts must go to keep within a size, and what a log loses with them. It does no I/O.

use std::collections::{BTreeMap, BinaryHeap};
use std::fmt;

use logweir_model::LogId;
use logweir_model::units::Size;
use serde::{Deserialize, Serialize};

use crate::Part;

/// What some parts hold, added up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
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
    pub fn of(Part { digest, stored_bytes, open_bytes, .. }: &Part) -> Sums {
        Sums {
            events: digest.countable(),
            unparsed: digest.unparsed,
            gaps: digest.gaps,
            raw_bytes: digest.raw_bytes,
            stored_bytes: stored_bytes + open_bytes,
            last_ms: digest.last.millis,
        }
    }

    /// By how much each sum is more than the other's.
    pub fn beyond(self, other: &Sums) -> Sums {
        Sums {
            events: self.events.saturating_sub(other.events),
            unparsed: self.unparsed.saturating_sub(other.unparsed),
            gaps: self.gaps.saturating_sub(other.gaps),
            raw_bytes: self.raw_bytes.saturating_sub(other.raw_bytes),
            stored_bytes: self.stored_bytes.saturating_sub(other.stored_bytes),
            last_ms: 0,
        }
    }

    pub fn plus(self, other: &Sums) -> Sums {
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

/// What retention needs to know of a part.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Held {
    pub log: LogId,
    pub number: u64,
    pub finished: bool,
    pub sums: Sums,
}

impl From<&Part> for Held {
    fn from(part: &Part) -> Held {
        Held { log: part.lane.log, number: part.number, finished: part.finished, sums: Sums::of(part) }
    }
}

/// The horizons that free `excess` bytes. The largest log loses its oldest part, again and again, and no log loses any
/// while it is within its [`share`]. Unfinished parts stay, so a flood may leave some excess for later.
pub fn horizons(parts: impl Iterator<Item = Held>, mut excess: u64) -> BTreeMap<LogId, u64> {
    let mut logs = BTreeMap::<LogId, (u64, Vec<Held>)>::new();
    for part in parts.filter(|_| excess > 0) {
        let (bytes, finished) = logs.entry(part.log).or_default();
        *bytes += part.sums.stored_bytes;
        finished.extend(part.finished.then_some(part));
    }
    logs.values_mut().for_each(|(_, parts)| parts.sort_by_key(|part| std::cmp::Reverse(part.sums.last_ms)));
    let share = share(logs.values().map(|(bytes, _)| *bytes).collect(), excess);
    let mut largest = BinaryHeap::from_iter(logs.iter().map(|(log, (bytes, _))| (*bytes, *log)));
    let mut horizons = BTreeMap::new();
    while let Some((bytes, log)) = largest.pop().filter(|(bytes, _)| excess > 0 && *bytes > share) {
        if let Some(oldest) = logs.get_mut(&log).and_then(|(_, parts)| parts.pop()) {
            horizons.insert(log, oldest.sums.last_ms + 1);
            excess = excess.saturating_sub(oldest.sums.stored_bytes);
            largest.push((bytes - oldest.sums.stored_bytes, log));
        }
    }
    horizons
}

/// The size to which the largest logs must be cut to free `excess`, if the smaller ones keep all that they have.
fn share(mut sizes: Vec<u64>, excess: u64) -> u64 {
    sizes.sort_unstable();
    let mut room = sizes.iter().sum::<u64>().saturating_sub(excess);
    for (done, &size) in sizes.iter().enumerate() {
        let equal_share = room / (sizes.len() - done) as u64;
        if size > equal_share {
            return equal_share;
        }
        room -= size;
    }
    u64::MAX
}

/// How much a change deletes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Loss {
    pub events: u64,
    /// Of text.
    pub bytes: u64,
}

impl Loss {
    /// Adds the events of `part` that arrived within `range_ms`. Those of one minute go or stay together.
    pub fn add(&mut self, part: &Part, range_ms: std::ops::Range<u64>) {
        let first_ms = part.digest.first.millis;
        let last_ms = part.digest.last.millis;
        let is_within = |start_ms: u64| {
            start_ms.max(first_ms) < range_ms.end && (start_ms + 59_999).min(last_ms) >= range_ms.start
        };
        let minutes = part.minutes.iter().filter(|minute| is_within(minute.start_ms) && !range_ms.is_empty());
        let events: u64 = minutes.map(|minute| minute.events).sum();
        self.events += events;
        self.bytes += (u128::from(part.digest.raw_bytes) * u128::from(events))
            .checked_div(part.digest.countable().into())
            .unwrap_or(0) as u64;
    }
}

impl fmt::Display for Loss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plural = if self.events == 1 { "" } else { "s" };
        write!(f, "{} event{plural} ({})", self.events, Size(self.bytes).rounded())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn part(log: u32, last_ms: u64, stored_bytes: u64, finished: bool) -> Held {
        Held { log: LogId(log), number: 0, finished, sums: Sums { last_ms, stored_bytes, ..Sums::default() } }
    }

    fn check(parts: &[Held], excess: u64) -> Vec<(u32, u64)> {
        horizons(parts.iter().copied(), excess).into_iter().map(|(log, ms)| (log.0, ms)).collect()
    }

    #[test]
    fn the_largest_log_loses_its_oldest_parts_and_no_more_than_need_be() {
        let parts =
            [part(1, 30, 10, true), part(2, 5, 4, true), part(1, 20, 10, true), part(1, 10, 10, true)];
        assert_eq!(check(&parts, 0), []);
        assert_eq!(check(&parts, 10), [(1, 11)]);
        assert_eq!(check(&parts, 11), [(1, 21)]);
        assert_eq!(check(&parts, 30), [(1, 31)]);
        assert_eq!(check(&parts, 1000), [(1, 31), (2, 6)]);
    }

    #[test]
    fn a_quiet_log_does_not_pay_for_a_flood_whose_part_is_unfinished() {
        assert_eq!(check(&[part(1, 5, 890, true), part(2, 9, 80_000, false)], 30_000), []);
    }

    #[test]
    fn a_log_within_an_equal_share_of_the_room_loses_nothing() {
        for seed in 0..500 {
            let mut random = fastrand::Rng::with_seed(seed);
            let part = |at| part(random.u32(..4), at, 1 << random.u32(..12), true);
            let parts = Vec::from_iter((0..20).map(part));
            let bytes = |is_counted: &dyn Fn(&&Held) -> bool| -> u64 {
                parts.iter().filter(is_counted).map(|part| part.sums.stored_bytes).sum()
            };
            let room = random.u64(..bytes(&|_| true));
            let horizons = horizons(parts.iter().copied(), bytes(&|_| true) - room);
            let kept = bytes(&|part| horizons.get(&part.log).is_none_or(|&ms| part.sums.last_ms >= ms));
            assert!(kept <= room, "seed {seed}");
            assert!(horizons.keys().all(|log| bytes(&|part| part.log == *log) > room / 4), "seed {seed}");
        }
    }
}
