//! The folders that a stream's rotated files may go to, until one of them has shown where they do.
//!
//! A truncation after a header can pass for growth, and only its copy gives it away. So these folders are watched.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::folders::{Folder, Folders};
use super::globs::Globs;
use super::listing::look;
use super::names::{self, folder_of};
use super::relatives::{Family, Relative};
use super::seen::{Distance, Relation};
use super::stream::Stream;
use crate::disk::{Disk, Entry, Key, Kind};

/// A folder with more folders than this in it is no home of a log and its `olddir`.
const SUBFOLDERS_MAX: usize = 16;
/// Nor is one with more names than this the parent of both.
const PARENT_NAMES_MAX: usize = 1000;

#[derive(Default)]
pub struct Olddirs {
    /// Without symbolic links.
    pub folders: Vec<PathBuf>,
    /// The files in them that have the stream's rotated names.
    files: Vec<(PathBuf, Key)>,
    parent: Option<Parent>,
}

/// The folder above the stream's. It is not watched, since each line of another log in it would wake the agent.
struct Parent {
    real: PathBuf,
    modified_ns: u64,
    archive_count: usize,
}

impl Olddirs {
    /// Also gives the files in them that have been written since the stream was first settled.
    pub fn find(
        family: &Family,
        stream: &Stream,
        folders: &mut Folders<'_>,
        globs: &Globs,
    ) -> (Olddirs, Vec<Relative>) {
        let since_ns = stream.settled.as_ref().map_or(u64::MAX, |settled| settled.since_ns);
        let home = folder_of(&family.own);
        let parent = open_parent(home, folders).map(|parent| Parent {
            real: parent.real.clone(),
            modified_ns: parent.stat.modified_ns,
            archive_count: parent.entries.iter().filter(|entry| is_archive(entry)).count(),
        });
        let mut olddirs = Olddirs { parent, ..Olddirs::default() };
        let mut relatives = Vec::new();
        for path in [below(home, folders), archives_beside(family, folders)].concat() {
            if folders.open(&path).is_ok_and(|folder| folder.entry(family.log.as_ref()).is_some()) {
                continue;
            }
            let Ok(folder) = folders.open_watched(&path) else { continue };
            olddirs.folders.push(folder.real.clone());
            let names =
                folder.starting_with(names::stem(&family.log)).map(|entry| entry.name.to_string_lossy());
            let rotated = names.filter(|name| names::rotation_of(name, &family.log).is_some());
            for found in rotated.filter_map(|name| look(folders, globs, &path.join(&*name))) {
                olddirs.files.push((found.path.clone(), found.stat.key));
                if found.stat.modified_ns > since_ns {
                    let relation = Relation::Unrelated(Distance::Near);
                    relatives.push(Relative { found, relation, folder_modified_ns: folder.stat.modified_ns });
                }
            }
        }
        (olddirs, relatives)
    }

    pub fn have_same_names(&self, other: &Olddirs) -> bool {
        self.folders == other.folders && self.files == other.files
    }

    /// Whether a folder such as `old` has been made beside the stream's since these were found.
    pub fn has_new_archive(&self, disk: &dyn Disk) -> bool {
        self.parent.as_ref().is_some_and(|parent| {
            let count = |entries: Vec<Entry>| entries.iter().filter(|entry| is_archive(entry)).count();
            disk.stat(&parent.real).is_ok_and(|now| now.modified_ns != parent.modified_ns)
                && disk
                    .list(&parent.real, PARENT_NAMES_MAX)
                    .map(count)
                    .is_ok_and(|now| now > parent.archive_count)
        })
    }
}

/// The folders beside the stream's whose names say that they hold rotated files, as with `olddir ../old`. There are
/// none if another log of the stream's name is there too, since the files could be that one's.
pub fn archives_beside(family: &Family, folders: &mut Folders<'_>) -> Vec<PathBuf> {
    let home = folder_of(&family.own);
    let Some(parent) = open_parent(home, folders) else { return Vec::new() };
    let path_of = |entry: &Entry| home.with_file_name(&entry.name);
    let neighbours = || {
        let subfolders = parent.subfolders.iter().map(|&at| &parent.entries[at]);
        subfolders.filter(|entry| Some(&*entry.name) != home.file_name())
    };
    let archives = Vec::from_iter(neighbours().filter(|entry| is_archive(entry)).map(path_of));
    let has_namesake = || {
        parent.entry(OsStr::new(&family.log)).is_some()
            || neighbours().any(|entry| folders.disk.stat(&path_of(entry).join(&family.log)).is_ok())
    };
    if archives.is_empty() || has_namesake() { Vec::new() } else { archives }
}

fn below(home: &Path, folders: &mut Folders<'_>) -> Vec<PathBuf> {
    let listed = folders.open(home).ok().filter(|listed| listed.subfolders.len() <= SUBFOLDERS_MAX);
    let paths =
        |listed: &Folder| listed.subfolders.iter().map(|&at| home.join(&listed.entries[at].name)).collect();
    listed.as_deref().map(paths).unwrap_or_default()
}

fn open_parent(home: &Path, folders: &mut Folders<'_>) -> Option<Rc<Folder>> {
    folders.open_if_small(home.parent()?, PARENT_NAMES_MAX)
}

fn is_archive(entry: &Entry) -> bool {
    entry.kind == Kind::Folder && names::names_an_archive(&entry.name.to_string_lossy())
}
