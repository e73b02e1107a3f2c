//! Getting the events that a query wants out of the store and the feeds, and no more than need be.
//!
//! A [`Job`] is one request's access to the store. [`Plan`] rules out parts and runs by their statistics, index
//! and filters. A [`PreparedLog`] shows what remains as the log's present settings would have stored it, and a
//! [`Selection`] picks events from that. Where a block has [`Columns`], they decide first, and only the events that are left
//! are written out again. [`Merge`] gives them in arrival order, and a [`Gatherer`] takes them in any, run by run.

mod added;
mod batch;
mod coded;
mod columns;
mod found_damage;
mod gather;
mod job;
mod lane;
mod merge;
mod open;
mod opened;
mod parallel;
mod plan;
mod prepared;
mod probe;
mod selection;
mod shapes;
mod usage;
mod warnings;

pub use batch::{Batch, EventView, Found, Hit, Stream};
pub use coded::Coded;
pub use columns::Columns;
pub use gather::{Gathered, Gatherer};
pub use job::Job;
pub use lane::LaneScan;
pub use merge::{Merge, Stretch};
pub use opened::Opened;
pub use parallel::Cores;
pub use plan::{Candidate, Plan, Planned};
pub use prepared::PreparedLog;
pub use selection::{Selection, Window};
