//! How far each lane of a tail can be read, and what is wrong with those that cannot.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use logweir_model::{Head, Lane, MasterId, Order, Stamp};

use super::Recent;
use crate::limits::{EXACT_CURSOR_LOGS_MAX, LIST_AGAIN_MS, LISTED_PARTS_MIN, RETRY_MS};
use crate::read::{Job, LaneScan, Plan, PreparedLog, Window};
use crate::{Engine, Error, Result};

/// A lane whose stamps are further ahead of its master's floor was stamped by a wrong clock, and is not held to it.
const AHEAD_MS_MAX: u64 = 60_000;

pub struct LaneState {
    prepared: Arc<PreparedLog>,
    /// Nothing before this can still appear.
    pub end: Stamp,
    /// Where the feed starts, if the master answers.
    feed_start: Option<Stamp>,
    is_sealed: bool,
    pub recent: Arc<Recent>,
    /// The store is not asked about this lane before then.
    retry_ms: u64,
    /// Why it is not up to date.
    pub trouble: Option<String>,
}

#[derive(Default)]
pub struct Lanes {
    pub all: BTreeMap<Lane, LaneState>,
    /// The lanes that have stored events, once the store has said. Their masters may be gone for good.
    stored: Option<BTreeSet<Lane>>,
    list_again_ms: u64,
    /// Why the store has not said.
    pub unlisted: Option<Error>,
    /// Why the backlog is short.
    pub missed: Vec<String>,
    /// In a tail of many logs, the lanes of these masters are read only up to here, where they are complete. So each
    /// gives its events in the order of their stamps, and one cut in the cursor stands for all its lanes.
    pub floors_ms: BTreeMap<MasterId, u64>,
}

pub fn store_trouble(error: &Error) -> String {
    match error {
        Error::Master(message) => message.clone(),
        Error::Limit(message) => format!("lines are delayed: {message}"),
        error => format!("older lines cannot be read now: {error}"),
    }
}

impl Lanes {
    pub fn refresh(&mut self, engine: &Engine, job: &Job<'_>) {
        let now_ms = job.scope.now_ms;
        if self.stored.is_none() && now_ms >= self.list_again_ms {
            let listed = job.stored_lanes().map(|lanes| lanes.into_iter().map(|(lane, _)| lane).collect());
            self.unlisted = listed.as_ref().err().cloned();
            self.stored = listed.ok();
            self.list_again_ms = now_ms + LIST_AGAIN_MS;
        }
        let logs = Vec::from_iter(job.prepared_logs.iter().map(|prepared| prepared.log.id));
        let mut heads = BTreeMap::new();
        self.floors_ms.clear();
        for feed in job.scope.feeds.iter().filter(|_| !logs.is_empty()) {
            let answer = feed.heads(&logs).map_err(|error| Job::down(&**feed, &error));
            let floor_ms = answer.as_ref().ok().and_then(|answer| answer.floor_ms);
            self.floors_ms.extend(
                floor_ms.filter(|_| logs.len() > EXACT_CURSOR_LOGS_MAX).map(|ms| (feed.master(), ms)),
            );
            heads.insert(feed.master(), answer.map(|answer| answer.heads));
        }
        let mut known = std::mem::take(&mut self.all);
        for (place, prepared) in job.prepared_logs.iter().enumerate() {
            let log = prepared.log.id;
            let fed = job.scope.feeds.iter().map(|feed| Lane { log, master: feed.master() });
            let of_log = Lane { log, master: MasterId(0) }..=Lane { log, master: MasterId(u32::MAX) };
            let stored = self.stored.iter().flat_map(|stored| stored.range(of_log.clone())).copied();
            let retired = job.scope.retired.values().filter(|retired| retired.seal(log) > Stamp::MIN);
            let sealed = retired.map(|retired| Lane { log, master: retired.id });
            for lane in fed.chain(stored).chain(sealed).collect::<BTreeSet<_>>() {
                let mut state = known.remove(&lane).unwrap_or_else(|| LaneState {
                    prepared: prepared.clone(),
                    end: Stamp::MIN,
                    feed_start: None,
                    is_sealed: false,
                    recent: engine.recent(lane),
                    retry_ms: 0,
                    trouble: None,
                });
                state.prepared = prepared.clone();
                let head = heads
                    .get(&lane.master)
                    .map(|heads| heads.as_ref().map(|heads| heads[place]).map_err(String::clone));
                state.refresh(
                    job,
                    lane,
                    head,
                    self.stored.as_ref().is_some_and(|stored| stored.contains(&lane)),
                );
                if let Some(&floor_ms) = self.floors_ms.get(&lane.master)
                    && state.end.millis <= floor_ms + AHEAD_MS_MAX
                {
                    state.end = state.end.min(Stamp::at(floor_ms));
                }
                self.all.insert(lane, state);
            }
        }
    }

    pub fn troubles(&self) -> BTreeSet<String> {
        let of_lanes = self.all.values().filter_map(|state| state.trouble.clone());
        of_lanes.chain(self.unlisted.iter().map(store_trouble)).chain(self.missed.clone()).collect()
    }

    pub fn fail(&mut self, lane: Lane, error: &Error, now_ms: u64) {
        if let Some(state) = self.all.get_mut(&lane) {
            state.trouble = Some(store_trouble(error));
            state.retry_ms = now_ms + RETRY_MS;
        }
    }
}

impl LaneState {
    /// `head` is what the lane's master says, if there is such a master.
    fn refresh(
        &mut self,
        job: &Job<'_>,
        lane: Lane,
        head: Option<std::result::Result<Head, String>>,
        is_stored: bool,
    ) {
        let now_ms = job.scope.now_ms;
        self.recent.sweep(now_ms);
        // A master that was restored from a backup has no hourly files for what it stored.
        let head = head.filter(|head| !(is_stored && head.as_ref().is_ok_and(|head| head.end == Stamp::MIN)));
        let seal = job.scope.seal(lane);
        if seal < Stamp::MAX {
            // What was wrong with its master no longer matters.
            self.trouble.take_if(|_| !self.is_sealed);
            self.is_sealed = true;
            (self.end, self.feed_start) = (seal, None);
            self.trouble.take_if(|_| now_ms >= self.retry_ms);
        } else if let Some(Ok(head)) = head {
            self.end = head.end;
            self.feed_start = Some(head.start);
            self.trouble.take_if(|_| now_ms >= self.retry_ms);
        } else if self.feed_start.take().is_some() || now_ms >= self.retry_ms {
            let stored = self.stored_end(job, lane);
            self.trouble = head.and_then(|head| head.err()).or(stored.as_ref().err().map(store_trouble));
            self.end = stored.unwrap_or(Stamp::MIN);
            self.retry_ms = now_ms + RETRY_MS;
        }
    }

    /// The end of the unbroken stretch that the store has. Parts are stored side by side, so the lines after an
    /// unfinished one have to wait for their master.
    fn stored_end(&self, job: &Job<'_>, lane: Lane) -> Result<Stamp> {
        let numbers = Job::part_numbers(&(job.horizon(&self.prepared)..Stamp::MAX));
        let parts = job.parts(lane, numbers, Order::NewestFirst, LISTED_PARTS_MIN)?;
        let last = parts.iter().rfind(|part| !part.finished).or(parts.first());
        Ok(last.map_or(Stamp::MIN, |part| part.digest.last.plus(1)))
    }

    /// Whether a read has just failed, and is not to be tried again yet.
    pub fn is_resting(&self) -> bool {
        self.trouble.is_some() && (self.feed_start.is_some() || self.is_sealed)
    }

    pub fn prepared(&self) -> &PreparedLog {
        &self.prepared
    }

    pub fn scan<'a>(&'a self, plan: Plan<'a>, lane: Lane, window: Window, order: Order) -> LaneScan<'a> {
        let scan = LaneScan::new(plan, lane, &self.prepared, window.start..window.end.min(self.end), order);
        match plan.job.feed(lane.master).zip(self.feed_start) {
            Some((feed, start)) => scan.with_feed(feed, start),
            None => scan,
        }
    }
}
