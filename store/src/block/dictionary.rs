//! Numbers distinct byte strings in the order in which they first come.

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::filter::bytes::table_key;

const SLOTS_MIN: usize = 64;

pub struct Dictionary {
    /// The strings, each followed by a line feed.
    pub text: Vec<u8>,
    /// Where each starts, and where the next will.
    starts: Vec<u32>,
    /// Open addressing, with a hash and a number plus one.
    slots: Vec<(u32, u32)>,
    seed: u64,
}

impl Default for Dictionary {
    fn default() -> Dictionary {
        Dictionary { text: Vec::new(), starts: vec![0], slots: vec![(0, 0); SLOTS_MIN], seed: table_key() }
    }
}

impl Dictionary {
    #[inline]
    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    #[inline]
    pub fn get(&self, id: usize) -> &[u8] {
        &self.text[self.starts[id] as usize..self.starts[id + 1] as usize - 1]
    }

    #[inline]
    pub fn intern(&mut self, value: &[u8]) -> u32 {
        let hash = xxh3_64_with_seed(value, self.seed) as u32;
        let mut at = hash as usize;
        loop {
            at &= self.slots.len() - 1;
            match self.slots[at] {
                (_, 0) => break,
                (found, id) if found == hash && self.get(id as usize - 1) == value => return id - 1,
                _ => at += 1,
            }
        }
        self.text.extend_from_slice(value);
        self.text.push(b'\n');
        self.starts.push(self.text.len() as u32);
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
