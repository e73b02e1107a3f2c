//! Storing a part again: under its log's present settings, or under its own to repair or merge it.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use logweir_catalog::Catalog;
use logweir_catalog::failover::SEALED_EDITIONS_START;
use logweir_model::{Correction, Flags, Log, LogName, Masks, OpenEvent, Origin, Run, Source, Stamp, fault};
use logweir_parsers::{detect, parse_again, reads_alike};
use logweir_spool::format::line_count;
use logweir_store::damage::{Damage, LostRun, read_each};
use logweir_store::{Error, Events, Form, Part, Result};
use parking_lot::{Mutex, MutexGuard};

use crate::parsers::IngestParsers;
use crate::part_writer::next_edition;
use crate::{PartWriter, Text, Upto, packing};

const READ_RUNS: usize = 8;
const COMMIT_BYTES: usize = 4 << 20;
/// Events are joined into texts of about this size, so that a new rule for where they start can split them anew.
const TEXT_BYTES_FULL: usize = 1 << 20;

/// Whose settings a part's next edition has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Settings<'a> {
    OfLog,
    /// So that no new mask or drop takes anything.
    OfPart,
    /// The part's own, with these corrections. Nobody has asked for this rewrite, so it leaves a damaged part alone.
    Refresh(&'a [Correction]),
    /// Like a refresh, but only the runs change. Every event keeps its bytes, its position, its time and its flags.
    Merge,
}

impl<'a> Settings<'a> {
    fn is_unasked(self) -> bool {
        matches!(self, Settings::Refresh(_) | Settings::Merge)
    }

    fn corrections(self) -> &'a [Correction] {
        if let Settings::Refresh(corrections) = self { corrections } else { &[] }
    }
}

pub(crate) struct Rewritten {
    pub part: Part,
    /// What could not be read, and has gap notices in its place.
    pub damage: Option<Damage>,
}

/// Rewrites finished parts, one at a time.
pub struct Rewrites {
    pub(crate) catalog: Arc<Catalog>,
    pub(crate) events: Arc<dyn Events>,
    writing: Mutex<()>,
    publishing: Mutex<()>,
    /// Editions that have been replaced, and when.
    retired: Mutex<Vec<(Part, Instant)>>,
    /// The size of the part that is being rewritten.
    copying_bytes: AtomicU64,
}

impl Rewrites {
    pub fn new(catalog: Arc<Catalog>, events: Arc<dyn Events>) -> Arc<Rewrites> {
        let (writing, publishing, retired, copying_bytes) = Default::default();
        Arc::new(Rewrites { catalog, events, writing, publishing, retired, copying_bytes })
    }

    /// About how much is stored twice for the moment. It goes by itself, so no lines need make room for it.
    pub(crate) fn doubled_bytes(&self) -> u64 {
        let copying = self.copying_bytes.load(Ordering::SeqCst);
        copying + self.retired.lock().iter().map(|(part, _)| part.stored_bytes).sum::<u64>()
    }

    /// No part is replaced while this is held. A rewrite holds it only for its last commit.
    pub(crate) fn pause(&self) -> MutexGuard<'_, ()> {
        self.publishing.lock()
    }

    /// Writes the next edition of a part, publishes it, and discards the old. `None`: the part has gone, or is left alone.
    pub(crate) fn rewrite(
        &self,
        log: &Log,
        listed: &Part,
        settings: Settings<'_>,
    ) -> logweir_catalog::Result<Option<Rewritten>> {
        let _writing = self.writing.lock();
        self.copying_bytes.store(listed.stored_bytes, Ordering::SeqCst);
        let outcome = self.replace(log, listed, settings);
        self.copying_bytes.store(0, Ordering::SeqCst);
        outcome
    }

    fn replace(
        &self,
        log: &Log,
        listed: &Part,
        settings: Settings<'_>,
    ) -> logweir_catalog::Result<Option<Rewritten>> {
        let events = &*self.events;
        let Some(old) = events.part(listed.lane, listed.number)? else { return Ok(None) };
        let mut next = match settings {
            Settings::OfLog => {
                next_edition(&old, log.settings.reading.clone(), log.settings.layout, log.settings.retain)
            }
            _ => next_edition(&old, old.reading.clone(), old.layout, old.retain),
        };
        next.packing = packing::for_rewriting(&self.catalog, events, next.layout)?;
        next.corrections.retain(|correction| !settings.corrections().contains(correction));
        let seal = self.catalog.view().seal(old.lane);
        if seal.is_some_and(|seal| old.digest.first >= seal) {
            events.discard(&old)?;
            return Ok(None);
        }
        let is_inherited_elsewhere = seal.is_none() && old.edition >= SEALED_EDITIONS_START;
        let is_unchanged =
            settings == Settings::Merge && next.packing == old.packing && !needs_trimming(&old, seal);
        if is_inherited_elsewhere || is_unchanged {
            return Ok(None);
        }
        if seal.is_some() {
            next.edition = self.catalog.claim_edition(old.lane)?;
        }
        let mut writer = PartWriter::new(next);
        let damage = match self.write_and_publish(log, &old, settings, &mut writer) {
            Ok(damage) if writer.is_published() => damage,
            failed => {
                writer.give_up(events);
                return match failed {
                    Ok(_) | Err(Error::Gone) => Ok(None),
                    Err(error) => Err(error.into()),
                };
            }
        };
        if settings.is_unasked() {
            self.retired.lock().push((old.clone(), Instant::now()));
        } else {
            // It may hold what a new mask hides.
            self.discard_retired(Duration::ZERO)?;
            events.discard(&old)?;
        }
        if let Err(error) = self.catalog.count_rewritten(&old, writer.part()) {
            tracing::debug!(%error, "cannot count what a rewrite has left out");
        }
        self.catalog.forget_damage(old.id())?;
        Ok(Some(Rewritten { part: writer.part().clone(), damage }))
    }

    /// Gives what could not be read. It publishes nothing if the part has expired meanwhile, or if it is damaged and
    /// nobody has asked for this.
    fn write_and_publish(
        &self,
        log: &Log,
        old: &Part,
        settings: Settings<'_>,
        writer: &mut PartWriter,
    ) -> Result<Option<Damage>> {
        let events = &*self.events;
        let end = self.catalog.view().seal(old.lane).unwrap_or(Stamp::MAX);
        let damage = copy_events(events, &log.name, old, end, settings, writer)?;
        if let Some(damage) = damage.as_ref().filter(|_| settings.is_unasked()) {
            self.catalog.record_damage(damage);
            return Ok(None);
        }
        writer.commit(events, Upto::ClosedRuns)?;
        fault::point("rewritten").map_err(|error| Error::Unavailable(error.to_string()))?;
        let _publishing = self.pause();
        if events.part(old.lane, old.number)?.is_some() {
            writer.commit(events, Upto::End)?;
        }
        Ok(damage)
    }

    /// Frees the editions that were replaced at least `age` ago. Readers that are in the middle of one need it until then.
    pub fn discard_retired(&self, age: Duration) -> Result<()> {
        let mut retired = self.retired.lock();
        while let Some((part, _)) = retired.first().filter(|(_, since)| since.elapsed() >= age) {
            self.events.discard(part)?;
            retired.remove(0);
        }
        Ok(())
    }
}

/// Whether a part of a lane with this seal has events that do not count, or was left unfinished by its master.
pub(crate) fn needs_trimming(part: &Part, seal: Option<Stamp>) -> bool {
    seal.is_some_and(|seal| part.digest.last >= seal || !part.finished)
}

/// Pushes the events of `old` before `end` into `writer`, with gap notices for those that are lost, and says what those are.
pub(crate) fn copy_events(
    events: &dyn Events,
    log: &LogName,
    old: &Part,
    end: Stamp,
    settings: Settings<'_>,
    writer: &mut PartWriter,
) -> Result<Option<Damage>> {
    let reading = writer.part().reading.clone();
    let masks =
        Masks::new(&reading.mask).map_err(|error| Error::Incompatible(error.0))?.without(&old.masked());
    let parsers = IngestParsers::new(reading);
    let mut rewriter = Rewriter {
        writer,
        masks,
        settings,
        parsers: &parsers,
        formats: HashMap::new(),
        ends: HashMap::new(),
        text: None,
    };
    let mut damage = None;
    for numbers in Vec::from_iter(0..old.runs).chunks(READ_RUNS) {
        for (&number, stored) in numbers.iter().zip(read_each(events, old, numbers, Form::AsKept)?) {
            let mut run = LostRun::decode(events, old, number, stored)?.unwrap_or_else(|lost| {
                lost.damage().add_to(&mut damage);
                lost.with_notices(log, Stamp::MIN, i64::MIN)
            });
            run.events.truncate(run.events.partition_point(|event| event.stamp < end));
            if settings == Settings::Merge {
                rewriter.writer.push_stored(&run);
            } else {
                renew_rests(&mut run, &parsers);
                rewriter.add(&run);
            }
        }
        if rewriter.writer.pending_bytes() >= COMMIT_BYTES {
            rewriter.writer.commit(events, Upto::ClosedRuns)?;
        }
    }
    rewriter.flush();
    Ok(damage)
}

/// Gives the rests of `run` the times and levels that their events have under the new settings.
fn renew_rests(run: &mut Run, parsers: &IngestParsers) {
    if !run.events.iter().any(|event| event.flags.is_rest()) {
        return;
    }
    let parsers =
        Vec::from_iter(run.sources.iter().map(|source| Arc::new(parsers.of(source).parser.clone())));
    let stored = run.events.clone();
    parse_again(run, &parsers);
    for (event, stored) in run.events.iter_mut().zip(stored).filter(|(event, _)| !event.flags.is_rest()) {
        *event = stored;
    }
}

struct Rewriter<'a> {
    writer: &'a mut PartWriter,
    masks: Masks,
    settings: Settings<'a>,
    parsers: &'a IngestParsers,
    /// What `auto` makes of each stream that was stored without it.
    formats: HashMap<Origin, String>,
    /// For each stream with corrected lines: the events that they have left open, and whether they ended inside a line.
    ends: HashMap<Origin, (Vec<OpenEvent>, bool)>,
    text: Option<Gathered>,
}

/// Events that arrived together.
struct Gathered {
    text: Text<'static>,
    lines: u32,
    is_corrected: bool,
}

/// `source` with the format that `corrections` give an event at `stamp`. `None`: they do not touch it.
fn corrected(source: &Source, stamp: Stamp, corrections: &[Correction]) -> Option<Source> {
    let mut format: Option<&String> = None;
    for correction in
        corrections.iter().filter(|each| each.origin == source.origin && each.stamps.contains(&stamp))
    {
        if reads_alike(format.unwrap_or(&source.format), &correction.was) {
            format = Some(&correction.format);
        }
    }
    format.map(|format| Source { format: format.clone(), ..source.clone() })
}

impl Rewriter<'_> {
    fn add(&mut self, run: &Run) {
        for (at, event) in run.events.iter().enumerate() {
            let bytes = run.bytes(at);
            let corrected = corrected(run.source(at), event.stamp, self.settings.corrections());
            let is_corrected = corrected.is_some();
            let source = corrected.as_ref().unwrap_or(run.source(at));
            // What goes on from what depends on the format.
            let flags = event.flags & if is_corrected { Flags::GAP } else { Flags::GAP | Flags::CONTINUED };
            let own_reference =
                event.flags.intersects(Flags::TIMELESS).then_some(event.time_us as u64 / 1000);
            let follows = |Gathered { text, lines, .. }: &&mut Gathered| {
                (flags | text.flags).0 & Flags::GAP.0 == 0
                    && flags == Flags::default()
                    && text.stamp.plus(*lines) == event.stamp
                    && text.source == *source
                    && text.bytes.ends_with(b"\n")
                    && text.bytes.len() < TEXT_BYTES_FULL
                    && own_reference.is_none_or(|reference_ms| reference_ms == text.reference_ms)
            };
            if let Some(Gathered { text, lines, .. }) = self.text.as_mut().filter(follows) {
                text.bytes.to_mut().extend_from_slice(bytes);
                *lines += line_count(bytes);
                continue;
            }
            self.flush();
            let text = Text {
                source: source.clone(),
                stamp: event.stamp,
                flags,
                rests: Vec::from_iter(event.as_rest().filter(|_| !is_corrected)),
                reference_ms: own_reference.unwrap_or(event.stamp.millis),
                bytes: bytes.to_vec().into(),
            };
            self.text = Some(Gathered { text, lines: line_count(bytes), is_corrected });
        }
    }

    fn flush(&mut self) {
        let Some(Gathered { mut text, is_corrected, .. }) = self.text.take() else { return };
        if text.flags.intersects(Flags::GAP) {
            self.ends.remove(&text.source.origin);
            return self.writer.push(&text);
        }
        text.bytes = self.masks.apply_in(&text.source.format, &text.bytes).into_owned().into();
        if is_corrected {
            self.tie_to_earlier(&mut text);
        } else if self.settings == Settings::OfLog && matches!(text.source.format.as_str(), "" | "plain") {
            let format = self.formats.entry(text.source.origin.clone());
            text.source
                .format
                .clone_from(format.or_insert_with(|| detect(&self.parsers.reading.options, &text.bytes)));
        }
        self.writer.push(&text);
    }

    /// Finds the rests of `text`, as the master would have had it known the format.
    fn tie_to_earlier(&mut self, text: &mut Text<'_>) {
        let (open, was_cut) = self.ends.entry(text.source.origin.clone()).or_default();
        let parser = &self.parsers.of(&text.source).parser;
        let continuation = parser.continuation(open, &text.bytes, *was_cut, text.reference_ms);
        text.flags = if continuation.continued { Flags::CONTINUED } else { Flags::default() };
        text.rests = continuation.rests;
        *open = continuation.open;
        *was_cut = !text.bytes.ends_with(b"\n");
    }
}
