//! Changes to logs: what each would do, and making them.

use logweir_api::logs::{Action, Change, Changes, ValueChange};
use logweir_api::settings::SettingMap;
use logweir_catalog::Batch;
use logweir_model::{Keyed, Log, LogId, LogName, LogSettings, now_ms};
use logweir_store::Part;
use logweir_store::retention::Loss;
use serde_json::Value;

use super::{advice, loss};
use crate::app::App;
use crate::call::Call;
use crate::error::Result;

/// Other changes of the catalog wait for no more than this many.
const BATCH_STEPS_MAX: usize = 200;

/// The keys of `new` whose values are not those of `old`.
pub fn differences(old: &LogSettings, new: &LogSettings) -> SettingMap {
    let old = old.to_map();
    new.to_map().into_iter().filter(|(key, value)| old.get(key) != Some(value)).collect()
}

pub fn described(name: String, action: Action, old: &LogSettings, new: &LogSettings) -> Change {
    let changed = differences(old, new);
    let old = old.to_map();
    let keys = changed.keys().cloned().collect();
    let values = changed.into_iter().map(|(key, new)| {
        let old = old[&key].clone();
        (key, ValueChange { old, new })
    });
    Change { kind: None, log: name, action, keys, values: values.collect(), deletes: None, alters: None }
}

pub enum Step<'a> {
    Add(LogName, Box<LogSettings>),
    /// Only the keys given are changed, so that what others change meanwhile stays.
    Change(&'a Log, SettingMap),
    Remove {
        log: &'a Log,
        purge: bool,
    },
}

impl Step<'_> {
    pub fn name(&self) -> &LogName {
        match self {
            Step::Add(name, _) => name,
            Step::Change(log, _) | Step::Remove { log, .. } => &log.name,
        }
    }

    pub fn describe(&self) -> Result<Change> {
        let name = self.name().to_string();
        Ok(match self {
            Step::Add(_, settings) => described(name, Action::Add, &LogSettings::default(), settings),
            Step::Change(log, changes) => {
                described(name, Action::Change, &log.settings, &log.settings.with(changes)?)
            }
            Step::Remove { log, .. } => described(name, Action::Remove, &log.settings, &log.settings),
        })
    }

    fn loss(&self, app: &App) -> Result<Loss> {
        Ok(match self {
            Step::Change(log, changes) => loss::of_change(&*app.events, log, log.settings.with(changes)?)?,
            Step::Remove { log, purge: true } => loss::of_purge(&*app.events, &app.catalog.view(), log)?,
            Step::Add(..) | Step::Remove { purge: false, .. } => Loss::default(),
        })
    }

    fn lengthens_retention(&self) -> bool {
        matches!(self, Step::Change(log, changes)
            if log.settings.with(changes).is_ok_and(|new| new.retain > log.settings.retain))
    }

    /// Whether it takes away a mask that some stored lines have only had on reading.
    fn unmasks(&self, app: &App) -> bool {
        let Step::Change(log, changes) = self else { return false };
        let Ok(new) = log.settings.with(changes) else { return false };
        let gone =
            Vec::from_iter(log.settings.reading.mask.iter().filter(|mask| !new.reading.mask.contains(mask)));
        let is_exposed = |part: &Part| gone.iter().any(|mask| !part.masked().contains(mask));
        !gone.is_empty()
            && loss::count(&*app.events, log, u64::MAX, is_exposed).is_ok_and(|loss| loss.events > 0)
    }

    /// Whether it may have agents look for other files.
    fn changes_sources(&self) -> bool {
        match self {
            Step::Add(..) => true,
            Step::Change(_, changes) => {
                ["paths", "journal", "agents", "paused"].iter().any(|key| changes.contains_key(*key))
            }
            Step::Remove { .. } => false,
        }
    }

    /// The log as it would be afterwards. A new one has no id yet.
    fn outcome(&self) -> Option<Log> {
        match self {
            Step::Add(name, settings) => {
                Some(Log::new(LogId(0), name.clone(), (**settings).clone(), now_ms()))
            }
            Step::Change(log, changes) => {
                Some(Log { settings: log.settings.with(changes).ok()?, ..(*log).clone() })
            }
            Step::Remove { .. } => None,
        }
    }

    /// Gives the log as it is afterwards.
    fn make(&self, call: &Call, batch: &mut Batch<'_>, expiry_ms: u64) -> Result<Log> {
        let changed = |old, new: &Log| Value::from(differences(old, &new.settings)).to_string();
        let defaults = LogSettings::default();
        let (action, detail, log) = match self {
            Step::Add(name, settings) => {
                let log = batch.add_log(name, (**settings).clone())?;
                ("add log", changed(&defaults, &log), log)
            }
            Step::Change(old, changes) => {
                let log = batch.change_log(&old.name, expiry_ms, |settings| settings.with(changes))?;
                ("change log", changed(&old.settings, &log), log)
            }
            Step::Remove { log, purge } => {
                batch.remove_log(&log.name, *purge)?;
                ("remove log", if *purge { "with its data" } else { "" }.into(), (*log).clone())
            }
        };
        call.audit(action, &log.name.to_string(), &detail);
        Ok(log)
    }
}

fn warn_of_dependants(call: &Call, steps: &[Step<'_>]) {
    let removed = std::collections::BTreeSet::from_iter(steps.iter().filter_map(|step| match step {
        Step::Remove { log, .. } => Some(log.name.to_string()),
        _ => None,
    }));
    let view = call.app.catalog.view();
    for (name, writer) in view.writers.iter().filter(|(_, writer)| removed.contains(&writer.log.to_string()))
    {
        call.warn(format!("the token {name} pushes to log {}, and is refused without it", writer.log));
    }
    if !removed.is_empty() {
        let survey = crate::health::Survey::begin(call).with_masters(call, false);
        for (log, lane) in survey.lanes().filter(|(log, _)| removed.contains(&log.name.to_string())) {
            if !lane.listeners.is_empty() {
                call.warn(crate::health::senders::stranded(&lane.listeners, &log.name));
            }
        }
    }
    for alert in view.alerts.values().filter(|alert| call.who().sees_saved(alert)) {
        let log = &alert.settings.question.log;
        if removed.contains(log) {
            call.warn(format!("alert {} watches log {log}, and cannot be judged without it", alert.name));
        }
    }
}

/// What the steps would do, with how much each would delete.
pub fn dry_run(call: &Call, steps: &[Step<'_>]) -> Result<Changes> {
    warn_of_dependants(call, steps);
    let moved = Vec::from_iter(steps.iter().filter(|step| step.changes_sources()).filter_map(Step::outcome));
    advice::warn_of_missing_agents(call, &Vec::from_iter(&moved));
    let describe =
        |step: &Step<'_>| Ok(Change { deletes: loss::amount(step.loss(&call.app)?), ..step.describe()? });
    Ok(Changes { changes: steps.iter().map(describe).collect::<Result<_>>()? })
}

/// A step that has been made.
pub struct Made {
    pub log: Log,
    pub description: Change,
}

/// Makes the steps in order, and warns of what they delete and of logs to which nothing can come.
pub fn make(call: &Call, steps: &[Step<'_>]) -> Result<Vec<Made>> {
    warn_of_dependants(call, steps);
    let mut made = Vec::new();
    let expiry_ms = expiry_ms(&call.app, steps);
    for steps_of_batch in steps.chunks(BATCH_STEPS_MAX) {
        let losses = Vec::from_iter(steps_of_batch.iter().map(|step| step.loss(&call.app)));
        let mut batch = call.app.catalog.fresh_batch();
        for (step, loss) in steps_of_batch.iter().zip(losses) {
            let log = step.make(call, &mut batch, expiry_ms).map_err(|mut error| {
                if steps.len() > 1 {
                    let done = made.len();
                    let all = steps.len();
                    error.message +=
                        &format!(" ({done} of {all} changes were made; apply again for the rest)");
                }
                error
            })?;
            // A log that is too damaged to be counted must still be removable.
            match &loss {
                Ok(loss) if loss.events == 0 => {}
                Ok(loss) => call.warn(format!("this deletes {loss} of log {}", log.name)),
                Err(error) => {
                    call.warn(format!("cannot tell how much of log {} this deletes: {error}", log.name))
                }
            }
            if step.unmasks(&call.app) {
                call.warn(format!(
                    "lines of log {} that were stored before a mask that is now gone show in the clear again; to \
                     prevent that, set the mask and run `logweir logs reindex` first",
                    log.name
                ));
            }
            let deletes = loss.ok().and_then(loss::amount);
            made.push(Made { log, description: Change { deletes, ..step.describe()? } });
        }
    }
    let moved = steps.iter().zip(&made).filter(|(step, _)| step.changes_sources()).map(|(_, made)| &made.log);
    advice::warn_of_missing_sources(call, &Vec::from_iter(moved));
    Ok(made)
}

pub fn make_one(call: &Call, step: Step<'_>) -> Result<Log> {
    Ok(make(call, &[step])?.remove(0).log)
}

pub fn add_log(call: &Call, name: LogName, settings: LogSettings) -> Result<Log> {
    make_one(call, Step::Add(name, settings.into()))
}

/// The time by which masters delete. After a clock has jumped, a longer retention saves what they have not deleted.
fn expiry_ms(app: &App, steps: &[Step<'_>]) -> u64 {
    if !steps.iter().any(Step::lengthens_retention) {
        return now_ms();
    }
    let leads = app.ask_masters(|peer| peer.report(false).map_or(0, |report| report.clock_ahead_ms));
    now_ms().saturating_sub(leads.into_iter().map(|(_, lead_ms)| lead_ms).max().unwrap_or(0))
}
