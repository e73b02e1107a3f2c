//! Deciding what an unknown file is: a new log, a generation that was missed, a copy, or none of our business.

use std::collections::{BTreeSet, HashMap};
use std::io;
use std::path::{Path, PathBuf};

use logweir_model::{Decoder, FRAME_SOURCE_BYTES_MAX, Flush, Splitter};

use super::Now;
use super::content::{Content, Head, Key};
use super::fingerprint::Fingerprint;
use super::listing::{Found, Remark, text};
use super::locate::Locator;
use super::names::{self, Form};
use super::settings::Settings;
use super::stream::Stream;
use super::tracked::{Presence, Tracked};

/// A copy of the current file is left alone this long, waiting for the truncation that follows it.
const COPY_WAIT_MS: u64 = 600_000;
/// The same for a copy whose name may be another log's.
const TWIN_WAIT_MS: u64 = 3000;

pub enum Verdict {
    Track(Box<Tracked>),
    /// It is looked at again in the next scan.
    Wait,
    Ignore,
    Remark(Remark),
    /// The listing is out of date.
    Unsettled,
}

/// What is known of a stream while its unknown files are judged.
pub struct Judge<'a> {
    pub locator: &'a Locator<'a>,
    pub settings: &'a Settings,
    pub path: &'a str,
    pub by_path: &'a HashMap<&'a Path, &'a Found>,
    /// The stream's listed files that have temporary names.
    pub temporary: Vec<&'a Found>,
    /// The log has just been given this stream, so its files were there before collection began.
    pub is_baseline: bool,
    /// Its current file has just been rotated.
    pub is_displaced: bool,
    pub was_truncated: bool,
    /// Its current file has been followed without a break, so no generation can have been missed.
    pub is_unbroken: bool,
    /// A file in another folder that is older than this was rotated before collection began.
    pub oldest_ns: u64,
    /// Missed generations that could not be read when they were found.
    pub overdue: &'a [Key],
    pub far_later: Option<&'a BTreeSet<PathBuf>>,
    /// It has been seen to rotate to a name like `app-1.log`.
    pub trusts_doubtful: bool,
}

/// The stream that an unknown file belongs to. `None` if it is only a known file's old place.
pub fn stream_of(found: &Found, is_displaced: impl Fn(&str) -> bool) -> Option<String> {
    let kin = |is_wanted: &dyn Fn(&str, Form) -> bool| {
        found.kin.iter().find(|(stream, form)| is_wanted(stream, *form))
    };
    let rotated = kin(&|stream, form| is_displaced(stream) && (form != Form::Doubtful || !found.wanted))
        .or_else(|| kin(&|_, form| form == Form::Suffix || !found.wanted));
    rotated.map(|(stream, _)| stream.clone()).or_else(|| found.wanted.then(|| text(&found.path)))
}

impl Judge<'_> {
    /// `current` is the file that this one may be a copy of.
    pub fn judge(&self, found: &Found, stream: Option<&Stream>, current: Option<&Found>) -> Verdict {
        let opened = Content::reopen(self.locator.allow, &found.path, found.stat.key);
        let judged = opened.and_then(|opened| match opened {
            Some(content) => self.judge_content(found, content, stream, current),
            None => Ok(Verdict::Unsettled),
        });
        judged.unwrap_or_else(|error| match self.is_meant(found) {
            true => Verdict::Remark(("unreadable", error.to_string())),
            false => Verdict::Ignore,
        })
    }

    /// Whether the log wants the file's lines.
    fn is_meant(&self, found: &Found) -> bool {
        let is_doubtful = (!self.trusts_doubtful
            && found.kin.iter().all(|(_, form)| *form == Form::Doubtful))
            || self.settings.globs.excludes(&found.path);
        // The stream's folder, and the one behind its link, have been listed from the start.
        let own = Path::new(self.path);
        let mut homes = self.by_path.get(own).map(|current| current.real()).into_iter().chain([own]);
        let is_elder =
            found.stat.modified_ns < self.oldest_ns && homes.all(|home| home.parent() != found.path.parent());
        let may_be_missed = if is_doubtful { self.is_displaced } else { !self.is_unbroken };
        found.wanted
            || self.overdue.contains(&found.stat.key)
            || (!is_doubtful && self.far_later.is_some_and(|later| later.contains(&found.path)))
            || (may_be_missed && !self.is_baseline && !is_elder)
    }

    fn judge_content(
        &self,
        found: &Found,
        mut content: Content,
        stream: Option<&Stream>,
        current: Option<&Found>,
    ) -> io::Result<Verdict> {
        let (head, stat, now) = (content.head()?, content.stat()?, self.locator.now);
        let (is_in_place, age_ms) =
            (text(&found.path) == self.path, now.wall_ms.saturating_sub(stat.modified_ms()));
        let mut is_meant = self.is_meant(found);
        if let Some(kind) =
            head.foreign_kind().filter(|kind| self.settings.encoding.is_none() || !kind.starts_with("binary"))
        {
            return Ok(if is_meant {
                Verdict::Remark(("skipped", format!("it is {kind}")))
            } else {
                Verdict::Ignore
            });
        }
        if head.bytes.is_empty() && !is_in_place {
            return Ok(Verdict::Ignore);
        }
        if self.is_being_compressed(found, &content, &head, stream)? {
            return Ok(Verdict::Wait);
        }
        if let Some(current) = current.filter(|_| !(self.is_baseline && found.wanted))
            && self.locator.is_copy(found, &mut content, &head, current)?
        {
            if age_ms < if is_in_place { TWIN_WAIT_MS } else { COPY_WAIT_MS } {
                return Ok(Verdict::Wait);
            }
            is_meant = is_in_place;
        }

        let mut print =
            Fingerprint { gzip: content.is_gzip(), place: text(&found.path), ..Fingerprint::default() };
        print.set_stat(&stat);
        let mut file = Tracked::new(0, 0, print, now);
        (file.place, file.real, file.presence) = (found.path.clone(), found.real().into(), Presence::Named);
        (file.grown_ms, file.exhausted) = (now.ms.saturating_sub(age_ms), false);
        file.rotated_ms = file.grown_ms;
        file.begin(&head, self.was_truncated, self.settings.encoding.as_deref());
        let is_old = self.settings.ignore_older_ms.is_some_and(|max_ms| age_ms > max_ms);
        file.print.too_old = is_old;
        let from_end = is_old || (self.is_baseline && self.settings.from_end);
        if !is_meant || (from_end && content.is_gzip()) {
            (file.print.skipped, file.print.rotated) = (true, true);
        } else if from_end && !head.bytes.is_empty() {
            // A line that is being written is read whole.
            let end = if is_old { stat.size } else { self.last_line_end(&mut content, &head, stat.size)? };
            file.seek(&mut content, end)?;
        }
        Ok(Verdict::Track(Box::new(file)))
    }

    fn last_line_end(&self, content: &mut Content, head: &Head, size: u64) -> io::Result<u64> {
        let decoder =
            Decoder::new(self.settings.encoding.as_deref(), &head.bytes).map_err(io::Error::other)?;
        let start = size.saturating_sub(FRAME_SOURCE_BYTES_MAX as u64 / 2) & !1;
        let bytes = content.read(start, (size - start) as usize)?;
        Ok(start + decoder.cut(&bytes, &Splitter::default(), Flush::Lines).len as u64)
    }

    /// Whether this is a compressed copy, perhaps unfinished, of a file that is still there.
    fn is_being_compressed(
        &self,
        found: &Found,
        content: &Content,
        head: &Head,
        stream: Option<&Stream>,
    ) -> io::Result<bool> {
        if !content.is_gzip() {
            return Ok(false);
        }
        // logback compresses from a temporary name.
        let mut known =
            stream.iter().flat_map(|stream| &stream.files).filter(|file| file.presence == Presence::Named);
        if known.any(|file| file.print.place.ends_with(".tmp") && file.print.has_head(head)) {
            return Ok(true);
        }
        let source = found.path.with_extension("");
        let is_source =
            |other: &&&Found| source.as_os_str() == names::without_temporary(&other.path.to_string_lossy());
        let plain = self.by_path.get(&*source).or_else(|| self.temporary.iter().find(is_source));
        let Some(plain) = plain else { return Ok(false) };
        let Some(mut plain) = Content::reopen(self.locator.allow, &plain.path, plain.stat.key)? else {
            return Ok(true);
        };
        Ok(plain.head()?.bytes.starts_with(&head.bytes))
    }
}

/// Gives a file an id that no earlier one has had.
pub fn next_id(last: &mut u64, now: Now) -> u64 {
    *last = (*last + 1).max(now.wall_ms * 1000);
    *last
}
