//! Ranges of event time, as people type them.

use jiff::civil::{Date, DateTime, Time};
use jiff::tz::TimeZone;
use jiff::{Timestamp, Zoned};
use logweir_api::reading::{Range, RangeRequest};
use logweir_model::units::Span;

use crate::{Error, Result};

const HOUR_US: i64 = 3_600_000_000;

/// Microseconds since the epoch, from `since_us` up to and not including `until_us`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TimeRange {
    pub since_us: i64,
    pub until_us: i64,
}

impl TimeRange {
    pub const ALL: TimeRange = TimeRange { since_us: i64::MIN, until_us: i64::MAX };

    pub fn parse(since: &str, until: &str, tz: &str, now_ms: u64) -> Result<TimeRange> {
        TimeRange::parse_named([("since", since), ("until", until)], tz, now_ms)
    }

    /// Each bound comes with the name of its option.
    pub fn parse_named(bounds: [(&str, &str); 2], tz: &str, now_ms: u64) -> Result<TimeRange> {
        let now = timestamp(now_ms as i64 * 1000).to_zoned(zone(tz)?);
        let bound = |(name, text): (&str, &str), latest_us, open| {
            match text.trim() {
            "" => Ok(open),
            text => instant(text, &now, latest_us).ok_or_else(|| {
                Error::invalid(format!(
                    "{name} {text:?} is not a time; write a time of day (14:30), a date (2026-03-01), a date and time \
                     (2026-03-01 14:30, 2026-03-01T14:30:00Z) or an age (15m, 1h30m, 7d)"
                ))
            }),
        }
        };
        let [start @ (since_name, since), end @ (until_name, until)] = bounds;
        let now_us = now.timestamp().as_microsecond();
        let since_us = bound(start, now_us, i64::MIN)?;
        let is_moment = since_us > i64::MIN && since.parse::<Span>().is_err();
        // `23:50` to `0:05` goes on past midnight, but `10:22` to `10:20` is a slip.
        let last_end_us = match (is_moment, time_of_day(since.trim())) {
            (true, Some(_)) => since_us + 22 * HOUR_US,
            (true, None) => since_us + 24 * HOUR_US,
            (false, _) => now_us + 12 * HOUR_US,
        };
        let until_us = bound(end, last_end_us, i64::MAX)?;
        match since_us <= until_us {
            true => Ok(TimeRange { since_us, until_us }),
            false => Err(Error::invalid(format!(
                "{since_name} {since:?} is later than {until_name} {until:?}; swap them"
            ))),
        }
    }

    /// With an open end at the present. `None` if it has no start.
    pub fn closed(self, now_ms: u64) -> Option<TimeRange> {
        let until_us = if self.until_us == i64::MAX { now_ms as i64 * 1000 } else { self.until_us };
        (self.since_us > i64::MIN).then_some(TimeRange { until_us: until_us.max(self.since_us), ..self })
    }

    /// For `--compare`: the same range so much earlier, and by how many microseconds. `None` if `span` is empty.
    pub fn earlier(self, span: &str, now_ms: u64) -> Result<Option<(TimeRange, i64)>> {
        if span.is_empty() {
            return Ok(None);
        }
        let shift_us = (span.parse::<Span>()?.min(Span::days(36_500)).0 * 1000) as i64;
        let needs_start = || {
            Error::invalid(format!("compare needs a range with a start; add --since, as in --since {span}"))
        };
        let TimeRange { since_us, until_us } = self.closed(now_ms).ok_or_else(needs_start)?;
        let earlier = TimeRange {
            since_us: since_us.saturating_sub(shift_us),
            until_us: until_us.saturating_sub(shift_us),
        };
        Ok(Some((earlier, shift_us)))
    }

    pub fn overlap(self, other: TimeRange) -> TimeRange {
        let since_us = self.since_us.max(other.since_us);
        TimeRange { since_us, until_us: self.until_us.min(other.until_us).max(since_us) }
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

/// The moments that a request's range stands for.
pub fn resolve_range(request: &RangeRequest, now_ms: u64) -> Result<Range> {
    let TimeRange { since_us, until_us } =
        TimeRange::parse(&request.since, &request.until, &request.tz, now_ms)?;
    Ok(Range {
        since: (since_us > i64::MIN).then(|| timestamp(since_us)),
        until: (until_us < i64::MAX).then(|| timestamp(until_us)),
        now: timestamp(now_ms as i64 * 1000),
    })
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

/// A time of day is the last such time up to `latest_us`.
fn instant(text: &str, now: &Zoned, latest_us: i64) -> Option<i64> {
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
    let in_zone = |local: DateTime| Some(now.time_zone().to_timestamp(local).ok()?.as_microsecond());
    if let Some(time) = time_of_day(text) {
        let day = now.time_zone().to_datetime(timestamp(latest_us)).date();
        let that_day = in_zone(day.to_datetime(time)).filter(|&time_us| time_us <= latest_us);
        return that_day.or_else(|| in_zone(day.yesterday().ok()?.to_datetime(time)));
    }
    let day = |text: &str| match text {
        "today" => Some(now.date()),
        "yesterday" => now.date().yesterday().ok(),
        text => text.parse::<Date>().ok(),
    };
    let day_and_time = || {
        let (date, time) = text.split_once(' ')?;
        Some(day(date)?.to_datetime(time_of_day(time.trim())?))
    };
    in_zone(
        text.parse()
            .ok()
            .or_else(day_and_time)
            .or_else(|| day(text).filter(|_| !text.contains(' ')).map(Into::into))?,
    )
}

/// `9:00`, `14:30` or `14:30:05.5`.
fn time_of_day(text: &str) -> Option<Time> {
    let is_plain = text.bytes().all(|byte| byte.is_ascii_digit() || b":.".contains(&byte));
    let hour_len = text.find(':').filter(|&len| is_plain && (1..=2).contains(&len))?;
    format!("{}{text}", "0".repeat(2 - hour_len)).parse().ok()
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
        check("1h30m", "", "2026-03-01T13:00:00Z");
        check("10:22", "Europe/Paris", "2026-03-01T09:22:00Z");
        check("23:50:30", "", "2026-02-28T23:50:30Z");
        check("2015-05-18 9:00", "", "2015-05-18T09:00:00Z");
        check("yesterday 9:00", "", "2026-02-28T09:00:00Z");
        check("yesterday", "America/New_York", "2026-02-28T05:00:00Z");
    }

    #[test]
    fn a_time_of_day_ends_a_range_on_the_day_that_it_started_or_the_next() {
        let check = |since, until, expected: &str| {
            let range = TimeRange::parse(since, until, "", NOW_MS).unwrap();
            assert_eq!(timestamp(range.until_us).to_string(), expected);
        };
        check("14:00", "15:00", "2026-03-01T15:00:00Z");
        check("23:50", "0:05", "2026-03-01T00:05:00Z");
        check("2015-05-18 12:00", "13:00", "2015-05-18T13:00:00Z");
        check("1h", "14:45", "2026-03-01T14:45:00Z");
        check("", "14:45", "2026-03-01T14:45:00Z");
        check("3d", "10:00", "2026-03-01T10:00:00Z");
    }

    #[test]
    fn bad_ranges_name_the_cure() {
        let check = |since, until, tz, expected| {
            let message = TimeRange::parse(since, until, tz, NOW_MS).unwrap_err().to_string();
            assert!(message.contains(expected), "{message}");
        };
        check("last week", "", "", "an age");
        check("", "2015-02-30", "", "until");
        check("10:22", "10:20", "", "swap");
        check("25:00", "", "", "time of day");
        check("1h", "2h", "", "swap");
        check("", "", "Mars/Olympus", "IANA");
    }
}
