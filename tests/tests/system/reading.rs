//! Search, statistics, indexes and limits, with the same answers on both stores.

use std::fs;

use logweir_tests::*;
use serde_json::json;

use crate::rig::*;

on_both_stores!(
    #[ignore = "needs the public logs"]
    a_real_access_log_gives_its_known_answers,
    a_corrected_pattern_applies_to_the_past,
    a_dropped_field_is_not_stored
);

fn a_real_access_log_gives_its_known_answers(store: &Store) {
    let file = public_log("access/apache-combined-10k.log");
    let (server, text) = (Server::serve(store), fs::read_to_string(&file).unwrap());
    for (log, options) in [("indexed", "--index client"), ("blocks", "--layout blocks")] {
        server.run(&format!("import {log} {file} {options}"));
        let by_status = server.json(&format!("stats {log} --by status"));
        assert_eq!(column(&by_status, "status")[..6], ["200", "304", "404", "301", "206", "500"]);
        assert_eq!(column(&by_status, "count"), ["9126", "445", "213", "164", "45", "3", "2", "2"]);
        assert_eq!(
            server.run(&format!("stats {log} --by path --top 3 --csv")).lines().collect::<Vec<_>>(),
            ["path,count", "/favicon.ico,807", "/,575", "/style2.css,546"]
        );
        let totals = server.json(&format!("stats {log} --sum bytes --distinct client"));
        assert_eq!(
            totals,
            [json!({"count": 10_000, "sum_bytes": 2_747_282_740u64, "distinct_client": 1753})]
        );
        for (what, expected) in [
            ("status=200", 9126),
            ("status>=400", 220),
            ("-status=200", 874),
            ("'(status=500 or status=403)'", 5),
            ("client=66.249.73.135", 482),
            ("--since 2015-05-18T12:00Z --until 2015-05-18T13:00Z", 120),
            ("--since '2015-05-18 14:00' --until '2015-05-18 15:00' --tz Europe/Paris", 120),
            ("client=66.249.0.0/16", text.lines().filter(|line| line.starts_with("66.249.")).count()),
            (
                "/logstash-1\\.[23]/",
                text.lines()
                    .filter(|line| line.contains("logstash-1.2") || line.contains("logstash-1.3"))
                    .count(),
            ),
        ] {
            assert_eq!(count(&server, &format!("{log} {what}")), expected as u64, "{what}");
            assert_eq!(
                server.run(&format!("search {log} {what} --limit 0")).lines().count(),
                expected,
                "{what}"
            );
        }
        let days = server.json(&format!("stats {log} --every 1d --tz UTC"));
        let expected =
            [17, 18, 19, 20].map(|day| text.matches(&format!("[{day}/May/2015")).count().to_string());
        assert_eq!(column(&days, "count"), expected);
    }
    assert_eq!(count(&server, "* status=200"), 2 * 9126);
    check_paging(&server);
}

fn check_paging(server: &Server) {
    for order in ["", "--oldest-first"] {
        let search = format!("search indexed client=66.249.73.135 {order}");
        let (all, mut paged) = (server.json(&format!("{search} --limit 0")), server.json(&search));
        assert_eq!(paged.len(), 100);
        for _ in 0..2 {
            let cursor = column(&paged, "cursor").pop().unwrap();
            paged.extend(server.json(&format!("{search} --limit 300 --after {cursor}")));
        }
        assert!(paged == all);
        assert!(column(&all, "time").is_sorted_by(|a, b| if order.is_empty() { a >= b } else { a <= b }));
    }
    assert!(server.attempt("search indexed status=200").stderr.contains("more"));
}

fn a_corrected_pattern_applies_to_the_past(store: &Store) {
    let mut rig = Rig::on(Server::serve(store)).collecting("app.log", r"--pattern '^(?P<level>\w+):'");
    let line = |at: usize| {
        format!("<01.05.2020 10:00:{:02}> {} user{}\n", at % 60, ["INFO", "ERROR"][at % 2], at / 100)
    };
    append(&rig.file, (0..3000).map(line).collect::<String>());
    rig.settle();
    assert_eq!(log_status(&rig.server, "app")["unparsed"], 3000);
    assert_eq!(count(&rig.server, "app user7"), 100);
    rig.server.run(r"logs set app --pattern '^<(?P<time>.+)> (?P<level>\w+) (?P<user>\w+)' --time-format '%d.%m.%Y %H:%M:%S' --index user");
    assert_eq!(count(&rig.server, "app level=error"), 1500);
    rig.server.run("logs reindex app");
    for _ in 0..2 {
        assert_eq!(count(&rig.server, "app level=error --since 2020-05-01 --until 2020-05-02"), 1500);
        assert_eq!(count(&rig.server, "app user=user7"), 100);
        assert_eq!(log_status(&rig.server, "app")["unparsed"], 0);
        assert!(rig.server.download("app") == fs::read(&rig.file).unwrap());
        rig.server.start();
    }
}

fn a_dropped_field_is_not_stored(store: &Store) {
    let server = Server::serve(store);
    server.feed("import app - --format json --drop body", "{\"user\":\"a\",\"body\":\"bulky\"}\n").ok();
    server.run("logs set app --unset drop");
    assert_eq!(server.run("download app"), "{\"user\":\"a\",\"body\":null}\n");
    assert_eq!([count(&server, "app bulky"), count(&server, "app user=a")], [0, 1]);
}

#[test]
#[ignore = "needs the public logs"]
fn every_public_log_is_collected_whole_and_read_as_parse_reads_it() {
    collect_and_compare(public_log("").as_ref());
}

#[test]
fn a_sample_of_each_format_is_collected_whole_and_read_as_parse_reads_it() {
    collect_and_compare(&checkout().join("parsers/tests/fixtures"));
}

fn collect_and_compare(folder: &std::path::Path) {
    let rig = Rig::bare();
    let mut files = files_below(folder);
    files.retain(|file| file.extension().is_some_and(|extension| extension == "log"));
    assert!(!files.is_empty());
    let name = |file: &std::path::Path| {
        format!(
            "{}-{}",
            file.parent().unwrap().file_name().unwrap().display(),
            file.file_stem().unwrap().display()
        )
    };
    for file in &files {
        fs::copy(file, rig.agent.path(&name(file))).unwrap();
        rig.add(&name(file), &name(file), "");
    }
    rig.settle();
    for file in &files {
        let (log, content) = (name(file), fs::read(file).unwrap());
        assert!(rig.server.http().get(&format!("/api/v1/download?log={log}")).body == content, "{log}");
        // The long files would take minutes as JSON, and their short kin have the same formats.
        // An agent holds a last line that has no end for longer than the event before it, and so may part them.
        if content.len() < 100_000 && content.ends_with(b"\n") {
            let mut stored = rig.server.json(&format!("tail {log} -n 10000"));
            stored.retain(|event| event["raw"] != "");
            let parsed = rig.server.json(&format!("parse {}", file.display()));
            for key in ["raw", "fields"] {
                assert_eq!(column(&stored, key), column(&parsed, key), "{log}");
            }
        }
    }
}

#[test]
fn words_phrases_and_neighbours() {
    let rig = Rig::bare().collecting("*.log", "--format plain");
    let lines = [
        "Connection REFUSED by peer\n",
        "refused: connection req-618f\n",
        "数据库连接失败\n",
        "all is well\n",
    ];
    for (at, line) in lines.iter().enumerate() {
        append(&rig.file, line);
        append(rig.agent.path("other.log"), format!("between {at}\n"));
        rig.settle();
    }
    for (query, expected) in [
        ("connection refused", &[0, 1][..]),
        ("'\"connection refused\"'", &[0]),
        ("req-618f", &[1]),
        ("refus*", &[0, 1]),
        ("refus", &[]),
        ("连接", &[2]),
        ("refused -peer", &[1]),
        ("peer or well", &[0, 3]),
    ] {
        let expected: String = expected.iter().map(|&at| lines[at]).collect();
        assert_eq!(rig.server.run(&format!("search app {query} --oldest-first")), expected, "{query}");
        assert_eq!(rig.server.run(&format!("tail app {query}")), expected, "{query}");
    }
    assert_eq!(rig.server.run("search app req-618f -C 1 --oldest-first"), lines[..3].concat());
    let position = &column(&rig.server.json("search app req-618f"), "position")[0];
    assert_eq!(rig.server.run(&format!("show {position} -C 2")), lines.concat());
    assert_eq!(column(&rig.server.json("stats app --by @path"), "count"), ["4", "4"]);
}

#[test]
fn a_rare_word_skips_most_runs() {
    let server = Server::serve(&Store::Embedded);
    server.feed("import app -", Numbered::new("app").take(20_000) + "a needle\n").ok();
    let answer = server.http().get("/api/v1/search?log=app&q=needle").text();
    let end: serde_json::Value = serde_json::from_str(answer.lines().last().unwrap()).unwrap();
    let runs = |kind: &str| end["end"]["explain"][kind].as_u64().unwrap();
    assert!(answer.contains("a needle") && runs("runs_read") <= 3 && runs("runs_skipped") >= 18, "{answer}");
    assert!(server.attempt("search app needle --explain").stderr.contains("skipped"));
}

#[test]
fn a_query_past_a_limit_is_refused_and_text_stays_text() {
    let server = Server::serve(&Store::Embedded);
    server.feed("import app - --format json", "{\"user\":\"=1+1\"}\n").ok();
    for (query, phrase) in [
        ("a".repeat(20_000), "16"),
        (format!("{}a{}", "(".repeat(200), ")".repeat(200)), "32"),
        ("w ".repeat(600), "512"),
        (r"/(\w{100}){1000}/".into(), "4 MiB"),
        ("(a or".into(), "^"),
        ("a -C 5000".into(), "1000"),
        ("--since yesterdayish".into(), "yesterdayish"),
    ] {
        server.attempt(&format!("search app {query}")).refused(&[phrase]);
    }
    assert_eq!(server.run("stats app --by user --csv").lines().last(), Some("'=1+1,1"));
}
