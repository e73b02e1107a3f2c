//! Logs and runs for tests.

use logweir_model::{Event, Flags, Invalid, Log, LogId, Origin, Run, Source, Stamp};

use crate::ArchiveReader;
use crate::format::Stretch;

/// 2026-12-25T12:00Z.
pub const NOON_MS: u64 = 1_798_200_000_000;

/// Text, source, flags, and arrival and own time in milliseconds.
pub type Sample = (&'static str, u16, Flags, u64, u64);

pub fn log() -> Log {
    Log::new(LogId(7), "shop/app".parse().unwrap(), Default::default(), 0)
}

pub fn run(samples: &[Sample]) -> Run {
    let source = |number| Source {
        origin: Origin { agent: format!("web-{number}"), path: "/var/log/a".into() },
        format: "plain".into(),
        zone: "UTC".into(),
    };
    let mut run = Run { sources: vec![source(0), source(1)], ..Run::default() };
    for &(text, source, flags, arrived_ms, time_ms) in samples {
        run.text.extend_from_slice(text.as_bytes());
        let end = run.text.len() as u32;
        let stamp = Stamp::at(arrived_ms);
        run.events.push(Event { end, source, flags, stamp, time_us: time_ms as i64 * 1000 });
    }
    run
}

pub fn read_all(bytes: &[u8]) -> Result<Vec<(Stretch, String)>, Invalid> {
    let (_, reader) = ArchiveReader::open(bytes)?;
    reader.map(|read| read.map(|(stretch, text)| (stretch, String::from_utf8(text).unwrap()))).collect()
}
