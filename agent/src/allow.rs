//! The folders below which the agent may read, whatever the master asks.

use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, bail};
use rustix::fs::OFlags;

pub const OUTSIDE: &str = "it is outside the folders that this agent's --allow names";

#[derive(Clone, Debug)]
pub struct Allow {
    /// Without symbolic links.
    folders: Arc<[PathBuf]>,
    /// Whether logs outside the folders are to be expected.
    pub narrow: bool,
}

/// A path that leads to an open file, whatever has become of its name.
pub fn descriptor_path(file: &File) -> String {
    format!("/proc/self/fd/{}", file.as_raw_fd())
}

/// Where an open file is now.
pub fn place_of(file: &File) -> io::Result<PathBuf> {
    fs::read_link(descriptor_path(file))
}

impl Allow {
    pub fn new(folders: &[PathBuf], narrow: bool) -> anyhow::Result<Allow> {
        let resolve = |folder: &PathBuf| match fs::canonicalize(folder) {
            Ok(real) if real.is_dir() => Ok(real),
            Ok(_) => bail!("--allow {} is not a folder; name the folder that holds it", folder.display()),
            Err(error) => {
                tracing::warn!(folder = %folder.display(), %error, "an allowed folder is not there yet");
                std::path::absolute(folder).context("--allow needs the name of a folder")
            }
        };
        Ok(Allow { folders: folders.iter().map(resolve).collect::<anyhow::Result<_>>()?, narrow })
    }

    pub fn folders(&self) -> &[PathBuf] {
        &self.folders
    }

    /// Whether a path without symbolic links may be read.
    pub fn holds(&self, real: &Path) -> bool {
        self.folders.iter().any(|folder| real.starts_with(folder))
    }

    /// Whether anything below a folder without symbolic links may be read.
    pub fn reaches(&self, real: &Path) -> bool {
        self.holds(real) || self.folders.iter().any(|folder| folder.starts_with(real))
    }

    /// Opens a regular file. It is judged by where the opened file is, so a link cannot lead out.
    pub fn open(&self, path: &Path) -> io::Result<File> {
        let outside = || io::Error::new(io::ErrorKind::PermissionDenied, OUTSIDE);
        let irregular = || io::Error::other("it is not a regular file");
        // Opening a device can do things, so nothing is opened for reading before it is known.
        let handle = File::options().read(true).custom_flags(OFlags::PATH.bits() as i32).open(path)?;
        self.holds(&place_of(&handle)?).then_some(()).ok_or_else(outside)?;
        handle.metadata()?.is_file().then_some(()).ok_or_else(irregular)?;
        File::open(descriptor_path(&handle))
    }
}
