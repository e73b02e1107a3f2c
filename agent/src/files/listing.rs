//! Listing what a log's globs match, and the rotated files beside it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::OsString;
use std::fs::{self, DirEntry};
use std::hash::{Hash, Hasher};
use std::io;
use std::path::{Path, PathBuf};

use super::content::{Key, Stat};
use super::globs::{Globs, Root};
use super::names::{self, Form};
use super::stream::Streams;
use crate::allow::{Allow, OUTSIDE};

/// The most names that one scan looks at.
const ENTRIES_MAX: usize = 2_000_000;

#[derive(Clone, Debug)]
pub struct Found {
    pub path: PathBuf,
    /// Without symbolic links, if that differs.
    pub real: Option<PathBuf>,
    pub stat: Stat,
    /// The globs want it.
    pub wanted: bool,
    /// The streams that it may be a rotated file of, likeliest first.
    pub kin: Vec<(String, Form)>,
}

/// A path that is not read: its state in a report, and why.
pub type Remark = (&'static str, String);

#[derive(Default)]
pub struct Listing {
    /// One for each inode.
    pub found: Vec<Found>,
    pub remarks: BTreeMap<String, Remark>,
    /// The folders to watch, without symbolic links.
    pub folders: HashMap<PathBuf, Key>,
}

struct Folder {
    real: PathBuf,
    /// Each name, and whether it is a folder or a link.
    entries: Vec<(OsString, fs::FileType)>,
}

struct Lister<'a> {
    globs: &'a Globs,
    allow: &'a Allow,
    streams: &'a Streams,
    listing: Listing,
    read: BTreeMap<PathBuf, Folder>,
    entries: usize,
    matches: BTreeSet<OsString>,
    /// Other names under which a stream's files are rotated: behind a link, or in another folder.
    aliases: HashMap<PathBuf, String>,
}

pub fn text(path: &Path) -> String {
    path.to_string_lossy().into()
}

pub fn name_of(path: &Path) -> std::borrow::Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}

impl Found {
    pub fn real(&self) -> &Path {
        self.real.as_deref().unwrap_or(&self.path)
    }

    /// Oldest first: by the last write, then by the counter in the name, then by the name.
    pub fn age_order(&self) -> impl Ord + use<> {
        (self.stat.modified_ns, std::cmp::Reverse(names::counter(&name_of(&self.path))), self.path.clone())
    }

    pub fn streams(&self) -> impl Iterator<Item = String> {
        self.kin.iter().map(|(stream, _)| stream.clone()).chain([text(&self.path)])
    }
}

impl Listing {
    pub fn new(globs: &Globs, allow: &Allow, streams: &Streams) -> Listing {
        let (listing, read, matches, aliases) = Default::default();
        let mut lister = Lister { globs, allow, streams, listing, read, entries: 0, matches, aliases };
        globs.roots.iter().for_each(|root| lister.walk_root(root));
        lister.add_matches();
        lister.add_kin();
        // A file with several names goes by one that is wanted, and not a rotated one.
        let mut listing = lister.listing;
        let mut best: HashMap<Key, usize> = HashMap::with_capacity(listing.found.len());
        let merit = |found: &Found| (found.wanted, found.kin.is_empty(), found.real.is_none());
        for (at, found) in listing.found.iter().enumerate() {
            let best = best.entry(found.stat.key).or_insert(at);
            *best = if merit(found) > merit(&listing.found[*best]) { at } else { *best };
        }
        let mut places = 0..;
        listing.found.retain(|found| places.next() == Some(best[&found.stat.key]));
        listing
    }

    /// Changes whenever anything that was found does.
    pub fn digest(&self) -> u64 {
        let mut hasher = xxhash_rust::xxh3::Xxh3Default::new();
        self.found.iter().for_each(|found| (found.path.as_os_str(), found.stat).hash(&mut hasher));
        hasher.finish()
    }
}

impl Lister<'_> {
    fn remark(&mut self, path: &Path, state: &'static str, reason: impl ToString) {
        self.listing.remarks.entry(text(path)).or_insert((state, reason.to_string()));
    }

    fn watch(&mut self, real: &Path) {
        self.listing
            .folders
            .extend(fs::metadata(real).ok().map(|found| (real.into(), Stat::from(&found).key)));
    }

    /// Reads a folder, once.
    fn enter(&mut self, folder: &Path) -> io::Result<()> {
        if self.read.contains_key(folder) {
            return Ok(());
        }
        let real = fs::canonicalize(folder)?;
        if !self.allow.reaches(&real) {
            return Err(io::Error::other(OUTSIDE));
        }
        let named = |entry: DirEntry| Some((entry.file_name(), entry.file_type().ok()?));
        let entries: Vec<_> =
            fs::read_dir(folder)?.flatten().filter_map(named).take(ENTRIES_MAX - self.entries).collect();
        self.entries += entries.len();
        if self.entries == ENTRIES_MAX {
            self.remark(
                folder,
                "unreadable",
                format!("the paths cover over {ENTRIES_MAX} names; narrow them"),
            );
        }
        self.watch(&real);
        self.read.insert(folder.into(), Folder { real, entries });
        Ok(())
    }

    fn walk_root(&mut self, root: &Root) {
        let (glob, before) = (Path::new(&root.glob), self.listing.remarks.len());
        let nearest =
            root.folder.ancestors().find_map(|folder| fs::canonicalize(folder).ok()).unwrap_or_default();
        if !self.allow.reaches(&nearest) {
            return self.remark(glob, if self.allow.narrow { "skipped" } else { "unreadable" }, OUTSIDE);
        }
        self.watch(&nearest);
        if self.walk(root, &root.folder, 0) == 0 && self.listing.remarks.len() == before {
            self.remark(glob, "missing", "no file matches it yet");
        }
    }

    /// Gives the number of matches.
    fn walk(&mut self, root: &Root, folder: &Path, level: usize) -> usize {
        match self.enter(folder) {
            Ok(()) => {}
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
                return 0;
            }
            Err(error) if level > 0 && error.to_string() == OUTSIDE => return 0,
            Err(error) => {
                self.remark(folder, "unreadable", error);
                return 0;
            }
        }
        let (mut below, mut matches, listed) = (Vec::new(), 0, &self.read[folder]);
        for (name, kind) in &listed.entries {
            let path = folder.join(name);
            let is_passed_through = kind.is_dir() && root.glob.contains("**");
            if root.matcher.is_match(&path) && !is_passed_through && !self.globs.excludes(&path) {
                matches += 1;
                self.matches.insert(path.into());
            } else if (kind.is_dir() || kind.is_symlink()) && root.enters(level, name, kind.is_symlink()) {
                below.push(path);
            }
        }
        below.retain(|path| !self.globs.excludes(path));
        matches + below.iter().map(|path| self.walk(root, path, level + 1)).sum::<usize>()
    }

    fn add_matches(&mut self) {
        for path in self.matches.clone().into_iter().map(PathBuf::from) {
            match self.look(&path, true) {
                Ok(found) if !self.allow.holds(found.real()) => {
                    self.remark(&path, if self.allow.narrow { "skipped" } else { "unreadable" }, OUTSIDE);
                }
                Ok(found) => {
                    found.real.iter().for_each(|real| self.alias_behind_link(&path, real));
                    self.listing.found.push(found);
                }
                Err(error) if error.kind() == io::ErrorKind::NotFound => {
                    self.remark(&path, "missing", "it leads to nothing")
                }
                Err(error) if error.kind() == io::ErrorKind::InvalidInput => {
                    self.remark(&path, "skipped", error)
                }
                Err(error) => self.remark(&path, "unreadable", error),
            }
        }
    }

    /// A link's target is rotated where it is. If its name has a date, its elders differ only in the date.
    fn alias_behind_link(&mut self, path: &Path, real: &Path) {
        let is_link = |folder: &Folder| folder.real.join(path.file_name().unwrap_or_default()) != real;
        if path.parent().and_then(|folder| self.read.get(folder)).is_some_and(is_link) {
            let dated = names::bases(&name_of(real)).into_iter().filter(|_| names::has_date(&name_of(real)));
            let aliases = dated.map(|(base, _)| real.with_file_name(base)).chain([real.into()]);
            self.aliases.extend(aliases.map(|alias| (alias, text(path))));
        }
    }

    fn look(&self, path: &Path, wanted: bool) -> io::Result<Found> {
        let mut found = fs::symlink_metadata(path)?;
        let real = match path.parent().and_then(|folder| self.read.get_key_value(folder)) {
            Some((folder, read)) if !found.is_symlink() => (*folder.as_os_str() != *read.real.as_os_str())
                .then(|| read.real.join(path.file_name().unwrap_or_default())),
            _ => {
                found = fs::metadata(path)?;
                Some(fs::canonicalize(path)?).filter(|real| real != path)
            }
        };
        let irregular = if found.is_dir() {
            "it is a folder; add /* to read its files"
        } else {
            "it is not a regular file"
        };
        found
            .is_file()
            .then_some(())
            .ok_or_else(|| io::Error::new(io::ErrorKind::InvalidInput, irregular))?;
        Ok(Found {
            path: path.into(),
            real,
            stat: Stat::from(&found),
            wanted,
            kin: self.kin_of(path, wanted),
        })
    }

    fn kin_of(&self, path: &Path, wanted: bool) -> Vec<(String, Form)> {
        let stream_of = |(base, form): (String, Form)| {
            let is_sure = wanted && form == Form::Suffix && names::is_log(&base);
            let base = path.with_file_name(base);
            let is_known = self.matches.contains(base.as_os_str())
                || self.streams.contains_key(&*base.to_string_lossy());
            let is_stream =
                is_known || is_sure || (!wanted && form == Form::Suffix && self.globs.wants(&base));
            if is_stream {
                Some((text(&base), form))
            } else {
                self.aliases.get(&base).map(|stream| (stream.clone(), form))
            }
        };
        names::bases(&name_of(path)).into_iter().filter_map(stream_of).collect()
    }

    /// Adds the rotated files that the globs do not match, and known files wherever they are.
    fn add_kin(&mut self) {
        let mut places = Vec::new();
        for (stream, path) in
            self.streams.iter().flat_map(|(name, stream)| stream.places().map(move |place| (name, place)))
        {
            if !self.matches.contains(path.as_os_str()) {
                let own = Path::new(stream);
                if path.parent() != own.parent() && is_rotated_name(path, own) {
                    self.aliases.insert(path.with_file_name(&*name_of(own)), stream.clone());
                }
                places.push(path);
            }
        }
        let folders =
            self.aliases.keys().map(PathBuf::as_path).chain(places.iter().copied()).filter_map(Path::parent);
        for folder in BTreeSet::from_iter(folders.map(PathBuf::from)) {
            // If it cannot be listed, its files are missed, and reported as that.
            let _ = self.enter(&folder);
        }
        let listed = self
            .read
            .iter()
            .flat_map(|(folder, read)| read.entries.iter().map(move |(name, _)| folder.join(name)));
        let rotated = listed
            .filter(|path| !self.matches.contains(path.as_os_str()) && !self.kin_of(path, false).is_empty());
        let paths: BTreeSet<PathBuf> = rotated.chain(places.into_iter().map(PathBuf::from)).collect();
        let found = paths
            .iter()
            .filter_map(|path| self.look(path, false).ok())
            .filter(|found| self.allow.holds(found.real()));
        let mut found = Vec::from_iter(found);
        for (name, stream) in self.streams.iter().filter(|(_, stream)| !stream.far_later.is_empty()) {
            let is_later =
                |found: &&mut Found| found.kin.is_empty() && stream.far_later.contains(&found.path);
            found.iter_mut().filter(is_later).for_each(|found| found.kin.push((name.clone(), Form::Suffix)));
        }
        self.listing.found.extend(found);
    }
}

pub fn is_rotated_name(path: &Path, stream: &Path) -> bool {
    names::is_rotation_of(&name_of(path), &name_of(stream))
}
