//! Pods' logs: their fields, a log for each namespace, and invites that hold agents to projects.

use std::fs;

use logweir_tests::*;
use serde_json::json;

use crate::rig::*;

on_both_stores!(pods_select_and_group_without_reading_events);

const RULE: &str = "{namespace}/pods";

/// Appends to the log of a pod's container `app`.
fn write(agent: &Agent, namespace: &str, pod: &str, lines: &[&str]) {
    let folder = agent.path(&format!("pods/{namespace}_{pod}_0c1e-77/app"));
    fs::create_dir_all(&folder).unwrap();
    let line = |text| format!("2026-01-02T03:04:05.000000001Z stdout F {text}\n");
    append(format!("{folder}/0.log"), String::from_iter(lines.iter().map(line)));
}

fn add_rule(server: &Cli, agent: &Agent, options: &str) -> Outcome {
    server.attempt(&format!("logs add {RULE} --path {} {options}", agent.path("pods/{namespace}_*/*/*.log")))
}

fn groups(cli: &Cli, what: &str, by: &str) -> Vec<String> {
    let rows = cli.json(&format!("stats {what} --by {by}"));
    let mut groups = Vec::from_iter(
        column(&rows, by).iter().zip(&rows).map(|(value, row)| format!("{value} {}", row["count"])),
    );
    groups.sort();
    groups
}

fn pods_select_and_group_without_reading_events(store: &Store) {
    let rig = Rig::on(Server::serve(store));
    write(&rig.agent, "shop", "api-7d9f8b6c5d-x2v4q", &["a", "b"]);
    write(&rig.agent, "shop", "api-7d9f8b6c5d-k8m2z", &["c"]);
    write(&rig.agent, "bank", "db-0", &["d"]);
    rig.add("pods", "pods/*/*/*.log", "");
    rig.settle();
    let server = &rig.server;
    assert_eq!(groups(server, "pods", "@workload"), ["api 3", "db 1"]);
    assert_eq!(
        groups(server, "pods '@namespace=shop -b'", "@pod"),
        ["api-7d9f8b6c5d-k8m2z 1", "api-7d9f8b6c5d-x2v4q 1"]
    );
    assert!(server.run("tail pods '@container=app @pod=db-*'").ends_with("F d\n"));
    assert!(server.attempt("search pods @workload=apy").ok().stderr.contains("the nearest is `api`"));
    let reading = |query: &str| {
        let end = server.http().get(&format!("/api/v1/stats?log=pods&{query}")).text();
        serde_json::from_str::<serde_json::Value>(end.lines().last().unwrap()).unwrap()["end"]["explain"]["runs_read"].clone()
    };
    assert_eq!(
        [reading("q=@namespace=shop&by=@workload"), reading("q=a&by=@workload")],
        [json!(0), json!(1)]
    );

    // An event's own field wins.
    write(&rig.agent, "bank", "db-0", &[r#"{"@workload": "mine"}"#]);
    rig.settle();
    assert_eq!(groups(server, "pods", "@workload"), ["api 3", "db 1", "mine 1"]);
    assert_eq!((count(server, "pods @workload=mine"), count(server, "pods @namespace=bank")), (1, 2));
}

#[test]
fn a_rule_gives_each_namespace_a_project_also_those_made_later() {
    let mut rig = Rig::bare();
    write(&rig.agent, "shop", "api-0", &["before the rule"]);
    write(&rig.agent, "kube-system", "dns-0", &["left out"]);
    add_rule(&rig.server, &rig.agent, "--from end --exclude kube-system_*").ok();
    rig.settle();
    write(&rig.agent, "shop", "api-0", &["after the rule"]);
    write(&rig.agent, "bank", "db-0", &["first of a new namespace"]);
    wait_until("the new namespace, unprompted", || {
        rig.server.attempt("download bank/pods").text().contains("first")
    });
    rig.kill_agent();
    write(&rig.agent, "shop-eu", "api-0", &["while the agent was down"]);
    rig.agent.start();
    rig.settle();
    let server = &rig.server;
    assert_eq!(groups(server, RULE, "@log"), ["bank/pods 1", "shop-eu/pods 1", "shop/pods 1"]);
    let team = server.cli_as(&server.run("tokens create team --role admin --project shop"));
    assert_eq!(groups(&team, "*", "@namespace"), ["shop 1"]);
    assert_eq!(column(&team.json("logs list"), "name"), ["shop/pods"]);
    add_rule(&team, &rig.agent, "").refused(&["would make logs elsewhere"]);

    // A log keeps what is set on it alone, and export and apply leave all as it is.
    server.run("logs set bank/pods --mask secret --max-size 1GB");
    server.run(&format!("logs set {RULE} --retain 90d --mask key --max-size 2GB"));
    let bank = &server.json("logs show bank/pods")[0];
    assert_eq!(json!([bank["rule"], bank["retain"], bank["mask"]]), json!([RULE, "90d", ["secret", "key"]]));
    assert_eq!(bank["max_size"], "1GB");
    let exported = server.run("logs export");
    assert!(
        exported.contains(RULE) && exported.contains("bank/pods") && !exported.contains("shop/pods"),
        "{exported}"
    );
    assert_eq!(server.feed("logs apply - --prune --json", &exported).ok().text(), "");
    server.feed("logs apply -", exported.replace("90d", "60d")).ok();
    assert_eq!(column(&server.json("logs list"), "retain"), ["60d"; 4]);

    server.run("logs add hr/pods --path /elsewhere");
    write(&rig.agent, "hr", "a-0", &["a"]);
    server
        .attempt("status --wait --check")
        .refused(&["does not collect the files of \"hr\"", "exists, with other paths"]);
    server.run(&format!("logs remove {RULE}"));
    server.settle();
    assert_eq!(column(&server.json("logs list"), "name"), ["hr/pods"]);
    assert_eq!(count(server, "bank/pods"), 1);
}

#[test]
fn pod_logs_may_be_links_into_dockers_folder() {
    let mut rig = Rig::bare();
    let docker = tempfile::tempdir().unwrap();
    let real = put(
        docker.path().join("9f-json.log"),
        "{\"log\":\"hello\\n\",\"stream\":\"stdout\",\"time\":\"2026-01-02T03:04:05.000000001Z\"}\n",
    );
    fs::create_dir_all(rig.agent.path("pods/shop_api-0_0c1e/app")).unwrap();
    std::os::unix::fs::symlink(real, rig.agent.path("pods/shop_api-0_0c1e/app/0.log")).unwrap();
    add_rule(&rig.server, &rig.agent, "").ok();
    rig.server.attempt("status --wait --check").refused(&["unreadable", "--allow"]);
    rig.agent.options = format!("--allow {}", docker.path().display());
    rig.restart_agent();
    rig.settle();
    assert_eq!(groups(&rig.server, "shop/pods message=hello", "@pod"), ["api-0 1"]);
}

#[test]
fn an_invite_holds_its_agents_to_projects_and_labels() {
    let server = Server::serve(&Store::Embedded);
    let invite = server.run("agents invite --project shop --label role=web");
    let mut agent = Agent::new("web1", invite.trim()).options("--label role=db team=bank").connected(&server);
    append(agent.path("a.log"), "line\n");
    write(&agent, "shop", "api-0", &["a"]);
    write(&agent, "bank", "db-0", &["b"]);
    add_rule(&server, &agent, "").ok();
    let add = |log: &str, options: &str| {
        server.attempt(&format!("logs add {log} --path {} {options}", agent.path("a.log")))
    };
    add("shop/web", "--agents role=web").ok();
    add("shop/db", "--agents role=db").ok();
    add("shop/claimed", "--agents team=bank").ok();
    assert!(add("bank/all", "").ok().stderr.contains("limited to other projects"));
    // Losing its state does not free it.
    for _ in 0..2 {
        server.settle();
        assert_eq!(groups(&server, "*", "@log"), ["shop/pods 1", "shop/web 1"]);
        let listed = &server.json("agents list")[0];
        assert_eq!((&listed["labels"], &listed["projects"]), (&json!({ "role": "web" }), &json!(["shop"])));
        assert!(listed["warnings"].to_string().contains("its own --label is ignored"));
        agent.kill();
        wait_until("the master to miss the agent", || !server.is_connected("web1"));
        fs::remove_dir_all(&agent.state).unwrap();
        agent = agent.connected(&server);
    }
    server.attempt("logs show bank/pods").refused(&["there is no log"]);
}
