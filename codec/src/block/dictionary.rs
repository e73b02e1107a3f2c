//! Numbers distinct byte strings in the order in which they first come.

use std::hash::BuildHasher;

use hashbrown::{DefaultHashBuilder, HashTable};

use crate::filter::bytes::{head, mix};

/// A value of up to this length is hashed and compared as one number, which takes no branch and no call.
const SHORT_BYTES: usize = 16;
/// A short value is quickest to read with this much after its start.
pub const PADDING: usize = SHORT_BYTES;

pub struct Dictionary {
    /// The strings, each followed by a line feed.
    pub text: Vec<u8>,
    entries: HashTable<Entry>,
    hasher: Hasher,
}

struct Entry {
    start: u32,
    len: u32,
    number: u32,
    /// So that growing need not read the text.
    hash: u32,
}

/// Seeded at random, so that log text cannot aim at it.
struct Hasher {
    long: DefaultHashBuilder,
    short: [u64; 2],
}

impl Default for Dictionary {
    fn default() -> Dictionary {
        let long = DefaultHashBuilder::default();
        let short = [0u8, 1].map(|which| long.hash_one(which));
        Dictionary { text: Vec::new(), entries: HashTable::new(), hasher: Hasher { long, short } }
    }
}

/// The table takes a hash's highest bits as well as its lowest.
#[inline(always)]
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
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
    #[inline]
    pub fn intern(&mut self, value: &[u8]) -> u32 {
        self.intern_padded(value, value.len())
    }

    /// The number of the first `len` bytes of `padded`.
    #[inline(always)]
    pub fn intern_padded(&mut self, padded: &[u8], len: usize) -> u32 {
        let stored = |entry: &Entry| &self.text[entry.start as usize..];
        let (hash, found) = if len <= SHORT_BYTES {
            let value = head(padded, len);
            let [low, high] = self.hasher.short;
            let mixed = mix(value as u64 ^ low, (value >> 64) as u64 ^ high);
            let hash = mix(mixed ^ len as u64, 0x9e37_79b9_7f4a_7c15) as u32;
            (
                hash,
                self.entries.find(spread(hash), |entry| {
                    entry.len as usize == len && head(stored(entry), len) == value
                }),
            )
        } else {
            let value = &padded[..len];
            let hash = self.hasher.long.hash_one(value) as u32;
            (hash, self.entries.find(spread(hash), |entry| stored(entry)[..entry.len as usize] == *value))
        };
        match found {
            Some(entry) => entry.number,
            None => self.insert(hash, &padded[..len]),
        }
    }

    #[inline]
    fn insert(&mut self, hash: u32, value: &[u8]) -> u32 {
        let number = self.len() as u32;
        let entry = Entry { start: self.text.len() as u32, len: value.len() as u32, number, hash };
        self.text.extend_from_slice(value);
        self.text.push(b'\n');
        self.entries.insert_unique(spread(hash), entry, |entry| spread(entry.hash));
        number
    }
}
