//! Numbers distinct byte strings in the order in which they first come.

use std::hash::BuildHasher;
use std::ops::Range;

use hashbrown::{DefaultHashBuilder, HashTable};

#[derive(Default)]
pub struct Dictionary {
    /// The strings, each followed by a line feed.
    pub text: Vec<u8>,
    /// Where each is in `text`.
    places: Vec<Range<u32>>,
    /// Indexes into `places`.
    numbers: HashTable<u32>,
    /// Seeded at random, so that log text cannot aim at it.
    hasher: DefaultHashBuilder,
}

fn slice<'a>(text: &'a [u8], place: &Range<u32>) -> &'a [u8] {
    &text[place.start as usize..place.end as usize]
}

impl Dictionary {
    #[inline]
    pub fn len(&self) -> usize {
        self.places.len()
    }

    #[inline]
    pub fn get(&self, id: usize) -> &[u8] {
        slice(&self.text, &self.places[id])
    }

    /// Empties it, and keeps its room.
    pub fn clear(&mut self) {
        self.numbers.clear();
        self.places.clear();
        self.text.clear();
    }

    pub fn held_bytes(&self) -> usize {
        self.text.capacity()
            + self.places.capacity() * size_of::<Range<u32>>()
            + self.numbers.allocation_size()
    }

    /// The number of `text[place]`.
    #[inline(always)]
    pub fn intern(&mut self, text: &[u8], place: Range<usize>) -> u32 {
        let value = &text[place];
        let hash = self.hasher.hash_one(value);
        if let Some(&id) = self.numbers.find(hash, |&id| self.get(id as usize) == value) {
            return id;
        }
        let id = self.places.len() as u32;
        self.places.push(self.text.len() as u32..(self.text.len() + value.len()) as u32);
        self.text.extend_from_slice(value);
        self.text.push(b'\n');
        self.numbers.insert_unique(hash, id, |&id| {
            self.hasher.hash_one(slice(&self.text, &self.places[id as usize]))
        });
        id
    }
}
