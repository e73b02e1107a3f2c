//! The head of a block of columns: its first section, in postcard.
//!
//! The rest of a block is **streams**, byte strings that the head points to. A large stream has a section to itself, so
//! that it can be unpacked alone. Small ones share a section with their like, since each section has a Huffman table.

use std::ops::Range;

use logweir_model::{Event, Flags, Stamp};
use serde::{Deserialize, Serialize};

use super::codes::Coding;

/// Far more than a run has. A reader makes no room for more.
pub const TEXT_BYTES_MAX: usize = 128 << 20;
/// The column that says which template each line has. Its values are the templates' fixed pieces.
pub const LINES: usize = 0;

#[derive(Serialize, Deserialize)]
pub struct Head {
    pub extent: Extent,
    pub text_len: u32,
    /// Whether a field that has no column is one that no event has.
    pub has_all_fields: bool,
    /// The run's sources, in postcard.
    pub sources: Stream,
    /// See `events`.
    pub records: Stream,
    pub times: Stream,
    /// See `template`.
    pub templates: Stream,
    pub columns: Vec<ColumnHead>,
}

/// What holds for all the events of a block.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Extent {
    pub count: u32,
    pub first: Stamp,
    pub last: Stamp,
    pub time_min_us: i64,
    pub time_max_us: i64,
    /// Each flag that any event has.
    pub flags: Flags,
}

impl Extent {
    pub(super) fn of(events: &[Event]) -> Extent {
        let times = || events.iter().map(|event| event.time_us);
        Extent {
            count: events.len() as u32,
            first: events.first().map_or(Stamp::MIN, |event| event.stamp),
            last: events.last().map_or(Stamp::MIN, |event| event.stamp),
            time_min_us: times().min().unwrap_or_default(),
            time_max_us: times().max().unwrap_or_default(),
            flags: events.iter().fold(Flags::default(), |flags, event| flags | event.flags),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct ColumnHead {
    /// The field's name. Columns of variables have none.
    pub name: Option<Vec<u8>>,
    /// Whether some events have the field, but only in their text.
    pub is_partial: bool,
    /// How often it is used, and with how many values.
    pub count: u32,
    pub distinct: u32,
    /// Each followed by a line feed, in the order in which they first come.
    pub values: Stream,
    /// `None` if there is at most one value.
    pub codes: Option<Codes>,
}

/// See `codes`.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Codes {
    pub coding: Coding,
    pub symbols: Stream,
    pub bits: Stream,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Stream {
    /// Counted from the one after the head.
    pub section: u32,
    /// The streams of a section follow one another in the order in which the head names them.
    #[serde(skip)]
    pub start: u32,
    pub len: u32,
}

impl Head {
    /// Works out where each stream starts.
    pub fn place_streams(&mut self, section_count: usize) -> Option<()> {
        let mut ends = vec![0u32; section_count];
        let of_columns = self.columns.iter_mut().flat_map(|column| {
            let codes = column.codes.iter_mut().flat_map(|codes| [&mut codes.symbols, &mut codes.bits]);
            [&mut column.values].into_iter().chain(codes)
        });
        for stream in [&mut self.sources, &mut self.records, &mut self.times, &mut self.templates]
            .into_iter()
            .chain(of_columns)
        {
            let end = ends.get_mut(stream.section as usize)?;
            stream.start = *end;
            *end = end.checked_add(stream.len)?;
        }
        Some(())
    }
}

impl Stream {
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.start as usize + self.len as usize
    }
}
