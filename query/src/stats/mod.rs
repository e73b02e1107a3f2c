//! Counts, sums and percentiles, in groups.
//!
//! A part or a run is counted from its digest where that says enough (`digest`), and otherwise from its events
//! (`scan`). Both add to a [`Table`], which becomes the rows.

mod classes;
mod digest;
mod measure;
mod picked;
mod report;
mod rows;
mod scan;
mod table;

use std::sync::Arc;
use std::time::{Duration, Instant};

use logweir_api::End;
use logweir_api::reading::StatsRequest;
use logweir_store::Form;
use parking_lot::Mutex;

use crate::budget::Lease;
use crate::export::GAPS_NEAR;
use crate::language::Query;
use crate::limits::RESTARTS_MAX;
use crate::range::TimeRange;
use crate::read::{Job, Plan, Planned, Selection};
use crate::{Result, RowSink};
use report::Report;
use table::Table;

/// After this long, a report asks for each part's summary again before it reads the part. A part that is merged keeps its
/// old runs for some seconds more, so a long report need not start again.
const LISTING_FRESH: Duration = Duration::from_secs(1);

pub fn stats(job: &Job<'_>, request: &StatsRequest, sink: &mut dyn RowSink) -> Result<End> {
    let times = TimeRange::parse(&request.since, &request.until, &request.tz, job.scope.now_ms)?;
    let selection = Selection::new(Query::parse(&request.q, &job.memory)?, times);
    let report = Report::new(request)?;
    let mut restarts = 0;
    let mut memory = job.memory.empty_lease();
    let plan = Plan { job, selection: &selection };
    let mut has_gaps = false;
    let table = loop {
        let gathered = plan.all_parts().and_then(|parts| {
            has_gaps = parts.iter().any(|planned| planned.part.digest.gaps > 0);
            gather(plan, parts, &report, &mut memory)
        });
        match gathered {
            Err(error) if error.is_gone() && restarts < RESTARTS_MAX => restarts += 1,
            table => break table?,
        }
    };
    sink.warnings(job.warnings(times))?;
    if has_gaps {
        sink.warning(GAPS_NEAR.into())?;
    }
    let more = rows::each_row(&report, table, |row| Ok(sink.row(row)?))?;
    job.end(sink, more, None)
}

/// A table for each thread at work, so that groups are merged once, at the end.
struct Tables<'a> {
    /// Those that are not in use, and the memory of all.
    idle: Mutex<(Vec<Table>, &'a mut Lease)>,
}

impl Tables<'_> {
    fn add<T>(&self, add: impl FnOnce(&mut Table) -> Result<T>) -> Result<T> {
        let mut table = self.idle.lock().0.pop().unwrap_or_default();
        let before = table.bytes();
        // The table goes back even after an error, since a run that is damaged does not end the report.
        let added = add(&mut table);
        let (tables, memory) = &mut *self.idle.lock();
        let bytes = memory.bytes() + table.bytes() - before;
        table.check(bytes)?;
        memory.resize(bytes)?;
        tables.push(table);
        added
    }
}

fn gather(
    plan: Plan<'_>,
    mut parts: Vec<Arc<Planned>>,
    report: &Report,
    memory: &mut Lease,
) -> Result<Table> {
    memory.resize(0)?;
    let listed = Instant::now();
    let tables = Tables { idle: Mutex::new((Vec::new(), memory)) };
    let job = plan.job;
    tables.add(|table| {
        parts.retain(|planned| {
            let counted = digest::count(plan, report, planned, &planned.part.digest, table);
            if counted {
                job.usage.counted_whole(&planned.part);
            }
            !counted
        });
        Ok(())
    })?;
    // Oldest first: those are the next to expire, and a part that goes before it is read restarts the report.
    parts.sort_by_key(|planned| planned.part.number);
    // A few parts at a time, to bound the descriptors that are held.
    for parts in parts.chunks(4 * job.cores.count) {
        let uncounted = job.cores.map(parts, |planned| {
            let planned = match listed.elapsed() < LISTING_FRESH {
                true => Some(planned.clone()),
                false => plan.renewed(planned)?,
            };
            let Some(planned) = &planned else { return Ok(Vec::new()) };
            let runs = plan.runs(planned, digest::may_count(plan, planned))?;
            tables.add(|table| {
                let mut left = Vec::new();
                for (run, digest) in runs {
                    match digest.filter(|digest| digest::count(plan, report, planned, digest, table)) {
                        Some(counted) => job.usage.counted_block(&planned.part, counted.count),
                        None => left.push(run),
                    }
                }
                Ok(left)
            })
        })?;
        plan.read(&uncounted.concat(), Form::Block, |run, stored| {
            tables.add(|table| scan::count(plan, report, run, stored, table))
        })?;
    }
    let mut tables = tables.idle.into_inner().0.into_iter();
    let first = tables.next().unwrap_or_default();
    tables.try_fold(first, |all, table| all.merge(report, table))
}
