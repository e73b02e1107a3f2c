//! A segment file: `LWSEG`, a version byte, then each closed run's block and filter, then the field index.
//! It has no framing of its own; `events.db` says where each piece is.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use crate::{Error, Result};

pub const MAGIC: &[u8] = b"LWSEG\x01";

pub fn io_error(path: &Path, error: &io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::UnexpectedEof => Error::Corrupt(format!("{} is cut short", path.display())),
        _ => Error::Unavailable(format!(
            "cannot use {}: {error}; check the data folder's disk",
            path.display()
        )),
    }
}

/// Durably writes `bytes` at `offset`.
pub fn append(path: &Path, offset: u64, bytes: &[u8]) -> Result<()> {
    let write = || {
        let folder = path.parent().expect("a segment is in a folder");
        if offset == 0 {
            fs::create_dir_all(folder)?;
        }
        let file = File::options().write(true).create(offset == 0).truncate(false).open(path)?;
        file.write_all_at(bytes, offset)?;
        file.sync_data()?;
        if offset == 0 {
            folder.ancestors().take(3).try_for_each(|folder| File::open(folder)?.sync_all())?;
        }
        Ok(())
    };
    write().map_err(|error| io_error(path, &error))
}

pub fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(io_error(path, &error)),
        _ => Ok(()),
    }
}

/// Opens its file when first read, since a part with only an open run has none.
pub struct Reader {
    path: PathBuf,
    file: Option<File>,
}

impl Reader {
    pub fn new(path: PathBuf) -> Reader {
        Reader { path, file: None }
    }

    pub fn read(&mut self, offset: u64, len: usize) -> Result<Vec<u8>> {
        let file = match &self.file {
            Some(file) => file,
            None => self.file.insert(File::open(&self.path).map_err(|error| match error.kind() {
                io::ErrorKind::NotFound => Error::Gone,
                _ => io_error(&self.path, &error),
            })?),
        };
        let mut bytes = vec![0; len];
        file.read_exact_at(&mut bytes, offset).map_err(|error| io_error(&self.path, &error))?;
        Ok(bytes)
    }
}
