//! The kinds of message that a log has had, to tell new ones by.

use std::collections::BTreeMap;
use std::ops::Range;

use logweir_model::{Level, Stamp};
use serde::{Deserialize, Serialize};

use super::assign::{Assigned, assign};
use super::join::{Shape, templates};
use super::tally::{Counter, Tallies};
use super::template::shown;
use crate::Result;
use crate::language::Query;
use crate::limits::REMEMBERED_SHAPES_BYTES_MAX;
use crate::range::TimeRange;
use crate::read::{Job, Plan, Selection};

const HOUR_MS: u64 = 3_600_000;
const SHAPE_OVERHEAD_BYTES: usize = 32;

/// For each shape: the hour since the epoch in which it last came, and its level.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct KnownPatterns(BTreeMap<String, (u32, Option<String>)>);

pub struct NewPattern {
    pub pattern: String,
    /// A term that finds its events.
    pub term: String,
    pub count: u64,
}

impl KnownPatterns {
    pub fn forget_before(&mut self, ms: u64) {
        self.0.retain(|_, (hour, _)| u64::from(*hour) >= ms / HOUR_MS);
    }

    /// Takes in what matches `q` and arrived in these milliseconds. If `tells`, it gives the patterns that no known shape
    /// belongs to; a known message with another name in it is joined to its like, and is not new.
    pub(crate) fn meet(
        &mut self,
        job: &Job<'_>,
        q: &str,
        ms: &Range<u64>,
        tells: bool,
    ) -> Result<Vec<NewPattern>> {
        let mut query = Query::parse(q, &job.memory)?;
        let counter = Counter::new(&mut query);
        query.arrived = Some(Stamp::at(ms.start)..Stamp::at(ms.end));
        let selection = Selection::new(query, TimeRange::ALL);
        let gathered = Plan { job, selection: &selection }.gather(&counter)?;
        let met = Tallies::merged(gathered.sums)?;
        let mut unknown = BTreeMap::new();
        for (shape, tally) in &met.by_shape {
            let seen = ((ms.end / HOUR_MS) as u32, tally.level().map(|level| level.name().into()));
            if self.0.insert(shape.clone(), seen).is_none() {
                unknown.insert(shape.as_str(), tally.count);
            }
        }
        let new = if tells && !unknown.is_empty() { self.patterns_of_only(&unknown) } else { Vec::new() };
        self.trim();
        Ok(new)
    }

    fn patterns_of_only(&self, unknown: &BTreeMap<&str, u64>) -> Vec<NewPattern> {
        let shapes = Vec::from_iter(self.0.iter().map(|(text, (_, level))| Shape {
            text,
            level: level.as_ref().and_then(|name| Level::parse(name.as_bytes())),
            count: u64::from(!unknown.contains_key(text.as_str())),
        }));
        let texts = Vec::from_iter(self.0.keys().map(String::as_str));
        let if_new = |Assigned { template, shapes, term }| {
            let count = shapes.iter().map(|&shape| unknown.get(texts[shape])).sum::<Option<u64>>()?;
            Some(NewPattern { pattern: shown(&template), term, count })
        };
        assign(&texts, templates(&shapes)).into_iter().filter_map(if_new).collect()
    }

    fn trim(&mut self) {
        let bytes = |shape: &String| shape.len() + SHAPE_OVERHEAD_BYTES;
        if self.0.keys().map(bytes).sum::<usize>() <= REMEMBERED_SHAPES_BYTES_MAX {
            return;
        }
        let mut all = Vec::from_iter(std::mem::take(&mut self.0));
        all.sort_by_key(|(_, (hour, _))| std::cmp::Reverse(*hour));
        let mut total = 0;
        self.0.extend(all.into_iter().take_while(|(shape, _)| {
            total += bytes(shape);
            total <= REMEMBERED_SHAPES_BYTES_MAX
        }));
    }
}
