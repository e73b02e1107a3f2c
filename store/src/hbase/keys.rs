//! Row keys, columns and cell timestamps. `docs/hbase.md` shows them all.
//!
//! Keys are printable and their numbers have a fixed width, so they sort as the numbers do. Each starts with
//! a salt of two hex digits, which spreads rows over regions. Timestamps are chosen so that a put which is
//! applied late loses to everything written since.

use std::fmt::Write;

use logweir_model::{Lane, LogId, Origin, Run, Stamp};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::Part;

pub const RECORD: &str = "c:v";
pub const SUMMARY: &str = "p:s";
/// Beside a summary: the part is being discarded, so its missing rows are no damage.
pub const DISCARDING: &str = "p:x";
/// The family of a log's row of lanes, which has a column for each master.
pub const LANES: &str = "p";
pub const DESCRIPTOR: &str = "r:d";
pub const LISTING: &str = "r:l";
pub const BLOCK: &str = "b:b";
pub const FILTER: &str = "f:w";
pub const INDEX: &str = "f:i";

const AGENT_BYTES_MAX: usize = 24;
const KEY_BYTES_MAX: usize = 32;
/// `MILLIS_INDEX`
const STAMP_BYTES: usize = 13 + 1 + 10;
const MILLIS_MAX: u64 = 9_999_999_999_999;

/// Appends `text` with all but letters, digits, `.` and `-` as `%XX`, and stops before `bytes_max`.
fn push_escaped(key: &mut String, text: &str, bytes_max: usize) {
    let end = key.len() + bytes_max;
    for byte in text.bytes() {
        let plain = byte.is_ascii_alphanumeric() || b".-".contains(&byte);
        match (plain, end - key.len()) {
            (true, 1..) => key.push(byte.into()),
            (false, 3..) => write!(key, "%{byte:02X}").expect("a string takes text"),
            _ => break,
        }
    }
}

/// `SALT_STREAM_KEY_`, where STREAM is the agent's name and a hash of log, agent and path.
pub fn line_prefix(log: LogId, origin: &Origin, key: &str) -> String {
    let agent = xxh3_64_with_seed(origin.agent.as_bytes(), log.0.into());
    let hash = xxh3_64_with_seed(origin.path.as_bytes(), agent);
    let mut prefix = format!("{:02x}_", hash >> 56);
    push_escaped(&mut prefix, &origin.agent, AGENT_BYTES_MAX);
    write!(prefix, ".{:012x}_", hash & 0xffff_ffff_ffff).expect("a string takes text");
    push_escaped(&mut prefix, key, KEY_BYTES_MAX);
    prefix + "_"
}

pub fn line(prefix: &str, stamp: Stamp) -> String {
    let mut key = String::with_capacity(prefix.len() + STAMP_BYTES);
    write!(key, "{prefix}{:013}_{:010}", stamp.millis, stamp.index).expect("a string takes text");
    key
}

pub fn prefix_of_line(row: &str) -> &str {
    &row[..row.len() - STAMP_BYTES]
}

/// Masters and editions share a stream's rows, and never a cell.
pub fn line_column(part: &Part) -> String {
    format!("l:{}.{}", part.lane.master, part.edition)
}

fn salted(rest: String) -> String {
    format!("{:02x}_{rest}", xxh3_64(rest.as_bytes()) >> 56)
}

/// `SALT~`: these rows sort after all lines of their salt.
fn of_part(part: &Part, kind: char, number: u32) -> String {
    let rest = format!("{}_{:013}_{}_{kind}{number:07}", part.lane, part.number, part.edition);
    salted(rest).replacen('_', "~", 1)
}

pub fn run(part: &Part, number: u32) -> String {
    of_part(part, 'r', number)
}

pub fn index_bucket(part: &Part, bucket: u32) -> String {
    of_part(part, 'i', bucket)
}

pub fn log_of_run(key: &[u8]) -> Option<LogId> {
    u32::from_str_radix(str::from_utf8(key.get(3..11)?).ok()?, 16).ok().map(LogId)
}

pub fn lanes(log: LogId) -> String {
    salted(log.to_string())
}

/// Sorts after the summaries of lower numbers, and before that of `number`.
pub fn summary_bound(lane: Lane, number: u64) -> String {
    format!("{}_{}_{:013}", lanes(lane.log), lane.master, number.min(MILLIS_MAX))
}

pub fn summary(part: &Part) -> String {
    summary_bound(part.lane, part.number) + "."
}

/// HBase has no empty row key.
pub fn record(key: &str) -> String {
    format!("/{key}")
}

/// For the open run, which a longer version replaces. It counts from the latest moment at which an event of
/// the part can arrive, so a TTL takes the whole part at once and no event early.
pub fn open_timestamp(part: &Part, events: usize) -> i64 {
    // Large runs beat all small ones, which a server may have begun the part with before it was upgraded.
    let floor = if part.packing.has_large_runs() { Run::EVENTS_MAX + 1 } else { 0 };
    (part.number + Part::SPAN_MS_MAX + (floor + events) as u64) as i64
}

/// For what never changes: lines, closed runs and the index. It beats every open run.
pub fn closed_timestamp(part: &Part) -> i64 {
    open_timestamp(part, part.packing.events_max() + 1)
}

/// Summaries have no TTL, so their timestamp is free to count progress.
pub fn summary_timestamp(part: &Part) -> i64 {
    let stage = u64::from(part.runs == part.runs_closed) + u64::from(part.finished);
    edition_timestamp(part, part.digest.count.min((1 << 29) - 2) << 2 | stage)
}

/// A delete with this timestamp hides every summary up to the part's edition, and no later one.
pub fn summary_timestamp_max(part: &Part) -> i64 {
    // Not the very last: to HBase, the largest timestamp means "now".
    edition_timestamp(part, (1 << 31) - 2)
}

fn edition_timestamp(part: &Part, progress: u64) -> i64 {
    (u64::from(part.edition) << 31 | progress) as i64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_escaped_and_capped() {
        let check = |key: &str, expected: &str| {
            let prefix = line_prefix(LogId(1), &Origin::default(), key);
            assert_eq!(prefix.split('_').collect::<Vec<_>>()[2..], [expected, ""]);
        };
        check("200", "200");
        check("a_b'\n%", "a%5Fb%27%0A%25");
        check("é", "%C3%A9");
        check(&"x".repeat(99), &"x".repeat(32));
        check(&"_".repeat(99), &"%5F".repeat(10));
    }
}
