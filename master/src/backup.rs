//! Copying the hourly files while they are being written.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use crate::Master;

impl Master {
    /// Keeps every hourly file from being deleted until the result is dropped.
    pub fn keep_files(&self) -> impl Sized {
        self.registry.keep_files()
    }

    /// Copies each lane's snapshot, and the synced part of its files, into the spool folder `spool`. Names the
    /// files that are missing.
    pub fn back_up(&self, spool: &Path) -> io::Result<Vec<String>> {
        let mut missing = Vec::new();
        for lane in self.lanes() {
            let (folder, snapshot, files) = {
                let lane = lane.lock();
                let folder = lane.writer.folder().clone();
                let files = lane.writer.lane_files().files();
                let lengths: Vec<_> =
                    files.iter().map(|file| (file.path.clone(), file.progress().synced)).collect();
                (folder.clone(), File::open(folder.snapshot_path()), lengths)
            };
            let copy = |path: &Path, from: File, length| {
                let to = spool.join(path.strip_prefix(&self.config.spool).expect("a lane is in the spool"));
                fs::create_dir_all(to.parent().expect("a file is in a folder"))?;
                io::copy(&mut from.take(length), &mut File::create_new(to)?).map(drop)
            };
            match snapshot {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                snapshot => copy(&folder.snapshot_path(), snapshot?, u64::MAX)?,
            }
            for (path, length) in files {
                match File::open(&path) {
                    Err(error) if error.kind() == io::ErrorKind::NotFound => {
                        missing.push(format!("{} is missing", path.display()));
                    }
                    file => copy(&path, file?, length)?,
                }
            }
        }
        Ok(missing)
    }
}
