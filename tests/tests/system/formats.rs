//! One file gets one reading, and what is doubtful about it is shown.

use std::fs;

use logweir_tests::*;
use serde_json::{Value, json};

use crate::rig::*;

on_both_stores!(parse_import_and_an_agent_agree_however_the_lines_arrive);

fn fixture(name: &str) -> String {
    fs::read_to_string(checkout().join(format!("parsers/tests/{name}"))).unwrap()
}

/// Each event's text and fields. Text that does not fit its format is no event, so it counts line by line.
fn readings(events: &[Value]) -> Vec<Value> {
    let of_event = |event: &Value| match event["unparsed"] == true {
        true => event["raw"].as_str().unwrap().lines().map(Value::from).collect(),
        false => vec![json!([event["raw"], event["fields"].as_object().cloned().unwrap_or_default()])],
    };
    events.iter().flat_map(of_event).collect()
}

fn parse_import_and_an_agent_agree_however_the_lines_arrive(store: &Store) {
    let mut rig = Rig::on(Server::serve(store));
    let formats = ["json", "postgres", "csv", "w3c", "java", "mail", "container", "mysql-slow"];
    for (seed, format) in (0..).zip(formats) {
        let mut random = fastrand::Rng::with_seed(seed);
        // What comes first looks like plain text, and then like logfmt.
        let banner = ["Starting up\nPlease wait\n", "mode=fast\nworkers=4\n"][..random.usize(1..3)].concat();
        let text = banner + &fixture(&format!("fixtures/{format}.log")).repeat(60);
        let whole = rig.agent.path(&format!("{format}.whole"));
        fs::write(&whole, &text).unwrap();
        let parsed = rig.server.json(&format!("parse {whole}"));
        assert_eq!(parsed[0]["format"], format);

        let file = rig.agent.path(format);
        rig.add(format, format, "");
        let mut events = &parsed[..];
        for step in 0.. {
            let count = if step < 5 { random.usize(1..4) } else { events.len() };
            let Some(now @ [_, ..]) = events.split_off(..count) else { break };
            append(&file, column(now, "raw").join("\n") + "\n");
            rig.settle();
            if step == 2 && seed % 3 == 0 {
                rig.server.kill();
                rig.server.start();
            }
        }
        rig.server.run(&format!("import {format}-import {whole}"));
        for log in [format.to_owned(), format!("{format}-import")] {
            assert_eq!(
                readings(&rig.server.json(&format!("tail {log} -n 10000"))),
                readings(&parsed),
                "{log}"
            );
        }
        // The statistics were made again too.
        let errors = parsed.iter().filter(|event| event["fields"]["level"] == "error").count();
        assert_eq!(
            rig.server.json(&format!("stats {format} level=error")),
            [json!({"count": errors})],
            "{format}"
        );
    }
}

#[test]
fn earlier_lines_are_read_again_without_being_asked_for() {
    let rig = Rig::new();
    let send = |text: &str| {
        let before = rig.server.download("app").len();
        append(&rig.file, text);
        wait_until("the text to be stored", || rig.server.download("app").len() == before + text.len());
    };
    send("2024-05-01 10:00:00,000 starting\n");
    send("\tin /srv/shop\n");
    assert_eq!(rig.server.status("log")[0]["read_as"], "plain (no fields)");
    send("2024-05-01 10:00:01,000 WARN [main] shop.Cart - slow\n");
    let events = || rig.server.json("tail app");
    wait_until("the first line to be read again", || events()[0]["fields"]["message"] == "starting");
    assert_eq!((&events()[1]["continued"], &events()[1]["time"]), (&json!(true), &events()[0]["time"]));
}

#[test]
fn the_list_and_the_status_say_how_a_log_is_read() {
    let server = Server::serve(&Store::Embedded);
    server.feed("import notes -", "one\ntwo\n").ok();
    server.feed("import wrong - --format json", "one\ntwo\n").ok();
    let imported = server.feed("import db -", "2024-05-01 10:00:00 WIB [7] LOG:  ready\n").ok();
    assert!(imported.stderr.contains("zone WIB"), "{}", imported.stderr);
    let expected =
        ["postgres, unknown zone WIB", "plain (no fields), no times", "json, most lines do not fit"];
    assert_eq!(column(&server.json("logs list"), "read_as"), expected);
    assert_eq!(column(&server.status("log"), "read_as"), expected);
    assert!(server.attempt("status").stderr.contains("--timezone"));
    assert!(server.run("logs list").contains(expected[1]));
}

#[test]
fn exim_has_journeys() {
    let server = Server::serve(&Store::Embedded);
    server.feed("import mail -", fixture("fixtures/exim.log")).ok();
    let [journey] = &server.json("mail mail --from a@shop.test")[..] else { panic!("not one journey") };
    assert_eq!(journey["message_id"], "m1@shop.test");
    let recipients = journey["recipients"].as_array().unwrap();
    assert_eq!(column(recipients, "status"), ["sent", "sent", "deferred", "bounced"]);
    assert_eq!(server.json("mail mail --status rejected").len(), 1);
}

#[test]
fn a_trace_in_a_container_is_one_event_and_is_downloaded_as_written() {
    let rig = Rig::new();
    let panic = fixture("cases/cri-go-panic.log");
    let other = "2026-12-20T09:15:01.000000004Z stdout F served\n";
    let at = panic.find("2026-12-20T09:15:01.000000005Z").unwrap();
    let text = [&panic[..at], other, &panic[at..]].concat();
    append(&rig.file, &text);
    assert_eq!(rig.stored("app"), text);
    let levels =
        Vec::from_iter(rig.server.json("tail app").iter().map(|event| event["fields"]["level"].clone()));
    assert_eq!(levels, [json!("info"), json!("fatal"), Value::Null]);
    assert_eq!(rig.server.json("search app level=fatal goroutine").len(), 1);
}
