//! Adding, changing, muting, trying and removing alerts.

use logweir_alerts::Rule;
use logweir_api::Empty;
use logweir_api::alerts::{self as api, AlertList, AlertWithHistory, MuteRequest, Trial, TrialRequest};
use logweir_api::reading::RangeRequest;
use logweir_api::saved::{ForceOption, Keys};
use logweir_catalog::{Table, View};
use logweir_model::units::Span;
use logweir_model::{Alert, AlertSettings, Keyed, Question, now_ms};
use logweir_query::Scope;

use super::saved::{self, Kind};
use crate::access::Who;
use crate::call::Call;
use crate::error::{Error, Result};
use crate::watch::{self, alert_reports, channels};

const CHANNELS_MAX: usize = 20;
const MUTE_MAX: Span = Span::days(365);

impl Kind for AlertSettings {
    const WORD: &str = "alert";

    fn table(view: &View) -> &Table<Alert> {
        &view.alerts
    }

    fn question(&self) -> &Question {
        &self.question
    }

    fn check(call: &Call, alert: &Alert, scope: &Scope) -> Result<Vec<String>> {
        let rule = Rule::new(&alert.settings, alert.id)?;
        let notify = &alert.settings.notify;
        if !(1..=CHANNELS_MAX).contains(&notify.len()) {
            return Err(Error::invalid(format!(
                "give --notify from 1 to {CHANNELS_MAX} channels; see `logweir channels list`"
            )));
        }
        for name in notify {
            channels::get(&call.app, name).map_err(|error| {
                if error.status.is_client_error() { Error::invalid(error) } else { error }
            })?;
        }
        if !scope.logs.is_empty() && crate::health::get_only_imports(&call.app, &scope.logs) {
            call.warn("its logs have no paths and no senders, and what is imported never fires an alert");
        }
        if let Some(log) = scope.logs.iter().find(|log| log.settings.retain < alert.settings.over) {
            return Err(Error::invalid(format!(
                "log {} keeps lines for only {}; shorten --over",
                log.name, log.settings.retain
            )));
        }
        Ok([call.app.engine.check(scope, &rule.request)?, watch::first_window(&call.app, scope, &rule)?]
            .concat())
    }

    fn forget(call: &Call, alert: &Alert) -> Result<()> {
        watch::withdraw(&call.app, alert)?.into_iter().for_each(|warning| call.warn(warning));
        Ok(())
    }
}

fn report(call: &Call, alert: &Alert) -> api::Alert {
    alert_reports(&call.app, [alert]).remove(0)
}

pub fn list(call: &Call) -> Result<AlertList> {
    Ok(AlertList {
        alerts: alert_reports(&call.app, saved::seen(call.who(), &call.app.catalog.fresh_view())),
    })
}

pub fn get(call: &Call) -> Result<AlertWithHistory> {
    let alert = saved::find(call, &call.name)?;
    let report = report(call, &alert);
    let history = call
        .app
        .catalog
        .trouble()
        .map_or_else(|| watch::history(&call.app, alert.id), |cause| Err(Error::unavailable(cause)));
    let history = history.inspect_err(|error| call.warn(format!("its history cannot be read: {error}")));
    Ok(AlertWithHistory { alert: report, history: history.unwrap_or_default() })
}

pub fn add(call: &Call, option: ForceOption, keys: Keys<AlertSettings>) -> Result<api::Alert> {
    Ok(report(call, &saved::save(call, saved::named(call, keys)?, option.force, false)?))
}

pub fn change(call: &Call, option: ForceOption, keys: Keys<AlertSettings>) -> Result<api::Alert> {
    let old: Alert = saved::find(call, &call.name)?;
    let new = saved::changed(call, &old, keys)?;
    // What was forced once need not be again.
    let force = option.force || new.settings.question == old.settings.question;
    Ok(report(call, &saved::save(call, new, force, true)?))
}

pub fn mute(call: &Call, request: MuteRequest) -> Result<api::Alert> {
    let alert: Alert = saved::find(call, &call.name)?;
    let span = request.span.map(|span| span.parse::<Span>()).transpose()?;
    if span > Some(MUTE_MAX) {
        return Err(Error::invalid(format!(
            "an alert can be muted for {MUTE_MAX} at most; remove it instead"
        )));
    }
    let (name, muted_until_ms) = (alert.name.to_string(), span.map_or(0, |span| now_ms() + span.0));
    let muted = call
        .app
        .catalog
        .update(&name, |old: Option<Alert>| Ok(old.map(|old| Alert { muted_until_ms, ..old })))?;
    call.audit(
        if span.is_some() { "mute alert" } else { "unmute alert" },
        &name,
        &span.map(String::from).unwrap_or_default(),
    );
    Ok(report(call, &muted.unwrap_or(alert)))
}

pub fn remove(call: &Call) -> Result<Empty> {
    saved::remove::<AlertSettings>(call, &saved::find(call, &call.name)?).map(|()| Empty {})
}

pub fn trial(call: &Call, request: TrialRequest) -> Result<Trial> {
    let TrialRequest { name, settings: keys, since, until, tz } = request;
    let alert: Option<Alert> = (!name.is_empty()).then(|| saved::find(call, &name)).transpose()?;
    let settings =
        alert.as_ref().map_or_else(AlertSettings::default, |alert| alert.settings.clone()).with(&keys.0)?;
    let mut scope = call.select(&settings.question.log)?;
    if let Some(who) =
        alert.as_ref().filter(|alert| alert.settings.question.log == settings.question.log).map(Who::of_saved)
    {
        scope.logs.retain(|log| who.sees(&log.name));
    }
    call.app.engine.check(&scope, &(&settings.question).into())?.into_iter().for_each(|slip| call.warn(slip));
    let since = if since.is_empty() { "1d".into() } else { since };
    let range = logweir_query::resolve_range(&RangeRequest { since, until, tz }, scope.now_ms)?;
    let [since_ms, until_ms] =
        [range.since, range.until].map(|time| time.map(|time| time.as_millisecond().max(0) as u64));
    watch::trial(call, &scope, &settings, since_ms.unwrap_or(0), until_ms.unwrap_or(u64::MAX))
}
