//! Looking for damage in what one master has stored: all at once when asked, and slowly all the time.

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use logweir_catalog::Result;
use logweir_model::{Log, MasterId, now_ms};
use logweir_peer::{Checked, Finding, Outcome};
use logweir_spool::FileRegistry;
use logweir_store::damage::{Damage, Depth, examine};
use logweir_store::{Error, Part, each_part};

use crate::Rewrites;
use crate::rewrite::Settings;

/// The slow search reads no faster than this.
const SCRUB_BYTES_PER_SECOND: f64 = 8e6;
/// It then rests for this many times as long as it took, within these bounds.
const SCRUB_REST_FACTOR: u32 = 20;
const SCRUB_REST: [Duration; 2] = [Duration::from_secs(30), Duration::from_secs(86_400)];

pub struct Checker {
    rewrites: Arc<Rewrites>,
    registry: Arc<FileRegistry>,
    master: MasterId,
}

impl Checker {
    pub fn start(rewrites: Arc<Rewrites>, registry: Arc<FileRegistry>, master: MasterId) -> Arc<Checker> {
        let checker = Arc::new(Checker { rewrites, registry, master });
        if checker.rewrites.events.is_local() {
            let weak = Arc::downgrade(&checker);
            std::thread::spawn(move || scrub(&weak));
        }
        checker
    }

    /// Reads this master's hourly files and parts of a log. Given `finish`, which must have all hourly files stored
    /// and their parts finished, it also repairs them.
    pub fn check(
        &self,
        log: &Log,
        finish: Option<&dyn Fn() -> logweir_peer::Result<()>>,
    ) -> logweir_peer::Result<Checked> {
        let mut checked = Checked::default();
        let mut found = Vec::new();
        let mut hourly = Vec::new();
        for file in self.registry.lane_files(log.id).iter().flat_map(|lane_files| lane_files.files()) {
            match file.damaged_bytes() {
                // The store has it, and it may just have been deleted.
                _ if file.progress().finished => {}
                Ok(0) => {}
                bytes => hourly.push(format!(
                    "log {}: {} bytes of the hourly file {} are damaged; lines that the store did not have by then \
                     have a gap notice",
                    log.name,
                    bytes.map_err(|error| logweir_peer::Error::Unavailable(error.to_string()))?,
                    file.path.display()
                )),
            }
        }
        self.each_examined(
            log,
            Depth::Contents,
            |_| {},
            |part, damage| {
                checked.parts += 1;
                checked.events += part.digest.countable();
                checked.parts_without_checksums += u64::from(!part.has_checksums);
                if damage.is_some() || !part.has_checksums {
                    found.push((part, damage));
                }
            },
        )?;
        let finish = finish.filter(|_| !found.is_empty() || !hourly.is_empty());
        finish.map(|finish| finish()).transpose()?;
        let outcome = if finish.is_some() { Outcome::Repaired } else { Outcome::Damaged };
        checked.findings.extend(hourly.into_iter().map(|damage| Finding { damage, outcome: outcome.into() }));
        for (part, damage) in found {
            let lost = if finish.is_some() { self.repair(log, &part)? } else { None };
            let outcome = if lost.is_some() { Outcome::Lost } else { outcome };
            checked.findings.extend(
                lost.or(damage)
                    .map(|damage| Finding { damage: damage.describe(&log.name), outcome: outcome.into() }),
            );
        }
        if finish.is_some() {
            checked.parts_without_checksums = 0;
        }
        Ok(checked)
    }

    /// Gives what is lost for good. A part that was unfinished may have been stored again from its hourly file.
    fn repair(&self, log: &Log, part: &Part) -> Result<Option<Damage>> {
        Ok(self.rewrites.rewrite(log, part, Settings::OfPart)?.and_then(|rewritten| rewritten.damage))
    }

    /// Examines each part that has not expired, and keeps the catalog's records of damage up to date.
    fn each_examined(
        &self,
        log: &Log,
        depth: Depth,
        pace: impl Fn(usize),
        mut visit: impl FnMut(Part, Option<Damage>),
    ) -> Result<()> {
        let catalog = &self.rewrites.catalog;
        let events = &*self.rewrites.events;
        let horizon_ms = log.horizon_ms(now_ms());
        let mut examine_part = |mut part: Part| -> Result<()> {
            while part.digest.last.millis >= horizon_ms {
                let depth = if catalog.view().is_damaged(part.id()) { Depth::Contents } else { depth };
                match examine(events, &part, depth, &pace) {
                    Err(Error::Gone) => {
                        match events.part(part.lane, part.number)?.filter(|next| next.id() != part.id()) {
                            Some(next_edition) => part = next_edition,
                            None => break,
                        }
                    }
                    examined => {
                        let damage = examined?;
                        match &damage {
                            Some(damage) => catalog.record_damage(damage),
                            None if depth == Depth::Contents => catalog.forget_damage(part.id())?,
                            None => {}
                        }
                        visit(part, damage);
                        break;
                    }
                }
            }
            Ok(())
        };
        let from = horizon_ms.saturating_sub(Part::SPAN_MS_MAX);
        let lanes = catalog.view().lanes_kept_by(self.master, log.id);
        lanes.into_iter().try_for_each(|lane| each_part(events, lane, from, &mut examine_part))
    }
}

fn scrub(checker: &Weak<Checker>) {
    let pace =
        |bytes: usize| std::thread::sleep(Duration::from_secs_f64(bytes as f64 / SCRUB_BYTES_PER_SECOND));
    while let Some(checker) = checker.upgrade() {
        let started = Instant::now();
        if let Err(error) = checker.rewrites.events.verify_tables() {
            tracing::error!(%error, "the store's own tables cannot be verified");
        }
        for log in checker.rewrites.catalog.view().kept_logs() {
            if let Err(error) = checker.each_examined(log, Depth::Checksums, pace, |_, _| {}) {
                tracing::warn!(log = %log.name, %error, "cannot look for damage");
            }
        }
        drop(checker);
        std::thread::sleep((started.elapsed() * SCRUB_REST_FACTOR).clamp(SCRUB_REST[0], SCRUB_REST[1]));
    }
}
