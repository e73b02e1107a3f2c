//! Listing the files whose names tie them to one stream.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use super::folders::{Failure, Folders};
use super::globs::Globs;
use super::listing::{Listing, look};
use super::name_history::{Made, NameHistory, Rotations};
use super::names::{self, Form, folder_of, name_of};
use super::plan::Reach;
use super::seen::{Distance, Found, Relation};
use super::shape::{RotatedName, Shape};
use super::stream::Stream;
use crate::disk::Kind;

/// The folders of other dates are looked through as far as this many names.
const DATED_NAMES_MAX: usize = 20_000;

/// What the names of one stream's files may be.
pub struct Family {
    pub own: PathBuf,
    /// The name that rotated names are made from: the stream's, or that of the file behind its link.
    pub log: String,
    /// The paths beside which the usual rotated names are looked for.
    homes: Vec<PathBuf>,
    /// Sorted. Those of the files that have been recognised.
    pub shapes: Vec<Shape>,
    /// Those that hold its files.
    pub folders: BTreeSet<PathBuf>,
    /// The file that its link points at, if that has a date.
    dated_target: Option<RotatedName>,
}

pub struct Relative {
    pub found: Found,
    pub relation: Relation,
    pub folder_modified_ns: u64,
}

impl Family {
    pub fn new(path: &str, stream: &Stream) -> Family {
        let own = PathBuf::from(path);
        let target = stream.target.as_deref();
        // cronolog points the link at a new file each day. The kubelet rotates the file that its link points at.
        let is_dated =
            |target: &&Path| names::has_date(&name_of(target)) || names::dated_depth(folder_of(target)) > 0;
        let rotated_target = target.filter(|target| !is_dated(target));
        let log = name_of(rotated_target.unwrap_or(&own)).into_owned();
        let places =
            Vec::from_iter(stream.places().chain(target.filter(is_dated)).filter(|place| *place != own));
        let mut shapes = Vec::from_iter(places.iter().map(|place| RotatedName::new(place, &log).shape));
        shapes.sort();
        shapes.dedup();
        let homes = Vec::from_iter([Some(&*own), rotated_target].into_iter().flatten().map(PathBuf::from));
        let folders =
            homes.iter().map(PathBuf::as_path).chain(places).map(|path| folder_of(path).into()).collect();
        let dated_target = target.filter(is_dated).map(|target| RotatedName::new(target, &log));
        Family { own, log, homes, shapes, folders, dated_target }
    }

    pub fn homes(&self) -> impl Iterator<Item = &Path> {
        self.homes.iter().map(PathBuf::as_path)
    }

    /// What the names to look at in `folder` start with. None of them starts with another.
    fn prefixes(&self, folder: &Path) -> Vec<String> {
        let homes = self.homes.iter().filter(|home| folder_of(home) == folder);
        let stems = homes.map(|home| names::stem(&name_of(home)).to_owned());
        let shapes = self
            .shapes
            .iter()
            .filter(|shape| folder.ancestors().nth(shape.dated_depth) == Some(&shape.folder));
        let mut prefixes = Vec::from_iter(stems.chain(shapes.map(|shape| shape.prefix().to_owned())));
        prefixes.sort();
        prefixes.dedup_by(|longer, shorter| longer.starts_with(&*shorter));
        prefixes
    }

    /// How `path` is made from one of the stream's own names, if in a usual way.
    pub fn form(&self, path: &Path) -> Option<Form> {
        let mut homes = self.homes.iter().filter(|home| folder_of(home) == folder_of(path));
        homes.find_map(|home| names::rotation_of(&name_of(path), &name_of(home)))
    }

    pub fn relation(&self, path: &Path) -> Option<Relation> {
        if path == self.own {
            return Some(Relation::Own);
        }
        if !self.shapes.is_empty() {
            let name = RotatedName::new(path, &self.log);
            // The next day's file is made before the link is pointed at it.
            if self.dated_target.as_ref().is_some_and(|target| name.is_dated_after(target)) {
                return None;
            }
            if self.shapes.binary_search(&name.shape).is_ok() {
                return Some(Relation::Sibling);
            }
        }
        self.form(path).map(Relation::Rotated)
    }

    /// One for each inode, sorted by path. Files that the globs match, and whose names merely start like the
    /// stream's, are among them as unrelated files. It fails if the stream's folder cannot be listed.
    ///
    /// Given a `listing`, the files that the globs match are taken from that, so that all streams see the same ones.
    pub fn relatives(
        &self,
        folders: &mut Folders<'_>,
        listing: Option<&Listing>,
        globs: &Globs,
        reach: Reach,
    ) -> Result<Vec<Relative>, (PathBuf, Failure)> {
        let dated = if reach >= Reach::DatedFolders { self.dated_folders(folders) } else { BTreeSet::new() };
        let mut relatives = Vec::new();
        for path in self.folders.union(&dated) {
            let opened =
                if self.folders.contains(path) { folders.open_watched(path) } else { folders.open(path) };
            let folder = match opened {
                Ok(folder) => folder,
                Err(failure @ Failure::Unreadable(_)) if path == folder_of(&self.own) => {
                    return Err((path.clone(), failure));
                }
                Err(_) => continue,
            };
            for prefix in self.prefixes(path) {
                for entry in folder
                    .starting_with(&prefix)
                    .filter(|entry| matches!(entry.kind, Kind::File | Kind::Link))
                {
                    let name = entry.name.to_string_lossy();
                    if self.shapes.is_empty()
                        && !self.homes.iter().any(|home| names::has_stem_of(&name, &name_of(home)))
                    {
                        continue;
                    }
                    let path = path.join(&entry.name);
                    let listed = listing.and_then(|listing| listing.wanted.get(path.as_os_str()));
                    let is_neighbour = listed.is_some() && names::has_stem_of(&name, &self.log);
                    let Some(relation) =
                        self.relation(&path).or(is_neighbour.then_some(Relation::Unrelated(Distance::Near)))
                    else {
                        continue;
                    };
                    let found = listed.cloned().or_else(|| {
                        look(folders, globs, &path).filter(|found| !found.is_wanted || listing.is_none())
                    });
                    let found = found.filter(|found| found.is_wanted || relation != Relation::Own);
                    let folder_modified_ns = folder.stat.modified_ns;
                    relatives.extend(found.map(|found| Relative { found, relation, folder_modified_ns }));
                }
            }
        }
        // A file with several names goes by the stream's own, or else by one that is no link.
        relatives.sort_by_key(|Relative { found, relation, .. }| {
            (found.stat.key, *relation != Relation::Own, found.real.file_name() != found.path.file_name())
        });
        relatives.dedup_by_key(|relative| relative.found.stat.key);
        relatives.sort_by(|a, b| a.found.path.cmp(&b.found.path));
        Ok(relatives)
    }

    /// Beside a folder such as `2026-12` or `2026/12/25` that holds one of the stream's files: those of other dates.
    fn dated_folders(&self, folders: &mut Folders<'_>) -> BTreeSet<PathBuf> {
        let mut dated = BTreeSet::new();
        // If the stream's own folder has a date, the folders of other dates hold other streams.
        let is_archive = |shape: &&Shape| {
            shape.dated_depth > 0
                && folder_of(&self.own).ancestors().nth(shape.dated_depth) != Some(&shape.folder)
        };
        for shape in self.shapes.iter().filter(is_archive) {
            let is_dated = |folder: &&PathBuf| {
                folder.starts_with(&shape.folder) && names::dated_depth(folder) == shape.dated_depth
            };
            let Some(example) = self.folders.iter().find(is_dated) else { continue };
            let mut names_left = DATED_NAMES_MAX;
            // The latest dates are looked at first, in case there are too many.
            let mut stack = vec![(shape.folder.clone(), 0)];
            while let Some((path, level)) = stack.pop().filter(|_| names_left > 0) {
                let Ok(folder) = folders.open(&path) else { continue };
                names_left = names_left.saturating_sub(folder.entries.len());
                if level < shape.dated_depth {
                    let numeric = folder
                        .entries
                        .iter()
                        .filter(|entry| names::is_numeric(&entry.name.to_string_lossy()));
                    stack.extend(numeric.map(|entry| (path.join(&entry.name), level + 1)));
                } else if is_dated(&&path) && path.as_os_str().len() == example.as_os_str().len() {
                    dated.insert(path);
                }
            }
        }
        dated
    }

    /// The stream's folders, each with its path without symbolic links.
    fn real_folders(&self, folders: &mut Folders<'_>) -> Vec<(&Path, PathBuf)> {
        // The events of a folder that is gone still count.
        let mut real =
            |path: &PathBuf| folders.open(path).map_or_else(|_| path.clone(), |folder| folder.real.clone());
        self.folders.iter().map(|path| (path.as_path(), real(path))).collect()
    }

    /// The names that have been made for the stream: as it spells them, without symbolic links, and how often.
    pub fn names_made(
        &self,
        name_history: &NameHistory,
        folders: &mut Folders<'_>,
    ) -> Vec<(PathBuf, PathBuf, Made)> {
        let mut names = Vec::new();
        for (folder, real) in self.real_folders(folders) {
            for (real, made) in
                self.prefixes(folder).iter().flat_map(|prefix| name_history.starting_with(&real, prefix))
            {
                let path = folder.join(real.file_name().unwrap_or_default());
                if self.homes.contains(&path) || self.relation(&path).is_some() {
                    names.push((path, real.into(), made));
                }
            }
        }
        names
    }

    /// What has been recorded of the stream since scan number `since_scan`, and the names that say so. Those in
    /// `claimed` are other streams'.
    pub fn rotations(
        &self,
        name_history: &NameHistory,
        claimed: &HashSet<PathBuf>,
        since_scan: u64,
        folders: &mut Folders<'_>,
    ) -> (Rotations, Vec<PathBuf>) {
        let mut rotations =
            Rotations { is_created_complete: true, is_copied_complete: true, ..Rotations::default() };
        for (folder, real) in self.real_folders(folders) {
            let is_complete = name_history.is_complete_since(&real, since_scan);
            rotations.is_copied_complete &= is_complete || folders.open(folder).is_err();
            rotations.is_created_complete &=
                is_complete || !self.homes().any(|home| folder_of(home) == folder);
            rotations.has_new_neighbours |= name_history.has_new_neighbours(&real, &self.log);
        }
        let mut names = self.names_made(name_history, folders);
        names.retain(|(_, real, _)| !claimed.contains(real));
        for (path, _, made) in &names {
            let name = name_of(path);
            if self.homes.contains(path) {
                rotations.created = rotations.created.max(made.created + made.moved_here);
                rotations.was_created_in_place |= made.created > 0;
            } else if names::plain(&name) == name {
                rotations.copied += made.created;
            }
            rotations.is_newer_than_listing |= !made.is_before_listing;
        }
        (rotations, names.into_iter().map(|(_, real, _)| real).collect())
    }
}
