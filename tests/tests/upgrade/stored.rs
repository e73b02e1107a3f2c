//! Events that the old server has stored, or has only put into its hourly files.

use std::fs;

use logweir_tests::*;

use crate::answers::{Answers, text};
use crate::samples::{self, EVENTS, SAMPLES};
use crate::site::{Backend, Site};

on_every_backend!(
    every_query_answers_as_before,
    lines_that_are_only_in_hourly_files_are_stored,
    an_import_is_still_known,
    old_parts_pass_a_check_and_get_checksums_from_a_repair,
    statistics_of_older_parsers_are_not_trusted_and_are_made_again,
);

fn every_query_answers_as_before(backend: &Backend) {
    let mut site = Site::old(backend);
    samples::collect(&mut site);
    let answers = Answers::about_samples(&site.server);
    let last_events = SAMPLES.map(|sample| site.server.json(&format!("tail {} -n 1", sample.log)).remove(0));

    site.upgrade(|| ());
    answers.check(&site.server);
    for sample in &SAMPLES {
        sample.check_download(&site.server, EVENTS);
        sample.append(&site, EVENTS..EVENTS + 30);
    }
    site.settle();
    // The second start reads what the first has made of the old data.
    site.server.start();
    site.server.settle();
    for (sample, last) in SAMPLES.iter().zip(&last_events) {
        sample.check_download(&site.server, EVENTS + 30);
        let later = site.server.json(&format!("tail {} --after {}", sample.log, text(last, "cursor")));
        assert_eq!(later.len(), 30, "{}", sample.log);
        assert_eq!(site.server.gaps(sample.log).len(), 0, "{}", sample.log);
    }
}

/// Starts this version so that it cannot store old parts again in the background, until its next start.
fn upgrade_without_refreshing(site: &mut Site) {
    site.server.stop();
    site.server.set_binaries(&Binaries::current());
    let faults = Vec::from_iter((1..=5000).map(|attempt| format!("refresh:{attempt}:fail")));
    let mut command = site.server.command();
    command.env("LOGWEIR_FAULT", faults.join(","));
    site.server.start_as(command);
    site.settle();
}

fn old_parts_pass_a_check_and_get_checksums_from_a_repair(backend: &Backend) {
    let mut site = Site::old(backend);
    samples::collect(&mut site);
    let answers = Answers::about_samples(&site.server);
    upgrade_without_refreshing(&mut site);
    assert!(site.server.attempt("check").ok().stderr.contains("no checksums"));
    site.server.run("check --repair");
    assert_eq!(site.server.attempt("check").ok().stderr, "");
    answers.check(&site.server);
}

fn statistics_of_older_parsers_are_not_trusted_and_are_made_again(backend: &Backend) {
    let mut site = Site::old(backend);
    let text = "{\"severityText\":\"ERROR\",\"body\":\"no\"}\n".repeat(2500);
    append(site.agent.path("app.log"), &text);
    site.add_log("app", "app.log", "");
    site.settle();
    assert_eq!(site.server.json("search app level=error").len(), 0);

    let runs_read = |server: &Server| {
        let outcome = server.attempt("stats app --by level --explain --json").ok();
        assert_eq!(outcome.text().trim(), r#"{"level":"error","count":2500}"#);
        outcome.stderr.parse::<serde_json::Value>().unwrap()["explain"]["runs_read"].as_u64().unwrap()
    };
    // That finishes the part, which this version would otherwise store again from its hourly file.
    site.server.run("logs reindex app");
    upgrade_without_refreshing(&mut site);
    assert!(runs_read(&site.server) > 0);
    site.server.start();
    wait_until("the statistics to answer", || runs_read(&site.server) == 0);
    let explained = site.server.attempt("stats app --by body --explain --json").ok().stderr;
    let is_in_rows = matches!(backend.store, Store::Hbase(_)) && site.layout == "lines";
    assert!(
        explained.contains(&format!("\"blocks_read\":{}", if is_in_rows { 3 } else { 1 })),
        "{explained}"
    );
    assert_eq!(site.server.download("app"), text.as_bytes());
}

fn lines_that_are_only_in_hourly_files_are_stored(backend: &Backend) {
    let mut site = Site::old(backend);
    let mut lines = Numbered::new("app");
    let file = site.agent.path("app.log");
    lines.append(&file, 1500);
    site.add_log("app", "app.log", "");
    site.settle();

    // Far more failures than the server has time to try commits.
    let faults = Vec::from_iter((1..=2000).map(|attempt| format!("commit:{attempt}:fail")));
    let mut command = site.server.command();
    command.env("LOGWEIR_FAULT", faults.join(","));
    site.server.start_as(command);
    lines.append(&file, 1500);
    // A new agent does not wait out a back-off.
    site.agent.start();
    // A tail shows lines once they are synced.
    wait_until("the lines to reach an hourly file", || {
        lines.tally(&site.server.attempt("tail app -n 3000").stdout).is_exact()
    });
    assert_eq!(site.server.json("stats app")[0]["count"], 1500);
    site.agent.kill();
    site.server.kill();

    // No agent runs, so the lines cannot come from their file again.
    site.upgrade_server();
    site.server.settle();
    lines.assert_once(&site.server.download("app"));
    assert_eq!(site.server.json("stats app")[0]["count"], 3000);

    lines.append(&file, 10);
    site.upgrade_agent();
    site.settle();
    lines.assert_once(&site.server.download("app"));
}

fn an_import_is_still_known(backend: &Backend) {
    let mut site = Site::old(backend);
    let mut lines = Numbered::new("imported");
    let file = site.server.path("imported.log");
    fs::write(&file, lines.take(1500)).unwrap();
    site.server.run(&format!("import imported {} --layout {}", file.display(), site.layout));

    site.upgrade_server();
    lines.assert_once(&site.server.download("imported"));
    site.server.run(&format!("import imported {}", file.display()));
    lines.assert_once(&site.server.download("imported"));
}
