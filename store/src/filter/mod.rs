//! Which words a run may hold. A filter never says no to a word that is there.

use std::ops::Range;

use logweir_model::Run;

/// The hash of a word, with letter case folded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Word(pub u64);

/// Whether `c` is part of a word. Search and filters share this definition.
pub fn is_word_char(c: char) -> bool {
    c.is_ascii_alphanumeric()
}

/// Words that are in the filter of every run whose text holds `phrase`, in any letter case. `whole_start`
/// and `whole_end` say that the phrase cannot have a word character just before, or just after, it.
pub fn words_of(_phrase: &str, _whole_start: bool, _whole_end: bool) -> Vec<Word> {
    Vec::new()
}

/// The filter of a run's text.
pub fn build(_run: &Run) -> Vec<u8> {
    Vec::new()
}

/// The bytes that [`check`] needs for `word`, of a filter of `filter_len` bytes.
pub fn locate(_filter_len: usize, _word: Word) -> Range<usize> {
    0..0
}

/// Whether the word may be there, given the bytes that [`locate`] named and the run's seed: its first stamp.
pub fn check(_located: &[u8], _seed: logweir_model::Stamp, _word: Word) -> bool {
    true
}
