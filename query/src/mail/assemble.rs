//! Joins lines, in time order, into hops and hops into journeys. It does no I/O.
//!
//! The next hop usually logs its id before the sender logs `queued as`, and may even be done with it by then. So a
//! hop is joined from whichever end comes second, and a journey is kept for a while after its last line.

use std::collections::{BTreeMap, HashMap};

use super::journey::{Hop, Journey, weight};
use super::line::Line;
use crate::limits::{HOP_US_MAX, JOURNEY_BYTES_MAX, JOURNEY_SPAN_US};
use crate::read::Hit;

#[derive(Default)]
pub struct Assembler {
    /// Hops are numbered as they begin. Each is with the number of its journey, which is that of its first hop.
    hops: HashMap<u64, (Hop, u64)>,
    begun: u64,
    journeys: BTreeMap<u64, Vec<u64>>,
    by_id: HashMap<String, Vec<u64>>,
    /// Ids that a hop was queued as, and that no hop has yet: that hop, and when.
    awaited: HashMap<String, (u64, i64)>,
    bytes: usize,
    /// The first journey is not looked at again before then.
    look_again_us: i64,
    /// A journey was given unfinished, for lack of memory.
    pub has_cut: bool,
}

impl Assembler {
    /// Gives the journeys that are now finished, by their start.
    pub fn push(&mut self, line: Line, hit: Hit) -> Vec<Journey> {
        let now_us = hit.view().event.time_us;
        let number = self.open_hop(&line, now_us).unwrap_or_else(|| self.begin(&line, now_us));
        if let Some(id) = &line.queued_as {
            let is_near =
                |next: &&u64| **next != number && self.hops[*next].0.last_us() + HOP_US_MAX >= now_us;
            match self.by_id.get(id).and_then(|hops| hops.iter().rfind(is_near)) {
                Some(&next) => self.join(number, next),
                None => _ = self.awaited.insert(id.clone(), (number, now_us)),
            }
        }
        self.bytes += weight(&hit);
        let (hop, _) = self.hops.get_mut(&number).expect("it was found or begun above");
        hop.is_opened |= line.opens;
        hop.is_closed |= line.closes || line.is_whole;
        hop.lines.push((line, hit));
        self.take_finished(now_us)
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn finish(&mut self) -> Vec<Journey> {
        Vec::from_iter(self.journeys.keys().copied()).into_iter().map(|journey| self.take(journey)).collect()
    }

    fn open_hop(&self, line: &Line, now_us: i64) -> Option<u64> {
        let hops = self.by_id.get(line.id.as_ref().filter(|_| !line.is_whole)?)?;
        let number = *hops.iter().rfind(|number| self.hops[*number].0.first().host == line.host)?;
        let hop = &self.hops[&number].0;
        let is_another =
            hop.is_closed || (hop.is_opened && line.opens) || hop.last_us() + JOURNEY_SPAN_US < now_us;
        (!is_another).then_some(number)
    }

    fn begin(&mut self, line: &Line, now_us: i64) -> u64 {
        self.begun += 1;
        let number = self.begun;
        self.hops.insert(number, (Hop::default(), number));
        self.journeys.insert(number, vec![number]);
        if let Some(id) = line.id.as_ref().filter(|_| !line.is_whole) {
            self.by_id.entry(id.clone()).or_default().push(number);
            if let Some((sender, _)) =
                self.awaited.remove(id).filter(|(_, since_us)| since_us + HOP_US_MAX >= now_us)
            {
                self.join(sender, number);
            }
        }
        number
    }

    fn join(&mut self, one: u64, other: u64) {
        let one = self.hops[&one].1;
        let other = self.hops[&other].1;
        let kept = one.min(other);
        let ended = one.max(other);
        if kept != ended {
            let moved = self.journeys.remove(&ended).unwrap_or_default();
            moved
                .iter()
                .for_each(|number| _ = self.hops.entry(*number).and_modify(|(_, journey)| *journey = kept));
            self.journeys.entry(kept).or_default().extend(moved);
        }
    }

    /// When a journey is taken to be finished, if it gets no more lines.
    fn end_us(&self, hops: &[u64]) -> i64 {
        let end = |hop: &Hop| hop.last_us() + if hop.is_over() { HOP_US_MAX } else { JOURNEY_SPAN_US };
        hops.iter().map(|number| end(&self.hops[number].0)).max().unwrap_or_default()
    }

    fn take_finished(&mut self, now_us: i64) -> Vec<Journey> {
        let mut finished = Vec::new();
        while now_us >= self.look_again_us
            && let Some((&first, hops)) = self.journeys.first_key_value()
        {
            match self.end_us(hops) < now_us {
                true => finished.push(self.take(first)),
                false => self.look_again_us = now_us + HOP_US_MAX / 16,
            }
        }
        if self.bytes > JOURNEY_BYTES_MAX {
            // One deferred mail holds up all that began after it. Give up the order before giving up lines.
            let age = |(&number, hops): (&u64, &Vec<u64>)| (self.end_us(hops), number);
            let mut ends: Vec<_> = self.journeys.iter().map(age).collect();
            ends.sort_unstable();
            for (end_us, number) in ends {
                if self.bytes > JOURNEY_BYTES_MAX / 2 {
                    self.has_cut |= end_us >= now_us;
                    finished.push(self.take(number));
                }
            }
        }
        finished
    }

    fn take(&mut self, journey: u64) -> Journey {
        let mut numbers = self.journeys.remove(&journey).unwrap_or_default();
        numbers.sort_unstable();
        let hops = numbers.into_iter().filter_map(|number| {
            let (hop, _) = self.hops.remove(&number)?;
            if let Some(id) = &hop.first().id
                && let Some(same) = self.by_id.get_mut(id)
            {
                same.retain(|known| *known != number);
                if same.is_empty() {
                    self.by_id.remove(id);
                }
            }
            for (line, hit) in &hop.lines {
                self.bytes -= weight(hit);
                let is_own =
                    |id: &&String| self.awaited.get(*id).is_some_and(|(sender, _)| *sender == number);
                if let Some(id) = line.queued_as.as_ref().filter(is_own) {
                    self.awaited.remove(id);
                }
            }
            Some(hop)
        });
        Journey::new(hops.collect())
    }
}
