//! The order of the seen files. Names and times suggest one, and known content may overrule it.

use super::Planner;
use super::copies::Role;
use crate::files::names::{self, folder_of, name_of};
use crate::files::seen::Seen;
use crate::files::shape::{self, Age, Direction};

/// What xz makes of an empty file. The other compressors make less.
const EMPTY_COMPRESSED_BYTES_MAX: u64 = 32;

/// The file at the stream's own path comes last.
pub fn oldest_first<'a>(seen: &'a [Seen], direction: Option<&Direction>) -> Vec<&'a Seen> {
    let (own, rotated): (Vec<&Seen>, Vec<&Seen>) = seen.iter().partition(|seen| seen.is_own());
    let ages = Vec::from_iter(rotated.iter().map(|seen| age(seen)));
    shape::oldest_first(&ages, direction).into_iter().map(|at| rotated[at]).chain(own).collect()
}

fn age(seen: &Seen) -> Age<'_> {
    let stat = seen.stat();
    let is_compressed = seen.has_compressed_name();
    // `app.log.tmp` is the newest, although the copy of the one before may have been made after its last write.
    let is_newest = names::is_temporary(&name_of(seen.path())) && !seen.name.has_stamp();
    let has_birth_time = stat.born_ns != 0 && !is_compressed;
    Age {
        name: &seen.name,
        modified_ns: if is_newest { u64::MAX } else { stat.modified_ns },
        begun_ns: if has_birth_time { stat.born_ns.min(stat.modified_ns) } else { stat.modified_ns },
        is_compressed,
        has_original_time: seen.has_original_time(),
        is_empty: stat.size <= if is_compressed { EMPTY_COMPRESSED_BYTES_MAX } else { 0 },
    }
}

impl Planner<'_> {
    /// Times mislead once files have been touched, or compressed again. That shows where a new file is put before the
    /// newest known one: all earlier files with the usual names are known, so it must be later.
    pub(super) fn direction_against_the_times(&self) -> Option<Direction> {
        let newest = &self.known[self.newest?];
        let found = self.newest_match().filter(|found| found.is_certain)?.seen;
        let is_usual = self.has_usual_name(found) && folder_of(found.path()) == self.situation.folder;
        let number = found.name.counter().filter(|_| is_usual && !self.situation.is_upgrade)?;
        let is_new = |seen: &&&Seen| {
            seen.name.shape == found.name.shape
                && self.roles[seen.index] == Role::Generation
                && seen.stat().modified_ns > newest.print.modified_ns
                && !self.is_matched(seen)
        };
        let new = Vec::from_iter(self.files.iter().filter(is_new));
        let misplaced = new.iter().find(|seen| self.position(seen) < self.position(found))?;
        let side = |seen: &Seen| seen.name.counter().map(|other| other.cmp(&number));
        let direction = side(misplaced).filter(|side| side.is_ne() && !found.name.counts_up())?;
        let are_on_one_side = new.iter().all(|seen| side(seen) == Some(direction));
        are_on_one_side.then(|| Direction { shape: found.name.shape.clone(), is_up: direction.is_gt() })
    }
}
