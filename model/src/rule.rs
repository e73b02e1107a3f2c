//! A **rule** is a log with a placeholder in its name and its paths, as in `{namespace}/pods`. It stands for one log for
//! each value that agents find.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Invalid, Log, LogName, LogSettings};

const WILDCARDS: [char; 5] = ['*', '?', '[', ']', '}'];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct RuleName {
    text: String,
    /// With its braces.
    placeholder: String,
}

impl RuleName {
    /// Whether the text is meant as a rule's name rather than a log's.
    pub fn is_meant(text: &str) -> bool {
        text.contains(['{', '}'])
    }

    pub fn placeholder(&self) -> &str {
        &self.placeholder
    }

    /// The project of all its logs, unless each has its own.
    pub fn project(&self) -> Option<&str> {
        let project = self.text.split_once('/').map_or(LogName::DEFAULT_PROJECT, |(project, _)| project);
        (!project.contains('{')).then_some(project)
    }

    pub fn log_name(&self, value: &str) -> Result<LogName, Invalid> {
        LogName::check_word("a log or a project", value)?;
        self.text.replace(&self.placeholder, value).parse()
    }

    /// The value for which it gives this name.
    fn value_in(&self, name: &LogName) -> Option<String> {
        let full = format!("{}/{}", name.project, name.name);
        let name = if self.text.contains('/') { full } else { name.to_string() };
        let (before, after) = self.text.split_once(&self.placeholder)?;
        Some(name.strip_prefix(before)?.strip_suffix(after)?.into())
    }
}

impl FromStr for RuleName {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<RuleName, Invalid> {
        let bad = || {
            Invalid(format!(
                "{text:?} cannot name a rule; write a log's name with one placeholder, such as {{namespace}}/pods"
            ))
        };
        let (word, _) = text.split_once('{').and_then(|(_, rest)| rest.split_once('}')).ok_or_else(bad)?;
        let placeholder = format!("{{{word}}}");
        let is_word = !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if !is_word || text.replacen(&placeholder, "x", 1).parse::<LogName>().is_err() {
            return Err(bad());
        }
        let text = text.strip_prefix("default/").unwrap_or(text).into();
        Ok(RuleName { text, placeholder })
    }
}

impl fmt::Display for RuleName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl TryFrom<String> for RuleName {
    type Error = Invalid;
    fn try_from(text: String) -> Result<RuleName, Invalid> {
        text.parse()
    }
}

impl From<RuleName> for String {
    fn from(name: RuleName) -> String {
        name.text
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rule {
    pub name: RuleName,
    pub settings: LogSettings,
    pub created_ms: u64,
}

impl Rule {
    /// Checks what is particular to a rule's settings.
    pub fn check(&self) -> Result<(), Invalid> {
        let placeholder = self.name.placeholder();
        if self.settings.paths.is_empty() || self.settings.journal {
            return Err(Invalid(format!("a rule collects files only; give a --path that has {placeholder}")));
        }
        for path in &self.settings.paths {
            let fault = match path.split_once(placeholder) {
                None => "would be collected into every log; put the placeholder into it",
                Some((before, _)) if before.contains("**") => "has ** before it; name each level with *",
                Some((before, after))
                    if before.ends_with(WILDCARDS) || after.starts_with(['*', '?', '[', '{']) =>
                {
                    "has a wildcard beside it, so nothing says where a value ends; put a separator between them"
                }
                Some(_) => continue,
            };
            return Err(Invalid(format!(
                "the rule {} has {placeholder}, and its path {path:?} {fault}",
                self.name
            )));
        }
        Ok(())
    }

    /// The settings of the log for a value.
    pub fn settings_for(&self, value: &str) -> LogSettings {
        let fill = |globs: &[String]| {
            globs.iter().map(|glob| glob.replace(self.name.placeholder(), value)).collect()
        };
        LogSettings {
            paths: fill(&self.settings.paths),
            exclude: fill(&self.settings.exclude),
            ..self.settings.clone()
        }
    }

    /// The value that `log` stands for. A log is the rule's for as long as it has the name and the paths that the rule
    /// would give it.
    pub fn value_of(&self, log: &Log) -> Option<String> {
        self.name.value_in(&log.name).filter(|value| self.settings_for(value).paths == log.settings.paths)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::LogId;

    fn rule(name: &str, path: &str) -> Rule {
        let settings = LogSettings { paths: vec![path.into()], ..LogSettings::default() };
        Rule { name: name.parse().unwrap(), settings, created_ms: 0 }
    }

    #[test]
    fn a_rule_knows_its_logs_again() {
        for (name, value, log, project) in [
            ("{ns}/pods", "shop", "shop/pods", None),
            ("{ns}/pods", "default", "pods", None),
            ("shop/app-{ns}", "eu", "shop/app-eu", Some("shop")),
            ("{ns}", "eu", "eu", Some("default")),
        ] {
            let rule = rule(name, "/logs/{ns}_*/*.log");
            let mut log_of_rule =
                Log::new(LogId(1), rule.name.log_name(value).unwrap(), rule.settings_for(value), 0);
            assert_eq!((&*log_of_rule.name.to_string(), rule.name.project()), (log, project));
            assert_eq!(rule.value_of(&log_of_rule).as_deref(), Some(value));
            log_of_rule.settings.paths.push("/other".into());
            assert_eq!(rule.value_of(&log_of_rule), None);
        }
        assert!(rule("{ns}", "/{ns}").name.log_name("bank/ledger").is_err());
    }

    #[test]
    fn names_and_paths_that_cannot_work_are_refused() {
        for name in ["{}/a", "{a}/{b}", "{a}/{a}", "{a,b}", "a}", "{a}/b/c"] {
            assert!(name.parse::<RuleName>().is_err(), "{name}");
        }
        assert_eq!(rule("{a}/b", "/logs/*_{a}_*/**").check(), Ok(()));
        for (path, cause) in [("/logs/{b}/x", "every log"), ("/**/{a}/x", "**"), ("/{a}*.log", "separator")] {
            assert!(rule("{a}/b", path).check().unwrap_err().0.contains(cause), "{path}");
        }
    }
}
