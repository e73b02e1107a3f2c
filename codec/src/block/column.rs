//! A column that is being filled.

use std::ops::Range;

use super::dictionary::Dictionary;

/// A value's start and length. It is one word, since a processor is slow to read as one what it has just written as two.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Place(u64);

impl Place {
    #[inline(always)]
    pub fn of(range: Range<usize>) -> Place {
        Place(((range.end - range.start) as u64) << 32 | range.start as u64)
    }

    #[inline(always)]
    pub fn moved(self, by: usize) -> Place {
        Place(self.0 + by as u64)
    }

    #[inline(always)]
    pub fn start(self) -> usize {
        self.0 as u32 as usize
    }

    #[inline(always)]
    pub fn len(self) -> usize {
        (self.0 >> 32) as usize
    }
}

#[derive(Default)]
pub struct Column {
    /// The field's name. Columns of variables have none.
    pub name: Option<Vec<u8>>,
    pub values: Dictionary,
    pub ids: Vec<u32>,
    /// The places, in the encoder's waiting text, of values that are not in `ids` yet.
    pub waiting: Vec<Place>,
    /// Whether some events have the field, but only in their text.
    pub is_partial: bool,
    /// One more than the number of the last event that had the field.
    pub events_seen: u32,
}

impl Column {
    /// Looking up many values of one column in a row is twice as quick as going from column to column: its dictionary
    /// stays in the processor's cache, and its values are alike in length. `text` has `dictionary::PADDING` after them.
    pub fn take_waiting(&mut self, text: &[u8]) {
        let number = |place: &Place| self.values.intern_padded(&text[place.start()..], place.len());
        self.ids.extend(self.waiting.iter().map(number));
        self.waiting.clear();
    }

    /// Empties it, and keeps its room.
    pub fn cleared(mut self) -> Column {
        self.values.clear();
        self.ids.clear();
        Column { values: self.values, ids: self.ids, waiting: self.waiting, ..Column::default() }
    }
}
