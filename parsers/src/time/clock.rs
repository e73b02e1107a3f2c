//! Supplies what a written time leaves out: the year, the date, the zone, which number is the day, and which of two
//! equal hours.

use jiff::Timestamp;
use jiff::tz::{AmbiguousOffset, Offset};

use super::{TimeRules, WrittenTime};

const SECOND_US: i64 = 1_000_000;
const HOUR_US: i64 = 3600 * SECOND_US;
const DAY_US: i64 = 24 * HOUR_US;
/// Zones change their offsets only on whole quarters of an hour.
const QUARTER_HOUR_US: i64 = HOUR_US / 4;
/// Leap years can be eight years apart.
const YEARS_BACK_MAX: i16 = 9;
/// With `--year`, a date this far before the previous event's is in the next year, and not out of order.
const DAYS_BACK_MAX: i64 = 60;
/// A date up to this far before the previous event's can be in the year before.
const DAYS_BACK_ACROSS_YEARS_MAX: i64 = 7;
/// In the repeated hour, an event may be this much older than the one before it.
const DISORDER_US_MAX: i64 = 5 * 60 * SECOND_US;
/// A date may be this long before the last of its text and still count as just before a new year.
const ROLLOVER_US_MAX: i64 = 120 * DAY_US;

/// One stream's sense of time. Feed it that stream's events in order.
#[derive(Clone, Debug, Default)]
pub struct Clock {
    reference_us: Option<i64>,
    previous_us: Option<i64>,
    /// The time of the last event of the text being parsed, if known.
    last_us: Option<i64>,
    /// The year of the last date that had none, and its day since the epoch.
    previous_date: Option<(i16, i64)>,
    /// Whether dates like `01/02/2024` have the day first, once one has shown it.
    day_first: Option<bool>,
    /// The last whole date, and its day since the epoch.
    date: Option<((i16, u8, u8), i64)>,
    /// A zone, a local quarter of an hour, and its offsets in seconds: two if it happens twice.
    offsets: Option<(u64, i64, [i32; 2])>,
}

impl Clock {
    /// Says when the next events arrived. Without it, the system's time is used.
    #[inline]
    pub fn set_reference(&mut self, ms: u64) {
        self.reference_us = Some(ms.min(Timestamp::MAX.as_millisecond() as u64) as i64 * 1000);
    }

    /// Takes in what `ahead`, a copy of this clock, made of the last event of the text.
    pub(crate) fn expect(&mut self, last_us: Option<i64>, ahead: &Clock) {
        self.last_us = last_us;
        self.day_first = self.day_first.or(ahead.day_first);
    }

    #[inline]
    pub(crate) fn resolve(&mut self, stamp: WrittenTime, rules: &TimeRules) -> Option<i64> {
        let reference_us = self.reference_us.unwrap_or_else(|| Timestamp::now().as_microsecond());
        let stamp = if stamp.either_way { self.settle_order(stamp, reference_us)? } else { stamp };
        let time_us = match (stamp.year, rules.year) {
            _ if stamp.month == 0 && stamp.day == 0 => self.on_latest_day(stamp, rules, reference_us),
            (Some(year), _) => {
                let date = (year, stamp.month, stamp.day);
                let day = match self.date {
                    Some((cached, day)) if cached == date => day,
                    _ => self.date.insert((date, days(year, stamp)?)).1,
                };
                self.on_day(day, stamp, rules, reference_us)
            }
            (None, Some(first_year)) => {
                let day = self.count_years(first_year, stamp)?;
                self.on_day(day, stamp, rules, reference_us)
            }
            (None, None) => self.in_latest_year(stamp, rules, reference_us),
        }?;
        let sane = (0..=reference_us + DAY_US).contains(&time_us);
        sane.then(|| *self.previous_us.insert(time_us))
    }

    /// Tells the day from the month by a number over 12, here or nearby, or by one reading being today.
    fn settle_order(&mut self, stamp: WrittenTime, reference_us: i64) -> Option<WrittenTime> {
        let swapped = WrittenTime { month: stamp.day, day: stamp.month, ..stamp };
        let is_today = |stamp: WrittenTime| {
            stamp
                .year
                .and_then(|year| days(year, stamp))
                .is_some_and(|day| (day - reference_us / DAY_US).abs() <= 1)
        };
        self.day_first = match () {
            () if stamp.month == stamp.day => return Some(stamp),
            () if stamp.month > 12 || stamp.day > 12 => Some(stamp.month > 12),
            () => self.day_first.or((is_today(stamp) || is_today(swapped)).then(|| is_today(swapped))),
        };
        Some(if self.day_first? { swapped } else { stamp })
    }

    fn in_latest_year(&mut self, stamp: WrittenTime, rules: &TimeRules, reference_us: i64) -> Option<i64> {
        // No zone is a day from UTC, so no later local day can be within a day of the reference.
        let last_day = reference_us / DAY_US + 2;
        let last_year = 1970 + (last_day / 365) as i16;
        (last_year - YEARS_BACK_MAX..=last_year).rev().find_map(|year| {
            let day = days(year, stamp).filter(|day| *day <= last_day)?;
            let time_us = self.on_day(day, stamp, rules, reference_us)?;
            // What has only just been written is not last year's, whatever follows it.
            let is_last_years = time_us < reference_us - DAY_US
                && self.last_us.is_some_and(|last_us| time_us - last_us > 365 * DAY_US - ROLLOVER_US_MAX);
            (time_us <= reference_us + DAY_US && !is_last_years).then_some(time_us)
        })
    }

    fn on_latest_day(&mut self, stamp: WrittenTime, rules: &TimeRules, reference_us: i64) -> Option<i64> {
        let today = reference_us / DAY_US;
        (today - 2..=today + 1).rev().find_map(|day| {
            self.on_day(day, stamp, rules, reference_us).filter(|time_us| *time_us <= reference_us + HOUR_US)
        })
    }

    /// The day of a date, given that the stream began in `first_year`.
    fn count_years(&mut self, first_year: i16, stamp: WrittenTime) -> Option<i64> {
        let (year, day) = match self.previous_date {
            None => (first_year, days(first_year, stamp)?),
            Some((year, previous)) => {
                [(year - 1, DAYS_BACK_ACROSS_YEARS_MAX), (year, DAYS_BACK_MAX), (year.min(9998) + 1, 0)]
                    .into_iter()
                    .find_map(|(year, days_back)| {
                        let day = days(year, stamp).filter(|day| *day >= previous - days_back)?;
                        (day < previous + 366).then_some((year, day))
                    })?
            }
        };
        self.previous_date = Some((year, day));
        Some(day)
    }

    #[inline(always)]
    fn on_day(&mut self, day: i64, stamp: WrittenTime, rules: &TimeRules, reference_us: i64) -> Option<i64> {
        let local_us = (day * DAY_US).checked_add(stamp.micros)?;
        let instant = |offset_s: i32| local_us - i64::from(offset_s) * SECOND_US;
        if let Some(offset_s) = stamp.offset_s {
            return Some(instant(offset_s));
        }
        let [first_us, second_us] = self.offsets(local_us, rules)?.map(instant);
        if first_us == second_us {
            return Some(first_us);
        }
        let half_us = (second_us - first_us) / 2;
        // Events that are read as they are written are dated by their arrival, older ones by their order.
        let is_second = match self.previous_us {
            _ if (reference_us - first_us).abs() < half_us => false,
            Some(previous_us) if previous_us >= second_us - half_us => true,
            _ if (reference_us - second_us).abs() < DISORDER_US_MAX => true,
            Some(previous_us) => first_us < previous_us - DISORDER_US_MAX,
            None => (reference_us - second_us).abs() <= half_us,
        };
        Some(if is_second { second_us } else { first_us })
    }

    #[inline]
    fn offsets(&mut self, local_us: i64, rules: &TimeRules) -> Option<[i32; 2]> {
        let quarter = local_us.div_euclid(QUARTER_HOUR_US);
        if let Some((zone_id, cached, offsets)) = self.offsets
            && (zone_id, cached) == (rules.zone_id, quarter)
        {
            return Some(offsets);
        }
        let local = Offset::UTC.to_datetime(Timestamp::from_microsecond(quarter * QUARTER_HOUR_US).ok()?);
        let offsets = match rules.zone.to_ambiguous_timestamp(local).offset() {
            AmbiguousOffset::Unambiguous { offset } | AmbiguousOffset::Gap { before: offset, .. } => {
                [offset; 2]
            }
            AmbiguousOffset::Fold { before, after } => [before, after],
        };
        Some(self.offsets.insert((rules.zone_id, quarter, offsets.map(Offset::seconds))).2)
    }
}

/// Days from the epoch to the stamp's month and day in `year`, if that date exists.
#[inline]
fn days(year: i16, stamp: WrittenTime) -> Option<i64> {
    const DAYS_BEFORE: [u32; 13] = [0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365];
    let year = u32::try_from(year).ok().filter(|year| *year > 0)?;
    let month = usize::from(stamp.month);
    let leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    let before = |month: usize| Some(DAYS_BEFORE.get(month)? + u32::from(leap && month >= 2));
    let in_year = before(month.checked_sub(1)?)? + u32::from(stamp.day.checked_sub(1)?);
    let past = year - 1;
    (in_year < before(month)?)
        .then(|| i64::from(past * 365 + past / 4 - past / 100 + past / 400 + in_year) - 719_162)
}
