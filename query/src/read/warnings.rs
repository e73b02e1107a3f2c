//! Why an answer may be incomplete.

use std::sync::Arc;

use logweir_api::End;
use logweir_model::{Feed, first_few};

use super::{Job, Plan, PreparedLog, Selection};
use crate::export::GAPS_NEAR;
use crate::language::Query;
use crate::range::{TimeRange, timestamp};
use crate::{Result, Sink};

/// An earlier range gets a warning if events begin later than one part in so many into it.
const UNCOVERED_PART_MAX: i64 = 5;
/// Further damaged parts are only counted.
const DAMAGED_PARTS_NAMED_MAX: usize = 5;

impl Job<'_> {
    /// What is known before the store is read.
    pub fn warnings(&self, times: TimeRange) -> Vec<String> {
        let Some(first) = self.prepared_logs.first() else { return Vec::new() };
        let down = (self.scope.feeds.iter())
            .filter_map(|feed| Some(Job::down(&**feed, &feed.head(first.log.id).err()?)));
        let cuts = [self.retention_warning(times), self.size_warning(times.since_us), self.table_warning()];
        down.chain(cuts.into_iter().flatten()).collect()
    }

    /// Those, and what the reading has shown. `has_gaps` says that some part that it took has a gap notice.
    pub fn range_warnings(&self, times: TimeRange, has_gaps: bool) -> Vec<String> {
        self.warnings(times).into_iter().chain(has_gaps.then(|| GAPS_NEAR.into())).collect()
    }

    /// What makes a comparison of `times` with `earlier` misleading. `is_empty` says that nothing matches in the earlier one.
    pub fn comparison_warning(
        &self,
        times: TimeRange,
        earlier: TimeRange,
        is_empty: bool,
    ) -> Result<Option<String>> {
        let [since, until] = [earlier.since_us, earlier.until_us].map(timestamp);
        let range = format!("the earlier range, from {since:.0} to {until:.0}");
        if earlier.until_us > times.since_us {
            return Ok(Some(format!(
                "{range}, overlaps this one, which hides changes; compare with more than the range's length"
            )));
        }
        if is_empty {
            return Ok(Some(format!("no event matches in {range}, so all looks new")));
        }
        let until_then = Selection::new(Query::everything(), TimeRange { since_us: i64::MIN, ..earlier });
        let parts = Plan { job: &self.aside(), selection: &until_then }.all_parts()?;
        let first_us = parts.iter().map(|planned| planned.part.digest.time_min_us).min().unwrap_or(i64::MIN);
        let is_late =
            first_us > earlier.since_us + (earlier.until_us - earlier.since_us) / UNCOVERED_PART_MAX;
        Ok(is_late.then(|| {
            format!(
                "the events begin only at {:.0}, within {range}, so its counts are low",
                timestamp(first_us)
            )
        }))
    }

    pub fn table_warning(&self) -> Option<String> {
        self.events.table_damage().map(|damage| format!("any answer may lack lines, since {damage}"))
    }

    /// Whoever gives no range asks for what the retention keeps, and needs no warning.
    fn retention_warning(&self, times: TimeRange) -> Option<String> {
        let earliest_us = if times.since_us > i64::MIN { times.since_us } else { times.until_us };
        let is_reached = |prepared: &PreparedLog| {
            earliest_us < self.horizon_us(prepared)
                && self.horizon(prepared).millis > prepared.log.created_ms
                && !prepared.log.is_cut_by_size(self.scope.now_ms)
        };
        let (logs, horizon) = self.latest_horizon(is_reached)?;
        Some(format!(
            "the range reaches before the retention horizon of {logs}: lines collected before {horizon:.0} are no longer kept"
        ))
    }

    /// For an answer that goes back to `since_us`.
    pub fn size_warning(&self, since_us: i64) -> Option<String> {
        let is_reached = |prepared: &PreparedLog| {
            since_us < self.horizon_us(prepared) && prepared.log.is_cut_by_size(self.scope.now_ms)
        };
        let (logs, horizon) = self.latest_horizon(is_reached)?;
        Some(format!(
            "a size limit (--max-size or --max-disk) has cut {logs} short: lines collected before {horizon:.0} are no \
             longer kept"
        ))
    }

    fn horizon_us(&self, prepared: &PreparedLog) -> i64 {
        self.horizon(prepared).millis as i64 * 1000
    }

    /// Names the chosen log with the latest horizon, and counts the others.
    fn latest_horizon(&self, is_chosen: impl Fn(&PreparedLog) -> bool) -> Option<(String, jiff::Timestamp)> {
        let chosen: Vec<&Arc<PreparedLog>> =
            self.prepared_logs.iter().filter(|prepared| is_chosen(prepared)).collect();
        let prepared = chosen.iter().max_by_key(|prepared| self.horizon_us(prepared))?;
        let others = if chosen.len() > 1 { format!(" and {} more", chosen.len() - 1) } else { String::new() };
        Some((format!("{}{others}", prepared.name), timestamp(self.horizon_us(prepared))))
    }

    /// For the events that were found to be lost since the last call.
    pub fn damage_warnings(&self) -> Vec<String> {
        let lost = self.damage.take().into_iter().filter(|damage| damage.lost.is_some());
        let warnings = Vec::from_iter(lost.filter_map(|damage| {
            Some(format!(
                "gap: {}; see `logweir check`",
                damage.describe(&self.prepared(damage.part.lane.log)?.log.name)
            ))
        }));
        first_few(warnings, DAMAGED_PARTS_NAMED_MAX, |more| {
            format!("gap: {more} more parts are damaged; `logweir check` lists them")
        })
    }

    /// Ends an answer, with a warning of the damage that was met on the way.
    pub fn end(&self, sink: &mut dyn Sink, more: bool, cursor: Option<String>) -> Result<End> {
        sink.warnings(self.damage_warnings())?;
        Ok(End { more, cursor, explain: Some(self.usage.explain()), ..End::default() })
    }

    pub fn down(feed: &dyn Feed, error: &dyn std::fmt::Display) -> String {
        format!("master {} is down ({error}); only the lines that it has stored are shown", feed.name())
    }
}
