//! Starts each check and each count when it is due. It never waits for the store or a master itself.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use logweir_catalog::View;
use logweir_model::{Alert, Log, SavedView, now_ms};
use logweir_query::Scope;
use parking_lot::Mutex;

use super::check::Checker;
use super::counters::{self, COUNT_EVERY_MS};
use super::lease::Lease;
use super::marks::{Mark, Marks};
use super::observe::scope_for;
use super::outbox::Deliveries;
use super::state::Slot;
use crate::access::Who;
use crate::app::App;
use crate::error::{Error, Result};
use crate::threads::STACK_BYTES;

const TICK: Duration = Duration::from_millis(50);
const IDLE_TICK: Duration = Duration::from_millis(250);
/// Tasks that have begun lately. One that runs for longer is slow, and makes room for others.
const STARTING_MAX: usize = 32;
const STARTING_TIME: Duration = Duration::from_millis(200);
const RUNNING_MAX: usize = 96;
const RUN_TIME_MAX: Duration = Duration::from_secs(60);

#[derive(Clone)]
enum Work {
    Check(Arc<Alert>, Arc<Mutex<Checker>>, Arc<Slot>),
    Count(Arc<SavedView>),
}

struct Task {
    work: Work,
    logs: Result<Vec<Log>>,
    due_ms: u64,
    running: Option<Running>,
}

struct Running {
    /// It gives when the task is due again.
    thread: JoinHandle<u64>,
    began: Instant,
    cancel: Arc<AtomicBool>,
}

#[derive(Default)]
struct Schedule {
    view: Arc<View>,
    /// By the id of the alert or the view.
    tasks: HashMap<u32, Task>,
    marks: Arc<Marks>,
    deliveries: Deliveries,
}

/// Its threads end when the server stops, and may be cut off at any point.
pub fn start(app: &Arc<App>) -> io::Result<()> {
    if !app.config.api {
        return Ok(());
    }
    // The embedded store has one server.
    let lease = (app.config.store_kind != "embedded").then(Arc::<Lease>::default);
    if let Some(lease) = lease.clone() {
        let app = app.clone();
        thread::Builder::new().name("lease".into()).spawn(move || lease.contend(&app))?;
    }
    let app = app.clone();
    let watch = move || {
        let mut schedule = Schedule::default();
        while !*app.stopping.borrow() {
            match lease.as_ref().is_none_or(|lease| lease.is_held()) {
                true => schedule.tick(&app),
                false => schedule = Schedule::default(),
            }
            thread::sleep(if schedule.tasks.is_empty() { IDLE_TICK } else { TICK });
        }
    };
    thread::Builder::new().name("alerts".into()).spawn(watch).map(drop)
}

impl Work {
    fn every_ms(&self) -> u64 {
        match self {
            Work::Check(alert, ..) => alert.settings.check_every.min(alert.settings.over).0,
            Work::Count(_) => COUNT_EVERY_MS,
        }
    }

    fn logs(&self, view: &View) -> Result<Vec<Log>> {
        let (who, pattern) = match self {
            Work::Check(alert, ..) => (Who::of_saved(alert), &alert.settings.question.log),
            Work::Count(saved) => (Who::of_saved(saved), &saved.settings.question.log),
        };
        let mut logs = who.select(view, pattern)?;
        logs.retain(|log| who.log(view, &log.name.to_string()).is_ok());
        match logs.is_empty() {
            true => Err(Error::not_found(format!(
                "no log {pattern:?} is being collected; see `logweir logs list`"
            ))),
            false => Ok(logs),
        }
    }

    fn run(&self, app: &App, logs: Result<Vec<Log>>, mark: Mark, cancel: Arc<AtomicBool>) -> u64 {
        match self {
            Work::Check(alert, checker, _) => {
                let scope = logs.map(|logs| Scope { cancel, ..scope_for(app, alert, logs) });
                checker.lock().check(app, alert, scope, mark)
            }
            Work::Count(view) => counters::count(
                app,
                view,
                logs.map(|logs| Scope { cancel, ..scope_for(app, view, logs) }),
                mark,
            ),
        }
    }
}

impl Schedule {
    fn tick(&mut self, app: &Arc<App>) {
        let view = app.catalog.view();
        if !Arc::ptr_eq(&view, &self.view) {
            self.follow(view);
        }
        let now_ms = now_ms();
        let (mut running, mut starting) = (0, 0);
        for task in self.tasks.values_mut() {
            if let Some(Running { thread, .. }) = task.running.take_if(|running| running.thread.is_finished())
            {
                // A task that was changed while it ran is due at once.
                task.due_ms = task.due_ms.min(thread.join().unwrap_or(now_ms + task.work.every_ms()));
            }
            if let Some(Running { began, cancel, .. }) = &task.running {
                running += 1;
                starting += usize::from(began.elapsed() < STARTING_TIME);
                cancel.fetch_or(began.elapsed() > RUN_TIME_MAX, Ordering::Relaxed);
            } else if task.due_ms > now_ms + RUN_TIME_MAX.as_millis() as u64 * 2 {
                // The clock has stepped back.
                task.due_ms = now_ms;
            }
        }
        let mut due = Vec::from_iter(
            self.tasks.values_mut().filter(|task| task.running.is_none() && task.due_ms <= now_ms),
        );
        due.sort_by_key(|task| task.due_ms + task.work.every_ms());
        let mut room = STARTING_MAX.saturating_sub(starting).min(RUNNING_MAX - running);
        for task in due {
            let patience_ms = (task.work.every_ms() / 8).min(2000);
            let Some(mark) =
                self.marks.since(app, task.logs.as_deref().unwrap_or_default(), task.due_ms, patience_ms)
            else {
                continue;
            };
            if room == 0 {
                break;
            }
            room -= 1;
            task.start(app, mark);
        }
        self.deliveries.reap(|id| self.tasks.contains_key(&id));
        for task in self.tasks.values() {
            if let Work::Check(alert, _, slot) = &task.work {
                self.deliveries.send(app, alert, slot);
            }
        }
    }

    fn follow(&mut self, view: Arc<View>) {
        let mut old = std::mem::take(&mut self.tasks);
        let checks = view.alerts.values().map(|alert| {
            let (work, is_same) = match old.get(&alert.id).map(|task| &task.work) {
                Some(Work::Check(known, checker, slot)) => {
                    (Work::Check(alert.clone(), checker.clone(), slot.clone()), known == alert)
                }
                _ => {
                    let checker = Checker::new(alert.id);
                    let slot = checker.slot.clone();
                    (Work::Check(alert.clone(), Arc::new(checker.into()), slot), false)
                }
            };
            (alert.id, work, is_same)
        });
        let counts = view.views.values().filter(|saved| !saved.settings.metric.is_empty());
        for (id, work, is_same) in
            Vec::from_iter(checks.chain(counts.map(|saved| (saved.id, Work::Count(saved.clone()), true))))
        {
            let (due_ms, running) =
                old.remove(&id).map_or((None, None), |task| (Some(task.due_ms), task.running));
            let due_ms = due_ms.filter(|_| is_same).unwrap_or_else(now_ms);
            self.tasks.insert(id, Task { logs: work.logs(&view), work, due_ms, running });
        }
        self.view = view;
    }
}

impl Task {
    fn start(&mut self, app: &Arc<App>, mark: Mark) {
        let cancel = Arc::<AtomicBool>::default();
        let (app, work, logs, flag) = (app.clone(), self.work.clone(), self.logs.clone(), cancel.clone());
        let thread = thread::Builder::new()
            .name("check".into())
            .stack_size(STACK_BYTES)
            .spawn(move || work.run(&app, logs, mark, flag));
        if let Ok(thread) = thread {
            (self.running, self.due_ms) = (Some(Running { thread, began: Instant::now(), cancel }), u64::MAX);
        }
    }
}
