//! A SQLite file with one writer and a pool of readers, so that reads never wait for a commit.

use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use rusqlite::{Connection, ErrorCode, Transaction};

use crate::{Error, Result};

/// Kept in `PRAGMA user_version`.
const VERSION: u32 = 1;
const IDLE_READERS_MAX: usize = 8;

pub struct Database {
    path: PathBuf,
    writer: Mutex<Connection>,
    readers: Mutex<Vec<Connection>>,
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Error {
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
                Error::Corrupt(format!("{error}; restore the data folder from a backup"))
            }
            _ => Error::Unavailable(format!(
                "the embedded store failed: {error}; check the data folder's disk"
            )),
        }
    }
}

impl Database {
    pub fn open(path: PathBuf, schema: &str) -> Result<Database> {
        let writer = Connection::open(&path)?;
        let version: u32 = writer.pragma_query_value(None, "user_version", |row| row.get(0))?;
        if version > VERSION {
            return Err(Error::Incompatible(format!(
                "cannot open {}: format version {version}, this build reads up to {VERSION}; upgrade logweir",
                path.display()
            )));
        }
        if version == 0 {
            writer.execute_batch(&format!(
                "PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL;
                 BEGIN; {schema}; PRAGMA user_version = {VERSION}; COMMIT"
            ))?;
        }
        writer.execute_batch(
            "PRAGMA synchronous = FULL; PRAGMA wal_autocheckpoint = 200; PRAGMA journal_size_limit = 1000000",
        )?;
        Ok(Database { path, writer: Mutex::new(writer), readers: Mutex::default() })
    }

    /// Runs `change` in a transaction that is durable when this returns.
    pub fn write<T>(&self, change: impl FnOnce(&Transaction) -> Result<T>) -> Result<T> {
        let mut writer = self.writer.lock();
        let transaction = writer.transaction()?;
        let value = change(&transaction)?;
        transaction.commit()?;
        Ok(value)
    }

    /// Runs `look` on one consistent view.
    pub fn read<T>(&self, look: impl FnOnce(&Transaction) -> Result<T>) -> Result<T> {
        let idle = self.readers.lock().pop();
        let mut reader = idle.map_or_else(|| Connection::open(&self.path), Ok)?;
        let value = look(&reader.transaction()?);
        let mut readers = self.readers.lock();
        if readers.len() < IDLE_READERS_MAX {
            readers.push(reader);
        }
        value
    }

    pub fn copy_to(&self, path: &Path) -> Result<()> {
        Connection::open(&self.path)?.execute("VACUUM INTO ?", [path.to_string_lossy()])?;
        Ok(Connection::open(path)?.execute_batch("PRAGMA journal_mode = WAL")?)
    }
}
