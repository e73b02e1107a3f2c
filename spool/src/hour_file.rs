//! One hourly file, as its readers see it.

use std::fs::File;
use std::ops::Range;
use std::path::PathBuf;

use logweir_model::Stamp;
use memmap2::{Mmap, MmapOptions};
use parking_lot::Mutex;

use crate::format::{self, FRAME_PREFIX, FRAME_TEXT_BYTES_MAX, Frame, PartHeader};
use crate::{Result, at};

/// The most that is mapped at a time.
const WINDOW_BYTES_MAX: u64 = 10_000_000;
/// A frame with its header line is shorter than this.
const FRAME_BYTES_MAX: usize = FRAME_TEXT_BYTES_MAX + (256 << 10);
/// Frames are signposted about this far apart, for readers that start in the middle.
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
    signposts: Mutex<Vec<(Stamp, u64)>>,
}

/// A mapped stretch of an hourly file that starts at a frame.
pub struct Window {
    map: Mmap,
    start: u64,
    /// Whether the stretch ends where a frame ends.
    whole: bool,
}

pub enum Item<'a> {
    Frame(Box<Frame<'a>>),
    /// This many bytes were synced once and cannot be read now.
    Damaged(u64),
}

impl HourFile {
    pub(crate) fn new(path: PathBuf, header: PartHeader, start: u64) -> HourFile {
        let stored = Stamp::at(header.number);
        let progress =
            Mutex::new(Progress { synced: start, stored, stored_offset: start, ..Progress::default() });
        HourFile { path, header, start, progress, signposts: Mutex::new(vec![(stored, start)]) }
    }

    pub fn progress(&self) -> Progress {
        *self.progress.lock()
    }

    pub(crate) fn signpost(&self, stamp: Stamp, offset: u64) {
        let mut signposts = self.signposts.lock();
        if signposts.last().is_none_or(|&(_, last)| offset >= last + SIGNPOST_BYTES) {
            signposts.push((stamp, offset));
        }
    }

    /// Maps the start of `range`, which begins and ends at frames.
    pub fn window(&self, range: Range<u64>) -> Result<Window> {
        let len = (range.end - range.start).min(WINDOW_BYTES_MAX);
        let map = || {
            let file = File::open(&self.path)?;
            if file.metadata()?.len() < range.start + len {
                return Err(std::io::Error::other("it is shorter than what was synced"));
            }
            // SAFETY: an hourly file never shrinks and is never rewritten, and the folder has one owner.
            unsafe { MmapOptions::new().offset(range.start).len(len as usize).map(&file) }
        };
        Ok(Window {
            map: map().map_err(at(&self.path))?,
            start: range.start,
            whole: range.start + len == range.end,
        })
    }

    /// Calls `visit` with each item of `range` and its offset, until it returns false.
    pub fn scan(&self, mut range: Range<u64>, mut visit: impl FnMut(Item<'_>, u64) -> bool) -> Result<()> {
        while !range.is_empty() {
            for (item, place) in self.window(range.clone())?.items() {
                if !visit(item, place.start) {
                    return Ok(());
                }
                range.start = place.end;
            }
        }
        Ok(())
    }

    /// The stamp and offset of a frame at least `bytes` before the last frame that starts before `stamp`, or
    /// of the first frame.
    pub fn seek_before(&self, stamp: Stamp, bytes: u64) -> Result<(Stamp, u64)> {
        // A file from before a restart is signposted when it is first read in the middle.
        let unposted =
            self.signposts.lock().last().map_or(self.start, |&(_, offset)| offset)..self.progress().synced;
        if unposted.end > unposted.start + FRAME_BYTES_MAX as u64 {
            self.scan(unposted, |item, offset| {
                if let Item::Frame(frame) = item {
                    self.signpost(frame.header.stamp(), offset);
                }
                true
            })?;
        }
        let signposts = self.signposts.lock();
        let (_, offset) =
            signposts[signposts.partition_point(|&(posted, _)| posted < stamp).saturating_sub(1)];
        Ok(signposts[signposts.partition_point(|&(_, posted)| posted + bytes <= offset).saturating_sub(1)])
    }
}

impl Window {
    /// The items that lie wholly in the window, with their places in the file. There is at least one.
    pub fn items(&self) -> impl Iterator<Item = (Item<'_>, Range<u64>)> {
        let mut at = 0;
        std::iter::from_fn(move || {
            let rest = &self.map[at..];
            let (item, len) = match format::read_frame(rest) {
                Some((frame, len)) => (Item::Frame(Box::new(frame)), len),
                None if rest.is_empty() || (!self.whole && at > 0) => return None,
                None => {
                    // Damage is judged from the start of a window, so that it is not mistaken for the window's end.
                    let limit = if self.whole { rest.len() } else { rest.len() - FRAME_BYTES_MAX };
                    let mut starts = memchr::memmem::find_iter(&rest[..limit], FRAME_PREFIX);
                    let len =
                        starts.find(|&start| format::read_frame(&rest[start..]).is_some()).unwrap_or(limit);
                    (Item::Damaged(len as u64), len)
                }
            };
            let start = self.start + at as u64;
            at += len;
            Some((item, start..start + len as u64))
        })
    }
}
