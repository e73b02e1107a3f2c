//! Turns a stored run into grouped values. This is the only place where a report reads events.

use hashbrown::HashMap;
use logweir_store::StoredRun;

use super::classes::Classes;
use super::measure::Measure;
use super::picked::{Coded, Picked};
use super::report::{Column, Report, ValueSource};
use super::table::{Key, Table};
use crate::Result;
use crate::language::Place;
use crate::read::{Candidate, Columns, Plan};

/// Adds the run's wanted events to the table. After an error it has added none.
pub fn count(
    plan: Plan<'_>,
    report: &Report,
    run: &Candidate,
    stored: StoredRun,
    table: &mut Table,
) -> Result<()> {
    let place = plan.job.place(&run.planned.prepared);
    if let Some(columns) = Columns::of(plan, &run.planned, &stored)? {
        let picks = columns.picks()?;
        if !picks.is_empty() {
            let picked = Picked::of_columns(report, &columns, &picks)?;
            add(report, place, &picked, columns.block.extent().time_min_us, table);
        }
        return Ok(());
    }
    let (batch, picks) = plan.open_whole(run, stored)?;
    if !picks.is_empty() {
        add(report, place, &Picked::of_batch(report, &batch, &picks), 0, table);
    }
    Ok(())
}

/// `time_us` is in the interval of all the events, if `picked` does not have their records.
fn add(report: &Report, place: Place<'_>, picked: &Picked<'_>, time_us: i64, table: &mut Table) {
    let (intervals, classes) = classify(report, picked);
    let only_interval = report.interval(time_us);
    let mut key = Key::default();
    let mut tally = Tally::default();
    // An event counts under each item of a list. Only one field is taken apart, so that groups do not multiply.
    let lists = Vec::from_iter(
        picked.parsers.iter().map(|parser| report.by.iter().position(|by| parser.is_list(&by.name))),
    );
    classes.each(|events| {
        let first = events[0] as usize;
        let source = picked.events.get(first).map_or(0, |event| usize::from(event.source));
        let value = |column: &Column| match &column.source {
            ValueSource::Origin(field) => field.value(place, &picked.sources[source].origin),
            ValueSource::Field(field) => picked.fields[*field].value(picked.fields[*field].codes[first]),
        };
        let mut measure = |index: usize, measure: &mut Measure| {
            let column = &report.measures[index].1;
            let is_list = picked.parsers[source].is_list(&column.name);
            let mut add = |text: &[u8], count| match is_list {
                true => items(text).for_each(|item| measure.add(item, count)),
                false => measure.add(text, count),
            };
            match column.source {
                ValueSource::Field(field) => tally.each_value(&picked.fields[field], events, add),
                ValueSource::Origin(_) => {
                    value(column).into_iter().for_each(|text| add(text, events.len() as u64))
                }
            }
        };
        let mut add = |item: Option<(usize, &[u8])>| {
            key.start(intervals.get(first).copied().unwrap_or(only_interval));
            for (index, column) in report.by.iter().enumerate() {
                key.push(
                    item.filter(|(list, _)| *list == index).map(|(_, item)| item).or_else(|| value(column)),
                );
            }
            table.add(report, &key.0, events.len() as u64, &mut measure);
        };
        match lists[source].and_then(|list| Some((list, value(&report.by[list])?))) {
            Some((list, text)) => items(text).for_each(|item| add(Some((list, item)))),
            None => add(None),
        }
    });
}

fn items(list: &[u8]) -> impl Iterator<Item = &[u8]> {
    list.split(|&byte| byte == b',')
}

/// Each event's interval, if their records are there, and classes of events that belong in the same groups.
fn classify(report: &Report, picked: &Picked<'_>) -> (Vec<i64>, Classes) {
    let mut classes = Classes::new(picked.count);
    let mut intervals = Vec::new();
    if report.every.is_some() && !picked.events.is_empty() {
        let mut numbers = HashMap::<i64, u32>::default();
        // Intervals start on whole seconds, unless they are shorter.
        let step_us = if report.has_whole_seconds() { 1_000_000 } else { 1 };
        let mut last: Option<(i64, i64, u32)> = None;
        let of_events = Vec::from_iter(picked.events.iter().map(|event| {
            let step = event.time_us.div_euclid(step_us);
            let (_, interval, number) = last.filter(|(known, ..)| *known == step).unwrap_or_else(|| {
                let interval = report.interval(event.time_us);
                let next = numbers.len() as u32;
                *last.insert((step, interval, *numbers.entry(interval).or_insert(next)))
            });
            intervals.push(interval);
            number
        }));
        classes.split(of_events.into_iter(), numbers.len());
    }
    if picked.differ_by_source(report) {
        classes.split(picked.events.iter().map(|event| event.source.into()), picked.sources.len());
    }
    for column in &report.by {
        if let ValueSource::Field(field) = column.source {
            let Coded { values, codes } = &picked.fields[field];
            classes.split(codes.iter().copied(), values.len());
        }
    }
    (intervals, classes)
}

/// Counts how often some events have each value of a field.
#[derive(Default)]
struct Tally {
    /// By code. All are zero between two uses.
    counts: Vec<u32>,
}

impl Tally {
    #[inline]
    fn each_value(&mut self, field: &Coded<'_>, events: &[u32], mut each: impl FnMut(&[u8], u64)) {
        let len = field.values.len();
        self.counts.resize(self.counts.len().max(len), 0);
        let counts = &mut self.counts[..len];
        let codes =
            || events.iter().map(|&event| field.codes[event as usize]).filter(|&code| (code as usize) < len);
        codes().for_each(|code| counts[code as usize] += 1);
        let give = |code: u32| match std::mem::take(&mut counts[code as usize]) {
            0 => {}
            count => each(field.values.get(code), count.into()),
        };
        if events.len() < len { codes().for_each(give) } else { (0..len as u32).for_each(give) }
    }
}
