//! Bytes that are known to be gone leave a notice.

use std::fs;
use std::io::Write;
use std::time::{Duration, SystemTime};

use logweir_tests::*;

use crate::rig::*;

/// More lines than an agent reads ahead of its acknowledgements.
const BACKLOG: u64 = 20_000;

/// Checks that the lines missing are a stretch that ends with `doomed`, and that one notice stands in their place
/// everywhere. Gives the notice, and how many bytes are missing.
#[track_caller]
fn check_gap(rig: &Rig, doomed: std::ops::Range<u64>) -> (serde_json::Value, usize) {
    let stored = rig.stored("app");
    let tally = rig.lines.tally(stored.as_bytes());
    let lost =
        *tally.lost.first().filter(|first| doomed.contains(first)).expect("lines are gone")..doomed.end;
    assert!(tally == Tally { lost: lost.clone().collect(), ..Tally::default() }, "{tally}");
    let events = rig.server.json("tail app -n 100000");
    let places: Vec<usize> = (0..events.len()).filter(|&at| events[at].get("gap").is_some()).collect();
    assert_eq!(places, [lost.start as usize]);
    let gap = events[places[0]]["gap"].clone();
    assert!(gap["file"].as_str().unwrap().starts_with(&rig.file) && gap["reason"] != "", "{gap}");
    assert_eq!(rig.server.gaps("app"), std::slice::from_ref(&gap));
    assert_eq!(count(&rig.server, "app"), rig.lines.count - (lost.end - lost.start));
    assert!(rig.server.attempt("search app fox").stderr.contains("lost"));
    assert_eq!(log_status(&rig.server, "app")["gaps"], 1);
    rig.server.attempt("status --check").refused(&["gap", "app.log"]);
    let piped = rig.server.attempt("tail app -n 100000").ok();
    assert!(piped.stderr.contains("gap") && rig.lines.tally(&piped.stdout) == tally, "{}", piped.stderr);
    (gap, Numbered::new("app").take(rig.lines.count).len() - stored.len())
}

fn is_held(rig: &Rig) -> bool {
    rig.agent.process().descriptors().iter().any(|path| path.to_string_lossy().contains("app.log"))
}

fn lose_while_stopped(destroy: impl Fn(&str)) {
    let mut rig = Rig::new();
    rig.write(100);
    rig.check();
    rig.kill_agent();
    rig.write(100);
    destroy(&rig.file);
    rig.write(300);
    rig.agent.start();
    check_gap(&rig, 100..200);
    rig.restart_agent();
    rig.server.start();
    check_gap(&rig, 100..200);
}

#[test]
fn a_rotated_file_that_was_deleted_unread() {
    lose_while_stopped(|file| logrotate(file, "create, rotate 0"));
}

#[test]
fn a_file_that_was_truncated_and_refilled_with_no_copy() {
    lose_while_stopped(|file| drop(put(file, "")));
}

#[test]
fn a_rotated_file_in_a_compression_that_cannot_be_read() {
    lose_while_stopped(|file| {
        logrotate(file, "create");
        put(format!("{file}.1.lz4"), b"\x04\x22\x4d\x18 opaque");
        fs::remove_file(format!("{file}.1")).unwrap();
    });
}

#[test]
fn a_gap_says_how_many_bytes_when_the_agent_saw_them() {
    let mut rig = Rig::new();
    rig.write(100);
    rig.check();
    rig.server.run("logs pause app");
    rig.settle();
    let unread = rig.lines.take(BACKLOG);
    append(&rig.file, &unread);
    rig.file_status("app.log", |row| row["lag"] == unread.len());
    put(&rig.file, "");
    rig.write(10);
    rig.server.run("logs resume app");
    let (gap, missing) = check_gap(&rig, 100..100 + BACKLOG);
    assert_eq!(gap["bytes"], missing);
}

#[test]
fn a_deleted_file_is_drained_and_then_closed() {
    let mut rig = Rig::new();
    rig.write(100);
    rig.check();
    rig.server.run("logs pause app");
    rig.settle();
    rig.write(BACKLOG);
    fs::remove_file(&rig.file).unwrap();
    let pinned = || rig.server.status("agent")[0]["pinned_bytes"].as_u64().unwrap();
    wait_until("the pinned bytes to be shown", || pinned() > 0);
    rig.server.run("logs resume app");
    rig.check();

    wait_until("the file to be closed", || !is_held(&rig) && pinned() == 0);
}

#[test]
fn a_deleted_file_that_pins_too_much_is_let_go_with_a_notice() {
    let mut rig = Rig::new();
    rig.write(100);
    rig.check();
    rig.server.run("logs pause app");
    rig.settle();
    rig.write(BACKLOG);
    // Sparse, so it costs the test nothing.
    fs::File::options().write(true).open(&rig.file).unwrap().set_len(1 << 40).unwrap();
    fs::remove_file(&rig.file).unwrap();

    wait_until("the file to be closed", || !is_held(&rig));
    rig.server.run("logs resume app");
    rig.write(10);
    check_gap(&rig, 100..100 + BACKLOG);
}

#[test]
fn a_file_that_was_read_to_its_end_and_deleted_leaves_no_notice() {
    let mut rig = Rig::new();
    for _ in 0..3 {
        rig.write(100);
        rig.check();
        logrotate(&rig.file, "create, rotate 0");
    }
    rig.check();
}

/// The log is deleted after 100 lines. Its program still has it open.
fn deleted_while_in_use() -> (Rig, fs::File) {
    let mut rig = Rig::new();
    let program = fs::File::options().create(true).append(true).open(&rig.file).unwrap();
    rig.write(100);
    rig.check();
    fs::remove_file(&rig.file).unwrap();
    (rig, program)
}

#[test]
fn a_deleted_file_is_read_for_as_long_as_its_program_has_it_open() {
    let (mut rig, mut program) = deleted_while_in_use();
    rig.file_status("app.log", |row| row["state"] == "deleted");
    rig.check();
    program.write_all(rig.lines.take(3).as_bytes()).unwrap();
    rig.check_unprompted();
    drop(program);
    wait_until("the file to be closed", || !is_held(&rig));
    rig.check();
}

#[test]
fn a_deleted_file_in_use_that_a_restart_lets_go_leaves_a_notice() {
    let (mut rig, mut program) = deleted_while_in_use();
    rig.check();
    rig.restart_agent();
    program.write_all(rig.lines.take(3).as_bytes()).unwrap();
    let (gap, _) = check_gap(&rig, 100..103);
    assert!(gap["reason"].as_str().unwrap().contains("could still write to it"), "{gap}");
}

#[test]
fn a_weekday_file_that_was_read_whole_and_long_quiet_is_overwritten_without_a_notice() {
    let mut rig = Rig::bare();
    let monday = rig.agent.path("postgresql-Mon.log");
    rig.lines.append(&monday, 100);
    let last_week = SystemTime::now() - Duration::from_secs(6 * 24 * 3600);
    fs::File::options().write(true).open(&monday).unwrap().set_modified(last_week).unwrap();
    let mut rig = rig.collecting("postgresql-*.log", "");
    rig.check();
    put(&monday, rig.lines.take(10));
    rig.check();
}
