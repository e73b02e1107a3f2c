//! Parts and runs in the table of parts and the tables of events.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use logweir_codec::block;
use logweir_codec::filter::{self, Word};
use logweir_model::units::Span;
use logweir_model::{Lane, Layout, LogId, MasterId, Order, fault, now_ms};
use parking_lot::Mutex;

use super::cells::{self, Bucket, Filter, Listing};
use super::rows::{Change, Scan};
use super::tables::{CheckedPool, Class, Table};
use super::writes::{self, Sent};
use super::{keys, lines};
use crate::{Commit, Descriptor, Error, Events, Packing, Part, PartId, Result, StoredRun};

/// How many rows one request asks for: of a few kilobytes each, and of blocks.
const SMALL_ROWS_MAX: usize = 1000;
const BLOCK_ROWS_MAX: usize = 16;
const DISCARD_RUNS_MAX: u32 = 32;
/// Past this many, what was sent is forgotten, which only costs sending it again.
const OPEN_RUNS_MAX: usize = 100_000;

pub struct HbaseEvents {
    cluster: Arc<CheckedPool>,
    parts: Table,
    /// It spares writing an open run's lines again each time it grows.
    sent: Mutex<HashMap<PartId, Sent>>,
}

/// Whether the TTL of the part's table may have taken its rows.
fn is_left_to_ttl(part: &Part) -> bool {
    let age_ms = now_ms().saturating_sub(part.digest.last.millis);
    Class::of(part.retain).0.is_some_and(|kept| age_ms >= kept.0)
}

impl HbaseEvents {
    pub fn new(cluster: Arc<CheckedPool>) -> HbaseEvents {
        HbaseEvents { parts: Table::parts(cluster.prefix()), cluster, sent: Mutex::default() }
    }

    fn table(&self, part: &Part) -> Table {
        Table::events(self.cluster.prefix(), Class::of(part.retain))
    }

    fn write(&self, table: &Table, (timestamp, changes): writes::Step) -> Result<()> {
        self.cluster.with(table, |table| self.cluster.pool.write(table, timestamp, changes))
    }

    /// Decodes one column of each of these runs.
    fn of_runs<T: Send>(
        &self,
        part: &Part,
        runs: &[u32],
        column: &str,
        decode: impl Fn(Vec<u8>) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let rows: Vec<_> = runs.iter().map(|run| keys::run(part, *run)).collect();
        let batch_rows = if column == keys::BLOCK { BLOCK_ROWS_MAX } else { SMALL_ROWS_MAX };
        self.of_rows(part, &rows, column, batch_rows, decode)
    }

    fn of_rows<T: Send>(
        &self,
        part: &Part,
        rows: &[String],
        column: &str,
        batch_rows: usize,
        decode: impl Fn(Vec<u8>) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let outcome = self.cluster.with(&self.table(part), |table| {
            let missing = || Error::Corrupt(format!("a cell {column} of {table} is missing"));
            self.cluster.pool.get(table, rows, column, batch_rows, |cell| decode(cell.ok_or_else(missing)?))
        });
        match outcome {
            Err(Error::Corrupt(_)) if self.is_discarded(part)? => Err(Error::Gone),
            outcome => outcome,
        }
    }

    /// Whether the part's rows may be missing by right.
    fn is_discarded(&self, part: &Part) -> Result<bool> {
        let key = [keys::summary(part)];
        let row = self
            .cluster
            .with(&self.parts, |table| self.cluster.pool.get_rows(table, &key, keys::LANES))?
            .pop();
        let Some(mut row) = row else { return Ok(true) };
        let published = row.take(keys::SUMMARY).as_deref().map(Part::from_bytes).transpose()?;
        let is_published = published.is_some_and(|published| published.edition == part.edition);
        Ok(!is_published || row.take(keys::DISCARDING).is_some() || is_left_to_ttl(part))
    }

    /// Deletes an edition's lines, runs and index, in an order that lets a second try find what is left.
    fn delete_events(&self, part: &Part, table: &Table) -> Result<()> {
        let timestamp = keys::closed_timestamp(part);
        let line_column = keys::line_column(part);
        let buckets = (0..cells::bucket_count(part)).map(|bucket| keys::index_bucket(part, bucket));
        self.write(table, (timestamp, buckets.map(|row| Change::delete(row, keys::INDEX)).collect()))?;
        for first in (0..).step_by(DISCARD_RUNS_MAX as usize) {
            let rows: Vec<_> = (first..first + DISCARD_RUNS_MAX).map(|run| keys::run(part, run)).collect();
            let found = self.cluster.pool.get_rows(&table.name, &rows, "r")?;
            // A commit that failed may have left runs that the summary does not count.
            if found.is_empty() && first >= part.runs {
                break;
            }
            let mut lines = Vec::new();
            let mut runs = Vec::new();
            for mut run in found {
                // The lines of a damaged listing are left to the TTL.
                if let Some(listing) = run.take(keys::LISTING).and_then(|cell| Listing::from_cell(&cell).ok())
                {
                    lines.extend(listing.rows(part.lane.log).map(|row| Change::delete(row, &line_column)));
                }
                let row = String::from_utf8_lossy(&run.key);
                runs.extend(["r", "b", "f"].map(|family| Change::delete(row.to_string(), family)));
            }
            self.write(table, (timestamp, lines))?;
            self.write(table, (timestamp, runs))?;
        }
        Ok(())
    }
}

impl Events for HbaseEvents {
    fn commit(&self, part: &mut Part, commit: Commit<'_>) -> Result<()> {
        let table = self.table(part);
        let line_column = keys::line_column(part);
        // Taken out, so that after a failure everything is sent again.
        let sent = self.sent.lock().remove(&part.id()).unwrap_or_default();
        let (steps, sizes) = writes::of_events(part, commit, &line_column, sent);
        steps.into_iter().try_for_each(|step| self.write(&table, step))?;
        fault::point("commit").map_err(|error| Error::Unavailable(error.to_string()))?;

        let summary =
            Part { stored_bytes: part.stored_bytes + sizes.closed, open_bytes: sizes.open, ..part.clone() };
        if commit.publish {
            let lane_column = format!("{}:{}", keys::LANES, part.lane.master);
            self.write(&self.parts, writes::of_summary(&summary, &lane_column))?;
        }
        *part = summary;
        let open = commit.runs.last().filter(|new| new.descriptor.number == part.runs_closed);
        if let Some(open) = open.filter(|_| part.layout == Layout::Lines) {
            let mut sent = self.sent.lock();
            if sent.len() >= OPEN_RUNS_MAX {
                sent.clear();
            }
            sent.insert(part.id(), Sent { run: part.runs_closed, lines: open.run.events.len() });
        }
        Ok(())
    }

    fn discard(&self, part: &Part) -> Result<()> {
        self.sent.lock().remove(&part.id());
        let row = keys::summary(part);
        let cell = self
            .cluster
            .with(&self.parts, |table| self.cluster.pool.get_one(table, row.clone(), keys::SUMMARY))?;
        let published = cell.as_deref().map(Part::from_bytes).transpose()?;
        let part = published.as_ref().filter(|found| found.edition == part.edition).unwrap_or(part);

        let table = self.table(part);
        let timestamp = keys::summary_timestamp_max(part);
        if !is_left_to_ttl(part) && self.cluster.exists(&table.name)? {
            if published.as_ref().is_some_and(|found| found.edition == part.edition) {
                let mark = Change::put(row.clone(), keys::DISCARDING, cells::encode(&()));
                self.write(&self.parts, (timestamp, vec![mark]))?;
            }
            self.delete_events(part, &table)?;
        }
        // Last, so that a discard which is cut short is begun again. The delete would also hide an older
        // edition, which is still the published one if this is a rewrite that was given up.
        if published.as_ref().is_none_or(|found| found.edition == part.edition) {
            let deletes = [keys::SUMMARY, keys::DISCARDING].map(|column| Change::delete(row.clone(), column));
            self.write(&self.parts, (timestamp, deletes.into()))?;
        }
        Ok(())
    }

    fn lanes(&self, log: LogId) -> Result<Vec<MasterId>> {
        let row = [keys::lanes(log)];
        let rows =
            self.cluster.with(&self.parts, |table| self.cluster.pool.get_rows(table, &row, keys::LANES))?;
        let master = |column: &[u8]| u32::from_str_radix(str::from_utf8(column.get(2..)?).ok()?, 16).ok();
        Ok(rows.iter().flat_map(|row| row.columns()).filter_map(master).map(MasterId).collect())
    }

    fn parts(&self, lane: Lane, numbers: Range<u64>, order: Order, limit: usize) -> Result<Vec<Part>> {
        let [low, high] =
            [numbers.start, numbers.end].map(|number| keys::summary_bound(lane, number).into_bytes());
        if low >= high {
            return Ok(Vec::new());
        }
        let reversed = order != Order::OldestFirst;
        let (from, to) = if reversed { (high, low) } else { (low, high) };
        let scan = Scan { from, to, reversed, column: keys::SUMMARY, limit, page_rows: SMALL_ROWS_MAX };
        let rows = self.cluster.with(&self.parts, |table| self.cluster.pool.scan(table, scan))?;
        rows.into_iter()
            .map(|mut row| Part::from_bytes(&row.take(keys::SUMMARY).unwrap_or_default()))
            .collect()
    }

    fn descriptors(&self, part: &Part, runs: &[u32]) -> Result<Vec<Descriptor>> {
        self.of_runs(part, runs, keys::DESCRIPTOR, |cell| Descriptor::from_bytes(&cell))
    }

    fn probe(&self, part: &Part, runs: &[u32], words: &[Word]) -> Result<Vec<u64>> {
        self.of_runs(part, runs, keys::FILTER, |cell| {
            let stored: Option<Filter> = cells::decode_lookup(part, &cell)?;
            let may_hold = |word: Word| {
                stored.as_ref().is_none_or(|Filter { seed, bits }| {
                    filter::check(&bits[filter::locate(bits.len(), word)], *seed, word)
                })
            };
            Ok(words.iter().enumerate().map(|(bit, word)| u64::from(may_hold(*word)) << bit).sum())
        })
    }

    fn lookup(&self, parts: &[&Part], term: u64) -> Result<Vec<Vec<u32>>> {
        let mut by_class: BTreeMap<Class, (Vec<usize>, Vec<String>)> = BTreeMap::new();
        for (place, part) in parts.iter().enumerate() {
            let (places, rows) = by_class.entry(Class::of(part.retain)).or_default();
            places.push(place);
            rows.push(keys::index_bucket(part, cells::bucket_of(part, term)));
        }
        let mut found = vec![Vec::new(); parts.len()];
        for (class, (places, rows)) in by_class {
            let answers = self.cluster.with(&Table::events(self.cluster.prefix(), class), |table| {
                self.cluster.pool.get(table, &rows, keys::INDEX, SMALL_ROWS_MAX, Ok)
            })?;
            for (place, cell) in places.into_iter().zip(answers) {
                let part = parts[place];
                found[place] = match cell {
                    Some(cell) => cells::runs_in(&cells::decode_lookup(part, &cell)?, term),
                    None if self.is_discarded(part)? => return Err(Error::Gone),
                    None => {
                        return Err(Error::Corrupt("a row of a field index is missing from HBase".into()));
                    }
                };
            }
        }
        Ok(found)
    }

    fn read(&self, part: &Part, runs: &[u32]) -> Result<Vec<StoredRun>> {
        if part.layout == Layout::Blocks {
            return self.of_runs(part, runs, keys::BLOCK, |block| Ok(StoredRun::Block(block)));
        }
        let listings = self.of_runs(part, runs, keys::LISTING, |cell| Listing::from_cell(&cell))?;
        let runs = lines::read(&self.cluster.pool, &self.table(part).name, part, runs, listings)?;
        let is_damaged = runs.iter().any(|run| matches!(run, StoredRun::Damaged { .. }));
        if is_damaged && self.is_discarded(part)? { Err(Error::Gone) } else { Ok(runs) }
    }

    fn read_blocks(&self, part: &Part, runs: &[u32]) -> Result<Vec<StoredRun>> {
        if part.packing == Packing::Rows {
            let checked = |bytes: Vec<u8>| Ok(block::verify(&bytes).map(|()| StoredRun::Block(bytes))?);
            match self.of_runs(part, runs, keys::BLOCK, checked) {
                // A damaged copy costs only time.
                Err(Error::Corrupt(_)) => {}
                read => return read,
            }
        }
        self.read(part, runs)
    }

    fn keeps(&self, part: &Part, retain: Span) -> bool {
        Class::of(part.retain).0.is_none_or(|kept| kept >= retain)
    }

    fn verify_lookups(&self, part: &Part) -> Result<()> {
        self.probe(part, &Vec::from_iter(0..part.runs), &[])?;
        let buckets = 0..if part.finished { cells::bucket_count(part) } else { 0 };
        let rows = Vec::from_iter(buckets.map(|bucket| keys::index_bucket(part, bucket)));
        let verify = |cell: Vec<u8>| cells::decode_lookup::<Bucket>(part, &cell).map(drop);
        self.of_rows(part, &rows, keys::INDEX, SMALL_ROWS_MAX, verify).map(drop)
    }

    /// HBase verifies its own files.
    fn verify_tables(&self) -> Result<()> {
        Ok(())
    }

    fn is_local(&self) -> bool {
        false
    }

    fn back_up(&self, _: &Path) -> Result<Vec<String>> {
        Ok(Vec::new())
    }
}
