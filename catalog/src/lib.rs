//! The settings that all servers share: logs, agents, invites, masters, users and tokens.
//!
//! Each is a [`Record`]: JSON under the key `v1/KIND/NAME` in the store's catalog, changed by compare-and-put.
//! Every change also replaces the key `revision`, which servers poll. Reads come from a [`View`] in memory,
//! which is kept on disk too, so that a server starts and goes on working while the store is down.

mod batch;
mod damage;
mod expired;
pub mod failover;
mod formats;
mod logs;
mod records;
mod rules;
mod shared;
mod view;

pub use batch::Batch;
pub use expired::Expired;
pub use logs::check_settings;
pub use records::{
    AgentRecord, Binding, DamageRecord, FormatRecord, GroupRecord, Holder, InviteRecord, Leaving,
    MasterRecord, PeerRecord, PersonRecord, RemovedLog, SessionRecord, TokenRecord, UserRecord, WriterRecord,
};
pub use rules::{Unmade, check_rule};
pub use shared::Catalog;
pub use view::{Record, Table, View};

pub type Result<T> = std::result::Result<T, Error>;

/// Each text names the cause and the cure.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Invalid(#[from] logweir_model::Invalid),
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    Conflict(String),
    #[error(transparent)]
    Store(#[from] logweir_store::Error),
}
