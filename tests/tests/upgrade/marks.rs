//! The new agent goes on from the old one's state and marks: nothing is repeated or lost, and no notice is false.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use logweir_tests::append;

use crate::site::{Backend, Site};
use crate::source::{Source, check_all};

on_every_backend!(
    rotations_during_the_upgrade_are_followed,
    files_that_are_gone_get_no_new_notice,
    lines_lost_during_the_upgrade_leave_a_notice,
    what_the_old_agent_left_out_stays_out,
);

const SCHEMES: [&str; 6] = [
    "create",
    "create, compress",
    "create, compress, delaycompress",
    "create, olddir ../old, createolddir",
    "copytruncate",
    "copytruncate, compress",
];

fn rotations_during_the_upgrade_are_followed(backend: &Backend) {
    let mut site = Site::old(backend);
    let mut sources = Vec::new();
    let mut unseen_rotations = Vec::new();
    let mut last_seen_empty = Vec::new();
    for directives in SCHEMES {
        for (rotations, glob) in [(0, "app.log*"), (1, "app.log"), (2, "app.log"), (2, "app.log*")] {
            for is_empty in [false, true] {
                let mut source = Source::new(&site, &format!("case{}", sources.len()), directives);
                source.write();
                source.add_log(&site, glob, "");
                sources.push(source);
                unseen_rotations.push(rotations);
                last_seen_empty.push(is_empty);
            }
        }
    }
    site.settle();
    site.unwatched(|| sources.iter_mut().for_each(rotate_and_write));
    site.settle();
    site.unwatched(|| {
        for (source, is_empty) in sources.iter_mut().zip(last_seen_empty) {
            source.rotate();
            if !is_empty {
                source.write();
            }
        }
    });
    check_all(&site, &sources);

    site.upgrade(|| write_and_rotate_each(&mut sources, &unseen_rotations));
    check_and_go_on(&mut site, &mut sources);
}

fn files_that_are_gone_get_no_new_notice(backend: &Backend) {
    let mut site = Site::old(backend);
    let mut sources = [
        Source::new(&site, "deleted", "create"),
        Source::new(&site, "aged-out", "create, rotate 1"),
        Source::new(&site, "with-notice", "create"),
    ];
    for source in &mut sources {
        source.write();
        source.add_log(&site, "app.log", "");
    }
    site.settle();
    let [deleted, aged_out, with_notice] = &mut sources;
    site.stop_agent();
    with_notice.write_and_lose();
    with_notice.write();
    site.agent.start();
    for _ in 0..3 {
        site.settle();
        site.unwatched(|| rotate_and_write(aged_out));
    }
    fs::remove_file(&deleted.file).unwrap();
    check_all(&site, &sources);

    site.upgrade(|| sources.iter_mut().for_each(Source::write));
    check_and_go_on(&mut site, &mut sources);
}

fn lines_lost_during_the_upgrade_leave_a_notice(backend: &Backend) {
    let mut site = Site::old(backend);
    let mut source = Source::new(&site, "app", "create");
    source.write();
    source.add_log(&site, "app.log", "");
    site.settle();

    site.upgrade(|| {
        source.write_and_lose();
        source.write();
    });
    check_and_go_on(&mut site, &mut [source]);
}

fn what_the_old_agent_left_out_stays_out(backend: &Backend) {
    let mut site = Site::old(backend);
    let mut sources = vec![beside_a_stale_file(&site)];
    let mut unseen_rotations = vec![0];
    for directives in ["create", "create, compress, delaycompress", "copytruncate, compress"] {
        for (glob, from) in [("app.log", "start"), ("app.log", "end"), ("app.log*", "end")] {
            for rotations in [0, 1] {
                let mut source = Source::new(&site, &format!("case{}", sources.len()), directives);
                for _ in 0..2 {
                    source.write_skipped();
                    source.rotate();
                }
                if from == "end" {
                    source.write_skipped()
                } else {
                    source.write()
                }
                source.add_log(&site, glob, &format!("--from {from}"));
                sources.push(source);
                unseen_rotations.push(rotations);
            }
        }
    }
    check_all(&site, &sources);

    site.upgrade(|| write_and_rotate_each(&mut sources, &unseen_rotations));
    check_and_go_on(&mut site, &mut sources);
}

/// A log whose glob also matches a file that `--ignore-older` leaves out.
fn beside_a_stale_file(site: &Site) -> Source {
    let mut source = Source::new(site, "beside-stale", "create");
    let stale = source.file.with_file_name("stale.log");
    append(&stale, "a line from last week\n");
    File::open(stale).unwrap().set_modified(SystemTime::now() - Duration::from_secs(7 * 86_400)).unwrap();
    source.write();
    source.add_log(site, "*.log", "--ignore-older 1d");
    source
}

/// `rotations` says how often for each source.
fn write_and_rotate_each(sources: &mut [Source], rotations: &[u32]) {
    for (source, &count) in sources.iter_mut().zip(rotations) {
        source.write();
        (0..count).for_each(|_| rotate_and_write(source));
    }
}

fn rotate_and_write(source: &mut Source) {
    source.rotate();
    source.write();
}

/// After a restart the new agent has a mixture of its own marks and the old one's, which must serve as well.
#[track_caller]
fn check_and_go_on(site: &mut Site, sources: &mut [Source]) {
    check_all(site, sources);
    site.stop_agent();
    for source in sources.iter_mut() {
        source.write();
        rotate_and_write(source);
    }
    site.agent.start();
    check_all(site, sources);
}
