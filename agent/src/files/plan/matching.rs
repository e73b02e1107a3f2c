//! Which seen file is which known one.

use std::cmp::{Ordering, Reverse};

use super::Planner;
use super::copies::Role;
use crate::disk::HEAD_BYTES;
use crate::files::identity::{Comparison, Inode, Known, starts_with_an_event};
use crate::files::life::{Ignored, Life};
use crate::files::names;
use crate::files::seen::{Answer, Seen, Start, all};

/// A known file is compared with this many other generations, to see whether they start alike.
const OTHERS_MAX: usize = 4;

#[derive(Clone, Copy, Debug)]
pub struct Match<'a> {
    pub seen: &'a Seen,
    /// [`Comparison::CannotTell`] if it cannot be read, and is taken on trust.
    pub comparison: Comparison,
    /// It cannot be a later generation that starts alike.
    pub is_certain: bool,
}

/// What speaks for a pair, strongest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Evidence {
    /// The file that was being written has been renamed.
    Renamed,
    Content,
    /// The seen file is a copy that was made before the last known lines were written.
    Prefix,
    /// A rotated file has changed, of which only a header is known. Its place among the others must speak for it.
    Order,
    /// The seen file passes for a copy of the current one, but the known file is nowhere else.
    LastResort,
    /// Only its time fits: it is compressed, and gives no text.
    Time,
}

/// Between pairs with the same evidence, and as many known bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Preference {
    SameInode,
    SameTime,
    Rotated,
    /// If any rotated file fits, there has been a rotation.
    Own,
}

struct Pair<'a> {
    known: usize,
    evidence: Evidence,
    preference: Preference,
    found: Match<'a>,
}

impl<'a> Planner<'a> {
    /// Settles the files that are as they were, and rotated ones that have only been compressed or moved.
    pub(super) fn match_unchanged(&mut self) -> Answer<()> {
        for find in [Planner::by_inode_and_time, Planner::by_time_and_content, Planner::as_growing_copy] {
            let mut open =
                Vec::from_iter((0..self.known.len()).rev().filter(|&at| self.matches[at].is_none()));
            open.sort_by_key(|&at| self.known[at].life() == Life::Gone);
            let candidates = all(open.iter().map(|&at| find(self, &self.known[at])))?;
            for (at, candidates) in open.into_iter().zip(candidates) {
                let Some(found) = candidates.into_iter().find(|found| !self.is_matched(found.seen)) else {
                    continue;
                };
                if self.known[at].life() != Life::Ignored(Ignored::Copy) {
                    self.matches[at] = Some(found);
                } else if !self.copy_records.contains(&Some(at)) {
                    // A copy is not claimed, since it is needed if its original is truncated.
                    self.copy_records[found.seen.index].get_or_insert(at);
                }
            }
        }
        Ok(())
    }

    fn by_inode_and_time(&self, known: &Known) -> Answer<Vec<Match<'a>>> {
        let mut found = Vec::new();
        for &seen in &self.files {
            let is_unchanged = known.print.is_unchanged(seen.stat());
            if known.print.is_copied_to(seen.stat()) && !seen.is_own() {
                // While it is held, its copy is not read and need not be compared again.
                let comparison = if known.is_open { Comparison::Same } else { known.compare(seen)? };
                found.extend((comparison != Comparison::Different).then_some(Match {
                    seen,
                    comparison,
                    is_certain: true,
                }));
                continue;
            }
            if !is_unchanged || is_promoted(known, seen) {
                continue;
            }
            let is_trusted = !known.was_current() && !known.is_suspect;
            let comparison = if is_trusted { Comparison::Same } else { known.compare(seen)? };
            if matches!(comparison, Comparison::Same | Comparison::CannotTell) {
                found.push(Match { seen, comparison, is_certain: true });
            }
        }
        Ok(found)
    }

    /// A copy of the current file may have been seen while it was being made, or before it was compressed.
    fn as_growing_copy(&self, known: &Known) -> Answer<Vec<Match<'a>>> {
        let rotations = self.situation.rotations;
        let is_same_file = |seen: &Seen| match known.inode(seen.stat()) {
            Inode::Same => true,
            Inode::SameNumber if rotations.is_copied_complete && rotations.copied == 0 => {
                *seen.path() == *known.print.place && !seen.has_compressed_name()
            }
            _ => known.has_dated_name_of(seen),
        };
        let mut found = Vec::new();
        for &seen in self.files.iter().filter(|_| self.is_copy_of_newest(known)) {
            let is_compressed_form = seen.has_compressed_name() && known.has_plain_name_of(seen);
            if !(is_same_file(seen) || is_compressed_form) || is_promoted(known, seen) {
                continue;
            }
            let comparison = known.compare(seen)?;
            let is_it = match is_same_file(seen) {
                true => matches!(comparison, Comparison::Same | Comparison::CannotTell),
                false => comparison == Comparison::Same && known.is_distinctive(seen, &self.others(seen))?,
            };
            if is_it {
                found.push(Match { seen, comparison, is_certain: true });
            }
        }
        Ok(found)
    }

    /// Whether `known` records a copy that was made of the newest known file.
    pub(super) fn is_copy_of_newest(&self, known: &Known) -> bool {
        known.life() == Life::Ignored(Ignored::Copy)
            && self.keeps_its_inode()
            && self.newest.is_some_and(|newest| known.id > self.known[newest].id)
    }

    fn was_seen_as_copy_of_newest(&self, seen: &Seen) -> bool {
        self.copy_records[seen.index].is_some_and(|copy| self.is_copy_of_newest(&self.known[copy]))
    }

    fn by_time_and_content(&self, known: &Known) -> Answer<Vec<Match<'a>>> {
        // A copy of the current file with its time may be a backup.
        if known.was_current() || self.files.iter().any(|seen| known.inode(seen.stat()) == Inode::Same) {
            return Ok(Vec::new());
        }
        let mut found = Vec::new();
        for &seen in self.files.iter().filter(|seen| seen.stat().modified_ns == known.print.modified_ns) {
            // Empty files are all alike, and many are written in the same instant.
            let is_eligible = !(seen.is_own() || (seen.is_stranger() && known.print.is_blank()));
            // While `app.log.1` is being compressed, it is the file, and `app.log.1.gz` only a duplicate.
            let has_source = self.files.iter().any(|source| {
                seen.is_compressed_name_of(source) && source.stat().modified_ns == seen.stat().modified_ns
            });
            if is_eligible
                && !has_source
                && known.compare(seen)? == Comparison::Same
                && (!known.is_drained() || known.is_all_of(seen)?)
                && (known.print.is_compressed
                    || !known.is_small()
                    || seen.len_up_to(known.print.size + 1)? == known.print.size)
                && (!seen.is_stranger() || !seen.may_be_another_log || seen.has_compressed_name())
            {
                found.push(Match { seen, comparison: Comparison::Same, is_certain: true });
            }
        }
        Ok(found)
    }

    /// Ranks every pair of a known and a seen file that are both left, and takes the best first.
    pub(super) fn match_the_rest(&mut self) -> Answer<()> {
        let open = (0..self.known.len()).filter(|&at| {
            self.matches[at].is_none() && self.known[at].life() != Life::Ignored(Ignored::Copy)
        });
        let free = Vec::from_iter(self.files.iter().copied().filter(|seen| !self.is_matched(seen)));
        let pairs = all(open
            .flat_map(|at| free.iter().map(move |&seen| (at, seen)))
            .map(|(at, seen)| self.pair(at, seen)))?;
        let mut pairs = Vec::from_iter(pairs.into_iter().flatten());
        pairs.sort_by_key(|pair| {
            let known = &self.known[pair.known];
            let position = self.position(pair.found.seen) as i64;
            // A file is the oldest that has all its bytes, or else the newest that has some.
            let age = if pair.evidence == Evidence::Prefix { -position } else { position };
            // A known header is content too, and is not to be read twice.
            let is_header = pair.evidence == Evidence::Order && !known.print.is_blank();
            (
                if is_header { Evidence::Content } else { pair.evidence },
                known.life() == Life::Gone,
                Reverse(known.known_len()),
                pair.preference,
                pair.known,
                age,
            )
        });
        // A pair that breaks the order of the generations is left out, which may free a file for another.
        let settled = self.matches.clone();
        loop {
            self.take_in_turn(&pairs);
            let taken = self.matches.clone();
            self.drop_matches_out_of_order();
            let Some((at, dropped)) =
                (0..taken.len()).find_map(|at| Some((at, taken[at].filter(|_| self.matches[at].is_none())?)))
            else {
                break;
            };
            pairs.retain(|pair| (pair.known, pair.found.seen.index) != (at, dropped.seen.index));
            self.matches.clone_from(&settled);
        }
        for at in 0..self.known.len() {
            if self.newest == Some(at) || self.known[at].life() == Life::Rotated {
                self.drop_match_that_overtakes(at);
            }
        }
        self.drop_matches_out_of_order();
        Ok(())
    }

    fn take_in_turn(&mut self, pairs: &[Pair<'a>]) {
        for &Pair { known, found, .. } in pairs {
            if self.matches[known].is_none() && !self.is_matched(found.seen) {
                self.matches[known] = Some(found);
            }
        }
    }

    /// A file that is known by a header and a size may fit a later generation, but its own would come first.
    fn drop_match_that_overtakes(&mut self, at: usize) {
        let Some(found) = self.matches[at].filter(|found| !found.is_certain) else { return };
        let known = &self.known[at];
        let position = self.position(found.seen);
        let is_replaced = found.seen.is_own() && !self.keeps_its_inode();
        let is_overtaken = |seen: &&Seen| {
            let is_shorter = known.compare(seen) == Ok(Comparison::Prefix);
            let is_in_its_way = match found.seen.is_own() {
                true if is_replaced => !seen.is_stranger(),
                true => {
                    is_shorter
                        && !seen.is_stranger()
                        && seen.has_original_time()
                        && seen.stat().modified_ns > known.print.modified_ns
                }
                false => seen.name.shape == found.seen.name.shape && (known.unlinked_ns > 0 || is_shorter),
            };
            is_in_its_way
                && self.position(seen) < position
                && self.roles[seen.index] == Role::Generation
                && known.is_no_newer_than(seen)
                && !self.is_matched(seen)
        };
        if self.files.iter().any(is_overtaken) {
            self.matches[at] = None;
        }
    }

    /// Rotation keeps generations in their order, and deletes the oldest first.
    fn drop_matches_out_of_order(&mut self) {
        // What the match of a file must come before, going by the known files after it.
        let mut limit = usize::MAX;
        // The files that the later records of copies stand for.
        let mut later_copies: Vec<&Seen> = Vec::new();
        for (at, (known, found)) in self.known.iter().zip(&mut self.matches).enumerate().rev() {
            found.take_if(|found| {
                let position = self.positions[found.seen.index];
                let is_passed = |copy: &&Seen| {
                    copy.name.shape == found.seen.name.shape && self.positions[copy.index] < position
                };
                !found.is_certain && (position >= limit || later_copies.iter().any(is_passed))
            });
            let copy = self.copy_records.iter().position(|record| *record == Some(at));
            later_copies.extend(copy.map(|seen| &self.situation.seen[seen]));
            limit = match found {
                _ if known.life().is_ignored() || known.life() == Life::Gone => limit,
                Some(found) => limit.min(self.positions[found.seen.index]),
                // It may only have been truncated, or be an empty file that was not kept.
                None if known.print.is_blank() && known.is_drained() && !known.was_current() => limit,
                None if known.was_current()
                    && known.unlinked_ns == 0
                    && self.own.is_some_and(|own| known.inode(own.stat()) == Inode::Same) =>
                {
                    limit
                }
                None => 0,
            };
        }
    }

    fn pair(&self, at: usize, seen: &'a Seen) -> Answer<Option<Pair<'a>>> {
        let known = &self.known[at];
        let inode = if known.has_dated_name_of(seen) { Inode::Same } else { known.inode(seen.stat()) };
        let role = self.roles[seen.index];
        if role == Role::Duplicate
            || is_promoted(known, seen)
            || (seen.is_stranger() && !self.may_be(known, seen)?)
        {
            return Ok(None);
        }
        let comparison = known.compare(seen)?;
        let is_distinctive =
            comparison == Comparison::Same && known.is_distinctive(seen, &self.others(seen))?;
        let is_whole = comparison == Comparison::Same && known.is_all_of(seen)?;

        let evidence = match comparison {
            Comparison::Different => None,
            _ if role != Role::Generation => {
                let has_left = !(known.was_current() && self.keeps_its_inode());
                (is_whole
                    && has_left
                    && evidence_of_later_form(known, seen, false, true) == Some(Evidence::Content))
                .then_some(Evidence::LastResort)
            }
            Comparison::CannotTell if inode != Inode::Other && matches!(seen.start()?, Start::Unreadable) => {
                Some(Evidence::Content)
            }
            Comparison::CannotTell => {
                let is_sealed = seen.obstacle().is_some() && !seen.is_own();
                (is_sealed && known.life() != Life::Gone && known.is_no_newer_than(seen))
                    .then_some(Evidence::Time)
            }
            Comparison::Prefix => self.is_early_copy(known, seen)?.then_some(Evidence::Prefix),
            Comparison::Same if seen.is_own() => {
                self.is_still_current(known, seen)?.then_some(Evidence::Content)
            }
            Comparison::Same
                if inode == Inode::Same && (known.was_current() || known.has_dated_name_of(seen)) =>
            {
                Some(Evidence::Renamed)
            }
            Comparison::Same if inode == Inode::Same => Some(Evidence::Content),
            Comparison::Same => match evidence_of_later_form(known, seen, is_distinctive, is_whole) {
                Some(Evidence::Order) if self.copy_records[seen.index].is_some() => None,
                Some(Evidence::Order) if self.newest == Some(at) || inode == Inode::SameNumber => {
                    Some(Evidence::Content)
                }
                evidence => evidence,
            },
        };
        let has_same_time = is_whole && known.print.modified_ns == seen.stat().modified_ns;
        let preference = match () {
            () if seen.is_own() => Preference::Own,
            () if inode == Inode::Same => Preference::SameInode,
            () if has_same_time => Preference::SameTime,
            () => Preference::Rotated,
        };
        let is_certain = is_distinctive
            || matches!(preference, Preference::SameInode | Preference::SameTime)
            || (known.was_current() && self.was_seen_as_copy_of_newest(seen))
            || comparison == Comparison::Prefix;
        let found = Match { seen, comparison, is_certain };
        Ok(evidence.map(|evidence| Pair { known: at, evidence, preference, found }))
    }

    /// The newest generations but `seen`.
    fn others(&self, seen: &Seen) -> Vec<&'a Seen> {
        let is_other = |other: &&Seen| {
            other.index != seen.index && !other.is_stranger() && self.roles[other.index] == Role::Generation
        };
        self.files.iter().rev().copied().filter(is_other).take(OTHERS_MAX).collect()
    }

    /// Whether `own`, the file at the stream's path, is the known file whose bytes it starts with.
    fn is_still_current(&self, known: &Known, own: &Seen) -> Answer<bool> {
        let print = &known.print;
        if !print.is_compressed && own.facts.len.is_some_and(|len| len < print.size) {
            return Ok(false);
        }
        Ok(match (known.inode(own.stat()), known.life()) {
            (Inode::Same, _) => true,
            (Inode::SameNumber, _) if known.was_current() => true,
            _ if print.is_blank() => false,
            (_, Life::Ignored(_) | Life::Rotated) => false,
            _ if self.newest.is_none_or(|newest| self.known[newest].id != known.id) => false,
            _ if !known.is_small() => true,
            // Its link has been pointed at the next file.
            _ if known.is_open && own.found.real.file_name() != own.path().file_name() => false,
            // A replacement is made before the old file goes. What is made after it is a new file.
            _ if known.is_open => match own.stat().born_ns {
                0 => known.ends_with_an_event(own)?,
                born_ns => born_ns <= known.unlinked_ns && !self.situation.rotations.was_created_in_place,
            },
            (_, Life::Current | Life::Missing) => true,
            _ => known.offset >= HEAD_BYTES as u64 && known.ends_with_an_event(own)?,
        })
    }

    /// Whether `seen`, which ends before the known bytes do, was copied from the known file before they were written.
    fn is_early_copy(&self, known: &Known, seen: &Seen) -> Answer<bool> {
        if seen.is_own() || !(known.was_current() || known.life() == Life::Unlinked) {
            return Ok(false);
        }
        // The next generation may be written to in the same instant as a renamed one.
        let is_earlier = match seen.stat().modified_ns.cmp(&known.print.modified_ns) {
            Ordering::Equal => self.keeps_its_inode(),
            order => order.is_lt(),
        };
        // Without a birth time, a later copy may have the name and the inode of the one that was seen.
        let may_be_later = |record: &Known| {
            record.inode(seen.stat()) == Inode::SameNumber && !record.print.is_unchanged(seen.stat())
        };
        let was_seen = known.was_current()
            && self.was_seen_as_copy_of_newest(seen)
            && self.copy_records[seen.index].is_none_or(|at| !may_be_later(&self.known[at]));
        if is_earlier || seen.facts.is_damaged || was_seen {
            return Ok(true);
        }
        // A compressor may have stamped it. Then its first line must be one that no other generation has.
        let first_line = known.print.first_line;
        let has_line = |file: &Seen| Ok(file.head()?.is_some_and(|head| first_line.begins(&head.bytes)));
        let is_other_known = |other: &&Known| other.id != known.id && !other.life().is_ignored();
        let is_shared = all(self.others(seen).into_iter().map(has_line))?.contains(&true)
            || self.known.iter().filter(is_other_known).any(|other| other.print.first_line == first_line);
        Ok(!seen.has_original_time()
            && self.keeps_its_inode()
            && !is_shared
            && seen.head()?.is_some_and(starts_with_an_event))
    }
}

/// Whether a file that was ignored has come to the stream's path, as cronolog's next file does. It is new then.
fn is_promoted(known: &Known, seen: &Seen) -> bool {
    known.life().is_ignored() && seen.is_own() && *seen.path() != *known.print.place
}

/// What shows that a rotated file with another inode, which starts with the known bytes, is what became of that file.
fn evidence_of_later_form(
    known: &Known,
    seen: &Seen,
    is_distinctive: bool,
    is_whole: bool,
) -> Option<Evidence> {
    // Compression and `renamecopy` make a new file of a finished one. Only some of them keep its time.
    let is_remade_already = names::is_compressed(&known.print.place)
        || (known.life() == Life::Unlinked && known.print.copy_inode == 0);
    let may_be_remade = known.has_time_of(seen)
        || names::is_temporary(&known.print.place)
        || (!seen.has_original_time() && !is_remade_already);
    let may_have_grown = known.print.may_grow && names::is_temporary(&known.print.place);
    let is_content = match known.life() {
        Life::Ignored(_) => is_whole && known.offset > 0 && (is_distinctive || may_be_remade),
        // All of a deleted file is known through its descriptor, and a copy can have no more.
        _ if known.unlinked_ns > 0 && known.is_small() && !is_whole => false,
        _ if is_distinctive => true,
        Life::Gone => false,
        _ if !known.is_no_newer_than(seen) => false,
        _ if known.was_current()
            || (may_be_remade && (is_whole || !known.is_drained() || may_have_grown)) =>
        {
            true
        }
        _ => {
            return Some(Evidence::Order)
                .filter(|_| !known.is_open && !is_remade_already && known.life() == Life::Rotated);
        }
    };
    is_content.then_some(Evidence::Content)
}
