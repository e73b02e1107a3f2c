//! `logweir users`, `tokens` and `audit`.

use anyhow::Result;
use clap::{Args, Subcommand};
use serde::Serialize;
use serde_json::{Value, json};

use super::settings::as_map;
use crate::api::{Address, Api};
use crate::output::Column::{self, Plain, Time};
use crate::output::{Output, items, text};
use crate::prompt;

#[derive(Debug, Args, Serialize)]
pub struct Grant {
    name: String,
    /// A reader reads; an admin also changes what is collected
    #[arg(long, value_parser = ["read", "admin"])]
    role: String,
    /// Only in this project [default: all]
    #[arg(long = "project", value_name = "PROJECT", value_delimiter = ',')]
    projects: Vec<String>,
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
    /// Remove a user, and end their sessions
    Remove { name: String },
}

impl Users {
    pub(super) fn run(self, api: &Api, out: &mut Output) -> Result<()> {
        let users = Address::new("users");
        match self {
            Users::Add { grant, password_stdin } => {
                let mut body = as_map(&grant);
                if password_stdin {
                    body.insert("password".into(), prompt::secret("password")?.into());
                }
                let answer = api.post(&users, &body.into())?;
                match answer["password"].as_str() {
                    Some(password) => show_once("password", password, &answer, out),
                    None => out.either(&answer, format!("added user {}", grant.name)),
                }
            }
            Users::List => list(&["name", "role", "projects"].map(Plain), &api.get(&users)?["users"], out),
            Users::Remove { name } => {
                api.delete(&users.join(&name))?;
                out.either(&json!({"name": name}), format!("removed user {name}"))
            }
        }
    }
}

#[derive(Debug, Subcommand)]
pub enum Tokens {
    /// Create a token, and print it
    Create(Grant),
    /// List tokens
    List,
    /// Give a token a new secret, and print it; `owner` is the server's own
    Replace { name: String },
    /// Revoke a token, and end the tails that use it
    Revoke { name: String },
}

impl Tokens {
    pub(super) fn run(self, api: &Api, out: &mut Output) -> Result<()> {
        let tokens = Address::new("tokens");
        match self {
            Tokens::Create(grant) => {
                let answer = api.post(&tokens, &as_map(&grant).into())?;
                show_once("token", &text(&answer["token"]), &answer, out)
            }
            Tokens::List => {
                let columns = [Plain("name"), Plain("role"), Plain("projects"), Time("created")];
                list(&columns, &api.get(&tokens)?["tokens"], out)
            }
            Tokens::Replace { name } => {
                let answer = api.post(&tokens.join(&name).join("replace"), &json!({}))?;
                match answer["token"].as_str() {
                    Some(token) => show_once("token", token, &answer, out),
                    None => out.either(
                        &answer,
                        "replaced the owner's token; the server's server.json has the new one",
                    ),
                }
            }
            Tokens::Revoke { name } => {
                api.delete(&tokens.join(&name))?;
                out.either(&json!({"name": name}), format!("revoked token {name}"))
            }
        }
    }
}

/// The secret is alone on standard output, for scripts.
fn show_once(kind: &str, secret: &str, answer: &Value, out: &mut Output) -> Result<()> {
    if out.terminal && !out.json {
        out.notice(format_args!("the {kind} of {}, shown only this once:", text(&answer["name"])))?;
    }
    out.either(answer, secret)
}

fn list(columns: &[Column], grants: &Value, out: &mut Output) -> Result<()> {
    let mut grants = items(grants).to_vec();
    // In a table, a blank would read as no access at all.
    for grant in grants.iter_mut().filter(|grant| !out.json && grant["projects"] == json!([])) {
        grant["projects"] = "*".into();
    }
    out.list(columns, &grants)
}

#[derive(Debug, Args)]
pub struct Audit {
    /// The most changes to print
    #[arg(long, value_name = "N")]
    limit: Option<u64>,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
}

impl Audit {
    pub(super) fn run(self, api: &Api, out: &mut Output) -> Result<()> {
        out.json = self.json;
        let answer = api.get(&Address::new("audit").maybe("limit", self.limit))?;
        let columns = [Time("time"), Plain("who"), Plain("action"), Plain("target"), Plain("detail")];
        out.list(&columns, items(&answer["changes"]))
    }
}
