//! A column's dictionary numbers as codec 3 has them.
//!
//! Code 0 is the next new value, 1 the value that was predicted, and the rest are ranks, from the dictionary's
//! oldest or newest value. A code below 240 is one byte; one of 240 to 254 takes a second byte; 255 is followed
//! by a number.

use std::hint::select_unpredictable;

use crate::block::wire::WireReader;

const NEW: u32 = 0;
const FORESEEN: u32 = 1;
const RANKS: u32 = 2;
const SHORT_CODES: u32 = 240;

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

impl Coding<'_> {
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
