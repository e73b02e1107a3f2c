//! Ruling out runs by the field index and the word filters.

use std::collections::HashMap;

use logweir_codec::filter::Word;
use logweir_store::Error::Corrupt;
use logweir_store::damage::Damage;
use logweir_store::{FieldIndex, Part};

use super::{Job, Planned};
use crate::Result;
use crate::language::{Kind, Query, Test, Tree, Verdict};
use crate::limits::{LOOKUP_TERMS_MAX, PROBE_WORDS_MAX};

/// Words in one call of [`logweir_store::Events::probe`].
const WORDS_PER_PROBE: usize = 64;

/// Fills [`Planned::indexed`], with one call of the store for each value, however many parts there are.
pub fn look_up(job: &Job<'_>, query: &Query, parts: &mut [Planned]) -> Result<()> {
    let mut lookups_left = LOOKUP_TERMS_MAX;
    for (term, kind) in query.terms.iter().map(|term| &term.kind).enumerate() {
        let Kind::Field { field, test: Test::OneOf(values), .. } = kind else { continue };
        let name = &field.name;
        let is_indexed = |planned: &Planned| {
            planned.trusted
                && planned.part.finished
                && planned.part.indexed.contains(name)
                && !planned.prepared.may_add(&planned.part.digest, field)
        };
        let indexed: Vec<&Part> =
            parts.iter().filter(|planned| is_indexed(planned)).map(|planned| &planned.part).collect();
        if indexed.is_empty() || values.len() > lookups_left {
            continue;
        }
        lookups_left -= values.len();
        let mut runs = vec![Vec::new(); indexed.len()];
        for value in values {
            job.scope.go_on()?;
            let found = runs_with(job, &indexed, FieldIndex::term(name, value))?;
            runs.iter_mut().zip(found).for_each(|(runs, found)| runs.extend(found));
        }
        for (planned, mut runs) in parts.iter_mut().filter(|planned| is_indexed(planned)).zip(runs) {
            runs.sort_unstable();
            planned.indexed.insert(term, runs);
        }
    }
    Ok(())
}

/// For each part, the runs that may hold `term`. A damaged index rules out none.
fn runs_with(job: &Job<'_>, parts: &[&Part], term: u64) -> Result<Vec<Vec<u32>>> {
    match (job.events.lookup(parts, term), parts) {
        (Err(Corrupt(cause)), [part]) => {
            job.damage.add(Damage::to_lookups(part, cause));
            Ok(vec![(0..part.runs).collect()])
        }
        (Err(Corrupt(_)), _) => {
            let (front, back) = parts.split_at(parts.len() / 2);
            Ok([runs_with(job, front, term)?, runs_with(job, back, term)?].concat())
        }
        (found, _) => Ok(found?),
    }
}

/// What the index says of a term in a run. It can only rule out.
fn of_index(planned: &Planned, term: usize, run: u32) -> Verdict {
    match planned.indexed.get(&term).is_some_and(|runs| runs.binary_search(&run).is_err()) {
        true => Verdict::None,
        false => Verdict::Unknown,
    }
}

/// The runs that the index does not rule out.
pub fn by_index(query: &Query, planned: &Planned) -> Vec<u32> {
    let may_match =
        |&run: &u32| query.tree.verdict(&mut |&term| of_index(planned, term, run)) != Verdict::None;
    (0..planned.part.runs).filter(may_match).collect()
}

/// Those of `runs` that their filters do not rule out.
pub fn by_filters(job: &Job<'_>, query: &Query, planned: &Planned, mut runs: Vec<u32>) -> Result<Vec<u32>> {
    let usable = |term: usize| match &query.terms[term].kind {
        Kind::Field { field, verbatim, .. } => {
            !planned.indexed.contains_key(&term)
                && (*verbatim || planned.prepared.is_verbatim(&planned.part, &field.name))
        }
        _ => true,
    };
    let usable: Vec<bool> = (0..query.terms.len()).map(usable).collect();
    let may_match = |run: u32, has: &dyn Fn(&Word) -> bool| {
        let mut of_word = |word: &Word| if has(word) { Verdict::Unknown } else { Verdict::None };
        let mut of_term = |&term: &usize| match usable[term] {
            true => query.terms[term].needs.verdict(&mut of_word).min(Verdict::Unknown),
            false => of_index(planned, term, run),
        };
        query.tree.verdict(&mut of_term) != Verdict::None
    };
    // `-word`, or `word or /./`, rules out nothing even if no word is there.
    if !planned.prepared.trusts_filters(&planned.part) || runs.iter().all(|&run| may_match(run, &|_| false)) {
        return Ok(runs);
    }
    let mut words = Vec::new();
    (query.terms.iter().zip(&usable))
        .filter(|(_, usable)| **usable)
        .for_each(|(term, _)| gather(&term.needs, &mut words));
    words.truncate(PROBE_WORDS_MAX);
    let bits: HashMap<Word, usize> = words.iter().copied().zip(0..).collect();
    let mut masks = Vec::new();
    for words in words.chunks(WORDS_PER_PROBE) {
        job.scope.go_on()?;
        masks.push(job.events.probe(&planned.part, &runs, words)?);
    }
    let mut places = 0..;
    runs.retain(|&run| {
        let place = places.next().unwrap_or_default();
        let is_set = |&bit: &usize| masks[bit / WORDS_PER_PROBE][place] >> (bit % WORDS_PER_PROBE) & 1 == 1;
        may_match(run, &|word| bits.get(word).is_none_or(is_set))
    });
    Ok(runs)
}

fn gather(needs: &Tree<Word>, words: &mut Vec<Word>) {
    match needs {
        Tree::And(trees) | Tree::Or(trees) => trees.iter().for_each(|tree| gather(tree, words)),
        Tree::Term(word) if !words.contains(word) => words.push(*word),
        Tree::Term(_) | Tree::Not(_) => {}
    }
}
