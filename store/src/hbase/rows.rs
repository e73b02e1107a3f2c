//! Writing, getting and scanning any number of rows, in bounded requests of which several are in flight.

use std::borrow::Cow;
use std::collections::BTreeMap;

use hbase_thrift::hbase::{BatchMutation, Mutation, TCell, TRowResult, TScan};

use super::failure::Failure;
use super::pool::Pool;
use crate::Result;

/// For each call to the store.
const IN_FLIGHT_MAX: usize = 4;
/// Well below the 2 MiB that the framed transport takes.
const BATCH_BYTES_MAX: usize = 1 << 20;
/// What Thrift adds to each cell, at most.
const CELL_OVERHEAD_BYTES: usize = 48;
/// HBase warns about requests of more than 5000 rows.
const BATCH_ROWS_MAX: usize = 4000;

/// A put, or with no value a delete of a column or a family.
pub struct Change<'a> {
    pub row: String,
    pub column: &'a str,
    pub value: Option<Cow<'a, [u8]>>,
}

impl<'a> Change<'a> {
    pub fn put(row: String, column: &'a str, value: impl Into<Cow<'a, [u8]>>) -> Change<'a> {
        Change { row, column, value: Some(value.into()) }
    }

    pub fn delete(row: String, column: &'a str) -> Change<'a> {
        Change { row, column, value: None }
    }

    fn bytes(&self) -> usize {
        CELL_OVERHEAD_BYTES + self.row.len() + self.column.len() + self.value.as_ref().map_or(0, |v| v.len())
    }

    pub fn mutation(&self) -> Mutation {
        Mutation {
            is_delete: Some(self.value.is_none()),
            column: Some(self.column.into()),
            value: Some(self.value.as_deref().unwrap_or_default().to_vec()),
            write_to_w_a_l: Some(true),
        }
    }
}

pub struct Row {
    pub key: Vec<u8>,
    cells: BTreeMap<Vec<u8>, TCell>,
}

impl From<TRowResult> for Row {
    fn from(row: TRowResult) -> Row {
        Row { key: row.row.unwrap_or_default(), cells: row.columns.unwrap_or_default() }
    }
}

impl Row {
    pub fn take(&mut self, column: &str) -> Option<Vec<u8>> {
        self.cells.remove(column.as_bytes())?.value
    }

    pub fn columns(&self) -> impl Iterator<Item = &[u8]> {
        self.cells.keys().map(Vec::as_slice)
    }
}

pub struct Scan<'a> {
    /// Included. In a reversed scan it is the higher key.
    pub from: Vec<u8>,
    /// Not included. Empty means the table's end.
    pub to: Vec<u8>,
    pub reversed: bool,
    /// A column, or a whole family.
    pub column: &'a str,
    pub limit: usize,
    pub page_rows: usize,
}

/// Maps `items` on a few threads, and stops at the first error.
pub fn in_parallel<I: Sync, T: Send>(items: &[I], work: impl Fn(&I) -> Result<T> + Sync) -> Result<Vec<T>> {
    crate::in_parallel(IN_FLIGHT_MAX, items, work)
}

/// Cuts sorted changes into requests. A row's changes stay together, so that they are applied together.
fn batches<'a, 'b>(changes: &'a [Change<'b>]) -> Vec<&'a [Change<'b>]> {
    let mut batches = Vec::new();
    let mut start = 0;
    let mut end = 0;
    let mut bytes = 0;
    let mut rows = 0;
    for row in changes.chunk_by(|a, b| a.row == b.row) {
        let row_bytes: usize = row.iter().map(Change::bytes).sum();
        if rows == BATCH_ROWS_MAX || (rows > 0 && bytes + row_bytes > BATCH_BYTES_MAX) {
            batches.push(&changes[start..end]);
            start = end;
            bytes = 0;
            rows = 0;
        }
        end += row.len();
        bytes += row_bytes;
        rows += 1;
    }
    batches.extend((rows > 0).then(|| &changes[start..]));
    batches
}

impl Pool {
    /// Applies the changes in no particular order. After an error, any of them may be applied, now or later.
    pub fn write(&self, table: &str, timestamp: i64, mut changes: Vec<Change>) -> Result<()> {
        // In key order a request touches few regions, and each of those syncs its log once.
        changes.sort_by(|a, b| a.row.cmp(&b.row));
        let write = |batch: &&[Change]| {
            let row = |row: &[Change]| BatchMutation {
                row: Some(row[0].row.clone().into()),
                mutations: Some(row.iter().map(Change::mutation).collect()),
            };
            let rows = || batch.chunk_by(|a, b| a.row == b.row).map(row).collect();
            Ok(self.ask(table, |api| api.mutate_rows_ts(table.into(), rows(), timestamp, BTreeMap::new()))?)
        };
        in_parallel(&batches(&changes), write).map(drop)
    }

    /// Those of the rows that have the column or family, in the order asked for.
    pub fn get_rows(&self, table: &str, keys: &[String], column: &str) -> Result<Vec<Row>> {
        let reply = self.ask(table, |api| {
            let keys = keys.iter().map(|key| key.clone().into()).collect();
            api.get_rows_with_columns(table.into(), keys, vec![column.into()], BTreeMap::new())
        });
        match reply {
            Err(Failure::TooLarge) if keys.len() > 1 => {
                let (front, back) = keys.split_at(keys.len() / 2);
                let mut rows = self.get_rows(table, front, column)?;
                rows.extend(self.get_rows(table, back, column)?);
                Ok(rows)
            }
            reply => Ok(reply?.into_iter().map(Row::from).collect()),
        }
    }

    /// One column of each row, asked for `batch_rows` at a time, and passed through `keep` as it comes.
    pub fn get<T: Send>(
        &self,
        table: &str,
        keys: &[String],
        column: &str,
        batch_rows: usize,
        keep: impl Fn(Option<Vec<u8>>) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let get = |keys: &&[String]| -> Result<Vec<T>> {
            let mut rows = self.get_rows(table, keys, column)?.into_iter().peekable();
            let value = |key: &String| rows.next_if(|row| row.key == key.as_bytes())?.take(column);
            keys.iter().map(value).map(&keep).collect()
        };
        let batches: Vec<_> = keys.chunks(batch_rows).collect();
        Ok(in_parallel(&batches, get)?.into_iter().flatten().collect())
    }

    pub fn get_one(&self, table: &str, key: String, column: &str) -> Result<Option<Vec<u8>>> {
        Ok(self.get(table, &[key], column, 1, Ok)?.pop().flatten())
    }

    /// Each page has a scanner of its own, opened at the last key seen. So a page can be asked for again, of
    /// any gateway, and no scanner waits for its reader.
    pub fn scan(&self, table: &str, scan: Scan) -> Result<Vec<Row>> {
        let mut rows = Vec::<Row>::new();
        let mut page_rows = scan.page_rows;
        while rows.len() < scan.limit {
            let last = rows.last().map(|row| row.key.clone());
            let wanted = page_rows.min(scan.limit - rows.len()) + usize::from(last.is_some());
            let request = TScan {
                start_row: Some(last.clone().unwrap_or_else(|| scan.from.clone())),
                stop_row: Some(scan.to.clone()),
                timestamp: None,
                columns: Some(vec![scan.column.into()]),
                caching: Some(wanted as i32),
                filter_string: None,
                batch_size: None,
                sort_columns: Some(false),
                reversed: Some(scan.reversed),
                cache_blocks: Some(true),
            };
            let page = self.retry(table, |attempt| {
                let scanner = attempt
                    .ask(|api| api.scanner_open_with_scan(table.into(), request.clone(), BTreeMap::new()))?;
                attempt.scanner = Some(scanner);
                attempt.ask(|api| api.scanner_get_list(scanner, wanted as i32))
            });
            match page {
                Err(Failure::TooLarge) if page_rows > 1 => page_rows = page_rows.min(wanted) / 2,
                page => {
                    let page = page?;
                    let ended = page.len() < wanted;
                    rows.extend(page.into_iter().filter(|row| row.row != last).map(Row::from));
                    if ended {
                        break;
                    }
                }
            }
        }
        rows.truncate(scan.limit);
        Ok(rows)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn batches_are_bounded_and_never_split_a_row() {
        let bytes = vec![0; 2 << 20];
        for seed in 0..30 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (value_max, mut row) = (1 << random.u32(1..22), 0);
            let mut change = |_| {
                row += random.u32(..2);
                Change::put(row.to_string(), "c:", &bytes[..random.usize(..value_max)])
            };
            let changes: Vec<_> = (0..seed * 500).map(&mut change).collect();
            let batches = batches(&changes);
            assert_eq!(batches.iter().map(|batch| batch.len()).sum::<usize>(), changes.len(), "seed {seed}");
            for batch in &batches {
                let rows = batch.chunk_by(|a, b| a.row == b.row).count();
                let small = batch.iter().map(Change::bytes).sum::<usize>() <= BATCH_BYTES_MAX;
                assert!(rows == 1 || (small && (1..=BATCH_ROWS_MAX).contains(&rows)), "seed {seed}");
            }
            assert!(
                batches.windows(2).all(|pair| pair[0].last().unwrap().row != pair[1][0].row),
                "seed {seed}"
            );
        }
    }
}
