//! An agent on a disk in memory, a master's ledger, and the link between them.

use std::cell::RefMut;
use std::collections::VecDeque;
use std::rc::Rc;

use logweir_model::{Gap, Stamp};
use logweir_proto::{Ack, Batch, FileReport, Frame, Mark, Task, frame};
use logweir_spool::Ledger;
use logweir_spool::format::{FrameHeader, Kind};

use crate::collected_log::CollectedLog;
use crate::disk::memory::{Files, MemoryDisk, Traits};
use crate::files::{Follower, Now};

const WINDOW_BYTES: u64 = 1 << 20;
const ROUND_MS: u64 = 500;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stored {
    Text(bytes::Bytes),
    Gap(Gap),
}

/// What the master has.
#[derive(Clone, Default)]
pub struct Received {
    ledger: Ledger,
    /// Each frame's text, with its stream.
    pub frames: Vec<(String, Stored)>,
}

pub struct World {
    pub disk: MemoryDisk,
    pub task: Task,
    agent: Option<CollectedLog>,
    /// How often an agent has begun from the marks, and the master's last frame when it last did.
    pub agents_started: usize,
    started_at_seq: u64,
    on_the_way: VecDeque<Batch>,
    pub written: Received,
    synced: Received,
    /// What a successor would have. `None` where masters do not fail over.
    safe: Option<Received>,
    /// What failovers have undone since the agent last began from the marks.
    pub undone: Vec<(String, Stored)>,
}

impl World {
    pub fn new(traits: Traits, glob: &str) -> World {
        World {
            disk: MemoryDisk::new(traits),
            task: Task {
                paths: vec![glob.into()],
                boundary: Some("line".into()),
                window: WINDOW_BYTES,
                ..Task::default()
            },
            agent: None,
            agents_started: 0,
            started_at_seq: 0,
            on_the_way: VecDeque::new(),
            written: Received::default(),
            synced: Received::default(),
            safe: None,
            undone: Vec::new(),
        }
    }

    pub fn files(&self) -> RefMut<'_, Files> {
        self.disk.files.borrow_mut()
    }

    fn now(&self) -> Now {
        let wall_ms = self.files().now_ns / 1_000_000;
        Now { ms: wall_ms, wall_ms }
    }

    pub fn pass(&self, ms: u64) {
        self.files().now_ns += ms * 1_000_000;
    }

    /// A new session, as after either side has started or the link was cut.
    pub fn connect(&mut self) {
        self.task.epoch += 1;
        let ledger = &self.written.ledger;
        let mark = |(&file, mark): (&u64, &logweir_spool::Mark)| Mark {
            file,
            path: mark.path.clone(),
            offset: mark.offset,
            fingerprint: mark.fingerprint.clone(),
            boundary: None,
        };
        let task = Task {
            seq: ledger.seq,
            writer: ledger.writer,
            begun: ledger.begun.clone(),
            marks: ledger.marks.iter().map(mark).collect(),
            safe_seq: self.safe_seq(),
            ..self.task.clone()
        };
        if self.agent.is_none() || task.seq < self.started_at_seq {
            self.agents_started += 1;
            self.started_at_seq = task.seq;
            self.undone.clear();
        }
        let disk = Rc::new(self.disk.clone());
        self.agent = Some(CollectedLog::with_task(self.agent.take(), task, disk, &[], self.now()));
    }

    fn safe_seq(&self) -> Option<u64> {
        self.safe.as_ref().map(|safe| safe.ledger.seq)
    }

    /// Makes all that is synced safe from a failover. The agent hears of it with the next acknowledgement.
    pub fn make_safe(&mut self) {
        self.safe = Some(self.synced.clone());
    }

    /// Another master takes over, with what is safe.
    pub fn fail_over(&mut self) {
        self.synced = self.safe.clone().expect("masters fail over");
        self.undone.extend_from_slice(&self.written.frames[self.synced.frames.len()..]);
        self.restart_master();
    }

    pub fn kill_agent(&mut self) {
        self.agent = None;
        self.files().drop_watches();
    }

    /// It loses what it has not synced.
    pub fn restart_master(&mut self) {
        self.written = self.synced.clone();
        self.on_the_way.clear();
        if self.agent.is_some() {
            self.connect();
        }
    }

    /// Lets the agent take its hints, scan if it wants to or `must_scan`, and read up to `frames`.
    pub fn read(&mut self, frames: usize, bulk_bytes: usize, must_scan: bool) {
        let now = self.now();
        let hints = std::mem::take(&mut self.files().hints);
        let Some(log) = &mut self.agent else { return };
        log.follower.hint(&hints);
        if must_scan || log.follower.scan_due_ms().is_some_and(|due_ms| due_ms <= now.ms) {
            log.follower.scan(now);
        }
        for _ in 0..frames {
            let Some(frame) = log.next_frame(bulk_bytes, now) else { break };
            log.push(frame);
        }
        self.on_the_way.extend(std::iter::from_fn(|| log.outbox.next_batch(now.ms)));
    }

    /// Batches of earlier sessions arrive too, and are dropped for their epoch.
    pub fn deliver(&mut self, batches: usize) {
        for batch in Vec::from_iter(self.on_the_way.drain(..batches.min(self.on_the_way.len()))) {
            for frame in batch.frames.iter().filter(|_| batch.epoch == self.task.epoch) {
                let header = header(frame, batch.writer);
                assert_eq!(self.written.ledger.refusal(&header), None);
                self.written.ledger.apply(&header, Stamp::MIN);
                assert!(self.written.ledger.refusal(&header).is_some(), "a frame was taken twice");
                let stored = match header.kind {
                    Kind::Gap => Stored::Gap(Gap::from_line(&frame.text).expect("a notice is JSON")),
                    Kind::Data => Stored::Text(frame.text.clone()),
                    _ => continue,
                };
                self.written.frames.push((frame.path.clone(), stored));
            }
        }
    }

    pub fn sync(&mut self, is_ack_lost: bool) {
        self.synced = self.written.clone();
        let now = self.now();
        let (epoch, seq, safe_seq) = (self.task.epoch, self.synced.ledger.seq, self.safe_seq());
        if let Some(log) = self.agent.as_mut().filter(|_| !is_ack_lost) {
            log.acknowledge(&Ack { epoch, seq, window: WINDOW_BYTES, safe_seq, ..Ack::default() }, now.ms);
        }
    }

    pub fn round(&mut self) {
        self.read(usize::MAX, 1 << 19, true);
        self.deliver(usize::MAX);
        self.sync(false);
    }

    /// Lets all run undisturbed for this long.
    pub fn run(&mut self, ms: u64) {
        self.connect();
        for _ in 0..ms.div_ceil(ROUND_MS) {
            self.round();
            self.pass(ROUND_MS);
        }
    }

    /// As `status --wait` does.
    pub fn flush(&mut self) {
        self.connect();
        self.follower().begin_flush();
        for _ in 0..300 {
            self.round();
            if self.follower().is_flushed() {
                return;
            }
            self.pass(ROUND_MS);
        }
        panic!("a flush never ends: {:#?}", self.report());
    }

    fn follower(&mut self) -> &mut Follower {
        &mut self.agent.as_mut().expect("the agent runs").follower
    }

    pub fn report(&mut self) -> Vec<FileReport> {
        let now = self.now();
        self.follower().report(now)
    }

    /// All that is stored, with each notice as a line `gap: REASON`.
    pub fn text(&self) -> String {
        let text = |(_, stored): &(String, Stored)| match stored {
            Stored::Text(text) => String::from_utf8_lossy(text).into_owned(),
            Stored::Gap(gap) => format!("gap: {}\n", gap.reason),
        };
        self.written.frames.iter().map(text).collect()
    }

    pub fn marks(&self) -> usize {
        self.written.ledger.marks.len()
    }
}

fn header(frame: &Frame, writer: u32) -> FrameHeader {
    let kind = match frame.kind() {
        frame::Kind::Data => Kind::Data,
        frame::Kind::Gap => Kind::Gap,
        frame::Kind::Mark => Kind::Mark,
        frame::Kind::End => Kind::End,
        frame::Kind::Begun => Kind::Begun,
    };
    let Frame { seq, path, file, from, to, fingerprint, .. } = frame.clone();
    FrameHeader { kind, seq, path, file, from, to, fingerprint, writer, ..FrameHeader::default() }
}
