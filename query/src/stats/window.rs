//! A report over a window of arrivals that moves on. It keeps the tables of its slices, so each event is read once.

use std::collections::BTreeMap;
use std::ops::Range;

use logweir_api::Fields;
use logweir_api::reading::StatsRequest;
use logweir_model::{Stamp, units::Size};

use super::{Report, Rows, Table, gather};
use crate::budget::Lease;
use crate::language::Query;
use crate::limits::WINDOW_BYTES_MAX;
use crate::range::TimeRange;
use crate::read::{Job, Selection};
use crate::{Error, Result};

/// For one request and one scope. The request's range and intervals must be empty.
#[derive(Default)]
pub struct Slices {
    prepared: Option<(Query, Report)>,
    /// By their first and last millisecond.
    tables: BTreeMap<(u64, u64), (Table, Lease)>,
}

/// What a window holds.
pub struct Counted {
    pub rows: Vec<Fields<'static>>,
    /// Measured values that are no numbers.
    pub warnings: Vec<String>,
    /// Events that could not be read.
    pub damage: Vec<String>,
}

impl Slices {
    /// Slices that were not there the last time are read. All that arrived in them must be stored by now.
    pub(crate) fn count(
        &mut self,
        job: &Job<'_>,
        request: &StatsRequest,
        wanted: &[Range<u64>],
    ) -> Result<Counted> {
        let (query, report) = match &mut self.prepared {
            Some(prepared) => prepared,
            empty => {
                let mut query = Query::parse(&request.q, &job.memory)?;
                let report = Report::new(request, &mut query, &job.memory)?;
                empty.insert((query, report))
            }
        };
        let mut old = std::mem::take(&mut self.tables);
        let (mut all, mut bytes) = (Table::default(), 0);
        for slice in wanted {
            let key = (slice.start, slice.end);
            let (table, memory) = match old.remove(&key) {
                Some(known) => known,
                None => {
                    let mut query = query.clone();
                    query.arrived = Some(Stamp::at(slice.start)..Stamp::at(slice.end));
                    let (mut table, _, mut memory) =
                        gather(job, report, Selection::new(query, TimeRange::ALL))?;
                    table.shrink();
                    memory.resize(table.bytes())?;
                    (table, memory)
                }
            };
            bytes += table.bytes();
            if bytes > WINDOW_BYTES_MAX {
                let limit = Size(WINDOW_BYTES_MAX as u64);
                return Err(Error::Limit(format!(
                    "its groups and values need over {limit}; narrow the query, group by fewer fields, or check less often"
                )));
            }
            all.add_table(report, &table);
            self.tables.insert(key, (table, memory));
        }
        let mut rows = Vec::new();
        Rows::new(report, all, None, job, TimeRange::ALL)?.each(|row| {
            rows.push(row.into_owned());
            Ok(())
        })?;
        let damage = job.damage_warnings();
        if !damage.is_empty() {
            self.tables.clear();
        }
        Ok(Counted { rows, warnings: Vec::from_iter(report.lacking_numbers()), damage })
    }
}

/// Refuses a request that is wrong, and warns of fields that its logs have never had and of other tools' syntax.
pub(crate) fn check(job: &Job<'_>, request: &StatsRequest) -> Result<Vec<String>> {
    let mut query = Query::parse(&request.q, &job.memory)?;
    Report::new(request, &mut query, &job.memory)?;
    if query.arrived.is_some() {
        return Err(Error::invalid("a query that is saved cannot have @arrived; leave that term out"));
    }
    job.slips_of_tail(&query)
}
