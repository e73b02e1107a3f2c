//! Which parts must go to keep within a size. It does no I/O.

use std::collections::BTreeMap;

use logweir_model::LogId;
use logweir_store::Part;

/// What retention needs to know of a part.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Held {
    pub log: LogId,
    pub number: u64,
    pub last_ms: u64,
    pub bytes: u64,
    pub finished: bool,
}

impl From<&Part> for Held {
    fn from(part: &Part) -> Held {
        let Part { lane, number, digest, stored_bytes, finished, .. } = part;
        Held {
            log: lane.log,
            number: *number,
            last_ms: digest.last.millis,
            bytes: *stored_bytes,
            finished: *finished,
        }
    }
}

/// The horizons that free at least `excess` bytes, oldest data first. Unfinished parts stay.
pub(crate) fn horizons(parts: impl Iterator<Item = Held>, mut excess: u64) -> BTreeMap<LogId, u64> {
    let mut parts: Vec<Held> = parts.filter(|part| part.finished && excess > 0).collect();
    parts.sort_by_key(|part| part.last_ms);
    let mut horizons = BTreeMap::new();
    for part in parts {
        if excess == 0 {
            break;
        }
        horizons.insert(part.log, part.last_ms + 1);
        excess = excess.saturating_sub(part.bytes);
    }
    horizons
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_finished_parts_go_first_and_no_more_than_need_to() {
        let part = |log, last_ms, finished| Held { log: LogId(log), number: 0, last_ms, bytes: 10, finished };
        let parts = [part(1, 30, true), part(2, 5, false), part(2, 20, true), part(1, 10, true)];
        let check = |excess| {
            Vec::from_iter(horizons(parts.into_iter(), excess).into_iter().map(|(log, ms)| (log.0, ms)))
        };
        assert_eq!(check(0), []);
        assert_eq!(check(10), [(1, 11)]);
        assert_eq!(check(11), [(1, 11), (2, 21)]);
        assert_eq!(check(1000), [(1, 31), (2, 21)]);
    }
}
