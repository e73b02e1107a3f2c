//! The HTTP API and the page.
//!
//! `openapi.json` is the routing table: it gives each route its parameters, its media type and the role that it
//! needs, so no route exists without being documented and guarded. A request passes `gate`, the one place where
//! roles are checked, and its handler in `routes` runs on a thread of its own, where it may block. Handlers
//! reach logs only through `access::Who`, which hides other projects.

mod access;
mod app;
mod archiver;
mod call;
mod config;
mod contract;
mod error;
mod gate;
mod health;
mod limits;
mod listen;
mod page;
mod reply;
mod routes;
#[cfg(test)]
mod samples;
mod sink;
mod upload;

pub use config::Config;
pub use listen::serve;
pub use logweir_archive::ArchiveEvery;
pub use logweir_query::limits::MEMORY_BYTES_DEFAULT as READ_MEMORY_BYTES_DEFAULT;

/// A millisecond since the epoch, in RFC 3339.
fn time_text(ms: u64) -> String {
    jiff::Timestamp::from_millisecond(ms as i64).unwrap_or(jiff::Timestamp::MAX).to_string()
}
