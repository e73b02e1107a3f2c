//! Putting what a check has changed into the history and the outbox.

use logweir_alerts::{GROUPS_MAX, Notification, Rule, State as Said, Turn, summary};
use logweir_api::alerts::{Finding, Happening};
use logweir_model::{Alert, now_ms};

use super::outbox;
use super::state::{State, happening};
use crate::timestamp;

pub fn overfull() -> String {
    format!("it keeps track of only {GROUPS_MAX} groups, and has more")
}

/// `state` has the check's verdict. It says whether it has changed that further.
pub fn announce(
    alert: &Alert,
    rule: &Rule,
    turn: Turn,
    state: &mut State,
    happenings: &mut Vec<Happening>,
) -> bool {
    let ended = Vec::from_iter(turn.resolved.iter().map(|(finding, _)| finding.clone()));
    for (said, groups) in [(Said::Resolved, &ended), (Said::Firing, &turn.fired)] {
        happenings.extend(groups.first().map(|first| Happening {
            time: timestamp(state.judged_ms),
            link: Some(first.link.clone()),
            ..happening(said.word(), &summary(groups))
        }));
    }
    let verdict = &mut state.verdict;
    // A channel that was told of a firing is told of its end, also if the alert no longer names it.
    let told_ended = turn.resolved.into_iter().filter(|(_, was_told)| *was_told).map(|(finding, _)| finding);
    let mut letters: Vec<(Said, Vec<Finding>, Vec<String>)> =
        vec![(Said::Resolved, told_ended.collect(), verdict.notified.clone())];
    let notify = &alert.settings.notify;
    if alert.muted_until_ms <= now_ms() {
        let added = Vec::from_iter(notify.iter().filter(|name| !verdict.notified.contains(name)).cloned());
        letters.push((Said::Firing, verdict.groups.told().cloned().collect(), added.clone()));
        letters.push((Said::Firing, verdict.groups.tell(), notify.clone()));
        verdict.notified.extend(added);
    }
    if verdict.groups.told().next().is_none() {
        verdict.notified.clear();
    }
    letters.retain(|(_, groups, channels)| !groups.is_empty() && !channels.is_empty());
    let (has_changed, doubt) =
        (!letters.is_empty(), verdict.doubt.clone().or(verdict.is_overfull.then(overfull)));
    for (said, mut groups, channels) in letters {
        groups.sort_by(|one, other| rule.order(one.value, other.value));
        let notification = Notification {
            doubt: doubt.clone(),
            ..outbox::notification(alert, said, state.judged_ms, groups)
        };
        outbox::post(state, notification, &channels, happenings);
    }
    has_changed
}
