//! Where a reader is, as text that is safe in a URL and in a shell.
//!
//! A search cursor is `sTIME.POSITION`, with the event's time in microseconds. A tail cursor is `t` and then,
//! in unpadded URL-safe base64, a version byte and `postcard`: the time, the index of the lane last read (from
//! 1; 0 for none), and for each lane its log and master (each exclusive-ored with the lane before), the age of
//! its next stamp and that stamp's index.

use std::collections::BTreeMap;
use std::fmt;

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use logweir_model::{Lane, LogId, MasterId, Order, Position, Stamp};

use crate::{Error, Result};

const VERSION: u8 = 1;

/// An event's place in the order of a search. Ties in time go by arrival.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SortKey {
    pub time_us: i64,
    pub stamp: Stamp,
    pub lane: Lane,
}

/// A [`SortKey`] in the order of an answer: the least comes first.
pub type Rank = (i64, u64, u32, u64);

impl SortKey {
    pub fn rank(self, order: Order) -> Rank {
        let SortKey { time_us, stamp, lane } = self;
        let lane = u64::from(lane.log.0) << 32 | u64::from(lane.master.0);
        match order {
            Order::OldestFirst => (time_us, stamp.millis, stamp.index, lane),
            Order::NewestFirst => (!time_us, !stamp.millis, !stamp.index, !lane),
        }
    }

    pub fn position(self) -> Position {
        Position { lane: self.lane, stamp: self.stamp }
    }

    pub fn parse(text: &str) -> Result<SortKey> {
        let parse = || {
            let (time, position) = text.strip_prefix('s')?.split_once('.')?;
            let Position { lane, stamp } = position.parse().ok()?;
            Some(SortKey { time_us: time.parse().ok()?, stamp, lane })
        };
        parse().ok_or_else(|| not_a_cursor(text, "search"))
    }
}

impl fmt::Display for SortKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "s{}.{}", self.time_us, self.position())
    }
}

fn not_a_cursor(text: &str, command: &str) -> Error {
    let text: String = text.chars().take(80).collect();
    Error::invalid(format!("{text:?} is not a cursor of {command}; copy a `cursor` from {command} --json"))
}

/// What a tail has not seen yet. All of a lane that is not here is unseen.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Cursor {
    /// Nothing unseen arrived before about this time, so a quiet lane is not mistaken for an expired one.
    pub seen_ms: u64,
    pub next: BTreeMap<Lane, Stamp>,
    /// The lane of the event that this cursor came with. That event is just before the lane's next stamp.
    pub last: Option<Lane>,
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
        Cursor::unpack(text).ok_or_else(|| not_a_cursor(text, "tail"))
    }

    fn unpack(text: &str) -> Option<Cursor> {
        let bytes = URL_SAFE_NO_PAD.decode(text.strip_prefix('t')?).ok()?;
        let ((VERSION, seen_ms, last, lanes), []) = postcard::take_from_bytes::<Packed>(&bytes).ok()? else {
            return None;
        };
        let mut cursor = Cursor { seen_ms, ..Cursor::default() };
        let mut lane = Lane { log: LogId(0), master: MasterId(0) };
        for (number, (log, master, age_ms, index)) in (1..).zip(lanes) {
            lane = Lane { log: LogId(lane.log.0 ^ log), master: MasterId(lane.master.0 ^ master) };
            let millis = u64::try_from(i64::try_from(seen_ms).ok()?.checked_sub(age_ms)?).ok()?;
            cursor.next.insert(lane, Stamp { millis, index });
            cursor.last = cursor.last.or((number == last).then_some(lane));
        }
        Some(cursor)
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut packed: Packed = (VERSION, self.seen_ms, 0, Vec::with_capacity(self.next.len()));
        let mut before = (0, 0);
        for (&lane, next) in self.next.iter().filter(|(_, next)| **next != Stamp::MIN) {
            let age_ms = (self.seen_ms as i64).wrapping_sub(next.millis as i64);
            packed.3.push((lane.log.0 ^ before.0, lane.master.0 ^ before.1, age_ms, next.index));
            before = (lane.log.0, lane.master.0);
            if self.last == Some(lane) {
                packed.2 = packed.3.len();
            }
        }
        let bytes = postcard::to_extend(&packed, Vec::with_capacity(64)).map_err(|_| fmt::Error)?;
        write!(f, "t{}", base64::display::Base64Display::new(&bytes, &URL_SAFE_NO_PAD))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cursors_keep_their_written_form() {
        let first: Position = "0000002aff000001-1798221600000-7".parse().unwrap();
        let second: Position = "0000002bff000001-1798221600900-0".parse().unwrap();
        let mut cursor = Cursor::default();
        cursor.pass(second);
        cursor.pass(first);
        assert_eq!(cursor.to_string(), "tAYSx8PKqNAECKoGAgPgPiA4IAQAAAQ");
        assert_eq!(Cursor::parse(&cursor.to_string(), [].into_iter()).unwrap(), cursor);
        assert_eq!(cursor.before_last().next(first.lane), first.stamp);

        let key = SortKey { time_us: -5, stamp: first.stamp, lane: first.lane };
        assert_eq!(key.to_string(), "s-5.0000002aff000001-1798221600000-7");
        assert_eq!(SortKey::parse(&key.to_string()).unwrap(), key);
        for bad in ["t", "tAQ", "t!!", "s5", "x"] {
            assert!(Cursor::parse(bad, [].into_iter()).is_err(), "{bad}");
        }
    }
}
