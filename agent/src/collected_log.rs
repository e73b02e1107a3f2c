//! One log on this agent: its files, its share of the journal, and the frames that are on their way.

use std::path::PathBuf;
use std::rc::Rc;

use logweir_model::JOURNAL_PATH;
use logweir_proto::{Ack, FileReport, Frame, Task};

use crate::disk::Disk;
use crate::files::{Follower, Now, Provisional};
use crate::journal::Journal;
use crate::outbox::Outbox;

pub struct CollectedLog {
    pub follower: Follower,
    pub journal: Journal,
    pub outbox: Outbox,
    /// `None` where masters do not fail over.
    pub provisional: Option<Provisional>,
    /// Whether this session has given its task, without a hold.
    pub may_send: bool,
    paused: bool,
    pub scanned_ms: u64,
    /// The earliest time for its next scan.
    pub rested_ms: u64,
    /// The frame that a flush waits for, once it has been read.
    flushed_seq: Option<u64>,
    is_journals_turn: bool,
}

impl CollectedLog {
    /// Goes on with `known` if the master has all that it has acknowledged, and else from the master's marks.
    pub fn with_task(
        mut known: Option<CollectedLog>,
        mut task: Task,
        disk: Rc<dyn Disk>,
        journal_folders: &[PathBuf],
        now: Now,
    ) -> CollectedLog {
        let of_journal = Vec::from_iter(task.marks.extract_if(.., |mark| mark.path == JOURNAL_PATH));
        let resumed = known.take_if(|log| log.outbox.resume(&task) && log.follower.trouble().is_none());
        let mut log = resumed.unwrap_or_else(|| CollectedLog {
            follower: known
                .and_then(|log| log.into_rewound_follower(&task, now))
                .unwrap_or_else(|| Follower::new(&task, disk, now)),
            journal: Journal::new(&of_journal, journal_folders, now),
            outbox: Outbox::new(&task),
            provisional: None,
            may_send: false,
            paused: false,
            scanned_ms: 0,
            rested_ms: 0,
            flushed_seq: None,
            is_journals_turn: false,
        });
        log.provisional =
            task.safe_seq.map(|_| log.provisional.unwrap_or(Provisional::after(log.outbox.last())));
        if let Some(new_masks) = log.follower.set_task(&task) {
            log.outbox.mask(&new_masks);
            log.journal.mask(&new_masks);
        }
        log.journal.set_task(&task);
        log.may_send = task.hold.is_none();
        log.paused = task.paused;
        log
    }

    /// `None` unless it knows all that was sent after the task's marks. It does not if the agent has started since.
    fn into_rewound_follower(mut self, task: &Task, now: Now) -> Option<Follower> {
        let can_go_on = self.outbox.has_sent_all_of(task) && self.follower.trouble().is_none();
        let sent = self.provisional.filter(|sent| can_go_on && sent.knows_all_after(task.seq))?;
        self.follower.rewind(task, sent, now);
        Some(self.follower)
    }

    /// The files and the journal take turns.
    pub fn next_frame(&mut self, bulk_bytes: usize, now: Now) -> Option<Frame> {
        self.is_journals_turn = !self.is_journals_turn;
        let first = self.is_journals_turn.then(|| self.journal.next_frame(bulk_bytes)).flatten();
        first
            .or_else(|| self.follower.next_frame(bulk_bytes, now))
            .or_else(|| self.journal.next_frame(bulk_bytes))
    }

    pub fn push(&mut self, frame: Frame) {
        if let Some(provisional) = self.provisional.as_mut().filter(|_| frame.path != JOURNAL_PATH) {
            provisional.note(&frame, self.outbox.last() + 1, &self.follower);
        }
        self.outbox.push(frame);
    }

    pub fn acknowledge(&mut self, ack: &Ack, now_ms: u64) {
        self.outbox.acknowledge(ack.epoch, ack.seq, ack.window, now_ms);
        if let Some((provisional, safe_seq)) = self.provisional.as_mut().zip(ack.safe_seq) {
            provisional.forget_through(safe_seq);
        }
        ack.boundaries.iter().for_each(|(stream, boundary)| self.follower.set_boundary(stream, boundary));
    }

    pub fn report(&mut self, now: Now) -> impl Iterator<Item = FileReport> {
        self.follower.report(now).into_iter().chain(self.journal.report(now))
    }

    pub fn begin_flush(&mut self) {
        self.flushed_seq = None;
        self.follower.begin_flush();
        self.journal.begin_flush();
    }

    pub fn is_flushed(&mut self) -> bool {
        if self.flushed_seq.is_none() && self.follower.is_flushed() && self.journal.is_flushed() {
            self.flushed_seq = Some(self.outbox.last());
        }
        self.paused || self.flushed_seq.is_some_and(|seq| self.outbox.acked() >= seq)
    }
}
