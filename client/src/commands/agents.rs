//! `logweir agents`.

use anyhow::Result;
use clap::Subcommand;
use logweir_model::units::Span;
use serde_json::{Value, json};

use super::without_nulls;
use crate::api::{Address, Api};
use crate::output::Column::{Plain, Time};
use crate::output::{Output, items, text};

#[derive(Debug, Subcommand)]
pub enum Agents {
    /// Print an invite, for `logweir-agent --join`
    Invite {
        /// How many agents may join with it [default: any number]
        #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
        uses: Option<u32>,
        /// How long it is valid
        #[arg(long, value_name = "SPAN", default_value = "7d")]
        expires: Span,
        /// The master to join, when there are several
        #[arg(long)]
        master: Option<String>,
    },
    /// List agents, with their labels and when they were last seen
    List,
    /// End an agent's session and refuse its credential
    Revoke { name: String },
    /// Send an agent to another master
    Move {
        name: String,
        /// The master's name, as `logweir status` shows it
        #[arg(long, value_name = "MASTER")]
        to: String,
    },
}

impl Agents {
    pub(super) fn run(self, api: &Api, out: &mut Output) -> Result<()> {
        let agents = Address::new("agents");
        match self {
            Agents::Invite { uses, expires, master } => {
                let body = without_nulls(json!({"uses": uses, "expires": expires, "master": master}));
                let answer = api.post(&Address::new("invites"), &body)?;
                out.either(&answer, text(&answer["invite"]))
            }
            Agents::List => list(items(&api.get(&agents)?["agents"]), out),
            Agents::Revoke { name } => {
                api.delete(&agents.join(&name))?;
                out.either(&json!({"name": name}), format!("revoked agent {name}"))
            }
            Agents::Move { name, to } => {
                api.post(&agents.join(&name).join("move"), &json!({"master": to}))?;
                out.either(&json!({"name": name, "master": to}), format!("moved agent {name} to {to}"))
            }
        }
    }
}

pub(super) fn list(agents: &[Value], out: &mut Output) -> Result<()> {
    let mut agents = agents.to_vec();
    for agent in agents.iter_mut().filter(|agent| agent.is_object()) {
        agent["state"] = match (agent["revoked"] == true, agent["connected"] == true) {
            (true, _) => "revoked",
            (_, true) => "connected",
            _ => "away",
        }
        .into();
    }
    let columns = [
        Plain("name"),
        Plain("state"),
        Time("last_seen"),
        Plain("version"),
        Plain("master"),
        Plain("labels"),
        Plain("allow"),
    ];
    out.list(&columns, &agents)?;
    for agent in &agents {
        for warning in items(&agent["warnings"]) {
            out.notice(format_args!("warning: agent {}: {}", text(&agent["name"]), text(warning)))?;
        }
    }
    Ok(())
}
