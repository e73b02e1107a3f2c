//! The embedded store: SQLite for what is small, and a segment file per part for what is large.
//!
//! ```text
//! catalog.db                                  the catalog
//! events.db                                   summaries, descriptors, open runs, places in segments
//! segments/LOG/MASTER-NUMBER-EDITION.seg      blocks, filters, the field index and a footer
//! reserve                                     room to delete data in, on a full disk
//! ```
//!
//! The tables have a part's edition in the column `generation`.
//!
//! A segment is synced before the transaction that points into it, so a crash leaves at most bytes that
//! nothing points to, and the next commit writes over them.

mod backup;
mod catalog;
mod commit;
mod database;
mod events;
mod footer;
mod index;
mod pages;
mod rebuild;
mod reserve;
mod segment;

use std::path::Path;
use std::sync::Arc;

pub use database::Age;
pub use index::lookup as look_up_in_index;
pub use rebuild::rebuild_index;
pub use reserve::RESERVE_BYTES;

use self::database::Database;
use self::reserve::Reserve;
use crate::{Result, Store};

/// Opens the store in `folder`, creating it if need be.
pub fn open(folder: &Path) -> Result<Store> {
    open_as(folder, Age::MayBeNew)
}

/// A store that is known to be used, or that has segments, is refused if it has lost a database.
pub fn open_as(folder: &Path, age: Age) -> Result<Store> {
    let age = if folder.join(segment::FOLDER).exists() { Age::Used } else { age };
    if age == Age::Used {
        Database::check_present(folder, &catalog::SCHEMA)?;
        Database::check_present(folder, &events::SCHEMA).map_err(rebuild::suggested)?;
    }
    std::fs::create_dir_all(folder).map_err(|error| segment::io_error(folder, &error))?;
    let reserve = Arc::new(Reserve::open(folder));
    let catalog = Arc::new(Database::open(folder, &catalog::SCHEMA, age, reserve.clone())?);
    let database =
        Database::open(folder, &events::SCHEMA, age, reserve.clone()).map_err(rebuild::suggested)?;
    reserve.refill();
    let events = events::EmbeddedEvents::open(folder, database, catalog.clone(), reserve)
        .map_err(rebuild::suggested)?;
    Ok(Store { events: Arc::new(events), catalog: Arc::new(catalog::EmbeddedCatalog(catalog)) })
}
