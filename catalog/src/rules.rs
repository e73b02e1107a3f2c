//! Rules, and the logs that they stand for.

use std::collections::BTreeSet;

use logweir_model::{Invalid, Log, LogSettings, Rule, StartFrom};

use crate::{Batch, Error, Result, View, check_settings};

/// So that one rule cannot use up the room of all logs.
const RULE_LOGS_MAX: usize = 5000;

pub fn check_rule(rule: &Rule) -> std::result::Result<(), Invalid> {
    rule.check()?;
    check_settings(&rule.settings_for("value"))
}

/// A value for which no log could be made.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unmade {
    pub value: String,
    pub cause: String,
}

impl View {
    /// Each with the value that it stands for.
    pub fn logs_of<'a>(&'a self, rule: &'a Rule) -> impl Iterator<Item = (&'a Log, String)> {
        self.logs.values().filter_map(|log| Some((log.as_ref(), rule.value_of(log)?)))
    }

    pub fn rule_of(&self, log: &Log) -> Option<&Rule> {
        self.rules.values().map(AsRef::as_ref).find(|rule| rule.value_of(log).is_some())
    }
}

impl Batch<'_> {
    /// Adds the logs that a rule lacks for some values, each with where it is to begin.
    pub fn add_logs_of(&mut self, rule: &str, values: &[(&str, StartFrom)]) -> Result<Vec<Unmade>> {
        let Some(rule) = self.view.rules.get(rule).cloned() else { return Ok(Vec::new()) };
        let mut made = BTreeSet::from_iter(self.view.logs_of(&rule).map(|(_, value)| value));
        let mut unmade = Vec::new();
        for &(value, from) in values {
            let cause = match rule.name.log_name(value) {
                _ if made.contains(value) => continue,
                Err(invalid) => invalid.0,
                Ok(_) if made.len() >= RULE_LOGS_MAX => format!("a rule may have {RULE_LOGS_MAX} logs"),
                Ok(name) => match self.add_log(&name, LogSettings { from, ..rule.settings_for(value) }) {
                    Ok(_) => {
                        made.insert(value.into());
                        continue;
                    }
                    Err(Error::Conflict(_)) => format!("the log {name} exists, with other paths"),
                    Err(error @ Error::Store(_)) => return Err(error),
                    Err(error) => error.to_string(),
                },
            };
            unmade.push(Unmade { value: value.into(), cause });
        }
        Ok(unmade)
    }
}
