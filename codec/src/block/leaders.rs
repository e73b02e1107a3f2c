//! Finds out what predicts each column, by trying on a sample.
//!
//! A column that is as long as its leader takes its cues one for one. Any other takes the leader's latest value, as of the
//! line that its own value is in.

use std::borrow::Cow;

use super::codes::{self, Coding, Cues, Predictor};

/// The values that a choice is made on, from a column's start.
const SAMPLE_VALUES: usize = 1000;
/// Besides the lines' templates, this many earlier columns are tried.
const LEADERS_TRIED: usize = 8;
/// A reader must decode a leader too, so it has to save this many bits a value.
const GAIN_BITS_MIN: f32 = 0.25;

/// A column, as far as predicting goes.
pub struct Numbers<'a> {
    pub ids: &'a [u32],
    pub distinct: usize,
    /// The line that each value is in. `None` for a rare column, where finding that out would cost more than it saves.
    pub lines: Option<Vec<u32>>,
}

impl Numbers<'_> {
    /// The cues for the first `len` values of the column at `index`. `None`: there are none.
    pub fn cues<'a>(
        columns: &'a [Numbers<'_>],
        index: usize,
        predictor: Predictor,
        len: usize,
    ) -> Option<(Cow<'a, [u32]>, usize)> {
        let column = &columns[index];
        match predictor {
            Predictor::None => None,
            Predictor::Previous => Some(([&[0], &column.ids[..len - 1]].concat().into(), column.distinct)),
            Predictor::Leader(leader) => {
                let leader = &columns[leader as usize];
                let cues = match leader.ids.len() == column.ids.len() {
                    true => leader.ids[..len].into(),
                    false => {
                        beside(leader.ids, leader.lines.as_ref()?, &column.lines.as_ref()?[..len]).into()
                    }
                };
                Some((cues, leader.distinct))
            }
        }
    }
}

/// For each of `lines`, the last of `ids` that is in it or before it, and otherwise the first.
pub fn beside(ids: &[u32], lines_of_ids: &[u32], lines: &[u32]) -> Vec<u32> {
    let Some(&last_line) = lines.last() else { return Vec::new() };
    let is_in_every_line =
        lines_of_ids.iter().zip(0..).fold(true, |all, (&line, index)| all & (line == index));
    if is_in_every_line && (last_line as usize) < ids.len() {
        return lines.iter().map(|&line| ids[line as usize]).collect();
    }
    let mut latest = vec![0; last_line as usize + 1];
    for (&line, place) in lines_of_ids.iter().zip(0..).take_while(|(line, _)| **line <= last_line) {
        latest[line as usize] = place;
    }
    let mut place = 0;
    for known in &mut latest {
        place = place.max(*known);
        *known = place;
    }
    lines.iter().map(|&line| ids.get(latest[line as usize]).copied().unwrap_or(0)).collect()
}

/// How to write the column at `index`, which has two values or more.
pub fn choose(columns: &[Numbers<'_>], index: usize) -> Coding {
    let column = &columns[index];
    let sample = &column.ids[..column.ids.len().min(SAMPLE_VALUES)];
    // New values cost the same whatever predicts them.
    if (column.ids.len() - column.distinct) * 20 < column.ids.len() {
        return Coding { predictor: Predictor::None, from_newest: true };
    }
    let is_worth_trying =
        |&leader: &usize| columns[leader].distinct > 1 && columns[leader].ids.len() >= column.ids.len() / 2;
    let earlier = (1..index).rev().filter(is_worth_trying).take(LEADERS_TRIED);
    let leaders = (0..index.min(1)).filter(is_worth_trying).chain(earlier);
    let predictors = leaders.map(|leader| Predictor::Leader(leader as u32)).chain([Predictor::Previous]);
    let tried = predictors.filter_map(|predictor| {
        let (cues, bound) = Numbers::cues(columns, index, predictor, sample.len())?;
        Some((codes::hits(sample, Cues { cues: &cues, bound }), predictor, cues, bound))
    });
    let cheapest = |predictor, cues: Option<Cues<'_>>| {
        let oldest = codes::cost(sample, cues, false);
        let newest = codes::cost(sample, cues, true);
        (oldest.min(newest), Coding { predictor, from_newest: newest < oldest })
    };
    let (plain_cost, plain) = cheapest(Predictor::None, None);
    let best = tried.max_by_key(|(hits, ..)| *hits);
    let predicted =
        best.map(|(_, predictor, cues, bound)| cheapest(predictor, Some(Cues { cues: &cues, bound })));
    predicted
        .filter(|(cost, _)| plain_cost - cost >= GAIN_BITS_MIN * sample.len() as f32)
        .map_or(plain, |(_, coding)| coding)
}
