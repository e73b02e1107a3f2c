//! Carrying out a plan. [`prepare`] does the reading that it takes, and [`Prepared::commit`] changes the stream.

use logweir_model::{Decoder, FRAME_SOURCE_BYTES_MAX, Flush, Splitter};

use super::Now;
use super::fingerprint::{Fingerprint, Point};
use super::life::{GapReason, Ignored, Life};
use super::listing::Remark;
use super::names::text;
use super::observe::{Observer, Unsettled};
use super::plan::{self, Addition, Disposition, Outcome, Plan};
use super::seen::{Found, Start};
use super::settings::Settings;
use super::stream::Stream;
use super::tracked::{MarkState, Tracked};
use crate::disk::{Content, Head, Key, Writers};

/// A plan, with all that it needs of the disk.
pub struct Prepared {
    /// One for each known file.
    changes: Vec<Change>,
    /// New files: those before the newest known one, and those after it.
    earlier: Vec<Tracked>,
    later: Vec<Tracked>,
    pub taken: Vec<Key>,
    pub remarks: Vec<(String, Remark)>,
    pub is_waiting: bool,
}

struct Change {
    disposition: Disposition,
    /// The file that the disposition names.
    sighting: Option<Sighting>,
    /// Another file has its inode number now.
    has_lost_its_key: bool,
}

struct Sighting {
    found: Found,
    is_own: bool,
    /// `None` if it was not looked into.
    start: Option<Start>,
    is_compressed: bool,
    content: Option<Content>,
    end: Option<Point>,
}

/// A file that stands for a gap alone.
pub fn gap_marker(place: &str, loss: GapReason, now: Now) -> Tracked {
    let print =
        Fingerprint { life: Life::Gone, loss: Some(loss), place: place.into(), ..Fingerprint::default() };
    Tracked { mark: MarkState::Stale, ..Tracked::new(0, 0, print, now) }
}

pub fn prepare(
    plan: &Plan,
    path: &str,
    stream: &Stream,
    observer: &mut Observer<'_>,
    settings: &Settings,
    now: Now,
) -> Result<Prepared, Unsettled> {
    let mut additions = Vec::new();
    for addition in &plan.additions {
        let (seen, life) = match *addition {
            Addition::Gap(loss) => {
                additions.push((None, gap_marker(path, loss, now)));
                continue;
            }
            Addition::Ignore(seen, why) => (seen, Life::Ignored(why)),
            Addition::Read(seen) if observer.seen[seen].is_own() => (seen, Life::Current),
            Addition::Read(seen) => (seen, Life::Rotated),
        };
        additions.push((Some(seen), new_file(seen, life, stream, observer, settings, now)?));
        observer.rest(seen);
    }
    observer.check_own_file()?;

    let mut earlier = Vec::with_capacity(plan.earlier);
    let mut later = Vec::with_capacity(additions.len() - plan.earlier);
    for (at, (seen, mut file)) in additions.into_iter().enumerate() {
        file.content = seen.filter(|_| file.is_followed()).and_then(|seen| observer.take_content(seen));
        if at < plan.earlier { earlier.push(file) } else { later.push(file) }
    }
    let change = |(disposition, file): (&Disposition, &Tracked)| {
        let seen = match disposition.outcome {
            Outcome::Found { seen, .. } => Some(seen),
            Outcome::Held { copy, .. } => copy,
            _ => None,
        };
        let has_lost_its_key = observer.seen.iter().any(|seen| seen.stat().key == file.print.key);
        let needs_head =
            file.print.is_blank() || matches!(disposition.outcome, Outcome::Found { short_end: Some(_), .. });
        let sighting = seen.map(|seen| sighting(observer, seen, needs_head));
        Change { disposition: disposition.clone(), sighting, has_lost_its_key }
    };
    let changes = plan.dispositions.iter().zip(&stream.files).map(change).collect();
    let remark = |(seen, remark): &(usize, Remark)| (text(observer.seen[*seen].path()), remark.clone());
    Ok(Prepared {
        changes,
        later,
        earlier,
        taken: plan.taken.iter().map(|&seen| observer.seen[seen].stat().key).collect(),
        remarks: plan.remarks.iter().map(remark).collect(),
        is_waiting: plan.is_waiting,
    })
}

/// The plans of all streams are kept until the scan ends, so a head's bytes are left out unless they are needed.
fn sighting(observer: &mut Observer<'_>, index: usize, needs_head: bool) -> Sighting {
    let seen = &observer.seen[index];
    Sighting {
        found: seen.found.clone(),
        is_own: seen.is_own(),
        start: match &seen.facts.start {
            Some(Start::Text(_)) if !needs_head => Some(Start::Text(Head::default())),
            start => start.clone(),
        },
        is_compressed: seen.facts.compression.is_some(),
        end: observer.own_end().filter(|_| seen.is_own()),
        content: observer.take_content(index),
    }
}

fn new_file(
    index: usize,
    life: Life,
    stream: &Stream,
    observer: &mut Observer<'_>,
    settings: &Settings,
    now: Now,
) -> Result<Tracked, Unsettled> {
    let seen = &observer.seen[index];
    let Found { path, real, stat, .. } = seen.found.clone();
    let is_compressed = seen.facts.compression.is_some();
    let is_whole_and_empty = seen.facts.len == Some(0) && !seen.facts.is_damaged;
    let mut print = Fingerprint { life, is_compressed, place: text(&path), ..Fingerprint::default() };
    print.set_stat(&stat);
    if is_whole_and_empty {
        print.size = 0;
    }
    let age_ms = now.wall_ms.saturating_sub(stat.modified_ms());
    let written_ms = now.ms.saturating_sub(age_ms);
    let mut file = Tracked {
        place: path,
        real,
        mark: MarkState::Stale,
        end: observer.own_end().filter(|_| seen.is_own()),
        grown_ms: written_ms,
        life_ms: written_ms,
        ..Tracked::new(0, 0, print, now)
    };
    let Some(Start::Text(head)) = seen.facts.start.clone() else { return Ok(file) };
    let encoding = settings.encoding.as_deref();
    file.begin(&head, stream.files.iter().any(|file| !file.life().is_ignored()), encoding);

    let is_old = life.is_followed() && settings.ignore_older_ms.is_some_and(|max_ms| age_ms > max_ms);
    let is_passed_over = is_old || (life.is_followed() && stream.is_baseline && settings.from_end);
    file.print.was_too_old = is_old;
    if is_compressed && is_passed_over {
        file.print.life = Life::Ignored(if is_old { Ignored::TooOld } else { Ignored::Earlier });
    } else if is_compressed || head.bytes.is_empty() || life == Life::Ignored(Ignored::Copy) {
    } else if is_old || life.is_ignored() {
        file.seek(observer.point_at(index, stat.size)?);
    } else if is_passed_over {
        // A line that is being written is read whole.
        let decoder = Decoder::new(encoding, &head.bytes).map_err(|_| Unsettled)?;
        let start = stat.size.saturating_sub(FRAME_SOURCE_BYTES_MAX as u64 / 2) & !1;
        let bytes = observer.read(index, start, (stat.size - start) as usize)?;
        let line_end = start + decoder.cut(&bytes, &Splitter::default(), Flush::Lines).len as u64;
        file.seek(observer.point_at(index, line_end.max(file.offset))?);
    }
    Ok(file)
}

impl Prepared {
    pub fn new_files(&self) -> usize {
        self.earlier.len() + self.later.len()
    }

    /// Whether a file that is there was taken for a known one so far, and is no longer.
    pub fn releases_a_file(&self) -> bool {
        let is_released = |change: &Change| {
            !matches!(change.disposition.outcome, Outcome::Found { .. }) && change.has_lost_its_key
        };
        self.changes.iter().any(is_released)
    }

    /// `next_id` gives a file an id that no earlier one has had.
    pub fn commit(
        self,
        stream: &mut Stream,
        encoding: Option<&str>,
        next_id: &mut dyn FnMut() -> u64,
        now: Now,
    ) {
        let newest = plan::newest(stream.files.iter().map(|file| &file.print));
        stream.leads.clear();
        for (file, change) in stream.files.iter_mut().zip(self.changes) {
            change.apply(file, encoding, now);
        }
        // Most streams have one file, and there may be many thousands of them.
        stream.files.reserve_exact(self.earlier.len() + self.later.len());
        let first_new = newest.unwrap_or(stream.files.len());
        stream.files.splice(first_new..first_new, self.earlier);
        stream.files.extend(self.later);
        // A file that has come back to the stream's path is the newest again.
        stream.files.sort_by_key(|file| file.life() == Life::Current);
        put_in_order(&mut stream.files, next_id);
    }
}

/// Gives new files their ids, and each file a higher rank than the one before it.
pub fn put_in_order(files: &mut [Tracked], next_id: &mut dyn FnMut() -> u64) {
    // A copy is known to be of the newest file by its higher id.
    let is_copy_or_current =
        |file: &Tracked| matches!(file.life(), Life::Current | Life::Ignored(Ignored::Copy));
    let (older, newest) =
        files.split_at_mut(files.iter().rposition(|file| !is_copy_or_current(file)).map_or(0, |at| at + 1));
    older
        .iter_mut()
        .chain(newest.iter_mut().rev())
        .filter(|file| file.id == 0)
        .for_each(|file| file.id = next_id());
    let mut lowest_rank = 0;
    for file in files {
        if file.print.rank < lowest_rank {
            file.print.rank = lowest_rank;
            file.mark_stale();
        }
        lowest_rank = file.print.rank + 1;
    }
}

impl Change {
    fn apply(self, file: &mut Tracked, encoding: Option<&str>, now: Now) {
        let Disposition { outcome, loss } = self.disposition;
        if loss.is_some() {
            file.print.loss = file.print.loss.or(loss);
            file.mark_stale();
        }
        file.is_suspect = false;

        match outcome {
            Outcome::Found { short_end, is_exhausted, .. } => {
                let sighting = self.sighting.expect("the file that was found has been sighted");
                return file.move_to(sighting, short_end, is_exhausted, encoding, now);
            }
            Outcome::Held { is_rotated, .. } => {
                file.hold(is_rotated, now);
                self.sighting.inspect(|copy| file.note_copy(&copy.found));
                return;
            }
            Outcome::Unchanged => {}
            Outcome::Missing => {
                file.sought_ms.get_or_insert(now.ms);
                file.set_life(Life::Missing, now);
            }
            Outcome::Gone => file.give_up(loss.is_some(), now),
            Outcome::Forgotten => {
                let Fingerprint { rank, place, .. } = std::mem::take(&mut file.print);
                file.print = Fingerprint { life: Life::Gone, rank, place, ..Fingerprint::default() };
                file.offset = 0;
                file.mark = MarkState::Ending;
            }
        }
        file.content = None;
        if self.has_lost_its_key && outcome != Outcome::Forgotten {
            file.print.key = Key::default();
            file.mark_stale();
        }
    }
}

impl Tracked {
    fn move_to(
        &mut self,
        to: Sighting,
        short_end: Option<Point>,
        is_exhausted: bool,
        encoding: Option<&str>,
        now: Now,
    ) {
        let Found { path, real, stat, .. } = to.found;
        let head = match &to.start {
            Some(Start::Text(head)) => Some(head),
            _ => None,
        };
        let was_blank = self.print.is_blank() && self.offset == 0;
        let has_other_inode = (stat.key, stat.born_ns) != (self.print.key, self.print.born_ns);
        let is_other_file =
            head.is_some() && (has_other_inode || to.is_compressed != self.print.is_compressed);
        if is_other_file && was_blank && !has_other_inode {
            // It could not be read so far, and its size was not that of its text.
            self.print.size = 0;
        }
        if is_other_file {
            self.switch_to_copy(to.is_compressed, is_exhausted, stat.size);
        }
        match (head, short_end) {
            (Some(head), Some(end)) => self.end_early(head, end),
            (Some(head), None) if was_blank && *head != Head::default() => {
                self.begin(head, head.start > 0 && encoding.is_none(), encoding)
            }
            _ => {}
        }
        self.note_stat(&stat, now);
        self.end = to.end.filter(|_| self.may_be_in_header());
        if path != self.place || has_other_inode {
            self.print.place = text(&path);
            self.place = path;
            self.mark_stale();
        }
        self.real = real;
        if !self.life().is_ignored() {
            let was_away = matches!(self.life(), Life::Unlinked | Life::Missing | Life::Gone);
            self.print.has_returned |= was_away && to.is_own && !has_other_inode;
            self.print.may_grow &= !was_away && !to.is_own && !has_other_inode && !is_other_file;
            self.print.copy_inode = 0;
            self.print.copy_modified_ns = 0;
            self.set_life(if to.is_own { Life::Current } else { Life::Rotated }, now);
            // The file has just been looked at, but perhaps before its last write.
            self.may_have_grown = !self.print.is_compressed && !self.print.is_retired && to.start.is_some();
            if self.content.is_none() && !(self.print.is_compressed && self.is_drained()) {
                self.content = to.content;
            }
        }
        self.sought_ms = None;
    }

    /// Goes on in a file that holds the same text as the one that was read so far.
    fn switch_to_copy(&mut self, is_compressed: bool, is_exhausted: bool, size_on_disk: u64) {
        let had_unread_bytes = !self.print.is_compressed && !self.is_drained();
        if had_unread_bytes && (self.is_followed() || self.life() == Life::Missing) {
            self.print.original_size = self.print.original_size.max(self.print.size);
        }
        if is_compressed {
            // Its length is not known until it has been read.
            let estimate = self.print.size.max(self.offset + 1).max(size_on_disk);
            self.print.size = if is_exhausted { self.offset } else { estimate };
        }
        self.print.is_compressed = is_compressed;
        self.content = None;
        self.fault = None;
        self.mark_stale();
    }

    /// The copy lacks the last bytes that were seen in the original.
    fn end_early(&mut self, head: &Head, end: Point) {
        if self.print.original_size > 0 {
            self.print.original_size -= self.offset - end.offset;
        }
        self.print.set_head(head);
        self.print.deep = Default::default();
        self.seek(end);
    }

    fn hold(&mut self, is_rotated: bool, now: Now) {
        let writers = self.content.as_ref().map_or(Writers::None, |content| content.file.writers());
        let may_grow = match writers {
            Writers::Some => true,
            Writers::Unknown => !is_rotated && (self.life() == Life::Current || self.print.may_grow),
            Writers::None => false,
        };
        self.print.has_unknown_writers = writers == Writers::Unknown;
        if self.print.may_grow != may_grow {
            self.print.may_grow = may_grow;
            self.mark_stale();
        }
        self.set_life(Life::Unlinked, now);
        self.sought_ms = None;
    }

    fn note_copy(&mut self, copy: &Found) {
        if !self.print.is_copied_to(&copy.stat) || self.place != copy.path {
            self.print.copy_inode = copy.stat.key.1;
            self.print.copy_modified_ns = copy.stat.modified_ns;
            self.print.place = text(&copy.path);
            self.place.clone_from(&copy.path);
            self.mark_stale();
        }
    }

    fn give_up(&mut self, is_reported: bool, now: Now) {
        if is_reported && !self.print.is_compressed && !self.is_drained() {
            self.print.lost_bytes = self.print.size.max(self.print.original_size) - self.offset;
        }
        if is_reported && self.pinned_too_much {
            self.print.loss = Some(GapReason::PinsTooMuch);
        }
        self.print.original_size = 0;
        self.print.may_grow = false;
        self.end = None;
        self.fault = None;
        self.set_life(Life::Gone, now);
    }
}
