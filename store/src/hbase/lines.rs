//! Reading runs of the layout `lines` back from their rows.
//!
//! A scan gives rows about five times as fast as a multi-get, but takes three requests and covers one stream
//! and key. So long stretches of one stream and key are scanned, and the other lines are fetched by name.

use std::collections::BTreeMap;

use logweir_model::{Event, Run};

use super::cells::Listing;
use super::keys;
use super::pool::Pool;
use super::rows::{Scan, in_parallel};
use crate::{Part, Result, StoredRun};

const SCAN_ROWS_MIN: usize = 200;
const SCAN_ROWS_MAX: usize = 4000;
const GET_ROWS_MAX: usize = 1000;
const REQUEST_BYTES_MAX: usize = 4 << 20;

/// The lines of one request, in key order if it is a scan.
#[derive(Default)]
struct Request {
    scan: bool,
    rows: Vec<String>,
    /// For each row, its line's place among all the lines being read.
    places: Vec<usize>,
    bytes: usize,
}

struct Wanted {
    row: String,
    place: usize,
    bytes: usize,
}

fn cut(lines: Vec<Wanted>, scan: bool, requests: &mut Vec<Request>) {
    let rows_max = if scan { SCAN_ROWS_MAX } else { GET_ROWS_MAX };
    let mut request = Request { scan, ..Request::default() };
    for line in lines {
        request.rows.push(line.row);
        request.places.push(line.place);
        request.bytes += line.bytes;
        if request.rows.len() == rows_max || request.bytes >= REQUEST_BYTES_MAX {
            requests.push(std::mem::replace(&mut request, Request { scan, ..Request::default() }));
        }
    }
    requests.extend((!request.rows.is_empty()).then_some(request));
}

fn plan(part: &Part, runs: &[u32], listings: &[Listing]) -> Vec<Request> {
    // By stretch of consecutive runs too, since a scan would also bring the lines of the runs between.
    let mut groups: BTreeMap<usize, BTreeMap<String, Vec<Wanted>>> = BTreeMap::new();
    let mut places = 0..;
    for (at, listing) in listings.iter().enumerate() {
        let stretch = groups.entry(runs[at] as usize - at).or_default();
        for ((row, line), place) in listing.rows(part.lane.log).zip(&listing.lines).zip(&mut places) {
            let group = stretch.entry(keys::prefix_of_line(&row).into()).or_default();
            group.push(Wanted { row, place, bytes: line.bytes as usize });
        }
    }
    let mut requests = Vec::new();
    let mut scattered = Vec::new();
    for group in groups.into_values().flat_map(BTreeMap::into_values) {
        if group.len() >= SCAN_ROWS_MIN { cut(group, true, &mut requests) } else { scattered.extend(group) }
    }
    cut(scattered, false, &mut requests);
    requests
}

/// A row that is missing has no text.
fn fetch(pool: &Pool, table: &str, column: &str, request: &Request) -> Result<Vec<Vec<u8>>> {
    let rows = &request.rows;
    if request.scan {
        let from = rows[0].clone().into();
        let to = format!("{}!", rows[rows.len() - 1]).into();
        let scan = Scan { from, to, reversed: false, column, limit: rows.len(), page_rows: rows.len() };
        let found = pool.scan(table, scan)?;
        // If the range holds other rows than these, asking by name settles it.
        if found.iter().map(|row| row.key.as_slice()).eq(rows.iter().map(String::as_bytes)) {
            return Ok(found.into_iter().map(|mut row| row.take(column).unwrap_or_default()).collect());
        }
    }
    pool.get(table, rows, column, GET_ROWS_MAX, |text| Ok(text.unwrap_or_default()))
}

/// The runs whose numbers and listings these are.
pub fn read(
    pool: &Pool,
    table: &str,
    part: &Part,
    runs: &[u32],
    listings: Vec<Listing>,
) -> Result<Vec<StoredRun>> {
    let requests = plan(part, runs, &listings);
    let column = keys::line_column(part);
    let replies = in_parallel(&requests, |request| fetch(pool, table, &column, request))?;
    let mut texts = vec![Vec::new(); listings.iter().map(|listing| listing.lines.len()).sum()];
    for (request, reply) in requests.iter().zip(replies) {
        request.places.iter().zip(reply).for_each(|(place, text)| texts[*place] = text);
    }
    let mut texts = texts.into_iter();
    let assemble = |listing: Listing| {
        let mut run = Run { sources: listing.sources, ..Run::default() };
        let mut is_whole = true;
        for (line, text) in listing.lines.iter().zip(&mut texts) {
            let is_intact = text.len() == line.bytes as usize;
            is_whole &= is_intact;
            let source = line.source;
            let flags = line.flags;
            let stamp = line.stamp;
            let time_us = line.time_us;
            run.push(if is_intact { &text } else { &[] }, Event { end: 0, source, flags, stamp, time_us });
        }
        match is_whole {
            true => StoredRun::Plain(run),
            false => StoredRun::Damaged {
                cause: format!("a row of {table} is missing or changed"),
                rest: Some(run),
            },
        }
    };
    Ok(listings.into_iter().map(assemble).collect())
}
