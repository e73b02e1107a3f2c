//! Reads the zone that is written after a time.

use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use crate::text::{ends_word, take_while, two};

/// Abbreviations of the time zone database that [`named_offset`] does not read.
const UNKNOWN_ZONES: [&str; 37] = [
    "ACDT", "ACST", "ADT", "AKDT", "AKST", "ART", "AST", "AWST", "BRST", "BRT", "CAT", "ChST", "CLST", "CLT",
    "COT", "CST", "EAT", "GST", "HDT", "HST", "ICT", "IDT", "IRST", "IST", "MYT", "NDT", "NPT", "NST", "PET",
    "PHT", "PKT", "SST", "TRT", "WAT", "WIB", "WIT", "WITA",
];

#[inline]
pub fn offset(text: &[u8]) -> Option<(i32, &[u8])> {
    let spaced = text.strip_prefix(b" ");
    let (offset_s, rest) = match spaced.unwrap_or(text) {
        [b'Z' | b'z', rest @ ..] if spaced.is_none() => (0, rest),
        [sign @ (b'+' | b'-'), h0, h1, rest @ ..] => {
            let (minutes, rest) = match rest {
                [b':', m0 @ b'0'..=b'9', m1, rest @ ..] | [m0 @ b'0'..=b'9', m1, rest @ ..] => {
                    (two(*m0, *m1)?, rest)
                }
                _ if spaced.is_none() => (0, rest),
                // PostgreSQL writes ` +07`. Other programs go on with `-12.5` or `+10%`.
                [] | [b' ' | b',' | b':' | b']' | b'-', ..] => (0, rest),
                _ => return None,
            };
            let hours = two(*h0, *h1).filter(|hours| *hours <= 14 && minutes % 15 == 0)?;
            let offset_s = i32::from(hours) * 3600 + i32::from(minutes) * 60;
            (if *sign == b'-' { -offset_s } else { offset_s }, rest)
        }
        [b'U', b'T', b'C', rest @ ..] | [b'G', b'M', b'T', rest @ ..] => match rest {
            [sign @ (b'+' | b'-'), hours @ b'0'..=b'9', rest @ ..]
                if ends_word(rest) && !rest.starts_with(b":") =>
            {
                (i32::from(hours - b'0') * if *sign == b'-' { -3600 } else { 3600 }, rest)
            }
            [b'+' | b'-', ..] => offset(rest)?,
            _ => (0, rest),
        },
        _ => return None,
    };
    ends_word(rest).then_some((offset_s, rest))
}

/// A space and a zone's abbreviation. Those with several common meanings, such as CST and IST, are not read.
#[inline]
pub fn named_offset(text: &[u8]) -> Option<(i32, &[u8])> {
    let (name, rest) = take_while(text.strip_prefix(b" ")?, |byte| byte.is_ascii_uppercase());
    let hours = match name {
        b"PST" => -8,
        b"PDT" | b"MST" => -7,
        b"MDT" => -6,
        b"CDT" | b"EST" => -5,
        b"EDT" => -4,
        b"WET" => 0,
        b"BST" | b"CET" | b"WEST" => 1,
        b"CEST" | b"EET" | b"SAST" => 2,
        b"EEST" | b"MSK" => 3,
        b"HKT" | b"SGT" => 8,
        b"JST" | b"KST" => 9,
        b"AEST" => 10,
        b"AEDT" => 11,
        b"NZST" => 12,
        b"NZDT" => 13,
        _ => return None,
    };
    ends_word(rest).then_some((hours * 3600, rest))
}

/// A space and an abbreviation whose offset is not known.
#[inline]
pub fn unknown_zone(text: &[u8]) -> Option<(&'static str, &[u8])> {
    let (name, rest) = take_while(text.strip_prefix(b" ")?, |byte| byte.is_ascii_alphabetic());
    let is_likely = matches!(name, [b'A'..=b'Z', .., b'T' | b'B' | b'A']) && ends_word(rest);
    Some((UNKNOWN_ZONES.iter().filter(|_| is_likely).find(|known| known.as_bytes() == name)?, rest))
}

/// A space and a name such as `Europe/Berlin`, as PHP writes it, with its offset at a local time.
#[inline]
pub fn place_offset(text: &[u8], local: impl FnOnce() -> Option<DateTime>) -> Option<(i32, &[u8])> {
    let text = text
        .strip_prefix(b" ")
        .filter(|text| matches!(text, [b'A' | b'E' | b'I' | b'P', b'a'..=b'z', ..]))?;
    let (name, rest) = take_while(text, |byte| byte.is_ascii_alphanumeric() || b"/_+-".contains(&byte));
    let zone = TimeZone::get(str::from_utf8(name).ok().filter(|name| name.contains('/'))?).ok()?;
    Some((zone.to_offset(zone.to_timestamp(local()?).ok()?).seconds(), rest))
}

pub fn unknown_zone_warning(name: &str) -> String {
    format!(
        "times name the zone {name}, which is ambiguous or unknown, so they were read in the zone of their machine and may \
         be hours off; give --timezone, such as Asia/Jakarta or +07:00"
    )
}
