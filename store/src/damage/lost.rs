//! A run whose events cannot be read, and the gap notices that stand for them.

use logweir_model::{Event, Flags, Gap, LogName, Origin, Run, Source, Stamp};

use super::{Damage, LostEvents, ORIGINS_NAMED_MAX, times_text};
use crate::{Digest, Error, Events, Part, PartId, Result, StoredRun};

pub struct LostRun {
    part: PartId,
    cause: String,
    extent: Extent,
}

enum Extent {
    /// All that this describes.
    Whole(Box<Digest>),
    /// The events whose text is empty.
    Lines(Run),
}

impl LostRun {
    /// Decodes a run, or says what is lost of it.
    pub fn decode(
        events: &dyn Events,
        part: &Part,
        number: u32,
        stored: StoredRun,
    ) -> Result<std::result::Result<Run, LostRun>> {
        let (cause, rest) = match stored {
            StoredRun::Damaged { cause, rest } => (cause, rest),
            stored => match stored.decode() {
                Err(Error::Corrupt(cause)) => (cause, None),
                run => return run.map(Ok),
            },
        };
        LostRun::new(events, part, number, cause, rest).map(Err)
    }

    /// For a run that is [`StoredRun::Damaged`], or that failed to decode.
    pub fn new(
        events: &dyn Events,
        part: &Part,
        number: u32,
        cause: String,
        rest: Option<Run>,
    ) -> Result<LostRun> {
        let extent = match rest {
            Some(run) => Extent::Lines(run),
            None => Extent::Whole(digest_of(events, part, number)?.into()),
        };
        Ok(LostRun { part: part.id(), cause, extent })
    }

    pub fn damage(&self) -> Damage {
        let (count, times, origins): (_, Vec<i64>, Vec<&Origin>) = match &self.extent {
            Extent::Whole(digest) => (
                digest.count,
                vec![digest.time_min_us, digest.time_max_us],
                digest.origins.iter().flatten().map(|(origin, _)| origin).collect(),
            ),
            Extent::Lines(run) => {
                let lost = Vec::from_iter((0..run.events.len()).filter(|&at| run.bytes(at).is_empty()));
                (
                    lost.len() as u64,
                    lost.iter().map(|&at| run.events[at].time_us).collect(),
                    lost.iter().map(|&at| &run.source(at).origin).collect(),
                )
            }
        };
        let lost = LostEvents {
            count,
            time_min_us: times.iter().copied().min().unwrap_or_default(),
            time_max_us: times.iter().copied().max().unwrap_or_default(),
            origins: std::collections::BTreeSet::from_iter(origins)
                .into_iter()
                .take(ORIGINS_NAMED_MAX + 1)
                .cloned()
                .collect(),
        };
        Damage { part: self.part, cause: self.cause.clone(), lost: Some(lost) }
    }

    /// What is left of the run, with notices for the rest. A reader that starts in the middle of the run must meet
    /// them too, so they stand no earlier than `from` and `since_us`.
    pub fn with_notices(&self, log: &LogName, from: Stamp, since_us: i64) -> Run {
        match &self.extent {
            Extent::Whole(digest) => self.notices_for_whole(log, digest, from, since_us),
            Extent::Lines(run) => self.notices_for_lines(log, run),
        }
    }

    fn notice(&self, log: &LogName, file: &str, bytes: Option<u64>, times_us: (i64, i64)) -> Vec<u8> {
        let times = times_text(times_us.0, times_us.1);
        let reason = format!("the stored lines of log {log} {times} are damaged ({})", self.cause);
        Gap { file: file.into(), bytes, reason }.to_line()
    }

    fn notices_for_whole(&self, log: &LogName, digest: &Digest, from: Stamp, since_us: i64) -> Run {
        let unknown = vec![(Origin { agent: "master".into(), path: log.to_string() }, 0)];
        let origins = digest.origins.as_ref().filter(|origins| !origins.is_empty());
        let bytes = origins.is_some_and(|origins| origins.len() == 1).then_some(digest.raw_bytes);
        let time_us = digest.time_min_us.max(since_us).min(digest.time_max_us);
        let mut run = Run::default();
        for ((origin, _), source) in origins.unwrap_or(&unknown).iter().zip(0..) {
            let stamp = digest.first.max(from).plus(source.into());
            if stamp <= digest.last {
                let text = self.notice(log, &origin.path, bytes, (digest.time_min_us, digest.time_max_us));
                run.sources.push(Source { origin: origin.clone(), ..Source::default() });
                run.push(
                    &text,
                    Event { end: 0, source, flags: Flags::GAP | Flags::TIMELESS, stamp, time_us },
                );
            }
        }
        run
    }

    fn notices_for_lines(&self, log: &LogName, damaged: &Run) -> Run {
        let mut run = Run { sources: damaged.sources.clone(), ..Run::default() };
        for (at, &event) in damaged.events.iter().enumerate() {
            match damaged.bytes(at) {
                [] => {
                    let text = self.notice(
                        log,
                        &damaged.source(at).origin.path,
                        None,
                        (event.time_us, event.time_us),
                    );
                    run.push(&text, Event { flags: Flags::GAP | Flags::TIMELESS, ..event });
                }
                text => run.push(text, event),
            }
        }
        run
    }
}

/// The run's descriptor. If that is lost too, a guess: the part's times, and the place after the run before.
fn digest_of(events: &dyn Events, part: &Part, number: u32) -> Result<Digest> {
    let read = |number: u32| match events.descriptors(part, &[number]) {
        Err(Error::Corrupt(_)) => Ok(None),
        read => read.map(|mut found| found.pop().map(|descriptor| descriptor.digest)),
    };
    if let Some(digest) = read(number)? {
        return Ok(digest);
    }
    let before = number.checked_sub(1).map(read).transpose()?.flatten();
    let after = (number + 1 < part.runs).then(|| read(number + 1)).transpose()?.flatten();
    let first = before.map_or(part.digest.first, |before| before.last.plus(1));
    Ok(Digest {
        count: part.digest.count / u64::from(part.runs.max(1)),
        first,
        last: after.map_or(part.digest.last, |_| first),
        origins: None,
        ..part.digest.clone()
    })
}
