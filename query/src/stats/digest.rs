//! Counts a part or a run from its statistics, without its events.
//!
//! A digest divides its events in several ways: by origin, and by each tallied field. It does not say how the
//! divisions cross, so it is enough when the query and the groups vary along one of them only.

use logweir_model::Origin;
use logweir_store::Digest;

use super::measure::Measure;
use super::report::{Column, Function, Report, ValueSource};
use super::table::{Key, Table};
use crate::language::{Kind, OriginField, Place, Term, Verdict, tallied_values};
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
    let whole: Vec<Verdict> = query.terms.iter().map(|term| term.of_digest(place, digest, true)).collect();
    // `None`: the digest does not say enough. A cell whose events do not match has an empty key.
    let group = |(cell, count): (Cell<'_>, u64)| -> Option<(Key, u64)> {
        let mut of_term = |&index: &usize| match (&query.terms[index].kind, cell) {
            (Kind::Origin(..), Cell::Origin(origin)) => query.terms[index].of_origin(place, origin),
            (Kind::Field { name, test, .. }, Cell::Value(field, value)) if name == field => {
                Verdict::of(test.accepts(value))
            }
            _ => whole[index],
        };
        match query.tree.verdict(&mut of_term) {
            Verdict::None => return Some((Key::default(), 0)),
            Verdict::Unknown => return None,
            Verdict::All => {}
        }
        let mut key = Key::default();
        key.start(interval);
        for column in &report.by {
            key.push(value_of(column, cell, place, digest)?);
        }
        Some((key, count))
    };
    let groups = |cells: Vec<(Cell<'_>, u64)>| cells.into_iter().map(group).collect::<Option<Vec<_>>>();

    let total = |(function, column): &(Function, Column)| {
        digest.totals.get(&column.name).filter(|_| matches!(function, Function::Sum | Function::Avg))
    };
    let Some(totals) = report.measures.iter().map(total).collect::<Option<Vec<_>>>() else { return false };
    let by_origin = || {
        let origins = digest.origins.as_ref()?.iter().filter(|(_, count)| *count > 0);
        groups(origins.map(|(origin, count)| (Cell::Origin(origin), *count)).collect())
    };
    let by_field = |field| {
        groups(
            tallied_values(digest, field)?.map(|(value, count)| (Cell::Value(field, value), count)).collect(),
        )
    };
    let mut fields =
        query.terms.iter().filter_map(Term::field).chain(report.by.iter().map(|column| &*column.name));
    let found = groups(vec![(Cell::All, digest.countable())]).or_else(|| {
        // Totals are of all the events, so they cannot be divided.
        totals.is_empty().then(|| by_origin().or_else(|| fields.find_map(by_field)))?
    });
    let Some(found) = found else { return false };
    for (key, count) in found.into_iter().filter(|(key, _)| !key.0.is_empty()) {
        table.add(report, &key.0, count, |index, measure| {
            measure.merge(Measure::Total {
                whole: totals[index].sum.into(),
                fractional: None,
                count: totals[index].count,
            });
        });
    }
    true
}

/// `None`: the events lack the field.
type ColumnValue<'a> = Option<&'a [u8]>;

/// The value of a column, if it is the same throughout the cell.
fn value_of<'a>(
    column: &Column,
    cell: Cell<'a>,
    place: Place<'a>,
    digest: &'a Digest,
) -> Option<ColumnValue<'a>> {
    fn only<T: PartialEq>(mut values: impl Iterator<Item = T>) -> Option<T> {
        values.next().filter(|first| values.all(|value| value == *first))
    }
    match (&column.source, cell) {
        (ValueSource::Origin(OriginField::Log), _) => Some(Some(place.log.as_bytes())),
        (ValueSource::Origin(field), Cell::Origin(origin)) => Some(field.value(place, origin)),
        (ValueSource::Origin(field), _) => {
            only(digest.origins.as_ref()?.iter().map(|(origin, _)| field.value(place, origin)))
        }
        (ValueSource::Field(_), Cell::Value(field, value)) if field == column.name => Some(value),
        (ValueSource::Field(_), _) => only(tallied_values(digest, &column.name)?.map(|(value, _)| value)),
    }
}
