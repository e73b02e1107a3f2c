//! A scan: bringing what is known of a log's files up to date.
//!
//! A rotation is several steps, and a scan may fall between any two. Finding a known file is safe at any time.
//! Concluding that one is lost, or that another is new, is not: so the folders are listed again after the files
//! were looked at, and a stream whose names have changed meanwhile is left for the next scan.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::admit::{Judge, Verdict, next_id, stream_of};
use super::content::{Content, HEAD_BYTES, Key};
use super::follower::Follower;
use super::listing::{Found, Listing, name_of, text};
use super::locate::Locator;
use super::names::Form;
use super::stream::Stream;
use super::tracked::{Presence, Tracked};
use super::{Now, elsewhere, names};

/// The first scan of a log is tried this often while names keep changing, and then stands.
const BASELINE_TRIES: u32 = 5;
/// Below the master's limit on marks.
const FILES_MAX: usize = 99_000;

pub struct Scan<'a> {
    pub locator: Locator<'a>,
    pub listing: &'a Listing,
    /// The files that may belong to each stream, oldest first.
    pub related: HashMap<String, Vec<&'a Found>>,
    pub claimed: HashSet<Key>,
    pub unsettled: BTreeSet<String>,
}

impl Follower {
    /// Says whether the same listing needs another look.
    pub(super) fn reconcile(&mut self, listing: &Listing, now: Now) -> bool {
        let (allow, encoding) = (self.allow.clone(), self.settings.encoding.clone());
        let mut related: HashMap<String, Vec<&Found>> = HashMap::new();
        listing.found.iter().for_each(|found| {
            found.streams().for_each(|stream| related.entry(stream).or_default().push(found))
        });
        related
            .values_mut()
            .filter(|files| files.len() > 1)
            .for_each(|files| files.sort_by_cached_key(|found| found.age_order()));
        let locator = Locator { allow: &allow, encoding: encoding.as_deref(), now };
        let mut scan =
            Scan { locator, listing, related, claimed: HashSet::new(), unsettled: BTreeSet::new() };

        let by_key: HashMap<Key, &Found> =
            listing.found.iter().map(|found| (found.stat.key, found)).collect();
        for (path, stream) in &mut self.streams {
            scan.check_little_known(path, stream, &by_key);
        }
        // Files that are open are sure of their inodes, so they go first.
        for open in [true, false] {
            for (path, stream) in &mut self.streams {
                let files =
                    stream.files.iter_mut().filter(|file| file.content.is_some() == open && !file.ended);
                files.for_each(|file| scan.by_inode(file, path, &by_key));
            }
        }
        for (path, stream) in &mut self.streams {
            scan.by_content(path, stream);
            scan.by_date(path, stream);
        }

        let (mut arrivals, mut is_waiting) = self.judge_unknown(&mut scan);
        let has_changed = |stream: &Stream| {
            stream.files.iter().any(|file| file.newborn || file.displaced || file.is_missed())
        };
        let changed = self.streams.iter().filter(|(_, stream)| has_changed(stream)).map(|(path, _)| path);
        let changed: BTreeSet<String> = changed.chain(arrivals.keys()).cloned().collect();
        if !changed.is_empty() {
            scan.compare(&Listing::new(&self.settings.globs, &allow, &self.streams));
        }
        if self.baseline.is_some() && !scan.unsettled.is_empty() {
            self.baseline_tries += 1;
            match self.baseline_tries < BASELINE_TRIES {
                true => scan.unsettled.extend(changed.iter().cloned()),
                false => scan.unsettled.clear(),
            }
        }
        for path in &changed {
            let stream = self.streams.entry(path.clone()).or_default();
            if !scan.unsettled.contains(path) && scan.check_numbers(path, stream) {
                scan.check_sealed(path, stream);
                let new = arrivals.remove(path).unwrap_or_default();
                is_waiting |= !scan.mourn(path, stream, &new, self.flush_wanted);
                enrol(stream, path, new, &mut self.last_id, &scan.locator);
            }
        }
        if scan.unsettled.is_empty() {
            self.settle();
        }
        self.wants_scan |= !scan.unsettled.is_empty();
        is_waiting || self.wants_scan
    }

    /// The new files of each stream, and whether any file must be looked at again.
    fn judge_unknown(&mut self, scan: &mut Scan<'_>) -> (BTreeMap<String, Vec<Tracked>>, bool) {
        let is_displaced = |path: &str| {
            self.streams.get(path).is_some_and(|stream| stream.files.iter().any(|file| file.displaced))
        };
        let mut unknown: BTreeMap<String, Vec<&Found>> = BTreeMap::new();
        for found in scan.listing.found.iter().filter(|found| !scan.claimed.contains(&found.stat.key)) {
            stream_of(found, is_displaced)
                .into_iter()
                .for_each(|stream| unknown.entry(stream).or_default().push(found));
        }
        let by_path: HashMap<&Path, &Found> = scan
            .listing
            .found
            .iter()
            .filter(|_| !unknown.is_empty())
            .map(|found| (found.path.as_path(), found))
            .collect();
        let mut room = FILES_MAX.saturating_sub(self.streams.values().map(|stream| stream.files.len()).sum());
        let (mut arrivals, mut is_waiting, mut overdue) = (BTreeMap::new(), false, Vec::new());
        self.remarks.clear();
        for (path, mut files) in unknown {
            let stream = self.streams.get(&path);
            let known = || stream.iter().flat_map(|stream| &stream.files).filter(|file| !file.print.skipped);
            if known().any(|file| file.print.dormant) && files.iter().all(|found| !found.wanted) {
                continue;
            }
            let is_new_to_log = |before: &super::globs::Globs| {
                !before.wants(&path) && !files.iter().any(|found| before.wants(&found.path))
            };
            let judge = Judge {
                locator: &scan.locator,
                settings: &self.settings,
                path: &path,
                by_path: &by_path,
                is_baseline: self.baseline.as_ref().is_some_and(is_new_to_log),
                is_displaced: known().any(|file| file.displaced),
                was_truncated: known().any(|file| file.displaced && file.print.born_ns > 0),
                is_unbroken: known().any(|file| {
                    file.is_followed()
                        && !(file.print.rotated || file.displaced || file.newborn || file.print.is_blank())
                }),
                oldest_ns: known().map(|file| file.print.modified_ns).min().unwrap_or(u64::MAX),
                overdue: &self.overdue,
                far_later: stream.map(|stream| &stream.far_later),
                related: scan.related.get(&path).map_or(&[], Vec::as_slice),
                trusts_doubtful: known().any(|file| {
                    file.print.rotated
                        && names::bases(&name_of(&file.place)).iter().any(|(_, form)| *form == Form::Doubtful)
                }),
            };
            // The current file is looked at first. If it has been truncated by then, its copy is complete.
            files.sort_by_cached_key(|found| (found.path.as_os_str() != path.as_str(), found.age_order()));
            let mut new = Vec::new();
            for found in files {
                let original =
                    found.kin.iter().find_map(|(stream, _)| by_path.get(Path::new(stream)).copied());
                match judge.judge(found, stream, original) {
                    Verdict::Track(file) if room > 0 => {
                        room -= 1;
                        new.push(*file);
                    }
                    Verdict::Track(_) => {
                        let reason =
                            format!("a log may have {FILES_MAX} files on one agent; narrow its paths");
                        self.remarks.insert(text(&found.path), ("unreadable", reason));
                    }
                    Verdict::Remark(remark) => {
                        overdue.extend((!found.wanted).then_some(found.stat.key));
                        self.remarks.insert(text(&found.path), remark);
                    }
                    Verdict::Wait => is_waiting = true,
                    Verdict::Ignore => {}
                    Verdict::Unsettled => drop(scan.unsettled.insert(path.clone())),
                }
            }
            // A file was taken for no copy because the original differed. That may have been the truncation.
            let current = self.streams.get_mut(&path).and_then(Stream::current);
            let new_current = new.iter_mut().find(|file| file.print.place == path);
            if !current.into_iter().chain(new_current).all(|file| scan.is_still_intact(file)) {
                scan.unsettled.insert(path.clone());
            }
            if !new.is_empty() {
                arrivals.insert(path, new);
            }
        }
        self.overdue = overdue;
        (arrivals, is_waiting)
    }
}

impl Scan<'_> {
    fn by_inode(&mut self, file: &mut Tracked, path: &str, by_key: &HashMap<Key, &Found>) {
        let key = file.print.key;
        let listed =
            by_key.get(&key).copied().filter(|_| file.content.is_some() || !self.claimed.contains(&key));
        match self.locator.by_inode(file, path, listed) {
            Ok(false) if file.presence != Presence::Named => {}
            Ok(_) => drop(self.claimed.insert(key)),
            Err(_) => drop(self.unsettled.insert(path.into())),
        }
    }

    fn by_content(&mut self, path: &str, stream: &mut Stream) {
        let is_homeless =
            |file: &&mut Tracked| file.presence != Presence::Named && !file.print.is_blank() && !file.ended;
        let keys =
            Vec::from_iter(stream.files.iter().filter(|file| file.is_missed()).map(|file| file.print.key));
        let is_telling = |file: &&Tracked| !file.print.skipped && !file.print.is_blank();
        let newest = stream.files.iter().rfind(is_telling).map(|file| file.id);
        let mut far = None;
        for file in stream.files.iter_mut().filter(is_homeless) {
            let mut near = self.related.get(path).cloned().unwrap_or_default();
            near.sort_by_key(|found| found.path.as_os_str() == path);
            let is_needed = file.is_missed() && !file.is_finished();
            // One that is open or finished needs no copy, but the copy shows where a missed generation would be.
            let is_signpost = (file.displaced || newest == Some(file.id)) && self.successor(path).is_some();
            let is_sought = (is_needed || is_signpost) && !(file.print.skipped || file.print.dormant);
            if self.claim(file, path, near).is_none() && is_sought {
                let far = far.get_or_insert_with(|| elsewhere::search(self.locator.allow, path, &keys));
                far.sort_by_cached_key(Found::age_order);
                // Its new folder has not been listed yet, and may hold later generations.
                if let Some(key) = self.claim(file, path, far.iter().collect()) {
                    let copy = far.iter().find(|found| found.stat.key == key).map(|found| found.path.clone());
                    if std::mem::replace(&mut stream.far_copy, copy) != stream.far_copy
                        || file.presence == Presence::Named
                    {
                        self.unsettled.insert(path.into());
                    }
                }
            }
        }
    }

    /// A newest file of which little or nothing was seen may have been rotated, with nothing in itself to show it.
    fn check_little_known(&mut self, path: &str, stream: &mut Stream, by_key: &HashMap<Key, &Found>) {
        let Some(file) =
            stream.newest().filter(|file| file.offset < HEAD_BYTES as u64 && !file.print.rotated)
        else {
            return;
        };
        let listed = by_key.get(&file.print.key);
        if listed.is_some_and(|found| file.print.is_unchanged(&found.stat)) {
            return;
        }
        let mut others =
            self.related.get(path).into_iter().flatten().filter(|found| found.path.as_os_str() != path);
        if file.print.is_blank() {
            if file.is_missed() && !others.any(|found| found.stat.modified_ns >= file.print.modified_ns) {
                let later = elsewhere::after_empty(self.locator.allow, path, &file.print);
                self.expect(path, stream, later);
            }
        } else if let Some(current) =
            listed.filter(|found| found.path.as_os_str() == path && found.stat.born_ns == file.print.born_ns)
            && others.any(|found| self.locator.is_continued_in(file, &stream.files, found, current))
        {
            let id = file.id;
            stream
                .files
                .iter_mut()
                .filter(|file| file.id == id)
                .for_each(|file| self.locator.lose(file, true));
        }
    }

    /// When a new file stands at the stream's path, looks for those before it in the folders of other dates.
    fn by_date(&mut self, path: &str, stream: &mut Stream) {
        let (Some(successor), Some(newest)) = (self.successor(path), stream.newest()) else { return };
        let last_moved = stream.files.iter().rfind(|file| !file.print.skipped && file.print.place != path);
        let known = [successor.real.as_ref(), stream.far_copy.as_ref(), last_moved.map(|file| &file.place)];
        let beside = |known: &PathBuf| {
            elsewhere::in_dated_folders(self.locator.allow, path, known, newest.print.modified_ns)
        };
        let mut later = Vec::from_iter(known.into_iter().flatten().flat_map(beside));
        later.retain(|place| place != successor.real());
        self.expect(path, stream, later);
    }

    /// Leaves the stream for a scan whose listing has these files.
    fn expect(&mut self, path: &str, stream: &mut Stream, later: Vec<PathBuf>) {
        let before = stream.far_later.len();
        stream.far_later.extend(later);
        self.unsettled.extend((stream.far_later.len() > before).then(|| path.into()));
    }

    /// The file at the stream's own path, if it is not a known one.
    fn successor(&self, path: &str) -> Option<&Found> {
        let is_it =
            |found: &&Found| found.path.as_os_str() == path && !self.claimed.contains(&found.stat.key);
        self.related.get(path)?.iter().copied().find(is_it)
    }

    fn claim(&mut self, file: &mut Tracked, path: &str, mut candidates: Vec<&Found>) -> Option<Key> {
        candidates.retain(|found| !self.claimed.contains(&found.stat.key));
        let outcome = self.locator.by_content(file, path, &candidates);
        self.unsettled.extend(outcome.is_err().then(|| path.into()));
        outcome.ok().flatten().filter(|key| self.claimed.insert(*key))
    }

    fn is_still_intact(&self, file: &mut Tracked) -> bool {
        let was_open = file.content.is_some();
        if !was_open {
            match Content::reopen(self.locator.allow, &file.place, file.print.key) {
                Ok(None) => return false,
                opened => file.content = opened.ok().flatten(),
            }
        }
        let is_intact = file.is_intact().unwrap_or(true);
        file.content.take_if(|_| !was_open);
        is_intact
    }

    /// Unsettles the streams whose names are not as they were.
    fn compare(&mut self, later: &Listing) {
        for (one, other) in [(self.listing, later), (later, self.listing)] {
            let names: HashSet<_> = other
                .found
                .iter()
                .map(|found| (found.path.as_os_str(), found.stat.key, found.stat.born_ns))
                .collect();
            let differs = |found: &&Found| {
                !names.contains(&(found.path.as_os_str(), found.stat.key, found.stat.born_ns))
            };
            self.unsettled.extend(one.found.iter().filter(differs).flat_map(Found::streams));
        }
    }
}

/// Adds a stream's new files, and puts all in their order: what was known, then what is new by age, then the
/// file at the stream's own path.
fn enrol(stream: &mut Stream, path: &str, new: Vec<Tracked>, last_id: &mut u64, locator: &Locator<'_>) {
    let is_current = |file: &Tracked| file.presence == Presence::Named && file.print.place == path;
    let mut last: Vec<Tracked> =
        stream.files.extract_if(.., |file| file.newborn || is_current(file)).chain(new).collect();
    // The kubelet compresses a generation late, which makes it look newer than the next. Its name knows better.
    let date = |file: &Tracked| names::date(&name_of(&file.place));
    let is_dated = last.iter().all(|file| is_current(file) || date(file).is_some());
    last.sort_by_cached_key(|file| {
        let counter = std::cmp::Reverse(names::counter(&name_of(&file.place)));
        (
            is_current(file),
            date(file).filter(|_| is_dated),
            file.print.modified_ns,
            counter,
            file.place.clone(),
        )
    });
    for mut file in last {
        let rank = stream.files.last().map_or(0, |last| last.print.rank + 1);
        if file.id == 0 {
            file.id = next_id(last_id, locator.now);
        }
        if file.print.rank < rank {
            (file.print.rank, file.untold) = (rank, true);
        }
        stream.files.push(file);
    }
    stream.far_later.clear();
    let newest = stream.files.iter().rposition(Tracked::is_followed).unwrap_or(0);
    for (at, file) in stream.files.iter_mut().enumerate() {
        if at < newest && !file.print.rotated && !file.is_lost() {
            (file.print.rotated, file.untold) = (true, true);
            file.rotated_ms = if file.displaced { locator.now.ms } else { file.rotated_ms };
        }
        (file.displaced, file.newborn) = (file.displaced && file.is_missed(), false);
    }
}
