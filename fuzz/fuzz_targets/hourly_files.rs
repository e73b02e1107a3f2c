//! A lane whose hourly files or snapshot are spoiled is refused, or recovers and takes new frames.

#![no_main]

use std::fs;
use std::sync::Arc;

use libfuzzer_sys::fuzz_target;
use logweir_fuzz::edit;
use logweir_model::units::Span;
use logweir_model::{Lane, LogId, MasterId};
use logweir_spool::format::{FrameHeader, text_len};
use logweir_spool::{Item, LaneFolder, LaneWriter, PartSettings};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

macro_rules! golden {
    ($($name:literal),*) => { [$(($name, include_bytes!(concat!("../../spool/tests/golden/v2/", $name)))),*] };
}

const FILES: [(&str, &[u8]); 3] =
    golden!("2026-12-25T18.1798221600000.log", "2026-12-25T18.1798221600001.log", "00000001.snapshot");
const SNAPSHOT_CHECKSUM_END: usize = 31;
const CHECKSUM: std::ops::Range<usize> = 7..23;

/// Gives each frame the checksum of what it now holds.
fn mend_checksums(mut rest: &mut [u8]) {
    while let Some(line_len) = rest.iter().position(|&byte| byte == b'\n') {
        let (line, after) = rest.split_at_mut(line_len + 1);
        if let Some(text) = text_len(&line[..line_len]).and_then(|len| after.get(..len)) {
            let checksum = xxh3_64_with_seed(text, xxh3_64(&line[CHECKSUM.end + 1..line_len]));
            line[CHECKSUM].copy_from_slice(format!("{checksum:016x}").as_bytes());
        }
        rest = after;
    }
}

fuzz_target!(|input: &[u8]| {
    let [choices, script @ ..] = input else { return };
    let spool = tempfile::tempdir().unwrap();
    fs::create_dir_all(spool.path().join("shop/app")).unwrap();
    for (number, (name, bytes)) in FILES.into_iter().enumerate() {
        let mut bytes = bytes.to_vec();
        let edits =
            script.as_chunks::<5>().0.iter().filter(|edit| usize::from(edit[0]) % FILES.len() == number);
        edits.for_each(|[_, one_edit @ ..]| edit(&mut bytes, one_edit));
        if choices & 8 == 0 {
            mend_checksums(&mut bytes);
            // A snapshot without its checksum is read as an older one.
            if bytes.starts_with(b"{\"checksum\"") {
                bytes.drain(1..SNAPSHOT_CHECKSUM_END.min(bytes.len()));
            }
        }
        if choices & 1 << number == 0 {
            fs::write(spool.path().join("shop/app").join(name), bytes).unwrap();
        }
    }
    let lane = Lane { log: LogId(1), master: MasterId(2) };
    let folder = LaneFolder::new(spool.path(), &"shop/app".parse().unwrap(), lane);
    let Ok(mut writer) = LaneWriter::open(folder, Arc::default()) else { return };

    let (reading, layout) = Default::default();
    let settings =
        PartSettings { reading, layout, retain: Span::days(1), bytes_max: 1 << 20, age_ms_max: 1000 };
    let frame = FrameHeader {
        agent: "new".into(),
        path: "/b".into(),
        file: 9,
        to: 4,
        seq: 1,
        ..FrameHeader::default()
    };
    let is_taken =
        writer.append(vec![(frame, b"new\n")], &settings, 1_798_221_700_000).is_ok_and(|no| no.is_none());
    let is_taken = is_taken && writer.seal().is_ok();
    let mut last = Vec::new();
    for file in writer.lane_files().files() {
        let visit = |item: Item<'_>, _| {
            if let Item::Frame(frame) = item {
                assert!(frame.header.stamp() <= frame.header.end());
                last = frame.text.to_vec();
            }
            true
        };
        file.scan(file.start..file.progress().synced, visit).unwrap();
    }
    assert!(!is_taken || last == b"new\n");
});
