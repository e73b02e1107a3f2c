//! The names that have been made in a log's folders since the last scan.
//!
//! A scan shows what is there. These show what was there in between.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::globs::Globs;
use super::names::{self, folder_of, name_of};
use crate::disk::{Disk, NameEvent};

/// Past this many names, it is as if events had been dropped.
const NAMES_MAX: usize = 200_000;

/// What inotify has told of one stream.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rotations {
    /// How many files have come to the stream's own path.
    pub created: usize,
    /// One of them was made there, and not moved there.
    pub was_created_in_place: bool,
    /// How many plain files have been made under its rotated names.
    pub copied: usize,
    /// A folder has been made beside it, or a file whose name starts like its own.
    pub has_new_neighbours: bool,
    /// Some of this happened while the scan was listing.
    pub is_newer_than_listing: bool,
    /// Its folder has been watched since the stream was last settled, and no event was dropped.
    pub is_created_complete: bool,
    /// The same for the folders of its rotated files.
    pub is_copied_complete: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Made {
    pub created: usize,
    pub moved_here: usize,
    /// How many of those files have been given another name that the globs match.
    pub moved_on: usize,
    pub is_folder: bool,
    /// One scan has found the folder there.
    pub was_listed: bool,
    /// It was made before the present scan began to list.
    pub is_before_listing: bool,
}

/// A watched folder, as the last scan saw it.
#[derive(Clone, Debug)]
pub struct Watched {
    /// As the globs spell it.
    pub path: PathBuf,
    pub modified_ns: u64,
}

#[derive(Default)]
pub struct NameHistory {
    /// By path without symbolic links, like all paths here.
    pub folders: HashMap<PathBuf, Watched>,
    pub cursor: Option<u64>,
    pub has_overflowed: bool,
    /// Counts the scans, from 1.
    pub scan: u64,
    /// For each folder, the last scan before which events may have been missed.
    watched_since: HashMap<PathBuf, u64>,
    made: BTreeMap<OsString, Made>,
    /// The folders in which a folder has been made.
    parents_of_new: HashSet<PathBuf>,
}

impl NameHistory {
    /// Takes in the events up to this instant.
    pub fn catch_up(&mut self, disk: &dyn Disk, globs: &Globs) {
        for event in disk.name_events(&mut self.cursor) {
            self.take(event, globs);
        }
    }

    fn take(&mut self, event: NameEvent, globs: &Globs) {
        match event {
            NameEvent::Overflow => self.has_overflowed = true,
            NameEvent::Created(path) => self.update(&path, |made| made.created += 1),
            NameEvent::NewFolder { from, to } => {
                from.inspect(|from| self.forget(from));
                self.update(&to, |made| made.is_folder = true);
            }
            NameEvent::Moved { from, to } => {
                let is_wanted =
                    |path: &Path| self.spelt_as_in_globs(path).is_some_and(|path| globs.wants(path));
                // A file that goes from one wanted name to another is one file, which is as new as it was.
                let is_new = match from.filter(|from| is_wanted(from)) {
                    Some(from) => is_wanted(&to) && self.move_on(&from),
                    None => true,
                };
                self.update(&to, |made| made.moved_here += usize::from(is_new));
            }
        }
    }

    pub fn spelt_as_in_globs(&self, real: &Path) -> Option<PathBuf> {
        Some(self.folders.get(real.parent()?)?.path.join(real.file_name()?))
    }

    /// Notes a file that was listed and could not be looked at, since it may be gone by the next scan.
    pub fn note_listed(&mut self, path: &Path) {
        self.update(path, |made| made.moved_here += usize::from(made.created + made.moved_here == 0));
    }

    /// Keeps a new folder for one more scan.
    pub fn note_listed_folder(&mut self, path: &Path) {
        self.made.insert(path.into(), Made { is_folder: true, was_listed: true, ..Made::default() });
    }

    fn update(&mut self, path: &Path, change: impl FnOnce(&mut Made)) {
        if !self.folders.contains_key(folder_of(path)) {
            return;
        }
        if self.made.len() >= NAMES_MAX {
            self.has_overflowed = true;
            return;
        }
        let made = self.made.entry(path.into()).or_default();
        made.is_before_listing = false;
        change(made);
        if made.is_folder {
            self.parents_of_new.insert(folder_of(path).into());
        }
    }

    /// Says whether the file at `path` was made since the last scan.
    fn move_on(&mut self, path: &Path) -> bool {
        let made =
            self.made.get_mut(path.as_os_str()).filter(|made| made.created + made.moved_here > made.moved_on);
        made.map(|made| made.moved_on += 1).is_some()
    }

    /// Whether every name that it has been told of has been accounted for.
    pub fn has_no_news(&self) -> bool {
        self.made.is_empty() && !self.has_overflowed
    }

    pub fn forget(&mut self, path: &Path) {
        self.made.remove(path.as_os_str());
    }

    /// Whether all that has happened in `folder` since scan number `scan` has been recorded.
    pub fn is_complete_since(&self, folder: &Path, scan: u64) -> bool {
        !self.has_overflowed && self.watched_since.get(folder).is_some_and(|since| *since <= scan)
    }

    /// `folders` are those that the scan has watched.
    pub fn end_scan(&mut self, folders: HashMap<PathBuf, Watched>) {
        let has_overflowed = std::mem::take(&mut self.has_overflowed);
        self.watched_since.retain(|folder, _| !has_overflowed && folders.contains_key(folder));
        for folder in folders
            .keys()
            .filter(|folder| !self.watched_since.contains_key(*folder))
            .cloned()
            .collect::<Vec<_>>()
        {
            self.watched_since.insert(folder, self.scan);
        }
        self.folders = folders;
    }

    pub fn begin_listing(&mut self) {
        self.scan += 1;
        self.made.values_mut().for_each(|made| made.is_before_listing = true);
    }

    /// The files in `folder` whose names start with `prefix`.
    pub fn starting_with(&self, folder: &Path, prefix: &str) -> Vec<(&Path, Made)> {
        if self.made.is_empty() {
            return Vec::new();
        }
        let start = OsString::from_iter([folder.join("").as_os_str(), prefix.as_ref()]);
        let names = self
            .made
            .range(start.clone()..)
            .take_while(|(path, _)| path.as_bytes().starts_with(start.as_bytes()));
        let names = names.map(|(path, made)| (Path::new(path), *made));
        names.filter(|(path, made)| !made.is_folder && folder_of(path) == folder).collect()
    }

    /// Whether a name has been made in `folder` that could be that of a copy of `log`, or of a folder for one.
    pub fn has_new_neighbours(&self, folder: &Path, log: &str) -> bool {
        let is_alike = |(path, _): &(&Path, Made)| names::has_stem_of(&name_of(path), log);
        self.has_overflowed
            || self.parents_of_new.contains(folder)
            || self.starting_with(folder, names::stem(log)).iter().any(is_alike)
    }

    /// Ends a scan: takes out the names that were made before it listed, except those in `kept`.
    pub fn take_old(&mut self, kept: &HashSet<PathBuf>) -> Vec<(PathBuf, Made)> {
        let old =
            self.made.extract_if(.., |path, made| made.is_before_listing && !kept.contains(Path::new(path)));
        let old = old.map(|(path, made)| (path.into(), made)).collect();
        let folders = self.made.iter().filter(|(_, made)| made.is_folder);
        self.parents_of_new = folders.map(|(path, _)| folder_of(Path::new(path)).into()).collect();
        old
    }
}
