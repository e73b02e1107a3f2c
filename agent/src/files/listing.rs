//! Listing what a log's globs match.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use super::folders::{Failure, Folders};
use super::globs::{Globs, Root};
use super::names::{self, text};
use super::seen::Found;
use super::stream::{Streams, has_stream_below};
use crate::allow::OUTSIDE;
use crate::disk::{Key, Kind};

/// A path that is not read: its state in a report, and why.
pub type Remark = (&'static str, String);

#[derive(Default)]
pub struct Listing {
    /// The regular files that the globs match, by path.
    pub wanted: HashMap<OsString, Found>,
    pub by_key: HashMap<Key, OsString>,
    /// Paths that the globs match, and that are known only from their rotated files or from the listing itself.
    pub vanished: Vec<PathBuf>,
    pub remarks: BTreeMap<String, Remark>,
}

struct Lister<'a, 'd> {
    globs: &'a Globs,
    streams: &'a Streams,
    folders: &'a mut Folders<'d>,
    listing: Listing,
}

impl Listing {
    pub fn new(globs: &Globs, streams: &Streams, folders: &mut Folders<'_>) -> Listing {
        let mut lister = Lister { globs, streams, folders, listing: Listing::default() };
        globs.roots.iter().for_each(|root| lister.walk_root(root));
        lister.listing
    }
}

/// Looks at one path. `None` if it is no regular file inside the allowed folders.
pub fn look(folders: &Folders<'_>, globs: &Globs, path: &Path) -> Option<Found> {
    let stat = folders.disk.stat(path).ok()?;
    let real = folders.resolve(path).ok()?;
    let is_readable = stat.kind == Kind::File && folders.disk.allow().holds(&real);
    is_readable.then(|| Found { path: path.into(), real, stat, is_wanted: globs.wants(path) })
}

impl Lister<'_, '_> {
    fn remark(&mut self, path: &Path, state: &'static str, reason: impl ToString) {
        self.listing.remarks.entry(text(path)).or_insert((state, reason.to_string()));
    }

    fn remark_outside(&mut self, path: &Path) {
        self.remark(path, if self.folders.disk.allow().narrow { "skipped" } else { "unreadable" }, OUTSIDE);
    }

    /// Says whether `path` is a link. One that has never led to anything hides lines, as when a container lacks a mount.
    fn remark_broken_link(&mut self, path: &Path) -> bool {
        let Some(target) = self.folders.disk.link_target(path) else { return false };
        let has_files = self.streams.get(&text(path)).is_some_and(|stream| !stream.files.is_empty());
        let target = target.display();
        if has_files || has_stream_below(self.streams, path) {
            self.remark(path, "missing", format!("it is a link to {target}, which is gone"));
        } else {
            let cure = "if the agent runs in a container, mount that there too; or else --exclude the link";
            self.remark(path, "unreadable", format!("it is a link to {target}, which is not there; {cure}"));
        }
        true
    }

    fn walk_root(&mut self, root: &Root) {
        let disk = self.folders.disk;
        let remarks_before = self.listing.remarks.len();
        let resolve = |(level, folder)| Some((level, folder, disk.resolve(folder).ok()?));
        let Some((level, nearest, real)) = root.folder.ancestors().enumerate().find_map(resolve) else {
            return;
        };
        if !disk.allow().reaches(&real) {
            return self.remark_outside(Path::new(&root.glob));
        }
        if let Some(absent) = level.checked_sub(1).and_then(|level| root.folder.ancestors().nth(level)) {
            self.remark_broken_link(absent);
            disk.stat(&real).iter().for_each(|stat| _ = self.folders.watch(nearest, &real, stat));
        }
        if self.walk(root, &root.folder, 0) == 0 && self.listing.remarks.len() == remarks_before {
            self.remark(Path::new(&root.glob), "missing", "no file matches it yet");
        }
    }

    /// Gives the number of matches.
    fn walk(&mut self, root: &Root, path: &Path, level: usize) -> usize {
        let folder = match self.folders.open_watched(path) {
            Ok(folder) => folder,
            Err(failure) => {
                self.remark_folder(path, &failure);
                return 0;
            }
        };
        let mut matches = 0;
        for entry in &folder.entries {
            let path = path.join(&entry.name);
            let is_passed_through = entry.kind == Kind::Folder && root.glob.contains("**");
            if root.matcher.is_match(&path) && !is_passed_through && !self.globs.excludes(&path) {
                matches += 1;
                self.add_match(path);
            } else if matches!(entry.kind, Kind::Folder | Kind::Link) {
                if root.enters(level, &entry.name, entry.kind == Kind::Link) && !self.globs.excludes(&path) {
                    matches += self.walk(root, &path, level + 1);
                }
            } else {
                let bases = names::bases(&entry.name.to_string_lossy());
                let mut bases = bases.into_iter().map(|(base, _)| path.with_file_name(base));
                let base = bases.find(|base| root.matcher.is_match(base) && !self.globs.excludes(base));
                self.listing.vanished.extend(base.filter(|base| !self.folders.has_listed(base)));
            }
        }
        matches
    }

    fn remark_folder(&mut self, path: &Path, failure: &Failure) {
        let disk = self.folders.disk;
        match failure {
            // A link to a file is no fault, and a folder may just have been deleted.
            Failure::Absent if disk.stat(path).is_ok() => {}
            Failure::Absent => _ = self.remark_broken_link(path),
            // A wildcard may well match folders beside the allowed ones.
            Failure::Outside if disk.link_target(path).is_none() => {}
            Failure::Outside => self.remark_outside(path),
            Failure::Unreadable(cause) => self.remark(path, "unreadable", cause),
        }
    }

    fn add_match(&mut self, path: PathBuf) {
        let disk = self.folders.disk;
        match disk.stat(&path).and_then(|stat| Ok((stat, self.folders.resolve(&path)?))) {
            Ok((stat, _)) if stat.kind == Kind::Folder => {
                self.remark(&path, "skipped", "it is a folder; add /* to read its files")
            }
            Ok((stat, _)) if stat.kind != Kind::File => {
                self.remark(&path, "skipped", "it is not a regular file")
            }
            Ok((_, real)) if !disk.allow().holds(&real) => self.remark_outside(&path),
            Ok((stat, real)) => {
                self.listing.by_key.entry(stat.key).or_insert_with(|| path.clone().into());
                self.listing.wanted.insert(path.clone().into(), Found { path, real, stat, is_wanted: true });
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                if !self.remark_broken_link(&path) {
                    self.listing.vanished.push(path);
                }
            }
            Err(error) => self.remark(&path, "unreadable", error),
        }
    }
}
