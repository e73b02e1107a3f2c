//! Compressed files that are damaged or unreadable, and changes of compression, while the agent is down.

use super::outage::{self, ENDINGS};
use super::scheme::LOG;
use super::world::World;
use crate::disk::memory::{Failure, Traits};
use crate::files::GapReason;

fn rotated_unseen(has_birth_times: bool, glob: &str, suffixes: &[String]) -> World {
    let paths = suffixes.iter().map(|suffix| format!("{LOG}{suffix}"));
    outage::rotate(Traits { has_birth_times, ..Traits::default() }, glob, paths)
}

fn stored(world: &mut World) -> String {
    world.run(12_000);
    outage::numbers(world)
}

fn three_generations(ending: &str) -> [String; 3] {
    [3, 2, 1].map(|number| format!(".{number}.{ending}"))
}

#[test]
fn a_file_that_is_damaged_before_its_first_line_leaves_a_true_notice() {
    type Damage = fn(&mut Vec<u8>);
    let damages: [(&str, Damage); 5] = [
        ("emptied", Vec::clear),
        ("cut within its first bytes", |bytes| bytes.truncate(2)),
        ("cut after them", |bytes| bytes.truncate(8)),
        ("with its start zeroed", |bytes| bytes[..16].fill(0)),
        ("with another first byte", |bytes| bytes[0] = b'x'),
    ];
    let gap = format!("gap: {}", GapReason::Damaged.reason());
    let outcomes = [format!("1 {gap} 3 4 5"), format!("1 2 {gap} 4 5"), format!("1 2 3 {gap} 5")];
    let mut wrong = Vec::new();
    for (ending, _) in ENDINGS {
        let suffixes = three_generations(ending);
        for (suffix, expected) in suffixes.iter().zip(&outcomes) {
            for (how, damage) in damages {
                for (has_birth_times, glob, age_ms) in
                    [(true, LOG, 0), (true, "/logs/a/app.log*", 5000), (false, LOG, 5000)]
                {
                    let mut world = rotated_unseen(has_birth_times, glob, &suffixes);
                    world.files().change(format!("{LOG}{suffix}"), damage);
                    world.pass(age_ms);
                    let text = stored(&mut world);
                    if text != *expected {
                        wrong.push(format!("{suffix} {how}, {has_birth_times}, {glob}, {age_ms}: {text:?}"));
                    }
                }
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_known_file_that_breaks_off_in_its_first_line_repeats_nothing() {
    let mut world = rotated_unseen(true, LOG, &[".1.zst".into()]);
    // zstd stores so short a text as it is, after nine bytes.
    world.files().change(format!("{LOG}.1.zst"), |bytes| bytes.truncate(14));
    assert_eq!(stored(&mut world), format!("1 gap: {} 3", GapReason::Damaged.reason()));
}

#[test]
fn plain_text_under_a_compressed_name_is_read() {
    let mut world = rotated_unseen(true, LOG, &[".2".into(), ".1".into()]);
    world.files().rename(format!("{LOG}.1"), format!("{LOG}.1.gz"));
    assert_eq!(stored(&mut world), "1 2 3 4");
}

#[test]
fn unreadable_files_are_no_gap_and_are_read_once_they_can_be() {
    let suffixes = three_generations("gz");
    for (denied, expected) in [(0..1, "1 3 4 5 2"), (1..2, "1 2 4 5 3"), (0..3, "1 5 2 3 4")] {
        for (has_birth_times, is_restarted) in [(true, false), (true, true), (false, false)] {
            let mut world = rotated_unseen(has_birth_times, LOG, &suffixes);
            for suffix in &suffixes[denied.clone()] {
                world.files().failures.insert(format!("{LOG}{suffix}").into(), Failure::Denied);
            }
            world.run(30_000);
            let unreadable = world.report().iter().filter(|file| file.state == "unreadable").count();
            assert_eq!(unreadable, denied.len());
            if is_restarted {
                world.kill_agent();
                world.run(30_000);
            }
            world.files().failures.clear();
            assert_eq!(stored(&mut world), expected, "{denied:?}, {has_birth_times}, {is_restarted}");
        }
    }
}

/// logrotate shifts only the files that have its present ending, so numbers are given twice.
#[test]
fn a_change_of_compression_keeps_the_order() {
    for suffixes in [
        [".3.gz", ".2.gz", ".1.gz", ".1"],
        [".2.gz", ".1.gz", ".2", ".1"],
        [".1.gz", ".3", ".2", ".1"],
        [".3", ".2", ".2.gz", ".1"],
        [".2.gz", ".1.gz", ".2.zst", ".1.zst"],
        [".1.xz", ".3.gz", ".2.gz", ".1.gz"],
    ] {
        let mut world = rotated_unseen(true, LOG, &suffixes.map(String::from));
        assert_eq!(stored(&mut world), "1 2 3 4 5 6", "{suffixes:?}");
    }
}

#[test]
fn turning_on_compression_leaves_a_notice_where_logrotate_overwrites_a_file() {
    let gap = format!("gap: {}", GapReason::CompressionBegun.reason());
    for (suffixes, expected) in [
        ([".3", ".2", ".1", ".1.gz"], format!("1 2 3 {gap} 5 6")),
        ([".2", ".1", ".2.gz", ".1.gz"], format!("1 2 {gap} 4 5 6")),
    ] {
        let mut world = rotated_unseen(true, LOG, &suffixes.map(String::from));
        world.files().remove(format!("{LOG}.1"));
        assert_eq!(stored(&mut world), expected, "{suffixes:?}");
    }
}
