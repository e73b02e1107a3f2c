//! The wanted events of one lane, in arrival order or its reverse: from the store below the start of the lane's
//! feed, and from the feed above it.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use logweir_model::{Feed, FeedError, Lane, Order, Run, Stamp};

use super::{Batch, Candidate, Found, Job, Plan, Planned, PreparedLog, Window};
use crate::limits::{LISTED_PARTS_MAX, LISTED_PARTS_MIN, PIECE_BYTES_MIN, RESTARTS_MAX, SCAN_BYTES_MAX};
use crate::tail::Recent;
use crate::{Error, Result};

pub struct LaneScan<'a> {
    plan: Plan<'a>,
    pub lane: Lane,
    prepared: &'a Arc<PreparedLog>,
    pub order: Order,
    /// What has not been read yet.
    window: Window,
    /// The feed, and the stamp from which it is read.
    feed: Option<(&'a dyn Feed, Stamp)>,
    /// What other readers that follow the lane have read of the feed.
    pub recent: Option<&'a Recent>,
    /// The most text that is read ahead.
    pub ahead_bytes_max: u64,
    /// Of each run, only this many events are given, from the end that the scan comes to first. For a reader that
    /// takes no more in all.
    pub events_max: usize,
    /// The scan ends when this many more runs have been read from the store.
    pub runs_left: usize,
    /// How often it may go on from one place after a part was rewritten or removed under it.
    pub restarts_left: usize,
    restarted_at: Option<Window>,
    /// The parts that must not be missing once any event has been given, by number, each with its last stamp.
    promised: BTreeMap<u64, Stamp>,
    has_given: bool,
    stored: Option<Stored>,
    ready: VecDeque<Found>,
}

/// Progress through the store.
struct Stored {
    window: Window,
    unlisted: Range<u64>,
    parts: VecDeque<Arc<Planned>>,
    runs: VecDeque<Candidate>,
    /// These double, so that a short read is cheap and a long one takes few calls.
    parts_at_once: usize,
    runs_at_once: usize,
}

impl<'a> LaneScan<'a> {
    /// Reads the store alone.
    pub fn new(
        plan: Plan<'a>,
        lane: Lane,
        prepared: &'a Arc<PreparedLog>,
        window: Window,
        order: Order,
    ) -> LaneScan<'a> {
        LaneScan {
            plan,
            lane,
            prepared,
            order,
            window: plan.selection.narrowed(
                &(window.start.max(plan.job.first_stamp(prepared, plan.selection.times))..window.end),
            ),
            feed: None,
            recent: None,
            ahead_bytes_max: SCAN_BYTES_MAX,
            events_max: usize::MAX,
            runs_left: usize::MAX,
            restarts_left: RESTARTS_MAX,
            restarted_at: None,
            promised: BTreeMap::new(),
            has_given: false,
            stored: None,
            ready: VecDeque::new(),
        }
    }

    /// Reads `feed` from `start` on. The window must not end after the feed's head.
    pub fn with_feed(self, feed: &'a dyn Feed, start: Stamp) -> LaneScan<'a> {
        LaneScan { feed: Some((feed, start)), ..self }
    }

    /// Makes a scan that goes oldest first fail if expiry overtakes it, and so leaves a hole in what it gives.
    pub fn unbroken(self) -> Result<LaneScan<'a>> {
        let mut promised = BTreeMap::new();
        let mut numbers = Job::part_numbers(&self.window);
        loop {
            let parts = self.plan.job.parts(self.lane, numbers.clone(), self.order, LISTED_PARTS_MAX)?;
            let counting =
                parts.iter().filter(|part| part.digest.first < self.plan.job.scope.seal(self.lane));
            promised.extend(counting.map(|part| (part.number, part.digest.last)));
            match parts.get(LISTED_PARTS_MAX - 1) {
                Some(last) => numbers.start = last.number + 1,
                None => return Ok(LaneScan { promised, ..self }),
            }
        }
    }

    /// The next run that has wanted events.
    pub fn next_found(&mut self) -> Result<Option<Found>> {
        while self.ready.is_empty() && !self.window.is_empty() && self.runs_left > 0 {
            self.plan.job.scope.go_on()?;
            let Range { start, end } = self.window;
            let read = match (self.feed, self.order) {
                (Some((feed, from)), Order::OldestFirst) if start >= from => {
                    self.read_feed(feed, from, start..end)
                }
                (Some((feed, from)), Order::NewestFirst) if end > from => {
                    self.read_feed(feed, from, start.max(from)..end)
                }
                (feed, _) => self.read_store(start..feed.map_or(end, |(_, from)| end.min(from))),
            };
            match read {
                Err(error) if error.is_gone() && self.restarts_left > 0 => {
                    // A long read may meet any number of parts that were merged since it listed them.
                    let has_moved =
                        self.restarted_at.replace(self.window.clone()) != Some(self.window.clone());
                    self.restarts_left -= usize::from(!has_moved);
                    self.stored = None;
                }
                read => read?,
            }
        }
        self.has_given |= !self.ready.is_empty();
        Ok(self.ready.pop_front())
    }

    fn pass(&mut self, covered: Window) {
        match self.order {
            Order::OldestFirst => self.window.start = self.window.start.max(covered.end),
            Order::NewestFirst => self.window.end = self.window.end.min(covered.start),
        }
    }

    fn read_feed(&mut self, feed: &'a dyn Feed, from: Stamp, window: Window) -> Result<()> {
        let lane = self.lane;
        let prepared = self.prepared;
        let order = self.order;
        let job = self.plan.job;
        let failed = |FeedError(cause)| Error::Master(Job::down(feed, &cause));
        let read = |window: Window| -> Result<Option<(Window, Vec<Batch>)>> {
            let Some(chunk) = feed.read(lane.log, window, order).map_err(failed)? else { return Ok(None) };
            // A feed does not say with which settings it parsed.
            let batches =
                chunk.runs.into_iter().map(|run| Batch::new(lane, prepared, run, &chunk.masked, false));
            Ok(Some((chunk.covered, batches.collect::<Result<_>>()?)))
        };
        // An interleaved stretch comes whole, with events that another chunk covers.
        let pick = |batch: &Batch, covered: &Window| {
            let window = window.start.max(covered.start)..window.end.min(covered.end);
            self.plan.selection.pick(batch, &window, &job.scope.labels)
        };
        let chunk = match self.recent.filter(|_| job.memory.spare_bytes() > 0) {
            Some(recent) => recent.read(job, prepared, window.clone(), read)?.map(|(covered, batches)| {
                let found = batches.into_iter().map(|batch| Found { picks: pick(&batch, &covered), batch });
                (found.collect::<Vec<_>>(), covered)
            }),
            None => match read(window.clone())? {
                Some((covered, batches)) => {
                    let keep = |batch| {
                        let mut picks = pick(&batch, &covered);
                        keep_first(&mut picks, order, self.events_max);
                        Found::keep(batch, picks, &job.memory)
                    };
                    Some((batches.into_iter().map(keep).collect::<Result<_>>()?, covered))
                }
                None => None,
            },
        };
        let Some((mut found, covered)) = chunk else {
            let start = feed.head(lane.log).map_err(failed)?.start;
            self.feed = Some((feed, start));
            return if start > from {
                Ok(())
            } else {
                Err(failed(FeedError("its hourly files are gone".into())))
            };
        };
        if order == Order::NewestFirst {
            found.reverse();
        }
        self.ready.extend(found.into_iter().filter(|found| !found.picks.is_empty()));
        self.pass(covered);
        Ok(())
    }

    /// Takes one step: reads some runs, plans a part, or lists some parts.
    fn read_store(&mut self, window: Window) -> Result<()> {
        let plan = self.plan;
        let is_forward = self.order == Order::OldestFirst;
        let stored = self.stored.get_or_insert_with(|| Stored {
            unlisted: Job::part_numbers(&window),
            window,
            parts: VecDeque::new(),
            runs: VecDeque::new(),
            parts_at_once: LISTED_PARTS_MIN,
            runs_at_once: 1,
        });
        if !stored.runs.is_empty() {
            let mut bytes = 0;
            let bytes_max = self.ahead_bytes_max.min(plan.job.spare_bytes() as u64);
            let fits = |run: &&Candidate| {
                bytes += run.raw_bytes;
                bytes <= bytes_max
            };
            let count = stored
                .runs
                .iter()
                .take(stored.runs_at_once.min(self.runs_left))
                .take_while(fits)
                .count()
                .max(1);
            let runs: Vec<Candidate> = stored.runs.drain(..count).collect();
            stored.runs_at_once = stored.runs_at_once.max(2 * count);
            self.runs_left -= count;
            let order = self.order;
            let events_max = self.events_max;
            let unread = self.window.clone();
            // A large run for which there is no room is given a piece at a time, and read again for each.
            let is_too_large = count == 1 && runs[0].raw_bytes > bytes_max.max(Run::TEXT_BYTES_FULL as u64);
            let has_more = AtomicBool::new(false);
            let read = plan.read_events(&runs, |candidate, stored| {
                let (batch, picks) = plan.open(candidate, stored, |events, picks| {
                    picks.retain(|&pick| unread.contains(&events[pick as usize].stamp));
                    let piece_len = match is_too_large {
                        true => (bytes_max.max(PIECE_BYTES_MIN) * events.len() as u64)
                            .div_ceil(candidate.raw_bytes),
                        false => u64::MAX,
                    };
                    has_more.fetch_or(piece_len < picks.len().min(events_max) as u64, Ordering::Relaxed);
                    keep_first(picks, order, piece_len.min(events_max as u64) as usize);
                })?;
                (!picks.is_empty()).then(|| Found::keep(batch, picks, &plan.job.memory)).transpose()
            })?;
            if has_more.into_inner() {
                stored.runs.push_front(runs[0].clone());
                self.runs_left += 1;
            }
            for found in read.into_iter().flatten() {
                let stamp = |place: usize| found.batch.view(found.picks[place]).event.stamp;
                self.pass(stamp(0)..stamp(found.picks.len() - 1).plus(1));
                self.ready.push_back(found);
            }
        } else if let Some(planned) = stored.parts.pop_front() {
            let runs = plan.runs(&planned, false)?.into_iter().map(|(candidate, _)| candidate);
            stored.runs = if is_forward { runs.collect() } else { runs.rev().collect() };
        } else if !stored.unlisted.is_empty() {
            let parts =
                plan.job.parts(self.lane, stored.unlisted.clone(), self.order, stored.parts_at_once)?;
            let last = parts.last().filter(|_| parts.len() == stored.parts_at_once);
            let listed = stored.unlisted.start..last.map_or(stored.unlisted.end, |last| last.number + 1);
            let is_missing = |(number, last): (&u64, &Stamp)| {
                *last >= self.window.start && parts.iter().all(|part| part.number != *number)
            };
            if self.has_given && self.promised.range(listed).any(is_missing) {
                self.restarts_left = 0;
                return Err(logweir_store::Error::Gone.into());
            }
            // What expires before the first event is given leaves no hole.
            if let Some(first) = parts.first().filter(|_| !self.has_given) {
                self.promised = self.promised.split_off(&first.number);
            }
            match last {
                Some(last) if is_forward => stored.unlisted.start = last.number + 1,
                Some(last) => stored.unlisted.end = last.number,
                None => stored.unlisted = 0..0,
            }
            stored.parts_at_once = (stored.parts_at_once * 4).min(LISTED_PARTS_MAX);
            let mut planned = plan.parts(self.prepared, &stored.window, parts)?;
            if !is_forward {
                planned
                    .chunk_by_mut(|one, other| one.part.number == other.part.number)
                    .for_each(<[_]>::reverse);
            }
            stored.parts = planned.into();
        } else if let Some(done) = self.stored.take() {
            self.pass(done.window);
        }
        Ok(())
    }
}

/// Keeps the `count` picks that a scan in this order comes to first. They still ascend.
fn keep_first(picks: &mut Vec<u32>, order: Order, count: usize) {
    match order {
        Order::OldestFirst => picks.truncate(count),
        Order::NewestFirst => drop(picks.drain(..picks.len().saturating_sub(count))),
    }
}
