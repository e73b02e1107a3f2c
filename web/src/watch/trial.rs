//! When an alert would have fired: its checks, played again over what is stored.

use std::time::{Duration, Instant};

use logweir_alerts::Groups;
use logweir_api::alerts::{Firing, Point, Trial};
use logweir_model::AlertSettings;
use logweir_model::units::Span;
use logweir_query::Scope;

use super::marks::stored_ms;
use super::observe::Observer;
use crate::call::Call;
use crate::error::{Error, Result};
use crate::timestamp;

/// A long range is checked about so many times, unless that would leave gaps between the windows.
const CHECKS_WANTED: u64 = 2000;
const CHECKS_MAX: u64 = 20_000;
const FIRINGS_MAX: usize = 1000;
const LEARNING_TIME_MAX: Duration = Duration::from_secs(120);

pub fn trial(
    call: &Call,
    scope: &Scope,
    settings: &AlertSettings,
    since_ms: u64,
    until_ms: u64,
) -> Result<Trial> {
    let app = &call.app;
    let mut observer = Observer::new(settings, 0)?;
    let until_ms = until_ms.min(stored_ms(app, &Vec::from_iter(scope.logs.iter().map(|log| log.id)))?);
    if until_ms < since_ms.max(Span::days(30).0) {
        return Err(Error::invalid(
            "no line can have arrived in that range; give one that has begun, such as --since 1d",
        ));
    }
    let kept_ms = scope
        .logs
        .iter()
        .map(|log| log.created_ms.max(log.horizon_ms(scope.now_ms)))
        .min()
        .unwrap_or(until_ms);
    if kept_ms > since_ms {
        call.warn(format!(
            "the trial begins at {:.0}: windows go by arrival, and no line that arrived earlier is kept",
            timestamp(kept_ms)
        ));
    }
    let since_ms = since_ms.max(kept_ms).min(until_ms);
    let rule = &mut observer.rule;
    rule.step_ms = (rule.step_ms * (until_ms - since_ms).div_ceil(rule.step_ms * CHECKS_WANTED).max(1))
        .min(rule.over_ms);
    rule.phase_ms = until_ms % rule.step_ms;
    let rule = rule.clone();
    if (until_ms - since_ms) / rule.step_ms > CHECKS_MAX {
        let longest = Span(CHECKS_MAX * rule.step_ms / 60_000 * 60_000);
        return Err(Error::invalid(format!(
            "the range has over {CHECKS_MAX} windows; give --since {longest} or less"
        )));
    }
    let start_ms = rule.last_end(since_ms);
    if !observer.learn(app, scope, start_ms, Instant::now() + LEARNING_TIME_MAX)? {
        return Err(Error::over_limit("learning the week before the range takes too long; narrow the query"));
    }
    if observer.is_learning(scope, until_ms) {
        call.warn(format!("the log is younger than --learn {}, so no pattern counts as new", settings.learn));
    }
    let (mut groups, mut points, mut firings) = (Groups::default(), Vec::new(), Vec::<Firing>::new());
    let mut is_overfull = false;
    for end_ms in (start_ms..=until_ms).step_by(rule.step_ms as usize).skip(1) {
        let window = observer.window(app, scope, end_ms - rule.step_ms, end_ms)?;
        let turn = groups.judge(&rule, window, |reading| observer.finding(app, None, reading, end_ms));
        let time = timestamp(end_ms);
        is_overfull |= turn.is_overfull;
        for (ended, _) in turn.resolved {
            let open =
                firings.iter_mut().rfind(|firing| firing.group == ended.group && firing.resolved.is_none());
            open.into_iter().for_each(|firing| firing.resolved = Some(time));
        }
        for finding in turn.fired {
            firings.push(Firing { group: finding.group, value: finding.value, fired: time, resolved: None });
        }
        if firings.len() > FIRINGS_MAX {
            firings.truncate(FIRINGS_MAX);
            call.warn(format!("the trial ends at {time:.0}, when it had fired over {FIRINGS_MAX} times"));
            break;
        }
        points.push(Point { time, value: turn.value, firing: groups.firing().next().is_some() });
    }
    if is_overfull {
        call.warn(super::announce::overfull());
    }
    Ok(Trial {
        since: timestamp(start_ms),
        until: timestamp(until_ms),
        step_ms: rule.step_ms,
        points,
        firings,
    })
}
