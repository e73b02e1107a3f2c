//! How collection is going, and the server's own routes.

use http::Method;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::agents::Agent;
use crate::sending::Sender;
use crate::{Access, Empty, Endpoint, ReplyKind};

const PLAIN_TEXT: ReplyKind = ReplyKind::Text("text/plain");

pub static OVERVIEW: Endpoint<OverviewRequest, Empty, Overview> = Endpoint::new(
    "overview",
    Method::GET,
    "/api/v1/overview",
    Access::Reader,
    "Each log's rate, errors and size",
);

pub static STATUS: Endpoint<StatusRequest, Empty, Status> =
    Endpoint::new("status", Method::GET, "/api/v1/status", Access::Reader, "Masters, agents, logs and files");

pub static SUPPLY: Endpoint<SupplyRequest, Empty, SupplyList> = Endpoint::new(
    "supply",
    Method::GET,
    "/api/v1/supply",
    Access::Reader,
    "Whether new lines can arrive in each log, and why not",
)
.note("It may be a second out of date.");

pub static OPENAPI: Endpoint<Empty, Empty, Empty> =
    Endpoint::new("openapi", Method::GET, "/api/v1/openapi.json", Access::Anyone, "This document")
        .gives(ReplyKind::Text("application/json"));

pub static HEALTH: Endpoint<Empty, Empty, Empty> =
    Endpoint::new("health", Method::GET, "/healthz", Access::Anyone, "Whether the server is up")
        .gives(PLAIN_TEXT);

pub static METRICS: Endpoint<Empty, Empty, Empty> =
    Endpoint::new("metrics", Method::GET, "/metrics", Access::ReaderOfAllProjects, "Prometheus metrics")
        .note("The reader must have all projects.")
        .gives(PLAIN_TEXT);

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
pub struct OverviewRequest {
    /// Give `minute_events` and `minute_errors` in place of `minutes`.
    pub compact: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Overview {
    pub logs: Vec<LogOverview>,
    /// Why the figures may be out of date.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub warning: Option<String>,
}

/// What a log holds.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct LogSizes {
    pub name: String,
    pub paused: bool,
    /// For people: the formats of its newest events, and whether they lack fields or times. Null until `auto` has chosen.
    #[serde(default)]
    #[schema(required)]
    pub read_as: Option<String>,
    pub events: u64,
    pub unparsed: u64,
    pub gaps: u64,
    /// The size of its events' text.
    pub raw_bytes: u64,
    /// What it takes in the store, compressed. The newest events, up to 1000 of them, are stored but not counted yet.
    pub stored_bytes: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct LogOverview {
    #[serde(flatten)]
    pub sizes: LogSizes,
    pub project: String,
    /// As detected.
    pub format: String,
    pub events_per_second: f64,
    #[schema(required)]
    pub last_arrival: Option<Timestamp>,
    /// With `compact`: up to 60 minutes, from the first that had events to the present one.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub minute_events: Option<Vec<u64>>,
    /// Of the same minutes.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub minute_errors: Option<Vec<u64>>,
    /// Without `compact`: the last 60, oldest first.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub minutes: Option<Vec<Minute>>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Minute {
    pub time: Timestamp,
    pub events: u64,
    /// An error that came in several parts counts once.
    pub errors: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
pub struct StatusRequest {
    /// Answer once all that was written before the call is searchable.
    pub wait: bool,
    /// Seconds to wait before a 503 that names the cause. With `wait`, at most a day.
    #[param(default = 300, value_type = usize)]
    pub timeout: u64,
    /// A log's name or a glob: only these logs, their agents, and the trouble that bears on them.
    pub log: String,
    /// An agent's name: only that agent, its logs and its files.
    pub agent: String,
}

impl Default for StatusRequest {
    fn default() -> StatusRequest {
        StatusRequest { wait: false, timeout: 300, log: String::new(), agent: String::new() }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Status {
    pub masters: Vec<MasterStatus>,
    pub agents: Vec<Agent>,
    pub logs: Vec<LogStatus>,
    pub files: Vec<FileStatus>,
    #[serde(default)]
    #[schema(required)]
    pub senders: Vec<Sender>,
    /// What `logweir status --check` fails on.
    pub trouble: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct MasterStatus {
    pub name: String,
    pub address: String,
    pub up: bool,
    #[schema(required)]
    pub error: Option<String>,
    pub spool_bytes: u64,
    /// It changes when the master comes back after a failover.
    #[serde(default)]
    #[schema(required)]
    pub id: String,
    /// up, draining, down or failed over.
    #[serde(default)]
    #[schema(required)]
    pub state: String,
    /// How many belong to it.
    #[serde(default)]
    #[schema(required)]
    pub agents: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct LogStatus {
    #[serde(flatten)]
    pub sizes: LogSizes,
    /// Why collection is held back.
    #[schema(required)]
    pub held: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = File)]
pub struct FileStatus {
    pub log: String,
    pub agent: String,
    /// The stream.
    pub path: String,
    /// Where the file is now.
    pub file: String,
    pub size: u64,
    pub sent: u64,
    pub stored: u64,
    /// Bytes not yet stored.
    pub lag: u64,
    pub gaps: u64,
    #[schema(required)]
    pub last_gap: Option<Timestamp>,
    /// reading, idle, rotated, deleted, skipped, unreadable or missing.
    pub state: String,
    #[schema(required)]
    pub reason: Option<String>,
    /// What `logweir status --check` fails on in this file: unreadable, behind or gap.
    #[serde(default)]
    #[schema(required)]
    pub trouble: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
pub struct SupplyRequest {
    /// A log's name, or a glob. Default: all.
    pub log: String,
    /// Only what comes from this agent counts.
    pub agent: String,
    /// Give `containers` too.
    pub containers: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct SupplyList {
    pub logs: Vec<Supply>,
    /// All that collect any of the logs, by name.
    pub agents: Vec<String>,
    /// Up to 10,000 whose logs agents have now: each one's `@namespace`, `@workload`, `@pod` and `@container`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub containers: Vec<Vec<String>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Supply {
    pub log: String,
    /// flowing, partial, stopped, paused, imported or unknown; or open, for a log that only senders write to.
    pub state: String,
    /// For people. Empty if it is flowing.
    pub reasons: Vec<String>,
}
