//! Reading a stored run. `parsers` always has one parser for each of the run's sources.

use std::sync::Arc;

use logweir_model::{Boundary, Event, Flags, Interleaved, Level, Run};

use crate::{Clock, Parsed, Parser, Wanted};

impl Parser {
    /// The record of an event that starts `line` lines into the interleaved stretch `stored`, and is not its first.
    /// It leaves the event's fields in `out`.
    pub fn parse_interleaved(
        &self,
        stored: Event,
        line: u32,
        bytes: &[u8],
        wanted: &Wanted,
        out: &mut Parsed,
    ) -> Event {
        // The stream's clock is left out, so that ingest and readers get the same time.
        let mut clock = Clock::default();
        clock.set_reference(stored.stamp.millis);
        self.parse_wanted(bytes, wanted, &mut clock, out);
        let time_us = out.time_us().unwrap_or(stored.time_us);
        Event { stamp: stored.stamp.plus(line), flags: out.flags(), time_us, ..stored }
    }
}

impl Parsed {
    /// [`Flags::UNPARSED`] and [`Flags::TIMELESS`], as they apply to an event that is no rest.
    #[inline]
    pub fn flags(&self) -> Flags {
        match (self.is_parsed(), self.time_us()) {
            (true, Some(_)) => Flags::default(),
            (true, None) => Flags::TIMELESS,
            (false, Some(_)) => Flags::UNPARSED,
            (false, None) => Flags::UNPARSED | Flags::TIMELESS,
        }
    }
}

/// `run` with each interleaved stretch replaced by its events. `None` if it has no such stretch.
pub fn separate_events(run: &Run, parsers: &[Arc<Parser>]) -> Option<Run> {
    if !parsers.iter().any(|parser| parser.splitter().joins_pieces()) {
        return None;
    }
    let parser_of = |index: usize| &parsers[usize::from(run.events[index].source)];
    let interleaved = |index: usize| parser_of(index).splitter().separate(run.bytes(index));
    (0..run.events.len()).find_map(interleaved)?;

    let mut separated = Run { sources: run.sources.clone(), ..Run::default() };
    let mut parsed = Parsed::default();
    let wanted = Wanted::default();
    for (index, &stored) in run.events.iter().enumerate() {
        let Some(Interleaved { events, .. }) = interleaved(index) else {
            separated.push(run.bytes(index), stored);
            continue;
        };
        separated.push(&events[0].bytes, stored);
        for later in &events[1..] {
            let event =
                parser_of(index).parse_interleaved(stored, later.line, &later.bytes, &wanted, &mut parsed);
            separated.push(&later.bytes, event);
        }
    }
    Some(separated)
}

/// A source's latest event, before and after it was parsed again.
#[derive(Clone, Copy)]
struct Reparsed {
    old_time_us: i64,
    time_us: i64,
    level: Option<Level>,
}

/// Gives the events the times and flags that `parsers` would have given them. A rest follows its event if that is
/// in the same run, and otherwise stays as it is.
pub fn parse_again(run: &mut Run, parsers: &[Arc<Parser>]) {
    let mut parsed = Parsed::default();
    let wanted = Wanted::default();
    let mut clocks = vec![Clock::default(); parsers.len()];
    let mut latest: Vec<Option<Reparsed>> = vec![None; parsers.len()];
    for index in 0..run.events.len() {
        let old = run.events[index];
        if old.flags.intersects(Flags::GAP | Flags::BLANK) {
            continue;
        }
        let source = usize::from(old.source);
        let parser = &parsers[source];
        let clock = &mut clocks[source];
        let mut new = old;
        // In a container's file, the latest event may be the other stream's.
        if old.flags.is_rest()
            && parser.boundary() != Boundary::Container
            && let Some(head) = latest[source].filter(|head| head.old_time_us == old.time_us)
        {
            new.flags = Flags::rest(head.level);
            new.time_us = head.time_us;
        }
        // A restored event keeps the time of its first arrival.
        let arrival_us =
            if old.flags.intersects(Flags::TIMELESS) { old.time_us } else { old.stamp.millis as i64 * 1000 };
        clock.set_reference(arrival_us.max(0) as u64 / 1000);
        // An interleaved stretch has the time and flags of its first event.
        let interleaved = parser.splitter().separate(run.bytes(index));
        let bytes = interleaved.as_ref().map_or(run.bytes(index), |stretch| &stretch.events[0].bytes);
        parser.parse_flagged(bytes, new.flags, &wanted, clock, &mut parsed);
        if !old.flags.is_rest() {
            new.time_us = parsed.time_us().unwrap_or(arrival_us);
            new.flags = parsed.flags() | (old.flags & Flags::CONTINUED);
        }
        latest[source] =
            Some(Reparsed { old_time_us: old.time_us, time_us: new.time_us, level: parsed.level() });
        run.events[index] = new;
    }
}
