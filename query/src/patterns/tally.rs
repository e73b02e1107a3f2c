//! Counts events by their shape.

use std::borrow::Cow;
use std::sync::Arc;

use hashbrown::HashMap;
use logweir_model::{Level, readable, visible_text};

use super::template::{WILDCARD, shown};
use crate::cursor::SortKey;
use crate::fields::{Field, PATTERN};
use crate::language::Query;
use crate::limits::{EXAMPLE_BYTES_MAX, SHAPES_MAX, STATS_BYTES_MAX};
use crate::range::TimeRange;
use crate::read::{Gatherer, Opened};
use crate::{Error, Result};

/// A shape's place in the map with its spare room, and what joining it to others takes.
const SHAPE_BYTES: usize = 400;
const JOINING_BYTES_PER_BYTE: usize = 4;

/// Of some events.
#[derive(Clone)]
pub struct Tally {
    pub count: u64,
    by_level: [u64; Level::ALL.len()],
    pub first: SortKey,
    pub last_us: i64,
    /// The text of the first.
    pub example: String,
    pub by_slice: Vec<u64>,
}

#[derive(Default)]
pub struct Tallies {
    pub by_shape: HashMap<String, Tally>,
    bytes: usize,
}

pub struct Counter {
    /// The shape and the level.
    fields: [Arc<Field>; 2],
    /// The range that is cut into slices, and into how many.
    pub slices: Option<(TimeRange, usize)>,
}

impl Tally {
    pub fn add(&mut self, other: Tally) {
        self.count += other.count;
        self.by_level.iter_mut().zip(other.by_level).for_each(|(count, more)| *count += more);
        self.by_slice.iter_mut().zip(other.by_slice).for_each(|(count, more)| *count += more);
        self.last_us = self.last_us.max(other.last_us);
        if other.first < self.first {
            self.first = other.first;
            self.example = other.example;
        }
    }

    /// The commonest, or of two that are as common the worse.
    pub fn level(&self) -> Option<Level> {
        self.by_level
            .into_iter()
            .zip(Level::ALL)
            .filter(|(count, _)| *count > 0)
            .max()
            .map(|(_, level)| level)
    }
}

impl Tallies {
    fn add(&mut self, shape: &str, tally: Tally) {
        match self.by_shape.get_mut(shape) {
            Some(known) => {
                self.bytes -= known.example.len();
                known.add(tally);
                self.bytes += known.example.len();
            }
            None => {
                self.bytes += SHAPE_BYTES
                    + shape.len() * JOINING_BYTES_PER_BYTE
                    + tally.example.len()
                    + size_of_val(&tally.by_slice[..]);
                self.by_shape.insert(shape.into(), tally);
            }
        }
    }

    pub fn merged(all: Vec<Tallies>) -> Result<Tallies> {
        let mut all = all.into_iter();
        let mut merged = all.next().unwrap_or_default();
        all.flat_map(|tallies| tallies.by_shape).for_each(|(shape, tally)| merged.add(&shape, tally));
        merged.check(merged.bytes).map(|()| merged)
    }

    fn check(&self, all_bytes: usize) -> Result<()> {
        let over = match (self.by_shape.len() > SHAPES_MAX, all_bytes > STATS_BYTES_MAX) {
            (true, _) => format!("are over {SHAPES_MAX}"),
            (_, true) => format!("need over {} MiB", STATS_BYTES_MAX >> 20),
            _ => return Ok(()),
        };
        Err(Error::Limit(format!("the different messages {over}; narrow the range or the query")))
    }
}

impl Counter {
    pub fn new(query: &mut Query) -> Counter {
        Counter { fields: [query.fields.get(PATTERN), Field::named("level").into()], slices: None }
    }

    fn slice(&self, time_us: i64) -> Option<usize> {
        let (TimeRange { since_us, until_us }, count) = self.slices?;
        let share = (time_us as f64 - since_us as f64) / (until_us as f64 - since_us as f64);
        Some(((share * count as f64) as usize).min(count - 1))
    }
}

fn as_text(shape: &[u8]) -> Cow<'_, str> {
    match str::from_utf8(shape) {
        // Only an event's own field `@pattern` can have a wildcard.
        Ok(text) if !text.contains(WILDCARD) => text.into(),
        _ => shown(&String::from_utf8_lossy(shape)).into(),
    }
}

impl Gatherer for Counter {
    type Sum = Tallies;

    fn add_run(&self, run: &Opened<'_>, tallies: &mut Tallies) -> Result<()> {
        let coded = run.coded(&self.fields, &run.picks)?;
        let (shapes, levels) = (&coded[0], &coded[1]);
        let level_of_code = Vec::from_iter(levels.values.iter().map(Level::parse));
        let events = run.events()?;
        // For each shape, with the index of its first event.
        let mut found = vec![None::<(Tally, u32)>; shapes.values.len()];
        for ((&pick, &shape), &level) in run.picks.iter().zip(&*shapes.codes).zip(&*levels.codes) {
            let key = run.key(&events[pick as usize]);
            let (tally, first_pick) = found[shape as usize].get_or_insert_with(|| {
                let by_slice = vec![0; self.slices.map_or(0, |(_, count)| count)];
                (
                    Tally {
                        count: 0,
                        by_level: Default::default(),
                        first: key,
                        last_us: key.time_us,
                        example: String::new(),
                        by_slice,
                    },
                    pick,
                )
            });
            tally.count += 1;
            tally.last_us = tally.last_us.max(key.time_us);
            if key.time_us < tally.first.time_us {
                tally.first = key;
                *first_pick = pick;
            }
            if let Some(&Some(level)) = level_of_code.get(level as usize) {
                tally.by_level[level as usize] += 1;
            }
            if let Some(slice) = self.slice(key.time_us) {
                tally.by_slice[slice] += 1;
            }
        }
        let named = shapes.values.iter().map(as_text).zip(found);
        let mut found = Vec::from_iter(named.filter_map(|(shape, found)| Some((shape, found?))));
        let mut earliest = Vec::from_iter(found.iter_mut().filter(|(shape, (tally, _))| {
            tallies.by_shape.get(&**shape).is_none_or(|known| tally.first < known.first)
        }));
        earliest.sort_unstable_by_key(|(_, (_, pick))| *pick);
        let batch = run.batch(&Vec::from_iter(earliest.iter().map(|(_, (_, pick))| *pick)))?;
        for ((_, (tally, _)), index) in earliest.into_iter().zip(0..) {
            let bytes = batch.run.body(index);
            let text = visible_text(bytes);
            tally.example = readable(&text[..text.len().min(EXAMPLE_BYTES_MAX)], bytes).into_owned();
        }
        found.into_iter().for_each(|(shape, (tally, _))| tallies.add(&shape, tally));
        Ok(())
    }

    fn bytes(tallies: &Tallies) -> usize {
        tallies.bytes
    }

    fn check(&self, tallies: &Tallies, all_bytes: usize) -> Result<()> {
        tallies.check(all_bytes)
    }
}
