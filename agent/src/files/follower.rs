//! One log on this agent: its settings, its streams, and whose turn it is.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::path::PathBuf;

use logweir_model::{Masks, Splitter};
use logweir_proto::{FileReport, Frame, Task, frame};

use super::Now;
use super::content::Key;
use super::fingerprint::Fingerprint;
use super::globs::Globs;
use super::listing::{Listing, Remark};
use super::settings::{Settings, boundary};
use super::stream::{Stream, Streams, Turn};
use super::tracked::{Rules, Tracked};
use crate::allow::Allow;
use crate::watch::Hints;

pub struct Follower {
    pub(super) allow: Allow,
    pub(super) settings: Settings,
    pub(super) streams: Streams,
    pub(super) last_id: u64,
    /// The globs that collection has begun with, while they are not the log's.
    pub(super) baseline: Option<Globs>,
    pub(super) baseline_tries: u32,
    begun: String,
    begun_untold: bool,
    pub(super) wants_scan: bool,
    /// A flush waits for the next settled scan.
    pub(super) flush_wanted: bool,
    /// Paths that are not read: by the last look at files, and by the last listing.
    pub(super) remarks: BTreeMap<String, Remark>,
    listed_remarks: BTreeMap<String, Remark>,
    /// Missed generations that could not be read yet.
    pub(super) overdue: Vec<Key>,
    /// Of the last listing, if looking at it again would change nothing.
    pub(super) digest: Option<u64>,
    folders: HashMap<PathBuf, Key>,
    /// Streams by the real paths of their files.
    by_real: HashMap<PathBuf, String>,
    pub(super) queue: VecDeque<String>,
    crowded: Vec<String>,
    timers: BTreeSet<(u64, String)>,
    cautious: Splitter,
    /// Why the task cannot be carried out.
    trouble: Option<String>,
}

impl Follower {
    /// Takes over the master's marks. [`Follower::set_task`] must follow.
    pub fn new(task: &Task, allow: Allow, now: Now) -> Follower {
        let mut follower = Follower {
            allow,
            settings: Settings::of(&Task::default()).expect("an empty task is valid"),
            streams: Streams::new(),
            last_id: task.marks.iter().map(|mark| mark.file).max().unwrap_or(0),
            baseline: None,
            baseline_tries: 0,
            begun: task.begun.clone(),
            begun_untold: false,
            wants_scan: true,
            flush_wanted: false,
            remarks: BTreeMap::new(),
            listed_remarks: BTreeMap::new(),
            overdue: Vec::new(),
            digest: None,
            folders: HashMap::new(),
            by_real: HashMap::new(),
            queue: VecDeque::new(),
            crowded: Vec::new(),
            timers: BTreeSet::new(),
            cautious: Splitter::cautious(),
            trouble: None,
        };
        for mark in &task.marks {
            match Fingerprint::decode(&mark.fingerprint, &mark.path)
                .filter(|print| print.tail.len <= mark.offset)
            {
                Some(print) => follower
                    .streams
                    .entry(mark.path.clone())
                    .or_default()
                    .files
                    .push(Tracked::new(mark.file, mark.offset, print, now)),
                None => {
                    follower.trouble =
                        Some("a newer agent has collected this log here; upgrade logweir-agent".into())
                }
            }
        }
        follower.streams.values_mut().for_each(|stream| stream.files.sort_by_key(|file| file.print.rank));
        follower
    }

    /// Takes the task's settings, and gives its masks if they have changed.
    pub fn set_task(&mut self, task: &Task) -> Option<&Masks> {
        let settings = Settings::of(task).inspect_err(|error| self.trouble = Some(error.to_string())).ok()?;
        let old = std::mem::replace(&mut self.settings, settings);
        let globs = &self.settings.globs;
        self.baseline = Globs::parse(&self.begun).ok().filter(|_| self.begun != globs.text);
        for (path, stream) in &mut self.streams {
            let is_wanted = globs.wants(path) || stream.places().any(|place| globs.wants(place));
            for file in &mut stream.files {
                file.decoder = None;
                if self.baseline.is_some() && file.print.dormant == is_wanted {
                    (file.print.dormant, file.untold, file.content) = (!is_wanted, true, None);
                }
            }
        }
        for mark in &task.marks {
            mark.boundary.iter().for_each(|boundary| self.set_boundary(&mark.path, boundary));
        }
        (self.wants_scan, self.digest) = (true, None);
        (old.mask != self.settings.mask).then_some(&self.settings.masks)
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

    pub fn folders(&self) -> &HashMap<PathBuf, Key> {
        &self.folders
    }

    pub fn wants_scan(&self) -> bool {
        self.wants_scan
    }

    pub fn want_scan(&mut self) {
        self.wants_scan = true;
    }

    pub fn hint(&mut self, hints: &Hints) {
        self.wants_scan |=
            hints.overflowed || hints.changed.iter().any(|folder| self.folders.contains_key(folder));
        for (real, path) in hints.written.iter().filter_map(|real| self.by_real.get_key_value(real)) {
            if let Some(stream) = self.streams.get_mut(path) {
                stream
                    .files
                    .iter_mut()
                    .filter(|file| file.content.is_none())
                    .for_each(|file| file.stale |= file.real == *real);
                enqueue(&mut self.queue, path, stream);
            }
        }
    }

    pub fn scan(&mut self, now: Now) {
        self.wants_scan = false;
        if self.trouble.is_some() {
            return;
        }
        let mut listing = Listing::new(&self.settings.globs, &self.allow, &self.streams);
        let is_whole = self.digest != Some(listing.digest());
        if is_whole {
            self.digest = (!self.reconcile(&listing, now)).then(|| listing.digest());
        }
        self.tidy(now);
        if is_whole {
            let followed = self
                .streams
                .iter()
                .flat_map(|(path, stream)| stream.files.iter().map(move |file| (file, path)));
            self.by_real = followed
                .filter(|(file, _)| file.is_followed())
                .map(|(file, path)| (file.real.clone(), path.clone()))
                .collect();
        }
        (self.folders, self.listed_remarks) = (std::mem::take(&mut listing.folders), listing.remarks);
    }

    /// After a scan that left nothing open to doubt.
    pub(super) fn settle(&mut self) {
        if self.baseline.take().is_some() {
            (self.begun, self.begun_untold, self.baseline_tries) =
                (self.settings.globs.text.clone(), true, 0);
        }
        if std::mem::take(&mut self.flush_wanted) {
            let awaited = |file: &Tracked| if file.print.gzip { u64::MAX } else { file.print.size };
            self.streams
                .values_mut()
                .flat_map(|stream| &mut stream.files)
                .for_each(|file| file.awaited = awaited(file));
        }
    }

    /// The next frame, from the stream whose turn it is. A file with a backlog gives up to `bulk_bytes`.
    pub fn next_frame(&mut self, bulk_bytes: usize, now: Now) -> Option<Frame> {
        if self.baseline.is_some() || self.trouble.is_some() {
            return None;
        }
        while self.timers.first().is_some_and(|(due_ms, _)| *due_ms <= now.ms) {
            let (_, path) = self.timers.pop_first()?;
            self.streams
                .get_mut(&path)
                .into_iter()
                .for_each(|stream| enqueue(&mut self.queue, &path, stream));
        }
        if bulk_bytes > 0 {
            self.queue.extend(self.crowded.drain(..));
        }
        if self.begun_untold {
            return Some(self.next_first_mark());
        }
        while let Some(path) = self.queue.pop_front() {
            let Some(stream) = self.streams.get_mut(&path) else { continue };
            let own = stream.splitter.take();
            let splitter = self.settings.splitter.as_ref().or(own.as_ref()).unwrap_or(&self.cautious);
            let (encoding, masks) = (self.settings.encoding.as_deref(), &self.settings.masks);
            let turn =
                stream.turn(&path, &Rules { allow: &self.allow, encoding, masks, splitter, bulk_bytes }, now);
            (stream.splitter, stream.queued) = (own, matches!(turn, Turn::Frame(_) | Turn::Crowded));
            match turn {
                Turn::Frame(frame) => {
                    self.queue.push_back(path);
                    return Some(frame);
                }
                Turn::Crowded => self.crowded.push(path),
                Turn::Idle(due_ms) => {
                    self.timers.extend(due_ms.map(|due_ms| (due_ms.next_multiple_of(100), path)))
                }
                Turn::Scan => (self.wants_scan, self.digest) = (true, None),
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
        self.begun_untold = false;
        Frame { kind: frame::Kind::Begun.into(), fingerprint: self.begun.clone(), ..Frame::default() }
    }

    /// When [`Follower::next_frame`] may give more although nothing has happened.
    pub fn due_ms(&self) -> u64 {
        self.timers
            .first()
            .filter(|_| self.baseline.is_none() && self.trouble.is_none())
            .map_or(u64::MAX, |(due_ms, _)| *due_ms)
    }

    pub fn begin_flush(&mut self) {
        (self.flush_wanted, self.wants_scan, self.digest) = (true, true, None);
    }

    /// Whether all that was in the files at [`Follower::begin_flush`] has been given as frames.
    pub fn is_flushed(&self) -> bool {
        let is_pending = |file: &Tracked| {
            let is_unread = file.is_followed()
                && file.trouble.is_none()
                && !file.is_drained()
                && file.offset < file.awaited;
            is_unread || file.gap.is_some() || (file.print.before_hole && file.is_followed())
        };
        self.trouble.is_some()
            || !(self.flush_wanted
                || self.begun_untold
                || self.streams.values().flat_map(|stream| &stream.files).any(is_pending))
    }

    pub fn report(&mut self, now: Now) -> Vec<FileReport> {
        let remark = |(path, (state, reason)): (&String, &Remark)| FileReport {
            path: path.clone(),
            location: path.clone(),
            state: (*state).into(),
            reason: Some(reason.clone()),
            ..FileReport::default()
        };
        if let Some(trouble) = &self.trouble {
            return vec![remark((&"*".into(), &("unreadable", trouble.clone())))];
        }
        // A stream that waits for its turn has not looked at its files lately.
        let waiting =
            self.streams.values_mut().filter(|stream| stream.queued).flat_map(|stream| &mut stream.files);
        waiting.filter(|file| file.content.is_some()).for_each(|file| drop(file.refresh(&self.allow, now)));
        let files = self.streams.iter().flat_map(|(path, stream)| stream.report(path, now));
        self.listed_remarks.iter().chain(&self.remarks).map(remark).chain(files).collect()
    }
}

pub(super) fn enqueue(queue: &mut VecDeque<String>, path: &str, stream: &mut Stream) {
    if !std::mem::replace(&mut stream.queued, true) {
        queue.push_back(path.into());
    }
}
