//! Ranges of event time, as people type them.

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{Timestamp, Zoned};
use logweir_model::units::Span;

use crate::{Error, Result};

/// Microseconds since the epoch, from `since_us` up to and not including `until_us`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TimeRange {
    pub since_us: i64,
    pub until_us: i64,
}

impl TimeRange {
    pub const ALL: TimeRange = TimeRange { since_us: i64::MIN, until_us: i64::MAX };

    pub fn parse(since: &str, until: &str, tz: &str, now_ms: u64) -> Result<TimeRange> {
        let zone = zone(tz)?;
        let now = timestamp(now_ms as i64 * 1000).to_zoned(zone);
        let bound = |name, text: &str, open| match text.trim() {
            "" => Ok(open),
            text => instant(text, &now).ok_or_else(|| {
                Error::invalid(format!(
                    "{name} {text:?} is not a time; write a date (2026-03-01), a date and time \
                     (2026-03-01 14:30, 2026-03-01T14:30:00Z) or an age (15m, 2h, 7d)"
                ))
            }),
        };
        let range = TimeRange {
            since_us: bound("since", since, i64::MIN)?,
            until_us: bound("until", until, i64::MAX)?,
        };
        match range.since_us <= range.until_us {
            true => Ok(range),
            false => Err(Error::invalid(format!("since {since:?} is later than until {until:?}; swap them"))),
        }
    }

    pub fn contains(self, time_us: i64) -> bool {
        (self.since_us..self.until_us).contains(&time_us)
    }

    pub fn widened(self, by_us: i64) -> TimeRange {
        TimeRange {
            since_us: self.since_us.saturating_sub(by_us),
            until_us: self.until_us.saturating_add(by_us),
        }
    }
}

pub fn zone(name: &str) -> Result<TimeZone> {
    logweir_parsers::check_zone_sign(name)?;
    match name {
        "" | "UTC" => Ok(TimeZone::UTC),
        // An offset is all that a machine knows whose zone has no name.
        name => jiff::fmt::temporal::DateTimeParser::new().parse_time_zone(name).map_err(|_| {
            Error::invalid(format!(
                "unknown time zone {name:?}; use an IANA name such as Europe/Paris, or UTC"
            ))
        }),
    }
}

/// Times beyond the calendar's ends are given as those ends.
pub fn timestamp(time_us: i64) -> Timestamp {
    Timestamp::from_microsecond(time_us).unwrap_or(if time_us < 0 { Timestamp::MIN } else { Timestamp::MAX })
}

fn instant(text: &str, now: &Zoned) -> Option<i64> {
    let now_us = now.timestamp().as_microsecond();
    if text == "now" {
        return Some(now_us);
    }
    if let Ok(exact) = text.parse::<Timestamp>() {
        return Some(exact.as_microsecond());
    }
    if let Ok(age) = text.parse::<Span>() {
        return Some(now_us.saturating_sub((age.0 as i64).saturating_mul(1000)));
    }
    let local: DateTime = match text {
        "today" => now.date().into(),
        "yesterday" => now.date().yesterday().ok()?.into(),
        text => text.parse().ok()?,
    };
    Some(now.time_zone().to_timestamp(local).ok()?.as_microsecond())
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW_MS: u64 = 1_772_375_400_000; // 2026-03-01T14:30:00Z

    #[test]
    fn times_are_read_in_the_readers_zone() {
        let check = |text, tz, expected: &str| {
            let range = TimeRange::parse(text, "", tz, NOW_MS).unwrap();
            assert_eq!(timestamp(range.since_us).to_string(), expected, "{text}");
        };
        check("2015-05-18", "", "2015-05-18T00:00:00Z");
        check("2015-05-18", "Europe/Paris", "2015-05-17T22:00:00Z");
        check("2015-05-18 12:00", "Asia/Tokyo", "2015-05-18T03:00:00Z");
        check("2015-05-18 12:00", "+05:30", "2015-05-18T06:30:00Z");
        check("2015-05-18T12:00Z", "Asia/Tokyo", "2015-05-18T12:00:00Z");
        check("2015-05-18T12:00:01.5+02:00", "", "2015-05-18T10:00:01.5Z");
        check("15m", "", "2026-03-01T14:15:00Z");
        check("yesterday", "America/New_York", "2026-02-28T05:00:00Z");
    }

    #[test]
    fn bad_ranges_name_the_cure() {
        let check = |since, until, tz, expected| {
            let message = TimeRange::parse(since, until, tz, NOW_MS).unwrap_err().to_string();
            assert!(message.contains(expected), "{message}");
        };
        check("last week", "", "", "an age");
        check("", "2015-02-30", "", "until");
        check("1h", "2h", "", "swap");
        check("", "", "Mars/Olympus", "IANA");
    }
}
