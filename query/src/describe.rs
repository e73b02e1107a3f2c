//! From a stored event to the one that a reader gets: its text, its fields and where it is from.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use logweir_api::reading::Event;
use logweir_api::{FieldValue, Fields};
use logweir_model::{Flags, Gap, JOURNAL_PATH, readable, visible_text};
use logweir_parsers::{Clock, Parsed, Value, Wanted};

use crate::range::timestamp;
use crate::read::EventView;

/// The fields that colour a line, and are given even with `fields=false`.
const FEW_FIELDS: [&str; 2] = ["level", "status"];
/// So are these of an entry of the journal, whose text does not say what wrote it.
const JOURNAL_FIELDS: [&str; 2] = ["unit", "program"];

pub struct Describer {
    pub all_fields: bool,
    wanted: Wanted,
    parsed: Parsed,
}

impl Describer {
    pub fn new(all_fields: bool) -> Describer {
        let wanted =
            if all_fields { Wanted::all() } else { Wanted::new(&[FEW_FIELDS, JOURNAL_FIELDS].concat()) };
        Describer { all_fields, wanted, parsed: Parsed::default() }
    }

    /// With the cursor of a search.
    pub fn found<'a>(&'a mut self, view: EventView<'a>) -> Event<'a> {
        Event { cursor: view.key().to_string().into(), ..self.without_cursor(view) }
    }

    pub fn without_cursor<'a>(&'a mut self, view: EventView<'a>) -> Event<'a> {
        let flags = view.event.flags;
        let text = visible_text(view.source.body(view.bytes));
        let mut event = Event {
            log: view.log.into(),
            agent: view.source.origin.agent.as_str().into(),
            path: view.source.origin.path.as_str().into(),
            position: view.position(),
            time: timestamp(view.event.time_us),
            raw: "".into(),
            raw_base64: None,
            fields: Fields::default(),
            gap: None,
            unparsed: false,
            continued: false,
            context: false,
            cursor: "".into(),
        };
        if flags.intersects(Flags::GAP) {
            let gap = Gap::from_line(text).unwrap_or_default();
            event.raw = gap.to_string().into();
            event.gap = Some(gap);
        } else {
            event.raw = readable(text, view.bytes);
            event.raw_base64 = str::from_utf8(text).is_err().then(|| BASE64_STANDARD.encode(text));
            event.fields = self.fields(view);
            event.unparsed = flags.intersects(Flags::UNPARSED);
            event.continued = flags.intersects(Flags::CONTINUED);
        }
        event
    }

    fn fields<'a>(&'a mut self, view: EventView<'a>) -> Fields<'a> {
        let mut clock = Clock::default();
        clock.set_reference(view.event.stamp.millis);
        view.parse(&self.wanted, &mut clock, &mut self.parsed);
        let mut fields = Fields::default();
        let mut names = BTreeSet::new();
        let is_journal = view.source.origin.path == JOURNAL_PATH;
        let is_few = |name| FEW_FIELDS.contains(&name) || (is_journal && JOURNAL_FIELDS.contains(&name));
        for (name, value) in self.parsed.fields(view.bytes) {
            // If the event repeats a name, the first counts.
            if (self.all_fields || is_few(name)) && names.insert(name) {
                let value = match value {
                    Value::Text(text) => FieldValue::Text(readable(text, view.bytes)),
                    Value::Int(value) => FieldValue::Int(value),
                    Value::Float(value) => FieldValue::Float(value),
                    Value::Bool(value) => FieldValue::Bool(value),
                };
                fields.0.push((name.into(), value));
            }
        }
        fields
    }
}
