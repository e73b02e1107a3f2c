//! `/metrics` over a server's life.

use logweir_tests::*;

use crate::rig::*;

on_both_stores!(counters_do_not_fall_when_lines_expire_or_the_server_restarts);

fn counters(server: &Server) -> Vec<String> {
    let is_counter = |line: &&str| line.contains("_total{log=\"app\"}");
    server.http().get("/metrics").text().lines().filter(is_counter).map(String::from).collect()
}

fn counters_do_not_fall_when_lines_expire_or_the_server_restarts(store: &Store) {
    let mut rig = Rig::on(Server::serve(store)).collecting("app.log", "");
    rig.write(100);
    rig.check();
    rig.kill_agent();
    std::fs::remove_file(&rig.file).unwrap();
    rig.write(50);
    rig.agent.start();
    rig.settle();
    let before = counters(&rig.server);
    assert!(before.contains(&"logweir_gaps_total{log=\"app\"} 1".into()), "{before:?}");
    rig.server.run("logs set app --mask quick");
    rig.server.run("logs reindex app");
    rig.server.start();
    assert_eq!(counters(&rig.server), before);
    rig.server.run("logs set app --max-size 1");
    wait_until("the lines to go", || log_status(&rig.server, "app")["events"] == 0);
    assert_eq!(counters(&rig.server), before);
    rig.server.start();
    assert_eq!(counters(&rig.server), before);
}

#[test]
fn a_deleted_file_loses_its_series() {
    let rig = Rig::bare().collecting("*.log", "");
    let has_series = |name| rig.server.http().get("/metrics").text().contains(&rig.agent.path(name));
    ["old.log", "new.log"].iter().for_each(|name| append(rig.agent.path(name), format!("{name}\n")));
    rig.settle();
    assert!(has_series("old.log"));
    std::fs::remove_file(rig.agent.path("old.log")).unwrap();
    wait_until("the series to go", || !has_series("old.log"));
    assert!(has_series("new.log"));
}
