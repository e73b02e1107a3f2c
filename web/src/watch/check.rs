//! Judging one alert up to its logs' mark.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use logweir_alerts::{Notification, State as Said, Turn, summary};
use logweir_api::alerts::{Finding, Happening};
use logweir_model::{Alert, LogId, now_ms};
use logweir_query::{Scope, Slices};

use super::marks::Mark;
use super::observe::{Learnt, Observer};
use super::outbox;
use super::state::{Slot, State, Verdict, WRITE_EVERY_MS, happening};
use super::stored::Stored;
use crate::app::App;
use crate::error::{Error, Result};
use crate::timestamp;

/// After an outage, it goes back this far.
const CATCH_UP_MS_MAX: u64 = 86_400_000;
/// A check that has more to do goes on in the next.
const WORK_TIME: Duration = Duration::from_secs(5);
const SLOW_MS_MIN: u64 = 5000;
/// After a doubt, agents get so long, or one window, to send what they hold before anything resolves.
const GRACE_MS_MAX: u64 = 30_000;
const KEEP_LEARNT_EVERY: Duration = Duration::from_secs(300);
const GROUPS_WITH_EXAMPLES: usize = 5;
const RETRY_MS: u64 = 100;
const RETRY_FAILURE_MS: u64 = 1000;

pub struct Checker {
    pub slot: Arc<Slot>,
    observer: Option<Observer>,
    /// With when it was last written.
    learnt: Option<(Stored<Learnt>, Instant)>,
    /// What the observer's slices were read from: they are read again if a master may have added to them.
    source: (Vec<LogId>, Option<String>),
    /// The last moment at which lines may have been missing. Of an alert that is not new, that includes all before this server watched.
    doubted_ms: Option<u64>,
}

/// What the slot has of the last check.
struct Progress {
    verdict: Verdict,
    judged_ms: u64,
}

impl Checker {
    pub fn new(id: u32) -> Checker {
        Checker {
            slot: Arc::new(Slot::new(id)),
            observer: None,
            learnt: None,
            source: Default::default(),
            doubted_ms: None,
        }
    }

    /// Says when it is due again.
    pub fn check(&mut self, app: &App, alert: &Alert, scope: Result<Scope>, mark: Mark) -> u64 {
        let judged = scope.and_then(|scope| {
            self.judge(app, alert, &scope, mark).map_err(|error| match scope.cancel.load(Ordering::Relaxed) {
                true => Error::over_limit("a check took over a minute; narrow its query, or shorten --over"),
                false => error,
            })
        });
        judged.unwrap_or_else(|error| {
            // What has been learnt may be ahead of what was recorded.
            (self.learnt, self.doubted_ms) = (None, None);
            let recorded = self.slot.change(app, |state, happenings| {
                let verdict = Verdict {
                    failure: Some(error.message.clone()),
                    settings_ms: alert.changed_ms,
                    ..state.verdict.clone()
                };
                take_verdict(state, verdict, happenings)
            });
            if recorded.is_err() {
                tracing::debug!(alert = %alert.name, %error, "cannot judge an alert");
            }
            now_ms() + RETRY_FAILURE_MS.max(alert.settings.check_every.0.min(WRITE_EVERY_MS) / 4)
        })
    }

    fn judge(&mut self, app: &App, alert: &Alert, scope: &Scope, mark: Mark) -> Result<u64> {
        let deadline = Instant::now() + WORK_TIME;
        let stored_ms = mark.stored_ms?;
        self.prepare(app, alert, scope, &mark.doubt)?;
        let Checker { slot, observer: Some(observer), .. } = self else {
            unreachable!("it has just been prepared")
        };
        let rule = observer.rule.clone();
        let last_ms = rule.last_end(stored_ms);
        let Progress { mut verdict, judged_ms } = progress(app, slot)?;
        let before_ms = self.doubted_ms.or((judged_ms == 0).then_some(0));
        let doubted_ms =
            *self.doubted_ms.insert(before_ms.filter(|_| mark.doubt.is_none()).unwrap_or(stored_ms));
        // A clock that has stepped back must not stop it.
        let mut judged_ms = match judged_ms == 0 || judged_ms > last_ms + rule.step_ms + WRITE_EVERY_MS {
            // No pattern from before the alert is new, but a condition that holds already fires at once.
            true if alert.settings.new_patterns => alert.changed_ms.min(stored_ms),
            true => last_ms - rule.step_ms,
            false => judged_ms.max(last_ms - CATCH_UP_MS_MAX),
        };
        verdict = Verdict { failure: None, doubt: mark.doubt, settings_ms: alert.changed_ms, ..verdict };

        if !observer.learn(app, scope, judged_ms, deadline)? {
            slot.change(app, |state, happenings| {
                state.judged_ms = judged_ms;
                take_verdict(state, Verdict { is_learning: true, ..verdict }, happenings)
            })?;
            return Ok(now_ms());
        }
        // Settings that have just changed take effect without a new window.
        let mut turn = None;
        loop {
            if judged_ms < last_ms {
                let (began, end_ms) = (Instant::now(), rule.next_end(judged_ms, last_ms));
                let mut window = observer.window(app, scope, judged_ms, end_ms)?;
                window.is_sure =
                    verdict.doubt.is_none() && end_ms >= doubted_ms + rule.over_ms.min(GRACE_MS_MAX);
                verdict.is_slow = began.elapsed().as_millis() as u64 > rule.step_ms.max(SLOW_MS_MIN);
                verdict.is_learning = observer.is_learning(scope, end_ms);
                let mut scopes = std::iter::repeat_n(scope, GROUPS_WITH_EXAMPLES);
                turn =
                    Some(verdict.groups.judge(&rule, window, |reading| {
                        observer.finding(app, scopes.next(), reading, end_ms)
                    }));
                judged_ms = end_ms;
            }
            let untold = if alert.muted_until_ms > now_ms() { Vec::new() } else { verdict.groups.tell() };
            slot.change(app, |state, happenings| {
                state.judged_ms = judged_ms;
                let is_due = take_verdict(state, verdict.clone(), happenings);
                announce(
                    alert,
                    rule.condition.as_ref().is_some_and(|when| when.is_below),
                    turn.take(),
                    untold,
                    state,
                    happenings,
                );
                is_due
            })?;
            if judged_ms >= last_ms || Instant::now() > deadline {
                break;
            }
        }
        self.keep_learnt(app)?;
        // If the masters' clocks lag behind this server's, it asks again shortly. If they are ahead, it does not wait for its own.
        let next_ms =
            rule.last_end(judged_ms + rule.step_ms).min(now_ms() + rule.step_ms.min(WRITE_EVERY_MS));
        Ok(next_ms.max(scope.now_ms + RETRY_MS))
    }

    fn prepare(&mut self, app: &App, alert: &Alert, scope: &Scope, doubt: &Option<String>) -> Result<()> {
        self.observer.take_if(|observer| observer.settings != alert.settings);
        let observer = match &mut self.observer {
            Some(observer) => observer,
            none => {
                self.learnt = None;
                none.insert(Observer::new(&alert.settings, alert.id)?)
            }
        };
        let source = (Vec::from_iter(scope.logs.iter().map(|log| log.id)), doubt.clone());
        if self.source != source {
            (self.source, observer.slices) = (source, Slices::default());
        }
        if alert.settings.new_patterns && self.learnt.is_none() {
            let stored = Stored::<Learnt>::load(app, alert.id)?;
            observer.learnt = stored.value.clone().unwrap_or_default();
            self.learnt = Some((stored, Instant::now()));
        }
        Ok(())
    }

    /// What is lost of it in a crash is learnt again from the log.
    fn keep_learnt(&mut self, app: &App) -> Result<()> {
        let (Some((stored, written)), Some(observer)) = (&mut self.learnt, &self.observer) else {
            return Ok(());
        };
        if stored.value.is_none() || written.elapsed() >= KEEP_LEARNT_EVERY {
            (stored.value, *written) = (Some(observer.learnt.clone()), Instant::now());
            stored.save(app)?;
        }
        Ok(())
    }
}

fn progress(app: &App, slot: &Slot) -> Result<Progress> {
    let mut progress = Progress { verdict: Verdict::default(), judged_ms: 0 };
    slot.change(app, |state, _| {
        progress = Progress { verdict: state.verdict.clone(), judged_ms: state.judged_ms };
        false
    })?;
    Ok(progress)
}

/// Says whether the state is to be written.
fn take_verdict(state: &mut State, verdict: Verdict, happenings: &mut Vec<Happening>) -> bool {
    let reason = |verdict: &Verdict| verdict.failure.clone().or(verdict.doubt.clone());
    match (reason(&state.verdict), reason(&verdict)) {
        (None, Some(reason)) => happenings.push(happening("unknown", &reason)),
        (Some(_), None) => happenings.push(happening("judged", "it can be judged again")),
        _ => {}
    }
    let is_due = state.verdict != verdict || now_ms().abs_diff(state.written_ms) >= WRITE_EVERY_MS;
    if is_due {
        (state.verdict, state.written_ms) = (verdict, now_ms());
    }
    is_due
}

/// Puts what has changed into the history and the outbox.
fn announce(
    alert: &Alert,
    is_below: bool,
    turn: Option<Turn>,
    mut untold: Vec<Finding>,
    state: &mut State,
    happenings: &mut Vec<Happening>,
) {
    let Turn { fired, resolved, value } = turn.unwrap_or(Turn { value: state.value, ..Turn::default() });
    state.value = value;
    let ended = Vec::from_iter(resolved.iter().map(|(finding, _)| finding.clone()));
    for (said, groups) in [(Said::Resolved, &ended), (Said::Firing, &fired)] {
        happenings.extend(groups.first().map(|first| Happening {
            time: timestamp(state.judged_ms),
            link: Some(first.link.clone()),
            ..happening(said.word(), &summary(groups))
        }));
    }
    let sign = if is_below { 1.0 } else { -1.0 };
    untold.sort_by(|one, other| {
        (sign * one.value.unwrap_or(0.0)).total_cmp(&(sign * other.value.unwrap_or(0.0)))
    });
    let told_ended =
        Vec::from_iter(resolved.into_iter().filter(|(_, was_told)| *was_told).map(|(finding, _)| finding));
    for (said, groups) in [(Said::Resolved, told_ended), (Said::Firing, untold)] {
        if !groups.is_empty() {
            let notification = Notification {
                doubt: state.verdict.doubt.clone(),
                ..outbox::notification(alert, said, state.judged_ms, groups)
            };
            outbox::post(state, notification, &alert.settings.notify, happenings);
        }
    }
}
