//! Takes fields' bytes out of an event, for `--drop`.

use std::borrow::Cow;
use std::ops::Range;

use crate::joined;
use crate::parsed::Place;
use crate::{Clock, Parsed, Parser};

/// What may stand in for a value. The first that leaves the event parseable is used.
const FILLERS: [&[u8]; 5] = [b"-", b"", b"0", b"0.0.0.0", b"x"];

impl Parser {
    /// `event` with a placeholder for the value of each of `fields`, and of any field nested below them.
    /// An event that does not parse has no fields, and is returned as it is.
    pub fn drop_fields<'a>(&self, event: &'a [u8], fields: &[String]) -> Cow<'a, [u8]> {
        if fields.is_empty() {
            return Cow::Borrowed(event);
        }
        if let Some(mut interleaved) = self.splitter().separate(event) {
            for event in &mut interleaved.events {
                event.bytes = self.drop_from_event(&event.bytes, fields).into_owned().into();
            }
            return Cow::Owned(interleaved.in_file_order());
        }
        self.drop_from_event(event, fields)
    }

    fn drop_from_event<'a>(&self, event: &'a [u8], fields: &[String]) -> Cow<'a, [u8]> {
        thread_local!(static PARSED: std::cell::RefCell<Parsed> = Default::default());
        PARSED.with_borrow_mut(|parsed| {
            let mut clock = Clock::default();
            clock.set_reference(0);
            self.parse(event, &mut clock, parsed);
            let ranges = ranges(event, parsed, fields);
            if ranges.is_empty() {
                return Cow::Borrowed(event);
            }
            if let Some(filler) = parsed.filler {
                return Cow::Owned(replace(event, &ranges, filler));
            }
            let parses = |dropped: &Vec<u8>| {
                self.parse_wanted(dropped, &Default::default(), &mut clock, parsed);
                parsed.is_parsed()
            };
            let dropped = FILLERS.iter().map(|filler| replace(event, &ranges, filler)).find(parses);
            Cow::Owned(dropped.unwrap_or_else(|| replace(event, &ranges, FILLERS[0])))
        })
    }
}

/// The bytes to take out, ordered by where they start, and whether each is the start of a value.
fn ranges(event: &[u8], parsed: &Parsed, fields: &[String]) -> Vec<(Range<usize>, bool)> {
    let is_dropped = |name: &[u8]| {
        fields.iter().any(|field| matches!(name.strip_prefix(field.as_bytes()), Some([] | [b'.', ..])))
    };
    let mut ranges = Vec::new();
    for entry in parsed.entries.iter().filter(|entry| is_dropped(parsed.name(event, entry))) {
        match entry.source.place {
            Place::Event => ranges.push((entry.source.range(), true)),
            Place::Inner => {
                let pieces = joined::sources(event, entry.source.range()).into_iter().enumerate();
                ranges.extend(pieces.map(|(index, range)| (range, index == 0)));
            }
            Place::Scratch | Place::Copy => {}
        }
    }
    ranges.sort_by_key(|(range, _)| range.start);
    ranges
}

fn replace(event: &[u8], ranges: &[(Range<usize>, bool)], filler: &[u8]) -> Vec<u8> {
    let mut dropped = Vec::with_capacity(event.len());
    let mut copied = 0;
    for (range, starts_value) in ranges {
        if range.start >= copied {
            dropped.extend_from_slice(&event[copied..range.start]);
            dropped.extend_from_slice(if *starts_value { filler } else { b"" });
        }
        copied = copied.max(range.end);
    }
    dropped.extend_from_slice(&event[copied..]);
    dropped
}
