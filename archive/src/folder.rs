//! A folder with one archive for each log and period: `PROJECT/NAME-20261225.zst` or `NAME-202612.zst`.
//!
//! Events may expire before their period ends, so an archive grows as time passes, a zstd frame at a time, as
//! the draft `.open/ID.zst`. It gets its name only when it is whole. `.open/ID.json` says how far the log has
//! been copied and how much of the draft counts, so a step that a crash cuts short is simply done again.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use logweir_model::write_durably;
use logweir_model::{Gap, Log, LogId, Run};
use serde::{Deserialize, Serialize};

use crate::format::Stretch;
use crate::{ArchiveEvery, ArchiveWriter};

const VERSION: u32 = 1;
/// Servers that share a folder may disagree this much about the time.
const CLOCK_SLACK_MS: u64 = 600_000;
const DRAFTS: &str = ".open";

pub type Visit<'a> = &'a mut dyn FnMut(&Run) -> io::Result<()>;

#[derive(Debug, Serialize, Deserialize)]
struct Progress {
    version: u32,
    /// All that arrived before this is in an archive or in the draft.
    until_ms: u64,
    /// Just after the last event that was copied. Copying goes on from here if the clock is set back.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    copied_ms: Option<u64>,
    draft: Option<Draft>,
}

#[derive(Debug, Serialize, Deserialize)]
struct Draft {
    /// Its name to be, below the folder and without an extension.
    name: String,
    period_ms: Range<u64>,
    file_bytes: u64,
    text_bytes: u64,
    /// Those that its header names, which all its text has had. Drafts of version 1 did not record them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    masks: Option<Vec<String>>,
}

/// Holding one keeps every other server out of the folder.
pub struct Folder {
    path: PathBuf,
    every: ArchiveEvery,
    _lock: File,
}

impl Folder {
    /// `None`: another server is at work in it.
    pub fn lock(path: &Path, every: ArchiveEvery) -> io::Result<Option<Folder>> {
        fs::create_dir_all(path.join(DRAFTS))?;
        let lock = File::create(path.join(DRAFTS).join("lock"))?;
        match lock.try_lock() {
            Ok(()) => Ok(Some(Folder { path: path.into(), every, _lock: lock })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    /// Copies what has arrived for `log` before `until_ms`, and names the archives that this completes.
    /// `walk` visits the events that arrived within a range.
    pub fn advance(
        &self,
        log: &Log,
        now_ms: u64,
        until_ms: u64,
        walk: impl Fn(Range<u64>, Visit<'_>) -> io::Result<()>,
    ) -> io::Result<()> {
        let horizon_ms = log.horizon_ms(now_ms);
        let first = Progress { version: VERSION, until_ms: horizon_ms, copied_ms: Some(0), draft: None };
        let mut progress = self.load(log.id)?.unwrap_or(first);
        let masks = &log.settings.reading.mask;
        let has_other_masks = |draft: &Draft| draft.masks.as_ref().is_some_and(|own| own != masks);
        let rewound_ms = progress.copied_ms.filter(|_| progress.until_ms > now_ms + CLOCK_SLACK_MS);
        if rewound_ms.is_some() || progress.draft.as_ref().is_some_and(has_other_masks) {
            progress.until_ms = rewound_ms.map_or(progress.until_ms, |copied_ms| copied_ms.max(horizon_ms));
            progress.draft.iter_mut().for_each(|draft| draft.period_ms.end = progress.until_ms);
            self.save(log.id, &progress)?;
        }
        loop {
            if let Some(draft) = progress.draft.take_if(|draft| draft.period_ms.end <= progress.until_ms) {
                self.publish(log.id, &draft)?;
                self.save(log.id, &progress)?;
            }
            if progress.until_ms >= until_ms {
                return self.save(log.id, &progress);
            }
            let (period_ms, name) = self.every.period(progress.until_ms);
            let mut draft = progress.draft.take().unwrap_or_else(|| Draft {
                name: format!("{}-{name}", log.name),
                period_ms: progress.until_ms..period_ms.end,
                file_bytes: 0,
                text_bytes: 0,
                masks: Some(masks.clone()),
            });
            let range = progress.until_ms..until_ms.min(draft.period_ms.end);
            progress.until_ms = range.end;
            self.extend(log, &mut draft, |writer| {
                if range.start < horizon_ms {
                    note_gap(writer, log, range.start)?;
                }
                walk(range, &mut |run| {
                    progress.copied_ms =
                        progress.copied_ms.max(run.events.last().map(|last| last.stamp.millis + 1));
                    writer.add(run)
                })
            })?;
            // A period without events gets no file.
            if draft.text_bytes > 0 {
                progress.draft = Some(draft);
                self.save(log.id, &progress)?;
            }
        }
    }

    /// Completes the drafts of logs that are gone.
    pub fn close_others(&self, is_kept: impl Fn(LogId) -> bool) -> io::Result<()> {
        for entry in fs::read_dir(self.path.join(DRAFTS))? {
            let name = entry?.file_name();
            let id = name.to_str().and_then(|name| u32::from_str_radix(name.strip_suffix(".json")?, 16).ok());
            let Some(id) = id.map(LogId).filter(|&id| !is_kept(id)) else { continue };
            match self.load(id)?.and_then(|progress| progress.draft) {
                Some(draft) => self.publish(id, &draft)?,
                None => drop(fs::remove_file(self.file(id, "zst"))),
            }
            fs::remove_file(self.file(id, "json"))?;
        }
        Ok(())
    }

    fn file(&self, log: LogId, extension: &str) -> PathBuf {
        self.path.join(DRAFTS).join(format!("{log}.{extension}"))
    }

    fn load(&self, log: LogId) -> io::Result<Option<Progress>> {
        let mut progress: Progress = match fs::read(self.file(log, "json")) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            read => serde_json::from_slice(&read?)?,
        };
        if progress.version > VERSION {
            return Err(io::Error::other("a newer version keeps this folder; upgrade logweir"));
        }
        let len = match fs::metadata(self.file(log, "zst")) {
            Err(error) if error.kind() == ErrorKind::NotFound => 0,
            metadata => metadata?.len(),
        };
        // A finished draft that is missing got its name just before a crash. Any other is begun again.
        if let Some(lost) = progress.draft.take_if(|draft| len < draft.file_bytes)
            && progress.until_ms < lost.period_ms.end
        {
            progress.until_ms = lost.period_ms.start;
        }
        Ok(Some(progress))
    }

    fn save(&self, log: LogId, progress: &Progress) -> io::Result<()> {
        write_durably(&self.file(log, "json"), &serde_json::to_vec(progress)?)
    }

    /// The draft's file, without what an unfinished step left in it.
    fn open(&self, log: LogId, draft: &Draft) -> io::Result<File> {
        let file = File::options().append(true).create(true).mode(0o640).open(self.file(log, "zst"))?;
        file.set_len(draft.file_bytes)?;
        Ok(file)
    }

    fn extend(
        &self,
        log: &Log,
        draft: &mut Draft,
        fill: impl FnOnce(&mut ArchiveWriter<&File>) -> io::Result<()>,
    ) -> io::Result<()> {
        let file = self.open(log.id, draft)?;
        let mut writer = match draft.file_bytes {
            0 => ArchiveWriter::begin(&file, log)?,
            _ => ArchiveWriter::resume(&file, draft.text_bytes)?,
        };
        fill(&mut writer)?;
        let text_bytes = writer.pause()?;
        if text_bytes > draft.text_bytes {
            file.sync_all()?;
            draft.file_bytes = file.metadata()?.len();
            draft.text_bytes = text_bytes;
        }
        Ok(())
    }

    fn publish(&self, log: LogId, draft: &Draft) -> io::Result<()> {
        let file = self.open(log, draft)?;
        ArchiveWriter::resume(&file, draft.text_bytes)?.end()?;
        file.sync_all()?;
        // A log that was removed and added again has the same name.
        let mut path = self.path.join(format!("{}.zst", draft.name));
        let mut copy = 1;
        while path.try_exists()? {
            copy += 1;
            path = self.path.join(format!("{}.{copy}.zst", draft.name));
        }
        let parent = path.parent().expect("an archive is in a folder");
        fs::create_dir_all(parent)?;
        fs::rename(self.file(log, "zst"), &path)?;
        [parent, &self.path].iter().try_for_each(|folder| File::open(folder)?.sync_all())
    }
}

fn note_gap(writer: &mut ArchiveWriter<&File>, log: &Log, arrived_ms: u64) -> io::Result<()> {
    let gap = Gap { file: log.name.to_string(), bytes: None, reason: "expired before being archived".into() };
    let agent = "archive".into();
    let path = gap.file.clone();
    writer.add_stretch(&Stretch { agent, path, arrived_ms, gap: true, ..Stretch::default() }, &gap.to_line())
}

#[cfg(test)]
mod tests {
    use logweir_model::Flags;
    use logweir_model::units::Span;

    use super::*;
    use crate::samples::{NOON_MS, log, read_all, run};

    const HOUR_MS: u64 = 3_600_000;

    /// Archives a log that gets a line each hour from noon on, `hours` after noon.
    fn advance(path: &Path, log: &Log, hours: u64, fails: bool) -> io::Result<()> {
        let now_ms = NOON_MS + hours * HOUR_MS;
        Folder::lock(path, ArchiveEvery::Day)?.unwrap().advance(log, now_ms, now_ms, |range, visit| {
            let arrivals = (0..hours).map(|hour| NOON_MS + hour * HOUR_MS);
            for ms in arrivals.filter(|ms| range.contains(ms) && *ms >= log.horizon_ms(now_ms)) {
                visit(&run(&[("line\n", 0, Flags::TIMELESS, ms, ms)]))?;
            }
            if fails { Err(io::Error::other("the store is away")) } else { Ok(()) }
        })
    }

    /// The hours of an archive's lines. A gap notice is `None`.
    fn hours(path: &Path, name: &str) -> Vec<Option<u64>> {
        let stretches = read_all(&fs::read(path.join("shop").join(name)).unwrap()).unwrap();
        stretches.iter().map(|(read, _)| (!read.gap).then(|| (read.arrived_ms - NOON_MS) / HOUR_MS)).collect()
    }

    fn short_lived() -> Log {
        let mut log = log();
        log.settings.retain = Span(3 * HOUR_MS);
        log
    }

    #[test]
    fn a_day_is_whole_although_its_events_expire_sooner_and_steps_fail() {
        let folder = tempfile::tempdir().unwrap();
        for hour in 1..=36 {
            assert_eq!(folder.path().join("shop").exists(), hour > 12);
            advance(folder.path(), &short_lived(), hour, true).unwrap_err();
            advance(folder.path(), &short_lived(), hour, false).unwrap();
        }
        assert_eq!(hours(folder.path(), "app-20261225.zst"), (0..12).map(Some).collect::<Vec<_>>());
        assert_eq!(hours(folder.path(), "app-20261226.zst"), (12..36).map(Some).collect::<Vec<_>>());
    }

    #[test]
    fn it_catches_up_and_writes_no_period_twice() {
        let folder = tempfile::tempdir().unwrap();
        advance(folder.path(), &log(), 61, false).unwrap();
        assert_eq!(hours(folder.path(), "app-20261227.zst").len(), 24);
        fs::remove_file(folder.path().join("shop/app-20261225.zst")).unwrap();
        advance(folder.path(), &log(), 62, false).unwrap();
        assert_eq!(fs::read_dir(folder.path().join("shop")).unwrap().count(), 2);
    }

    #[test]
    fn what_expired_during_downtime_leaves_a_gap_notice() {
        let folder = tempfile::tempdir().unwrap();
        advance(folder.path(), &short_lived(), 1, false).unwrap();
        advance(folder.path(), &short_lived(), 13, false).unwrap();
        assert_eq!(hours(folder.path(), "app-20261225.zst"), [Some(0), None, Some(10), Some(11)]);
    }

    #[test]
    fn a_removed_log_is_closed_and_its_successor_does_not_overwrite_it() {
        let folder = tempfile::tempdir().unwrap();
        let lock = || Folder::lock(folder.path(), ArchiveEvery::Day).unwrap();
        advance(folder.path(), &log(), 2, false).unwrap();
        let held = lock().unwrap();
        assert!(lock().is_none());
        held.close_others(|_| false).unwrap();
        drop(held);
        advance(folder.path(), &Log { id: LogId(8), ..log() }, 12, false).unwrap();
        assert_eq!(hours(folder.path(), "app-20261225.zst").len(), 2);
        assert_eq!(hours(folder.path(), "app-20261225.2.zst").len(), 12);
    }

    #[test]
    fn a_new_mask_starts_a_new_file_so_that_each_header_is_true() {
        let (folder, mut masked) = (tempfile::tempdir().unwrap(), log());
        masked.settings.reading.mask = vec!["secret".into()];
        advance(folder.path(), &log(), 2, false).unwrap();
        advance(folder.path(), &masked, 12, false).unwrap();
        assert_eq!(hours(folder.path(), "app-20261225.zst"), [Some(0), Some(1)]);
        assert_eq!(hours(folder.path(), "app-20261225.2.zst"), (2..12).map(Some).collect::<Vec<_>>());
    }

    #[test]
    fn copying_goes_on_after_a_clock_that_ran_ahead_is_set_right() {
        let folder = tempfile::tempdir().unwrap();
        advance(folder.path(), &log(), 2, false).unwrap();
        let ahead_ms = NOON_MS + 100 * HOUR_MS;
        let locked = Folder::lock(folder.path(), ArchiveEvery::Day).unwrap().unwrap();
        locked.advance(&log(), ahead_ms, ahead_ms, |_, _| Ok(())).unwrap();
        drop(locked);
        advance(folder.path(), &log(), 12, false).unwrap();
        assert_eq!(hours(folder.path(), "app-20261225.zst"), [Some(0), Some(1)]);
        assert_eq!(hours(folder.path(), "app-20261225.2.zst"), (2..12).map(Some).collect::<Vec<_>>());
    }

    #[test]
    fn progress_is_pinned() {
        let golden = include_str!("../tests/progress-v1.json").trim_end();
        let progress: Progress = serde_json::from_str(golden).unwrap();
        assert_eq!(serde_json::to_string(&progress).unwrap(), golden);
    }
}
