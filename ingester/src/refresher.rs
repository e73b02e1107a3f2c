//! Stores finished parts again in the background: those whose runs are small, those that another version of the parsers has
//! read, the first lines of files whose format has changed since, and those that reach past a retired master's seal.
//!
//! What is to be done is in the parts' own summaries, so a crash forgets nothing.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use logweir_catalog::Result;
use logweir_model::{Correction, Lane, LogId, RetiredMaster, fault};
use logweir_parsers::{format_name, reads_alike};
use logweir_store::{Digest, Error, Part, each_part};
use parking_lot::Mutex;

use crate::Rewrites;
use crate::packing::is_worth_merging;
use crate::rewrite::{Settings, needs_trimming};

const IDLE: Duration = Duration::from_millis(500);

/// The greatest is done first: corrections, and then the newest parts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Task {
    Refresh { number: u64, lane: Lane },
    Correct(Lane),
}

pub struct Refresher {
    pub(crate) rewrites: Arc<Rewrites>,
    tasks: Mutex<BTreeSet<Task>>,
    /// Corrections build on each other, so one caller applies them at a time.
    correcting: Mutex<()>,
}

impl Refresher {
    pub fn start(rewrites: Arc<Rewrites>) -> Arc<Refresher> {
        let refresher =
            Arc::new(Refresher { rewrites, tasks: Mutex::default(), correcting: Mutex::default() });
        let weak = Arc::downgrade(&refresher);
        std::thread::spawn(move || {
            while let Some(refresher) = weak.upgrade() {
                let started = Instant::now();
                let task = refresher.tasks.lock().pop_last();
                // The housekeeper notes a part again as long as it is due.
                if let Some(Err(error)) = task.map(|task| refresher.run(task)) {
                    tracing::warn!(%error, "cannot read a part again yet");
                }
                drop(refresher);
                // It takes half a core at most.
                std::thread::sleep(if task.is_some() { started.elapsed() } else { IDLE });
            }
        });
        refresher
    }

    /// Takes note of one of the parts that this master looks after, if it is due.
    pub(crate) fn note(&self, part: &Part) {
        if part.finished && !part.corrections.is_empty() {
            self.tasks.lock().insert(Task::Correct(part.lane));
        }
        if self.due_for(part).is_some() {
            self.tasks.lock().insert(Task::Refresh { number: part.number, lane: part.lane });
        }
    }

    fn run(&self, task: Task) -> Result<()> {
        match task {
            Task::Correct(lane) => self.correct(lane),
            Task::Refresh { number, lane } => {
                fault::point("refresh").map_err(|error| Error::Unavailable(error.to_string()))?;
                let part = self.rewrites.events.part(lane, number)?;
                part.iter().try_for_each(|part| {
                    self.due_for(part).map_or(Ok(()), |settings| self.rewrite(part, settings))
                })
            }
        }
    }

    /// Applies the corrections that the lane's finished parts hold.
    pub fn correct(&self, lane: Lane) -> Result<()> {
        let _correcting = self.correcting.lock();
        let events = &*self.rewrites.events;
        let mut holders = Vec::new();
        let mut is_finished = true;
        each_part(events, lane, 0, |part| -> Result<()> {
            is_finished &= part.finished;
            holders.extend((is_finished && !part.corrections.is_empty()).then_some(part));
            Ok(())
        })?;
        for holder in holders {
            let corrections = &holder.corrections;
            let since_ms =
                corrections.iter().map(|correction| correction.stamps.start.millis).min().unwrap_or_default();
            each_part(events, lane, since_ms.saturating_sub(Part::SPAN_MS_MAX), |part| {
                let is_due = part.number < holder.number
                    && corrections.iter().any(|each| may_apply(each, &part.digest));
                if is_due { self.rewrite(&part, Settings::Refresh(corrections)) } else { Ok(()) }
            })?;
            // Last, since its rewrite forgets them.
            self.rewrite(&holder, Settings::Refresh(corrections))?;
        }
        Ok(())
    }

    /// Takes out of a retired master's lane what lies past its seal.
    pub fn trim(&self, retired: &RetiredMaster, log: LogId) -> Result<()> {
        let (lane, seal) = (Lane { log, master: retired.id }, retired.seal(log));
        each_part(&*self.rewrites.events, lane, seal.millis.saturating_sub(Part::SPAN_MS_MAX), |part| {
            let due = self.due_for(&part).filter(|_| needs_trimming(&part, Some(seal)));
            due.map_or(Ok(()), |settings| self.rewrite(&part, settings))
        })
    }

    /// A refresh merges too.
    fn due_for(&self, part: &Part) -> Option<Settings<'static>> {
        let needs_trimming = needs_trimming(part, self.rewrites.catalog.view().seal(part.lane));
        match () {
            () if !part.finished && !needs_trimming => None,
            () if !part.has_present_parsers() => Some(Settings::Refresh(&[])),
            () => (needs_trimming || is_worth_merging(part)).then_some(Settings::Merge),
        }
    }

    fn rewrite(&self, part: &Part, settings: Settings<'_>) -> Result<()> {
        let view = self.rewrites.catalog.view();
        let log = view.kept_logs().find(|log| log.id == part.lane.log);
        match log.filter(|_| !view.is_damaged(part.id())) {
            Some(log) => self.rewrites.rewrite(log, part, settings).map(drop),
            None => Ok(()),
        }
    }
}

fn may_apply(correction: &Correction, digest: &Digest) -> bool {
    let was = format_name(&correction.was);
    digest.last >= correction.stamps.start
        && digest
            .origins
            .as_ref()
            .is_none_or(|origins| origins.iter().any(|(origin, _)| *origin == correction.origin))
        && digest.formats().is_none_or(|formats| formats.keys().any(|name| reads_alike(name, was)))
}
