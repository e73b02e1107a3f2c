//! Judging one alert up to its logs' mark.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use logweir_api::alerts::Happening;
use logweir_model::{Alert, LogId, now_ms};
use logweir_query::{Scope, Slices};

use super::announce::announce;
use super::marks::Mark;
use super::observe::{Learnt, Observer};
use super::state::{Slot, State, Verdict, WRITE_EVERY_MS, happening};
use super::stored::Stored;
use crate::app::App;
use crate::error::{Error, Result};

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
    /// When it was last taken up again, after a restart or a failure; 0 if it has been watched from its start.
    resumed_ms: Option<u64>,
    /// The last moment at which lines may have been missing.
    doubted_ms: u64,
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
            resumed_ms: None,
            doubted_ms: 0,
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
            (self.learnt, self.resumed_ms) = (None, None);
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
        let Progress { mut verdict, judged_ms } = progress(app, slot, scope)?;
        let resumed_ms = *self.resumed_ms.get_or_insert(if judged_ms == 0 { 0 } else { stored_ms });
        self.doubted_ms = if mark.doubt.is_some() { stored_ms } else { self.doubted_ms.max(resumed_ms) };
        let doubted_ms = self.doubted_ms;
        // A clock that has stepped back must not stop it.
        let mut judged_ms = match judged_ms == 0 || judged_ms > last_ms + rule.step_ms + WRITE_EVERY_MS {
            // No pattern from before the alert is new, but a condition that holds already fires at once.
            true if alert.settings.new_patterns => alert.changed_ms.min(stored_ms),
            true => last_ms - rule.step_ms,
            false => judged_ms.max(last_ms - CATCH_UP_MS_MAX),
        };
        let mut known = verdict.clone();
        verdict = Verdict { failure: None, doubt: mark.doubt, settings_ms: alert.changed_ms, ..verdict };

        if !observer.learn(app, scope, judged_ms, deadline)? {
            slot.change(app, |state, happenings| {
                let is_current = state.verdict == known;
                state.judged_ms = if is_current { judged_ms } else { state.judged_ms };
                is_current && take_verdict(state, Verdict { is_learning: true, ..verdict }, happenings)
            })?;
            return Ok(now_ms());
        }
        // It runs once even without a new window, since a mute may have ended or the channels changed.
        loop {
            let mut turn = None;
            if judged_ms < last_ms {
                let (began, end_ms) = (Instant::now(), rule.next_end(judged_ms, last_ms));
                logweir_model::fault::point("judge")
                    .map_err(|error| Error::unavailable(error.to_string()))?;
                let mut window = observer.window(app, scope, judged_ms, end_ms)?;
                let has_recovered = |since_ms| end_ms >= since_ms + rule.over_ms.min(GRACE_MS_MAX);
                window.is_sure = verdict.doubt.is_none() && has_recovered(doubted_ms);
                // Hosts were not silent just because nobody was there to listen.
                window.is_whole &= has_recovered(resumed_ms);
                verdict.is_slow = began.elapsed().as_millis() as u64 > rule.step_ms.max(SLOW_MS_MIN);
                verdict.is_learning = observer.is_learning(scope, end_ms);
                let mut scopes = std::iter::repeat_n(scope, GROUPS_WITH_EXAMPLES);
                let describe = |reading: &_| observer.finding(app, scopes.next(), reading, end_ms);
                verdict.is_overfull = turn.insert(verdict.groups.judge(&rule, window, describe)).is_overfull;
                judged_ms = end_ms;
            }
            let mut is_overtaken = false;
            slot.change(app, |state, happenings| {
                // A delivery may have met another server's write, and loaded that.
                is_overtaken = state.verdict != known;
                if is_overtaken {
                    return false;
                }
                (state.judged_ms, state.value) =
                    (judged_ms, turn.as_ref().map_or(state.value, |turn| turn.value));
                let is_due = take_verdict(state, verdict.clone(), happenings);
                let has_posted = announce(alert, &rule, turn.unwrap_or_default(), state, happenings);
                (verdict, known) = (state.verdict.clone(), state.verdict.clone());
                is_due || has_posted
            })?;
            if is_overtaken {
                self.learnt = None;
                return Ok(now_ms() + RETRY_FAILURE_MS);
            }
            if judged_ms >= last_ms || Instant::now() > deadline {
                break;
            }
        }
        self.keep_learnt(app)?;
        // If the masters' clocks lag behind this server's, it asks again shortly. If they are ahead, it does not wait
        // for its own.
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

/// Examples that were taken under other masks than the logs have now are dropped on the way.
fn progress(app: &App, slot: &Slot, scope: &Scope) -> Result<Progress> {
    let masks = BTreeSet::from_iter(scope.logs.iter().flat_map(|log| &log.settings.reading.mask).cloned());
    let mut progress = Progress { verdict: Verdict::default(), judged_ms: 0 };
    slot.change(app, |state, _| {
        let is_remasked = state.masks != masks;
        if is_remasked {
            state.masks = masks;
            state.verdict.groups.forget_examples();
            state
                .outbox
                .iter_mut()
                .flat_map(|letter| &mut letter.notification.groups)
                .for_each(|finding| finding.examples.clear());
        }
        progress = Progress { verdict: state.verdict.clone(), judged_ms: state.judged_ms };
        is_remasked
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
