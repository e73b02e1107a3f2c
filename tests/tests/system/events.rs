//! Events of several lines.

use std::time::Duration;

use logweir_tests::*;
use serde_json::{Value, json};

use crate::rig::*;

on_both_stores!(
    interleaved_streams_are_read_as_their_own_events,
    a_rest_keeps_its_events_time_and_level_everywhere
);

const HEADING: &str =
    "2024-05-01 10:00:00,000 WARN [main] shop.Cart - failed\njava.lang.IllegalStateException: no\n";
const FRAMES: &str = "\tat shop.Cart.add(Cart.java:7)\n\tat shop.Main.run(Main.java:3)\n";
const NEXT: &str = "2024-05-01 10:00:09,000 INFO [main] shop.Cart - next\n";

/// Each event's time, level, and whether it is flagged as continued. None may be unparsed.
#[track_caller]
fn outline(events: &[Value]) -> Vec<String> {
    assert!(events.iter().all(|event| event.get("unparsed").is_none()), "{events:?}");
    let describe = |event: &Value| {
        let level = event["fields"]["level"].as_str().unwrap_or("-");
        let continued = if event["continued"] == true { " continued" } else { "" };
        format!("{} {level}{continued}", event["time"].as_str().unwrap())
    };
    events.iter().map(describe).collect()
}

/// Appends to `app.log`, and returns once that is stored, so that what follows comes in another frame.
#[track_caller]
fn send(rig: &Rig, text: &str) {
    let before = rig.server.download("app").len();
    append(&rig.file, text);
    wait_until("the text to be stored", || rig.server.download("app").len() == before + text.len());
}

/// A piece of a line, as CRI or Docker writes it at this second. `text` has a line end if it is the last piece.
fn piece(runtime: &str, second: u32, stream: &str, text: &str) -> String {
    let time = format!("2024-05-01T10:00:{second:02}Z");
    match (runtime, text.ends_with('\n')) {
        ("docker", _) => json!({"log": text, "stream": stream, "time": time}).to_string() + "\n",
        (_, true) => format!("{time} {stream} F {text}"),
        (_, false) => format!("{time} {stream} P {text}\n"),
    }
}

fn trace(second: u32, frames: usize) -> String {
    let frames: String = (0..frames).map(|at| format!("\n\tat shop.Cart.add{at}(Cart.java:{at})")).collect();
    format!(
        "2024-05-01 10:00:{second:02},000 ERROR [main] shop.Cart - failed\njava.lang.IllegalStateException: no{frames}"
    )
}

#[test]
fn the_last_trace_of_a_quiet_file_comes_whole() {
    let rig = Rig::bare();
    let logs =
        [("auto", ""), ("java", "--format java"), ("own", r"--format plain --multiline-start ^\d{4}-")];
    logs.iter().for_each(|(log, options)| rig.add(log, "app.log", options));
    let traces = [trace(0, 3), trace(1, 2000), trace(2, 2000)];
    append(&rig.file, traces.join("\n") + "\n");
    for (log, _) in logs {
        let stored = || column(&rig.server.json(&format!("tail {log}")), "raw");
        wait_until("the last trace", || stored().concat().len() >= traces.concat().len());
        assert!(stored() == traces, "{log} has {} events", stored().len());
    }
}

#[test]
fn traces_stay_whole_across_frames_restarts_and_rotations() {
    let mut rig = Rig::bare().collecting("app.log", "--format java");
    let traces: Vec<String> = (0..601).map(|at| trace(at % 60, 100 + at as usize % 7)).collect();
    // A file that the agent had only seen empty would be in doubt once it is compressed, and get a notice.
    send(&rig, &format!("{}\n", traces[0]));
    for (at, batch) in traces[1..].chunks(200).enumerate() {
        append(&rig.file, batch.join("\n") + "\n");
        if at == 0 {
            rig.restart_agent();
        } else {
            logrotate(&rig.file, "create, compress");
        }
    }
    rig.settle();
    let stored = column(&rig.server.json("tail app -n 1000"), "raw");
    assert!(stored == traces, "{} events", stored.len());
}

#[test]
fn a_line_that_a_container_runtime_split_is_joined_and_parsed() {
    let rig = Rig::bare();
    let line = json!({"level": "error", "padding": "x".repeat(100_000), "order": 42}).to_string() + "\n";
    let pieces: Vec<&str> =
        line.as_bytes().chunks(16_384).map(|piece| str::from_utf8(piece).unwrap()).collect();
    let time = "2024-05-01T10:00:00.123456789Z";
    let docker = |piece: &&str| json!({"log": piece, "stream": "stdout", "time": time}).to_string() + "\n";
    let cri = |piece: &&str| match piece.ends_with('\n') {
        true => format!("{time} stdout F {piece}"),
        false => format!("{time} stdout P {piece}\n"),
    };
    for (log, text) in
        [("docker", pieces.iter().map(docker).collect::<String>()), ("cri", pieces.iter().map(cri).collect())]
    {
        append(rig.agent.path(log), text.repeat(30));
        rig.add(log, log, "");
        assert!(rig.stored(log) == text.repeat(30));
        assert_eq!(count(&rig.server, log), 30, "{log}");
        assert_eq!(count(&rig.server, &format!("{log} order=42 level=error")), 30, "{log}");
    }
}

#[test]
fn a_new_file_may_start_with_a_blank_line() {
    let rig = Rig::new();
    append(&rig.file, "\nhello\n");
    assert_eq!(rig.stored("app"), "\nhello\n");
    assert_eq!(column(&rig.server.json("tail app"), "raw"), ["", "hello"]);
}

fn interleaved_streams_are_read_as_their_own_events(store: &Store) {
    // Enough for several runs.
    const STRETCHES: usize = 1200;
    let rig = Rig::on(Server::serve(store));
    for log in ["cri", "docker"] {
        let pieces = [
            piece(log, 1, "stdout", r#"{"level":"error","msg":"a"#),
            piece(log, 2, "stderr", "x\n"),
            piece(log, 3, "stdout", "b\",\"order\":77}\n"),
        ];
        let text = pieces.concat().repeat(STRETCHES);
        let (joined, other) = ([&*pieces[0], &pieces[2]].concat(), &pieces[1]);
        append(rig.agent.path(log), &text);
        rig.add(log, log, "--index order");
        rig.settle();

        let parsed = rig.server.json(&format!("parse {}", rig.agent.path(log)));
        assert_eq!(parsed.len(), 2 * STRETCHES);
        assert_eq!(parsed[0]["fields"]["message"], "ab");
        assert_eq!(parsed[1]["fields"], json!({"stream": "stderr", "message": "x"}));

        let check = |log: &str| {
            assert!(rig.server.download(log) == text.as_bytes(), "{log}");
            assert!(rig.server.download(&format!("{log} order=77")) == joined.repeat(STRETCHES).as_bytes());
            assert!(
                rig.server.download(&format!("{log} stream=stderr")) == other.repeat(STRETCHES).as_bytes()
            );
            assert_eq!(count(&rig.server, log), 2 * STRETCHES as u64, "{log}");
            for query in
                ["order=77 level=error", "stream=stderr", "message=x", "--since 2024-05-01T10:00:02Z"]
            {
                assert_eq!(count(&rig.server, &format!("{log} {query}")), STRETCHES as u64, "{log} {query}");
            }
            let found = rig.server.json(&format!("search {log} order=77 level=error"));
            assert_eq!(found[0]["raw"], joined.trim_end());
            let tail = rig.server.json(&format!("tail {log} -n 5000"));
            assert!(column(&tail, "raw") == [joined.trim_end(), other.trim_end()].repeat(STRETCHES), "{log}");
            assert_eq!(outline(&tail[..2]), ["2024-05-01T10:00:01Z error", "2024-05-01T10:00:02Z -"]);
            let inside = &tail[tail.len() - 4];
            let after =
                rig.server.json(&format!("tail {log} --after {}", inside["cursor"].as_str().unwrap()));
            assert_eq!(column(&after, "position"), column(&tail[tail.len() - 3..], "position"));
            let shown = rig.server.json(&format!("show {}", tail[1]["position"].as_str().unwrap()));
            assert!(shown.iter().any(|event| event["position"] == tail[1]["position"]));
        };
        check(log);
        let archive = rig.server.path(&format!("{log}.zst")).display().to_string();
        rig.server.run(&format!("archive {log} -o {archive}"));
        rig.server.run(&format!("restore {archive} --as restored-{log}"));
        check(&format!("restored-{log}"));
        rig.server.run(&format!("logs set {log} --timezone Asia/Tokyo"));
        check(log);
        rig.server.run(&format!("logs reindex {log}"));
        check(log);
    }
}

/// Writes a container's line in two pieces, with `interrupt` between them, and expects one event.
fn check_partial_line(interrupt: impl Fn(&Rig)) {
    for runtime in ["cri", "docker"] {
        let rig = Rig::new();
        send(&rig, &piece(runtime, 0, "stdout", "started\n"));
        append(&rig.file, piece(runtime, 1, "stdout", r#"{"level":"error","#));
        interrupt(&rig);
        append(&rig.file, piece(runtime, 2, "stdout", "\"order\":77}\n"));
        rig.settle();
        assert_eq!(count(&rig.server, "app order=77 level=error"), 1, "{runtime}");
        assert_eq!(count(&rig.server, "app"), 2, "{runtime}");
    }
}

#[test]
fn a_partial_line_stays_whole_across_a_pause() {
    check_partial_line(|_| std::thread::sleep(Duration::from_secs(3)));
}

#[test]
fn a_partial_line_stays_whole_across_a_rotation() {
    check_partial_line(|rig| logrotate(&rig.file, "create"));
}

#[test]
fn a_trace_that_is_cut_goes_on_in_a_flagged_rest() {
    let interruptions: [fn(&mut Rig); 6] = [
        |_| {},
        |rig| logrotate(&rig.file, "create"),
        |rig| logrotate(&rig.file, "create, compress"),
        |rig| logrotate(&rig.file, "copytruncate"),
        Rig::restart_agent,
        |rig| {
            rig.server.start();
            logrotate(&rig.file, "create");
        },
    ];
    let mut rig = Rig::bare().collecting("app.log", "--timezone UTC");
    // By itself, `auto` would take the second rest for logfmt.
    let rests = [FRAMES, "  order=77 user=ann\n  order=78 user=bob\n"].into_iter().cycle();
    for (number, (interrupt, rest)) in interruptions.into_iter().zip(rests).enumerate() {
        send(&rig, HEADING);
        interrupt(&mut rig);
        send(&rig, rest);
        send(&rig, NEXT);
        let expected =
            ["2024-05-01T10:00:00Z warn", "2024-05-01T10:00:00Z warn continued", "2024-05-01T10:00:09Z info"];
        assert_eq!(outline(&rig.server.json("tail app -n 3")), expected, "interruption {number}");
    }
}

fn a_rest_keeps_its_events_time_and_level_everywhere(store: &Store) {
    let rig = Rig::on(Server::serve(store)).collecting("app.log", "--timezone UTC");
    send(&rig, &HEADING.replace("WARN", "FATAL"));
    logrotate(&rig.file, "create");
    send(&rig, &[FRAMES, NEXT].concat());
    let check = |log: &str, hour: &str| {
        let expected =
            ["00Z fatal", "00Z fatal continued", "09Z info"].map(|end| format!("2024-05-01T{hour}:00:{end}"));
        assert_eq!(outline(&rig.server.json(&format!("tail {log}"))), expected);
        let found = rig.server.json(&format!("search {log} level=fatal --until 2024-05-02 --oldest-first"));
        assert_eq!(outline(&found), expected[..2]);
        assert_eq!(count(&rig.server, &format!("{log} level=fatal")), 2);
        assert_eq!(count(&rig.server, &format!("{log} level=fatal Main.java")), 1);
        assert_eq!(count(&rig.server, &format!("{log} level=fatal @continued=false")), 1);
    };
    check("app", "10");
    let overview = rig.server.http().get("/api/v1/overview").json();
    let minutes = overview["logs"][0]["minutes"].as_array().unwrap();
    assert_eq!(minutes.iter().map(|minute| minute["errors"].as_u64().unwrap()).sum::<u64>(), 1);

    let archive = rig.server.path("app.zst").display().to_string();
    rig.server.run(&format!("archive app -o {archive}"));
    rig.server.run(&format!("restore {archive} --as restored"));
    check("restored", "10");
    rig.server.run("logs set app --timezone Europe/Berlin");
    check("app", "08");
    rig.server.run("logs reindex app");
    check("app", "08");
}

#[test]
fn a_trace_longer_than_a_frame_goes_on_in_flagged_rests() {
    let rig = Rig::bare().collecting("app.log", "--format java --timezone UTC");
    let text = [HEADING, &FRAMES.repeat(20_000), NEXT].concat();
    send(&rig, &text);
    rig.server.feed("import imported - --format java --timezone UTC", &text).ok();
    for log in ["app", "imported"] {
        let mut events = outline(&rig.server.json(&format!("tail {log}")));
        events.dedup();
        let expected =
            ["2024-05-01T10:00:00Z warn", "2024-05-01T10:00:00Z warn continued", "2024-05-01T10:00:09Z info"];
        assert_eq!(events, expected, "{log}");
    }
}

#[test]
fn the_rest_of_an_event_without_a_time_has_that_events_arrival() {
    let rig = Rig::bare().collecting("app.log", "--format python");
    send(&rig, "WARNING:shop:failed\nTraceback (most recent call last):\n");
    send(&rig, "  File \"shop.py\", line 1\nKeyError: 'a'\n");
    let events = outline(&rig.server.json("search app --oldest-first"));
    assert_eq!(events[1], format!("{} continued", events[0]));
}

#[test]
fn a_line_that_does_not_fit_a_format_of_single_lines_is_no_rest() {
    let rig = Rig::bare().collecting("app.log", "--format json");
    send(&rig, "{\"time\":\"2024-05-01T10:00:00Z\",\"level\":\"error\"}\n");
    send(&rig, FRAMES);
    let last = &rig.server.json("tail app -n 2")[0];
    assert_eq!((last.get("unparsed"), last.get("continued")), (Some(&json!(true)), None));
    assert_eq!(count(&rig.server, "app level=error"), 1);
}

#[test]
fn the_lines_after_a_gap_are_no_rest() {
    let mut rig = Rig::bare().collecting("app.log", "--format java");
    send(&rig, HEADING);
    rig.kill_agent();
    // The file loses what it had, so its unread lines may be lost too.
    put(&rig.file, "  a line of some later event\n");
    rig.agent.start();
    rig.settle();
    let events = rig.server.json("tail app");
    assert!(events[1]["gap"].is_object(), "{events:?}");
    assert_eq!((&events[2]["unparsed"], events[2].get("continued")), (&json!(true), None));
}
