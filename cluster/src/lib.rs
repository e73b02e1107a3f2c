//! Every master behind one interface, whether it is in this process or is reached over gRPC.

mod peer;

pub use logweir_master::{
    AgentReport, Entry, Error, FileReport, LaneReport, Listing, Piece, Report, Result, Sample, StreamReport,
};
pub use peer::{Peer, Reindexed};
