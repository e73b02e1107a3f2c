//! Where an event has its fields' values, for those who store fields apart.

use std::ops::Range;

use crate::Parsed;
use crate::field::Field;
use crate::parsed::{Entry, Name, Place, Slot};

/// Escapes move a container's text by no more than this between two fields, or it is not found.
const DRIFT_BYTES_MAX: usize = 1024;

#[derive(Clone, Copy, Debug)]
pub struct Located<'a> {
    pub name: &'a [u8],
    /// As [`crate::Value::text`] gives it.
    pub text: &'a [u8],
    /// Where the event has those very bytes. `None` if it spells the value otherwise: `WARNING` for `warn`.
    pub start: Option<usize>,
    pub is_message: bool,
}

impl Parsed {
    /// Names that repeat count each time.
    #[inline]
    pub fn field_count(&self) -> usize {
        self.entries.len()
    }

    /// The field at `index`. `drift` starts at 0 for each event, and helps to find the next field.
    #[inline(always)]
    pub fn locate<'a>(
        &'a self,
        event: &'a [u8],
        index: usize,
        scratch: &'a mut Vec<u8>,
        drift: &mut usize,
    ) -> Located<'a> {
        let entry = &self.entries[index];
        let name = self.name(event, entry);
        let (text, start) = match entry.place() {
            Some(place) => (&event[place.clone()], Some(place.start)),
            None => {
                let text = self.value(event, entry.slot).text(scratch);
                (text, search(event, entry, text, drift))
            }
        };
        Located { name, text, start, is_message: name == b"message" }
    }

    /// For each field, a number that stands for its name, and the place of its text. `None` for the message, for a name that
    /// the event has made up, and for a value that is not known to be in the event as it stands.
    #[inline(always)]
    pub fn numbered_places(&self) -> impl Iterator<Item = Option<(u8, Range<usize>)>> {
        self.entries.iter().map(|entry| match entry.name {
            Name::Known(field) if field != Field::Message => Some((field as u8, entry.place()?)),
            _ => None,
        })
    }
}

/// Where `event` has the text of an entry. `drift` is how much later than in a container's own text the last one was.
#[inline(never)]
fn search(event: &[u8], entry: &Entry, text: &[u8], drift: &mut usize) -> Option<usize> {
    let source = match entry.slot {
        Slot::Text(span) if span.place == Place::Inner => span,
        _ => entry.source,
    };
    let from = source.start as usize;
    match source.place {
        // After a quote, perhaps.
        Place::Event => (from..=from + 1).find(|&at| event.get(at..at + text.len()) == Some(text)),
        Place::Inner => find_near(event, from + *drift, text).inspect(|start| *drift = start - from),
        Place::Scratch | Place::Copy => None,
    }
}

fn find_near(event: &[u8], from: usize, text: &[u8]) -> Option<usize> {
    let near = event.get(from..event.len().min(from + DRIFT_BYTES_MAX + text.len()))?;
    let offset = if near.starts_with(text) { 0 } else { memchr::memmem::find(near, text)? };
    Some(from + offset)
}
