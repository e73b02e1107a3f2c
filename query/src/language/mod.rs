//! The query language: from text to a tree of terms, and what that tree says of events and of statistics.

mod compiled;
mod fragments;
mod matcher;
mod syntax;
mod term;
mod test;
mod text;
mod verdict;

use std::sync::Arc;

use logweir_parsers::Wanted;

pub use matcher::Matcher;
pub use syntax::Tree;
pub use term::{Kind, OriginField, Place, Term, field_value, is_derived};
pub use test::Test;
pub use text::{Needs, Phrase};
pub use verdict::{Verdict, tallied_values};

use crate::Result;
use crate::budget::{Account, Lease};

/// What a word or a test of a field takes when it is ready to run, and what each of its characters adds.
const TERM_BYTES: usize = 24 << 10;
const CHARACTER_BYTES: usize = 512;

/// A query ready to run. The leaves of `tree` are indexes into `terms`.
#[derive(Clone)]
pub struct Query {
    pub tree: Tree<usize>,
    pub terms: Vec<Term>,
    pub wanted: Wanted,
    /// For all but its regexes, which count their own.
    _memory: Option<Arc<Lease>>,
}

impl Query {
    pub fn parse(text: &str, memory: &Account) -> Result<Query> {
        Query::parse_within(text, Tree::And(Vec::new()), memory)
    }

    /// The events that match `text` and `within` too.
    pub fn parse_within(text: &str, within: Tree<Term>, memory: &Account) -> Result<Query> {
        let written = syntax::parse(text)?;
        let mut regexes = 0;
        let mut lease = memory.claim(text.len() * CHARACTER_BYTES)?;
        let tree = written.try_map(&mut |(written, at)| {
            lease.grow(TERM_BYTES)?;
            Term::new(written, at, &mut regexes, memory)
        })?;
        let is_everything = matches!(&within, Tree::And(all) if all.is_empty());
        let tree = if is_everything { tree } else { Tree::And(vec![tree, within]) };
        Ok(Query { _memory: Some(lease.into()), ..Query::new(tree) })
    }

    pub fn everything() -> Query {
        Query::new(Tree::And(Vec::new()))
    }

    pub fn new(mut tree: Tree<Term>) -> Query {
        cheapest_first(&mut tree);
        let mut terms = Vec::new();
        let Ok(tree) = tree.try_map::<_, std::convert::Infallible>(&mut |term| {
            terms.push(term);
            Ok(terms.len() - 1)
        });
        let wanted = Wanted::new(&terms.iter().filter_map(Term::field).collect::<Vec<_>>());
        Query { tree, terms, wanted, _memory: None }
    }

    /// The events of one stream. An empty agent or path stands for any.
    pub fn stream(agent: &str, path: &str) -> Tree<Term> {
        let given = [(OriginField::Agent, agent), (OriginField::Path, path)];
        let term = |(field, value): (_, &str)| Tree::Term(Term::origin(field, Test::Exactly(value.into())));
        Tree::And(given.into_iter().filter(|(_, value)| !value.is_empty()).map(term).collect())
    }
}

/// Orders every `and` and `or` so that events are parsed last, and gives the cost of the costliest term.
fn cheapest_first(tree: &mut Tree<Term>) -> u8 {
    match tree {
        Tree::And(trees) | Tree::Or(trees) => {
            let mut costed: Vec<_> =
                trees.drain(..).map(|mut tree| (cheapest_first(&mut tree), tree)).collect();
            costed.sort_by_key(|(cost, _)| *cost);
            let highest_cost = costed.last().map_or(0, |(cost, _)| *cost);
            trees.extend(costed.into_iter().map(|(_, tree)| tree));
            highest_cost
        }
        Tree::Not(tree) => cheapest_first(tree),
        Tree::Term(term) => match term.kind {
            Kind::Origin(..) => 0,
            Kind::Phrase(_) => 1,
            Kind::Regex(_) => 2,
            Kind::Field { .. } => 3,
        },
    }
}
