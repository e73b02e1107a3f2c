//! Classifying and hashing text many bytes at a time, for filters and blocks.

/// A set of bytes as inclusive ranges.
pub(crate) type Class<const N: usize> = [(u8, u8); N];

/// Bit `i % 64` of word `i / 64` says whether `text[i]` is in the class. At least one clear bit follows them.
#[inline(always)]
pub(crate) fn bitmap<const N: usize>(text: &[u8], class: &Class<N>) -> Vec<u64> {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        // SAFETY: the processor has AVX2.
        return unsafe { avx2_bitmap(text, class) };
    }
    portable_bitmap(text, class)
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
fn avx2_bitmap<const N: usize>(text: &[u8], class: &Class<N>) -> Vec<u64> {
    use std::arch::x86_64::*;
    // Moves each range to the top of the signed bytes, where one comparison finds it.
    let ranges = class.map(|(low, high)| {
        (
            _mm256_set1_epi8(127u8.wrapping_sub(high) as i8),
            _mm256_set1_epi8(126u8.wrapping_sub(high - low) as i8),
        )
    });
    let half = |bytes: &[u8; 32]| {
        // SAFETY: the load reads the 32 bytes of `bytes`.
        let bytes = unsafe { _mm256_loadu_si256(bytes.as_ptr().cast()) };
        let mut found = _mm256_setzero_si256();
        for (shift, floor) in ranges {
            found = _mm256_or_si256(found, _mm256_cmpgt_epi8(_mm256_add_epi8(bytes, shift), floor));
        }
        u64::from(_mm256_movemask_epi8(found) as u32)
    };
    map_chunks(text, |chunk| half(&chunk.as_chunks().0[0]) | half(&chunk.as_chunks().0[1]) << 32)
}

pub(super) fn portable_bitmap<const N: usize>(text: &[u8], class: &Class<N>) -> Vec<u64> {
    map_chunks(text, |chunk| {
        let is_in =
            |byte: u8| class.iter().fold(0, |any, &(low, high)| any | u8::from((low..=high).contains(&byte)));
        let gather = |eight: &[u8; 8]| u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
        chunk.map(is_in).as_chunks::<8>().0.iter().rev().fold(0, |bits, eight| bits << 8 | gather(eight))
    })
}

#[inline(always)]
fn map_chunks(text: &[u8], mask: impl Fn(&[u8; 64]) -> u64) -> Vec<u64> {
    let (chunks, rest) = text.as_chunks::<64>();
    let mut last = [0; 64];
    last[..rest.len()].copy_from_slice(rest);
    let mut bits = vec![0; chunks.len() + 1];
    for (bits, chunk) in bits.iter_mut().zip(chunks) {
        *bits = mask(chunk);
    }
    bits[chunks.len()] = mask(&last) & ((1 << rest.len()) - 1);
    bits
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

/// Adds `text[place]` to `out`. Copying a fixed length and cutting it back is quicker than a call for a few bytes.
#[inline(always)]
pub(crate) fn append(out: &mut Vec<u8>, text: &[u8], place: std::ops::Range<usize>) {
    match text[place.start..].first_chunk::<32>() {
        Some(chunk) if place.len() <= chunk.len() => {
            let end = out.len() + place.len();
            out.extend_from_slice(chunk);
            out.truncate(end);
        }
        _ => out.extend_from_slice(&text[place]),
    }
}

/// The indexes of the set bits.
#[inline(always)]
pub(crate) fn ones(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        bit
    })
}
