//! `logweir channels`.

use anyhow::Result;
use clap::{Args, Subcommand};
use logweir_api::channels::{self, ChannelRequest};
use serde_json::json;

use crate::api::{Api, Call};
use crate::output::Column::Plain;
use crate::output::Output;

#[derive(Debug, Subcommand)]
pub enum Channels {
    /// Add a place that alerts can notify. A URL is never shown again
    Add {
        name: String,
        #[command(flatten)]
        address: Address,
    },
    /// List channels
    List,
    /// Send a test notification, and fail if it does not arrive
    Test { name: String },
    /// Remove a channel that no alert notifies
    Remove { name: String },
}

#[derive(Debug, Args)]
#[group(required = true, multiple = false)]
pub struct Address {
    /// POST each notification here, as JSON
    #[arg(long, value_name = "URL")]
    webhook: Option<String>,
    /// An incoming webhook of Slack
    #[arg(long, value_name = "URL")]
    slack: Option<String>,
    /// Such as http://alertmanager:9093
    #[arg(long, value_name = "URL")]
    alertmanager: Option<String>,
    /// Needs [smtp] in the server's settings
    #[arg(long, value_name = "ADDRESS")]
    email: Option<String>,
}

impl Channels {
    pub(super) fn run(self, api: &Api, out: &mut Output) -> Result<()> {
        match self {
            Channels::Add { name, address: Address { webhook, slack, alertmanager, email } } => {
                let request = ChannelRequest { name, webhook, slack, alertmanager, email };
                let added = api.ask(Call::to(&channels::ADD).body(&request))?.reply;
                out.either(
                    &added,
                    format!("added channel {0}; try it with `logweir channels test {0}`", added.name),
                )
            }
            Channels::List => out
                .list(&["name", "kind", "to"].map(Plain), api.ask(Call::to(&channels::LIST))?.reply.channels),
            Channels::Test { name } => {
                api.ask(Call::to(&channels::TEST).named(&name))?;
                out.either(&json!({"name": name}), format!("channel {name} took a test notification"))
            }
            Channels::Remove { name } => {
                api.ask(Call::to(&channels::REMOVE).named(&name))?;
                out.either(&json!({"name": name}), format!("removed channel {name}"))
            }
        }
    }
}
