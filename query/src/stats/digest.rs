//! Counts a part or a run from its statistics, without its events.
//!
//! A digest divides its events in several ways: by origin, and by each tallied field. It does not say how the
//! divisions cross, so it is enough when the query and the groups vary along one of them only.

use std::sync::Arc;

use logweir_api::reading::Function;
use logweir_model::Origin;
use logweir_store::{Digest, Total};

use super::measure::Measure;
use super::report::{Column, Report, ValueSource};
use super::table::{Key, Table};
use crate::fields::{Field, OriginField, Place};
use crate::language::{Kind, Query, Term, Verdict, tallied_values};
use crate::read::{Plan, Planned};

/// Some of a digest's events, and what they are known to have in common.
#[derive(Clone, Copy)]
enum Cell<'a> {
    All,
    Origin(&'a Origin),
    Value(&'a str, Option<&'a [u8]>),
}

/// Whether descriptors are worth reading in the hope of counting from them.
pub fn may_count(plan: Plan<'_>, planned: &Planned) -> bool {
    let is_statistical = |term: &Term| matches!(term.kind, Kind::Origin(..) | Kind::Field { .. });
    planned.trusted && plan.selection.query.terms.iter().all(is_statistical)
}

/// Adds the digest's wanted events to the table if it can, and says whether it did.
pub fn count(plan: Plan<'_>, report: &Report, planned: &Planned, digest: &Digest, table: &mut Table) -> bool {
    let interval = report.interval(digest.time_min_us);
    if !planned.trusted
        || plan.selection.covers(digest, &planned.window, true) != Verdict::All
        || interval != report.interval(digest.time_max_us)
    {
        return false;
    }
    let query = &plan.selection.query;
    let place = plan.job.place(&planned.prepared);
    let judge = Judge::new(query, place, digest);
    let ratio_judge = report.ratio.as_ref().map(|ratio| Judge::new(ratio, place, digest));
    // `None`: the digest does not say enough. A cell whose events do not match has an empty key.
    let share = |(cell, count): (Cell<'_>, u64)| -> Option<Share> {
        let mut share = Share { key: Key::default(), count, ratio_count: 0 };
        if judge.matches(cell)? {
            share.key.start(interval);
            for column in &report.by {
                share.key.push(value_of(report, column, cell, place, digest)?);
            }
            if let Some(judge) = &ratio_judge {
                share.ratio_count = if judge.matches(cell)? { count } else { 0 };
            }
        }
        Some(share)
    };
    let shares = |cells: Vec<(Cell<'_>, u64)>| cells.into_iter().map(share).collect::<Option<Vec<_>>>();

    let total = |(function, column): &(Function, Column)| {
        let (Function::Sum | Function::Avg, ValueSource::Field(field)) = (function, &column.source) else {
            return None;
        };
        let is_whole = |total: &&Total| {
            total.count == digest.countable() || !place.log.may_add(digest, &report.fields[*field])
        };
        digest.totals.get(&column.name).filter(is_whole)
    };
    let of_fields = &report.measures[..report.measures.len() - usize::from(report.ratio.is_some())];
    let Some(totals) = of_fields.iter().map(total).collect::<Option<Vec<_>>>() else { return false };
    let by_origin = || {
        let origins = digest.origins.as_ref()?.iter().filter(|(_, count)| *count > 0);
        shares(origins.map(|(origin, count)| (Cell::Origin(origin), *count)).collect())
    };
    let by_field = |field: &Arc<Field>| {
        let values = tallied_values(place, digest, field)?;
        shares(values.map(|(value, count)| (Cell::Value(&field.name, value), count)).collect())
    };
    let found = shares(vec![(Cell::All, digest.countable())]).or_else(|| {
        // Totals are of all the events, so they cannot be divided.
        totals.is_empty().then(|| by_origin().or_else(|| query.fields.all.iter().find_map(by_field)))?
    });
    let Some(found) = found else { return false };
    for Share { key, count, ratio_count } in found.into_iter().filter(|share| !share.key.0.is_empty()) {
        table.add(report, &key.0, count, |index, measure| {
            let (whole, count) = totals
                .get(index)
                .map_or((ratio_count.into(), count), |total| (total.sum.into(), total.count));
            measure.merge(Measure::Total { whole, fractional: None, count });
        });
    }
    true
}

/// What a cell adds to a group.
struct Share {
    key: Key,
    count: u64,
    /// How many of its events match the report's ratio.
    ratio_count: u64,
}

/// Says whether the events of a digest's cells match a query.
struct Judge<'a> {
    query: &'a Query,
    place: Place<'a>,
    digest: &'a Digest,
    /// What each term says of the whole digest.
    whole: Vec<Verdict>,
}

impl<'a> Judge<'a> {
    fn new(query: &'a Query, place: Place<'a>, digest: &'a Digest) -> Judge<'a> {
        Judge {
            query,
            place,
            digest,
            whole: query.terms.iter().map(|term| term.of_digest(place, digest, true)).collect(),
        }
    }

    /// `None` if only some may.
    fn matches(&self, cell: Cell<'_>) -> Option<bool> {
        let terms = &self.query.terms;
        let mut of_term = |&index: &usize| match (&terms[index].kind, cell) {
            (Kind::Origin(..), Cell::Origin(origin)) => terms[index].of_origin(self.place, origin),
            (Kind::Field { field, .. }, Cell::Origin(origin)) if field.is_by_origin(self.digest) => {
                terms[index].of_origin(self.place, origin)
            }
            (Kind::Field { field, test, .. }, Cell::Value(name, value))
                if field.name == name && (value.is_some() || !field.has_groups()) =>
            {
                Verdict::of(test.accepts(value))
            }
            _ => self.whole[index],
        };
        Some(self.query.tree.verdict(&mut of_term))
            .filter(|verdict| *verdict != Verdict::Unknown)
            .map(|verdict| verdict == Verdict::All)
    }
}

/// `None`: the events lack the field.
type ColumnValue<'a> = Option<&'a [u8]>;

/// The value of a column, if it is the same throughout the cell.
fn value_of<'a>(
    report: &Report,
    column: &Column,
    cell: Cell<'a>,
    place: Place<'a>,
    digest: &'a Digest,
) -> Option<ColumnValue<'a>> {
    fn only<T: PartialEq>(mut values: impl Iterator<Item = T>) -> Option<T> {
        values.next().filter(|first| values.all(|value| value == *first))
    }
    match (&column.source, cell) {
        (ValueSource::Origin(OriginField::Log), _) => Some(Some(place.log.name.as_bytes())),
        (ValueSource::Origin(field), Cell::Origin(origin)) => Some(field.value(place, origin)),
        (ValueSource::Origin(field), _) => {
            only(digest.origins.as_ref()?.iter().map(|(origin, _)| field.value(place, origin)))
        }
        (ValueSource::Field(field), _) if report.fields[*field].is_by_origin(digest) => {
            let field = &report.fields[*field];
            match cell {
                Cell::Origin(origin) => field.of_pod(origin),
                _ => only(digest.origins.as_ref()?.iter().filter_map(|(origin, _)| field.of_pod(origin))),
            }
        }
        (ValueSource::Field(field), Cell::Value(name, value))
            if name == column.name && (value.is_some() || !report.fields[*field].has_groups()) =>
        {
            Some(value)
        }
        (ValueSource::Field(field), _) => {
            only(tallied_values(place, digest, &report.fields[*field])?.map(|(value, _)| value))
        }
    }
}
