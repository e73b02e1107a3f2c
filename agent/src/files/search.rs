//! Looking for a stream's files under names and in folders that nothing has pointed to.

use std::collections::{BTreeSet, VecDeque};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::folders::Folders;
use super::globs::Globs;
use super::listing::look;
use super::names::{self, folder_of};
use super::olddirs;
use super::plan::Reach;
use super::relatives::{Family, Relative};
use super::seen::{Distance, Relation};
use crate::disk::{Entry, Key, Kind};

/// A search goes this far below the parent of the stream's folder, among this many names.
const DEPTH_MAX: usize = 3;
const NAMES_MAX: usize = 20_000;
/// All the searches of one scan look through this many names. After that, only names that start like the stream's.
/// So a scan stays short when thousands of files are deleted at once.
pub const SCAN_NAMES_MAX: usize = 1_000_000;
/// It costs as much as this many names to look at a file's size and time, and to look into it.
const STAT_COST: usize = 20;
const OPEN_COST: usize = 500;
/// The most files that one search gives whose names have nothing of the stream's.
const UNRELATED_MAX: usize = 200;

pub struct Search<'a> {
    pub family: &'a Family,
    pub globs: &'a Globs,
    /// The inodes of the stream's files.
    pub inodes: Vec<u64>,
    /// A file that was last written before this is none of them, unless it has one of those inodes.
    pub since_ns: u64,
    pub is_another_streams: &'a dyn Fn(Key) -> bool,
}

impl Search<'_> {
    /// `names_left` is what remains of [`SCAN_NAMES_MAX`].
    pub fn run(&self, folders: &mut Folders<'_>, reach: Reach, names_left: &mut usize) -> Vec<Relative> {
        let mut unrelated_files = Vec::new();
        let mut unrelated_left = UNRELATED_MAX;
        let stem = names::stem(&self.family.log);
        let archives = olddirs::archives_beside(self.family, folders);
        for (path, distance) in self.folders(folders, reach, names_left) {
            let Ok(folder) = folders.open(&path) else { continue };
            let prefix = if *names_left >= folder.entries.len() { "" } else { stem };
            *names_left = names_left.saturating_sub(folder.entries.len());
            for entry in folder.starting_with(prefix).filter(|entry| entry.kind == Kind::File) {
                let has_inode = self.inodes.contains(&entry.inode);
                let is_related = has_inode || entry.name.to_string_lossy().contains(stem);
                if !(is_related || unrelated_left > 0)
                    || (self.is_another_streams)((folder.stat.key.0, entry.inode))
                {
                    continue;
                }
                *names_left = names_left.saturating_sub(STAT_COST);
                let found = look(folders, self.globs, &path.join(&entry.name));
                if let Some(found) =
                    found.filter(|found| has_inode || found.stat.modified_ns >= self.since_ns)
                {
                    *names_left = names_left.saturating_sub(OPEN_COST);
                    unrelated_left -= usize::from(!is_related);
                    let is_archived = archives.iter().any(|archive| path.starts_with(archive))
                        && distance == Distance::Far
                        && names::rotation_of(&entry.name.to_string_lossy(), &self.family.log).is_some();
                    let relation = Relation::Unrelated(if is_archived { Distance::Near } else { distance });
                    unrelated_files.push(Relative {
                        found,
                        relation,
                        folder_modified_ns: folder.stat.modified_ns,
                    });
                }
            }
        }
        unrelated_files
    }

    /// Nearest first.
    fn folders(
        &self,
        folders: &mut Folders<'_>,
        reach: Reach,
        names_left: &mut usize,
    ) -> Vec<(PathBuf, Distance)> {
        let mut found =
            Vec::from_iter(self.family.folders.iter().map(|folder| (folder.clone(), Distance::Near)));
        if reach < Reach::Far {
            return found;
        }
        let homes =
            Vec::from_iter(self.family.homes().map(folder_of).filter(|home| folders.open(home).is_ok()));
        let mut queue = VecDeque::from_iter(homes.iter().map(|home| (home.to_path_buf(), 1, Distance::Near)));
        queue.extend(homes.iter().filter_map(|home| Some((home.parent()?.into(), 0, Distance::Far))));
        let mut visited = BTreeSet::new();
        let mut budget = NAMES_MAX.min(*names_left);
        while let Some((path, level, distance)) = queue.pop_front().filter(|_| budget > 0) {
            let Some(folder) = folders.open(&path).ok().filter(|_| visited.insert(path.clone())) else {
                continue;
            };
            budget = budget.saturating_sub(folder.entries.len().max(1));
            let has_namesake =
                folder.entry(OsStr::new(&self.family.log)).is_some() && !homes.contains(&path.as_path());
            let distance = if has_namesake { Distance::BesideNamesake } else { distance };
            let below = |entry: &Entry| (path.join(&entry.name), level + 1, distance);
            let is_entered = |entry: &&Entry| entry.kind == Kind::Folder && level < DEPTH_MAX;
            queue.extend(folder.entries.iter().filter(is_entered).take(budget).map(below));
            if !self.family.folders.contains::<Path>(&path) {
                found.push((path, distance));
            }
        }
        found
    }
}
