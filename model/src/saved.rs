//! Questions that are kept: alerts and views.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::units::Span;
use crate::{Keyed, LogName};

/// What `stats` is asked. Lists of fields have commas between them, and an empty text means "not given".
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Question {
    /// A log's name, or a glob.
    pub log: String,
    pub q: String,
    pub by: String,
    pub sum: String,
    pub avg: String,
    pub percentiles: String,
    pub distinct: String,
    pub min: String,
    pub max: String,
    /// A query.
    pub ratio: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct AlertSettings {
    #[serde(flatten)]
    #[schema(inline)]
    pub question: Question,
    /// The window, such as 5m.
    #[schema(value_type = String)]
    pub over: Span,
    /// Such as `count>20`. Empty with `new_patterns`.
    pub when: String,
    pub new_patterns: bool,
    /// With `new_patterns`: how old the log must be.
    #[schema(value_type = String)]
    pub learn: Span,
    /// How long the condition must hold.
    #[serde(rename = "for")]
    #[schema(value_type = Option<String>)]
    pub holds_for: Option<Span>,
    #[schema(value_type = String)]
    pub check_every: Span,
    /// Names of channels.
    pub notify: Vec<String>,
}

impl Default for AlertSettings {
    fn default() -> AlertSettings {
        AlertSettings {
            question: Question::default(),
            over: Span(300_000),
            when: String::new(),
            new_patterns: false,
            learn: Span(3_600_000),
            holds_for: None,
            check_every: Span(15_000),
            notify: Vec::new(),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct ViewSettings {
    #[serde(flatten)]
    #[schema(inline)]
    pub question: Question,
    pub every: String,
    pub top: usize,
    pub sort: String,
    pub ascending: bool,
    pub fill: bool,
    pub compare: String,
    /// The name of a counter on `/metrics`.
    pub metric: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Saved<S> {
    /// It stays through changes, and is not used again.
    pub id: u32,
    pub name: LogName,
    pub settings: S,
    /// It may read beyond its own project, so only those who see all projects see it.
    pub spans_projects: bool,
    /// Only of an alert.
    #[serde(default)]
    pub muted_until_ms: u64,
    pub changed_ms: u64,
}

pub type Alert = Saved<AlertSettings>;
pub type SavedView = Saved<ViewSettings>;

impl Keyed for AlertSettings {}
impl Keyed for ViewSettings {}
