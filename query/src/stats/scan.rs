//! Turns a stored run into grouped values. This is the only place where a report reads events.

use logweir_model::Event;
use logweir_parsers::{Clock, Parsed, Value};
use logweir_store::StoredRun;
use logweir_store::block::{Outline, Outlined};

use super::report::{Column, Report};
use super::table::{Key, Table};
use crate::Result;
use crate::language::{Kind, Place, field_value};
use crate::read::{Candidate, EventView, Plan};

/// Adds the run's wanted events to the table.
pub fn count(
    plan: Plan<'_>,
    report: &Report,
    run: &Candidate,
    stored: StoredRun,
    table: &mut Table,
) -> Result<()> {
    let mut interval = (i64::MIN, 0);
    let mut interval_of = |time_us: i64| {
        if interval.0 != time_us {
            interval = (time_us, report.interval(time_us));
        }
        interval.1
    };
    let (stored, counts) = match (outline(plan, report, run), stored) {
        (Some(outline), StoredRun::Block(block)) => {
            let is_in_range = |event: &Event| {
                plan.selection.times.contains(event.time_us) && run.planned.window.contains(&event.stamp)
            };
            let mut class =
                |event: &Event| if is_in_range(event) { interval_of(event.time_us) } else { i64::MIN };
            let Outlined { run, counts } = outline.decode(&block, &mut class)?;
            (StoredRun::Plain(run), counts)
        }
        (_, stored) => (stored, Vec::new()),
    };
    let (batch, picks) = plan.open(run, stored)?;
    let place = plan.job.place(&batch.prepared);
    let mut parsed = Parsed::default();
    let mut clock = Clock::default();
    let mut key = Key::default();
    let mut scratch = Vec::new();
    clock.set_reference(run.planned.part.number);
    // An event counts under each item of a list. Only one field is taken apart, so that groups do not multiply.
    let list_of = |parser: &logweir_parsers::Parser| report.by.iter().position(|by| parser.is_list(&by.name));
    let lists: Vec<Option<usize>> = batch.parsers.iter().map(|parser| list_of(parser)).collect();
    for pick in picks {
        let view = batch.view(pick);
        let count = counts.get(pick as usize).copied().unwrap_or(1);
        if let Some(wanted) = &report.wanted {
            view.parse(wanted, &mut clock, &mut parsed);
        }
        let interval = interval_of(view.event.time_us);
        let value = |column| value_of(column, place, view, &parsed);
        let mut add = |item: Option<(usize, &[u8])>| {
            key.start(interval);
            for (index, column) in report.by.iter().enumerate() {
                let item = item.filter(|(list, _)| *list == index).map(|(_, item)| Value::Text(item));
                key.push(item.or_else(|| value(column)).map(|value| value.text(&mut scratch)));
            }
            table.add(report, &key.0, count.into(), |index, measure| {
                let column = &report.measures[index].1;
                match value(column) {
                    Some(Value::Text(items)) if view.parser.is_list(&column.name) => {
                        items
                            .split(|&byte| byte == b',')
                            .for_each(|item| measure.add(Value::Text(item), &mut scratch));
                    }
                    Some(value) => (0..count).for_each(|_| measure.add(value, &mut scratch)),
                    None => {}
                }
            });
        };
        match lists[usize::from(view.event.source)].map(|list| (list, value(&report.by[list]))) {
            Some((list, Some(Value::Text(items)))) => {
                items.split(|&byte| byte == b',').for_each(|item| add(Some((list, item))));
            }
            _ => add(None),
        }
    }
    Ok(())
}

/// The columns to read, if the report and its query need no others.
fn outline(plan: Plan<'_>, report: &Report, run: &Candidate) -> Option<Outline> {
    let columns = report.by.iter().chain(report.measures.iter().map(|(_, column)| column));
    let mut fields: Vec<&str> =
        columns.filter(|column| column.origin.is_none()).map(|column| &*column.name).collect();
    for term in &plan.selection.query.terms {
        match &term.kind {
            Kind::Field { name, .. } => fields.push(name),
            Kind::Origin(..) => {}
            Kind::Phrase(_) | Kind::Regex(_) => return None,
        }
    }
    Outline::of(fields).filter(|_| run.planned.prepared.may_outline(&run.planned.part))
}

#[inline]
fn value_of<'a>(
    column: &Column,
    place: Place<'a>,
    view: EventView<'a>,
    parsed: &'a Parsed,
) -> Option<Value<'a>> {
    match &column.origin {
        Some(field) => field.value(place, &view.source.origin).map(Value::Text),
        None => field_value(&column.name, view.bytes, view.event.flags, parsed),
    }
}
