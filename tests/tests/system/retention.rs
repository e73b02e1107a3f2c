//! Disks that look after themselves.

use logweir_tests::*;

use crate::rig::*;

on_both_stores!(
    old_lines_expire_and_readers_are_told,
    a_log_keeps_to_its_size_and_a_purge_frees_it,
    a_clock_that_jumps_ahead_deletes_nothing_at_once,
    a_resumed_part_counts_its_size_once,
);

fn a_clock_that_jumps_ahead_deletes_nothing_at_once(store: &Store) {
    let clock = Clock::new();
    let mut rig = Rig::on(clock.serve(store).started()).collecting("app.log", "--retain 7d");
    rig.write(1500);
    rig.check();
    rig.server.start();
    clock.shift(40 * 86_400);
    for round in 0..2 {
        // Once a size limit has done its work, there has been a round of deleting by the new clock.
        let marker = format!("marker{round}");
        rig.server.feed(&format!("import {marker} - --max-size 1"), "line\n").ok();
        rig.server.start();
        wait_until("a round", || {
            rig.server.attempt(&format!("search {marker}")).stderr.contains("size limit")
        });
        rig.server.attempt("status --check").refused(&["clock", "log app"]);
    }
    clock.shift(0);
    rig.check();
    rig.server.run("status --check");
}

fn a_resumed_part_counts_its_size_once(store: &Store) {
    let mut rig = Rig::on(Server::serve(store)).collecting("app.log", "--format plain");
    append(&rig.file, noise(2500));
    let size = |rig: &Rig| {
        rig.settle();
        log_status(&rig.server, "app")["stored_bytes"].as_u64().unwrap()
    };
    let before = size(&rig);
    rig.server.start();
    append(&rig.file, "one more\n");
    let after = size(&rig);
    assert!(after.abs_diff(before) < before / 10, "{before} bytes became {after}");
}

fn old_lines_expire_and_readers_are_told(store: &Store) {
    let clock = Clock::new();
    let mut rig = Rig::on(clock.serve(store).started()).collecting("app.log", "--retain 2h");
    rig.add("longer", "app.log", "--retain 2h");
    rig.write(1);
    rig.settle();
    let cursor = column(&rig.server.json("tail app"), "cursor").remove(0);
    rig.write(3000);
    rig.check();
    rig.server.run("logs set longer --retain 60d");
    clock.shift(3 * 3600);
    let new = rig.lines.take(10);
    append(&rig.file, &new);
    assert!(rig.stored("app") == new);
    assert_eq!(count(&rig.server, "app"), 10);
    let search = rig.server.attempt("search app --since 1d").ok();
    assert!(search.stderr.contains("warning"), "{}", search.stderr);
    let resumed = rig.server.json(&format!("tail app --after {cursor}"));
    assert!(resumed[0].get("gap").is_some() && resumed.len() == 11, "{:?}", resumed[0]);
    wait_until("the old part to go", || log_status(&rig.server, "app")["events"] == 10);
    rig.lines.assert_once(rig.stored("longer").as_bytes());
    rig.server.start();
    rig.restart_agent();
    assert!(rig.stored("app") == new);
}

/// The log, once two downloads in a row show that nothing more is being removed.
fn kept_at_rest(rig: &Rig) -> String {
    rig.settle();
    let mut last = None;
    wait_for("the log to stop shrinking", || {
        // A download that removal overtakes fails, rather than leave a hole.
        let download = rig.server.attempt("download app");
        let whole = (download.code == Some(0)).then(|| String::from_utf8(download.stdout).unwrap());
        std::mem::replace(&mut last, whole).filter(|before| last.as_ref() == Some(before))
    })
}

fn a_log_keeps_to_its_size_and_a_purge_frees_it(store: &Store) {
    let rig = Rig::on(Server::serve(store)).collecting("app.log", "--max-size 1MB --format plain");
    rig.server.feed("import other -", "kept\n").ok();
    let mut written = String::new();
    for _ in 0..10 {
        let text = noise(2000);
        append(&rig.file, &text);
        written += &text;
        rig.settle();
    }
    wait_until("the log to fit", || {
        log_status(&rig.server, "app")["stored_bytes"].as_u64() <= Some(1_000_000)
    });
    let kept = kept_at_rest(&rig);
    assert!(written.ends_with(&kept) && (200_000..2_000_000).contains(&kept.len()), "{} bytes", kept.len());
    let before = bytes_below(&rig.server.data);
    rig.server.run("logs remove app --purge");
    if matches!(store, Store::Embedded) {
        wait_until("the space to come back", || bytes_below(&rig.server.data) < before - 200_000);
    }
    assert_eq!(rig.server.run("download *"), "kept\n");
}

#[test]
fn the_data_folder_keeps_to_max_disk_and_a_quiet_log_does_not_pay_for_a_flood() {
    const LIMIT: u64 = 20_000_000;
    let server = Server::new("serve", &Store::Embedded).options("--max-disk 20MB").started();
    server.feed("import oldest -", "the oldest line\n").ok();
    // Only a finished part can go, and a restart finishes it.
    let rig = Rig::on(server.started()).collecting("app.log", "--format plain");
    let mut written = String::new();
    for _ in 0..6 {
        let text = noise(40_000);
        append(&rig.file, &text);
        written += &text;
        rig.settle();
        wait_until("the folder to fit", || bytes_below(&rig.server.data) <= LIMIT);
    }
    let kept = kept_at_rest(&rig);
    assert!(
        written.ends_with(&kept) && kept.len() as u64 > LIMIT / 4,
        "{} bytes, from {:?}",
        kept.len(),
        written.find(&kept)
    );
    let quiet = rig.server.attempt("search oldest").ok();
    assert_eq!((&*quiet.text(), &*quiet.stderr), ("the oldest line\n", ""));
    for command in ["search app", "search * --since 1h", "stats app", "download app", "tail app -n 100000"] {
        let warning = rig.server.attempt(command).ok().stderr;
        assert!(warning.contains("has cut app short"), "{command}: {warning}");
    }
}

#[test]
fn content_that_has_expired_can_be_imported_again() {
    let clock = Clock::new();
    let server = clock.serve(&Store::Embedded).started();
    server.feed("import app - --retain 1h", "a line\n").ok();
    clock.shift(3 * 3600);
    assert_eq!(server.run("download app"), "");
    server.feed("import app -", "a line\n").ok();
    assert_eq!(server.run("download app"), "a line\n");
}
