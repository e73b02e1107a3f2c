//! Deciding what has become of a stream's files. It is a pure function of what was known and what is seen.
//!
//! 1. The seen files are put in `order`, and those that are just as they were are settled at once (`matching`).
//! 2. Of the rest, mere copies are set aside (`copies`).
//! 3. All known files that are left are ranked against all seen ones (`matching`).
//! 4. Known files are settled (`dispositions`), and unknown ones are read or ignored (`newcomers`).
//! 5. Unless something proves that no generation is missing, there is a notice (`holes`).
//!
//! In doubt, a file is taken for a known one and a notice is given: so a doubt never repeats a line, and never
//! loses one in silence.

mod copies;
mod dispositions;
mod holes;
mod matching;
mod newcomers;
mod order;
mod unrelated_files;

use std::path::Path;

use super::Now;
use super::fingerprint::Point;
use super::identity::{Inode, Known};
use super::life::{GapReason, Ignored, Life};
use super::listing::Remark;
use super::name_history::Rotations;
use super::names;
use super::seen::{Questions, Relation, Seen};
use super::shape::{Direction, Shape};
use copies::Role;
pub use dispositions::ATTENDED_MS;
use matching::Match;
pub use newcomers::UNFINISHED_MS;

/// How far from a stream's folder its files are looked for. Each includes those before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// The usual rotated names, and the siblings of known files.
    Relatives,
    /// Siblings in the folders of other dates.
    DatedFolders,
    /// Any name in the folders that hold the stream's files.
    Near,
    /// Any name in the folders around those.
    Far,
}

/// Everything that a plan depends on.
pub struct Situation<'a> {
    /// The file name of the stream.
    pub log: &'a str,
    /// The folder of its path.
    pub folder: &'a Path,
    /// In the stream's order.
    pub known: &'a [Known],
    pub seen: &'a [Seen],
    pub reach: Reach,
    /// Of the files that have been recognised, now or earlier.
    pub shapes: &'a [Shape],
    pub rotations: Rotations,
    pub now: Now,
    /// When this process first settled the stream, by the clock that stamps files.
    pub followed_since_ns: Option<u64>,
    /// Until when an earlier process watched the log, by the same clock. Zero if that is not known.
    pub watched_until_ns: u64,
    /// For how long the stream has not been checked.
    pub unchecked_ms: u64,
    /// The log has just been given this stream, so its files were there before collection began.
    pub is_baseline: bool,
    /// The agent that wrote the marks read no compression but gzip, and kept no marks of other compressed files.
    pub is_upgrade: bool,
    /// A flush waits, so a vanished file is given no time to come back.
    pub is_hurried: bool,
}

/// Why there is no plan yet.
#[derive(Debug)]
pub enum Need {
    Answers(Questions),
    Reach(Reach),
    /// This seen file has been recognised under a new kind of name, so its siblings must be listed.
    SiblingsOf(usize),
    /// These known files were not found. Only a listing that is made afterwards can show that they are gone.
    SecondLook(Vec<usize>),
    /// A rotation may be under way.
    Stillness,
}

impl From<Questions> for Need {
    fn from(questions: Questions) -> Need {
        Need::Answers(questions)
    }
}

#[derive(Debug, Default)]
pub struct Plan {
    /// One for each known file.
    pub dispositions: Vec<Disposition>,
    /// Oldest first. The first `earlier` of them come before the newest known file, and the rest after it.
    pub additions: Vec<Addition>,
    pub earlier: usize,
    /// The seen files that no other stream may take.
    pub taken: Vec<usize>,
    /// Seen files that are not read, and why.
    pub remarks: Vec<(usize, Remark)>,
    /// A file has been left alone for the moment, since it may still be being written.
    pub is_waiting: bool,
}

#[derive(Clone, Debug)]
pub struct Disposition {
    pub outcome: Outcome,
    pub loss: Option<GapReason>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Unchanged,
    Found {
        seen: usize,
        /// Where the seen file ends, if that is before the mark.
        short_end: Option<Point>,
        /// It is compressed, and has nothing past the mark.
        is_exhausted: bool,
    },
    /// It has lost its name, and is still read through its descriptor.
    Held {
        copy: Option<usize>,
        /// Its log is rotated, so its program has been told to move on.
        is_rotated: bool,
    },
    Missing,
    Gone,
    /// Its mark ends.
    Forgotten,
}

#[derive(Clone, Copy, Debug)]
pub enum Addition {
    Read(usize),
    Ignore(usize, Ignored),
    Gap(GapReason),
}

/// The state of planning, which each step adds to.
struct Planner<'a> {
    situation: &'a Situation<'a>,
    known: &'a [Known],
    /// The seen files that may be the stream's, oldest first.
    files: Vec<&'a Seen>,
    /// The one at the stream's own path.
    own: Option<&'a Seen>,
    /// The index of the known file that was written last.
    newest: Option<usize>,
    /// By known file.
    matches: Vec<Option<Match<'a>>>,
    /// These three are by seen file.
    roles: Vec<Role>,
    positions: Vec<usize>,
    /// The known file that records it as a copy.
    copy_records: Vec<Option<usize>>,
}

/// The index of the last file that was meant to be read. Files that only stand for a gap do not count.
pub fn newest<'a>(prints: impl Iterator<Item = &'a super::fingerprint::Fingerprint>) -> Option<usize> {
    let counted = prints.enumerate().filter(|(_, print)| match print.life {
        Life::Ignored(_) => false,
        Life::Gone => !print.is_only_a_gap(),
        _ => true,
    });
    counted.max_by_key(|(at, print)| (print.life == Life::Current, *at)).map(|(at, _)| at)
}

pub fn plan(situation: &Situation<'_>) -> Result<Plan, Need> {
    let mut planner = Planner::with_matches(situation, None)?;
    if let Some(direction) = planner.direction_against_the_times() {
        planner = Planner::with_matches(situation, Some(&direction))?;
    }
    planner.look_further()?;
    let mut plan = Plan::default();
    planner.add_newcomers(&mut plan)?;
    planner.decide_dispositions(&mut plan)?;
    planner.report_holes(&mut plan)?;
    Ok(plan)
}

impl<'a> Planner<'a> {
    fn with_matches(
        situation: &'a Situation<'a>,
        direction: Option<&Direction>,
    ) -> Result<Planner<'a>, Need> {
        let mut planner = Planner::new(situation, direction);
        planner.match_unchanged()?;
        planner.drop_unlikely_strangers()?;
        planner.set_copies_aside()?;
        planner.match_the_rest()?;
        Ok(planner)
    }

    fn new(situation: &'a Situation<'a>, direction: Option<&Direction>) -> Planner<'a> {
        let files = order::oldest_first(situation.seen, direction);
        let mut positions = vec![0; files.len()];
        files.iter().enumerate().for_each(|(position, seen)| positions[seen.index] = position);
        Planner {
            situation,
            known: situation.known,
            own: situation.seen.iter().find(|seen| seen.is_own()),
            newest: newest(situation.known.iter().map(|known| &known.print)),
            matches: vec![None; situation.known.len()],
            roles: vec![Role::Generation; files.len()],
            copy_records: vec![None; files.len()],
            positions,
            files,
        }
    }

    fn position(&self, seen: &Seen) -> usize {
        self.positions[seen.index]
    }

    fn is_matched(&self, seen: &Seen) -> bool {
        self.matches.iter().flatten().any(|found| found.seen.index == seen.index)
    }

    /// Whether it is named as rotation usually names this log's files, in whatever folder.
    fn has_usual_name(&self, seen: &Seen) -> bool {
        names::rotation_of(&names::name_of(seen.path()), self.situation.log).is_some()
    }

    fn newest_known(&self) -> Option<&'a Known> {
        self.newest.map(|at| &self.known[at])
    }

    fn newest_match(&self) -> Option<Match<'a>> {
        self.matches[self.newest?]
    }

    /// Whether the newest known file is still the one at the stream's path.
    fn newest_stays(&self) -> bool {
        self.newest_match().is_some_and(|found| found.seen.is_own())
    }

    /// Whether the newest known file has left the stream's path, or a new file may only start like it.
    fn newest_may_have_left(&self) -> bool {
        self.newest_match()
            .is_none_or(|found| !found.seen.is_own() || !(found.is_certain || self.keeps_its_inode()))
    }

    fn was_rotated_unattended(&self) -> bool {
        self.newest.is_some_and(|at| self.known[at].was_current())
            && !self.newest_stays()
            && !self.is_attended()
    }

    /// Whether the stream's path still has the inode that it had, as after `copytruncate`.
    fn keeps_its_inode(&self) -> bool {
        self.newest.zip(self.own).is_some_and(|(at, own)| self.known[at].inode(own.stat()) != Inode::Other)
    }

    fn age_ms(&self, time_ns: u64) -> u64 {
        self.situation.now.wall_ms.abs_diff(time_ns / 1_000_000)
    }

    /// Asks for a wider listing wherever one could change the outcome.
    fn look_further(&self) -> Result<(), Need> {
        let Situation { reach, shapes, .. } = *self.situation;
        let is_new_kind = |seen: &&Seen| {
            !matches!(seen.relation, Relation::Own | Relation::Sibling) && !shapes.contains(&seen.name.shape)
        };
        let recognised = self.known.iter().zip(&self.matches).filter(|(known, _)| !known.life().is_ignored());
        let recognised = recognised.filter_map(|(_, found)| Some(found.as_ref()?.seen));
        if let Some(seen) = recognised.chain(self.unrelated_files_named_alike()).find(is_new_kind) {
            return Err(Need::SiblingsOf(seen.index));
        }
        let has_dated_folders =
            self.newest_may_have_left() && shapes.iter().any(|shape| shape.dated_depth > 0);
        let needed = (0..self.known.len()).map(|at| self.reach_for(at));
        match needed.chain(has_dated_folders.then_some(Reach::DatedFolders)).max() {
            Some(needed) if needed > reach => Err(Need::Reach(needed)),
            _ => Ok(()),
        }
    }

    fn reach_for(&self, at: usize) -> Reach {
        let known = &self.known[at];
        let Situation { rotations, followed_since_ns, .. } = *self.situation;
        let is_newest = self.newest == Some(at);
        match self.matches[at] {
            // What little is known of it may be a header, and the rest may have been copied to a new folder.
            Some(found) if found.seen.is_own() && !found.is_certain && known.is_small() => {
                if !self.is_attended() || rotations.has_new_neighbours || self.newest_may_have_left() {
                    Reach::Far
                } else {
                    Reach::Relatives
                }
            }
            Some(found) if is_newest && !found.is_certain && !found.seen.is_own() => Reach::Far,
            // Its successors need not have gone where it has.
            Some(_) if is_newest && self.was_rotated_unattended() => Reach::Far,
            Some(_) => Reach::Relatives,
            None if names::is_temporary(&known.print.place) && known.life().is_followed() => Reach::Far,
            // Even if it is not needed itself, its successors are.
            None if is_newest && (self.own.is_some() || rotations.created > 0) => Reach::Far,
            None if known.print.is_retired && known.life() != Life::Gone => Reach::Near,
            None if is_newest && (known.life() != Life::Gone || followed_since_ns.is_none()) => Reach::Far,
            None if known.life() == Life::Gone || known.life().is_ignored() => Reach::Relatives,
            None if known.is_open || known.is_drained() => Reach::Near,
            None => Reach::Far,
        }
    }
}
