//! Where a tail is, as text that is safe in a URL and in a shell.
//!
//! It is `t` and then, in unpadded URL-safe base64, a version byte and `postcard`. Version 1 has the time, the index of
//! the lane last read (from 1; 0 for none), and for each lane its log and master (each exclusive-ored with the lane
//! before), the age of its next stamp and that stamp's index.
//!
//! That is too long for thousands of logs. A tail gives a master's events in the order of their stamps, so one [`MasterPosition`]
//! can stand for all of that master's lanes. Version 2 is version 1 with only the lanes that are elsewhere and the
//! one last read, and then the cuts.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use logweir_model::{Lane, LogId, MasterId, Position, Stamp};
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::cursor::{SortKey, not_a_cursor};

const VERSION_OF_LANES: u8 = 1;
const VERSION_WITH_CUTS: u8 = 2;

/// A place among all the events of one master.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct MasterPosition {
    stamp: Stamp,
    /// The logs with lower ids are past their events at `stamp`.
    next_log: u64,
}

impl MasterPosition {
    pub fn at(millis: u64) -> MasterPosition {
        MasterPosition { stamp: Stamp::at(millis), next_log: 0 }
    }

    /// Just before an event of any master.
    pub fn before(event: Position, master: MasterId) -> MasterPosition {
        MasterPosition {
            stamp: event.stamp,
            next_log: u64::from(event.lane.log.0) + u64::from(master < event.lane.master),
        }
    }

    fn after(event: Position) -> MasterPosition {
        MasterPosition { stamp: event.stamp, next_log: u64::from(event.lane.log.0) + 1 }
    }

    fn next(self, log: LogId) -> Stamp {
        self.stamp.plus((u64::from(log.0) < self.next_log).into())
    }
}

/// What a tail has not seen yet. All of a lane that is not here is unseen.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Cursor {
    /// Nothing unseen arrived before about this time, so a quiet lane is not mistaken for an expired one.
    pub seen_ms: u64,
    pub next: BTreeMap<Lane, Stamp>,
    /// The lane of the event that this cursor came with. That event is just before the lane's next stamp.
    pub last: Option<Lane>,
    /// These only shorten the written form. No event lies between a lane's next stamp and its master's cut, unless
    /// the lane is among `exceptions`.
    cuts: BTreeMap<MasterId, MasterPosition>,
    exceptions: BTreeSet<Lane>,
    /// The masters that may yet give events from before their latest, so that their cuts cannot move.
    unordered: BTreeSet<MasterId>,
}

type Packed = (u8, u64, usize, Vec<(u32, u32, i64, u32)>);

impl Cursor {
    pub fn next(&self, lane: Lane) -> Stamp {
        self.next.get(&lane).copied().unwrap_or_default()
    }

    pub fn pass(&mut self, event: Position) {
        self.next.insert(event.lane, event.stamp.plus(1));
        self.seen_ms = self.seen_ms.max(event.stamp.millis);
        self.last = Some(event.lane);
        let is_in_order =
            !self.exceptions.contains(&event.lane) && !self.unordered.contains(&event.lane.master);
        match self.cuts.get_mut(&event.lane.master) {
            Some(cut) if is_in_order && MasterPosition::after(event) > *cut => {
                *cut = MasterPosition::after(event)
            }
            _ => self.except(event.lane),
        }
    }

    /// For a lane that the others may get ahead of.
    pub fn except(&mut self, lane: Lane) {
        if !self.cuts.is_empty() {
            self.exceptions.insert(lane);
        }
    }

    /// Says which masters give their events in order from now on.
    pub fn set_ordered(&mut self, is_ordered: impl Fn(MasterId) -> bool) {
        self.unordered = self.cuts.keys().copied().filter(|&master| !is_ordered(master)).collect();
    }

    /// Gives these masters new cuts. Each of `lanes` comes with whether it is at its master's new cut.
    pub fn set_cuts(
        &mut self,
        cuts: BTreeMap<MasterId, MasterPosition>,
        lanes: impl Iterator<Item = (Lane, bool)>,
    ) {
        for (lane, is_at_cut) in lanes.filter(|_| !cuts.is_empty()) {
            if cuts.contains_key(&lane.master) && is_at_cut {
                self.exceptions.remove(&lane);
            } else if cuts.contains_key(&lane.master)
                || (!self.cuts.contains_key(&lane.master) && self.next(lane) > Stamp::MIN)
            {
                self.exceptions.insert(lane);
            }
        }
        self.cuts.extend(cuts);
    }

    /// The cursor just before the event that this one came with.
    pub fn before_last(mut self) -> Cursor {
        if let Some(next) = self.last.take().and_then(|lane| self.next.get_mut(&lane)) {
            next.index = next.index.saturating_sub(1);
        }
        self
    }

    /// Reads a tail's cursor. A position or a search cursor names one event, and `lanes` are cut where it arrived.
    pub fn parse(text: &str, lanes: impl Iterator<Item = Lane>) -> Result<Cursor> {
        if let Ok(event) = text.parse::<Position>().or_else(|_| SortKey::parse(text).map(SortKey::position)) {
            let next = lanes.map(|lane| (lane, event.stamp.plus(u32::from(lane < event.lane)))).collect();
            let mut cursor = Cursor { next, ..Cursor::default() };
            cursor.pass(event);
            return Ok(cursor);
        }
        let mut cursor = Cursor::unpack(text).ok_or_else(|| not_a_cursor(text, "tail"))?;
        for lane in lanes {
            if let Some(cut) = cursor.cuts.get(&lane.master) {
                cursor.next.entry(lane).or_insert(cut.next(lane.log));
            }
        }
        Ok(cursor)
    }

    fn unpack(text: &str) -> Option<Cursor> {
        let bytes = URL_SAFE_NO_PAD.decode(text.strip_prefix('t')?).ok()?;
        let ((version, seen_ms, last, lanes), rest) = postcard::take_from_bytes::<Packed>(&bytes).ok()?;
        let (cuts, []) = (match version {
            VERSION_OF_LANES => (BTreeMap::new(), rest),
            VERSION_WITH_CUTS => postcard::take_from_bytes(rest).ok()?,
            _ => return None,
        }) else {
            return None;
        };
        let mut cursor = Cursor { seen_ms, cuts, ..Cursor::default() };
        let mut lane = Lane { log: LogId(0), master: MasterId(0) };
        for (number, (log, master, age_ms, index)) in (1..).zip(lanes) {
            lane = Lane { log: LogId(lane.log.0 ^ log), master: MasterId(lane.master.0 ^ master) };
            let millis = u64::try_from(i64::try_from(seen_ms).ok()?.checked_sub(age_ms)?).ok()?;
            let next = Stamp { millis, index };
            cursor.next.insert(lane, next);
            cursor.last = cursor.last.or((number == last).then_some(lane));
            if cursor.cuts.get(&lane.master).is_none_or(|cut| cut.next(lane.log) != next) {
                cursor.except(lane);
            }
        }
        cursor.cuts.values().all(|cut| cut.stamp < Stamp::MAX).then_some(cursor)
    }

    fn written_lanes(&self) -> Vec<Lane> {
        match self.cuts.is_empty() {
            true => {
                self.next.iter().filter(|(_, next)| **next != Stamp::MIN).map(|(lane, _)| *lane).collect()
            }
            false => {
                BTreeSet::from_iter(self.exceptions.iter().copied().chain(self.last)).into_iter().collect()
            }
        }
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let version = if self.cuts.is_empty() { VERSION_OF_LANES } else { VERSION_WITH_CUTS };
        let mut packed: Packed = (version, self.seen_ms, 0, Vec::new());
        let mut before = (0, 0);
        for lane in self.written_lanes() {
            let next = self.next(lane);
            let age_ms = (self.seen_ms as i64).wrapping_sub(next.millis as i64);
            packed.3.push((lane.log.0 ^ before.0, lane.master.0 ^ before.1, age_ms, next.index));
            before = (lane.log.0, lane.master.0);
            if self.last == Some(lane) {
                packed.2 = packed.3.len();
            }
        }
        let mut bytes = postcard::to_extend(&packed, Vec::with_capacity(64)).map_err(|_| fmt::Error)?;
        if version == VERSION_WITH_CUTS {
            bytes = postcard::to_extend(&self.cuts, bytes).map_err(|_| fmt::Error)?;
        }
        write!(f, "t{}", base64::display::Base64Display::new(&bytes, &URL_SAFE_NO_PAD))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn events() -> [Position; 2] {
        ["0000002aff000001-1798221600000-7", "0000002bff000001-1798221600900-0"]
            .map(|text| text.parse().unwrap())
    }

    #[test]
    fn version_1_keeps_its_written_form() {
        let ([first, second], mut cursor) = (events(), Cursor::default());
        cursor.pass(second);
        cursor.pass(first);
        assert_eq!(cursor.to_string(), "tAYSx8PKqNAECKoGAgPgPiA4IAQAAAQ");
        assert_eq!(Cursor::parse(&cursor.to_string(), [].into_iter()).unwrap(), cursor);
        assert_eq!(cursor.before_last().next(first.lane), first.stamp);
        for bad in ["t", "tAQ", "t!!", "s5", "x"] {
            assert!(Cursor::parse(bad, [].into_iter()).is_err(), "{bad}");
        }
    }

    #[test]
    fn version_2_keeps_its_written_form() {
        let ([first, second], mut cursor) = (events(), Cursor::default());
        cursor.set_cuts([(first.lane.master, MasterPosition::at(5))].into(), [].into_iter());
        cursor.pass(second);
        cursor.pass(first);
        assert_eq!(cursor.to_string(), "tAoSx8PKqNAEBKoGAgPgPiA4IAYGAgPgPhLHw8qo0ACw");
        let lanes = [0x29, 0x2a, 0x2b, 0x2c].map(|log| Lane { log: LogId(log), ..first.lane });
        let read = Cursor::parse(&cursor.to_string(), lanes.into_iter()).unwrap();
        let expected = [second.stamp.plus(1), first.stamp.plus(1), second.stamp.plus(1), second.stamp];
        assert_eq!(lanes.map(|lane| read.next(lane)), expected);
    }
}
