//! Whether a generation came and went unseen.
//!
//! While the agent runs, it counts the rotations that inotify tells of. Otherwise it relies on this: rotation
//! deletes the oldest file first. So while a file that was known is still there, all later ones are too, unless
//! their numbers say otherwise.

use std::collections::BTreeSet;
use std::path::Path;

use super::copies::{Role, WRITING_MS};
use super::{Addition, Need, Outcome, Plan, Planner};
use crate::files::identity::{Inode, Known};
use crate::files::life::{GapReason, Ignored, Life};
use crate::files::names::{self, name_of};
use crate::files::seen::Seen;
use crate::files::shape::{self, RotatedName};

/// A rotation renames one file after another, so a number is missing only once none has moved for this long.
const SHIFT_MS: u64 = 2000;

impl<'a> Planner<'a> {
    pub(super) fn report_holes(&self, plan: &mut Plan) -> Result<(), Need> {
        self.flag_unread_older_files(plan);
        if self.newest_stays() {
            return self.flag_the_current_file(plan);
        }
        let arrivals = self.arrivals(&plan.additions[plan.earlier..]);
        let newest = self.newest.map(|at| (&self.known[at], &plan.dispositions[at]));
        let is_reported = newest.is_some_and(|(_, disposition)| {
            disposition.loss.is_some() || disposition.outcome == Outcome::Missing
        });
        let is_guessed = self.newest_match().is_some_and(|found| !found.is_certain);
        if self.situation.is_baseline && self.newest.is_none() {
            return Ok(());
        }

        let rotations = self.situation.rotations;
        let recorded =
            if self.keeps_its_inode() { rotations.copied.max(rotations.created) } else { rotations.created };
        // That copy was counted at the time, and the file itself has been taken for a later one.
        let is_copy_lost =
            is_guessed && self.has_lost_a_copy() && self.arrivals(&plan.additions[..plan.earlier]).is_empty();
        let explained = arrivals.len() + plan.remarks.len() + self.new_copies_before_newest(plan);
        if recorded + usize::from(is_copy_lost) > explained {
            if rotations.is_newer_than_listing {
                return Err(Need::SecondLook(Vec::new()));
            }
            if !is_reported {
                // The oldest goes first, so a copy that fits a short file may be a later one's after all.
                let may_be_later = self.keeps_its_inode()
                    && self.newest_match().is_some()
                    && newest.is_some_and(|(known, _)| known.is_small());
                self.report(
                    plan,
                    if is_guessed || may_be_later {
                        GapReason::MayHaveAgedOut
                    } else {
                        GapReason::CameAndWent
                    },
                );
            }
            return Ok(());
        }
        let is_held = newest.is_some_and(|(known, _)| known.is_open && !self.keeps_its_inode());
        let is_complete =
            if self.keeps_its_inode() { rotations.is_copied_complete } else { rotations.is_created_complete };
        if is_complete && recorded == explained && (recorded > 0 || is_held) {
            return Ok(());
        }

        let rotated = Vec::from_iter(arrivals.into_iter().filter(|seen| !seen.is_own()));
        let is_newly_rotated = newest.is_some_and(|(known, _)| known.was_current()) || !rotated.is_empty();
        if is_newly_rotated {
            self.check_numbers(plan, &rotated)?;
        }
        if !is_reported && self.has_unconfirmed_successor()? {
            self.report(plan, GapReason::UnusualName);
            return Ok(());
        }
        let first = match self.newest_match() {
            Some(found) => Some(found.seen).filter(|_| is_guessed),
            None if self.newest.is_some() => rotated.first().copied(),
            // A lone `app.log.gz` is no sign of any other generation.
            None => rotated
                .iter()
                .copied()
                .find(|seen| seen.name.has_stamp())
                .filter(|first| !self.was_begun_while_watched(first)),
        };
        if let Some(first) = first.filter(|_| !is_reported)
            && !self.is_nothing_deleted(first, plan)?
        {
            self.report(plan, GapReason::MayHaveAgedOut);
        }
        Ok(())
    }

    /// A rotated file that has lines to read, and is known only by a header, may have been taken for a later one.
    fn flag_unread_older_files(&self, plan: &mut Plan) {
        if self.newest_match().is_some_and(|found| found.is_certain) {
            return;
        }
        let matched = self.matches.iter().enumerate().filter_map(|(at, found)| Some((at, (*found)?)));
        for (at, found) in matched.take_while(|(_, found)| !found.is_certain) {
            let known = &self.known[at];
            let has_more = !known.is_drained() || known.is_all_of(found.seen) == Ok(false);
            if Some(at) != self.newest && known.life().is_followed() && !known.is_open && has_more {
                plan.dispositions[at].loss.get_or_insert(GapReason::MayHaveAgedOut);
            }
        }
    }

    /// An agent that watched would have told of a generation before it, although it had no time to tell of this one.
    fn was_begun_while_watched(&self, seen: &Seen) -> bool {
        let times_ns = [seen.stat().born_ns, seen.stat().modified_ns];
        times_ns.iter().any(|time_ns| (1..=self.situation.watched_until_ns).contains(time_ns))
    }

    /// The files among `additions` that stand for a generation.
    fn arrivals(&self, additions: &[Addition]) -> Vec<&'a Seen> {
        let seen = |addition: &Addition| match *addition {
            Addition::Ignore(_, Ignored::Earlier) | Addition::Gap(_) => None,
            Addition::Read(seen) | Addition::Ignore(seen, _) => Some(&self.situation.seen[seen]),
        };
        additions.iter().filter_map(seen).collect()
    }

    /// How many files have been made since the newest known one was seen, and pass for copies of what it has become.
    fn new_copies_before_newest(&self, plan: &Plan) -> usize {
        let is_new_copy = |addition: &&Addition| {
            let Addition::Ignore(seen, Ignored::Copy) = **addition else { return false };
            self.newest.is_some_and(|at| {
                self.situation.seen[seen].stat().modified_ns > self.known[at].print.modified_ns
            })
        };
        plan.additions[..plan.earlier].iter().filter(is_new_copy).count()
    }

    /// Whether a copy that was made of the newest known file has gone since.
    fn has_lost_a_copy(&self) -> bool {
        let last_copy = self.known.iter().rposition(|known| self.is_copy_of_newest(known));
        last_copy.is_some_and(|at| !self.copy_records.contains(&Some(at)))
    }

    /// A doubt about the newest known file itself goes with its mark, or a crash could keep the one and lose the other.
    fn report(&self, plan: &mut Plan, loss: GapReason) {
        let is_there =
            |at: &usize| !matches!(plan.dispositions[*at].outcome, Outcome::Unchanged | Outcome::Forgotten);
        match self.newest.filter(is_there).filter(|&at| self.known[at].print.loss.is_none()) {
            Some(at) if !loss.comes_first() || self.newest_match().is_some() => {
                plan.dispositions[at].loss = Some(loss)
            }
            _ => plan.additions.insert(plan.earlier, Addition::Gap(loss)),
        }
    }

    /// The file at the stream's path starts with all that was known. If that is only a header, it may be a new one.
    fn flag_the_current_file(&self, plan: &mut Plan) -> Result<(), Need> {
        let Some((at, found)) = self.newest.zip(self.newest_match()).filter(|(_, found)| !found.is_certain)
        else {
            return Ok(());
        };
        let known = &self.known[at];
        if self.may_have_copy_elsewhere(known, found.seen)? {
            self.report(plan, GapReason::CopyElsewhere);
            return Ok(());
        }
        if known.inode(found.seen.stat()) == Inode::Other && !known.is_open {
            self.report(plan, GapReason::MayBeReplaced);
            return Ok(());
        }
        // Rotated files that hold nothing new are all that shows of a rotation then.
        let mut signs = self.arrivals(&plan.additions);
        signs.retain(|seen| self.copy_records[seen.index].is_none());
        let copies = signs.len();
        signs.extend(
            self.matches
                .iter()
                .flatten()
                .filter(|found| !found.is_certain && !found.seen.is_own())
                .map(|found| found.seen),
        );
        let rotations = self.situation.rotations;
        let are_all_there = rotations.is_copied_complete
            && rotations.copied == copies
            && copies > 0
            && !self.has_lost_a_copy();
        let may_have_aged_out = match signs.first() {
            Some(first) => !are_all_there && !self.is_nothing_deleted(first, plan)?,
            // Only a later rotation ages a copy out.
            None => self.has_lost_a_copy() && !known.print.is_unchanged(found.seen.stat()),
        };
        if may_have_aged_out {
            self.report(plan, GapReason::MayHaveAgedOut);
        }
        Ok(())
    }

    /// Whether there is proof that no generation between the known ones and `first` has been deleted.
    fn is_nothing_deleted(&self, first: &Seen, plan: &Plan) -> Result<bool, Need> {
        // Each known file of that shape, oldest first: `None` if it is gone, or else whether it is surely the same.
        let mut older_files = Vec::new();
        for (at, known) in self.known.iter().enumerate().filter(|(at, _)| Some(*at) != self.newest) {
            let found = match known.life() {
                Life::Gone => continue,

                Life::Ignored(Ignored::Copy) => {
                    let seen = self.copy_records.iter().position(|record| *record == Some(at));
                    seen.map(|seen| &self.situation.seen[seen]).map(|seen| {
                        (seen, known.inode(seen.stat()) == Inode::Same || known.has_time_of(seen))
                    })
                }
                _ => self.matches[at].map(|found| (found.seen, found.is_certain)),
            };
            let shape = found.map_or_else(|| self.name_of(known).shape, |(seen, _)| seen.name.shape.clone());
            // Copies and empty files are known by little, and are easily lost sight of when they are compressed.
            let is_lost_from_sight =
                found.is_none() && (known.life() == Life::Ignored(Ignored::Copy) || known.print.is_blank());
            if (shape == first.name.shape || names::is_temporary(&name_of(first.path())))
                && !is_lost_from_sight
            {
                older_files.push(found.map(|(_, is_certain)| is_certain));
            }
        }
        if !older_files.is_empty() {
            // One that is older than a deleted file is left over from earlier settings, and proves nothing.
            return Ok(older_files.into_iter().rev().map_while(|found| found).any(|is_certain| is_certain));
        }
        // A file that was rotated before collection began may have been found only now.
        let is_earlier = |addition: &Addition| {
            let Addition::Ignore(seen, Ignored::Earlier) = *addition else { return false };
            let seen = &self.situation.seen[seen];
            seen.name.shape == first.name.shape
                && self.newest.is_some_and(|at| !self.known[at].is_no_newer_than(seen))
        };
        if plan.additions.iter().any(is_earlier) {
            return Ok(true);
        }
        // `copytruncate` deletes after it has copied, and that would have left its time on the folder.
        let last = self.files.iter().rfind(|seen| seen.name.shape == first.name.shape && !seen.is_own());
        let is_untouched =
            |last: &&&Seen| !last.has_compressed_name() && last.folder_modified_ns < last.stat().changed_ns;
        match last.filter(is_untouched).filter(|_| {
            self.keeps_its_inode()
                && plan.dispositions.iter().all(|disposition| {
                    !matches!(
                        disposition.outcome,
                        Outcome::Gone | Outcome::Forgotten | Outcome::Held { copy: None, .. }
                    )
                })
        }) {
            Some(last) if self.age_ms(last.stat().changed_ns) < WRITING_MS => Err(Need::Stillness),
            last => Ok(last.is_some()),
        }
    }

    fn name_of(&self, known: &Known) -> RotatedName {
        RotatedName::new(Path::new(&known.print.place), self.situation.log)
    }

    /// Puts a notice wherever a number is missing after the newest known file.
    fn check_numbers(&self, plan: &mut Plan, rotated: &[&Seen]) -> Result<(), Need> {
        let start = self.newest_match().map(|found| found.seen).or(rotated.first().copied());
        let Some(start) = start else { return Ok(()) };
        let is_sibling = |seen: &&Seen| {
            !seen.is_own() && seen.name.shape == start.name.shape && self.roles[seen.index] != Role::Duplicate
        };
        let siblings = Vec::from_iter(self.files.iter().copied().filter(is_sibling));
        let later = &siblings[siblings.partition_point(|seen| self.position(seen) < self.position(start))..];
        let numbers = BTreeSet::from_iter(siblings.iter().filter_map(|seen| seen.name.counter()));
        // Numbers that wrap around skip some that are there.
        let hole_in = |pair: &[&Seen]| {
            if shape::skipped_numbers(&pair[0].name, &pair[1].name).any(|number| !numbers.contains(&number)) {
                return Some(GapReason::MissingNumber);
            }
            self.is_successor_overwritten(pair[0], pair[1], &siblings).then_some(GapReason::CompressionBegun)
        };
        let mut after_holes = Vec::from_iter(
            later.windows(2).filter_map(|pair| Some((self.position(pair[1]), hole_in(pair)?))),
        );
        if self.is_newest_number_missing(&siblings) {
            after_holes
                .extend(siblings.last().map(|last| (self.position(last) + 1, GapReason::MissingNumber)));
        }
        if !after_holes.is_empty()
            && siblings.iter().any(|seen| self.age_ms(seen.stat().changed_ns) < SHIFT_MS)
        {
            return Err(Need::Stillness);
        }
        for (position, loss) in after_holes {
            let is_after = |addition: &Addition| match *addition {
                Addition::Read(seen) | Addition::Ignore(seen, _) => self.positions[seen] >= position,
                Addition::Gap(_) => false,
            };
            let at = plan.additions.iter().position(is_after).unwrap_or(plan.additions.len());
            plan.additions.insert(at.max(plan.earlier), Addition::Gap(loss));
        }
        Ok(())
    }

    /// `app.log.2` is plain, and `app.log.1` is there only compressed. Once `compress` is turned on, logrotate no longer
    /// moves a plain `app.log.1` out of the way.
    fn is_successor_overwritten(&self, older: &Seen, next: &Seen, siblings: &[&Seen]) -> bool {
        let Some(number) = older.name.counter().and_then(|number| number.checked_sub(1)) else {
            return false;
        };
        let successors = Vec::from_iter(siblings.iter().filter(|seen| {
            seen.name.counter() == Some(number) && self.position(seen) > self.position(older)
        }));
        !older.has_compressed_name()
            && next.facts.compression.is_some()
            && !successors.is_empty()
            && successors.iter().all(|seen| seen.has_compressed_name())
    }

    /// `app.log.2` is there and `app.log.1` is not. That is as it should be with logrotate's `start 2`.
    fn is_newest_number_missing(&self, siblings: &[&Seen]) -> bool {
        let Some((last, older)) = siblings.split_last() else { return false };
        let Some(lowest) = shape::lowest_shifted_number(&last.name, older.last().map(|seen| &seen.name))
        else {
            return false;
        };
        let names =
            self.known.iter().filter(|known| known.life() != Life::Gone).map(|known| self.name_of(known));
        match names.filter(|name| name.shape == last.name.shape).filter_map(|name| name.counter()).min() {
            Some(usual) => lowest > usual,
            // At a first rotation, only the folder's time shows that more has happened than that.
            None => {
                let made_ns = self.own.map_or(0, |own| match own.stat().born_ns {
                    0 => own.stat().changed_ns,
                    born_ns => born_ns,
                });
                let rotated_ns = siblings.iter().map(|seen| seen.stat().changed_ns).fold(made_ns, u64::max);
                // A rotation that compresses or copies ends by deleting the source.
                let is_direct = self.keeps_its_inode()
                    || self
                        .newest
                        .zip(self.newest_match())
                        .is_some_and(|(at, found)| self.known[at].inode(found.seen.stat()) != Inode::Other);
                let slack_ms = if is_direct && !last.has_compressed_name() { 1 } else { WRITING_MS };
                lowest > 1 && last.folder_modified_ns > rotated_ns + slack_ms * 1_000_000
            }
        }
    }
}
