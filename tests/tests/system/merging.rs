//! Small runs become large ones once their part is finished, and no reader can tell but by the size.

use logweir_tests::*;
use serde_json::Value;

use crate::rig::*;

on_both_stores!(
    a_slow_log_is_merged_and_keeps_every_position,
    a_merge_that_is_cut_short_is_done_again,
    a_quiet_log_closes_its_large_run,
);

const BURSTS: u64 = 6;
const BURST_LINES: u64 = 1000;

/// Runs, as `--explain` counts them, are thousands of events. This counts blocks.
fn blocks(server: &Server) -> u64 {
    let outcome = server.attempt("stats app /fox/ --explain --json").ok();
    outcome.stderr.parse::<Value>().unwrap()["explain"]["blocks_read"].as_u64().unwrap()
}

/// One unfinished part with a small run for each burst.
fn slow_log(store: &Store) -> Rig {
    let clock = Clock::new();
    // All of it must be within one hour.
    let into_hour = (std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() % 3600) as i64;
    let ahead = if into_hour > 3000 { 3600 - into_hour } else { 0 };
    clock.shift(ahead);
    let mut rig = Rig::on(clock.serve(store).started()).collecting("app.log", "--layout blocks");
    for burst in 1..=BURSTS {
        rig.write(BURST_LINES);
        rig.settle();
        clock.shift(ahead + 5 * burst as i64);
    }
    rig.kill_agent();
    assert_eq!(blocks(&rig.server), BURSTS);
    rig
}

fn a_slow_log_is_merged_and_keeps_every_position(store: &Store) {
    let mut rig = slow_log(store);
    let everything = |server: &Server| server.json("search app --limit 0 --oldest-first");
    let before = everything(&rig.server);
    let tail_cursor = column(&rig.server.json("tail app -n 2500"), "cursor").remove(0);

    rig.server.start();
    wait_until("the runs to be merged", || blocks(&rig.server) == 1);
    assert!(everything(&rig.server) == before);
    rig.lines.assert_once(&rig.server.download("app"));
    assert_eq!(rig.server.json(&format!("tail app --after {tail_cursor}")).len(), 2499);
    let [position, cursor] = ["position", "cursor"].map(|key| before[3500][key].as_str().unwrap());
    assert_eq!(rig.server.json(&format!("show {position} -C 0"))[0]["raw"], before[3500]["raw"]);
    assert_eq!(rig.server.json(&format!("search app --oldest-first --after {cursor}"))[0], before[3501]);
    rig.server.run("check");
    if let Store::Embedded = store {
        wait_until("the small runs to go", || files_below(rig.server.data.join("store/segments")).len() == 1);
    }

    rig.server.feed("import backlog - --layout blocks", rig.server.download("app")).ok();
    rig.server.run("logs reindex backlog");
    let [merged, backlog] =
        ["app", "backlog"].map(|log| log_status(&rig.server, log)["stored_bytes"].as_u64().unwrap());
    assert!(merged <= backlog + backlog / 10, "{merged} {backlog}");
}

fn a_merge_that_is_cut_short_is_done_again(store: &Store) {
    let mut rig = slow_log(store);
    let mut crashing = rig.server.command();
    crashing.env("LOGWEIR_FAULT", "rewritten:1:crash");
    rig.server.stop();
    let mut process = Process::spawn(&mut crashing, &rig.server.path("crashing"));
    process.wait_for_exit();
    assert!(process.log().contains("injected fault at rewritten"), "{}", process.log());
    rig.server.start();
    wait_until("the runs to be merged", || blocks(&rig.server) == 1);
    rig.lines.assert_once(&rig.server.download("app"));
    rig.server.run("check");
}

/// Only a closed run has a filter, which rules it out unread.
fn a_quiet_log_closes_its_large_run(store: &Store) {
    let mut rig = Rig::on(Server::serve(store)).collecting("app.log", "--layout blocks");
    rig.write(3000);
    rig.settle();
    // A filter says yes to one absent word in 256.
    let is_ruled_out = |word: &str| {
        let outcome = rig.server.attempt(&format!("search app {word} --explain --json"));
        outcome.stderr.parse::<Value>().unwrap()["explain"]["blocks_read"] == 0
    };
    wait_until("the run to close", || ["zebra", "okapi", "tapir", "gnu"].into_iter().any(is_ruled_out));
    rig.write(10);
    rig.settle();
    rig.server.kill();
    rig.server.start();
    rig.check();
}
