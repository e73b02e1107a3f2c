//! The plainest way to put a row per line, which benchmarks measure logweir against.

use std::collections::BTreeMap;
use std::time::Instant;

use hbase_thrift::hbase::BatchMutation;
use logweir_model::units::Span;
use logweir_model::{LogId, Origin, Stamp, now_ms};

use super::pool::Pool;
use super::rows::{Change, in_parallel};
use super::tables::{CheckedPool, Class, Table};
use super::{Address, keys};
use crate::Result;

const CONNECTIONS: usize = 2;
const BATCH_ROWS: usize = 1000;
const STREAMS: usize = 64;
/// The rows are dated so that the table's TTL takes them this much later.
const LIFE_MS: u64 = 3_600_000;

/// Lines a second of a bare loop that puts `count` rows, taking `lines` in turn, into the table of `retain`:
/// two connections, 1000 rows a request, 64 streams, with the write-ahead log on. `lines` is not empty.
pub fn bare_put_rate(address: &Address, retain: Span, lines: &[&[u8]], count: usize) -> Result<f64> {
    let cluster = CheckedPool::new(Pool::new(address));
    let table = Table::events(&address.prefix, Class::of(retain));
    let millis = now_ms();
    let timestamp = (millis + LIFE_MS).saturating_sub(table.ttl_seconds as u64 * 1000) as i64;
    let origin = |stream: usize| Origin { agent: "yardstick".into(), path: stream.to_string() };
    let prefixes: Vec<_> =
        (0..STREAMS).map(|stream| keys::line_prefix(LogId(0), &origin(stream), "200")).collect();
    let row = |number: usize| {
        let key = keys::line(&prefixes[number % STREAMS], Stamp { millis, index: number as u32 });
        let put = Change::put(key, "l:00000000.0", lines[number % lines.len()]);
        BatchMutation { mutations: Some(vec![put.mutation()]), row: Some(put.row.into()) }
    };
    cluster.with(&table, |table| {
        let started = Instant::now();
        in_parallel(&Vec::from_iter(0..CONNECTIONS), |connection| {
            for first in (connection * BATCH_ROWS..count).step_by(CONNECTIONS * BATCH_ROWS) {
                let rows = || (first..count.min(first + BATCH_ROWS)).map(row).collect();
                cluster
                    .pool
                    .ask(table, |api| api.mutate_rows_ts(table.into(), rows(), timestamp, BTreeMap::new()))?;
            }
            Ok(())
        })?;
        Ok(count as f64 / started.elapsed().as_secs_f64())
    })
}
