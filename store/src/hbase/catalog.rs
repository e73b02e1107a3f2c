//! The catalog as one table, with a row for each record.
//!
//! Every write leaves a cell that no other write leaves, and expects the exact cell that it read. So a writer
//! whose reply was lost can tell whether it won, and a put that is applied late cannot undo a newer one.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use super::cells::{self, Record};
use super::keys::{self, RECORD};
use super::rows::{Change, Scan};
use super::tables::{CheckedPool, Table};
use crate::{Catalog, Error, Result};

const PAGE_ROWS: usize = 1000;
/// HBase's own bound on a row key, with room to spare.
const KEY_BYTES_MAX: usize = 32_000;

pub struct HbaseCatalog {
    cluster: Arc<CheckedPool>,
    table: Table,
}

fn value_of(cell: Option<&Vec<u8>>) -> Result<Option<Vec<u8>>> {
    cell.map_or(Ok(None), |cell| Ok(cells::decode::<Record>(cell)?.value))
}

impl HbaseCatalog {
    pub fn new(cluster: Arc<CheckedPool>) -> HbaseCatalog {
        HbaseCatalog { table: Table::catalog(cluster.prefix()), cluster }
    }

    fn cell(&self, key: &str) -> Result<Option<Vec<u8>>> {
        self.cluster.with(&self.table, |table| self.cluster.pool.get_one(table, keys::record(key), RECORD))
    }
}

impl Catalog for HbaseCatalog {
    fn get(&self, key: &str) -> Result<Option<Vec<u8>>> {
        if key.len() > KEY_BYTES_MAX { Ok(None) } else { value_of(self.cell(key)?.as_ref()) }
    }

    fn list(&self, prefix: &str) -> Result<Vec<(String, Vec<u8>)>> {
        let from = keys::record(prefix).into_bytes();
        // No text holds this byte.
        let to = [from.as_slice(), &[0xff]].concat();
        let scan =
            Scan { from, to, reversed: false, column: RECORD, limit: usize::MAX, page_rows: PAGE_ROWS };
        let mut records = Vec::new();
        for mut row in self.cluster.with(&self.table, |table| self.cluster.pool.scan(table, scan))? {
            if let Some(value) = value_of(row.take(RECORD).as_ref())? {
                records.push((String::from_utf8_lossy(&row.key[1..]).into_owned(), value));
            }
        }
        Ok(records)
    }

    fn compare_and_put(&self, key: &str, expected: Option<&[u8]>, value: Option<&[u8]>) -> Result<bool> {
        if key.len() > KEY_BYTES_MAX {
            return Err(Error::Incompatible(format!(
                "a name is over {KEY_BYTES_MAX} bytes long; shorten it"
            )));
        }
        let row = keys::record(key);
        let table = self.table.name.as_str();
        let record = Record { mark: RandomState::new().hash_one(key), value: value.map(Vec::from) };
        let ours = cells::encode(&record);
        let put = Change::put(row.clone(), RECORD, ours.as_slice());
        let mut cell = self.cell(key)?;
        while value_of(cell.as_ref())?.as_deref() == expected {
            if expected.is_none() && value.is_none() {
                return Ok(true);
            }
            let mut tries = 0;
            let won = self.cluster.pool.retry(table, |attempt| {
                tries += 1;
                let row = row.clone().into();
                let seen = cell.clone().unwrap_or_default();
                attempt.ask(|api| {
                    api.check_and_put(table.into(), row, RECORD.into(), seen, put.mutation(), BTreeMap::new())
                })
            })?;
            if won {
                return Ok(true);
            }
            cell = self.cell(key)?;
            if cell.as_ref() == Some(&ours) {
                return Ok(true);
            }
            if tries > 1 {
                return Err(Error::Unavailable(
                    "HBase's reply to a change was lost, and the same record was changed again since; see whether \
                     the change took effect, and repeat it if not"
                        .into(),
                ));
            }
        }
        Ok(false)
    }
}
