//! A report's tables as rows: which there are, and in what order.

use std::cmp::Ordering;

use hashbrown::{HashMap, HashSet};
use logweir_api::{FieldValue, Fields};

use super::measure::Measure;
use super::report::{Figure, Ranking, Report};
use super::table::{Group, Key, Table};
use crate::budget::Lease;
use crate::fields::{SortValue, typed};
use crate::limits::STATS_GROUPS_MAX;
use crate::range::{TimeRange, timestamp};
use crate::read::Job;
use crate::{Error, Result};

/// A range that starts within this time is about the present, so empty intervals are filled in until now.
const RECENT_US: i64 = 7 * 86_400_000_000;

const CASE_CHECKED_ROWS_MAX: usize = 100;

pub struct Rows<'a> {
    report: &'a Report,
    /// It has a group for each row.
    table: Table,
    before: Option<Table>,
    /// With intervals, the values that `top` has kept, as [`Key::split`] gives them. `None` if it has left out none.
    kept: Option<HashSet<Vec<u8>>>,
    /// For what is held beyond the tables as they were gathered.
    memory: Lease,
}

type Ranked<'a> = (SortValue<'a>, Group);

impl<'a> Rows<'a> {
    pub fn new(
        report: &'a Report,
        table: Table,
        before: Option<Table>,
        job: &Job<'_>,
        times: TimeRange,
    ) -> Result<Rows<'a>> {
        let gathered_bytes = table.bytes();
        let mut rows = Rows { report, table, before, kept: None, memory: job.memory.empty_lease() };
        if report.by.is_empty() && report.every.is_none() {
            rows.table.include(report, &Key::whole().0)?;
        }
        // A group that is gone is a row of 0.
        if let Some(before) = &rows.before {
            before.groups().try_for_each(|group| rows.table.include(report, before.key(group)))?;
        }
        if report.every.is_some() && !report.by.is_empty() && report.top > 0 {
            rows.memory.resize(rows.table.bytes() + rows.before.as_ref().map_or(0, Table::bytes))?;
            rows.keep_top_overall();
        }
        rows.memory.resize(rows.table.bytes() - gathered_bytes)?;
        if report.fill {
            rows.fill(times, job.scope.now_ms)?;
        }
        Ok(rows)
    }

    fn keep_top_overall(&mut self) {
        let report = self.report;
        let measured = match report.ranking {
            Some(Ranking::Figure(figure)) => report.figures[figure].of_measure.map(|(measure, _)| measure),
            _ => None,
        };
        let table = self.table.overall(report, measured);
        let before = self.before.as_ref().map(|before| before.overall(report, measured));
        let ranker = Ranker { report, table: &table, before: before.as_ref() };
        let mut groups = ranker.ranked(table.groups());
        if ranker.keep_top(&mut groups) {
            self.kept =
                Some(groups.iter().map(|(_, group)| Key::split(table.key(*group)).1.to_vec()).collect());
        }
    }

    fn fill(&mut self, times: TimeRange, now_ms: u64) -> Result<()> {
        let Rows { report, table, .. } = self;
        let Some(every) = &report.every else { return Ok(()) };
        let starts = || table.groups().map(|group| Key::split(table.key(group)).0);
        let now_us = now_ms as i64 * 1000;
        let past_last_us = starts().max().map_or(i64::MIN, |last_us| last_us + 1);
        let until_us = match times.until_us {
            i64::MAX if times.since_us < now_us - RECENT_US => past_last_us,
            until_us => until_us.min(now_us).max(past_last_us),
        };
        let since_us =
            if times.since_us > i64::MIN { times.since_us } else { starts().min().unwrap_or(until_us) };
        let all_values = match &self.kept {
            Some(kept) => kept.clone(),
            None if report.by.is_empty() => HashSet::from([Vec::new()]),
            None => table.groups().map(|group| Key::split(table.key(group)).1.to_vec()).collect(),
        };
        let interval_count = (until_us.saturating_sub(since_us) / every.span_us).max(0) as usize;
        if interval_count.saturating_mul(all_values.len().max(1)) > STATS_GROUPS_MAX {
            return Err(Error::Limit(format!(
                "filling would give over {STATS_GROUPS_MAX} rows; narrow the range, choose a longer interval, or add --top"
            )));
        }
        let mut key = Key::default();
        for start_us in every.starts(TimeRange { since_us, until_us }) {
            let bytes = table.bytes();
            for values in &all_values {
                key.set(start_us, values);
                table.include(report, &key.0)?;
            }
            self.memory.grow(table.bytes() - bytes)?;
        }
        Ok(())
    }

    /// Gives the rows, and says whether `top` left some out, and which fields are of `End::mixed_case`.
    pub fn each(self, mut each: impl FnMut(Fields<'_>) -> Result<()>) -> Result<(bool, Vec<String>)> {
        let Rows { report, table, .. } = &self;
        let ranker = Ranker { report, table, before: self.before.as_ref() };
        let is_kept = |group: &Group| {
            self.kept.as_ref().is_none_or(|kept| kept.contains(Key::split(table.key(*group)).1))
        };
        let mut groups = ranker.ranked(table.groups().filter(is_kept));
        let is_by_time = report.every.is_some() && (!report.by.is_empty() || report.ranking.is_none());
        let more = self.kept.is_some() || (!is_by_time && ranker.keep_top(&mut groups));
        let interval = |(_, group): &Ranked<'_>| if is_by_time { Key::split(table.key(*group)).0 } else { 0 };
        groups.sort_unstable_by(|one, other| {
            interval(one).cmp(&interval(other)).then_with(|| ranker.order(one, other))
        });
        groups.iter().try_for_each(|(_, group)| each(ranker.row(*group)))?;
        let has_twin = |&place: &usize| self.has_case_twin(&groups, place);
        Ok((
            more,
            (0..report.by.len())
                .filter(|_| report.checks_case)
                .filter(has_twin)
                .map(|place| report.by[place].name.clone())
                .collect(),
        ))
    }

    /// Whether one of the first rows has a value in this `by` field that another group has in other letter case.
    fn has_case_twin(&self, rows: &[Ranked<'_>], place: usize) -> bool {
        let value = |group: Group| Key::values(self.table.key(group)).nth(place).flatten();
        let mut by_len = HashMap::<usize, Vec<&[u8]>>::new();
        for shown in rows.iter().take(CASE_CHECKED_ROWS_MAX).filter_map(|(_, group)| value(*group)) {
            by_len.entry(shown.len()).or_default().push(shown);
        }
        self.table.groups().filter_map(value).any(|other| {
            let alike = by_len.get(&other.len()).into_iter().flatten();
            alike.into_iter().any(|shown| shown.eq_ignore_ascii_case(other) && *shown != other)
        })
    }
}

#[derive(Clone, Copy)]
struct Ranker<'a> {
    report: &'a Report,
    table: &'a Table,
    before: Option<&'a Table>,
}

impl<'a> Ranker<'a> {
    fn ranked(self, groups: impl Iterator<Item = Group>) -> Vec<Ranked<'a>> {
        let value = |group: Group| match self.report.ranking {
            None => SortValue::Missing,
            Some(Ranking::Time) => SortValue::Number(Key::split(self.table.key(group)).0 as f64),
            Some(Ranking::Value(place)) => SortValue::of(
                &self.report.by[place].name,
                Key::values(self.table.key(group)).nth(place).flatten(),
            ),
            Some(Ranking::Figure(place)) => {
                let figure = &self.report.figures[place];
                match self.results(figure, group)[figure.of_measure.map_or(0, |(_, result)| result)] {
                    FieldValue::Int(number) => SortValue::Number(number as f64),
                    FieldValue::Float(number) => SortValue::Number(number),
                    _ => SortValue::Missing,
                }
            }
        };
        groups.map(|group| (value(group), group)).collect()
    }

    /// Ties go by count, and then by values and time.
    fn order(self, (one_value, one): &Ranked<'_>, (other_value, other): &Ranked<'_>) -> Ordering {
        one_value.order(other_value, self.report.ascending).then(other.count.cmp(&one.count)).then_with(
            || {
                let [one, other] = [one, other].map(|group| self.table.key(*group));
                Key::values(one).cmp(Key::values(other)).then(Key::split(one).0.cmp(&Key::split(other).0))
            },
        )
    }

    /// Says whether it left some out.
    fn keep_top(self, groups: &mut Vec<Ranked<'_>>) -> bool {
        let top = self.report.top;
        let has_more = top > 0 && groups.len() > top;
        if has_more {
            groups.select_nth_unstable_by(top, |one, other| self.order(one, other));
            groups.truncate(top);
        }
        has_more
    }

    /// The figure, among the other results of its measure.
    fn results(self, figure: &Figure, group: Group) -> Vec<FieldValue<'static>> {
        let found = match self.before.filter(|_| figure.is_before) {
            Some(before) => before.find(self.table.key(group)).map(|group| (before, group)),
            None => Some((self.table, group)),
        };
        let Some((measure, _)) = figure.of_measure else {
            return vec![FieldValue::Int(found.map_or(0, |(_, group)| group.count as i64))];
        };
        let function = self.report.measures[measure].0;
        match found {
            Some((table, group)) => table.measures(self.report, group)[measure].results(function),
            None => Measure::new(function).results(function),
        }
    }

    fn row(self, group: Group) -> Fields<'a> {
        let key = self.table.key(group);
        let mut row = Fields::default();
        if self.report.every.is_some() {
            row.set("time", FieldValue::Text(timestamp(Key::split(key).0).to_string().into()));
        }
        for (column, value) in self.report.by.iter().zip(Key::values(key)) {
            row.set(&column.name, typed(&column.name, value));
        }
        let mut figures = self.report.figures.iter().peekable();
        while let Some(&first) = figures.peek() {
            for (result, figure) in self.results(first, group).into_iter().zip(&mut figures) {
                row.set(&figure.name, result);
            }
        }
        row
    }
}
