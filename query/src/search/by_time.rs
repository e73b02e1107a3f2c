//! Matching events in the order of their own times, which runs do not keep.
//!
//! Parts and runs wait in a queue, by the best rank that an event of theirs can have. An event is given once it
//! is ahead of all that waits, so a page reads only the runs that overlap it. Each run is read once.

use std::collections::BTreeMap;
use std::sync::Arc;

use logweir_model::{Event, Order};
use logweir_store::Digest;

use super::sorter::Sorter;
use crate::Result;
use crate::cursor::{Rank, SortKey};
use crate::limits::{RESTARTS_MAX, SCAN_BYTES_MAX};
use crate::read::{Candidate, Hit, Plan, Planned};

enum Waiting {
    Part(Arc<Planned>),
    Run(Candidate),
}

pub struct ByTime<'a> {
    plan: Plan<'a>,
    order: Order,
    /// The rank of the last event that was given.
    after: Option<Rank>,
    /// The most events that will still be asked for.
    wanted: usize,
    is_listed: bool,
    /// Some part that may match has a gap notice.
    pub has_gaps: bool,
    /// The number tells apart those of equal rank.
    waiting: BTreeMap<(Rank, usize), Waiting>,
    queued: usize,
    sorter: Sorter<'a>,
    /// These grow, so that a first page is cheap and a long scan uses all cores.
    parts_opened: usize,
    runs_at_once: usize,
    /// The runs that have been read, and the events that they gave.
    yield_so_far: (usize, usize),
}

impl<'a> ByTime<'a> {
    pub fn new(plan: Plan<'a>, order: Order, after: Option<SortKey>, wanted: usize) -> ByTime<'a> {
        ByTime {
            plan,
            order,
            after: after.map(|key| key.rank(order)),
            wanted,
            is_listed: false,
            has_gaps: false,
            waiting: BTreeMap::new(),
            queued: 0,
            sorter: Sorter::new(plan.job, order),
            parts_opened: 0,
            runs_at_once: 2,
            yield_so_far: (0, 0),
        }
    }

    /// Whether the next event takes a read of the store.
    pub fn must_read(&self) -> bool {
        let Some(((first_waiting, _), _)) = self.waiting.first_key_value() else { return !self.is_listed };
        self.sorter.first().is_none_or(|first_held| first_held >= *first_waiting)
    }

    pub fn next_hit(&mut self) -> Result<Option<Hit>> {
        let mut restarts = 0;
        while self.must_read() {
            match self.read() {
                Err(error) if error.is_gone() && restarts < RESTARTS_MAX => {
                    self.waiting.clear();
                    self.sorter = Sorter::new(self.plan.job, self.order);
                    self.is_listed = false;
                    restarts += 1;
                }
                read => read?,
            }
        }
        let Some((rank, hit)) = self.sorter.pop()? else { return Ok(None) };
        self.after = Some(rank);
        self.wanted = self.wanted.saturating_sub(1);
        Ok(Some(hit))
    }

    /// Queues a part or a run, unless all its events have been given.
    fn enqueue(&mut self, planned: &Planned, digest: &Digest, waiting: Waiting) {
        let (least_us, most_us) =
            if planned.trusted { (digest.time_min_us, digest.time_max_us) } else { (i64::MIN, i64::MAX) };
        let rank = |time_us, stamp| SortKey { time_us, stamp, lane: planned.part.lane }.rank(self.order);
        let one = rank(least_us, digest.first);
        let other = rank(most_us, digest.last);
        if Some(one.max(other)) > self.after {
            self.queued += 1;
            self.waiting.insert((one.min(other), self.queued), waiting);
        }
    }

    /// The rank after which no event will be asked for, once that is known.
    fn last_wanted(&self) -> Option<Rank> {
        self.sorter.bound_of_first(self.wanted)
    }

    /// No more than look to be needed for the events that are still wanted.
    fn runs_worth_reading(&self) -> usize {
        let (runs, events) = self.yield_so_far;
        let needed = self.wanted.saturating_mul(runs).checked_div(events).unwrap_or(usize::MAX);
        self.runs_at_once.min(needed.max(self.plan.job.cores.count))
    }

    fn read(&mut self) -> Result<()> {
        if !self.is_listed {
            for planned in self.plan.all_parts()? {
                self.has_gaps |= planned.part.digest.gaps > 0;
                self.enqueue(&planned, &planned.part.digest, Waiting::Part(planned.clone()));
            }
            self.is_listed = true;
            return Ok(());
        }
        let mut parts = Vec::new();
        let mut runs = Vec::<Candidate>::new();
        let mut bytes = 0;
        let parts_max = (2 * self.parts_opened).clamp(1, 4 * self.plan.job.cores.count);
        let runs_max = self.runs_worth_reading();
        let last_wanted = self.last_wanted();
        let bytes_max = SCAN_BYTES_MAX.min(self.sorter.held_bytes_max() as u64 / 2);
        while let Some(first) = self.waiting.first_entry() {
            let has_room = match first.get() {
                Waiting::Part(_) => runs.is_empty() && parts.len() < parts_max,
                Waiting::Run(_) => parts.is_empty() && runs.len() < runs_max && bytes < bytes_max,
            };
            let is_first = parts.is_empty() && runs.is_empty();
            if !has_room || (!is_first && last_wanted.is_some_and(|last| first.key().0 > last)) {
                break;
            }
            match first.remove() {
                Waiting::Part(planned) => parts.push(planned),
                Waiting::Run(run) => {
                    bytes += run.raw_bytes;
                    runs.push(run);
                }
            }
        }
        let plan = self.plan;
        self.parts_opened += parts.len();
        for (run, digest) in
            plan.job.cores.map(&parts, |planned| plan.runs(planned, true))?.into_iter().flatten()
        {
            let planned = run.planned.clone();
            self.enqueue(&planned, digest.as_ref().unwrap_or(&planned.part.digest), Waiting::Run(run));
        }
        self.read_runs(&runs)
    }

    fn read_runs(&mut self, runs: &[Candidate]) -> Result<()> {
        let plan = self.plan;
        let order = self.order;
        let after = self.after;
        let wanted = self.wanted;
        let last_wanted = self.last_wanted();
        let found = plan.read_events(runs, |run, stored| {
            let lane = run.planned.part.lane;
            let (batch, picks) = plan.open(run, stored, |events, picks| {
                let rank = |&pick: &u32| {
                    let Event { time_us, stamp, .. } = events[pick as usize];
                    SortKey { time_us, stamp, lane }.rank(order)
                };
                picks.retain(|pick| {
                    Some(rank(pick)) > after && last_wanted.is_none_or(|last| rank(pick) < last)
                });
                if picks.len() > wanted {
                    picks.select_nth_unstable_by_key(wanted, rank);
                    picks.truncate(wanted);
                }
            })?;
            Ok(batch.hits(&picks))
        })?;
        // Reading so much at once that it overflows would send events that come in order through the file.
        if found.iter().flatten().map(Hit::held_bytes).sum::<usize>() < self.sorter.held_bytes_max() / 4 {
            self.runs_at_once = self.runs_at_once.max(2 * runs.len());
        }
        self.yield_so_far.0 += runs.len();
        self.yield_so_far.1 += found.iter().map(Vec::len).sum::<usize>();
        self.sorter.add(found.into_iter().flatten(), wanted)
    }
}
