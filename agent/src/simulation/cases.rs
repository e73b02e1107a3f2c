//! Single histories that the random ones do not reach: they take long, or need a fault or a full queue.

use std::path::Path;

use super::scheme::{LOG, compress};
use super::world::World;
use crate::disk::Compression;
use crate::disk::memory::{Failure, Files, Traits};
use crate::files::GapReason;

const HOUR_MS: u64 = 3_600_000;

/// An agent that has stored the line `first` of the log.
fn collecting(traits: Traits, glob: &str) -> World {
    let mut world = World::new(traits, glob);
    world.files().append(LOG, "first\n");
    world.flush();
    world
}

fn gap(loss: GapReason) -> String {
    format!("gap: {}\n", loss.reason())
}

/// Deletes the log while its program has it open, and gives that inode.
fn delete_in_use(world: &mut World) -> u64 {
    let inode = world.files().open(Path::new(LOG));
    world.files().remove(LOG);
    world.run(13_000);
    inode
}

fn state_of(world: &mut World, path: &str) -> (String, String) {
    let file = world.report().into_iter().find(|file| file.path == path).expect("the file is reported");
    (file.state, file.reason.unwrap_or_default())
}

#[test]
fn a_deleted_file_is_read_for_as_long_as_its_program_has_it_open() {
    let mut world = collecting(Traits::default(), LOG);
    let inode = delete_in_use(&mut world);
    world.pass(48 * HOUR_MS);
    world.run(1000);
    world.files().write(inode, |bytes| bytes.extend(b"late\n"));
    world.files().close(inode);
    world.run(15_000);
    assert_eq!(world.text(), "first\nlate\n");
    assert_eq!(world.files().readers(), 0);
}

#[test]
fn an_agent_that_cannot_see_writers_says_so_if_it_lets_go_too_soon() {
    for is_still_open in [false, true] {
        let mut world = collecting(Traits { tells_of_writers: false, ..Traits::default() }, LOG);
        let inode = delete_in_use(&mut world);
        world.files().write(inode, |bytes| bytes.extend(b"late\n"));
        if !is_still_open {
            world.files().close(inode);
        }
        world.run(320_000);
        let notice = if is_still_open { gap(GapReason::StillInUse) } else { String::new() };
        assert_eq!(world.text(), format!("first\nlate\n{notice}"));
        assert_eq!(world.files().readers(), 0);
    }
}

#[test]
fn a_restart_that_loses_a_deleted_file_in_use_leaves_a_notice() {
    let mut world = collecting(Traits::default(), LOG);
    delete_in_use(&mut world);
    world.kill_agent();
    world.run(15_000);
    assert_eq!(world.text(), format!("first\n{}", gap(GapReason::StillInUse)));
}

#[test]
fn a_fault_stops_one_file_is_shown_and_is_tried_again() {
    for (failure, cause) in [(Failure::Denied, "permission denied"), (Failure::Panic, "the agent has a bug")]
    {
        for is_known in [false, true] {
            let faulty = "/logs/a/faulty.log";
            let mut world = collecting(Traits::default(), "/logs/a/*.log");
            if is_known {
                world.files().append(faulty, "");
                world.flush();
                world.kill_agent();
            }
            world.files().failures.insert(faulty.into(), failure);
            world.files().append(faulty, "delayed\n");
            world.files().append(LOG, "second\n");
            world.flush();
            assert_eq!(world.text(), "first\nsecond\n");
            let (state, reason) = state_of(&mut world, faulty);
            assert!(state == "unreadable" && reason.contains(cause), "{state}: {reason}");

            world.files().failures.clear();
            world.run(6000);
            assert_eq!(world.text(), "first\nsecond\ndelayed\n");
            assert_eq!(state_of(&mut world, faulty).0, "idle");
        }
    }
}

#[test]
fn a_folder_that_comes_and_goes_between_two_scans_leaves_a_notice() {
    for (is_overflowing, loss) in [(false, GapReason::FolderCameAndWent), (true, GapReason::TooManyChanges)] {
        let mut world = collecting(Traits::default(), "/logs/*/*.log");
        let short_life = |files: &mut Files| {
            files.append("/logs/pod/0.log", "unseen\n");
            files.remove("/logs/pod");
        };
        match is_overflowing {
            true => world.files().overflowing(short_life),
            false => short_life(&mut world.files()),
        }
        world.flush();
        assert_eq!(world.text(), format!("first\n{}", gap(loss)));
    }
}

#[test]
fn overwriting_a_file_gives_a_notice_unless_it_was_read_whole_and_long_quiet() {
    let path = "/logs/a/postgresql-Mon.log";
    for (quiet_ms, notice) in [(0, gap(GapReason::Truncated)), (20_000, String::new())] {
        let mut world = World::new(Traits::default(), "/logs/a/*.log");
        world.files().append(path, "last week\n");
        world.run(500 + quiet_ms);
        world.files().change(path, |bytes| *bytes = b"this week\n".into());
        world.flush();
        assert_eq!(world.text(), format!("last week\n{notice}this week\n"));
    }
}

#[test]
fn a_containers_partial_line_is_joined_across_a_rotation_wherever_the_agent_is_killed() {
    let start = "2026-12-26T10:00:00Z stdout P order=77 \n";
    let rest = "2026-12-26T10:00:01Z stdout F failed\n";
    for frames in 0..6 {
        let mut world = World::new(Traits::default(), LOG);
        world.task.boundary = Some("container".into());
        world.files().append(LOG, start);
        world.run(3000);
        world.files().rename(LOG, format!("{LOG}.20261226-100000"));
        world.files().append(LOG, rest);
        world.pass(1000);
        world.read(frames, 1 << 19, true);
        world.deliver(usize::MAX);
        world.kill_agent();
        world.flush();
        assert_eq!(world.text(), [start, rest].concat(), "after {frames} frames");
        assert_eq!(world.written.frames.len(), 1, "after {frames} frames");
    }
}

#[test]
fn a_compressed_file_that_breaks_off_gives_what_it_has_and_a_notice() {
    let lines = String::from_iter((0..50_000).map(|number| format!("line {number}\n")));
    for (compression, ending) in [
        (Compression::Gzip, "gz"),
        (Compression::Zstd, "zst"),
        (Compression::Xz, "xz"),
        (Compression::Bzip2, "bz2"),
    ] {
        let mut world = collecting(Traits::default(), LOG);
        world.kill_agent();
        let packed = compress(compression, format!("first\n{lines}").as_bytes());
        world.files().append(format!("{LOG}.1.{ending}"), &packed[..packed.len() * 3 / 4]);
        world.files().remove(LOG);
        world.files().append(LOG, "next\n");
        world.pass(5000);
        world.flush();
        let text = world.text();
        let read =
            text.strip_suffix(&format!("{}next\n", gap(GapReason::Damaged))).expect("there is a notice");
        assert!(read.len() > 1000 && format!("first\n{lines}").starts_with(read), "{ending}");
    }
}

#[test]
fn a_log_that_was_begun_and_rotated_unseen_gets_a_notice_unless_an_agent_watched_it_begin() {
    for (left_ms_ago, notice) in [(1000, String::new()), (9000, gap(GapReason::MayHaveAgedOut))] {
        let mut world = World::new(Traits::default(), LOG);
        world.flush();
        world.kill_agent();
        world.pass(2000);
        world.files().append(LOG, "first\n");
        world.files().rename(LOG, format!("{LOG}.1"));
        world.files().append(LOG, "second\n");
        world.pass(2000);
        world.task.left_ms_ago = Some(left_ms_ago);
        world.flush();
        assert_eq!(world.text(), format!("{notice}first\nsecond\n"));
    }
}

#[test]
fn marks_end_with_their_files() {
    let mut world = collecting(Traits::default(), "/logs/*/*.log");
    for pod in 0..150 {
        world.files().append(format!("/logs/pod{pod}/0.log"), format!("pod {pod}\n"));
    }
    world.flush();
    assert_eq!(world.marks(), 151);
    (0..150).for_each(|pod| world.files().remove(format!("/logs/pod{pod}")));
    world.run(2000);
    world.pass(25 * HOUR_MS);
    world.run(2000);
    assert_eq!((world.marks(), world.files().readers()), (1, 1));
    assert!(!world.text().contains("gap"));
}

/// As logrotate's `copytruncate` does, with `copy` as the one file that is kept.
fn copy_and_truncate(files: &mut Files, copy: &str) {
    let text = files.bytes(Path::new(LOG)).unwrap().to_vec();
    let aged = format!("{copy}.aged");
    if files.bytes(Path::new(copy)).is_some() {
        files.rename(copy, &aged);
    }
    files.append(copy, text);
    files.change(LOG, Vec::clear);
    files.remove(aged);
}

#[test]
fn a_header_that_looks_like_events_is_known_by_being_written_again() {
    let header = "Welcome to the shop\nAll rights reserved\n";
    let mut world = World::new(Traits::default(), LOG);
    world.files().append(LOG, header);
    world.flush();
    world.files().append(LOG, "lost\n");
    (0..2).for_each(|_| copy_and_truncate(&mut world.files(), "/logs/a/app.log.1"));
    world.files().append(LOG, header);
    world.pass(5000);
    world.flush();
    assert_eq!(world.text(), format!("{header}{}", gap(GapReason::MayHaveAgedOut)));
}

#[test]
fn a_copy_beside_the_logs_folder_is_read_only_if_it_can_be_no_other_logs() {
    let doubted = format!("{}new\n", gap(GapReason::CopyElsewhere));
    for (copy, other_log, expected) in [
        ("/logs/old/app.log.1", "/logs/b/other.log", "copied\nnew\n"),
        ("/logs/old/app.log.1", "/logs/b/app.log", &doubted),
        ("/logs/kept/app.log.1", "/logs/b/other.log", &doubted),
    ] {
        let mut world = World::new(Traits::default(), LOG);
        world.files().append(other_log, "");
        world.files().append(LOG, "");
        world.flush();
        // The agent is stalled meanwhile.
        world.pass(HOUR_MS);
        world.files().append(LOG, "copied\n");
        copy_and_truncate(&mut world.files(), copy);
        world.files().append(LOG, "new\n");
        world.pass(5000);
        world.read(usize::MAX, 1 << 19, true);
        world.flush();
        assert_eq!(world.text(), expected, "{copy} and {other_log}");
    }
}

#[test]
fn scans_that_are_spared_miss_nothing_where_there_are_no_events() {
    let mut world = collecting(Traits { has_events: false, ..Traits::default() }, "/logs/a/*.log");
    type Change = fn(&mut Files);
    let changes: [(Change, &str); 4] = [
        (|files| files.append(LOG, "grown\n"), "grown\n"),
        (|files| files.append("/logs/a/new.log", "new\n"), "new\n"),
        (|files| files.rename(LOG, "/logs/a/app.log.1"), ""),
        (|files| files.append("/logs/a/app.log.1", "late\n"), "late\n"),
    ];
    for (change, added) in changes {
        world.run(10_000);
        let before = world.text();
        change(&mut world.files());
        world.read(usize::MAX, 1 << 19, true);
        world.deliver(usize::MAX);
        assert_eq!(world.text(), before + added);
    }
}

#[test]
fn a_neighbours_rotated_file_gives_no_notice_once_the_log_has_its_own() {
    let mut world = collecting(Traits::default(), LOG);
    copy_and_truncate(&mut world.files(), "/logs/a/app.log.1");
    world.run(3000);
    world.kill_agent();
    world.files().append("/logs/b/app.log.1", "another program's\n");
    world.files().append(LOG, "second\n");
    world.flush();
    assert_eq!(world.text(), "first\nsecond\n");
}

/// The empty copy passes for a generation here, since the compressed file of its number comes after it.
#[test]
fn a_copy_that_was_seen_while_it_was_empty_is_no_gap() {
    let mut world = collecting(Traits::default(), LOG);
    world.files().append(format!("{LOG}.1.gz"), compress(Compression::Gzip, b"first\n"));
    world.files().remove(LOG);
    world.files().append(LOG, "");
    world.run(5000);

    world.files().append(LOG, "second\n");
    let copy = world.files().open(Path::new(&format!("{LOG}.1")));
    world.run(100);
    world.files().write(copy, |bytes| bytes.extend(b"second\n"));
    world.files().change(LOG, Vec::clear);
    world.files().close(copy);
    world.run(5000);
    world.files().append(LOG, "third\n");
    world.flush();
    assert_eq!(world.text(), "first\nsecond\nthird\n");
}
