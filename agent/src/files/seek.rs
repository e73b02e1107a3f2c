//! The part of a scan that finds a stream's known files again, and the places of those that it has missed.

use std::collections::HashMap;
use std::path::PathBuf;

use super::content::{HEAD_BYTES, Key};
use super::elsewhere;
use super::listing::Found;
use super::scan::Scan;
use super::stream::Stream;
use super::tracked::{Presence, Tracked};

impl Scan<'_> {
    pub fn by_inode(&mut self, file: &mut Tracked, path: &str, by_key: &HashMap<Key, &Found>) {
        let key = file.print.key;
        let listed =
            by_key.get(&key).copied().filter(|_| file.content.is_some() || !self.claimed.contains(&key));
        match self.locator.by_inode(file, path, listed) {
            Ok(false) if file.presence != Presence::Named => {}
            Ok(_) => drop(self.claimed.insert(key)),
            Err(_) => drop(self.unsettled.insert(path.into())),
        }
    }

    pub fn by_content(&mut self, path: &str, stream: &mut Stream) {
        let is_homeless =
            |file: &&mut Tracked| file.presence != Presence::Named && !file.print.is_blank() && !file.ended;
        let keys =
            Vec::from_iter(stream.files.iter().filter(|file| file.is_missed()).map(|file| file.print.key));
        let is_telling = |file: &&Tracked| !file.print.skipped && !file.print.is_blank();
        let newest = stream.files.iter().rfind(is_telling).map(|file| file.id);
        let mut far = None;
        for file in stream.files.iter_mut().filter(is_homeless) {
            let (in_place, mut near): (Vec<&Found>, _) = self
                .related
                .get(path)
                .into_iter()
                .flatten()
                .partition(|found| found.path.as_os_str() == path);
            // What is in its place comes last. If only one line is known, which may be a header, it comes after the
            // other folders too.
            let last = if file.print.has_one_line() {
                in_place
            } else {
                near.extend(in_place);
                Vec::new()
            };
            let is_needed = file.is_missed() && !file.is_finished();
            // One that is open or finished needs no copy, but the copy shows where a missed generation would be.
            // The older ones claim their copies too, or one with the same header might.
            let is_signpost = file.displaced || newest == Some(file.id);
            let is_placed = (is_signpost || !file.print.mourned) && self.successor(path).is_some();
            let is_sought = (is_needed || is_placed) && !(file.print.skipped || file.print.dormant);
            if self.claim(file, path, near).is_some() {
                continue;
            }
            if is_sought {
                let far = far.get_or_insert_with(|| {
                    let mut far = elsewhere::search(self.locator.allow, path, &keys);
                    far.sort_by_cached_key(Found::age_order);
                    far
                });
                let moved = far.iter().filter(|found| found.path.as_os_str() != path || last.is_empty());
                // Its new folder has not been listed yet, and may hold later generations.
                if let Some(key) = self.claim(file, path, moved.collect()) {
                    let copy = far.iter().find(|found| found.stat.key == key).map(|found| found.path.clone());
                    let is_news =
                        is_signpost && std::mem::replace(&mut stream.far_copy, copy) != stream.far_copy;
                    if is_news || file.presence == Presence::Named {
                        self.unsettled.insert(path.into());
                    }
                    continue;
                }
            }
            self.claim(file, path, last);
        }
    }

    /// A newest file of which little or nothing was seen may have been rotated, with nothing in itself to show it.
    pub fn check_little_known(&mut self, path: &str, stream: &mut Stream, by_key: &HashMap<Key, &Found>) {
        let Some(file) =
            stream.newest().filter(|file| file.offset < HEAD_BYTES as u64 && !file.print.rotated)
        else {
            return;
        };
        let listed = by_key.get(&file.print.key);
        if listed.is_some_and(|found| file.print.is_unchanged(&found.stat)) {
            return;
        }
        let mut others =
            self.related.get(path).into_iter().flatten().filter(|found| found.path.as_os_str() != path);
        if file.print.is_blank() {
            let is_replaced = listed.is_none() && self.successor(path).is_some();
            if (file.is_missed() || is_replaced)
                && !others.any(|found| found.stat.modified_ns >= file.print.modified_ns)
            {
                let later = elsewhere::after_empty(self.locator.allow, path, &file.print);
                self.expect(path, stream, later);
            }
            return;
        }
        let is_in_place =
            |found: &&&Found| found.path.as_os_str() == path && found.stat.born_ns == file.print.born_ns;
        let Some(current) = listed.filter(is_in_place) else { return };
        let is_continued = |found: &Found| self.locator.is_continued_in(file, &stream.files, found, current);
        let is_continued_below = || {
            let far = elsewhere::search(self.locator.allow, path, &[]);
            far.iter().any(|found| elsewhere::is_just_below(&found.path, path) && is_continued(found))
        };
        if others.any(|found| is_continued(found))
            || (file.is_missed() && file.print.has_one_line() && is_continued_below())
        {
            let id = file.id;
            stream
                .files
                .iter_mut()
                .filter(|file| file.id == id)
                .for_each(|file| self.locator.lose(file, true));
        }
    }

    /// When a new file stands at the stream's path, looks for those before it in the folders of other dates.
    pub fn by_date(&mut self, path: &str, stream: &mut Stream) {
        let (Some(successor), Some(newest)) = (self.successor(path), stream.newest()) else { return };
        let last_moved = stream.files.iter().rfind(|file| !file.print.skipped && file.print.place != path);
        let known = [successor.real.as_ref(), stream.far_copy.as_ref(), last_moved.map(|file| &file.place)];
        let beside = |known: &PathBuf| {
            elsewhere::in_dated_folders(self.locator.allow, path, known, newest.print.modified_ns)
        };
        let mut later = Vec::from_iter(known.into_iter().flatten().flat_map(beside));
        later.retain(|place| place != successor.real());
        self.expect(path, stream, later);
    }

    /// Leaves the stream for a scan whose listing has these files.
    fn expect(&mut self, path: &str, stream: &mut Stream, later: Vec<PathBuf>) {
        let before = stream.far_later.len();
        stream.far_later.extend(later);
        self.unsettled.extend((stream.far_later.len() > before).then(|| path.into()));
    }

    /// The file at the stream's own path, if it is not a known one.
    fn successor(&self, path: &str) -> Option<&Found> {
        let is_it =
            |found: &&Found| found.path.as_os_str() == path && !self.claimed.contains(&found.stat.key);
        self.related.get(path)?.iter().copied().find(is_it)
    }

    fn claim(&mut self, file: &mut Tracked, path: &str, mut candidates: Vec<&Found>) -> Option<Key> {
        candidates.retain(|found| !self.claimed.contains(&found.stat.key));
        let outcome = self.locator.by_content(file, path, &candidates);
        self.unsettled.extend(outcome.is_err().then(|| path.into()));
        outcome.ok().flatten().filter(|key| self.claimed.insert(*key))
    }
}
