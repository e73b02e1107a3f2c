//! A sync that fails in the background. The fault is set for the whole process, so this test has one of its own.

use std::process::Command;
use std::sync::Arc;

use logweir_model::units::Span;
use logweir_model::{Lane, LogId, MasterId};
use logweir_spool::format::FrameHeader;
use logweir_spool::{LaneFolder, LaneWriter, PartSettings};

const FAULT: (&str, &str) = ("LOGWEIR_FAULT", "sync:1:fail");

#[test]
fn a_seal_does_not_acknowledge_what_a_background_sync_has_failed_on() {
    if std::env::var_os(FAULT.0).is_none() {
        let mut again = Command::new(std::env::current_exe().unwrap());
        return assert!(again.env(FAULT.0, FAULT.1).status().unwrap().success());
    }
    let (spool, lane) = (tempfile::tempdir().unwrap(), Lane { log: LogId(1), master: MasterId(2) });
    let folder = LaneFolder::new(spool.path(), &"app".parse().unwrap(), lane);
    let mut writer = LaneWriter::open(folder, Arc::default()).unwrap();
    let (reading, layout) = Default::default();
    let settings =
        PartSettings { reading, layout, retain: Span::days(1), bytes_max: 1 << 20, age_ms_max: 1000 };
    let frame = FrameHeader {
        agent: "web1".into(),
        path: "/a".into(),
        file: 7,
        to: 4,
        seq: 1,
        ..FrameHeader::default()
    };
    assert_eq!(writer.append(vec![(frame.clone(), b"one\n")], &settings, 1).unwrap(), None);

    let job = writer.begin_sync().unwrap();
    let outcome = job.run();
    assert!(outcome.is_err());
    // The kernel tells of a failure once, so this sync would succeed.
    assert!(writer.seal().is_err());
    let _ = writer.finish_sync(&job, outcome);
    assert!(writer.ledgers().0.get("web1").is_none_or(|ledger| ledger.marks.is_empty()));

    assert_eq!(
        writer.append(vec![(frame, b"one\n")], &settings, 2).unwrap(),
        None,
        "the agent sends it again"
    );
    writer.seal().unwrap();
    assert_eq!(writer.ledgers().0["web1"].marks[&7].offset, 4);
}
