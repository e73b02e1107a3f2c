//! Looking at one stream until a plan can be made for it.

use std::collections::{HashMap, HashSet};
use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};

use super::Now;
use super::apply::{self, Prepared};
use super::folders::Folders;
use super::globs::Globs;
use super::identity::Known;
use super::life::Life;
use super::listing::{Listing, look};
use super::name_history::Rotations;
use super::names::{self, Form, folder_of, name_of};
use super::observe::{Observer, Unsettled};
use super::plan::{self, Need, Outcome, Plan, Reach, Situation};
use super::relatives::{Family, Relative};
use super::search::Search;
use super::seen::{Distance, Facts, Found, Relation, Seen};
use super::settings::Settings;
use super::shape::RotatedName;
use super::stream::Stream;
use crate::disk::{Key, Stat};

/// Compressors may round a time down to the second.
const TIME_SLACK_NS: u64 = 1_000_000_000;

/// What the surveys of one scan share.
pub struct Surveyor<'a> {
    pub settings: &'a Settings,
    pub folders: Folders<'a>,
    pub listing: Listing,
    /// By inode: the birth time of each known file, and its id.
    pub owners: HashMap<Key, (u64, u64)>,
    /// The files that a stream has taken in this scan.
    pub taken: HashSet<Key>,
    pub search_names_left: usize,
    pub is_upgrade: bool,
    pub watched_until_ns: u64,
    pub now: Now,
}

/// Why a survey has ended without a plan.
pub enum Postponed {
    /// The next scan should come at once.
    Unsettled,
    /// It should come in a moment.
    Moving,
}

impl From<Unsettled> for Postponed {
    fn from(_: Unsettled) -> Postponed {
        Postponed::Unsettled
    }
}

/// A plan, and what it rests on.
pub struct Surveyed {
    pub prepared: Prepared,
    pub family: Family,
    pub reach: Reach,
    pub relatives: Vec<Relative>,
}

/// Changes whenever a stream's files need a new plan. The growth of those that are being read needs none.
pub fn digest(relatives: &[Relative], stream: &Stream) -> u64 {
    let is_read = |key: Key| {
        stream
            .files
            .iter()
            .any(|file| file.print.key == key && file.is_followed() && !file.print.is_compressed)
    };
    let mut hasher = xxhash_rust::xxh3::Xxh3Default::new();
    for Found { path, stat, .. } in named(relatives) {
        (path.as_os_str(), stat.key, stat.born_ns, Some(stat).filter(|_| !is_read(stat.key)))
            .hash(&mut hasher);
    }
    hasher.finish()
}

/// Without the unrelated files.
pub fn named(relatives: &[Relative]) -> impl Iterator<Item = &Found> {
    relatives
        .iter()
        .filter(|relative| !matches!(relative.relation, Relation::Unrelated(_)))
        .map(|relative| &relative.found)
}

impl Surveyor<'_> {
    /// Whether a file is free for `stream`, or its own already.
    pub fn is_available(&self, stat: &Stat, stream: &Stream) -> bool {
        match self.owners.get(&stat.key).filter(|(born_ns, _)| *born_ns == stat.born_ns) {
            Some((_, id)) => stream.files.iter().any(|file| file.id == *id),
            None => !self.taken.contains(&stat.key),
        }
    }

    pub fn survey(
        &mut self,
        path: &str,
        stream: &mut Stream,
        mut family: Family,
        mut relatives: Vec<Relative>,
        rotations: &dyn Fn(&Family, &mut Folders<'_>) -> Rotations,
    ) -> Result<Surveyed, Postponed> {
        let mut observer = Observer::new(self.folders.disk, self.settings.encoding.is_some());
        self.add_seen(&mut observer, &family, stream, &relatives);
        let moved = self.moved_files(stream, &observer.seen);
        self.add_seen(&mut observer, &family, stream, &moved);
        observer.look_at_own_file()?;
        let known = self.known_files(stream, &observer.seen);
        let mut reach = Reach::Relatives;
        let mut recorded = rotations(&family, &mut self.folders);
        loop {
            let situation = Situation {
                log: &family.log,
                folder: folder_of(&family.own),
                known: &known,
                seen: &observer.seen,
                reach,
                shapes: &family.shapes,
                rotations: recorded,
                now: self.now,
                followed_since_ns: stream.settled.as_ref().map(|settled| settled.since_ns),
                unchecked_ms: stream.settled.as_ref().map_or(0, |settled| self.now.ms - settled.checked_ms),
                is_baseline: stream.is_baseline,
                is_upgrade: self.is_upgrade,
                watched_until_ns: self.watched_until_ns,
                is_hurried: stream.is_flushing,
            };
            let planned = plan::plan(&situation);
            if let Ok(plan) = &planned {
                note_late_writes(plan, stream, &observer.seen);
            }
            match planned {
                // A file that was listed at first has gone.
                Ok(_) if !is_listed(&observer.seen, &relatives, &family) => return Err(Postponed::Unsettled),
                Ok(plan) => {
                    let prepared =
                        apply::prepare(&plan, path, stream, &mut observer, self.settings, self.now)?;
                    relatives.shrink_to_fit();
                    return Ok(Surveyed { prepared, family, reach, relatives });
                }
                Err(Need::Answers(questions)) => {
                    observer.answer(questions)?;
                    continue;
                }
                Err(Need::Stillness) => return Err(Postponed::Moving),
                Err(Need::SecondLook(files)) => {
                    files.into_iter().for_each(|at| stream.files[at].sought_ms = Some(self.now.ms));
                    return Err(Postponed::Unsettled);
                }
                Err(Need::SiblingsOf(seen)) => {
                    stream.leads.insert(observer.seen[seen].path().into());
                    family = Family::new(path, stream);
                    recorded = rotations(&family, &mut self.folders);
                }
                Err(Need::Reach(wider)) => {
                    reach = wider;
                    let unrelated_files = self.search(&family, stream, reach);
                    self.add_seen(&mut observer, &family, stream, &unrelated_files);
                }
            }
            let globs = &self.settings.globs;
            relatives = family
                .relatives(&mut self.folders, Some(&self.listing), globs, reach)
                .map_err(|_| Unsettled)?;
            self.add_seen(&mut observer, &family, stream, &relatives);
        }
    }

    /// A file that has been seen before keeps its facts, and takes the closer of the two kinships.
    fn add_seen(
        &self,
        observer: &mut Observer<'_>,
        family: &Family,
        stream: &Stream,
        relatives: &[Relative],
    ) {
        let mut places: HashMap<Key, usize> =
            observer.seen.iter().map(|seen| (seen.stat().key, seen.index)).collect();
        for relative in relatives.iter().filter(|relative| self.is_available(&relative.found.stat, stream)) {
            let Relative { found, relation, folder_modified_ns } = relative;
            let index = *places.entry(found.stat.key).or_insert(observer.seen.len());
            match observer.seen.get_mut(index) {
                Some(_) if matches!(relation, Relation::Unrelated(_)) => {}
                Some(seen) if seen.path() == found.path => seen.relation = *relation,
                Some(_) => {}
                None => observer.seen.push(Seen {
                    index,
                    found: found.clone(),
                    relation: *relation,
                    name: RotatedName::new(&found.path, &family.log),
                    may_be_another_log: may_be_another_log(found, family, &self.settings.globs),
                    folder_modified_ns: *folder_modified_ns,
                    facts: Facts::default(),
                }),
            }
        }
    }

    /// Known files that are under none of the stream's names, and that the listing or the kernel knows a name of.
    fn moved_files(&self, stream: &Stream, seen: &[Seen]) -> Vec<Relative> {
        let keys: HashSet<Key> = seen.iter().map(|seen| seen.stat().key).collect();
        let find = |key: Key, place: Option<PathBuf>| {
            let listed = self.listing.by_key.get(&key).map(|path| self.listing.wanted[path].clone());
            let found = listed.or_else(|| look(&self.folders, &self.settings.globs, &place?));
            found.filter(|found| found.stat.key == key)
        };
        let unseen = stream.files.iter().filter(|file| !keys.contains(&file.print.key));
        let found = unseen.filter_map(|file| {
            find(file.print.key, file.content.as_ref().and_then(|open| open.file.place().ok()))
        });
        let relation = Relation::Unrelated(Distance::Far);
        found.map(|found| Relative { found, relation, folder_modified_ns: u64::MAX }).collect()
    }

    fn known_files(&self, stream: &mut Stream, seen: &[Seen]) -> Vec<Known> {
        let keys: HashSet<Key> = seen.iter().map(|seen| seen.stat().key).collect();
        let mut known = Vec::new();
        for file in &mut stream.files {
            let mut unlinked_ns = 0;
            if !keys.contains(&file.print.key) {
                match file.look_through_descriptor(self.settings.encoding.as_deref(), self.now) {
                    Ok(changed_ns) => unlinked_ns = changed_ns,
                    Err(_) => file.content = None,
                }
            }
            known.push(Known { unlinked_ns, ..file.as_known(self.now) });
        }
        known
    }

    fn search(&mut self, family: &Family, stream: &Stream, reach: Reach) -> Vec<Relative> {
        if reach < Reach::Near {
            return Vec::new();
        }
        let sought =
            || stream.files.iter().filter(|file| file.life() != Life::Gone && !file.life().is_ignored());
        let newest = plan::newest(stream.files.iter().map(|file| &file.print)).map(|at| &stream.files[at]);
        let oldest_ns = sought().chain(newest).map(|file| file.print.modified_ns).min().unwrap_or(u64::MAX);
        let listing = &self.listing;
        let owners = &self.owners;
        let is_another_streams = |key: Key| {
            let listed = listing.by_key.get(&key).map(|path| listing.wanted[path].stat.born_ns);
            let owner = owners.get(&key).filter(|(born_ns, _)| Some(*born_ns) == listed);
            owner.is_some_and(|(_, id)| stream.files.iter().all(|file| file.id != *id))
        };
        let search = Search {
            family,
            globs: &self.settings.globs,
            inodes: sought().map(|file| file.print.key.1).collect(),
            since_ns: oldest_ns.saturating_sub(TIME_SLACK_NS),
            is_another_streams: &is_another_streams,
        };
        search.run(&mut self.folders, reach, &mut self.search_names_left)
    }
}

/// Notes that rotated files have grown, even if the plan is dropped: they may be gone by the next one.
fn note_late_writes(plan: &Plan, stream: &mut Stream, seen: &[Seen]) {
    for (disposition, file) in plan.dispositions.iter().zip(&mut stream.files) {
        let Outcome::Found { seen: index, .. } = disposition.outcome else { continue };
        let path = seen[index].path();
        let stat = seen[index].stat();
        let is_in_place =
            path == file.place && (stat.key, stat.born_ns) == (file.print.key, file.print.born_ns);
        if is_in_place && file.life() == Life::Rotated && !file.print.is_compressed && !file.print.is_blank()
        {
            file.print.size = file.print.size.max(stat.size);
        }
    }
}

/// Whether all of `seen` that are named like files of `family` are among `relatives`.
fn is_listed(seen: &[Seen], relatives: &[Relative], family: &Family) -> bool {
    let keys: HashSet<_> =
        relatives.iter().map(|Relative { found, .. }| (&found.path, found.stat.key)).collect();
    let is_relative = |seen: &&Seen| {
        !seen.is_stranger()
            || (family.folders.contains(folder_of(seen.path()))
                && family.relation(seen.path()) == Some(Relation::Sibling))
    };
    seen.iter().filter(is_relative).all(|seen| keys.contains(&(&seen.found.path, seen.stat().key)))
}

/// Whether a file would be read as a stream of its own, or as a rotated file of one, if `family` left it.
fn may_be_another_log(found: &Found, family: &Family, globs: &Globs) -> bool {
    let has_wanted_base = |path: &Path| {
        let bases = names::bases(&name_of(path));
        bases.iter().any(|(base, form)| *form == Form::Suffix && globs.wants(path.with_file_name(base)))
    };
    found.path != family.own
        && family.form(&found.path) != Some(Form::Suffix)
        && (found.is_wanted || has_wanted_base(&found.path))
}
