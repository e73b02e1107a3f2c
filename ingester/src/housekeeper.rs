//! Looks after stored parts: removes those past a log's horizon, moves horizons to keep within size limits,
//! and has parts rewritten.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use logweir_catalog::failover::checkpoint;
use logweir_catalog::{Catalog, RemovedLog, Result, View};
use logweir_model::units::Span;
use logweir_model::{Fate, Lane, Log, LogId, MasterId, now_ms};
use logweir_peer::Reindexed;
use logweir_store::retention::{Held, horizons};
use logweir_store::{Events, Part, each_part};
use parking_lot::Mutex;

use crate::rewrite::Settings;
use crate::{ExpiryClock, Refresher, Rewrites};

const ROUND: Duration = Duration::from_secs(1);
/// Other masters rewrite their parts, so what is known of a lane is read again this often.
const RELIST: Duration = Duration::from_secs(600);
/// An edition that was replaced in the background is kept this long, for the readers that are in the middle of it.
const RETIRED: Duration = Duration::from_secs(10);
/// A purged log or a retired master is remembered at least this long, so that every master hears of it and no late commit outlives it.
const PURGED_MS: u64 = 24 * 3_600_000;

/// The most that the embedded store's folder may take.
#[derive(Clone, Debug)]
pub struct DiskLimit {
    pub folder: PathBuf,
    pub bytes_max: u64,
}

impl DiskLimit {
    /// How far the folder is over it.
    pub fn excess(&self) -> u64 {
        folder_bytes(&self.folder).saturating_sub(self.bytes_max)
    }
}

struct Listed {
    /// By number.
    parts: BTreeMap<u64, Held>,
    /// The parts below this number were finished when they were listed, and need not be listed again.
    settled: u64,
    /// The retention that this master's parts are known to be kept for.
    kept: Option<Span>,
    since: Instant,
}

pub struct Housekeeper {
    pub clock: ExpiryClock,
    catalog: Arc<Catalog>,
    events: Arc<dyn Events>,
    rewrites: Arc<Rewrites>,
    refresher: Arc<Refresher>,
    master: MasterId,
    limit: Option<DiskLimit>,
    lanes: Mutex<BTreeMap<Lane, Listed>>,
}

impl Housekeeper {
    pub fn start(
        refresher: Arc<Refresher>,
        master: MasterId,
        clock: ExpiryClock,
        limit: Option<DiskLimit>,
    ) -> Arc<Housekeeper> {
        let rewrites = refresher.rewrites.clone();
        let catalog = rewrites.catalog.clone();
        let events = rewrites.events.clone();
        let housekeeper = Arc::new(Housekeeper {
            clock,
            catalog,
            events,
            rewrites,
            refresher,
            master,
            limit,
            lanes: Mutex::default(),
        });
        let weak = Arc::downgrade(&housekeeper);
        std::thread::spawn(move || {
            let mut failed = false;
            while let Some(housekeeper) = weak.upgrade() {
                let started = Instant::now();
                let outcome = housekeeper.round();
                if let (Err(error), false) = (&outcome, failed) {
                    tracing::warn!(%error, "cannot remove old data yet");
                }
                failed = outcome.is_err();
                drop(housekeeper);
                std::thread::sleep((started.elapsed() * 10).clamp(ROUND, ROUND * 15));
            }
        });
        housekeeper
    }

    /// Rewrites the finished parts of a log that this master looks after.
    pub fn reindex(&self, log: &Log) -> Result<Reindexed> {
        let view = self.catalog.view();
        view.inherited_by(self.master).try_for_each(|retired| self.refresher.trim(retired, log.id))?;
        let mut done = Reindexed::default();
        for lane in view.lanes_kept_by(self.master, log.id) {
            let outcome = self.rewrite_parts(log, lane, &mut done, |_| true);
            self.lanes.lock().remove(&lane);
            outcome?;
        }
        Ok(done)
    }

    fn round(&self) -> Result<()> {
        self.clock.save_if_due();
        let view = self.catalog.view();
        let live = view.logs.values().map(|log| (&**log, None));
        let logs: Vec<_> =
            live.chain(view.removed_logs().map(|removed| (&removed.log, Some(removed)))).collect();
        // One log's trouble must not keep the others from expiring.
        let mut outcomes: Vec<_> = logs.iter().map(|&(log, removed)| self.keep(log, removed)).collect();
        outcomes.push(self.rewrites.discard_retired(RETIRED).map_err(Into::into));
        let excess = self.limit.as_ref().map_or(0, |limit| self.lasting_excess(limit));
        if excess > 0 {
            let parts: Vec<Held> =
                self.lanes.lock().values().flat_map(|lane| lane.parts.values().copied()).collect();
            let horizons = horizons(parts.into_iter(), excess);
            outcomes.extend(logs.iter().filter_map(|(log, _)| Some(self.trim(log, *horizons.get(&log.id)?))));
        }
        outcomes.push(self.forget_old_damage(&view));
        if outcomes.iter().all(Result::is_ok) {
            outcomes.push(self.forget_retired_masters(&view));
        }
        outcomes.into_iter().collect()
    }

    /// How far the folder is over its limit, without the second copies that rewrites make.
    fn lasting_excess(&self, limit: &DiskLimit) -> u64 {
        // A rewrite may begin or end while the folder is measured.
        let doubled_before = self.rewrites.doubled_bytes();
        limit.excess().saturating_sub(doubled_before.max(self.rewrites.doubled_bytes()))
    }

    fn keep(&self, log: &Log, removed: Option<&RemovedLog>) -> Result<()> {
        let view = self.catalog.view();
        let kept_lanes = view.lanes_kept_by(self.master, log.id);
        for master in self.events.lanes(log.id)? {
            let lane = Lane { log: log.id, master };
            self.list(lane, kept_lanes.contains(&lane))?;
        }
        let purged = removed.is_some_and(|removed| removed.purge);
        let now_ms = self.clock.now_ms();
        self.discard_before(log.id, if purged { u64::MAX } else { log.horizon_ms(now_ms) })?;
        let parts: Vec<Held> = self.held(log.id).into_iter().flat_map(|(_, parts)| parts).collect();
        if let Some(max) = log.settings.max_size {
            let excess = parts.iter().map(|part| part.sums.stored_bytes).sum::<u64>().saturating_sub(max.0);
            horizons(parts.iter().copied(), excess)
                .into_values()
                .try_for_each(|before_ms| self.trim(log, before_ms))?;
        }
        match removed {
            None => kept_lanes.into_iter().try_for_each(|lane| self.lengthen(log, lane)),
            Some(removed) if parts.is_empty() && now_ms > removed.removed_ms + PURGED_MS => {
                self.lanes.lock().retain(|lane, _| lane.log != log.id);
                if purged || log.horizon_ms(now_ms) > removed.removed_ms {
                    self.catalog.forget_expired(log.id)?;
                    for master in view.active_masters() {
                        checkpoint::forget(self.catalog.raw(), master.id, Some(log.id))?;
                    }
                    self.catalog.update::<RemovedLog>(&log.id.to_string(), |_| Ok(None))?;
                }
                Ok(())
            }
            Some(_) => Ok(()),
        }
    }

    /// Brings what is known of a lane up to date.
    fn list(&self, lane: Lane, is_kept_here: bool) -> Result<()> {
        let known = self.lanes.lock().remove(&lane).filter(|listed| listed.since.elapsed() < RELIST);
        let mut listed =
            known.unwrap_or(Listed { parts: BTreeMap::new(), settled: 0, kept: None, since: Instant::now() });
        // Another master may have removed some of these since.
        listed.parts.split_off(&listed.settled);
        // Workers take files out of order, so a part may yet appear below a recent one that is finished.
        let mut unbroken = true;
        let recent_ms = now_ms().saturating_sub(RELIST.as_millis() as u64);
        each_part(&*self.events, lane, listed.settled, |part| -> Result<()> {
            unbroken &= part.finished && part.digest.last.millis < recent_ms;
            if unbroken {
                listed.settled = part.number + 1;
            }
            listed.parts.insert(part.number, Held::from(&part));
            if is_kept_here {
                self.refresher.note(&part);
            }
            Ok(())
        })?;
        self.lanes.lock().insert(lane, listed);
        Ok(())
    }

    /// Each lane of a log, with its parts, oldest first.
    fn held(&self, log: LogId) -> Vec<(Lane, Vec<Held>)> {
        let lanes = self.lanes.lock();
        let of_log =
            lanes.range(Lane { log, master: MasterId(0) }..=Lane { log, master: MasterId(u32::MAX) });
        of_log.map(|(lane, listed)| (*lane, listed.parts.values().copied().collect())).collect()
    }

    fn trim(&self, log: &Log, before_ms: u64) -> Result<()> {
        // The horizon moves first, so that no reader finds data missing without being told.
        self.catalog.trim_log(log, before_ms)?;
        self.discard_before(log.id, before_ms)
    }

    /// Any master discards any lane's parts, so that those of a master that is gone for good expire too.
    fn discard_before(&self, log: LogId, horizon_ms: u64) -> Result<()> {
        for (lane, parts) in self.held(log) {
            let is_due = |part: &Held| {
                let abandoned = lane.master != self.master && part.number + Part::SPAN_MS_MAX < horizon_ms;
                part.sums.last_ms < horizon_ms && (part.finished || abandoned || horizon_ms == u64::MAX)
            };
            let Some(last) = parts.iter().rposition(is_due) else { continue };
            // Room on the disk matters more than a counter.
            if let Err(error) = self.catalog.count_expired(lane, &parts[..=last]) {
                tracing::debug!(%error, "cannot count what expires");
            }
            for held in parts.iter().filter(|part| is_due(part)) {
                let _paused = self.rewrites.pause();
                self.events.part(lane, held.number)?.iter().try_for_each(|part| self.events.discard(part))?;
                self.lanes.lock().get_mut(&lane).map(|listed| listed.parts.remove(&held.number));
            }
        }
        Ok(())
    }

    /// Drops the records of damaged parts that have expired, or have been replaced.
    fn forget_old_damage(&self, view: &View) -> Result<()> {
        for id in view.damage.values().map(|record| record.damage.part) {
            if self.events.part(id.lane, id.number)?.is_none_or(|part| part.id() != id) {
                self.catalog.forget_damage(id)?;
            }
        }
        Ok(())
    }

    /// Forgets the masters that nobody waits for, once all their lines have expired. Call it when every lane is listed.
    fn forget_retired_masters(&self, view: &View) -> Result<()> {
        for retired in view.inherited_by(self.master) {
            let has_parts =
                |(lane, listed): (&Lane, &Listed)| lane.master == retired.id && !listed.parts.is_empty();
            if retired.fate != Fate::Away
                && self.clock.now_ms() > retired.retired_ms + PURGED_MS
                && !self.lanes.lock().iter().any(has_parts)
                && view.agents.values().all(|agent| agent.master != retired.id)
            {
                self.catalog.forget_retired(retired)?;
            }
        }
        Ok(())
    }

    /// Rewrites the parts that the store would drop before the log's retention is over.
    fn lengthen(&self, log: &Log, lane: Lane) -> Result<()> {
        let retain = log.settings.retain;
        if self.lanes.lock().get(&lane).is_some_and(|listed| listed.kept != Some(retain)) {
            let mut done = Reindexed::default();
            self.rewrite_parts(log, lane, &mut done, |part| !self.events.keeps(part, retain))?;
            done.lost.iter().for_each(|lost| tracing::error!("{lost}; gap notices stand in their place"));
            // Parts that were not finished yet have their turn after the next listing from the start.
            self.lanes.lock().entry(lane).and_modify(|listed| listed.kept = Some(retain));
        }
        Ok(())
    }

    fn rewrite_parts(
        &self,
        log: &Log,
        lane: Lane,
        done: &mut Reindexed,
        is_wanted: impl Fn(&Part) -> bool,
    ) -> Result<()> {
        let horizon_ms = log.horizon_ms(self.clock.now_ms());
        each_part(&*self.events, lane, horizon_ms.saturating_sub(Part::SPAN_MS_MAX), |part| -> Result<()> {
            if part.finished
                && part.digest.last.millis >= horizon_ms
                && is_wanted(&part)
                && let Some(rewritten) = self.rewrites.rewrite(log, &part, Settings::OfLog)?
            {
                done.parts += 1;
                done.events += rewritten.part.digest.countable();
                done.lost.extend(rewritten.damage.map(|damage| damage.describe(&log.name)));
            }
            Ok(())
        })
    }
}

fn folder_bytes(folder: &Path) -> u64 {
    // What goes meanwhile takes no room.
    let entries = walkdir::WalkDir::new(folder).min_depth(1).into_iter().flatten();
    entries.filter_map(|entry| entry.metadata().ok()).map(|found| found.len()).sum()
}
