//! The groups of a report, by their interval and their values as text.

use std::hash::BuildHasher;

use hashbrown::{DefaultHashBuilder, HashTable};

use super::measure::Measure;
use super::report::Report;
use crate::limits::{STATS_BYTES_MAX, STATS_GROUPS_MAX};
use crate::{Error, Result};

const MISSING: u32 = u32::MAX;
const INTERVAL_BYTES: usize = 8;
/// A group's place in the map and in the lists, with their spare room.
const GROUP_BYTES: usize = 120;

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

/// A group, as a table gives it up.
pub struct Group<'a> {
    pub key: &'a [u8],
    pub count: u64,
    number: usize,
}

#[derive(Default)]
pub struct Table {
    groups: HashTable<Entry>,
    /// Seeded at random, so that log text cannot aim at it.
    hasher: DefaultHashBuilder,
    /// One after another.
    keys: Vec<u8>,
    /// The report's measures, for each group in turn.
    measures: Vec<Measure>,
    bytes: usize,
}

struct Entry {
    /// Its place in [`Table::keys`], which stays below `STATS_BYTES_MAX` and a run's keys.
    key: std::ops::Range<u32>,
    count: u64,
    number: u32,
}

impl Entry {
    fn key<'a>(&self, keys: &'a [u8]) -> &'a [u8] {
        &keys[self.key.start as usize..self.key.end as usize]
    }
}

impl Table {
    /// Adds `count` events to a group. `measure` is called with the index and the state of each of its measures.
    #[inline]
    pub fn add(
        &mut self,
        report: &Report,
        key: &[u8],
        count: u64,
        mut measure: impl FnMut(usize, &mut Measure),
    ) {
        let width = report.measures.len();
        let next = self.groups.len() as u32;
        let place = self.keys.len() as u32..(self.keys.len() + key.len()) as u32;
        let entry = self.groups.entry(
            self.hasher.hash_one(key),
            |entry| entry.key(&self.keys) == key,
            |entry| self.hasher.hash_one(entry.key(&self.keys)),
        );
        let Entry { count: total, number, .. } =
            entry.or_insert(Entry { key: place, count: 0, number: next }).into_mut();
        *total += count;
        if *number == next {
            self.keys.extend_from_slice(key);
            self.measures.extend(report.measures.iter().map(|(function, _)| Measure::new(*function)));
            self.bytes += GROUP_BYTES + key.len() + width * size_of::<Measure>();
        }
        for (index, state) in self.measures[*number as usize * width..][..width].iter_mut().enumerate() {
            self.bytes -= state.bytes();
            measure(index, state);
            self.bytes += state.bytes();
        }
    }

    /// Calls `each` with the groups that `choose` leaves, in its order, and with their measures.
    pub fn drain(
        mut self,
        choose: impl FnOnce(&mut Vec<Group<'_>>),
        mut each: impl FnMut(&Group<'_>, &mut dyn Iterator<Item = Measure>) -> Result<()>,
    ) -> Result<()> {
        let group = |entry: Entry| Group {
            key: entry.key(&self.keys),
            count: entry.count,
            number: entry.number as usize,
        };
        let mut groups = Vec::from_iter(self.groups.into_iter().map(group));
        let width = self.measures.len() / groups.len().max(1);
        choose(&mut groups);
        groups.iter().try_for_each(|group| {
            let measures = self.measures[group.number * width..][..width].iter_mut();
            each(group, &mut measures.map(|measure| std::mem::replace(measure, Measure::Values(Vec::new()))))
        })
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

    pub fn merge(mut self, report: &Report, other: Table) -> Result<Table> {
        other.drain(
            |_| {},
            |group, measures| {
                self.add(report, group.key, group.count, |_, known| {
                    measures.next().into_iter().for_each(|more| known.merge(more))
                });
                self.check(self.bytes)
            },
        )?;
        Ok(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use logweir_api::reading::StatsRequest;

    #[test]
    fn a_merged_table_knows_its_size() {
        let report = Report::new(&StatsRequest { distinct: "x".into(), ..StatsRequest::default() }).unwrap();
        let table = |values: std::ops::Range<i64>| {
            let mut table = Table::default();
            for value in values {
                table.add(&report, &[], 1, |_, measure| measure.add(value.to_string().as_bytes(), 1));
            }
            table
        };
        assert_eq!(table(0..1).merge(&report, table(1..1000)).unwrap().bytes(), table(0..1000).bytes());
    }
}
