//! The events around one event, in its own stream.

use std::sync::Arc;

use logweir_api::End;
use logweir_api::reading::{Event, ShowRequest};
use logweir_model::{Lane, Order, Origin, Position, Stamp};

use crate::budget::Lease;
use crate::describe::Describer;
use crate::error::at_most;
use crate::language::Query;
use crate::limits::{CONTEXT_EVENTS_MAX, CONTEXT_RUNS_MAX};
use crate::range::TimeRange;
use crate::read::{Hit, Job, LaneScan, Plan, PreparedLog, Selection, Window};
use crate::{Error, EventSink, Result};

/// How many events are taken from a run when fewer are needed, for the matches that are likely to follow.
const KNOWN_EVENTS: usize = 1000;

pub struct Neighbours<'a> {
    job: &'a Job<'a>,
    /// How many on each side.
    count: usize,
    /// Consecutive events of the stream that was last asked about. Matches tend to come in clusters.
    known: Vec<Hit>,
    memory: Lease,
}

impl<'a> Neighbours<'a> {
    pub fn new(job: &'a Job<'a>, count: usize) -> Neighbours<'a> {
        Neighbours { job, count, known: Vec::new(), memory: job.memory.empty_lease() }
    }

    /// The event and its neighbours, oldest first.
    pub fn around(&mut self, hit: &Hit) -> Result<Vec<Hit>> {
        let view = hit.view();
        let count = self.count;
        let place = self.known.iter().position(|known| known.view().position() == view.position());
        let place = match place.filter(|&place| place >= count && place + count < self.known.len()) {
            Some(place) => place,
            None => {
                let position = view.position();
                let origin = Some(&view.source.origin);
                self.known.clear();
                self.memory.resize(0)?;
                let mut side = |window, order| {
                    let side = Side { lane: position.lane, origin, window, order, count };
                    side.read(self.job, hit.prepared(), &mut self.memory)
                };
                let mut known = side(Stamp::MIN..position.stamp, Order::NewestFirst)?;
                known.reverse();
                let place = known.len();
                known.push(hit.clone());
                known.extend(side(position.stamp.plus(1)..Stamp::MAX, Order::OldestFirst)?);
                self.known = known;
                place
            }
        };
        Ok(self.known[place.saturating_sub(count)..self.known.len().min(place + count + 1)].to_vec())
    }
}

/// Events of one lane from one end of a window on.
struct Side<'a> {
    lane: Lane,
    /// `None`: of any stream.
    origin: Option<&'a Origin>,
    window: Window,
    order: Order,
    count: usize,
}

impl Side<'_> {
    /// At least `count` events, if there are that many near. They are added to `memory`.
    fn read(self, job: &Job<'_>, prepared: &Arc<PreparedLog>, memory: &mut Lease) -> Result<Vec<Hit>> {
        let Side { lane, origin, window, order, count } = self;
        let stream =
            origin.map_or(Query::stream("", ""), |origin| Query::stream(&origin.agent, &origin.path));
        let selection = Selection::with_uncounted(Query::new(stream), TimeRange::ALL);
        let plan = Plan { job, selection: &selection };
        // An event that a tail has just shown may not be in the store yet.
        let head = job.feed(lane.master).and_then(|feed| Some((feed, feed.head(lane.log).ok()?)));
        let mut scan = match head.filter(|(_, head)| head.end > Stamp::MIN) {
            Some((feed, head)) => {
                LaneScan::new(plan, lane, prepared, window.start..window.end.min(head.end), order)
                    .with_feed(feed, head.start)
            }
            None => LaneScan::new(plan, lane, prepared, window, order),
        };
        scan.runs_left = CONTEXT_RUNS_MAX;
        scan.events_max = count.max(KNOWN_EVENTS);
        let mut hits = Vec::new();
        while hits.len() < count
            && let Some(mut found) = scan.next_found()?
        {
            if order == Order::NewestFirst {
                found.picks.reverse();
            }
            let more = found.batch.hits(&found.picks);
            memory.grow(more.iter().map(Hit::held_bytes).sum())?;
            hits.extend(more);
        }
        Ok(hits)
    }
}

pub fn show(job: &Job<'_>, request: &ShowRequest, sink: &mut dyn EventSink) -> Result<End> {
    let position: Position = request.position.parse()?;
    at_most("context", request.context, CONTEXT_EVENTS_MAX)?;
    // The same words for every cause, so that a reader learns nothing of other projects.
    let not_found = || Error::NotFound(format!("there is no event at {position}; it may have expired"));
    let prepared = job.prepared(position.lane.log).ok_or_else(not_found)?;
    let window = position.stamp..position.stamp.plus(1);
    let side = Side { lane: position.lane, origin: None, window, order: Order::OldestFirst, count: 1 };
    let hit = side.read(job, prepared, &mut job.memory.empty_lease())?.pop().ok_or_else(not_found)?;
    let mut describer = Describer::new(true);
    for view in Neighbours::new(job, request.context).around(&hit)?.iter().map(Hit::view) {
        sink.event(&Event { context: view.position() != position, ..describer.found(view) })?;
    }
    job.end(sink, false, None)
}
