//! The columns of a block that is being filled, and which of them a field or a variable belongs in.

use super::column::{Column, Place};
use super::dictionary::Dictionary;
use crate::filter::bytes::mix;

/// Further fields, and those with longer names, are left in the text.
const FIELDS_MAX: usize = 500;
const NAME_BYTES_MAX: usize = 200;
/// Further kinds of variable share these columns.
const VARIABLE_COLUMNS_MAX: usize = 250;
const RECENT_NAMES: usize = 512;

pub struct Columns {
    /// The first is [`super::layout::LINES`], whose values are the keys of templates.
    pub all: Vec<Column>,
    /// Fields' names and variables' contexts, and the column of each.
    names: Dictionary,
    of_name: Vec<u32>,
    contexts: Dictionary,
    of_context: Vec<u32>,
    /// The last column for each of a few rough hashes of a name: a quick and forgetful way to find it again.
    recent: [u16; RECENT_NAMES],
    /// Emptied columns, last first. The next run is likely to need the same room in each.
    spare: Vec<Column>,
}

impl Default for Columns {
    fn default() -> Columns {
        Columns {
            all: vec![Column::default()],
            names: Dictionary::default(),
            of_name: Vec::new(),
            contexts: Dictionary::default(),
            of_context: Vec::new(),
            recent: [0; RECENT_NAMES],
            spare: Vec::new(),
        }
    }
}

impl Columns {
    /// None but the first, with the memory of these.
    pub fn successor(self) -> Columns {
        let mut spare = Vec::from_iter(self.all.into_iter().rev().map(Column::cleared));
        Columns { all: Vec::from_iter(spare.pop()), spare, ..Columns::default() }
    }

    /// Has each of `columns` wait for a value, whose place is `offset` further in the waiting text.
    #[inline(always)]
    pub fn add_values(&mut self, columns: &[u32], places: &[Place], offset: usize) {
        for (&column, place) in columns.iter().zip(places) {
            self.all[column as usize].waiting.push(place.moved(offset));
        }
    }

    /// `None` past the limits.
    #[inline(always)]
    pub fn of_field(&mut self, name: &[u8]) -> Option<u32> {
        let ends = name.first_chunk().zip(name.last_chunk());
        let ends = ends.map_or(u64::from(name.first().copied().unwrap_or(0)), |(first, last)| {
            u64::from(u32::from_le_bytes(*first)) << 32 | u64::from(u32::from_le_bytes(*last))
        });
        let rough = (mix(ends, 0x9e37_79b9_7f4a_7c15) as usize ^ name.len()) % RECENT_NAMES;
        let recent = self.recent[rough];
        if self.all[usize::from(recent)].name.as_ref().is_some_and(|known| are_same(known, name)) {
            return Some(recent.into());
        }
        self.look_up(name).inspect(|&column| self.recent[rough] = column as u16)
    }

    #[inline(never)]
    fn look_up(&mut self, name: &[u8]) -> Option<u32> {
        let number = (name.len() <= NAME_BYTES_MAX).then(|| self.names.intern(name) as usize);
        let number = number.filter(|&number| number < FIELDS_MAX)?;
        if number == self.of_name.len() {
            let column = self.add(Some(name.into()));
            self.of_name.push(column);
        }
        Some(self.of_name[number])
    }

    pub fn of_variable(&mut self, context: &[u8]) -> u32 {
        let number = self.contexts.intern(context) as usize % VARIABLE_COLUMNS_MAX;
        if number == self.of_context.len() {
            let column = self.add(None);
            self.of_context.push(column);
        }
        self.of_context[number]
    }

    fn add(&mut self, name: Option<Vec<u8>>) -> u32 {
        self.all.push(Column { name, ..self.spare.pop().unwrap_or_default() });
        self.all.len() as u32 - 1
    }
}

/// `==` is a call, which takes longer than comparing the two ends of a short name.
#[inline(always)]
fn are_same(one: &[u8], other: &[u8]) -> bool {
    #[inline(always)]
    fn have_same_ends<const N: usize>(one: &[u8], other: &[u8]) -> bool {
        (one.first_chunk::<N>() == other.first_chunk()) & (one.last_chunk::<N>() == other.last_chunk())
    }
    match one.len() {
        len if len != other.len() => false,
        4..=8 => have_same_ends::<4>(one, other),
        9..=16 => have_same_ends::<8>(one, other),
        _ => one == other,
    }
}
