//! The groups of a report, by their interval and their values as text.

use std::hash::BuildHasher;
use std::sync::LazyLock;

use hashbrown::{DefaultHashBuilder, HashTable};
use xxhash_rust::xxh3::xxh3_128_with_seed;

use super::measure::Measure;
use super::report::Report;
use crate::limits::{STATS_BYTES_MAX, STATS_GROUPS_MAX};
use crate::{Error, Result};

const MISSING: u32 = u32::MAX;
const ODD: u128 = 0x2360_ed05_1fc6_5da4_4385_df64_9fcc_f645;
const INTERVAL_BYTES: usize = 8;
/// A group's place in the map and in the lists, with their spare room.
const GROUP_BYTES: usize = 120;

/// Names a group: the start of its interval, then the length and the bytes of each value.
#[derive(Default)]
pub struct Key(pub Vec<u8>);

impl Key {
    /// That of the one group of a report that has neither intervals nor fields to group by.
    pub fn whole() -> Key {
        Key(vec![0; INTERVAL_BYTES])
    }

    pub fn start(&mut self, interval_us: i64) {
        self.0.clear();
        self.0.extend_from_slice(&interval_us.to_le_bytes());
    }

    /// `values` are from [`Key::split`].
    pub fn set(&mut self, interval_us: i64, values: &[u8]) {
        self.start(interval_us);
        self.0.extend_from_slice(values);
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

#[derive(Clone, Copy)]
pub struct Group {
    pub count: u64,
    number: u32,
}

/// Stands for a key: 96 bits of a hash that is seeded at random, so that log text cannot aim at it. Of a million groups,
/// two share one less than once in 10^17 reports. Comparing the keys themselves took most of a report's time, since they
/// do not fit in the processor's cache.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct KeyId([u32; 3]);

impl KeyId {
    #[inline(always)]
    pub fn of<'a>(interval_us: i64, values: impl Iterator<Item = Option<&'a [u8]>>) -> KeyId {
        static SEED: LazyLock<u64> = LazyLock::new(|| DefaultHashBuilder::default().hash_one(0));
        let seed = *SEED;
        let mut hash = u128::from(interval_us as u64).wrapping_mul(ODD).rotate_left(64);
        for value in values {
            let of_value = value.map_or(u128::from(seed), |value| xxh3_128_with_seed(value, seed));
            hash = (hash ^ of_value).wrapping_mul(ODD).rotate_left(64);
        }
        KeyId([hash as u32, (hash >> 32) as u32, (hash >> 96) as u32])
    }

    #[inline(always)]
    fn hash(self) -> u64 {
        u64::from(self.0[1]) << 32 | u64::from(self.0[0] ^ self.0[2])
    }
}

#[derive(Default)]
pub struct Table {
    entries: HashTable<Entry>,
    /// By the group's number: the keys one after another, where each ends, and the report's measures.
    keys: Vec<u8>,
    key_ends: Vec<u32>,
    measures: Vec<Measure>,
    bytes: usize,
}

struct Entry {
    id: KeyId,
    number: u32,
    count: u64,
}

impl Entry {
    fn group(&self) -> Group {
        Group { count: self.count, number: self.number }
    }
}

impl Table {
    /// Adds `count` events to a group if it is there, and gives its number.
    #[inline(always)]
    pub fn count_known(&mut self, id: KeyId, count: u64) -> Option<u32> {
        let entry = self.entries.find_mut(id.hash(), |entry| entry.id == id)?;
        entry.count += count;
        Some(entry.number)
    }

    /// Adds `count` events to a group, and gives its number.
    pub fn count(&mut self, report: &Report, id: KeyId, key: &[u8], count: u64) -> u32 {
        self.count_known(id, count).unwrap_or_else(|| {
            let number = self.key_ends.len() as u32;
            self.entries.insert_unique(id.hash(), Entry { id, number, count }, |entry| entry.id.hash());
            // They stay below `STATS_BYTES_MAX` and a run's keys.
            self.keys.extend_from_slice(key);
            self.key_ends.push(self.keys.len() as u32);
            self.measures.extend(report.measures.iter().map(|(function, _)| Measure::new(*function)));
            self.bytes += GROUP_BYTES + key.len() + report.measures.len() * size_of::<Measure>();
            number
        })
    }

    /// Calls `measure` with the index and the state of each of a group's measures.
    #[inline]
    pub fn measure(&mut self, report: &Report, number: u32, mut measure: impl FnMut(usize, &mut Measure)) {
        let width = report.measures.len();
        for (index, state) in self.measures[number as usize * width..][..width].iter_mut().enumerate() {
            self.bytes -= state.bytes();
            measure(index, state);
            self.bytes += state.bytes();
        }
    }

    /// Both [`Table::count`] and [`Table::measure`].
    pub fn add(&mut self, report: &Report, key: &[u8], count: u64, measure: impl FnMut(usize, &mut Measure)) {
        let number = self.count(report, KeyId::of(Key::split(key).0, Key::values(key)), key, count);
        self.measure(report, number, measure);
    }

    /// Adds a group without events, unless it is there.
    pub fn include(&mut self, report: &Report, key: &[u8]) -> Result<()> {
        self.add(report, key, 0, |_, _| {});
        self.check(self.bytes)
    }

    /// In no order.
    pub fn groups(&self) -> impl Iterator<Item = Group> {
        self.entries.iter().map(Entry::group)
    }

    pub fn find(&self, key: &[u8]) -> Option<Group> {
        let id = KeyId::of(Key::split(key).0, Key::values(key));
        self.entries.find(id.hash(), |entry| entry.id == id).map(Entry::group)
    }

    pub fn key(&self, group: Group) -> &[u8] {
        key_of(&self.keys, &self.key_ends, group.number)
    }

    pub fn measures(&self, report: &Report, group: Group) -> &[Measure] {
        let width = report.measures.len();
        &self.measures[group.number as usize * width..][..width]
    }

    /// Whether it has no events.
    pub fn is_empty(&self) -> bool {
        self.groups().all(|group| group.count == 0)
    }

    /// Its groups with all their intervals as one. Of the measures, only that at `measured` is kept.
    pub fn overall(&self, report: &Report, measured: Option<usize>) -> Table {
        let (mut overall, mut key) = (Table::default(), Key::default());
        for group in self.groups() {
            key.set(0, Key::split(self.key(group)).1);
            overall.add(report, &key.0, group.count, |index, measure| {
                if Some(index) == measured {
                    measure.merge(self.measures(report, group)[index].clone());
                }
            });
        }
        overall
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// `all_bytes` is the size of all the report's tables.
    pub fn check(&self, all_bytes: usize) -> Result<()> {
        let over = match (self.entries.len() > STATS_GROUPS_MAX, all_bytes > STATS_BYTES_MAX) {
            (true, _) => format!("has over {STATS_GROUPS_MAX} groups"),
            (_, true) => format!("needs over {} MiB", STATS_BYTES_MAX >> 20),
            _ => return Ok(()),
        };
        Err(Error::Limit(format!(
            "the report {over}; narrow the range or the query, or group by fewer fields"
        )))
    }

    /// See [`Measure::shrink`].
    pub fn shrink(&mut self) {
        for measure in &mut self.measures {
            self.bytes -= measure.bytes();
            measure.shrink();
            self.bytes += measure.bytes();
        }
    }

    /// Like [`Table::merge`], for a table that is kept.
    pub fn add_table(&mut self, report: &Report, other: &Table) {
        for entry in &other.entries {
            let number = self.count(report, entry.id, other.key(entry.group()), entry.count);
            let measures = other.measures(report, entry.group());
            self.measure(report, number, |index, known| known.merge(measures[index].clone()));
        }
    }

    pub fn merge(mut self, report: &Report, mut other: Table) -> Result<Table> {
        let width = report.measures.len();
        for Entry { id, number, count } in other.entries {
            let known = self.count_known(id, count);
            let known = known.unwrap_or_else(|| {
                self.count(report, id, key_of(&other.keys, &other.key_ends, number), count)
            });
            self.measure(report, known, |index, known| {
                known.merge(other.measures[number as usize * width + index].take())
            });
            self.check(self.bytes)?;
        }
        Ok(self)
    }
}

fn key_of<'a>(keys: &'a [u8], ends: &[u32], number: u32) -> &'a [u8] {
    let start = number.checked_sub(1).map_or(0, |before| ends[before as usize]);
    &keys[start as usize..ends[number as usize] as usize]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::budget::Account;
    use crate::language::Query;
    use logweir_api::reading::StatsRequest;

    #[test]
    fn a_merged_table_knows_its_size() {
        let request = StatsRequest { distinct: "x".into(), ..StatsRequest::default() };
        let report = Report::new(&request, &mut Query::everything(), &Account::unlimited()).unwrap();
        let table = |values: std::ops::Range<i64>| {
            let mut table = Table::default();
            for value in values {
                table.add(&report, &[0; INTERVAL_BYTES], 1, |_, measure| {
                    measure.add(value.to_string().as_bytes(), 1);
                });
            }
            table
        };
        assert_eq!(table(0..1).merge(&report, table(1..1000)).unwrap().bytes(), table(0..1000).bytes());
    }
}
