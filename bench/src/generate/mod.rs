//! Made-up logs with the variety of real ones. The same kind and seed always give the same bytes.
//!
//! Events come at a steady rate from [`START`] on, so five million of them span a day.

mod access;
mod application;
mod mail;
mod world;

use std::ops::Range;

use jiff::{SignedDuration, Timestamp};

use world::Dice;

/// 2025-03-11T00:00:00Z. Times are written in UTC; those of [`Kind::Mail`] have no year.
pub const START: Timestamp = Timestamp::constant(1_741_651_200, 0);
/// The `--pattern` that reads [`Kind::Custom`].
pub const CUSTOM_PATTERN: &str = r"^(?P<time>\S+ \S+) \| (?P<level>\w+) \| (?P<host>\S+) \| (?P<client>\S+) \| (?P<millis>\d+)ms \| (?P<message>.*)$";

const GAP_US_MEAN: u64 = 86_400_000_000 / 5_000_000;
const RARE_WORD: &str = "quetzalcoatl";
/// The rare word is in the event with this index, and in every millionth after it.
const RARE_INDEX: u64 = 500;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Kind {
    /// A shop's web server, in the combined format.
    Access,
    /// Spring Boot's lines, with stack traces.
    Java,
    /// A service that writes one object a line.
    Json,
    /// The same service, writing `key=value`.
    Logfmt,
    /// Postfix.
    Mail,
    /// A format that only [`CUSTOM_PATTERN`] reads.
    Custom,
}

/// Things to search for.
#[derive(Clone, Debug)]
pub struct Landmarks {
    /// In one event of a million, of every kind.
    pub rare_word: &'static str,
    /// A `client` of [`Kind::Access`] that comes back now and then.
    pub client: String,
    /// A `path` of [`Kind::Access`] that is fairly popular.
    pub path: String,
    /// The clock hour in the middle of the events written so far.
    pub hour: Range<Timestamp>,
}

pub struct Generator {
    kind: Kind,
    dice: Dice,
    now: Timestamp,
    written: u64,
    shop: access::Shop,
    service: application::Service,
    relay: mail::Relay,
}

impl Generator {
    pub fn new(kind: Kind, seed: u64) -> Generator {
        Generator {
            kind,
            dice: Dice::new(seed),
            now: START,
            written: 0,
            shop: Default::default(),
            service: Default::default(),
            relay: Default::default(),
        }
    }

    /// Appends one event with its line end. Only those of [`Kind::Java`] may have several lines.
    pub fn write_event(&mut self, out: &mut Vec<u8>) {
        let Generator { dice, now, .. } = self;
        *now += SignedDuration::from_micros((-(1.0 - dice.f64()).ln() * GAP_US_MEAN as f64) as i64);
        let time = jiff::tz::Offset::UTC.to_datetime(*now);
        let rare = (self.written % 1_000_000 == RARE_INDEX).then_some(RARE_WORD);
        let event = match self.kind {
            Kind::Access => self.shop.line(dice, time, rare),
            Kind::Java => self.service.entry(dice, rare).java(time),
            Kind::Json => self.service.entry(dice, rare).json(time),
            Kind::Logfmt => self.service.entry(dice, rare).logfmt(time),
            Kind::Custom => self.service.entry(dice, rare).custom(time),
            Kind::Mail => self.relay.line(dice, time, rare),
        };
        out.extend_from_slice(event.as_bytes());
        out.push(b'\n');
        self.written += 1;
    }

    pub fn landmarks(&self) -> Landmarks {
        let start = START + SignedDuration::from_hours(self.now.duration_since(START).as_hours() / 2);
        Landmarks {
            rare_word: RARE_WORD,
            client: world::address(300),
            path: access::page(20),
            hour: start..start + SignedDuration::from_hours(1),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use clap::ValueEnum;

    use super::*;

    fn text(kind: Kind, seed: u64, events: usize) -> String {
        let (mut generator, mut out) = (Generator::new(kind, seed), Vec::new());
        (0..events).for_each(|_| generator.write_event(&mut out));
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn a_seed_fixes_the_bytes_and_the_rare_word_is_there_once() {
        for &kind in Kind::value_variants() {
            let first = text(kind, 1, 1000);
            assert!(first == text(kind, 1, 1000) && first != text(kind, 2, 1000), "{kind:?}");
            assert_eq!(first.matches(RARE_WORD).count(), 1, "{kind:?}");
        }
    }

    #[test]
    fn access_lines_are_as_varied_as_real_ones() {
        let text = text(Kind::Access, 1, 10_000);
        let distinct = |separator: char, index: usize| {
            text.lines().map(|line| line.split(separator).nth(index)).collect::<HashSet<_>>().len()
        };
        let (clients, targets, agents) = (distinct(' ', 0), distinct(' ', 6), distinct('"', 5));
        assert!(clients > 1000 && targets > 2000 && agents > 300, "{clients} {targets} {agents}");
        assert!((210..240).contains(&(text.len() / 10_000)), "{} bytes", text.len());
        assert!(text.contains(&format!("{} ", access::page(20))));
    }
}
