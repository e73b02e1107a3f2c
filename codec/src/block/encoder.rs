//! Splits events into templates and columns of values, as they come.

use std::ops::Range;

use super::clock::{TimeLayout, with_date_and_zone};
use super::column::Place;
use super::columns::Columns;
use super::dictionary::PADDING;
use super::fields::{Fate, FieldValue, Span, may_hide};
use super::layout::LINES;
use super::shapes::{Outline, Shapes};
use super::template::{LINE_FEED, STARTS_EVENT, Slot, Templates};
use super::variables::{context, next_variable};
use crate::filter::bytes::append;
use crate::filter::{CutTerms, is_glue};

/// Values are looked up in their dictionaries once so much text waits.
const WAITING_BYTES_FULL: usize = 128 << 10;
/// Stands for a variable's column, which is not known until its template is.
const VARIABLE: Slot = Slot::Shown(LINES as u32);

/// Give it each event's fields and then the event, and ask for a block at any time.
#[derive(Default)]
pub struct Encoder {
    pub(super) columns: Columns,
    pub(super) templates: Templates,
    /// The templates' pieces, each followed by a line feed.
    pub(super) pieces: Vec<u8>,
    pub(super) cut_terms: CutTerms,
    pub(super) text_len: usize,
    /// Whether it has refused a field.
    pub(super) lacks_fields: bool,
    event_count: u32,
    /// For each template.
    recipes: Vec<Recipe>,
    /// The text of the values that wait in the columns.
    waiting: Vec<u8>,
    shapes: Shapes,
    /// Of the event in hand.
    outline: Outline,
    spans: Vec<Span>,
    draft: Draft,
}

/// What to do with each line of a template.
struct Recipe {
    /// The column of each value that shows.
    columns: Box<[u32]>,
    may_cut_terms: bool,
}

/// The line in hand.
#[derive(Default)]
struct Draft {
    /// The fixed text, with a line feed in each slot that shows.
    key: Vec<u8>,
    /// As [`Slot::to_bits`] gives them.
    slots: Vec<[u8; 4]>,
    /// The places of the values that show.
    values: Vec<Place>,
}

impl Encoder {
    /// An empty encoder that has this one's memory.
    pub fn successor(mut self) -> Encoder {
        self.take_waiting();
        Encoder { columns: self.columns.successor(), waiting: self.waiting, ..Encoder::default() }
    }

    /// The size of all that is distinct so far. A block is about that large if none of it can be compressed.
    pub fn distinct_bytes(&mut self) -> usize {
        self.take_waiting();
        self.columns.all.iter().map(|column| column.values.text.len()).sum()
    }

    /// Adds an event if it is like an earlier one but for the values of its fields, and says whether it was. If not, go
    /// on with [`Encoder::field`] and [`Encoder::push`].
    ///
    /// Each field is a number that always stands for the same name, and the place of a value that is not prose. One that
    /// cannot be given so is `None`.
    #[inline(always)]
    pub fn push_if_usual(
        &mut self,
        event: &[u8],
        time_us: i64,
        fields: impl Iterator<Item = Option<(u8, Range<usize>)>>,
    ) -> bool {
        self.outline.fill(event.len(), fields).and_then(|()| self.push_outlined(event, time_us)).is_some()
    }

    fn push_outlined(&mut self, event: &[u8], time_us: i64) -> Option<()> {
        let (template, clock) = self.shapes.find(event, &self.outline, time_us)?;
        // A shape's fixed text has no line feed but at its end, so any other is in a value.
        let last_end = self.outline.places().last().map(|place| place.start() + place.len())?;
        memchr::memchr(b'\n', &event[..last_end]).is_none().then_some(())?;
        if !clock.is_empty() {
            self.cut_terms.add_clock(event, clock);
        }
        let offset = self.waiting.len();
        self.waiting.extend_from_slice(event);
        self.columns.all[LINES].ids.push(template);
        self.columns.add_values(&self.recipes[template as usize].columns, self.outline.places(), offset);
        self.end_event(event);
        Some(())
    }

    /// Gives a field of the next event. Of two with one name, the first counts.
    #[inline(always)]
    pub fn field(&mut self, name: &[u8], value: FieldValue<'_>) {
        let Some(column) = self.columns.of_field(name) else {
            self.lacks_fields = true;
            return;
        };
        let events_seen = &mut self.columns.all[column as usize].events_seen;
        if std::mem::replace(events_seen, self.event_count + 1) > self.event_count {
            return;
        }
        let span = |place: Range<usize>, is_prose| Span {
            start: place.start as u32,
            end: place.end as u32,
            column,
            is_prose,
        };
        match value {
            FieldValue::At(place) | FieldValue::Prose(place) if place.is_empty() => self.hide(column, b""),
            FieldValue::At(place) => self.spans.push(span(place, false)),
            FieldValue::Prose(place) => self.spans.push(span(place, true)),
            FieldValue::Other(value) if may_hide(value) => self.hide(column, value),
            FieldValue::Other(_) | FieldValue::Withheld => self.leave_in_text(column),
        }
    }

    /// Adds an event, with the fields that were given since the last.
    pub fn push(&mut self, event: &[u8], time_us: i64) {
        let mut spans = std::mem::take(&mut self.spans);
        if !spans.is_sorted_by(|span, next| span.start < next.start) {
            spans.sort_unstable_by_key(Span::rank);
        }
        let offset = self.waiting.len();
        self.waiting.extend_from_slice(event);
        let mut unplaced = &spans[..];
        let mut start = 0;
        loop {
            let end = memchr::memchr(b'\n', &event[start..]).map_or(event.len(), |len| start + len);
            let clock = if start == 0 { TimeLayout::find(&event[..end], time_us) } else { None };
            self.split_line(event, start..end, clock.clone(), &mut unplaced);
            let flags = (u8::from(start == 0) * STARTS_EVENT) | (u8::from(end < event.len()) * LINE_FEED);
            let is_outlined =
                start == 0 && end + 1 >= event.len() && self.draft.is_just(&self.outline, clock.is_some());
            let template = self.add_line(event, offset, flags);
            if is_outlined && !self.recipes[template as usize].may_cut_terms {
                self.shapes.learn(event, &self.outline, clock, time_us, template);
            }
            start = end + 1;
            if start >= event.len() {
                break;
            }
        }
        spans.clear();
        self.spans = spans;
        self.end_event(event);
    }

    #[inline(always)]
    fn end_event(&mut self, event: &[u8]) {
        self.outline.clear();
        self.event_count += 1;
        self.text_len += event.len();
        if self.waiting.len() >= WAITING_BYTES_FULL {
            self.take_waiting();
        }
    }

    pub(super) fn take_waiting(&mut self) {
        self.waiting.extend([0; PADDING]);
        self.columns.all.iter_mut().for_each(|column| column.take_waiting(&self.waiting));
        self.waiting.clear();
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
        let mut at = line.start;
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
                    at = self.draft.free_text(
                        event,
                        at..place.start,
                        clock.take_if(|(clock, _)| clock.start < place.start),
                    );
                    at = self.draft.value(event, at, place, Slot::Shown(span.column));
                }
                Fate::Hidden => self.hide(span.column, &event[span.range()]),
                Fate::InText => self.leave_in_text(span.column),
            }
        }
        // The frames of a stack trace repeat whole.
        if clock.is_some() || !event[line.start..].starts_with(b"\tat ") {
            at = self.draft.free_text(event, at..line.end, clock);
        }
        append(&mut self.draft.key, event, at..line.end);
    }

    /// Gives the line's template. The event is at `offset` in the waiting text.
    #[inline(always)]
    fn add_line(&mut self, event: &[u8], offset: usize, flags: u8) -> u32 {
        let draft = &mut self.draft;
        let text_len = draft.key.len();
        draft.slots.push((text_len as u32 * 4 + u32::from(flags)).to_le_bytes());
        draft.key.extend_from_slice(draft.slots.as_flattened());
        let lines = &mut self.columns.all[LINES];
        let template = lines.values.intern(&draft.key);
        lines.ids.push(template);
        if template as usize == self.recipes.len() {
            self.draft.slots.pop();
            self.add_template(text_len, flags);
        }
        let draft = &mut self.draft;
        let recipe = &self.recipes[template as usize];
        self.columns.add_values(&recipe.columns, &draft.values, offset);
        if recipe.may_cut_terms {
            let edges = draft.values.iter().flat_map(|place| [place.start(), place.start() + place.len()]);
            self.cut_terms.add_edges(event, edges);
        }
        draft.key.clear();
        draft.slots.clear();
        draft.values.clear();
        template
    }

    #[inline(never)]
    fn add_template(&mut self, text_len: usize, flags: u8) {
        let text = &self.draft.key[..text_len];
        let pieces = Vec::from_iter(text.split(|&byte| byte == b'\n'));
        let slot =
            |bits: &[u8; 4]| Slot::from_bits(u32::from_le_bytes(*bits)).expect("a found clock is valid");
        let mut slots = Vec::from_iter(self.draft.slots.iter().map(slot));
        let mut columns = Vec::new();
        let mut may_cut_terms = false;
        for (place, slot) in slots.iter_mut().filter(|slot| slot.shows()).enumerate() {
            if *slot == VARIABLE {
                *slot = Slot::Shown(self.columns.of_variable(&context(pieces[place], place)));
            }
            if let Slot::Shown(column) = *slot {
                columns.push(column);
                may_cut_terms |= super::search::touches(&pieces, place, is_glue);
            }
        }
        self.pieces.extend_from_slice(text);
        self.pieces.push(b'\n');
        self.templates.push(flags, &slots);
        self.recipes.push(Recipe { columns: columns.into(), may_cut_terms });
    }

    fn hide(&mut self, column: u32, value: &[u8]) {
        let start = self.waiting.len();
        self.waiting.extend_from_slice(value);
        self.columns.all[column as usize].waiting.push(Place::of(start..start + value.len()));
        self.draft.note(Slot::Hidden(column));
    }

    fn leave_in_text(&mut self, column: u32) {
        self.columns.all[column as usize].is_partial = true;
        self.draft.note(Slot::InText(column));
    }
}

impl Draft {
    /// Whether its slots are the outline's fields, and perhaps a clock, and nothing else.
    #[inline(always)]
    fn is_just(&self, outline: &Outline, has_clock: bool) -> bool {
        let places = outline.places();
        !places.is_empty()
            && self.slots.len() == places.len() + usize::from(has_clock)
            && self.values == places
            && !self.slots.contains(&VARIABLE.to_bits().to_le_bytes())
    }
}

/// These take where in the event the key has got to, and give where it has got to then.
impl Draft {
    /// Goes over text that is no field. The clock's date and zone hardly change, and stay fixed.
    #[inline(always)]
    fn free_text(
        &mut self,
        event: &[u8],
        text: Range<usize>,
        clock: Option<(Range<usize>, TimeLayout)>,
    ) -> usize {
        let Some((place, clock)) = clock else { return self.variables(event, text.start, text) };
        let fixed = with_date_and_zone(event, place.clone());
        let at = self.variables(event, text.start, text.start..fixed.start);
        let at = self.slot(event, at, place, Slot::Clock(clock));
        self.variables(event, at, fixed.end..text.end)
    }

    #[inline(always)]
    fn variables(&mut self, event: &[u8], mut at: usize, mut within: Range<usize>) -> usize {
        while let Some(place) = next_variable(event, within.clone()) {
            at = self.value(event, at, place, VARIABLE);
            within.start = at;
        }
        at
    }

    #[inline(always)]
    fn value(&mut self, event: &[u8], at: usize, place: Range<usize>, slot: Slot) -> usize {
        self.values.push(Place::of(place.clone()));
        self.slot(event, at, place, slot)
    }

    #[inline(always)]
    fn slot(&mut self, event: &[u8], at: usize, place: Range<usize>, slot: Slot) -> usize {
        append(&mut self.key, event, at..place.start);
        self.key.push(b'\n');
        self.note(slot);
        place.end
    }

    #[inline(always)]
    fn note(&mut self, slot: Slot) {
        self.slots.push(slot.to_bits().to_le_bytes());
    }
}
