//! Finds the values that are common among the matching events, in bounded memory.
//!
//! Each field has a Misra-Gries summary: when it holds too many values, all their counts are lowered alike and those at
//! zero are dropped. No count ends up too low by more than one event in [`VALUES_MAX`].

use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hash;
use std::sync::Arc;

use hashbrown::HashMap;
use logweir_parsers::{Clock, Parsed, Wanted, names_a_time};

use super::judge::SHARE_MIN;
use crate::Result;
use crate::fields::sample::each_sought_pair;
use crate::fields::{Field, MESSAGE, OriginField, PATTERN, ROUTE};
use crate::language::is_name;
use crate::limits::{CONTRAST_FIELDS_MAX, CONTRAST_VALUE_BYTES_MAX};
use crate::read::{Gatherer, Opened};

const VALUES_MAX: usize = 200;
const VALUE_OVERHEAD_BYTES: usize = 80;
/// So many of a run's matches are parsed for the names that its columns do not list.
const NAMING_EVENTS_MAX: usize = 200;
/// These name one request or one mail, however many lines it has.
const IDS: [&str; 10] = [
    "id",
    "requestid",
    "reqid",
    "traceid",
    "spanid",
    "correlationid",
    "messageid",
    "msgid",
    "queuedas",
    "serial",
];

pub struct Finder {
    /// These fields are left out.
    pub tested: Vec<String>,
}

#[derive(Default)]
pub struct Common {
    pub events: u64,
    pub has_left_out_fields: bool,
    by_field: BTreeMap<String, HashMap<Vec<u8>, u64>>,
    bytes: usize,
}

/// Lowers the counts until at most [`VALUES_MAX`] are left.
fn reduce<K: Eq + Hash>(counts: &mut HashMap<K, u64>) {
    if counts.len() > VALUES_MAX {
        let mut all = Vec::from_iter(counts.values().copied());
        let (_, &mut lowering, _) = all.select_nth_unstable_by(VALUES_MAX, |one, other| other.cmp(one));
        counts.values_mut().for_each(|count| *count = count.saturating_sub(lowering));
        counts.retain(|_, count| *count > 0);
    }
}

fn bytes_of(counts: &HashMap<Vec<u8>, u64>) -> usize {
    counts.keys().map(|value| value.len() + VALUE_OVERHEAD_BYTES).sum()
}

impl Common {
    fn add<'a>(&mut self, field: &str, counts: impl Iterator<Item = (&'a [u8], u64)>) {
        if self.by_field.len() >= CONTRAST_FIELDS_MAX && !self.by_field.contains_key(field) {
            self.has_left_out_fields = true;
            return;
        }
        let known = self.by_field.entry(field.into()).or_default();
        self.bytes -= bytes_of(known);
        counts.for_each(|(value, count)| *known.entry_ref(value).or_default() += count);
        reduce(known);
        self.bytes += bytes_of(known);
    }

    pub fn merged(all: Vec<Common>) -> Common {
        let mut merged = Common::default();
        for common in all {
            merged.events += common.events;
            merged.has_left_out_fields |= common.has_left_out_fields;
            for (field, counts) in &common.by_field {
                merged.add(field, counts.iter().map(|(value, count)| (&value[..], *count)));
            }
        }
        merged
    }

    /// For each field, every value that may have a share of [`SHARE_MIN`].
    pub fn into_candidates(self) -> Vec<(String, Vec<Vec<u8>>)> {
        let count_min = self.events as f64 * (SHARE_MIN - 1.0 / VALUES_MAX as f64);
        let values = |counts: HashMap<Vec<u8>, u64>| {
            Vec::from_iter(
                counts.into_iter().filter(|(_, count)| *count as f64 >= count_min).map(|(value, _)| value),
            )
        };
        let all = self.by_field.into_iter().map(|(field, counts)| (field, values(counts)));
        all.filter(|(_, values)| !values.is_empty()).collect()
    }
}

impl Finder {
    fn names(&self, run: &Opened<'_>) -> Result<BTreeSet<String>> {
        let mut names = BTreeSet::from_iter(
            run.sources().iter().flat_map(|source| OriginField::names_of(run.place, &source.origin)),
        );
        let own = run.own_names();
        // Any name that no format gives will do.
        let must_parse = own.is_none() || run.parsers().iter().any(|parser| parser.seeks_in_text(ROUTE));
        names.extend(own.into_iter().flatten().map(|name| String::from_utf8_lossy(name).into_owned()));
        if must_parse {
            let some = Vec::from_iter(
                run.picks.iter().copied().step_by(run.picks.len().div_ceil(NAMING_EVENTS_MAX)),
            );
            let batch = run.batch(&some)?;
            let (mut parsed, mut clock, wanted) = (Parsed::default(), Clock::default(), Wanted::all());
            for view in (0..some.len() as u32).map(|index| batch.view(index)) {
                view.parse(&wanted, &mut clock, &mut parsed);
                names.extend(parsed.fields(view.bytes).map(|(name, _)| name.to_owned()));
                each_sought_pair(view.parsed(run.place, &parsed), |name, _| _ = names.insert(name.into()));
            }
        }
        names.insert(ROUTE.into());
        if names.remove(MESSAGE) {
            names.insert(PATTERN.into());
        }
        names.retain(|name| self.is_compared(name));
        Ok(names)
    }

    fn is_compared(&self, name: &str) -> bool {
        let last_word = name.rsplit('.').next().unwrap_or(name).replace(['_', '-'], "").to_lowercase();
        let is_id = IDS.contains(&&*last_word) && (last_word != "id" || !name.contains('.'));
        // `msg` and the like are the message again.
        let is_message = matches!(name, "msg" | "MESSAGE" | "Message");
        is_name(name)
            && !is_id
            && !is_message
            && !names_a_time(name)
            && !self.tested.iter().any(|tested| tested == name)
    }
}

impl Gatherer for Finder {
    type Sum = Common;

    fn add_run(&self, run: &Opened<'_>, common: &mut Common) -> Result<()> {
        let names = self.names(run)?;
        common.has_left_out_fields |= names.len() > CONTRAST_FIELDS_MAX;
        let fields =
            Vec::from_iter(names.iter().take(CONTRAST_FIELDS_MAX).map(|name| Arc::new(Field::named(name))));
        for (coded, field) in run.coded(&fields, &run.picks)?.iter().zip(&fields) {
            let mut counts = HashMap::<&[u8], u64>::default();
            for (value, count) in coded.values.iter().zip(coded.counts()) {
                if count > 0 && value.len() <= CONTRAST_VALUE_BYTES_MAX {
                    *counts.entry(value).or_default() += u64::from(count);
                }
            }
            reduce(&mut counts);
            common.add(&field.name, counts.into_iter());
        }
        common.events += run.picks.len() as u64;
        Ok(())
    }

    fn bytes(common: &Common) -> usize {
        common.bytes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_common_value_is_found_among_any_number_of_rare_ones() {
        for seed in 0..20 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut values = Vec::from_iter(
                (0..20_000).map(|number| if number < 400 { 0 } else { random.u32(1..50 << seed) }),
            );
            random.shuffle(&mut values);
            let mut halves = [Common::default(), Common::default()];
            for run in values.chunks(random.usize(1..500)) {
                let run = Vec::from_iter(run.iter().map(|value| value.to_le_bytes()));
                let half = &mut halves[random.usize(..2)];
                half.events += run.len() as u64;
                half.add("field", run.iter().map(|value| (&value[..], 1)));
                assert!(half.by_field["field"].len() <= VALUES_MAX);
            }
            assert!(
                Common::merged(halves.into()).into_candidates()[0].1.contains(&vec![0; 4]),
                "seed {seed}"
            );
        }
    }
}
