//! The fields of the newest events.

use std::collections::{BTreeMap, HashMap};
use std::ops::ControlFlow;

use logweir_api::reading::{FieldKind, FieldList, FieldsRequest, KnownField};
use logweir_model::{Order, Stamp};
use logweir_parsers::{Clock, Parsed, Value, Wanted};

use super::{Field, ParsedEvent, ROUTE};
use crate::Result;
use crate::error::at_most;
use crate::language::{Query, is_name};
use crate::limits::{FIELDS_EVENTS_DEFAULT, FIELDS_EVENTS_MAX, FIELDS_IN_TEXT_MAX, FIELDS_MAX};
use crate::range::TimeRange;
use crate::read::{Found, Job, LaneScan, Plan, Selection};

const EXAMPLES_MAX: usize = 3;
const EXAMPLE_BYTES_MAX: usize = 200;

/// In the order in which they are listed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum From {
    Format,
    Path,
    Message,
}

struct Known {
    field: KnownField,
    from: From,
    /// The number of the last event that had it.
    last_event: u64,
}

#[derive(Default)]
struct Sample {
    with_added: bool,
    events: u64,
    known: Vec<Known>,
    places: HashMap<String, usize>,
    in_text_count: usize,
}

pub fn fields(job: &Job<'_>, request: &FieldsRequest, warn: &mut dyn FnMut(&str)) -> Result<FieldList> {
    let times = TimeRange::parse(&request.since, &request.until, &request.tz, job.scope.now_ms)?;
    at_most("events", request.events, FIELDS_EVENTS_MAX)?;
    let count = if request.events == 0 { FIELDS_EVENTS_DEFAULT } else { request.events };
    let selection = Selection::new(Query::parse(&request.q, &job.memory)?, times);
    let list = list(Plan { job, selection: &selection }, count, request.added)?;
    [job.warnings(times), job.slips(&selection.query, times)?, job.damage_warnings()]
        .concat()
        .iter()
        .for_each(|warning| warn(warning));
    Ok(list)
}

/// Looks at `count` events of each lane.
pub fn list(plan: Plan<'_>, count: usize, with_added: bool) -> Result<FieldList> {
    let job = plan.job;
    let mut sample = Sample { with_added, ..Sample::default() };
    let mut formats = BTreeMap::<String, usize>::new();
    let (mut parsed, mut clock, wanted) = (Parsed::default(), Clock::default(), Wanted::all());
    let route = Field::named(ROUTE);
    let mut more = false;
    for (lane, prepared) in job.stored_lanes()? {
        let mut scan = LaneScan::new(plan, lane, prepared, Stamp::MIN..Stamp::MAX, Order::NewestFirst);
        scan.events_max = count + 1;
        let mut met = 0;
        while met <= count
            && let Some(Found { batch, picks }) = scan.next_found()?
        {
            for view in picks.iter().rev().take(count - met).map(|&pick| batch.view(pick)) {
                *formats.entry(view.parser.format().into()).or_default() += 1;
                view.parse(&wanted, &mut clock, &mut parsed);
                sample.add(view.parsed(job.place(prepared), &parsed), &route);
            }
            met += picks.len();
        }
        more |= met > count;
    }
    let set =
        job.prepared_logs.first().and_then(|prepared| prepared.log.settings.reading.options.format.clone());
    let commonest = formats.into_iter().max_by_key(|(_, count)| *count).map(|(format, _)| format);
    let format = commonest.or(set).unwrap_or_else(|| "auto".into());
    Ok(FieldList { events: sample.events, fields: sample.into_fields(), format, more })
}

/// Visits the pairs in an event's text that a query can test.
pub fn each_sought_pair(event: ParsedEvent<'_>, mut visit: impl FnMut(&str, &[u8])) {
    _ = event.parser.each_text_pair(event.bytes, event.parsed, |name, value| {
        let name = str::from_utf8(name).unwrap_or_default();
        if !value.is_empty() && is_name(name) && event.parser.seeks_in_text(name) {
            visit(name, value);
        }
        ControlFlow::Continue(())
    });
}

impl Sample {
    fn add(&mut self, event: ParsedEvent<'_>, route: &Field) {
        self.events += 1;
        event.parsed.fields(event.bytes).for_each(|(name, value)| self.note(name, value, From::Format));
        if self.with_added {
            each_sought_pair(event, |name, value| self.note(name, Value::Text(value), From::Message));
            if let Some(route) = route.text(event, &mut Vec::new()) {
                self.note(ROUTE, Value::Text(route), From::Path);
            }
        }
    }

    fn note(&mut self, name: &str, value: Value<'_>, from: From) {
        let Some(place) = self.places.get(name).copied().or_else(|| self.add_field(name, value, from)) else {
            return;
        };
        let known = &mut self.known[place];
        if std::mem::replace(&mut known.last_event, self.events) == self.events {
            return;
        }
        known.from = known.from.min(from);
        known.field.count += 1;
        if known.field.examples.len() < EXAMPLES_MAX {
            let mut scratch = Vec::new();
            let text = value.text(&mut scratch);
            let example = String::from_utf8_lossy(&text[..text.len().min(EXAMPLE_BYTES_MAX)]).into_owned();
            known
                .field
                .examples
                .extend(Some(example).filter(|example| !known.field.examples.contains(example)));
        }
    }

    fn add_field(&mut self, name: &str, value: Value<'_>, from: From) -> Option<usize> {
        let has_room = match from {
            From::Message => self.in_text_count < FIELDS_IN_TEXT_MAX,
            From::Format | From::Path => self.known.len() - self.in_text_count < FIELDS_MAX,
        };
        has_room.then_some(())?;
        self.in_text_count += usize::from(from == From::Message);
        let kind = match value {
            Value::Int(_) | Value::Float(_) => FieldKind::Number,
            Value::Bool(_) => FieldKind::Bool,
            Value::Text(_) if self.with_added && value.as_amount().is_some() => FieldKind::Number,
            Value::Text(_) => FieldKind::String,
        };
        let field = KnownField {
            name: name.into(),
            kind,
            count: 0,
            share: 0.0,
            examples: Vec::new(),
            from: String::new(),
        };
        self.known.push(Known { field, from, last_event: 0 });
        self.places.insert(name.into(), self.known.len() - 1);
        Some(self.known.len() - 1)
    }

    fn into_fields(mut self) -> Vec<KnownField> {
        let rarity =
            |known: &Known| if known.from == From::Message { u64::MAX - known.field.count } else { 0 };
        self.known.sort_by_key(|known| (known.from, rarity(known)));
        let finish = |Known { field, from, .. }| KnownField {
            share: super::share(field.count, self.events),
            from: match from {
                From::Format => "format",
                From::Path => "path",
                From::Message => "message",
            }
            .into(),
            ..field
        };
        self.known.into_iter().map(finish).collect()
    }
}
