//! Giving each value that agents find for a rule its log.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use logweir_catalog::View;
use logweir_model::{Rule, StartFrom, now_ms};
use logweir_peer::RuleTrouble;
use logweir_proto::ask::{Nothing, Question};
use logweir_proto::{Found, roster};
use parking_lot::Mutex;

use crate::session::Session;
use crate::{Master, Result};

const PAUSE: Duration = Duration::from_millis(200);
/// Of one agent for one rule.
const VALUES_MAX: usize = 10_000;
const VALUE_BYTES_MAX: usize = 255;
const TROUBLES_MAX: usize = 100;
/// What a connected agent has when it gets a rule counts as existing before it, if the rule is no older than this.
const NEW_RULE_MS: u64 = 60_000;

/// By rule: each value, and whether it was there when the rule came.
pub(crate) type FoundValues = BTreeMap<String, BTreeMap<String, bool>>;

#[derive(Default)]
pub(crate) struct Rules {
    /// Values or the catalog have changed.
    pub is_stale: AtomicBool,
    /// Held while logs are added.
    adding: Mutex<()>,
    pub troubles: Mutex<Vec<RuleTrouble>>,
}

/// The rules whose values the session's agent is to look for.
pub(crate) fn of_session(session: &Session, view: &View) -> Vec<roster::Rule> {
    let is_its = |rule: &&Rule| {
        session.record.fits(&session.name, &rule.settings)
            && rule.name.project().is_none_or(|project| session.record.binding.admits(project))
    };
    let describe = |rule: &Rule| roster::Rule {
        name: rule.name.to_string(),
        placeholder: rule.name.placeholder().into(),
        paths: rule.settings.paths.clone(),
        exclude: rule.settings.exclude.clone(),
    };
    view.rules.values().map(AsRef::as_ref).filter(is_its).map(describe).collect()
}

impl Session {
    /// Says whether they differ from those that it had.
    pub fn set_rules(&self, rules: &[roster::Rule], is_new_session: bool) -> bool {
        let old = std::mem::replace(&mut *self.rules.lock(), rules.to_vec());
        let mut found = self.found.lock();
        found.retain(|name, _| rules.iter().any(|rule| rule.name == *name && old.contains(rule)));
        // What it finds may have come while it was away, so none of it is to be skipped.
        if is_new_session {
            found.extend(rules.iter().map(|rule| (rule.name.clone(), BTreeMap::new())));
        }
        old != rules
    }
}

impl Master {
    pub(crate) fn take_found(&self, session: &Session, Found { rule, values }: Found) {
        if session.rules.lock().iter().any(|known| known.name == rule) {
            let mut found = session.found.lock();
            let is_first = !found.contains_key(&rule);
            let earlier = found.remove(&rule).unwrap_or_default();
            let values = values.into_iter().filter(|value| value.len() <= VALUE_BYTES_MAX).take(VALUES_MAX);
            let dated = values.map(|value| (earlier.get(&value).copied().unwrap_or(is_first), value));
            found.insert(rule, dated.map(|(existed, value)| (value, existed)).collect());
            self.rules.is_stale.store(true, Ordering::Relaxed);
        }
    }

    /// One round of a thread.
    pub(crate) fn follow_found_values(&self) {
        std::thread::sleep(PAUSE);
        if self.catalog.trouble().is_none()
            && self.rules.is_stale.swap(false, Ordering::Relaxed)
            && let Err(error) = self.add_logs_of_rules()
        {
            tracing::warn!(%error, "cannot add the logs of a rule yet");
            self.rules.is_stale.store(true, Ordering::Relaxed);
        }
    }

    /// Returns once each value that connected agents have files for has its log. An agent looks when it is pinged.
    pub(crate) fn settle_rules(&self, deadline: Instant) -> Result<()> {
        let mut sessions = self.sessions();
        sessions.retain(|session| !session.rules.lock().is_empty());
        if sessions.is_empty() {
            return Ok(());
        }
        let asked = Vec::from_iter(sessions.iter().map(|session| session.ask(Question::Ping(Nothing {}))));
        asked.iter().try_for_each(|asked| asked.wait(deadline).map(drop))?;
        self.add_logs_of_rules()?;
        self.follow_catalog();
        Ok(())
    }

    fn add_logs_of_rules(&self) -> Result<()> {
        let _adding = self.rules.adding.lock();
        let view = self.catalog.view();
        let mut troubles = Vec::new();
        for (name, rule) in view.rules.iter() {
            let is_new = now_ms() < rule.created_ms + NEW_RULE_MS;
            let from = |existed| if existed && is_new { rule.settings.from } else { StartFrom::Start };
            let lacking = self.values_without_logs(rule, &view);
            let lacking =
                Vec::from_iter(lacking.iter().map(|(value, &existed)| (value.as_str(), from(existed))));
            if !lacking.is_empty() {
                let unmade = self.catalog.fresh_batch().add_logs_of(name, &lacking)?;
                troubles.extend(unmade.into_iter().take(TROUBLES_MAX).map(|unmade| RuleTrouble {
                    rule: name.clone(),
                    value: unmade.value,
                    cause: unmade.cause,
                }));
            }
        }
        *self.rules.troubles.lock() = troubles;
        Ok(())
    }

    /// Each with whether it existed before the rule. An agent makes no logs in projects that it may not write to.
    fn values_without_logs(&self, rule: &Rule, view: &View) -> BTreeMap<String, bool> {
        let made = BTreeSet::from_iter(view.logs_of(rule).map(|(_, value)| value));
        let mut lacking = BTreeMap::new();
        for session in self.sessions() {
            let found = session.found.lock();
            for (value, &existed) in found.get(&rule.name.to_string()).into_iter().flatten() {
                let binding = &session.record.binding;
                let may_make =
                    || rule.name.log_name(value).ok().is_none_or(|name| binding.admits(&name.project));
                if !made.contains(value) && may_make() {
                    *lacking.entry(value.clone()).or_default() |= existed;
                }
            }
        }
        lacking
    }
}
