//! Looking the tables over, for `logweir hbase check`. It changes nothing.

use std::collections::BTreeSet;
use std::fmt;

use logweir_model::units::Span;
use serde::Serialize;

use super::cells::Listing;
use super::pool::Pool;
use super::rows::Scan;
use super::tables::{CheckedPool, Class, Table};
use super::{Address, keys};
use crate::Result;

/// The gateway cannot tell a region's size, so rows are counted in a sample. Runs are salted, which makes
/// the first of them a fair one.
const SAMPLE_RUNS: usize = 1000;
const SKEW_MAX: f64 = 1.5;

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

impl fmt::Display for TableReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let count = |count, noun| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
        write!(f, "{}: {} on {}", self.table, count(self.regions, "region"), count(self.servers, "server"))?;
        if let Some(skew) = self.skew {
            let rows: u64 = self.sampled_rows.iter().sum();
            write!(f, ", skew {skew:.2} (the fullest region over the mean, in {rows} sampled rows)")?;
        }
        self.problems.iter().try_for_each(|problem| write!(f, "\n  problem: {problem}"))?;
        self.warnings.iter().try_for_each(|warning| write!(f, "\n  warning: {warning}"))
    }
}

/// How many sampled lines fall into each of the regions that start at these sorted keys.
fn sample(pool: &Pool, table: &str, starts: &[Vec<u8>]) -> Result<Vec<u64>> {
    let mut counts = vec![0; starts.len()];
    let scan =
        Scan { from: vec![], to: vec![], reversed: false, column: "r", limit: SAMPLE_RUNS, page_rows: 250 };
    for mut run in pool.scan(table, scan)? {
        let Some((log, listing)) = keys::log_of_run(&run.key).zip(run.take(keys::LISTING)) else { continue };
        for row in Listing::from_cell(&listing)?.rows(log) {
            counts[starts.partition_point(|start| start.as_slice() <= row.as_bytes()).saturating_sub(1)] += 1;
        }
    }
    Ok(counts)
}

fn inspect(cluster: &CheckedPool, table: &Table) -> Result<TableReport> {
    let pool = &cluster.pool;
    let name = table.name.as_str();
    let (problems, warnings) = table.compare(&cluster.families(name)?);
    let mut report = TableReport { table: name.into(), problems, warnings, ..TableReport::default() };
    if !pool.ask(name, |api| api.is_table_enabled(name.into()))? {
        report.problems.push(format!("it is disabled; in HBase's shell, run: enable '{name}'"));
        return Ok(report);
    }
    let regions = pool.ask(name, |api| api.get_table_regions(name.into()))?;
    let starts: BTreeSet<_> =
        regions.iter().map(|region| region.start_key.clone().unwrap_or_default()).collect();
    report.regions = starts.len();
    report.servers =
        regions.iter().map(|region| (&region.server_name, region.port)).collect::<BTreeSet<_>>().len();
    if !table.bulky || starts.is_empty() || !report.problems.is_empty() {
        return Ok(report);
    }
    if starts.len() == 1 {
        report.warnings.push(format!(
            "it is not split, so one server takes all its writes; in HBase's shell, run split '{name}', '80' and \
             so on, or create it anew from `logweir hbase schema`"
        ));
    }
    report.sampled_rows = sample(pool, name, &Vec::from_iter(starts))?;
    let mean = report.sampled_rows.iter().sum::<u64>() as f64 / report.regions as f64;
    report.skew = report.sampled_rows.iter().max().filter(|_| mean > 0.0).map(|most| *most as f64 / mean);
    if report.skew > Some(SKEW_MAX) {
        report.warnings.push(
            "a few streams have most of the lines, and a stream lies in one region; if its server cannot keep \
             up, give the busiest logs --layout blocks"
                .into(),
        );
    }
    Ok(report)
}

/// Looks at every table of the prefix, and at those that these retentions need (none: the default).
pub fn check(address: &Address, retains: &[Span]) -> Result<Vec<TableReport>> {
    let cluster = CheckedPool::new(Pool::new(address));
    let prefix = &address.prefix;
    let needed = Table::needed(prefix, retains);
    let others =
        Class::all().map(|class| Table::events(prefix, class)).filter(|table| !needed.contains(table));
    let mut reports = Vec::new();
    for table in needed.iter().cloned().chain(others) {
        if cluster.exists(&table.name)? {
            reports.push(inspect(&cluster, &table)?);
        } else if needed.contains(&table) {
            let problem =
                "it is missing; feed the commands of `logweir hbase schema` to HBase's shell".into();
            reports.push(TableReport {
                table: table.name,
                problems: vec![problem],
                ..TableReport::default()
            });
        }
    }
    Ok(reports)
}
