//! A log's options for times: its zone, its first year and its own time format.

use std::hash::{DefaultHasher, Hash, Hasher};

use jiff::fmt::strtime::{self, BrokenDownTime};
use jiff::tz::{Offset, TimeZone};
use logweir_model::{FormatOptions, Invalid};

use super::WrittenTime;

const TIME_FORMAT_BYTES_MAX: usize = 100;
/// How far into a line a time in the log's own format may start.
const TIME_START_BYTES_MAX: usize = 100;

#[derive(Clone, Debug)]
pub(crate) struct TimeRules {
    pub zone: TimeZone,
    /// Tells a clock whether what it cached was for this zone.
    pub zone_id: u64,
    /// The user has named the zone, and so has said what any abbreviation means.
    pub is_zone_given: bool,
    pub year: Option<i16>,
    format: Option<String>,
}

impl Default for TimeRules {
    fn default() -> TimeRules {
        TimeRules { zone: TimeZone::UTC, zone_id: 0, is_zone_given: false, year: None, format: None }
    }
}

impl TimeRules {
    pub fn new(options: &FormatOptions, agent_zone: &str) -> Result<TimeRules, Invalid> {
        let zone = match &options.timezone {
            Some(name) => zone(name).ok_or_else(|| {
                Invalid(format!("unknown time zone {name:?}; use a name such as Europe/Paris, UTC or +02:00"))
            })?,
            None => zone(agent_zone).unwrap_or(TimeZone::UTC),
        };
        if let Some(year) = options.year.filter(|year| !(1970..=9000).contains(year)) {
            return Err(Invalid(format!("--year {year} is out of range; give four digits, from 1970 on")));
        }
        let mut hasher = DefaultHasher::new();
        options.timezone.as_deref().unwrap_or(agent_zone).hash(&mut hasher);
        let format = options.time_format.as_deref().map(time_format).transpose()?;
        Ok(TimeRules {
            zone,
            zone_id: hasher.finish(),
            is_zone_given: options.timezone.is_some(),
            year: options.year,
            format,
        })
    }

    /// Whether the log's zone goes by this abbreviation at that time.
    pub fn is_called(&self, name: &str, time_us: i64) -> bool {
        jiff::Timestamp::from_microsecond(time_us)
            .is_ok_and(|time| self.zone.to_offset_info(time).abbreviation() == name)
    }

    pub fn has_format(&self) -> bool {
        self.format.is_some()
    }

    /// Reads a time at the start of `text`: in the log's own format, or else in any common one.
    #[inline]
    pub fn scan<'a>(&self, text: &'a [u8]) -> Option<(WrittenTime, &'a [u8])> {
        self.scan_own(text).or_else(|| WrittenTime::scan(text))
    }

    /// Reads a value that is known to be a time.
    #[inline]
    pub fn of_value(&self, text: &[u8]) -> Option<WrittenTime> {
        self.scan_own(text).map(|(stamp, _)| stamp).or_else(|| WrittenTime::of_value(text))
    }

    /// Finds a time in the log's own format near the start of `line`.
    pub fn find_own(&self, line: &[u8]) -> Option<WrittenTime> {
        (0..line.len().min(TIME_START_BYTES_MAX))
            .filter(|&at| at == 0 || !line[at - 1].is_ascii_alphanumeric())
            .find_map(|at| Some(self.scan_own(&line[at..])?.0))
    }

    #[inline]
    fn scan_own<'a>(&self, text: &'a [u8]) -> Option<(WrittenTime, &'a [u8])> {
        scan_strftime(self.format.as_ref()?, text)
    }
}

pub(crate) fn scan_strftime<'a>(format: &str, text: &'a [u8]) -> Option<(WrittenTime, &'a [u8])> {
    let (time, len) = BrokenDownTime::parse_prefix(format, text).ok()?;
    if let Ok(instant) = time.to_timestamp() {
        return Some((WrittenTime::at_epoch(instant.as_microsecond()), &text[len..]));
    }
    let (month, day) =
        time.to_date().map_or((time.month(), time.day()), |date| (Some(date.month()), Some(date.day())));
    let stamp = WrittenTime {
        year: time.year(),
        month: month.unwrap_or(0) as u8,
        day: day.unwrap_or(0) as u8,
        micros: time.to_time().ok()?.duration_since(jiff::civil::Time::midnight()).as_micros() as i64,
        offset_s: time.offset().map(Offset::seconds),
        ..WrittenTime::default()
    };
    Some((stamp, &text[len..]))
}

/// Whether an agent's zone can be used. If not, its times are taken for UTC.
pub fn is_known_zone(name: &str) -> bool {
    zone(name).is_some()
}

/// Refuses `UTC+3`, which people mean as three hours ahead of UTC, and POSIX as three hours behind.
pub fn check_zone_sign(name: &str) -> Result<(), Invalid> {
    let (prefix, offset) = name.split_at_checked(3).unwrap_or_default();
    let is_ambiguous = ["UTC", "GMT"].iter().any(|known| prefix.eq_ignore_ascii_case(known))
        && offset.starts_with(['+', '-'])
        && offset.contains(|c| matches!(c, '1'..='9'));
    match is_ambiguous {
        false => Ok(()),
        true => Err(Invalid(format!(
            "the time zone {name:?} is ambiguous, since some programs read its sign the other way; write an offset \
             such as +03:00 (ahead of UTC) or -05:00 (behind it), or a name such as Europe/Paris"
        ))),
    }
}

fn zone(name: &str) -> Option<TimeZone> {
    match name {
        "" | "UTC" | "Z" => Some(TimeZone::UTC),
        _ if name.starts_with(['+', '-']) => {
            jiff::fmt::temporal::DateTimeParser::new().parse_time_zone(name).ok()
        }
        _ => TimeZone::get(name).or_else(|_| TimeZone::posix(name)).ok(),
    }
}

/// Checks a format by writing a time with it and reading that back.
fn time_format(given: &str) -> Result<String, Invalid> {
    let bad = |why: &dyn std::fmt::Display| {
        Invalid(format!("bad --time-format {given:?}: {why}; write it like \"%d/%m/%Y %H:%M:%S\""))
    };
    if given.len() > TIME_FORMAT_BYTES_MAX {
        return Err(bad(&format_args!("it is longer than {TIME_FORMAT_BYTES_MAX} bytes")));
    }
    // Ruby and Fluent Bit write %L for the fraction of a second.
    let format = given.replace("%L", "%f");
    let example = jiff::Timestamp::constant(1_700_000_000, 123_000_000).to_zoned(TimeZone::UTC);
    let written = strtime::format(&format, &example).map_err(|error| bad(&error))?;
    BrokenDownTime::parse(&format, &written).map_err(|error| bad(&error))?;
    match scan_strftime(&format, written.as_bytes()) {
        Some((stamp, _)) if stamp.day != 0 || stamp.micros != 0 => Ok(format),
        _ => Err(bad(&"it names neither a day nor a time of day")),
    }
}
