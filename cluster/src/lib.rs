//! Every master behind one interface, whether it is in this process or is reached over gRPC.
//!
//! A [`Node`] is a master with its ingester. A [`Cluster`] gives a web server a [`Peer`] for each master in the
//! catalog. Whatever is asked of a peer becomes a `Call`, which a node answers directly or through the `Peer`
//! service.

mod call;
mod cluster;
mod node;
mod peer;
mod remote;
mod service;
mod signals;

pub use cluster::Cluster;
pub use logweir_ingester::{Checked, Finding, Outcome, Reindexed};
pub use logweir_master::{
    AgentReport, Entry, Error, FileReport, LaneReport, Listing, Piece, Report, Result, Sample, StreamReport,
};
pub use node::{Node, NodeConfig};
pub use peer::Peer;
