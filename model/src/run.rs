//! Events in memory: one text buffer and a small record per event.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::envelope::{self, Envelope};
use crate::{Level, Rest, Stamp};

/// The stream that an event belongs to, within its log.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Origin {
    pub agent: String,
    pub path: String,
}

/// An origin, and what is needed to parse its text again.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Source {
    pub origin: Origin,
    /// What `auto` made of this stream. A log's own `--format` or `--pattern` overrides it.
    pub format: String,
    /// The agent's time zone. A log's own `--timezone` overrides it.
    pub zone: String,
}

impl Source {
    #[inline]
    pub fn is_enveloped(&self) -> bool {
        envelope::is_format(&self.format)
    }

    /// One of its events without any [`envelope`].
    #[inline]
    pub fn body<'a>(&self, event: &'a [u8]) -> &'a [u8] {
        if self.is_enveloped() { Envelope::of(event).body } else { event }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Flags(pub u8);

bitflags::bitflags! {
    impl Flags: u8 {
        /// A gap notice. Its text is a [`Gap`], not log text.
        const GAP = 1;
        /// Goes on from the stream's previous event, which was too long or was sent unfinished.
        const CONTINUED = 2;
        /// The parser did not understand it.
        const UNPARSED = 4;
        /// Only white space. It is kept for `tail` and `download`, and neither found nor counted.
        const BLANK = 8;
        /// It has no time of its own, so its time is that of its first arrival.
        const TIMELESS = 16;
        // The other bits describe a rest.
        const _ = !0;
    }
}

impl Flags {
    /// The three highest bits are 0 for an ordinary event, 1 for a rest whose event has no level, and 2 to 7 for
    /// a rest whose event is `trace` to `fatal`.
    const REST_SHIFT: u32 = 5;

    /// The flags of a [`Rest`] of an event with this level. Its time is that event's too.
    pub fn rest(level: Option<Level>) -> Flags {
        let code = level.map_or(1, |level| level as u8 + 2);
        Flags::CONTINUED | Flags(code << Flags::REST_SHIFT)
    }

    /// Whether it has the time and level of the event that it continues. One that continues an unparsed event,
    /// or that an earlier release stored, is only [`Flags::CONTINUED`].
    #[inline]
    pub fn is_rest(self) -> bool {
        self.0 >> Flags::REST_SHIFT != 0
    }

    /// The level that a rest has from its event.
    pub fn inherited_level(self) -> Option<Level> {
        let code = usize::from(self.0 >> Flags::REST_SHIFT);
        Some(Level::ALL[code.checked_sub(2)?])
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Event {
    /// Where its bytes end in [`Run::text`]. They start where the previous event's end.
    pub end: u32,
    /// An index into [`Run::sources`].
    pub source: u16,
    pub flags: Flags,
    /// Strictly increasing within a lane.
    pub stamp: Stamp,
    /// The event's own time in microseconds since the epoch, or its arrival time if it has none.
    pub time_us: i64,
}

impl Event {
    /// How a text that starts with this event describes it, if it is a rest.
    pub fn as_rest(&self) -> Option<Rest> {
        let rest = Rest { line: 0, time_us: Some(self.time_us), level: self.flags.inherited_level() };
        self.flags.is_rest().then_some(rest)
    }
}

/// Consecutive events of a lane. As stored, a stretch in which a container's streams interleave is one of them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Run {
    /// The events' exact bytes, line ends included. An event may lack a final line end.
    pub text: Vec<u8>,
    pub events: Vec<Event>,
    pub sources: Vec<Source>,
}

impl Run {
    /// A small run closes at this many events.
    pub const EVENTS_MAX: usize = 1000;
    /// A small run closes once its text has reached this size; its last event may take it up to 2 MiB further.
    pub const TEXT_BYTES_FULL: usize = 1 << 20;
    /// Until it is merged, a run holds events that arrived within this time of its first.
    pub const WINDOW_MS: u64 = 300_000;
    /// A large run that has a small run's events waits this long after its first for more. The open run is held in
    /// memory and stored again twice a second, so it must not stay large for long.
    pub const FILL_MS: u64 = 1500;

    /// Adds an event. Its `end` is set here.
    #[inline]
    pub fn push(&mut self, bytes: &[u8], event: Event) {
        self.text.extend_from_slice(bytes);
        self.events.push(Event { end: self.text.len() as u32, ..event });
    }

    /// The exact bytes of the event at `index`.
    #[inline]
    pub fn bytes(&self, index: usize) -> &[u8] {
        let start = index.checked_sub(1).map_or(0, |previous| self.events[previous].end);
        &self.text[start as usize..self.events[index].end as usize]
    }

    #[inline]
    pub fn source(&self, index: usize) -> &Source {
        &self.sources[usize::from(self.events[index].source)]
    }

    /// The bytes of the event at `index` that were written as its text.
    #[inline]
    pub fn body(&self, index: usize) -> &[u8] {
        self.source(index).body(self.bytes(index))
    }
}

/// An event as a reader sees it: without a byte order mark or its final line end.
#[inline]
pub fn visible_text(event: &[u8]) -> &[u8] {
    let event = event.strip_prefix(b"\xef\xbb\xbf").unwrap_or(event);
    let event = event.strip_suffix(b"\n").unwrap_or(event);
    event.strip_suffix(b"\r").unwrap_or(event)
}

/// Bytes of `event` as text. If its lines end in CRLF, they read as those of any other file do.
pub fn readable<'a>(bytes: &'a [u8], event: &[u8]) -> std::borrow::Cow<'a, str> {
    let text = String::from_utf8_lossy(bytes);
    let has_crlf =
        |bytes: &[u8]| memchr::memchr_iter(b'\r', bytes).any(|at| bytes.get(at + 1) == Some(&b'\n'));
    if has_crlf(bytes) && has_crlf(visible_text(event)) { text.replace("\r\n", "\n").into() } else { text }
}

/// Says that bytes of a file are gone. As an event's text it is one line of JSON.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Gap {
    pub file: String,
    /// How many bytes, if known.
    #[schema(required)]
    pub bytes: Option<u64>,
    pub reason: String,
}

impl Gap {
    pub fn to_line(&self) -> Vec<u8> {
        let mut line = serde_json::to_vec(self).expect("a gap serialises");
        line.push(b'\n');
        line
    }

    pub fn from_line(line: &[u8]) -> Option<Gap> {
        serde_json::from_slice(line).ok()
    }
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.bytes {
            Some(bytes) => write!(f, "gap: {bytes} bytes of {} are lost: {}", self.file, self.reason),
            None => write!(f, "gap: lines of {} may be lost: {}", self.file, self.reason),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stored_flags_of_a_rest_are_pinned() {
        let levels = [None].into_iter().chain(Level::ALL.map(Some));
        for (level, stored) in levels.zip([0x22, 0x42, 0x62, 0x82, 0xa2, 0xc2, 0xe2]) {
            assert_eq!(Flags::rest(level), Flags(stored));
            assert!(Flags(stored).is_rest());
            assert_eq!(Flags(stored).inherited_level(), level);
        }
        assert!((0..32).all(|stored| !Flags(stored).is_rest() && Flags(stored).inherited_level().is_none()));
    }
}
