//! One request's access to the store.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use logweir_model::{Feed, Lane, LogId, MasterId, Order, Stamp};
use logweir_store::damage::read_each;
use logweir_store::{Events, Form, Part, StoredRun};

use super::found_damage::FoundDamage;
use super::shapes::KnownShapes;
use super::usage::Usage;
use super::{Candidate, Cores, PreparedLog};
use crate::budget::Account;
use crate::engine::Shared;
use crate::fields::Place;
use crate::limits::{READ_BYTES_MAX, READ_RUNS_MAX};
use crate::range::TimeRange;
use crate::{Result, Scope};

/// No event's own time is later than its arrival by more than this.
const AHEAD_MS_MAX: u64 = 86_400_000;

pub struct Job<'a> {
    pub events: &'a dyn Events,
    pub cores: &'a Cores,
    pub scope: &'a Scope,
    pub prepared_logs: Vec<Arc<PreparedLog>>,
    /// The caller's share of the memory for reading.
    pub memory: Account,
    pub damage: FoundDamage<'a>,
    pub usage: Usage,
    pub(super) shapes: KnownShapes,
    shared: &'a Shared,
    lens_places: HashMap<LogId, usize>,
}

impl<'a> Job<'a> {
    pub(crate) fn new(shared: &'a Shared, scope: &'a Scope, prepared_logs: Vec<Arc<PreparedLog>>) -> Job<'a> {
        Job {
            events: &*shared.events,
            cores: &shared.cores,
            scope,
            memory: shared.memory.account(&scope.caller),
            damage: FoundDamage::new(&shared.on_damage),
            shared,
            lens_places: prepared_logs.iter().map(|prepared| prepared.log.id).zip(0..).collect(),
            prepared_logs,
            usage: Usage::default(),
            shapes: KnownShapes::default(),
        }
    }

    /// For reading that is no part of the answer, and so does not count in its `--explain`.
    pub fn aside(&self) -> Job<'a> {
        Job::new(self.shared, self.scope, self.prepared_logs.clone())
    }

    /// How much more this request may hold to be quicker. All that run may ask at the same moment.
    pub fn spare_bytes(&self) -> usize {
        self.memory.spare_bytes() / self.shared.queries.taken().max(4)
    }

    pub fn sort_files(&self) -> Account {
        self.shared.sort_files.account(&self.scope.caller)
    }

    pub fn place<'b>(&'b self, prepared: &'b PreparedLog) -> Place<'b> {
        Place { log: prepared, labels: &self.scope.labels }
    }

    pub fn prepared(&self, log: LogId) -> Option<&Arc<PreparedLog>> {
        self.lens_places.get(&log).map(|&place| &self.prepared_logs[place])
    }

    pub fn feed(&self, master: MasterId) -> Option<&'a dyn Feed> {
        self.scope.feeds.iter().find(|feed| feed.master() == master).map(|feed| &**feed)
    }

    /// The first stamp that is kept.
    pub fn horizon(&self, prepared: &PreparedLog) -> Stamp {
        Stamp::at(prepared.log.horizon_ms(self.scope.now_ms))
    }

    /// The first stamp that is kept and whose event can be within `times`.
    pub fn first_stamp(&self, prepared: &PreparedLog, times: TimeRange) -> Stamp {
        let since_ms = times.since_us.max(0) as u64 / 1000;
        self.horizon(prepared).max(Stamp::at(since_ms.saturating_sub(AHEAD_MS_MAX)))
    }

    pub fn stored_lanes(&self) -> Result<Vec<(Lane, &Arc<PreparedLog>)>> {
        let of_log = |prepared: &Arc<PreparedLog>| Ok(self.events.lanes(prepared.log.id)?);
        let masters = self.prepared_logs.iter().zip(self.cores.map(&self.prepared_logs, of_log)?);
        let lanes = masters.flat_map(|(prepared, masters)| {
            masters.into_iter().map(move |master| (Lane { log: prepared.log.id, master }, prepared))
        });
        Ok(lanes.collect())
    }

    /// The numbers of the parts that can hold these stamps.
    pub fn part_numbers(window: &Range<Stamp>) -> Range<u64> {
        window.start.millis - window.start.millis % Part::SPAN_MS_MAX..window.end.millis.saturating_add(1)
    }

    pub fn parts(&self, lane: Lane, numbers: Range<u64>, order: Order, limit: usize) -> Result<Vec<Part>> {
        self.scope.go_on()?;
        let seal = self.scope.seal(lane);
        let numbers = numbers.start..numbers.end.min(seal.millis + u64::from(seal.index > 0));
        let parts =
            if numbers.is_empty() { Vec::new() } else { self.events.parts(lane, numbers, order, limit)? };
        parts.iter().for_each(|part| self.usage.listed(part));
        Ok(parts)
    }

    /// Reads runs on all cores, and gives what `work` makes of each, in the order of `candidates`.
    pub(super) fn read<R: Send>(
        &self,
        candidates: &[Candidate],
        form: Form,
        work: impl Fn(&Candidate, StoredRun) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        let largest_bytes = candidates.iter().map(|candidate| candidate.raw_bytes).max().unwrap_or(0).max(1);
        let runs_max = (candidates.len() / (2 * self.cores.count))
            .min((READ_BYTES_MAX / largest_bytes) as usize)
            .clamp(1, READ_RUNS_MAX);
        let mut order: Vec<usize> = (0..candidates.len()).collect();
        let part_of = |index: &usize| Arc::as_ptr(&candidates[*index].planned);
        order.sort_by_key(|index| (part_of(index), candidates[*index].number));
        let of_parts = order.chunk_by(|one, other| part_of(one) == part_of(other));
        let tasks: Vec<&[usize]> = of_parts.flat_map(|indexes| indexes.chunks(runs_max)).collect();
        let results = self.cores.map(&tasks, |indexes| {
            self.scope.go_on()?;
            let part = &candidates[indexes[0]].planned.part;
            let numbers: Vec<u32> = indexes.iter().map(|&index| candidates[index].number).collect();
            let runs = read_each(self.events, part, &numbers, form)?;
            self.usage.fetched(part, &numbers);
            let work = |(&index, stored): (&usize, _)| {
                let _turn = self.cores.turn();
                self.scope.go_on()?;
                Ok((index, work(&candidates[index], stored)?))
            };
            indexes.iter().zip(runs).map(work).collect::<Result<Vec<_>>>()
        })?;
        let mut results: Vec<_> = results.into_iter().flatten().collect();
        results.sort_unstable_by_key(|(index, _)| *index);
        Ok(results.into_iter().map(|(_, result)| result).collect())
    }
}
