//! Tells which events have the same text but for their values, without writing the events again.

use xxhash_rust::xxh3::xxh3_64;

use super::Block;
use super::layout::LINES;
use super::template::{STARTS_EVENT, Slot, Template};
use crate::filter::bytes::mix;
use crate::{Error, Result};

/// The text that is compared.
#[derive(Clone, Copy)]
pub enum Compared<'a> {
    Event,
    /// A field that was left in the text, and that other fields may lie in.
    Field(&'a str),
    /// The same, if none can.
    FieldAlone,
}

/// A hash of `hash` followed by `more`.
#[inline(always)]
pub fn chained(hash: u64, more: u64) -> u64 {
    const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
    mix(mix(hash ^ ODD, ODD) ^ more, ODD)
}

/// A slot that takes a value.
#[derive(Clone, Copy)]
struct Use {
    column: usize,
    /// Its place in its template, if it is in the compared text.
    place: Option<u64>,
}

impl Block<'_> {
    /// A hash for each event. Events with the same hash, in this block or another, have the same templates, and each value
    /// in the compared text has the same `kind` as the other's in its place. The usual kind should be 0, which is quickest.
    pub fn likenesses(&self, compared: Compared<'_>, kind: &mut dyn FnMut(&[u8]) -> u64) -> Result<Vec<u64>> {
        let templates = self.templates()?;
        let mut uses = Vec::from_iter(templates.iter().map(|template| self.uses(template, compared)));
        let mut is_compared = vec![false; self.column_count()];
        uses.iter().flatten().for_each(|one| is_compared[one.column] |= one.place.is_some());
        // A colour code may end inside a value, whose kind then says nothing of the text that shows.
        let has_colours = self.values(LINES)?.holding(&|text| memchr::memchr(0x1b, text)).is_some();
        // Those of a column whose kinds are all 0 stay empty.
        let mut kinds_and_ids = vec![(Vec::new(), &[][..]); self.column_count()];
        for column in (0..self.column_count()).filter(|&column| is_compared[column]) {
            let kinds = Vec::from_iter(
                self.values(column)?
                    .iter()
                    .map(|value| if has_colours { xxh3_64(value) } else { kind(value) }),
            );
            if kinds.iter().any(|&kind| kind != 0) {
                kinds_and_ids[column] = (kinds, self.ids(column)?);
            }
        }
        uses.iter_mut().for_each(|uses| uses.retain(|one| !kinds_and_ids[one.column].0.is_empty()));
        let of_templates =
            templates.iter().map(|template| self.hash_of(template)).collect::<Result<Vec<_>>>()?;
        let mut hashes = vec![0; self.extent().count as usize];
        for (&line, &event) in self.ids(LINES)?.iter().zip(self.event_of_line()?) {
            let hash = &mut hashes[event as usize];
            *hash = chained(*hash, of_templates[line as usize]);
            for &Use { column, place } in &uses[line as usize] {
                let (kinds, ids) = &mut kinds_and_ids[column];
                let kind = kinds[*ids.split_off_first().ok_or(Error::Damaged)? as usize];
                if let Some(place) = place.filter(|_| kind != 0) {
                    *hash = chained(*hash, kind.wrapping_add(place));
                }
            }
        }
        Ok(hashes)
    }

    fn uses(&self, template: Template<'_>, compared: Compared<'_>) -> Vec<Use> {
        // A field's mark follows the slots of all the fields that start before it.
        let fields_from = match compared {
            Compared::Field(name) if template.flags & STARTS_EVENT != 0 => {
                let is_mark = |slot: &Slot| matches!(*slot, Slot::InText(column) if self.name_of(column) == Some(name.as_bytes()));
                template.slots.iter().position(is_mark).unwrap_or(usize::MAX)
            }
            Compared::Event | Compared::Field(_) => 0,
            Compared::FieldAlone => usize::MAX,
        };
        let use_of = |(place, slot): (usize, &Slot)| {
            let column = slot.column()?;
            let is_compared = slot.shows() && (place >= fields_from || self.name_of(column as u32).is_none());
            Some(Use { column, place: is_compared.then_some(place as u64) })
        };
        template.slots.iter().enumerate().filter_map(use_of).collect()
    }

    /// Of its fixed text and its slots, by the names of their fields.
    fn hash_of(&self, template: Template<'_>) -> Result<u64> {
        let pieces = self.values(LINES)?;
        let mut next_piece = template.first_piece as u32..;
        let mut piece = || xxh3_64(pieces.get(next_piece.next().unwrap_or_default()));
        let mut hash = chained(template.flags.into(), piece());
        for slot in template.slots {
            let name = match *slot {
                Slot::Shown(column) | Slot::Hidden(column) | Slot::InText(column) => self.name_of(column),
                Slot::Clock(_) => None,
            };
            hash = chained(
                hash,
                name.map_or(0, xxh3_64) ^ if slot.shows() { piece().rotate_left(1) } else { 0 },
            );
        }
        Ok(hash)
    }
}
