//! Reads a block of columns. Each piece is unpacked when it is first needed.

use std::borrow::Cow;
use std::cell::OnceCell;

use logweir_model::{Event, Run, Source};

use super::codes::{self, Cues, Predictor};
use super::events::{self, EVENTS_MAX};
use super::layout::{Codes, Extent, Head, LINES, Stream, TEXT_BYTES_MAX};
use super::leaders::beside;
use super::rebuild::{Script, Supply};
use super::template::{STARTS_EVENT, Slot, Templates};
use super::values::Values;
use super::wire::{Section, WireReader};
use crate::{Error, Result};

/// More than an encoder makes.
const COLUMNS_MAX: usize = 1000;
/// Fewer events than one in so many are few.
const FEW_EVENTS: usize = 32;

/// Worked out once. It holds `None` if the block is damaged there.
struct Lazy<T>(OnceCell<Option<T>>);

impl<T> Default for Lazy<T> {
    fn default() -> Lazy<T> {
        Lazy(OnceCell::new())
    }
}

impl<T> Lazy<T> {
    fn get(&self, make: impl FnOnce() -> Option<T>) -> Result<&T> {
        self.0.get_or_init(make).as_ref().ok_or(Error::Damaged)
    }
}

pub struct Block<'a> {
    pub sources: Vec<Source>,
    head: Head,
    sections: Vec<(Section<'a>, Lazy<Cow<'a, [u8]>>)>,
    events: Lazy<Vec<Event>>,
    templates: Lazy<Templates>,
    event_of_line: Lazy<Vec<u32>>,
    columns: Vec<Unpacked>,
}

#[derive(Default)]
struct Unpacked {
    values: Lazy<Values>,
    ids: Lazy<Vec<u32>>,
    lines: Lazy<Vec<u32>>,
}

/// One field of all the events of a block.
#[derive(Clone, Copy)]
pub struct Field<'a, 'b> {
    block: &'a Block<'b>,
    column: Option<usize>,
}

impl<'a> Block<'a> {
    pub(super) fn read(body: WireReader<'a>) -> Result<Block<'a>> {
        Block::of_sections(body).ok_or(Error::Damaged)
    }

    fn of_sections(mut body: WireReader<'a>) -> Option<Block<'a>> {
        let mut head: Head = postcard::from_bytes(&body.section()?.unpack()?).ok()?;
        let sections = Vec::from_iter(std::iter::from_fn(|| Some((body.section()?, Lazy::default()))));
        head.place_streams(sections.len())?;
        // Each value that shows has a byte, and each line that has none is an event.
        let count_max = head.text_len as usize + head.extent.count as usize;
        let is_sound = head.text_len as usize <= TEXT_BYTES_MAX
            && head.extent.count as usize <= EVENTS_MAX
            && (1..=COLUMNS_MAX).contains(&head.columns.len())
            && head
                .columns
                .iter()
                .all(|column| column.count as usize <= count_max && column.distinct <= column.count)
            && sections.iter().map(|(section, _)| section.len).sum::<usize>() <= 2 * TEXT_BYTES_MAX;
        let mut block = is_sound.then(|| Block {
            sources: Vec::new(),
            columns: head.columns.iter().map(|_| Unpacked::default()).collect(),
            head,
            sections,
            events: Lazy::default(),
            templates: Lazy::default(),
            event_of_line: Lazy::default(),
        })?;
        block.sources = postcard::from_bytes(&block.stream(block.head.sources)?).ok()?;
        Some(block)
    }

    pub fn extent(&self) -> Extent {
        self.head.extent
    }

    /// The events' records, whose `end` means nothing.
    pub fn events(&self) -> Result<&[Event]> {
        let read = || {
            let (records, times) = (self.stream(self.head.records)?, self.stream(self.head.times)?);
            events::read(
                &mut WireReader(&records),
                WireReader(&times),
                self.sources.len(),
                events::Steps::Apart,
            )
            .filter(|events| events.len() == self.head.extent.count as usize)
        };
        self.events.get(read).map(Vec::as_slice)
    }

    pub fn field(&self, name: &str) -> Field<'_, 'a> {
        let is_named = |column: &super::layout::ColumnHead| column.name.as_deref() == Some(name.as_bytes());
        Field {
            block: self,
            column: self.head.columns.iter().position(is_named).filter(|&column| column != LINES),
        }
    }

    /// The names of the fields that have columns.
    pub fn field_names(&self) -> impl Iterator<Item = &[u8]> {
        self.head.columns.iter().filter_map(|column| column.name.as_deref())
    }

    /// Whether a field that has no column is one that no event has.
    pub fn has_all_fields(&self) -> bool {
        self.head.has_all_fields
    }

    pub(super) fn name_of(&self, column: u32) -> Option<&[u8]> {
        self.head.columns.get(column as usize)?.name.as_deref()
    }

    /// A run of these events alone, whose indexes ascend.
    pub fn rebuild(&self, picks: &[u32]) -> Result<Run> {
        if picks.is_empty() {
            return Ok(Run { sources: self.sources.clone(), ..Run::default() });
        }
        let supply = |column| Ok(Supply { values: self.values(column)?, ids: self.ids(column)? });
        let script = Script {
            templates: self.templates()?,
            columns: (0..self.columns.len()).map(supply).collect::<Result<_>>()?,
            events: self.events()?,
            text_len: self.head.text_len as usize,
        };
        Ok(Run { sources: self.sources.clone(), ..script.play(picks).ok_or(Error::Damaged)? })
    }

    pub fn rebuild_all(&self) -> Result<Run> {
        self.rebuild(&Vec::from_iter(0..self.head.extent.count))
    }

    fn stream(&self, stream: Stream) -> Option<Cow<'_, [u8]>> {
        let (section, unpacked) = self.sections.get(stream.section as usize)?;
        match stream.range() == (0..section.len) {
            true => section.unpack(),
            false => unpacked.get(|| section.unpack()).ok()?.get(stream.range()).map(Cow::Borrowed),
        }
    }

    pub(super) fn column_count(&self) -> usize {
        self.columns.len()
    }

    pub(super) fn templates(&self) -> Result<&Templates> {
        self.templates.get(|| {
            Templates::read(WireReader(&self.stream(self.head.templates)?), self.columns.len())
                .filter(|templates| templates.len() == self.head.columns[LINES].distinct as usize)
        })
    }

    /// For [`LINES`], the templates' pieces.
    pub(super) fn values(&self, column: usize) -> Result<&Values> {
        let head = &self.head.columns[column];
        self.columns[column].values.get(|| {
            let count =
                if column == LINES { self.templates().ok()?.piece_count } else { head.distinct as usize };
            Values::of_lines(self.stream(head.values)?.into_owned(), count)
        })
    }

    pub(super) fn ids(&self, column: usize) -> Result<&[u32]> {
        let head = &self.head.columns[column];
        let read = || match head.codes {
            None => (head.distinct == head.count.min(1)).then(|| vec![0; head.count as usize]),
            Some(codes) => self.read_codes(column, codes).filter(|ids| ids.len() == head.count as usize),
        };
        self.columns[column].ids.get(read).map(Vec::as_slice)
    }

    fn read_codes(&self, column: usize, Codes { coding, symbols, bits }: Codes) -> Option<Vec<u32>> {
        let head = &self.head.columns[column];
        let cues = match coding.predictor {
            Predictor::Leader(leader) => {
                let leader = Some(leader as usize).filter(|&leader| leader < column)?;
                let ids = self.ids(leader).ok()?;
                let cues: Cow<'_, [u32]> = match ids.len() == head.count as usize {
                    true => ids.into(),
                    false => beside(ids, self.lines_of(leader).ok()?, self.lines_of(column).ok()?).into(),
                };
                Some((cues, self.head.columns[leader].distinct as usize))
            }
            Predictor::None | Predictor::Previous => None,
        };
        let cues = cues.as_ref().map(|(cues, bound)| Cues { cues, bound: *bound });
        codes::read(&self.stream(symbols)?, &self.stream(bits)?, coding, cues, head.distinct as usize)
    }

    /// The line that each of the column's values is in.
    pub(super) fn lines_of(&self, column: usize) -> Result<&[u32]> {
        let count = self.head.columns[column].count as usize;
        let find = || self.templates().ok()?.lines_of(self.ids(LINES).ok()?, column, count);
        self.columns[column].lines.get(find).map(Vec::as_slice)
    }

    pub(super) fn event_of_line(&self) -> Result<&[u32]> {
        let find = || {
            let templates = self.templates().ok()?.iter();
            let starts =
                Vec::from_iter(templates.map(|template| u32::from(template.flags & STARTS_EVENT != 0)));
            let mut begun = 0u32;
            let events = Vec::from_iter(self.ids(LINES).ok()?.iter().map(|&line| {
                begun += starts[line as usize];
                begun.wrapping_sub(1)
            }));
            (begun == self.head.extent.count && events.first().is_none_or(|&first| first == 0))
                .then_some(events)
        };
        self.event_of_line.get(find).map(Vec::as_slice)
    }
}

impl<'a> Field<'a, '_> {
    /// The code of an event that does not have the field.
    pub const ABSENT: u32 = u32::MAX;
    /// The code of an event that must be parsed for it.
    pub const IN_TEXT: u32 = u32::MAX - 1;

    /// Whether any event has the code [`Field::IN_TEXT`].
    pub fn is_partial(self) -> bool {
        let head = &self.block.head;
        self.column.map_or(!head.has_all_fields, |column| head.columns[column].is_partial)
    }

    /// Whether it is known that some event has the field.
    pub fn is_anywhere(self) -> bool {
        self.column.is_some()
    }

    /// Whether every event has one of its values.
    pub fn is_everywhere(self) -> bool {
        let head = &self.block.head;
        self.column.is_some_and(|column| head.columns[column].count == head.extent.count)
    }

    /// The field's distinct values, as text.
    pub fn values(self) -> Result<Cow<'a, Values>> {
        self.column.map_or(Ok(Cow::default()), |column| self.block.values(column).map(Cow::Borrowed))
    }

    /// [`Field::codes`] of the events at these ascending indexes.
    pub fn codes_at(self, picks: &[u32]) -> Result<Cow<'a, [u32]>> {
        let block = self.block;
        let count = block.head.extent.count as usize;
        let head = self.column.filter(|_| self.is_everywhere()).map(|column| &block.head.columns[column]);
        match head.and_then(|head| Some((head.codes?, head.distinct as usize))) {
            _ if picks.len() == count => self.codes(),
            Some((Codes { coding, symbols, bits }, distinct))
                if coding.predictor == Predictor::None && picks.len() * FEW_EVENTS < count =>
            {
                let read = || {
                    codes::read_at(
                        &block.stream(symbols)?,
                        &block.stream(bits)?,
                        coding.from_newest,
                        distinct,
                        picks,
                    )
                };
                read().map(Cow::Owned).ok_or(Error::Damaged)
            }
            _ => self.codes().map(|codes| picks.iter().map(|&pick| codes[pick as usize]).collect()),
        }
    }

    /// For each event, the number of its value, or one of the two codes above.
    pub fn codes(self) -> Result<Cow<'a, [u32]>> {
        let block = self.block;
        let count = block.head.extent.count as usize;
        let Some(column) = self.column else {
            return Ok(vec![if self.is_partial() { Field::IN_TEXT } else { Field::ABSENT }; count].into());
        };
        let ids = block.ids(column)?;
        if self.is_everywhere() {
            return Ok(ids.into());
        }
        let event_of_line = block.event_of_line()?;
        let mut codes = vec![Field::ABSENT; count];
        for (&line, &id) in block.lines_of(column)?.iter().zip(ids) {
            codes[event_of_line[line as usize] as usize] = id;
        }
        if self.is_partial() {
            let templates = block.templates()?.iter();
            let leaves = Vec::from_iter(
                templates.map(|template| template.slots.contains(&Slot::InText(column as u32))),
            );
            for (&line, &event) in block.ids(LINES)?.iter().zip(event_of_line) {
                if leaves[line as usize] {
                    codes[event as usize] = Field::IN_TEXT;
                }
            }
        }
        Ok(codes.into())
    }
}
