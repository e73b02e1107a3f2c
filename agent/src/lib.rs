//! The agent: it finds log files, follows them through rotation, and sends their bytes to a master.
//!
//! The master's marks are the only record of what has been read, so the agent stores nothing but who it is.
//! One thread, the collector, does all the reading and deciding. The link carries its messages, and dials again
//! whenever the connection ends.

mod allow;
mod browse;
mod collected_log;
mod collector;
mod disk;
mod files;
pub mod journal;
mod link;
mod outbox;
mod pace;
pub mod process;
mod rules;
mod seeker;
#[cfg(test)]
mod simulation;
mod state;

use std::collections::BTreeMap;
use std::path::PathBuf;

pub use link::zone;
use logweir_model::units::Size;
use logweir_model::{Invalid, LogName};
use logweir_proto::Invite;

#[derive(Clone, Debug, Default)]
pub struct Config {
    pub state: PathBuf,
    pub allow: Vec<PathBuf>,
    /// The folders of the journal, if it may be read.
    pub journal: Vec<PathBuf>,
    pub join: Option<Invite>,
    /// The default is the name in the state folder, or else the host name.
    pub name: Option<String>,
    pub labels: BTreeMap<String, String>,
    pub max_rate: Option<Size>,
    pub compress: bool,
    /// It runs inside a server, for the files named there. Logs outside its folders are then no trouble.
    pub built_in: bool,
}

/// Collects until it is dropped. It returns only if it cannot start, or if the master turns it away for good.
pub async fn run(config: Config) -> anyhow::Result<std::convert::Infallible> {
    if config.allow.is_empty() && config.journal.is_empty() {
        return Err(Invalid(
            "no folder may be read; name one with --allow, such as --allow /var/log, or give --journal"
                .into(),
        )
        .into());
    }
    config.name.iter().try_for_each(|name| LogName::check_word("an agent", name))?;
    let allow = allow::Allow::new(&config.allow, config.built_in)?;
    let state = state::State::open(&config)?;
    if let Some(cause) = journal::shortcoming(&config.journal) {
        tracing::warn!("not all of the journal can be read: {cause}");
    }
    let collector = collector::start(allow.clone(), config.journal.clone(), config.max_rate);
    link::keep(&config, &allow, state, &collector).await
}
