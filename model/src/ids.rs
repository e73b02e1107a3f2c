//! Identifiers, and the position that names a line for good.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::Invalid;

macro_rules! hex_id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(pub u32);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{:08x}", self.0)
            }
        }
    };
}

hex_id! {
    /// Names a log. It is never reused, so a log that is removed and added again starts empty.
    LogId
}
hex_id! {
    /// Names a master's data folder, until that master is fenced.
    MasterId
}

/// All that one master has received for one log, in arrival order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Lane {
    pub log: LogId,
    pub master: MasterId,
}

/// A line's place in its lane: arrival time, and the index of the line within that millisecond.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Stamp {
    pub millis: u64,
    pub index: u32,
}

impl Stamp {
    pub const MIN: Stamp = Stamp { millis: 0, index: 0 };
    pub const MAX: Stamp = Stamp { millis: i64::MAX as u64, index: 0 };

    /// The first stamp of a millisecond.
    pub fn at(millis: u64) -> Stamp {
        Stamp { millis, index: 0 }
    }

    /// The stamp `lines` further on in the same millisecond.
    pub fn plus(self, lines: u32) -> Stamp {
        Stamp { millis: self.millis, index: self.index.saturating_add(lines) }
    }
}

/// Names an event by its first line. Written as `LANE-MILLIS-INDEX`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Position {
    pub lane: Lane,
    pub stamp: Stamp,
}

impl fmt::Display for Lane {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.log, self.master)
    }
}

impl fmt::Display for Stamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.millis, self.index)
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.lane, self.stamp)
    }
}

impl FromStr for Position {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Position, Invalid> {
        let parse = || {
            let (lane, stamp) = text.split_once('-').filter(|(lane, _)| lane.len() == 16)?;
            let (millis, index) = stamp.split_once('-')?;
            let lane = u64::from_str_radix(lane, 16).ok()?;
            Some(Position {
                lane: Lane { log: LogId((lane >> 32) as u32), master: MasterId(lane as u32) },
                stamp: Stamp { millis: millis.parse().ok()?, index: index.parse().ok()? },
            })
        };
        parse().filter(|position| position.stamp < Stamp::MAX).ok_or_else(|| {
            Invalid(format!("{text:?} is not a position; copy one from the `position` of an event in --json"))
        })
    }
}

impl Serialize for Position {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Position {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Position, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_position_reads_back_as_it_was_written() {
        let text = "0000002aff000001-1798221600000-7";
        let position: Position = text.parse().unwrap();
        assert_eq!(position.lane, Lane { log: LogId(42), master: MasterId(0xff00_0001) });
        assert_eq!(position.stamp, Stamp { millis: 1_798_221_600_000, index: 7 });
        assert_eq!(position.to_string(), text);
        for bad in ["", "2a-1-1", "0000002aff000001-1", "0000002aff000001-x-1"] {
            assert!(bad.parse::<Position>().is_err(), "{bad}");
        }
    }
}
