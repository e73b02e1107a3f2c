//! Sizes and spans of time as people type them: `20MB`, `30d`.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Invalid;

/// Largest first, so that a value is written in the largest unit that divides it.
type Units = [(&'static str, u64)];

const SIZE_UNITS: &Units = &[
    ("TiB", 1 << 40),
    ("TB", 1_000_000_000_000),
    ("T", 1_000_000_000_000),
    ("GiB", 1 << 30),
    ("GB", 1_000_000_000),
    ("G", 1_000_000_000),
    ("MiB", 1 << 20),
    ("MB", 1_000_000),
    ("M", 1_000_000),
    ("KB", 1000),
    ("K", 1000),
    ("KiB", 1 << 10),
    ("B", 1),
    ("", 1),
];
const DAY_MS: u64 = 86_400_000;
const SPAN_UNITS: &Units = &[
    ("d", DAY_MS),
    ("w", 7 * DAY_MS),
    ("y", 365 * DAY_MS),
    ("h", 3_600_000),
    ("m", 60_000),
    ("s", 1000),
    ("ms", 1),
];

/// Amounts may follow one another, from the largest unit down: `1h30m`.
fn parse(text: &str, units: &Units) -> Option<u64> {
    let mut rest = text.trim();
    let mut total = 0.0;
    let mut last_scale = u64::MAX;
    while !rest.is_empty() {
        let unit_start = rest.find(char::is_alphabetic).unwrap_or(rest.len());
        let unit_len = rest[unit_start..].find(|c: char| c.is_ascii_digit());
        let amount;
        (amount, rest) = rest.split_at(unit_len.map_or(rest.len(), |len| unit_start + len));
        let (number, scale) = number_and_scale(amount, units)?;
        (scale < last_scale && (last_scale == u64::MAX || unit_start < amount.len())).then_some(())?;
        last_scale = scale;
        total += number * scale as f64;
    }
    (1.0..1e18).contains(&total).then_some(total.round() as u64)
}

fn number_and_scale(text: &str, units: &Units) -> Option<(f64, u64)> {
    let (number, unit) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    // Many tools write a month as `M`. Taken for a minute, `--retain 6M` would delete a log.
    let is_unit = |name: &str| name.eq_ignore_ascii_case(unit.trim()) && (name, unit.trim()) != ("m", "M");
    let (_, scale) = units.iter().find(|(name, _)| is_unit(name))?;
    Some((number.parse().ok()?, *scale))
}

macro_rules! quantity {
    ($(#[$doc:meta])* $name:ident, $units:ident, $hint:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        #[serde(try_from = "String", into = "String")]
        pub struct $name(pub u64);

        impl FromStr for $name {
            type Err = Invalid;
            fn from_str(text: &str) -> Result<Self, Invalid> {
                parse(text, $units).map($name).ok_or_else(|| Invalid(format!("{text:?} is not {}", $hint)))
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                let (unit, scale) = $units.iter().find(|(_, scale)| self.0 % scale == 0).ok_or(fmt::Error)?;
                write!(f, "{}{unit}", self.0 / scale)
            }
        }

        impl TryFrom<String> for $name {
            type Error = Invalid;
            fn try_from(text: String) -> Result<Self, Invalid> {
                text.parse()
            }
        }

        impl From<$name> for String {
            fn from(value: $name) -> String {
                value.to_string()
            }
        }
    };
}

quantity! {
    /// A number of bytes.
    Size, SIZE_UNITS, "a size; write a number above zero and a unit, such as 500MB or 2GiB"
}
quantity! {
    /// A span of time, in milliseconds.
    Span, SPAN_UNITS, "a span of time; write a number above zero and a unit, such as 90s, 15m, 12h or 30d (months have no unit)"
}

impl Size {
    /// For people: `1.2 GB`.
    pub fn rounded(self) -> String {
        let units = [("TB", 1e12), ("GB", 1e9), ("MB", 1e6), ("kB", 1e3)];
        match units.into_iter().find(|(_, scale)| self.0 as f64 >= *scale) {
            Some((unit, scale)) => format!("{:.1} {unit}", self.0 as f64 / scale),
            None => format!("{} B", self.0),
        }
    }
}

impl Span {
    pub const fn days(days: u64) -> Span {
        Span(days * DAY_MS)
    }

    pub fn duration(self) -> Duration {
        Duration::from_millis(self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantities_read_and_print() {
        assert_eq!("1.5 gb".parse(), Ok(Size(1_500_000_000)));
        assert_eq!("2MiB".parse::<Size>().unwrap().to_string(), "2MiB");
        assert_eq!("2w".parse::<Span>().unwrap().to_string(), "14d");
        assert_eq!("90s".parse(), Ok(Span(90_000)));
        assert_eq!("1h30m".parse(), Ok(Span(5_400_000)));
        assert_eq!("90S".parse(), Ok(Span(90_000)));
        assert_eq!("5m".parse(), Ok(Size(5_000_000)));
        for bad in ["", "7", "0d", "-1d", "d", "1 fortnight", "6M", "1h30", "30m1h", "1h1h"] {
            assert!(bad.parse::<Span>().is_err(), "{bad}");
        }
    }
}
