//! Which differences are worth telling, and in what order.

use std::collections::HashSet;

use logweir_api::reading::Difference;

use crate::fields::{PATH, PATTERN, ROUTE, route, share, typed};
use crate::language::quoted;
use crate::patterns::method_and_status;

/// A value must have this share of the matches, and be so many times as common there as among the rest.
pub const SHARE_MIN: f64 = 0.02;
const FACTOR_MIN: f64 = 1.2;
/// How often chance may put a value of one field among the rows.
const FALSE_ROWS_MAX: f64 = 0.0001;
/// A value that looks like an id is taken for one unless so many events have it.
const SHARED_ID_EVENTS_MIN: u64 = 100;
const ID_BYTES_MIN: usize = 8;
/// Of fields that say the same, these are told first.
const LIKELIEST: [&str; 6] = ["exception", ROUTE, PATTERN, "@agent", "client", "@log"];

pub struct Counted<'a> {
    pub field: &'a str,
    pub value: &'a [u8],
    /// Among the matching events, and among the rest.
    pub counts: [u64; 2],
}

/// `events` are how many match, and how many do not.
pub fn differences(mut values: Vec<Counted<'_>>, events: [u64; 2]) -> Vec<Difference> {
    let routes = HashSet::<_>::from_iter(
        values.iter().filter(|one| one.field == ROUTE).map(|one| (one.value, one.counts)),
    );
    let repeats_route = |one: &Counted<'_>| match one.field {
        PATH => routes.contains(&(one.value, one.counts)),
        PATTERN => str::from_utf8(one.value).ok().and_then(method_and_status).is_some(),
        _ => false,
    };
    values.retain(|one| !one.is_id() && !repeats_route(one) && one.stands_out(events));
    let likeliness =
        |one: &Counted<'_>| LIKELIEST.iter().position(|field| *field == one.field).unwrap_or(LIKELIEST.len());
    values.sort_by(|one, other| {
        let [one_name, other_name] = [one, other].map(|one| (likeliness(one), one.field, one.value));
        other.weight(events).total_cmp(&one.weight(events)).then(one_name.cmp(&other_name))
    });
    // Values with the very same counts are of the same events, as an agent and its labels are. One of them says it.
    let mut told = HashSet::new();
    let (first, again): (Vec<_>, Vec<_>) = values.into_iter().partition(|one| told.insert(one.counts));
    first.into_iter().chain(again).map(|one| one.into_row(events)).collect()
}

impl Counted<'_> {
    fn shares(&self, events: [u64; 2]) -> [f64; 2] {
        [0, 1].map(|side| share(self.counts[side], events[side]))
    }

    fn is_id(&self) -> bool {
        let is_word = self.value.iter().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(byte));
        let looks_like_one = is_word && self.value.len() >= ID_BYTES_MIN && route::is_id(self.value);
        looks_like_one
            && !self.field.starts_with('@')
            && self.counts.iter().sum::<u64>() < SHARED_ID_EVENTS_MIN
    }

    /// Chance gives a log-likelihood ratio of L less than once in e^L tries, and a field has room for as many values of
    /// this size as the value is rare.
    fn stands_out(&self, events: [u64; 2]) -> bool {
        let [matching, rest] = self.shares(events);
        let overall = share(self.counts.iter().sum(), events.iter().sum());
        let term = |count: u64, of: u64, expected: f64| {
            if count == 0 { 0.0 } else { count as f64 * (share(count, of) / expected).ln() }
        };
        let of_side = |side: usize| {
            term(self.counts[side], events[side], overall)
                + term(events[side] - self.counts[side], events[side], 1.0 - overall)
        };
        matching >= SHARE_MIN
            && matching >= rest * FACTOR_MIN
            && of_side(0) + of_side(1) >= -(overall * FALSE_ROWS_MAX).ln()
    }

    /// A size or a time is more often an effect than a cause: every 502 page has the same size.
    fn weight(&self, events: [u64; 2]) -> f64 {
        let [matching, rest] = self.shares(events);
        let is_amount = self.field.split(['_', '.']).any(|word| {
            ["bytes", "size", "length", "duration", "time", "ms", "latency", "elapsed", "took"]
                .contains(&word)
        });
        (matching - rest) / if is_amount { 4.0 } else { 1.0 }
    }

    fn into_row(self, events: [u64; 2]) -> Difference {
        let [share, share_of_rest] = self.shares(events);
        Difference {
            field: self.field.into(),
            value: serde_json::json!(typed(self.field, Some(self.value))),
            share,
            share_of_rest,
            count: self.counts[0],
            count_of_rest: self.counts[1],
            term: format!("{}={}", self.field, quoted(&String::from_utf8_lossy(self.value))),
        }
    }
}
