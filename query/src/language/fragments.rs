//! Text that every match of a phrase or a regex holds, and that can be looked for in a block's dictionaries.

use logweir_codec::block::fragments_of;
use memchr::memmem::Finder;
use regex::bytes::{Regex, RegexBuilder};
use regex_syntax::hir::{Hir, HirKind};

use super::Tree;

/// Each costs a pass over all dictionaries.
const OF_LITERAL_MAX: usize = 2;
const OF_REGEX_MAX: usize = 8;
/// The start of a longer one is just as rare.
const FRAGMENT_BYTES_MAX: usize = 24;

/// An empty `And` rules out nothing.
pub type Fragments = Tree<Fragment>;

#[derive(Clone, Debug)]
pub enum Fragment {
    Exact(Box<Finder<'static>>),
    AnyCase(Regex),
}

impl Fragment {
    /// Where its first match starts.
    pub fn find(&self, text: &[u8]) -> Option<usize> {
        match self {
            Fragment::Exact(finder) => finder.find(text),
            Fragment::AnyCase(regex) => regex.find(text).map(|found| found.start()),
        }
    }
}

pub fn of_phrase(text: &str) -> Fragments {
    let any_case = |fragment| RegexBuilder::new(fragment).case_insensitive(true).build().ok();
    Tree::And(longest(text.as_bytes()).filter_map(any_case).map(Fragment::AnyCase).map(Tree::Term).collect())
}

pub fn of_literal(text: &str) -> Fragments {
    of_regex(&Hir::literal(text.as_bytes()))
}

pub fn of_regex(hir: &Hir) -> Fragments {
    of_piece(hir, &mut { OF_REGEX_MAX })
}

fn of_piece(hir: &Hir, left: &mut usize) -> Fragments {
    match hir.kind() {
        HirKind::Literal(literal) => {
            let exact = |fragment| Tree::Term(Fragment::Exact(Finder::new(fragment).into_owned().into()));
            let fragments = Vec::from_iter(longest(&literal.0).take(*left).map(exact));
            *left -= fragments.len();
            Tree::And(fragments)
        }
        HirKind::Capture(capture) => of_piece(&capture.sub, left),
        HirKind::Repetition(repetition) if repetition.min > 0 => of_piece(&repetition.sub, left),
        HirKind::Concat(all) => Tree::And(all.iter().map(|hir| of_piece(hir, left)).collect()),
        HirKind::Alternation(any) => Tree::Or(any.iter().map(|hir| of_piece(hir, left)).collect()),
        _ => Tree::And(Vec::new()),
    }
}

fn longest(text: &[u8]) -> impl Iterator<Item = &str> {
    let shortened = |fragment: &str| 0..fragment.len().min(FRAGMENT_BYTES_MAX);
    let mut fragments =
        Vec::from_iter(fragments_of(text).flat_map(|long| fragments_of(&long.as_bytes()[shortened(long)])));
    fragments.sort_by_key(|fragment| std::cmp::Reverse(fragment.len()));
    fragments.into_iter().take(OF_LITERAL_MAX)
}
