//! What has been sent and is not safe yet. If the master fails over, its successor's marks are from before that, and the
//! agent must read it again.
//!
//! Files that still have names are found again as after a restart. This keeps what a restart would lose: the descriptors
//! of deleted files, the first marks of files that the successor has never heard of, and that collection has begun.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use logweir_proto::{Frame, Mark, Task, frame};

use super::fingerprint::Fingerprint;
use super::life::Life;
use super::stream::Streams;
use super::tracked::{MarkState, Tracked};
use super::upkeep::PINNED_BYTES_MAX;
use super::{Follower, Now};
use crate::disk::{Content, Disk, OpenFile};

#[derive(Default)]
pub struct Provisional {
    /// By id, which is oldest first.
    files: BTreeMap<u64, SentFile>,
    /// The number and the text of a frame that says that collection has begun.
    begun: Option<(u64, String)>,
}

struct SentFile {
    first_seq: u64,
    /// If the first frame was one.
    first_mark: Option<Mark>,
    last_seq: u64,
    /// It has several if it was copied or compressed while it was read.
    descriptors: Vec<Rc<dyn OpenFile>>,
}

fn has_no_name(file: &dyn OpenFile, disk: &dyn Disk) -> bool {
    let named = file.place().and_then(|place| disk.stat(&place)).ok().map(|stat| stat.key);
    file.stat().is_ok_and(|stat| Some(stat.key) != named)
}

impl SentFile {
    /// What it alone keeps from being freed.
    fn pinned_bytes(&self, disk: &dyn Disk) -> u64 {
        let pinned =
            self.descriptors.iter().filter(|file| Rc::strong_count(file) == 1 && has_no_name(&***file, disk));
        pinned.filter_map(|file| file.stat().ok()).map(|stat| stat.size).sum()
    }
}

impl Provisional {
    /// Takes note of a frame of `follower`'s, which has the number `seq`.
    pub fn note(&mut self, frame: &Frame, seq: u64, follower: &Follower) {
        if frame.kind() == frame::Kind::Begun {
            self.begun = Some((seq, frame.fingerprint.clone()));
            return;
        }
        let sent = self.files.entry(frame.file).or_insert_with(|| {
            let first_mark = (frame.kind() == frame::Kind::Mark).then(|| Mark {
                file: frame.file,
                path: frame.path.clone(),
                offset: frame.to,
                fingerprint: frame.fingerprint.clone(),
                boundary: None,
            });
            SentFile { first_seq: seq, first_mark, last_seq: seq, descriptors: Vec::new() }
        });
        sent.last_seq = seq;
        let files = follower.streams.get(&frame.path).into_iter().flat_map(|stream| &stream.files);
        let content = files.filter(|file| file.id == frame.file).find_map(|file| file.content.as_ref());
        if let Some(Content { file, .. }) = content.filter(|_| follower.disk.may_keep_open())
            && !sent.descriptors.iter().any(|known| Rc::ptr_eq(known, file))
        {
            sent.descriptors.push(file.clone());
        }
    }

    pub fn forget_through(&mut self, safe_seq: u64) {
        self.files.retain(|_, sent| sent.last_seq > safe_seq);
        self.begun.take_if(|(seq, _)| *seq <= safe_seq);
    }

    pub fn pinned_bytes(&self, disk: &dyn Disk) -> u64 {
        self.files.values().map(|sent| sent.pinned_bytes(disk)).sum()
    }

    /// Lets go of the oldest deleted files, should the store be down for long. A failover then gives notices for those.
    pub fn keep_within_limit(&mut self, disk: &dyn Disk) {
        let mut bytes = 0;
        for sent in self.files.values_mut().rev() {
            bytes += sent.pinned_bytes(disk);
            if bytes > PINNED_BYTES_MAX {
                sent.descriptors.clear();
            }
        }
    }

    /// Gives `new`, which has just taken over the marks of `task`, what only this and `old` know.
    pub fn hand_down(self, old: Follower, new: &mut Follower, task: &Task, now: Now) {
        let begun = self.begun.filter(|(seq, _)| *seq > task.seq);
        let old_files = || old.streams.values().flat_map(|stream| &stream.files);
        let has_name =
            |file: &&Tracked| matches!(file.life(), Life::Current | Life::Rotated | Life::Ignored(_));
        let named: HashSet<u64> = old_files().filter(has_name).map(|file| file.id).collect();
        let marked_paths: HashSet<&String> = task.marks.iter().map(|mark| &mark.path).collect();
        for sent in self.files.values().filter(|sent| sent.first_seq > task.seq) {
            let Some(mark) = &sent.first_mark else { continue };
            // Its first mark says where `--from end` began.
            let is_baseline = begun.as_ref().is_some_and(|(seq, _)| sent.first_seq < *seq)
                && !marked_paths.contains(&mark.path);
            if is_baseline || !named.contains(&mark.file) {
                add_unknown(&mut new.streams, mark, named.contains(&mark.file), now);
                new.last_id = new.last_id.max(mark.file);
            }
        }
        if let Some((_, text)) = begun {
            new.begun = text;
            new.begun_is_stale = true;
        }

        let in_use = old_files().filter_map(|file| Some(file.content.as_ref()?.file.clone()));
        let kept = self.files.into_values().flat_map(|sent| sent.descriptors);
        let deleted = kept.chain(in_use).filter(|file| has_no_name(&**file, &*old.disk));
        let deleted: HashMap<_, _> = deleted
            .filter_map(|file| Some((file.stat().map(|stat| (stat.key, stat.born_ns)).ok()?, file)))
            .collect();
        for file in
            new.streams.values_mut().flat_map(|stream| &mut stream.files).filter(|file| file.is_followed())
        {
            let descriptor = deleted.get(&(file.print.key, file.print.born_ns));
            file.content = descriptor.and_then(|descriptor| Content::of(descriptor.clone()).ok());
        }
    }
}

/// Adds the file of `mark`, unless it is known, under that id or another.
fn add_unknown(streams: &mut Streams, mark: &Mark, has_name: bool, now: Now) {
    let Some(mut print) = Fingerprint::decode(&mark.fingerprint, &mark.path, mark.offset) else { return };
    let files = &mut streams.entry(mark.path.clone()).or_default().files;
    let is_it = |file: &Tracked| {
        let has_same_inode = (file.print.key, file.print.born_ns) == (print.key, print.born_ns);
        file.id == mark.file || (has_same_inode && print.life.is_followed())
    };
    if files.iter().any(is_it) {
        return;
    }
    if !has_name && print.life == Life::Current {
        print.life = Life::Rotated;
    }
    files.push(Tracked { mark: MarkState::Stale, ..Tracked::new(mark.file, mark.offset, print, now) });
    files.sort_by_key(|file| file.print.rank);
}
