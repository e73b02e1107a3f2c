//! Runs a query over the events of one run. Raw text is searched once for each term, when that term is first
//! needed, and an event is parsed only if its raw text leaves the answer open.

use std::sync::Arc;

use logweir_model::Run;
use logweir_parsers::{Clock, Parsed, Parser};

use super::{Kind, Query, Verdict};
use crate::fields::{ParsedEvent, Place};

pub struct Matcher<'a> {
    query: &'a Query,
    place: Place<'a>,
    run: &'a Run,
    /// One for each source.
    parsers: &'a [Arc<Parser>],
    /// For each term, whether each event has its text (or each source its origin). Empty if that says nothing.
    found: Vec<Option<Vec<bool>>>,
    parsed: Parsed,
    parsed_index: Option<usize>,
    clock: Clock,
    scratch: Vec<u8>,
}

impl<'a> Matcher<'a> {
    pub fn new(query: &'a Query, place: Place<'a>, run: &'a Run, parsers: &'a [Arc<Parser>]) -> Matcher<'a> {
        let (parsed, mut clock, scratch): (_, Clock, _) = Default::default();
        clock.set_reference(run.events.first().map_or(0, |event| event.stamp.millis));
        let found = vec![None; query.terms.len()];
        Matcher { query, place, run, parsers, found, parsed, parsed_index: None, clock, scratch }
    }

    #[inline]
    pub fn matches(&mut self, index: usize) -> bool {
        let query = self.query;
        query.tree.verdict(&mut |&term| Verdict::of(self.term_matches(term, index))) == Verdict::All
    }

    #[inline]
    fn term_matches(&mut self, term: usize, index: usize) -> bool {
        let kind = &self.query.terms[term].kind;
        let run = self.run;
        let found = self.found[term].get_or_insert_with(|| find(kind, self.place, run, self.parsers));
        let source = usize::from(run.events[index].source);
        let (field, test) = match kind {
            Kind::Phrase(_) | Kind::Regex(_) => return found[index],
            Kind::Origin(..) => return found[source],
            Kind::Field { .. } if found.get(index) == Some(&false) => return false,
            Kind::Field { field, test, .. } => (field, test),
        };
        let bytes = run.bytes(index);
        let parser = &self.parsers[source];
        let flags = run.events[index].flags;
        if self.parsed_index.replace(index) != Some(index) {
            parser.parse_flagged(bytes, flags, &self.query.wanted, &mut self.clock, &mut self.parsed);
        }
        let origin = &run.sources[source].origin;
        let event = ParsedEvent { place: self.place, origin, bytes, flags, parser, parsed: &self.parsed };
        let Some(text) = field.text(event, &mut self.scratch) else { return test.accepts(None) };
        test.accepts_item(text, parser.is_list(&field.name))
    }
}

fn find(kind: &Kind, place: Place<'_>, run: &Run, parsers: &[Arc<Parser>]) -> Vec<bool> {
    match kind {
        Kind::Phrase(phrase) => phrase.find(run),
        Kind::Regex(pattern) => pattern.find(run),
        Kind::Origin(field, test) => {
            run.sources.iter().map(|source| test.accepts(field.value(place, &source.origin))).collect()
        }
        Kind::Field { field, needle: Some(needle), .. }
            if parsers.iter().all(|parser| parser.is_verbatim(&field.name)) && !has_colours(run) =>
        {
            needle.find(run)
        }
        Kind::Field { .. } => Vec::new(),
    }
}

/// Parsers leave colour codes out of values, so one may stand in the middle of a value's text.
fn has_colours(run: &Run) -> bool {
    memchr::memchr(0x1b, &run.text).is_some()
}
