//! Finds the queue ids of the journeys that a request may mean, and follows them both ways from hop to hop.

use std::collections::BTreeSet;

use logweir_api::reading::MailRequest;
use logweir_model::Order;

use super::line::LineReader;
use crate::Result;
use crate::language::{Query, Term, Test, Tree};
use crate::limits::{JOURNEY_HOPS_MAX, JOURNEY_IDS_MAX, JOURNEY_SPAN_US};
use crate::range::TimeRange;
use crate::read::{Job, Plan, Selection};
use crate::search::ByTime;

/// What journeys must have. An empty text stands for anything.
pub struct Asked<'a> {
    pub times: TimeRange,
    pub id: &'a str,
    pub message_id: &'a str,
    pub from: &'a str,
    pub to: &'a str,
    pub status: &'a str,
}

/// Without the name and the angle brackets that are copied along with it, or an id's colon. The null sender stays `<>`.
fn address(text: &str) -> &str {
    let text = text.trim().trim_end_matches([':', ',']);
    let inner = text.strip_suffix('>').and_then(|rest| rest.rsplit_once('<'));
    inner.map(|(_, inner)| inner).filter(|inner| !inner.is_empty()).unwrap_or(text)
}

/// Whether a value is the one that was asked for. `@example.com` stands for every address there.
pub fn fits(asked: &str, value: &str) -> bool {
    let start = if asked.starts_with('@') { value.len().saturating_sub(asked.len()) } else { 0 };
    value.as_bytes()[start..].eq_ignore_ascii_case(asked.as_bytes())
}

impl Asked<'_> {
    pub fn new(request: &MailRequest, times: TimeRange) -> Asked<'_> {
        let [id, message_id, from, to, status] =
            [&request.id, &request.message_id, &request.from, &request.to, &request.status]
                .map(|text| address(text));
        Asked { times, id, message_id, from, to, status }
    }

    /// Lines of which each wanted journey has at least one: those with the rarest thing that was asked for.
    fn clue(&self) -> Option<Tree<Term>> {
        let clues: [(&[&str], &str); 5] = [
            (&["id"], self.id),
            (&["message_id"], self.message_id),
            (&["from"], self.from),
            (&["to", "orig_to"], self.to),
            (&["status"], self.status),
        ];
        let (fields, value) = clues.into_iter().find(|(_, value)| !value.is_empty())?;
        let at_domain = || Test::Glob(vec![Vec::new(), value.as_bytes().to_ascii_lowercase()]);
        let term = |field: &&str| match value.starts_with('@') {
            true => Tree::Term(Term::on_field(field, at_domain(), true)),
            false => one_of(field, [value]),
        };
        Some(Tree::Or(fields.iter().map(term).collect()))
    }
}

fn one_of<S: AsRef<str>>(field: &str, values: impl IntoIterator<Item = S>) -> Tree<Term> {
    // A status may be put into other words. Ids and addresses are as the server wrote them.
    Tree::Term(Term::on_field(field, Test::one_of(values), field != "status"))
}

/// A selection that holds every line of the wanted journeys.
pub fn lines_of(job: &Job<'_>, asked: &Asked<'_>) -> Result<Selection> {
    let around = asked.times.widened(JOURNEY_SPAN_US);
    let everything = || Selection::new(Query::everything(), around);
    let (clue, times) = match asked.clue() {
        Some(clue) => (clue, around),
        None if asked.times == TimeRange::ALL => return Ok(everything()),
        None => (Tree::And(Vec::new()), asked.times),
    };
    let mut trace = Trace { ids: BTreeSet::new(), seen: None };
    let mut selection = Selection::new(Query::new(clue.clone()), times);
    for _ in 0..JOURNEY_HOPS_MAX {
        let Some(new) = trace.follow(job, &selection)? else { break };
        match trace.seen {
            None => return Ok(Selection::new(Query::new(Tree::Or(Vec::new())), times)),
            Some(seen) if new.is_empty() => {
                let ids = (!trace.ids.is_empty()).then(|| one_of("id", &trace.ids));
                return Ok(Selection::new(
                    Query::new(Tree::Or([clue].into_iter().chain(ids).collect())),
                    seen,
                ));
            }
            Some(_) => {
                let hops = Tree::Or(vec![one_of("id", &new), one_of("queued_as", &new)]);
                selection = Selection::new(Query::new(hops), around);
            }
        }
    }
    Ok(everything())
}

struct Trace {
    ids: BTreeSet<String>,
    /// The times of all the lines so far.
    seen: Option<TimeRange>,
}

impl Trace {
    /// The ids in the selection's lines that were not known. `None` if there are too many to follow.
    fn follow(&mut self, job: &Job<'_>, selection: &Selection) -> Result<Option<Vec<String>>> {
        let mut hits = ByTime::new(Plan { job, selection }, Order::OldestFirst, None, usize::MAX);
        let mut reader = LineReader::new();
        let mut new = Vec::new();
        while let Some(hit) = hits.next_hit()? {
            let Some(line) = reader.read(hit.view()) else { continue };
            let time_us = hit.view().event.time_us;
            let seen = self.seen.get_or_insert(TimeRange { since_us: time_us, until_us: time_us });
            seen.since_us = seen.since_us.min(time_us);
            seen.until_us = seen.until_us.max(time_us + 1);
            let ids = [line.id, line.queued_as].into_iter().flatten().filter(|_| !line.is_whole);
            new.extend(ids.filter(|id| self.ids.insert(id.clone())));
            if self.ids.len() > JOURNEY_IDS_MAX {
                return Ok(None);
            }
        }
        Ok(Some(new))
    }
}
