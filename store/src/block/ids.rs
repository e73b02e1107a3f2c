//! A column's dictionary numbers as codes that compress well.
//!
//! Code 0 is the next new value, 1 the value that was predicted, and the rest are ranks, from the dictionary's
//! oldest or newest value. A code below 240 is one byte; one of 240 to 254 takes a second byte; 255 is followed
//! by a number.

use std::hint::select_unpredictable;

use super::wire::{WireReader, put};

const NEW: u32 = 0;
const FORESEEN: u32 = 1;
const RANKS: u32 = 2;
const SHORT_CODES: u32 = 240;
const MEDIUM_CODES: u32 = SHORT_CODES + 15 * 256;

/// What predicts a value: it is the one that came last time with the same cue.
#[derive(Clone, Copy, PartialEq)]
pub enum Cue<'a> {
    None,
    /// The value before it in its column.
    Previous,
    /// The value beside it in a column of the same length: the client, for a user agent.
    Leader(&'a [u32]),
}

#[derive(Clone, Copy)]
pub struct Coding<'a> {
    pub cue: Cue<'a>,
    pub from_newest: bool,
}

impl<'a> Coding<'a> {
    pub fn choose(ids: &[u32], distinct: usize, leader: Option<&'a [u32]>) -> Coding<'a> {
        let repeats = ids.len() - distinct;
        let hits = |cue| {
            let mut predictor = Predictor::new(cue, ids.len());
            (ids.iter().filter(|&&id| predictor.swap(|_| id) == id).count(), cue)
        };
        let cues = [Cue::Previous].into_iter().chain(leader.map(Cue::Leader));
        let best = cues.map(hits).max_by_key(|&(hits, _)| hits).filter(|&(hits, _)| hits * 5 > repeats * 2);

        let mut known = 0;
        let mut oldest_bits = 0;
        let mut newest_bits = 0;
        for &id in ids {
            let is_new = id == known;
            known += u32::from(is_new);
            oldest_bits += (if is_new { 1 } else { id + 1 }).ilog2() as usize;
            newest_bits += (known - id).ilog2() as usize;
        }
        Coding { cue: best.map_or(Cue::None, |(_, cue)| cue), from_newest: newest_bits < oldest_bits }
    }

    pub fn write(self, ids: &[u32], out: &mut Vec<u8>) {
        let mut predictor = Predictor::new(self.cue, ids.len());
        let mut known = 0;
        out.reserve(ids.len());
        for &id in ids {
            let old = if predictor.swap(|_| id) == id {
                FORESEEN
            } else {
                RANKS.wrapping_add(self.rank(id, known))
            };
            let code = if id == known { NEW } else { old };
            known += u32::from(id == known);
            match code {
                ..SHORT_CODES => out.push(code as u8),
                SHORT_CODES..MEDIUM_CODES => {
                    out.extend((code - SHORT_CODES + (SHORT_CODES << 8)).to_be_bytes()[2..].iter())
                }
                _ => {
                    out.push(u8::MAX);
                    put(out, code.into());
                }
            }
        }
    }

    /// `count` numbers, and how many distinct ones they are. Each is below that.
    pub fn read(self, codes: &mut WireReader<'_>, count: usize) -> Option<(Vec<u32>, usize)> {
        if count > codes.0.len() || matches!(self.cue, Cue::Leader(leader) if leader.len() != count) {
            return None;
        }
        let mut predictor = Predictor::new(self.cue, count);
        let mut known = 0;
        let mut ids = vec![0; count];
        for id in &mut ids {
            let code = match u32::from(codes.byte()?) {
                code @ ..SHORT_CODES => code,
                255 => codes.number()?.try_into().ok()?,
                high => SHORT_CODES + (high - SHORT_CODES) * 256 + u32::from(codes.byte()?),
            };
            let unpredicted =
                select_unpredictable(code == NEW, known, self.rank(code.wrapping_sub(RANKS), known));
            predictor.swap(|predicted| {
                *id = select_unpredictable(code == FORESEEN, predicted, unpredicted);
                *id
            });
            known += u32::from(code == NEW);
            if *id >= known {
                return None;
            }
        }
        Some((ids, known as usize))
    }

    /// Turns a number into its rank, and back.
    #[inline]
    fn rank(self, id: u32, known: u32) -> u32 {
        if self.from_newest { known.wrapping_sub(id).wrapping_sub(1) } else { id }
    }
}

struct Predictor<'a> {
    cue: Cue<'a>,
    last_by_cue: Vec<u32>,
    previous: u32,
    index: usize,
}

impl<'a> Predictor<'a> {
    fn new(cue: Cue<'a>, count: usize) -> Predictor<'a> {
        let cues = if matches!(cue, Cue::None) { 0 } else { count };
        Predictor { cue, last_by_cue: vec![u32::MAX; cues], previous: 0, index: 0 }
    }

    /// Gives what it predicts for the next value, and learns from `actual` what that was.
    #[inline(always)]
    fn swap(&mut self, actual: impl FnOnce(u32) -> u32) -> u32 {
        let cue = match self.cue {
            Cue::None => {
                actual(u32::MAX);
                return u32::MAX;
            }
            Cue::Previous => self.previous,
            Cue::Leader(leader) => leader[self.index],
        };
        let predicted = self.last_by_cue[cue as usize];
        self.previous = actual(predicted);
        self.last_by_cue[cue as usize] = self.previous;
        self.index += 1;
        predicted
    }
}
