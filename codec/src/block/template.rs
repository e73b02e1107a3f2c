//! What is the same in many lines.
//!
//! A template is stored as a byte of flags, the number of its slots, and a number for each slot: its kind in the two lowest
//! bits, and above those its column or its clock's layout. Its fixed text is kept apart, as one piece before each slot
//! that shows and one at the end.

use super::clock::TimeLayout;
use super::layout::LINES;
use super::wire::{WireReader, put};

pub const STARTS_EVENT: u8 = 1;
pub const LINE_FEED: u8 = 2;

#[derive(Clone, Copy, PartialEq)]
pub enum Slot {
    /// The column's next value stands here.
    Shown(u32),
    /// The column's next value is the event's, which spells it otherwise.
    Hidden(u32),
    /// The event has this column's field, and only a parser can tell its value.
    InText(u32),
    Clock(TimeLayout),
}

impl Slot {
    #[inline]
    pub fn to_bits(self) -> u32 {
        match self {
            Slot::Shown(column) => column << 2,
            Slot::Hidden(column) => column << 2 | 1,
            Slot::InText(column) => column << 2 | 2,
            Slot::Clock(clock) => u32::from(clock.to_bits()) << 2 | 3,
        }
    }

    pub fn from_bits(bits: u32) -> Option<Slot> {
        Some(match bits & 3 {
            0 => Slot::Shown(bits >> 2),
            1 => Slot::Hidden(bits >> 2),
            2 => Slot::InText(bits >> 2),
            _ => Slot::Clock(TimeLayout::from_bits((bits >> 2).try_into().ok()?)?),
        })
    }

    /// Whether it has a place in the text.
    pub fn shows(self) -> bool {
        matches!(self, Slot::Shown(_) | Slot::Clock(_))
    }

    /// The column that it takes a value from.
    #[inline]
    pub fn column(self) -> Option<usize> {
        match self {
            Slot::Shown(column) | Slot::Hidden(column) => Some(column as usize),
            Slot::InText(_) | Slot::Clock(_) => None,
        }
    }
}

/// The templates of a block, by number.
#[derive(Default)]
pub struct Templates {
    heads: Vec<TemplateHead>,
    slots: Vec<Slot>,
    /// How many pieces they have in all.
    pub piece_count: usize,
}

struct TemplateHead {
    flags: u8,
    slots: std::ops::Range<usize>,
    first_piece: usize,
}

#[derive(Clone, Copy)]
pub struct Template<'a> {
    pub flags: u8,
    pub slots: &'a [Slot],
    /// The number of its first piece, among those of all templates.
    pub first_piece: usize,
}

impl Templates {
    pub fn len(&self) -> usize {
        self.heads.len()
    }

    #[inline]
    pub fn get(&self, number: u32) -> Template<'_> {
        let TemplateHead { flags, slots, first_piece } = &self.heads[number as usize];
        Template { flags: *flags, slots: &self.slots[slots.clone()], first_piece: *first_piece }
    }

    pub fn iter(&self) -> impl Iterator<Item = Template<'_>> {
        (0..self.heads.len() as u32).map(|number| self.get(number))
    }

    pub fn push(&mut self, flags: u8, slots: &[Slot]) {
        let start = self.slots.len();
        self.slots.extend_from_slice(slots);
        self.heads.push(TemplateHead {
            flags,
            slots: start..self.slots.len(),
            first_piece: self.piece_count,
        });
        self.piece_count += 1 + slots.iter().filter(|slot| slot.shows()).count();
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        for template in self.iter() {
            bytes.push(template.flags);
            put(&mut bytes, template.slots.len() as u64);
            template.slots.iter().for_each(|slot| put(&mut bytes, slot.to_bits().into()));
        }
        bytes
    }

    pub fn read(mut bytes: WireReader<'_>, column_count: usize) -> Option<Templates> {
        let mut templates = Templates::default();
        let mut slots = Vec::new();
        while let Some(flags) = bytes.byte() {
            slots.clear();
            for _ in 0..bytes.number()? {
                let slot = Slot::from_bits(bytes.number()?.try_into().ok()?)?;
                let is_sound = slot.column().is_none_or(|column| (LINES + 1..column_count).contains(&column));
                slots.push(is_sound.then_some(slot)?);
            }
            templates.push(flags, &slots);
        }
        Some(templates)
    }

    /// The index of the line that each of a column's values is in. `None` if it has not `count` values.
    pub fn lines_of(&self, lines: &[u32], column: usize, count: usize) -> Option<Vec<u32>> {
        let uses = |template: Template<'_>| match column {
            LINES => 1,
            _ => template.slots.iter().filter(|slot| slot.column() == Some(column)).count(),
        };
        let uses = Vec::from_iter(self.iter().map(uses));
        if count == lines.len() && uses.iter().all(|&uses| uses == 1) {
            return Some((0..count as u32).collect());
        }
        let mut found = vec![0; count + 1];
        let mut len = 0;
        for (index, &line) in (0..).zip(lines) {
            // Whether a line has none or one is not for a branch to guess.
            let uses = uses[line as usize];
            *found.get_mut(len)? = index;
            if uses > 1 {
                found.get_mut(len..len + uses)?.fill(index);
            }
            len += uses;
        }
        found.truncate(count);
        (len == count).then_some(found)
    }
}
