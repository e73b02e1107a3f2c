//! Runs into an archive.

use std::io::{self, Write};

use logweir_model::padding;
use logweir_model::{Event, Flags, Log, Run};

use crate::format::{END_PREFIX, HEADER_PREFIX, Header, STRETCH_PREFIX, Stretch, VERSION};

const LEVEL: i32 = 3;
/// Only a single event makes a longer stretch.
const STRETCH_BYTES_FULL: usize = 512 << 10;
/// A written time this close to its reference is read again as it was, even in the hour that happens twice.
const NEAR_MS: u64 = 240_000;

/// Writes one zstd frame of an archive.
pub struct ArchiveWriter<W: Write> {
    out: zstd::Encoder<'static, W>,
    text_bytes: u64,
}

impl<W: Write> ArchiveWriter<W> {
    /// Starts an archive of `log`.
    pub fn begin(out: W, log: &Log) -> io::Result<ArchiveWriter<W>> {
        let header = Header { name: log.name.clone(), id: log.id, settings: log.settings.clone() };
        let mut writer = ArchiveWriter::resume(out, 0)?;
        writeln!(writer.out, "{HEADER_PREFIX}{VERSION} {}", serde_json::to_string(&header)?)?;
        Ok(writer)
    }

    /// Goes on after [`ArchiveWriter::pause`], given what that returned.
    pub(crate) fn resume(out: W, text_bytes: u64) -> io::Result<ArchiveWriter<W>> {
        let mut out = zstd::Encoder::new(out, LEVEL)?;
        out.include_checksum(true)?;
        Ok(ArchiveWriter { out, text_bytes })
    }

    pub fn add(&mut self, run: &Run) -> io::Result<()> {
        let mut first = 0;
        while first < run.events.len() {
            let stretch = stretch_from(run, first);
            let start = run.events[first].end as usize - run.bytes(first).len();
            let belongs = |&next: &usize| {
                follows(run, next)
                    && keeps_time(&run.events[next], stretch.reference_ms())
                    && run.events[next].end as usize - start <= STRETCH_BYTES_FULL
            };
            first += 1 + (first + 1..run.events.len()).take_while(belongs).count();
            self.add_stretch(&stretch, &run.text[start..run.events[first - 1].end as usize])?;
        }
        Ok(())
    }

    pub(crate) fn add_stretch(&mut self, stretch: &Stretch, text: &[u8]) -> io::Result<()> {
        let line = format!("{STRETCH_PREFIX}{} {}\n", text.len(), serde_json::to_string(stretch)?);
        self.text_bytes += text.len() as u64;
        [line.as_bytes(), text, padding(text)].iter().try_for_each(|bytes| self.out.write_all(bytes))
    }

    /// Ends the frame and not the archive. Returns how much text the archive holds.
    pub(crate) fn pause(self) -> io::Result<u64> {
        self.out.finish().map(|_| self.text_bytes)
    }

    pub fn end(mut self) -> io::Result<()> {
        writeln!(self.out, "{END_PREFIX}{}", self.text_bytes)?;
        self.pause().map(drop)
    }
}

fn stretch_from(run: &Run, first: usize) -> Stretch {
    let event = &run.events[first];
    let source = run.source(first);
    Stretch {
        agent: source.origin.agent.clone(),
        path: source.origin.path.clone(),
        format: source.format.clone(),
        zone: source.zone.clone(),
        arrived_ms: event.stamp.millis,
        then_ms: (!keeps_time(event, event.stamp.millis)).then(|| time_ms(event)),
        continued: event.flags.intersects(Flags::CONTINUED),
        rest: event.as_rest(),
        gap: event.flags.intersects(Flags::GAP),
    }
}

/// Whether the event at `next` is found again if its text is put straight after the previous one's.
fn follows(run: &Run, next: usize) -> bool {
    let previous = &run.events[next - 1];
    let event = &run.events[next];
    (previous.source, previous.stamp.millis) == (event.source, event.stamp.millis)
        && !previous.flags.intersects(Flags::GAP)
        && !event.flags.intersects(Flags::GAP | Flags::CONTINUED)
        && run.bytes(next - 1).ends_with(b"\n")
}

fn keeps_time(event: &Event, reference_ms: u64) -> bool {
    let slack_ms = if event.flags.intersects(Flags::TIMELESS | Flags::GAP) { 0 } else { NEAR_MS };
    time_ms(event).abs_diff(reference_ms) <= slack_ms
}

fn time_ms(event: &Event) -> u64 {
    event.time_us.max(0) as u64 / 1000
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::samples::{NOON_MS, Sample, log, read_all, run};

    fn archive(samples: &[Sample]) -> Vec<u8> {
        let mut bytes = Vec::new();
        let mut writer = ArchiveWriter::begin(&mut bytes, &log()).unwrap();
        writer.add(&run(samples)).unwrap();
        writer.end().unwrap();
        bytes
    }

    #[test]
    fn the_format_is_pinned() {
        let gap = "{\"file\":\"/var/log/a.1\",\"bytes\":7,\"reason\":\"deleted unread\"}\n";
        let bytes = archive(&[
            ("one\n", 0, Flags::default(), NOON_MS, NOON_MS - 900),
            ("two\r\n", 0, Flags::TIMELESS, NOON_MS, NOON_MS),
            ("unfini", 1, Flags::TIMELESS, NOON_MS + 1, NOON_MS + 1),
            ("shed\n", 1, Flags::TIMELESS | Flags::CONTINUED, NOON_MS + 2, NOON_MS + 2),
            (gap, 0, Flags::GAP, NOON_MS + 3, NOON_MS + 3),
            ("#end 0\n", 0, Flags::default(), NOON_MS + 4, 1_431_857_103_000),
        ]);
        let golden = include_bytes!("../tests/v1.zst");
        let text = |bytes: &[u8]| String::from_utf8(zstd::decode_all(bytes).unwrap()).unwrap();
        assert_eq!(text(&bytes), text(golden));
        assert_eq!(read_all(golden).unwrap().len(), 5);
    }

    #[test]
    fn every_event_keeps_its_text_origin_and_time() {
        for seed in 0..200 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut arrived_ms = NOON_MS;
            let sample = |_| {
                arrived_ms += random.u64(..4) / 3;
                let flags =
                    [Flags(0), Flags(0), Flags::TIMELESS, Flags::CONTINUED, Flags::GAP][random.usize(..5)];
                let age_ms = [0, 0, 5, NEAR_MS + 1, 1 << 35][random.usize(..5)];
                let text = ["a\n", "#events 1\n", "no end", "\n"][random.usize(..4)];
                (text, random.u16(..4) / 3, flags, arrived_ms, arrived_ms - age_ms)
            };
            let samples: Vec<Sample> = (0..40).map(sample).collect();
            let mut expected = samples.iter();
            for (stretch, text) in read_all(&archive(&samples)).unwrap() {
                for (at, line) in text.split_inclusive('\n').enumerate() {
                    let &(text, source, flags, arrived_ms, time_ms) = expected.next().unwrap();
                    let slack_ms = if flags.intersects(Flags::TIMELESS | Flags::GAP) { 0 } else { NEAR_MS };
                    assert_eq!((line, stretch.arrived_ms), (text, arrived_ms), "seed {seed}");
                    assert_eq!(stretch.agent, format!("web-{source}"), "seed {seed}");
                    assert_eq!(stretch.gap, flags.intersects(Flags::GAP), "seed {seed}");
                    assert_eq!(
                        stretch.continued && at == 0,
                        flags.intersects(Flags::CONTINUED),
                        "seed {seed}"
                    );
                    assert!(stretch.reference_ms().abs_diff(time_ms) <= slack_ms, "seed {seed}");
                }
            }
            assert_eq!(expected.next(), None, "seed {seed}");
        }
    }
}
