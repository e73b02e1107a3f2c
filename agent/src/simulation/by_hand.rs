//! What people do to rotated files while the agent is down.

use std::path::Path;

use super::outage;
use super::scheme::{LOG, compress};
use super::world::World;
use crate::disk::Compression;
use crate::disk::memory::{Files, Traits};
use crate::files::GapReason;

/// What is stored if the log is rotated to each of `names` while the agent is down, and then `act` runs.
fn stored(traits: Traits, names: &[&str], act: impl FnOnce(&mut Files)) -> String {
    let mut world = outage::rotate(traits, LOG, names.iter().copied().map(path));
    act(&mut world.files());
    world.pass(5000);
    world.flush();
    outage::numbers(&world)
}

fn path(name: &str) -> String {
    format!("/logs/a/{name}")
}

fn gzip(files: &mut Files, name: &str) {
    let packed = compress(Compression::Gzip, files.bytes(Path::new(&path(name))).unwrap());
    files.append(path(&format!("{name}.gz")), packed);
}

const DOWN: [&str; 3] = ["app.log.3", "app.log.2", "app.log.1"];
const UP: [&str; 3] = ["app.log.1", "app.log.2", "app.log.3"];
const DATED: [&str; 3] = ["app.log-20261222", "app.log-20261223", "app.log-20261224"];
const ALL: &str = "1 2 3 4 5";

#[test]
fn a_touched_file_keeps_its_place() {
    for names in [DOWN, UP, DATED] {
        for name in names {
            assert_eq!(
                stored(Traits::default(), &names, |files| files.append(path(name), "")),
                ALL,
                "{name}"
            );
        }
    }
}

#[test]
fn files_that_are_compressed_later_in_any_order_keep_their_places() {
    for (names, has_birth_times) in [(DOWN, true), (DOWN, false), (UP, true), (UP, false)] {
        for (order, keeps_sources) in [(UP, true), (UP, false), (DOWN, true), (DOWN, false)] {
            let text = stored(Traits { has_birth_times, ..Traits::default() }, &names, |files| {
                for name in order {
                    gzip(files, name);
                    if !keeps_sources {
                        files.remove(path(name));
                    }
                }
            });
            assert_eq!(text, ALL, "{names:?} compressed as {order:?}, {keeps_sources}");
        }
    }
}

#[test]
fn numbers_that_wrap_around_go_by_time() {
    let text = stored(Traits::default(), &["app.log.2", "app.log.0", "app.log.1"], |_| {});
    assert_eq!(text, ALL);
}

#[test]
fn times_and_days_in_names_are_no_counters() {
    for names in [
        ["app.log-0958", "app.log-0959", "app.log-1000"],
        ["app.log-0900", "app.log-1000", "app.log-1100"],
        ["app.log.30Nov", "app.log.1Dec", "app.log.2Dec"],
    ] {
        assert_eq!(stored(Traits::default(), &names, |_| {}), ALL, "{names:?}");
    }
}

#[test]
fn an_olddir_that_is_turned_on_meanwhile_is_read() {
    assert_eq!(stored(Traits::default(), &["app.log.1", "old/app.log.1"], |_| {}), "1 2 3 4");
}

#[test]
fn a_second_olddir_needs_a_name_that_says_so() {
    let names = ["done/app.log.1", "old/app.log.1"];
    assert_eq!(stored(Traits::default(), &names, |_| {}), "1 2 3 4");
    let add_stranger = |files: &mut Files| {
        files.append(path("8081/app.log.1"), "another program's\n");
        files.append(LOG, "10:00:00 4\n");
    };
    assert_eq!(stored(Traits::default(), &names[..1], add_stranger), "1 2 3 4");
}

#[test]
fn a_backup_of_a_file_that_is_rotated_later_is_not_read() {
    let text = stored(Traits::default(), &["app.log.2"], |files| {
        for backup in ["app.log-20261228", "app.log.bak"] {
            files.append(path(backup), "10:00:00 3\n");
        }
        files.append(LOG, "10:00:00 4\n");
        files.rename(LOG, path("app.log.1"));
        files.append(LOG, "10:00:00 5\n");
    });
    assert_eq!(text, ALL);
}

#[test]
fn a_generation_with_a_name_of_its_own_leaves_a_notice() {
    let text = stored(Traits::default(), &["app.log.old", "app.log.before-deploy"], |_| {});
    assert_eq!(text, format!("1 2 gap: {} 4", GapReason::UnusualName.reason()));
}

#[test]
fn a_compressed_file_that_gives_no_text_leaves_a_true_notice() {
    let lzma = [&b"\x5d\0\0\x80\0"[..], &[0xff; 8], &[0, 0x18, 0x8c, 0x82, 0, 1, 2, 3]].concat();
    for (name, bytes, loss) in [
        ("app.log.2.gz", Vec::new(), GapReason::Damaged),
        ("app.log.2.lzma", lzma, GapReason::UnknownCompression),
    ] {
        let text = stored(Traits::default(), &DOWN, |files| {
            files.remove(path("app.log.2"));
            files.append(path(name), bytes);
        });
        assert_eq!(text, format!("1 2 gap: {} 4 5", loss.reason()));
    }
}

#[test]
fn a_stack_trace_is_no_banner() {
    let [first, second] = ["10:00:00 failed\n\tat Cart.add\n", "10:00:01 next\n"];
    let mut world = World::new(Traits::default(), LOG);
    world.files().append(LOG, first);
    world.flush();
    world.kill_agent();
    world.pass(5000);
    world.files().append(LOG, second);
    world.files().rename(LOG, path("app.log.1"));
    world.files().append(LOG, "");
    gzip(&mut world.files(), "app.log.1");
    world.files().remove(path("app.log.1"));
    world.pass(5000);
    world.flush();
    assert_eq!(world.text(), [first, second].concat());
}
