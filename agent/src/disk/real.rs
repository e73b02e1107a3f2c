//! The machine's file systems.

use std::cell::Cell;
use std::fs::{self, File, FileType, Metadata};
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirEntryExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::UNIX_EPOCH;

use rustix::fs::inotify;

use super::{Disk, Entry, Key, Kind, NameEvent, OpenFile, Stat, Watch, Writers};
use crate::allow::{Allow, descriptor_path, place_of};

/// From Linux's `fcntl.h`. The `libc` crate lacks it.
const F_SETSIG: libc::c_int = 10;

pub struct RealDisk {
    allow: Allow,
    pub watch: Watch,
    open_files: Rc<Cell<u64>>,
    open_files_max: u64,
}

struct RealFile {
    file: File,
    open_files: Rc<Cell<u64>>,
}

impl RealDisk {
    pub fn new(allow: Allow, watch: Watch, open_files_max: u64) -> RealDisk {
        RealDisk { allow, watch, open_files: Rc::default(), open_files_max }
    }
}

fn kind_of(kind: FileType) -> Kind {
    match () {
        () if kind.is_file() => Kind::File,
        () if kind.is_dir() => Kind::Folder,
        () if kind.is_symlink() => Kind::Link,
        () => Kind::Other,
    }
}

fn stat_of(found: Metadata) -> Stat {
    let ns = |seconds: i64, ns: i64| {
        (seconds.max(0) as u64).saturating_mul(1_000_000_000).saturating_add(ns as u64)
    };
    let born = found.created().ok().and_then(|born| born.duration_since(UNIX_EPOCH).ok());
    Stat {
        key: (found.dev(), found.ino()),
        kind: kind_of(found.file_type()),
        size: found.len(),
        born_ns: born.map_or(0, |born| born.as_nanos() as u64),
        modified_ns: ns(found.mtime(), found.mtime_nsec()),
        changed_ns: ns(found.ctime(), found.ctime_nsec()),
    }
}

impl Disk for RealDisk {
    fn allow(&self) -> &Allow {
        &self.allow
    }

    fn list(&self, folder: &Path, entries_max: usize) -> io::Result<Vec<Entry>> {
        let mut entries = Vec::new();
        for entry in fs::read_dir(folder)?.take(entries_max) {
            let entry = entry?;
            // Its kind cannot be told only if it has just been deleted.
            if let Ok(kind) = entry.file_type() {
                entries.push(Entry { name: entry.file_name(), kind: kind_of(kind), inode: entry.ino() });
            }
        }
        Ok(entries)
    }

    fn stat(&self, path: &Path) -> io::Result<Stat> {
        fs::metadata(path).map(stat_of)
    }

    fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        fs::canonicalize(path)
    }

    fn link_target(&self, path: &Path) -> Option<PathBuf> {
        fs::read_link(path).ok()
    }

    fn open(&self, path: &Path) -> io::Result<Rc<dyn OpenFile>> {
        let file = self.allow.open(path)?;
        self.open_files.update(|count| count + 1);
        Ok(Rc::new(RealFile { file, open_files: self.open_files.clone() }))
    }

    fn may_keep_open(&self) -> bool {
        self.open_files.get() < self.open_files_max
    }

    fn watch(&self, folder: &Path, key: Key) -> bool {
        self.watch.add(folder, key)
    }

    fn name_events(&self, cursor: &mut Option<u64>) -> Vec<NameEvent> {
        self.watch.name_events(cursor)
    }
}

impl OpenFile for RealFile {
    fn stat(&self) -> io::Result<Stat> {
        self.file.metadata().map(stat_of)
    }

    /// It uses `pread` and not a map, since the file may shrink.
    fn read(&self, offset: u64, len: usize) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(len);
        while bytes.len() < len {
            let at = offset + bytes.len() as u64;
            if rustix::io::pread(&self.file, rustix::buffer::spare_capacity(&mut bytes), at)? == 0 {
                break;
            }
        }
        bytes.truncate(len);
        Ok(bytes)
    }

    fn skip_hole(&self, offset: u64) -> u64 {
        rustix::fs::seek(&self.file, rustix::fs::SeekFrom::Data(offset)).unwrap_or(offset)
    }

    fn place(&self) -> io::Result<PathBuf> {
        place_of(&self.file)
    }

    /// The kernel grants a read lease only if nobody has the file open for writing. It tells that to the file's
    /// owner, and to a process with `CAP_LEASE`.
    fn writers(&self) -> Writers {
        // SAFETY: these commands take an integer, and the descriptor is open.
        let control =
            |command, value: libc::c_int| unsafe { libc::fcntl(self.file.as_raw_fd(), command, value) };
        // A writer that comes during the lease raises a signal. The default one, SIGIO, would end the process.
        if control(F_SETSIG, libc::SIGURG) != 0 {
            return Writers::Unknown;
        }
        if control(libc::F_SETLEASE, libc::F_RDLCK) == 0 {
            control(libc::F_SETLEASE, libc::F_UNLCK);
            return Writers::None;
        }
        match io::Error::last_os_error().kind() {
            io::ErrorKind::WouldBlock => Writers::Some,
            _ => Writers::Unknown,
        }
    }

    /// The kernel tells a watcher when it frees a deleted file, and does so before the last `close` returns.
    fn close_as_last(self: Rc<Self>) -> bool {
        let Ok(watcher) = inotify::init(inotify::CreateFlags::NONBLOCK | inotify::CreateFlags::CLOEXEC)
        else {
            return false;
        };
        let watched =
            inotify::add_watch(&watcher, descriptor_path(&self.file), inotify::WatchFlags::DELETE_SELF);
        drop(self);
        let mut buffer = [MaybeUninit::uninit(); 256];
        watched.is_ok() && inotify::Reader::new(&watcher, &mut buffer).next().is_ok()
    }
}

impl Drop for RealFile {
    fn drop(&mut self) {
        self.open_files.update(|count| count - 1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_kernel_says_whether_a_deleted_file_is_still_in_use() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("app.log");
        let disk = RealDisk::new(Allow::new(&[folder.path().into()], false).unwrap(), Watch::new(|| {}), 10);
        for is_in_use in [true, false] {
            let writer = Some(File::create(&path).unwrap()).filter(|_| is_in_use);
            let file = disk.open(&path).unwrap();
            fs::remove_file(&path).unwrap();
            assert_eq!(file.writers(), if is_in_use { Writers::Some } else { Writers::None });
            assert_eq!(file.close_as_last(), !is_in_use);
            drop(writer);
        }
    }
}
