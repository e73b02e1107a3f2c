//! Storing a finished part again under its log's present settings.

use std::collections::HashMap;
use std::sync::Arc;

use logweir_model::{Flags, Log, Masks, Origin, Run, now_ms};
use logweir_parsers::parse_again;
use logweir_spool::format::line_count;
use logweir_store::{Error, Events, Part, Result};

use crate::readers::Readers;
use crate::{PartWriter, Text, Upto};

const READ_RUNS: usize = 8;
const COMMIT_BYTES: usize = 4 << 20;
/// Events are joined into texts of about this size, so that a new rule for where they start can split them anew.
const TEXT_BYTES_FULL: usize = 1 << 20;
/// Generations count seconds from here, so that one that a crash cut short is never used again.
const GENERATION_EPOCH_SECONDS: u64 = 1_700_000_000;

/// Writes the next generation of `old`, publishes it, and discards `old`. Gives the new summary.
pub(crate) fn rewrite(events: &dyn Events, log: &Log, old: &Part) -> Result<Part> {
    let settings = &log.settings;
    let mut part =
        Part::new(old.lane, old.number, settings.reading.clone(), settings.layout, settings.retain);
    part.generation =
        (old.generation + 1).max((now_ms() / 1000).saturating_sub(GENERATION_EPOCH_SECONDS) as u32);
    let masks = Masks::new(&settings.reading.mask).map_err(|error| Error::Incompatible(error.0))?;
    let mut rewriter = Rewriter { writer: PartWriter::new(part), masks, formats: HashMap::new(), text: None };
    let readers = Readers::new(settings.reading.clone());
    for numbers in Vec::from_iter(0..old.runs).chunks(READ_RUNS) {
        for stored in events.read(old, numbers)? {
            let mut run = stored.decode()?;
            renew_rests(&mut run, &readers);
            rewriter.add(&run);
        }
        if rewriter.writer.pending_bytes() >= COMMIT_BYTES {
            rewriter.writer.commit(events, Upto::ClosedRuns)?;
        }
    }
    rewriter.flush();
    rewriter.writer.commit(events, Upto::End)?;
    events.discard(old)?;
    Ok(rewriter.writer.part().clone())
}

/// Gives the rests of `run` the times and levels that their events have under the new settings.
fn renew_rests(run: &mut Run, readers: &Readers) {
    if !run.events.iter().any(|event| event.flags.is_rest()) {
        return;
    }
    let parsers =
        Vec::from_iter(run.sources.iter().map(|source| Arc::new(readers.of(source).parser.clone())));
    let stored = run.events.clone();
    parse_again(run, &parsers);
    for (event, stored) in run.events.iter_mut().zip(stored).filter(|(event, _)| !event.flags.is_rest()) {
        *event = stored;
    }
}

struct Rewriter {
    writer: PartWriter,
    masks: Masks,
    /// What `auto` makes of each stream that was stored without it.
    formats: HashMap<Origin, &'static str>,
    /// Events that arrived together, and the number of their lines.
    text: Option<(Text<'static>, u32)>,
}

impl Rewriter {
    fn add(&mut self, run: &Run) {
        for (at, event) in run.events.iter().enumerate() {
            let (bytes, source) = (run.bytes(at), run.source(at));
            let flags = Flags(event.flags.0 & (Flags::GAP | Flags::CONTINUED).0);
            let own_reference = event.flags.has(Flags::TIMELESS).then_some(event.time_us as u64 / 1000);
            let follows = |(text, lines): &&mut (Text, u32)| {
                (flags | text.flags).0 & Flags::GAP.0 == 0
                    && flags == Flags::default()
                    && text.stamp.plus(*lines) == event.stamp
                    && text.source == *source
                    && text.bytes.ends_with(b"\n")
                    && text.bytes.len() < TEXT_BYTES_FULL
                    && own_reference.is_none_or(|reference_ms| reference_ms == text.reference_ms)
            };
            if let Some((text, lines)) = self.text.as_mut().filter(follows) {
                text.bytes.to_mut().extend_from_slice(bytes);
                *lines += line_count(bytes);
                continue;
            }
            self.flush();
            let reference_ms = own_reference.unwrap_or(event.stamp.millis);
            let text = Text {
                source: source.clone(),
                stamp: event.stamp,
                flags,
                rests: Vec::from_iter(event.as_rest()),
                has_interleaved_stretches: true,
                reference_ms,
                bytes: bytes.to_vec().into(),
            };
            self.text = Some((text, line_count(bytes)));
        }
    }

    fn flush(&mut self) {
        let Some((mut text, _)) = self.text.take() else { return };
        if !text.flags.has(Flags::GAP) {
            text.bytes = self.masks.apply(&text.bytes).into_owned().into();
            if matches!(text.source.format.as_str(), "" | "plain") {
                let format = self.formats.entry(text.source.origin.clone());
                text.source.format =
                    (*format.or_insert_with(|| logweir_parsers::detect(&text.bytes, ""))).into();
            }
        }
        self.writer.push(&text);
    }
}
