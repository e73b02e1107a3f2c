//! The query language: from text to a tree of terms, and what that tree says of events and of statistics.

mod matcher;
mod syntax;
mod term;
mod test;
mod text;
mod verdict;

use logweir_parsers::Wanted;

pub use matcher::Matcher;
pub use syntax::Tree;
pub use term::{Kind, OriginField, Place, Term, field_value};
pub use test::Test;
pub use text::{Needs, Phrase};
pub use verdict::{Verdict, tallied_values};

use crate::Result;

/// A query ready to run. The leaves of `tree` are indexes into `terms`.
#[derive(Clone, Debug)]
pub struct Query {
    pub tree: Tree<usize>,
    pub terms: Vec<Term>,
    pub wanted: Wanted,
}

/// Reads a query's text.
pub fn parse(text: &str) -> Result<Tree<Term>> {
    let mut regexes = 0;
    syntax::parse(text)?.try_map(&mut |(written, at)| Term::new(written, at, &mut regexes))
}

impl Query {
    pub fn parse(text: &str) -> Result<Query> {
        parse(text).map(Query::new)
    }

    pub fn new(mut tree: Tree<Term>) -> Query {
        cheapest_first(&mut tree);
        let mut terms = Vec::new();
        let Ok(tree) = tree.try_map::<_, std::convert::Infallible>(&mut |term| {
            terms.push(term);
            Ok(terms.len() - 1)
        });
        let wanted = Wanted::new(&terms.iter().filter_map(Term::field).collect::<Vec<_>>());
        Query { tree, terms, wanted }
    }

    /// The events of one stream. An empty agent or path stands for any.
    pub fn stream(agent: &str, path: &str) -> Tree<Term> {
        let given = [(OriginField::Agent, agent), (OriginField::Path, path)];
        let term = |(field, value): (_, &str)| Tree::Term(Term::origin(field, Test::Exactly(value.into())));
        Tree::And(given.into_iter().filter(|(_, value)| !value.is_empty()).map(term).collect())
    }
}

/// Orders every `and` and `or` so that events are parsed last, and gives the cost of the dearest term.
fn cheapest_first(tree: &mut Tree<Term>) -> u8 {
    match tree {
        Tree::And(trees) | Tree::Or(trees) => {
            let mut costed: Vec<_> =
                trees.drain(..).map(|mut tree| (cheapest_first(&mut tree), tree)).collect();
            costed.sort_by_key(|(cost, _)| *cost);
            let dearest = costed.last().map_or(0, |(cost, _)| *cost);
            trees.extend(costed.into_iter().map(|(_, tree)| tree));
            dearest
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
