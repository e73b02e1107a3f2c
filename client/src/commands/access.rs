//! `logweir users`, `groups`, `tokens` and `audit`.

use std::path::Path;

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Subcommand};
use logweir_api::WithWarnings;
use logweir_api::access::{
    self, Account, AccountRequest, AuditRequest, GroupRequest, PasswordRequest, UserChange,
};
use logweir_model::Role;
use serde::Serialize;
use serde_json::json;

use crate::api::{Api, Call};
use crate::output::Column::{self, Plain, Time};
use crate::output::{Output, inert, to_map, with};
use crate::prompt;
use crate::server::Server;

#[derive(Debug, Args)]
pub struct Grant {
    name: String,
    /// A reader reads; an admin also changes what is collected; `write` is for tokens that push to one log
    #[arg(long, value_parser = role_parser())]
    role: Role,
    /// Only in this project [default: all]
    #[arg(long = "project", value_name = "PROJECT", value_delimiter = ',')]
    projects: Vec<String>,
}

fn role_parser() -> impl TypedValueParser<Value = Role> {
    PossibleValuesParser::new(["read", "admin", "write"]).map(|role| match role.as_str() {
        "admin" => Role::Admin,
        "write" => Role::Write,
        _ => Role::Read,
    })
}

impl Grant {
    fn request(self, password: Option<String>, log: Option<String>) -> AccountRequest {
        AccountRequest { name: self.name, role: self.role, projects: Some(self.projects), log, password }
    }
}

#[derive(Debug, Subcommand)]
pub enum Users {
    /// Add a user, and print a generated password
    Add {
        #[command(flatten)]
        grant: Grant,
        /// Ask for the password, or read it from standard input, instead of generating one
        #[arg(long)]
        password_stdin: bool,
    },
    /// List users
    List,
    /// Change a user's role or projects
    #[command(group(clap::ArgGroup::new("change").required(true).multiple(true)))]
    Set {
        name: String,
        #[arg(long, value_parser = role_parser(), group = "change")]
        role: Option<Role>,
        /// Only in this project; repeat for more. They replace the old ones
        #[arg(long = "project", value_name = "PROJECT", value_delimiter = ',', group = "change")]
        projects: Vec<String>,
        /// In all projects, later ones too
        #[arg(long, conflicts_with = "projects", group = "change")]
        all_projects: bool,
    },
    /// Change your own password, or give a user a new one and print it; their sessions end
    Password {
        /// Without it, your old password and then the new one are asked for, or read from standard input
        name: Option<String>,
        /// Ask for the new password, or read it from standard input, instead of generating one
        #[arg(long)]
        password_stdin: bool,
    },
    /// Remove a user, and end their sessions
    Remove { name: String },
}

impl Users {
    pub(super) fn run(self, api: &Api, data: &Path, out: &mut Output) -> Result<()> {
        match self {
            Users::Add { grant, password_stdin } => {
                let password = password_stdin.then(|| prompt::secret("password")).transpose()?;
                let user = api.ask(Call::to(&access::ADD_USER).body(&grant.request(password, None)))?.reply;
                match &user.password {
                    Some(password) => show_once("password", &user.account.name, password, &user, out),
                    None => out.either(&user, format!("added user {}", user.account.name)),
                }
            }
            Users::List => {
                let users = api.ask(Call::to(&access::LIST_USERS))?.reply.users;
                list(&["name", "role", "projects"].map(Plain), &users, |user| user, out)
            }
            Users::Set { name, role, projects, all_projects } => {
                let projects = (all_projects || !projects.is_empty()).then_some(projects);
                let change = UserChange { role, projects, ..UserChange::default() };
                let user = api.ask(Call::to(&access::CHANGE_USER).named(&name).body(&change))?;
                out.answer(&user, format!("changed user {name}"))
            }
            Users::Password { name: Some(name), password_stdin } => {
                let password = password_stdin.then(|| prompt::secret("new password")).transpose()?;
                let change =
                    UserChange { password, generate_password: !password_stdin, ..UserChange::default() };
                let user = api.ask(Call::to(&access::CHANGE_USER).named(&name).body(&change))?.reply;
                match &user.password {
                    Some(password) => show_once("password", &name, password, &user, out),
                    None => out.either(&user, format!("changed the password of {name}")),
                }
            }
            Users::Password { name: None, .. } => change_own_password(api, data, out),
            Users::Remove { name } => {
                api.ask(Call::to(&access::REMOVE_USER).named(&name))?;
                out.either(&json!({"name": name}), format!("removed user {name}"))
            }
        }
    }
}

/// The session in use ends, so a saved login gets the new one.
fn change_own_password(api: &Api, data: &Path, out: &mut Output) -> Result<()> {
    let me = api.ask(Call::to(&access::GET_SESSION))?.reply;
    anyhow::ensure!(
        me.kind == "user",
        "{} has no password here; to reset a user's, give their name",
        inert(&me.account.name)
    );
    let request = PasswordRequest {
        old_password: prompt::secret("old password")?,
        password: prompt::secret("new password")?,
    };
    if prompt::is_interactive() && prompt::secret("new password again")? != request.password {
        anyhow::bail!("the two differ, so nothing was changed; try again");
    }
    let new = api.ask(Call::to(&access::CHANGE_PASSWORD).body(&request))?.reply;
    let server = Server::find(data)?;
    if server.is_saved_login() {
        Server { token: new.token, ..server }.save_login(data)?;
    }
    out.either(&new.session, "changed your password")
}

#[derive(Debug, Subcommand)]
pub enum Groups {
    /// Give a role to the members of a group, named as the provider or the proxy names it
    Add(Grant),
    /// List the groups that have roles
    List,
    /// Take a group's role away
    Remove { name: String },
}

impl Groups {
    pub(super) fn run(self, api: &Api, out: &mut Output) -> Result<()> {
        match self {
            Groups::Add(Grant { name, role, projects }) => {
                let line = format!("added group {name}");
                out.answer(
                    &api.ask(Call::to(&access::ADD_GROUP).body(&GroupRequest { name, role, projects }))?,
                    line,
                )
            }
            Groups::List => {
                let groups = api.ask(Call::to(&access::LIST_GROUPS))?.reply.groups;
                list(&["name", "role", "projects"].map(Plain), &groups, |group| group, out)
            }
            Groups::Remove { name } => {
                api.ask(Call::to(&access::REMOVE_GROUP).named(&name))?;
                out.either(&json!({"name": name}), format!("removed group {name}"))
            }
        }
    }
}

#[derive(Debug, Subcommand)]
pub enum Tokens {
    /// Create a token, and print it
    Create {
        #[command(flatten)]
        grant: Grant,
        /// The log that a write token pushes to; it is added if it is missing
        #[arg(long, required_if_eq("role", "write"))]
        log: Option<String>,
    },
    /// List tokens
    List,
    /// Give a token a new secret, and print it; `owner` is the server's own
    Replace { name: String },
    /// Revoke a token, and end the tails that use it
    Revoke { name: String },
}

impl Tokens {
    pub(super) fn run(self, api: &Api, out: &mut Output) -> Result<()> {
        match self {
            Tokens::Create { grant, log } => {
                let WithWarnings { reply: new, warnings } =
                    api.ask(Call::to(&access::CREATE_TOKEN).body(&grant.request(None, log)))?;
                out.warnings(&warnings)?;
                show_once("token", &new.account.name, &new.token, &new, out)
            }
            Tokens::List => {
                let tokens = api.ask(Call::to(&access::LIST_TOKENS))?.reply.tokens;
                let columns =
                    [Plain("name"), Plain("role"), Plain("projects"), Time("created"), Plain("log")];
                list(&columns, &tokens, |token| &token.account, out)
            }
            Tokens::Replace { name } => {
                let new = api.ask(Call::to(&access::REPLACE_TOKEN).named(&name))?.reply;
                match &new.token {
                    Some(token) => show_once("token", &name, token, &new, out),
                    None => out
                        .either(&new, "replaced the owner's token; the server's server.json has the new one"),
                }
            }
            Tokens::Revoke { name } => {
                api.ask(Call::to(&access::REVOKE_TOKEN).named(&name))?;
                out.either(&json!({"name": name}), format!("revoked token {name}"))
            }
        }
    }
}

/// The secret is alone on standard output, for scripts.
fn show_once(kind: &str, name: &str, secret: &str, answer: &impl Serialize, out: &mut Output) -> Result<()> {
    if out.terminal && !out.json {
        out.notice(format_args!("the {kind} of {}, shown only this once:", inert(name)))?;
    }
    out.either(answer, secret)
}

fn list<T: Serialize>(
    columns: &[Column],
    rows: &[T],
    account: fn(&T) -> &Account,
    out: &mut Output,
) -> Result<()> {
    let is_table = !out.json;
    // In a table, a blank would read as no access at all.
    let shown = |row| {
        if is_table && account(row).projects.is_empty() { with(row, "projects", "*") } else { to_map(row) }
    };
    out.list(columns, rows.iter().map(shown))
}

#[derive(Debug, Args)]
pub struct Audit {
    /// The most changes to print
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
}

impl Audit {
    pub(super) fn run(self, api: &Api, out: &mut Output) -> Result<()> {
        out.json = self.json;
        let request = self.limit.map(|limit| AuditRequest { limit }).unwrap_or_default();
        let trail = api.ask(Call::to(&access::AUDIT).parameters(&request))?.reply;
        let columns =
            [Time("time"), Plain("who"), Plain("action"), Plain("target"), Plain("detail"), Plain("kind")];
        out.list(&columns, trail.changes)
    }
}
