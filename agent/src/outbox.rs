//! One log's frames that the master has not acknowledged. It does no I/O.
//!
//! They are kept because their file may be gone by the time that they must be sent again. The window shrinks
//! when acknowledgements are slow, so that on a slow link a quiet file's line does not wait behind a long queue.

use std::collections::VecDeque;

use logweir_model::{JOURNAL_PATH, Masks, envelope};
use logweir_proto::{Batch, Frame, Task, frame};

const WINDOW_BYTES_MIN: u64 = 32 << 10;
const WINDOW_BYTES_FIRST: u64 = 256 << 10;
const SLOW_ACK_MS: u64 = 500;
/// Small frames may go this far past the window, while large ones wait.
const SMALL_FRAMES_BYTES: u64 = 256 << 10;
const BATCH_BYTES_FULL: u64 = 512 << 10;

pub struct Outbox {
    log: u32,
    epoch: u64,
    writer: u32,
    /// The master's last frame when its marks were taken over.
    base: (u64, u32),
    acked: u64,
    sent: u64,
    /// The frames after `acked`, and when each was sent.
    frames: VecDeque<(Frame, u64)>,
    bytes: u64,
    window: u64,
    window_max: u64,
    shrunk_ms: u64,
}

pub fn weight(frame: &Frame) -> u64 {
    (frame.text.len() + frame.fingerprint.len() + frame.path.len() + size_of::<Frame>()) as u64
}

pub fn mask(frame: &mut Frame, masks: &Masks) {
    if frame.kind() == frame::Kind::Data {
        let format = if frame.path == JOURNAL_PATH { envelope::JOURNAL_FORMAT } else { "" };
        frame.text = masks.apply_in(format, &frame.text).into_owned().into();
    }
}

impl Outbox {
    /// Goes on after the master's last frame.
    pub fn new(task: &Task) -> Outbox {
        Outbox {
            log: task.log,
            epoch: task.epoch,
            writer: fastrand::u32(1..),
            base: (task.seq, task.writer),
            acked: task.seq,
            sent: task.seq,
            frames: VecDeque::new(),
            bytes: 0,
            window: WINDOW_BYTES_FIRST.min(task.window),
            window_max: task.window,
            shrunk_ms: 0,
        }
    }

    /// Whether the master has nothing but what this has sent, or had when this began.
    pub fn has_sent_all_of(&self, task: &Task) -> bool {
        let is_ours = task.writer == self.writer || (task.seq, task.writer) == self.base;
        is_ours && !task.refused && task.seq <= self.last()
    }

    /// Prepares to send again what the master lacks. False if its last frame is not one that this can follow:
    /// then only its marks say what it has.
    pub fn resume(&mut self, task: &Task) -> bool {
        self.epoch = task.epoch;
        self.sent = task.seq;
        self.window_max = task.window;
        self.has_sent_all_of(task) && task.seq >= self.acked
    }

    /// Hides secrets in frames that were read before a mask was set.
    pub fn mask(&mut self, masks: &Masks) {
        for (frame, _) in &mut self.frames {
            self.bytes -= weight(frame);
            mask(frame, masks);
            self.bytes += weight(frame);
        }
    }

    /// Gives back the room that a burst of frames needed.
    pub fn release_memory(&mut self) {
        self.frames.shrink_to_fit();
    }

    pub fn last(&self) -> u64 {
        self.acked + self.frames.len() as u64
    }

    pub fn acked(&self) -> u64 {
        self.acked
    }

    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    pub fn has_room(&self) -> bool {
        self.bytes < self.window + SMALL_FRAMES_BYTES
    }

    /// How much a file with a backlog may put in a frame now. Zero: it must wait.
    pub fn bulk_bytes(&self) -> u64 {
        if self.bytes < self.window { self.window / 4 } else { 0 }
    }

    pub fn push(&mut self, frame: Frame) {
        self.bytes += weight(&frame);
        self.frames.push_back((Frame { seq: self.last() + 1, ..frame }, 0));
    }

    pub fn next_batch(&mut self, now_ms: u64) -> Option<Batch> {
        let mut frames = Vec::new();
        let mut bytes = 0;
        for (frame, sent_ms) in self.frames.iter_mut().skip((self.sent - self.acked) as usize) {
            if bytes > 0 && bytes + weight(frame) > BATCH_BYTES_FULL {
                break;
            }
            *sent_ms = now_ms;
            bytes += weight(frame);
            frames.push(frame.clone());
        }
        self.sent += frames.len() as u64;
        (!frames.is_empty()).then_some(Batch {
            log: self.log,
            epoch: self.epoch,
            frames,
            writer: self.writer,
        })
    }

    pub fn acknowledge(&mut self, epoch: u64, seq: u64, window_max: u64, now_ms: u64) {
        while epoch == self.epoch && self.acked < seq.min(self.sent) {
            let (frame, sent_ms) = self.frames.pop_front().expect("what was sent is kept until now");
            self.acked += 1;
            self.bytes -= weight(&frame);
            self.window_max = window_max;
            if now_ms < sent_ms + SLOW_ACK_MS {
                self.window += weight(&frame);
            } else if sent_ms >= self.shrunk_ms {
                self.window /= 2;
                self.shrunk_ms = now_ms;
            }
            self.window = self.window.min(self.window_max).max(WINDOW_BYTES_MIN);
        }
    }
}
