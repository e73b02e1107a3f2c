//! What a report asks for: its groups, intervals and measures.

use jiff::tz::{Offset, TimeZone};
use logweir_api::reading::StatsRequest;
use logweir_model::units::Span;
use logweir_parsers::Wanted;

use crate::error::at_most;
use crate::language::OriginField;
use crate::limits::STATS_FIELDS_MAX;
use crate::range::{timestamp, zone};
use crate::{Error, Result};

const HOUR_US: i64 = 3_600_000_000;
const WEEK_US: i64 = 7 * 24 * HOUR_US;
/// The epoch was a Thursday.
const FIRST_MONDAY_US: i64 = 4 * 24 * HOUR_US;
const EVERY_MAX: Span = Span::days(36_500);

/// A field of events, or of their origin.
pub struct Column {
    pub name: String,
    pub source: ValueSource,
}

pub enum ValueSource {
    Origin(OriginField),
    /// An index into [`Report::fields`].
    Field(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Function {
    Sum,
    Avg,
    Percentiles,
    Distinct,
}

pub struct Report {
    pub by: Vec<Column>,
    pub measures: Vec<(Function, Column)>,
    pub top: usize,
    pub every: Option<Every>,
    /// The fields of events that it needs, each once.
    pub fields: Vec<String>,
    pub wanted: Wanted,
}

/// Intervals that start on round times of the reader's clock.
pub struct Every {
    span_us: i64,
    zone: TimeZone,
}

/// Adds to `fields` those that are new.
fn columns(list: &str, fields: &mut Vec<String>) -> Vec<Column> {
    let names: Vec<&str> = list.split(',').map(str::trim).filter(|name| !name.is_empty()).collect();
    let distinct =
        names.iter().enumerate().take(4 * STATS_FIELDS_MAX).filter(|(at, name)| !names[..*at].contains(name));
    let mut source_of = |name: &str| {
        OriginField::named(name).map(ValueSource::Origin).unwrap_or_else(|| {
            let place = fields.iter().position(|known| known == name).unwrap_or(fields.len());
            fields.extend((place == fields.len()).then(|| name.into()));
            ValueSource::Field(place)
        })
    };
    distinct.map(|(_, name)| Column { name: name.to_string(), source: source_of(name) }).collect()
}

impl Report {
    pub fn new(request: &StatsRequest) -> Result<Report> {
        let mut fields = Vec::new();
        let by = columns(&request.by, &mut fields);
        let lists = [
            (Function::Sum, &request.sum),
            (Function::Avg, &request.avg),
            (Function::Percentiles, &request.percentiles),
            (Function::Distinct, &request.distinct),
        ];
        let with = |(function, list): (Function, &String)| {
            columns(list, &mut fields).into_iter().map(move |column| (function, column))
        };
        let measures: Vec<_> = lists.into_iter().flat_map(with).collect();
        at_most("the number of fields to group by", by.len(), STATS_FIELDS_MAX)?;
        at_most("the number of measures", measures.len(), STATS_FIELDS_MAX)?;
        let every =
            (!request.every.is_empty()).then(|| Every::new(&request.every, &request.tz)).transpose()?;
        if let Some(Column { name, .. }) =
            by.iter().find(|by| by.name == "count" || (by.name == "time" && every.is_some()))
        {
            return Err(Error::invalid(format!("rows have a {name} of their own; group by another field")));
        }
        Ok(Report { by, measures, top: request.top, every, wanted: Wanted::new(&fields), fields })
    }

    /// Whether it groups by, or measures, where events are from.
    pub fn has_origins(&self) -> bool {
        let mut columns = self.by.iter().chain(self.measures.iter().map(|(_, column)| column));
        columns.any(|column| matches!(column.source, ValueSource::Origin(_)))
    }

    pub fn has_whole_seconds(&self) -> bool {
        self.every.as_ref().is_none_or(|every| every.span_us % 1_000_000 == 0)
    }

    /// The start of the interval that holds a time; 0 if there are no intervals.
    pub fn interval(&self, time_us: i64) -> i64 {
        self.every.as_ref().map_or(0, |every| every.start(time_us))
    }
}

impl Every {
    fn new(text: &str, tz: &str) -> Result<Every> {
        let span: Span = text.parse()?;
        if span > EVERY_MAX {
            return Err(Error::invalid(format!("every is {text}; the most is {EVERY_MAX}")));
        }
        Ok(Every { span_us: span.0 as i64 * 1000, zone: zone(tz)? })
    }

    fn start(&self, time_us: i64) -> i64 {
        let time = timestamp(time_us);
        let local_us = time.as_microsecond() + i64::from(self.zone.to_offset(time).seconds()) * 1_000_000;
        let origin_us = if self.span_us % WEEK_US == 0 { FIRST_MONDAY_US } else { 0 };
        let past_us = (local_us - origin_us).rem_euclid(self.span_us);
        // Short intervals keep apart the hour that happens twice. Long ones stretch over a change of the clocks.
        let by_clock = || self.zone.to_timestamp(Offset::UTC.to_datetime(timestamp(local_us - past_us))).ok();
        let start = if self.span_us > HOUR_US { by_clock() } else { None };
        start.map_or(time.as_microsecond() - past_us, |start| start.as_microsecond())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn intervals_follow_the_readers_clock() {
        let check = |every, tz, time: &str, expected: &str| {
            let time_us = time.parse::<jiff::Timestamp>().unwrap().as_microsecond();
            assert_eq!(timestamp(Every::new(every, tz).unwrap().start(time_us)).to_string(), expected);
        };
        check("1h", "", "2015-05-18T12:59:59Z", "2015-05-18T12:00:00Z");
        check("1h", "Asia/Kolkata", "2015-05-18T12:10:00Z", "2015-05-18T11:30:00Z");
        check("1w", "", "2026-03-01T10:00:00Z", "2026-02-23T00:00:00Z");
        // The clocks went back at 01:00Z: one day of 25 hours, and two hours called 02:00.
        check("1d", "Europe/Paris", "2025-10-26T22:59:00Z", "2025-10-25T22:00:00Z");
        check("1h", "Europe/Paris", "2025-10-26T00:30:00Z", "2025-10-26T00:00:00Z");
        check("1h", "Europe/Paris", "2025-10-26T01:30:00Z", "2025-10-26T01:00:00Z");
    }
}
