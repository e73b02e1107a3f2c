//! What has been sent and is not safe yet. If the master fails over, its successor's marks are from before that, and the
//! agent must read it again (`rewind`). This keeps what the follower has no more use for: the descriptors of deleted
//! files, the marks of forgotten ones, where reading began, and the gaps that were reported.

use std::collections::BTreeMap;
use std::rc::Rc;

use logweir_model::Gap;
use logweir_proto::{Frame, frame};

use super::Follower;
use super::fingerprint::{Fingerprint, Point};
use super::life::GapReason;
use super::upkeep::PINNED_BYTES_MAX;
use crate::disk::{Content, Disk, OpenFile};

pub struct Provisional {
    /// It knows of every frame after this one.
    since_seq: u64,
    /// By id, which is oldest first.
    pub(super) files: BTreeMap<u64, SentFile>,
}

#[derive(Default)]
pub(super) struct SentFile {
    pub stream: String,
    last_seq: u64,
    /// Its first mark that knew any of its content.
    pub start: Option<Point>,
    /// The offset and the fingerprint of its last mark.
    pub last_mark: Option<(u64, String)>,
    /// The number of its last frame with text, and where that ended.
    pub last_text: Option<(u64, u64)>,
    pub gaps: Vec<SentGap>,
    /// Oldest first. It has several if it was copied or compressed while it was read.
    pub descriptors: Vec<Rc<dyn OpenFile>>,
}

pub(super) struct SentGap {
    seq: u64,
    pub reason: GapReason,
    /// Zero if that is not known.
    pub bytes: u64,
}

pub(super) fn has_no_name(file: &dyn OpenFile, disk: &dyn Disk) -> bool {
    let named = file.place().and_then(|place| disk.stat(&place)).ok().map(|stat| stat.key);
    file.stat().is_ok_and(|stat| Some(stat.key) != named)
}

impl SentFile {
    fn note(&mut self, frame: &Frame, seq: u64) {
        self.last_seq = seq;
        match frame.kind() {
            frame::Kind::Begun | frame::Kind::End => return,
            frame::Kind::Data => self.last_text = Some((seq, frame.to)),
            frame::Kind::Gap => self.gaps.extend(Gap::from_line(&frame.text).and_then(|gap| {
                Some(SentGap {
                    seq,
                    reason: GapReason::from_reason(&gap.reason)?,
                    bytes: gap.bytes.unwrap_or(0),
                })
            })),
            frame::Kind::Mark if self.start.is_none() => {
                let print = Fingerprint::decode(&frame.fingerprint, &frame.path, frame.to);
                self.start = print
                    .filter(|print| !print.is_blank())
                    .map(|print| Point { offset: frame.to, tail: print.tail });
            }
            frame::Kind::Mark => {}
        }
        self.last_mark = Some((frame.to, frame.fingerprint.clone()));
    }

    /// What it alone keeps from being freed.
    fn pinned_bytes(&self, disk: &dyn Disk) -> u64 {
        let pinned =
            self.descriptors.iter().filter(|file| Rc::strong_count(file) == 1 && has_no_name(&***file, disk));
        pinned.filter_map(|file| file.stat().ok()).map(|stat| stat.size).sum()
    }
}

impl Provisional {
    /// For the frames after `seq`.
    pub fn after(seq: u64) -> Provisional {
        Provisional { since_seq: seq, files: BTreeMap::new() }
    }

    pub fn knows_all_after(&self, seq: u64) -> bool {
        seq >= self.since_seq
    }

    /// Takes note of a frame of `follower`'s, which has the number `seq`.
    pub fn note(&mut self, frame: &Frame, seq: u64, follower: &Follower) {
        if frame.kind() == frame::Kind::Begun {
            return;
        }
        let new = || SentFile { stream: frame.path.clone(), ..SentFile::default() };
        let sent = self.files.entry(frame.file).or_insert_with(new);
        sent.note(frame, seq);
        let files = follower.streams.get(&frame.path).into_iter().flat_map(|stream| &stream.files);
        let content = files.filter(|file| file.id == frame.file).find_map(|file| file.content.as_ref());
        if let Some(Content { file, .. }) = content.filter(|_| follower.disk.may_keep_open())
            && !sent.descriptors.iter().any(|known| Rc::ptr_eq(known, file))
        {
            sent.descriptors.push(file.clone());
        }
    }

    pub fn forget_through(&mut self, safe_seq: u64) {
        self.since_seq = self.since_seq.max(safe_seq);
        self.files.retain(|_, sent| {
            sent.gaps.retain(|gap| gap.seq > safe_seq);
            sent.last_text.take_if(|(seq, _)| *seq <= safe_seq);
            sent.last_seq > safe_seq
        });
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
}
