//! What of a text goes into its filter, and what a phrase may ask of one.
//!
//! A filter holds each word, the rest of a word after what may be an escape, and every four dotted numbers, so
//! that an IPv4 address is one term. It leaves out numbers of up to three digits and the pieces of timestamps
//! (`24T10`, `123456Z`), which would fill it and rule out nothing.

use logweir_model::{Run, Stamp};

use super::bytes::{Class, bitmap, head, mix, ones};
use super::ribbon;
use super::words::{escape_len, fold};

/// The hash of a word, with letter case folded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Word(pub u64);

/// ASCII letters and digits, and all that may be part of another letter.
const WORD_BYTES: &Class<4> = &[(b'0', b'9'), (b'A', b'Z'), (b'a', b'z'), (0x80, 0xff)];
/// Text without repeats has about one term in so many bytes.
const BYTES_PER_TERM: usize = 24;
const RECENT_TERMS: usize = 1 << 11;

/// Words that are in the filter of every run whose text holds `phrase`, in any letter case. `whole_start` and
/// `whole_end` say that a match must satisfy [`super::is_word_start`] or [`super::is_word_end`].
pub fn words_of(phrase: &str, whole_start: bool, whole_end: bool) -> Vec<Word> {
    let text = phrase.as_bytes();
    let mut words = Vec::new();
    let is_whole = |start: usize, end: usize| (whole_start || start > 0) && (whole_end || end < text.len());
    for_folded_words(text, |start, end, folded| {
        if is_whole(start, end) && !is_left_out(folded) {
            words.push(Word(hash(folded, folded.len()).0));
        }
        if let Some(len) = address_len(&text[start..]).filter(|len| is_whole(start, start + len)) {
            words.push(Word(hash(&text[start..], len).0));
        }
    });
    words.sort_unstable_by_key(|word| word.0);
    words.dedup();
    words
}

/// Gathers the distinct terms of a run.
pub(crate) struct Terms {
    seen: hashbrown::HashSet<u64>,
    /// The same in the order in which they came, so that the same text gives the same filter.
    distinct: Vec<u64>,
    /// The last term for each of a few hashes: a quick and forgetful way to skip repeats.
    recent: Vec<u64>,
}

impl Terms {
    pub fn with_room_for(distinct_bytes: usize) -> Terms {
        let count = distinct_bytes / BYTES_PER_TERM;
        Terms {
            seen: hashbrown::HashSet::with_capacity(count),
            distinct: Vec::with_capacity(count),
            recent: vec![0; RECENT_TERMS],
        }
    }

    pub fn add_events(&mut self, run: &Run) {
        // A word ends with its event, so the text is cut after each event that has no line end.
        let mut start = 0;
        for end in run.events.iter().map(|event| event.end as usize) {
            if let Some(text) = run.text.get(start..end).filter(|text| !text.ends_with(b"\n")) {
                self.add(text);
                start = end;
            }
        }
        self.add(&run.text[start..]);
    }

    /// Adds the terms of a text that starts and ends outside any word, address or escape.
    pub fn add(&mut self, text: &[u8]) {
        let classes =
            [bitmap(text, WORD_BYTES), bitmap(text, &[(b'0', b'9')]), bitmap(text, &[(b'.', b'.')])];
        let mut carry = 0;
        for index in 0..classes[0].len() {
            // Each chunk looks into the next, to see how its last word ends.
            let wide = |bits: &[u64]| {
                u128::from(bits[index]) | u128::from(bits.get(index + 1).copied().unwrap_or(0)) << 64
            };
            let (word, digit, dot) = (wide(&classes[0]), wide(&classes[1]), wide(&classes[2]));
            let starts = word as u64 & !((word as u64) << 1 | carry);
            carry = word as u64 >> 63;
            let number_before =
                |next: u128| digit & (next >> 1 | digit >> 1 & (next >> 2 | digit >> 2 & next >> 3));
            let addresses = (0..3).fold(digit, |rest, _| number_before(dot & rest >> 1));
            for bit in ones(starts & addresses as u64) {
                self.add_address(&text[index * 64 + bit..]);
            }

            // Most words are short, plain and seen lately. They take no branch that depends on their text.
            let mut fresh = [0; 32];
            let mut count = 0;
            for bit in ones(starts & !number_before(!word) as u64) {
                let start = index * 64 + bit;
                let len = ((word >> bit) as u64).trailing_ones() as usize;
                let digits = ((digit >> bit) as u64).trailing_ones() as usize;
                let (term, is_ascii) = hash(&text[start..], len);
                let letter = text[start + digits.min(len - 1)];
                let may_be_time = (digits > 0) & matches!(letter, b't' | b'T' | b'z' | b'Z');
                let may_be_escape = matches!(letter, b'm' | b'K') | (text[start.saturating_sub(1)] == b'\\');
                if !is_ascii | (len == 64) | may_be_time | may_be_escape {
                    self.add_unusual(text, start);
                    continue;
                }
                fresh[count % 32] = term;
                let recent = &mut self.recent[(term >> 32) as usize % RECENT_TERMS];
                count += usize::from(std::mem::replace(recent, term) != term);
            }
            fresh[..count].iter().for_each(|&term| self.insert(term));
        }
    }

    /// The filter of what was added.
    pub fn finish(self, first: Stamp) -> ribbon::Filters {
        ribbon::build(&self.distinct, first)
    }

    #[inline(never)]
    fn add_unusual(&mut self, text: &[u8], start: usize) {
        let end = start
            + text[start..].iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte >= 0x80).count();
        let (term, is_ascii) = hash(&text[start..], end - start);
        // In a block's dictionary a value has a line to itself, and may have come after the start of a colour.
        let before = text.get(start.wrapping_sub(1)).filter(|&&byte| byte != b'\n').unwrap_or(&b'[');
        let escape = escape_len(*before, &text[start..end]);
        if escape > 0 {
            self.add_slowly(text, start + escape, end);
        }
        if !is_ascii {
            self.add_slowly(text, start, end);
        } else if !is_left_out(&text[start..end]) {
            self.insert(term);
        }
    }

    #[cold]
    fn add_slowly(&mut self, text: &[u8], start: usize, end: usize) {
        for_folded_words(&text[start..end], |offset, _, folded| match is_left_out(folded) {
            true => self.add_address(&text[start + offset..]),
            false => self.insert(hash(folded, folded.len()).0),
        });
    }

    #[inline]
    fn add_address(&mut self, text: &[u8]) {
        if let Some(len) = address_len(text) {
            self.insert(hash(text, len).0);
        }
    }

    #[inline(always)]
    fn insert(&mut self, term: u64) {
        if self.seen.insert(term) {
            self.distinct.push(term);
        }
    }
}

/// Calls `each` with the start, the end and the folded text of every word.
fn for_folded_words(text: &[u8], mut each: impl FnMut(usize, usize, &[u8])) {
    let mut folded = String::new();
    let mut offset = 0;
    let mut start = 0;
    for chunk in text.utf8_chunks() {
        let valid = chunk.valid();
        for (at, c) in valid.char_indices().chain([(valid.len(), ' ')]) {
            match fold(c) {
                Some(c) => {
                    start = if folded.is_empty() { offset + at } else { start };
                    folded.push(c);
                }
                None if folded.is_empty() => {}
                None => {
                    each(start, offset + at, folded.as_bytes());
                    folded.clear();
                }
            }
        }
        offset += valid.len() + chunk.invalid().len();
    }
}

#[inline]
fn is_left_out(word: &[u8]) -> bool {
    let digits = word.iter().take_while(|byte| byte.is_ascii_digit()).count();
    match word[digits..] {
        [] => digits <= 3,
        [b'z' | b'Z'] => (1..=9).contains(&digits),
        [b't' | b'T', b'0'..=b'9', b'0'..=b'9'] => digits == 2,
        _ => false,
    }
}

/// The length of the four dotted numbers that `text` starts with.
#[inline]
fn address_len(text: &[u8]) -> Option<usize> {
    let mut len = 0;
    for number in 0..4 {
        let digits = text[len..].iter().take(4).take_while(|byte| byte.is_ascii_digit()).count();
        len += digits + 1;
        if !(1..=3).contains(&digits) || (number < 3 && text.get(len - 1) != Some(&b'.')) {
            return None;
        }
    }
    Some(len - 1)
}

/// The term for the first `len` bytes of `text`, which is never zero, and whether those are all ASCII.
#[inline(always)]
fn hash(text: &[u8], len: usize) -> (u64, bool) {
    const ONES: u128 = u128::MAX / 0xff;
    let mut state = len as u64;
    let mut all = 0;
    let mut at = 0;
    loop {
        let piece = head(&text[at..], len - at);
        all |= piece;
        let lower = piece | (ONES * 0x20);
        state =
            mix(lower as u64 ^ 0x9e37_79b9_7f4a_7c15, (lower >> 64) as u64 ^ state ^ 0xd6e8_feb8_6659_fd93);
        at += 16;
        if at >= len {
            return (state | 1, all & (ONES * 0x80) == 0);
        }
    }
}
