//! The HBase store, through the Thrift1 gateway. `docs/hbase.md` describes its tables and keys.
//!
//! A gateway may apply a put long after its client gave up. So every write here is safe to repeat and carries
//! a timestamp that cannot beat newer data, or is a compare-and-put.
//!
//! A delete hides later puts too. So an edition that was discarded must never be written again: each try at
//! rewriting a part takes a new edition.

mod address;
mod catalog;
mod cells;
mod check;
mod connection;
mod events;
mod failure;
mod handshake;
mod keys;
mod lines;
mod pool;
mod rows;
mod shell;
mod tables;
mod writes;
mod yardstick;

use std::sync::Arc;

pub use address::{Address, PREFIX_DEFAULT, Wire};
pub use check::{TableReport, check};
pub use pool::round_trips;
pub use shell::{REGIONS_DEFAULT, scan_command, schema};
pub use tables::COMPRESSION_DEFAULT;
pub use yardstick::bare_put_rate;

use self::pool::Pool;
use self::tables::{CheckedPool, Table};
use crate::{Result, Store};

fn store(cluster: CheckedPool) -> Store {
    let cluster = Arc::new(cluster);
    Store {
        events: Arc::new(events::HbaseEvents::new(cluster.clone())),
        catalog: Arc::new(catalog::HbaseCatalog::new(cluster)),
    }
}

/// Checks the gateway and the tables that a log with the default retention needs, and creates those that are
/// missing. The table of another retention is checked or created when it is first used.
pub fn connect(address: &Address) -> Result<Store> {
    let cluster = CheckedPool::new(Pool::new(address));
    rows::in_parallel(&Table::needed(&address.prefix, &[]), |table| cluster.with(table, |_| Ok(())))?;
    Ok(store(cluster))
}

/// Touches nothing until the store is used. Each table is checked or created when it is first used.
pub fn open_lazily(address: &Address) -> Store {
    store(CheckedPool::new(Pool::new(address)))
}
