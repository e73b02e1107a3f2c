//! A scan: bringing what is known of a log's files up to date.
//!
//! A rotation is several steps, and a scan may fall between any two. Finding a known file is safe at any time.
//! Concluding that one is lost, or that another is new, is not: so the folders are listed again after the files
//! were looked at, and a stream whose names have changed meanwhile is left for the next scan.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::Path;

use super::admit::{Judge, Verdict, next_id, stream_of};
use super::content::{Content, Key};
use super::follower::Follower;
use super::listing::{Found, Listing, name_of, text};
use super::locate::Locator;
use super::names::Form;
use super::stream::Stream;
use super::tracked::{Presence, Tracked};
use super::{Now, names};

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
            let related = scan.related.get(&path).into_iter().flatten().copied();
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
                        && file.print.place == path
                        && !(file.print.rotated || file.displaced || file.newborn || file.print.is_blank())
                }),
                oldest_ns: known().map(|file| file.print.modified_ns).min().unwrap_or(u64::MAX),
                overdue: &self.overdue,
                far_later: stream.map(|stream| &stream.far_later),
                temporary: Vec::from_iter(related.filter(|found| name_of(&found.path).ends_with(".tmp"))),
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
