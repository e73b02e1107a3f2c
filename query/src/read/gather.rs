//! Goes through all the wanted events on all cores, in no order, for those who sum them up.

use std::sync::Arc;
use std::time::{Duration, Instant};

use logweir_store::{Digest, Form};
use parking_lot::Mutex;

use super::{Opened, Plan, Planned};
use crate::Result;
use crate::budget::Lease;
use crate::limits::RESTARTS_MAX;

/// After this long, each part's summary is asked for again before the part is read. A part that is merged keeps its old
/// runs for some seconds more, so a long read need not start again.
const LISTING_FRESH: Duration = Duration::from_secs(1);

pub trait Gatherer: Sync {
    /// What one thread has gathered.
    type Sum: Default + Send;

    /// After an error it must have added nothing, since what is left of a damaged run comes again.
    fn add_run(&self, run: &Opened<'_>, sum: &mut Self::Sum) -> Result<()>;

    fn bytes(sum: &Self::Sum) -> usize;

    /// Refuses a sum that is too large. `all_bytes` is the size of all threads' sums.
    fn check(&self, _sum: &Self::Sum, _all_bytes: usize) -> Result<()> {
        Ok(())
    }

    /// Whether the part's descriptors are worth reading for [`Gatherer::add_digest`].
    fn may_add_digests(&self, _plan: Plan<'_>, _planned: &Planned) -> bool {
        false
    }

    /// Adds the wanted events of a part or a run from its statistics if it can, and says whether it did.
    fn add_digest(
        &self,
        _plan: Plan<'_>,
        _planned: &Planned,
        _digest: &Digest,
        _sum: &mut Self::Sum,
    ) -> bool {
        false
    }
}

pub struct Gathered<T> {
    pub sums: Vec<T>,
    /// Some part that may match has a gap notice.
    pub has_gaps: bool,
    /// For the sums.
    pub memory: Lease,
}

/// A sum for each thread at work, so that they are merged once, at the end.
struct Sums<'a, G: Gatherer> {
    gatherer: &'a G,
    /// Those that are not in use, and the memory of all.
    idle: Mutex<(Vec<G::Sum>, Lease)>,
}

impl<G: Gatherer> Sums<'_, G> {
    fn add<T>(&self, add: impl FnOnce(&mut G::Sum) -> Result<T>) -> Result<T> {
        let mut sum = self.idle.lock().0.pop().unwrap_or_default();
        let before = G::bytes(&sum);
        // The sum goes back even after an error, since a run that is damaged does not end the read.
        let added = add(&mut sum);
        let (sums, memory) = &mut *self.idle.lock();
        let bytes = memory.bytes() + G::bytes(&sum) - before;
        self.gatherer.check(&sum, bytes)?;
        memory.resize(bytes)?;
        sums.push(sum);
        added
    }
}

impl Plan<'_> {
    pub fn gather<G: Gatherer>(self, gatherer: &G) -> Result<Gathered<G::Sum>> {
        let mut restarts = 0;
        loop {
            match self.all_parts().and_then(|parts| self.gather_parts(parts, gatherer)) {
                Err(error) if error.is_gone() && restarts < RESTARTS_MAX => restarts += 1,
                gathered => return gathered,
            }
        }
    }

    fn gather_parts<G: Gatherer>(
        self,
        mut parts: Vec<Arc<Planned>>,
        gatherer: &G,
    ) -> Result<Gathered<G::Sum>> {
        let job = self.job;
        let listed = Instant::now();
        let has_gaps = parts.iter().any(|planned| planned.part.digest.gaps > 0);
        let sums = Sums { gatherer, idle: Mutex::new((Vec::new(), job.memory.empty_lease())) };
        sums.add(|sum| {
            parts.retain(|planned| {
                let is_added = gatherer.add_digest(self, planned, &planned.part.digest, sum);
                if is_added {
                    job.usage.counted_whole(&planned.part);
                }
                !is_added
            });
            Ok(())
        })?;
        // Oldest first: those are the next to expire, and a part that goes before it is read restarts the read.
        parts.sort_by_key(|planned| planned.part.number);
        // A few parts at a time, to bound the descriptors that are held.
        for parts in parts.chunks(4 * job.cores.count) {
            let unadded = job.cores.map(parts, |planned| {
                let planned = match listed.elapsed() < LISTING_FRESH {
                    true => Some(planned.clone()),
                    false => self.renewed(planned)?,
                };
                let Some(planned) = &planned else { return Ok(Vec::new()) };
                let runs = self.runs(planned, gatherer.may_add_digests(self, planned))?;
                sums.add(|sum| {
                    let mut left = Vec::new();
                    for (run, digest) in runs {
                        match digest.filter(|digest| gatherer.add_digest(self, planned, digest, sum)) {
                            Some(added) => job.usage.counted_block(&planned.part, added.count),
                            None => left.push(run),
                        }
                    }
                    Ok(left)
                })
            })?;
            self.read(&unadded.concat(), Form::Block, |run, stored| {
                self.with_opened(run, stored, |opened| sums.add(|sum| gatherer.add_run(opened, sum)))
            })?;
        }
        let (sums, memory) = sums.idle.into_inner();
        Ok(Gathered { sums, has_gaps, memory })
    }
}
