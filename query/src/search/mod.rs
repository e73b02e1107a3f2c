//! Events by their own time or by a field, and their neighbours.

mod by_field;
mod by_time;
mod context;
mod shown;
mod sorter;

use std::collections::HashSet;

use logweir_api::End;
use logweir_api::reading::{Event, SearchRequest};
use logweir_model::{Order, Position};

pub use by_time::ByTime;
pub use context::show;

use crate::budget::Lease;
use crate::cursor::SortKey;
use crate::error::at_most;
use crate::export::GAPS_NEAR;
use crate::language::Query;
use crate::limits::{CONTEXT_EVENTS_MAX, CONTEXT_PAGE_BYTES_MAX, CONTEXT_PAGE_EVENTS_MAX};
use crate::range::TimeRange;
use crate::read::{Hit, Job, Plan, Selection};
use crate::{EventSink, Result};
use by_field::{ByField, Sorting};
use context::Neighbours;
use shown::Shown;

/// Matches in the order that was asked for.
enum Matches<'a> {
    ByTime(Box<ByTime<'a>>),
    ByField(ByField),
}

impl Matches<'_> {
    fn next_hit(&mut self) -> Result<Option<Hit>> {
        match self {
            Matches::ByTime(matches) => matches.next_hit(),
            Matches::ByField(matches) => Ok(matches.hits.next()),
        }
    }

    fn must_read(&self) -> bool {
        matches!(self, Matches::ByTime(matches) if matches.must_read())
    }
}

pub fn search(job: &Job<'_>, request: &SearchRequest, sink: &mut dyn EventSink) -> Result<End> {
    let times = TimeRange::parse(&request.since, &request.until, &request.tz, job.scope.now_ms)?;
    let mut query = Query::parse(&request.q, &job.memory)?;
    at_most("context", request.context, CONTEXT_EVENTS_MAX)?;
    let mut shown = Shown::new(job, request, &mut query)?;
    let sorting = Sorting::of(request, &mut query)?;
    let after = (!request.after.is_empty()).then(|| SortKey::parse(&request.after)).transpose()?;
    let is_oldest_first = request.oldest_first || (request.ascending && sorting.is_none());
    let order = if is_oldest_first { Order::OldestFirst } else { Order::NewestFirst };
    let mut left = if request.limit == 0 { usize::MAX } else { request.limit };

    let selection =
        if sorting.is_some() { Selection::new(query, times) } else { Selection::with_gaps(query, times) };
    let plan = Plan { job, selection: &selection };
    let mut hits = match &sorting {
        Some(sorting) => {
            left = sorting.limit;
            Matches::ByField(sorting.read(plan)?)
        }
        // One more than the limit tells whether there are more.
        None => Matches::ByTime(ByTime::new(plan, order, after, left.saturating_add(1)).into()),
    };
    sink.warnings(job.warnings(times))?;
    let mut context = WithContext {
        neighbours: Neighbours::new(job, request.context),
        order,
        written: HashSet::new(),
        memory: job.memory.empty_lease(),
    };
    let mut page = Vec::new();
    let mut last = after;
    let mut more = false;
    let mut page_memory = job.memory.empty_lease();
    while let Some(hit) = hits.next_hit()? {
        if left == 0 {
            more = true;
            break;
        }
        left -= 1;
        last = Some(hit.view().key());
        if request.context == 0 {
            sink.event(&shown.event(&hit))?;
        } else {
            page_memory.grow(hit.held_bytes())?;
            page.push(hit);
            if page.len() == CONTEXT_PAGE_EVENTS_MAX || page_memory.bytes() > CONTEXT_PAGE_BYTES_MAX {
                context.write(&std::mem::take(&mut page), &mut shown, sink)?;
                page_memory.resize(0)?;
            }
        }
        if hits.must_read() && request.context == 0 {
            sink.flush()?;
        }
    }
    context.write(&page, &mut shown, sink)?;
    let hides_gaps = match &hits {
        Matches::ByTime(matches) => matches.has_gaps && !request.q.trim().is_empty(),
        Matches::ByField(matches) => matches.has_gaps,
    };
    if hides_gaps {
        sink.warning(GAPS_NEAR.into())?;
    }
    sink.warnings(job.slips(&selection.query, times)?)?;
    job.end(sink, more, last.filter(|_| sorting.is_none()).map(|key| key.to_string()))
}

/// Writes matches among their neighbours, each event once.
struct WithContext<'a> {
    neighbours: Neighbours<'a>,
    order: Order,
    written: HashSet<Position>,
    /// For `written`, and for that of the page before.
    memory: Lease,
}

impl WithContext<'_> {
    fn write(&mut self, page: &[Hit], shown: &mut Shown<'_>, sink: &mut dyn EventSink) -> Result<()> {
        let matches: HashSet<Position> = page.iter().map(|hit| hit.view().position()).collect();
        // Neighbours are shared by matches that are close, so only the page before is remembered.
        let earlier = std::mem::take(&mut self.written);
        for (place, hit) in page.iter().enumerate() {
            let mut around = self.neighbours.around(hit)?;
            if self.order == Order::NewestFirst {
                around.reverse();
            }
            let own = hit.view().position();
            let next = page.get(place + 1).map(|hit| hit.view().position());
            let mut is_past = false;
            for hit in &around {
                let position = hit.view().position();
                // The next match writes what follows it.
                if is_past && Some(position) == next {
                    break;
                }
                is_past |= position == own;
                let is_new = || !matches.contains(&position) && !earlier.contains(&position);
                if position == own || (is_new() && !self.written.contains(&position)) {
                    self.written.insert(position);
                    sink.event(&Event { context: position != own, ..shown.event(hit) })?;
                }
            }
            self.memory
                .resize((earlier.capacity() + self.written.capacity()) * (size_of::<Position>() + 4))?;
        }
        Ok(())
    }
}
