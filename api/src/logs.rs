//! Adding, changing, removing and checking logs.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;

use http::{Method, StatusCode};
use logweir_model::{AlertSettings, LogSettings, ViewSettings};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::openapi::schema::AnyOfBuilder;
use utoipa::openapi::{Ref, RefOr, Schema};
use utoipa::{IntoParams, PartialSchema, ToSchema};

use crate::saved::Keys;
use crate::settings::{AllSettings, NamedSettings, SettingChanges};
use crate::{Access, Empty, Endpoint, ReplyKind, RequestKind};

pub static LIST: Endpoint<Empty, Empty, LogList> =
    Endpoint::new("listLogs", Method::GET, "/api/v1/logs", Access::Reader, "List logs");

pub static ADD: Endpoint<Empty, NamedSettings, Log> =
    Endpoint::new("addLog", Method::POST, "/api/v1/logs", Access::Admin, "Add a log")
        .note("409 if it exists.")
        .takes(RequestKind::Json)
        .status(StatusCode::CREATED);

pub static GET: Endpoint<Empty, Empty, Log> =
    Endpoint::new("getLog", Method::GET, "/api/v1/logs/{name}", Access::Reader, "A log's settings");

pub static CHANGE: Endpoint<DryRunOption, SettingChanges, DryRunOr<Log>> = Endpoint::new(
    "changeLog",
    Method::PATCH,
    "/api/v1/logs/{name}",
    Access::Admin,
    "Change, pause or resume a log",
)
.note("Only the keys given are changed.")
.takes(RequestKind::Json);

pub static REMOVE: Endpoint<RemoveRequest, Empty, DryRunOr<Empty>> =
    Endpoint::new("removeLog", Method::DELETE, "/api/v1/logs/{name}", Access::Admin, "Remove a log");

pub static REINDEX: Endpoint<DryRunOption, Empty, DryRunOr<Reindexed>> = Endpoint::new(
    "reindexLog",
    Method::POST,
    "/api/v1/logs/{name}/reindex",
    Access::Admin,
    "Rebuild a log's times, statistics and indexes",
);

pub static APPLY: Endpoint<Empty, ApplyRequest, Changes> = Endpoint::new(
    "apply",
    Method::POST,
    "/api/v1/apply",
    Access::Admin,
    "Make the catalog match a list of logs",
)
.note("All are validated before any is changed.")
.takes(RequestKind::Json);

pub static CHECK: Endpoint<CheckRequest, Empty, CheckLine> = Endpoint::new(
    "check",
    Method::POST,
    "/api/v1/check",
    Access::Admin,
    "Read all that is stored, to find damage",
)
.note("A line for each log, then `end`.")
.gives(ReplyKind::Lines);

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct LogList {
    pub logs: Vec<Log>,
    /// Those whose stored events can still be read by their names.
    #[serde(default)]
    #[schema(required)]
    pub removed: Vec<RemovedLog>,
    /// Their names have a placeholder, as in `{namespace}/pods`, and they have no ids. The routes of logs take them too.
    #[serde(default)]
    #[schema(required)]
    pub rules: Vec<Log>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct RemovedLog {
    pub name: String,
    pub id: String,
    pub removed: jiff::Timestamp,
    /// When its last event expires, at the latest.
    pub expires: jiff::Timestamp,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Log {
    /// NAME or PROJECT/NAME.
    pub name: String,
    pub project: String,
    /// Never reused.
    pub id: String,
    /// The rule that it is a log of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub rule: Option<String>,
    #[serde(flatten)]
    #[schema(value_type = AllSettings)]
    pub settings: LogSettings,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
pub struct DryRunOption {
    /// Change nothing, and answer with `changes`.
    pub dry_run: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
pub struct RemoveRequest {
    /// Delete its data at once.
    pub purge: bool,
    /// Refuse with 409 if the name has since gone to a log with another id.
    pub id: String,
    /// Change nothing, and answer with `changes`.
    pub dry_run: bool,
}

/// The reply of a route that takes `dry_run`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub enum DryRunOr<T> {
    DryRun(Changes),
    Done(T),
}

impl<T: ToSchema> PartialSchema for DryRunOr<T> {
    fn schema() -> RefOr<Schema> {
        let names = [T::name(), Changes::name()];
        names.into_iter().map(Ref::from_schema_name).fold(AnyOfBuilder::new(), AnyOfBuilder::item).into()
    }
}

impl<T: ToSchema> ToSchema for DryRunOr<T> {
    fn name() -> Cow<'static, str> {
        format!("{}OrChanges", T::name()).into()
    }

    fn schemas(schemas: &mut Vec<(String, RefOr<Schema>)>) {
        crate::openapi::collect::<T>(schemas);
        crate::openapi::collect::<Changes>(schemas);
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Reindexed {
    pub parts: u64,
    pub events: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ApplyRequest {
    pub logs: Vec<NamedSettings>,
    /// If there are none, none is pruned.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schema(value_type = Vec<Object>)]
    pub alerts: Vec<Keys<AlertSettings>>,
    /// The same.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schema(value_type = Vec<Object>)]
    pub views: Vec<Keys<ViewSettings>>,
    #[serde(default)]
    pub dry_run: bool,
    /// Remove logs that are not listed.
    #[serde(default)]
    pub prune: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Changes {
    pub changes: Vec<Change>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Change {
    /// The name of the log; or of what `kind` says.
    pub log: String,
    /// `rule`, `alert` or `view`, if it is not a log that changes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub kind: Option<String>,
    pub action: Action,
    /// The settings that it changes.
    pub keys: Vec<String>,
    /// The same settings, by name.
    #[serde(default)]
    #[schema(required)]
    pub values: BTreeMap<String, ValueChange>,
    /// The stored events that it deletes, if any.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub deletes: Option<Amount>,
    /// The stored events to which it applies masks or drops for good, if any.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub alters: Option<Amount>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Add,
    Change,
    Remove,
    Reindex,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ValueChange {
    pub old: Value,
    pub new: Value,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
pub struct Amount {
    pub events: u64,
    /// Of text.
    pub bytes: u64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
pub struct CheckRequest {
    /// A log's name, or a glob. Without it, all.
    pub log: Option<String>,
    /// Rebuild what can be rebuilt.
    pub repair: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum CheckLine {
    Checked(Checked),
    /// What could not be checked, and why.
    Unchecked(String),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Checked {
    pub log: String,
    /// The log was removed, and its events are kept until they expire. Another may have its name.
    #[serde(default)]
    pub removed: bool,
    pub parts: u64,
    pub events: u64,
    /// Their filters and indexes cannot be verified.
    pub parts_without_checksums: u64,
    pub findings: Vec<Finding>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Finding {
    /// For people.
    pub damage: String,
    pub outcome: Outcome,
}

/// What has become of damage. `lost`: gap notices stand in the place of events that could not be rebuilt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Damaged,
    Repaired,
    Lost,
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
