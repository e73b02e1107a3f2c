//! Generations that are hard to tell apart or to find: alike, empty, or in folders that change.

use std::fs;
use std::os::unix::fs::symlink;

use logweir_tests::*;

use crate::rig::*;

const HEADER: &str = "#Fields: date time message\n";

/// The log `a/app.log`, and all that has been written to it.
struct Story {
    rig: Rig,
    written: String,
}

impl Story {
    fn new() -> Story {
        Story { rig: Rig::bare(), written: String::new() }
    }

    fn path(&self, name: &str) -> String {
        let path = self.rig.agent.path(&format!("a/{name}"));
        fs::create_dir_all(path.rsplit_once('/').unwrap().0).unwrap();
        path
    }

    fn write(&mut self, header: &str, count: u64) -> &mut Story {
        let text = format!("{header}{}", self.rig.lines.take(count));
        // File times are coarse, and generations are ordered by them.
        let now = || tempfile::tempfile().unwrap().metadata().unwrap().modified().unwrap();
        let before = now();
        wait_until("the clock of files to move", || now() > before);
        append(self.path("app.log"), &text);
        self.written += &text;
        self
    }

    fn collect(&mut self, glob: &str) -> &mut Story {
        self.rig.add("app", &format!("a/{glob}"), "--format plain");
        self.check()
    }

    fn rotate(&mut self, directives: &str) -> &mut Story {
        logrotate(self.path("app.log"), directives);
        self
    }

    fn compress(&mut self, from: &str, to: &str) -> &mut Story {
        append(self.path(to), gzip(fs::read(self.path(from)).unwrap()));
        fs::remove_file(self.path(from)).unwrap();
        self
    }

    fn while_down(&mut self, steps: impl FnOnce(&mut Story) -> &mut Story) -> &mut Story {
        self.rig.kill_agent();
        steps(self).rig.agent.start();
        self
    }

    #[track_caller]
    fn check(&mut self) -> &mut Story {
        assert_eq!(self.rig.stored("app"), self.written);
        assert_eq!(self.rig.server.gaps("app"), [] as [serde_json::Value; 0]);
        self
    }

    /// Every line is stored, but one more rotation with a lower `rotate` would have left the very same files.
    #[track_caller]
    fn check_doubted(&mut self) {
        assert_eq!(self.rig.stored("app"), self.written);
        let gaps = self.rig.server.gaps("app");
        assert!(
            matches!(&gaps[..], [gap] if gap["reason"].as_str().unwrap().contains("rotated unseen")),
            "{gaps:?}"
        );
    }

    #[track_caller]
    fn check_lost(&self, lost: std::ops::Range<u64>) {
        let tally = self.rig.lines.tally(self.rig.stored("app").as_bytes());
        assert!(tally == Tally { lost: lost.collect(), ..Tally::default() }, "{tally}");
        assert_eq!(self.rig.server.gaps("app").len(), 1);
    }
}

#[test]
fn a_generation_that_has_aged_out_claims_no_later_one_with_its_header() {
    for (first, scheme) in
        [(200, "create, rotate 2"), (0, "create, compress, rotate 2"), (200, "copytruncate, rotate 2")]
    {
        let mut story = Story::new();
        story.write(HEADER, first).collect("app.log");
        for _ in 0..3 {
            story.while_down(|story| story.rotate(scheme).write(HEADER, 3)).check();
        }
        story
            .while_down(|story| story.rotate(scheme).write(HEADER, 3).rotate(scheme).write(HEADER, 3))
            .check();
    }
}

#[test]
fn a_truncation_is_noticed_although_the_file_begins_as_before() {
    let mut story = Story::new();
    story.write(HEADER, 0).collect("app.log");
    story.while_down(|story| story.write("", 200).rotate("copytruncate").write(HEADER, 200)).check();
}

#[test]
fn a_file_that_was_only_seen_empty_is_found_in_its_olddir() {
    for (scheme, is_in_doubt) in [("create, compress", true), ("create", false), ("copytruncate", false)] {
        let scheme = format!("{scheme}, olddir old, createolddir");
        let mut story = Story::new();
        story.write("", 0).collect("app.log");
        story
            .while_down(|story| story.write("", 5).rotate(&scheme).write("", 5).rotate(&scheme).write("", 5));
        if is_in_doubt { story.check_doubted() } else { _ = story.check() }
    }
}

#[test]
fn another_programs_generations_are_not_taken_for_those_of_an_empty_file() {
    for (own, other) in [("x", "y"), ("y", "x")] {
        let mut story = Story::new();
        story.write("", 0).collect("app.log").while_down(|story| {
            story.write("", 5);
            append(story.path(&format!("../archive/{other}/app.log.1")), "another program's line\n");
            fs::rename(story.path("app.log"), story.path(&format!("../archive/{own}/app.log.1"))).unwrap();
            story.write("", 5)
        });
        story.check();
    }
}

#[test]
fn an_empty_file_that_may_have_filled_and_gone_leaves_a_notice() {
    for (scheme, rotations) in [("create, rotate 2", 3), ("create, compress, rotate 1", 2)] {
        let mut story = Story::new();
        story.write("", 5).collect("app.log").rotate(scheme).check();
        story.while_down(|story| (0..rotations).fold(story, |story, _| story.write("", 5).rotate(scheme)));
        story.check_lost(5..10);
    }
}

#[test]
fn generations_are_followed_into_the_next_months_folder() {
    let mut story = Story::new();
    story.write("", 5).collect("app.log").while_down(|story| {
        story.compress("app.log", "2026-12/app-2026-12-31-1.log.gz").write("", 5);
        story.compress("app.log", "2027-01/app-2027-01-01-1.log.gz").write("", 5)
    });
    story.check();
}

#[test]
fn a_link_is_followed_through_the_folders_of_missed_days() {
    fn day<'a>(story: &'a mut Story, date: &str) -> &'a mut Story {
        let target = story.path(&format!("{date}/app.log"));
        append(&target, "");
        symlink(target, story.path("link")).unwrap();
        fs::rename(story.path("link"), story.path("app.log")).unwrap();
        story.write("", 5)
    }
    let mut story = Story::new();
    day(&mut story, "2026/12/30").collect("app.log");
    story.while_down(|story| day(day(story.write("", 5), "2026/12/31"), "2027/01/01")).check();
}

#[test]
fn a_name_with_a_dash_and_a_number_is_trusted_once_the_log_has_rotated_to_one() {
    let mut story = Story::new();
    story.write("", 5).collect("app.log").compress("app.log", "app-1.log.gz").check();
    story.while_down(|story| story.write("", 5).compress("app.log", "app-2.log.gz").write("", 5)).check();
}

#[test]
fn a_generation_that_logback_has_yet_to_compress_is_read_once() {
    let temporary = "app.2026-12-01.1.log8812734.tmp";
    let mut story = Story::new();
    story.write("", 5).collect("app.log").while_down(|story| {
        story
            .compress("app.log", "app.2026-12-01.0.log.gz")
            .write("", 5)
            .rig
            .rename("a/app.log", &format!("a/{temporary}"));
        story.write("", 5)
    });
    story.check().compress(temporary, "app.2026-12-01.1.log.gz").check();
}

#[test]
fn a_missing_number_before_the_extension_leaves_a_notice() {
    let mut story = Story::new();
    story.write("", 5).collect("app.log").while_down(|story| {
        (0..3).for_each(|_| _ = story.rotate("create, extension .log").write("", 5));
        fs::remove_file(story.path("app.2.log")).unwrap();
        story
    });
    story.check_lost(5..10);
}

#[test]
fn a_compressed_copy_of_the_current_file_is_not_read() {
    Story::new().write("", 3).collect("app.log*").write("", 2).rotate("copy, compress").write("", 5).check();
}

#[test]
fn a_file_that_was_only_seen_with_its_header_is_found_in_its_olddir() {
    for (scheme, is_in_doubt) in [("create, compress", true), ("create", false), ("copytruncate", false)] {
        let scheme = format!("{scheme}, olddir old, createolddir");
        let mut story = Story::new();
        story.write(HEADER, 0).collect("app.log");
        story.while_down(|story| story.write("", 5).rotate(&scheme).write(HEADER, 1));
        if is_in_doubt { story.check_doubted() } else { _ = story.check() }
    }
}

#[test]
fn a_file_that_is_rotated_before_its_first_line_is_read_is_not_missed() {
    let scheme = "create, compress";
    for has_earlier_generation in [false, true] {
        let mut story = Story::new();
        match has_earlier_generation {
            true => story.write("", 5).collect("app.log").rotate(scheme).check(),
            false => story.write("", 0).collect("app.log"),
        };
        story.while_down(|story| {
            story.write("", 50).rotate(scheme).write("", 50).rotate(scheme).write("", 50)
        });
        if has_earlier_generation { _ = story.check() } else { story.check_doubted() }
    }
}

#[test]
fn a_generation_is_not_missed_after_one_that_was_found_with_no_file_in_its_place() {
    let rotate = |day| format!("nocreate, dateext, dateformat -%Y%m0{day}");
    let mut story = Story::new();
    story.write("", 5).collect("app.log");
    story.while_down(|story| story.rotate(&rotate(1)).write("", 5).rotate(&rotate(2))).check();
    story.while_down(|story| story.write("", 1).rotate(&rotate(3)).write("", 1)).check();
}

#[test]
fn numbered_folders_beside_a_dated_one_are_not_the_logs() {
    let mut story = Story::new();
    story.write("", 5).collect("app.log").while_down(|story| {
        for other in ["8081/app.log", "2027-01/app.log", "1234567/app.log.1"] {
            append(story.path(other), "another program's line\n");
        }
        story.compress("app.log", "2026-12/app-2026-12-31-1.log.gz").write("", 5)
    });
    story.check();
}

#[test]
fn a_header_alone_does_not_claim_the_generation_before_it() {
    let mut story = Story::new();
    story.write(HEADER, 5).collect("app.log").rig.rename("a/app.log", "a/moved");
    story.write(HEADER, 0).check().while_down(|story| {
        story.write("", 0).compress("moved", "2026-01/app-2026-01-11-1.log.gz").write("", 5);
        story.compress("app.log", "2026-02/app-2026-02-12-1.log.gz").write(HEADER, 5)
    });
    story.check();
}

#[test]
fn generations_that_count_up_are_all_read_although_some_are_compressed() {
    let mut story = Story::new();
    story.write("", 5).collect("app.log").while_down(|story| {
        for number in 1..=12 {
            let name = format!("app.log-{number:04}");
            story.write("", 5).rig.rename("a/app.log", &format!("a/{name}"));
            if number % 3 != 2 {
                story.compress(&name, &format!("{name}.gz"));
            }
        }
        story.write("", 5)
    });
    story.check();
}
