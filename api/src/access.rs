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

pub static SIGN_IN_WAYS: Endpoint<Empty, Empty, SignInWays> = Endpoint::new(
    "signInWays",
    Method::GET,
    "/api/v1/session/ways",
    Access::Anyone,
    "How people sign in here",
);

pub static COPY_SESSION: Endpoint<Empty, Empty, NewSession> = Endpoint::new(
    "copySession",
    Method::POST,
    "/api/v1/session/copy",
    Access::Reader,
    "Another session of the same person, for `logweir login`",
)
.note("It lasts no longer than this one.");

pub static CHANGE_PASSWORD: Endpoint<Empty, PasswordRequest, NewSession> = Endpoint::new(
    "changePassword",
    Method::POST,
    "/api/v1/session/password",
    Access::Reader,
    "Change one's own password",
)
.note("The user's sessions end, and a new one begins.")
.takes(RequestKind::Json);

pub static LIST_USERS: Endpoint<Empty, Empty, UserList> =
    Endpoint::new("listUsers", Method::GET, "/api/v1/users", Access::AdminOfAllProjects, "List users");

pub static ADD_USER: Endpoint<Empty, AccountRequest, NewUser> =
    Endpoint::new("addUser", Method::POST, "/api/v1/users", Access::AdminOfAllProjects, "Add a user")
        .takes(RequestKind::Json);

pub static CHANGE_USER: Endpoint<Empty, UserChange, NewUser> = Endpoint::new(
    "changeUser",
    Method::PATCH,
    "/api/v1/users/{name}",
    Access::AdminOfAllProjects,
    "Change a user's role, projects or password",
)
.note("A new password ends the user's sessions.")
.takes(RequestKind::Json);

pub static REMOVE_USER: Endpoint<Empty, Empty, Empty> = Endpoint::new(
    "removeUser",
    Method::DELETE,
    "/api/v1/users/{name}",
    Access::AdminOfAllProjects,
    "Remove a user",
);

pub static LIST_GROUPS: Endpoint<Empty, Empty, GroupList> =
    Endpoint::new("listGroups", Method::GET, "/api/v1/groups", Access::AdminOfAllProjects, "List groups");

pub static ADD_GROUP: Endpoint<Empty, GroupRequest, Account> = Endpoint::new(
    "addGroup",
    Method::POST,
    "/api/v1/groups",
    Access::AdminOfAllProjects,
    "Give a role to one of the company's groups",
)
.takes(RequestKind::Json);

pub static REMOVE_GROUP: Endpoint<Empty, Empty, Empty> = Endpoint::new(
    "removeGroup",
    Method::DELETE,
    "/api/v1/groups/{name}",
    Access::AdminOfAllProjects,
    "Take a group's role away",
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

/// A user, a group or a token.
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
    /// `user`, `token`, or `person` for one who has their role from groups.
    #[serde(default)]
    #[schema(required)]
    pub kind: String,
    /// Given if they read more than the `projects` of which they are an admin. Empty means all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub reads: Option<Vec<String>>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct SignInWays {
    /// Where a browser begins to sign in through OpenID Connect. Its query string names the screen to show afterwards.
    #[schema(required)]
    pub oidc: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PasswordRequest {
    pub old_password: String,
    pub password: String,
}

/// What is left out stays as it is.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct UserChange {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub role: Option<Role>,
    /// Empty means all projects.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub projects: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub password: Option<String>,
    pub generate_password: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct GroupRequest {
    /// As the provider or the proxy writes it.
    pub name: String,
    pub role: Role,
    /// Empty means all projects.
    pub projects: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct GroupList {
    pub groups: Vec<Account>,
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
    /// Whether `who` is a `user`, a `person` or a `token`. Null in entries of the first release.
    #[serde(default)]
    #[schema(required)]
    pub kind: Option<String>,
    pub action: String,
    pub target: String,
    pub detail: String,
}
