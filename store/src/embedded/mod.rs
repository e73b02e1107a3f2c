//! The embedded store: SQLite for what is small, and a segment file per part for what is large.
//!
//! ```text
//! catalog.db                                  the catalog
//! events.db                                   summaries, descriptors, open runs, places in segments
//! segments/LOG/MASTER-NUMBER-GENERATION.seg   blocks, filters and the field index
//! ```
//!
//! A segment is synced before the transaction that points into it, so a crash leaves at most bytes that
//! nothing points to, and the next commit writes over them.

mod catalog;
mod database;
mod events;
mod index;
mod segment;

use std::path::Path;
use std::sync::Arc;

use crate::{Result, Store};

/// Opens the store in `folder`, creating it if need be.
pub fn open(folder: &Path) -> Result<Store> {
    std::fs::create_dir_all(folder).map_err(|error| segment::io_error(folder, &error))?;
    Ok(Store {
        catalog: Arc::new(catalog::EmbeddedCatalog::open(folder)?),
        events: Arc::new(events::EmbeddedEvents::open(folder)?),
    })
}
