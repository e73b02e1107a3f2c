//! The stored filter: a ribbon filter (Dillinger and Walzer, 2021) of about 8.6 bits per term.
//!
//! A filter is a plain array of bytes. A term and the filter's length name a window of 64 of them. The term and
//! the run's first stamp pick some bytes of the window, and a fingerprint. The term may be there if the XOR of
//! those bytes is the fingerprint; building a filter is solving these equations. A filter shorter than a window
//! says yes to everything.
//!
//! A **second filter** of the same length has the same windows and picks, and another fingerprint. It costs next to nothing
//! to build along, and leaves one wrong yes in 65,536.
//!
//! Readers see one window only, so there is no header: the version of the format is that of the filter's part.

use std::ops::Range;

use logweir_model::Stamp;

use super::Word;
use super::bytes::mix;

const WINDOW_BYTES: usize = 64;
/// Each attempt has 2 % more room, and few filters need a second one.
const ATTEMPTS_MAX: usize = 24;

/// A filter, and its second.
#[derive(Clone, Debug, Default)]
pub struct Filters {
    pub first: Vec<u8>,
    pub second: Vec<u8>,
}

/// The bytes that [`check`] needs for `word`, of a filter of `filter_len` bytes.
#[inline]
pub fn locate(filter_len: usize, word: Word) -> Range<usize> {
    let Some(last) = filter_len.checked_sub(WINDOW_BYTES) else { return 0..0 };
    let spread = mix(word.0 ^ filter_len as u64, 0xa076_1d64_78bd_642f).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    // The first and last windows get more than their share, or the filter's ends would stay half empty.
    let start = ((u128::from(spread) * (last + WINDOW_BYTES / 2) as u128) >> 64) as usize;
    let start = start.saturating_sub(WINDOW_BYTES / 4).min(last);
    start..start + WINDOW_BYTES
}

/// Whether the word may be there, given the bytes that [`locate`] named and the run's seed: its first stamp.
pub fn check(located: &[u8], seed: Stamp, word: Word) -> bool {
    check_byte(located, seed, word, 0)
}

/// The same for the second filter.
pub fn check_second(located: &[u8], seed: Stamp, word: Word) -> bool {
    check_byte(located, seed, word, 1)
}

fn check_byte(located: &[u8], seed: Stamp, word: Word, which: usize) -> bool {
    let Ok(window) = located.try_into() else { return true };
    let (picks, fingerprints) = equation(word.0, salt(seed));
    xor_picked(window, picks) == fingerprints.to_le_bytes()[which]
}

pub(super) fn build(terms: &[u64], seed: Stamp) -> Filters {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("popcnt") && is_x86_feature_detected!("bmi2") {
        #[target_feature(enable = "popcnt,bmi2")]
        fn with_bit_instructions(terms: &[u64], seed: Stamp) -> Filters {
            portable_build(terms, seed)
        }
        // SAFETY: the processor has these instructions.
        return unsafe { with_bit_instructions(terms, seed) };
    }
    portable_build(terms, seed)
}

#[inline(always)]
fn portable_build(terms: &[u64], seed: Stamp) -> Filters {
    // The room that the equations need grows with the logarithm of their number.
    let spare_per_mille = (terms.len().max(1).ilog2() as usize * 9).saturating_sub(45).max(30);
    let mut len = (terms.len() + terms.len() * spare_per_mille / 1000 + 4).max(WINDOW_BYTES);
    for _ in 0..ATTEMPTS_MAX {
        if let Some(filter) = solve(terms, salt(seed), len) {
            return filter;
        }
        len += len / 50 + 1;
    }
    Filters::default()
}

/// Gaussian elimination, which is quick because every equation lies within one window.
#[inline(always)]
fn solve(terms: &[u64], salt: u64, len: usize) -> Option<Filters> {
    let mut rows = vec![0u64; len];
    let mut filter = vec![0u16; len + WINDOW_BYTES];
    for &term in terms {
        let mut at = locate(len, Word(term)).start;
        let (mut picks, mut sum) = equation(term, salt);
        while rows[at] != 0 {
            picks ^= rows[at];
            sum ^= filter[at];
            if picks == 0 {
                break;
            }
            at += picks.trailing_zeros() as usize;
            picks >>= picks.trailing_zeros();
        }
        match (picks, sum) {
            (0, 0) => {}
            (0, _) => return None,
            _ => {
                rows[at] = picks;
                filter[at] = sum;
            }
        }
    }
    // Plane `i` holds bit `i` of the 64 places from `at` on.
    let mut planes = [0u64; 16];
    for at in (0..len).rev() {
        let mut bits = filter[at];
        for (bit, plane) in planes.iter_mut().enumerate() {
            *plane <<= 1;
            bits ^= ((*plane & rows[at]).count_ones() as u16 & 1) << bit;
            *plane |= u64::from(bits >> bit & 1);
        }
        filter[at] = bits;
    }
    let bytes = |which: usize| filter[..len].iter().map(|bits| bits.to_le_bytes()[which]).collect();
    Some(Filters { first: bytes(0), second: bytes(1) })
}

fn salt(seed: Stamp) -> u64 {
    mix(seed.millis ^ 0xe703_7ed1_a0b4_28db, u64::from(seed.index) ^ 0x8ebc_6af0_9c88_c6e3)
}

/// Which bytes of its window a term picks, always the first among them, and its two fingerprints.
#[inline]
fn equation(term: u64, salt: u64) -> (u64, u16) {
    let picks = mix(term ^ salt, 0x5899_65cc_7537_4cc3);
    (picks | 1, (mix(picks, 0x1d8e_4e27_c47d_124f) >> 24) as u16)
}

fn xor_picked(window: &[u8; WINDOW_BYTES], picks: u64) -> u8 {
    window.iter().enumerate().fold(0, |sum, (bit, byte)| sum ^ (byte * (picks >> bit & 1) as u8))
}
