//! Where notifications go.

use http::{Method, StatusCode};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Access, Empty, Endpoint, RequestKind};

pub static LIST: Endpoint<Empty, Empty, ChannelList> =
    Endpoint::new("listChannels", Method::GET, "/api/v1/channels", Access::Admin, "List channels");

pub static ADD: Endpoint<Empty, ChannelRequest, Channel> = Endpoint::new(
    "addChannel",
    Method::POST,
    "/api/v1/channels",
    Access::AdminOfAllProjects,
    "Add a channel",
)
.note("409 if it exists.")
.takes(RequestKind::Json)
.status(StatusCode::CREATED);

pub static TEST: Endpoint<Empty, Empty, Empty> = Endpoint::new(
    "testChannel",
    Method::POST,
    "/api/v1/channels/{name}/test",
    Access::AdminOfAllProjects,
    "Send a test notification",
)
.note("503 if it is not delivered.");

pub static REMOVE: Endpoint<Empty, Empty, Empty> = Endpoint::new(
    "removeChannel",
    Method::DELETE,
    "/api/v1/channels/{name}",
    Access::AdminOfAllProjects,
    "Remove a channel",
)
.note("409 while an alert names it.");

/// It takes exactly one of the four addresses.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ChannelRequest {
    pub name: String,
    pub webhook: Option<String>,
    pub slack: Option<String>,
    pub alertmanager: Option<String>,
    pub email: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ChannelList {
    pub channels: Vec<Channel>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Channel {
    pub name: String,
    /// `webhook`, `slack`, `alertmanager` or `email`.
    pub kind: String,
    /// The host of its URL, whose rest is secret, or its mail address. Empty for an admin of only some projects.
    pub to: String,
}
