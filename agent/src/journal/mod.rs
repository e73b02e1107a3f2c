//! One log's share of systemd's journal.
//!
//! The agent reads the journal's files itself. Each has a mark, like a log file, under the id in its header, so a rename
//! changes nothing. One cursor for the whole journal, as `journalctl` has, would pass over the entries of a file that turns
//! up late or has another clock.
//!
//! | Piece | Job |
//! | --- | --- |
//! | `listing`, `file` | Find the files, and read their entries |
//! | `event` | Turn an entry into an event |
//! | `tracked`, `progress` | Keep one file's mark, and judge what is lost when the file is gone |

mod event;
pub mod file;
mod listing;
mod progress;
mod tracked;

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::path::{Path, PathBuf};

use event::Units;
use file::Header;
use listing::Listing;
pub use listing::folders;
use logweir_model::{Invalid, JOURNAL_PATH, Masks};
use logweir_proto::{FileReport, Frame, Mark, Task, frame};
use progress::{Absence, Progress};
use tracked::Tracked;
use xxhash_rust::xxh3::xxh3_64;

use crate::files::Now;

/// systemd writes through a memory map, of which inotify tells little. Held files are looked at this often.
const POLL_MS: u64 = 100;
const SCAN_MS: u64 = 1000;
const HELD_FILES_MAX: usize = 256;
/// A folder may only be unmounted, so the mark of a file that is gone is kept this long.
const GONE_KEPT_MS: u64 = 24 * 3_600_000;
const FRAME_BYTES: std::ops::RangeInclusive<usize> = 16 << 10..=256 << 10;
/// Log files' ids count up from the time, and never get this far. By itself, it is the id of the mark that says that
/// collection has begun.
const ID_BIT: u64 = 1 << 63;

struct Settings {
    units: Units,
    masks: Masks,
    from_end: bool,
    ignore_older_ms: Option<u64>,
}

pub(crate) struct Journal {
    folders: Vec<PathBuf>,
    /// `None` while the log does not want the journal. `Err` says why the task cannot be carried out.
    settings: Option<Result<Settings, Invalid>>,
    has_newer_marks: bool,
    has_begun: bool,
    files: BTreeMap<u64, Tracked>,
    listing: Listing,
    /// They go out before anything else is read.
    frames: VecDeque<Frame>,
    scan_due_ms: u64,
    poll_due_ms: u64,
    /// A flush waits until each of these files is read to so many entries. `None`: it waits for the next scan.
    flush: Option<HashMap<u64, u64>>,
}

/// For people: why less than the whole journal can be read in these folders, if so.
pub(crate) fn shortcoming(folders: &[PathBuf]) -> Option<String> {
    remarks(folders, &Listing::of(folders, &Listing::default()))
        .next()
        .and_then(|remark| Some(format!("{}: {}", remark.location, remark.reason?)))
}

fn remark(location: &Path, state: &str, reason: String) -> FileReport {
    let (path, location) = (JOURNAL_PATH.into(), location.to_string_lossy().into());
    FileReport { path, location, state: state.into(), reason: Some(reason), ..FileReport::default() }
}

fn remarks(folders: &[PathBuf], listing: &Listing) -> impl Iterator<Item = FileReport> {
    let is_empty = listing.files.is_empty() && listing.unreadable.is_empty();
    let none = folders.first().filter(|_| is_empty);
    let none = none.map(|folder| remark(folder, "missing", "no file matches *.journal there".into()));
    let faults = listing.faults().into_iter().map(|(cause, (path, count))| {
        let others =
            if count > 1 { format!(" ({} more files are so too)", count - 1) } else { String::new() };
        remark(path, "unreadable", format!("{cause}{others}"))
    });
    none.into_iter().chain(faults)
}

impl Journal {
    /// Takes over the master's marks. [`Journal::set_task`] must follow.
    pub fn new(marks: &[Mark], folders: &[PathBuf], now: Now) -> Journal {
        let of_files = marks.iter().filter(|mark| mark.file != ID_BIT).map(|mark| {
            Some((
                mark.file,
                Tracked::new(mark.file, mark.offset, Progress::decode(&mark.fingerprint)?, now.ms),
            ))
        });
        let files: Option<_> = of_files.collect();
        Journal {
            folders: folders.into(),
            settings: None,
            has_newer_marks: files.is_none(),
            has_begun: marks.iter().any(|mark| mark.file == ID_BIT),
            files: files.unwrap_or_default(),
            listing: Listing::default(),
            frames: VecDeque::new(),
            scan_due_ms: 0,
            poll_due_ms: 0,
            flush: Some(HashMap::new()),
        }
    }

    pub fn set_task(&mut self, task: &Task) {
        let settings = || match self.has_newer_marks {
            true => Err(Invalid("a newer agent has collected this log here; upgrade logweir-agent".into())),
            false => Ok(Settings {
                units: Units::new(&task.units)?,
                masks: Masks::new(&task.mask)?,
                from_end: task.from_end,
                ignore_older_ms: task.ignore_older_ms,
            }),
        };
        self.settings = (task.journal && !self.folders.is_empty()).then(settings);
    }

    fn is_reading(&self) -> bool {
        matches!(self.settings, Some(Ok(_)))
    }

    /// When [`Journal::look`] has something to do.
    pub fn due_ms(&self) -> u64 {
        if self.is_reading() { self.poll_due_ms.min(self.scan_due_ms) } else { u64::MAX }
    }

    /// Finds out what is new. It goes on while nothing can be sent.
    pub fn look(&mut self, now: Now) {
        if now.ms < self.due_ms() {
            return;
        }
        self.poll_due_ms = (now.ms + 1).next_multiple_of(POLL_MS);
        for file in self.files.values_mut() {
            if file.progress.unread() == 0 {
                file.caught_up_ms = now.ms;
            }
            file.refresh();
        }
        if now.ms >= self.scan_due_ms {
            self.scan_due_ms = (now.ms + 1).next_multiple_of(SCAN_MS);
            self.scan(now);
        }
    }

    fn scan(&mut self, now: Now) {
        self.listing = Listing::of(&self.folders, &self.listing);
        let mut found = found_in(&self.listing);
        // A listing may miss a file that is being renamed.
        if self.files.values().any(|file| file.progress.gone_ms.is_none() && !found.contains_key(&file.id)) {
            self.listing = Listing::of(&self.folders, &self.listing);
            found = found_in(&self.listing);
        }
        // New files get their marks first. A notice is due if one goes unread, whatever became of the older ones.
        for (&id, (path, header)) in &found {
            if !self.files.contains_key(&id) {
                self.add_file(id, path, header, now);
            }
        }
        if !std::mem::replace(&mut self.has_begun, true) {
            let (kind, path) = (frame::Kind::Mark.into(), JOURNAL_PATH.into());
            self.frames.push_back(Frame { kind, path, file: ID_BIT, ..Frame::default() });
        }
        self.follow_present(&found);
        self.follow_absent(&found, now);
        self.flush.get_or_insert_with(|| {
            self.files.iter().map(|(&id, file)| (id, file.progress.entries)).collect()
        });
    }

    fn add_file(&mut self, id: u64, path: &Path, header: &Header, now: Now) {
        let Some(Ok(settings)) = &self.settings else { return };
        let is_too_old = |span_ms| header.last_time_us / 1000 + span_ms < now.wall_ms;
        let mut progress = Progress::new(header);
        progress.place = path.to_string_lossy().into();
        if (settings.from_end && !self.has_begun) || settings.ignore_older_ms.is_some_and(is_too_old) {
            progress.skipped = header.entries;
            if listing::is_closed(path, header) {
                progress.read = header.entries;
                progress.seqnum = header.last_seqnum;
            }
        }
        let mut file = Tracked::new(id, 0, progress, now.ms);
        file.take_header(*header);
        self.frames.push_back(file.frame(frame::Kind::Mark));
        self.files.insert(id, file);
    }

    fn follow_present(&mut self, found: &Found) {
        let is_open = |(path, header): &(PathBuf, Header)| !listing::is_closed(path, header);
        let newest_us =
            found.values().map(|file| if is_open(file) { u64::MAX } else { file.1.first_time_us }).max();
        let mut held_count = self.files.values().filter(|file| file.held.is_some()).count();
        for (id, seen @ (path, header)) in found {
            let Some(file) = self.files.get_mut(id) else { continue };
            let is_replaced = !is_open(seen) && Some(header.first_time_us) < newest_us;
            let is_news = file.progress.is_replaced != is_replaced || file.progress.gone_ms.take().is_some();
            file.progress.is_replaced = is_replaced;
            file.progress.place = path.to_string_lossy().into();
            file.take_header(*header);
            file.fault = None;
            if !is_open(seen) {
                file.held = None;
            } else if file.held.is_none() && held_count < HELD_FILES_MAX {
                let opened = listing::open(path).ok().filter(|(_, now)| now.file_id == header.file_id);
                file.held = opened.map(|(opened, _)| opened);
                held_count += 1;
            }
            self.frames.extend(is_news.then(|| file.frame(frame::Kind::Mark)));
        }
    }

    fn follow_absent(&mut self, found: &Found, now: Now) {
        let others = Vec::from_iter(found.values().map(|(_, header)| *header));
        let unreadable = &self.listing.unreadable;
        self.files.retain(|id, file| {
            let is_hidden =
                Path::new(&file.progress.place).ancestors().any(|path| unreadable.contains_key(path));
            file.refresh();
            if found.contains_key(id) || (file.held.is_some() && file.has_unread()) {
                return true;
            }
            file.header = None;
            match file.progress.gone_ms {
                _ if is_hidden => {}
                None => {
                    let was_held = file.held.take().is_some();
                    let absence =
                        Absence { others: &others, was_held, has_unreadable: !unreadable.is_empty() };
                    let loss = file.progress.loss(absence);
                    file.progress.gone_ms = Some(now.wall_ms);
                    self.frames.push_back(
                        loss.map_or_else(|| file.frame(frame::Kind::Mark), |loss| file.notice(loss)),
                    );
                }
                Some(gone_ms) if now.wall_ms > gone_ms + GONE_KEPT_MS => {
                    self.frames.push_back(file.frame(frame::Kind::End));
                    return false;
                }
                Some(_) => {}
            }
            true
        });
    }

    /// From the file whose entries begin earliest. A backlog gives up to `bulk_bytes`.
    pub fn next_frame(&mut self, bulk_bytes: usize) -> Option<Frame> {
        let Some(Ok(Settings { units, masks, .. })) = &self.settings else { return None };
        while self.frames.is_empty() {
            let unread = self.files.values_mut().filter(|file| file.has_unread());
            let file = unread.min_by_key(|file| file.header.map(|header| header.first_time_us))?;
            self.frames.extend(file.read(
                units,
                masks,
                bulk_bytes.clamp(*FRAME_BYTES.start(), *FRAME_BYTES.end()),
            ));
        }
        self.frames.pop_front()
    }

    /// Hides secrets in frames that were read before a mask was set.
    pub fn mask(&mut self, masks: &Masks) {
        self.frames.iter_mut().for_each(|frame| crate::outbox::mask(frame, masks));
    }

    pub fn begin_flush(&mut self) {
        self.flush = None;
        self.scan_due_ms = 0;
    }

    pub fn is_flushed(&self) -> bool {
        let is_read = |(id, &entries): (&u64, &u64)| {
            self.files.get(id).is_none_or(|file| !file.has_unread() || file.progress.read >= entries)
        };
        !self.is_reading()
            || (self.frames.is_empty() && self.flush.as_ref().is_some_and(|all| all.iter().all(is_read)))
    }

    pub fn report(&self, now: Now) -> Vec<FileReport> {
        match &self.settings {
            None => Vec::new(),
            Some(Err(invalid)) => vec![remark(&self.folders[0], "unreadable", invalid.to_string())],
            Some(Ok(_)) => {
                let files = self.files.values().filter_map(|file| file.report(now.ms));
                remarks(&self.folders, &self.listing).chain(files).collect()
            }
        }
    }
}

/// By the id of the mark. Of a file and its copies, it has the one with the most entries.
type Found = BTreeMap<u64, (PathBuf, Header)>;

fn found_in(listing: &Listing) -> Found {
    let mut files = Vec::from_iter(&listing.files);
    files.sort_by_key(|(path, seen)| (seen.header.entries, *path));
    let id = |header: &Header| xxh3_64(&header.file_id.to_le_bytes()) | ID_BIT | 1;
    files.into_iter().map(|(path, seen)| (id(&seen.header), (path.clone(), seen.header))).collect()
}
