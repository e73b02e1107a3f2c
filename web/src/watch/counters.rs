//! Views that are metrics. The counts and how far they go are written together, so each event counts once.

use std::collections::BTreeMap;
use std::fmt::Write;

use logweir_api::FieldValue;
use logweir_api::reading::{StatsRequest, listed};
use logweir_api::saved::label_name;
use logweir_model::{Question, SavedView, now_ms};
use logweir_query::{Scope, Slices};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::groups::group_of;
use super::marks::Mark;
use super::state::WRITE_EVERY_MS;
use super::stored::{self, Record, Stored};
use crate::app::App;
use crate::error::Result;

pub const COUNT_EVERY_MS: u64 = 5000;
const STRIDE_MS: u64 = 600_000;
const SERIES_MAX: usize = 500;
/// The value of every label in the series that takes the groups past the cap.
const OTHER: &str = "(other)";

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Counts {
    /// If it changes, the counts start again.
    question: Question,
    until_ms: u64,
    /// By their labels, as Prometheus writes them.
    series: BTreeMap<String, u64>,
    pub failure: Option<String>,
    pub written_ms: u64,
}

impl Record for Counts {
    const KIND: &str = "view-counts";
}

fn labels<'a>(values: impl Iterator<Item = (&'a str, String)>) -> String {
    let label = |(field, value): (&str, String)| {
        format!(
            "{}=\"{}\"",
            label_name(field),
            value.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n")
        )
    };
    Vec::from_iter(values.map(label)).join(",")
}

impl Counts {
    fn advance(&mut self, app: &App, scope: &Scope, stored_ms: u64) -> Result<()> {
        let Question { q, by, .. } = self.question.clone();
        let request = StatsRequest { q, by, ..StatsRequest::default() };
        let slice = self.until_ms..stored_ms.clamp(self.until_ms, self.until_ms + STRIDE_MS);
        for row in app
            .engine
            .count_arrivals(scope, &request, &mut Slices::default(), std::slice::from_ref(&slice))?
            .rows
        {
            let Some(&FieldValue::Int(count)) = row.get("count") else { continue };
            let text = |value: &Value| {
                value.as_str().map_or_else(
                    || if value.is_null() { String::new() } else { value.to_string() },
                    String::from,
                )
            };
            let mut key = labels(
                group_of(&row, &request.by).iter().map(|(field, value)| (field.as_str(), text(value))),
            );
            if self.series.len() >= SERIES_MAX && !self.series.contains_key(&key) {
                key = labels(listed(&request.by).into_iter().map(|field| (field, OTHER.into())));
            }
            *self.series.entry(key).or_default() += count as u64;
        }
        self.until_ms = slice.end;
        Ok(())
    }
}

/// Counts up to the mark, and says when it is due again.
pub fn count(app: &App, view: &SavedView, scope: Result<Scope>, mark: Mark) -> u64 {
    let counted = Stored::<Counts>::load(app, view.id).and_then(|mut stored| {
        let question = &view.settings.question;
        stored.value.take_if(|counts| counts.question != *question);
        let counts = stored.value.get_or_insert_with(|| Counts {
            question: question.clone(),
            until_ms: view.changed_ms,
            ..Counts::default()
        });
        let before = (counts.series.clone(), counts.failure.clone());
        let advanced = scope.and_then(|scope| {
            let stored_ms = mark.stored_ms?;
            counts.advance(app, &scope, stored_ms).map(|()| counts.until_ms < stored_ms)
        });
        counts.failure = advanced.as_ref().err().map(ToString::to_string);
        let is_behind = advanced.unwrap_or(false);
        if is_behind
            || before != (counts.series.clone(), counts.failure.clone())
            || now_ms().abs_diff(counts.written_ms) >= WRITE_EVERY_MS
        {
            counts.written_ms = now_ms();
            stored.save(app)?;
        }
        Ok(is_behind)
    });
    now_ms() + if counted.unwrap_or(false) { 0 } else { COUNT_EVERY_MS }
}

/// In Prometheus's text format.
pub fn counters_text(app: &App) -> Result<String> {
    let catalog = app.catalog.view();
    let views = Vec::from_iter(catalog.views.values().filter(|view| !view.settings.metric.is_empty()));
    let all = if views.is_empty() { BTreeMap::new() } else { stored::all::<Counts>(app)? };
    let mut text = String::new();
    for view in views {
        let Some(Ok(counts)) = all.get(&view.id.to_string()) else { continue };
        let metric = &view.settings.metric;
        _ = writeln!(text, "# HELP {metric} Events of the view {}.\n# TYPE {metric} counter", view.name);
        for (labels, count) in counts.series.iter().filter(|_| counts.question == view.settings.question) {
            _ = if labels.is_empty() {
                writeln!(text, "{metric} {count}")
            } else {
                writeln!(text, "{metric}{{{labels}}} {count}")
            };
        }
    }
    Ok(text)
}

pub fn forget_counter(app: &App, id: u32) -> Result<()> {
    stored::remove::<Counts>(app, id).map(drop)
}
