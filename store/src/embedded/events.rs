//! Parts and runs in `events.db` and the segment files.

use std::collections::HashSet;
use std::fs;
use std::io::ErrorKind;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use logweir_codec::filter::{self, Word};
use logweir_model::units::Span;
use logweir_model::{Lane, LogId, MasterId, Order, Stamp, fault};
use parking_lot::{Mutex, RwLock};
use rusqlite::{Row, Transaction, params};

use super::commit::Rows;
use super::database::{Database, Schema};
use super::footer::{Footer, Place};
use super::pages::Stored;
use super::reserve::{Purpose, Reserve};
use super::segment::{self, Segment};
use super::{backup, catalog, index, rebuild};
use crate::{Commit, Descriptor, Error, Events, Part, Result, StoredRun};

/// Version 2 has the tables of version 1, and may name segments of version 2.
pub const SCHEMA: Schema = Schema {
    file: "events.db",
    version: 2,
    tables: "
    CREATE TABLE parts (
        log INTEGER, master INTEGER, number INTEGER, generation INTEGER, count INTEGER, summary BLOB,
        segment INTEGER, PRIMARY KEY (log, master, number));
    CREATE TABLE segments (
        id INTEGER PRIMARY KEY, name TEXT UNIQUE, length INTEGER, runs_closed INTEGER, index_offset INTEGER);
    CREATE TABLE runs (
        segment INTEGER, number INTEGER, count INTEGER, first_millis INTEGER, first_index INTEGER,
        offset INTEGER, block_len INTEGER, filter_len INTEGER, descriptor BLOB, open_block BLOB,
        PRIMARY KEY (segment, number)) WITHOUT ROWID",
};
const FILTER_COLUMNS: &str = "offset + block_len, filter_len, first_millis, first_index, count";

pub struct EmbeddedEvents {
    folder: PathBuf,
    database: Database,
    catalog: Arc<Database>,
    reserve: Arc<Reserve>,
    /// Whether a commit has given the database this build's version.
    is_upgraded: AtomicBool,
    /// The segments whose files may have gone before their rows.
    removing: Mutex<HashSet<String>>,
    /// A backup holds this exclusively, so that no segment goes while it is being copied.
    removal: RwLock<()>,
    table_damage: Mutex<Option<String>>,
}

/// The filter of a row that starts with [`FILTER_COLUMNS`]. The open run has none.
fn filter_of(part: &Part, row: &Row) -> Result<Option<Stored>> {
    let offset: Option<u64> = row.get(0)?;
    let stored_len = row.get(1)?;
    Ok(offset.map(|offset| Stored { offset, stored_len, has_checksums: part.has_checksums }))
}

fn may_hold(
    filters: Stored,
    has_second: bool,
    segment: &mut segment::SegmentReader,
    seed: Stamp,
    word: Word,
) -> Result<bool> {
    let len = filters.len() / if has_second { 2 } else { 1 };
    let window = filter::locate(len, word);
    Ok(filter::check(&filters.read(segment, window.clone())?, seed, word)
        && (!has_second
            || filter::check_second(
                &filters.read(segment, len + window.start..len + window.end)?,
                seed,
                word,
            )))
}

/// It is the last thing before the footer.
fn index_of(part: &Part, segment: Segment) -> Option<Stored> {
    let offset = segment.index_offset?;
    Some(Stored {
        offset,
        stored_len: segment.length.checked_sub(offset)? as usize,
        has_checksums: part.has_checksums,
    })
}

impl EmbeddedEvents {
    pub fn open(
        folder: &Path,
        database: Database,
        catalog: Arc<Database>,
        reserve: Arc<Reserve>,
    ) -> Result<EmbeddedEvents> {
        let store = EmbeddedEvents {
            folder: folder.into(),
            database,
            catalog,
            reserve,
            is_upgraded: AtomicBool::default(),
            removing: Mutex::default(),
            removal: RwLock::default(),
            table_damage: Mutex::default(),
        };
        // A rewrite that a crash cut short leaves an edition that no summary names.
        let unnamed: Vec<String> = store.database.read(|sql| {
            let mut select =
                sql.prepare("SELECT name FROM segments WHERE id NOT IN (SELECT segment FROM parts)")?;
            Ok(select.query_map([], |row| row.get(0))?.collect::<rusqlite::Result<_>>()?)
        })?;
        unnamed.iter().try_for_each(|name| store.remove_segment(name))?;
        Ok(store)
    }

    fn remove_segment(&self, name: &str) -> Result<()> {
        let _no_backup = self.removal.read();
        self.removing.lock().insert(name.into());
        // The file goes first: on a full disk, that makes the room that the transaction needs.
        segment::remove(&self.folder.join(name))?;
        self.database.write(Purpose::Managing, |sql| {
            for table in ["runs", "parts"] {
                sql.execute(
                    &format!("DELETE FROM {table} WHERE segment = (SELECT id FROM segments WHERE name = ?)"),
                    [name],
                )?;
            }
            sql.execute("DELETE FROM segments WHERE name = ?", [name])
        })?;
        self.removing.lock().remove(name);
        self.reserve.refill();
        Ok(())
    }

    /// Calls `read` with a part's segment. What looks like damage is none if the part was discarded meanwhile.
    fn with_segment<T>(
        &self,
        part: &Part,
        read: impl FnOnce(&Transaction, Segment, &mut segment::SegmentReader) -> Result<T>,
    ) -> Result<T> {
        let name = segment::name(part);
        let mut reader = segment::SegmentReader::new(self.folder.join(&name));
        let outcome =
            self.database.read(|sql| read(sql, segment::find(sql, part)?.ok_or(Error::Gone)?, &mut reader));
        // In this order, since a removal leaves `removing` only after its rows have gone.
        let is_discarded = || -> Result<bool> {
            let is_being_removed = self.removing.lock().contains(&name);
            Ok(is_being_removed || self.database.read(|sql| segment::find(sql, part))?.is_none())
        };
        match outcome {
            Err(Error::Corrupt(_)) if is_discarded()? => Err(Error::Gone),
            outcome => outcome,
        }
    }

    /// Calls `read` with the `columns` of each of `runs`, and with the part's segment.
    fn each_run<T>(
        &self,
        part: &Part,
        runs: &[u32],
        columns: &str,
        mut read: impl FnMut(&Row, &mut segment::SegmentReader) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.with_segment(part, |sql, segment, reader| {
            let mut select = sql.prepare_cached(&format!(
                "SELECT {columns} FROM runs WHERE segment = ? AND number BETWEEN ? AND ? ORDER BY number"
            ))?;
            let mut found = Vec::with_capacity(runs.len());
            for stretch in runs.chunk_by(|run, next| run + 1 == *next) {
                let mut rows = select.query(params![segment.id, stretch[0], stretch[stretch.len() - 1]])?;
                while let Some(row) = rows.next()? {
                    found.push(read(row, reader)?);
                }
            }
            match found.len() == runs.len() {
                true => Ok(found),
                false => Err(Error::Corrupt(format!("{} has lost the row of a run", SCHEMA.file))),
            }
        })
    }

    /// Of the first `count` runs, which are closed.
    fn places(&self, part: &Part, count: u32) -> Result<Vec<Place>> {
        if count == 0 {
            return Ok(Vec::new());
        }
        self.each_run(
            part,
            &Vec::from_iter(0..count),
            "descriptor, offset, block_len, filter_len",
            |row, _| {
                Ok(Place {
                    descriptor: row.get(0)?,
                    offset: row.get(1)?,
                    block_len: row.get(2)?,
                    filter_len: row.get(3)?,
                })
            },
        )
    }

    /// Each summary must be readable, and must be of the part and the segment that its row names.
    fn verify_summaries(&self) -> Result<()> {
        self.database.read(|sql| {
            let mut select = sql.prepare(
                "SELECT summary, log, master, number, name FROM parts LEFT JOIN segments ON segments.id = segment",
            )?;
            let mut rows = select.query([])?;
            while let Some(row) = rows.next()? {
                let part = self.summary(&row.get::<_, Vec<u8>>(0)?)?;
                let named = (row.get(1)?, row.get(2)?, row.get(3)?, row.get(4)?);
                if named != (part.lane.log.0, part.lane.master.0, part.number, Some(segment::name(&part))) {
                    return Err(self.damaged("a part's summary does not match its row"));
                }
            }
            Ok(())
        })
    }

    fn summary(&self, bytes: &[u8]) -> Result<Part> {
        Part::from_bytes(bytes).map_err(|error| match error {
            Error::Corrupt(cause) => self.damaged(&cause),
            error => error,
        })
    }

    fn damaged(&self, cause: &str) -> Error {
        let path = self.folder.join(SCHEMA.file);
        Error::Corrupt(format!("{}: {cause}; restore the data folder from a backup", path.display()))
    }

    fn append(&self, part: &Part, offset: u64, bytes: &[u8], purpose: Purpose) -> Result<()> {
        let path = self.folder.join(segment::name(part));
        loop {
            match segment::append(&path, offset, bytes) {
                Err(error) if error.kind() == ErrorKind::StorageFull && self.reserve.release(purpose) => {}
                appended => return appended.map_err(|error| segment::loss_or_io_error(&path, &error)),
            }
        }
    }
}

impl Events for EmbeddedEvents {
    fn commit(&self, part: &mut Part, commit: Commit<'_>) -> Result<()> {
        let before = self.database.read(|sql| segment::find(sql, part))?.unwrap_or_default();
        let earlier = if part.finished { self.places(part, before.runs_closed)? } else { Vec::new() };
        let (rows, bytes) = Rows::of_commit(part, commit, before, earlier);
        let purpose = if part.finished { Purpose::Finishing } else { Purpose::Storing };
        if !bytes.is_empty() {
            self.append(part, before.length, &bytes, purpose)?;
        }
        fault::point("commit").map_err(|error| segment::io_error(&self.folder, &error))?;
        self.database.write(purpose, |sql| {
            if !self.is_upgraded.load(Ordering::Relaxed) {
                sql.pragma_update(None, "user_version", SCHEMA.version)?;
            }
            rows.write(sql)
        })?;
        self.is_upgraded.store(true, Ordering::Relaxed);
        // Its hourly file is about to be deleted.
        if part.finished {
            self.database.checkpoint();
        }
        self.reserve.refill();
        *part = rows.summary;
        Ok(())
    }

    fn discard(&self, part: &Part) -> Result<()> {
        self.remove_segment(&segment::name(part))
    }

    fn lanes(&self, log: LogId) -> Result<Vec<MasterId>> {
        self.database.read(|sql| {
            // One seek for each master, however many parts there are.
            let mut select =
                sql.prepare_cached("SELECT min(master) FROM parts WHERE log = ? AND master > ?")?;
            let mut masters: Vec<MasterId> = Vec::new();
            loop {
                let after = masters.last().map_or(-1, |master| i64::from(master.0));
                match select.query_row(params![log.0, after], |row| row.get(0))? {
                    Some(master) => masters.push(MasterId(master)),
                    None => return Ok(masters),
                }
            }
        })
    }

    fn parts(&self, lane: Lane, numbers: Range<u64>, order: Order, limit: usize) -> Result<Vec<Part>> {
        let direction = if order == Order::OldestFirst { "ASC" } else { "DESC" };
        let [start, end, limit] =
            [numbers.start, numbers.end, limit as u64].map(|value| value.min(i64::MAX as u64));
        self.database.read(|sql| {
            let mut select = sql.prepare_cached(&format!(
                "SELECT summary FROM parts WHERE log = ? AND master = ? AND number >= ? AND number < ?
                 ORDER BY number {direction} LIMIT ?"
            ))?;
            let rows =
                select.query_map(params![lane.log.0, lane.master.0, start, end, limit], |row| row.get(0))?;
            rows.map(|summary: rusqlite::Result<Vec<u8>>| self.summary(&summary?)).collect()
        })
    }

    fn descriptors(&self, part: &Part, runs: &[u32]) -> Result<Vec<Descriptor>> {
        self.each_run(part, runs, "descriptor", |row, _| Descriptor::from_bytes(&row.get::<_, Vec<u8>>(0)?))
    }

    fn probe(&self, part: &Part, runs: &[u32], words: &[Word]) -> Result<Vec<u64>> {
        self.each_run(part, runs, FILTER_COLUMNS, |row, segment| {
            let stored = filter_of(part, row)?;
            let seed = Stamp { millis: row.get(2)?, index: row.get(3)? };
            let has_second = segment::has_second_filter(part, row.get(4)?);
            let mut mask = 0;
            for (bit, &word) in words.iter().enumerate() {
                let may_hold =
                    stored.map_or(Ok(true), |stored| may_hold(stored, has_second, segment, seed, word))?;
                mask |= u64::from(may_hold) << bit;
            }
            Ok(mask)
        })
    }

    fn lookup(&self, parts: &[&Part], term: u64) -> Result<Vec<Vec<u32>>> {
        let look = |part: &&Part| {
            self.with_segment(part, |_, segment, reader| {
                let stored = index_of(part, segment).ok_or_else(|| reader.damaged("the index is missing"))?;
                index::lookup(term, part.runs, |offset, len| stored.read(reader, offset..offset + len))
            })
        };
        parts.iter().map(look).collect()
    }

    fn read(&self, part: &Part, runs: &[u32]) -> Result<Vec<StoredRun>> {
        self.each_run(part, runs, "open_block, offset, block_len", |row, segment| match row.get(0)? {
            Some(open_block) => Ok(StoredRun::Block(open_block)),
            None => segment.read(row.get(1)?, row.get(2)?).map(StoredRun::Block),
        })
    }

    fn keeps(&self, _: &Part, _: Span) -> bool {
        true
    }

    fn verify_lookups(&self, part: &Part) -> Result<()> {
        let read_whole = |stored: Option<Stored>, segment: &mut segment::SegmentReader| {
            stored.map_or(Ok(()), |stored| stored.read(segment, 0..stored.len()).map(drop))
        };
        let runs = Vec::from_iter(0..part.runs);
        self.each_run(part, &runs, FILTER_COLUMNS, |row, segment| {
            read_whole(filter_of(part, row)?, segment)
        })?;
        self.with_segment(part, |_, segment, reader| {
            read_whole(index_of(part, segment), reader)?;
            let has_footer = part.finished && part.stored_bytes > segment.length;
            match has_footer && Footer::read(&self.folder.join(segment::name(part)))?.is_none() {
                true => Err(reader.damaged("the footer fails its checksum")),
                false => Ok(()),
            }
        })
    }

    fn verify_tables(&self) -> Result<()> {
        let outcome = self.catalog.verify().and_then(|()| {
            self.database.verify().and_then(|()| self.verify_summaries()).map_err(rebuild::suggested)
        });
        match &outcome {
            Ok(()) => *self.table_damage.lock() = None,
            Err(error @ Error::Corrupt(_)) => *self.table_damage.lock() = Some(error.to_string()),
            Err(_) => {}
        }
        outcome
    }

    fn table_damage(&self) -> Option<String> {
        self.table_damage.lock().clone()
    }

    fn is_local(&self) -> bool {
        true
    }

    fn back_up(&self, folder: &Path) -> Result<Vec<String>> {
        let _no_removal = self.removal.write();
        fs::create_dir_all(folder).map_err(|error| segment::io_error(folder, &error))?;
        self.catalog.copy_to(&folder.join(catalog::SCHEMA.file))?;
        self.database.copy_to(&folder.join(SCHEMA.file))?;
        backup::copy_segments(&self.folder, folder)
    }
}
