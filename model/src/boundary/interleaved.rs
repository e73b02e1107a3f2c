//! Reading one stretch of a container's file as several events.
//!
//! ```text
//! 09:15:01.1Z stdout P {"msg":"a     event 0
//! 09:15:01.2Z stderr F x             event 1
//! 09:15:01.3Z stdout F b"}           event 0
//! ```
//!
//! Stored bytes keep their file order, so these three lines are stored as one. Whoever counts or shows events
//! separates them first.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::container::{OpenLines, Piece};
use super::output::{Output, goes_on};
use super::{Boundary, Rule, Splitter, is_blank, line_len, lines_with_ends};
use crate::visible_text;

/// An event, and the index of its first line in the text that it was taken from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TextEvent<'a> {
    pub line: u32,
    pub bytes: Cow<'a, [u8]>,
}

/// The events of a stretch in which stdout and stderr interleave.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Interleaved {
    /// Two or more, in the order of their first lines.
    pub events: Vec<TextEvent<'static>>,
    /// For each line of the stretch, the index of its event.
    owners: Vec<usize>,
}

impl Interleaved {
    /// The lines of the events in file order again. An event may have been emptied, or changed within its lines.
    pub fn in_file_order(&self) -> Vec<u8> {
        let mut lines = Vec::from_iter(self.events.iter().map(|event| lines_with_ends(&event.bytes)));
        let mut stretch = Vec::new();
        for &owner in &self.owners {
            stretch.extend_from_slice(lines[owner].next().unwrap_or_default());
        }
        stretch
    }
}

impl Splitter {
    /// The events of a `stretch` that [`Splitter::first_event_len`] gave. `None`: it is one event, as nearly always.
    #[inline]
    pub fn separate(&self, stretch: &[u8]) -> Option<Interleaved> {
        let has_more_lines = self.joins_pieces() && line_len(stretch) < stretch.len();
        let owners = has_more_lines.then(|| self.owners(stretch))??;
        let mut events: Vec<TextEvent<'static>> = Vec::new();
        for ((bytes, &owner), line) in lines_with_ends(stretch).zip(&owners).zip(0..) {
            match events.get_mut(owner) {
                Some(event) => event.bytes.to_mut().extend_from_slice(bytes),
                None => events.push(TextEvent { line, bytes: bytes.to_vec().into() }),
            }
        }
        Some(Interleaved { events, owners })
    }

    /// The events of `text`, blank ones included, in the order of their first lines.
    pub fn events<'a>(&self, mut text: &'a [u8]) -> Vec<TextEvent<'a>> {
        let mut events = Vec::new();
        let mut line = 0;
        while !text.is_empty() {
            let (stretch, after) = text.split_at(self.first_event_len(text));
            match self.separate(stretch) {
                None => events.push(TextEvent { line, bytes: stretch.into() }),
                Some(interleaved) => events.extend(
                    interleaved
                        .events
                        .into_iter()
                        .map(|event| TextEvent { line: line + event.line, ..event }),
                ),
            }
            line += memchr::memchr_iter(b'\n', stretch).count() as u32;
            text = after;
        }
        events
    }

    /// For each line, the index of its event, if there are several events.
    fn owners(&self, stretch: &[u8]) -> Option<Vec<usize>> {
        Output::of(visible_text(&stretch[..line_len(stretch)]))?;
        let mut open = OpenLines::default();
        let mut last_of_source = BTreeMap::new();
        let mut owners = Vec::new();
        let mut newest = 0;
        let mut start = 0;
        for whole in lines_with_ends(stretch) {
            let line = visible_text(whole);
            let mut owner = owners.last().copied().unwrap_or(0);
            if let Some(output) = Output::of(line) {
                let is_inside_line = Piece::parse(line).is_some_and(|piece| open.has(piece.stream));
                let starts = || match self.0 {
                    Rule::BuiltIn(Boundary::Container) => start > 0 && !goes_on(&stretch[..start], output),
                    _ => open.any() && self.starts(b"", line, b""),
                };
                if !is_inside_line && starts() {
                    newest += 1;
                    last_of_source.insert(output.source, newest);
                }
                owner = *last_of_source.entry(output.source).or_insert(owner);
            }
            if !is_blank(line) {
                open.take_in(line);
            }
            owners.push(owner);
            start += whole.len();
        }
        (newest > 0).then_some(owners)
    }
}
