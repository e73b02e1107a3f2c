//! Writing one lane: stamping frames, starting and sealing parts, and the written and synced watermarks.
//!
//! The writer keeps two sets of ledgers, as written and as synced. If a write or a sync fails, the part is
//! sealed at its synced length and the written ledgers fall back to the synced ones, so that agents send
//! the rest again. [`LaneWriter::write_failures`] counts how often that has happened.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use logweir_model::units::Span;
use logweir_model::{Layout, Reading, Stamp, fault};

use crate::folder::Snapshot;
use crate::format::{self, FrameHeader, PartHeader, VERSION};
use crate::part_file::PartFile;
use crate::{FileRegistry, HourFile, LaneFiles, LaneFolder, Ledger, Ledgers, Result, at, recovery};

const HOUR_MS: u64 = 3_600_000;
/// The index within a millisecond stays far from its limit even if the clock stands still.
const INDEX_MAX: u32 = 100_000_000;
/// Syncing this much wakes the ingester at once.
const WAKE_BYTES: u64 = 1 << 20;

/// What a new part is begun with. A change to `reading` or `layout` ends the current one.
#[derive(Clone, Debug)]
pub struct PartSettings {
    pub reading: Reading,
    pub layout: Layout,
    pub retain: Span,
    pub bytes_max: u64,
    pub age_ms_max: u64,
}

struct OpenPart {
    published: Arc<HourFile>,
    file: Arc<PartFile>,
    written: u64,
    /// By the clock. The part's number may be later, since stamps never go back and a clock can.
    opened_ms: u64,
    has_correction: bool,
}

/// A sync that can run while more frames are written. Hand its result to [`LaneWriter::finish_sync`].
pub struct SyncJob {
    file: Arc<PartFile>,
    length: u64,
}

impl SyncJob {
    pub fn run(&self) -> io::Result<()> {
        self.file.sync()
    }
}

pub struct LaneWriter {
    /// Whether small frames may wait in memory for the next sync. They count as written, so nobody may rely on that.
    pub may_gather: bool,
    folder: LaneFolder,
    registry: Arc<FileRegistry>,
    lane_files: Arc<LaneFiles>,
    part: Option<OpenPart>,
    /// The earliest stamp for the next frame.
    end: Stamp,
    written: Ledgers,
    /// The synced state. `through` and `lengths` speak of sealed parts only.
    synced: Snapshot,
    /// The frames between the two, with where each starts and ends.
    unsynced: VecDeque<(FrameHeader, u64, u64)>,
    /// The last part that the snapshot on disk covers.
    covered: u64,
    write_failures: u64,
}

impl LaneWriter {
    /// Recovers the lane and publishes its files. It writes nothing for a lane that has received nothing.
    pub fn open(folder: LaneFolder, registry: Arc<FileRegistry>) -> Result<LaneWriter> {
        let snapshot = folder.read_snapshot()?;
        let covered = snapshot.through;
        let (files, synced) = recovery::recover(&folder, snapshot)?;
        let lane_files = registry.add_lane(folder.lane.log);
        *lane_files.start.lock() = files.first().map_or(synced.end, |file| Stamp::at(file.header.number));
        files.into_iter().for_each(|file| registry.publish(&lane_files, Arc::new(file)));
        *lane_files.end.lock() = synced.end;
        *lane_files.recovered_through.lock() = Some(synced.through);
        Ok(LaneWriter {
            may_gather: false,
            folder,
            registry,
            lane_files,
            part: None,
            end: synced.end,
            written: synced.ledgers.clone(),
            synced: Snapshot { version: VERSION, ..synced },
            unsynced: VecDeque::new(),
            covered,
            write_failures: 0,
        })
    }

    pub fn lane_files(&self) -> &Arc<LaneFiles> {
        &self.lane_files
    }

    pub fn folder(&self) -> &LaneFolder {
        &self.folder
    }

    /// The written watermark. A refused or failed frame does not move it, since the store would never get there.
    pub fn end(&self) -> Stamp {
        self.unsynced.back().map_or(self.synced.end, |(header, ..)| header.end())
    }

    /// The stamp of the first frame that readers cannot see yet.
    pub fn first_unsynced(&self) -> Option<Stamp> {
        self.unsynced.front().map(|(header, ..)| header.stamp())
    }

    pub fn ledgers(&self) -> &Ledgers {
        &self.written
    }

    /// As they are at the synced watermark.
    pub fn synced_ledgers(&self) -> &Ledgers {
        &self.synced.ledgers
    }

    /// The number of the last part that has been sealed.
    pub fn sealed_through(&self) -> u64 {
        self.synced.through
    }

    pub fn write_failures(&self) -> u64 {
        self.write_failures
    }

    /// Stamps and writes frames, up to the first one that its ledger refuses, and returns that refusal.
    pub fn append(
        &mut self,
        frames: Vec<(FrameHeader, &[u8])>,
        settings: &PartSettings,
        now_ms: u64,
    ) -> Result<Option<String>> {
        self.end = self.end.max(Stamp::at(now_ms));
        if self.end.index > INDEX_MAX {
            self.end = Stamp::at(self.end.millis + 1);
        }
        self.seal_if_due(settings, now_ms)?;
        if self.part.is_none() {
            self.start_part(settings, now_ms)?;
        }
        let part = self.part.as_mut().expect("a part was just started");
        let stored = self.lane_files.stored();
        let synced = Some(part.published.progress().synced).filter(|&synced| synced > part.published.start);
        let mut pieces = Vec::with_capacity(frames.len());
        let mut refusal = None;
        for (mut header, text) in frames {
            let ledger = self.written.of(&header);
            refusal = ledger.refusal(&header);
            if refusal.is_some() {
                break;
            }
            header.millis = self.end.millis;
            header.index = self.end.index;
            header.lines = format::line_count(text);
            header.synced = synced;
            if let Some(corrected) = &mut header.corrected {
                corrected.since = ledger.marks.get(&header.file).map_or(self.end, |mark| mark.first);
                part.has_correction = true;
            }
            self.end = header.end();
            ledger.apply(&header, stored);
            let line = format::header_line(&header, text);
            let start = part.written;
            part.written += (line.len() + text.len() + logweir_model::padding(text).len()) as u64;
            self.unsynced.push_back((header, start, part.written));
            pieces.push((line, text));
        }
        let pieces = Vec::from_iter(
            pieces.iter().flat_map(|(line, text)| [line, *text, logweir_model::padding(text)]),
        );
        let outcome = part.file.write_all(&pieces, self.may_gather).map_err(at(&part.published.path));
        outcome.inspect_err(|_| self.fall_back()).map(|()| refusal)
    }

    /// `None` if all that is written is synced.
    pub fn begin_sync(&self) -> Option<SyncJob> {
        let part = self.part.as_ref().filter(|_| !self.unsynced.is_empty())?;
        Some(SyncJob { file: part.file.clone(), length: part.written })
    }

    pub fn finish_sync(&mut self, job: &SyncJob, outcome: io::Result<()>) -> Result<()> {
        // A part that was sealed meanwhile has had its own sync, which fails if this one did.
        let Some(part) = self.part.as_ref().filter(|part| Arc::ptr_eq(&part.file, &job.file)) else {
            return Ok(());
        };
        let published = part.published.clone();
        outcome.map_err(at(&published.path)).inspect_err(|_| self.fall_back())?;
        while let Some((header, start, _)) = self.unsynced.pop_front_if(|&mut (_, _, end)| end <= job.length)
        {
            self.synced.ledgers.of(&header).apply(&header, Stamp::MIN);
            self.synced.end = header.end();
            published.add_seek_point(header.stamp(), start);
        }
        let behind = {
            let mut progress = published.progress.lock();
            progress.synced = progress.synced.max(job.length);
            progress.synced - progress.stored_offset
        };
        *self.lane_files.end.lock() = self.synced.end;
        if behind >= WAKE_BYTES || self.lane_files.awaited() > self.lane_files.stored() {
            self.registry.wake();
        }
        Ok(())
    }

    /// Seals the current part if its hour is over, it is full or old, or the settings have changed.
    pub fn seal_if_due(&mut self, settings: &PartSettings, now_ms: u64) -> Result<()> {
        let due = self.part.as_ref().is_some_and(|OpenPart { published, written, opened_ms, .. }| {
            let header = &published.header;
            now_ms.max(self.end.millis) / HOUR_MS != header.number / HOUR_MS
                || now_ms.abs_diff(*opened_ms) >= settings.age_ms_max
                || *written >= settings.bytes_max
                || (&header.reading, header.layout, header.retain)
                    != (&settings.reading, settings.layout, settings.retain)
        });
        if due { self.seal() } else { Ok(()) }
    }

    /// If nothing has come for over `quiet_ms`, makes sure that nothing will seem to have, even if the clock goes back.
    pub fn raise_floor(&mut self, quiet_ms: u64, now_ms: u64) {
        let floor = Stamp::at(self.synced.end.millis + quiet_ms + 1);
        if self.part.is_some() && self.unsynced.is_empty() && floor.millis <= now_ms {
            self.end = self.end.max(floor);
            *self.lane_files.floor.lock() = floor;
        }
    }

    /// Whether the current part holds a correction, which is applied only once the part is sealed.
    pub fn has_correction(&self) -> bool {
        self.part.as_ref().is_some_and(|part| part.has_correction)
    }

    /// Syncs and seals the current part, if there is one.
    pub fn seal(&mut self) -> Result<()> {
        if let Some(job) = self.begin_sync() {
            self.finish_sync(&job, job.run())?;
        }
        self.close_part();
        // If this fails, the part only stays longer: it is tried again before anything is deleted.
        let _ = self.cover();
        Ok(())
    }

    /// Deletes the oldest files that the store has durably, as far as they end before `safe`.
    pub fn delete_finished(&mut self, safe: Stamp) -> Result<()> {
        if self.registry.kept.is_locked() {
            return Ok(());
        }
        let end = self.synced.end;
        let may_go =
            |file: &Arc<HourFile>| file.progress().finished && file.progress().stored.min(end) <= safe;
        while let Some(file) = self.lane_files.files().into_iter().next().filter(may_go) {
            // The snapshot first: these frames are all that remembers their marks, and the file must not be missed.
            let stored_through = Some(file.header.number);
            self.synced.stored_through = stored_through;
            if file.header.number > self.covered {
                self.seal()?;
                self.cover()?;
            } else {
                // On a full disk the file must go all the same. If it is missed, the store is asked about it.
                let saved = self.folder.read_snapshot();
                let _ =
                    saved.and_then(|saved| self.folder.write_snapshot(&Snapshot { stored_through, ..saved }));
            }
            *self.lane_files.start.lock() = file.progress().stored.min(self.synced.end);
            fault::point("delete").and_then(|()| remove_if_there(&file.path)).map_err(at(&file.path))?;
            self.lane_files.files.write().remove(0);
            self.synced.lengths.remove(&file.header.number);
        }
        Ok(())
    }

    /// Durably changes ledgers outside the flow of frames, as when agents move between masters.
    /// Later frames are stamped after `after`.
    pub fn replace_ledgers(&mut self, ledgers: Vec<(&str, Option<Ledger>)>, after: Stamp) -> Result<()> {
        self.seal()?;
        let mut snapshot = self.synced.clone();
        snapshot.end = snapshot.end.max(after);
        for (name, ledger) in ledgers {
            match ledger {
                Some(ledger) => snapshot.ledgers.0.insert(name.into(), ledger),
                None => snapshot.ledgers.0.remove(name),
            };
        }
        self.folder.write_snapshot(&snapshot)?;
        self.covered = snapshot.through;
        self.end = self.end.max(after);
        self.written = snapshot.ledgers.clone();
        self.synced = snapshot;
        *self.lane_files.end.lock() = self.synced.end;
        Ok(())
    }

    /// Deletes the lane's files, stored or not, and its snapshot.
    pub fn destroy(&mut self) -> Result<()> {
        self.fall_back();
        self.registry.remove_lane(self.folder.lane.log);
        let files = std::mem::take(&mut *self.lane_files.files.write());
        files.iter().for_each(|file| file.progress.lock().finished = true);
        for path in files.iter().map(|file| file.path.clone()).chain([self.folder.snapshot_path()]) {
            remove_if_there(&path).map_err(at(&path))?;
        }
        // The folder stays if a new log of the same name is using it.
        let _ = fs::remove_dir(&self.folder.path);
        Ok(())
    }

    /// Makes the snapshot cover every sealed part. No part may be open.
    fn cover(&mut self) -> Result<()> {
        if self.covered < self.synced.through {
            self.folder.write_snapshot(&self.synced)?;
            self.covered = self.synced.through;
        }
        Ok(())
    }

    fn close_part(&mut self) {
        if let Some(OpenPart { published, .. }) = self.part.take() {
            let mut progress = published.progress.lock();
            progress.sealed = true;
            self.synced.through = published.header.number;
            self.synced.lengths.insert(published.header.number, progress.synced);
            self.registry.wake();
        }
    }

    fn fall_back(&mut self) {
        self.close_part();
        self.unsynced.clear();
        self.written = self.synced.ledgers.clone();
        self.write_failures += 1;
    }

    fn start_part(&mut self, settings: &PartSettings, now_ms: u64) -> Result<()> {
        let _ = self.cover();
        // A part's number is its first millisecond, which no earlier part may share.
        let mut number = (self.end.millis + u64::from(self.end.index > 0)).max(self.synced.through + 1);
        while self.folder.part_path(number).exists() {
            number += 1;
        }
        let path = self.folder.part_path(number);
        let header = PartHeader {
            version: VERSION,
            lane: self.folder.lane,
            number,
            reading: settings.reading.clone(),
            layout: settings.layout,
            retain: settings.retain,
            seal: self.synced.lengths.last_key_value().map(|(&number, &length)| (number, length)),
        };
        let line = header.to_line();
        let create = || {
            fs::create_dir_all(&self.folder.path)?;
            let mut file = File::create_new(&path)?;
            file.write_all(&line)?;
            // The seal must be durable before any frame that repeats what lies beyond it.
            file.sync_all()?;
            self.folder.sync().map(|()| file)
        };
        let file = create().map_err(at(&path)).inspect_err(|_| drop(fs::remove_file(&path)))?;
        let published = Arc::new(HourFile::new(path, header, line.len() as u64));
        self.registry.publish(&self.lane_files, published.clone());
        self.part = Some(OpenPart {
            published,
            file: Arc::new(PartFile::new(file)),
            written: line.len() as u64,
            opened_ms: now_ms,
            has_correction: false,
        });
        self.end = Stamp::at(number);
        Ok(())
    }
}

fn remove_if_there(path: &Path) -> io::Result<()> {
    fs::remove_file(path)
        .or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}
