//! Reads the columns codec: unpacks templates and columns into a [`Script`] that writes the text.

use std::ops::Range;

use logweir_model::Run;

use super::clock::TimeLayout;
use super::ids::{Coding, Cue};
use super::layout::*;
use super::outline::OutlineScan;
use super::script::{Script, Slot, Span, Template};
use super::wire::{Section, UNPACKED_BYTES_MAX, WireReader};
use super::{access, events};

/// A template as stored.
struct Stored {
    flags: u8,
    slots: Vec<Slot>,
    /// One more than there are slots.
    pieces: Vec<Span>,
}

/// The sections, unpacked into one buffer when first needed.
struct Sections<'a> {
    packed: [Section<'a>; SECTIONS],
    unread: [Option<Range<usize>>; SECTIONS],
    bytes: Vec<u8>,
}

/// In an outline, access lines get stand-ins for the columns that are not wanted.
pub fn read(mut body: WireReader<'_>, outline: Option<OutlineScan<'_>>) -> Option<Run> {
    let wanted = outline.as_ref().map(|reading| reading.outline);
    let mut sections = Sections::new(&mut body)?;
    let head = sections.packed[HEAD].unpack()?;
    let times = sections.packed[TIMES].unpack()?;
    let head = &mut WireReader(&head);
    let mut run = events::read(head, WireReader(&times))?;
    let text_len = head.up_to(TEXT_BYTES_MAX)?;
    let line_count = head.up_to(text_len + run.events.len())?;
    let column_count = head.up_to(COLUMNS_MAX)?;
    let (_, mut lines, template_count) = sections.ids(head, line_count, &[])?;
    let templates: Vec<Stored> =
        (0..template_count).map(|_| sections.template(head)).collect::<Option<_>>()?;
    let counts = count_values(&lines, &templates, column_count)
        .filter(|counts| counts.iter().sum::<usize>() <= text_len)?;

    let is_wanted = |column: usize| wanted.is_none_or(|outline| outline.wants(column));
    let needed =
        (0..column_count).rfind(|&column| counts[column] > 0 && is_wanted(column)).map_or(0, |last| last + 1);
    let mut all_ids = Vec::new();
    let mut all_values = Vec::new();
    for &count in &counts[..needed] {
        let (mode, ids, distinct) =
            if count == 0 { Default::default() } else { sections.ids(head, count, &all_ids)? };
        all_values.push(sections.values(TEXT + usize::from(mode & VALUES_BITS), distinct)?);
        all_ids.push(ids);
    }
    if let Some(mut outline) = outline {
        outline.thin(&mut run.events, &mut lines, |id| templates[id as usize].flags, &mut all_ids)?;
    }
    let mut script = Script::default();
    let mut constants = vec![None; column_count];
    for (column, (ids, values)) in all_ids.iter().zip(&all_values).enumerate() {
        match values[..] {
            [only] => constants[column] = Some(only),
            _ if is_wanted(column) => script.set_column(column, ids.iter().map(|&id| values[id as usize])),
            _ => {}
        }
    }

    script.bytes = sections.bytes;
    // A stand-in may be a few bytes longer than its value, which is little beside the rest of an access line.
    let room = if wanted.is_some() { text_len + text_len / 4 } else { text_len };
    let bytes_max = script.bytes.len() + room;
    for Stored { flags, slots, pieces } in templates {
        let mut template = Template { starts_event: flags & STARTS_EVENT != 0, steps: Vec::new() };
        let mut start = script.bytes.len();
        // Whatever is the same in every line joins the pieces around it, which leaves fewer steps.
        for (index, &piece) in pieces.iter().enumerate() {
            let bytes = &mut script.bytes;
            bytes.extend_from_within(piece.range());
            match slots.get(index).copied() {
                Some(Slot::Column(column)) if !is_wanted(column.into()) => {
                    bytes.extend_from_slice(access::COLUMNS[usize::from(column)].stand_in)
                }
                Some(Slot::Column(column)) if constants[usize::from(column)].is_some() => {
                    bytes.extend_from_within(constants[usize::from(column)]?.range())
                }
                Some(Slot::TimeLayout(clock)) if wanted.is_some() && flags & ACCESS != 0 => {
                    bytes.extend_from_slice(&clock.show(0)[..clock.len()])
                }
                slot => {
                    bytes.extend((slot.is_none() && flags & LINE_FEED != 0).then_some(b'\n'));
                    template.steps.push((Span::of(start..bytes.len()), slot.unwrap_or(Slot::End)));
                    start = bytes.len();
                }
            }
            if bytes.len() > bytes_max {
                return None;
            }
        }
        script.templates.push(template);
    }
    script.play(&lines, room, &mut run)?;
    (wanted.is_some() || run.text.len() == text_len).then_some(run)
}

/// How many values each column has.
fn count_values(lines: &[u32], templates: &[Stored], column_count: usize) -> Option<Vec<usize>> {
    let mut uses = vec![0; templates.len()];
    let mut counts = vec![0usize; column_count];
    lines.iter().for_each(|&id| uses[id as usize] += 1);
    for (template, uses) in templates.iter().zip(uses) {
        for slot in &template.slots {
            if let &Slot::Column(column) = slot {
                let count = counts.get_mut(usize::from(column))?;
                *count = Some(*count + uses).filter(|&count| count <= TEXT_BYTES_MAX)?;
            }
        }
    }
    Some(counts)
}

impl<'a> Sections<'a> {
    fn new(body: &mut WireReader<'a>) -> Option<Sections<'a>> {
        let mut packed = [Section::default(); SECTIONS];
        for section in &mut packed {
            *section = body.section()?;
        }
        let len = Some(packed.iter().map(|section| section.len).sum::<usize>())
            .filter(|&len| len <= UNPACKED_BYTES_MAX)?;
        Some(Sections { packed, unread: Default::default(), bytes: Vec::with_capacity(len + len / 4) })
    }

    fn unread(&mut self, section: usize) -> Option<Range<usize>> {
        if self.unread[section].is_none() {
            let start = self.bytes.len();
            self.packed[section].unpack_onto(&mut self.bytes)?;
            self.unread[section] = Some(start..self.bytes.len());
        }
        self.unread[section].clone()
    }

    /// A column's mode, its numbers, and how many of them are distinct.
    fn ids(
        &mut self,
        head: &mut WireReader<'_>,
        count: usize,
        earlier: &[Vec<u32>],
    ) -> Option<(u8, Vec<u32>, usize)> {
        let mode = head.byte()?;
        if mode & CONSTANT != 0 {
            return Some((mode, vec![0; count], 1));
        }
        let cue = match mode & (CUE_PREVIOUS | CUE_LEADER) {
            0 => Cue::None,
            CUE_PREVIOUS => Cue::Previous,
            _ => Cue::Leader(earlier.get(usize::from(head.byte()?))?),
        };
        let section = CODES[usize::from(mode & WIDE_CODES != 0)];
        let unread = self.unread(section)?;
        let mut codes = WireReader(&self.bytes[unread.clone()]);
        let (ids, distinct) = Coding { cue, from_newest: mode & FROM_NEWEST != 0 }.read(&mut codes, count)?;
        self.unread[section] = Some(unread.end - codes.0.len()..unread.end);
        Some((mode, ids, distinct))
    }

    fn values(&mut self, section: usize, count: usize) -> Option<Vec<Span>> {
        let Range { start: offset, end } = self.unread(section)?;
        let mut start = offset;
        let mut values = Vec::with_capacity(count);
        for feed in memchr::memchr_iter(b'\n', &self.bytes[offset..end]).take(count) {
            values.push(Span::of(start..offset + feed));
            start = offset + feed + 1;
        }
        self.unread[section] = Some(start..end);
        (values.len() == count).then_some(values)
    }

    fn template(&mut self, head: &mut WireReader<'_>) -> Option<Stored> {
        let flags = head.byte()?;
        let clock = match flags & HAS_CLOCK {
            0 => None,
            _ => Some((TimeLayout::from_bits(head.number()?.try_into().ok()?)?, head.up_to(u8::MAX.into())?)),
        };
        let count = head.up_to(TEXT_BYTES_MAX)?;
        let mut slots: Vec<Slot> =
            head.0.split_off(..count)?.iter().map(|&column| Slot::Column(column)).collect();
        if let Some((clock, slot)) = clock {
            slots.insert((slot <= count).then_some(slot)?, Slot::TimeLayout(clock));
        }
        Some(Stored { flags, pieces: self.values(TEXT, slots.len() + 1)?, slots })
    }
}
