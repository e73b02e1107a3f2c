//! Saving and removing views.

use std::collections::BTreeSet;

use logweir_api::Empty;
use logweir_api::reading::{StatsRequest, listed};
use logweir_api::saved::{self as api, ForceOption, Keys, ViewList, label_name};
use logweir_catalog::{Table, View};
use logweir_model::units::Span;
use logweir_model::{Question, SavedView, ViewSettings};
use logweir_query::Scope;

use super::saved::{self, Kind};
use crate::call::Call;
use crate::error::{Error, Result};
use crate::watch::forget_counter;

const METRIC_CHARS_MAX: usize = 100;
/// The server's own metrics, and those that Prometheus adds to each scrape.
const TAKEN_PREFIXES: [&str; 2] = ["logweir_", "scrape_"];

impl Kind for ViewSettings {
    const WORD: &str = "view";

    fn table(view: &View) -> &Table<SavedView> {
        &view.views
    }

    fn question(&self) -> &Question {
        &self.question
    }

    fn check(call: &Call, saved: &SavedView, scope: &Scope) -> Result<Vec<String>> {
        let settings = &saved.settings;
        if !settings.compare.is_empty() {
            settings.compare.parse::<Span>()?;
        }
        if !settings.metric.is_empty() {
            check_metric(call, saved)?;
        }
        Ok(call.app.engine.check(scope, &StatsRequest::from(settings))?)
    }

    fn forget(call: &Call, saved: &SavedView) -> Result<()> {
        forget_counter(&call.app, saved.id)
    }
}

fn check_metric(call: &Call, saved: &SavedView) -> Result<()> {
    let ViewSettings { metric, question, .. } = &saved.settings;
    let is_name = label_name(metric) == *metric && metric.len() <= METRIC_CHARS_MAX;
    if !is_name || metric == "up" || TAKEN_PREFIXES.iter().any(|prefix| metric.starts_with(prefix)) {
        return Err(Error::invalid(format!(
            "{metric:?} cannot name a metric; use up to {METRIC_CHARS_MAX} letters, digits and '_', such as shop_errors_total, \
             and do not start with logweir_ or scrape_"
        )));
    }
    if call
        .app
        .catalog
        .fresh_view()
        .views
        .values()
        .any(|other| other.settings.metric == *metric && other.name != saved.name)
    {
        return Err(Error::conflict(format!("another view has the metric {metric}; choose another name")));
    }
    let fields = listed(&question.by);
    if BTreeSet::from_iter(fields.iter().map(|field| label_name(field))).len() < fields.len() {
        return Err(Error::invalid("two of the fields to group by would be the same label; leave one out"));
    }
    if StatsRequest::from(question).figures().len() > 1 {
        call.warn(format!("{metric} counts the view's events; its other measures are not in the metric"));
    }
    Ok(())
}

fn describe(saved: &SavedView) -> api::View {
    api::View {
        name: saved.name.to_string(),
        project: saved.name.project.clone(),
        settings: saved.settings.clone(),
    }
}

pub fn list(call: &Call) -> Result<ViewList> {
    Ok(ViewList { views: saved::seen(call.who(), &call.app.catalog.fresh_view()).map(describe).collect() })
}

pub fn get(call: &Call) -> Result<api::View> {
    Ok(describe(&saved::find(call, &call.name)?))
}

pub fn save(call: &Call, option: ForceOption, keys: Keys<ViewSettings>) -> Result<api::View> {
    let old = |name: &str| call.app.catalog.view().views.get(name).cloned();
    let new = saved::named(call, keys)?;
    let had_metric = old(&new.name.to_string()).is_some_and(|old| !old.settings.metric.is_empty());
    let stored = saved::save(call, new, option.force, true)?;
    if had_metric && stored.settings.metric.is_empty() {
        call.warn("the view that it replaces had a metric, which is gone now");
        forget_counter(&call.app, stored.id)?;
    }
    Ok(describe(&stored))
}

pub fn remove(call: &Call) -> Result<Empty> {
    saved::remove::<ViewSettings>(call, &saved::find(call, &call.name)?).map(|()| Empty {})
}
