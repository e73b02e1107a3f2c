//! From an entry's fields to an event in an envelope. It does no I/O.

use std::io;

use globset::{Glob, GlobSet};
use logweir_model::Invalid;
use logweir_model::envelope::Fields;

use super::file::{FIELD_BYTES_MAX, Field};

/// The fields by which an entry is a unit's: what the unit prints, and what systemd says about it.
const UNIT_NAMES: [&[u8]; 6] = [
    b"_SYSTEMD_UNIT",
    b"UNIT",
    b"_SYSTEMD_USER_UNIT",
    b"USER_UNIT",
    b"OBJECT_SYSTEMD_UNIT",
    b"COREDUMP_UNIT",
];
/// What an entry's fields may take in its envelope. With its message, it must fit a frame.
const FIELDS_BYTES_MAX: usize = 256 << 10;
/// No more of an entry is read.
const ENTRY_BYTES_MAX: usize = 8 * FIELD_BYTES_MAX;

/// A log's `--unit`s.
pub struct Units(GlobSet);

impl Units {
    /// `ssh` stands for `ssh.service` too.
    pub fn new(units: &[String]) -> Result<Units, Invalid> {
        let globs = units.iter().flat_map(|unit| [Glob::new(unit), Glob::new(&format!("{unit}.service"))]);
        let set = globs.collect::<Result<Vec<_>, _>>().and_then(GlobSet::new);
        set.map(Units).map_err(|error| Invalid(format!("bad --unit: {error}")))
    }

    fn want(&self, pairs: &[(&[u8], &[u8])]) -> bool {
        let is_wanted = |(name, value): &(&[u8], &[u8])| {
            UNIT_NAMES.contains(name) && str::from_utf8(value).is_ok_and(|unit| self.0.is_match(unit))
        };
        self.0.is_empty() || pairs.iter().any(is_wanted)
    }
}

/// Appends the entry if it is wanted, and says why not all of it could be kept, if so.
pub fn write(
    time_us: u64,
    all_fields: impl Iterator<Item = io::Result<Field>>,
    units: &Units,
    out: &mut Vec<u8>,
) -> Option<&'static str> {
    const TOO_LONG: &str = "an entry was too long to keep whole";
    let (mut read, mut bytes, mut damage, mut cut) = (Vec::new(), 0, None, None);
    for field in all_fields {
        match field {
            Err(_) => damage = Some("an entry has a damaged field"),
            Ok(_) if bytes > ENTRY_BYTES_MAX => {
                cut = Some(TOO_LONG);
                break;
            }
            Ok(field) => {
                cut = cut.or(field.is_cut.then_some(TOO_LONG));
                bytes += field.text.len();
                read.push(field.text);
            }
        }
    }
    let split = |text| <[u8]>::split_at(text, memchr::memchr(b'=', text).unwrap_or(0));
    let mut pairs = Vec::from_iter(read.iter().map(|text| split(text)).filter(|(name, _)| !name.is_empty()));
    pairs.iter_mut().for_each(|(_, value)| *value = &value[1..]);
    if !units.want(&pairs) {
        return damage;
    }
    // The file has them in the order in which it first met each, and a steady order compresses better.
    pairs.sort_by_key(|&(name, _)| name);
    let (mut time_us, mut message, mut fields) = (i64::try_from(time_us).ok(), None, Fields::default());
    let mut field = Fields::default();
    for (name, value) in pairs {
        field.clear();
        match (name, as_number(value)) {
            (b"MESSAGE", _) if message.is_none() => message = Some(value),
            (b"_SOURCE_REALTIME_TIMESTAMP", Some(source_us)) => time_us = Some(source_us),
            (_, Some(_)) => field.json(name, value),
            (_, None) => field.text(name, value),
        }
        match fields.bytes() + field.bytes() <= FIELDS_BYTES_MAX {
            true => fields.append(&field),
            false => cut = Some(TOO_LONG),
        }
    }
    let message = message.unwrap_or_default();
    fields.write_event(time_us, message.strip_suffix(b"\n").unwrap_or(message), out);
    damage.or(cut)
}

/// Only if writing the number gives the same text.
fn as_number(value: &[u8]) -> Option<i64> {
    matches!(value, [b'0'] | [b'1'..=b'9', ..]).then(|| str::from_utf8(value).ok()?.parse().ok())?
}
