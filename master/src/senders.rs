//! What a lane knows of its senders beyond its ledger. It does no I/O.

use std::collections::{BTreeMap, HashMap};

use logweir_model::{LogId, Origin};
use logweir_peer::{Incident, Push, SenderReport};
use logweir_spool::Senders;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// Within an hour. The ingester keeps a little for each stream of an hourly file.
const STREAMS_MAX: usize = 50_000;
const STREAMS_BYTES_MAX: usize = 32 << 20;
const HOUR_MS: u64 = 3_600_000;
/// As many as there may be tokens.
const REFUSED_SENDERS_MAX: usize = 10_000;

/// The streams that senders have had in the present hour.
#[derive(Default)]
pub(crate) struct Streams {
    hour: u64,
    /// The size of each one's name, by its hash.
    known: HashMap<u64, usize>,
    bytes: usize,
}

impl Streams {
    /// Takes all of them, or none if that would be too many.
    pub fn admit<'a>(&mut self, origins: impl Iterator<Item = &'a Origin>, now_ms: u64) -> bool {
        if self.hour != now_ms / HOUR_MS {
            *self = Streams { hour: now_ms / HOUR_MS, ..Streams::default() };
        }
        let describe = |Origin { agent, path }: &Origin| {
            (xxh3_64_with_seed(path.as_bytes(), xxh3_64(agent.as_bytes())), agent.len() + path.len())
        };
        let new: HashMap<_, _> =
            origins.map(describe).filter(|(hash, _)| !self.known.contains_key(hash)).collect();
        let bytes = self.bytes + new.values().sum::<usize>();
        let has_room = self.known.len() + new.len() <= STREAMS_MAX && bytes <= STREAMS_BYTES_MAX;
        if has_room {
            self.known.extend(new);
            self.bytes = bytes;
        }
        has_room
    }
}

/// By the keys of [`Senders::by_name`]: how many requests were refused, and the last cause.
#[derive(Default)]
pub(crate) struct Refusals(BTreeMap<String, (u64, Incident)>);

impl Refusals {
    pub fn add(&mut self, push: &Push, what: String, found_ms: u64) {
        if self.0.len() >= REFUSED_SENDERS_MAX {
            self.0.clear();
        }
        let (count, last) = self.0.entry(format!("{} {}", push.protocol, push.sender)).or_default();
        *count += 1;
        *last = Incident { what, found_ms };
    }
}

pub(crate) fn reports(log: LogId, senders: Option<&Senders>, refusals: &Refusals) -> Vec<SenderReport> {
    let mut reports = BTreeMap::<&String, SenderReport>::new();
    for (key, sender) in senders.iter().flat_map(|senders| &senders.by_name) {
        reports
            .insert(key, SenderReport { last_ms: sender.last_ms, lines: sender.lines, ..Default::default() });
    }
    for (key, (count, last)) in &refusals.0 {
        let report = reports.entry(key).or_default();
        report.refusals = *count;
        report.last_refusal = Some(last.clone());
    }
    let named = |(key, report): (&String, SenderReport)| {
        let (protocol, name) = key.split_once(' ').unwrap_or_default();
        SenderReport { log: log.0, protocol: protocol.into(), name: name.into(), ..report }
    };
    reports.into_iter().map(named).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn past_the_limit_only_known_streams_go_on_until_the_next_hour() {
        let origin = |number: usize| Origin { agent: "a".into(), path: number.to_string() };
        let mut streams = Streams::default();
        assert!(streams.admit(Vec::from_iter((0..STREAMS_MAX).map(origin)).iter(), 0));
        assert!(streams.admit([origin(7)].iter(), 1));
        assert!(!streams.admit([origin(7), origin(STREAMS_MAX)].iter(), HOUR_MS - 1));
        assert!(streams.admit([origin(STREAMS_MAX)].iter(), HOUR_MS));
    }
}
