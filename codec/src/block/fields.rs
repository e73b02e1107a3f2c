//! The fields of the event in hand, and which of them become slots of its templates.

use std::ops::Range;

use super::variables::first_varying;

/// A value that is spelt otherwise in its event is stored a second time, if it has no more bytes than this.
const HIDDEN_BYTES_MAX: usize = 128;

/// A field's value, as text.
#[derive(Clone, Debug)]
pub enum FieldValue<'a> {
    /// These bytes of its event.
    At(Range<usize>),
    /// The same, for text that people wrote. If it has variables, it is better stored as a template.
    Prose(Range<usize>),
    /// It is not in the event as it stands.
    Other(&'a [u8]),
    /// It is not worth storing: a reader who wants it parses the event.
    Withheld,
}

pub fn may_hide(value: &[u8]) -> bool {
    value.len() <= HIDDEN_BYTES_MAX && !value.contains(&b'\n')
}

#[derive(Clone, Copy)]
pub struct Span {
    pub start: u32,
    pub end: u32,
    pub column: u32,
    pub is_prose: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Fate {
    Shown,
    Hidden,
    InText,
}

impl Span {
    #[inline]
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// In this order, a span comes before those that it holds.
    #[inline]
    pub fn rank(&self) -> (u32, u32, bool) {
        (self.start, !self.end, self.is_prose)
    }

    /// A slot lies within one line, and overlaps neither the clock nor another slot. So a field gives way to those
    /// inside it.
    #[inline(always)]
    pub fn fate(self, event: &[u8], next: Option<&Span>, line_end: usize, clock: &Range<usize>) -> Fate {
        let range = self.range();
        let overlapping = next.filter(|next| next.start < self.end);
        let twin = overlapping.filter(|next| next.range() == range);
        let is_prose = self.is_prose || twin.is_some_and(|twin| twin.is_prose);
        let has_clock = range.start < clock.end && clock.start < range.end;
        match (overlapping, twin) {
            _ if range.end > line_end || has_clock => Fate::InText,
            _ if is_prose && first_varying(event, range.clone()).is_some() => Fate::InText,
            (None, _) => Fate::Shown,
            (_, Some(_)) if may_hide(&event[range]) => Fate::Hidden,
            _ => Fate::InText,
        }
    }
}
