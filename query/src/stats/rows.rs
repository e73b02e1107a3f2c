//! A table as rows, in order.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value as Json};

use super::report::Report;
use super::table::{Group, Hashing, Key, Table};
use crate::range::timestamp;

/// Beyond this, JavaScript rounds a number, and it is likely an id anyway.
const SAFE_INTEGER_MAX: u64 = 1 << 53;

/// The rows, and whether `top` left some out. With intervals, `top` picks the groups that are largest overall.
pub fn rows(report: &Report, mut table: Table) -> (impl Iterator<Item = Map<String, Json>>, bool) {
    if report.by.is_empty() && report.every.is_none() {
        let mut key = Key::default();
        key.start(0);
        table.add(report, &key, 0, |_, _| {});
    }
    let mut groups: Vec<(Box<[u8]>, Group)> = table.groups.into_iter().collect();
    let all = groups.len();
    if report.top > 0 {
        let largest = largest(&groups, report.top);
        groups.retain(|(key, _)| largest.contains(Key::split(key).1));
    }
    groups.sort_unstable_by(|(key, group), (other_key, other)| {
        let first = |key, group: &Group| (Key::split(key).0, Reverse(group.count));
        first(key, group)
            .cmp(&first(other_key, other))
            .then_with(|| Key::values(key).cmp(Key::values(other_key)))
    });
    let more = groups.len() < all;
    (groups.into_iter().map(|(key, group)| row(report, &key, group)), more)
}

fn largest(groups: &[(Box<[u8]>, Group)], top: usize) -> HashSet<Vec<u8>, Hashing> {
    let mut totals = HashMap::<&[u8], (u64, &[u8]), Hashing>::default();
    for (key, group) in groups {
        totals.entry(Key::split(key).1).or_insert((0, key)).0 += group.count;
    }
    let mut totals: Vec<(u64, &[u8])> = totals.into_values().collect();
    if totals.len() > top {
        totals.select_nth_unstable_by(top, |one, other| {
            other.0.cmp(&one.0).then_with(|| Key::values(one.1).cmp(Key::values(other.1)))
        });
    }
    totals.into_iter().take(top).map(|(_, key)| Key::split(key).1.to_vec()).collect()
}

fn row(report: &Report, key: &[u8], group: Group) -> Map<String, Json> {
    let mut row = Map::new();
    if report.every.is_some() {
        row.insert("time".into(), timestamp(Key::split(key).0).to_string().into());
    }
    for (column, value) in report.by.iter().zip(Key::values(key)) {
        let text = value.map(String::from_utf8_lossy);
        let typed = text.as_deref().filter(|_| !column.name.starts_with('@')).and_then(typed);
        row.insert(column.name.clone(), typed.unwrap_or_else(|| text.into()));
    }
    row.insert("count".into(), group.count.into());
    for ((function, column), measure) in report.measures.iter().zip(group.measures) {
        measure.write(*function, &column.name, &mut row);
    }
    row
}

/// Tallies keep values as text. A group is a number or a boolean if that is exactly how one is written.
fn typed(text: &str) -> Option<Json> {
    let is_exact = |json: &Json| match json {
        Json::Number(number) => {
            number.to_string() == text
                && number.as_f64().is_some_and(|number| number.abs() < SAFE_INTEGER_MAX as f64)
        }
        json => json.is_boolean() && text.trim() == text,
    };
    serde_json::from_str(text).ok().filter(is_exact)
}
