//! What a commit adds to a segment file, and the rows that point into it.

use std::borrow::Cow;

use rusqlite::{Transaction, params};

use super::footer::{Footer, Place};
use super::segment::{self, Segment};
use super::{index, pages};
use crate::{Commit, Descriptor, Part};

/// What `events.db` is to say of a segment.
pub struct Rows<'a> {
    pub summary: Part,
    /// Up to the footer.
    pub length: u64,
    pub index_offset: Option<u64>,
    pub runs: Vec<RunRow<'a>>,
    pub publish: bool,
}

pub struct RunRow<'a> {
    pub descriptor: &'a Descriptor,
    /// `None` for the open run, whose block is in the row.
    pub offset: Option<u64>,
    pub block_len: usize,
    pub filter_len: usize,
    pub open_block: Option<Cow<'a, [u8]>>,
}

impl<'a> Rows<'a> {
    /// The rows, and what goes after the segment's present end. It leaves out what the segment has already. `earlier`
    /// are the runs that it has, which only a finished part needs.
    pub fn of_commit(
        part: &Part,
        commit: Commit<'a>,
        before: Segment,
        earlier: Vec<Place>,
    ) -> (Rows<'a>, Vec<u8>) {
        let mut bytes = Vec::new();
        // Gives where the piece starts, and its stored length.
        let mut append = |piece: &[u8], is_lookup: bool| {
            if before.length == 0 && bytes.is_empty() {
                bytes.extend_from_slice(segment::magic(part));
            }
            let start = bytes.len();
            let offset = before.length + bytes.len() as u64;
            match is_lookup && part.has_checksums {
                true => bytes.extend(pages::encode(piece, offset)),
                false => bytes.extend_from_slice(piece),
            }
            (offset, bytes.len() - start)
        };
        let mut runs = Vec::new();
        for new in commit.runs.iter().filter(|new| new.descriptor.number >= before.runs_closed) {
            let descriptor = &new.descriptor;
            let block = new.block();
            let block_len = block.len();
            runs.push(if descriptor.number < part.runs_closed {
                let (offset, _) = append(&block, false);
                let filters = new.filters();
                let second = if segment::has_second_filter(part, descriptor.digest.count) {
                    &filters.second[..]
                } else {
                    &[]
                };
                let (_, filter_len) = append(&[&filters.first, second].concat(), true);
                RunRow { descriptor, offset: Some(offset), block_len, filter_len, open_block: None }
            } else {
                RunRow { descriptor, offset: None, block_len, filter_len: 0, open_block: Some(block) }
            });
        }
        let index_offset = before
            .index_offset
            .or_else(|| commit.index.map(|index| append(&index::encode(index, part.runs), true).0));
        let length = before.length + bytes.len() as u64;
        let open_bytes =
            runs.last().and_then(|run| run.open_block.as_ref()).map_or(0, |block| block.len() as u64);
        let mut summary = Part { stored_bytes: length, open_bytes, ..part.clone() };
        if let Some(index_offset) = index_offset.filter(|_| part.finished) {
            let added =
                runs.iter().filter_map(|&RunRow { descriptor, offset, block_len, filter_len, .. }| {
                    Some(Place { descriptor: descriptor.to_bytes(), offset: offset?, block_len, filter_len })
                });
            let runs = earlier.into_iter().chain(added).collect();
            bytes.extend(Footer { summary: summary.to_bytes(), index_offset, runs }.to_bytes());
            summary.stored_bytes = before.length + bytes.len() as u64;
        }
        (Rows { summary, length, index_offset, runs, publish: commit.publish }, bytes)
    }

    pub fn write(&self, sql: &Transaction) -> rusqlite::Result<()> {
        let Part { lane, number, edition, digest, finished, runs_closed, .. } = &self.summary;
        let id: i64 = sql
            .prepare_cached(
                "INSERT INTO segments VALUES (NULL, ?1, ?2, ?3, ?4) ON CONFLICT (name)
                 DO UPDATE SET length = ?2, runs_closed = max(runs_closed, ?3), index_offset = ?4 RETURNING id",
            )?
            .query_row(params![segment::name(&self.summary), self.length, runs_closed, self.index_offset], |row| {
                row.get(0)
            })?;
        let mut put_run = sql.prepare_cached(
            "REPLACE INTO runs SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10
             WHERE NOT EXISTS (SELECT 1 FROM runs WHERE segment = ?1 AND number = ?2 AND count > ?3 AND ?6 IS NULL)",
        )?;
        for RunRow { descriptor, offset, block_len, filter_len, open_block } in &self.runs {
            let Descriptor { number, digest } = descriptor;
            let first = digest.first;
            let bytes = descriptor.to_bytes();
            put_run.execute(params![
                id,
                number,
                digest.count,
                first.millis,
                first.index,
                offset,
                block_len,
                filter_len,
                bytes,
                open_block
            ])?;
        }
        if self.publish {
            let summary = self.summary.to_bytes();
            sql.prepare_cached(
                "INSERT INTO parts VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) ON CONFLICT
                 DO UPDATE SET generation = ?4, count = ?5, summary = ?6, segment = ?7
                 WHERE (generation, count) < (?4, ?5) OR ((generation, count) = (?4, ?5) AND (?8 OR ?9 IS NULL))",
            )?
            .execute(params![
                lane.log.0, lane.master.0, number, edition, digest.count, summary, id, finished, self.index_offset
            ])?;
        }
        Ok(())
    }
}
