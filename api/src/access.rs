//! Sessions, users, tokens, and the trail of what they changed.

use http::Method;
use jiff::Timestamp;
use logweir_model::Role;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{Access, Empty, Endpoint, RequestKind};

pub static GET_SESSION: Endpoint<Empty, Empty, Session> =
    Endpoint::new("getSession", Method::GET, "/api/v1/session", Access::Reader, "Who is signed in");

pub static SIGN_IN: Endpoint<Empty, SignInRequest, NewSession> =
    Endpoint::new("signIn", Method::POST, "/api/v1/session", Access::Anyone, "Sign in")
        .note("Sets the session cookie.")
        .takes(RequestKind::Json);

pub static SIGN_OUT: Endpoint<Empty, Empty, Empty> =
    Endpoint::new("signOut", Method::DELETE, "/api/v1/session", Access::Reader, "Sign out");

pub static LIST_USERS: Endpoint<Empty, Empty, UserList> =
    Endpoint::new("listUsers", Method::GET, "/api/v1/users", Access::AdminOfAllProjects, "List users");

pub static ADD_USER: Endpoint<Empty, AccountRequest, NewUser> =
    Endpoint::new("addUser", Method::POST, "/api/v1/users", Access::AdminOfAllProjects, "Add a user")
        .takes(RequestKind::Json);

pub static REMOVE_USER: Endpoint<Empty, Empty, Empty> = Endpoint::new(
    "removeUser",
    Method::DELETE,
    "/api/v1/users/{name}",
    Access::AdminOfAllProjects,
    "Remove a user",
);

pub static LIST_TOKENS: Endpoint<Empty, Empty, TokenList> =
    Endpoint::new("listTokens", Method::GET, "/api/v1/tokens", Access::AdminOfAllProjects, "List tokens");

pub static CREATE_TOKEN: Endpoint<Empty, AccountRequest, NewToken> = Endpoint::new(
    "createToken",
    Method::POST,
    "/api/v1/tokens",
    Access::AdminOfAllProjects,
    "Create a token",
)
.takes(RequestKind::Json);

pub static REVOKE_TOKEN: Endpoint<Empty, Empty, Empty> = Endpoint::new(
    "revokeToken",
    Method::DELETE,
    "/api/v1/tokens/{name}",
    Access::AdminOfAllProjects,
    "Revoke a token",
);

pub static REPLACE_TOKEN: Endpoint<Empty, Empty, ReplacedToken> = Endpoint::new(
    "replaceToken",
    Method::POST,
    "/api/v1/tokens/{name}/replace",
    Access::AdminOfAllProjects,
    "Give a token a new secret",
)
.note("The old one and its sessions end. `owner` is the token of the server that answers.");

pub static AUDIT: Endpoint<AuditRequest, Empty, AuditTrail> = Endpoint::new(
    "audit",
    Method::GET,
    "/api/v1/audit",
    Access::AdminOfAllProjects,
    "Who changed what, newest first",
);

/// A user or a token.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[schema(as = User)]
pub struct Account {
    pub name: String,
    pub role: Role,
    /// Empty means all projects.
    pub projects: Vec<String>,
    /// Of a write token.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub log: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Session {
    #[serde(flatten)]
    pub account: Account,
    /// The server's.
    pub version: String,
    /// embedded or hbase.
    pub store: String,
}

/// Give `name` and `password`, or `token`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SignInRequest {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub password: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct NewSession {
    #[serde(flatten)]
    pub session: Session,
    /// Serves as a bearer token while the session lasts.
    pub token: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AccountRequest {
    pub name: String,
    pub role: Role,
    /// Empty means all projects, which is why only a write token may leave it out.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub projects: Option<Vec<String>>,
    /// Only for a write token. A missing log is added.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log: Option<String>,
    /// Only for a user. Without it, one is generated.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub password: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct UserList {
    pub users: Vec<Account>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct NewUser {
    #[serde(flatten)]
    pub account: Account,
    /// Only if it was generated.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub password: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct TokenList {
    pub tokens: Vec<Token>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Token {
    #[serde(flatten)]
    pub account: Account,
    pub created: Timestamp,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct NewToken {
    #[serde(flatten)]
    pub account: Account,
    /// Shown only this once.
    pub token: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ReplacedToken {
    pub name: String,
    /// The owner's is given only to the owner.
    #[schema(required)]
    pub token: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
pub struct AuditRequest {
    /// 0 means all.
    #[param(default = 1000)]
    pub limit: usize,
}

impl Default for AuditRequest {
    fn default() -> AuditRequest {
        AuditRequest { limit: 1000 }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct AuditTrail {
    pub changes: Vec<AuditEntry>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct AuditEntry {
    pub time: Timestamp,
    pub who: String,
    /// Whether `who` is a `user` or a `token`. Null in entries of the first release.
    #[serde(default)]
    #[schema(required)]
    pub kind: Option<String>,
    pub action: String,
    pub target: String,
    pub detail: String,
}
