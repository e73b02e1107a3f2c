//! A part's field index as bytes, laid out so that a lookup reads three small pieces.
//!
//! An entry is the number `term * runs + run`, with the term cut to its top 28 bits. Entries are sorted and
//! grouped into buckets by the top bits of the term.
//!
//! | Bytes | Holds |
//! | --- | --- |
//! | 1 | how many bits choose the bucket |
//! | 4 for each bucket, and 4 more | where the bucket starts, from the start of the index, little-endian |
//! | the rest | each bucket's entries as LEB128 differences, the first from zero |

use crate::{Error, FieldIndex, Result};

const TERM_BITS: u32 = 28;
const ENTRIES_PER_BUCKET: usize = 256;

pub fn encode(index: &FieldIndex, runs: u32) -> Vec<u8> {
    let runs = u64::from(runs);
    let mut entries: Vec<u64> =
        index.0.iter().map(|&(term, run)| (term >> (64 - TERM_BITS)) * runs + u64::from(run)).collect();
    entries.sort_unstable();
    entries.dedup();
    let bits = (entries.len() / ENTRIES_PER_BUCKET).max(1).ilog2();
    let mut bytes = vec![0; 1 + 4 * ((1 << bits) + 1)];
    bytes[0] = bits as u8;
    let mut entries = entries.into_iter().peekable();
    for bucket in 0..=1 << bits {
        let start = bytes.len() as u32;
        bytes[1 + 4 * bucket..][..4].copy_from_slice(&start.to_le_bytes());
        let mut previous = 0;
        while let Some(entry) = entries.next_if(|entry| (entry / runs) >> (TERM_BITS - bits) == bucket as u64)
        {
            bytes = postcard::to_extend(&(entry - previous), bytes).expect("a number serialises");
            previous = entry;
        }
    }
    bytes
}

/// The runs that may hold `term`. `read` gives bytes of the index by offset and length.
pub fn lookup(
    term: u64,
    runs: u32,
    mut read: impl FnMut(usize, usize) -> Result<Vec<u8>>,
) -> Result<Vec<u32>> {
    let damaged = || Error::Corrupt("a field index cannot be read".into());
    if runs == 0 {
        return Ok(Vec::new());
    }
    let term = term >> (64 - TERM_BITS);
    let runs = u64::from(runs);
    let shift = TERM_BITS.checked_sub(read(0, 1)?[0].into()).ok_or_else(damaged)?;
    let bounds = read(1 + 4 * (term >> shift) as usize, 8)?;
    let [start, end] = [0, 4].map(|at| u32::from_le_bytes([0, 1, 2, 3].map(|byte| bounds[at + byte])));
    let bucket = read(start as usize, end.checked_sub(start).ok_or_else(damaged)? as usize)?;
    let mut rest = bucket.as_slice();
    let mut entry = 0u64;
    let mut found = Vec::new();
    while !rest.is_empty() {
        let (difference, after) = postcard::take_from_bytes(rest).map_err(|_| damaged())?;
        rest = after;
        entry = entry.saturating_add(difference);
        if entry / runs == term {
            found.push((entry % runs) as u32);
        }
    }
    Ok(found)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lookup_gives_the_runs_of_its_term() {
        for seed in 0..20 {
            let mut random = fastrand::Rng::with_seed(seed);
            let runs = random.u32(1..300);
            let terms: Vec<u64> =
                (0..random.usize(1..200)).map(|_| random.u64(..)).chain([0, u64::MAX]).collect();
            let mut pairs: Vec<_> = (0..random.usize(..5000))
                .map(|_| (terms[random.usize(..terms.len())], random.u32(..runs)))
                .collect();
            pairs.sort_unstable();
            pairs.dedup();
            let bytes = encode(&FieldIndex(pairs.clone()), runs);
            for term in terms {
                let found = lookup(term, runs, |at, len| Ok(bytes[at..][..len].to_vec())).unwrap();
                let expected: Vec<u32> =
                    pairs.iter().filter(|pair| pair.0 == term).map(|pair| pair.1).collect();
                assert_eq!(found, expected, "seed {seed}");
            }
        }
    }
}
