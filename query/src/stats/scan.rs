//! Turns a stored run into grouped values. This is the only place where a report reads events.

use std::borrow::Cow;
use std::sync::Arc;

use hashbrown::HashMap;
use logweir_codec::block::Values;
use logweir_model::{Event, Source};
use logweir_parsers::Parser;

use super::classes::{Class, Classes};
use super::measure::Measure;
use super::report::{Column, Report, ValueSource};
use super::table::{Key, KeyId, Table};
use crate::Result;
use crate::fields::Place;
use crate::read::{Coded, Opened};

/// The wanted events of a run, with what a report needs of them.
struct Picked<'a> {
    count: usize,
    sources: &'a [Source],
    /// One for each source.
    parsers: &'a [Arc<Parser>],
    /// Empty if the report can tell the events apart by neither their times nor their sources.
    events: Vec<Event>,
    /// By [`ValueSource::Field`].
    fields: Vec<Coded<'a>>,
}

/// Adds the run's wanted events to the table. After an error it has added none.
pub fn count(report: &Report, run: &Opened<'_>, table: &mut Table) -> Result<()> {
    let mut fields = run.coded(&report.fields, &run.picks)?;
    if let Some(ratio) = &report.ratio {
        let mut values = Values::default();
        let [no, yes] = [b"0", b"1"].map(|digit| values.push(digit));
        let codes = run.matches(ratio)?.into_iter().map(|matches| if matches { yes } else { no });
        fields.push(Coded { values: Cow::Owned(values), codes: codes.collect() });
    }
    let mut picked = Picked {
        count: run.picks.len(),
        sources: run.sources(),
        parsers: run.parsers(),
        events: Vec::new(),
        fields,
    };
    let in_one_interval =
        run.times_us().filter(|[least, most]| report.interval(*least) == report.interval(*most));
    if in_one_interval.is_none() || picked.differ_by_source(report) {
        let events = run.events()?;
        picked.events = run.picks.iter().map(|&pick| events[pick as usize]).collect();
    }
    add(report, run.place, &picked, in_one_interval.map_or(0, |[time_us, _]| time_us), table);
    Ok(())
}

impl Picked<'_> {
    /// Whether an event's source may decide its group, or which of its fields are lists.
    fn differ_by_source(&self, report: &Report) -> bool {
        let is_list_in_some =
            |name: &str| self.parsers.windows(2).any(|pair| pair[0].is_list(name) != pair[1].is_list(name));
        self.sources.len() > 1
            && (report.has_origins() || report.fields.iter().any(|field| is_list_in_some(&field.name)))
    }
}

/// What one class of events adds to one group.
struct Share<'a> {
    id: KeyId,
    class: Class,
    /// Where its events start among the sorted ones.
    start: u32,
    /// Stands in the key for the list that it is from.
    item: Option<&'a [u8]>,
}

/// The events of one run, as a report sees them.
struct Grouping<'a> {
    report: &'a Report,
    place: Place<'a>,
    picked: &'a Picked<'a>,
    /// For each event; or one for all.
    intervals: Vec<i64>,
    /// For each source, which of the fields to group by is taken apart. An event counts under each item of a list, but
    /// of one list only, so that groups do not multiply.
    lists: Vec<Option<usize>>,
}

/// `time_us` is in the interval of all the events, if `picked` does not have their records.
fn add(report: &Report, place: Place<'_>, picked: &Picked<'_>, time_us: i64, table: &mut Table) {
    let (mut intervals, classes) = classify(report, picked);
    intervals.extend(intervals.is_empty().then(|| report.interval(time_us)));
    let list_of = |parser: &Arc<Parser>| report.by.iter().position(|by| parser.is_list(&by.name));
    let grouping =
        Grouping { report, place, picked, intervals, lists: picked.parsers.iter().map(list_of).collect() };
    let shares = grouping.shares(&classes);
    // In a loop that does nothing else, the processor waits for the memory of several groups at once.
    let known =
        Vec::from_iter(shares.iter().map(|share| table.count_known(share.id, share.class.count.into())));
    let sorted_events = if report.measures.is_empty() { Vec::new() } else { classes.sorted_events() };
    let mut key = Key::default();
    let mut tally = Tally::default();
    for (Share { id, class, start, item }, known) in shares.into_iter().zip(known) {
        let number = known.unwrap_or_else(|| {
            key.start(grouping.interval(class.event));
            grouping.values(class.event, item).for_each(|value| key.push(value));
            table.count(report, id, &key.0, class.count.into())
        });
        table.measure(report, number, |index, measure| {
            let events = &sorted_events[start as usize..][..class.count as usize];
            grouping.measure(&report.measures[index].1, events, &mut tally, measure);
        });
    }
}

impl<'a> Grouping<'a> {
    fn shares(&self, classes: &Classes) -> Vec<Share<'a>> {
        let found = classes.found();
        let mut shares = Vec::with_capacity(found.len());
        let mut start = 0;
        for class in found {
            let share = |item| {
                let id = KeyId::of(self.interval(class.event), self.values(class.event, item));
                Share { id, class, start, item }
            };
            match self.lists[self.source(class.event)]
                .and_then(|list| self.value(&self.report.by[list], class.event))
            {
                Some(list) => shares.extend(items(list).map(Some).map(share)),
                None => shares.push(share(None)),
            }
            start += class.count;
        }
        shares
    }

    #[inline(always)]
    fn source(&self, event: u32) -> usize {
        self.picked.events.get(event as usize).map_or(0, |event| usize::from(event.source))
    }

    #[inline(always)]
    fn interval(&self, event: u32) -> i64 {
        *self.intervals.get(event as usize).unwrap_or(&self.intervals[0])
    }

    #[inline(always)]
    fn value(&self, column: &Column, event: u32) -> Option<&'a [u8]> {
        match &column.source {
            ValueSource::Origin(field) => {
                field.value(self.place, &self.picked.sources[self.source(event)].origin)
            }
            ValueSource::Field(field) => self.picked.fields[*field].value(event),
        }
    }

    /// Those of the event's key.
    #[inline(always)]
    fn values(&self, event: u32, item: Option<&'a [u8]>) -> impl Iterator<Item = Option<&'a [u8]>> {
        let list = item.and_then(|_| self.lists[self.source(event)]);
        let columns = self.report.by.iter().enumerate();
        columns.map(move |(index, column)| if Some(index) == list { item } else { self.value(column, event) })
    }

    /// `events` are of one class.
    fn measure(&self, column: &Column, events: &[u32], tally: &mut Tally, measure: &mut Measure) {
        let is_list = self.picked.parsers[self.source(events[0])].is_list(&column.name);
        let mut add_one = |text: &[u8], count| {
            if !measure.add(text, count) {
                column.note_no_number(text);
            }
        };
        let mut add = |text: &[u8], count| match is_list {
            true => items(text).for_each(|item| add_one(item, count)),
            false => add_one(text, count),
        };
        match column.source {
            ValueSource::Field(field) => tally.each_value(&self.picked.fields[field], events, add),
            ValueSource::Origin(_) => {
                self.value(column, events[0]).into_iter().for_each(|text| add(text, events.len() as u64))
            }
        }
    }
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
