//! The fields that a search gives with each event.

use std::sync::Arc;

use logweir_api::FieldValue;
use logweir_api::reading::{Event, SearchRequest, listed};
use logweir_parsers::{Clock, Parsed, Wanted};

use crate::Result;
use crate::describe::Describer;
use crate::error::at_most;
use crate::fields::{Field, FieldSet, typed};
use crate::language::Query;
use crate::limits::SHOWN_FIELDS_MAX;
use crate::read::{Hit, Job};

/// These stand for the event's time and its text, unless it has fields of those names.
pub const TIME: &str = "time";
const RAW: &str = "raw";

pub struct Shown<'a> {
    job: &'a Job<'a>,
    describer: Describer,
    /// Those that were asked for by name, or else the query's named groups.
    fields: Vec<Arc<Field>>,
    are_named: bool,
    /// If not, it gives the few that colour a line, and those stay.
    describer_has_all: bool,
    wanted: Wanted,
    parsed: Parsed,
}

impl<'a> Shown<'a> {
    pub fn new(job: &'a Job<'a>, request: &SearchRequest, query: &mut Query) -> Result<Shown<'a>> {
        let names = listed(&request.columns);
        at_most("the number of fields to show", names.len(), SHOWN_FIELDS_MAX)?;
        let are_named = !names.is_empty();
        let fields = match (are_named, request.fields) {
            (true, _) => names.iter().map(|name| query.fields.get(name)).collect(),
            (false, true) => query.fields.of_groups(),
            (false, false) => Vec::new(),
        };
        fields.iter().filter(|field| [TIME, RAW].contains(&&*field.name)).for_each(|field| field.note_seen());
        let (describer, wanted) = (Describer::new(request.fields), FieldSet::wanted(&fields));
        Ok(Shown {
            job,
            describer,
            fields,
            are_named,
            describer_has_all: request.fields,
            wanted,
            parsed: Parsed::default(),
        })
    }

    pub fn event<'b>(&'b mut self, hit: &'b Hit) -> Event<'b> {
        let view = hit.view();
        let mut event = self.describer.found(view);
        if self.fields.is_empty() || event.gap.is_some() {
            return event;
        }
        let mut clock = Clock::default();
        clock.set_reference(view.event.stamp.millis);
        view.parse(&self.wanted, &mut clock, &mut self.parsed);
        let parsed = view.parsed(self.job.place(hit.prepared()), &self.parsed);
        let described = match self.are_named && self.describer_has_all {
            true => std::mem::take(&mut event.fields),
            false => event.fields.clone(),
        };
        let mut scratch = Vec::new();
        for field in &self.fields {
            let value = match (field.text(parsed, &mut scratch), described.get(&field.name), &*field.name) {
                (_, Some(own), _) if !field.name.starts_with('@') => own.clone(),
                (None, ..) if !self.are_named => continue,
                (None, _, TIME) => FieldValue::Text(event.time.to_string().into()),
                (None, _, RAW) => FieldValue::Text(event.raw.clone()),
                (text, _, name) => typed(name, text).into_owned(),
            };
            event.fields.set(&field.name, value);
        }
        event
    }
}
