//! What a lane has received from each agent. De-duplication rests on it: an agent is told to go on from here, and a
//! frame counts only if it is the agent's next, and starts at its file's mark.

use std::collections::{BTreeMap, HashSet};

use logweir_model::{Stamp, Votes};
use serde::{Deserialize, Serialize};

use crate::format::{FrameHeader, Kind, VERSION, is_default};
use crate::{Senders, StreamEnd};

/// How far one file has been received.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mark {
    pub path: String,
    /// The next source offset.
    pub offset: u64,
    pub fingerprint: String,
    /// What `auto` made of the file.
    pub format: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub votes: Votes,
    /// The stamp of the first frame that voted.
    #[serde(default, skip_serializing_if = "is_default")]
    pub first: Stamp,
    /// The stamp of the last frame that moved `offset`.
    pub moved: Stamp,
    /// An offset that is known to be in the store, and a later one with the stamp that will put it there.
    /// Together they follow the store's progress in constant space.
    stored: u64,
    next_stored: (u64, Stamp),
}

impl Mark {
    /// An offset up to which the file is in the store, when the lane is stored up to `stored`.
    pub fn stored_offset(&self, stored: Stamp) -> u64 {
        let known =
            [(self.offset, self.moved), self.next_stored].into_iter().find(|&(_, stamp)| stamp < stored);
        known.map_or(self.stored, |(offset, _)| offset)
    }

    fn advance(&mut self, frame: &FrameHeader, stored: Stamp) {
        if frame.kind == Kind::Mark {
            self.stored = self.stored.min(frame.to);
        } else if self.next_stored.1 < stored {
            self.stored = self.stored_offset(stored);
            self.next_stored = (frame.to, frame.stamp());
        }
        if frame.kind != Kind::Mark {
            self.moved = frame.stamp();
        }
        self.offset = frame.to;
    }
}

/// The gap notices of one stream.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gaps {
    pub count: u64,
    pub last_ms: u64,
}

/// One agent's standing in one lane.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ledger {
    /// Of the last frame.
    pub seq: u64,
    pub writer: u32,
    /// The fingerprint of the last `Begun` frame.
    pub begun: String,
    pub marks: BTreeMap<u64, Mark>,
    /// By stream, for the streams that had the latest gaps.
    pub gaps: BTreeMap<String, Gaps>,
    /// By stream, for the streams whose last events may go on. They outlive marks, since a rotated file may be
    /// gone before the next one has a line.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub ends: BTreeMap<String, StreamEnd>,
    /// In the ledger [`Ledgers::SENDERS`] alone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub senders: Option<Box<Senders>>,
}

impl Ledger {
    /// Files that one agent may have in one log, rotated ones included.
    pub const MARKS_MAX: usize = 100_000;
    const GAP_STREAMS_MAX: usize = 1000;
    /// With this many more ends than twice the marks, those of streams that have no file left are forgotten.
    const SPARE_ENDS_MAX: usize = 1000;

    /// Why `frame` cannot be the next one, if it cannot.
    pub fn refusal(&self, frame: &FrameHeader) -> Option<String> {
        let mark = self.marks.get(&frame.file);
        let offset = mark.map_or(0, |mark| mark.offset);
        if frame.seq != self.seq + 1 {
            Some(format!("frame {} cannot follow frame {}", frame.seq, self.seq))
        } else if frame.sent {
            None
        } else if frame.kind == Kind::Data && (frame.from != offset || frame.to <= frame.from) {
            Some(format!(
                "bytes {}..{} of {:?} do not start at its mark, {offset}",
                frame.from, frame.to, frame.path
            ))
        } else if mark.is_none() && self.marks.len() >= Ledger::MARKS_MAX && frame.kind != Kind::End {
            Some(format!("more than {} files; narrow the log's paths", Ledger::MARKS_MAX))
        } else {
            None
        }
    }

    pub fn apply(&mut self, frame: &FrameHeader, stored: Stamp) {
        self.seq = frame.seq;
        self.writer = frame.writer;
        if frame.sent {
            return self.senders.get_or_insert_default().apply(frame);
        }
        match frame.kind {
            Kind::Begun => self.begun.clone_from(&frame.fingerprint),
            Kind::End => drop(self.marks.remove(&frame.file)),
            Kind::Data | Kind::Gap | Kind::Mark => {
                let mark = self.marks.entry(frame.file).or_default();
                mark.advance(frame, stored);
                mark.path.clone_from(&frame.path);
                mark.fingerprint.clone_from(&frame.fingerprint);
                mark.format.clone_from(&frame.format);
                if let Some(votes) = &frame.votes {
                    if is_default(&mark.votes) {
                        mark.first = frame.stamp();
                    }
                    mark.votes.clone_from(votes);
                }
            }
        }
        self.apply_to_end(frame);
        if frame.kind == Kind::Gap {
            let gaps = self.gaps.entry(frame.path.clone()).or_default();
            *gaps = Gaps { count: gaps.count + 1, last_ms: frame.millis };
            if self.gaps.len() > Ledger::GAP_STREAMS_MAX {
                let oldest = self.gaps.values().map(|gaps| gaps.last_ms).min();
                self.gaps.retain(|_, gaps| Some(gaps.last_ms) != oldest);
            }
        }
    }

    fn apply_to_end(&mut self, frame: &FrameHeader) {
        if !frame.open.is_empty() && !self.ends.contains_key(&frame.path) {
            self.ends.insert(frame.path.clone(), StreamEnd::default());
        }
        if let Some(end) = self.ends.get_mut(&frame.path) {
            end.apply(frame);
            end.set_arrival(frame.millis);
            if !end.has_open_events() {
                self.ends.remove(&frame.path);
            }
        }
        if self.ends.len() > 2 * self.marks.len() + Ledger::SPARE_ENDS_MAX {
            let paths: HashSet<&String> = self.marks.values().map(|mark| &mark.path).collect();
            self.ends.retain(|path, _| paths.contains(path));
        }
    }
}

/// Every ledger of a lane, by agent.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ledgers(pub hashbrown::HashMap<String, Ledger>);

impl Ledgers {
    /// The ledgers of imports, and of pushes and syslog. No agent can have these names.
    pub const IMPORTS: &str = "(import)";
    pub const SENDERS: &str = "(senders)";

    /// The name of the ledger in which a frame counts.
    pub fn name_for(frame: &FrameHeader) -> &str {
        match (frame.imported, frame.sent) {
            (true, _) => Ledgers::IMPORTS,
            (_, true) => Ledgers::SENDERS,
            _ => &frame.agent,
        }
    }

    pub(crate) fn of(&mut self, frame: &FrameHeader) -> &mut Ledger {
        self.0.entry_ref(Ledgers::name_for(frame)).or_default()
    }

    /// For other masters: the format's version as a byte, and then the JSON of a snapshot's ledgers in zstd.
    pub fn pack(&self) -> Vec<u8> {
        let json = serde_json::to_vec(self).expect("ledgers serialise");
        [vec![VERSION as u8], zstd::bulk::compress(&json, 1).expect("memory takes bytes")].concat()
    }

    /// The error is for people.
    pub fn unpack(packed: &[u8]) -> Result<Ledgers, String> {
        let damaged = |cause: &dyn std::fmt::Display| format!("another master's marks are damaged: {cause}");
        match packed.split_first() {
            Some((&version, rest)) if u32::from(version) <= VERSION => {
                let json = zstd::decode_all(rest).map_err(|error| damaged(&error))?;
                serde_json::from_slice(&json).map_err(|error| damaged(&error))
            }
            _ => Err("another master's marks are in a newer format; upgrade this master".into()),
        }
    }
}
