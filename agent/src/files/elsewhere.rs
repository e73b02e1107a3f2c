//! Looking for a stream's files in folders that no listing covers.

use std::collections::VecDeque;
use std::fs;
use std::path::{Path, PathBuf};

use super::content::{Key, Stat};
use super::fingerprint::Fingerprint;
use super::listing::{Found, is_rotated_name, name_of};
use super::names::{self, Form};
use crate::allow::Allow;

/// A file that was moved out of sight is looked for this far below its folder's parent, among this many names.
const SEARCH_DEPTH: usize = 3;
const SEARCH_ENTRIES_MAX: usize = 20_000;

fn home_of(stream: &str) -> Option<PathBuf> {
    fs::canonicalize(Path::new(stream).parent()?).ok()
}

/// Whether a file is in a folder of the stream's own folder.
pub fn is_just_below(path: &Path, stream: &str) -> bool {
    path.ancestors().nth(2) == home_of(stream).as_deref()
}

/// Files in the folders around `stream` that have one of its rotated names, or one of `keys`.
pub fn search(allow: &Allow, stream: &str, keys: &[Key]) -> Vec<Found> {
    let own = Path::new(stream);
    let Some(home) = home_of(stream) else { return Vec::new() };
    let mut queue = VecDeque::from([(home.clone(), 1)]);
    queue.extend(home.parent().map(|parent| (parent.into(), 0)));
    let (mut found, mut budget) = (Vec::new(), SEARCH_ENTRIES_MAX);
    while let Some((folder, level)) = queue.pop_front().filter(|_| budget > 0) {
        // A folder with a log of the same name has rotated files of its own.
        let has_own = folder != home && folder.join(&*name_of(own)).exists();
        for entry in fs::read_dir(&folder).into_iter().flatten().flatten().take(budget) {
            budget -= 1;
            let (path, inode) = (entry.path(), std::os::unix::fs::DirEntryExt::ino(&entry));
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                queue.extend(
                    (level < SEARCH_DEPTH && path != home && allow.reaches(&path)).then(|| (path, level + 1)),
                );
            } else if (keys.iter().any(|key| key.1 == inode) || (!has_own && is_rotated_name(&path, own)))
                && let Some(stat) =
                    entry.metadata().ok().filter(|found| found.is_file() && allow.holds(&path))
            {
                found.push(Found {
                    path,
                    real: None,
                    stat: Stat::from(&stat),
                    wanted: false,
                    kin: Vec::new(),
                });
            }
        }
    }
    found
}

/// The generations since a file was last seen, empty. With no content to go by, another program's `app.log.1` must
/// not be taken for one: so they are beside the file itself, or in a folder of the log's own.
pub fn after_empty(allow: &Allow, stream: &str, print: &Fingerprint) -> Vec<PathBuf> {
    let mut later = search(allow, stream, &[print.key]);
    later.retain(|found| found.stat.modified_ns >= print.modified_ns && found.path != Path::new(stream));
    let is_it = |found: &&Found| (found.stat.key, found.stat.born_ns) == (print.key, print.born_ns);
    let itself = later.iter().find(is_it);
    let is_own = |found: &&Found| {
        let is_in_own_folder = match itself {
            Some(itself) => found.path.parent() == itself.path.parent(),
            None => is_just_below(&found.path, stream),
        };
        is_it(found) || (is_in_own_folder && is_rotated_name(&found.path, Path::new(stream)))
    };
    let own = Vec::from_iter(later.iter().filter(is_own).map(|found| found.path.clone()));
    // A log has one such folder, or one for each date.
    let undated = |path: &PathBuf| {
        path.parent().filter(|folder| names::dated_depth(&folder.to_string_lossy()) == 0).map(PathBuf::from)
    };
    if own.iter().all(|path| undated(path) == undated(&own[0])) { own } else { Vec::new() }
}

/// If `known` is in a folder such as `2026-12` or `2026/12/25`: the files named like it in those of other dates,
/// that were written to since `since_ns`.
pub fn in_dated_folders(allow: &Allow, stream: &str, known: &Path, since_ns: u64) -> Vec<PathBuf> {
    let Some(folder) = known.parent() else { return Vec::new() };
    let depth = names::dated_depth(&folder.to_string_lossy());
    if depth == 0 || fs::canonicalize(folder).ok() == home_of(stream) {
        return Vec::new();
    }
    let bases_of = |name: &str| {
        let bases = names::bases(name).into_iter().filter(|(_, form)| *form != Form::Doubtful);
        Vec::from_iter(bases.map(|(base, _)| base))
    };
    let own = name_of(known);
    let family = [bases_of(&own), vec![own.to_string()]].concat();
    let is_kin = |name: &str| {
        family.iter().any(|member| name.starts_with(names::stem(member)))
            && (name == own || bases_of(name).iter().any(|base| family.contains(base)))
    };
    let mut budget = SEARCH_ENTRIES_MAX;
    let mut stack = Vec::from_iter(folder.ancestors().nth(depth).map(|top| (top.to_owned(), 0)));
    let mut later = Vec::new();
    while let Some((next, level)) = stack.pop() {
        let is_dated_alike = next.as_os_str().len() == folder.as_os_str().len()
            && names::dated_depth(&next.to_string_lossy()) == depth;
        if level == depth && !is_dated_alike {
            continue;
        }
        let entries = fs::read_dir(next).into_iter().flatten().flatten().take(budget);
        let mut paths = Vec::from_iter(entries.map(|entry| entry.path()));
        budget -= paths.len();
        if level < depth {
            // The latest dates are looked at first, in case there are too many.
            paths.retain(|path| names::is_numeric(&name_of(path)));
            paths.sort();
            stack.extend(paths.into_iter().map(|path| (path, level + 1)));
            continue;
        }
        let is_later = |found: fs::Metadata| found.is_file() && Stat::from(&found).modified_ns >= since_ns;
        paths.retain(|path| is_kin(&name_of(path)) && fs::symlink_metadata(path).is_ok_and(is_later));
        paths.retain(|path| fs::canonicalize(path).is_ok_and(|real| allow.holds(&real)));
        later.extend(paths);
    }
    later
}
