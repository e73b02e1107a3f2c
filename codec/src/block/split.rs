//! Splits a run's lines into templates and columns of values.

use std::cell::{LazyCell, RefCell};
use std::ops::Range;

use logweir_model::Run;

use super::access;
use super::clock::TimeLayout;
use super::dictionary::Dictionary;
use super::layout::{ACCESS, COLUMNS_MAX, HAS_CLOCK, LINE_FEED, STARTS_EVENT};
use super::variables::{Tokens, context};
use crate::filter::Terms;
use crate::filter::bytes::append;

/// A template's key is these bytes (flags, the clock's slot, the clock), then its text with a line feed in each slot.
const KEY_HEAD_BYTES: usize = 4;
const SPARE_BYTES_MAX: usize = 2 << 20;

thread_local! {
    /// The emptied columns of the last run, last first. The next run is likely to need the same room in each.
    static SPARE: RefCell<Vec<Column>> = RefCell::default();
}

#[derive(Default)]
pub struct Column {
    pub values: Dictionary,
    pub ids: Vec<u32>,
    /// An earlier column that may predict this one.
    pub leader: Option<usize>,
}

impl Column {
    fn new(leader: Option<usize>) -> Column {
        Column { leader, ..SPARE.with_borrow_mut(Vec::pop).unwrap_or_default() }
    }
}

impl Drop for Split {
    fn drop(&mut self) {
        let mut room = SPARE_BYTES_MAX;
        let all = [std::mem::take(&mut self.lines)].into_iter().chain(self.columns.drain(..));
        let mut spare = Vec::from_iter(all.map_while(|mut column| {
            column.values.clear();
            column.ids.clear();
            room = room.checked_sub(column.values.held_bytes() + column.ids.capacity() * 4)?;
            Some(column)
        }));
        spare.reverse();
        SPARE.set(spare);
    }
}

pub struct Template {
    pub flags: u8,
    pub clock: TimeLayout,
    pub clock_slot: usize,
    /// Of the slots other than the clock's.
    pub columns: Vec<u8>,
}

pub struct Split {
    /// The key of each line's template.
    pub lines: Column,
    pub templates: Vec<Template>,
    /// The access columns, and then one for each context.
    pub columns: Vec<Column>,
    contexts: Dictionary,
}

/// The line in hand.
#[derive(Default)]
struct Draft {
    key: Vec<u8>,
    values: Vec<Range<usize>>,
    /// Where in the run's text the key has got to.
    at: usize,
}

impl Split {
    /// The run's events must cover its text. `terms` gets the words that a clock cuts through.
    pub fn of(run: &Run, terms: &mut Terms) -> Split {
        let lines = Column::new(None);
        let columns = access::COLUMNS.iter().map(|column| Column::new(column.leader)).collect();
        let mut split = Split { lines, templates: Vec::new(), columns, contexts: Dictionary::default() };
        let text = &run.text[..];
        let mut draft = Draft::default();
        let tokens = LazyCell::new(|| Tokens::of(text));
        let mut start = 0;
        for event in &run.events {
            let event_end = event.end as usize;
            let mut flags = STARTS_EVENT;
            while start < event_end || flags == STARTS_EVENT {
                let end = memchr::memchr(b'\n', &text[start..event_end]).map_or(event_end, |len| start + len);
                let line = &text[start..end];
                let is_first = flags == STARTS_EVENT;
                draft.begin(start, flags | if end < event_end { LINE_FEED } else { 0 });
                let access = (is_first && end + 1 >= event_end).then(|| access::split(line)).flatten();
                let search = access.as_ref().map_or(0..line.len(), |access| access.time.clone());
                let clock =
                    is_first.then(|| TimeLayout::find(&line[search.clone()], event.time_us)).flatten();
                let clock = clock.map(|(place, clock)| (shifted(place, start + search.start), clock));
                if let Some((place, _)) = &clock
                    && cuts_terms(&text[start..place.start], place.len(), &text[place.end..end])
                {
                    let whole = tokens.around(place.clone(), start..end);
                    terms.add(&text[whole.start.saturating_sub(1).max(start)..whole.end]);
                }
                match access {
                    Some(access) => draft.access_line(text, access.values, clock),
                    // The frames of a stack trace repeat whole.
                    None if line.starts_with(b"\tat ") && clock.is_none() => {}
                    None => draft.any_line(text, end, &tokens, clock),
                }
                append(&mut draft.key, text, draft.at..end);
                split.add(text, &draft);
                start = event_end.min(end + 1);
                flags = 0;
            }
        }
        split
    }

    /// A template's fixed pieces, with line feeds between them.
    pub fn template_text(&self, id: usize) -> &[u8] {
        &self.lines.values.get(id)[KEY_HEAD_BYTES..]
    }

    #[inline]
    fn add(&mut self, text: &[u8], draft: &Draft) {
        let id = self.lines.values.intern(&draft.key, 0..draft.key.len());
        self.lines.ids.push(id);
        if id as usize == self.templates.len() {
            self.add_template(&draft.key, draft.values.len());
        }
        for (value, &column) in draft.values.iter().zip(&self.templates[id as usize].columns) {
            let column = &mut self.columns[usize::from(column)];
            column.ids.push(column.values.intern(text, value.clone()));
        }
    }

    fn add_template(&mut self, key: &[u8], values: usize) {
        let flags = key[0];
        let clock_slot = usize::from(key[1]);
        let clock =
            TimeLayout::from_bits(u16::from_le_bytes([key[2], key[3]])).expect("a found clock is valid");
        let mut columns: Vec<u8> = Vec::with_capacity(values);
        let mut start = KEY_HEAD_BYTES;
        for (slot, end) in memchr::memchr_iter(b'\n', &key[KEY_HEAD_BYTES..]).enumerate() {
            let before = &key[start..KEY_HEAD_BYTES + end];
            start += before.len() + 1;
            if flags & HAS_CLOCK != 0 && slot == clock_slot {
                continue;
            }
            let column = if flags & ACCESS != 0 {
                access::LINE_ORDER[columns.len()]
            } else {
                let context = context(before, slot);
                let context = self.contexts.intern(&context, 0..context.len()) as usize;
                access::COLUMNS.len() + context % (COLUMNS_MAX - access::COLUMNS.len())
            };
            if column == self.columns.len() {
                self.columns.push(Column::new(columns.last().map(|&left| left.into())));
            }
            columns.push(column as u8);
        }
        self.templates.push(Template { flags, clock, clock_slot, columns });
    }
}

impl Draft {
    #[inline]
    fn begin(&mut self, at: usize, flags: u8) {
        self.key.clear();
        self.key.extend_from_slice(&[flags, 0, 0, 0]);
        self.values.clear();
        self.at = at;
    }

    #[inline]
    fn access_line(
        &mut self,
        text: &[u8],
        values: [Range<usize>; 7],
        mut clock: Option<(Range<usize>, TimeLayout)>,
    ) {
        let start = self.at;
        self.key[0] |= ACCESS;
        for value in values {
            self.value(text, shifted(value, start));
            if let Some((place, clock)) = clock.take() {
                self.clock(text, place, clock);
            }
        }
    }

    #[inline]
    fn any_line(
        &mut self,
        text: &[u8],
        end: usize,
        tokens: &Tokens,
        clock: Option<(Range<usize>, TimeLayout)>,
    ) {
        let variables_to = |draft: &mut Draft, end: usize| {
            while let Some(value) = tokens.next_variable(text, draft.at..end) {
                draft.value(text, value);
            }
        };
        if let Some((place, clock)) = clock {
            variables_to(self, place.start);
            self.clock(text, place, clock);
        }
        variables_to(self, end);
    }

    #[inline(always)]
    fn value(&mut self, text: &[u8], place: Range<usize>) {
        self.values.push(place.clone());
        self.slot(text, place);
    }

    #[inline]
    fn clock(&mut self, text: &[u8], place: Range<usize>, clock: TimeLayout) {
        self.key[0] |= HAS_CLOCK;
        self.key[1] = self.values.len() as u8;
        self.key[2..KEY_HEAD_BYTES].copy_from_slice(&clock.to_bits().to_le_bytes());
        self.slot(text, place);
    }

    #[inline(always)]
    fn slot(&mut self, text: &[u8], place: Range<usize>) {
        append(&mut self.key, text, self.at..place.start);
        self.key.push(b'\n');
        self.at = place.end;
    }
}

fn shifted(place: Range<usize>, by: usize) -> Range<usize> {
    place.start + by..place.end + by
}

/// Whether a clock may hold or touch a term of the filter. Most are made of pieces that filters leave out.
#[inline]
fn cuts_terms(before: &[u8], clock_len: usize, after: &[u8]) -> bool {
    let ends_word = |text: &[u8]| matches!(text, [] | [b' ' | b']' | b'"' | b'+' | b'-' | b'\t' | b'\r', ..]);
    let starts_well =
        matches!(before, [] | [.., b' ' | b':' | b'[' | b'"'] | [.., b'-', b'0'..=b'9', b'0'..=b'9', b'T']);
    let ends_well = after.strip_prefix(b"Z").is_some_and(ends_word) || (clock_len <= 12 && ends_word(after));
    !(starts_well && ends_well)
}
