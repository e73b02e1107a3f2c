//! Where a search is, as text that is safe in a URL and in a shell: `sTIME.POSITION`, with the event's time in
//! microseconds.

use std::fmt;

use logweir_model::{Lane, Order, Position, Stamp};

use crate::{Error, Result};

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

pub fn not_a_cursor(text: &str, command: &str) -> Error {
    let text: String = text.chars().take(80).collect();
    Error::invalid(format!("{text:?} is not a cursor of {command}; copy a `cursor` from {command} --json"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cursor_keeps_its_written_form() {
        let Position { lane, stamp } = "0000002aff000001-1798221600000-7".parse().unwrap();
        let key = SortKey { time_us: -5, stamp, lane };
        assert_eq!(key.to_string(), "s-5.0000002aff000001-1798221600000-7");
        assert_eq!(SortKey::parse(&key.to_string()).unwrap(), key);
    }
}
