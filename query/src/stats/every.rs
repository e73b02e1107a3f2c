//! Intervals that start on round times of the reader's clock.

use jiff::tz::{Offset, TimeZone};
use logweir_model::units::Span;

use crate::range::{TimeRange, timestamp, zone};
use crate::{Error, Result};

const HOUR_US: i64 = 3_600_000_000;
const WEEK_US: i64 = 7 * 24 * HOUR_US;
/// The epoch was a Thursday.
const FIRST_MONDAY_US: i64 = 4 * 24 * HOUR_US;
const EVERY_MAX: Span = Span::days(36_500);

#[derive(Clone)]
pub struct Every {
    pub span_us: i64,
    zone: TimeZone,
}

impl Every {
    pub fn new(text: &str, tz: &str) -> Result<Every> {
        let span: Span = text.parse()?;
        if span > EVERY_MAX {
            return Err(Error::invalid(format!("every is {text}; the most is {EVERY_MAX}")));
        }
        Ok(Every { span_us: span.0 as i64 * 1000, zone: zone(tz)? })
    }

    /// The start of each interval that a range touches.
    pub fn starts(&self, times: TimeRange) -> Vec<i64> {
        // A change of the clocks makes a long interval shorter than its span.
        let step_us = if self.span_us > HOUR_US { self.span_us / 4 } else { self.span_us };
        let inside = (times.since_us..times.until_us).step_by(step_us as usize);
        let last = (times.since_us < times.until_us).then_some(times.until_us - 1);
        let mut starts = Vec::from_iter(inside.chain(last).map(|time_us| self.start(time_us)));
        starts.dedup();
        starts
    }

    pub fn start(&self, time_us: i64) -> i64 {
        let time = timestamp(time_us);
        let local_us = time.as_microsecond() + i64::from(self.zone.to_offset(time).seconds()) * 1_000_000;
        let origin_us = if self.span_us % WEEK_US == 0 { FIRST_MONDAY_US } else { 0 };
        let past_us = (local_us - origin_us).rem_euclid(self.span_us);
        // Short intervals keep apart the hour that happens twice. Long ones stretch over a change of the clocks.
        let by_clock = || self.zone.to_timestamp(Offset::UTC.to_datetime(timestamp(local_us - past_us))).ok();
        let start = if self.span_us > HOUR_US { by_clock() } else { None };
        start.map_or(time.as_microsecond() - past_us, |start| start.as_microsecond())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_interval_of_a_range_is_listed_across_a_change_of_the_clocks() {
        let times = TimeRange::parse("2025-03-29 12:00", "2025-04-01", "Europe/Paris", 0).unwrap();
        let count = |every| Every::new(every, "Europe/Paris").unwrap().starts(times).len();
        assert_eq!([count("1d"), count("1h"), count("6h")], [3, 59, 10]);
    }

    #[test]
    fn intervals_follow_the_readers_clock() {
        let check = |every, tz, time: &str, expected: &str| {
            let time_us = time.parse::<jiff::Timestamp>().unwrap().as_microsecond();
            assert_eq!(timestamp(Every::new(every, tz).unwrap().start(time_us)).to_string(), expected);
        };
        check("1h", "", "2015-05-18T12:59:59Z", "2015-05-18T12:00:00Z");
        check("1h", "Asia/Kolkata", "2015-05-18T12:10:00Z", "2015-05-18T11:30:00Z");
        check("1w", "", "2026-03-01T10:00:00Z", "2026-02-23T00:00:00Z");
        // The clocks went back at 01:00Z: one day of 25 hours, and two hours called 02:00.
        check("1d", "Europe/Paris", "2025-10-26T22:59:00Z", "2025-10-25T22:00:00Z");
        check("1h", "Europe/Paris", "2025-10-26T00:30:00Z", "2025-10-26T00:00:00Z");
        check("1h", "Europe/Paris", "2025-10-26T01:30:00Z", "2025-10-26T01:00:00Z");
    }
}
