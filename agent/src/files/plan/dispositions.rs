//! What becomes of each known file, and whether lines of it are lost.

use std::path::Path;

use super::matching::Match;
use super::{Addition, Disposition, Need, Outcome, Plan, Planner};
use crate::files::fingerprint::{Point, Sample, TAIL_BYTES};
use crate::files::identity::{Comparison, Inode, Known};
use crate::files::life::{GapReason, Ignored, Life};
use crate::files::names;
use crate::files::seen::{Answer, Seen, Start, all};

/// A file that has vanished, with nothing in its place, is given this long to come back before it is a gap.
const VANISHED_WAIT_MS: u64 = 10_000;
/// A stream that was checked within this time has been followed without a break.
pub const ATTENDED_MS: u64 = 7000;
/// A file that is overwritten after this much quiet was finished. If its name is that of a day, less will do.
const FINISHED_MS: u64 = 60_000;
const PERIOD_FINISHED_MS: u64 = 5000;
/// `copytruncate` truncates within this time of making its copy.
const TRUNCATION_MS: u64 = 60_000;

impl Planner<'_> {
    pub(super) fn decide_dispositions(&self, plan: &mut Plan) -> Result<(), Need> {
        let is_replaced =
            self.own.is_some() || plan.additions.iter().any(|new| matches!(new, Addition::Read(_)));
        let disposition = |(at, known): (usize, &Known)| match self.matches[at] {
            _ if known.life() == Life::Ignored(Ignored::Copy) => Ok(self.fate_of_copy(at, plan)),
            Some(found) => self.fate_of_found(known, found),
            None => Ok(self.fate_of_lost(at, is_replaced)),
        };
        plan.dispositions = all(self.known.iter().enumerate().map(disposition))?;

        let needs_second_look = |at: &usize| {
            let known = &self.known[*at];
            let disposition = &plan.dispositions[*at];
            let has_no_copy = matches!(disposition.outcome, Outcome::Held { copy: None, .. })
                && (self.own.is_some() || self.situation.rotations.created > 0);
            let is_given_up =
                (disposition.outcome == Outcome::Gone || has_no_copy) && self.matches[*at].is_none();
            is_given_up && known.sought_ms.is_none() && (known.was_current() || disposition.loss.is_some())
        };
        let unsure = Vec::from_iter((0..self.known.len()).filter(needs_second_look));
        if !unsure.is_empty() {
            return Err(Need::SecondLook(unsure));
        }
        // A file that cannot be read under its new name is remembered, so that it is not reported a second time.
        for (found, disposition) in self.matches.iter().zip(&plan.dispositions) {
            if let Some(found) = found.filter(|_| disposition.outcome == Outcome::Gone)
                && let Some((why, _)) = found.seen.obstacle()
            {
                plan.additions.insert(0, Addition::Ignore(found.seen.index, why));
                plan.earlier += 1;
            }
        }
        Ok(())
    }

    /// The record of a copy ends when its file is read after all, or turns out to be a log of its own.
    fn fate_of_copy(&self, at: usize, plan: &Plan) -> Disposition {
        let is_read = |seen: usize| {
            self.is_matched(&self.situation.seen[seen])
                || plan.additions.iter().any(|new| matches!(new, Addition::Read(read) if *read == seen))
        };
        let outcome = match self.copy_records.iter().position(|record| *record == Some(at)) {
            Some(seen) if plan.taken.contains(&seen) && !is_read(seen) => {
                Outcome::Found { seen, short_end: None, is_exhausted: false }
            }
            _ => Outcome::Forgotten,
        };
        Disposition { outcome, loss: None }
    }

    fn fate_of_found(&self, known: &Known, Match { seen, comparison, .. }: Match<'_>) -> Answer<Disposition> {
        let is_itself = known.inode(seen.stat()) != Inode::Other;
        if known.is_open && !is_itself && !seen.is_own() && self.is_unlinked(known) {
            return Ok(Disposition {
                outcome: Outcome::Held { copy: Some(seen.index), is_rotated: true },
                loss: None,
            });
        }
        if !is_itself && let Some((_, loss)) = seen.obstacle() {
            let is_lost = !known.life().is_ignored() && (known.was_current() || !known.is_drained());
            return Ok(Disposition { outcome: Outcome::Gone, loss: is_lost.then_some(loss) });
        }
        // A copy shows that it was rotated, and so that its program has been told to move on.
        let had_writer = known.print.may_grow && !known.print.has_unknown_writers;
        let was_let_go = known.life() == Life::Unlinked && had_writer && !is_itself;
        let mut loss = was_let_go.then_some(GapReason::StillInUse);
        let mut short_end = None;
        let mut is_exhausted = false;
        if comparison == Comparison::Prefix {
            let offset = seen.len_up_to(known.offset)?;
            let len = offset.min(TAIL_BYTES as u64);
            let tail = Sample::of(seen.bytes(offset - len, len as usize)?);
            short_end = Some(Point { offset, tail });
            // The program wrote on after the copy was made. Only an agent that was there has seen how far.
            let is_recent =
                known.print.modified_ns.abs_diff(seen.stat().modified_ns) / 1_000_000 < TRUNCATION_MS;
            if seen.facts.is_damaged {
                loss = Some(GapReason::Damaged);
            } else if known.was_current() && !(is_recent && self.is_attended()) {
                loss = Some(GapReason::CopyEndsEarly);
            }
        } else if comparison == Comparison::Same
            && seen.facts.compression.is_some()
            && !known.life().is_ignored()
        {
            is_exhausted = known.is_drained() && known.is_all_of(seen)? && !seen.facts.is_damaged;
        }
        Ok(Disposition { outcome: Outcome::Found { seen: seen.index, short_end, is_exhausted }, loss })
    }

    fn fate_of_lost(&self, at: usize, is_replaced: bool) -> Disposition {
        let known = &self.known[at];
        let silently = |outcome| Disposition { outcome, loss: None };
        let under_its_inode =
            self.situation.seen.iter().find(|seen| known.inode(seen.stat()) != Inode::Other);
        let is_no_text = under_its_inode.is_some_and(|seen| {
            matches!(seen.facts.start, Some(Start::NotText(_))) || seen.obstacle().is_some()
        });
        // It was empty or unreadable, and has turned out to be what became of another known file, which reads on in it.
        let is_taken_over = !known.was_current()
            && under_its_inode.is_some_and(|seen| {
                let is_it = known.inode(seen.stat()) == Inode::Same || known.has_time_of(seen);
                is_it && self.is_matched(seen)
            });
        match known.life() {
            Life::Gone => return silently(Outcome::Unchanged),
            // With all its folder, it may only be out of sight for a moment.
            Life::Ignored(_) if self.files.is_empty() => return silently(Outcome::Unchanged),
            Life::Ignored(_) => return silently(Outcome::Forgotten),
            _ if known.print.is_blank() && (is_no_text || is_taken_over) => {
                return silently(Outcome::Forgotten);
            }
            _ if known.is_open && self.is_unlinked(known) => {
                let is_rotated = self.files.iter().any(|seen| !seen.is_own() && !seen.is_stranger());
                return silently(Outcome::Held { copy: None, is_rotated });
            }
            _ => {}
        }
        let is_truncated =
            under_its_inode.is_some_and(|seen| seen.is_own() || known.inode(seen.stat()) == Inode::Same);
        // A program goes on writing to a renamed file until it begins the next. An old agent's mark does not
        // say whether its file was renamed or deleted.
        let is_last_begun = self.newest == Some(at)
            && known.life() == Life::Rotated
            && !known.print.is_compressed
            && !self.situation.is_upgrade;
        let is_finished = !(known.was_current() || is_last_begun)
            || known.print.is_retired
            || (is_truncated && self.was_long_quiet(known));
        let loss = match () {
            () if known.print.may_grow => GapReason::StillInUse,
            () if is_finished && known.is_drained() => return silently(Outcome::Gone),
            () if self.newest == Some(at) && self.has_rotation_elsewhere(known) => GapReason::CopyElsewhere,
            () if is_truncated => GapReason::Truncated,
            () => GapReason::NotFound,
        };
        let is_hurried = self.situation.is_hurried && !known.print.has_returned;
        let may_come_back = !is_replaced && !is_hurried && known.sought_ms.unwrap_or(0) < VANISHED_WAIT_MS;
        match self.awaits_unreadable(known) || (may_come_back && known.was_current()) {
            true => silently(Outcome::Missing),
            false => Disposition { outcome: Outcome::Gone, loss: Some(loss) },
        }
    }

    /// Whether a file that was not found may be one of those that cannot be read.
    fn awaits_unreadable(&self, known: &Known) -> bool {
        let may_be_it = |seen: &&Seen| {
            matches!(seen.facts.start, Some(Start::Unreadable))
                && !seen.is_own()
                && known.is_no_newer_than(seen)
        };
        known.was_current() && !known.is_open && self.files.iter().any(may_be_it)
    }

    /// Whether an open file is under none of the names that were seen.
    fn is_unlinked(&self, known: &Known) -> bool {
        !self.situation.seen.iter().any(|seen| seen.stat().key == known.print.key)
    }

    pub(super) fn is_attended(&self) -> bool {
        self.situation.followed_since_ns.is_some() && self.situation.unchecked_ms <= ATTENDED_MS
    }

    fn was_long_quiet(&self, known: &Known) -> bool {
        let names_a_period = names::names_a_period(Path::new(&known.print.place));
        let quiet_ms = self.situation.now.wall_ms.saturating_sub(known.print.modified_ns / 1_000_000);
        self.is_attended() && quiet_ms >= if names_a_period { PERIOD_FINISHED_MS } else { FINISHED_MS }
    }
}
