//! Which words a run may hold. A filter never says no to a word that is there, and says yes to one in 256 of
//! those that are not.
//!
//! `words` defines a word, for search and filters alike. `terms` decides what of a text goes into a filter, and
//! `ribbon` is the stored format.

pub(crate) mod bytes;
mod cut;
mod ribbon;
mod terms;
#[cfg(test)]
mod tests;
mod words;

use logweir_model::{Run, Stamp};

pub(crate) use cut::{CutTerms, is_glue};
pub use ribbon::{Filters, check, check_second, locate};
pub(crate) use terms::Terms;
pub use terms::{Word, words_of};
pub use words::{is_word_char, is_word_end, is_word_start};

/// The filters of a run's text.
pub fn build(run: &Run) -> Filters {
    let mut terms = Terms::with_room_for(run.text.len() / 4);
    terms.add_events(run);
    terms.finish(run.events.first().map_or(Stamp::MIN, |event| event.stamp))
}
