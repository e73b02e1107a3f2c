//! What time alone does to known files: which stay open, and when their marks end.

use super::content::Content;
use super::follower::{Follower, enqueue};
use super::tracked::{Presence, Tracked};
use super::{Now, names};

/// A deleted file stays open this long after its last write, and a rotated one this long.
const DELETED_QUIET_MS: u64 = 3000;
const ROTATED_QUIET_MS: u64 = 300_000;
/// The most that one log keeps from being freed by holding deleted files open. Past it, the largest is given up.
const PINNED_BYTES_MAX: u64 = 8 << 30;
/// A file with a date in its name that has been quiet this long is finished, so its deletion is no gap.
const RETIRED_MS: u64 = 3_600_000;
/// The mark of a file that is gone is kept this long, in case it comes back. Past a number of them, less long.
const MOURNING_MS: u64 = 24 * 3_600_000;
const MOURNING_CROWDED_MS: u64 = 10_000;
const MOURNED_FILES_MAX: usize = 100;

impl Follower {
    /// Opens the files that could be rotated away, closes those that are finished, and ends old marks.
    pub(super) fn tidy(&mut self, now: Now) {
        let mourned =
            self.streams.values().flat_map(|stream| &stream.files).filter(|file| file.print.mourned).count();
        let mourning_ms = if mourned > MOURNED_FILES_MAX { MOURNING_CROWDED_MS } else { MOURNING_MS };
        let pinned = |file: &Tracked| if file.presence == Presence::Deleted { file.print.size } else { 0 };
        let largest = self.streams.values().flat_map(|stream| &stream.files).map(pinned).max().unwrap_or(0);
        let unpinned_from = if self.pinned_bytes() > PINNED_BYTES_MAX { largest } else { u64::MAX };
        self.streams.retain(|_, stream| !stream.files.is_empty());
        for (path, stream) in &mut self.streams {
            for file in &mut stream.files {
                if file.presence == Presence::Deleted {
                    // No listing shows its growth, and a truncation is seen in its turn.
                    let _ = file.refresh(&self.allow, now);
                }
                let (quiet_ms, is_drained) = (now.ms.saturating_sub(file.grown_ms), file.is_drained());
                match file.presence {
                    Presence::Deleted
                        if (is_drained && quiet_ms >= DELETED_QUIET_MS) || pinned(file) >= unpinned_from =>
                    {
                        file.presence = Presence::Lost { truncated: false, since_ms: now.ms };
                        (file.content, file.print.rotated, self.digest, self.wants_scan) =
                            (None, true, None, true);
                    }
                    Presence::Deleted if !file.print.rotated => {
                        (file.print.rotated, file.rotated_ms, file.untold) = (true, now.ms, true)
                    }
                    Presence::Deleted => {}
                    Presence::Lost { since_ms, .. } => {
                        file.ended |= file.print.mourned && now.ms >= since_ms + mourning_ms
                    }
                    Presence::Named if !file.is_followed() => file.content = None,
                    Presence::Named if is_drained && (file.print.gzip || file.print.retired) => {
                        file.content = None
                    }
                    Presence::Named if is_drained && file.print.rotated && quiet_ms >= ROTATED_QUIET_MS => {
                        file.content = None
                    }
                    Presence::Named
                        if is_drained
                            && quiet_ms >= RETIRED_MS
                            && file.content.is_some()
                            && names::has_date(&file.print.place) =>
                    {
                        (file.print.retired, file.untold) = (true, true);
                    }
                    Presence::Named if file.content.is_none() && Content::is_affordable() => {
                        // If it cannot be opened, its turn says why.
                        file.content =
                            Content::reopen(&self.allow, &file.place, file.print.key).ok().flatten();
                    }
                    Presence::Named => {}
                }
            }
            if stream.has_news() {
                enqueue(&mut self.queue, path, stream);
            }
        }
    }

    pub fn pinned_bytes(&self) -> u64 {
        let files = self.streams.values().flat_map(|stream| &stream.files);
        files.filter(|file| file.presence == Presence::Deleted).map(|file| file.print.size).sum()
    }
}
