//! The catalog as one SQLite table.

use std::path::Path;

use rusqlite::{OptionalExtension, Transaction, params};

use super::database::Database;
use crate::{Catalog, Result};

pub struct EmbeddedCatalog(Database);

pub fn open_database(folder: &Path) -> Result<Database> {
    let schema = "CREATE TABLE records (key TEXT PRIMARY KEY, value BLOB NOT NULL) WITHOUT ROWID";
    Database::open(folder.join("catalog.db"), schema)
}

impl EmbeddedCatalog {
    pub fn open(folder: &Path) -> Result<EmbeddedCatalog> {
        open_database(folder).map(EmbeddedCatalog)
    }
}

fn get(sql: &Transaction, key: &str) -> Result<Option<Vec<u8>>> {
    let mut select = sql.prepare_cached("SELECT value FROM records WHERE key = ?")?;
    Ok(select.query_row([key], |row| row.get(0)).optional()?)
}

impl Catalog for EmbeddedCatalog {
    fn get(&self, key: &str) -> Result<Option<Vec<u8>>> {
        self.0.read(|sql| get(sql, key))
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

    fn compare_and_put(&self, key: &str, expected: Option<&[u8]>, value: Option<&[u8]>) -> Result<bool> {
        self.0.write(|sql| {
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
