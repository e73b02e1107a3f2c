//! The options for asking, as people type them.

use logweir_tests::*;
use serde_json::json;

use crate::rig::*;

on_both_stores!(fields_are_sorted_shown_and_listed);

const JOBS: &str = "2024-03-09 10:00:00,000 INFO shop.jobs: done job=mail took=900ms\n\
                    2024-03-09 10:00:01,000 INFO shop.jobs: done job==1+1 took=2s\n\
                    2024-03-09 12:00:02,000 ERROR shop.jobs: done job=@sum took=1.5s\n";

fn with_jobs(store: &Store) -> Server {
    let server = Server::serve(store);
    server.run(&format!("import jobs {} --timezone UTC", put(server.path("jobs.log"), JOBS)));
    server
}

fn fields_are_sorted_shown_and_listed(store: &Store) {
    let server = with_jobs(store);
    assert_eq!(
        server.run("search jobs --sort took --fields took,job"),
        "TOOK   JOB\n2s     -\n1.5s   @sum\n900ms  mail\n"
    );
    assert_eq!(
        server.run("search jobs --sort took --ascending --fields job --csv -n 2"),
        "job\nmail\n'@sum\n"
    );
    assert_eq!(
        server.json("search jobs -n1 --fields level,nothing")[0]["fields"],
        json!({ "level": "error", "nothing": null })
    );
    assert!(
        server
            .run("search jobs --csv")
            .starts_with("time,'@log,'@agent,'@path,raw\n2024-03-09T12:00:02Z,jobs,")
    );
    assert_eq!(
        server.run("stats jobs --min took --max took --ratio -level=info --csv"),
        "count,min_took,max_took,ratio\n3,0.9,2,0.3333333333333\n"
    );
    let fields = server.json("fields jobs");
    assert_eq!(column(&fields, "name"), ["level", "logger", "message", "took", "job"]);
    assert_eq!(
        json!([fields[3]["type"], fields[3]["share"], fields[3]["examples"]]),
        json!(["number", 1.0, ["1.5s", "2s", "900ms"]])
    );
}

#[test]
fn a_slip_gets_a_warning_and_the_same_exit_status() {
    let server = with_jobs(&Store::Embedded);
    let cases = [
        ("search jobs levle=error", "the nearest is `level`"),
        ("download jobs levle=error", "the nearest is `level`"),
        ("tail jobs level:error", "write level=error"),
        ("stats jobs --by jbo", "the nearest is `job`"),
        ("patterns jobs a && b", "a space"),
        ("contrast jobs level=error | stats", "no pipes"),
        ("search * jobs", "a log's name"),
    ];
    for (command, hint) in cases {
        let stderr = server.attempt(command).ok().stderr;
        assert!(stderr.starts_with("warning: ") && stderr.contains(hint), "{command}: {stderr}");
    }
    server.attempt("contrast jobs").refused(&["give a query"]);
    server.attempt("patterns jobs --compare 1h").refused(&["add --since"]);
    server.attempt("search jobs --sort took --after s1").refused(&["raise --limit"]);
    server.attempt("search jobs --sort took -n 100001").refused(&["the most is 100000"]);
}

#[test]
fn a_table_on_a_terminal_shows_the_times_of_its_zone() {
    let server = with_jobs(&Store::Embedded);
    let command = "stats jobs --every 1h --tz Asia/Kolkata";
    assert!(
        on_terminal(&server.cli_as(&server.token()).command(command), "")
            .text()
            .contains("2024-03-09T15:00:00+05:30")
    );
    assert!(server.run(command).contains("2024-03-09T09:30:00Z"));
}

#[test]
fn a_tail_starts_at_a_time_and_follows() {
    let rig = Rig::bare().collecting("app.log", "--format logfmt");
    let line = |minutes: i64| {
        format!("time={} age={minutes}\n", jiff::Timestamp::now() - jiff::SignedDuration::from_mins(minutes))
    };
    append(&rig.file, (0..12).rev().map(|tens| line(tens * 10 + 5)).collect::<String>().repeat(2));
    rig.settle();
    assert_eq!(rig.server.run("tail app --since 1h30m").lines().count(), 18);
    let tail = rig.server.spawn("tail app --since 10m -f", &rig.server.path("tail.txt"));
    append(&rig.file, line(0));
    wait_until("the new line", || tail.log().contains("age=0"));
    assert_eq!(tail.log().lines().count(), 3, "{}", tail.log());
}

#[test]
fn status_of_one_log_or_agent_leaves_out_the_trouble_of_others() {
    let rig = Rig::new();
    let mut other = Agent::join("db1", &rig.server);
    rig.server.run(&format!("logs set app --agents name={}", rig.agent.name));
    rig.server.run(&format!("logs add db --path {} --agents name=db1", other.path("db.log")));
    other.kill();
    wait_until("the master to miss the agent", || !rig.server.is_connected("db1"));
    for focus in ["app", "--agent web1"] {
        let shown = rig.server.run(&format!("status {focus} --check --wait"));
        assert!(shown.contains("web1") && shown.contains("app.log") && !shown.contains("db1"), "{shown}");
    }
    rig.server.attempt("status d* --check").refused(&["agent db1 has been silent"]);
    assert!(rig.server.run("status --trouble").starts_with("agent db1 has been silent"));
    rig.server.attempt("status ap").refused(&["no log \"ap\""]);
    rig.server.attempt("status --agent web9").refused(&["no agent \"web9\""]);
}
