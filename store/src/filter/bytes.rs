//! Classifying and hashing text many bytes at a time, for filters and blocks.

use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;

/// A set of bytes as inclusive ranges.
pub(crate) type Class = [(u8, u8)];

/// Bit `i` says whether `chunk[i]` is in the class.
#[inline(always)]
pub(crate) fn mask(chunk: &[u8; 64], class: &Class) -> u64 {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has SSE2, and each load reads the 16 bytes of `lane`.
    unsafe {
        use std::arch::x86_64::*;
        let mut bits = 0;
        for (index, lane) in chunk.as_chunks::<16>().0.iter().enumerate() {
            let lane = _mm_loadu_si128(lane.as_ptr().cast());
            let mut found = _mm_setzero_si128();
            for &(low, high) in class {
                let inside = if low == high {
                    _mm_cmpeq_epi8(lane, _mm_set1_epi8(low as i8))
                } else {
                    // Moves the range to the top of the signed bytes, where one comparison finds it.
                    let moved = _mm_add_epi8(lane, _mm_set1_epi8(127u8.wrapping_sub(high) as i8));
                    _mm_cmpgt_epi8(moved, _mm_set1_epi8(126u8.wrapping_sub(high - low) as i8))
                };
                found = _mm_or_si128(found, inside);
            }
            bits |= u64::from(_mm_movemask_epi8(found) as u16) << (16 * index);
        }
        bits
    }
    #[cfg(not(target_arch = "x86_64"))]
    portable_mask(chunk, class)
}

#[cfg(any(test, not(target_arch = "x86_64")))]
#[inline(always)]
pub(super) fn portable_mask(chunk: &[u8; 64], class: &Class) -> u64 {
    let found = chunk
        .map(|byte| class.iter().fold(0, |any, &(low, high)| any | u8::from((low..=high).contains(&byte))));
    let gather = |eight: &[u8; 8]| u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    found.as_chunks::<8>().0.iter().rev().fold(0, |bits, eight| bits << 8 | gather(eight))
}

/// Calls `each` with every 64 bytes of `text` and their offset. The last chunk has at least one zero as padding.
#[inline(always)]
pub(crate) fn for_chunks(text: &[u8], mut each: impl FnMut(usize, &[u8; 64])) {
    let (chunks, rest) = text.as_chunks::<64>();
    let mut last = [0; 64];
    last[..rest.len()].copy_from_slice(rest);
    for index in 0..=chunks.len() {
        each(index * 64, chunks.get(index).unwrap_or(&last));
    }
}

/// Multiplies, and folds the high half onto the low.
#[inline(always)]
pub(crate) fn mix(a: u64, b: u64) -> u64 {
    let product = u128::from(a) * u128::from(b);
    product as u64 ^ (product >> 64) as u64
}

/// The first `len` bytes of `text`, at most 16, padded with zeros.
#[inline(always)]
pub(crate) fn head(text: &[u8], len: usize) -> u128 {
    const KEEP: [u128; 17] = {
        let mut keep = [u128::MAX; 17];
        let mut len = 0;
        while len < 16 {
            keep[len] = (1 << (8 * len)) - 1;
            len += 1;
        }
        keep
    };
    let bytes = text.first_chunk().copied().unwrap_or_else(|| {
        let mut padded = [0; 16];
        padded[..text.len()].copy_from_slice(text);
        padded
    });
    u128::from_le_bytes(bytes) & KEEP[len.min(16)]
}

/// An odd number that log text cannot know, so that it cannot crowd a hash table. No stored byte depends on it.
pub(crate) fn table_key() -> u64 {
    static KEY: LazyLock<u64> = LazyLock::new(|| RandomState::new().hash_one(0) | 1);
    *KEY
}
