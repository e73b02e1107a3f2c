//! Tells which events have the same text but for their values, without writing the events again.

use xxhash_rust::xxh3::xxh3_64;

use super::Block;
use super::layout::LINES;
use super::template::{STARTS_EVENT, Slot};
use crate::Result;
use crate::filter::bytes::mix;

const ODD: u64 = 0x9e37_79b9_7f4a_7c15;

/// The text that is compared.
#[derive(Clone, Copy)]
pub enum Compared<'a> {
    Event,
    /// A field that was left in the text, and that other fields may lie in.
    Field(&'a str),
    /// The same, if none can.
    FieldAlone,
}

impl Block<'_> {
    /// A hash for each event. Those with the same hash have the same templates, and each value in the compared text has
    /// the same `kind` as the other's in its place.
    pub fn likenesses(&self, compared: Compared<'_>, kind: &mut dyn FnMut(&[u8]) -> u64) -> Result<Vec<u64>> {
        let event_of_line = self.event_of_line()?;
        let mut hashes = vec![0u64; self.extent().count as usize];
        let mut add = |event: u32, value: u64| {
            let hash = &mut hashes[event as usize];
            *hash = mix(hash.rotate_left(29) ^ value.wrapping_add(ODD), ODD);
        };
        self.ids(LINES)?.iter().zip(event_of_line).for_each(|(&line, &event)| add(event, line.into()));
        // A colour code may end inside a value, whose kind then says nothing of the text that shows.
        let has_colours = self.values(LINES)?.holding(&|text| memchr::memchr(0x1b, text)).is_some();
        for column in self.columns_in(compared)? {
            let kinds = self
                .values(column)?
                .iter()
                .map(|value| if has_colours { xxh3_64(value) } else { kind(value) });
            let kinds = Vec::from_iter(kinds);
            if kinds.iter().any(|other| *other != kinds[0]) {
                for (&id, &line) in self.ids(column)?.iter().zip(self.lines_of(column)?) {
                    add(event_of_line[line as usize], kinds[id as usize]);
                }
            }
        }
        Ok(hashes)
    }

    /// The columns whose values may show in the compared text.
    fn columns_in(&self, compared: Compared<'_>) -> Result<Vec<usize>> {
        let mut is_in = vec![false; self.column_count()];
        for template in self.templates()?.iter() {
            // A field's mark follows the slots of all the fields that start before it.
            let fields_from = match compared {
                Compared::Field(name) if template.flags & STARTS_EVENT != 0 => {
                    let is_mark = |slot: &Slot| matches!(*slot, Slot::InText(column) if (column as usize) < is_in.len() && self.name_of(column as usize) == Some(name.as_bytes()));
                    template.slots.iter().position(is_mark).unwrap_or(usize::MAX)
                }
                Compared::Event | Compared::Field(_) => 0,
                Compared::FieldAlone => usize::MAX,
            };
            for (place, slot) in template.slots.iter().enumerate() {
                if let Slot::Shown(column) = *slot {
                    is_in[column as usize] |= place >= fields_from || self.name_of(column as usize).is_none();
                }
            }
        }
        Ok((0..is_in.len()).filter(|&column| is_in[column]).collect())
    }
}
