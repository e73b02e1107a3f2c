//! A flood must not stop a quiet file or a quiet log.

use logweir_tests::*;

use crate::rig::*;

#[test]
fn a_quiet_file_passes_a_flood_on_a_slow_link() {
    let server = Server::serve(&Store::Embedded);
    let agent = Agent::new("web1", &server.invite()).options("--max-rate 200KB").connected(&server);
    let mut rig = Rig::of(agent, server).collecting("*.log", "");
    rig.add("other", "other.txt", "");
    // At this rate the flood outlasts the test's patience.
    Numbered::new("flood").append(rig.agent.path("flood.log"), 600_000);
    rig.file_status("flood.log", |row| row["sent"] != 0);
    for (log, file) in [("app", "app.log"), ("other", "other.txt")] {
        let line = rig.lines.take(1);
        append(rig.agent.path(file), &line);
        wait_until("the quiet line", || {
            rig.server.run(&format!("download {log} --path {}", rig.agent.path(file))) == line
        });
    }
    rig.file_status("flood.log", |row| row["lag"].as_u64() > row["sent"].as_u64());
}

#[test]
fn a_reader_that_takes_nothing_stalls_no_collection() {
    let mut rig = Rig::new();
    rig.write(1);
    rig.check();
    let tail = rig.server.spawn("tail app -f", &rig.server.path("tail"));
    check_followed(&tail, &rig.lines);
    tail.frozen(|| {
        rig.write(60_000);
        rig.check();
    });
    check_followed(&tail, &rig.lines);
}
