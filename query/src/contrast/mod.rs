//! What sets the matching events apart from the others in a range.
//!
//! A first reading, of the matches alone, finds the values that are common among them (`common`). A second one counts
//! just those values, exactly, in all events (`count`). So memory does not grow with the number of different values.

mod common;
mod count;
mod judge;

use logweir_api::End;
use logweir_api::reading::ContrastRequest;

use crate::fields::{PATH, PATTERN, ROUTE};
use crate::language::Query;
use crate::limits::CONTRAST_FIELDS_MAX;
use crate::range::TimeRange;
use crate::read::{Job, Plan, Selection};
use crate::{DifferenceSink, Error, Result};
use common::{Common, Finder};
use count::{Counter, Counts};

pub fn contrast(job: &Job<'_>, request: &ContrastRequest, sink: &mut dyn DifferenceSink) -> Result<End> {
    let now_ms = job.scope.now_ms;
    let times = TimeRange::parse(&request.since, &request.until, &request.tz, now_ms)?;
    let chosen_times =
        TimeRange::parse_named([("from", &request.from), ("to", &request.to)], &request.tz, now_ms)?;
    let query = Query::parse(&request.q, &job.memory)?;
    if query.terms.is_empty() && chosen_times == TimeRange::ALL {
        return Err(Error::invalid(
            "contrast needs some events to set against the others; give a query such as status>=500, or --from and --to",
        ));
    }

    let matches = Selection::new(query.clone(), times.overlap(chosen_times));
    let found = Plan { job, selection: &matches }.gather(&Finder { tested: tested_fields(&query) })?;
    let common = Common::merged(found.sums);
    let mut warnings = job.slips(&query, times)?;
    warnings.extend(
        common
            .has_left_out_fields
            .then(|| format!("only {CONTRAST_FIELDS_MAX} fields were compared; narrow the query")),
    );
    let mut has_gaps = found.has_gaps;
    let mut rows = Vec::new();
    if common.events == 0 {
        warnings.push("no event in this range matches, so there is nothing to compare".into());
    } else {
        let counter = Counter::new(&query, chosen_times, common.into_candidates());
        let all = Selection::new(Query::everything(), times);
        let counted = Plan { job, selection: &all }.gather(&counter)?;
        has_gaps |= counted.has_gaps;
        let counts = Counts::merged(counted.sums);
        rows = judge::differences(counter.values(&counts), counts.events);
        let [matching, rest] = counts.events;
        warnings.extend(match rest {
            0 => Some("every event in this range matches, so there are no others to compare with; widen the range".into()),
            _ if rows.is_empty() => Some(format!("no field sets the {matching} matching events apart from the {rest} others by more than chance would")),
            _ => None,
        });
    }
    let more = request.top > 0 && rows.len() > request.top;
    rows.truncate(if more { request.top } else { rows.len() });
    sink.warnings(job.range_warnings(times, has_gaps))?;
    sink.warnings(warnings)?;
    rows.into_iter().try_for_each(|row| sink.difference(row))?;
    job.end(sink, more, None)
}

/// Those that the query tests, and those that would only say the same again.
fn tested_fields(query: &Query) -> Vec<String> {
    let mut names = Vec::from_iter(query.fields.all.iter().map(|field| field.name.clone()));
    let tests = |name: &str| query.fields.all.iter().any(|field| field.name == name);
    names.extend(tests(PATH).then(|| ROUTE.into()));
    names.extend((query.tests_text() || tests(crate::fields::MESSAGE)).then(|| PATTERN.into()));
    names
}
