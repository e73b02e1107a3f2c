//! Days and months, in UTC.

use std::ops::Range;
use std::str::FromStr;

use jiff::civil::Date;
use jiff::tz::Offset;
use jiff::{Timestamp, ToSpan};
use logweir_model::Invalid;
use serde::Deserialize;

/// How much time one automatic archive covers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum ArchiveEvery {
    #[default]
    Day,
    Month,
}

impl ArchiveEvery {
    /// The period that holds a millisecond, and its name.
    pub(crate) fn period(self, ms: u64) -> (Range<u64>, String) {
        let date =
            Offset::UTC.to_datetime(Timestamp::from_millisecond(ms as i64).unwrap_or(Timestamp::MAX)).date();
        let (first, length, name) = match self {
            ArchiveEvery::Day => (date, 1.day(), "%Y%m%d"),
            ArchiveEvery::Month => (date.first_of_month(), 1.month(), "%Y%m"),
        };
        let start_ms = |date: Date| date.duration_since(jiff::civil::date(1970, 1, 1)).as_millis() as u64;
        (start_ms(first)..start_ms(first.saturating_add(length)), first.strftime(name).to_string())
    }
}

impl FromStr for ArchiveEvery {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<ArchiveEvery, Invalid> {
        match text.to_ascii_lowercase().as_str() {
            "day" => Ok(ArchiveEvery::Day),
            "month" => Ok(ArchiveEvery::Month),
            _ => Err(Invalid(format!("cannot archive every {text:?}; write day or month"))),
        }
    }
}

impl TryFrom<String> for ArchiveEvery {
    type Error = Invalid;

    fn try_from(text: String) -> Result<ArchiveEvery, Invalid> {
        text.parse()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_period_holds_its_first_and_last_millisecond() {
        let ms = |day: &str| format!("{day}T00:00Z").parse::<Timestamp>().unwrap().as_millisecond() as u64;
        for (every, first, next, name) in [
            (ArchiveEvery::Day, "2028-02-29", "2028-03-01", "20280229"),
            (ArchiveEvery::Month, "2026-12-01", "2027-01-01", "202612"),
        ] {
            let period = (ms(first)..ms(next), name.to_owned());
            assert_eq!([every.period(ms(first)), every.period(ms(next) - 1)], [period.clone(), period]);
        }
    }
}
