//! A master's interface, as a web server needs it.
//!
//! [`Masters`] gives a [`Peer`] for each master. The crate `cluster` implements both, for a master in this process
//! and over gRPC. The reports are the messages of `proto/peer.proto`.

mod error;
mod peer;
mod piece;

pub use error::{Error, Result};
pub use logweir_proto::peer::{
    AgentReport, Checked, Entry, FileReport, Finding, Incident, LaneReport, Listing, Outcome, Pushed,
    Reindexed, Report, RuleTrouble, Sample, SenderReport, StreamReport,
};
pub use peer::{Masters, Peer};
pub use piece::{Piece, Push};
