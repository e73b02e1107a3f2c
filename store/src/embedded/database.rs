//! A SQLite file with one writer and a pool of readers, so that reads never wait for a commit.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use rusqlite::Error::{IntegralValueOutOfRange, InvalidColumnType};
use rusqlite::{Connection, ErrorCode, OpenFlags, Transaction};

use super::reserve::{Purpose, Reserve};
use crate::{Error, Result};

const IDLE_READERS_MAX: usize = 8;

pub struct Schema {
    pub file: &'static str,
    /// Kept in `PRAGMA user_version`.
    pub version: u32,
    pub tables: &'static str,
}

/// Whether a store has been used, so that a database without tables has lost them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Age {
    MayBeNew,
    Used,
}

pub struct Database {
    path: PathBuf,
    inode: u64,
    reserve: Arc<Reserve>,
    writer: Mutex<Connection>,
    readers: Mutex<Vec<Connection>>,
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Error {
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
                Error::Corrupt(format!("{error}; restore the data folder from a backup"))
            }
            None if matches!(error, InvalidColumnType(..) | IntegralValueOutOfRange(..)) => {
                Error::Corrupt(format!("a row of the embedded store is damaged ({error})"))
            }
            _ => Error::Unavailable(format!(
                "the embedded store failed: {error}; check the data folder's disk"
            )),
        }
    }
}

fn is_lost(path: &Path, how: &str) -> Error {
    Error::Corrupt(format!(
        "{} {how}, although this data folder has been used; check that its disk is mounted, or restore the data folder \
         from a backup. To start again with nothing, move the whole data folder away",
        path.display()
    ))
}

/// Whether a write may have failed for want of room. SQLite calls some of those I/O errors.
fn may_be_full(error: &rusqlite::Error) -> bool {
    matches!(
        error.sqlite_error_code(),
        Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure | ErrorCode::CannotOpen)
    )
}

impl Database {
    /// Refuses a file that is missing or empty. Call it first: SQLite deletes the write-ahead log of an empty file.
    pub fn check_present(folder: &Path, schema: &Schema) -> Result<()> {
        let path = folder.join(schema.file);
        match std::fs::metadata(&path) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Err(is_lost(&path, "is missing")),
            Ok(found) if found.len() == 0 => Err(is_lost(&path, "is empty")),
            _ => Ok(()),
        }
    }

    pub fn open(folder: &Path, schema: &Schema, age: Age, reserve: Arc<Reserve>) -> Result<Database> {
        let path = folder.join(schema.file);
        let named = |error: rusqlite::Error| match error.into() {
            Error::Corrupt(cause) => Error::Corrupt(format!("{}: {cause}", path.display())),
            error => error,
        };
        let writer = Connection::open(&path).map_err(named)?;
        // Even reading takes room, for the index of the write-ahead log.
        let version: u32 = loop {
            match writer.pragma_query_value(None, "user_version", |row| row.get(0)) {
                Err(error) if may_be_full(&error) && reserve.release(Purpose::Managing) => {}
                version => break version.map_err(named)?,
            }
        };
        if version > schema.version {
            return Err(Error::Incompatible(format!(
                "cannot open {}: format version {version}, this build reads up to {}; upgrade logweir",
                path.display(),
                schema.version
            )));
        }
        if version == 0 {
            if age == Age::Used {
                return Err(is_lost(&path, "has no tables"));
            }
            let Schema { tables, version, .. } = schema;
            writer.execute_batch(&format!(
                "PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL;
                 BEGIN; {tables}; PRAGMA user_version = {version}; COMMIT"
            ))?;
        }
        writer.execute_batch(
            "PRAGMA synchronous = FULL; PRAGMA wal_autocheckpoint = 200; PRAGMA journal_size_limit = 1000000",
        )?;
        let inode = std::fs::metadata(&path).map_err(|_| is_lost(&path, "is missing"))?.ino();
        Ok(Database { path, inode, reserve, writer: Mutex::new(writer), readers: Mutex::default() })
    }

    /// Runs `change` in a transaction that is durable when this returns. On a full disk it makes what room `purpose`
    /// may have, and runs it again.
    pub fn write<T>(
        &self,
        purpose: Purpose,
        change: impl Fn(&Transaction) -> rusqlite::Result<T>,
    ) -> Result<T> {
        let mut writer = self.writer.lock();
        self.check_in_place()?;
        let mut is_checkpointed = false;
        loop {
            let attempt = |transaction: Transaction| {
                let value = change(&transaction)?;
                transaction.commit().map(|()| value)
            };
            match writer.transaction().and_then(attempt) {
                Err(error) if may_be_full(&error) && !is_checkpointed => {
                    is_checkpointed = true;
                    // The write-ahead log is then written over from its start. If this fails, the reserve is next.
                    let _ = writer.execute_batch("PRAGMA wal_checkpoint(RESTART)");
                }
                Err(error) if may_be_full(&error) && self.reserve.release(purpose) => {}
                outcome => return Ok(outcome?),
            }
        }
    }

    /// Empties the write-ahead log into the database. SQLite takes damage in that log for a write that a crash has torn,
    /// and drops all later transactions without a word, so call this after one that has no other copy.
    pub fn checkpoint(&self) {
        // If it fails, the transactions are durable all the same.
        let _ = self.writer.lock().execute_batch("PRAGMA wal_checkpoint(TRUNCATE)");
    }

    /// Writes to a file that has been deleted would succeed, and be gone after a restart.
    fn check_in_place(&self) -> Result<()> {
        match std::fs::metadata(&self.path) {
            Ok(found) if found.ino() == self.inode => Ok(()),
            _ => Err(is_lost(&self.path, "has been deleted or replaced")),
        }
    }

    /// Has SQLite look over all its pages.
    pub fn verify(&self) -> Result<()> {
        self.check_in_place()?;
        let verdict: String =
            self.read(|sql| Ok(sql.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0))?))?;
        match verdict.as_str() {
            "ok" => Ok(()),
            _ => Err(Error::Corrupt(format!(
                "{}: {}; restore the data folder from a backup",
                self.path.display(),
                verdict.replace('\n', " ")
            ))),
        }
    }

    /// Runs `look` on one consistent view.
    pub fn read<T>(&self, look: impl FnOnce(&Transaction) -> Result<T>) -> Result<T> {
        let idle = self.readers.lock().pop();
        let flags = OpenFlags::default() - OpenFlags::SQLITE_OPEN_CREATE;
        let mut reader = idle.map_or_else(|| Connection::open_with_flags(&self.path, flags), Ok)?;
        let value = look(&reader.transaction()?);
        let mut readers = self.readers.lock();
        if readers.len() < IDLE_READERS_MAX {
            readers.push(reader);
        }
        value
    }

    pub fn copy_to(&self, path: &Path) -> Result<()> {
        self.check_in_place()?;
        Connection::open(&self.path)?.execute("VACUUM INTO ?", [path.to_string_lossy()])?;
        Ok(Connection::open(path)?.execute_batch("PRAGMA journal_mode = WAL")?)
    }
}
