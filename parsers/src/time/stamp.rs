//! Reads the common ways to write a time.

use jiff::civil::{Date, Time};

use super::zone::{named_offset, offset, place_offset, unknown_zone};
use crate::text::{ends_word, is_digits, take_while, two};

/// A time as written. Month and day are zero if it has no date. Nothing is validated yet.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct WrittenTime {
    pub year: Option<i16>,
    pub month: u8,
    pub day: u8,
    /// Since midnight of the date. A time counted from the epoch is on 1970-01-01 and runs far past a day.
    pub micros: i64,
    pub offset_s: Option<i32>,
    /// It was written like `01/02/2024`, so `month` may be the day and `day` the month.
    pub either_way: bool,
    /// It names a zone, but not one that gives `offset_s`.
    pub unknown_zone: Option<&'static str>,
}

type Scanned<'a> = Option<(WrittenTime, &'a [u8])>;

impl WrittenTime {
    pub fn at_epoch(micros: i64) -> WrittenTime {
        WrittenTime {
            year: Some(1970),
            month: 1,
            day: 1,
            micros,
            offset_s: Some(0),
            ..WrittenTime::default()
        }
    }

    /// Reads a time at the start of `text`, and returns what follows it.
    #[inline]
    pub fn scan(text: &[u8]) -> Scanned<'_> {
        match text {
            [b'0'..=b'9', b'0'..=b'9', b'0'..=b'9', _, b'-' | b'/' | b'.', ..] => year_first(text),
            [b'0'..=b'9', ..] => {
                day_first(text).or_else(|| either_first(text)).or_else(|| other_numeric(text))
            }
            _ => month_first(text).or_else(|| after_weekday(text)),
        }
    }

    /// Reads a value that is known to be a time, so a bare number counts from the epoch.
    pub fn of_value(text: &[u8]) -> Option<WrittenTime> {
        let text = text.strip_prefix(b"[").unwrap_or(text);
        WrittenTime::scan(text).map(|(stamp, _)| stamp).or_else(|| epoch(text))
    }

    /// `10/Oct/2000:13:55:36 -0700` exactly, without the branches of `scan`.
    #[inline]
    pub fn of_common_log(text: &[u8; 26]) -> Option<WrittenTime> {
        let [d0, d1, b'/', m0, m1, m2, b'/', y0, y1, y2, y3, b':', rest @ ..] = *text else { return None };
        let [h0, h1, b':', n0, n1, b':', s0, s1, b' ', sign @ (b'+' | b'-'), z0, z1, z2, z3] = rest else {
            return None;
        };
        let offset_s = i32::from(two(z0, z1)?) * 3600 + i32::from(two(z2, z3)?) * 60;
        Some(WrittenTime {
            year: Some(i16::from(two(y0, y1)?) * 100 + i16::from(two(y2, y3)?)),
            month: english_month([m0, m1, m2])?,
            day: two(d0, d1)?,
            micros: micros_of(two(h0, h1)?, two(n0, n1)?, two(s0, s1)?)?,
            offset_s: Some(if sign == b'-' { -offset_s } else { offset_s }),
            ..WrittenTime::default()
        })
    }

    /// glog's `0102 15:04:05.000000`.
    pub fn scan_glog(text: &[u8]) -> Scanned<'_> {
        let [m0, m1, d0, d1, b' ', rest @ ..] = text else { return other_numeric(text) };
        with_time(None, two(*m0, *m1)?, two(*d0, *d1)?, rest)
    }
}

#[inline]
fn one_or_two(text: &[u8]) -> Option<(u8, &[u8])> {
    match text {
        [tens, ones @ b'0'..=b'9', rest @ ..] => Some((two(*tens, *ones)?, rest)),
        [ones, rest @ ..] => Some((two(b'0', *ones)?, rest)),
        [] => None,
    }
}

#[inline]
fn year(text: &[u8]) -> Option<(i16, &[u8])> {
    let [y0, y1, y2, y3, rest @ ..] = text else { return None };
    Some((i16::from(two(*y0, *y1)?) * 100 + i16::from(two(*y2, *y3)?), rest))
}

#[inline]
fn micros_of(hour: u8, minute: u8, second: u8) -> Option<i64> {
    (hour < 24 && minute < 60 && second <= 60)
        .then(|| (i64::from(hour) * 3600 + i64::from(minute) * 60 + i64::from(second)) * 1_000_000)
}

#[inline]
fn fraction_micros(digits: &[u8]) -> i64 {
    (0..6).fold(0, |sum, at| sum * 10 + digits.get(at).map_or(0, |digit| i64::from(digit - b'0')))
}

/// Completes a date with the time of day and the zone at the start of `text`.
#[inline]
fn with_time(year: Option<i16>, month: u8, day: u8, text: &[u8]) -> Scanned<'_> {
    let (mut hour, [b':', m0, m1, rest @ ..]) = one_or_two(text)? else { return None };
    let (second, fraction, mut rest) = match rest {
        [b':', s0 @ b'0'..=b'9', s1, b'.' | b',' | b':', b'0'..=b'9', ..] => {
            let (fraction, rest) = take_while(&rest[4..], |byte| byte.is_ascii_digit());
            (two(*s0, *s1)?, fraction, rest)
        }
        [b':', s0 @ b'0'..=b'9', s1, rest @ ..] => (two(*s0, *s1)?, &[][..], rest),
        // Without a year before it, `03:04` could be anything.
        _ if year.is_some() && !matches!(rest, [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..]) => {
            (0, &[][..], rest)
        }
        _ => return None,
    };
    // Node and Java put a narrow space there. After syslog's time, which has no year, `pm` may be a host.
    if let [b' ', half, letter, after @ ..] | [0xe2, 0x80, 0xaf, half, letter, after @ ..] = rest
        && (matches!([*half, *letter], [b'A' | b'P', b'M'])
            || year.is_some() && matches!([*half, *letter], [b'a' | b'p', b'm']))
        && ends_word(after)
    {
        hour = hour % 12 + if half.eq_ignore_ascii_case(&b'p') { 12 } else { 0 };
        rest = after;
    }
    let minute = two(*m0, *m1)?;
    let micros = micros_of(hour, minute, second)? + fraction_micros(fraction);
    let mut stamp = WrittenTime { year, month, day, micros, ..WrittenTime::default() };
    let local = || {
        Some(
            Date::new(year?, month as i8, day as i8)
                .ok()?
                .to_datetime(Time::new(hour as i8, minute as i8, 0, 0).ok()?),
        )
    };
    // After syslog's time, which has no year, a word is the host's name.
    let zone =
        offset(rest).or_else(|| year.and_then(|_| named_offset(rest).or_else(|| place_offset(rest, local))));
    if let Some((offset_s, after)) = zone {
        stamp.offset_s = Some(offset_s);
        rest = after;
    } else if let Some((name, after)) = year.and_then(|_| unknown_zone(rest)) {
        stamp.unknown_zone = Some(name);
        rest = after;
    }
    Some((stamp, rest))
}

#[inline]
fn english_month(name: [u8; 3]) -> Option<u8> {
    Some(match &name.map(|letter| letter | 0x20) {
        b"jan" => 1,
        b"feb" => 2,
        b"mar" => 3,
        b"apr" => 4,
        b"may" => 5,
        b"jun" => 6,
        b"jul" => 7,
        b"aug" => 8,
        b"sep" => 9,
        b"oct" => 10,
        b"nov" => 11,
        b"dec" => 12,
        _ => return None,
    })
}

/// By month: English in full, then French, German, Spanish, Italian, Portuguese and Dutch.
const MONTH_NAMES: [&[&str]; 12] = [
    &["january", "janv", "jän", "ene", "gen"],
    &["february", "févr", "fév", "fev"],
    &["march", "mars", "mär", "märz", "mrz", "mrt"],
    &["april", "avril", "avr", "abr"],
    &["mai", "mag", "mei"],
    &["june", "juin", "juni", "giu"],
    &["july", "juil", "juli", "lug"],
    &["august", "août", "aoû", "ago"],
    &["september", "sept", "set"],
    &["october", "okt", "ott", "out"],
    &["november"],
    &["december", "déc", "dez", "dic"],
];

#[inline]
fn month(text: &[u8]) -> Option<(u8, &[u8])> {
    let (name, rest) = take_while(text, |byte| byte.is_ascii_alphabetic() || byte >= 0x80);
    let month = name.try_into().ok().and_then(english_month).or_else(|| {
        let has_name =
            |names: &&[&str]| names.iter().any(|known| known.as_bytes().eq_ignore_ascii_case(name));
        MONTH_NAMES.iter().position(has_name).map(|index| index as u8 + 1)
    })?;
    Some((month, rest.strip_prefix(b".").unwrap_or(rest)))
}

/// `2024-01-02T03:04:05Z`, `2024/01/02 03:04:05`, `2024-Jan-02 03:04:05`.
#[inline]
fn year_first(text: &[u8]) -> Scanned<'_> {
    let (year, [_, rest @ ..]) = year(text)? else { return None };
    let (month, [b'-' | b'/' | b'.', rest @ ..]) = one_or_two(rest).or_else(|| month(rest))? else {
        return None;
    };
    let (day, [b'T' | b't' | b' ' | b'_' | b'-' | b':', rest @ ..]) = one_or_two(rest)? else { return None };
    with_time(Some(year), month, day, rest.strip_prefix(b" ").unwrap_or(rest))
}

/// `02/Jan/2024:03:04:05 +0000`, `02-Jan-2024 03:04:05`, `2 Jan 2024 03:04:05`, `2 Jan 03:04:05`.
fn day_first(text: &[u8]) -> Scanned<'_> {
    let (day, [b'/' | b'-' | b' ', rest @ ..]) = one_or_two(text)? else { return None };
    let (month, [b'/' | b'-' | b' ', rest @ ..]) = month(rest)? else { return None };
    match year(rest) {
        Some((year, [b':' | b' ', rest @ ..])) => with_time(Some(year), month, day, rest),
        _ => with_time(None, month, day, rest),
    }
}

/// `01/02/2024 03:04:05`, `1/2/2024 3:04:05 AM`, `01-02-2024 03:04:05`.
fn either_first(text: &[u8]) -> Scanned<'_> {
    let (first, [b'/' | b'-', rest @ ..]) = one_or_two(text)? else { return None };
    let (second, [b'/' | b'-', rest @ ..]) = one_or_two(rest)? else { return None };
    let (year, [b' ' | b':', rest @ ..] | [b',', b' ', rest @ ..]) = year(rest)? else { return None };
    let (stamp, rest) = with_time(Some(year), first, second, rest)?;
    Some((WrittenTime { either_way: true, ..stamp }, rest))
}

/// A time of day alone, `24/01/02 03:04:05` (year first), `02.01.2024 03:04:05`, `20240102 03:04:05`,
/// `240102 030405`, `240102  3:04:05`, `20240102030405`, `01-02 03:04:05` (month first) and `2024年01月02日 03:04:05`.
fn other_numeric(text: &[u8]) -> Scanned<'_> {
    let (digits, rest) = take_while(text, |byte| byte.is_ascii_digit());
    let pair = |at: usize| two(*text.get(at)?, *text.get(at + 1)?);
    match (digits.len(), rest) {
        (2, [b':', ..]) => with_time(None, 0, 0, text),
        (2, [b'/', _, _, b'/', _, _, b' ', rest @ ..]) => {
            with_time(Some(2000 + i16::from(pair(0)?)), pair(3)?, pair(6)?, rest)
        }
        (
            2,
            [b'.', _, _, b'.', _, _, _, _, b' ', rest @ ..]
            | [b'.', _, _, b'.', _, _, _, _, b',', b' ', rest @ ..],
        ) => with_time(Some(year(&text[6..])?.0), pair(3)?, pair(0)?, rest),
        (2, [b'-', _, _, b' ', rest @ ..]) => with_time(None, pair(0)?, pair(3)?, rest),
        (4, _) => {
            let (month, rest) = one_or_two(rest.strip_prefix("年".as_bytes())?)?;
            let (day, rest) = one_or_two(rest.strip_prefix("月".as_bytes())?)?;
            with_time(Some(year(text)?.0), month, day, rest.strip_prefix("日".as_bytes())?.trim_ascii_start())
        }
        (8, [b' ' | b'T' | b'-', rest @ ..]) => with_time(Some(year(text)?.0), pair(4)?, pair(6)?, rest),
        (6, [b' ', time @ ..]) if time.get(2) == Some(&b':') => {
            with_time(Some(2000 + i16::from(pair(0)?)), pair(2)?, pair(4)?, time.trim_ascii_start())
        }
        (6, [b' ', h0, h1, m0, m1, s0, s1, rest @ ..]) if ends_word(rest) => {
            let micros = micros_of(two(*h0, *h1)?, two(*m0, *m1)?, two(*s0, *s1)?)?;
            let year = Some(2000 + i16::from(pair(0)?));
            let month = pair(2).filter(|month| (1..=12).contains(month))?;
            Some((WrittenTime { year, month, day: pair(4)?, micros, ..WrittenTime::default() }, rest))
        }
        (length @ (12 | 14), _) if matches!(pair(0)?, 19 | 20) => {
            let micros = micros_of(pair(8)?, pair(10)?, if length == 14 { pair(12)? } else { 0 })?;
            Some((
                WrittenTime {
                    year: Some(year(text)?.0),
                    month: pair(4)?,
                    day: pair(6)?,
                    micros,
                    ..WrittenTime::default()
                },
                rest,
            ))
        }
        _ => None,
    }
}

/// `Jan  2 03:04:05`, `Jan 2, 2024 3:04:05 AM`.
#[inline]
fn month_first(text: &[u8]) -> Scanned<'_> {
    let (month, [b' ', rest @ ..]) = month(text)? else { return None };
    let (day, rest) = one_or_two(rest.trim_ascii_start())?;
    let rest = rest.strip_prefix(b",").unwrap_or(rest).strip_prefix(b" ")?;
    match year(rest) {
        Some((year, [b' ', rest @ ..])) => with_time(Some(year), month, day, rest),
        _ => with_time(None, month, day, rest),
    }
}

/// `Tue Jan 02 03:04:05 2024`, `Tue Jan  2 03:04:05 CET 2024`, `Tue, 02 Jan 2024 03:04:05 GMT`.
fn after_weekday(text: &[u8]) -> Scanned<'_> {
    let (b"Mon" | b"Tue" | b"Wed" | b"Thu" | b"Fri" | b"Sat" | b"Sun", rest) = text.split_at_checked(3)?
    else {
        return None;
    };
    let rest = rest.strip_prefix(b",").unwrap_or(rest).strip_prefix(b" ")?;
    let (stamp, rest) = month_first(rest).or_else(|| day_first(rest))?;
    let offset_s = stamp.offset_s.or(named_offset(rest).map(|(offset_s, _)| offset_s));
    let unknown_zone = unknown_zone(rest).map(|(name, _)| name);
    let after_zone = take_while(rest.trim_ascii_start(), |byte| byte.is_ascii_uppercase()).1;
    match year(after_zone.trim_ascii_start()) {
        Some((year @ 1970.., rest)) if stamp.year.is_none() && ends_word(rest) => {
            Some((WrittenTime { year: Some(year), offset_s, unknown_zone, ..stamp }, rest))
        }
        _ => Some((stamp, rest)),
    }
}

/// Seconds, milliseconds, microseconds or nanoseconds since the epoch, told apart by their size.
fn epoch(text: &[u8]) -> Option<WrittenTime> {
    let (whole, rest) = take_while(text, |byte| byte.is_ascii_digit());
    let fraction = match rest {
        [] => 0,
        [b'.', digits @ ..] if is_digits(digits) => fraction_micros(digits),
        _ => {
            let seconds = crate::value::parse::<f64>(text).filter(|seconds| (1e8..1e10).contains(seconds))?;
            return Some(WrittenTime::at_epoch((seconds * 1e6).round() as i64));
        }
    };
    let count: i64 = crate::value::parse(whole)?;
    Some(WrittenTime::at_epoch(match whole.len() {
        9 | 10 => count * 1_000_000 + fraction,
        12 | 13 => count * 1000 + fraction / 1000,
        15 | 16 => count,
        18 | 19 => count / 1000,
        _ => return None,
    }))
}
