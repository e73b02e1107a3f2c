//! Telling generations from copies.
//!
//! `app.log.1` may hold just the first lines of `app.log`. Then it is being copied for `copytruncate`, or is a
//! backup, and must not be read. Or else the program wrote only its header before that rotation, and it must.

use super::{Need, Planner};
use crate::files::fingerprint::Sample;
use crate::files::identity::{HEADER_BYTES_MAX, Inode};
use crate::files::names::{self, name_of};
use crate::files::seen::{Answer, Seen, all};

/// A file is compared with this many on either side of it.
const NEIGHBOURS: usize = 8;
/// A file that was written within this time may still be being copied or compressed.
pub const WRITING_MS: u64 = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Generation,
    /// The compressed form of a file that is still there, or the like. It is left alone until its source goes.
    Duplicate,
    /// It holds the start of a later file.
    Copy {
        /// It may as well be a generation.
        is_doubtful: bool,
    },
    /// It passes for a generation, unless it is still being copied.
    Unfinished,
}

impl<'a> Planner<'a> {
    pub(super) fn set_copies_aside(&mut self) -> Result<(), Need> {
        // Each step leaves out what the steps before it have set aside.
        let judges = [Planner::judge_by_name, Planner::judge_by_source, Planner::judge_by_successors];
        for (step, judge) in judges.into_iter().enumerate() {
            // A name and a source weigh more than an inode number that may have been used again.
            let is_number_enough = step > 0;
            let is_open = |seen: &&Seen| {
                let is_renamed = self.known.iter().any(|known| match known.inode(seen.stat()) {
                    Inode::Same => known.was_current() || known.is_open,
                    Inode::SameNumber => {
                        is_number_enough && known.was_current() && !seen.has_compressed_name()
                    }
                    Inode::Other => false,
                });
                self.roles[seen.index] == Role::Generation
                    && !seen.is_own()
                    && !is_renamed
                    && !self.is_matched(seen)
            };
            let open = Vec::from_iter(self.files.iter().copied().filter(is_open));
            let roles = all(open.iter().map(|seen| judge(self, seen)))?;
            open.iter().zip(roles).for_each(|(seen, role)| self.roles[seen.index] = role);
        }
        if self.roles.contains(&Role::Unfinished) { Err(Need::Stillness) } else { Ok(()) }
    }

    /// `app.log.1.gz` beside `app.log.1`, and `app.log.1` beside `app.log.tmp`.
    fn judge_by_name(&self, seen: &Seen) -> Answer<Role> {
        let is_unfinished = seen.has_compressed_name() && seen.head()?.is_none();
        for source in
            self.files.iter().filter(|source| !source.has_compressed_name() && source.index != seen.index)
        {
            let source_name = name_of(source.path());
            let is_compressed_from = seen.is_compressed_name_of(source);
            let is_copied_from = names::is_temporary(&source_name)
                && names::plain(&source_name) == self.situation.log
                && !seen.has_compressed_name()
                && seen.stat().modified_ns >= source.stat().changed_ns;
            if (is_compressed_from && is_unfinished)
                || ((is_compressed_from || is_copied_from) && seen.is_start_of(source)?)
            {
                return Ok(Role::Duplicate);
            }
        }
        Ok(Role::Generation)
    }

    /// A copy of a rotated file under another kind of name, or the draft of a file that will replace the current one.
    fn judge_by_source(&self, seen: &Seen) -> Answer<Role> {
        if seen.is_empty()? {
            return Ok(Role::Generation);
        }
        // A truncation would have touched the current file after the copy was made.
        if let Some(own) = self.own.filter(|own| {
            self.keeps_its_inode()
                && !seen.has_compressed_name()
                && own.stat().modified_ns <= seen.stat().modified_ns
        }) && !own.is_empty()?
            && own.is_start_of(seen)?
            && !seen.is_start_of(own)?
        {
            if own.stat().modified_ns < seen.stat().modified_ns {
                return Ok(Role::Duplicate);
            }
            // Within one tick of the clock, the current file may have grown since it was looked at.
            if self.age_ms(seen.stat().modified_ns) < WRITING_MS {
                return Ok(Role::Unfinished);
            }
        }
        let holders = self.holders(seen)?;
        let is_source = |other: &&&Seen| {
            !other.is_own() && (self.position(other) < self.position(seen) || self.is_matched(other))
        };
        let sources = Vec::from_iter(holders.iter().filter(is_source));
        let is_duplicate = !sources.is_empty()
            && (!is_small(seen)?
                || (sources.iter().all(|source| source.name.shape != seen.name.shape)
                    && !self.is_header(seen, &holders)?));
        Ok(if is_duplicate { Role::Duplicate } else { Role::Generation })
    }

    fn judge_by_successors(&self, seen: &Seen) -> Answer<Role> {
        let is_recorded = self.copy_records[seen.index].is_some();
        if is_recorded && seen.is_empty()? {
            return Ok(Role::Copy { is_doubtful: false });
        }
        let holders = self.holders(seen)?;
        if !holders.iter().any(|other| self.position(other) > self.position(seen)) {
            return Ok(Role::Generation);
        }
        if !is_small(seen)? {
            return Ok(Role::Copy { is_doubtful: false });
        }
        // A backup is not named like the rotated file that has its lines.
        let is_rotated = |other: &&&Seen| !other.is_own() && !names::is_temporary(&name_of(other.path()));
        let shapes = Vec::from_iter(holders.iter().filter(is_rotated).map(|other| &other.name.shape));
        if !shapes.is_empty()
            && !shapes.contains(&&seen.name.shape)
            && !names::is_temporary(&name_of(seen.path()))
            && !seen.is_empty()?
            && !self.is_header(seen, &holders)?
        {
            return Ok(Role::Copy { is_doubtful: false });
        }
        // Its last write came before the current file was made.
        if !is_recorded && self.own.is_some_and(|own| seen.stat().modified_ns <= own.stat().born_ns) {
            return Ok(Role::Generation);
        }
        let is_renaming = !is_recorded && self.has_new_inode();
        let is_empty = seen.is_empty()?;
        let is_header = !is_empty && self.is_header(seen, &holders)?;
        let is_later = |other: &&Seen| {
            !other.is_own()
                && self.roles[other.index] != Role::Duplicate
                && self.position(other) > self.position(seen)
        };
        let own = holders.iter().find(|other| other.is_own());
        let Some(own) = own.filter(|_| !self.files.iter().any(is_later)) else {
            let is_generation = is_empty || is_header || is_renaming;
            return Ok(if is_generation {
                Role::Generation
            } else {
                Role::Copy { is_doubtful: own.is_none() && !is_recorded }
            });
        };
        if is_empty && is_renaming {
            return Ok(Role::Generation);
        }
        // It is where a copy of the current file would be. If it is none, that file has been written again since.
        let is_whole = own.is_start_of(seen)?;
        let is_rewritten = match is_whole {
            true => {
                !is_empty
                    && (own.stat().modified_ns > seen.stat().modified_ns
                        || (is_header && is_renaming && !seen.has_original_time()))
            }
            false => {
                // `renamecopy` makes its copy after the new file has been begun.
                let is_copy_time = is_renaming || !seen.has_original_time();
                is_header && (own.stat().modified_ns >= seen.stat().modified_ns || is_copy_time)
            }
        };
        Ok(match is_rewritten {
            true if self.age_ms(seen.stat().modified_ns) < WRITING_MS => Role::Unfinished,
            true => Role::Generation,
            false => Role::Copy { is_doubtful: is_renaming },
        })
    }

    /// Whether the stream's path has lost the file that it had, which shows that the log is rotated by renaming.
    fn has_new_inode(&self) -> bool {
        let Some(newest) = self.newest_known() else { return false };
        let is_made_since =
            |own: &Seen| self.situation.rotations.created > 0 || own.stat().born_ns > newest.print.born_ns;
        !self.keeps_its_inode() && (newest.was_current() || self.own.is_none_or(is_made_since))
    }

    /// The files near `seen` in age that start with all of it.
    fn holders(&self, seen: &Seen) -> Answer<Vec<&'a Seen>> {
        let at = self.files.partition_point(|other| self.position(other) < self.position(seen));
        let near = &self.files[at.saturating_sub(NEIGHBOURS)..self.files.len().min(at + NEIGHBOURS + 1)];
        let near = near.iter().copied().filter(|other| !other.is_own()).chain(self.own);
        let others =
            near.filter(|other| other.index != seen.index && self.roles[other.index] != Role::Duplicate);
        let holds = |other: &'a Seen| {
            // A known file need not be opened to see that it starts otherwise.
            let known = self
                .matches
                .iter()
                .position(|found| found.is_some_and(|found| found.seen.index == other.index));
            let first_line = known.map(|at| self.known[at].print.first_line).unwrap_or_default();
            let may_hold = seen.head()?.is_some_and(|head| {
                head.bytes.is_empty()
                    || head.bytes.len() < first_line.len as usize
                    || first_line.begins(&head.bytes)
            });
            Ok((may_hold && (seen.is_empty()? || seen.is_start_of(other)?)).then_some(other))
        };
        Ok(all(others.map(holds))?.into_iter().flatten().collect())
    }

    /// Whether all of `seen` is what generations are known to start with: it is the first line of an earlier generation,
    /// an older one of its `holders` goes on after it, or two of them go on differently.
    fn is_header(&self, seen: &Seen, holders: &[&Seen]) -> Answer<bool> {
        let text = seen.head()?.map(|head| Sample::of(&head.bytes));
        let earlier = self
            .known
            .iter()
            .enumerate()
            .filter(|(at, known)| Some(*at) != self.newest && !known.life().is_ignored());
        if earlier.into_iter().any(|(_, known)| Some(known.print.first_line) == text) {
            return Ok(true);
        }
        // A copy has no less than the copies before it.
        let older = holders.iter().filter(|other| {
            self.position(other) < self.position(seen) && other.name.shape == seen.name.shape
        });
        if all(older.map(|other| other.is_start_of(seen)))?.contains(&false) {
            return Ok(true);
        }
        let pairs = holders
            .iter()
            .enumerate()
            .flat_map(|(at, one)| holders[..at].iter().map(move |other| (one, other)));
        let differ = pairs
            .map(|(one, other)| Ok(all([one.is_start_of(other), other.is_start_of(one)])? == [false, false]));
        Ok(all(differ)?.contains(&true))
    }
}

fn is_small(seen: &Seen) -> Answer<bool> {
    let limit = seen.head()?.map_or(0, |head| head.start) + HEADER_BYTES_MAX;
    Ok(seen.len_up_to(limit + 1)? <= limit)
}
