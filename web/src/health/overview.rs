//! Each log's rate, errors and size.

use logweir_api::health::{self, LogOverview, LogSizes, Overview, OverviewRequest};
use logweir_model::Log;
use logweir_store::Minute;

use super::survey::Survey;
use crate::call::Call;
use crate::error::Result;
use crate::timestamp;
use crate::totals::LogTotals;

const MINUTE_MS: u64 = 60_000;
const MINUTES: usize = 60;

pub fn overview(call: &Call, request: OverviewRequest) -> Result<Overview> {
    let survey = Survey::begin(call).with_totals(call, false);
    let logs = survey.logs().map(|(log, totals)| describe(log, &totals, survey.now_ms, request.compact));
    let warning = |cause| format!("the figures may be out of date, since the store is down: {cause}");
    Ok(Overview { logs: logs.collect(), warning: survey.store_trouble.as_ref().map(warning) })
}

pub fn sizes(log: &Log, LogTotals { kept, newest, .. }: &LogTotals) -> LogSizes {
    LogSizes {
        name: log.name.to_string(),
        paused: log.settings.paused,
        read_as: newest.read_as(log),
        events: kept.events,
        unparsed: kept.unparsed,
        gaps: kept.gaps,
        raw_bytes: kept.raw_bytes,
        stored_bytes: kept.stored_bytes,
    }
}

fn describe(log: &Log, totals: &LogTotals, now_ms: u64, compact: bool) -> LogOverview {
    let format = totals.newest.formats(log).first().copied().unwrap_or("auto");
    let minutes = last_hour(&totals.minutes, now_ms);
    let active = || minutes.iter().skip_while(|minute| minute.events == 0);
    let in_full = |minute: &Minute| health::Minute {
        time: timestamp(minute.start_ms),
        events: minute.events,
        errors: minute.errors,
    };
    LogOverview {
        sizes: sizes(log, totals),
        project: log.name.project.clone(),
        format: format.into(),
        events_per_second: rate(&minutes, now_ms),
        last_arrival: (totals.kept.last_ms > 0).then(|| timestamp(totals.kept.last_ms)),
        minute_events: compact.then(|| active().map(|minute| minute.events).collect()),
        minute_errors: compact.then(|| active().map(|minute| minute.errors).collect()),
        minutes: (!compact).then(|| minutes.iter().map(in_full).collect()),
    }
}

/// Oldest first, ending with the minute that is going on.
fn last_hour(recent: &[Minute], now_ms: u64) -> [Minute; MINUTES] {
    let first_ms = (now_ms / MINUTE_MS + 1).saturating_sub(MINUTES as u64) * MINUTE_MS;
    let mut hour =
        std::array::from_fn(|at| Minute { start_ms: first_ms + at as u64 * MINUTE_MS, events: 0, errors: 0 });
    for minute in recent.iter().filter(|minute| minute.start_ms >= first_ms) {
        // A master's clock may be ahead of this server's.
        let sum: &mut Minute =
            &mut hour[(((minute.start_ms - first_ms) / MINUTE_MS) as usize).min(MINUTES - 1)];
        sum.events += minute.events;
        sum.errors += minute.errors;
    }
    hour
}

/// Over this minute and the one before.
fn rate([.., before, current]: &[Minute; MINUTES], now_ms: u64) -> f64 {
    (before.events + current.events) as f64 * 1000.0 / (now_ms - before.start_ms) as f64
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::samples::NOW_MS;

    #[test]
    fn minutes_of_several_parts_are_added_up() {
        let minute = |ago: u64, events| Minute { start_ms: NOW_MS - ago * MINUTE_MS, events, errors: 1 };
        let recent = [minute(60, 7), minute(59, 3), minute(1, 400), minute(1, 200), minute(0, 300)];
        let hour = last_hour(&recent, NOW_MS + 30_000);
        assert_eq!((hour[0], hour[1].events, hour[58].errors), (minute(59, 3), 0, 2));
        assert_eq!(rate(&hour, NOW_MS + 30_000), 10.0);
    }
}
