//! An empty answer and a quiet tail say so when lines cannot arrive.

use logweir_tests::*;

use crate::rig::*;

const EMPTY: [&str; 6] = [
    "search app xylophone",
    "stats app xylophone",
    "stats app xylophone --every 1h --since 3h --fill",
    "patterns app xylophone",
    "tail app xylophone",
    "search '*' xylophone",
];

fn collecting_ten_lines() -> Rig {
    let mut rig = Rig::new();
    rig.write(10);
    rig.check();
    rig
}

#[track_caller]
fn warnings(rig: &Rig, line: &str) -> String {
    rig.server.attempt(line).ok().stderr
}

#[test]
fn an_empty_answer_names_an_agent_that_is_offline_and_a_pause() {
    let mut rig = collecting_ten_lines();
    EMPTY.iter().for_each(|line| assert_eq!(warnings(&rig, line), "", "{line}"));

    rig.kill_agent();
    for line in EMPTY {
        assert_eq!(
            warnings(&rig, line),
            "warning: nothing matches, but log app may lack lines: agent web1 is offline\n",
            "{line}"
        );
    }
    for line in ["search app", "stats app", "patterns app", "tail app", "tail app -n 0"] {
        assert_eq!(warnings(&rig, line), "", "{line}");
    }

    rig.agent.start();
    rig.settle();
    assert_eq!(warnings(&rig, EMPTY[0]), "");
    rig.server.run("logs pause app");
    assert!(warnings(&rig, EMPTY[0]).contains("it is paused"));
}

#[test]
fn an_empty_answer_names_a_file_that_is_not_read_and_no_longer_than_that_holds() {
    let mut rig = Rig::new();
    rig.server.run(&format!("logs add outside --path {}", put(rig.server.path("outside.log"), "a line\n")));
    wait_until("the cause", || warnings(&rig, "search outside").contains("--allow"));
    wait_until("the cause", || warnings(&rig, EMPTY[0]).contains("app.log on web1 is missing"));
    rig.write(10);
    rig.check();
    assert_eq!(warnings(&rig, EMPTY[0]), "");

    rig.server.run("logs pause app");
    let names_both = |said: String| said.contains("it is paused") && said.contains("--allow");
    wait_until("both causes", || names_both(warnings(&rig, "search '*' xylophone")));
}

#[test]
fn of_many_logs_only_a_few_are_named_and_imports_need_no_agent() {
    let rig = Rig::bare();
    rig.server.run(&format!("import old {}", put(rig.server.path("old.log"), "a line\n")));
    assert_eq!(warnings(&rig, "search '*' xylophone"), "");
    (0..5).for_each(|number| rig.add(&format!("app{number}"), "app.log", "--agents role=none"));
    let said = warnings(&rig, "search '*' xylophone");
    assert_eq!(said.matches("no agent has the labels").count(), 3, "{said}");
    assert!(said.contains("2 more logs may lack lines"), "{said}");
}

#[test]
fn a_tail_says_when_its_agent_goes_and_comes() {
    let mut rig = collecting_ten_lines();
    let tail = rig.server.spawn("tail app -f", &rig.server.path("tail"));
    check_followed(&tail, &rig.lines);
    rig.kill_agent();
    tail.wait_for_log("warning: no new lines can arrive in app: agent web1 is offline\n");
    rig.write(10);
    rig.agent.start();
    tail.wait_for_log("lines can arrive in app again\n");
    check_followed(&tail, &rig.lines);
}
