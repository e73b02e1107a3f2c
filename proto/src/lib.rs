//! The gRPC contract (`logweir.proto` and `peer.proto`), and how to reach a master: invites and pinned TLS.

mod dial;
mod invite;
mod secret;

#[allow(clippy::large_enum_variant)]
mod generated {
    include!(concat!(env!("OUT_DIR"), "/logweir.v1.rs"));
}

/// Calls from web servers to masters.
pub mod peer {
    include!(concat!(env!("OUT_DIR"), "/logweir.peer.v1.rs"));
}

pub use dial::{Target, cause_of, crypto_provider};
pub use generated::*;
pub use invite::Invite;
pub use secret::{digest, is_secret, new_secret, short_id};

/// The largest message from an agent. A batch is far smaller; a report on many files comes closest.
pub const AGENT_MESSAGE_BYTES_MAX: usize = 8 << 20;
/// The largest message from a master: a task with the marks of the most files that a log may have.
pub const MASTER_MESSAGE_BYTES_MAX: usize = 128 << 20;
/// A silent link is probed after this long, and given up if the probe goes unanswered for as long again.
pub const KEEP_ALIVE: std::time::Duration = std::time::Duration::from_secs(10);

impl From<from_agent::Message> for FromAgent {
    fn from(message: from_agent::Message) -> FromAgent {
        FromAgent { message: Some(message) }
    }
}

impl From<from_master::Message> for FromMaster {
    fn from(message: from_master::Message) -> FromMaster {
        FromMaster { message: Some(message) }
    }
}
