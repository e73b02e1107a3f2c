//! A scan: bringing what is known of a log's files up to date.
//!
//! A rotation is several steps, and a scan may fall between any two. So the folders are listed again after the
//! plans have been made, and a stream whose names have changed meanwhile is left for the next scan. Events are
//! taken after each listing: for a stream that has none in between, they lead up to just what was listed.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::apply::{gap_marker, put_in_order};
use super::folders::Folders;
use super::globs::Globs;
use super::life::{GapReason, Life};
use super::listing::{Listing, Remark};
use super::name_history::{NameHistory, Rotations, Watched};
use super::names::{self, Form, folder_of, name_of, text};
use super::olddirs::Olddirs;
use super::plan::{ATTENDED_MS, Reach};
use super::relatives::{Family, Relative};
use super::search::SCAN_NAMES_MAX;
use super::seen::{Found, Relation};
use super::settings::Settings;
use super::stream::{Settled, Stream, Streams, guarded, has_stream_below};
use super::survey::{Postponed, Surveyed, Surveyor, digest, named};
use super::{CLOCK_TICK_MS, Now};
use crate::disk::{Disk, Key};

/// Below the master's limit on marks.
const FILES_MAX: usize = 99_000;

pub struct Scan<'a> {
    pub disk: &'a dyn Disk,
    pub settings: &'a Settings,
    pub streams: &'a mut Streams,
    pub name_history: &'a mut NameHistory,
    pub next_id: &'a mut dyn FnMut() -> u64,
    /// The globs that collection has begun with, while they are not the log's.
    pub baseline: Option<&'a Globs>,
    pub is_upgrade: bool,
    /// Until when an earlier process watched the log, as far as the master knows.
    pub watched_until_ns: u64,
    pub is_flushing: bool,
    pub now: Now,
}

#[derive(Default)]
pub struct Scanned {
    pub remarks: BTreeMap<String, Remark>,
    /// Some stream was changing while it was looked at.
    pub is_unsettled: bool,
    /// Some stream waits for a rotation to end.
    pub is_waiting: bool,
    /// Some stream needed a plan.
    pub has_planned: bool,
}

/// What a scan has to remember until its end.
#[derive(Default)]
struct Progress {
    scanned: Scanned,
    /// Each plan, with its stream's path and the recorded names that it accounts for.
    plans: Vec<(String, Surveyed, Vec<PathBuf>)>,
    /// The recorded names that a stream has counted as its own.
    claimed_names: HashSet<PathBuf>,
    /// Those of them whose streams have not been settled.
    open_names: HashSet<PathBuf>,
    /// The folders that were watched before this scan.
    watched_before: HashMap<PathBuf, Watched>,
}

impl<'a> Scan<'a> {
    pub fn run(mut self) -> Scanned {
        let globs = &self.settings.globs;
        self.name_history.catch_up(self.disk, globs);
        self.name_history.begin_listing();
        let mut folders = Folders::new(self.disk);
        let listing = Listing::new(globs, self.streams, &mut folders);
        // The folders of rotated files must be listed before events are taken, too.
        for (path, stream) in self.streams.iter_mut() {
            match listing.wanted.get(Path::new(path).as_os_str()) {
                Some(own) => stream.target = link_target(own, &mut folders),
                None if stream.target.is_none() => {
                    stream.target = missing_link_target(Path::new(path), &folders)
                }
                None => {}
            }
            stream
                .places()
                .chain(stream.target.as_deref())
                .for_each(|place| _ = folders.open_watched(folder_of(place)));
        }
        let mut progress =
            Progress { watched_before: self.name_history.folders.clone(), ..Progress::default() };
        self.name_history.folders.extend(folders.watched.clone());
        self.name_history.catch_up(self.disk, globs);

        let mut surveyor = Surveyor {
            settings: self.settings,
            folders,
            listing,
            owners: self.owners(),
            taken: HashSet::new(),
            search_names_left: SCAN_NAMES_MAX,
            is_upgrade: self.is_upgrade,
            watched_until_ns: self.watched_until_ns,
            now: self.now,
        };
        // A log's name is shorter than its rotated names, so it goes before the streams that have one of those.
        let mut paths = Vec::from_iter(
            self.streams.iter().map(|(path, stream)| (stream.files.is_empty(), path.len(), path.clone())),
        );
        paths.sort();
        paths.into_iter().for_each(|(.., path)| self.examine(&path, &mut surveyor, &mut progress));
        self.begin_streams(&mut surveyor, &mut progress);
        self.commit(&mut progress);
        self.report_what_came_and_went(&surveyor.folders, &progress);
        self.name_history.end_scan(surveyor.folders.watched);
        Scanned { remarks: surveyor.listing.remarks, ..progress.scanned }
    }

    fn owners(&self) -> HashMap<Key, (u64, u64)> {
        let files = self.streams.values().flat_map(|stream| &stream.files);
        // Without a birth time, the inode of a file that is gone says nothing.
        let owners = files.filter(|file| file.life() != Life::Gone || file.print.born_ns != 0);
        owners.map(|file| (file.print.key, (file.print.born_ns, file.id))).collect()
    }

    /// Examines a new stream for each wanted file that no stream has taken.
    fn begin_streams(&mut self, surveyor: &mut Surveyor<'_>, progress: &mut Progress) {
        let nobody = Stream::default();
        let free =
            surveyor.listing.wanted.values().filter(|found| surveyor.is_available(&found.stat, &nobody));
        let free = Vec::from_iter(free.cloned());
        let mut new = Vec::from_iter(free.iter().map(|found| {
            let path = self.stream_of(&found.path);
            let is_link = link_target(found, &mut surveyor.folders).is_some();
            // A file with several names goes by one that is no link.
            (is_link, path.len(), path, Some(found.stat.key))
        }));
        let vanished = surveyor.listing.vanished.iter().map(|path| self.stream_of(path));
        new.extend(vanished.map(|path| (true, path.len(), path, None)));
        new.sort();
        for (.., path, key) in new {
            if self.streams.contains_key(&path) || key.is_some_and(|key| surveyor.taken.contains(&key)) {
                continue;
            }
            let own = surveyor.listing.wanted.get(Path::new(&path).as_os_str());
            let target = own.and_then(|own| link_target(own, &mut surveyor.folders));
            let stream = Stream { target, is_flushing: self.is_flushing, ..Stream::default() };
            self.streams.insert(path.clone(), stream.into());
            self.examine(&path, surveyor, progress);
        }
    }

    /// The stream of a file that the globs match: `app.log` for `app.log.1`.
    fn stream_of(&self, path: &Path) -> String {
        let bases = names::bases(&name_of(path)).into_iter().filter(|(_, form)| *form == Form::Suffix);
        let is_stream = |base: &PathBuf| {
            names::is_log(&name_of(base))
                || self.settings.globs.wants(base)
                || self.streams.contains_key(&text(base))
        };
        text(&bases.map(|(base, _)| path.with_file_name(base)).find(is_stream).unwrap_or_else(|| path.into()))
    }

    fn examine(&mut self, path: &str, surveyor: &mut Surveyor<'_>, progress: &mut Progress) {
        let trouble = guarded(|| Ok(self.try_examine(path, surveyor, progress))).flatten().err();
        if let Some(stream) = self.streams.get_mut(path) {
            stream.is_flushing &= trouble.is_none();
            stream.trouble = trouble;
        }
    }

    fn try_examine(
        &mut self,
        path: &str,
        surveyor: &mut Surveyor<'_>,
        progress: &mut Progress,
    ) -> Result<(), String> {
        let globs = &self.settings.globs;
        let name_history = &*self.name_history;
        let stream = self.streams.get_mut(path).expect("it is a stream's path");
        let family = Family::new(path, stream);
        let mut relatives =
            (family.relatives(&mut surveyor.folders, Some(&surveyor.listing), globs, Reach::Relatives))
                .map_err(|(folder, failure)| {
                    format!("{} cannot be listed: {}", folder.display(), failure.reason())
                })?;
        let is_listed =
            |file: &super::tracked::Tracked| surveyor.listing.by_key.contains_key(&file.print.key);
        stream.is_dormant = !globs.wants(path)
            && !named(&relatives).any(|found| found.is_wanted)
            && !stream.files.iter().any(|file| is_listed(file) || globs.wants(&file.place));
        if stream.is_dormant {
            stream.files.iter_mut().for_each(|file| file.content = None);
            stream.settled = None;
            stream.is_flushing = false;
            return Ok(());
        }
        if let Some(before) = self.baseline {
            stream.is_baseline =
                !before.wants(path) && !named(&relatives).any(|found| before.wants(&found.path));
        }
        let since_scan = match &stream.settled {
            Some(settled) => settled.checked_scan,
            None if stream.files.is_empty() => name_history.scan - 1,
            None => 0,
        };
        stream.olddirs = None;
        if family.shapes.is_empty() && stream.files.last().is_none_or(|file| file.may_be_in_header()) {
            let (olddirs, files) = Olddirs::find(&family, stream, &mut surveyor.folders, globs);
            stream.olddirs = Some(olddirs);
            relatives.extend(files);
        }
        let (rotations, names) =
            family.rotations(name_history, &progress.claimed_names, since_scan, &mut surveyor.folders);
        stream.has_new_neighbours |= rotations.has_new_neighbours;
        let has_newcomer = relatives.iter().any(|relative| {
            matches!(relative.relation, Relation::Unrelated(_))
                && surveyor.is_available(&relative.found.stat, stream)
        });
        if names.is_empty()
            && !has_newcomer
            && !stream.is_flushing
            && note_growth(stream, &relatives, name_history.scan, self.now)
        {
            surveyor.taken.extend(stream.settled.iter().flat_map(|settled| &settled.taken));
            return Ok(());
        }

        progress.scanned.has_planned = true;
        let has_new_neighbours = stream.has_new_neighbours;
        let recorded = |family: &Family, folders: &mut Folders<'_>| Rotations {
            has_new_neighbours,
            ..family.rotations(name_history, &progress.claimed_names, since_scan, folders).0
        };
        let own =
            relatives.iter().find(|relative| relative.relation == Relation::Own).map(|own| own.found.clone());
        let own = own.filter(|own| stream.files.is_empty() && surveyor.is_available(&own.stat, stream));
        let keys = Vec::from_iter(relatives.iter().map(|relative| relative.found.stat.key));
        match surveyor.survey(path, stream, family, relatives, &recorded) {
            Ok(surveyed) => {
                surveyor.taken.extend(&surveyed.prepared.taken);
                let names = surveyed
                    .family
                    .rotations(name_history, &progress.claimed_names, since_scan, &mut surveyor.folders)
                    .1;
                progress.claimed_names.extend(names.iter().cloned());
                progress.plans.push((path.into(), surveyed, names));
            }
            Err(postponed) => {
                surveyor.taken.extend(keys);
                progress.claimed_names.extend(names.iter().cloned());
                progress.open_names.extend(names);
                match postponed {
                    Postponed::Unsettled => progress.scanned.is_unsettled = true,
                    Postponed::Moving => progress.scanned.is_waiting = true,
                }
                stream.postpone();
                own.inspect(|own| self.name_history.note_listed(&own.real));
            }
        }
        Ok(())
    }

    /// Carries out the plans whose files still have the names that they had.
    fn commit(&mut self, progress: &mut Progress) {
        let globs = &self.settings.globs;
        let mut folders = Folders::new(self.disk);
        let identify = |found: &Found| (found.path.clone(), found.stat.key, found.stat.born_ns);
        let mut checks = Vec::new();
        for (path, Surveyed { family, reach, relatives, .. }, _) in &progress.plans {
            let now_listed = family.relatives(&mut folders, None, globs, *reach);
            let stream = &self.streams[path];
            let has_same_olddirs = stream.olddirs.as_ref().is_none_or(|olddirs| {
                olddirs.have_same_names(&Olddirs::find(family, stream, &mut folders, globs).0)
            });
            let has_same_names = has_same_olddirs
                && now_listed.is_ok_and(|now| named(&now).map(identify).eq(named(relatives).map(identify)));
            checks.push((has_same_names, family.names_made(self.name_history, &mut folders)));
        }
        self.name_history.catch_up(self.disk, globs);
        let is_still = |((_, surveyed, _), (has_same_names, made)): (&(_, Surveyed, _), (bool, Vec<_>))| {
            has_same_names && made == surveyed.family.names_made(self.name_history, &mut folders)
        };
        let still = Vec::from_iter(progress.plans.iter().zip(checks).map(is_still));

        let mut room = FILES_MAX.saturating_sub(self.streams.values().map(|stream| stream.files.len()).sum());
        for (plan, is_still) in std::mem::take(&mut progress.plans).into_iter().zip(still) {
            let (path, Surveyed { mut prepared, family, relatives, .. }, names) = plan;
            let stream = self.streams.get_mut(&path).expect("it is a stream's path");

            let is_full = prepared.new_files() > room;
            if !is_still || is_full {
                progress.open_names.extend(names);
                progress.scanned.is_unsettled |= !is_still;
                stream.postpone();
                if is_full {
                    stream.trouble =
                        Some(format!("a log may have {FILES_MAX} files on one agent; narrow its paths"));
                    stream.is_flushing = false;
                }
                if let Some(own) = named(&relatives).find(|found| {
                    found.path == family.own
                        && stream.files.is_empty()
                        && prepared.taken.contains(&found.stat.key)
                }) {
                    self.name_history.note_listed(&own.real);
                }
                continue;
            }
            room -= prepared.new_files();
            names.iter().for_each(|name| self.name_history.forget(name));
            let taken = std::mem::take(&mut prepared.taken);
            let remarks = std::mem::take(&mut prepared.remarks);
            let is_waiting = prepared.is_waiting;
            let has_released_a_file = prepared.releases_a_file();
            prepared.commit(stream, self.settings.encoding.as_deref(), self.next_id, self.now);
            let is_final = !is_waiting && stream.files.iter().all(|file| file.life() != Life::Missing);
            stream.settled = Some(Settled {
                since_ns: stream
                    .settled
                    .as_ref()
                    .map_or(self.now.wall_ms.saturating_sub(CLOCK_TICK_MS) * 1_000_000, |settled| {
                        settled.since_ns
                    }),
                checked_ms: self.now.ms,
                digest: is_final.then(|| digest(&relatives, stream)),
                checked_scan: self.name_history.scan,
                taken,
                remarks,
            });
            stream.is_baseline = false;
            stream.has_new_neighbours = false;
            progress.scanned.is_waiting |= is_waiting;
            // Its inode is free for a new stream now.
            progress.scanned.is_unsettled |= has_released_a_file;
            if stream.is_flushing && !is_waiting && !has_released_a_file {
                stream.is_flushing = false;
                for file in &mut stream.files {
                    file.flush_offset = if file.print.is_compressed { u64::MAX } else { file.print.size };
                }
            }
            if stream.files.is_empty()
                && stream.settled.as_ref().is_some_and(|settled| settled.taken.is_empty())
            {
                self.streams.remove(&path);
            }
        }
    }

    /// Gives a notice for each wanted name that was made and is gone again, and that no stream has accounted for.
    fn report_what_came_and_went(&mut self, folders: &Folders<'_>, progress: &Progress) {
        let globs = &self.settings.globs;
        let mut made = self.name_history.take_old(&progress.open_names);
        // A folder needs no notice if one of its files has one.
        made.sort_by_key(|(_, made)| made.is_folder);
        for (real, made) in made {
            let Some(path) = self.name_history.spelt_as_in_globs(&real) else { continue };
            if !made.is_folder {
                if made.created + made.moved_here > made.moved_on
                    && globs.wants(&path)
                    && !folders.has_listed(&path)
                {
                    self.add_gap(&self.stream_of(&path), GapReason::CameAndWent);
                }
            } else if let Some(glob) = globs.below(&path).filter(|_| !has_stream_below(self.streams, &path)) {
                match folders.watched.contains_key(&real) || folders.has_listed(&path) {
                    // It may have been listed while it was being emptied.
                    true if !made.was_listed => self.name_history.note_listed_folder(&real),
                    true => {}
                    false => self.add_gap(&text(&glob), GapReason::FolderCameAndWent),
                }
            }
        }
        if self.name_history.has_overflowed {
            let has_changed = |folder: &Path| {
                let mut below = folders.watched.iter().filter(|(_, now)| now.path.starts_with(folder));
                below.any(|(real, now)| {
                    progress
                        .watched_before
                        .get(real)
                        .is_none_or(|before| before.modified_ns != now.modified_ns)
                })
            };
            for root in globs.roots.iter().filter(|root| root.has_wildcard() && has_changed(&root.folder)) {
                self.add_gap(&root.glob, GapReason::TooManyChanges);
            }
        }
    }

    fn add_gap(&mut self, path: &str, loss: GapReason) {
        let stream = self.streams.entry(path.into()).or_default();
        stream.settle_if_empty(self.now);
        // While the master is away, one notice that waits is enough.
        if stream.files.iter().all(|file| file.print.loss != Some(loss)) {
            let at = stream
                .files
                .iter()
                .position(|file| file.life() == Life::Current)
                .unwrap_or(stream.files.len());
            stream.files.insert(at, gap_marker(path, loss, self.now));
            put_in_order(&mut stream.files, self.next_id);
        }
    }
}

/// Where a listed file is, if its own name is a link.
fn link_target(found: &Found, folders: &mut Folders<'_>) -> Option<PathBuf> {
    let folder = folders.open(folder_of(&found.path)).ok()?;
    let is_link = folder_of(&found.real) != folder.real || found.real.file_name() != found.path.file_name();
    is_link.then(|| found.real.clone())
}

/// Where a link leads whose file has just been rotated away.
fn missing_link_target(path: &Path, folders: &Folders<'_>) -> Option<PathBuf> {
    let target = folder_of(path).join(folders.has_listed(path).then(|| folders.disk.link_target(path))??);
    Some(folders.disk.resolve(folder_of(&target)).ok()?.join(target.file_name()?))
}

/// If nothing has happened to a stream but that its files have grown, notes which, and says so.
fn note_growth(stream: &mut Stream, relatives: &[Relative], scan: u64, now: Now) -> bool {
    let digest = digest(relatives, stream);
    let Some(settled) = stream.settled.as_mut().filter(|settled| settled.digest == Some(digest)) else {
        return false;
    };
    for Found { stat, .. } in named(relatives) {
        let file = stream.files.iter_mut().find(|file| file.print.key == stat.key && file.is_followed());
        if let Some(file) = file.filter(|file| !file.print.is_unchanged(stat)) {
            let was_stalled = now.ms - settled.checked_ms > ATTENDED_MS;
            if (stream.has_new_neighbours || was_stalled) && file.may_be_in_header() {
                return false;
            }
            file.may_have_grown = true;
        }
    }
    settled.checked_ms = now.ms;
    settled.checked_scan = scan;
    stream.has_new_neighbours = false;
    true
}
