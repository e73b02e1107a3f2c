//! The folders that one scan has read. Each is read once, however many streams it has.

use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::name_history::Watched;
use super::names::folder_of;
use crate::allow::OUTSIDE;
use crate::disk::{Disk, Entry, Kind, Stat};

/// The most names that one scan looks at.
const NAMES_MAX: usize = 2_000_000;

pub struct Folder {
    /// Without symbolic links.
    pub real: PathBuf,
    /// From after it was listed.
    pub stat: Stat,
    /// Sorted by name.
    pub entries: Vec<Entry>,
    /// The indexes of those that are folders.
    pub subfolders: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Failure {
    Absent,
    Outside,
    Unreadable(String),
}

pub struct Folders<'a> {
    pub disk: &'a dyn Disk,
    read: HashMap<OsString, Result<Rc<Folder>, Failure>>,
    /// Those that [`Folders::open_if_small`] has given up on.
    large: HashSet<OsString>,
    names: usize,
    /// By path without symbolic links.
    pub watched: HashMap<PathBuf, Watched>,
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Failure {
        match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => Failure::Absent,
            _ => Failure::Unreadable(error.to_string()),
        }
    }
}

impl Failure {
    pub fn reason(&self) -> &str {
        match self {
            Failure::Absent => "it is not there",
            Failure::Outside => OUTSIDE,
            Failure::Unreadable(cause) => cause,
        }
    }
}

impl Folder {
    pub fn starting_with(&self, prefix: &str) -> impl Iterator<Item = &Entry> {
        let first = self.entries.partition_point(|entry| entry.name.as_bytes() < prefix.as_bytes());
        self.entries[first..]
            .iter()
            .take_while(move |entry| entry.name.as_bytes().starts_with(prefix.as_bytes()))
    }

    pub fn entry(&self, name: &OsStr) -> Option<&Entry> {
        self.entries
            .binary_search_by(|entry| entry.name.as_os_str().cmp(name))
            .ok()
            .map(|at| &self.entries[at])
    }
}

impl<'a> Folders<'a> {
    pub fn new(disk: &'a dyn Disk) -> Folders<'a> {
        Folders { disk, read: HashMap::new(), large: HashSet::new(), names: 0, watched: HashMap::new() }
    }

    pub fn open(&mut self, path: &Path) -> Result<Rc<Folder>, Failure> {
        if let Some(known) = self.read.get(path.as_os_str()) {
            return known.clone();
        }
        let too_many = || Failure::Unreadable(format!("the paths cover over {NAMES_MAX} names; narrow them"));
        let folder = self.list(path, NAMES_MAX).and_then(|folder| folder.map(Rc::new).ok_or_else(too_many));
        self.read.insert(path.into(), folder.clone());
        folder
    }

    /// For a folder that matters only if it has few names. A larger one is not read to its end, since thousands of
    /// logs may each ask about it.
    pub fn open_if_small(&mut self, path: &Path, names_max: usize) -> Option<Rc<Folder>> {
        if !self.read.contains_key(path.as_os_str()) {
            if self.large.contains(path.as_os_str()) {
                return None;
            }
            match self.list(path, names_max).transpose() {
                Some(folder) => _ = self.read.insert(path.into(), folder.map(Rc::new)),
                None => _ = self.large.insert(path.into()),
            }
        }
        self.read.get(path.as_os_str())?.clone().ok().filter(|folder| folder.entries.len() <= names_max)
    }

    /// Whatever changes in it after this listing will be told by events.
    pub fn open_watched(&mut self, path: &Path) -> Result<Rc<Folder>, Failure> {
        let folder = self.open(path)?;
        if !self.watch(path, &folder.real, &folder.stat) {
            return Ok(folder);
        }
        self.names -= folder.entries.len();
        self.read.remove(path.as_os_str());
        self.open(path)
    }

    /// Says whether the watch is new.
    pub fn watch(&mut self, path: &Path, real: &Path, stat: &Stat) -> bool {
        if self.watched.contains_key(real) {
            return false;
        }
        self.watched.insert(real.into(), Watched { path: path.into(), modified_ns: stat.modified_ns });
        self.disk.watch(real, stat.key)
    }

    /// Whether the name was there when its folder was read.
    pub fn has_listed(&self, path: &Path) -> bool {
        self.listed(path).is_some()
    }

    fn listed(&self, path: &Path) -> Option<(&Folder, &Entry)> {
        let folder = self.read.get(folder_of(path).as_os_str())?.as_ref().ok()?;
        Some((folder, folder.entry(path.file_name()?)?))
    }

    /// The path without symbolic links.
    pub fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        match self.listed(path) {
            Some((folder, entry)) if entry.kind != Kind::Link => Ok(folder.real.join(&entry.name)),
            _ => self.disk.resolve(path),
        }
    }

    /// `None`: it has over `names_max` names, or more than this scan has left.
    fn list(&mut self, path: &Path, names_max: usize) -> Result<Option<Folder>, Failure> {
        let real = self.resolve(path)?;
        if !self.disk.allow().reaches(&real) {
            let is_folder = self.disk.stat(&real)?.kind == Kind::Folder;
            return Err(if is_folder { Failure::Outside } else { Failure::Absent });
        }
        let names_max = names_max.min(NAMES_MAX - self.names);
        let mut entries = self.disk.list(&real, names_max + 1)?;
        if entries.len() > names_max {
            return Ok(None);
        }
        self.names += entries.len();
        entries.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        // A name that was renamed away and made again during the listing may be in it twice.
        entries.dedup_by(|a, b| a.name == b.name);
        let subfolders = (0..entries.len()).filter(|&at| entries[at].kind == Kind::Folder).collect();
        Ok(Some(Folder { stat: self.disk.stat(&real)?, real, entries, subfolders }))
    }
}
