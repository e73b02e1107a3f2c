//! Where events and the catalog are kept.
//!
//! [`Events`] speaks of parts and runs, and [`Catalog`] of keys and values. The embedded store and HBase
//! both implement them, and one test suite holds them to the same behaviour. All calls block.

pub mod damage;
pub mod embedded;
mod error;
pub mod hbase;
mod packing;
mod parallel;
mod part;
pub mod retention;
mod traits;

pub use error::{Error, Result};
pub use packing::Packing;
pub use parallel::in_parallel;
pub use part::{Descriptor, Digest, Minute, Part, PartId, Tally, Total};
pub use traits::{Catalog, Commit, Encoded, Events, FieldIndex, Form, NewRun, Store, StoredRun, each_part};
