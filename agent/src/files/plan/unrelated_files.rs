//! When a file with an unforeseen name may be taken for a known one.
//!
//! The less is known of a file's content, the more its new name and place must speak for it. Otherwise another
//! program's log, with the same header, would be read as this one's.

use super::copies::Role;
use super::{Planner, Reach};
use crate::files::identity::{Comparison, Inode, Known};
use crate::files::life::Life;
use crate::files::names::{self, folder_of, name_of};
use crate::files::seen::{Answer, Distance, Relation, Seen, all};

/// A file may be written to for this long while it is being copied.
const COPYING_NS: u64 = 60_000_000_000;

impl Planner<'_> {
    pub(super) fn drop_unlikely_strangers(&mut self) -> Answer<()> {
        let open = self.known.iter().zip(&self.matches).filter(|(_, found)| found.is_none());
        let open = Vec::from_iter(open.map(|(known, _)| known));
        let is_kept = |seen: &&Seen| {
            // A new file that the globs match may be a copy that is being made, and must not be read as a log yet.
            let may_be_copy = seen.may_be_another_log && self.is_named_alike(seen);
            if !seen.is_stranger() || self.is_matched(seen) || may_be_copy {
                return Ok(true);
            }
            Ok(all(open.iter().map(|known| self.may_be(known, seen)))?.contains(&true))
        };
        let mut kept = all(self.files.iter().map(is_kept))?.into_iter();
        self.files.retain(|_| kept.next() == Some(true));
        Ok(())
    }

    pub(super) fn may_be(&self, known: &Known, unrelated: &Seen) -> Answer<bool> {
        let inode = known.inode(unrelated.stat());
        if inode == Inode::Same {
            return Ok(true);
        }
        let is_named_alike = self.is_named_alike(unrelated);
        let is_sought = known.life() != Life::Gone && !known.life().is_ignored();
        if !is_sought || (!is_named_alike && self.seems_to_stay(known)?) {
            return Ok(false);
        }
        let comparison = known.compare(unrelated)?;
        if !matches!(comparison, Comparison::Same | Comparison::Prefix) {
            return Ok(false);
        }
        let is_distinctive = match comparison {
            Comparison::Same => known.is_distinctive(unrelated, self.own.as_slice())?,
            _ => !known.is_small(),
        };
        if !is_distinctive {
            let is_near =
                unrelated.relation == Relation::Unrelated(Distance::Near) && self.has_one_near_folder(known);
            let is_itself =
                inode == Inode::SameNumber || known.print.modified_ns == unrelated.stat().modified_ns;
            return Ok(is_named_alike && (is_near || (is_itself && !known.print.is_blank())));
        }
        // Two logs may get the same lines. A copy is made after those lines, and a log of its own before them.
        let born_ns = unrelated.stat().born_ns;
        let is_new = born_ns == 0
            || (born_ns > known.print.born_ns && born_ns + COPYING_NS >= known.print.modified_ns);
        let has_stem = name_of(unrelated.path()).contains(names::stem(self.situation.log));
        let is_free =
            !unrelated.may_be_another_log || unrelated.has_compressed_name() || self.keeps_its_inode();
        Ok(inode == Inode::SameNumber || is_named_alike || (is_new && (has_stem || is_free)))
    }

    /// Files with unrelated names that must be the log's although they are no known file: a copy of the current file, a rotated file
    /// that has been made below it while the agent ran, and, if the newest known file is nowhere or was
    /// rotated unseen, its successors.
    pub(super) fn unrelated_files_named_alike(&self) -> Vec<&Seen> {
        let Some(newest) = self.newest_known().filter(|known| self.has_one_near_folder(known)) else {
            return Vec::new();
        };
        let is_lost = self.newest_may_have_left()
            && self.newest_match().is_none_or(|found| !found.is_certain)
            && self.situation.reach == Reach::Far;
        let is_copy = |seen: &Seen| matches!(self.roles[seen.index], Role::Copy { .. });
        // Once it has shown which folder is the log's `olddir`, only a name can speak for a second one.
        let has_olddir =
            self.newest_match().is_some_and(|found| folder_of(found.seen.path()) != self.situation.folder);
        let is_successor = |seen: &Seen| {
            self.was_rotated_unattended()
                && (!has_olddir || names::names_an_archive(&name_of(folder_of(seen.path()))))
                && !seen.may_be_another_log
                && self.has_usual_name(seen)
        };
        let is_guessed = self.newest_match().is_some_and(|found| !found.is_certain);
        let is_made_below = |seen: &&Seen| {
            let is_new =
                self.situation.followed_since_ns.is_some_and(|since_ns| seen.stat().modified_ns > since_ns);
            // It has no content to be known by, and may be all that is left to show that the log was rotated.
            let is_sign = is_guessed && newest.is_no_newer_than(seen) && seen.is_empty() == Ok(true);
            seen.relation == Relation::Unrelated(Distance::Near)
                && self.newest_stays()
                && !seen.may_be_another_log
                && self.has_usual_name(seen)
                && (is_new || is_sign)
        };
        let later = self
            .later_namesakes(newest, Distance::Near)
            .filter(|seen| is_lost || is_copy(seen) || is_successor(seen));
        later.chain(self.situation.seen.iter().filter(is_made_below)).collect()
    }

    /// Whether its content gives no reason to look for it anywhere but at the stream's path.
    fn seems_to_stay(&self, known: &Known) -> Answer<bool> {
        match self.own.filter(|own| known.inode(own.stat()) != Inode::Other) {
            Some(own) => Ok(known.compare(own)? == Comparison::Same),
            None => Ok(known.print.is_blank()),
        }
    }

    /// Whether its name would hardly be given to any file but a rotated one of this log.
    fn is_named_alike(&self, unrelated: &Seen) -> bool {
        let name = name_of(unrelated.path());
        let log = self.situation.log;
        self.has_usual_name(unrelated)
            || unrelated.name.shape.extends(log)
            || (names::has_stem_of(&name, log) && unrelated.has_compressed_name())
    }

    /// The unrelated files with rotated names that were written since `known` was.
    fn later_namesakes(&self, known: &Known, distance: Distance) -> impl Iterator<Item = &Seen> {
        self.situation.seen.iter().filter(move |seen| {
            seen.relation == Relation::Unrelated(distance)
                && known.is_no_newer_than(seen)
                && self.is_named_alike(seen)
        })
    }

    /// A log has one folder for its rotated files, or one for each date.
    fn has_one_near_folder(&self, known: &Known) -> bool {
        let folders =
            Vec::from_iter(self.later_namesakes(known, Distance::Near).map(|seen| &seen.name.shape.folder));
        folders.iter().all(|folder| *folder == folders[0])
    }

    /// The unrelated files with the log's usual rotated names that were written since `known` was, and are no known file.
    /// None in a far folder is suspected once the log has rotated files of its own, since a neighbour's look just the same.
    fn unclaimed_rotations(&self, known: &Known) -> impl Iterator<Item = &Seen> {
        let unrelated_files =
            self.later_namesakes(known, Distance::Near).chain(self.later_namesakes(known, Distance::Far));
        unrelated_files.filter(|seen| {
            (self.situation.shapes.is_empty() || seen.relation == Relation::Unrelated(Distance::Near))
                && self.has_usual_name(seen)
                && !self.is_matched(seen)
        })
    }

    /// Whether a file such as `app.log.before-deploy` may be a generation: it is named after the log, was written after
    /// the newest known file and before the current one, and is no copy. It may as well be the output of a `grep`.
    pub(super) fn has_unconfirmed_successor(&self) -> Answer<bool> {
        let Some(newest) = self.newest_known().filter(|_| self.was_rotated_unattended()) else {
            return Ok(false);
        };
        let own_ns = self.own.map_or(u64::MAX, |own| own.stat().modified_ns);
        let is_between = |seen: &&Seen| {
            let stat = seen.stat();
            let name = name_of(seen.path());
            seen.relation == Relation::Unrelated(Distance::Near)
                && !self.has_usual_name(seen)
                && name.strip_prefix(self.situation.log).is_some_and(|rest| rest.starts_with(['.', '-', '_']))
                && !seen.may_be_another_log
                && !self.is_matched(seen)
                && stat.modified_ns <= own_ns
                && (stat.born_ns == 0 || stat.born_ns >= newest.print.modified_ns)
                && newest.is_no_newer_than(seen)
        };
        let has_lines_of_its_own = |seen: &Seen| {
            // A lock file holds a number, or nothing.
            let has_a_line = seen.head()?.is_some_and(|head| {
                head.bytes.contains(&b'\n') && !head.bytes.trim_ascii().iter().all(u8::is_ascii_digit)
            });
            let others = self.files.iter().filter(|other| !other.is_stranger() || self.is_matched(other));
            Ok(has_a_line && !all(others.map(|other| seen.is_start_of(other)))?.contains(&true))
        };
        Ok(all(self.situation.seen.iter().filter(is_between).map(has_lines_of_its_own))?.contains(&true))
    }

    /// Whether `known`, or its successors, may be in a folder that nothing ties to the log.
    pub(super) fn has_rotation_elsewhere(&self, known: &Known) -> bool {
        self.unclaimed_rotations(known).next().is_some()
    }

    /// Whether a file that could not be taken for a copy of `known` may be one all the same.
    pub(super) fn may_have_copy_elsewhere(&self, known: &Known, own: &Seen) -> Answer<bool> {
        let temporary = self.files.iter().find(|seen| names::is_temporary(&name_of(seen.path())));
        let fits = |seen: &Seen| {
            let is_copy =
                seen.is_start_of(own)? || temporary.map_or(Ok(false), |source| seen.is_start_of(source))?;
            Ok(known.compare(seen)? == Comparison::Same && !is_copy)
        };
        Ok(all(self.unclaimed_rotations(known).map(fits))?.contains(&true))
    }
}
