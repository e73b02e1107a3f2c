//! A log and its settings. The JSON and TOML keys are the flags of `logs add`, with underscores.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::units::{Size, Span};
use crate::{Invalid, LogId};

const NAME_BYTES_MAX: usize = 64;

/// `NAME` or `PROJECT/NAME`. A bare name is in the project `default`, and is shown bare.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct LogName {
    pub project: String,
    pub name: String,
}

impl LogName {
    pub const DEFAULT_PROJECT: &str = "default";

    /// Checks the name of a project, log, agent, user or token. Such names are safe in paths and row keys.
    pub fn check_word(kind: &str, word: &str) -> Result<(), Invalid> {
        let valid = word.len() <= NAME_BYTES_MAX
            && word.starts_with(|c: char| c.is_ascii_alphanumeric())
            && word.chars().all(|c| c.is_ascii_alphanumeric() || "._-@".contains(c));
        valid.then_some(()).ok_or_else(|| {
            Invalid(format!(
                "{word:?} cannot name {kind}; use up to {NAME_BYTES_MAX} letters, digits, '.', '_', '-' and '@', \
                 starting with a letter or digit"
            ))
        })
    }
}

impl FromStr for LogName {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<LogName, Invalid> {
        let (project, name) = text.split_once('/').unwrap_or((LogName::DEFAULT_PROJECT, text));
        if name.contains('/') {
            return Err(Invalid(format!(
                "{text:?} cannot name a log; write NAME or PROJECT/NAME, with one slash"
            )));
        }
        LogName::check_word("a project", project)?;
        LogName::check_word("a log", name)?;
        Ok(LogName { project: project.into(), name: name.into() })
    }
}

impl fmt::Display for LogName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.project.as_str() {
            LogName::DEFAULT_PROJECT => f.write_str(&self.name),
            project => write!(f, "{project}/{}", self.name),
        }
    }
}

impl TryFrom<String> for LogName {
    type Error = Invalid;
    fn try_from(text: String) -> Result<LogName, Invalid> {
        text.parse()
    }
}

impl From<LogName> for String {
    fn from(name: LogName) -> String {
        name.to_string()
    }
}

/// Where to begin in the files that exist when an agent first gets the log.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum StartFrom {
    #[default]
    Start,
    End,
}

/// The watermark that acknowledgements follow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum AckLevel {
    Written,
    #[default]
    Synced,
    Stored,
}

/// How HBase holds a part: a row per event, or a row per run. The embedded store ignores it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Layout {
    #[default]
    Lines,
    Blocks,
}

/// How text becomes events and fields. With neither `format` nor `pattern`, the format is `auto`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct FormatOptions {
    /// A format's name, as `logweir parse --help` lists them.
    pub format: Option<String>,
    /// A regular expression whose named groups are the fields.
    pub pattern: Option<String>,
    /// nginx's `log_format` or Apache's `LogFormat` string.
    pub log_format: Option<String>,
    /// A regular expression that matches the first line of an event.
    pub multiline_start: Option<String>,
    /// A strftime format.
    pub time_format: Option<String>,
    /// The field of few values that goes into row keys.
    pub key: Option<String>,
    /// The zone of times written without one.
    pub timezone: Option<String>,
    /// The year of times written without one.
    pub year: Option<i16>,
    pub encoding: Option<String>,
}

/// The settings that shape what is stored. A part freezes them; what was derived from a part's text
/// (times, statistics, indexes, filters) is trusted only while they equal the log's.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Reading {
    #[serde(flatten)]
    #[schema(inline)]
    pub options: FormatOptions,
    /// Fields to index.
    pub index: Vec<String>,
    /// Regular expressions whose matches are hidden.
    pub mask: Vec<String>,
    /// Fields left out of the store.
    pub drop: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct LogSettings {
    /// Globs of the files to collect.
    pub paths: Vec<String>,
    pub exclude: Vec<String>,
    /// Collect systemd's journal, on the agents that may read it.
    pub journal: bool,
    /// Only the entries of these units, which may be globs. Empty means all.
    pub units: Vec<String>,
    /// Labels that an agent must all have. `name` matches the agent's name.
    pub agents: BTreeMap<String, String>,
    pub from: StartFrom,
    /// A span, such as 7d.
    #[schema(value_type = Option<String>)]
    pub ignore_older: Option<Span>,
    #[serde(flatten)]
    #[schema(inline)]
    pub reading: Reading,
    /// A span, such as 30d.
    #[schema(value_type = String)]
    pub retain: Span,
    /// A size, such as 10GB.
    #[schema(value_type = Option<String>)]
    pub max_size: Option<Size>,
    pub ack: AckLevel,
    pub layout: Layout,
    pub paused: bool,
}

impl Default for LogSettings {
    fn default() -> LogSettings {
        LogSettings {
            paths: Vec::new(),
            exclude: Vec::new(),
            journal: false,
            units: Vec::new(),
            agents: BTreeMap::new(),
            from: StartFrom::default(),
            ignore_older: None,
            reading: Reading::default(),
            retain: Span::days(30),
            max_size: None,
            ack: AckLevel::default(),
            layout: Layout::default(),
            paused: false,
        }
    }
}

impl crate::Keyed for LogSettings {}

impl LogSettings {
    /// Whether agents have anything to collect. If not, the log has only what is sent or imported.
    pub fn needs_agents(&self) -> bool {
        !self.paths.is_empty() || self.journal
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Log {
    pub id: LogId,
    pub name: LogName,
    pub settings: LogSettings,
    /// Data that arrived before this was removed early, to keep within a size limit or an earlier `retain`.
    #[serde(default)]
    pub trimmed_ms: u64,
    /// `trimmed_ms` is where an earlier `retain` ended, and not the work of a size limit.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub trimmed_by_retain: bool,
    /// Nothing arrived before this, so a horizon before it hides nothing.
    #[serde(default)]
    pub created_ms: u64,
}

impl Log {
    /// A log that has lost nothing yet.
    pub fn new(id: LogId, name: LogName, settings: LogSettings, created_ms: u64) -> Log {
        Log { id, name, settings, trimmed_ms: 0, trimmed_by_retain: false, created_ms }
    }

    /// Whether a size limit has removed events that `retain` would still keep.
    pub fn is_cut_by_size(&self, now_ms: u64) -> bool {
        !self.trimmed_by_retain
            && self.trimmed_ms > now_ms.saturating_sub(self.settings.retain.0).max(self.created_ms)
    }

    /// Events that arrived before this millisecond are gone, whether or not the store still holds them.
    pub fn horizon_ms(&self, now_ms: u64) -> u64 {
        now_ms.saturating_sub(self.settings.retain.0).max(self.trimmed_ms)
    }
}
