//! Looks after stored parts: removes those past a log's horizon, moves horizons to keep within size limits,
//! and rewrites parts.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use logweir_catalog::{Catalog, RemovedLog, Result};
use logweir_model::units::Span;
use logweir_model::{Lane, Log, LogId, MasterId, Order, now_ms};
use logweir_store::{Events, Part};
use parking_lot::Mutex;

use crate::retention::{Held, horizons};
use crate::rewrite::rewrite;

const PAGE_PARTS: usize = 100;
const ROUND: Duration = Duration::from_secs(1);
/// Other masters rewrite their parts, so what is known of a lane is read again this often.
const RELIST: Duration = Duration::from_secs(600);
/// A purged log is remembered this long, so that every master hears of it and no late commit outlives it.
const PURGED_MS: u64 = 24 * 3_600_000;

/// The most that the embedded store's folder may take.
#[derive(Clone, Debug)]
pub struct DiskLimit {
    pub folder: PathBuf,
    pub bytes_max: u64,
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

pub struct Keeper {
    catalog: Arc<Catalog>,
    events: Arc<dyn Events>,
    master: MasterId,
    limit: Option<DiskLimit>,
    lanes: Mutex<HashMap<Lane, Listed>>,
    /// Held while a part is rewritten or discarded.
    changing: Mutex<()>,
}

impl Keeper {
    pub fn start(
        catalog: Arc<Catalog>,
        events: Arc<dyn Events>,
        master: MasterId,
        limit: Option<DiskLimit>,
    ) -> Arc<Keeper> {
        let keeper = Arc::new(Keeper {
            catalog,
            events,
            master,
            limit,
            lanes: Mutex::default(),
            changing: Mutex::default(),
        });
        let weak = Arc::downgrade(&keeper);
        std::thread::spawn(move || {
            let mut failed = false;
            while let Some(keeper) = weak.upgrade() {
                let started = Instant::now();
                let outcome = keeper.round();
                if let (Err(error), false) = (&outcome, failed) {
                    tracing::warn!(%error, "cannot remove old data yet");
                }
                failed = outcome.is_err();
                drop(keeper);
                std::thread::sleep((started.elapsed() * 10).clamp(ROUND, ROUND * 15));
            }
        });
        keeper
    }

    /// Rewrites this master's finished parts of a log, and counts the parts and their events.
    pub fn reindex(&self, log: &Log) -> Result<(u64, u64)> {
        let outcome = self.rewrite_parts(log, |_| true);
        self.lanes.lock().remove(&Lane { log: log.id, master: self.master });
        outcome
    }

    fn round(&self) -> Result<()> {
        let view = self.catalog.view();
        let live = view.logs.values().map(|log| (&**log, None));
        let logs: Vec<_> =
            live.chain(view.removed_logs().map(|removed| (&removed.log, Some(removed)))).collect();
        // One log's trouble must not keep the others from expiring.
        let outcomes: Vec<_> = logs.iter().map(|&(log, removed)| self.keep(log, removed)).collect();
        if let Some(limit) = &self.limit {
            let parts: Vec<Held> =
                self.lanes.lock().values().flat_map(|lane| lane.parts.values().copied()).collect();
            let horizons =
                horizons(parts.into_iter(), folder_bytes(&limit.folder).saturating_sub(limit.bytes_max));
            for (log, _) in logs.iter().filter(|(log, _)| horizons.contains_key(&log.id)) {
                self.trim(log, horizons[&log.id])?;
            }
        }
        outcomes.into_iter().collect()
    }

    fn keep(&self, log: &Log, removed: Option<&RemovedLog>) -> Result<()> {
        for master in self.events.lanes(log.id)? {
            self.list(Lane { log: log.id, master })?;
        }
        let purged = removed.is_some_and(|removed| removed.purge);
        self.discard_before(log.id, if purged { u64::MAX } else { log.horizon_ms(now_ms()) })?;
        let parts: Vec<Held> = self.held(log.id).into_iter().map(|(_, part)| part).collect();
        if let Some(max) = log.settings.max_size {
            let excess = parts.iter().map(|part| part.bytes).sum::<u64>().saturating_sub(max.0);
            horizons(parts.iter().copied(), excess)
                .into_values()
                .try_for_each(|before_ms| self.trim(log, before_ms))?;
        }
        match removed {
            None => self.lengthen(log),
            Some(removed) if parts.is_empty() && now_ms() > removed.removed_ms + PURGED_MS => {
                let expired = purged || log.horizon_ms(now_ms()) > removed.removed_ms;
                self.lanes.lock().retain(|lane, _| lane.log != log.id);
                self.catalog
                    .update(&log.id.to_string(), |old: Option<RemovedLog>| Ok(old.filter(|_| !expired)))
                    .map(drop)
            }
            Some(_) => Ok(()),
        }
    }

    /// Brings what is known of a lane up to date.
    fn list(&self, lane: Lane) -> Result<()> {
        let known = self.lanes.lock().remove(&lane).filter(|listed| listed.since.elapsed() < RELIST);
        let mut listed =
            known.unwrap_or(Listed { parts: BTreeMap::new(), settled: 0, kept: None, since: Instant::now() });
        // Workers take files out of order, so a part may yet appear below a recent one that is finished.
        let (mut unbroken, recent_ms) = (true, now_ms().saturating_sub(RELIST.as_millis() as u64));
        self.each_part(lane, listed.settled, |part| {
            unbroken &= part.finished && part.digest.last.millis < recent_ms;
            if unbroken {
                listed.settled = part.number + 1;
            }
            listed.parts.insert(part.number, Held::from(&part));
            Ok(())
        })?;
        self.lanes.lock().insert(lane, listed);
        Ok(())
    }

    fn each_part(&self, lane: Lane, mut from: u64, mut visit: impl FnMut(Part) -> Result<()>) -> Result<()> {
        loop {
            let page = self.events.parts(lane, from..u64::MAX, Order::OldestFirst, PAGE_PARTS)?;
            let next = page.get(PAGE_PARTS - 1).map(|last| last.number + 1);
            page.into_iter().try_for_each(&mut visit)?;
            let Some(next) = next else { return Ok(()) };
            from = next;
        }
    }

    fn held(&self, log: LogId) -> Vec<(Lane, Held)> {
        let lanes = self.lanes.lock();
        let of_log = lanes.iter().filter(|(lane, _)| lane.log == log);
        of_log.flat_map(|(lane, listed)| listed.parts.values().map(|part| (*lane, *part))).collect()
    }

    fn trim(&self, log: &Log, before_ms: u64) -> Result<()> {
        // The horizon moves first, so that no reader finds data missing without being told.
        self.catalog.trim_log(log, before_ms)?;
        self.discard_before(log.id, before_ms)
    }

    /// Any master discards any lane's parts, so that those of a master that is gone for good expire too.
    fn discard_before(&self, log: LogId, horizon_ms: u64) -> Result<()> {
        let is_due = |lane: &Lane, part: &Held| {
            let abandoned = lane.master != self.master && part.number + Part::SPAN_MS_MAX < horizon_ms;
            part.last_ms < horizon_ms && (part.finished || abandoned || horizon_ms == u64::MAX)
        };
        for (lane, held) in self.held(log).into_iter().filter(|(lane, part)| is_due(lane, part)) {
            let _changing = self.changing.lock();
            self.stored(lane, held.number)?.iter().try_for_each(|part| self.events.discard(part))?;
            self.lanes.lock().get_mut(&lane).map(|listed| listed.parts.remove(&held.number));
        }
        Ok(())
    }

    fn stored(&self, lane: Lane, number: u64) -> Result<Option<Part>> {
        Ok(self.events.parts(lane, number..number + 1, Order::OldestFirst, 1)?.pop())
    }

    /// Rewrites the parts that the store would drop before the log's retention is over.
    fn lengthen(&self, log: &Log) -> Result<()> {
        let (lane, retain) = (Lane { log: log.id, master: self.master }, log.settings.retain);
        if self.lanes.lock().get(&lane).is_some_and(|listed| listed.kept != Some(retain)) {
            self.rewrite_parts(log, |part| !self.events.keeps(part, retain))?;
            // Parts that were not finished yet have their turn after the next listing from the start.
            self.lanes.lock().entry(lane).and_modify(|listed| listed.kept = Some(retain));
        }
        Ok(())
    }

    fn rewrite_parts(&self, log: &Log, is_wanted: impl Fn(&Part) -> bool) -> Result<(u64, u64)> {
        let (lane, mut done, horizon_ms) =
            (Lane { log: log.id, master: self.master }, (0, 0), log.horizon_ms(now_ms()));
        self.each_part(lane, horizon_ms.saturating_sub(Part::SPAN_MS_MAX), |listed| {
            if listed.finished && listed.digest.last.millis >= horizon_ms && is_wanted(&listed) {
                let _changing = self.changing.lock();
                if let Some(part) = self.stored(lane, listed.number)? {
                    done = (done.0 + 1, done.1 + rewrite(&*self.events, log, &part)?.digest.countable());
                }
            }
            Ok(())
        })?;
        Ok(done)
    }
}

fn folder_bytes(folder: &Path) -> u64 {
    let size = |entry: std::fs::DirEntry| {
        entry
            .metadata()
            .map_or(0, |found| found.len() + if found.is_dir() { folder_bytes(&entry.path()) } else { 0 })
    };
    std::fs::read_dir(folder).into_iter().flatten().flatten().map(size).sum()
}
