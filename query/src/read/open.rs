//! Reading the runs that a plan has left, and finding the wanted events in them.

use logweir_model::Event;
use logweir_store::Error::Corrupt;
use logweir_store::damage::LostRun;
use logweir_store::{Form, Packing, StoredRun};

use super::{Batch, Candidate, Columns, Plan, Planned};
use crate::{Error, Result};

impl Plan<'_> {
    /// Reads runs on all cores, and gives what `work` makes of each, in the order of `candidates`. If a run proves
    /// damaged, `work` gets what is left of it, with gap notices.
    pub fn read<R: Send>(
        self,
        candidates: &[Candidate],
        form: Form,
        work: impl Fn(&Candidate, StoredRun) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        self.job.read(candidates, form, |candidate, stored| {
            let (cause, rest) = match stored {
                StoredRun::Damaged { cause, rest } => (cause, rest),
                stored => match work(candidate, stored) {
                    Err(Error::Store(Corrupt(cause))) => (cause, None),
                    done => return done,
                },
            };
            let Planned { part, prepared, window, .. } = &*candidate.planned;
            let lost = LostRun::new(self.job.events, part, candidate.number, cause, rest)?;
            self.job.damage.add_run(candidate.number, lost.damage());
            let run = lost.with_notices(&prepared.log.name, window.start, self.selection.times.since_us);
            work(candidate, StoredRun::Plain(run))
        })
    }

    /// Like [`Plan::read`], for those who give the events. It may leave out runs that have none that is wanted.
    pub fn read_events<R: Send>(
        self,
        candidates: &[Candidate],
        work: impl Fn(&Candidate, StoredRun) -> Result<R> + Sync,
    ) -> Result<Vec<R>> {
        // Rows take a hundred times as long to read as the block beside them.
        let is_in_rows = |candidate: &&Candidate| {
            candidate.planned.part.packing == Packing::Rows && candidate.planned.trusted
        };
        if self.selection.query.terms.is_empty() || !candidates.iter().any(|candidate| is_in_rows(&candidate))
        {
            return self.read(candidates, Form::AsKept, work);
        }
        let in_rows = Vec::from_iter(candidates.iter().filter(is_in_rows).cloned());
        let mut has_wanted = self
            .read(&in_rows, Form::Block, |candidate, stored| {
                Columns::of(self, candidate, &stored)?
                    .map_or(Ok(true), |columns| Ok(!columns.picks()?.is_empty()))
            })?
            .into_iter();
        let left =
            candidates.iter().filter(|candidate| !is_in_rows(candidate) || has_wanted.next() == Some(true));
        self.read(&Vec::from_iter(left.cloned()), Form::AsKept, work)
    }

    /// The wanted events of a run, as their reader may see them. `narrow` may take some out by their records, which
    /// spares writing out their text.
    pub fn open(
        self,
        candidate: &Candidate,
        stored: StoredRun,
        narrow: impl FnOnce(&[Event], &mut Vec<u32>),
    ) -> Result<(Batch, Vec<u32>)> {
        let planned = &*candidate.planned;
        let Some(columns) = Columns::of(self, candidate, &stored)? else {
            let (batch, mut picks) = self.open_whole(candidate, stored)?;
            narrow(&batch.run.events, &mut picks);
            return Ok((batch, picks));
        };
        let shortlist = columns.shortlist()?;
        let mut picks = shortlist.picks;
        if shortlist.doubtful.is_empty() && !picks.is_empty() {
            narrow(columns.block.events()?, &mut picks);
            picks.sort_unstable();
            return Ok((columns.batch(&picks)?, (0..picks.len() as u32).collect()));
        }
        let batch = columns.batch(&picks)?;
        let mut picks = self.pick(planned, &batch);
        narrow(&batch.run.events, &mut picks);
        Ok((batch, picks))
    }

    pub(super) fn pick(self, planned: &Planned, batch: &Batch) -> Vec<u32> {
        self.selection.pick(batch, &planned.window, &self.job.scope.labels)
    }

    /// All of a run as its reader may see it, and the events that are wanted.
    pub fn open_whole(self, candidate: &Candidate, stored: StoredRun) -> Result<(Batch, Vec<u32>)> {
        let planned = &candidate.planned;
        let mut batch = Batch::as_stored(
            planned.part.lane,
            &planned.prepared,
            stored.decode()?,
            &planned.part.masked(),
            planned.trusted,
        )?;
        self.job.usage.read_whole(&planned.part, candidate.number, batch.run.events.len());
        let Some(separated) = batch.separated() else {
            let picks = self.pick(planned, &batch);
            return Ok((batch, picks));
        };
        let picks = self.pick(planned, &separated);
        if !self.selection.in_file_order {
            return Ok((separated, picks));
        }
        batch.keep_lines_of(&separated, &picks);
        let start = batch.run.events.partition_point(|event| event.stamp < planned.window.start);
        let picks = (start as u32..batch.run.events.len() as u32).collect();
        Ok((batch, picks))
    }
}
