//! Where an event has its fields' values, for those who store fields apart.

use crate::Parsed;
use crate::field::Field;
use crate::parsed::{ByteSpan, Place, Slot};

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
    /// Calls `each` with every field, those whose names repeat too.
    #[inline]
    pub fn locate_each(&self, event: &[u8], scratch: &mut Vec<u8>, mut each: impl FnMut(Located<'_>)) {
        let mut drift = 0;
        for entry in &self.entries {
            let name = self.name(event, entry);
            let text = self.value(event, entry.slot).text(scratch);
            let source =
                if let Slot::Text(span @ ByteSpan { place: Place::Event | Place::Inner, .. }) = entry.slot {
                    span
                } else {
                    entry.source
                };
            let from = source.start as usize;
            let start = match source.place {
                // After a quote, perhaps.
                Place::Event => (from..=from + 1).find(|&at| {
                    event
                        .get(at..at + text.len())
                        .is_some_and(|there| std::ptr::eq(there, text) || there == text)
                }),
                Place::Inner => find_near(event, from + drift, text).inspect(|start| drift = start - from),
                Place::Scratch | Place::Copy => None,
            };
            each(Located { name, text, start, is_message: name == Field::Message.name().as_bytes() });
        }
    }
}

fn find_near(event: &[u8], from: usize, text: &[u8]) -> Option<usize> {
    let near = event.get(from..event.len().min(from + DRIFT_BYTES_MAX + text.len()))?;
    let offset = if near.starts_with(text) { 0 } else { memchr::memmem::find(near, text)? };
    Some(from + offset)
}
