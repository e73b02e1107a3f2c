//! One log on this agent: its settings, its streams, and whose turn it is.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use logweir_model::{Masks, Splitter};
use logweir_proto::{FileReport, Frame, Task, frame};

use super::fingerprint::Fingerprint;
use super::globs::Globs;
use super::life::Life;
use super::listing::Remark;
use super::name_history::NameHistory;
use super::provisional::Provisional;
use super::reading::Rules;
use super::rewind::rewind;
use super::scan::Scan;
use super::scan_cache::{Recorder, ScanCache};
use super::settings::{Settings, boundary};
use super::stream::{Stream, Streams, Turn, guarded};
use super::tracked::{Refreshed, Tracked};
use super::{Now, report, upkeep};
use crate::disk::{Disk, Hints};

/// The first scan of a log is tried this often while names keep changing. Then the streams that are settled begin.
const BASELINE_TRIES: u32 = 5;
/// While a stream waits for a rotation to end, scans are this far apart.
const WAITING_RESCAN_MS: u64 = 250;
/// No file is made, rotated and deleted within the time that an agent takes to restart.
const RESTART_MS: u64 = 2000;
/// Timers that are this close share a wake-up.
const TIMER_STEP_MS: u64 = 20;

pub struct Follower {
    pub(super) disk: Rc<dyn Disk>,
    settings: Settings,
    pub(super) streams: Streams,
    name_history: NameHistory,
    /// What the last scan has found, if it needed no plan and no other has been asked for.
    scan_cache: Option<ScanCache>,
    last_id: u64,
    /// The globs that collection has begun with, as the master keeps them.
    begun: String,
    begun_is_stale: bool,
    /// See [`Scan::watched_until_ns`].
    watched_until_ns: u64,
    /// The same, while they are not the log's, and how many scans have been made since.
    baseline: Option<(Globs, u32)>,
    /// When the next scan is wanted, if before its usual time.
    scan_due_ms: Option<u64>,
    /// A flush waits for the next scan.
    is_flushing: bool,
    /// Paths that the globs match, and that are not read.
    remarks: BTreeMap<String, Remark>,
    /// Streams by the real paths of their files.
    by_real: HashMap<PathBuf, String>,
    queue: VecDeque<String>,
    crowded: Vec<String>,
    timers: BTreeSet<(u64, String)>,
    cautious: Splitter,
    /// Why the task cannot be carried out.
    trouble: Option<String>,
}

impl Follower {
    /// Takes over the master's marks. [`Follower::set_task`] must follow.
    pub fn new(task: &Task, disk: Rc<dyn Disk>, now: Now) -> Follower {
        let streams = streams_of(task, now);
        Follower {
            disk,
            settings: Settings::of(&Task::default()).expect("an empty task is valid"),
            trouble: streams
                .is_none()
                .then(|| "a newer agent has collected this log here; upgrade logweir-agent".into()),
            streams: streams.unwrap_or_default(),
            name_history: NameHistory::default(),
            scan_cache: None,
            last_id: task.marks.iter().map(|mark| mark.file).max().unwrap_or(0),
            begun: task.begun.clone(),
            begun_is_stale: false,
            watched_until_ns: task
                .left_ms_ago
                .map_or(0, |ago_ms| (now.wall_ms + RESTART_MS).saturating_sub(ago_ms) * 1_000_000),
            baseline: None,
            scan_due_ms: Some(0),
            is_flushing: false,
            remarks: BTreeMap::new(),
            by_real: HashMap::new(),
            queue: VecDeque::new(),
            crowded: Vec::new(),
            timers: BTreeSet::new(),
            cautious: Splitter::cautious(),
        }
    }

    /// Goes back to the task's marks, after which it has given the frames of `sent`. [`Follower::set_task`] must follow.
    pub fn rewind(&mut self, task: &Task, mut sent: Provisional, now: Now) {
        sent.forget_through(task.seq);
        let sealed = streams_of(task, now).unwrap_or_default();
        let mut next_id = || next_id(&mut self.last_id, now);
        rewind(&mut self.streams, &sealed, &sent, &*self.disk, &mut next_id, now);
        self.begun_is_stale |= self.begun != task.begun;
        for (path, stream) in &mut self.streams {
            enqueue(&mut self.queue, path, stream);
        }
    }

    /// Takes the task's settings, and gives those of its masks that are new, if any are.
    pub fn set_task(&mut self, task: &Task) -> Option<Masks> {
        let settings = Settings::of(task).inspect_err(|error| self.trouble = Some(error.to_string())).ok()?;
        let old = std::mem::replace(&mut self.settings, settings);
        let before = (self.begun != self.settings.globs.text).then(|| Globs::parse(&self.begun).ok());
        self.baseline = before.flatten().map(|globs| (globs, 0));
        for stream in self.streams.values_mut() {
            stream.files.iter_mut().for_each(|file| file.decoder = None);
            stream.want_plan();
        }
        for mark in &task.marks {
            mark.boundary.iter().for_each(|boundary| self.set_boundary(&mark.path, boundary));
        }
        self.want_scan();
        Some(self.settings.masks.without(&old.mask)).filter(|new| !new.is_empty())
    }

    pub fn set_boundary(&mut self, path: &str, name: &str) {
        if let Some(stream) = self.streams.get_mut(path) {
            stream.splitter = boundary(Some(name)).and_then(|boundary| Splitter::new(boundary, None).ok());
            enqueue(&mut self.queue, path, stream);
        }
    }

    pub fn trouble(&self) -> Option<&str> {
        self.trouble.as_deref()
    }

    /// The folders to watch, without symbolic links.
    pub fn folders(&self) -> impl Iterator<Item = &Path> {
        self.name_history.folders.keys().map(PathBuf::as_path)
    }

    /// How far it has taken the disk's name events.
    pub fn event_cursor(&self) -> Option<u64> {
        self.name_history.cursor
    }

    /// When the next scan is wanted, if before its usual time.
    pub fn scan_due_ms(&self) -> Option<u64> {
        self.scan_due_ms
    }

    fn want_scan(&mut self) {
        self.scan_due_ms = Some(0);
    }

    pub fn hint(&mut self, hints: &Hints) {
        if hints.overflowed
            || hints.changed.iter().any(|folder| self.name_history.folders.contains_key(folder))
        {
            self.want_scan();
        }
        for (real, path) in hints.written.iter().filter_map(|real| self.by_real.get_key_value(real)) {
            if let Some(stream) = self.streams.get_mut(path) {
                stream.files.iter_mut().for_each(|file| file.may_have_grown |= file.real == *real);
                enqueue(&mut self.queue, path, stream);
            }
        }
    }

    pub fn scan(&mut self, now: Now) {
        if self.scan_due_ms.take().is_some() {
            self.scan_cache = None;
        }
        if self.trouble.is_none()
            && let Err(cause) = guarded(|| {
                self.try_scan(now);
                Ok(())
            })
        {
            self.remarks.insert("*".into(), ("unreadable", cause));
        }
    }

    fn try_scan(&mut self, now: Now) {
        self.name_history.catch_up(&*self.disk, &self.settings.globs);
        let scan_cache = self.scan_cache.take().filter(|_| self.name_history.has_no_news());
        self.scan_cache = scan_cache
            .filter(|scan_cache| scan_cache.stands_in_for_scan(&mut self.streams, &*self.disk, now));
        if self.scan_cache.is_none() {
            self.scan_whole(now);
        }
        if upkeep::keep_up(&mut self.streams, &*self.disk, now) {
            self.want_scan();
        }
        // No listing shows the growth of a deleted file, and a log whose window is full gets no turns.
        self.refresh(now, |file| file.may_have_grown || file.life() == Life::Unlinked);
        for (path, stream) in &mut self.streams {
            stream.files.iter_mut().for_each(Tracked::note_writers);
            if stream.has_news() {
                enqueue(&mut self.queue, path, stream);
            }
        }
    }

    fn scan_whole(&mut self, now: Now) {
        let recorder = Recorder::new(&*self.disk, now);
        let mut next_id = || next_id(&mut self.last_id, now);
        let scan = Scan {
            disk: &recorder,
            settings: &self.settings,
            streams: &mut self.streams,
            name_history: &mut self.name_history,
            next_id: &mut next_id,
            baseline: self.baseline.as_ref().map(|(globs, _)| globs),
            is_upgrade: Globs::is_version_1(&self.begun),
            watched_until_ns: self.watched_until_ns,
            is_flushing: self.is_flushing,
            now,
        };
        let scanned = scan.run();
        self.scan_cache = recorder.finish(now).filter(|_| !scanned.has_planned && self.baseline.is_none());
        self.remarks = scanned.remarks;
        if scanned.is_waiting {
            self.scan_due_ms = Some(now.ms + WAITING_RESCAN_MS);
        }
        let is_settled = !scanned.is_unsettled && !scanned.is_waiting;
        // A stream that is not settled may keep new files from beginning streams of their own.
        self.is_flushing &=
            self.streams.values().any(|stream| stream.is_flushing && !stream.files.is_empty());
        if let Some((_, tries)) = &mut self.baseline {
            *tries += 1;
            if is_settled || *tries >= BASELINE_TRIES {
                self.baseline = None;
                self.begun = self.settings.globs.text.clone();
                self.begun_is_stale = true;
            }
        }
        if scanned.is_unsettled {
            self.want_scan();
        }
        self.by_real.clear();
        for (path, stream) in &self.streams {
            let followed = stream.files.iter().filter(|file| file.is_followed());
            self.by_real.extend(followed.map(|file| (file.real.clone(), path.clone())));
        }
    }

    /// Sees how large the files are of the streams that have a followed file of which `is_due` is true, and of those
    /// whose growth the last scan has not noted.
    fn refresh(&mut self, now: Now, is_due: impl Fn(&Tracked) -> bool) {
        let disk = &*self.disk;
        let mut may_be_copied = may_be_copied(&mut self.name_history, disk, &self.settings.globs);
        for stream in self.streams.values_mut().filter(|stream| stream.settled.is_some()) {
            if !stream.is_in_order() || stream.files.iter().any(|file| file.is_followed() && is_due(file)) {
                if stream.refresh(disk, &mut may_be_copied, now) == Refreshed::Changed {
                    self.scan_due_ms = Some(0);
                }
                stream.spare_descriptors(disk);
            }
        }
    }

    /// The next frame, from the stream whose turn it is. A file with a backlog gives up to `bulk_bytes`.
    pub fn next_frame(&mut self, bulk_bytes: usize, now: Now) -> Option<Frame> {
        if self.baseline.is_some() || self.trouble.is_some() {
            return None;
        }
        while self.timers.first().is_some_and(|(due_ms, _)| *due_ms <= now.ms) {
            let (_, path) = self.timers.pop_first()?;
            if let Some(stream) = self.streams.get_mut(&path) {
                enqueue(&mut self.queue, &path, stream);
            }
        }
        if bulk_bytes > 0 {
            self.queue.extend(self.crowded.drain(..));
        }
        if self.begun_is_stale {
            return Some(self.next_first_mark());
        }
        let disk = &*self.disk;
        let mut may_be_copied = may_be_copied(&mut self.name_history, disk, &self.settings.globs);
        while let Some(path) = self.queue.pop_front() {
            let Some(stream) = self.streams.get_mut(&path) else { continue };
            let own = stream.splitter.take();
            let rules = Rules {
                disk,
                stream: &path,
                encoding: self.settings.encoding.as_deref(),
                masks: &self.settings.masks,
                splitter: self.settings.splitter.as_ref().or(own.as_ref()).unwrap_or(&self.cautious),
                bulk_bytes,
            };
            let turn = stream.turn(&rules, &mut may_be_copied, now);
            stream.splitter = own;
            stream.is_queued = matches!(turn, Turn::Frame(_) | Turn::Crowded);
            match turn {
                Turn::Frame(frame) => {
                    self.queue.push_back(path);
                    return Some(frame);
                }
                Turn::Crowded => self.crowded.push(path),
                Turn::Idle(Some(due_ms)) if due_ms <= now.ms => _ = self.timers.insert((now.ms, path)),
                Turn::Idle(Some(due_ms)) => {
                    _ = self.timers.insert((due_ms.next_multiple_of(TIMER_STEP_MS), path))
                }
                Turn::Idle(None) if stream.files.is_empty() => stream.want_plan(),
                Turn::Idle(None) => {}
                Turn::Scan => self.scan_due_ms = Some(0),
            }
        }
        None
    }

    /// The marks of the first scan, and then the frame that says so. Nothing is read before that.
    fn next_first_mark(&mut self) -> Frame {
        for _ in 0..self.queue.len() {
            let path = &self.queue[0];
            match self.streams.get_mut(path).and_then(|stream| stream.next_mark(path)) {
                Some(frame) => return frame,
                None => self.queue.rotate_left(1),
            }
        }
        self.begun_is_stale = false;
        Frame { kind: frame::Kind::Begun.into(), fingerprint: self.begun.clone(), ..Frame::default() }
    }

    /// When [`Follower::next_frame`] may give more although nothing has happened.
    pub fn due_ms(&self) -> u64 {
        let is_reading = self.baseline.is_none() && self.trouble.is_none();
        self.timers.first().filter(|_| is_reading).map_or(u64::MAX, |(due_ms, _)| *due_ms)
    }

    pub fn begin_flush(&mut self) {
        self.is_flushing = true;
        self.streams.values_mut().for_each(|stream| stream.is_flushing = true);
        self.want_scan();
    }

    /// Whether all that was in the files at [`Follower::begin_flush`] has been given as frames.
    pub fn is_flushed(&self) -> bool {
        let is_pending = |file: &Tracked| {
            let is_unread = file.is_followed() && !file.is_drained() && file.offset < file.flush_offset;
            let has_gap = file.print.loss.is_some() || (file.is_followed() && file.print.original_size > 0);
            file.fault.is_none() && (is_unread || has_gap)
        };
        let is_waited_for = |stream: &Stream| {
            stream.is_flushing || (stream.settled.is_some() && stream.files.iter().any(is_pending))
        };
        self.trouble.is_some()
            || !(self.is_flushing
                || self.baseline.is_some()
                || self.begun_is_stale
                || self.streams.values().any(|stream| is_waited_for(stream)))
    }

    pub fn pinned_bytes(&self) -> u64 {
        upkeep::pinned_bytes(&self.streams)
    }

    pub fn report(&mut self, now: Now) -> Vec<FileReport> {
        if let Some(trouble) = &self.trouble {
            return vec![report::of_remark("*", &("unreadable", trouble.clone()))];
        }
        // A stream that waits for its turn has not looked at its files lately.
        self.refresh(now, |file| file.may_have_grown || file.content.is_some() || !file.is_drained());
        let remarks = self.remarks.iter().map(|(path, remark)| report::of_remark(path, remark));
        remarks
            .chain(self.streams.iter().flat_map(|(path, stream)| report::of_stream(path, stream, now)))
            .collect()
    }
}

/// Ids count microseconds.
fn next_id(last_id: &mut u64, now: Now) -> u64 {
    *last_id = (*last_id + 1).max(now.wall_ms * 1000);
    *last_id
}

/// `None` if a mark is of a newer version.
fn streams_of(task: &Task, now: Now) -> Option<Streams> {
    let mut streams = Streams::new();
    let mut carried = HashMap::new();
    for mark in &task.marks {
        let mut print = Fingerprint::decode(&mark.fingerprint, &mark.path, mark.offset)?;
        carried.extend(print.carried.drain(..).map(|carried| (carried.file, carried.to)));
        let file = Tracked::new(mark.file, mark.offset, print, now);
        streams.entry(mark.path.clone()).or_default().files.push(file);
    }
    for stream in streams.values_mut() {
        stream.files.sort_by_key(|file| (file.life() == Life::Current, file.print.rank));
        for file in &mut stream.files {
            if let Some(&to) = carried.get(&file.id).filter(|to| to.offset > file.offset) {
                file.print.size = file.print.size.max(to.offset + u64::from(file.print.is_compressed));
                file.seek(to);
            }
        }
    }
    Some(streams)
}

fn may_be_copied<'a>(
    name_history: &'a mut NameHistory,
    disk: &'a dyn Disk,
    globs: &'a Globs,
) -> impl FnMut(&[&Path], &str) -> bool + 'a {
    move |folders, log| {
        name_history.catch_up(disk, globs);
        // Some file systems send no events, so a folder's own time is looked at too.
        let has_changed = |folder: &Path| {
            name_history.folders.get(folder).is_some_and(|watched| {
                disk.stat(folder).is_ok_and(|now| now.modified_ns != watched.modified_ns)
            })
        };
        folders.iter().any(|folder| name_history.has_new_neighbours(folder, log) || has_changed(folder))
    }
}

fn enqueue(queue: &mut VecDeque<String>, path: &str, stream: &mut Stream) {
    if !std::mem::replace(&mut stream.is_queued, true) {
        queue.push_back(path.into());
    }
}
