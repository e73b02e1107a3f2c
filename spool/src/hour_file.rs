//! One hourly file, as its readers see it.

use std::fs::File;
use std::ops::Range;
use std::path::PathBuf;

use logweir_model::Stamp;
use parking_lot::Mutex;

use crate::format::{FRAME_TEXT_BYTES_MAX, PartHeader};
use crate::scanner::Scanner;
use crate::{Item, Result, at};

/// Seek points are about this far apart, for readers that start in the middle.
const SIGNPOST_BYTES: u64 = 32 << 10;

#[derive(Clone, Copy, Debug, Default)]
pub struct Progress {
    /// The synced length. Nobody reads past it.
    pub synced: u64,
    /// It will not grow.
    pub sealed: bool,
    /// Every event of the file before this stamp is in the store, and so is every frame before this offset.
    pub stored: Stamp,
    pub stored_offset: u64,
    /// The store has all of it.
    pub finished: bool,
}

#[derive(Debug)]
pub struct HourFile {
    pub path: PathBuf,
    pub header: PartHeader,
    /// The offset of the first frame.
    pub start: u64,
    pub(crate) progress: Mutex<Progress>,
    /// Stamps and offsets of some frames, ascending.
    seek_points: Mutex<Vec<(Stamp, u64)>>,
}

impl HourFile {
    pub(crate) fn new(path: PathBuf, header: PartHeader, start: u64) -> HourFile {
        let stored = Stamp::at(header.number);
        let progress =
            Mutex::new(Progress { synced: start, stored, stored_offset: start, ..Progress::default() });
        HourFile { path, header, start, progress, seek_points: Mutex::new(vec![(stored, start)]) }
    }

    pub fn progress(&self) -> Progress {
        *self.progress.lock()
    }

    pub(crate) fn add_seek_point(&self, stamp: Stamp, offset: u64) {
        let mut seek_points = self.seek_points.lock();
        if seek_points.last().is_none_or(|&(_, last)| offset >= last + SIGNPOST_BYTES) {
            seek_points.push((stamp, offset));
        }
    }

    /// Calls `visit` with each item of `range`, which begins and ends at frames, and with its place, until it returns
    /// false. A file that is missing before the store has it is all damage.
    pub fn scan(&self, range: Range<u64>, mut visit: impl FnMut(Item<'_>, Range<u64>) -> bool) -> Result<()> {
        if range.is_empty() {
            return Ok(());
        }
        match File::open(&self.path) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound && !self.progress().finished => {
                visit(Item::Damaged(range.end - range.start), range);
                Ok(())
            }
            file => file
                .and_then(|file| Scanner::new(file, range.end).run(range.start, visit))
                .map_err(at(&self.path)),
        }
    }

    /// How many of the synced bytes cannot be read.
    pub fn damaged_bytes(&self) -> Result<u64> {
        let mut bytes = 0;
        self.scan(self.start..self.progress().synced, |item, _| {
            if let Item::Damaged(len) = item {
                bytes += len;
            }
            true
        })?;
        Ok(bytes)
    }

    /// The stamp and offset of a frame at least `bytes` before the last frame that starts before `stamp`, or
    /// of the first frame.
    pub fn seek_before(&self, stamp: Stamp, bytes: u64) -> Result<(Stamp, u64)> {
        // A file from before a restart gets its seek points when it is first read in the middle.
        let unposted =
            self.seek_points.lock().last().map_or(self.start, |&(_, offset)| offset)..self.progress().synced;
        if unposted.end > unposted.start + FRAME_TEXT_BYTES_MAX as u64 {
            self.scan(unposted, |item, place| {
                if let Item::Frame(frame) = item {
                    self.add_seek_point(frame.header.stamp(), place.start);
                }
                true
            })?;
        }
        let seek_points = self.seek_points.lock();
        let (_, offset) =
            seek_points[seek_points.partition_point(|&(published, _)| published < stamp).saturating_sub(1)];
        Ok(seek_points
            [seek_points.partition_point(|&(_, published)| published + bytes <= offset).saturating_sub(1)])
    }
}
