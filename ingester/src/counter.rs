//! Counts a few distinct values.

use logweir_store::{Digest, Tally};

/// A longer value is not one of "a few distinct values".
const VALUE_BYTES_MAX: usize = 128;
const BRIEF_BYTES: usize = 7;

/// Past its limits it gives no tally.
#[derive(Clone, Default)]
pub(crate) struct Counter {
    entries: Vec<Entry>,
    pub has_overflowed: bool,
}

#[derive(Clone)]
struct Entry {
    brief: u64,
    count: u64,
    value: String,
}

/// A value of up to [`BRIEF_BYTES`] as one number. Of a longer one, it is the length and the start.
#[inline(always)]
fn brief(value: &[u8]) -> u64 {
    value
        .iter()
        .take(BRIEF_BYTES)
        .fold(value.len() as u64 & 0xff, |brief, &byte| brief << 8 | u64::from(byte))
}

impl Counter {
    /// Adds `count` to a value, and gives its index.
    #[inline(always)]
    pub fn add(&mut self, value: &[u8], count: u64) -> Option<usize> {
        let brief = brief(value);
        let is_same = |entry: &Entry| {
            entry.brief == brief && (value.len() <= BRIEF_BYTES || entry.value.as_bytes() == value)
        };
        let at = self.entries.iter().position(is_same).or_else(|| self.insert(value))?;
        self.entries[at].count += count;
        Some(at)
    }

    #[cold]
    fn insert(&mut self, value: &[u8]) -> Option<usize> {
        let room = self.entries.len() < Digest::VALUES_MAX && value.len() <= VALUE_BYTES_MAX;
        let text = str::from_utf8(value).ok().filter(|_| room);
        self.has_overflowed |= text.is_none();
        self.entries.push(Entry { brief: brief(value), count: 0, value: text?.into() });
        Some(self.entries.len() - 1)
    }

    /// In the order of their indexes.
    pub fn values(&self) -> Vec<String> {
        self.entries.iter().map(|entry| entry.value.clone()).collect()
    }

    pub fn tally(&self) -> Option<Tally> {
        let counted = self.entries.iter().filter(|entry| entry.count > 0);
        (!self.has_overflowed).then(|| counted.map(|entry| (entry.value.clone(), entry.count)).collect())
    }
}
