//! One field of some events, as a dictionary and a code for each event.

use std::borrow::Cow;
use std::hash::BuildHasher;

use hashbrown::{DefaultHashBuilder, HashTable};
use logweir_codec::block::{Field, Values};

/// The code of an event that does not have the field.
pub const ABSENT: u32 = Field::ABSENT;
/// The code of an event that has yet to be parsed for it.
pub const IN_TEXT: u32 = Field::IN_TEXT;

pub struct Coded<'a> {
    /// They may repeat, and some may be of no event.
    pub values: Cow<'a, Values>,
    pub codes: Cow<'a, [u32]>,
}

impl<'a> Coded<'a> {
    /// `code` is one of the two above.
    pub fn all(code: u32, count: usize) -> Coded<'a> {
        Coded { values: Cow::default(), codes: vec![code; count].into() }
    }

    #[inline(always)]
    pub fn value(&self, event: u32) -> Option<&[u8]> {
        Some(self.codes[event as usize]).filter(|&code| code < IN_TEXT).map(|code| self.values.get(code))
    }

    pub fn lacks_some(&self) -> bool {
        self.codes.contains(&ABSENT)
    }

    /// How many events have each value, by its code.
    pub fn counts(&self) -> Vec<u32> {
        let mut counts = vec![0; self.values.len()];
        self.codes.iter().filter(|&&code| code < IN_TEXT).for_each(|&code| counts[code as usize] += 1);
        counts
    }

    /// Events that lack the field get it from `other`.
    pub fn or(mut self, other: Coded<'a>) -> Coded<'a> {
        if self.codes.iter().all(|&code| code == ABSENT) {
            return other;
        }
        let first = self.values.len() as u32;
        other.values.iter().for_each(|value| _ = self.values.to_mut().push(value));
        for (code, &other) in self.codes.to_mut().iter_mut().zip(&*other.codes) {
            if *code == ABSENT {
                *code = if other < IN_TEXT { first + other } else { other };
            }
        }
        self
    }

    /// With what `write` makes of each value. It is asked once for each that some event has.
    pub fn map(&self, write: impl Fn(&[u8], &mut Vec<u8>)) -> Coded<'static> {
        let mut values = Distinct::default();
        let mut new_codes = vec![ABSENT; self.values.len()];
        let new_code = |&code: &u32| match new_codes.get_mut(code as usize) {
            None => code,
            Some(known) if *known != ABSENT => *known,
            Some(unknown) => {
                *unknown = values.add(|out| write(self.values.get(code), out));
                *unknown
            }
        };
        let codes = Vec::from_iter(self.codes.iter().map(new_code));
        values.with_codes(codes)
    }
}

/// Builds a dictionary in which no value repeats.
#[derive(Default)]
pub struct Distinct {
    values: Values,
    /// Each with its value's hash.
    codes: HashTable<(u64, u32)>,
    hasher: DefaultHashBuilder,
    scratch: Vec<u8>,
}

impl Distinct {
    /// Gives the code of what `write` writes.
    pub fn add(&mut self, write: impl FnOnce(&mut Vec<u8>)) -> u32 {
        let Distinct { values, codes, hasher, scratch } = self;
        scratch.clear();
        write(scratch);
        let hash = hasher.hash_one(&scratch[..]);
        let entry = codes.entry(hash, |&(_, code)| values.get(code) == &scratch[..], |&(hash, _)| hash);
        entry.or_insert_with(|| (hash, values.push(scratch))).get().1
    }

    pub fn with_codes(self, codes: Vec<u32>) -> Coded<'static> {
        Coded { values: Cow::Owned(self.values), codes: codes.into() }
    }
}

/// For a field that follows from each event's source.
pub fn of_sources<'v>(
    values: impl Iterator<Item = Option<&'v [u8]>>,
    sources: impl Iterator<Item = u16>,
) -> Coded<'static> {
    let mut distinct = Distinct::default();
    let codes = Vec::from_iter(
        values.map(|value| value.map_or(ABSENT, |value| distinct.add(|out| out.extend_from_slice(value)))),
    );
    distinct.with_codes(sources.map(|source| codes[usize::from(source)]).collect())
}
