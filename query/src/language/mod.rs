//! The query language: from text to a tree of terms, and what that tree says of events and of statistics.

mod arrived;
mod compiled;
mod fragments;
mod habits;
mod matcher;
mod syntax;
mod term;
mod test;
mod text;
mod verdict;

use std::ops::Range;
use std::sync::Arc;

use logweir_model::Stamp;
use logweir_parsers::Wanted;

pub use arrived::arrived_term;
pub use fragments::{Fragments, of_literal};
pub use habits::Habit;
pub use matcher::Matcher;
pub use syntax::{Tree, is_name, quoted};
pub use term::{Kind, Term};
pub use test::{Number, Test};
pub use text::{Needs, Pattern, Phrase};
pub use verdict::{Verdict, tallied_values};

use crate::Result;
use crate::budget::{Account, Lease};
use crate::fields::{Field, FieldSet, OriginField};

/// What a word or a test of a field takes when it is ready to run, and what each of its characters adds.
const TERM_BYTES: usize = 24 << 10;
const CHARACTER_BYTES: usize = 512;

/// A query ready to run. The leaves of `tree` are indexes into `terms`.
#[derive(Clone)]
pub struct Query {
    pub tree: Tree<usize>,
    pub terms: Vec<Term>,
    /// What a parser must give for the terms.
    pub wanted: Wanted,
    /// Those of its terms, and those that its request's options have asked for.
    pub fields: FieldSet,
    /// The fields that it compares with numbers, and those that its request's other queries do.
    pub comparisons: Vec<(Arc<Field>, Number)>,
    /// What in it may be meant as in another tool.
    pub habits: Vec<Habit>,
    /// If set, it wants only what agents sent within these stamps.
    pub arrived: Option<Range<Stamp>>,
    /// For all but its regexes, which count their own.
    _memory: Option<Arc<Lease>>,
}

impl Query {
    pub fn parse(text: &str, memory: &Account) -> Result<Query> {
        Query::parse_within(text, Tree::And(Vec::new()), memory)
    }

    /// The events that match `text` and `within` too.
    pub fn parse_within(text: &str, within: Tree<Term>, memory: &Account) -> Result<Query> {
        Query::parse_with(text, within, FieldSet::default(), memory)
    }

    /// A second query of this one's request. It may use this one's named groups, and is checked with it.
    pub fn parse_another(&mut self, text: &str, memory: &Account) -> Result<Query> {
        let mut other = Query::parse_with(text, Tree::And(Vec::new()), self.fields.clone(), memory)?;
        if other.arrived.is_some() {
            return Err(crate::Error::invalid("@arrived belongs in the main query"));
        }
        self.fields = other.fields.clone();
        self.habits.append(&mut other.habits);
        self.comparisons.append(&mut other.comparisons);
        Ok(other)
    }

    fn parse_with(text: &str, within: Tree<Term>, fields: FieldSet, memory: &Account) -> Result<Query> {
        let mut written = syntax::parse(text)?;
        let arrived = arrived::take(&mut written)?;
        let habits = habits::find(&written);
        let mut regexes = 0;
        let mut lease = memory.claim(text.len() * CHARACTER_BYTES)?;
        let tree = written.try_map(&mut |(written, at)| {
            lease.grow(TERM_BYTES)?;
            Term::new(written, at, &mut regexes, memory)
        })?;
        let is_everything = matches!(&within, Tree::And(all) if all.is_empty());
        let tree = if is_everything { tree } else { Tree::And(vec![tree, within]) };
        Ok(Query { habits, arrived, _memory: Some(lease.into()), ..Query::with_fields(tree, fields) })
    }

    pub fn everything() -> Query {
        Query::new(Tree::And(Vec::new()))
    }

    pub fn new(tree: Tree<Term>) -> Query {
        Query::with_fields(tree, FieldSet::default())
    }

    pub fn with_fields(tree: Tree<Term>, mut fields: FieldSet) -> Query {
        let mut terms = Vec::new();
        let Ok(mut tree) = tree.try_map::<_, std::convert::Infallible>(&mut |term| {
            terms.push(term);
            Ok(terms.len() - 1)
        });
        let mut patterns = Vec::from_iter(terms.iter().filter_map(Term::pattern));
        patterns.sort_by_key(|(_, within)| within.is_some());
        patterns.into_iter().for_each(|(pattern, within)| fields.add_groups(pattern, within));
        let compared = terms.iter().filter_map(Term::comparison);
        let comparisons = compared.map(|(field, number)| (fields.get(&field.name), number.clone())).collect();
        terms.iter_mut().for_each(|term| term.bind(&mut fields));
        cheapest_first(&mut tree, &terms);
        let wanted = FieldSet::wanted(terms.iter().filter_map(Term::field));
        Query { tree, terms, wanted, fields, comparisons, habits: Vec::new(), arrived: None, _memory: None }
    }

    /// Whether it looks for a word, a phrase or a regex in the events' text.
    pub fn tests_text(&self) -> bool {
        self.terms.iter().any(|term| matches!(term.kind, Kind::Phrase(_) | Kind::Regex(_)))
    }

    /// The events of one stream. An empty agent or path stands for any.
    pub fn stream(agent: &str, path: &str) -> Tree<Term> {
        let given = [(OriginField::Agent, agent), (OriginField::Path, path)];
        let term = |(field, value): (_, &str)| Tree::Term(Term::origin(field, Test::Exactly(value.into())));
        Tree::And(given.into_iter().filter(|(_, value)| !value.is_empty()).map(term).collect())
    }
}

/// Orders every `and` and `or` so that events are parsed last, and gives the cost of the costliest term.
fn cheapest_first(tree: &mut Tree<usize>, terms: &[Term]) -> u8 {
    match tree {
        Tree::And(trees) | Tree::Or(trees) => {
            let mut costed: Vec<_> =
                trees.drain(..).map(|mut tree| (cheapest_first(&mut tree, terms), tree)).collect();
            costed.sort_by_key(|(cost, _)| *cost);
            let highest_cost = costed.last().map_or(0, |(cost, _)| *cost);
            trees.extend(costed.into_iter().map(|(_, tree)| tree));
            highest_cost
        }
        Tree::Not(tree) => cheapest_first(tree, terms),
        Tree::Term(term) => match terms[*term].kind {
            Kind::Origin(..) => 0,
            Kind::Phrase(_) => 1,
            Kind::Regex(_) => 2,
            Kind::Field { .. } => 3,
        },
    }
}
