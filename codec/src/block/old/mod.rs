//! Reads codec 3, which the first release wrote. It has templates and columns too, but knows nothing of fields.
//!
//! It has eight sections: the head, the times, two of codes, and four of values. The head holds, in order:
//!
//! | What | How |
//! | --- | --- |
//! | sources; stamps and flags | postcard; see `events` |
//! | sizes | of the text; of the lines; of the columns |
//! | the lines' templates | a mode byte, as for a column |
//! | each template | flags; its clock and the clock's slot, if any; the number of other slots; a column byte each |
//! | each column in use | a mode byte, and its leader's number if it has one |
//!
//! Codes (see `ids`), the templates' pieces and the dictionaries follow one another in their sections in that same
//! order. A piece or value ends with a line feed, which none can hold.

mod ids;

use std::borrow::Cow;

use logweir_model::{Run, Source};

use super::clock::TimeLayout;
use super::events;
use super::layout::LINES;
use super::rebuild::{Script, Supply};
use super::template::{Slot, Templates};
use super::values::Values;
use super::wire::WireReader;
use ids::{Coding, Cue};

const TEXT_BYTES_MAX: usize = 4 << 20;
const COLUMNS_MAX: usize = 250;
const HAS_CLOCK: u8 = 4;

// A column's mode. The two lowest bits name the section of its values.
const VALUES_BITS: u8 = 3;
const CONSTANT: u8 = 4;
const WIDE_CODES: u8 = 8;
const FROM_NEWEST: u8 = 16;
const CUE_PREVIOUS: u8 = 32;
const CUE_LEADER: u8 = 64;

/// What is left to read of each section.
struct Unread<'a> {
    head: WireReader<'a>,
    codes: [WireReader<'a>; 2],
    values: [&'a [u8]; 4],
}

pub fn read(mut body: WireReader<'_>) -> Option<Run> {
    let sections: Vec<Cow<'_, [u8]>> = (0..8).map(|_| body.section()?.unpack()).collect::<Option<_>>()?;
    let (sources, head): (Vec<Source>, _) = postcard::take_from_bytes(&sections[0]).ok()?;
    let mut unread = Unread {
        head: WireReader(head),
        codes: [2, 3].map(|section| WireReader(&sections[section])),
        values: [4, 5, 6, 7].map(|section| &*sections[section]),
    };
    let events =
        events::read(&mut unread.head, WireReader(&sections[1]), sources.len(), events::Steps::InEntries)?;
    let text_len = unread.head.up_to(TEXT_BYTES_MAX)?;
    let line_count = unread.head.up_to(text_len + events.len())?;
    let column_count = unread.head.up_to(COLUMNS_MAX)?;
    let (_, lines, template_count) = unread.ids(line_count, &[])?;
    let mut templates = Templates::default();
    (0..template_count).try_for_each(|_| unread.template(&mut templates))?;
    let counts = count_values(&lines, &templates, column_count)
        .filter(|counts| counts.iter().sum::<usize>() <= text_len)?;

    let mut all_values = vec![unread.values(0, templates.piece_count)?];
    let mut all_ids = vec![lines];
    for count in counts {
        let (mode, ids, distinct) =
            if count == 0 { Default::default() } else { unread.ids(count, &all_ids[LINES + 1..])? };
        all_values.push(unread.values(usize::from(mode & VALUES_BITS), distinct)?);
        all_ids.push(ids);
    }
    let columns = all_values.iter().zip(&all_ids).map(|(values, ids)| Supply { values, ids }).collect();
    let script = Script { templates: &templates, columns, events: &events, text_len };
    Some(Run { sources, ..script.play(&Vec::from_iter(0..events.len() as u32))? })
}

/// How many values each column has, the lines aside.
fn count_values(lines: &[u32], templates: &Templates, column_count: usize) -> Option<Vec<usize>> {
    let mut uses = vec![0; templates.len()];
    let mut counts = vec![0usize; column_count];
    lines.iter().for_each(|&id| uses[id as usize] += 1);
    for (template, uses) in templates.iter().zip(uses) {
        for column in template.slots.iter().filter_map(|slot| slot.column()) {
            let count = counts.get_mut(column - 1)?;
            *count = Some(*count + uses).filter(|&count| count <= TEXT_BYTES_MAX)?;
        }
    }
    Some(counts)
}

impl Unread<'_> {
    /// A column's mode, its numbers, and how many of them are distinct.
    fn ids(&mut self, count: usize, earlier: &[Vec<u32>]) -> Option<(u8, Vec<u32>, usize)> {
        let mode = self.head.byte()?;
        if mode & CONSTANT != 0 {
            return Some((mode, vec![0; count], 1));
        }
        let cue = match mode & (CUE_PREVIOUS | CUE_LEADER) {
            0 => Cue::None,
            CUE_PREVIOUS => Cue::Previous,
            _ => Cue::Leader(earlier.get(usize::from(self.head.byte()?))?),
        };
        let codes = &mut self.codes[usize::from(mode & WIDE_CODES != 0)];
        let (ids, distinct) = Coding { cue, from_newest: mode & FROM_NEWEST != 0 }.read(codes, count)?;
        Some((mode, ids, distinct))
    }

    fn values(&mut self, section: usize, count: usize) -> Option<Values> {
        let text = &mut self.values[section];
        let len = memchr::memchr_iter(b'\n', text).take(count).last().map_or(0, |last| last + 1);
        Values::of_lines(text.split_off(..len)?.to_vec(), count)
    }

    fn template(&mut self, templates: &mut Templates) -> Option<()> {
        let head = &mut self.head;
        let flags = head.byte()?;
        let clock = match flags & HAS_CLOCK {
            0 => None,
            _ => Some((TimeLayout::from_bits(head.number()?.try_into().ok()?)?, head.up_to(u8::MAX.into())?)),
        };
        let count = head.up_to(TEXT_BYTES_MAX)?;
        let mut slots = Vec::from_iter(
            head.0.split_off(..count)?.iter().map(|&column| Slot::Shown(u32::from(column) + 1)),
        );
        if let Some((clock, slot)) = clock {
            slots.insert((slot <= count).then_some(slot)?, Slot::Clock(clock));
        }
        templates.push(flags, &slots);
        Some(())
    }
}
