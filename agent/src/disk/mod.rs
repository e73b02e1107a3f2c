//! All that the agent can observe of files, behind one trait.
//!
//! [`RealDisk`] is the machine's file systems. Tests use one in memory, which can change between any two calls.

mod content;
#[cfg(test)]
pub mod memory;
mod real;
mod watch;

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;

pub use content::{Compression, Content, HEAD_BYTES, Head};
pub use real::RealDisk;
pub use watch::{Hints, Watch};

use crate::allow::Allow;

/// A device and an inode.
pub type Key = (u64, u64);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Kind {
    #[default]
    File,
    Folder,
    Link,
    Other,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Stat {
    pub key: Key,
    pub kind: Kind,
    pub size: u64,
    /// Zero where the file system does not say.
    pub born_ns: u64,
    pub modified_ns: u64,
    /// The last write, rename or change of owner.
    pub changed_ns: u64,
}

impl Stat {
    pub fn modified_ms(&self) -> u64 {
        self.modified_ns / 1_000_000
    }
}

/// A name in a folder.
#[derive(Clone, Debug)]
pub struct Entry {
    pub name: OsString,
    pub kind: Kind,
    pub inode: u64,
}

/// Whether any program has a file open for writing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Writers {
    None,
    Some,
    Unknown,
}

/// Something that happened to the names in a watched folder.
#[derive(Clone, Debug)]
pub enum NameEvent {
    Created(PathBuf),
    /// `from` is known if it is in a watched folder too.
    Moved {
        from: Option<PathBuf>,
        to: PathBuf,
    },
    /// A folder was created, or moved here.
    NewFolder {
        from: Option<PathBuf>,
        to: PathBuf,
    },
    /// Events were dropped here.
    Overflow,
}

pub trait Disk {
    fn allow(&self) -> &Allow;

    fn list(&self, folder: &Path, entries_max: usize) -> io::Result<Vec<Entry>>;

    /// Follows symbolic links.
    fn stat(&self, path: &Path) -> io::Result<Stat>;

    /// The path without symbolic links.
    fn resolve(&self, path: &Path) -> io::Result<PathBuf>;

    /// Where a symbolic link points. `None` for anything else.
    fn link_target(&self, path: &Path) -> Option<PathBuf>;

    /// Opens a regular file inside the allowed folders.
    fn open(&self, path: &Path) -> io::Result<Rc<dyn OpenFile>>;

    /// Whether there are descriptors to spare for files that are not being read.
    fn may_keep_open(&self) -> bool;

    /// Asks for the events of a folder without symbolic links, and says whether they begin only now.
    fn watch(&self, folder: &Path, key: Key) -> bool;

    /// The events after `cursor`, up to this instant. `cursor` moves past them; `None` starts at the present.
    fn name_events(&self, cursor: &mut Option<u64>) -> Vec<NameEvent>;
}

pub trait OpenFile {
    fn stat(&self) -> io::Result<Stat>;

    /// Fewer than `len` bytes only at the end.
    fn read(&self, offset: u64, len: usize) -> io::Result<Vec<u8>>;

    /// The end of the hole at `offset` in a sparse file, or else `offset`.
    fn skip_hole(&self, offset: u64) -> u64;

    /// The name that it has now, or had last.
    fn place(&self) -> io::Result<PathBuf>;

    fn writers(&self) -> Writers;

    /// Closes a file that has lost its name, and says whether that freed it. If not, others still have it open.
    fn close_as_last(self: Rc<Self>) -> bool;
}
