//! Sparing a scan while no name changes.
//!
//! A scan that needed no plan depends only on what the disk told it. While the disk gives the same answers, but for
//! the growth of files that are being read, another scan would find the same. Asking again is a third of the work.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::Now;
use super::plan::ATTENDED_MS;
use super::stream::Streams;
use crate::allow::Allow;
use crate::disk::{Disk, Entry, Key, Kind, NameEvent, OpenFile, Stat};

/// There is a whole scan this often all the same, since some file systems do not keep the times of folders.
const TRUSTED_MS: u64 = 30_000;
/// A folder that was changed within this time may be changed again and keep its time.
const FOLDER_TIME_STEP_MS: u64 = 2000;

/// What the disk has told one scan. `None` stands for a failure.
#[derive(Default)]
pub struct ScanCache {
    stats: Vec<(PathBuf, Option<Stat>)>,
    resolved: Vec<(PathBuf, Option<PathBuf>)>,
    scanned_ms: u64,
}

impl ScanCache {
    /// Does the work of a scan if nothing has happened but that files have grown, and says whether it did.
    pub fn stands_in_for_scan(&self, streams: &mut Streams, disk: &dyn Disk, now: Now) -> bool {
        let is_settled = streams.values().filter(|stream| !stream.is_dormant).all(|stream| {
            let settled = stream.settled.as_ref().filter(|_| !stream.is_flushing && stream.is_in_order());
            settled.is_some_and(|settled| now.ms - settled.checked_ms <= ATTENDED_MS)
        });
        if !is_settled || now.ms >= self.scanned_ms + TRUSTED_MS {
            return false;
        }
        let Some(mut written) = self.written_files(disk) else { return false };
        for file in streams.values_mut().flat_map(|stream| &mut stream.files) {
            if file.is_followed()
                && !file.print.is_compressed
                && let Some(stat) = written.remove(&file.print.key)
            {
                file.may_have_grown |= !file.print.is_unchanged(&stat);
            }
        }
        if written.is_empty() {
            let settled = streams.values_mut().filter_map(|stream| stream.settled.as_mut());
            settled.for_each(|settled| settled.checked_ms = now.ms);
        }
        written.is_empty()
    }

    /// `None` if more has changed than the contents of files.
    fn written_files(&self, disk: &dyn Disk) -> Option<HashMap<Key, Stat>> {
        let mut written = HashMap::new();
        for (path, before) in &self.stats {
            match (*before, disk.stat(path).ok()) {
                (before, now) if before == now => {}
                (Some(before), Some(now))
                    if before.kind == Kind::File
                        && (before.key, before.born_ns) == (now.key, now.born_ns) =>
                {
                    written.insert(now.key, now);
                }
                _ => return None,
            }
        }
        self.resolved.iter().all(|(path, before)| disk.resolve(path).ok() == *before).then_some(written)
    }
}

/// A disk that remembers its answers.
pub struct Recorder<'a> {
    disk: &'a dyn Disk,
    answers: RefCell<ScanCache>,
}

impl<'a> Recorder<'a> {
    pub fn new(disk: &'a dyn Disk, now: Now) -> Recorder<'a> {
        Recorder { disk, answers: RefCell::new(ScanCache { scanned_ms: now.ms, ..ScanCache::default() }) }
    }

    /// `None` if a folder's time cannot vouch for its names. `now` is when the scan began.
    pub fn finish(self, now: Now) -> Option<ScanCache> {
        let scan_cache = self.answers.into_inner();
        let mut folders =
            scan_cache.stats.iter().filter_map(|(_, stat)| stat.filter(|stat| stat.kind == Kind::Folder));
        folders.all(|folder| folder.modified_ms() + FOLDER_TIME_STEP_MS < now.wall_ms).then_some(scan_cache)
    }
}

impl Disk for Recorder<'_> {
    fn allow(&self) -> &Allow {
        self.disk.allow()
    }

    /// A scan takes the time of each folder that it has listed, and that stands for its names.
    fn list(&self, folder: &Path, entries_max: usize) -> io::Result<Vec<Entry>> {
        self.disk.list(folder, entries_max).inspect_err(|_| _ = self.stat(folder))
    }

    fn stat(&self, path: &Path) -> io::Result<Stat> {
        let stat = self.disk.stat(path);
        self.answers.borrow_mut().stats.push((path.into(), stat.as_ref().ok().copied()));
        stat
    }

    fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        let real = self.disk.resolve(path);
        self.answers.borrow_mut().resolved.push((path.into(), real.as_ref().ok().cloned()));
        real
    }

    fn link_target(&self, path: &Path) -> Option<PathBuf> {
        self.disk.link_target(path)
    }

    fn open(&self, path: &Path) -> io::Result<Rc<dyn OpenFile>> {
        self.disk.open(path)
    }

    fn may_keep_open(&self) -> bool {
        self.disk.may_keep_open()
    }

    fn watch(&self, folder: &Path, key: Key) -> bool {
        self.disk.watch(folder, key)
    }

    fn name_events(&self, cursor: &mut Option<u64>) -> Vec<NameEvent> {
        self.disk.name_events(cursor)
    }
}
