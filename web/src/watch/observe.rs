//! Reading an alert's windows, for its checks and for a trial alike.

use std::io;
use std::ops::Range;
use std::time::Instant;

use logweir_alerts::{Reading, Rule, Window};
use logweir_api::alerts::Finding;
use logweir_api::reading::{Event, SearchRequest};
use logweir_api::{FieldValue, Fields};
use logweir_model::{AlertSettings, Log, Question, Saved};
use logweir_query::{EventSink, KnownPatterns, Scope, Sink, Slices, arrived_term};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};

use super::groups::{group_of, terms_of};
use super::stored::Record;
use crate::access::Who;
use crate::app::App;
use crate::error::{Error, Result};
use crate::timestamp;

const WEEK_MS: u64 = 7 * 86_400_000;
/// Old lines are learnt in pieces of this length.
const LESSON_MS: u64 = 600_000;
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
const EXAMPLES: usize = 3;
const EXAMPLE_CHARS_MAX: usize = 500;

/// The patterns of what arrived in a stretch of time.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Learnt {
    question: Question,
    ms: Range<u64>,
    patterns: KnownPatterns,
}

impl Record for Learnt {
    const KIND: &str = "alert-patterns";
}

pub struct Observer {
    pub settings: AlertSettings,
    pub rule: Rule,
    pub slices: Slices,
    pub learnt: Learnt,
}

/// Each alert and view has a share of its own of the server's limits on reading.
pub fn scope_for<S>(app: &App, saved: &Saved<S>, logs: Vec<Log>) -> Scope {
    let (who, view) = (Who::of_saved(saved), app.catalog.view());
    let is_log = std::sync::Arc::new(move |name: &str| who.log(&view, name).is_ok());
    Scope { is_log: Some(is_log), ..app.scope(&format!("saved {:08x}", saved.id), logs) }
}

/// The warnings of the last window, if they have left the condition's column without any value.
pub fn first_window(app: &App, scope: &Scope, rule: &Rule) -> Result<Vec<String>> {
    /// Enough to see what a field holds, and quick on any log.
    const LOOK_MS: u64 = 60_000;
    let Some(condition) = &rule.condition else { return Ok(Vec::new()) };
    let window = scope.now_ms - LOOK_MS..scope.now_ms;
    let counted = app.engine.count_arrivals(scope, &rule.request, &mut Slices::default(), &[window])?;
    let has_value =
        counted.rows.iter().any(|row| number(row, &condition.column).is_some_and(|value| value != 0.0));
    Ok(if has_value { Vec::new() } else { counted.warnings })
}

fn number(row: &Fields<'_>, column: &str) -> Option<f64> {
    match *row.get(column)? {
        FieldValue::Int(value) => Some(value as f64),
        FieldValue::Float(value) => Some(value),
        _ => None,
    }
}

fn first_added_ms(scope: &Scope) -> u64 {
    scope.logs.iter().map(|log| log.created_ms).min().unwrap_or(scope.now_ms)
}

impl Observer {
    pub fn new(settings: &AlertSettings, id: u32) -> Result<Observer> {
        Ok(Observer {
            rule: Rule::new(settings, id)?,
            settings: settings.clone(),
            slices: Slices::default(),
            learnt: Learnt::default(),
        })
    }

    /// Takes in the week's patterns up to `until_ms`, and says whether it has them all by the deadline.
    pub fn learn(&mut self, app: &App, scope: &Scope, until_ms: u64, deadline: Instant) -> Result<bool> {
        let Observer { settings, learnt, .. } = self;
        let oldest_ms = first_added_ms(scope).max(until_ms - WEEK_MS);
        if learnt.question != settings.question || learnt.ms.end < oldest_ms.min(until_ms) {
            *learnt =
                Learnt { question: settings.question.clone(), ms: until_ms..until_ms, ..Learnt::default() };
        }
        while settings.new_patterns && (learnt.ms.end < until_ms || learnt.ms.start > oldest_ms) {
            if Instant::now() > deadline {
                return Ok(false);
            }
            let Range { start, end } = learnt.ms;
            let lesson = if end < until_ms {
                end..until_ms.min(end + LESSON_MS)
            } else {
                oldest_ms.max(start - LESSON_MS)..start
            };
            app.engine.meet_patterns(scope, &settings.question.q, &mut learnt.patterns, &lesson, false)?;
            learnt.ms = start.min(lesson.start)..end.max(lesson.end);
        }
        Ok(true)
    }

    pub fn is_learning(&self, scope: &Scope, end_ms: u64) -> bool {
        self.settings.new_patterns && end_ms < first_added_ms(scope) + self.settings.learn.0
    }

    /// The window that ends at `end_ms`. The one before it ended at `judged_ms`.
    pub fn window(&mut self, app: &App, scope: &Scope, judged_ms: u64, end_ms: u64) -> Result<Window> {
        let readings = match &self.rule.condition {
            Some(condition) => {
                let request = &self.rule.request;
                let counted =
                    app.engine.count_arrivals(scope, request, &mut self.slices, &self.rule.slices(end_ms))?;
                if let Some(damage) = counted.damage.into_iter().next() {
                    return Err(Error::internal(damage));
                }
                let reading = |(row, term)| Reading {
                    group: group_of(row, &request.by),
                    term,
                    value: number(row, &condition.column),
                };
                counted.rows.iter().zip(terms_of(&counted.rows, &request.by)).map(reading).collect()
            }
            None => self.new_patterns(app, scope, judged_ms..end_ms)?,
        };
        Ok(Window {
            end_ms,
            readings,
            is_sure: true,
            is_whole: end_ms - self.rule.over_ms >= first_added_ms(scope),
        })
    }

    fn new_patterns(&mut self, app: &App, scope: &Scope, ms: Range<u64>) -> Result<Vec<Reading>> {
        let tells = !self.is_learning(scope, ms.end);
        let Learnt { patterns, question, ms: learnt_ms } = &mut self.learnt;
        patterns.forget_before(ms.start - WEEK_MS);
        let new = app.engine.meet_patterns(scope, &question.q, patterns, &ms, tells)?;
        learnt_ms.end = learnt_ms.end.max(ms.end);
        let reading = |new: logweir_query::NewPattern| Reading {
            group: [("pattern".into(), new.pattern.into())].into(),
            value: Some(new.count as f64),
            term: new.term,
        };
        Ok(new.into_iter().map(reading).collect())
    }

    /// Examples are looked for only with a scope.
    pub fn finding(&self, app: &App, scope: Option<&Scope>, reading: &Reading, end_ms: u64) -> Finding {
        let Question { log, q, ratio, .. } = &self.settings.question;
        let ascending = self.rule.is_below();
        let is_of_ratio =
            !ascending && self.rule.condition.as_ref().is_some_and(|condition| condition.column == "ratio");
        let parts = [q.trim(), if is_of_ratio { ratio.trim() } else { "" }, &reading.term];
        let bracketed = |part: &str| if part.contains(' ') { format!("({part})") } else { part.into() };
        let terms = parts.into_iter().filter(|part| !part.is_empty()).map(bracketed);
        let q = Vec::from_iter(terms.chain([arrived_term(&(end_ms - self.rule.over_ms..end_ms))])).join(" ");
        // The lines that weigh most come first: for a percentile of times, the slowest.
        let sort = self.rule.measured_field().unwrap_or_default().to_owned();
        let ascending = ascending && !sort.is_empty();
        let keys =
            [("log", &**log), ("q", &q), ("sort", &sort), ("ascending", if ascending { "true" } else { "" })];
        let keys = keys
            .iter()
            .filter(|(_, text)| !text.is_empty())
            .map(|(key, text)| format!("&{key}={}", utf8_percent_encode(text, ESCAPED)));
        let link = format!("{}/?view=search{}", app.config.public_url, String::from_iter(keys));
        let mut examples = Examples(Vec::new());
        let request =
            SearchRequest { q, sort, ascending, limit: EXAMPLES, fields: false, ..SearchRequest::default() };
        if let Some(Err(error)) = scope.map(|scope| app.engine.search(scope, &request, &mut examples)) {
            tracing::warn!(%error, "a notification goes without examples");
        }
        Finding {
            group: reading.group.clone(),
            value: reading.value,
            since: timestamp(end_ms),
            examples: examples.0,
            link,
        }
    }
}

struct Examples(Vec<String>);

impl Sink for Examples {
    fn warning(&mut self, _: String) -> io::Result<()> {
        Ok(())
    }
}

impl EventSink for Examples {
    fn event(&mut self, event: &Event<'_>) -> io::Result<()> {
        self.0.extend(event.gap.is_none().then(|| event.raw.chars().take(EXAMPLE_CHARS_MAX).collect()));
        Ok(())
    }
}
