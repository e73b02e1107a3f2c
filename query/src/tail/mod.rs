//! Events in arrival order, from the store and then from the masters' hourly files.
//!
//! A tail is a [`Cursor`]. It passes an event only when that is written, and passes a stretch of a lane only when
//! all of it was read, so a failure delays lines and never drops them.

mod cursor;
mod lanes;
mod recent;
mod sender;

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use logweir_api::reading::TailRequest;
use logweir_api::{End, Explain, Live};
use logweir_model::{Event, Lane, MasterId, Order, Position, Stamp};

pub use recent::Recent;

use crate::budget::{Lease, Slot};
use crate::error::at_most;
use crate::language::Query;
use crate::limits::{HELD_BYTES_MAX, POLL_BYTES_MAX, POLL_BYTES_MIN, RESTARTS_MAX, TAIL_EVENTS_MAX};
use crate::range::{TimeRange, timestamp};
use crate::read::{Job, Merge, Plan, Selection, Stretch};
use crate::{Engine, Error, Result, Scope, TailSink};
use cursor::{Cursor, MasterPosition};
use lanes::Lanes;
use sender::Sender;

const EVENTS_DEFAULT: usize = 10;

/// What to do after a [`Tail::poll`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Polled {
    /// Flush, and poll again at once.
    More,
    /// All is sent. Flush, and poll when a log has news, or after a second.
    Idle,
    /// A tail that follows never says this.
    Done(End),
}

/// One reader's place in some logs.
pub struct Tail {
    engine: Engine,
    selection: Selection,
    all_fields: bool,
    lanes: Lanes,
    cursor: Cursor,
    /// The first events, found while looking for where to start.
    backlog: VecDeque<Stretch>,
    /// Where each lane goes on after the backlog.
    resume: BTreeMap<Lane, Stamp>,
    /// Where each lane ends, unless the tail follows.
    until: Option<BTreeMap<Lane, Stamp>>,
    /// The masters' floors at the start, where such a tail ends.
    first_floors_ms: BTreeMap<MasterId, u64>,
    /// For its [`End`]: whether there are older events, and the cursor if it is not the last one.
    more: bool,
    older: Option<Cursor>,
    explain: Explain,
    /// Those that the reader has been told, and that still hold.
    warnings: BTreeSet<String>,
    /// Warnings about the query, which the first poll gives.
    slips: Vec<String>,
    /// Polls in a row that met a part that was rewritten or removed.
    restarts: usize,
    /// For what the last two polls wrote, which a slow reader may not have taken yet.
    unsent: Lease,
    last_poll_bytes: usize,
    _slot: Slot,
}

impl Tail {
    pub(crate) fn new(engine: &Engine, job: &Job<'_>, request: &TailRequest, slot: Slot) -> Result<Tail> {
        let times = TimeRange::parse(&request.since, "", &request.tz, job.scope.now_ms)?;
        let selection = Selection::with_uncounted(Query::parse(&request.q, &job.memory)?, times);
        let is_paging = !request.before.is_empty();
        let count = request.n.or((times == TimeRange::ALL || is_paging).then_some(EVENTS_DEFAULT));
        at_most("n", count.unwrap_or(0), TAIL_EVENTS_MAX)?;
        if is_paging && (request.follow || !request.after.is_empty()) {
            return Err(Error::invalid(
                "before pages back through history; give it without after and follow",
            ));
        }
        let mut lanes = Lanes::default();
        lanes.refresh(engine, job);
        let mut ends: BTreeMap<_, _> = lanes.all.iter().map(|(&lane, state)| (lane, state.end)).collect();
        let parse = |text| Cursor::parse(text, lanes.all.keys().copied());
        let after = (!request.after.is_empty()).then(|| parse(&request.after)).transpose()?;
        if is_paging {
            let before = parse(&request.before)?.before_last();
            ends.iter_mut().for_each(|(&lane, end)| *end = before.next(lane).min(*end));
        }
        let mut tail = Tail {
            engine: engine.clone(),
            selection,
            all_fields: request.fields,
            first_floors_ms: lanes.floors_ms.clone(),
            lanes,
            cursor: after.clone().unwrap_or_default(),
            backlog: VecDeque::new(),
            resume: BTreeMap::new(),
            until: (!request.follow).then(|| ends.clone()),
            more: false,
            older: None,
            explain: Explain::default(),
            warnings: BTreeSet::new(),
            slips: Vec::new(),
            restarts: 0,
            unsent: job.memory.empty_lease(),
            last_poll_bytes: 0,
            _slot: slot,
        };
        // Any other cursor names one event, and says nothing of what its reader has seen of other lanes.
        if !request.after.starts_with('t') {
            tail.step_back_to_seals(job.scope);
        }
        if after.is_none() {
            match count {
                Some(count) => tail.look_back(job, ends, count)?,
                None => tail.start_at_times(job),
            }
            tail.older = is_paging.then(|| tail.cursor.clone());
        }
        // A reader that comes back, or pages back, has been told.
        if !is_paging && (after.is_none() || !request.follow) {
            tail.slips = job.slips_of_tail(&tail.selection.query)?;
        }
        tail.lanes.missed.extend(job.damage_warnings());
        tail.explain = job.usage.explain();
        Ok(tail)
    }

    /// Puts the cursor before every event that can be within the selection's times.
    fn start_at_times(&mut self, job: &Job<'_>) {
        let times = self.selection.times;
        let start = |(&lane, state): (&Lane, &lanes::LaneState)| {
            (lane, job.first_stamp(state.prepared(), times).min(state.end))
        };
        self.cursor.next = self.lanes.all.iter().map(start).collect();
        self.cursor.seen_ms = job.scope.now_ms;
        self.lanes.missed.extend(job.size_warning(times.since_us).into_iter().chain(job.table_warning()));
    }

    /// Puts the cursor `count` wanted events before `ends`, and keeps as many of those as memory allows.
    fn look_back(&mut self, job: &Job<'_>, ends: BTreeMap<Lane, Stamp>, count: usize) -> Result<()> {
        let plan = Plan { job, selection: &self.selection };
        let scans = self.lanes.all.iter().map(|(&lane, state)| {
            let mut scan = state.scan(plan, lane, Stamp::MIN..ends[&lane], Order::NewestFirst);
            scan.events_max = count + 1;
            scan
        });
        let mut merge = Merge::new(scans.collect());
        let mut left = count;
        let mut bytes = 0;
        let mut failures = Vec::new();
        let mut oldest = None;
        self.cursor.next = ends.clone();
        self.resume = ends;
        self.cursor.seen_ms = job.scope.now_ms;
        // A reader that follows is never told whether there is more.
        while !self.more && (left > 0 || self.until.is_some()) {
            let mut stretch = match merge.next_or_failure() {
                Ok(Some(stretch)) => stretch,
                Ok(None) => break,
                Err((_, error @ (Error::Cancelled | Error::Limit(_)))) => return Err(error),
                Err(failure) => {
                    failures.push(failure);
                    continue;
                }
            };
            self.more = stretch.picks.len() > left;
            stretch.picks.drain(..stretch.picks.len().saturating_sub(left));
            let Some(first) = first_of(&stretch) else { break };
            left -= stretch.picks.len();
            bytes += weight(&stretch);
            self.cursor.next.insert(first.lane, first.stamp);
            self.cursor.seen_ms = first.stamp.millis;
            oldest = Some(first);
            self.backlog.push_front(stretch);
            while bytes > HELD_BYTES_MAX.min(job.spare_bytes())
                && let Some(newest) = self.backlog.pop_back()
            {
                bytes -= weight(&newest);
                self.resume.extend(first_of(&newest).map(|first| (first.lane, first.stamp)));
            }
        }
        drop(merge);
        let failure = failures.first().map(|(_, error)| error).or(self.lanes.unlisted.as_ref());
        if let Some(error) = failure.filter(|_| left == count && count > 0 && self.until.is_some()) {
            return Err(error.clone());
        }
        self.more |= !failures.is_empty();
        self.lanes.missed.extend(failures.iter().map(|(_, error)| lanes::store_trouble(error)));
        let since_us = if left > 0 { i64::MIN } else { self.cursor.seen_ms as i64 * 1000 };
        self.lanes.missed.extend(job.size_warning(since_us).into_iter().chain(job.table_warning()));

        // In a page of history that has no event, the lanes end wherever the reader's cursor said.
        let floors_ms = &self.lanes.floors_ms;
        let cut = |(&master, &floor_ms): (&MasterId, &u64)| {
            (
                master,
                oldest.map_or(MasterPosition::at(floor_ms), |oldest| {
                    MasterPosition::before(oldest, master).min(MasterPosition::at(floor_ms))
                }),
            )
        };
        let is_at_cut = |(&lane, state): (&Lane, &lanes::LaneState)| {
            let is_held =
                floors_ms.get(&lane.master).is_some_and(|&floor_ms| state.end <= Stamp::at(floor_ms));
            (lane, is_held && (oldest.is_some() || self.resume[&lane] == state.end))
        };
        self.cursor.set_cuts(floors_ms.iter().map(cut).collect(), self.lanes.all.iter().map(is_at_cut));
        Ok(())
    }

    /// Gives a few megabytes at most, and never waits for new events. Give it a fresh scope each time, so that
    /// new masks, logs and masters apply, and an empty sink.
    ///
    /// Poll only when the reader has taken all but the last poll's events. After [`Error::Limit`], drop this one's.
    pub fn poll(&mut self, scope: &Scope, sink: &mut dyn TailSink) -> Result<Polled> {
        let engine = self.engine.clone();
        let job = engine.job(scope)?;
        self.lanes.refresh(&engine, &job);
        self.cursor.set_ordered(|master| self.lanes.floors_ms.contains_key(&master));
        sink.warnings(std::mem::take(&mut self.slips))?;
        sink.warnings(self.step_back_to_seals(scope))?;
        self.warn(sink)?;
        let bytes_max = (job.memory.spare_bytes() / 32).clamp(POLL_BYTES_MIN, POLL_BYTES_MAX);
        let mut sender = Sender::new(sink, self.all_fields, bytes_max);
        let is_caught_up = self.send_backlog(&job, &mut sender)? && self.send_new(&job, &mut sender)?;
        self.warn(sink)?;
        sink.warnings(job.damage_warnings())?;
        self.unsent.resize(self.last_poll_bytes + sink.bytes())?;
        self.last_poll_bytes = sink.bytes();
        self.explain.add(job.usage.explain());
        Ok(match (is_caught_up, &self.until) {
            (false, _) => Polled::More,
            (true, None) => Polled::Idle,
            (true, Some(_)) => {
                let cursor = self.older.as_ref().unwrap_or(&self.cursor).to_string();
                Polled::Done(End {
                    more: self.more,
                    cursor: Some(cursor),
                    explain: Some(self.explain),
                    ..End::default()
                })
            }
        })
    }

    /// Where the reader is, also while no event matches. It holds once a poll has said [`Polled::Idle`].
    pub fn live(&self) -> Live {
        Live { cursor: self.cursor.to_string() }
    }

    /// Takes the cursor out of what no longer counts, and gives the warnings for that.
    fn step_back_to_seals(&mut self, scope: &Scope) -> Vec<String> {
        if scope.retired.is_empty() {
            return Vec::new();
        }
        let mut passed = BTreeMap::new();
        for (lane, next) in self.cursor.next.clone() {
            let Some(retired) = scope.retired_master(lane).filter(|retired| next > retired.seal(lane.log))
            else {
                continue;
            };
            let seal = retired.seal(lane.log);
            self.cursor.next.insert(lane, seal);
            self.cursor.except(lane);
            self.cursor.last.take_if(|last| *last == lane);
            let since_ms = passed.entry(&retired.address).or_insert(seal.millis);
            *since_ms = seal.millis.min(*since_ms);
        }
        let warning = |(address, since_ms): (&String, u64)| {
            let since = (since_ms > 0).then(|| format!(" since {:.0}", timestamp(since_ms as i64 * 1000)));
            format!(
                "master {address} has failed over; the lines that it took{} were not stored, and come again",
                since.unwrap_or_default()
            )
        };
        passed.into_iter().map(warning).collect()
    }

    fn warn(&mut self, sink: &mut dyn TailSink) -> Result<()> {
        let troubles = self.lanes.troubles();
        sink.warnings(troubles.difference(&self.warnings).cloned().collect())?;
        self.warnings = troubles;
        Ok(())
    }

    /// Says whether it is all sent.
    fn send_backlog(&mut self, job: &Job<'_>, sender: &mut Sender<'_>) -> Result<bool> {
        while let Some(stretch) = self.backlog.front_mut() {
            if job.prepared(stretch.batch.lane.log).is_some()
                && !sender.send(&mut self.cursor, stretch, true)?
            {
                return Ok(false);
            }
            self.backlog.pop_front();
        }
        if !self.resume.is_empty() {
            self.cursor.next.append(&mut self.resume);
            self.cursor.last = None;
        }
        Ok(true)
    }

    /// Says whether all is sent that can be.
    fn send_new(&mut self, job: &Job<'_>, sender: &mut Sender<'_>) -> Result<bool> {
        let plan = Plan { job, selection: &self.selection };
        let now_ms = job.scope.now_ms;
        let mut scans = Vec::new();
        let mut ends = BTreeMap::new();
        for (&lane, state) in &self.lanes.all {
            let is_ahead = self
                .lanes
                .floors_ms
                .get(&lane.master)
                .is_some_and(|&floor_ms| state.end > Stamp::at(floor_ms));
            if state.is_resting() || is_ahead {
                self.cursor.except(lane);
            }
            let until = self.until.as_ref().map(|until| until.get(&lane).copied().unwrap_or_default());
            let end = until.map_or(state.end, |until| until.min(state.end));
            if state.is_resting() || self.cursor.next(lane) >= end {
                continue;
            }
            let horizon = job.horizon(state.prepared());
            if self.cursor.next(lane).millis.max(self.cursor.seen_ms) < horizon.millis {
                sender.send_expired(&mut self.cursor, lane, state.prepared(), horizon)?;
            }
            let mut scan = state.scan(plan, lane, self.cursor.next(lane)..end, Order::OldestFirst);
            // A part that goes may have expired, which only the next poll's scope can tell.
            scan.restarts_left = 0;
            scan.ahead_bytes_max = sender.bytes_max as u64 / 2;
            scan.recent = until.is_none().then_some(&*state.recent);
            scans.push(scan);
            ends.insert(lane, end);
        }
        let mut merge = Merge::new(scans);
        let mut failures = Vec::new();
        let is_whole = self.lanes.all.values().all(|state| state.trouble.is_none());
        let is_caught_up = loop {
            match merge.next_or_failure() {
                // What is left of a stretch is read again by the next poll.
                Ok(Some(mut stretch)) => {
                    if !sender.send(&mut self.cursor, &mut stretch, is_whole && failures.is_empty())? {
                        break false;
                    }
                }
                Ok(None) => break true,
                Err((_, error)) if error.is_gone() && self.restarts < RESTARTS_MAX => {
                    self.restarts += 1;
                    return Ok(false);
                }
                Err((_, error)) if self.until.is_some() || matches!(error, Error::Cancelled) => {
                    return Err(error);
                }
                Err((lane, error)) => {
                    self.cursor.except(lane);
                    failures.push((lane, error));
                }
            }
        };
        drop(merge);
        self.restarts = 0;
        for (lane, error) in &failures {
            self.lanes.fail(*lane, error, now_ms);
            ends.remove(lane);
        }
        if is_caught_up {
            self.cursor.next.append(&mut ends);
            self.cursor.last = None;
            if is_whole && failures.is_empty() && self.older.is_none() {
                self.cursor.seen_ms = now_ms;
            }
            self.cut_at_floors();
        }
        Ok(is_caught_up)
    }

    /// For a tail that has caught up.
    fn cut_at_floors(&mut self) {
        let floors_ms = if self.until.is_some() { &self.first_floors_ms } else { &self.lanes.floors_ms };
        if floors_ms.is_empty() {
            return;
        }
        let is_at_floor = |(&lane, state): (&Lane, &lanes::LaneState)| {
            let is_at = |&floor_ms: &u64| {
                (state.end.min(Stamp::at(floor_ms))..=Stamp::at(floor_ms)).contains(&self.cursor.next(lane))
            };
            (lane, floors_ms.get(&lane.master).is_some_and(is_at))
        };
        let lanes = Vec::from_iter(self.lanes.all.iter().map(is_at_floor));
        let cuts = floors_ms.iter().map(|(&master, &floor_ms)| (master, MasterPosition::at(floor_ms)));
        self.cursor.set_cuts(cuts.collect(), lanes.into_iter());
    }
}

fn first_of(stretch: &Stretch) -> Option<Position> {
    stretch.picks.first().map(|&pick| stretch.batch.view(pick).position())
}

/// Its share of the memory of its batch, at least half of which is wanted.
fn weight(stretch: &Stretch) -> usize {
    stretch.picks.iter().map(|&pick| 2 * (stretch.batch.view(pick).bytes.len() + size_of::<Event>())).sum()
}
