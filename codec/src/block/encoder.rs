//! Splits events into templates and columns of values, as they come.

use std::ops::Range;

use super::clock::{TimeLayout, with_date_and_zone};
use super::dictionary::{Column, Dictionary};
use super::fields::{Fate, FieldValue, Span, may_hide};
use super::layout::LINES;
use super::template::{LINE_FEED, STARTS_EVENT, Slot, Templates};
use super::variables::{context, next_variable};
use crate::filter::bytes::append;
use crate::filter::{CutTerms, is_glue};

/// Further fields, and those with longer names, are left in the text.
const FIELDS_MAX: usize = 500;
const NAME_BYTES_MAX: usize = 200;
/// Further kinds of variable share these columns.
const VARIABLE_COLUMNS_MAX: usize = 250;
/// Stands for a variable's column, which is not known until its template is.
const VARIABLE: Slot = Slot::Shown(LINES as u32);

/// Give it each event's fields and then the event, and ask for a block at any time.
pub struct Encoder {
    /// The first is [`LINES`], whose values are the keys of templates.
    pub(super) columns: Vec<Column>,
    pub(super) templates: Templates,
    /// The templates' pieces, each followed by a line feed.
    pub(super) pieces: Vec<u8>,
    pub(super) cut_terms: CutTerms,
    pub(super) text_len: usize,
    pub(super) has_all_fields: bool,
    event_count: u32,
    /// For each template.
    recipes: Vec<Recipe>,
    /// Fields' names and variables' contexts, and the column of each.
    names: Dictionary,
    field_columns: Vec<u32>,
    contexts: Dictionary,
    variable_columns: Vec<u32>,
    /// The columns of the last events' fields, in their order, which the next event is likely to have too.
    usual_order: Vec<u32>,
    /// Emptied columns, last first. The next run is likely to need the same room in each.
    spare: Vec<Column>,
    /// Of the event in hand.
    field_count: usize,
    spans: Vec<Span>,
    draft: Draft,
}

/// What to do with each line of a template.
struct Recipe {
    variable_columns: Box<[u32]>,
    may_cut_terms: bool,
}

/// The line in hand.
#[derive(Default)]
struct Draft {
    /// The fixed text, with a line feed in each slot that shows.
    key: Vec<u8>,
    /// As [`Slot::to_bits`] gives them.
    slots: Vec<[u8; 4]>,
    /// The places of the values that show, and of those among them that are variables.
    shown: Vec<Range<usize>>,
    variables: Vec<Range<usize>>,
    /// Where in the event the key has got to.
    at: usize,
}

impl Default for Encoder {
    fn default() -> Encoder {
        Encoder {
            columns: vec![Column::default()],
            templates: Templates::default(),
            pieces: Vec::new(),
            cut_terms: CutTerms::default(),
            text_len: 0,
            has_all_fields: true,
            event_count: 0,
            recipes: Vec::new(),
            names: Dictionary::default(),
            field_columns: Vec::new(),
            contexts: Dictionary::default(),
            variable_columns: Vec::new(),
            usual_order: Vec::new(),
            spare: Vec::new(),
            field_count: 0,
            spans: Vec::new(),
            draft: Draft::default(),
        }
    }
}

impl Encoder {
    /// An empty encoder that has this one's memory.
    pub fn successor(self) -> Encoder {
        let mut spare = Vec::from_iter(self.columns.into_iter().rev().map(Column::cleared));
        Encoder { columns: Vec::from_iter(spare.pop()), spare, ..Encoder::default() }
    }

    /// The size of all that is distinct so far. A block is about that large if none of it can be compressed.
    pub fn distinct_bytes(&self) -> usize {
        self.columns.iter().map(|column| column.values.text.len()).sum()
    }

    /// Gives a field of the next event. Of two with one name, the first counts.
    #[inline(always)]
    pub fn field(&mut self, name: &[u8], value: FieldValue<'_>) {
        let usual = self.usual_order.get(self.field_count).copied();
        let usual = usual.filter(|&column| self.columns[column as usize].name.as_deref() == Some(name));
        let Some(number) = usual.or_else(|| self.column_named(name)) else { return };
        self.field_count += 1;
        let column = &mut self.columns[number as usize];
        if std::mem::replace(&mut column.events_seen, self.event_count + 1) > self.event_count {
            return;
        }
        let span = |place: Range<usize>, is_prose| Span {
            start: place.start as u32,
            end: place.end as u32,
            column: number,
            is_prose,
        };
        match value {
            FieldValue::At(place) | FieldValue::Prose(place) if place.is_empty() => self.hide(number, b""),
            FieldValue::At(place) => self.spans.push(span(place, false)),
            FieldValue::Prose(place) => self.spans.push(span(place, true)),
            FieldValue::Other(value) if may_hide(value) => self.hide(number, value),
            FieldValue::Other(_) | FieldValue::Withheld => self.leave_in_text(number),
        }
    }

    /// Adds an event, with the fields that were given since the last.
    pub fn push(&mut self, event: &[u8], time_us: i64) {
        let mut spans = std::mem::take(&mut self.spans);
        if !spans.is_sorted_by_key(Span::rank) {
            spans.sort_unstable_by_key(Span::rank);
        }
        let mut unplaced = &spans[..];
        let mut start = 0;
        loop {
            let end = memchr::memchr(b'\n', &event[start..]).map_or(event.len(), |len| start + len);
            let clock = if start == 0 { TimeLayout::find(&event[..end], time_us) } else { None };
            self.split_line(event, start..end, clock, &mut unplaced);
            let flags = (u8::from(start == 0) * STARTS_EVENT) | (u8::from(end < event.len()) * LINE_FEED);
            self.add_line(event, flags);
            start = end + 1;
            if start >= event.len() {
                break;
            }
        }
        spans.clear();
        self.spans = spans;
        self.field_count = 0;
        self.event_count += 1;
        self.text_len += event.len();
    }

    /// Makes a draft of a line, and takes the spans that start in it off `spans`.
    #[inline(always)]
    fn split_line(
        &mut self,
        event: &[u8],
        line: Range<usize>,
        mut clock: Option<(Range<usize>, TimeLayout)>,
        spans: &mut &[Span],
    ) {
        self.draft.at = line.start;
        let clock_place = clock.as_ref().map_or(0..0, |(place, _)| place.clone());
        if !clock_place.is_empty() {
            self.cut_terms.add_clock(event, clock_place.clone());
        }
        while let Some((span, rest)) = spans.split_first().filter(|(span, _)| span.start as usize <= line.end)
        {
            *spans = rest;
            match span.fate(event, rest.first(), line.end, &clock_place) {
                Fate::Shown => {
                    let place = span.range();
                    self.draft.free_text(
                        event,
                        place.start,
                        clock.take_if(|(clock, _)| clock.start < place.start),
                    );
                    self.columns[span.column as usize].push(&event[place.clone()]);
                    self.draft.value(event, place, Slot::Shown(span.column));
                }
                Fate::Hidden => self.hide(span.column, &event[span.range()]),
                Fate::InText => self.leave_in_text(span.column),
            }
        }
        // The frames of a stack trace repeat whole.
        if clock.is_some() || !event[line.start..].starts_with(b"\tat ") {
            self.draft.free_text(event, line.end, clock);
        }
        append(&mut self.draft.key, event, self.draft.at..line.end);
    }

    #[inline(always)]
    fn add_line(&mut self, event: &[u8], flags: u8) {
        let draft = &mut self.draft;
        let text_len = draft.key.len();
        draft.key.extend_from_slice(draft.slots.as_flattened());
        draft.key.extend_from_slice(&(text_len as u32).to_le_bytes());
        draft.key.push(flags);
        let template = self.columns[LINES].push(&draft.key) as usize;
        if template == self.recipes.len() {
            self.add_template(text_len, flags);
        }
        let draft = &mut self.draft;
        let recipe = &self.recipes[template];
        for (place, &column) in draft.variables.drain(..).zip(&recipe.variable_columns) {
            self.columns[column as usize].push(&event[place]);
        }
        if recipe.may_cut_terms {
            self.cut_terms.add_edges(event, draft.shown.iter().flat_map(|place| [place.start, place.end]));
        }
        draft.key.clear();
        draft.slots.clear();
        draft.shown.clear();
    }

    fn add_template(&mut self, text_len: usize, flags: u8) {
        let text = self.draft.key[..text_len].to_vec();
        let pieces = Vec::from_iter(text.split(|&byte| byte == b'\n'));
        let slot =
            |bits: &[u8; 4]| Slot::from_bits(u32::from_le_bytes(*bits)).expect("a found clock is valid");
        let mut slots = Vec::from_iter(self.draft.slots.iter().map(slot));
        let mut variable_columns = Vec::new();
        let mut may_cut_terms = false;
        for (place, slot) in slots.iter_mut().filter(|slot| slot.shows()).enumerate() {
            may_cut_terms |= slot.column().is_some() && super::search::touches(&pieces, place, is_glue);
            if *slot == VARIABLE {
                let column = self.variable_column(&context(pieces[place], place));
                variable_columns.push(column);
                *slot = Slot::Shown(column);
            }
        }
        self.pieces.extend_from_slice(&text);
        self.pieces.push(b'\n');
        self.templates.push(flags, &slots);
        self.recipes.push(Recipe { variable_columns: variable_columns.into(), may_cut_terms });
    }

    #[inline]
    fn hide(&mut self, column: u32, value: &[u8]) {
        self.columns[column as usize].push(value);
        self.draft.note(Slot::Hidden(column));
    }

    #[inline]
    fn leave_in_text(&mut self, column: u32) {
        self.columns[column as usize].is_partial = true;
        self.draft.note(Slot::InText(column));
    }

    fn column_named(&mut self, name: &[u8]) -> Option<u32> {
        let number = (name.len() <= NAME_BYTES_MAX).then(|| self.names.intern(name) as usize);
        let Some(number) = number.filter(|&number| number < FIELDS_MAX) else {
            self.has_all_fields = false;
            return None;
        };
        if number == self.field_columns.len() {
            let column = self.add_column(Some(name.into()));
            self.field_columns.push(column);
        }
        let column = self.field_columns[number];
        match self.usual_order.get_mut(self.field_count) {
            Some(usual) => *usual = column,
            None => self.usual_order.push(column),
        }
        Some(column)
    }

    fn variable_column(&mut self, context: &[u8]) -> u32 {
        let number = self.contexts.intern(context) as usize % VARIABLE_COLUMNS_MAX;
        if number == self.variable_columns.len() {
            let column = self.add_column(None);
            self.variable_columns.push(column);
        }
        self.variable_columns[number]
    }

    fn add_column(&mut self, name: Option<Vec<u8>>) -> u32 {
        self.columns.push(Column { name, ..self.spare.pop().unwrap_or_default() });
        self.columns.len() as u32 - 1
    }
}

impl Draft {
    /// Goes over text that is no field, up to `end`. The clock's date and zone hardly change, and stay fixed.
    #[inline(always)]
    fn free_text(&mut self, event: &[u8], end: usize, clock: Option<(Range<usize>, TimeLayout)>) {
        let mut from = self.at;
        if let Some((place, clock)) = clock {
            let fixed = with_date_and_zone(event, place.clone());
            self.find_variables(event, from..fixed.start);
            self.slot(event, place, Slot::Clock(clock));
            from = fixed.end;
        }
        self.find_variables(event, from..end);
    }

    #[inline(always)]
    fn find_variables(&mut self, event: &[u8], mut within: Range<usize>) {
        while let Some(place) = next_variable(event, within.clone()) {
            within.start = place.end;
            self.variables.push(place.clone());
            self.value(event, place, VARIABLE);
        }
    }

    #[inline(always)]
    fn value(&mut self, event: &[u8], place: Range<usize>, slot: Slot) {
        self.shown.push(place.clone());
        self.slot(event, place, slot);
    }

    #[inline(always)]
    fn slot(&mut self, event: &[u8], place: Range<usize>, slot: Slot) {
        append(&mut self.key, event, self.at..place.start);
        self.key.push(b'\n');
        self.note(slot);
        self.at = place.end;
    }

    #[inline(always)]
    fn note(&mut self, slot: Slot) {
        self.slots.push(slot.to_bits().to_le_bytes());
    }
}
