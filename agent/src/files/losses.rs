//! What a scan concludes about files that are gone: which of them are gaps.

use std::path::Path;

use logweir_model::Gap;

use super::content::Stat;
use super::listing::{Found, name_of, text};
use super::names;
use super::scan::Scan;
use super::stream::Stream;
use super::tracked::{Presence, Tracked};

/// A file that has vanished, with nothing in its place, is given this long to come back before it is a gap.
const VANISHED_WAIT_MS: u64 = 10_000;
/// A missing number among rotated files is a gap only once their folder has been still for this long.
const SHIFT_WAIT_MS: u64 = 500;

impl Scan<'_> {
    /// Notes a generation that came after a deleted file, and that is compressed in a way that cannot be read.
    pub fn check_sealed(&self, path: &str, stream: &mut Stream) {
        for file in
            stream.files.iter_mut().filter(|file| file.displaced && file.presence == Presence::Deleted)
        {
            let is_sealed_since = |found: &&&Found| {
                names::is_sealed(&name_of(&found.path)) && found.stat.modified_ns >= file.print.modified_ns
            };
            // One of them is the file itself.
            if self.related.get(path).into_iter().flatten().filter(is_sealed_since).count() > 1 {
                (file.print.before_hole, file.untold) = (true, true);
            }
        }
    }

    /// Notes a missing number between a rotated file and the current one. False if that cannot be told yet.
    pub fn check_numbers(&mut self, path: &str, stream: &mut Stream) -> bool {
        let Some(file) =
            stream.files.iter_mut().rfind(|file| file.displaced && file.presence == Presence::Named)
        else {
            return true;
        };
        let generation = |place: &Path| names::generation(&name_of(place), &name_of(Path::new(path)));
        let related = self.related.get(path).into_iter().flatten();
        let numbered: Vec<(u32, u64)> =
            related.filter_map(|found| Some((generation(&found.path)?, found.stat.modified_ns))).collect();
        let own = generation(&file.place).unwrap_or(0);
        // Some programs count upwards, and delete from the bottom.
        let counts_up = own > 30
            || numbered
                .iter()
                .any(|&(number, modified_ns)| number < own && modified_ns < file.print.modified_ns);
        if counts_up || (1..own).all(|missing| numbered.iter().any(|&(number, _)| number == missing)) {
            return true;
        }
        let folder = file.place.parent().and_then(|folder| std::fs::metadata(folder).ok());
        if folder.is_some_and(|folder| {
            self.locator.now.wall_ms.abs_diff(Stat::from(&folder).modified_ms()) < SHIFT_WAIT_MS
        }) {
            self.unsettled.insert(path.into());
            return false;
        }
        (file.print.before_hole, file.untold) = (true, true);
        true
    }

    /// Gives up on the stream's lost files, with a gap where lines may be gone. False if one may yet come back.
    pub fn mourn(&self, path: &str, stream: &mut Stream, new: &[Tracked], is_hurried: bool) -> bool {
        let is_unlistable = |folder: &Path| {
            self.listing.remarks.get(&text(folder)).is_some_and(|(state, _)| *state == "unreadable")
        };
        let is_replaced = !new.is_empty() || stream.files.iter().any(Tracked::is_followed);
        let is_unknown = |found: &&&Found| {
            found.path.as_os_str() != path
                && !self.claimed.contains(&found.stat.key)
                && !names::is_sealed(&name_of(&found.path))
        };
        let last_unknown = self.related.get(path).into_iter().flatten().rfind(is_unknown);
        // If all the older generations have aged out, so may the one that was last seen empty.
        let is_elder = |file: &&Tracked| file.print.rotated && !file.print.mourned && !file.print.is_blank();
        let elders = || stream.files.iter().filter(is_elder);
        let have_aged_out = elders().next().is_some() && elders().all(Tracked::is_lost);
        let last_unknown = last_unknown.filter(|_| !have_aged_out);
        let mut is_done = true;
        for file in stream.files.iter_mut().filter(|file| file.is_missed()) {
            let Presence::Lost { truncated, since_ms } = file.presence else { continue };
            let print = &file.print;
            let was_finished = (print.rotated || print.retired) && file.is_drained();
            // An empty file leaves nothing to know it by, but a new generation that is no older accounts for it.
            let is_accounted_for =
                last_unknown.is_some_and(|found| found.stat.modified_ns >= print.modified_ns);
            let was_empty = print.is_blank() && (truncated || is_accounted_for);
            if !(print.skipped || print.dormant || was_empty || (was_finished && !truncated)) {
                let is_overdue = truncated
                    || is_replaced
                    || is_hurried
                    || self.locator.now.ms >= since_ms + VANISHED_WAIT_MS;
                if !is_overdue || file.place.ancestors().any(is_unlistable) {
                    is_done = false;
                    continue;
                }
                let reason = match truncated {
                    true => "the file was truncated, and no copy of it was found",
                    false => "the file was deleted before it could be read to its end",
                };
                let bytes = Some(print.size.saturating_sub(file.offset))
                    .filter(|&bytes| bytes > 0 && !print.is_blank());
                file.gap = Some(Gap { file: print.place.clone(), bytes, reason: reason.into() });
            }
            (file.print.mourned, file.print.owed, file.untold, file.trouble) = (true, 0, true, None);
            file.ended = file.print.is_blank();
        }
        is_done
    }
}
