//! Numbers distinct byte strings in the order in which they first come.

use std::ops::Range;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::filter::bytes::{append, head, mix, table_key};

const SLOTS_MIN: usize = 64;
/// Most strings are this short, and are hashed and compared as one number.
const SHORT_BYTES: usize = 16;

pub struct Dictionary {
    /// The strings, each followed by a line feed.
    pub text: Vec<u8>,
    entries: Vec<Entry>,
    /// Open addressing, with a hash and a number plus one.
    slots: Vec<(u32, u32)>,
    seeds: [u64; 2],
}

struct Entry {
    head: [u64; 2],
    start: u32,
    len: u32,
}

impl Default for Dictionary {
    fn default() -> Dictionary {
        let seeds = [table_key(), mix(table_key(), 0x9e37_79b9_7f4a_7c15)];
        Dictionary { text: Vec::new(), entries: Vec::new(), slots: vec![(0, 0); SLOTS_MIN], seeds }
    }
}

impl Dictionary {
    #[inline]
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    #[inline]
    pub fn get(&self, id: usize) -> &[u8] {
        &self.text[self.entries[id].start as usize..][..self.entries[id].len as usize]
    }

    /// Empties it, and makes room for about as many strings as it had.
    pub fn clear(&mut self) {
        self.slots.clear();
        self.slots.resize((self.len() * 5).next_power_of_two().max(SLOTS_MIN), (0, 0));
        self.entries.clear();
        self.text.clear();
    }

    pub fn held_bytes(&self) -> usize {
        self.text.capacity() + self.entries.capacity() * size_of::<Entry>() + self.slots.capacity() * 8
    }

    /// The number of `text[place]`. It is quickest if the text goes on after that.
    #[inline(always)]
    pub fn intern(&mut self, text: &[u8], place: Range<usize>) -> u32 {
        let value = &text[place.clone()];
        let len = value.len() as u32;
        let is_short = value.len() <= SHORT_BYTES;
        let head = head(&text[place.start..], value.len());
        let head = [head as u64, (head >> 64) as u64];
        let hash = match is_short {
            true => {
                mix(mix(head[0] ^ self.seeds[0], head[1] ^ self.seeds[1]) ^ u64::from(len), self.seeds[0])
            }
            false => long_hash(value, self.seeds[0]),
        } as u32;
        let mut at = hash as usize;
        loop {
            at &= self.slots.len() - 1;
            let (found, id) = self.slots[at];
            let Some(id) = id.checked_sub(1) else { break };
            if found == hash {
                let entry = &self.entries[id as usize];
                if entry.head == head && entry.len == len && (is_short || self.get(id as usize) == value) {
                    return id;
                }
            }
            at += 1;
        }
        self.entries.push(Entry { head, start: self.text.len() as u32, len });
        append(&mut self.text, text, place);
        self.text.push(b'\n');
        self.slots[at] = (hash, self.len() as u32);
        if self.len() * 3 > self.slots.len() {
            self.grow();
        }
        self.len() as u32 - 1
    }

    #[cold]
    fn grow(&mut self) {
        let mut slots = vec![(0, 0); self.slots.len() * 8];
        let last = slots.len() - 1;
        for &slot in self.slots.iter().filter(|slot| slot.1 != 0) {
            let mut at = slot.0 as usize & last;
            while slots[at].1 != 0 {
                at = (at + 1) & last;
            }
            slots[at] = slot;
        }
        self.slots = slots;
    }
}

#[inline(never)]
fn long_hash(value: &[u8], seed: u64) -> u64 {
    xxh3_64_with_seed(value, seed)
}
