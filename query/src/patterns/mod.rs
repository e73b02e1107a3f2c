//! The kinds of message that some events are.
//!
//! Every event is counted under its shape (`tally`), which depends on that event alone. Shapes that differ in a few words
//! are then joined into templates (`join`), and each is given to one of those (`assign`). So counts are exact, the order
//! of reading changes nothing, and a query can find a pattern's events again.

mod assign;
mod change;
mod join;
pub mod known;
mod tally;
pub mod template;

use std::collections::BTreeSet;

use logweir_api::End;
use logweir_api::reading::{Pattern, PatternsRequest};

pub use join::method_and_status;

use crate::error::at_most;
use crate::fields::share;
use crate::language::Query;
use crate::limits::SLICES_MAX;
use crate::range::{TimeRange, timestamp};
use crate::read::{Gathered, Job, Plan, Selection};
use crate::{Error, PatternSink, Result};
use assign::Assigned;
use change::Change;
use join::Shape;
use tally::{Counter, Tallies, Tally};

pub fn patterns(job: &Job<'_>, request: &PatternsRequest, sink: &mut dyn PatternSink) -> Result<End> {
    let now_ms = job.scope.now_ms;
    let times = TimeRange::parse(&request.since, &request.until, &request.tz, now_ms)?;
    let earlier = times.earlier(&request.compare, now_ms)?.map(|(earlier, _)| earlier);
    let mut query = Query::parse(&request.q, &job.memory)?;
    at_most("slices", request.slices, SLICES_MAX)?;
    let mut counter = Counter::new(&mut query);
    if request.slices > 0 {
        let closed = times
            .closed(now_ms)
            .ok_or_else(|| Error::invalid("slices needs a range with a start; add since"))?;
        counter.slices = Some((closed, request.slices));
    }
    let mut has_gaps = false;
    let mut leases = Vec::new();
    let mut gather = |counter: &Counter, times| {
        let selection = Selection::new(query.clone(), times);
        let Gathered { sums, has_gaps: is_near_gaps, memory } =
            Plan { job, selection: &selection }.gather(counter)?;
        has_gaps |= is_near_gaps;
        leases.push(memory);
        Tallies::merged(sums)
    };
    let present = gather(&counter, times)?;
    let mut warnings = job.slips(&query, times)?;
    counter.slices = None;
    let before = earlier.map(|earlier| gather(&counter, earlier)).transpose()?;
    if let Some((before, earlier)) = before.as_ref().zip(earlier) {
        warnings.extend(job.comparison_warning(times, earlier, before.by_shape.is_empty())?);
    }
    let mut rows = {
        let _turn = job.cores.turn();
        rows(request, &present, before.as_ref())
    };
    let more = request.top > 0 && rows.len() > request.top;
    rows.truncate(if more { request.top } else { rows.len() });
    sink.warnings(job.range_warnings(earlier.unwrap_or(times), has_gaps))?;
    sink.warnings(warnings)?;
    rows.into_iter().try_for_each(|row| sink.pattern(row))?;
    job.end(sink, more, None)
}

fn rows(request: &PatternsRequest, present: &Tallies, before: Option<&Tallies>) -> Vec<Pattern> {
    let ranges = || [Some(present), before].into_iter().flatten();
    let texts = BTreeSet::from_iter(ranges().flat_map(|tallies| tallies.by_shape.keys().map(String::as_str)));
    let texts = Vec::from_iter(texts);
    let shapes = Vec::from_iter(texts.iter().map(|&text| {
        let tallies = || ranges().filter_map(|tallies| tallies.by_shape.get(text));
        Shape {
            text,
            level: tallies().find_map(Tally::level),
            count: tallies().map(|tally| tally.count).sum(),
        }
    }));
    let total = present.by_shape.values().map(|tally| tally.count).sum();
    let row = |Assigned { template, shapes, term }| {
        let sum = |tallies: &Tallies| {
            let mut of_shapes =
                shapes.iter().filter_map(|&shape| tallies.by_shape.get(texts[shape]).cloned());
            let mut sum = of_shapes.next()?;
            of_shapes.for_each(|tally| sum.add(tally));
            Some(sum)
        };
        let (now, earlier) = (sum(present), before.and_then(sum));
        let [count, before_count] =
            [&now, &earlier].map(|tally| tally.as_ref().map_or(0, |tally| tally.count));
        let change = before.map(|_| Change { count, before: before_count });
        let counts = now.as_ref().map_or(vec![0; request.slices], |tally| tally.by_slice.clone());
        let tally = now.or(earlier).expect("a shape is of some range");
        let pattern = Pattern {
            pattern: template::shown(&template),
            count,
            share: share(count, total),
            level: tally.level().map(|level| level.name().into()),
            example: tally.example,
            query: if request.q.trim().is_empty() {
                term.clone()
            } else {
                format!("({}) {term}", request.q.trim())
            },
            term,
            first: timestamp(tally.first.time_us),
            last: timestamp(tally.last_us),
            before_count: change.map(|change| change.before),
            change: change.map(|change| change.word().into()),
            counts,
        };
        (change.map_or(0.0, Change::size), pattern)
    };
    let mut rows = Vec::from_iter(assign::assign(&texts, join::templates(&shapes)).into_iter().map(row));
    rows.sort_by(|(one_size, one), (other_size, other)| {
        other_size
            .total_cmp(one_size)
            .then(other.count.cmp(&one.count))
            .then_with(|| one.term.cmp(&other.term))
    });
    rows.into_iter().map(|(_, pattern)| pattern).collect()
}
