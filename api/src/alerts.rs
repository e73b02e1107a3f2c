//! Alerts: their settings, what they have found, and what they would have.

use std::collections::BTreeMap;

use http::{Method, StatusCode};
use jiff::Timestamp;
use logweir_model::AlertSettings;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::saved::{ForceOption, Keys};
use crate::{Access, Empty, Endpoint, RequestKind};

pub static LIST: Endpoint<Empty, Empty, AlertList> = Endpoint::new(
    "listAlerts",
    Method::GET,
    "/api/v1/alerts",
    Access::Reader,
    "List alerts, the firing ones first",
);

pub static ADD: Endpoint<ForceOption, Keys<AlertSettings>, Alert> =
    Endpoint::new("addAlert", Method::POST, "/api/v1/alerts", Access::Admin, "Add an alert")
        .note("409 if it exists.")
        .takes(RequestKind::Json)
        .status(StatusCode::CREATED);

pub static GET: Endpoint<Empty, Empty, AlertWithHistory> = Endpoint::new(
    "getAlert",
    Method::GET,
    "/api/v1/alerts/{name}",
    Access::Reader,
    "An alert and its history",
);

pub static CHANGE: Endpoint<ForceOption, Keys<AlertSettings>, Alert> =
    Endpoint::new("changeAlert", Method::PATCH, "/api/v1/alerts/{name}", Access::Admin, "Change an alert")
        .note("Only the keys given are changed.")
        .takes(RequestKind::Json);

pub static MUTE: Endpoint<Empty, MuteRequest, Alert> = Endpoint::new(
    "muteAlert",
    Method::POST,
    "/api/v1/alerts/{name}/mute",
    Access::Admin,
    "Mute an alert, or end that",
)
.takes(RequestKind::Json);

pub static REMOVE: Endpoint<Empty, Empty, Empty> =
    Endpoint::new("removeAlert", Method::DELETE, "/api/v1/alerts/{name}", Access::Admin, "Remove an alert");

pub static TRY: Endpoint<Empty, TrialRequest, Trial> = Endpoint::new(
    "tryAlert",
    Method::POST,
    "/api/v1/alert-trials",
    Access::Admin,
    "When an alert would have fired",
)
.note("Nothing is saved or sent.")
.takes(RequestKind::Json);

/// The value of each field that an alert groups by; `pattern` for a new kind of message.
pub type Group = BTreeMap<String, Value>;

/// Such as `@agent=web1, status=500`.
pub fn group_text(group: &Group) -> String {
    let pair = |(name, value): (&String, &Value)| match value {
        Value::String(text) => format!("{name}={text}"),
        Value::Null => format!("{name}=(none)"),
        value => format!("{name}={value}"),
    };
    Vec::from_iter(group.iter().map(pair)).join(", ")
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct AlertList {
    pub alerts: Vec<Alert>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Alert {
    pub name: String,
    pub project: String,
    #[serde(flatten)]
    pub settings: AlertSettings,
    /// `firing`, `unknown` (it cannot be judged), `pending` (the condition has not held for long enough), `learning` or `ok`.
    pub state: String,
    /// Why it cannot be judged, or only in part. While this is set, nothing resolves.
    #[schema(required)]
    pub reason: Option<String>,
    /// It is slow, or its notifications are not delivered.
    pub trouble: Vec<String>,
    /// The end of a recent window that was judged. It is renewed at each change, and otherwise once a minute.
    #[schema(required)]
    pub checked: Option<Timestamp>,
    /// In that window, of the group that is nearest to firing, or furthest past it.
    #[schema(required)]
    pub value: Option<f64>,
    #[schema(required)]
    pub muted_until: Option<Timestamp>,
    /// How many groups fire.
    pub firing: usize,
    /// The first 20 of those.
    pub groups: Vec<Finding>,
}

/// One group of an alert, as a notification has it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Finding {
    #[schema(value_type = Object)]
    pub group: Group,
    /// Null if there were no events to measure.
    #[schema(required)]
    pub value: Option<f64>,
    /// When it began to fire.
    pub since: Timestamp,
    /// Masked.
    pub examples: Vec<String>,
    /// To the lines for which it fired.
    pub link: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct AlertWithHistory {
    #[serde(flatten)]
    pub alert: Alert,
    /// The newest first.
    pub history: Vec<Happening>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Happening {
    pub time: Timestamp,
    /// `firing`, `resolved`, `unknown`, `judged`, `delivered`, `retrying` or `undelivered`.
    pub what: String,
    pub detail: String,
    #[schema(required)]
    pub link: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct MuteRequest {
    /// A span such as 1h. Without it, the alert is no longer muted.
    #[serde(rename = "for")]
    pub span: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TrialRequest {
    /// The saved alert to start from, if any.
    pub name: String,
    /// Settings that replace its own.
    #[schema(value_type = Object)]
    pub settings: Keys<AlertSettings>,
    /// As in a search, but by arrival. Default: 1d.
    pub since: String,
    pub until: String,
    pub tz: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Trial {
    pub since: Timestamp,
    pub until: Timestamp,
    /// How far apart its checks were, which for a long range is further than the alert's own.
    pub step_ms: u64,
    pub points: Vec<Point>,
    /// The oldest first, and at most 1000.
    pub firings: Vec<Firing>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Point {
    /// The end of a window.
    pub time: Timestamp,
    /// As an alert's `value`.
    #[schema(required)]
    pub value: Option<f64>,
    pub firing: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Firing {
    #[schema(value_type = Object)]
    pub group: Group,
    #[schema(required)]
    pub value: Option<f64>,
    pub fired: Timestamp,
    /// Null if it still fired at the end.
    #[schema(required)]
    pub resolved: Option<Timestamp>,
}
