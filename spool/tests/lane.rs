//! A lane's writer against real files: recovery, deletion, and the stored format.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use logweir_model::trace::LineKind;
use logweir_model::units::Span;
use logweir_model::{BreakPoint, Lane, Level, LogId, MasterId, OpenEvent, Rest};
use logweir_spool::format::{FrameHeader, Kind};
use logweir_spool::{FileRegistry, Item, LaneFolder, LaneWriter, PartSettings};

const NOW_MS: u64 = 1_798_221_600_000;

fn open(spool: &Path) -> (LaneWriter, Arc<FileRegistry>) {
    let (lane, registry) = (Lane { log: LogId(1), master: MasterId(2) }, Arc::<FileRegistry>::default());
    (
        LaneWriter::open(LaneFolder::new(spool, &"shop/app".parse().unwrap(), lane), registry.clone())
            .unwrap(),
        registry,
    )
}

fn offset(writer: &LaneWriter) -> u64 {
    writer.ledgers().0.get("web1").map_or(0, |ledger| ledger.marks[&7].offset)
}

/// Sends what follows the mark, as an agent would.
fn send(writer: &mut LaneWriter, text: &str, now_ms: u64) -> Option<String> {
    send_from(writer, offset(writer), text, now_ms)
}

fn send_from(writer: &mut LaneWriter, from: u64, text: &str, now_ms: u64) -> Option<String> {
    let seq = writer.ledgers().0.get("web1").map_or(0, |ledger| ledger.seq) + 1;
    let (agent, path, to) = ("web1".into(), "/var/log/app.log".into(), from + text.len() as u64);
    let header = FrameHeader { agent, path, file: 7, from, to, seq, ..FrameHeader::default() };
    append(writer, header, text, now_ms)
}

fn append(writer: &mut LaneWriter, header: FrameHeader, text: &str, now_ms: u64) -> Option<String> {
    let (reading, layout) = Default::default();
    let settings =
        PartSettings { reading, layout, retain: Span::days(30), bytes_max: 1 << 20, age_ms_max: u64::MAX };
    writer.append(vec![(header, text.as_bytes())], &settings, now_ms).unwrap()
}

/// What readers can see. Positions must rise.
fn text(writer: &LaneWriter) -> String {
    let (mut text, mut stamps) = (Vec::new(), Vec::new());
    for file in writer.lane_files().files() {
        let visit = |item: Item<'_>, _| {
            let Item::Frame(frame) = item else { panic!("damage below the synced length") };
            text.extend(frame.text);
            stamps.extend([frame.header.stamp(), frame.header.end()]);
            true
        };
        file.scan(file.start..file.progress().synced, visit).unwrap();
    }
    assert!(stamps.is_sorted(), "{stamps:?}");
    String::from_utf8(text).unwrap()
}

#[test]
fn a_frame_that_does_not_start_at_the_mark_is_refused() {
    let spool = tempfile::tempdir().unwrap();
    let (mut writer, _) = open(spool.path());
    assert_eq!(send(&mut writer, "one\n", NOW_MS), None);
    assert!(send_from(&mut writer, 0, "one\n", NOW_MS).unwrap().contains("mark"));
    assert!(send_from(&mut writer, 8, "three\n", NOW_MS).unwrap().contains("mark"));
    assert_eq!(text(&writer), "", "readers never pass the synced length");
    writer.seal().unwrap();
    assert_eq!(text(&writer), "one\n");
}

#[test]
fn a_last_frame_cut_at_any_byte_is_sent_again_and_counts_once() {
    let whole = tempfile::tempdir().unwrap();
    let (mut writer, _) = open(whole.path());
    send(&mut writer, "one\n", NOW_MS);
    let path = writer.lane_files().files()[0].path.clone();
    let first_len = fs::read(&path).unwrap().len();
    send(&mut writer, "two\n", NOW_MS);
    let bytes = fs::read(&path).unwrap();
    for len in (first_len..=bytes.len()).rev().step_by(7) {
        let spool = tempfile::tempdir().unwrap();
        let torn = spool.path().join(path.strip_prefix(whole.path()).unwrap());
        fs::create_dir_all(torn.parent().unwrap()).unwrap();
        fs::write(torn, &bytes[..len]).unwrap();
        let (mut writer, _) = open(spool.path());
        let rest = &"one\ntwo\nthree\n"[offset(&writer) as usize..];
        // The clock has stepped back.
        send(&mut writer, rest, NOW_MS - 5000);
        assert_eq!(text(&open(spool.path()).0), "one\ntwo\nthree\n", "cut at {len}");
    }
}

#[test]
fn marks_outlive_the_deleted_files_and_a_part_ends_with_its_hour() {
    let spool = tempfile::tempdir().unwrap();
    let (mut writer, registry) = open(spool.path());
    send(&mut writer, "one\n", NOW_MS + 3_599_999);
    send(&mut writer, "two\n", NOW_MS + 3_600_000);
    let files = writer.lane_files().files();
    assert!(
        files[0].path.ends_with("2026-12-25T18.1798225199999.log")
            && files[1].path.ends_with("2026-12-25T19.1798225200000.log")
    );
    registry.record_stored(&files[0], writer.end(), u64::MAX, true);
    writer.delete_finished(logweir_model::Stamp::MAX).unwrap();
    let (writer, _) = open(spool.path());
    assert_eq!((text(&writer).as_str(), offset(&writer)), ("two\n", 8));
}

const GOLDEN_NAMES: [&str; 3] =
    ["00000001.snapshot", "2026-12-25T18.1798221600000.log", "2026-12-25T18.1798221600001.log"];

fn golden(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/golden").join(name)
}

#[test]
fn version_1_opens() {
    let spool = tempfile::tempdir().unwrap();
    let folder = spool.path().join("shop/app");
    fs::create_dir_all(&folder).unwrap();
    for name in GOLDEN_NAMES {
        fs::copy(golden(name), folder.join(name)).unwrap();
    }
    let (mut writer, _) = open(spool.path());
    assert_eq!((text(&writer).as_str(), offset(&writer)), ("one\r\ntwo\nno end", 15));
    assert_eq!(send(&mut writer, "\n", NOW_MS + 2), None);
    let files = writer.lane_files().files();
    assert_eq!(Vec::from_iter(files.iter().map(|file| file.header.version)), [1, 1, 2]);
}

#[test]
fn version_2_is_written_as_it_was_and_opens() {
    let spool = tempfile::tempdir().unwrap();
    let (mut writer, _) = open(spool.path());
    let open_event = OpenEvent {
        at: BreakPoint::AfterLine(LineKind::JavaFrame),
        time_us: None,
        level: Some(Level::Error),
    };
    let header = FrameHeader {
        agent: "web1".into(),
        path: "/var/log/app.log".into(),
        file: 7,
        to: 9,
        seq: 1,
        format: "java".into(),
        rests: vec![Rest { line: 1, time_us: Some(5), level: Some(Level::Warn) }],
        open: vec![open_event],
        ..FrameHeader::default()
    };
    append(&mut writer, header, "one\r\ntwo\n", NOW_MS);
    writer.seal().unwrap();
    send(&mut writer, "no end", NOW_MS + 1);
    for name in GOLDEN_NAMES {
        let (written, golden) = (writer.folder().path.join(name), golden("v2").join(name));
        if std::env::var_os("LOGWEIR_BLESS").is_some() {
            fs::copy(&written, &golden).unwrap();
        }
        assert_eq!(fs::read_to_string(written).unwrap(), fs::read_to_string(golden).unwrap());
    }
    let (writer, _) = open(spool.path());
    assert_eq!((text(&writer).as_str(), offset(&writer)), ("one\r\ntwo\nno end", 15));
}

#[test]
fn an_open_event_outlives_restarts_and_its_file_but_not_a_gap() {
    let spool = tempfile::tempdir().unwrap();
    let frame = |kind, seq| FrameHeader {
        kind,
        agent: "web1".into(),
        path: "/a".into(),
        file: 7,
        seq,
        ..FrameHeader::default()
    };
    let timeless = OpenEvent {
        at: BreakPoint::AfterLine(LineKind::JavaFrame),
        time_us: None,
        level: Some(Level::Error),
    };
    let open_before_next_file = || {
        let (writer, _) = open(spool.path());
        writer.ledgers().0["web1"].ends.get("/a").map_or(Vec::new(), |end| end.open_before(8, 0).to_vec())
    };
    let expected = [OpenEvent { time_us: Some(NOW_MS as i64 * 1000), ..timeless }];

    let (mut writer, _) = open(spool.path());
    let data = FrameHeader { to: 2, open: vec![timeless], ..frame(Kind::Data, 1) };
    append(&mut writer, data, "a\n", NOW_MS);
    append(&mut writer, frame(Kind::End, 2), "", NOW_MS);
    assert_eq!(open_before_next_file(), expected, "from the frames");
    writer.seal().unwrap();
    assert_eq!(open_before_next_file(), expected, "from the snapshot");

    append(&mut writer, frame(Kind::Gap, 3), "{}\n", NOW_MS + 1);
    assert_eq!(open_before_next_file(), []);
}

#[test]
fn parts_are_sealed_by_age_after_the_clock_has_come_back() {
    let spool = tempfile::tempdir().unwrap();
    let (mut writer, _) = open(spool.path());
    send(&mut writer, "ahead\n", NOW_MS + 40 * 86_400_000);
    writer.seal().unwrap();
    send(&mut writer, "back\n", NOW_MS);
    let (reading, layout) = Default::default();
    let settings =
        PartSettings { reading, layout, retain: Span::days(30), bytes_max: 1 << 20, age_ms_max: 5000 };
    for (now_ms, expected) in [(NOW_MS + 1000, "ahead\n"), (NOW_MS + 6000, "ahead\nback\n")] {
        writer.seal_if_due(&settings, now_ms).unwrap();
        assert_eq!(text(&writer), expected);
    }
}
