//! Any query, time, cursor or position is refused as bad, or answered. A search and a count agree.

#![no_main]

use std::sync::LazyLock;

use libfuzzer_sys::fuzz_target;
use logweir_fuzz::{edit, run_of, sample_text};
use logweir_ingester::{PartWriter, Text, Upto};
use logweir_model::units::Span;
use logweir_model::{Flags, Lane, Layout, Log, LogId, LogSettings, MasterId, Source, Stamp};
use logweir_query::{Engine, Error, Polled, Result, Scope};
use logweir_store::{Packing, Part};
use serde_json::{Value, from_value, json};

#[allow(dead_code)]
#[path = "../../query/tests/query/answer.rs"]
mod answer;

use answer::Answer;

const NOW_MS: u64 = 1_704_164_700_000;
/// The byte `0x80 + N` of a query stands for the Nth.
const PIECES: [&str; 16] = [
    "status",
    "client",
    "path",
    "level",
    "@agent",
    "@path",
    ">=",
    "!=",
    " OR ",
    "10.0.0.0/8",
    "500",
    "error",
    "curl",
    "é",
    "\\w{2}",
    "(?i)",
];

static WORLD: LazyLock<(Engine, Scope, tempfile::TempDir)> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap();
    let events = logweir_store::embedded::open(folder.path()).unwrap().events;
    let mut log = Log::new(LogId(1), "app".parse().unwrap(), LogSettings::default(), 0);
    log.settings.reading.index = vec!["client".into()];
    for (master, format) in [(1, "access"), (2, "java")] {
        let lane = Lane { log: log.id, master: MasterId(master) };
        let part = Part::new(lane, NOW_MS - 9, log.settings.reading.clone(), Layout::Blocks, Span::days(30));
        let mut writer = PartWriter::new(Part { packing: Packing::Columns, ..part });
        writer.push(&Text {
            source: Source { format: format.into(), ..run_of(b"").sources.remove(0) },
            stamp: Stamp::at(NOW_MS - 9),
            flags: Flags::default(),
            rests: Vec::new(),
            reference_ms: NOW_MS,
            bytes: sample_text(24, 12).into_bytes().into(),
        });
        writer.commit(&*events, Upto::End).unwrap();
    }
    let engine = Engine::new(events, 512 << 20, Box::new(|damage| panic!("{damage:?}")));
    (engine, Scope { logs: vec![log], now_ms: NOW_MS, ..Scope::default() }, folder)
});

/// The lines of an answer, or `None` for a refusal.
fn ask<T>(query: impl FnOnce(&mut Answer) -> Result<T>) -> Option<Vec<Value>> {
    let mut answer = Answer::default();
    match query(&mut answer) {
        Ok(_) => Some(answer.lines),
        Err(Error::Invalid { .. } | Error::NotFound(_) | Error::Limit(_)) => None,
        Err(error) => panic!("{error}"),
    }
}

fn tail(request: Value) -> Option<Vec<Value>> {
    let (engine, scope, _) = &*WORLD;
    ask(|out| {
        let mut tail = engine.tail(scope, &from_value(request).unwrap())?;
        while tail.poll(scope, out)? == Polled::More {}
        Ok(())
    })
}

fuzz_target!(|input: &[u8]| {
    let (engine, scope, _) = &*WORLD;
    let [kind, input @ ..] = input else { return };
    let piece = |&byte: &u8| match byte.checked_sub(0x80) {
        Some(number) => PIECES[usize::from(number) % PIECES.len()].into(),
        None => char::from(byte).to_string(),
    };
    let text: String = input.iter().map(piece).collect();
    let search = |request| ask(|out| engine.search(scope, &from_value(request).unwrap(), out));
    let stats = |request| ask(|out| engine.stats(scope, &from_value(request).unwrap(), out));
    let spoiled = |valid: &Value| {
        let mut bytes = valid.as_str().unwrap().as_bytes().to_vec();
        edit(&mut bytes, input);
        String::from_utf8_lossy(&bytes).into_owned()
    };
    let event = || search(json!({ "limit": 1 })).unwrap().remove(0);
    match kind % 10 {
        0 => drop(search(json!({ "since": text, "until": text.split(',').next_back() }))),
        1 => drop(stats(json!({ "every": text, "tz": "America/New_York" }))),
        2 => drop(stats(json!({ "by": text, "sum": text, "percentiles": text, "distinct": text }))),
        3 => drop(search(json!({ "after": spoiled(&event()["cursor"]) }))),
        4 => {
            let cursor = spoiled(&tail(json!({})).unwrap()[0]["cursor"]);
            drop((tail(json!({ "after": cursor })), tail(json!({ "before": cursor }))));
        }
        5 => {
            let request = json!({ "position": spoiled(&event()["position"]), "context": 2 });
            drop(ask(|out| engine.show(scope, &from_value(request).unwrap(), out)));
        }
        _ => {
            let events =
                |lines: Vec<Value>| lines.iter().filter(|line| line["raw"].is_string()).count() as u64;
            let found = search(json!({ "q": text, "limit": 0, "fields": false })).map(events);
            let rows = stats(json!({ "q": text }));
            assert_eq!(
                found,
                rows.map(|rows| rows.iter().filter_map(|row| row["row"]["count"].as_u64()).sum())
            );
        }
    }
});
