//! The embedded store's files: reopening, backups, damage, and the golden copy of each format.

use std::fs;
use std::path::{Path, PathBuf};

use logweir_codec::filter;
use logweir_model::{Lane, Layout, LogId, MasterId};
use logweir_store::{Descriptor, Minute, Part, Store, Total, embedded};

use crate::fixture::{Sample, assert_fails, origin, plain_lines};

fn segment(folder: &Path, part: &Part) -> PathBuf {
    folder
        .join(format!("segments/{}/{}-{}-{}.seg", part.lane.log, part.lane.master, part.number, part.edition))
}

fn open_with_sample() -> (tempfile::TempDir, Store, Sample) {
    let folder = tempfile::tempdir().unwrap();
    let store = embedded::open(folder.path()).unwrap();
    (folder, store, Sample::new(Layout::Lines, plain_lines(35), 10))
}

#[test]
fn reopening_drops_an_unfinished_rewrite_and_writes_over_a_torn_tail() {
    let (folder, store, sample) = open_with_sample();
    let part = sample.advance(&store, &sample.empty, 15).unwrap();
    let rewrite = sample.advance(&store, &Part { edition: 1, ..sample.empty.clone() }, 10).unwrap();
    drop(store);
    let path = segment(folder.path(), &part);
    fs::write(&path, [fs::read(&path).unwrap(), vec![0xff; 5000]].concat()).unwrap();
    assert!(segment(folder.path(), &rewrite).exists());

    let store = embedded::open(folder.path()).unwrap();
    assert!(!segment(folder.path(), &rewrite).exists());
    sample.assert_stored(&store, 15);
    sample.advance(&store, &part, 35).unwrap();
    sample.assert_stored(&store, 35);
    store.events.discard(&part).unwrap();
    assert!(!path.exists());
}

#[test]
fn a_backup_made_during_commits_is_a_whole_store() {
    let (_folder, store, sample) = open_with_sample();
    store.catalog.compare_and_put("key", None, Some(b"value")).unwrap();
    let first = sample.advance(&store, &sample.empty, 1).unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| (2..=35).fold(first, |part, count| sample.advance(&store, &part, count).unwrap()));
        for _ in 0..5 {
            let target = tempfile::tempdir().unwrap();
            store.events.back_up(target.path()).unwrap();
            let copy = embedded::open(target.path()).unwrap();
            sample.assert_stored(&copy, sample.published(&copy).unwrap().digest.count as usize);
            assert_eq!(copy.catalog.get("key").unwrap().unwrap(), b"value");
        }
    });
}

#[test]
fn damaged_and_newer_files_are_named() {
    let (folder, store, sample) = open_with_sample();
    let part = sample.store_all(&store);
    fs::File::options().write(true).open(segment(folder.path(), &part)).unwrap().set_len(20).unwrap();
    assert_fails(store.events.read(&part, &[1]), "Corrupt", "cut short");
    drop(store);

    let database = folder.path().join("events.db");
    rusqlite::Connection::open(&database).unwrap().pragma_update(None, "user_version", 3).unwrap();
    assert_fails(embedded::open(folder.path()), "Incompatible", "upgrade logweir");
    fs::write(&database, [b'x'; 4096]).unwrap();
    assert_fails(embedded::open(folder.path()), "Corrupt", "backup");
    assert_fails(Descriptor::from_bytes(&[2]), "Incompatible", "upgrade logweir");
    assert_fails(Part::from_bytes(&[1, b'{']), "Corrupt", "");
}

fn golden(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/golden").join(name)
}

fn blessing() -> bool {
    std::env::var_os("LOGWEIR_BLESS").is_some()
}

fn golden_sample(number: u64) -> Sample {
    let mut sample = Sample::new(Layout::Lines, plain_lines(25), 10);
    sample.empty.lane = Lane { log: LogId(42), master: MasterId(7) };
    sample.empty.number = number;
    sample
}

#[test]
fn a_descriptor_and_a_summary_keep_their_format() {
    let sample = golden_sample(1_798_221_600_000);
    let mut descriptor = sample.runs(25).remove(1).descriptor;
    let digest = &mut descriptor.digest;
    digest.gaps = 1;
    digest.blank = 2;
    digest.unparsed = 3;
    digest.errors = 4;
    digest.time_min_us = -5;
    digest.time_max_us = 6;
    digest.origins = Some(vec![(origin(0), 7)]);
    digest.tallies.insert("@key".into(), [("200".into(), 7)].into());
    digest.totals.insert("bytes".into(), Total { sum: 900, count: 7 });
    let minutes = vec![Minute { start_ms: sample.empty.number, events: 10, errors: 4 }];
    let part = Part {
        digest: digest.clone(),
        minutes,
        runs: 2,
        runs_closed: 1,
        spool_offset: 99,
        has_checksums: false,
        parser_version: 0,
        ..sample.empty
    };
    let pinned = |name, bytes: Vec<u8>| {
        if blessing() {
            fs::write(golden(name), &bytes).unwrap();
        }
        fs::read(golden(name)).unwrap()
    };
    let bytes = pinned("descriptor.bin", descriptor.to_bytes());
    assert_eq!((descriptor.to_bytes(), Descriptor::from_bytes(&bytes).unwrap()), (bytes, descriptor));
    // A summary is JSON and may gain keys, so only reading is pinned.
    assert_eq!(Part::from_bytes(&pinned("summary.bin", part.to_bytes())).unwrap(), part);
}

#[test]
fn the_golden_store_is_read_and_written_on() {
    let (finished, open) = (golden_sample(1_798_221_600_000), golden_sample(1_798_225_200_000));
    let folder = tempfile::tempdir().unwrap();
    if blessing() {
        let scratch = tempfile::tempdir().unwrap();
        let store = embedded::open(scratch.path()).unwrap();
        finished.store_all(&store);
        open.advance(&store, &open.empty, 15).unwrap();
        store.catalog.compare_and_put("log/shop", None, Some(b"{}")).unwrap();
        fs::remove_dir_all(golden("embedded")).ok();
        store.events.back_up(&golden("embedded")).unwrap();
    }
    let mut copy = std::process::Command::new("cp");
    assert!(copy.arg("-R").arg(golden("embedded/.")).arg(folder.path()).status().unwrap().success());

    let store = embedded::open(folder.path()).unwrap();
    assert_eq!(store.catalog.list("").unwrap(), [("log/shop".into(), b"{}".into())]);
    finished.assert_stored(&store, 25);
    let part = finished.published(&store).unwrap();
    assert!(fs::read(segment(folder.path(), &part)).unwrap().starts_with(b"LWSEG\x01"));
    assert_eq!(store.events.lookup(&[&part], Sample::term(12)).unwrap(), [[1]]);
    let word = [filter::words_of("word12x", true, true)[0]];
    assert_eq!(store.events.probe(&part, &[0, 1, 2], &word).unwrap(), [0, 1, 0]);
    open.assert_stored(&store, 15);
    open.advance(&store, &open.published(&store).unwrap(), 25).unwrap();
    open.assert_stored(&store, 25);
}
