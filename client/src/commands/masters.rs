//! `logweir masters`.

use anyhow::Result;
use clap::Subcommand;
use logweir_api::health::{MasterStatus, STATUS};
use logweir_api::masters;
use serde_json::json;

use crate::api::{Api, Call};
use crate::output::Column::{Bytes, Plain};
use crate::output::{Output, with};

#[derive(Debug, Subcommand)]
pub enum Masters {
    /// List masters, with their states and how many agents each has
    List,
    /// Send a master's agents to the others; it takes none until it is resumed or restarted
    Drain { name: String },
    /// Let a drained master take agents again
    Resume { name: String },
    /// Give up a master that is down for good; what it has stored stays
    Remove { name: String },
}

impl Masters {
    pub(super) fn run(self, api: &Api, out: &mut Output) -> Result<()> {
        let (endpoint, done, name) = match self {
            Masters::List => return list(&api.ask(Call::to(&STATUS))?.reply.masters, out),
            Masters::Drain { name } => (&masters::DRAIN, "drained", name),
            Masters::Resume { name } => (&masters::RESUME, "resumed", name),
            Masters::Remove { name } => (&masters::REMOVE, "removed", name),
        };
        out.warnings(&api.ask(Call::to(endpoint).named(&name))?.warnings)?;
        out.either(&json!({"name": name}), format!("{done} master {name}"))
    }
}

pub(super) fn list(masters: &[MasterStatus], out: &mut Output) -> Result<()> {
    let columns = [
        Plain("master"),
        Plain("address"),
        Plain("up"),
        Bytes("spool_bytes"),
        Plain("error"),
        Plain("state"),
        Plain("agents"),
        Plain("id"),
    ];
    out.list(&columns, masters.iter().map(|master| with(master, "master", &*master.name)))
}
