//! The catalog as one SQLite table.

use std::sync::Arc;

use rusqlite::{OptionalExtension, Transaction, params};

use super::database::{Database, Schema};
use super::reserve::Purpose;
use crate::{Catalog, Result};

pub const SCHEMA: Schema = Schema {
    file: "catalog.db",
    version: 1,
    tables: "CREATE TABLE records (key TEXT PRIMARY KEY, value BLOB NOT NULL) WITHOUT ROWID",
};

pub struct EmbeddedCatalog(pub Arc<Database>);

fn get(sql: &Transaction, key: &str) -> rusqlite::Result<Option<Vec<u8>>> {
    sql.prepare_cached("SELECT value FROM records WHERE key = ?")?
        .query_row([key], |row| row.get(0))
        .optional()
}

impl Catalog for EmbeddedCatalog {
    fn get(&self, key: &str) -> Result<Option<Vec<u8>>> {
        self.0.read(|sql| Ok(get(sql, key)?))
    }

    fn list(&self, prefix: &str) -> Result<Vec<(String, Vec<u8>)>> {
        self.0.read(|sql| {
            let mut select =
                sql.prepare_cached("SELECT key, value FROM records WHERE key >= ? AND key < ? ORDER BY key")?;
            let rows = select.query_map([prefix, &format!("{prefix}{}", char::MAX)], |row| {
                Ok((row.get(0)?, row.get(1)?))
            })?;
            Ok(rows.collect::<rusqlite::Result<_>>()?)
        })
    }

    fn checkpoint(&self) {
        self.0.checkpoint();
    }

    fn compare_and_put(&self, key: &str, expected: Option<&[u8]>, value: Option<&[u8]>) -> Result<bool> {
        self.0.write(Purpose::Managing, |sql| {
            if get(sql, key)?.as_deref() != expected {
                return Ok(false);
            }
            match value {
                Some(value) => sql.execute("REPLACE INTO records VALUES (?, ?)", params![key, value])?,
                None => sql.execute("DELETE FROM records WHERE key = ?", [key])?,
            };
            Ok(true)
        })
    }
}
