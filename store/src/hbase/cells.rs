//! What logweir's own cells hold. Each is a version byte and then `postcard`; a listing is compressed too.
//! In a part that has checksums, a filter or a slice of the index ends with the XXH3 of all before, little-endian.
//! Older readers do not look that far.

use logweir_model::{Flags, LogId, Source, Stamp};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::keys;
use crate::{Error, FieldIndex, NewRun, Part, Result};

const VERSION: u8 = 1;
const LISTING_BYTES_MAX: usize = 16 << 20;
const EVENTS_PER_BUCKET: u64 = 1024;

pub fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_extend(value, vec![VERSION]).expect("a cell serialises")
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::Corrupt(format!("a cell in HBase cannot be read: {cause}"))
}

pub fn decode<T: DeserializeOwned>(cell: &[u8]) -> Result<T> {
    match cell.split_first() {
        Some((&VERSION, rest)) => postcard::from_bytes(rest).map_err(damaged),
        Some((version, _)) => Err(Error::Incompatible(format!(
            "a cell in HBase has format version {version}, this build reads up to {VERSION}; upgrade logweir"
        ))),
        None => Err(damaged("it is empty")),
    }
}

/// A filter, or a slice of the index.
pub fn encode_lookup(part: &Part, value: &impl Serialize) -> Vec<u8> {
    let mut cell = encode(value);
    if part.has_checksums {
        cell.extend(xxh3_64(&cell).to_le_bytes());
    }
    cell
}

pub fn decode_lookup<T: DeserializeOwned>(part: &Part, cell: &[u8]) -> Result<T> {
    let is_sound = || cell.split_last_chunk().is_some_and(|(body, sum)| xxh3_64(body).to_le_bytes() == *sum);
    match !part.has_checksums || is_sound() {
        true => decode(cell),
        false => Err(damaged("a filter or an index fails its checksum")),
    }
}

/// A record of the catalog.
#[derive(Serialize, Deserialize)]
pub struct Record {
    /// Random, so that no two writes leave the same cell.
    pub mark: u64,
    /// `None` once deleted, since compare-and-put cannot delete.
    pub value: Option<Vec<u8>>,
}

/// A run's filter with its seed. The open run has `None` in place of this.
#[derive(Serialize, Deserialize)]
pub struct Filter {
    pub seed: Stamp,
    pub bits: Vec<u8>,
}

/// All of a run but its text: enough to name the row of each line.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Listing {
    pub sources: Vec<Source>,
    keys: Vec<String>,
    pub lines: Vec<Line>,
}

/// In a cell, `stamp` and `time_us` are differences from the line before.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Line {
    pub source: u16,
    key: u16,
    pub flags: Flags,
    pub stamp: Stamp,
    pub time_us: i64,
    pub bytes: u32,
}

impl Listing {
    pub fn of(new: &NewRun) -> Listing {
        let line = |(index, event): (usize, &logweir_model::Event)| Line {
            source: event.source,
            key: new.key_of[index],
            flags: event.flags,
            stamp: event.stamp,
            time_us: event.time_us,
            bytes: new.run.bytes(index).len() as u32,
        };
        let lines = new.run.events.iter().enumerate().map(line).collect();
        Listing { sources: new.run.sources.clone(), keys: new.keys.clone(), lines }
    }

    /// The row of each line.
    pub fn rows(&self, log: LogId) -> impl Iterator<Item = String> {
        let mut prefixes = std::collections::HashMap::new();
        self.lines.iter().map(move |line| {
            let prefix = prefixes.entry((line.source, line.key)).or_insert_with(|| {
                let origin = &self.sources[usize::from(line.source)].origin;
                keys::line_prefix(log, origin, &self.keys[usize::from(line.key)])
            });
            keys::line(prefix, line.stamp)
        })
    }

    pub fn into_cell(mut self) -> Vec<u8> {
        let mut before = Line::default();
        for line in &mut self.lines {
            let Line { stamp, time_us, .. } = std::mem::replace(&mut before, *line);
            line.time_us = line.time_us.wrapping_sub(time_us);
            line.stamp.millis = line.stamp.millis.wrapping_sub(stamp.millis);
            line.stamp.index = line.stamp.index.wrapping_sub(stamp.index);
        }
        let plain = postcard::to_stdvec(&self).expect("a listing serialises");
        encode(&zstd::bulk::compress(&plain, 1).expect("compressing into memory succeeds"))
    }

    pub fn from_cell(cell: &[u8]) -> Result<Listing> {
        let plain = zstd::bulk::decompress(&decode::<Vec<u8>>(cell)?, LISTING_BYTES_MAX).map_err(damaged)?;
        let mut listing: Listing = postcard::from_bytes(&plain).map_err(damaged)?;
        let mut before = Line::default();
        for line in &mut listing.lines {
            if usize::from(line.source) >= listing.sources.len()
                || usize::from(line.key) >= listing.keys.len()
            {
                return Err(damaged("a line has no stream or key"));
            }
            line.time_us = line.time_us.wrapping_add(before.time_us);
            line.stamp.millis = line.stamp.millis.wrapping_add(before.stamp.millis);
            line.stamp.index = line.stamp.index.wrapping_add(before.stamp.index);
            before = *line;
        }
        Ok(listing)
    }
}

/// One row of a field index: the low 28 bits of each term, with its runs as differences.
pub type Bucket = Vec<(u32, Vec<u32>)>;

/// How many rows a part's index has. It follows from the summary, so a lookup is a single get.
pub fn bucket_count(part: &Part) -> u32 {
    if part.indexed.is_empty() { 1 } else { part.digest.count.div_ceil(EVENTS_PER_BUCKET).max(1) as u32 }
}

pub fn bucket_of(part: &Part, term: u64) -> u32 {
    (term >> 32) as u32 % bucket_count(part)
}

fn short(term: u64) -> u32 {
    term as u32 & 0x0fff_ffff
}

pub fn buckets(part: &Part, index: &FieldIndex) -> Vec<Bucket> {
    let mut buckets = vec![Bucket::new(); bucket_count(part) as usize];
    for pairs in index.0.chunk_by(|a, b| a.0 == b.0) {
        let mut before = 0;
        let runs = pairs.iter().map(|&(_, run)| run - std::mem::replace(&mut before, run)).collect();
        buckets[bucket_of(part, pairs[0].0) as usize].push((short(pairs[0].0), runs));
    }
    buckets
}

pub fn runs_in(bucket: &Bucket, term: u64) -> Vec<u32> {
    let mut runs = Vec::new();
    for (_, steps) in bucket.iter().filter(|entry| entry.0 == short(term)) {
        runs.extend(steps.iter().scan(0u32, |run, step| {
            *run = run.wrapping_add(*step);
            Some(*run)
        }));
    }
    runs.sort_unstable();
    runs.dedup();
    runs
}
