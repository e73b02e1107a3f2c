//! The HBase store, through the Thrift1 gateway.

mod address;

use logweir_model::units::Span;
use logweir_model::{LogId, Origin};
use serde::Serialize;

pub use address::{Address, PREFIX_DEFAULT, Wire};

use crate::{Result, Store};

/// How many regions [`schema`] should be asked for if the user has no wish.
pub const REGIONS_DEFAULT: u8 = 16;

/// Checks the gateway and the tables, and creates those that are missing.
pub fn connect(_address: &Address) -> Result<Store> {
    todo!()
}

/// Touches nothing until the store is used, and then does what [`connect`] does.
pub fn open_lazily(_address: &Address) -> Store {
    todo!()
}

/// The commands for HBase's shell that create the tables for logs with these retentions (none: the default).
pub fn schema(_prefix: &str, _retains: &[Span], _regions: u8) -> String {
    todo!()
}

/// What [`check`] found out about one table. It prints as a few lines of text.
#[derive(Clone, Debug, Default, Serialize)]
pub struct TableReport {
    pub table: String,
    pub regions: usize,
    pub servers: usize,
    /// For each region, its rows among a sample of the lines.
    pub sampled_rows: Vec<u64>,
    /// The fullest region's share of the sample, over the mean.
    pub skew: Option<f64>,
    /// What loses data or stops logweir. Each names its cure.
    pub problems: Vec<String>,
    /// What only costs speed or space.
    pub warnings: Vec<String>,
}

impl std::fmt::Display for TableReport {
    fn fmt(&self, _: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        todo!()
    }
}

/// Looks at every table of the prefix, and at those that these retentions need. It changes nothing.
pub fn check(_address: &Address, _retains: &[Span]) -> Result<Vec<TableReport>> {
    todo!()
}

/// The shell's `scan` for one stream's lines with one key, from an arrival time on.
pub fn scan_command(
    _prefix: &str,
    _log: LogId,
    _retain: Span,
    _origin: &Origin,
    _key: &str,
    _since_ms: u64,
) -> String {
    todo!()
}

/// How many requests this process has sent to HBase.
pub fn round_trips() -> u64 {
    0
}

/// Lines a second of a bare loop that puts `count` rows, taking `lines` in turn, into the table of `retain`.
pub fn bare_put_rate(_address: &Address, _retain: Span, _lines: &[&[u8]], _count: usize) -> Result<f64> {
    todo!()
}
