//! Which parts and runs a selection has to read. Ruling one out never changes an answer.

use std::collections::BTreeMap;
use std::sync::Arc;

use logweir_model::{Order, Stamp};
use logweir_store::Error::Corrupt;
use logweir_store::damage::Damage;
use logweir_store::{Digest, Part};

use super::{Job, PreparedLog, Selection, Window, probe};
use crate::budget::Lease;
use crate::language::{Kind, Verdict};
use crate::limits::LANE_PARTS_MAX;
use crate::{Error, Result};

#[derive(Clone, Copy)]
pub struct Plan<'a> {
    pub job: &'a Job<'a>,
    pub selection: &'a Selection,
}

/// A part that its summary does not rule out.
pub struct Planned {
    pub part: Part,
    pub prepared: Arc<PreparedLog>,
    pub trusted: bool,
    /// It ends where the summary did, though the open run may have grown since.
    pub window: Window,
    /// For the terms that were looked up, the runs that may match.
    pub indexed: BTreeMap<usize, Vec<u32>>,
    _memory: Lease,
}

/// About what a summary takes in memory, without its minutes.
fn summary_bytes(Part { digest, .. }: &Part) -> usize {
    let origins =
        digest.origins.iter().flatten().map(|(origin, _)| 80 + origin.agent.len() + origin.path.len());
    1024 + origins.sum::<usize>() + digest.tallies.values().map(|tally| 400 + 64 * tally.len()).sum::<usize>()
}

/// A run that has to be read.
#[derive(Clone)]
pub struct Candidate {
    pub planned: Arc<Planned>,
    pub number: u32,
    pub raw_bytes: u64,
}

fn undescribed(
    planned: &Arc<Planned>,
    runs: impl IntoIterator<Item = u32>,
) -> Vec<(Candidate, Option<Digest>)> {
    let raw_bytes = planned.part.digest.raw_bytes / u64::from(planned.part.runs.max(1));
    runs.into_iter().map(|number| (Candidate { planned: planned.clone(), number, raw_bytes }, None)).collect()
}

impl Plan<'_> {
    /// The parts of all the job's logs.
    pub fn all_parts(self) -> Result<Vec<Arc<Planned>>> {
        let lanes = self.job.cores.map(&self.job.stored_lanes()?, |&(lane, prepared)| {
            let window =
                self.selection.narrowed(&(self.job.first_stamp(prepared, self.selection.times)..Stamp::MAX));
            let list = |limit| self.job.parts(lane, Job::part_numbers(&window), Order::NewestFirst, limit);
            // Alerts ask for the last few seconds again and again, and a busy log has many parts in an hour.
            let newest = self.selection.query.arrived.as_ref().map(|_| list(2)).transpose()?;
            let reach_start =
                |parts: &Vec<Part>| parts.get(1).is_none_or(|part| part.number < window.start.millis);
            let parts = newest.filter(reach_start).map_or_else(|| list(LANE_PARTS_MAX), Ok)?;
            self.parts(prepared, &window, parts)
        })?;
        Ok(lanes.into_iter().flatten().collect())
    }

    /// Those of a lane's `parts` that may hold a wanted event, in the same order.
    pub fn parts(
        self,
        prepared: &Arc<PreparedLog>,
        window: &Window,
        parts: Vec<Part>,
    ) -> Result<Vec<Arc<Planned>>> {
        let mut planned = Vec::new();
        for part in parts {
            let trusted = prepared.trusts(&part);
            let part = Part { minutes: Vec::new(), ..part };
            let sealed = window.start..window.end.min(self.job.scope.seal(part.lane));
            for window in self.selection.stretches(&part, &sealed) {
                if self.selection.may_want(&part.digest, &window, self.job.place(prepared), trusted) {
                    let _memory = self.job.memory.claim(summary_bytes(&part))?;
                    let (part, prepared) = (Part { imported: Vec::new(), ..part.clone() }, prepared.clone());
                    planned.push(Planned {
                        part,
                        prepared,
                        trusted,
                        window,
                        indexed: BTreeMap::new(),
                        _memory,
                    });
                }
            }
        }
        probe::look_up(self.job, &self.selection.query, &mut planned)?;
        Ok(planned.into_iter().map(Arc::new).collect())
    }

    /// The part as it is published now: it may have been merged since it was listed. `None` if that rules it out.
    pub fn renewed(self, planned: &Arc<Planned>) -> Result<Option<Arc<Planned>>> {
        let Planned { part, prepared, window, .. } = &**planned;
        match self.job.events.part(part.lane, part.number)?.filter(|now| now.edition != part.edition) {
            None => Ok(Some(planned.clone())),
            Some(now) => Ok(self.parts(prepared, window, vec![now])?.pop()),
        }
    }

    /// The part's runs that may hold a wanted event, ascending. Each comes with its digest if `described`, or if
    /// that was needed anyway. If what would rule runs out is damaged, all are given, without digests.
    pub fn runs(self, planned: &Arc<Planned>, described: bool) -> Result<Vec<(Candidate, Option<Digest>)>> {
        match self.chosen_runs(planned, described) {
            Err(Error::Store(Corrupt(cause))) => {
                self.job.damage.add(Damage::to_lookups(&planned.part, cause));
                Ok(undescribed(planned, 0..planned.part.runs))
            }
            runs => runs,
        }
    }

    fn chosen_runs(
        self,
        planned: &Arc<Planned>,
        described: bool,
    ) -> Result<Vec<(Candidate, Option<Digest>)>> {
        let Plan { job, selection } = self;
        let query = &selection.query;
        let part = &planned.part;
        let place = job.place(&planned.prepared);
        let has_uncounted = selection.may_want_uncounted(&part.digest, place);
        let is_cut = selection.covers(&part.digest, &planned.window, planned.trusted) != Verdict::All;
        let has_statistics =
            query.terms.iter().any(|term| matches!(term.kind, Kind::Origin(..) | Kind::Field { .. }));
        let matches_whole = query.of_digest(place, &part.digest, planned.trusted) == Verdict::All;

        // A descriptor costs more than a look at a filter, so it comes last unless it is likely to save looks.
        let mut runs = probe::by_index(query, planned);
        let mut digests = None;
        if is_cut || (has_uncounted && !matches_whole) {
            let all = Vec::from_iter(0..part.runs);
            let described = self.describe(planned, if has_uncounted { &all } else { &runs })?;
            runs.retain(|run| described.contains_key(run));
            digests = Some(described);
        }
        if !matches_whole {
            runs = probe::by_filters(job, query, planned, runs)?;
        }
        if digests.is_none() && (described || (has_statistics && !matches_whole)) {
            digests = Some(self.describe(planned, &runs)?);
        }
        let candidate = |number, raw_bytes| Candidate { planned: planned.clone(), number, raw_bytes };
        let Some(digests) = digests else { return Ok(undescribed(planned, runs)) };
        let is_left = |(number, digest): &(u32, Digest)| {
            runs.binary_search(number).is_ok() || selection.may_want_uncounted(digest, place)
        };
        let left = digests.into_iter().filter(is_left);
        Ok(left.map(|(number, digest)| (candidate(number, digest.raw_bytes), Some(digest))).collect())
    }

    /// The digests that do not rule out their runs.
    fn describe(self, planned: &Planned, runs: &[u32]) -> Result<BTreeMap<u32, Digest>> {
        self.job.scope.go_on()?;
        let descriptors =
            if runs.is_empty() { Vec::new() } else { self.job.events.descriptors(&planned.part, runs)? };
        let place = self.job.place(&planned.prepared);
        let wanted =
            |digest: &Digest| self.selection.may_want(digest, &planned.window, place, planned.trusted);
        Ok(descriptors
            .into_iter()
            .filter(|run| wanted(&run.digest))
            .map(|run| (run.number, run.digest))
            .collect())
    }
}
