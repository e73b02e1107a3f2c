//! How collection is going: the overview, status and metrics. All answer while the store or a master is down.

mod masters;
mod metrics;
mod overview;
pub mod senders;
mod silence;
pub mod sources;
mod status;
mod supply;
mod survey;
mod trouble;

pub use metrics::metrics;
pub use overview::overview;
pub use senders::get_only_imports;
pub use silence::silence_warnings;
pub use status::{agents, status};
pub use supply::{doubts, supply};
pub use survey::{RecentMasters, Survey};
