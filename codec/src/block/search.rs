//! Finds the events that may hold some text, in templates and dictionaries, without writing the events again.

use super::Block;
use super::layout::LINES;
use crate::Result;

/// Shorter text is in too many events to be worth looking for.
const FRAGMENT_BYTES_MIN: usize = 3;

/// The pieces of `text` that [`Block::may_hold`] can look for. Each is letters and digits between two letters, so it can
/// reach across neither the clock nor most slots' edges.
pub fn fragments_of(text: &[u8]) -> impl Iterator<Item = &str> {
    let words = text.split(|byte| !byte.is_ascii_alphanumeric()).filter_map(|word| str::from_utf8(word).ok());
    words
        .map(|word| word.trim_matches(|c: char| c.is_ascii_digit()))
        .filter(|word| word.len() >= FRAGMENT_BYTES_MIN)
}

/// Whether the slot at `place` between a template's pieces has such a byte beside it, or another slot.
pub(super) fn touches(pieces: &[&[u8]], place: usize, is_such: fn(u8) -> bool) -> bool {
    pieces[place].last().map_or(place > 0, |&byte| is_such(byte))
        || pieces[place + 1].first().map_or(place + 2 < pieces.len(), |&byte| is_such(byte))
}

impl Block<'_> {
    /// For each event, whether it may hold one of [`fragments_of`], in any letter case. It is never wrongly false.
    /// `find` gives the place of its first match in a text.
    pub fn may_hold(&self, find: &dyn Fn(&[u8]) -> Option<usize>) -> Result<Vec<bool>> {
        let mut events = vec![false; self.extent().count as usize];
        let templates = self.templates_that_may_hold(find)?;
        if templates.contains(&true) {
            for (&line, &event) in self.ids(LINES)?.iter().zip(self.event_of_line()?) {
                events[event as usize] |= templates[line as usize];
            }
        }
        for column in LINES + 1..self.column_count() {
            let Some(holds) = self.values(column)?.holding(find) else { continue };
            let event_of_line = self.event_of_line()?;
            for (&id, &line) in self.ids(column)?.iter().zip(self.lines_of(column)?) {
                events[event_of_line[line as usize] as usize] |= holds[id as usize];
            }
        }
        Ok(events)
    }

    /// Those that hold the text, and those in which it could reach across the edge of a slot.
    fn templates_that_may_hold(&self, find: &dyn Fn(&[u8]) -> Option<usize>) -> Result<Vec<bool>> {
        let all_pieces = self.values(LINES)?;
        let holds = all_pieces.holding(find);
        let mut pieces = Vec::new();
        let may_hold = self.templates()?.iter().map(|template| {
            let shown = template.slots.iter().filter(|slot| slot.shows());
            let numbers = template.first_piece..template.first_piece + shown.clone().count() + 1;
            pieces.clear();
            pieces.extend(numbers.clone().map(|number| all_pieces.get(number as u32)));
            let is_word_byte = |byte: u8| byte.is_ascii_alphanumeric() || !byte.is_ascii();
            holds.as_ref().is_some_and(|holds| holds[numbers].contains(&true))
                || shown
                    .enumerate()
                    .any(|(place, slot)| slot.column().is_some() && touches(&pieces, place, is_word_byte))
        });
        Ok(may_hold.collect())
    }
}
