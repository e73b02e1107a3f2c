//! Counts, sums and percentiles, in groups.
//!
//! A part or a run is counted from its digest where that says enough (`digest`), and otherwise from its events
//! (`scan`). Both add to a [`Table`], which becomes the rows.

mod classes;
mod digest;
mod every;
mod measure;
mod report;
mod rows;
mod scan;
mod table;
pub mod window;

use logweir_api::End;
use logweir_api::reading::StatsRequest;
use logweir_store::Digest;

use crate::budget::Lease;
use crate::language::Query;
use crate::range::TimeRange;
use crate::read::{Gathered, Gatherer, Job, Opened, Plan, Planned, Selection};
use crate::{Result, RowSink};
use report::Report;
use rows::Rows;
use table::Table;

pub fn stats(job: &Job<'_>, request: &StatsRequest, sink: &mut dyn RowSink) -> Result<End> {
    let now_ms = job.scope.now_ms;
    let times = TimeRange::parse(&request.since, &request.until, &request.tz, now_ms)?;
    let earlier = times.earlier(&request.compare, now_ms)?;
    let mut query = Query::parse(&request.q, &job.memory)?;
    let report = Report::new(request, &mut query, &job.memory)?;
    let gather = |report: &Report, times| gather(job, report, Selection::new(query.clone(), times));
    let (table, mut has_gaps, _memory) = gather(&report, times)?;
    let mut warnings = job.slips(&query, times)?;
    warnings.extend(report.lacking_numbers());
    let before = earlier.map(|(times, shift_us)| gather(&report.shifted(shift_us), times)).transpose()?;
    let (before, _memory) = match before.zip(earlier) {
        Some(((table, has_earlier_gaps, memory), (earlier, _))) => {
            has_gaps |= has_earlier_gaps;
            warnings.extend(job.comparison_warning(times, earlier, table.is_empty())?);
            (Some(table), Some(memory))
        }
        None => (None, None),
    };
    let rows = Rows::new(&report, table, before, job, times)?;
    sink.warnings(job.range_warnings(earlier.map_or(times, |(earlier, _)| earlier), has_gaps))?;
    sink.warnings(warnings)?;
    let (more, mixed_case) = rows.each(|row| Ok(sink.row(row)?))?;
    Ok(End { mixed_case, ..job.end(sink, more, None)? })
}

/// With whether lines were lost near the selection, and the table's memory.
fn gather(job: &Job<'_>, report: &Report, selection: Selection) -> Result<(Table, bool, Lease)> {
    let Gathered { sums, has_gaps, memory } = Plan { job, selection: &selection }.gather(report)?;
    let mut tables = sums.into_iter();
    let first = tables.next().unwrap_or_default();
    Ok((tables.try_fold(first, |all, table| all.merge(report, table))?, has_gaps, memory))
}

impl Gatherer for Report {
    type Sum = Table;

    fn add_run(&self, run: &Opened<'_>, table: &mut Table) -> Result<()> {
        scan::count(self, run, table)
    }

    fn bytes(table: &Table) -> usize {
        table.bytes()
    }

    fn check(&self, table: &Table, all_bytes: usize) -> Result<()> {
        table.check(all_bytes)
    }

    fn may_add_digests(&self, plan: Plan<'_>, planned: &Planned) -> bool {
        digest::may_count(plan, planned)
    }

    fn add_digest(&self, plan: Plan<'_>, planned: &Planned, digest: &Digest, table: &mut Table) -> bool {
        digest::count(plan, self, planned, digest, table)
    }
}
