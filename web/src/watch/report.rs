//! How alerts and counters stand, from what is stored. Any web server can tell.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use logweir_alerts::Rule;
use logweir_api::alerts as api;
use logweir_model::{Alert, now_ms};

use super::announce::overfull;
use super::counters::Counts;
use super::state::{State, Verdict, WRITE_EVERY_MS};
use super::stored::{self, Record};
use crate::app::App;
use crate::call::Call;
use crate::error::{Error, Result};
use crate::threads::{timed_out, within};
use crate::timestamp;

const TIMEOUT: Duration = Duration::from_secs(5);
const GROUPS_SHOWN: usize = 20;
/// A check may wait up to a minute to be due, and another for its state to be written.
const SILENCE_MS_MAX: u64 = 2 * WRITE_EVERY_MS + 30_000;
/// The first check after a change gets this long.
const FIRST_CHECK_MS_MAX: u64 = 30_000;
const NOT_YET: &str = "it has not been checked yet";
const STATES: [&str; 5] = ["firing", "unknown", "pending", "learning", "ok"];

type Records<R> = Result<BTreeMap<String, Result<R>>>;

fn records<R: Record + Send + 'static>(app: &Arc<App>) -> Records<R> {
    let away = |cause| Error::unavailable(format!("the store is down: {cause}"));
    if let Some(cause) = app.catalog.trouble() {
        return Err(away(cause));
    }
    let app = app.clone();
    within(TIMEOUT, move || stored::all(&app)).ok_or_else(|| away(timed_out(TIMEOUT)))?
}

fn record<R>(records: &Records<R>, id: u32) -> std::result::Result<Option<&R>, &Error> {
    records.as_ref()?.get(&id.to_string()).map(Result::as_ref).transpose()
}

fn unattended(since_ms: u64) -> String {
    format!("no server has checked it since {:.0}", timestamp(since_ms))
}

fn describe(alert: &Alert, state: std::result::Result<Option<&State>, &Error>, now_ms: u64) -> api::Alert {
    let blank = State::default();
    let State { verdict, judged_ms, value, written_ms, outbox, errors, .. } =
        state.ok().flatten().unwrap_or(&blank);
    let Verdict { groups, failure, doubt, is_learning, is_slow, is_overfull, settings_ms, .. } = verdict;
    let late_ms = written_ms.saturating_sub(judged_ms + alert.settings.check_every.0);
    let reason = match state {
        Err(error) => Some(error.to_string()),
        _ if *settings_ms != alert.changed_ms && now_ms < alert.changed_ms + FIRST_CHECK_MS_MAX => {
            Some(NOT_YET.into())
        }
        _ if *settings_ms != alert.changed_ms => Some(unattended(alert.changed_ms)),
        _ if now_ms > written_ms + SILENCE_MS_MAX => Some(unattended(*written_ms)),
        _ if failure.is_some() || doubt.is_some() => failure.clone().or(doubt.clone()),
        _ => (late_ms > WRITE_EVERY_MS && !is_learning)
            .then(|| format!("it is catching up, and is at {:.0}", timestamp(*judged_ms))),
    };
    let mut findings = Vec::from_iter(groups.firing());
    if let Ok(rule) = Rule::new(&alert.settings, alert.id) {
        findings.sort_by(|one, other| rule.order(one.value, other.value));
    }
    let firing = findings.len();
    let is_state = [firing > 0, reason.is_some(), groups.is_pending(), *is_learning, true];
    let undelivered =
        errors.iter().filter(|(name, _)| outbox.iter().any(|letter| letter.channels.contains(name)));
    let undelivered =
        undelivered.map(|(name, error)| format!("cannot notify {name}, and goes on trying: {error}"));
    let slow = is_slow.then(|| {
        "is slow: a check takes longer than --check-every; narrow its query, or check less often".into()
    });
    api::Alert {
        name: alert.name.to_string(),
        project: alert.name.project.clone(),
        settings: alert.settings.clone(),
        state: STATES[is_state.iter().position(|is| *is).unwrap_or_default()].into(),
        reason,
        trouble: undelivered
            .chain(slow)
            .chain(is_overfull.then(|| format!("misses groups: {}", overfull())))
            .collect(),
        checked: (*judged_ms > 0).then(|| timestamp(*judged_ms)),
        value: *value,
        muted_until: (alert.muted_until_ms > now_ms).then(|| timestamp(alert.muted_until_ms)),
        firing,
        groups: findings.into_iter().take(GROUPS_SHOWN).cloned().collect(),
    }
}

/// The firing ones first, and then by name.
pub fn alert_reports<'a>(app: &Arc<App>, alerts: impl IntoIterator<Item = &'a Alert>) -> Vec<api::Alert> {
    let states = std::cell::LazyCell::new(|| records::<State>(app));
    let mut reports =
        Vec::from_iter(alerts.into_iter().map(|alert| describe(alert, record(&states, alert.id), now_ms())));
    reports.sort_by_key(|report| STATES.iter().position(|state| *state == report.state));
    reports
}

/// For `status`. An alert that fires is doing its job, and is not among these.
pub fn trouble(call: &Call) -> Vec<String> {
    let (view, mut lines) = (call.app.catalog.view(), Vec::new());
    for report in alert_reports(
        &call.app,
        view.alerts.values().map(AsRef::as_ref).filter(|alert| call.who().sees_saved(alert)),
    ) {
        let reason = report.reason.filter(|reason| reason != NOT_YET && report.muted_until.is_none());
        let all =
            reason.map(|reason| format!("cannot be judged: {reason}")).into_iter().chain(report.trouble);
        lines.extend(all.map(|what| format!("alert {} {what}", report.name)));
    }
    let counts = std::cell::LazyCell::new(|| records::<Counts>(&call.app));
    for saved in
        view.views.values().filter(|saved| !saved.settings.metric.is_empty() && call.who().sees_saved(saved))
    {
        let reason = record(&counts, saved.id).map_or_else(
            |error| Some(error.to_string()),
            |counts| {
                let written_ms = counts.map_or(0, |counts| counts.written_ms).max(saved.changed_ms);
                let silence = (now_ms() > written_ms + SILENCE_MS_MAX).then(|| unattended(written_ms));
                silence.or_else(|| counts?.failure.clone())
            },
        );
        lines.extend(
            reason.map(|reason| format!("the metric of view {} is not counting: {reason}", saved.name)),
        );
    }
    lines
}
