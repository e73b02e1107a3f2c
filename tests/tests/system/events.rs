//! Events of several lines.

use logweir_tests::*;
use serde_json::json;

use crate::rig::*;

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
    let traces: Vec<String> = (0..600).map(|at| trace(at % 60, 100 + at as usize % 7)).collect();
    for (at, batch) in traces.chunks(200).enumerate() {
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
