//! The thread that reads: it gives each log its turn, and answers the master.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use logweir_model::units::Size;
use logweir_model::{fault, now_ms};
use logweir_proto::answer::Reply;
use logweir_proto::ask::Question;
use logweir_proto::{Answer, Ask, FromAgent, Report, Roster, Task, from_agent, from_master};
use tokio::sync::mpsc::UnboundedSender;

use crate::allow::Allow;
use crate::browse;
use crate::collected_log::CollectedLog;
use crate::disk::{RealDisk, Watch};
use crate::files::{Follower, Now};
use crate::outbox::weight;
use crate::pace::Pace;
use crate::rules::RuleSearch;

/// A scan is the truth, whatever inotify says or fails to say.
const RESCAN_MS: u64 = 5000;
const RESCAN_UNWATCHED_MS: u64 = 1000;
const RULES_MS: u64 = 1000;
/// How often the buffers that a backlog needed are given back.
const RELEASE_MS: u64 = 10_000;
/// Scans are at least this far apart, and take at most this share of the time.
const SCAN_SPACING_MS: u64 = 20;
const SCAN_SHARE: u64 = 5;
/// The same while somebody waits for a flush.
const FLUSH_SCAN_SHARE: u64 = 2;
/// The usual scans of many logs are due together, since each round of the collector looks at every log.
const RESCAN_STEP_MS: u64 = 250;
/// After scanning for this long, the agent reads, and answers the master, before it scans the other logs.
const SCAN_ROUND_MS: u64 = 100;
/// With this much unacknowledged in all logs together, files with a backlog wait, in logs that have any there.
const UNACKED_BYTES_MAX: u64 = 32 << 20;
/// What one log may read before the others, and the master, have a turn.
const TURN_BYTES: u64 = 256 << 10;
const REPORT_BYTES_MAX: usize = 6 << 20;

pub enum Input {
    Connected(UnboundedSender<FromAgent>),
    Disconnected,
    Told(Box<from_master::Message>),
    Hinted,
}

struct Collector {
    disk: Rc<RealDisk>,
    journal_folders: Vec<PathBuf>,
    rules: Vec<RuleSearch>,
    rules_due_ms: u64,
    /// What was last logged about inotify.
    watch_failure: Option<String>,
    pace: Pace,
    started: Instant,
    link: Option<UnboundedSender<FromAgent>>,
    logs: BTreeMap<u32, CollectedLog>,
    /// The log that had the last turn.
    last_turn: u32,
    flushes: Vec<u64>,
}

/// The queue of inputs holds no more than answers to what the collector has sent, and the master's tasks.
pub fn start(allow: Allow, journal_folders: Vec<PathBuf>, max_rate: Option<Size>) -> Sender<Input> {
    let open_files_max = crate::process::raise_file_limit() / 2;
    let (sender, inputs) = mpsc::channel();
    let waker = sender.clone();
    // It fails only when the agent is stopping.
    let watch = Watch::new(move || _ = waker.send(Input::Hinted));
    std::thread::spawn(move || {
        let collector = Collector {
            disk: Rc::new(RealDisk::new(allow, watch, open_files_max)),
            journal_folders,
            rules: Vec::new(),
            rules_due_ms: u64::MAX,
            watch_failure: None,
            pace: Pace::new(max_rate.map(|rate| rate.0)),
            started: Instant::now(),
            link: None,
            logs: BTreeMap::new(),
            last_turn: 0,
            flushes: Vec::new(),
        };
        collector.run(&inputs)
    });
    sender
}

impl Collector {
    fn now(&self) -> Now {
        // It starts high, so that times before the start can be named.
        Now { ms: (1 << 40) + self.started.elapsed().as_millis() as u64, wall_ms: now_ms() }
    }

    fn run(mut self, inputs: &Receiver<Input>) {
        let mut release_ms = 0;
        loop {
            self.scan();
            if self.now().ms >= self.rules_due_ms {
                self.look_for_values();
            }
            let due_ms = self.read().min(self.rules_due_ms);
            let of_logs = self.logs.values().map(|log| self.scan_due_ms(log).min(log.journal.due_ms()));
            let due_ms = of_logs.fold(due_ms, u64::min);
            self.answer_flushes();
            if self.now().ms >= release_ms {
                release_ms = self.now().ms + RELEASE_MS;
                self.logs.values_mut().for_each(|log| log.outbox.release_memory());
                let provisional = self.logs.values_mut().filter_map(|log| log.provisional.as_mut());
                provisional.for_each(|provisional| provisional.keep_within_limit(&*self.disk));
                crate::process::release_memory();
            }
            match inputs
                .recv_timeout(Duration::from_millis(due_ms.saturating_sub(self.now().ms).min(RESCAN_MS)))
            {
                Ok(first) => {
                    std::iter::once(first).chain(inputs.try_iter()).for_each(|input| self.take(input))
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return,
            }
        }
    }

    fn take(&mut self, input: Input) {
        match input {
            Input::Connected(link) => self.link = Some(link),
            Input::Disconnected => {
                self.link = None;
                self.flushes = Vec::new();
                self.rules = Vec::new();
                self.logs.values_mut().for_each(|log| log.may_send = false);
            }
            Input::Hinted => {
                let hints = self.disk.watch.take_hints();
                self.logs.values_mut().for_each(|log| log.follower.hint(&hints));
            }
            Input::Told(message) => self.obey(*message),
        }
    }

    fn obey(&mut self, message: from_master::Message) {
        match message {
            from_master::Message::Task(task) => self.take_task(task),
            from_master::Message::Roster(roster) => self.take_roster(roster),
            from_master::Message::Ack(ack) => {
                let now_ms = self.now().ms;
                self.logs.get_mut(&ack.log).into_iter().for_each(|log| log.acknowledge(&ack, now_ms));
            }
            from_master::Message::Ask(ask) => self.take_question(ask),
            from_master::Message::Welcome(_)
            | from_master::Message::Others(_)
            | from_master::Message::Beat(_) => {}
        }
    }

    fn take_roster(&mut self, Roster { logs, rules }: Roster) {
        self.logs.retain(|id, _| logs.contains(id));
        let mut known = std::mem::take(&mut self.rules);
        for rule in rules {
            let same = known.extract_if(.., |search| search.rule == rule).next();
            self.rules.push(same.unwrap_or_else(|| RuleSearch::new(rule)));
        }
        self.look_for_values();
    }

    fn look_for_values(&mut self) {
        let started_ms = self.now().ms;
        for found in self.rules.iter_mut().filter_map(|search| search.look(&*self.disk)) {
            send(self.link.as_ref(), from_agent::Message::Found(found));
        }
        // At most a hundredth of the time.
        let pause_ms = RULES_MS.max((self.now().ms - started_ms) * 100);
        self.rules_due_ms = if self.rules.is_empty() { u64::MAX } else { started_ms + pause_ms };
    }

    fn take_task(&mut self, task: Task) {
        let (id, now) = (task.log, self.now());
        let mut log = CollectedLog::with_task(
            self.logs.remove(&id),
            task,
            self.disk.clone(),
            &self.journal_folders,
            now,
        );
        if !self.flushes.is_empty() {
            log.begin_flush();
        }
        self.logs.insert(id, log);
    }

    fn take_question(&mut self, Ask { id, question }: Ask) {
        let named = |path: &str, error: std::io::Error| {
            Reply::Error(format!("the agent cannot read {path}: {error}"))
        };
        let reply = match question {
            Some(Question::Flush(_)) => {
                self.logs.values_mut().for_each(CollectedLog::begin_flush);
                return self.flushes.push(id);
            }
            Some(Question::Report(_)) => Some(Reply::Report(self.report())),
            Some(Question::Browse(path)) => Some(
                browse::list(&*self.disk, Path::new(&path))
                    .map_or_else(|error| named(&path, error), Reply::Listing),
            ),
            Some(Question::Sample(path)) => Some(match browse::sample(&*self.disk, Path::new(&path)) {
                Ok(bytes) => Reply::Sample(bytes.into()),
                Err(error) => named(&path, error),
            }),
            Some(Question::Ping(_)) | None => {
                self.look_for_values();
                None
            }
        };
        send(self.link.as_ref(), from_agent::Message::Answer(Answer { id, reply }));
    }

    fn report(&mut self) -> Report {
        let now = self.now();
        let mut report = Report::default();
        report.warnings.extend(self.watch_failure.clone());
        for (&id, log) in &mut self.logs {
            report.pinned_bytes += log.follower.pinned_bytes();
            report.pinned_bytes += log.provisional.as_ref().map_or(0, |kept| kept.pinned_bytes(&*self.disk));
            report.files.extend(log.report(now).map(|file| logweir_proto::FileReport { log: id, ..file }));
        }
        let size = |file: &logweir_proto::FileReport| 2 * file.location.len().max(file.path.len()) + 200;
        if report.files.iter().map(size).sum::<usize>() > REPORT_BYTES_MAX {
            let all = report.files.len();
            let mut bytes = 0;
            report
                .files
                .sort_by_key(|file| !matches!(file.state.as_str(), "unreadable" | "reading" | "deleted"));
            report.files.retain(|file| {
                bytes += size(file);
                bytes <= REPORT_BYTES_MAX
            });
            report.warnings.push(format!("only {} of its {all} files are listed", report.files.len()));
        }
        report
    }

    fn scan_due_ms(&self, log: &CollectedLog) -> u64 {
        let period_ms = if self.watch_failure.is_some() { RESCAN_UNWATCHED_MS } else { RESCAN_MS };
        let usual_ms = (log.scanned_ms + period_ms) / RESCAN_STEP_MS * RESCAN_STEP_MS;
        log.rested_ms.max(log.follower.scan_due_ms().unwrap_or(u64::MAX).min(usual_ms))
    }

    /// Scans the logs that are due, starting with those that have waited longest.
    fn scan(&mut self) {
        let now_ms = self.now().ms;
        let due = self.logs.iter().filter(|(_, log)| self.scan_due_ms(log) <= now_ms);
        let mut due = Vec::from_iter(due.map(|(&id, log)| (log.scanned_ms, id)));
        due.sort_unstable();
        let share = if self.flushes.is_empty() { SCAN_SHARE } else { FLUSH_SCAN_SHARE };
        for (_, id) in &due {
            let now = self.now();
            if now.ms > now_ms + SCAN_ROUND_MS {
                break;
            }
            let started = Instant::now();
            let log = self.logs.get_mut(id).expect("it was just listed");
            log.follower.scan(now);
            let took_ms = started.elapsed().as_millis() as u64;
            log.scanned_ms = now.ms;
            log.rested_ms = now.ms + (took_ms * share).max(SCAN_SPACING_MS);
        }
        if !due.is_empty() {
            let followers = || self.logs.values().map(|log| &log.follower);
            let cursor = followers().filter_map(Follower::event_cursor).min().unwrap_or(u64::MAX);
            self.disk.watch.keep_only(&followers().flat_map(Follower::folders).collect(), cursor);
            let failure = self.disk.watch.failure();
            if let Some(failure) = failure.as_ref().filter(|_| self.watch_failure.is_none()) {
                tracing::warn!("{failure}");
            }
            self.watch_failure = failure;
        }
    }

    /// Gives each log a turn, and says when there may be more to read.
    fn read(&mut self) -> u64 {
        let mut unacked: u64 = self.logs.values().map(|log| log.outbox.bytes()).sum();
        let after = self.last_turn.wrapping_add(1);
        let order: Vec<u32> =
            self.logs.range(after..).chain(self.logs.range(..after)).map(|(&id, _)| id).collect();
        let mut due_ms = u64::MAX;
        for id in order {
            let now = self.now();
            let log = self.logs.get_mut(&id).expect("it was just listed");
            log.journal.look(now);
            let mut taken = 0;
            while log.outbox.has_room() {
                if taken >= TURN_BYTES || self.pace.ready_ms() > now.ms {
                    due_ms = due_ms.min(self.pace.ready_ms());
                    break;
                }
                let crowded = unacked > UNACKED_BYTES_MAX && log.outbox.bytes() > 0;
                let bulk_bytes =
                    if crowded { 0 } else { log.outbox.bulk_bytes().min(self.pace.frame_bytes_max()) };
                let Some(frame) = log.next_frame(bulk_bytes as usize, now) else {
                    due_ms = due_ms.min(log.follower.due_ms());
                    break;
                };
                self.pace.spend(frame.text.len() as u64, now.ms);
                taken += weight(&frame);
                unacked += weight(&frame);
                self.last_turn = id;
                log.push(frame);
            }
            while let Some(batch) = log.may_send.then(|| log.outbox.next_batch(now.ms)).flatten() {
                // A test may crash here, and has no way to make it fail.
                let _ = fault::point("send");
                send(self.link.as_ref(), from_agent::Message::Batch(batch));
            }
        }
        due_ms
    }

    fn answer_flushes(&mut self) {
        if self.flushes.is_empty() {
            return;
        }
        let waiting = self.logs.values_mut().map(CollectedLog::is_flushed).filter(|flushed| !flushed).count();
        for id in self.flushes.extract_if(.., |_| waiting == 0) {
            send(self.link.as_ref(), from_agent::Message::Answer(Answer { id, reply: None }));
        }
    }
}

fn send(link: Option<&UnboundedSender<FromAgent>>, message: from_agent::Message) {
    // If the session has ended, the next one's tasks say what to send again.
    if let Some(link) = link {
        let _ = link.send(message.into());
    }
}
