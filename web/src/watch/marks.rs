//! Up to when each log is stored, and why it may lack lines. A window is judged only once all that arrived in it can be read.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use logweir_model::{Log, LogId, now_ms};
use parking_lot::Mutex;

use crate::app::{App, no_master};
use crate::error::{Error, Result};
use crate::{health, threads};

const SETTLE_TIME_MAX: Duration = Duration::from_secs(10);
const ASKING_MAX: usize = 64;
const AGENTS_FRESH: Duration = Duration::from_millis(500);
/// Asking about files means asking every agent.
const FILES_FRESH: Duration = Duration::from_secs(10);

/// Of some logs.
#[derive(Clone)]
pub struct Mark {
    /// By the masters' clocks.
    pub stored_ms: Result<u64>,
    pub doubt: Option<String>,
}

#[derive(Default)]
struct OfLog {
    /// With when it was asked for.
    mark: Option<(u64, Mark)>,
    is_asking: bool,
}

type Doubts = Option<(Instant, HashMap<LogId, String>)>;

#[derive(Default)]
pub struct Marks {
    logs: Mutex<HashMap<LogId, OfLog>>,
    of_agents: Mutex<Doubts>,
    of_files: Mutex<HashMap<LogId, String>>,
    files_asked: Mutex<Option<Instant>>,
}

/// Waits until the masters that answer have stored what they have of the logs.
pub fn stored_ms(app: &App, logs: &[LogId]) -> Result<u64> {
    let answers = app.ask_masters(|peer| {
        let asked_ms = now_ms();
        let floor_ms = peer.heads(logs).ok()?.floor_ms.unwrap_or(asked_ms);
        Some(peer.settle(logs, false, SETTLE_TIME_MAX).map(|()| floor_ms))
    });
    let away = if answers.is_empty() { no_master() } else { Error::unavailable("no master answers") };
    let floors =
        answers.into_iter().filter_map(|(_, floor)| floor).collect::<logweir_peer::Result<Vec<u64>>>();
    let floors =
        floors.map_err(|error| Error::unavailable(format!("its lines are not being stored: {error}")))?;
    floors.into_iter().min().ok_or(away)
}

impl Marks {
    /// The logs' mark, if it was asked for at `due_ms` or later. If not, it is asked for, but since that makes a master
    /// commit, not within `patience_ms` of the last time.
    pub fn since(
        self: &Arc<Marks>,
        app: &Arc<App>,
        logs: &[Log],
        due_ms: u64,
        patience_ms: u64,
    ) -> Option<Mark> {
        let mut known = self.logs.lock();
        let mut all = Some(Mark { stored_ms: Ok(u64::MAX), doubt: None });
        let now_ms = now_ms();
        for log in logs {
            let of_log = known.entry(log.id).or_default();
            match &of_log.mark {
                Some((asked_ms, mark)) if (due_ms..=now_ms).contains(asked_ms) => {
                    all = all.map(|all| all.and(mark))
                }
                last => {
                    all = None;
                    let is_due =
                        last.as_ref().is_none_or(|(asked_ms, _)| now_ms.abs_diff(*asked_ms) >= patience_ms);
                    if is_due
                        && !of_log.is_asking
                        && known.values().filter(|other| other.is_asking).count() < ASKING_MAX
                    {
                        let (marks, app, id) = (self.clone(), app.clone(), log.id);
                        known.entry(id).or_default().is_asking =
                            threads::spawn(move || marks.ask(&app, id)).is_ok();
                    }
                }
            }
        }
        all
    }

    fn ask(self: Arc<Marks>, app: &Arc<App>, log: LogId) {
        let asked_ms = now_ms();
        let mark = Mark { stored_ms: stored_ms(app, &[log]), doubt: self.doubt(app, log) };
        self.logs.lock().insert(log, OfLog { mark: Some((asked_ms, mark)), is_asking: false });
    }

    fn doubt(self: &Arc<Marks>, app: &Arc<App>, log: LogId) -> Option<String> {
        let mut files_asked = self.files_asked.lock();
        if files_asked.is_none_or(|asked| asked.elapsed() >= FILES_FRESH) {
            let (marks, app) = (self.clone(), app.clone());
            // Nobody waits for it, since an agent that hangs holds it up for seconds.
            let ask = move || {
                let doubts = health::doubts(&app, true);
                *marks.of_files.lock() = doubts;
            };
            *files_asked = threads::spawn(ask).ok().map(|()| Instant::now());
        }
        drop(files_asked);
        let mut of_agents = self.of_agents.lock();
        of_agents.take_if(|(asked, _)| asked.elapsed() >= AGENTS_FRESH);
        let (_, doubts) = of_agents.get_or_insert_with(|| (Instant::now(), health::doubts(app, false)));
        doubts.get(&log).cloned().or_else(|| self.of_files.lock().get(&log).cloned())
    }
}

impl Mark {
    fn and(self, other: &Mark) -> Mark {
        let stored_ms = self.stored_ms.and_then(|ms| Ok(ms.min(other.stored_ms.clone()?)));
        Mark { stored_ms, doubt: self.doubt.or_else(|| other.doubt.clone()) }
    }
}
