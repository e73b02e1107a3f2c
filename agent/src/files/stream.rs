//! One path's files, oldest first, and whose turn it is among them.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use logweir_model::{Gap, Splitter};
use logweir_proto::Frame;
use logweir_proto::frame::Kind;

use super::Now;
use super::life::{GapReason, Ignored, Life};
use super::listing::Remark;
use super::names::{self, folder_of, name_of};
use super::olddirs::Olddirs;
use super::reading::{self, Rules, Step};
use super::tracked::{Fault, MarkState, Refreshed, Tracked};
use crate::disk::{Disk, Key};

/// A file with a fault is tried again this often at first, while newer files wait for it.
const RETRY_MS: u64 = 500;
/// After this long they go ahead, and it is tried again with each scan.
const FAULT_BLOCKS_MS: u64 = 2000;

/// By path. They are boxed because the map's nodes are half empty.
pub type Streams = BTreeMap<String, Box<Stream>>;

#[derive(Default)]
pub struct Stream {
    pub files: Vec<Tracked>,
    /// Where its events start, once the master has said.
    pub splitter: Option<Splitter>,
    /// It is waiting for a turn.
    pub is_queued: bool,
    /// Where a survey that has not ended in a plan has recognised files of it.
    pub leads: BTreeSet<PathBuf>,
    /// Where its rotated files may go, while none of them has shown where they do.
    pub olddirs: Option<Olddirs>,
    /// Where its path last led, if that is a link.
    pub target: Option<PathBuf>,
    /// `None` until a scan has settled it. Nothing is read before that.
    pub settled: Option<Settled>,
    /// The log has just been given it, so its files were there before collection began.
    pub is_baseline: bool,
    /// The log's paths no longer name it.
    pub is_dormant: bool,
    /// A flush waits for the next scan that settles it.
    pub is_flushing: bool,
    /// See [`Rotations::has_new_neighbours`](super::name_history::Rotations). It is kept until a scan has settled it.
    pub has_new_neighbours: bool,
    /// Why it cannot be scanned.
    pub trouble: Option<String>,
}

/// What the last plan has left behind.
#[derive(Default)]
pub struct Settled {
    /// When the first plan was made, by the clock that stamps files.
    pub since_ns: u64,
    /// When a scan last found it in order.
    pub checked_ms: u64,
    /// Of its relatives, as long as planning again would change nothing.
    pub digest: Option<u64>,
    /// The number of that scan.
    pub checked_scan: u64,
    /// The files that no other stream may take.
    pub taken: Vec<Key>,
    pub remarks: Vec<(String, Remark)>,
}

pub enum Turn {
    Frame(Frame),
    /// Nothing until this time, unless a file changes.
    Idle(Option<u64>),
    Crowded,
    Scan,
}

/// Says whether a name has been made, up to this instant, that could be that of a copy of a log in a folder.
pub type MayBeCopied<'a> = dyn FnMut(&[&Path], &str) -> bool + 'a;

pub fn has_stream_below(streams: &Streams, folder: &Path) -> bool {
    let prefix = names::text(&folder.join(""));
    streams.range(prefix.clone()..).next().is_some_and(|(path, _)| path.starts_with(&prefix))
}

/// Runs `work`, and turns a panic into an error, so that a bug stops only what it is about.
pub fn guarded<T>(work: impl FnOnce() -> io::Result<T>) -> Result<T, String> {
    match catch_unwind(AssertUnwindSafe(work)) {
        Ok(outcome) => outcome.map_err(|error| error.to_string()),
        Err(panic) => {
            let text =
                panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            Err(format!("the agent has a bug ({}); please report it", text.unwrap_or("a panic")))
        }
    }
}

impl Stream {
    /// Where its files have been seen.
    pub fn places(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().map(|file| file.place.as_path()).chain(self.leads.iter().map(PathBuf::as_path))
    }

    /// Keeps a file that may have begun again from being read on, until a plan has been made.
    pub fn postpone(&mut self) {
        self.want_plan();
        let unsure =
            self.files.iter_mut().filter(|file| file.life() == Life::Current && file.may_be_in_header());
        unsure.for_each(|file| file.is_suspect = true);
    }

    /// A stream without files needs no scan before it gives the notices that are put into it.
    pub fn settle_if_empty(&mut self, now: Now) {
        if self.files.is_empty() {
            self.settled.get_or_insert_with(|| Settled { checked_ms: now.ms, ..Settled::default() });
        }
    }

    /// Makes the next scan plan it anew.
    pub fn want_plan(&mut self) {
        if let Some(settled) = &mut self.settled {
            settled.digest = None;
        }
    }

    /// Whether the last scan has left it with no need of another plan.
    pub fn is_in_order(&self) -> bool {
        self.trouble.is_none() && self.settled.as_ref().is_some_and(|settled| settled.digest.is_some())
    }

    pub fn has_news(&self) -> bool {
        let has_news = |file: &Tracked| {
            let is_unread = file.is_followed() && (file.print.original_size > 0 || !file.is_drained());
            file.mark != MarkState::Sent || file.print.loss.is_some() || is_unread
        };
        self.files.iter().any(has_news)
    }

    /// A change of a mark that has no text.
    pub fn next_mark(&mut self, path: &str) -> Option<Frame> {
        // An old mark may be all that shows a crashed agent's successor that there is a gap, or how a new mark came
        // about. So marks with a gap come first, and ends come last.
        let stale = self.files.iter_mut().filter(|file| file.mark == MarkState::Stale);
        if let Some(file) = stale.min_by_key(|file| file.print.loss.is_none()) {
            return Some(file.frame(Kind::Mark, path));
        }
        let at =
            self.files.iter().position(|file| file.mark == MarkState::Ending && file.print.loss.is_none())?;
        Some(self.files.remove(at).frame(Kind::End, path))
    }

    pub fn turn(&mut self, rules: &Rules<'_>, may_be_copied: &mut MayBeCopied<'_>, now: Now) -> Turn {
        let turn = match self.next_mark(rules.stream) {
            Some(frame) => Turn::Frame(frame),
            None if self.settled.is_none() || self.is_dormant => Turn::Idle(None),
            None if self.refresh(rules.disk, may_be_copied, now) == Refreshed::Changed => Turn::Scan,
            None => self.read(rules, now),
        };
        self.spare_descriptors(rules.disk);
        turn
    }

    pub fn spare_descriptors(&mut self, disk: &dyn Disk) {
        if !disk.may_keep_open() {
            let can_reopen = |file: &&mut Tracked| file.life() != Life::Unlinked && !file.print.is_compressed;
            self.files.iter_mut().filter(can_reopen).for_each(|file| file.content = None);
        }
    }

    /// Sees how large its files are now.
    pub fn refresh(&mut self, disk: &dyn Disk, may_be_copied: &mut MayBeCopied<'_>, now: Now) -> Refreshed {
        // Newest first: a program writes to the new file only when it has finished with the old one, so the old
        // one's size is final by the time that it is looked at.
        for at in (0..self.files.len()).rev() {
            let (older, rest) = self.files.split_at_mut(at);
            let file = &mut rest[0];
            if !file.is_followed() || file.fault.as_ref().is_some_and(|fault| now.ms < fault.retry_ms) {
                continue;
            }
            let id = file.id;
            let real = file.real.clone();
            let mut may_be_copied = || {
                let elsewhere = older.iter().rev().take(1).map(|older| older.real.as_path());
                let folders = elsewhere.chain([&*real]).map(folder_of);
                let folders = folders
                    .chain(self.olddirs.iter().flat_map(|olddirs| &olddirs.folders).map(PathBuf::as_path));
                let is_its_copy =
                    |older: &Tracked| older.life() == Life::Ignored(Ignored::Copy) && older.id > id;
                older.last().is_some_and(is_its_copy)
                    || self.olddirs.as_ref().is_some_and(|olddirs| olddirs.has_new_archive(disk))
                    || may_be_copied(&Vec::from_iter(folders), &name_of(&real))
            };
            match guarded(|| file.refresh(disk, &mut may_be_copied, now)) {
                Ok(Refreshed::Intact) => {}
                Ok(Refreshed::Changed) => {
                    file.is_suspect = true;
                    self.want_plan();
                    return Refreshed::Changed;
                }
                Err(cause) => file.note_fault(cause, now),
            }
        }
        Refreshed::Intact
    }

    fn read(&mut self, rules: &Rules<'_>, now: Now) -> Turn {
        let mut due_ms = None;
        for at in 0..self.files.len() {
            let file = &mut self.files[at];
            if file.print.loss.is_some_and(|loss| loss.comes_first() || !file.is_followed()) {
                return file.report_gap(rules.stream);
            }
            if !file.is_followed() {
                continue;
            }
            if file.fault.as_ref().is_none_or(|fault| now.ms >= fault.retry_ms) {
                let step = guarded(|| reading::next_frame(&mut self.files[at..], rules, now));
                let file = &mut self.files[at];
                file.fault.take_if(|_| step.is_ok());
                match step {
                    Ok(Step::Frame(frame)) => return Turn::Frame(frame),
                    Ok(Step::Crowded) => return Turn::Crowded,
                    Ok(Step::Changed) => {
                        self.files[at..].iter_mut().for_each(|file| file.is_suspect = true);
                        self.want_plan();
                        return Turn::Scan;
                    }
                    Ok(Step::Held { until_ms, blocks_newer_files }) => {
                        due_ms = Some(until_ms.min(due_ms.unwrap_or(u64::MAX)));
                        if blocks_newer_files {
                            return Turn::Idle(due_ms);
                        }
                    }
                    Ok(Step::Done) if file.has_gap_at_its_end() => return file.report_gap(rules.stream),
                    Ok(Step::Done) => {}
                    Err(cause) => file.note_fault(cause, now),
                }
            }
            if let Some(fault) =
                self.files[at].fault.as_ref().filter(|fault| now.ms < fault.since_ms + FAULT_BLOCKS_MS)
            {
                return Turn::Idle(Some(fault.retry_ms.min(due_ms.unwrap_or(u64::MAX))));
            }
        }
        self.next_mark(rules.stream).map_or(Turn::Idle(due_ms), Turn::Frame)
    }
}

impl Tracked {
    fn note_fault(&mut self, cause: String, now: Now) {
        if self.fault.is_none() {
            tracing::warn!(
                file = self.print.place.escape_debug().to_string(),
                cause,
                "cannot read a file; it is tried again"
            );
        }
        let since_ms = self.fault.as_ref().map_or(now.ms, |fault| fault.since_ms);
        self.fault = Some(Fault { cause, since_ms, retry_ms: now.ms + RETRY_MS });
        // A new descriptor may do better, unless this one is all that is left of the file.
        if self.life() != Life::Unlinked {
            self.content = None;
            self.may_have_grown = true;
        }
    }

    /// Once all that can be read of it has been.
    fn has_gap_at_its_end(&mut self) -> bool {
        let missing = std::mem::take(&mut self.print.original_size).saturating_sub(self.offset);
        if missing > 0 {
            self.print.loss = self.print.loss.or(Some(GapReason::CopyEndsEarly));
            self.print.lost_bytes = missing;
        }
        self.print.loss.is_some()
    }

    fn report_gap(&mut self, stream: &str) -> Turn {
        let loss = self.print.loss.take().expect("there is a gap to report");
        let bytes = Some(std::mem::take(&mut self.print.lost_bytes)).filter(|&bytes| bytes > 0);
        let file =
            if self.life() == Life::Gone || loss == GapReason::Damaged { &self.print.place } else { stream };
        let gap = Gap { file: file.into(), bytes, reason: loss.reason().into() };
        tracing::warn!("{}", gap.to_string().escape_debug());
        Turn::Frame(Frame { text: gap.to_line().into(), ..self.frame(Kind::Gap, stream) })
    }
}
