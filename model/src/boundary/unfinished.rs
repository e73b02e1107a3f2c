//! Events that are cut between two frames.
//!
//! A trace is sent after a short pause, at a rotation, or when it fills a frame, and more of it may follow. So the
//! end of each frame leaves [`OpenEvent`]s, and a later frame may hold a [`Rest`] of each. A line is a rest if it
//! would have belonged to the open event had the two frames been one.
//!
//! Both types are written as JSON in hourly files, and a rest in archives too. Neither holds any of the log's text.

use serde::{Deserialize, Serialize};

use super::container::{Piece, Stream};
use super::output::{OTHER_LINES_MAX, Output, OutputKind, latest_outputs};
use super::trace::LineKind;
use super::{Boundary, Rule, Splitter, TextEvent, is_blank, is_divider, lines_backwards, lines_with_ends};
use crate::{Level, visible_text};

/// Where an event breaks off, which decides what can go on from it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BreakPoint {
    InsideLine,
    /// After a container's partial line.
    Partial(Stream),
    /// After a whole line of a program in a container.
    AfterOutput(Stream, OutputKind),
    AfterLine(LineKind),
}

/// An event at the end of a frame, to which a later frame may add.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OpenEvent {
    pub at: BreakPoint,
    /// `None`: the frame's arrival.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time_us: Option<i64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub level: Option<Level>,
}

/// The later part of an event, with that event's time and level.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rest {
    /// The index of its first line in its frame. Blank lines, or a container's other stream, may come before it.
    pub line: u32,
    /// `None`: the frame's arrival.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub time_us: Option<i64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub level: Option<Level>,
}

/// What a frame does to an open event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sequel {
    /// It goes on at the line with this index.
    Rest(u32),
    Ended,
    /// The frame has nothing that could tell.
    StillOpen,
}

impl Splitter {
    /// What `text` does to an event that broke off `at`. `continued` is the sender's word that `text` starts where
    /// it had to cut; without it, a line that had no end was the last of its file.
    pub fn sequel(&self, at: BreakPoint, text: &[u8], continued: bool) -> Sequel {
        let mut lines = lines_with_ends(text).map(visible_text).zip(0..).filter(|(line, _)| !is_blank(line));
        match at {
            BreakPoint::InsideLine => match lines.next() {
                Some((_, 0)) if continued => Sequel::Rest(0),
                _ => Sequel::Ended,
            },
            BreakPoint::Partial(_) if !self.joins_pieces() => Sequel::Ended,
            BreakPoint::Partial(stream) => lines
                .find(|(line, _)| Piece::parse(line).is_some_and(|piece| piece.stream == stream))
                .map_or(Sequel::StillOpen, |(_, index)| Sequel::Rest(index)),
            BreakPoint::AfterOutput(stream, kind) => {
                let near_max = if kind.is_in_trace() { OTHER_LINES_MAX } else { 1 };
                for _ in 0..near_max {
                    let Some((line, index)) = lines.next() else { return Sequel::StillOpen };
                    match Output::of(line).filter(|_| self.joins_traces()) {
                        Some(output) if output.source != stream.name() => {}
                        Some(output) if output.goes_on_from(|| kind) => return Sequel::Rest(index),
                        _ => break,
                    }
                }
                Sequel::Ended
            }
            BreakPoint::AfterLine(kind) => match lines.next() {
                None => Sequel::StillOpen,
                // A document may follow a divider in a later frame, so any divider counts as a start.
                Some((line, _)) if self.starts_after(|| kind, line, b"more") => Sequel::Ended,
                Some((_, index)) => Sequel::Rest(index),
            },
        }
    }

    /// The events of `text` that a later frame may add to. An event is listed once for each way in which that can
    /// happen. It reads only the end of `text`.
    pub fn open_events<'a>(&self, text: &'a [u8]) -> OpenEvents<'a> {
        let start = self.complete_len(text);
        let mut events = self.events(&text[start..]);
        events.retain(|event| !is_blank(visible_text(&event.bytes)));
        let mut open = Vec::new();
        if let Some(last) = events.last().filter(|_| !text.ends_with(b"\n")) {
            open.push((BreakPoint::InsideLine, last.clone()));
        }
        for stream in [Stream::Stdout, Stream::Stderr].into_iter().filter(|_| self.joins_pieces()) {
            let last_piece = events.iter().rev().find_map(|event| {
                let mut pieces = lines_backwards(&event.bytes).map_while(|(_, line)| Piece::parse(line));
                Some((event, pieces.find(|piece| piece.stream == stream)?))
            });
            let at = match last_piece {
                Some((_, Piece { is_partial: true, .. })) => Some(BreakPoint::Partial(stream)),
                _ => {
                    self.open_output(&text[start..], stream).map(|kind| BreakPoint::AfterOutput(stream, kind))
                }
            };
            open.extend(at.zip(last_piece).map(|(at, (event, _))| (at, event.clone())));
        }
        if let Some(last) = events.pop()
            && let Some(kind) = self.kind_of_open_line(&last.bytes)
        {
            open.push((BreakPoint::AfterLine(kind), last));
        }
        OpenEvents { start, events: open }
    }

    /// The kind of the stream's last line in `text`, if a trace can go on from it.
    fn open_output(&self, text: &[u8], stream: Stream) -> Option<OutputKind> {
        let (index, last) =
            latest_outputs(text).enumerate().find(|(_, last)| last.source == stream.name())?;
        let kind = last.kind();
        (self.joins_traces() && (kind.is_in_trace() || index == 0 && kind != OutputKind::Record))
            .then_some(kind)
    }

    fn joins_traces(&self) -> bool {
        matches!(self.0, Rule::BuiltIn(Boundary::Container))
    }

    /// The kind of the event's last line, if whole lines can follow it in the same event.
    fn kind_of_open_line(&self, event: &[u8]) -> Option<LineKind> {
        let (_, line) = lines_backwards(event).next()?;
        match self.0 {
            Rule::BuiltIn(Boundary::Line | Boundary::Container | Boundary::Csv) => None,
            Rule::BuiltIn(Boundary::Yaml) if is_divider(line) => None,
            _ => Some(LineKind::of(line)),
        }
    }
}

/// See [`Splitter::open_events`].
#[derive(Debug)]
pub struct OpenEvents<'a> {
    /// The offset from which the events' lines are counted.
    pub start: usize,
    pub events: Vec<(BreakPoint, TextEvent<'a>)>,
}
