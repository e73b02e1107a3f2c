//! Agents, and the files on their machines.

use std::collections::BTreeMap;

use http::Method;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::settings::SettingChanges;
use crate::{Access, Empty, Endpoint, Fields, RequestKind};

pub static LIST: Endpoint<Empty, Empty, AgentList> =
    Endpoint::new("listAgents", Method::GET, "/api/v1/agents", Access::Reader, "List agents");

pub static REVOKE: Endpoint<Empty, Empty, Empty> = Endpoint::new(
    "revokeAgent",
    Method::DELETE,
    "/api/v1/agents/{name}",
    Access::AdminOfAllProjects,
    "Revoke an agent",
);

pub static CHANGE: Endpoint<Empty, AgentChange, Empty> = Endpoint::new(
    "changeAgent",
    Method::PATCH,
    "/api/v1/agents/{name}",
    Access::AdminOfAllProjects,
    "Limit an agent to some projects",
)
.takes(RequestKind::Json);

pub static FORGET: Endpoint<Empty, Empty, Empty> = Endpoint::new(
    "forgetAgent",
    Method::POST,
    "/api/v1/agents/{name}/forget",
    Access::AdminOfAllProjects,
    "Take a revoked agent off the lists",
);

pub static MOVE: Endpoint<Empty, MoveRequest, Empty> = Endpoint::new(
    "moveAgent",
    Method::POST,
    "/api/v1/agents/{name}/move",
    Access::AdminOfAllProjects,
    "Move an agent to another master",
)
.takes(RequestKind::Json);

pub static INVITE: Endpoint<Empty, InviteRequest, NewInvite> = Endpoint::new(
    "invite",
    Method::POST,
    "/api/v1/invites",
    Access::AdminOfAllProjects,
    "Make an invite for agents",
)
.takes(RequestKind::Json);

pub static LIST_INVITES: Endpoint<Empty, Empty, InviteList> =
    Endpoint::new("listInvites", Method::GET, "/api/v1/invites", Access::AdminOfAllProjects, "List invites");

pub static WITHDRAW: Endpoint<Empty, Empty, Empty> = Endpoint::new(
    "withdrawInvite",
    Method::DELETE,
    "/api/v1/invites/{name}",
    Access::AdminOfAllProjects,
    "Withdraw an invite, by its id",
)
.note("The agents that have joined with it stay.");

pub static BROWSE: Endpoint<BrowseRequest, Empty, Listing> =
    Endpoint::new("browse", Method::GET, "/api/v1/browse", Access::Admin, "List a folder on an agent");

pub static PREVIEW: Endpoint<Empty, PreviewRequest, Preview> = Endpoint::new(
    "preview",
    Method::POST,
    "/api/v1/preview",
    Access::Admin,
    "Parse the last lines of a file on an agent",
)
.takes(RequestKind::Json);

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct AgentList {
    pub agents: Vec<Agent>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Agent {
    pub name: String,
    pub connected: bool,
    #[schema(required)]
    pub last_seen: Option<Timestamp>,
    pub version: String,
    pub labels: BTreeMap<String, String>,
    pub master: String,
    /// The folders that it may read.
    pub allow: Vec<String>,
    /// It may read the journal.
    #[serde(default)]
    #[schema(required)]
    pub journal: bool,
    /// It is limited to these. Empty means all projects.
    #[serde(default)]
    #[schema(required)]
    pub projects: Vec<String>,
    pub revoked: bool,
    /// Bytes of deleted files that it holds open to finish them.
    pub pinned_bytes: u64,
    pub warnings: Vec<String>,
    /// What `logweir status --check` fails on in the agent itself: offline or unresponsive.
    #[serde(default)]
    #[schema(required)]
    pub trouble: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct MoveRequest {
    pub master: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct InviteRequest {
    /// Default: any number.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(minimum = 1, value_type = Option<usize>)]
    pub uses: Option<u64>,
    /// A span. Default: 7d.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expires: Option<String>,
    /// Default: the one with the fewest agents.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub master: Option<String>,
    /// Its agents write to no other projects. Default: all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub projects: Vec<String>,
    /// Its agents have these labels, and none of their own.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AgentChange {
    /// Empty means all projects.
    pub projects: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct InviteList {
    pub invites: Vec<Invite>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Invite {
    /// The start of the SHA-256 of its secret.
    pub id: String,
    /// valid, used up, expired or withdrawn.
    pub state: String,
    pub expires: Timestamp,
    /// How many agents may join with it. Null: any number.
    #[schema(required)]
    pub uses: Option<u64>,
    /// How many have.
    pub agents: usize,
    pub projects: Vec<String>,
    pub labels: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct NewInvite {
    pub invite: String,
    pub expires: Timestamp,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
pub struct BrowseRequest {
    pub agent: String,
    /// Without it, the agent's allowed folders.
    #[serde(default)]
    pub path: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Listing {
    pub entries: Vec<Entry>,
    /// The folder has more than these.
    pub more: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Entry {
    pub path: String,
    pub name: String,
    pub folder: bool,
    pub size: u64,
    #[schema(required)]
    pub modified: Option<Timestamp>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct PreviewRequest {
    pub agent: String,
    pub path: String,
    /// Only the masks, and those that say how text is parsed, count.
    #[serde(flatten)]
    pub settings: SettingChanges,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Preview {
    pub format: String,
    pub events: Vec<PreviewEvent>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct PreviewEvent {
    #[schema(required)]
    pub time: Option<Timestamp>,
    pub raw: String,
    #[schema(value_type = Fields)]
    pub fields: serde_json::Map<String, serde_json::Value>,
    pub unparsed: bool,
}
