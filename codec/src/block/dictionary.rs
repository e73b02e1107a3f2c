//! Numbers distinct byte strings in the order in which they first come.

use std::hash::BuildHasher;

use hashbrown::{DefaultHashBuilder, HashTable};

#[derive(Default)]
pub struct Dictionary {
    /// The strings, each followed by a line feed.
    pub text: Vec<u8>,
    entries: HashTable<Entry>,
    /// Seeded at random, so that log text cannot aim at it.
    hasher: DefaultHashBuilder,
}

struct Entry {
    start: u32,
    len: u32,
    number: u32,
}

impl Entry {
    #[inline(always)]
    fn of<'a>(&self, text: &'a [u8]) -> &'a [u8] {
        &text[self.start as usize..][..self.len as usize]
    }
}

impl Dictionary {
    #[inline]
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Empties it, and keeps its room.
    pub fn clear(&mut self) {
        self.entries.clear();
        self.text.clear();
    }

    /// The number of `value`.
    #[inline(always)]
    pub fn intern(&mut self, value: &[u8]) -> u32 {
        let hash = self.hasher.hash_one(value);
        match self.entries.find(hash, |entry| entry.of(&self.text) == value) {
            Some(entry) => entry.number,
            None => self.insert(hash, value),
        }
    }

    fn insert(&mut self, hash: u64, value: &[u8]) -> u32 {
        let number = self.len() as u32;
        let entry = Entry { start: self.text.len() as u32, len: value.len() as u32, number };
        self.text.extend_from_slice(value);
        self.text.push(b'\n');
        self.entries.insert_unique(hash, entry, |entry| self.hasher.hash_one(entry.of(&self.text)));
        number
    }
}

#[derive(Default)]
pub struct Column {
    /// The field's name. Columns of variables have none.
    pub name: Option<Vec<u8>>,
    pub values: Dictionary,
    pub ids: Vec<u32>,
    /// Whether some events have the field, but only in their text.
    pub is_partial: bool,
    /// One more than the number of the last event that had the field.
    pub events_seen: u32,
}

impl Column {
    #[inline(always)]
    pub fn push(&mut self, value: &[u8]) -> u32 {
        let id = self.values.intern(value);
        self.ids.push(id);
        id
    }

    /// Empties it, and keeps its room.
    pub fn cleared(mut self) -> Column {
        self.values.clear();
        self.ids.clear();
        Column { values: self.values, ids: self.ids, ..Column::default() }
    }
}
