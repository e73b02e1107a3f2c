//! The HTTP API and the page.
//!
//! The crate `api` declares each route and its types, and says how to add one. The table in `routes` gives each its
//! handler. Both axum's router and the OpenAPI document are made from that table, so no route exists without being
//! documented and guarded.
//!
//! A request goes from `listen` through `router` to `gate`, the one place where roles are checked. `dispatch` then runs
//! its handler on a thread of its own, where it may block. Handlers reach logs only through `access::Who`, which hides
//! other projects. Pushes speak other programs' protocols, so after the gate they go through `push` instead.

mod access;
mod app;
mod archiver;
mod body;
mod call;
mod certificate;
mod config;
mod dispatch;
mod error;
mod gate;
mod health;
mod limits;
mod lines;
mod listen;
mod newest;
mod page;
mod push;
mod reply;
mod router;
mod routes;
#[cfg(test)]
mod samples;
mod table;
mod threads;
mod totals;
mod upload;
mod watch;

pub use access::oidc::{Config as OidcConfig, Provider as OidcProvider};
pub use config::Config;
pub use listen::serve;
pub use logweir_alerts::{Sender, Smtp};
pub use logweir_archive::ArchiveEvery;
pub use logweir_query::limits::MEMORY_BYTES_DEFAULT as READ_MEMORY_BYTES_DEFAULT;

/// Of a millisecond since the epoch.
fn timestamp(ms: u64) -> jiff::Timestamp {
    jiff::Timestamp::from_millisecond(ms as i64).unwrap_or(jiff::Timestamp::MAX)
}
