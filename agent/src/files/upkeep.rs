//! What time alone does to known files: which stay open, and when their marks end.

use super::Now;
use super::life::Life;
use super::names;
use super::stream::{Stream, Streams};
use super::tracked::{MarkState, Tracked};
use crate::disk::{Content, Disk, Writers};

/// A file that has been rotated or deleted stays open this long after its last write, if the agent cannot tell
/// whether a program has it open.
const QUIET_MS: u64 = 300_000;
/// The most that one log keeps from being freed by holding deleted files open. Past it, the largest is given up.
pub const PINNED_BYTES_MAX: u64 = 8 << 30;
/// A file with a date in its name that has been quiet this long is finished, so its deletion is no gap.
const RETIRED_MS: u64 = 3_600_000;
/// The mark of a file that is gone is kept this long, in case it comes back. Past a number of them, less long.
const GONE_KEPT_MS: u64 = 24 * 3_600_000;
const GONE_KEPT_CROWDED_MS: u64 = 10_000;
const GONE_FILES_MAX: usize = 100;

fn pinned(file: &Tracked) -> u64 {
    if file.life() == Life::Unlinked && file.content.is_some() { file.print.size } else { 0 }
}

pub fn pinned_bytes(streams: &Streams) -> u64 {
    streams.values().flat_map(|stream| &stream.files).map(pinned).sum()
}

/// Opens the files that could be rotated away, closes those that are finished, and ends old marks. Says whether a
/// file has been let go, for which a scan must find the copy or report the gap.
pub fn keep_up(streams: &mut Streams, disk: &dyn Disk, now: Now) -> bool {
    let files = || streams.values().flat_map(|stream| &stream.files);
    let is_crowded = files().filter(|file| file.life() == Life::Gone).count() > GONE_FILES_MAX;
    let gone_kept_ms = if is_crowded { GONE_KEPT_CROWDED_MS } else { GONE_KEPT_MS };
    let too_large = files().map(pinned).max().filter(|_| pinned_bytes(streams) > PINNED_BYTES_MAX);
    let mut has_let_go = false;
    for stream in streams.values_mut().filter(|stream| stream.settled.is_some()) {
        let mut needs_plan = false;
        for file in &mut stream.files {
            match file.life() {
                Life::Unlinked => {
                    needs_plan |= file.let_go_if_due(too_large == Some(pinned(file)), disk, now)
                }
                Life::Current | Life::Rotated => file.open_or_close(disk, now),
                Life::Gone if file.mark == MarkState::Sent => {
                    if file.print.is_only_a_gap() || now.ms >= file.life_ms + gone_kept_ms {
                        file.mark = MarkState::Ending;
                    }
                }
                Life::Gone | Life::Missing | Life::Ignored(_) => {}
            }
        }
        forget_ignored_files_of_a_vanished_log(stream, gone_kept_ms, now);
        if needs_plan {
            stream.want_plan();
            has_let_go = true;
        }
    }
    has_let_go
}

fn forget_ignored_files_of_a_vanished_log(stream: &mut Stream, gone_kept_ms: u64, now: Now) {
    if stream.settled.as_ref().is_some_and(|settled| settled.taken.is_empty()) {
        for file in stream.files.iter_mut().filter(|file| file.life().is_ignored()) {
            if now.ms >= *file.sought_ms.get_or_insert(now.ms) + gone_kept_ms {
                file.mark = MarkState::Ending;
            }
        }
    }
}

impl Tracked {
    /// Notes whether a program still writes to a rotated file. If so, it is a gap should the file go while no agent runs.
    pub fn note_writers(&mut self) {
        let is_plain_and_rotated = self.life() == Life::Rotated && !self.print.is_compressed;
        let Some(Content { file, .. }) = self.content.as_ref().filter(|_| is_plain_and_rotated) else {
            return;
        };
        // In this order: once there is no writer, the size is final.
        let may_grow =
            file.writers() == Writers::Some || file.stat().is_ok_and(|stat| stat.size != self.print.size);
        if self.print.may_grow != may_grow {
            self.print.may_grow = may_grow;
            self.mark_stale();
        }
    }

    fn open_or_close(&mut self, disk: &dyn Disk, now: Now) {
        let quiet_ms = now.ms.saturating_sub(self.grown_ms);
        let is_drained = self.is_drained();
        if is_drained
            && quiet_ms >= RETIRED_MS
            && !self.print.is_retired
            && self.content.is_some()
            && names::names_a_period(&self.place)
        {
            self.print.is_retired = true;
            self.mark_stale();
        }
        let is_finished = is_drained
            && (self.print.is_compressed
                || self.print.is_retired
                || (self.life() == Life::Rotated && quiet_ms >= QUIET_MS));
        match &self.content {
            // If it were deleted now, only this descriptor would get the lines that its program goes on to write.
            Some(content) if is_finished && content.file.writers() != Writers::Some => {
                self.content = None;
                if std::mem::take(&mut self.print.may_grow) {
                    self.mark_stale();
                }
            }
            None if !is_finished
                && self.fault.is_none()
                && !self.print.is_compressed
                && disk.may_keep_open() =>
            {
                self.may_have_grown = true
            }
            _ => {}
        }
    }

    /// Closes a deleted file that is finished or too large, and says whether it did.
    fn let_go_if_due(&mut self, is_too_large: bool, disk: &dyn Disk, now: Now) -> bool {
        let Some(Content { file, .. }) = &self.content else { return false };
        // In this order: once there is no writer, the size is final.
        let writers = if self.print.is_compressed { Writers::None } else { file.writers() };
        let has_grown =
            !self.print.is_compressed && file.stat().is_ok_and(|stat| stat.size != self.print.size);
        let is_over = match writers {
            Writers::None => true,
            Writers::Unknown => {
                now.ms.saturating_sub(self.grown_ms.max(self.life_ms)) >= QUIET_MS || !disk.may_keep_open()
            }
            Writers::Some => false,
        };
        if !is_too_large && (has_grown || !self.is_drained() || !is_over) {
            return false;
        }
        let Some(Content { file, .. }) = self.content.take() else { return false };
        self.print.may_grow = writers != Writers::None && !file.close_as_last();
        self.print.has_unknown_writers = false;
        self.pinned_too_much = is_too_large;
        self.mark_stale();
        true
    }
}
