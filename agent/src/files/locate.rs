//! Finding a known file again: by its inode if its content agrees, or else by its content alone.

use std::io;
use std::path::Path;

use super::Now;
use super::content::{Content, HEAD_BYTES, Head, Stat};
use super::fingerprint::{Likeness, TAIL_BYTES};
use super::listing::{Found, text};
use super::tracked::{Presence, Tracked};
use crate::allow::Allow;

/// A compressed file larger than this is known by its head and its size, and is not read through to make sure.
const VERIFIED_BYTES_MAX: u64 = 16 << 20;

/// A compressed copy is compared with its original this far.
const COMPARED_BYTES_MAX: u64 = 1 << 20;

pub struct Locator<'a> {
    pub allow: &'a Allow,
    pub encoding: Option<&'a str>,
    pub now: Now,
}

/// A candidate was renamed, or is still being written, while it was looked at.
pub struct Unsettled;

impl Locator<'_> {
    /// Looks for the file under its inode, which `listed` has if any does. Says whether it is `listed`.
    pub fn by_inode(
        &self,
        file: &mut Tracked,
        stream: &str,
        listed: Option<&Found>,
    ) -> Result<bool, Unsettled> {
        let outcome = match (file.content.is_some(), listed) {
            (true, _) => self.check_open(file, stream, listed),
            (false, Some(found)) => self.check_closed(file, stream, found),
            (false, None) => Ok(Some(false)),
        };
        let is_listed = match outcome {
            Ok(is_listed) => is_listed.ok_or(Unsettled)?,
            // It cannot be checked, so it is taken on trust until it can be read.
            Err(error) => {
                (file.trouble, file.content) = (Some(error.to_string()), None);
                listed.inspect(|found| self.place(file, stream, &found.path, found.real())).is_some()
            }
        };
        if !is_listed && file.content.is_none() {
            self.lose(file, false);
        }
        Ok(is_listed)
    }

    pub fn lose(&self, file: &mut Tracked, truncated: bool) {
        file.content = None;
        if truncated {
            file.print.key = (0, 0);
        }
        if !file.is_lost() || truncated {
            file.presence = Presence::Lost { truncated, since_ms: self.now.ms };
        }
        file.displaced |= !file.print.rotated && !file.print.skipped && !file.print.mourned;
    }

    fn check_open(
        &self,
        file: &mut Tracked,
        stream: &str,
        listed: Option<&Found>,
    ) -> io::Result<Option<bool>> {
        let content = file.content.as_ref().expect("it is open");
        let stat = content.stat()?;
        // Where the kernel says it is, unless that name is another file's by now.
        let is_there =
            |place: &_| std::fs::metadata(place).is_ok_and(|found| Stat::from(&found).key == stat.key);
        let unlisted = if listed.is_none() { content.place().ok().filter(is_there) } else { None };
        if !file.print.is_unchanged(&stat) && !self.accept(file, &stat)? {
            self.lose(file, true);
            return Ok(Some(false));
        }
        match (listed, unlisted.filter(|place| self.allow.holds(place))) {
            (Some(found), _) => self.place(file, stream, &found.path, found.real()),
            (None, Some(place)) => self.place(file, stream, &place, &place),
            (None, None) if file.presence == Presence::Deleted => {}
            (None, None) => {
                (file.presence, file.grown_ms) = (Presence::Deleted, self.now.ms);
                file.displaced |= !file.print.rotated;
            }
        }
        Ok(Some(listed.is_some()))
    }

    /// `None` if the listing is out of date.
    fn check_closed(&self, file: &mut Tracked, stream: &str, found: &Found) -> io::Result<Option<bool>> {
        if !file.print.is_unchanged(&found.stat) {
            // An inode is used again. A few bytes in common do not make it the same file.
            let is_reborn = file.print.born_ns != found.stat.born_ns;
            if is_reborn && file.offset < HEAD_BYTES as u64 {
                return Ok(Some(false));
            }
            let Some(content) = Content::reopen(self.allow, &found.path, found.stat.key)? else {
                return Ok(None);
            };
            let (stat, is_alike) = (content.stat()?, content.is_gzip() == file.print.gzip);
            file.content = Some(content);
            if !is_alike || !self.accept(file, &stat)? || (is_reborn && file.print.gzip) {
                self.lose(file, !is_reborn);
                return Ok(Some(false));
            }
        }
        self.place(file, stream, &found.path, found.real());
        Ok(Some(true))
    }

    /// Takes in a change to the open file, unless it no longer holds what was read from it.
    fn accept(&self, file: &mut Tracked, stat: &Stat) -> io::Result<bool> {
        if !file.is_intact()? {
            return Ok(false);
        }
        if file.print.is_blank() {
            let head = file.content.as_mut().expect("it is open").head()?;
            // Whatever it has turned out to be, it is judged as a new file.
            if head.foreign_kind().is_some() || head.bytes.starts_with(b"\x1f\x8b") {
                return Ok(false);
            }
            file.begin(&head, head.start > 0 && self.encoding.is_none(), self.encoding);
            file.newborn = !head.bytes.is_empty();
        }
        file.note_stat(stat, self.now);
        Ok(true)
    }

    pub fn place(&self, file: &mut Tracked, stream: &str, path: &Path, real: &Path) {
        if file.print.mourned || path.as_os_str() != file.place.as_os_str() {
            let (place, was_rotated) = (text(path), file.print.rotated);
            file.print.rotated = place != stream && (was_rotated || place != file.print.place);
            if file.print.rotated && !was_rotated {
                (file.rotated_ms, file.displaced) = (self.now.ms, !file.print.skipped);
            }
            (file.place, file.print.place) = (path.into(), place);
            (file.print.mourned, file.ended, file.untold) = (false, false, true);
        }
        if real.as_os_str() != file.real.as_os_str() {
            file.real = real.into();
        }
        file.presence = Presence::Named;
    }

    /// Looks for a file that has lost its name among `candidates`, which are oldest first. Gives its inode.
    pub fn by_content(
        &self,
        file: &mut Tracked,
        stream: &str,
        candidates: &[&Found],
    ) -> Result<Option<super::Key>, Unsettled> {
        let mut shorter = None;
        for &found in candidates {
            // One that cannot be read is reported when it is admitted.
            let Ok(opened) = Content::reopen(self.allow, &found.path, found.stat.key) else { continue };
            let mut content = opened.ok_or(Unsettled)?;
            let is_in_place = found.path.as_os_str() == stream;
            let likeness = self.compare(file, &mut content, found, is_in_place).unwrap_or(Likeness::Other);
            if content.damage().is_some()
                && self.now.wall_ms.abs_diff(found.stat.modified_ms()) < super::tracked::WRITING_MS
            {
                return Err(Unsettled);
            }
            match likeness {
                Likeness::Same => return Ok(self.adopt(file, stream, found, content, false).ok()),
                Likeness::Shorter if !is_in_place && shorter.is_none() => shorter = Some((found, content)),
                _ => {}
            }
        }
        Ok(shorter.and_then(|(found, content)| self.adopt(file, stream, found, content, true).ok()))
    }

    fn compare(
        &self,
        file: &Tracked,
        content: &mut Content,
        found: &Found,
        is_in_place: bool,
    ) -> io::Result<Likeness> {
        let (head, size, print) = (content.head()?, content.stat()?.size, &file.print);
        let is_same_size = size == print.size || (content.is_gzip() && size == u64::from(print.size as u32));
        if is_in_place && file.offset < HEAD_BYTES as u64 {
            // A replacement is made before the old file goes. What is made after it is a new file.
            let deleted_ns =
                file.content.as_ref().map(Content::stat).transpose()?.map(|stat| stat.changed_ns);
            let is_later =
                print.mourned || deleted_ns.is_some_and(|deleted_ns| found.stat.born_ns > deleted_ns);
            if is_later || print.rotated || found.stat.key == print.key || print.key == (0, 0) {
                return Ok(Likeness::Other);
            }
        }
        // All generations may start with one header, so a file that is over does not claim another by that alone.
        let is_over = !is_in_place && (file.is_finished() || print.mourned);
        let is_little_known = print.has_one_line() || (print.mourned && file.offset < HEAD_BYTES as u64);
        // Some programs that compress keep only the second of the last write.
        let second_ns = print.modified_ns - print.modified_ns % 1_000_000_000;
        let is_older = found.stat.modified_ns < print.modified_ns && found.stat.modified_ns != second_ns;
        let is_dear = content.is_gzip() && file.offset > VERIFIED_BYTES_MAX;
        match () {
            () if print.skipped && !is_same_size => Ok(Likeness::Other),
            () if is_older && print.has_one_line() && !is_same_size => Ok(Likeness::Other),
            () if is_over && !is_same_size && is_little_known => Ok(Likeness::Other),
            () if is_dear
                && print.has_head(&head)
                && (file.content.is_some() || (is_same_size && file.is_drained())) =>
            {
                Ok(Likeness::Same)
            }
            () => Ok(match print.likeness(file.offset, content, &head)? {
                Likeness::Shorter if is_over => Likeness::Other,
                likeness => likeness,
            }),
        }
    }

    /// Whether all of the file is the start of `current`, and it was made later.
    pub fn is_copy(
        &self,
        found: &Found,
        content: &mut Content,
        head: &Head,
        current: &Found,
    ) -> io::Result<bool> {
        // A generation is compressed after the next has begun, and keeps the time of its last write.
        let is_older = content.is_gzip() && found.stat.modified_ns <= current.stat.born_ns;
        if is_older || head.bytes.is_empty() || found.stat.born_ns < current.stat.born_ns {
            return Ok(false);
        }
        let Some(mut original) = Content::reopen(self.allow, &current.path, current.stat.key)? else {
            return Ok(true);
        };
        if original.read(head.start, head.bytes.len())? != head.bytes {
            return Ok(false);
        }
        let size = content.stat()?.size.min(if content.is_gzip() { COMPARED_BYTES_MAX } else { u64::MAX });
        let end = size.saturating_sub(TAIL_BYTES as u64);
        let tail = content.read(end, TAIL_BYTES)?;
        Ok(original.read(end, tail.len())? == tail)
    }

    /// Whether `found` holds what followed the little that was read of `file`, and `current` does not. Then the
    /// file was copied and truncated, and has begun again with the same header.
    pub fn is_continued_in(
        &self,
        file: &Tracked,
        others: &[Tracked],
        found: &Found,
        current: &Found,
    ) -> bool {
        let is_continued = || -> io::Result<bool> {
            let Some(mut content) = Content::reopen(self.allow, &found.path, found.stat.key)? else {
                return Ok(false);
            };
            let head = content.head()?;
            let is_known =
                |other: &Tracked| other.print.head.len > file.print.head.len && other.print.has_head(&head);
            Ok(head.bytes.len() as u64 > file.offset
                && file.print.has_head(&head)
                && !others.iter().any(is_known)
                && !self.is_copy(found, &mut content, &head, current)?
                && content.damage().is_none())
        };
        found.stat.modified_ns > file.print.modified_ns
            && found.stat.born_ns > current.stat.born_ns
            && is_continued().unwrap_or(false)
    }

    fn adopt(
        &self,
        file: &mut Tracked,
        stream: &str,
        found: &Found,
        mut content: Content,
        is_shorter: bool,
    ) -> io::Result<super::Key> {
        // A deleted file that is still open is the better source: its program may be writing to it.
        if file.content.is_some() && found.path.as_os_str() != stream {
            return Ok(found.stat.key);
        }
        let (stat, unread) = (content.stat()?, file.print.size.saturating_sub(file.offset));
        // The size of a compressed file is not known until it has been read.
        let unread = if file.print.gzip || file.print.mourned || file.print.skipped { 0 } else { unread };
        if is_shorter {
            // The rest was read from the original, after this copy was made.
            let (head, end) = (content.head()?, content.measure()?.min(file.offset));
            file.print.set_head(&head);
            file.seek(&mut content, end)?;
        }
        file.print.owed = file.print.owed.max(if unread > 0 { file.offset + unread } else { 0 });
        file.print.gzip = content.is_gzip();
        file.exhausted =
            file.print.gzip && (is_shorter && file.offset > 0 || stat.size == u64::from(file.offset as u32));
        file.note_stat(&stat, self.now);
        content.rest();
        file.content = Some(content).filter(|_| !file.exhausted && !file.print.skipped);
        (file.untold, file.trouble) = (true, None);
        self.place(file, stream, &found.path, found.real());
        Ok(stat.key)
    }
}
