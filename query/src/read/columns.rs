//! What a query says of each event of a block, from its columns. A test sees each distinct value once.

use std::sync::Arc;

use logweir_codec::block::{self, Block};
use logweir_model::{Flags, Run, Stamp};
use logweir_parsers::Parser;
use logweir_store::{Packing, StoredRun};

use super::coded::{ABSENT, Coded};
use super::{Batch, Candidate, Plan, Planned};
use crate::Result;
use crate::fields::{Field, Place};
use crate::language::{Fragments, Kind, Query, Test, Tree, Verdict};

/// A block whose columns say what parsing its events would.
pub struct Columns<'a> {
    pub block: Block<'a>,
    /// One for each source.
    pub parsers: Vec<Arc<Parser>>,
    pub(super) plan: Plan<'a>,
    planned: &'a Planned,
    /// The block's, in its part.
    number: u32,
}

/// For each event of a block, whether it matches.
enum Verdicts {
    Same(Verdict),
    Each(Vec<Verdict>),
}

/// The ascending indexes of the events that may be wanted.
pub struct Shortlist {
    pub picks: Vec<u32>,
    /// Those of them that only their text can decide.
    pub doubtful: Vec<u32>,
}

impl<'a> Columns<'a> {
    /// `None` if the run has to be decoded whole.
    pub fn of(plan: Plan<'a>, run: &'a Candidate, stored: &'a StoredRun) -> Result<Option<Columns<'a>>> {
        let planned = &*run.planned;
        let (StoredRun::Block(bytes), true) = (stored, planned.trusted) else { return Ok(None) };
        let Some(block) = block::open(bytes)? else { return Ok(None) };
        let parsers = planned.prepared.parsers(&block.sources)?;
        let may_interleave = parsers.iter().any(|parser| parser.splitter().joins_pieces())
            && block.field(Packing::INTERLEAVED).is_partial();
        let columns = Columns { block, parsers, plan, planned, number: run.number };
        if columns.is_covered() {
            plan.selection.query.fields.note_block(&columns.block);
        }
        Ok((!may_interleave).then_some(columns))
    }

    pub fn place(&self) -> Place<'a> {
        self.plan.job.place(&self.planned.prepared)
    }

    /// The events at these ascending indexes, with their text.
    pub fn batch(&self, picks: &[u32]) -> Result<Batch> {
        let run: Run = self.block.rebuild(picks)?;
        Ok(Batch::of_parsed(self.planned.part.lane, &self.planned.prepared, run, self.parsers.clone()))
    }

    pub fn shortlist(&self) -> Result<Shortlist> {
        let matches = self.of_query(&self.plan.selection.query)?;
        let count = self.block.extent().count;
        let shortlist = match self.within_selection(matches)? {
            Verdicts::Same(Verdict::None) => Shortlist { picks: Vec::new(), doubtful: Vec::new() },
            Verdicts::Same(Verdict::Unknown) => {
                Shortlist { picks: (0..count).collect(), doubtful: (0..count).collect() }
            }
            Verdicts::Same(Verdict::All) => Shortlist { picks: (0..count).collect(), doubtful: Vec::new() },
            Verdicts::Each(verdicts) => {
                let picks = places_of_possible(&verdicts);
                let doubtful = picks
                    .iter()
                    .copied()
                    .filter(|&pick| verdicts[pick as usize] == Verdict::Unknown)
                    .collect();
                Shortlist { picks, doubtful }
            }
        };
        self.plan.job.usage.read_some(&self.planned.part, self.number, &shortlist.picks);
        Ok(shortlist)
    }

    /// The ascending indexes of the wanted events.
    pub fn picks(&self) -> Result<Vec<u32>> {
        let Shortlist { mut picks, doubtful } = self.shortlist()?;
        if !doubtful.is_empty() {
            let mut is_refused = vec![false; self.block.extent().count as usize];
            doubtful.iter().for_each(|&pick| is_refused[pick as usize] = true);
            for place in self.plan.pick(self.planned, &self.batch(&doubtful)?) {
                is_refused[doubtful[place as usize] as usize] = false;
            }
            picks.retain(|&pick| !is_refused[pick as usize]);
        }
        Ok(picks)
    }

    /// What the columns say of another query, for each of the block's events.
    pub fn verdicts(&self, query: &Query) -> Result<Vec<Verdict>> {
        Ok(self.of_query(query)?.each(self.block.extent().count))
    }

    /// For each event, whether it may hold text with these fragments.
    pub(super) fn may_hold(&self, fragments: &Fragments) -> Result<Vec<Verdict>> {
        Ok(self.of_fragments(fragments)?.each(self.block.extent().count))
    }

    fn of_query(&self, query: &Query) -> Result<Verdicts> {
        self.combine(&query.tree, &|&term| self.of_term(&query.terms[term].kind))
    }

    fn is_within(&self, time_us: i64, stamp: Stamp) -> bool {
        self.plan.selection.times.contains(time_us) && self.planned.window.contains(&stamp)
    }

    /// Whether all its events are within the window and the times.
    fn is_covered(&self) -> bool {
        let extent = self.block.extent();
        self.is_within(extent.time_min_us, extent.first) && self.is_within(extent.time_max_us, extent.last)
    }

    /// Applies the window and the times, and the rules for gap notices and blank lines.
    fn within_selection(&self, matches: Verdicts) -> Result<Verdicts> {
        let selection = self.plan.selection;
        let extent = self.block.extent();
        let has_uncounted = extent.flags.intersects(Flags::GAP | Flags::BLANK);
        if !has_uncounted && (self.is_covered() || matches!(matches, Verdicts::Same(Verdict::None))) {
            return Ok(matches);
        }
        let place = self.place();
        let mut verdicts = matches.each(extent.count);
        for (verdict, event) in verdicts.iter_mut().zip(self.block.events()?) {
            if !self.is_within(event.time_us, event.stamp) {
                *verdict = Verdict::None;
            } else if event.flags.intersects(Flags::GAP | Flags::BLANK) {
                let origin = &self.block.sources[usize::from(event.source)].origin;
                *verdict = Verdict::of(selection.wants_uncounted(event.flags, place, origin));
            }
        }
        Ok(Verdicts::Each(verdicts))
    }

    fn combine<T>(&self, tree: &Tree<T>, leaf: &dyn Fn(&T) -> Result<Verdicts>) -> Result<Verdicts> {
        let (trees, is_and) = match tree {
            Tree::Term(term) => return leaf(term),
            Tree::Not(tree) => return Ok(self.combine(tree, leaf)?.map(Verdict::opposite)),
            Tree::And(trees) => (trees, true),
            Tree::Or(trees) => (trees, false),
        };
        let settled = Verdict::of(!is_and);
        let mut all = Verdicts::Same(settled.opposite());
        // Fields come last in a query, since they take parsing. In columns they are the cheapest.
        for tree in trees.iter().rev() {
            let more = self.combine(tree, leaf)?;
            all = if is_and { all.join(more, Verdict::min) } else { all.join(more, Verdict::max) };
            if all.are_all(settled) {
                return Ok(Verdicts::Same(settled));
            }
        }
        Ok(all)
    }

    fn of_term(&self, kind: &Kind) -> Result<Verdicts> {
        match kind {
            Kind::Field { field, test, .. } => self.of_field(field, test),
            Kind::Origin(field, test) => {
                let place = self.place();
                let sources = self.block.sources.iter();
                let of_source = Vec::from_iter(
                    sources.map(|source| Verdict::of(test.accepts(field.value(place, &source.origin)))),
                );
                Verdicts::unless_same(&of_source, || {
                    Ok(self
                        .block
                        .events()?
                        .iter()
                        .map(|event| of_source[usize::from(event.source)])
                        .collect())
                })
            }
            Kind::Phrase(phrase) => self.of_fragments(phrase.fragments()),
            Kind::Regex(pattern) => self.of_fragments(&pattern.fragments),
        }
    }

    fn of_fragments(&self, fragments: &Fragments) -> Result<Verdicts> {
        let may_hold = self.combine(fragments, &|fragment| {
            let may_hold = self.block.may_hold(&|text| fragment.find(text))?;
            Ok(Verdicts::Each(may_hold.into_iter().map(Verdict::of).collect()))
        })?;
        Ok(may_hold.map(|verdict| verdict.min(Verdict::Unknown)))
    }

    fn of_field(&self, field: &Field, test: &Test) -> Result<Verdicts> {
        let list_count = self.parsers.iter().filter(|parser| parser.is_list(&field.name)).count();
        if list_count != 0 && list_count != self.parsers.len() {
            return Ok(Verdicts::Same(Verdict::Unknown));
        }
        let of_values = |values: &block::Values| {
            Vec::from_iter(values.iter().map(|value| Verdict::of(test.accepts_item(value, list_count > 0))))
        };
        let of_absent = Verdict::of(test.accepts(None));
        let of_codes = |of_values: &[Verdict], codes: &[u32]| {
            let of_other = |code| if code == ABSENT { of_absent } else { Verdict::Unknown };
            let of_code =
                |&code: &u32| of_values.get(code as usize).copied().unwrap_or_else(|| of_other(code));
            Vec::from_iter(codes.iter().map(of_code))
        };
        let Some(stored) = self.stored_whole(field) else {
            let Coded { values, codes } = self.coded(field, &Vec::from_iter(0..self.block.extent().count))?;
            return Ok(Verdicts::Each(of_codes(&of_values(&values), &codes)));
        };
        let mut possible = of_values(&*stored.values()?);
        let value_count = possible.len();
        possible.extend((!stored.is_everywhere()).then_some(of_absent));
        possible.extend(stored.is_partial().then_some(Verdict::Unknown));
        Verdicts::unless_same(&possible, || Ok(of_codes(&possible[..value_count], &stored.codes()?)))
    }
}

/// Most are ruled out in most queries, so it passes over many at once.
fn places_of_possible(verdicts: &[Verdict]) -> Vec<u32> {
    const AT_ONCE: usize = 32;
    let mut places = Vec::new();
    for (some, start) in verdicts.chunks(AT_ONCE).zip((0..).step_by(AT_ONCE)) {
        if !Verdict::are_all(some, Verdict::None) {
            places.extend(
                (start..).zip(some).filter(|(_, verdict)| **verdict != Verdict::None).map(|(place, _)| place),
            );
        }
    }
    places
}

impl Verdicts {
    /// Spares working out `each` if all the verdicts that are `possible` agree.
    fn unless_same(possible: &[Verdict], each: impl FnOnce() -> Result<Vec<Verdict>>) -> Result<Verdicts> {
        match possible.first().filter(|first| Verdict::are_all(possible, **first)) {
            Some(&same) => Ok(Verdicts::Same(same)),
            None => each().map(Verdicts::Each),
        }
    }

    fn each(self, count: u32) -> Vec<Verdict> {
        match self {
            Verdicts::Same(verdict) => vec![verdict; count as usize],
            Verdicts::Each(verdicts) => verdicts,
        }
    }

    fn are_all(&self, such: Verdict) -> bool {
        match self {
            Verdicts::Same(verdict) => *verdict == such,
            Verdicts::Each(verdicts) => Verdict::are_all(verdicts, such),
        }
    }

    fn map(self, change: impl Fn(Verdict) -> Verdict) -> Verdicts {
        match self {
            Verdicts::Same(verdict) => Verdicts::Same(change(verdict)),
            Verdicts::Each(verdicts) => Verdicts::Each(verdicts.into_iter().map(change).collect()),
        }
    }

    fn join(self, other: Verdicts, join: impl Fn(Verdict, Verdict) -> Verdict) -> Verdicts {
        match (self, other) {
            (Verdicts::Same(same), other) | (other, Verdicts::Same(same)) => {
                other.map(|verdict| join(same, verdict))
            }
            (Verdicts::Each(one), Verdicts::Each(other)) => {
                Verdicts::Each(one.into_iter().zip(other).map(|(one, other)| join(one, other)).collect())
            }
        }
    }
}
