//! Follows events from one frame of a stream into the next.

use logweir_model::{BreakPoint, Flags, OpenEvent, Rest, Sequel};

use crate::{Clock, Parsed, Parser, Wanted};

/// How a frame is tied to those before and after it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Continuation {
    /// Whether its first line goes on from an earlier frame.
    pub continued: bool,
    pub rests: Vec<Rest>,
    /// What the next frame may go on with.
    pub open: Vec<OpenEvent>,
}

impl Continuation {
    /// The rest that starts at the line with this index.
    pub fn rest_at(&self, line: u32) -> Option<&Rest> {
        self.rests.iter().find(|rest| rest.line == line)
    }
}

impl Parser {
    /// Ties the frame `text` to the events that were open before it. `was_cut` is the sender's word that it had to
    /// cut here, inside a line or an over-long event. Only the frame's ends are read, and only open events parsed.
    pub fn continuation(
        &self,
        before: &[OpenEvent],
        text: &[u8],
        was_cut: bool,
        arrival_ms: u64,
    ) -> Continuation {
        let mut found = Continuation::default();
        for open in before {
            match self.splitter().sequel(open.at, text, was_cut) {
                Sequel::Rest(line) if found.rest_at(line).is_none() => {
                    found.rests.push(Rest { line, time_us: open.time_us, level: open.level });
                }
                Sequel::StillOpen => found.open.push(*open),
                Sequel::Rest(_) | Sequel::Ended => {}
            }
        }
        // A sender that cuts a full frame at a line end cannot know whether the next line starts an event.
        let was_at_line_end =
            !before.is_empty() && before.iter().all(|open| open.at != BreakPoint::InsideLine);
        found.continued = found.rest_at(0).is_some() || (was_cut && !was_at_line_end);

        let ends = self.splitter().open_events(text);
        let lines_before = match found.rests.is_empty() {
            true => 0,
            false => memchr::memchr_iter(b'\n', &text[..ends.start]).count() as u32,
        };
        let mut parsed = Parsed::default();
        for (at, event) in ends.events {
            let rest = found.rest_at(lines_before + event.line);
            let flags = rest.map_or(Flags::default(), |rest| Flags::rest(rest.level));
            let mut clock = Clock::default();
            clock.set_reference(arrival_ms);
            self.parse_flagged(&event.bytes, flags, &Wanted::default(), &mut clock, &mut parsed);
            // Otherwise a log in the wrong format would be one endless event, stuck at the time of its first line.
            if parsed.is_parsed() {
                let time_us = rest.map_or(parsed.time_us(), |rest| rest.time_us);
                found.open.push(OpenEvent { at, time_us, level: parsed.level() });
            }
        }
        found
    }
}
