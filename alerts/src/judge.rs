//! What one window changes for each group of an alert.

use std::collections::BTreeMap;

use logweir_api::alerts::{Finding, Group};
use serde::{Deserialize, Serialize};

use crate::Rule;

/// Further groups wait until some of these resolve.
pub const GROUPS_MAX: usize = 1000;
/// A group that has fallen silent is forgotten after this long.
const SILENCE_MS_MAX: u64 = 7 * 86_400_000;
/// How well that time is kept, so that the state need not be written for each window.
const SEEN_GRAIN_MS: u64 = 3_600_000;

/// One group's figure in a window.
#[derive(Clone, Debug, PartialEq)]
pub struct Reading {
    pub group: Group,
    pub value: Option<f64>,
    /// A query for the group's events.
    pub term: String,
}

pub struct Window {
    pub end_ms: u64,
    /// Of the groups that have events; with new patterns, those that are new since the last window.
    pub readings: Vec<Reading>,
    /// If not, lines may be missing, and nothing resolves.
    pub is_sure: bool,
    /// If not, it reaches back before its logs were added, and too few lines mean nothing.
    pub is_whole: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Watched {
    group: Group,
    term: String,
    seen_ms: u64,
    /// Since when the condition has held.
    holds_ms: Option<u64>,
    /// While it fires.
    finding: Option<Finding>,
    /// A notification has said that it fires.
    is_told: bool,
}

/// The groups whose condition holds, and those that would fire if they fell silent. By their JSON.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Groups(BTreeMap<String, Watched>);

/// Each list has the worst group first.
#[derive(Debug, Default)]
pub struct Turn {
    pub fired: Vec<Finding>,
    /// Each with whether a notification had said that it fires.
    pub resolved: Vec<(Finding, bool)>,
    /// Of the worst group.
    pub value: Option<f64>,
    /// Some groups had to be left out.
    pub is_overfull: bool,
}

impl Groups {
    /// `describe` is called for the groups that begin to fire, the worst first.
    pub fn judge(
        &mut self,
        rule: &Rule,
        window: Window,
        mut describe: impl FnMut(&Reading) -> Finding,
    ) -> Turn {
        let Window { end_ms, readings, is_sure, is_whole } = window;
        let condition = rule.condition.as_ref();
        let of_no_events = condition.and_then(|condition| condition.of_no_events());
        let fires_on_silence = condition.is_some_and(|condition| condition.holds(of_no_events));

        let mut all =
            BTreeMap::from_iter(readings.into_iter().map(|reading| (key(&reading.group), (reading, true))));
        for (key, Watched { group, term, .. }) in &self.0 {
            let silent =
                || (Reading { group: group.clone(), value: of_no_events, term: term.clone() }, false);
            all.entry(key.clone()).or_insert_with(silent);
        }
        let mut all = Vec::from_iter(all);
        all.sort_by(|(_, (one, _)), (_, (other, _))| rule.order(one.value, other.value));

        let mut turn = Turn {
            value: all.first().map_or(of_no_events, |(_, (reading, _))| reading.value),
            ..Turn::default()
        };
        for (key, (reading, is_present)) in all {
            let known = self.0.remove(&key);
            if known.is_none() && self.0.len() >= GROUPS_MAX {
                turn.is_overfull |=
                    condition.is_none_or(|condition| fires_on_silence || condition.holds(reading.value));
                continue;
            }
            let Reading { group, term, value } = reading.clone();
            let mut watched = known.unwrap_or(Watched {
                group,
                term,
                seen_ms: 0,
                holds_ms: None,
                finding: None,
                is_told: false,
            });
            if is_present {
                watched.seen_ms = end_ms - end_ms % SEEN_GRAIN_MS;
            }
            let is_forgotten = end_ms - watched.seen_ms.min(end_ms) > SILENCE_MS_MAX;
            let holds = match condition {
                Some(condition) => {
                    condition.holds(value) && !is_forgotten && (is_whole || !condition.is_below)
                }
                // A pattern is new for one window.
                None => {
                    is_present || watched.holds_ms.is_some_and(|since_ms| end_ms < since_ms + rule.over_ms)
                }
            };
            if holds {
                let since_ms = *watched.holds_ms.get_or_insert(end_ms);
                if watched.finding.is_none() && end_ms >= since_ms + rule.hold_ms {
                    turn.fired.push(watched.finding.insert(describe(&reading)).clone());
                }
            } else if is_sure || watched.finding.is_none() {
                watched.holds_ms = None;
                let was_told = std::mem::take(&mut watched.is_told);
                turn.resolved
                    .extend(watched.finding.take().map(|finding| (Finding { value, ..finding }, was_told)));
            }
            if watched.holds_ms.is_some() || (fires_on_silence && !is_forgotten) {
                self.0.insert(key, watched);
            }
        }
        turn
    }

    /// The firing groups that no notification has told of. From now on they count as told.
    pub fn tell(&mut self) -> Vec<Finding> {
        let untold = self.0.values_mut().filter(|watched| watched.finding.is_some() && !watched.is_told);
        let findings = untold.filter_map(|watched| {
            watched.is_told = true;
            watched.finding.clone()
        });
        findings.collect()
    }

    pub fn forget_examples(&mut self) {
        self.0
            .values_mut()
            .filter_map(|watched| watched.finding.as_mut())
            .for_each(|finding| finding.examples.clear());
    }

    pub fn firing(&self) -> impl Iterator<Item = &Finding> {
        self.0.values().filter_map(|watched| watched.finding.as_ref())
    }

    pub fn told(&self) -> impl Iterator<Item = &Finding> {
        self.0.values().filter(|watched| watched.is_told).filter_map(|watched| watched.finding.as_ref())
    }

    pub fn is_pending(&self) -> bool {
        self.0.values().any(|watched| watched.holds_ms.is_some() && watched.finding.is_none())
    }
}

fn key(group: &Group) -> String {
    serde_json::to_string(group).expect("a group serialises")
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use logweir_model::AlertSettings;
    use logweir_model::units::Span;

    use super::*;

    fn rule(when: &str, holds_for: Option<Span>) -> Rule {
        Rule::new(&AlertSettings { when: when.into(), holds_for, ..Default::default() }, 0).unwrap()
    }

    fn judge(groups: &mut Groups, rule: &Rule, end_ms: u64, counts: &[(usize, u32)], is_sure: bool) -> Turn {
        let reading = |&(host, count): &(usize, u32)| Reading {
            group: [("host".into(), host.into())].into(),
            value: Some(count.into()),
            term: String::new(),
        };
        let window =
            Window { end_ms, readings: counts.iter().map(reading).collect(), is_sure, is_whole: true };
        groups.judge(rule, window, |Reading { group, value, .. }| Finding {
            group: group.clone(),
            value: *value,
            since: jiff::Timestamp::UNIX_EPOCH,
            examples: Vec::new(),
            link: String::new(),
        })
    }

    /// Against a model that looks at each group's whole past.
    #[test]
    fn a_group_fires_once_its_condition_has_held_and_resolves_only_when_that_is_sure() {
        let host = |finding: &Finding| finding.group["host"].as_u64().unwrap() as usize;
        for seed in 0..200 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (is_below, steps_held) = (random.bool(), random.usize(..3));
            let hold = (steps_held > 0).then_some(Span(steps_held as u64 * 1000));
            let rule = rule(if is_below { "count<2" } else { "count>=2" }, hold);
            let (mut groups, mut firing, mut seen) = (Groups::default(), BTreeSet::new(), BTreeSet::new());
            let mut past = [(); 3].map(|()| Vec::<bool>::new());
            for step in 0..40 {
                let counts = [0, 1, 2].map(|host| (host, random.u32(..4)));
                let present = Vec::from_iter(counts.into_iter().filter(|(_, count)| *count > 0));
                seen.extend(present.iter().map(|(host, _)| *host));
                let is_sure = random.u8(..4) > 0;
                let turn = judge(&mut groups, &rule, step * 1000, &present, is_sure);
                for (at, count) in counts {
                    let holds = seen.contains(&at) && (count < 2) == is_below;
                    past[at].push(holds);
                    let has_held = past[at].iter().rev().take_while(|held| **held).count() > steps_held;
                    let fires = has_held && firing.insert(at);
                    let resolves = !holds && is_sure && firing.remove(&at);
                    assert_eq!(turn.fired.iter().any(|finding| host(finding) == at), fires, "seed {seed}");
                    assert_eq!(
                        turn.resolved.iter().any(|(finding, _)| host(finding) == at),
                        resolves,
                        "seed {seed}"
                    );
                }
                assert!(groups.firing().map(host).eq(firing.iter().copied()));
            }
        }
    }

    #[test]
    fn the_worst_groups_come_first_and_their_number_is_bounded() {
        let counts = Vec::from_iter((0..3000).map(|host| (host, host as u32 + 1)));
        let turn = judge(&mut Groups::default(), &rule("count>0", None), 0, &counts, true);
        assert!(turn.is_overfull);
        assert_eq!(
            (turn.fired.len(), turn.fired[0].value, turn.value),
            (GROUPS_MAX, Some(3000.0), Some(3000.0))
        );
    }

    #[test]
    fn a_group_that_stays_silent_is_forgotten() {
        let (mut groups, rule) = (Groups::default(), rule("count<1", None));
        judge(&mut groups, &rule, 0, &[(0, 5)], true);
        assert_eq!(judge(&mut groups, &rule, 1000, &[], true).fired.len(), 1);
        assert_eq!(judge(&mut groups, &rule, SILENCE_MS_MAX + 1, &[], true).resolved.len(), 1);
        assert_eq!(groups, Groups::default());
    }
}
