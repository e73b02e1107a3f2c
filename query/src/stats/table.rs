//! The groups of a report, by their interval and their values as text.

use std::collections::HashMap;
use std::hash::{BuildHasher, Hasher, RandomState};

use super::measure::Measure;
use super::report::Report;
use crate::limits::{STATS_BYTES_MAX, STATS_GROUPS_MAX};
use crate::{Error, Result};

const MISSING: u32 = u32::MAX;
const INTERVAL_BYTES: usize = 8;
/// A group's record, its place in the map, and its allocations.
const GROUP_BYTES: usize = 120;

/// XXH3 with a random seed: several times faster than the standard hash, and log text cannot aim at it.
#[derive(Clone, Copy)]
pub struct Hashing(u64);

impl Default for Hashing {
    fn default() -> Hashing {
        Hashing(RandomState::new().hash_one(0))
    }
}

impl BuildHasher for Hashing {
    type Hasher = Hashing;
    fn build_hasher(&self) -> Hashing {
        *self
    }
}

impl Hasher for Hashing {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        self.0 = xxhash_rust::xxh3::xxh3_64_with_seed(bytes, self.0);
    }

    /// A slice's length, which hashing its bytes takes in anyway.
    fn write_usize(&mut self, _: usize) {}

    fn finish(&self) -> u64 {
        self.0
    }
}

/// Names a group: the start of its interval, then the length and the bytes of each value.
#[derive(Default)]
pub struct Key(pub Vec<u8>);

impl Key {
    pub fn start(&mut self, interval_us: i64) {
        self.0.clear();
        self.0.extend_from_slice(&interval_us.to_le_bytes());
    }

    pub fn push(&mut self, value: Option<&[u8]>) {
        self.0.extend_from_slice(&value.map_or(MISSING, |value| value.len() as u32).to_le_bytes());
        self.0.extend_from_slice(value.unwrap_or_default());
    }

    /// The interval of a key, and the bytes that stand for its values.
    pub fn split(key: &[u8]) -> (i64, &[u8]) {
        let (interval, values) =
            key.split_first_chunk::<INTERVAL_BYTES>().expect("a key starts with its interval");
        (i64::from_le_bytes(*interval), values)
    }

    pub fn values(key: &[u8]) -> impl Iterator<Item = Option<&[u8]>> {
        let mut rest = Key::split(key).1;
        std::iter::from_fn(move || {
            let (len, after) = rest.split_first_chunk()?;
            let len = Some(u32::from_le_bytes(*len)).filter(|len| *len != MISSING);
            let value;
            (value, rest) = after.split_at(len.unwrap_or(0) as usize);
            Some(len.map(|_| value))
        })
    }
}

pub struct Group {
    pub count: u64,
    pub measures: Box<[Measure]>,
}

/// A group's memory, without what its measures gather.
fn own_bytes(key: &[u8], measures: &[Measure]) -> usize {
    GROUP_BYTES + key.len() + size_of_val(measures)
}

#[derive(Default)]
pub struct Table {
    pub groups: HashMap<Box<[u8]>, Group, Hashing>,
    bytes: usize,
}

impl Table {
    /// Adds `count` events to a group. `measure` is called with the index and the state of each of its measures.
    #[inline]
    pub fn add(
        &mut self,
        report: &Report,
        key: &Key,
        count: u64,
        mut measure: impl FnMut(usize, &mut Measure),
    ) {
        let group = match self.groups.get_mut(&key.0[..]) {
            Some(group) => group,
            None => {
                let measures: Box<[_]> =
                    report.measures.iter().map(|(function, _)| Measure::new(*function)).collect();
                self.bytes += own_bytes(&key.0, &measures);
                self.groups.entry(key.0[..].into()).or_insert(Group { count: 0, measures })
            }
        };
        group.count += count;
        for (index, state) in group.measures.iter_mut().enumerate() {
            self.bytes -= state.bytes();
            measure(index, state);
            self.bytes += state.bytes();
        }
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// `all_bytes` is the size of all the report's tables.
    pub fn check(&self, all_bytes: usize) -> Result<()> {
        let over = match (self.groups.len() > STATS_GROUPS_MAX, all_bytes > STATS_BYTES_MAX) {
            (true, _) => format!("has over {STATS_GROUPS_MAX} groups"),
            (_, true) => format!("needs over {} MiB", STATS_BYTES_MAX >> 20),
            _ => return Ok(()),
        };
        Err(Error::Limit(format!(
            "the report {over}; narrow the range or the query, or group by fewer fields"
        )))
    }

    pub fn merge(mut self, other: Table) -> Result<Table> {
        for (key, group) in other.groups {
            match self.groups.get_mut(&key) {
                Some(known) => {
                    known.count += group.count;
                    known.measures.iter_mut().zip(group.measures).for_each(|(known, more)| known.merge(more));
                }
                None => _ = self.groups.insert(key, group),
            }
        }
        let bytes_of = |(key, group): (&[u8], &Group)| {
            own_bytes(key, &group.measures) + group.measures.iter().map(Measure::bytes).sum::<usize>()
        };
        self.bytes = self.groups.iter().map(|(key, group)| bytes_of((key, group))).sum();
        self.check(self.bytes).map(|()| self)
    }
}

#[cfg(test)]
mod tests {
    use logweir_parsers::Value;

    use super::*;
    use crate::StatsRequest;

    #[test]
    fn a_merged_table_knows_its_size() {
        let report = Report::new(&StatsRequest { distinct: "x".into(), ..StatsRequest::default() }).unwrap();
        let table = |values: std::ops::Range<i64>| {
            let mut table = Table::default();
            for value in values {
                table.add(&report, &Key::default(), 1, |_, measure| {
                    measure.add(Value::Int(value), &mut Vec::new())
                });
            }
            table
        };
        assert_eq!(table(0..1).merge(table(1..1000)).unwrap().bytes(), table(0..1000).bytes());
    }
}
