//! Writes what an encoder has gathered as a block, and as a filter.

use logweir_model::{Event, Source, Stamp};

use super::codes::{self, Cues};
use super::layout::{Codes, ColumnHead, Extent, Head, LINES, Stream};
use super::leaders::{self, Numbers};
use super::wire::{Effort, put_section, put_stored_section};
use super::{BUSY_EVENTS_MIN, CODEC_COLUMNS, Encoder, HEADER_BYTES, events, seal};
use crate::filter::{Filters, Terms};

/// A stream of this size pays for a Huffman table of its own.
const OWN_SECTION_BYTES_MIN: usize = 2000;
const SAMPLE_BYTES: usize = 256;
/// A column that is in fewer lines than one in so many is rare.
const RARE_LINES: usize = 8;

/// What a stream holds. Small streams of one kind share a section.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Structure,
    Symbols,
    /// It cannot be compressed.
    Noise,
    Text,
    Digits,
    Hexadecimal,
}

impl Kind {
    fn of_values(values: &[u8]) -> Kind {
        let sample = &values[..values.len().min(SAMPLE_BYTES)];
        let letters = || sample.iter().filter(|byte| byte.is_ascii_alphabetic());
        match () {
            _ if letters().count() * 10 <= sample.len() => Kind::Digits,
            _ if letters().filter(|byte| !byte.is_ascii_hexdigit()).count() * 10 <= sample.len() => {
                Kind::Hexadecimal
            }
            _ => Kind::Text,
        }
    }
}

struct Sections {
    effort: Effort,
    /// Those that hold one stream, as they are stored.
    own: Vec<u8>,
    own_count: u32,
    shared: [Vec<u8>; Sections::SHARED],
}

impl Sections {
    /// One for each [`Kind`]. They come first.
    const SHARED: usize = 6;

    /// Streams must be added in the order in which the head names them.
    fn add(&mut self, kind: Kind, bytes: &[u8]) -> Stream {
        self.add_with(kind, bytes, self.effort)
    }

    fn add_with(&mut self, kind: Kind, bytes: &[u8], effort: Effort) -> Stream {
        let len = bytes.len() as u32;
        if kind != Kind::Noise && bytes.len() >= OWN_SECTION_BYTES_MIN {
            put_section(&mut self.own, bytes, effort);
            self.own_count += 1;
            return Stream { section: Sections::SHARED as u32 + self.own_count - 1, start: 0, len };
        }
        let shared = &mut self.shared[kind as usize];
        shared.extend_from_slice(bytes);
        Stream { section: kind as u32, start: shared.len() as u32 - len, len }
    }

    fn write(self, out: &mut Vec<u8>) {
        for (kind, bytes) in self.shared.iter().enumerate() {
            if kind == Kind::Noise as usize {
                put_stored_section(out, bytes)
            } else {
                put_section(out, bytes, self.effort)
            }
        }
        out.extend_from_slice(&self.own);
    }
}

impl Encoder {
    /// The block of the events so far. `events` has their records, whose `end` does not matter. One that is not final
    /// will soon be replaced, so less work goes into it.
    pub fn block(&mut self, sources: &[Source], events: &[Event], is_final: bool) -> Vec<u8> {
        self.take_waiting();
        let is_busy = events.len() >= BUSY_EVENTS_MIN;
        let effort = if is_final && !is_busy { Effort::Thorough } else { Effort::Usual };
        let mut sections = Sections { effort, own: Vec::new(), own_count: 0, shared: Default::default() };
        let (records, times) = events::write(events);
        let numbers = self.numbers();
        let head = Head {
            extent: Extent::of(events),
            text_len: self.text_len as u32,
            has_all_fields: !self.lacks_fields,
            sources: sections.add(Kind::Structure, &postcard::to_stdvec(sources).expect("sources serialise")),
            records: sections.add(Kind::Structure, &records),
            times: sections.add(Kind::Symbols, &times),
            templates: sections.add(Kind::Structure, &self.templates.to_bytes()),
            columns: (0..self.columns.all.len())
                .map(|index| self.write_column(&numbers, index, is_busy, &mut sections))
                .collect(),
        };
        let mut block = vec![CODEC_COLUMNS; HEADER_BYTES];
        put_section(&mut block, &postcard::to_stdvec(&head).expect("a head serialises"), sections.effort);
        sections.write(&mut block);
        seal(&mut block);
        block
    }

    /// The filter of the events so far, of which the first has this stamp. It is as good as [`crate::filter::build`]'s,
    /// for less work, since it reads each distinct value once.
    pub fn filter(&mut self, first: Stamp) -> Filters {
        let mut terms = Terms::with_room_for(self.distinct_bytes());
        (0..self.columns.all.len()).for_each(|index| terms.add(self.values(index)));
        terms.add(self.cut_terms.text());
        terms.finish(first)
    }

    /// The distinct values that a field has had, but for those that were left in the text.
    pub fn values_of(&mut self, name: &[u8]) -> impl Iterator<Item = &[u8]> + use<'_> {
        self.take_waiting();
        let column = self.columns.all.iter().find(|column| column.name.as_deref() == Some(name));
        column
            .and_then(|column| column.values.text.strip_suffix(b"\n"))
            .into_iter()
            .flat_map(|text| text.split(|&byte| byte == b'\n'))
    }

    fn values(&self, column: usize) -> &[u8] {
        if column == LINES { &self.pieces } else { &self.columns.all[column].values.text }
    }

    fn numbers(&self) -> Vec<Numbers<'_>> {
        let lines = &self.columns.all[LINES].ids;
        let numbers = self.columns.all.iter().enumerate().map(|(index, column)| {
            let count = column.ids.len();
            let is_common = column.values.len() > 1 && count * RARE_LINES >= lines.len();
            let lines = is_common.then(|| self.templates.lines_of(lines, index, count)).flatten();
            Numbers { ids: &column.ids, distinct: column.values.len(), lines }
        });
        numbers.collect()
    }

    fn write_column(
        &self,
        numbers: &[Numbers<'_>],
        index: usize,
        is_busy: bool,
        sections: &mut Sections,
    ) -> ColumnHead {
        let column = &self.columns.all[index];
        // Queries read fields.
        let effort = if is_busy && column.name.is_some() { Effort::QuickToRead } else { sections.effort };
        let values = sections.add_with(Kind::of_values(self.values(index)), self.values(index), effort);
        let codes = (column.values.len() > 1).then(|| {
            let coding = leaders::choose(numbers, index);
            let cues = Numbers::cues(numbers, index, coding.predictor, column.ids.len());
            let cues = cues.as_ref().map(|(cues, bound)| Cues { cues, bound: *bound });
            let (symbols, bits) = codes::write(&column.ids, cues, coding.from_newest);
            Codes {
                coding,
                symbols: sections.add_with(Kind::Symbols, &symbols, effort),
                bits: sections.add(Kind::Noise, &bits),
            }
        });
        ColumnHead {
            name: column.name.clone(),
            is_partial: column.is_partial,
            count: column.ids.len() as u32,
            distinct: column.values.len() as u32,
            values,
            codes,
        }
    }
}
