//! Counts some values, among the matching events and among the rest.

use std::sync::Arc;

use hashbrown::HashMap;

use super::judge::Counted;
use crate::Result;
use crate::fields::Field;
use crate::language::Query;
use crate::range::TimeRange;
use crate::read::{Gatherer, Opened};

pub struct Counter<'a> {
    /// An event matches if it fits this query and is within these times.
    query: &'a Query,
    times: TimeRange,
    fields: Vec<Arc<Field>>,
    /// For each field, the place of each of its values in [`Counts::of_values`].
    places: Vec<HashMap<Vec<u8>, usize>>,
    value_count: usize,
}

/// Each pair is of the matching events and of the rest.
#[derive(Default)]
pub struct Counts {
    pub events: [u64; 2],
    of_values: Vec<[u64; 2]>,
}

impl Counts {
    pub fn merged(all: Vec<Counts>) -> Counts {
        let add = |sum: &mut [u64; 2], more: [u64; 2]| *sum = [sum[0] + more[0], sum[1] + more[1]];
        let mut merged = Counts::default();
        for counts in all {
            add(&mut merged.events, counts.events);
            merged.of_values.resize(merged.of_values.len().max(counts.of_values.len()), [0; 2]);
            merged.of_values.iter_mut().zip(counts.of_values).for_each(|(sum, more)| add(sum, more));
        }
        merged
    }
}

impl<'a> Counter<'a> {
    pub fn new(query: &'a Query, times: TimeRange, candidates: Vec<(String, Vec<Vec<u8>>)>) -> Counter<'a> {
        let mut counter = Counter { query, times, fields: Vec::new(), places: Vec::new(), value_count: 0 };
        for (name, values) in candidates {
            let first_place = counter.value_count;
            counter.value_count += values.len();
            counter.fields.push(Field::named(&name).into());
            counter.places.push(values.into_iter().zip(first_place..).collect());
        }
        counter
    }

    pub fn values<'b>(&'b self, counts: &Counts) -> Vec<Counted<'b>> {
        let mut all = Vec::new();
        for (field, places) in self.fields.iter().zip(&self.places) {
            all.extend(places.iter().filter_map(|(value, &place)| {
                Some(Counted { field: &field.name, value, counts: *counts.of_values.get(place)? })
            }));
        }
        all
    }
}

impl Gatherer for Counter<'_> {
    type Sum = Counts;

    fn add_run(&self, run: &Opened<'_>, counts: &mut Counts) -> Result<()> {
        let mut matches = run.matches(self.query)?;
        if self.times != TimeRange::ALL {
            let events = run.events()?;
            let in_times = run.picks.iter().map(|&pick| self.times.contains(events[pick as usize].time_us));
            matches.iter_mut().zip(in_times).for_each(|(matches, is_in)| *matches &= is_in);
        }
        let all = run.coded(&self.fields, &run.picks)?;
        let matching = Vec::from_iter((0..matches.len()).filter(|&row| matches[row]));
        counts.events[0] += matching.len() as u64;
        counts.events[1] += (matches.len() - matching.len()) as u64;
        counts.of_values.resize(self.value_count, [0; 2]);
        for (coded, places) in all.iter().zip(&self.places) {
            let place_of_code = Vec::from_iter(coded.values.iter().map(|value| places.get(value).copied()));
            for (place, count) in place_of_code.iter().zip(coded.counts()) {
                place.iter().for_each(|&place| counts.of_values[place][1] += u64::from(count));
            }
            for &place in
                matching.iter().filter_map(|&row| place_of_code.get(coded.codes[row] as usize)).flatten()
            {
                counts.of_values[place][0] += 1;
                counts.of_values[place][1] -= 1;
            }
        }
        Ok(())
    }

    fn bytes(counts: &Counts) -> usize {
        size_of_val(&counts.of_values[..])
    }
}
