//! Parts and runs in `events.db` and the segment files.

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use logweir_model::units::Span;
use logweir_model::{Lane, LogId, MasterId, Order, Stamp, fault};
use parking_lot::RwLock;
use rusqlite::{OptionalExtension, Row, Transaction, params};

use super::database::Database;
use super::{catalog, index, segment};
use crate::filter::{self, Word};
use crate::{Commit, Descriptor, Error, Events, Part, Result, StoredRun, block};

const SCHEMA: &str = "
    CREATE TABLE parts (
        log INTEGER, master INTEGER, number INTEGER, generation INTEGER, count INTEGER, summary BLOB,
        segment INTEGER, PRIMARY KEY (log, master, number));
    CREATE TABLE segments (
        id INTEGER PRIMARY KEY, name TEXT UNIQUE, length INTEGER, runs_closed INTEGER, index_offset INTEGER);
    CREATE TABLE runs (
        segment INTEGER, number INTEGER, count INTEGER, first_millis INTEGER, first_index INTEGER,
        offset INTEGER, block_len INTEGER, filter_len INTEGER, descriptor BLOB, open_block BLOB,
        PRIMARY KEY (segment, number)) WITHOUT ROWID";

pub struct EmbeddedEvents {
    folder: PathBuf,
    database: Database,
    /// A backup holds this exclusively, so that no segment goes while it is being copied.
    removal: RwLock<()>,
}

/// A row of `segments`.
#[derive(Clone, Copy, Default)]
struct Segment {
    id: i64,
    length: u64,
    runs_closed: u32,
    index_offset: Option<u64>,
}

fn segment_name(part: &Part) -> String {
    format!("segments/{}/{}-{}-{}.seg", part.lane.log, part.lane.master, part.number, part.generation)
}

fn find_segment(sql: &Transaction, part: &Part) -> Result<Option<Segment>> {
    let mut select =
        sql.prepare_cached("SELECT id, length, runs_closed, index_offset FROM segments WHERE name = ?")?;
    let read = |row: &Row| {
        Ok(Segment {
            id: row.get(0)?,
            length: row.get(1)?,
            runs_closed: row.get(2)?,
            index_offset: row.get(3)?,
        })
    };
    Ok(select.query_row([segment_name(part)], read).optional()?)
}

impl EmbeddedEvents {
    pub fn open(folder: &Path) -> Result<EmbeddedEvents> {
        let database = Database::open(folder.join("events.db"), SCHEMA)?;
        let store = EmbeddedEvents { folder: folder.into(), database, removal: RwLock::default() };
        // A rewrite that a crash cut short leaves a generation that no summary names.
        for name in list_segments(&store.database, "WHERE id NOT IN (SELECT segment FROM parts)")? {
            store.remove_segment(&name)?;
        }
        Ok(store)
    }

    fn remove_segment(&self, name: &str) -> Result<()> {
        let _no_backup = self.removal.read();
        // The file goes first: on a full disk, that makes the room that the transaction needs.
        segment::remove(&self.folder.join(name))?;
        self.database.write(|sql| {
            for table in ["runs", "parts"] {
                sql.execute(
                    &format!("DELETE FROM {table} WHERE segment = (SELECT id FROM segments WHERE name = ?)"),
                    [name],
                )?;
            }
            Ok(sql.execute("DELETE FROM segments WHERE name = ?", [name]).map(drop)?)
        })
    }

    /// Calls `read` with the `columns` of each of `runs`, and with the part's segment.
    fn each_run<T>(
        &self,
        part: &Part,
        runs: &[u32],
        columns: &str,
        mut read: impl FnMut(&Row, &mut segment::Reader) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut reader = segment::Reader::new(self.folder.join(segment_name(part)));
        self.database.read(|sql| {
            let segment = find_segment(sql, part)?.ok_or(Error::Gone)?;
            let mut select = sql.prepare_cached(&format!(
                "SELECT {columns} FROM runs WHERE segment = ? AND number BETWEEN ? AND ? ORDER BY number"
            ))?;
            let mut found = Vec::with_capacity(runs.len());
            for stretch in runs.chunk_by(|run, next| run + 1 == *next) {
                let mut rows = select.query(params![segment.id, stretch[0], stretch[stretch.len() - 1]])?;
                while let Some(row) = rows.next()? {
                    found.push(read(row, &mut reader)?);
                }
            }
            if found.len() == runs.len() { Ok(found) } else { Err(Error::Gone) }
        })
    }
}

fn list_segments(database: &Database, condition: &str) -> Result<Vec<String>> {
    database.read(|sql| {
        let mut select = sql.prepare(&format!("SELECT name FROM segments {condition}"))?;
        let rows = select.query_map([], |row| row.get(0))?;
        Ok(rows.collect::<rusqlite::Result<_>>()?)
    })
}

impl Events for EmbeddedEvents {
    fn commit(&self, part: &mut Part, commit: Commit<'_>) -> Result<()> {
        let before = self.database.read(|sql| find_segment(sql, part))?.unwrap_or_default();
        let mut bytes = Vec::new();
        let mut append = |pieces: &[&[u8]]| {
            if before.length == 0 && bytes.is_empty() {
                bytes.extend_from_slice(segment::MAGIC);
            }
            let offset = before.length + bytes.len() as u64;
            pieces.iter().for_each(|piece| bytes.extend_from_slice(piece));
            offset
        };
        let mut rows = Vec::new();
        for new in commit.runs.iter().filter(|new| new.descriptor.number >= before.runs_closed) {
            let encoded = block::encode(&new.run);
            let closed = new.descriptor.number < part.runs_closed;
            let offset = closed.then(|| append(&[&encoded.block, &encoded.filter]));
            rows.push((
                &new.descriptor,
                offset,
                encoded.block.len(),
                encoded.filter.len(),
                (!closed).then_some(encoded.block),
            ));
        }
        let index_offset = before
            .index_offset
            .or_else(|| commit.index.map(|index| append(&[&index::encode(index, part.runs)])));
        let name = segment_name(part);
        if !bytes.is_empty() {
            segment::append(&self.folder.join(&name), before.length, &bytes)?;
        }
        fault::point("commit").map_err(|error| segment::io_error(&self.folder, &error))?;

        let length = before.length + bytes.len() as u64;
        let summary = Part { stored_bytes: length, ..part.clone() };
        self.database.write(|sql| {
            let id: i64 = sql
                .prepare_cached(
                    "INSERT INTO segments VALUES (NULL, ?1, ?2, ?3, ?4) ON CONFLICT (name)
                     DO UPDATE SET length = ?2, runs_closed = max(runs_closed, ?3), index_offset = ?4 RETURNING id",
                )?
                .query_row(params![name, length, part.runs_closed, index_offset], |row| row.get(0))?;
            let mut put_run = sql.prepare_cached(
                "REPLACE INTO runs SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10
                 WHERE NOT EXISTS (SELECT 1 FROM runs WHERE segment = ?1 AND number = ?2 AND count > ?3 AND ?6 IS NULL)",
            )?;
            for (descriptor, offset, block_len, filter_len, open_block) in &rows {
                let Descriptor { number, digest } = descriptor;
                let (first, bytes) = (digest.first, descriptor.to_bytes());
                put_run.execute(params![
                    id, number, digest.count, first.millis, first.index, offset, block_len, filter_len, bytes, open_block
                ])?;
            }
            if commit.publish {
                let Part { lane, number, generation, digest, finished, .. } = &summary;
                sql.prepare_cached(
                    "INSERT INTO parts VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) ON CONFLICT
                     DO UPDATE SET generation = ?4, count = ?5, summary = ?6, segment = ?7
                     WHERE (generation, count) < (?4, ?5) OR ((generation, count) = (?4, ?5) AND (?8 OR ?9 IS NULL))",
                )?
                .execute(params![
                    lane.log.0, lane.master.0, number, generation, digest.count, summary.to_bytes(), id, finished, index_offset
                ])?;
            }
            Ok(())
        })?;
        part.stored_bytes = length;
        Ok(())
    }

    fn discard(&self, part: &Part) -> Result<()> {
        self.remove_segment(&segment_name(part))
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
            rows.map(|summary: rusqlite::Result<Vec<u8>>| Part::from_bytes(&summary?)).collect()
        })
    }

    fn descriptors(&self, part: &Part, runs: &[u32]) -> Result<Vec<Descriptor>> {
        self.each_run(part, runs, "descriptor", |row, _| Descriptor::from_bytes(&row.get::<_, Vec<u8>>(0)?))
    }

    fn probe(&self, part: &Part, runs: &[u32], words: &[Word]) -> Result<Vec<u64>> {
        self.each_run(
            part,
            runs,
            "offset + block_len, filter_len, first_millis, first_index",
            |row, segment| {
                let filter_offset: Option<u64> = row.get(0)?;
                let (filter_len, seed) = (row.get(1)?, Stamp { millis: row.get(2)?, index: row.get(3)? });
                let mut mask = 0;
                for (bit, &word) in words.iter().enumerate() {
                    let place = filter::locate(filter_len, word);
                    let maybe = match filter_offset {
                        Some(offset) => filter::check(
                            &segment.read(offset + place.start as u64, place.len())?,
                            seed,
                            word,
                        ),
                        // The open run has no filter.
                        None => true,
                    };
                    mask |= u64::from(maybe) << bit;
                }
                Ok(mask)
            },
        )
    }

    fn lookup(&self, parts: &[&Part], term: u64) -> Result<Vec<Vec<u32>>> {
        self.database.read(|sql| {
            let look = |part: &&Part| {
                let start =
                    find_segment(sql, part)?.and_then(|segment| segment.index_offset).ok_or(Error::Gone)?;
                let mut reader = segment::Reader::new(self.folder.join(segment_name(part)));
                index::lookup(term, part.runs, |offset, len| reader.read(start + offset, len))
            };
            parts.iter().map(look).collect()
        })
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

    fn back_up(&self, folder: &Path) -> Result<()> {
        let _no_removal = self.removal.write();
        fs::create_dir_all(folder).map_err(|error| segment::io_error(folder, &error))?;
        catalog::open_database(&self.folder)?.copy_to(&folder.join("catalog.db"))?;
        self.database.copy_to(&folder.join("events.db"))?;
        // Segments only grow, so a copy made after the database's holds all that the database points to.
        for name in list_segments(&Database::open(folder.join("events.db"), SCHEMA)?, "WHERE length > 0")? {
            let target = folder.join(&name);
            fs::create_dir_all(target.parent().expect("a segment is in a folder"))
                .and_then(|()| fs::copy(self.folder.join(&name), &target))
                .map_err(|error| segment::io_error(&target, &error))?;
        }
        Ok(())
    }
}
