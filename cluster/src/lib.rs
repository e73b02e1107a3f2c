//! Implements the crate `peer`: every master behind one interface, in this process or over gRPC.
//!
//! A [`Node`] is a master with its ingester. A [`Cluster`] gives a web server a peer for each master in the catalog.
//! Whatever is asked of a peer becomes a `Call`. A node in this process answers it directly. To any other it goes as
//! protobuf (`messages`), or as JSON (`envelope`) if either side is too old for that.

mod call;
mod cluster;
mod envelope;
mod messages;
mod node;
mod remote;
mod service;
mod signals;

pub use cluster::Cluster;
pub use logweir_master::syslog;
pub use node::{Node, NodeConfig};
