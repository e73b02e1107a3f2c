//! A little disk space that is kept back, since deleting data takes a write first.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;

pub const RESERVE_BYTES: u64 = 512 << 10;
/// It is given up a slice at a time, since whoever filled the disk takes what is not used at once.
const SLICE_BYTES: u64 = 32 << 10;
/// What finishing parts leaves for the catalog.
const LAST_BYTES: u64 = 192 << 10;

/// What a write is for, which says how much of the reserve it may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// It waits in its hourly file until there is room.
    Storing,
    /// Only a finished part can be deleted, and its hourly file with it.
    Finishing,
    /// Changing a setting, or deleting.
    Managing,
}

pub struct Reserve {
    path: PathBuf,
    /// The length of the file.
    bytes: Mutex<u64>,
}

impl Reserve {
    pub fn open(folder: &Path) -> Reserve {
        let path = folder.join("reserve");
        Reserve { bytes: Mutex::new(fs::metadata(&path).map_or(0, |found| found.len())), path }
    }

    /// Frees a slice, if `purpose` may have one.
    pub fn release(&self, purpose: Purpose) -> bool {
        let floor = match purpose {
            Purpose::Storing => RESERVE_BYTES,
            Purpose::Finishing => LAST_BYTES,
            Purpose::Managing => 0,
        };
        let mut bytes = self.bytes.lock();
        let left = bytes.saturating_sub(SLICE_BYTES).max(floor);
        let shrink = || File::options().write(true).open(&self.path)?.set_len(left);
        let is_released = left < *bytes && shrink().is_ok();
        if is_released {
            *bytes = left;
        }
        is_released
    }

    /// Takes the space back, once the disk has plenty.
    pub fn refill(&self) {
        let mut bytes = self.bytes.lock();
        if *bytes < RESERVE_BYTES && self.fill().is_ok_and(|is_full| is_full) {
            *bytes = RESERVE_BYTES;
        }
    }

    fn fill(&self) -> io::Result<bool> {
        let file = File::options().write(true).create(true).truncate(false).open(&self.path)?;
        let disk = rustix::fs::fstatvfs(&file)?;
        let has_room = disk.f_bavail * disk.f_frsize >= 2 * RESERVE_BYTES;
        if has_room {
            // Noise, since a file system that compresses would keep no room for zeros.
            let noise = (0..RESERVE_BYTES / 8)
                .flat_map(|at| xxhash_rust::xxh3::xxh3_64(&at.to_le_bytes()).to_le_bytes());
            file.write_all_at(&Vec::from_iter(noise), 0)?;
        }
        Ok(has_room)
    }
}
