//! A **template** is a shape in which some words are wildcards. `@pattern="TEMPLATE"` finds the events whose shapes fit it.

use hashbrown::HashMap;

use crate::fields::shape::VARIABLE;

/// Stands for one word. It may keep that word's start and end, as in `user=<_>,`.
pub const WILDCARD: &str = "<_>";

/// A word as its key or opening marks, its body, and its closing marks.
pub fn split(word: &str) -> [&str; 3] {
    let key_len = word.find(['=', ':']).map(|at| at + 1).filter(|&len| len < word.len());
    let (start, rest) =
        word.split_at(key_len.unwrap_or(word.len() - word.trim_start_matches(['(', '[', '"', '\'']).len()));
    let body = rest.trim_end_matches([')', ']', '"', '\'', ',', ';', ':', '.', '!']);
    // The bracket of `mx.example[<*>]` belongs to the word.
    let closes_own = |open, close| body.contains(open) && rest[body.len()..].starts_with(close);
    let (body, end) = rest.split_at(body.len() + usize::from(closes_own('[', ']') || closes_own('(', ')')));
    [start, body, end]
}

/// The words of a template that a shape's word fits, beside itself.
fn wildcards_for(word: &str) -> impl Iterator<Item = [&str; 2]> {
    let [start, _, end] = split(word);
    let all = [["", ""], [start, ""], ["", end], [start, end]];
    (0..all.len()).filter(move |&place| !all[..place].contains(&all[place])).map(move |place| all[place])
}

fn edges_of(template_word: &str) -> Option<[&str; 2]> {
    template_word.split_once(WILDCARD).map(<[&str; 2]>::from)
}

pub fn fits(template: &str, shape: &str) -> bool {
    let mut words = shape.split(' ');
    let word_fits = |wanted: &str| {
        words.next().is_some_and(|word| match edges_of(wanted) {
            Some(edges) => wildcards_for(word).any(|fitting| fitting == edges),
            None => word == wanted,
        })
    };
    template.split(' ').all(word_fits) && words.next().is_none()
}

/// As people are shown it.
pub fn shown(template: &str) -> String {
    template.replace(WILDCARD, VARIABLE)
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Step<'a> {
    Word(&'a str),
    Wildcard([&'a str; 2]),
}

/// Finds all the templates that a shape fits, without trying each. It is a tree of their words.
#[derive(Default)]
pub struct Index<'a> {
    children: HashMap<(usize, Step<'a>), usize>,
    /// The number of the template that ends at a node.
    ends: HashMap<usize, usize>,
}

impl<'a> Index<'a> {
    /// The templates must differ.
    pub fn new(templates: &'a [String]) -> Index<'a> {
        let mut index = Index::default();
        for (number, template) in templates.iter().enumerate() {
            let end = template.split(' ').fold(0, |node, word| {
                let next = index.children.len() + 1;
                *index
                    .children
                    .entry((node, edges_of(word).map_or(Step::Word(word), Step::Wildcard)))
                    .or_insert(next)
            });
            index.ends.insert(end, number);
        }
        index
    }

    /// Their numbers, ascending.
    pub fn fitting(&self, shape: &'a str) -> Vec<usize> {
        let mut nodes = vec![0];
        for word in shape.split(' ') {
            let steps = || wildcards_for(word).map(Step::Wildcard).chain([Step::Word(word)]);
            nodes = nodes
                .iter()
                .flat_map(|&node| steps().filter_map(move |step| self.children.get(&(node, step))))
                .copied()
                .collect();
        }
        let mut numbers = Vec::from_iter(nodes.iter().filter_map(|node| self.ends.get(node)).copied());
        numbers.sort_unstable();
        numbers
    }
}
