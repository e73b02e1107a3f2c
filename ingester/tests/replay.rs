//! Runs depend on a part's bytes alone: however commits and crashes fall, the store ends up the same.

use logweir_ingester::{PartWriter, Text, Upto};
use logweir_model::units::Span;
use logweir_model::{Flags, Lane, LogId, MasterId, Order, Origin, Reading, Run, Source, Stamp};
use logweir_store::{Descriptor, Events, FieldIndex, Packing, Part};

const LANE: Lane = Lane { log: LogId(1), master: MasterId(2) };
const START_MS: u64 = 1_798_221_600_000;

fn texts(random: &mut fastrand::Rng) -> Vec<Text<'static>> {
    let mut millis = START_MS;
    let text = |_| {
        millis += random.choice([1, 1, 1, 20_000, 310_000]).unwrap();
        let is_container = random.u8(..3) == 0;
        let line = |_| match random.u8(..20) {
            0 => "\n".into(),
            1 => "not an access line\n".into(),
            n if is_container => {
                let (stream, tag) = (["stdout", "stderr"][usize::from(n % 2)], if n < 8 { 'P' } else { 'F' });
                format!("2026-12-25T17:00:{n:02}Z {stream} {tag} client=10.0.0.{n} level=error \n")
            }
            n => format!(
                "10.0.0.{n} - - [25/Dec/2026:17:00:{n:02} +0000] \"GET / HTTP/1.1\" {} {n}\n",
                200 + u32::from(n % 4) * 100
            ),
        };
        let lines: String = (0..[3, 40, 1100, 5000][millis as usize % 4]).map(line).collect();
        let origin = Origin { agent: format!("web{}", random.u8(..3)), path: "/a".into() };
        let source = Source {
            origin,
            format: if is_container { "container" } else { "access" }.into(),
            zone: "UTC".into(),
        };
        Text {
            source,
            stamp: Stamp::at(millis),
            flags: Flags::default(),
            rests: Vec::new(),
            reference_ms: millis,
            bytes: lines.into_bytes().into(),
        }
    };
    (0..12).map(text).collect()
}

/// Stores the texts, committing and crashing at random if there is a `random`.
fn store(
    texts: &[Text],
    reading: &Reading,
    packing: Packing,
    mut random: Option<&mut fastrand::Rng>,
) -> (Part, Vec<Descriptor>, Vec<Run>, Vec<u32>) {
    let folder = tempfile::tempdir().unwrap();
    let store = logweir_store::embedded::open(folder.path()).unwrap();
    let events: &dyn Events = &*store.events;
    let stored = || events.parts(LANE, 0..u64::MAX, Order::OldestFirst, 1).unwrap().pop();
    let part = Part::new(LANE, START_MS, reading.clone(), Default::default(), Span::days(30));
    let new = || PartWriter::new(Part { packing, ..part.clone() });
    let (mut writer, mut next, mut crashes) = (new(), 0, 0);
    while let Some(text) = texts.get(next) {
        writer.push(text);
        next += 1;
        match random.as_mut().map(|random| random.u8(..6)) {
            Some(0 | 1) => writer.commit(events, Upto::OpenRun).unwrap(),
            Some(2) => writer.commit(events, Upto::ClosedRuns).unwrap(),
            Some(3) if crashes < 3 => {
                next = 0;
                crashes += 1;
                writer = stored().map_or_else(new, |part| PartWriter::resume(events, part).unwrap());
            }
            _ => {}
        }
    }
    writer.commit(events, Upto::End).unwrap();
    let part = stored().unwrap();
    let numbers = Vec::from_iter(0..part.runs);
    let runs = events.read(&part, &numbers).unwrap().into_iter().map(|run| run.decode().unwrap()).collect();
    let indexed = events.lookup(&[&part], FieldIndex::term("client", b"10.0.0.7")).unwrap().remove(0);
    (part.clone(), events.descriptors(&part, &numbers).unwrap(), runs, indexed)
}

#[test]
fn a_replay_stores_the_same_runs_and_counts_nothing_twice() {
    for seed in 0..16 {
        let mut random = fastrand::Rng::with_seed(seed);
        let reading = Reading { index: vec!["client".into(); seed as usize % 2], ..Reading::default() };
        let texts = texts(&mut random);
        let packing =
            [Packing::Plain, Packing::Rows, Packing::Columns, Packing::Merged][seed as usize / 2 % 4];
        let calm = store(&texts, &reading, packing, None);
        let stormy = store(&texts, &reading, packing, Some(&mut random));
        assert_eq!(calm.0, stormy.0, "seed {seed}");
        assert!(calm == stormy, "seed {seed}");
        let (part, _, runs, indexed) = calm;
        let written = Vec::from_iter(texts.iter().flat_map(|text| text.bytes.iter().copied()));
        assert!(runs.iter().flat_map(|run| &run.text).eq(&written), "seed {seed}");
        assert!(runs.iter().all(|run| run.events.len() <= packing.events_max()), "seed {seed}");
        assert_eq!(
            part.minutes.iter().map(|minute| minute.events).sum::<u64>(),
            part.digest.countable(),
            "seed {seed}"
        );
        assert_eq!(indexed.is_empty(), reading.index.is_empty(), "seed {seed}");
    }
}
