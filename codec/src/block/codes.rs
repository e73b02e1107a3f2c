//! A column's dictionary numbers as codes that compress well.
//!
//! Each number is a symbol of one byte: 0 for the next new value, 1 for the value that was predicted, and otherwise the
//! four highest bits of its rank and their place. Ranks count from the dictionary's oldest or newest value. A rank's
//! lower bits are noise, so they go into a stream of their own, lowest bit first, which is not compressed.

use std::hint::select_unpredictable;

use serde::{Deserialize, Serialize};

const NEW: u32 = 0;
const FORESEEN: u32 = 1;
const RANKS: u32 = 2;
/// Of a rank's bits after its highest, this many are in its symbol.
const KEPT_BITS: u32 = 3;
const UNSEEN: u32 = u32::MAX;

/// For each symbol, its least rank and how many more bits it takes.
const SYMBOLS: [(u32, u32); 256] = {
    let mut symbols = [(0, 0); 256];
    let mut step = 0;
    while step < 256 - RANKS {
        let shift = (step >> KEPT_BITS).saturating_sub(1);
        symbols[(RANKS + step) as usize] = ((step - (shift << KEPT_BITS)).wrapping_shl(shift), shift);
        step += 1;
    }
    symbols
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Coding {
    pub predictor: Predictor,
    pub from_newest: bool,
}

/// The value that is predicted is the one that came last time with the same cue.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Predictor {
    #[default]
    None,
    /// The cue is the value before it in its column.
    Previous,
    /// The cue is the value beside it in an earlier column: the client, for a user agent. See `leaders`.
    Leader(u32),
}

/// The cue for each value of a column, and a bound on those.
#[derive(Clone, Copy)]
pub struct Cues<'a> {
    pub cues: &'a [u32],
    pub bound: usize,
}

/// A number's symbol, and its further bits and their count. `known` is how many values have come before it.
#[inline(always)]
fn code_of(id: u32, predicted: u32, known: &mut u32, from_newest: bool) -> (u8, u32, u32) {
    let rank = if from_newest { known.wrapping_add(!id) } else { id };
    let is_new = id == *known;
    let is_ranked = !is_new & (id != predicted);
    let shift = select_unpredictable(is_ranked, (rank | 1 << KEPT_BITS).ilog2() - KEPT_BITS, 0);
    let ranked = (RANKS + (shift << KEPT_BITS)).wrapping_add(rank >> shift);
    let symbol = select_unpredictable(is_ranked, ranked, select_unpredictable(is_new, NEW, FORESEEN));
    *known += u32::from(is_new);
    (symbol as u8, rank & ((1 << shift) - 1), shift)
}

/// For each number, the one that its cue predicts.
fn predictions(ids: &[u32], cues: Option<Cues<'_>>) -> Vec<u32> {
    let Some(Cues { cues, bound }) = cues else { return vec![UNSEEN; ids.len()] };
    let mut last_by_cue = vec![UNSEEN; bound];
    ids.iter().zip(cues).map(|(&id, &cue)| std::mem::replace(&mut last_by_cue[cue as usize], id)).collect()
}

/// How many of the numbers their cues predict.
pub fn hits(ids: &[u32], cues: Cues<'_>) -> usize {
    ids.iter().zip(predictions(ids, Some(cues))).filter(|(id, predicted)| *id == predicted).count()
}

/// The symbols, and the further bits.
pub fn write(ids: &[u32], cues: Option<Cues<'_>>, from_newest: bool) -> (Vec<u8>, Vec<u8>) {
    let predictions = predictions(ids, cues);
    let numbers = ids.iter().zip(&predictions);
    let mut known = 0;
    // The ranks of so few values are whole in their symbols.
    if ids.iter().fold(0, |all, id| all | id) < 2 << KEPT_BITS {
        return (
            numbers.map(|(&id, &predicted)| code_of(id, predicted, &mut known, from_newest).0).collect(),
            Vec::new(),
        );
    }
    let mut symbols = vec![0; ids.len()];
    let mut bits = vec![0; size_of_val(ids) + size_of::<u64>()];
    let mut bit_count = 0;
    let mut pending = 0u64;
    for ((&id, &predicted), symbol) in numbers.zip(&mut symbols) {
        let (more, count);
        (*symbol, more, count) = code_of(id, predicted, &mut known, from_newest);
        pending |= u64::from(more) << (bit_count % 8);
        bits[bit_count / 8..][..8].copy_from_slice(&pending.to_le_bytes());
        pending >>= (bit_count % 8 + count as usize) / 8 * 8;
        bit_count += count as usize;
    }
    bits.truncate(bit_count.div_ceil(8));
    (symbols, bits)
}

/// About how many bits these numbers take once their symbols are compressed.
pub fn cost(ids: &[u32], cues: Option<Cues<'_>>, from_newest: bool) -> f32 {
    let mut counts = [0u32; 256];
    let mut known = 0;
    for (&id, predicted) in ids.iter().zip(predictions(ids, cues)) {
        counts[usize::from(code_of(id, predicted, &mut known, from_newest).0)] += 1;
    }
    let bits = |(&count, (_, more)): (&u32, (u32, u32))| match count {
        0 => 0.0,
        _ => count as f32 * ((ids.len() as f32 / count as f32).log2() + more as f32),
    };
    counts.iter().zip(SYMBOLS).map(bits).sum()
}

/// The numbers, each of which is below `distinct`. `leader` is for [`Predictor::Leader`].
pub fn read(
    symbols: &[u8],
    bits: &[u8],
    coding: Coding,
    leader: Option<Cues<'_>>,
    distinct: usize,
) -> Option<Vec<u32>> {
    let cues = leader.filter(|leader| leader.cues.len() == symbols.len());
    let ids = match (coding.from_newest, bits.is_empty()) {
        _ if distinct > symbols.len() => None,
        (false, true) => Reader::<false, false>::new(bits).read(symbols, coding.predictor, cues, distinct),
        (false, false) => Reader::<false, true>::new(bits).read(symbols, coding.predictor, cues, distinct),
        (true, true) => Reader::<true, false>::new(bits).read(symbols, coding.predictor, cues, distinct),
        (true, false) => Reader::<true, true>::new(bits).read(symbols, coding.predictor, cues, distinct),
    }?;
    ((ids.iter().fold(0, |most, &id| most.max(id)) as usize) < distinct).then_some(ids)
}

/// The numbers at a few ascending places of a column that has no predictor. It only adds up what lies between them.
pub fn read_at(
    symbols: &[u8],
    bits: &[u8],
    from_newest: bool,
    distinct: usize,
    places: &[u32],
) -> Option<Vec<u32>> {
    match from_newest {
        false => Reader::<false, true>::new(bits).read_at(symbols, distinct, places),
        true => Reader::<true, true>::new(bits).read_at(symbols, distinct, places),
    }
}

/// Each query spends much of its time here, so there is a loop for each case.
struct Reader<const FROM_NEWEST: bool, const HAS_BITS: bool> {
    /// With a word of padding.
    bits: Vec<u8>,
    bit_count: usize,
    known: u32,
}

impl<const FROM_NEWEST: bool, const HAS_BITS: bool> Reader<FROM_NEWEST, HAS_BITS> {
    fn new(bits: &[u8]) -> Self {
        Reader { bits: [bits, &[0; size_of::<u64>()]].concat(), bit_count: 0, known: 0 }
    }

    #[inline(always)]
    fn next(&mut self, symbol: u8, predicted: Option<u32>) -> Option<u32> {
        let mut rank = u32::from(symbol).wrapping_sub(RANKS);
        if HAS_BITS {
            let (least, count) = SYMBOLS[usize::from(symbol)];
            let word = u64::from_le_bytes(*self.bits.get(self.bit_count / 8..)?.first_chunk()?);
            rank = least.wrapping_add((word >> (self.bit_count % 8)) as u32 & ((1 << count) - 1));
            self.bit_count += count as usize;
        }
        let ranked = if FROM_NEWEST { self.known.wrapping_add(!rank) } else { rank };
        let is_new = u32::from(symbol) == NEW;
        let id = select_unpredictable(is_new, self.known, ranked);
        self.known += u32::from(is_new);
        Some(
            predicted
                .map_or(id, |predicted| select_unpredictable(u32::from(symbol) == FORESEEN, predicted, id)),
        )
    }

    fn read_at(mut self, symbols: &[u8], distinct: usize, places: &[u32]) -> Option<Vec<u32>> {
        let mut done = 0;
        let mut read = |place: usize| {
            // In pieces whose sums fit in 16 bits, of which a processor adds many at once.
            for passed in symbols.get(done..place)?.chunks(1024) {
                let shift = |symbol: u8| (symbol.saturating_sub(RANKS as u8) >> KEPT_BITS).saturating_sub(1);
                self.known +=
                    u32::from(passed.iter().map(|&symbol| u16::from(symbol == NEW as u8)).sum::<u16>());
                self.bit_count +=
                    usize::from(passed.iter().map(|&symbol| u16::from(shift(symbol))).sum::<u16>());
            }
            done = place + 1;
            self.next(*symbols.get(place)?, None).filter(|&id| (id as usize) < distinct)
        };
        places.iter().map(|&place| read(place as usize)).collect()
    }

    #[inline(never)]
    fn read(
        self,
        symbols: &[u8],
        predictor: Predictor,
        leader: Option<Cues<'_>>,
        distinct: usize,
    ) -> Option<Vec<u32>> {
        let mut reader = self;
        let mut ids = vec![0; symbols.len()];
        let places = ids.iter_mut().zip(symbols);
        match predictor {
            Predictor::None => {
                for (id, &symbol) in places {
                    *id = reader.next(symbol, None)?;
                }
            }
            Predictor::Previous => {
                let mut last_by_cue = vec![UNSEEN; distinct];
                let mut previous = 0;
                for (id, &symbol) in places {
                    let last = last_by_cue.get_mut(previous as usize)?;
                    previous = reader.next(symbol, Some(*last))?;
                    (*id, *last) = (previous, previous);
                }
            }
            Predictor::Leader(_) => {
                let Cues { cues, bound } = leader?;
                let mut last_by_cue = vec![UNSEEN; bound];
                for ((id, &symbol), &cue) in places.zip(cues) {
                    let last = last_by_cue.get_mut(cue as usize)?;
                    *id = reader.next(symbol, Some(*last))?;
                    *last = *id;
                }
            }
        }
        Some(ids)
    }
}
