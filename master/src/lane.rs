//! One log at this master: its hourly files, and the agents that write to them.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, LazyLock, mpsc};
use std::time::{Duration, Instant};

use logweir_model::{AckLevel, Log, Masks, Run, Stamp, now_ms};
use logweir_proto::Batch;
use logweir_spool::format::FrameHeader;
use logweir_spool::{FileRegistry, LaneWriter, Ledger, PartSettings};
use parking_lot::Mutex;

use crate::failover::{Checkpoints, Taken, Version};
use crate::parsers::Parsers;
use crate::pressure::Allowance;
use crate::senders::{Refusals, Streams};
use crate::session::Session;
use crate::subscriber::Subscriber;

/// How long agents are held after the disk has failed, and one agent after a frame of its was refused.
const FAILURE_HOLD: Duration = Duration::from_secs(1);
const REFUSAL_HOLD: Duration = Duration::from_secs(10);
/// Holding back acknowledgements for less than this is ordinary flow control, and is not reported.
const THROTTLE_REPORTED: Duration = Duration::from_secs(10);
const THROTTLED: &str = "its hourly files have used their room, because the store is down or too slow";
/// A part is sealed early for the sake of a correction no more often than this, so that parts stay few.
const CORRECTION_SPACING: Duration = Duration::from_secs(60);
const BACKLOG_SAMPLES_MAX: usize = 10_000;
/// With more agents than this, syncs and acknowledgements are spaced further apart.
const CROWD_AGENTS: usize = 200;

static NO_LEDGER: LazyLock<Ledger> = LazyLock::new(Ledger::default);

pub(crate) type SharedLane = Arc<Mutex<Lane>>;

pub(crate) struct Lane {
    pub log: Arc<Log>,
    pub writer: LaneWriter,
    pub subscribers: HashMap<String, Subscriber>,
    /// Whether it is in the queue of the syncing threads, or with one of them.
    pub syncing: bool,
    pub unsynced_bytes: u64,
    pub last_sync: Instant,
    /// Whether the next sync is not to wait for more frames.
    pub is_sync_urgent: bool,
    pub streams: Streams,
    pub refusals: Refusals,
    /// `None` where there is no failover.
    pub checkpoints: Option<Checkpoints>,
    /// See [`Version::replacements`].
    replacements: u64,
    /// Each is told when the lane is synced up to its stamp, and dropped untold if a write fails first.
    sync_waiters: VecDeque<(Stamp, mpsc::SyncSender<()>)>,
    /// The log's, once a sender has needed them.
    masks: Option<Arc<Masks>>,
    registry: Arc<FileRegistry>,
    parsers: Parsers,
    allowance: Allowance,
    settings: PartSettings,
    failure: Option<(String, Instant)>,
    throttled_since: Option<Instant>,
    /// Stamps that the store has not reached, and when each was the lane's end.
    backlog: VecDeque<(Stamp, Instant)>,
    /// What the latest tasks were sent under.
    told: (Option<String>, u64),
    epoch: u64,
    /// Whether any frame has corrected a file's format since the master started.
    pub has_had_corrections: bool,
    sealed_for_correction: Option<Instant>,
}

pub(crate) fn ledger_of<'a>(writer: &'a LaneWriter, agent: &str) -> &'a Ledger {
    writer.ledgers().0.get(agent).unwrap_or(&NO_LEDGER)
}

/// What became of some frames.
#[derive(Debug, PartialEq, Eq)]
pub enum Appended {
    All,
    /// Those before one that cannot follow its file's mark, and why it cannot.
    Refused(String),
    DiskFailed,
}

impl Lane {
    pub fn new(log: Arc<Log>, writer: LaneWriter, registry: Arc<FileRegistry>) -> Lane {
        Lane {
            settings: Allowance::UNLIMITED.part_settings(&log.settings),
            log,
            writer,
            subscribers: HashMap::new(),
            syncing: false,
            unsynced_bytes: 0,
            last_sync: Instant::now(),
            is_sync_urgent: false,
            streams: Streams::default(),
            refusals: Refusals::default(),
            checkpoints: None,
            replacements: 0,
            sync_waiters: VecDeque::new(),
            masks: None,
            registry,
            parsers: Parsers::default(),
            allowance: Allowance::UNLIMITED,
            failure: None,
            throttled_since: None,
            backlog: VecDeque::new(),
            told: (None, 0),
            epoch: 0,
            has_had_corrections: false,
            sealed_for_correction: None,
        }
    }

    pub fn set_log(&mut self, log: &Arc<Log>) {
        if std::mem::replace(&mut self.log, log.clone()).settings != log.settings {
            self.settings = self.allowance.part_settings(&log.settings);
            self.masks = None;
            self.push_tasks(None);
        }
    }

    pub fn masks(&mut self) -> crate::Result<Arc<Masks>> {
        let masks =
            self.masks.take().map_or_else(|| Masks::new(&self.log.settings.reading.mask).map(Arc::new), Ok);
        Ok(self.masks.insert(masks.map_err(|invalid| crate::Error::Refused(invalid.0))?).clone())
    }

    pub fn synced_version(&self) -> Version {
        Version { end: self.writer.lane_files().end(), replacements: self.replacements }
    }

    pub fn written_version(&self) -> Version {
        Version { end: self.writer.end(), replacements: self.replacements }
    }

    /// How far it is stored so that no failover can undo it.
    pub fn safe(&self) -> Version {
        let stored = || Version { end: self.writer.lane_files().stored(), replacements: self.replacements };
        self.checkpoints.as_ref().map_or_else(stored, |checkpoints| checkpoints.published)
    }

    /// Asks for all that is written to be made safe without delay.
    pub fn hurry(&mut self) {
        let written = self.written_version();
        self.checkpoints.iter_mut().for_each(|checkpoints| checkpoints.awaited = written);
        self.registry.hurry(self.writer.lane_files(), written.end);
    }

    pub fn note_published(&mut self, taken: &Taken) {
        let Some(checkpoints) = &mut self.checkpoints else { return };
        checkpoints.note_published(taken);
        for (name, subscriber) in &mut self.subscribers {
            subscriber.safe_seq.iter_mut().for_each(|seq| *seq = checkpoints.safe_seq(name));
        }
        self.catch_up();
    }

    /// Durably gives each name its ledger from another lane, which ended at that stamp, or none. Says whether anything
    /// was to be done.
    pub fn replace_ledgers<'a>(
        &mut self,
        ledgers: impl Iterator<Item = (&'a str, Option<(Ledger, Stamp)>)>,
    ) -> crate::Result<bool> {
        let mut after = Stamp::MIN;
        let mut changes = Vec::new();
        for (name, given) in ledgers {
            // Readers merge lanes by arrival time, so an agent's next line must arrive after its last.
            after = after.max(given.as_ref().map_or(Stamp::MIN, |(_, end)| Stamp::at(end.millis + 1)));
            if given.is_some() || self.writer.ledgers().0.contains_key(name) {
                changes.push((name, given.map(|(ledger, _)| ledger)));
            }
        }
        if changes.is_empty() {
            return Ok(false);
        }
        let outcome = self.writer.replace_ledgers(changes, after);
        self.replacements += 1;
        self.check(outcome).ok_or_else(|| crate::Error::Unavailable(self.blockage().unwrap_or_default()))?;
        Ok(true)
    }

    pub fn subscribe(&mut self, session: &Arc<Session>) {
        let checkpoints = self.checkpoints.as_ref().filter(|_| session.record.may_move);
        let safe_seq = checkpoints.map(|checkpoints| checkpoints.safe_seq(&session.name));
        self.subscribers.insert(session.name.clone(), Subscriber::new(session.clone(), safe_seq));
        self.push_tasks(Some(&session.name));
    }

    pub fn unsubscribe(&mut self, session: &Arc<Session>) {
        if self.subscribers.get(&session.name).is_some_and(|known| Arc::ptr_eq(&known.session, session)) {
            self.subscribers.remove(&session.name);
        }
    }

    /// Why nothing can be written.
    pub fn blockage(&self) -> Option<String> {
        let full = || "the master's disk is full; free some space, or set --max-disk".into();
        self.failure.as_ref().map(|(failure, _)| failure.clone()).or_else(|| self.allowance.full.then(full))
    }

    /// Why nothing should be written for now.
    pub fn why_no_room(&self) -> Option<String> {
        self.blockage().or_else(|| self.is_throttled().then(|| THROTTLED.into()))
    }

    /// Why agents are held back, for people.
    pub fn held(&self) -> Option<String> {
        let is_long = |since: &Instant| since.elapsed() > THROTTLE_REPORTED;
        self.blockage().or_else(|| self.throttled_since.filter(is_long).map(|_| THROTTLED.into()))
    }

    pub fn is_crowded(&self) -> bool {
        self.subscribers.len() > CROWD_AGENTS
    }

    pub fn is_throttled(&self) -> bool {
        self.writer.lane_files().bytes().0 > self.allowance.bytes_max
    }

    /// For how long the oldest frame that the store lacks has been here.
    pub fn behind(&self) -> Duration {
        self.backlog.front().map_or(Duration::ZERO, |(_, since)| since.elapsed())
    }

    fn hold(&self) -> Option<String> {
        if self.log.settings.paused { Some("the log is paused".into()) } else { self.blockage() }
    }

    /// Sends a new task to one agent or to all. Frames that they have sent under the old one are dropped.
    fn push_tasks(&mut self, only: Option<&str>) {
        let hold = self.hold();
        let window = self.allowance.window(self.subscribers.len());
        self.epoch += 1;
        let push = |subscriber: &mut Subscriber| {
            subscriber.epoch = self.epoch;
            let ledger = ledger_of(&self.writer, &subscriber.session.name);
            subscriber.push_task(&self.log, ledger, self.writer.end(), hold.clone(), window);
        };
        match only {
            Some(agent) => self.subscribers.get_mut(agent).into_iter().for_each(push),
            None => {
                self.subscribers.values_mut().for_each(push);
                self.told = (hold, self.writer.write_failures());
            }
        }
        self.release_acks(only);
    }

    pub fn accept(&mut self, session: &Arc<Session>, batch: &Batch) {
        let name = &session.name;
        let held = self.hold().is_some();
        let is_current = |known: &&mut Subscriber| {
            Arc::ptr_eq(&known.session, session)
                && known.epoch == batch.epoch
                && known.refusal.is_none()
                && !held
        };
        let Some(subscriber) = self.subscribers.get_mut(name).filter(is_current) else { return };
        let ledger = ledger_of(&self.writer, name);
        let refusal = match subscriber.headers(&self.log, ledger, &mut self.parsers, batch, now_ms()) {
            Ok(frames) => match self.append(frames) {
                Appended::All => None,
                Appended::Refused(refusal) => Some(refusal),
                Appended::DiskFailed => return,
            },
            Err(refusal) => Some(refusal),
        };
        let subscriber = self.subscribers.get_mut(name).expect("it was there above");
        if let Some(refusal) = refusal {
            tracing::warn!(agent = name, log = %self.log.name, refusal, "refused a frame");
            subscriber.refusal = Some((refusal, Instant::now()));
            return self.push_tasks(Some(name));
        }
        let bytes = batch.frames.iter().map(|frame| frame.text.len() as u64).sum();
        subscriber.await_ack(self.writer.end(), ledger_of(&self.writer, name).seq, bytes);
        match self.log.settings.ack {
            AckLevel::Written => self.release_acks(Some(name)),
            AckLevel::Synced => {}
            AckLevel::Stored => self.hurry(),
        }
    }

    pub fn append(&mut self, frames: Vec<(FrameHeader, &[u8])>) -> Appended {
        self.unsynced_bytes += frames.iter().map(|(_, text)| text.len() as u64).sum::<u64>();
        self.writer.may_gather = self.is_crowded() && self.log.settings.ack != AckLevel::Written;
        let outcome = self.writer.append(frames, &self.settings, now_ms());
        self.has_had_corrections |= self.writer.has_correction();
        match self.check(outcome) {
            Some(None) => Appended::All,
            Some(Some(refusal)) => Appended::Refused(refusal),
            None => Appended::DiskFailed,
        }
    }

    /// Takes the outcome of anything done to the writer, and tells agents if they must send again or wait.
    pub fn check<T>(&mut self, outcome: logweir_spool::Result<T>) -> Option<T> {
        if let Err(error) = &outcome {
            tracing::error!(log = %self.log.name, %error, "cannot write an hourly file; agents will send again");
            self.failure = Some((format!("the master cannot write: {error}"), Instant::now()));
            let end = self.writer.end();
            self.checkpoints.iter_mut().for_each(|known| known.awaited.end = known.awaited.end.min(end));
        }
        self.release_sync_waiters();
        if self.told != (self.hold(), self.writer.write_failures()) {
            self.push_tasks(None);
        }
        outcome.ok()
    }

    /// The result gets a message once all that is written now is synced. If the disk fails first, it is disconnected.
    pub fn await_sync(&mut self, is_urgent: bool) -> mpsc::Receiver<()> {
        let (sender, synced) = mpsc::sync_channel(1);
        self.is_sync_urgent |= is_urgent;
        self.sync_waiters.push_back((self.writer.end(), sender));
        self.release_sync_waiters();
        synced
    }

    fn release_sync_waiters(&mut self) {
        let synced = self.writer.lane_files().end();
        while let Some((_, waiter)) = self.sync_waiters.pop_front_if(|(end, _)| *end <= synced) {
            // It may have given up.
            let _ = waiter.try_send(());
        }
        // A failure takes the written watermark back to the synced one.
        self.sync_waiters.retain(|(end, _)| *end <= self.writer.end());
    }

    /// Acknowledges what has passed the log's watermark, to one agent or to all.
    pub fn release_acks(&mut self, only: Option<&str>) {
        if self.is_throttled() {
            self.throttled_since.get_or_insert_with(Instant::now);
            return;
        }
        self.throttled_since = None;
        let watermark = match self.log.settings.ack {
            AckLevel::Written => self.writer.end(),
            AckLevel::Synced => self.writer.lane_files().end(),
            AckLevel::Stored => self.safe().end,
        };
        let window = self.allowance.window(self.subscribers.len());
        let is_crowded = self.is_crowded();
        let now = Instant::now();
        let release = |subscriber: &mut Subscriber| {
            if !(is_crowded && subscriber.may_delay_ack(now, window)) {
                subscriber.release(&self.log, watermark, window);
            }
        };
        match only {
            Some(agent) => self.subscribers.get_mut(agent).into_iter().for_each(release),
            None => self.subscribers.values_mut().for_each(release),
        }
    }

    /// Deletes what the store has, and acknowledges what that allows.
    pub fn catch_up(&mut self) {
        // After a failover, a file past the seal may be all that is left of a push.
        if let Err(error) = self.writer.delete_finished(self.safe().end) {
            tracing::debug!(log = %self.log.name, %error, "cannot delete an hourly file yet");
        }
        self.check(Ok(()));
        self.release_acks(None);
    }

    /// What time alone makes due.
    pub fn tick(&mut self, allowance: Allowance) {
        if std::mem::replace(&mut self.allowance, allowance) != allowance {
            self.settings = allowance.part_settings(&self.log.settings);
        }
        self.failure.take_if(|(_, since)| since.elapsed() > FAILURE_HOLD);
        let forgive = |(name, subscriber): (&String, &mut Subscriber)| {
            subscriber.refusal.take_if(|(_, since)| since.elapsed() > REFUSAL_HOLD).map(|_| name.clone())
        };
        for name in Vec::from_iter(self.subscribers.iter_mut().filter_map(forgive)) {
            self.push_tasks(Some(&name));
        }
        let is_correction_due = self.writer.has_correction()
            && self.sealed_for_correction.is_none_or(|since| since.elapsed() > CORRECTION_SPACING);
        if is_correction_due {
            self.sealed_for_correction = Some(Instant::now());
        }
        // Only a sealed part can be deleted to make room.
        let sealed = if allowance.full || is_correction_due {
            self.writer.seal()
        } else {
            self.writer.seal_if_due(&self.settings, now_ms())
        };
        self.check(sealed);
        self.writer.raise_floor(Run::FILL_MS, now_ms());
        self.catch_up();

        let stored = self.writer.lane_files().stored();
        let end = self.writer.lane_files().end();
        self.backlog.drain(..self.backlog.partition_point(|&(stamp, _)| stamp <= stored));
        let is_new = self.backlog.back().map_or(stored, |&(stamp, _)| stamp) < end;
        if is_new && self.backlog.len() < BACKLOG_SAMPLES_MAX {
            self.backlog.push_back((end, Instant::now()));
        }
    }
}
