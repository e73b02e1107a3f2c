//! A table as rows, in order.

use std::cmp::Ordering;

use hashbrown::{HashMap, HashSet};
use logweir_api::{FieldValue, Fields};
use serde_json::Value as Json;

use super::measure::Measure;
use super::report::Report;
use super::table::{Group, Key, Table};
use crate::Result;
use crate::range::timestamp;

/// Beyond this, JavaScript rounds a number, and it is likely an id anyway.
const SAFE_INTEGER_MAX: u64 = 1 << 53;

/// Gives the rows, and says whether `top` left some out.
pub fn each_row(
    report: &Report,
    mut table: Table,
    mut each: impl FnMut(Fields<'_>) -> Result<()>,
) -> Result<bool> {
    if report.by.is_empty() && report.every.is_none() {
        let mut key = Key::default();
        key.start(0);
        table.add(report, &key.0, 0, |_, _| {});
    }
    let mut more = false;
    let choose = |groups: &mut Vec<Group<'_>>| {
        let all = groups.len();
        keep_top(report, groups);
        more = groups.len() < all;
        groups.sort_unstable_by(|one, other| {
            let interval = |group: &Group<'_>| Key::split(group.key).0;
            let by_size = || larger_first(&(one.count, one.key), &(other.count, other.key));
            interval(one).cmp(&interval(other)).then_with(by_size)
        });
    };
    table.drain(choose, |group, measures| each(row(report, group, measures)))?;
    Ok(more)
}

fn larger_first(one: &(u64, &[u8]), other: &(u64, &[u8])) -> Ordering {
    other.0.cmp(&one.0).then_with(|| Key::values(one.1).cmp(Key::values(other.1)))
}

/// With intervals, `top` picks the values that are largest overall.
fn keep_top(report: &Report, groups: &mut Vec<Group<'_>>) {
    if report.top == 0 {
        return;
    }
    let mut totals = Vec::from_iter(groups.iter().map(|group| (group.count, group.key)));
    if report.every.is_some() {
        let mut by_values = HashMap::<&[u8], (u64, &[u8])>::default();
        totals
            .drain(..)
            .for_each(|(count, key)| by_values.entry(Key::split(key).1).or_insert((0, key)).0 += count);
        totals.extend(by_values.into_values());
    }
    if totals.len() > report.top {
        let (largest, ..) = totals.select_nth_unstable_by(report.top, larger_first);
        let largest = HashSet::<_>::from_iter(largest.iter().map(|(_, key)| Key::split(key).1));
        groups.retain(|group| largest.contains(Key::split(group.key).1));
    }
}

fn row<'a>(report: &'a Report, group: &Group<'a>, measures: impl Iterator<Item = Measure>) -> Fields<'a> {
    let mut row = Fields::default();
    if report.every.is_some() {
        row.set("time", FieldValue::Text(timestamp(Key::split(group.key).0).to_string().into()));
    }
    for (column, value) in report.by.iter().zip(Key::values(group.key)) {
        let value = match value.map(String::from_utf8_lossy) {
            None => FieldValue::Null,
            Some(text) if column.name.starts_with('@') => FieldValue::Text(text),
            Some(text) => typed(&text).unwrap_or(FieldValue::Text(text)),
        };
        row.set(&column.name, value);
    }
    row.set("count", FieldValue::Int(group.count as i64));
    for ((function, column), measure) in report.measures.iter().zip(measures) {
        measure.write(*function, &column.name, &mut row);
    }
    row
}

/// Tallies keep values as text. A group is a number or a boolean if that is exactly how one is written.
fn typed(text: &str) -> Option<FieldValue<'static>> {
    match serde_json::from_str(text).ok()? {
        Json::Bool(value) if text.trim() == text => Some(FieldValue::Bool(value)),
        Json::Number(number) if number.to_string() == text => {
            let float = number.as_f64().filter(|float| float.abs() < SAFE_INTEGER_MAX as f64)?;
            Some(number.as_i64().map_or(FieldValue::Float(float), FieldValue::Int))
        }
        _ => None,
    }
}
