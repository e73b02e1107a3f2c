//! Gives each shape to one template, and writes the query that finds exactly the shapes that a template got.

use std::collections::BTreeSet;

use super::template::{Index, WILDCARD, shown};
use crate::fields::PATTERN;
use crate::language::quoted;
use crate::limits::{QUERY_CHARS_MAX, QUERY_TERMS_MAX};

/// A pattern's query leaves room for the reader's own.
const TERM_BYTES_MAX: usize = QUERY_CHARS_MAX / 2;
const EXCEPTIONS_MAX: usize = QUERY_TERMS_MAX / 8;

pub struct Assigned {
    pub template: String,
    /// Indexes of shapes. There is at least one.
    pub shapes: Vec<usize>,
    pub term: String,
}

/// A shape goes to the template with the fewest wildcards among those that it fits.
pub fn assign(shapes: &[&str], templates: BTreeSet<String>) -> Vec<Assigned> {
    let mut templates = widest_of_those_that_look_alike(templates);
    loop {
        templates.sort_by_cached_key(|template| {
            (template.matches(WILDCARD).count(), usize::MAX - template.len(), template.clone())
        });
        templates.dedup();
        let index = Index::new(&templates);
        let mut taken = vec![(Vec::new(), BTreeSet::new()); templates.len()];
        let mut own_templates = Vec::new();
        for (place, shape) in shapes.iter().enumerate() {
            match index.fitting(shape).split_first() {
                Some((&first, others)) => {
                    taken[first].0.push(place);
                    others.iter().for_each(|&other| _ = taken[other].1.insert(first));
                }
                None => own_templates.push(shape.to_string()),
            }
        }
        let mut assigned = Vec::new();
        let mut is_settled = own_templates.is_empty();
        for (template, (shapes, exceptions)) in
            templates.iter().zip(taken).filter(|(_, (shapes, _))| !shapes.is_empty())
        {
            let term =
                term(template, exceptions.iter().take(EXCEPTIONS_MAX).map(|&number| &templates[number]));
            // A template that is too hard to tell from others is dropped, and the next round places its shapes anew.
            match exceptions.len() <= EXCEPTIONS_MAX
                && (exceptions.is_empty() || term.len() <= TERM_BYTES_MAX)
            {
                true => assigned.push(Assigned { template: template.clone(), shapes, term }),
                false => is_settled = false,
            }
        }
        if is_settled {
            return assigned;
        }
        drop(index);
        templates = assigned.into_iter().map(|assigned| assigned.template).chain(own_templates).collect();
    }
}

/// `took <*>` and `took <_>` would be two rows that read the same.
fn widest_of_those_that_look_alike(templates: BTreeSet<String>) -> Vec<String> {
    let mut templates = Vec::from_iter(templates);
    templates
        .sort_by_cached_key(|template| (shown(template), usize::MAX - template.matches(WILDCARD).count()));
    templates.dedup_by(|later, first| shown(later) == shown(first) && super::template::fits(first, later));
    templates
}

fn term<'a>(template: &str, exceptions: impl Iterator<Item = &'a String>) -> String {
    exceptions.fold(format!("{PATTERN}={}", quoted(template)), |term, exception| {
        format!("{term} {PATTERN}!={}", quoted(exception))
    })
}
