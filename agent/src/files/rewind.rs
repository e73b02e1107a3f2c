//! Going back to a successor's marks after a failover.
//!
//! All that has been found out about the files since those marks stays: their order, their names and their copies. Only
//! the offsets go back, and what was reported since is reported again.

use std::collections::HashMap;

use super::Now;
use super::apply::{gap_marker, put_in_order};
use super::fingerprint::{Fingerprint, Point};
use super::life::Life;
use super::provisional::{Provisional, SentFile, has_no_name};
use super::stream::Streams;
use super::tracked::{MarkState, Tracked};
use crate::disk::{Content, Disk};

/// `sealed` has the successor's marks, and `sent` all that was sent after them.
pub fn rewind(
    streams: &mut Streams,
    sealed: &Streams,
    sent: &Provisional,
    disk: &dyn Disk,
    next_id: &mut dyn FnMut() -> u64,
    now: Now,
) {
    for (&id, sent) in &sent.files {
        recall(streams, id, sent, now);
    }
    let sealed = sealed.values().flat_map(|stream| &stream.files);
    let sealed: HashMap<u64, &Tracked> = sealed.map(|file| (file.id, file)).collect();
    let nothing = SentFile::default();
    for (path, stream) in streams {
        for mut file in std::mem::take(&mut stream.files) {
            let sent = sent.files.get(&file.id).inspect(|_| file.mark_stale()).unwrap_or(&nothing);
            if !file.life().is_ignored() && file.go_back(sealed.get(&file.id).copied(), sent) {
                file.reopen(sent, disk, now);
            }
            for gap in &sent.gaps {
                if gap.reason.comes_first() && !file.print.is_only_a_gap() {
                    stream.files.push(gap_marker(path, gap.reason, now));
                } else {
                    file.print.loss = Some(gap.reason);
                    file.print.lost_bytes = gap.bytes;
                }
            }
            stream.files.push(file);
        }
        put_in_order(&mut stream.files, next_id);
    }
}

/// Puts a file back in its place, if its mark has ended. It ends again unless there is more to say about it.
fn recall(streams: &mut Streams, id: u64, sent: &SentFile, now: Now) {
    let stream = streams.entry(sent.stream.clone()).or_default();
    if stream.files.iter().any(|file| file.id == id) {
        return;
    }
    stream.settle_if_empty(now);
    let last = sent.last_mark.as_ref().and_then(|(offset, fingerprint)| {
        Some((*offset, Fingerprint::decode(fingerprint, &sent.stream, *offset)?))
    });
    let (offset, print) = match last {
        Some((offset, print)) if print.life == Life::Gone => (offset, print),
        // Nothing of it was read, or nothing since the successor's marks.
        _ => (0, Fingerprint { life: Life::Gone, place: sent.stream.clone(), ..Fingerprint::default() }),
    };
    let is_older = |file: &Tracked| file.life() != Life::Current && file.print.rank < print.rank;
    let at = stream.files.iter().take_while(|file| is_older(file)).count();
    stream.files.insert(at, Tracked { mark: MarkState::Ending, ..Tracked::new(id, offset, print, now) });
}

impl Tracked {
    /// Says whether there is anything to read again.
    fn go_back(&mut self, sealed: Option<&Tracked>, sent: &SentFile) -> bool {
        let sealed = sealed.filter(|sealed| !sealed.print.is_blank());
        let stored = sealed.map(|sealed| Point { offset: sealed.offset, tail: sealed.print.tail });
        let Some(stored) = stored.or(sent.start) else { return false };
        let read_to = sent.last_text.map_or(0, |(_, to)| to).max(self.offset);
        if read_to <= stored.offset {
            return false;
        }
        if stored.offset < self.offset {
            // The last bytes that were read still help to know the file.
            self.end = self.end.or(Some(Point { offset: self.offset, tail: self.print.tail }));
            self.seek(stored);
            self.print.is_inside_event = sealed.is_some_and(|sealed| sealed.print.is_inside_event);
        }
        // A copy may end before what was read of the original. The rest is a gap now.
        self.print.original_size = self.print.original_size.max(self.offset + (read_to - stored.offset));
        self.mark = MarkState::Stale;
        true
    }

    /// Makes it a file that is read again. The next scan finds it, or reports the gap.
    fn reopen(&mut self, sent: &SentFile, disk: &dyn Disk, now: Now) {
        if self.life() == Life::Gone {
            self.set_life(Life::Rotated, now);
        }
        if self.content.is_some() || matches!(self.life(), Life::Current | Life::Missing) {
            return;
        }
        let deleted = sent.descriptors.iter().rev().filter(|file| has_no_name(&***file, disk));
        let mut deleted =
            deleted.filter_map(|file| Some((file.stat().ok()?, Content::of(file.clone()).ok()?)));
        let Some((stat, content)) = deleted.next() else { return };
        let read_to = self.end.map_or(self.offset, |end| end.offset);
        self.print.is_compressed = content.compression().is_some();
        self.print.set_stat(&stat);
        if self.print.is_compressed {
            // Only its end may make size and offset equal.
            self.print.size = read_to + 1;
        }
        self.content = Some(content);
        self.set_life(Life::Unlinked, now);
    }
}
