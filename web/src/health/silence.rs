//! What an empty answer does not show: that lines of its logs cannot arrive.

use std::time::{Duration, Instant};

use logweir_model::{Log, first_few, now_ms};

use super::supply::describe;
use super::survey::{Focus, Master, RECENT, Survey, ask_masters, masters_within};
use crate::call::Call;
use crate::threads::within;

/// A query waits no longer for the agents to say how their files are.
const AGENTS_WAIT: Duration = Duration::from_millis(250);
/// Further logs are only counted.
const LOGS_NAMED_MAX: usize = 3;

/// The warnings for an answer that has found nothing in these logs.
pub fn silence_warnings(call: &Call, logs: &[Log]) -> Vec<String> {
    let began = Instant::now();
    let logs = Vec::from_iter(logs.iter().filter(|log| log.settings.needs_agents()).cloned());
    if logs.is_empty() {
        return Vec::new();
    }
    let focus = Focus { logs: Some(logs.iter().map(|log| log.id).collect()), agent: None };
    let mut survey = Survey::new(call.who().clone(), call.app.catalog.view(), now_ms()).focused(focus);
    let mut judge = |masters: Vec<Master>| {
        survey.masters = masters;
        warnings(&survey, &logs)
    };
    let with_files = |age_max: Duration| {
        let app = call.app.clone();
        within(AGENTS_WAIT, move || masters_within(&app, age_max))
    };
    // Asking every agent is dear, so what they said lately is believed while it agrees with what the masters know now.
    let by_masters = judge(ask_masters(&call.app, false));
    match with_files(RECENT).map(&mut judge) {
        Some(lately) if lately != by_masters => with_files(began.elapsed()).map_or(by_masters, judge),
        _ => by_masters,
    }
}

fn warnings(survey: &Survey, logs: &[Log]) -> Vec<String> {
    let hindered = describe(survey, logs, "").logs.into_iter().filter(|supply| !supply.reasons.is_empty());
    let warnings = Vec::from_iter(hindered.map(|supply| {
        format!("nothing matches, but log {} may lack lines: {}", supply.log, supply.reasons.join("; "))
    }));
    first_few(warnings, LOGS_NAMED_MAX, |more| {
        format!("{more} more logs may lack lines; `logweir status` says why")
    })
}
