//! `logweir agents`.

use anyhow::Result;
use clap::Subcommand;
use logweir_api::agents::{self, Agent, AgentChange, InviteRequest, MoveRequest};
use logweir_model::units::Span;
use logweir_proto::{Invite, digest, short_id};
use serde_json::json;

use crate::api::{Api, Call};
use crate::output::Column::{Plain, Time};
use crate::output::{Output, inert, with};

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
        /// Its agents may write only to this project; repeat for more [default: all]
        #[arg(long = "project", value_name = "PROJECT", value_delimiter = ',')]
        projects: Vec<String>,
        /// Its agents get this label, and can claim no others; repeat for more
        #[arg(long = "label", value_name = "KEY=VALUE", value_parser = super::settings::label)]
        labels: Vec<(String, String)>,
    },
    /// List invites, without their secrets
    Invites,
    /// Make an invite useless; the agents that have joined with it stay
    Withdraw {
        /// Its id, or the whole line
        invite: String,
    },
    /// List agents, with their labels and when they were last seen
    List,
    /// End an agent's session and refuse its credential
    Revoke { name: String },
    /// Take a revoked agent off the lists; its stored lines stay
    Forget { name: String },
    /// Limit an agent to some projects: it collects no other logs, and only their admins can browse it
    Set {
        name: String,
        /// Repeat for more. They replace the old ones
        #[arg(
            long = "project",
            value_name = "PROJECT",
            value_delimiter = ',',
            required_unless_present = "all_projects"
        )]
        projects: Vec<String>,
        /// Lift the limit
        #[arg(long, conflicts_with = "projects")]
        all_projects: bool,
    },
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
        match self {
            Agents::Invite { uses, expires, master, projects, labels } => {
                let (uses, expires) = (uses.map(u64::from), Some(expires.into()));
                let request =
                    InviteRequest { uses, expires, master, projects, labels: labels.into_iter().collect() };
                let new = api.ask(Call::to(&agents::INVITE).body(&request))?;
                out.answer(&new, new.reply.invite.clone())
            }
            Agents::List => list(&api.ask(Call::to(&agents::LIST))?.reply.agents, out),
            Agents::Revoke { name } => {
                out.warnings(&api.ask(Call::to(&agents::REVOKE).named(&name))?.warnings)?;
                out.either(&json!({"name": name}), format!("revoked agent {name}"))
            }
            Agents::Forget { name } => {
                out.warnings(&api.ask(Call::to(&agents::FORGET).named(&name))?.warnings)?;
                out.either(&json!({"name": name}), format!("forgot agent {name}"))
            }
            Agents::Set { name, projects, .. } => {
                let change = AgentChange { projects };
                out.warnings(&api.ask(Call::to(&agents::CHANGE).named(&name).body(&change))?.warnings)?;
                out.either(&with(&change, "name", &*name), format!("changed agent {name}"))
            }
            Agents::Invites => {
                let columns = [
                    Plain("id"),
                    Plain("state"),
                    Time("expires"),
                    Plain("uses"),
                    Plain("agents"),
                    Plain("projects"),
                    Plain("labels"),
                ];
                out.list(&columns, api.ask(Call::to(&agents::LIST_INVITES))?.reply.invites)
            }
            Agents::Withdraw { invite } => {
                // A secret must not land in a proxy's log.
                let id = invite.parse::<Invite>().map_or(invite, |invite| short_id(&digest(invite.secret)));
                api.ask(Call::to(&agents::WITHDRAW).named(&id))?;
                out.either(&json!({"id": id}), format!("withdrew invite {id}"))
            }
            Agents::Move { name, to } => {
                api.ask(Call::to(&agents::MOVE).named(&name).body(&MoveRequest { master: to.clone() }))?;
                out.either(&json!({"name": name, "master": to}), format!("moved agent {name} to {to}"))
            }
        }
    }
}

pub(super) fn list(agents: &[Agent], out: &mut Output) -> Result<()> {
    let state = |agent: &Agent| match (agent.revoked, agent.connected) {
        (true, _) => "revoked",
        (_, true) => "connected",
        _ => "away",
    };
    let columns = [
        Plain("name"),
        Plain("state"),
        Time("last_seen"),
        Plain("version"),
        Plain("master"),
        Plain("labels"),
        Plain("allow"),
        Plain("journal"),
        Plain("projects"),
    ];
    out.list(&columns, agents.iter().map(|agent| with(agent, "state", state(agent))))?;
    for agent in agents {
        for warning in &agent.warnings {
            out.notice(format_args!("warning: agent {}: {}", inert(&agent.name), inert(warning)))?;
        }
    }
    Ok(())
}
