//! Readers who take too much are refused, and the others go on.

use std::io::{Read, Write};
use std::net::TcpStream;

use logweir_tests::*;
use serde_json::json;

use crate::rig::*;

on_both_stores!(a_stalled_reader_locks_nobody_else_out);

/// Asks for `path`, and reads only the answer's status.
fn stall(server: &Server, token: &str, path: &str) -> (TcpStream, String) {
    let mut socket = TcpStream::connect(server.url().trim_start_matches("http://")).unwrap();
    write!(socket, "GET /api/v1/{path} HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {token}\r\n\r\n")
        .unwrap();
    let mut status = [0; 12];
    socket.read_exact(&mut status).unwrap();
    (socket, String::from_utf8_lossy(&status[9..]).into())
}

fn held_bytes(server: &Server) -> f64 {
    let metrics = server.http().get("/metrics").text();
    metrics.lines().find_map(|line| line.strip_prefix("logweir_read_memory_bytes ")).unwrap().parse().unwrap()
}

fn a_stalled_reader_locks_nobody_else_out(store: &Store) {
    let server = Server::new("serve", store).options("--read-memory 200MB").started();
    let line = format!("{}\n", "word ".repeat(400));
    server.feed("import big - --format plain --layout blocks", line.repeat(12_000)).ok();
    let mut rig = Rig::on(server).collecting("app.log", "");
    let tail = rig.server.spawn("tail app -f -n 1000", &rig.server.path("tail"));
    let greedy = rig.server.run("tokens create greedy --role read");
    for path in ["download?log=big", "tail?log=big&n=100000"] {
        let mut stalled = Vec::new();
        while stalled.last().is_none_or(|(_, status)| status == "200") && stalled.len() < 60 {
            stalled.push(stall(&rig.server, greedy.trim(), path));
        }
        assert!(path.starts_with("tail") || stalled.last().unwrap().1 == "429");
        assert!((1.0..=200e6).contains(&held_bytes(&rig.server)));
        assert_eq!(rig.server.download("big").len(), line.len() * 12_000);
        rig.write(100);
        check_followed(&tail, &rig.lines);
    }
    drop(tail);
    wait_until("the memory to come back", || held_bytes(&rig.server) == 0.0);
}

#[test]
fn a_query_that_needs_more_than_its_share_is_refused_and_names_the_limit() {
    let server = Server::new("serve", &Store::Embedded).options("--read-memory 32MB").started();
    server.feed("import wide - --format plain", format!("{} hit\n", "x".repeat(200_000)).repeat(300)).ok();
    let regexes = Vec::from_iter((0..32).map(|at| format!(r"/\w{{40}}!{at}/")));
    let position = column(&server.json("tail wide -n 150"), "position").remove(0);
    for greedy in [format!("search wide '{}'", regexes.join(" OR ")), format!("show {position} -C 1000")] {
        let outcome = server.attempt(&greedy);
        assert!(
            outcome.succeeded() || outcome.stderr.contains("--read-memory"),
            "{greedy}: {}",
            outcome.stderr
        );
    }
    let ids: String = (0..400_000).map(|id| format!("{{\"id\":\"{id:040}\",\"ms\":1}}\n")).collect();
    server.feed("import ids -", ids).ok();
    let refusal = server.http().get("/api/v1/stats?log=ids&by=id&sum=ms");
    assert!(refusal.status == 429 && refusal.text().contains("--read-memory"), "{}", refusal.status);
    assert_eq!(count(&server, "ids"), 400_000);
}

#[test]
fn a_tail_of_many_logs_has_a_short_cursor_and_misses_nothing() {
    const LOGS: usize = 300;
    let mut server = Server::serve(&Store::Embedded);
    let logs = Vec::from_iter((0..LOGS).map(|at| json!({ "name": format!("l{at}") })));
    assert_eq!(server.http().send_json("POST", "/api/v1/apply", &json!({ "logs": logs })).status, 200);
    let add = |server: &Server, round: &str| {
        let add = |at: usize| {
            let line = format!("{round} {at}\n");
            server.feed(&format!("import l{at} -"), &line).ok();
            line.trim_end().to_owned()
        };
        Vec::from_iter((0..LOGS).step_by(3).map(add))
    };
    let mut expected = add(&server, "first");
    let cursors = column(&server.json("tail * -n 1000"), "cursor");
    assert!(
        cursors.len() == expected.len() && cursors.iter().all(|cursor| cursor.len() < 200),
        "{cursors:?}"
    );
    server.start();
    expected.extend(add(&server, "second"));
    for seen in [0, 57, 99] {
        assert_eq!(
            column(&server.json(&format!("tail * --after {}", cursors[seen])), "raw"),
            expected[seen + 1..]
        );
    }

    let [full, compact] =
        ["", "?compact=true"].map(|option| server.http().get(&format!("/api/v1/overview{option}")));
    assert!(
        compact.body.len() < LOGS * 300 && full.json()["logs"][0]["minutes"].as_array().unwrap().len() == 60
    );
    let minutes = compact.json()["logs"][0]["minute_events"].as_array().unwrap().clone();
    assert_eq!(minutes.iter().map(|events| events.as_u64().unwrap()).sum::<u64>(), 2);
}
