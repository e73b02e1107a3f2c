//! The matching events that have the largest or the smallest values of a field.

use std::cmp::Ordering;
use std::sync::Arc;

use logweir_api::reading::SearchRequest;
use logweir_model::Order;

use super::shown::TIME;
use crate::budget::Lease;
use crate::cursor::Rank;
use crate::error::at_most;
use crate::fields::{Field, SortValue};
use crate::language::Query;
use crate::limits::SORTED_EVENTS_MAX;
use crate::read::{Gathered, Gatherer, Hit, Opened, Plan};
use crate::{Error, Result};

pub struct Sorting {
    field: Arc<Field>,
    ascending: bool,
    /// Of events with equal values.
    order: Order,
    pub limit: usize,
}

/// It has one event more than the limit, if there is one.
pub struct ByField {
    pub hits: std::vec::IntoIter<Hit>,
    pub has_gaps: bool,
    _memory: Lease,
}

type Standing<'a> = (SortValue<'a>, Rank);

#[derive(Default)]
pub struct Best {
    hits: Vec<(Standing<'static>, Hit)>,
    /// No event that comes after this is needed.
    last_needed: Option<Standing<'static>>,
    bytes: usize,
}

impl Sorting {
    /// `None` for the order of time.
    pub fn of(request: &SearchRequest, query: &mut Query) -> Result<Option<Sorting>> {
        match request.sort.trim() {
            "" if request.ascending => {
                Err(Error::invalid("ascending needs a field; add --sort, or use --oldest-first"))
            }
            "" | TIME => Ok(None),
            _ if !request.after.is_empty() => {
                Err(Error::invalid("a sorted search has no cursor; raise --limit instead"))
            }
            name => {
                at_most("the limit of a sorted search", request.limit, SORTED_EVENTS_MAX)?;
                Ok(Some(Sorting {
                    field: query.fields.get(name),
                    ascending: request.ascending,
                    order: if request.oldest_first { Order::OldestFirst } else { Order::NewestFirst },
                    limit: if request.limit == 0 { SORTED_EVENTS_MAX } else { request.limit },
                }))
            }
        }
    }

    pub fn read(&self, plan: Plan<'_>) -> Result<ByField> {
        let Gathered { sums, has_gaps, memory } = plan.gather(self)?;
        let mut all = Vec::from_iter(sums.into_iter().flat_map(|best| best.hits));
        self.keep_first(&mut all);
        all.sort_unstable_by(|(one, _), (other, _)| self.compare(one, other));
        let hits = Vec::from_iter(all.into_iter().map(|(_, hit)| hit)).into_iter();
        Ok(ByField { hits, has_gaps, _memory: memory })
    }

    fn compare(&self, one: &Standing<'_>, other: &Standing<'_>) -> Ordering {
        one.0.order(&other.0, self.ascending).then(one.1.cmp(&other.1))
    }

    /// Keeps one more than the limit, which then is the last.
    fn keep_first<T>(&self, items: &mut Vec<(Standing<'_>, T)>) {
        if items.len() > self.limit {
            items.select_nth_unstable_by(self.limit, |(one, _), (other, _)| self.compare(one, other));
            items.truncate(self.limit + 1);
        }
    }
}

impl Gatherer for Sorting {
    type Sum = Best;

    fn add_run(&self, run: &Opened<'_>, best: &mut Best) -> Result<()> {
        let coded = run.coded(std::slice::from_ref(&self.field), &run.picks)?.remove(0);
        let values =
            Vec::from_iter(coded.values.iter().map(|value| SortValue::of(&self.field.name, Some(value))));
        let of_events =
            coded.codes.iter().map(|&code| values.get(code as usize).unwrap_or(&SortValue::Missing));
        let last_needed = best.last_needed.as_ref();
        let may_be_needed = |(value, _): &(&SortValue<'_>, _)| {
            last_needed.is_none_or(|(last, _)| value.order(last, self.ascending).is_le())
        };
        let candidates = Vec::from_iter(of_events.zip(&run.picks).filter(may_be_needed));
        if candidates.is_empty() {
            return Ok(());
        }
        let events = run.events()?;
        let standing = |(value, &pick): (&SortValue<'_>, &u32)| {
            ((value.to_owned(), run.key(&events[pick as usize]).rank(self.order)), pick)
        };
        let mut chosen = Vec::from_iter(candidates.into_iter().map(standing));
        chosen.retain(|(standing, _)| last_needed.is_none_or(|last| self.compare(standing, last).is_lt()));
        self.keep_first(&mut chosen);
        chosen.sort_unstable_by_key(|(_, pick)| *pick);
        let (standings, picks): (Vec<_>, Vec<_>) = chosen.into_iter().unzip();
        let hits = run.batch(&picks)?.hits(&Vec::from_iter(0..picks.len() as u32));
        // The value may be most of the event again.
        let weight = |hit: &Hit| 2 * hit.held_bytes();
        best.bytes += hits.iter().map(weight).sum::<usize>();
        best.hits.extend(standings.into_iter().zip(hits));
        if best.hits.len() > self.limit + self.limit / 4 {
            self.keep_first(&mut best.hits);
            best.last_needed = best.hits.last().map(|(standing, _)| standing.clone());
            best.bytes = best.hits.iter().map(|(_, hit)| weight(hit)).sum();
        }
        Ok(())
    }

    fn bytes(best: &Best) -> usize {
        best.bytes
    }
}
