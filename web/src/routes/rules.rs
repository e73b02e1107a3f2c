//! Adding, changing and removing rules. What is done to a rule is done to its logs too.

use std::time::Duration;

use logweir_api::logs::{self as api, Action, Change, Changes};
use logweir_api::settings::SettingMap;
use logweir_catalog::{Error as CatalogError, View, check_rule};
use logweir_model::{Keyed, Log, LogSettings, Rule, RuleName, now_ms};
use serde_json::Value;

use super::changes::{self, Step, described, differences};
use crate::access::Who;
use crate::call::Call;
use crate::error::{Error, Result};

const RULES_MAX: usize = 100;
/// Agents have this long to say what they find for a new rule. Logs are made for those that take longer too.
const FIND_TIMEOUT: Duration = Duration::from_secs(3);

pub fn describe(rule: &Rule) -> api::Log {
    let name = rule.name.to_string();
    let project = rule.name.project().unwrap_or(name.split('/').next().unwrap_or_default()).into();
    api::Log { name, project, id: String::new(), rule: None, settings: rule.settings.clone() }
}

pub fn new_rule(who: &Who, name: &str, keys: &SettingMap) -> Result<Rule> {
    let name: RuleName = name.parse()?;
    if !who.sees_rule(&name) {
        return Err(Error::forbidden(format!(
            "{} is an admin only of {}, and this rule would make logs elsewhere",
            who.name,
            who.projects.join(", ")
        )));
    }
    let rule = Rule { name, settings: LogSettings::default().with(keys)?, created_ms: now_ms() };
    check_rule(&rule)?;
    Ok(rule)
}

pub fn find<'a>(call: &Call, view: &'a View) -> Result<&'a Rule> {
    let name: RuleName = call.name.parse()?;
    let missing = || Error::not_found(format!("there is no rule {:?}; see `logweir logs list`", call.name));
    call.who().rules(view).find(|rule| rule.name == name).ok_or_else(missing)
}

/// What a change of a rule changes in one of its logs. A value that the log has of its own stays. A list gains and loses
/// the items that the rule's does, and keeps its others.
fn passed_on(old: &LogSettings, new: &LogSettings, own: &LogSettings) -> SettingMap {
    let (before, own) = (old.to_map(), own.to_map());
    let pass_on = |(key, after): (String, Value)| match (&before[&key], &own[&key], &after) {
        (before, own, _) if before == own => Some((key, after)),
        (Value::Array(before), Value::Array(own), Value::Array(after)) => {
            let kept = own.iter().filter(|item| after.contains(item) || !before.contains(item));
            let added = after.iter().filter(|item| !before.contains(item) && !own.contains(item));
            Some((key, kept.chain(added).cloned().collect()))
        }
        _ => None,
    };
    differences(old, new).into_iter().filter_map(pass_on).collect()
}

pub enum RuleStep<'a> {
    Add(Rule),
    Change { old: &'a Rule, new: Rule },
    Remove { rule: &'a Rule, purge: bool },
}

impl<'a> RuleStep<'a> {
    pub fn change(old: &'a Rule, settings: LogSettings) -> Result<RuleStep<'a>> {
        let new = Rule { settings, ..old.clone() };
        check_rule(&new)?;
        Ok(RuleStep::Change { old, new })
    }

    /// The rule as it is afterwards, or was before it was removed.
    pub fn rule(&self) -> &Rule {
        match self {
            RuleStep::Add(rule) | RuleStep::Change { new: rule, .. } => rule,
            RuleStep::Remove { rule, .. } => rule,
        }
    }

    /// What it does to the rule's logs.
    pub fn of_logs(&self, view: &'a View) -> Vec<Step<'a>> {
        match self {
            RuleStep::Add(_) => Vec::new(),
            RuleStep::Change { old, new } => {
                let change = |(log, value): (&'a Log, String)| {
                    Step::Change(
                        log,
                        passed_on(&old.settings_for(&value), &new.settings_for(&value), &log.settings),
                    )
                };
                view.logs_of(old).map(change).collect()
            }
            &RuleStep::Remove { rule, purge } => {
                view.logs_of(rule).map(|(log, _)| Step::Remove { log, purge }).collect()
            }
        }
    }

    pub fn describe(&self) -> Change {
        let (rule, defaults) = (self.rule(), LogSettings::default());
        let (action, old) = match self {
            RuleStep::Add(_) => (Action::Add, &defaults),
            RuleStep::Change { old, .. } => (Action::Change, &old.settings),
            RuleStep::Remove { .. } => (Action::Remove, &rule.settings),
        };
        Change { kind: Some("rule".into()), ..described(rule.name.to_string(), action, old, &rule.settings) }
    }

    /// Changes the rule alone. Do it before its logs, or a master would make those that are removed again.
    pub fn make(&self, call: &Call) -> Result<()> {
        let (rule, name) = (self.rule(), self.rule().name.to_string());
        if matches!(self, RuleStep::Add(_)) && call.app.catalog.view().rules.len() >= RULES_MAX {
            return Err(Error::invalid(format!("there may be {RULES_MAX} rules; remove one")));
        }
        call.app.catalog.update(&name, |stored: Option<Rule>| match (self, &stored) {
            (RuleStep::Remove { .. }, _) => Ok(None),
            (RuleStep::Add(_), None) => Ok(Some(rule.clone())),
            (RuleStep::Change { old, .. }, Some(stored)) if stored == *old => Ok(Some(rule.clone())),
            (_, Some(stored)) if stored == rule => Ok(Some(rule.clone())),
            (RuleStep::Add(_), _) => Err(CatalogError::Conflict(format!(
                "the rule {name} exists; change it with `logweir logs set`"
            ))),
            _ => Err(CatalogError::Conflict(format!("somebody else has changed the rule {name}; try again"))),
        })?;
        let Change { action, values, .. } = self.describe();
        let values = SettingMap::from_iter(values.into_iter().map(|(key, value)| (key, value.new)));
        call.audit(&format!("{action:?} rule").to_lowercase(), &name, &Value::from(values).to_string());
        Ok(())
    }

    /// Gives the changes, whether they were made or not.
    pub fn run(&self, call: &Call, view: &'a View, dry_run: bool) -> Result<Changes> {
        let steps = self.of_logs(view);
        let of_logs = match dry_run {
            true => changes::dry_run(call, &steps)?.changes,
            false => {
                self.make(call)?;
                changes::make(call, &steps)?.into_iter().map(|made| made.description).collect()
            }
        };
        Ok(Changes { changes: [self.describe()].into_iter().chain(of_logs).collect() })
    }
}

pub fn add(call: &Call, rule: Rule) -> Result<api::Log> {
    RuleStep::Add(rule.clone()).make(call)?;
    call.app.ask_masters(|peer| peer.settle(&[], true, FIND_TIMEOUT));
    if call.app.catalog.fresh_view().logs_of(&rule).next().is_none() {
        call.warn(format!(
            "rule {} has no logs yet; it gets one whenever an agent has a file in {}",
            rule.name,
            rule.settings.paths.join(" or ")
        ));
    }
    Ok(describe(&rule))
}
