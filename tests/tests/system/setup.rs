//! Installations that could go wrong without a word.

use logweir_tests::*;

use crate::rig::*;

#[test]
fn no_link_keeps_the_owners_token_out_of_the_output() {
    let new = || Server::new("serve", &Store::Embedded);
    for server in [new().options("--no-link").started(), new().env("LOGWEIR_NO_LINK", "true").started()] {
        server.process().wait_for_log("server.json");
        assert!(!server.process().log().contains(&server.token()));
    }
    let server = new().started();
    server.process().wait_for_log(&server.token());
    for file in ["systemd/logweir.service", "Dockerfile"] {
        assert!(std::fs::read_to_string(checkout().join("deploy").join(file)).unwrap().contains("--no-link"));
    }
}

#[test]
fn a_replaced_token_ends_with_its_sessions_and_stays_replaced() {
    let mut server = Server::serve(&Store::Embedded);
    let old = server.token();
    let sign_in =
        server.anonymous().send_json("POST", "/api/v1/session", &serde_json::json!({ "token": old }));
    let session = sign_in.json()["token"].as_str().unwrap().to_owned();
    server.attempt("tokens revoke owner").refused(&["tokens replace owner"]);
    let new = server.run("tokens replace owner").trim().to_owned();
    for _ in 0..2 {
        assert_eq!(server.token(), new);
        server.run("logs list");
        [&old, &session]
            .iter()
            .for_each(|gone| drop(server.cli_as(gone).attempt("logs list").refused(&["revoked"])));
        server.start();
    }

    let first = server.run("tokens create ci --role admin");
    let second = server.run("tokens replace ci");
    server.cli_as(first.trim()).attempt("logs list").refused(&["revoked"]);
    let answer = server.cli_as(second.trim()).run("tokens replace owner");
    assert!(server.token() != new && !answer.contains(&server.token()), "{answer}");
    server.attempt("tokens replace nobody").refused(&["no token"]);
}

#[test]
fn a_joined_agent_starts_with_an_empty_invite_file() {
    let mut rig = Rig::new();
    rig.kill_agent();
    let empty = put(rig.server.path("invite"), "");
    let mut command = binary("logweir-agent");
    command.arg("--state").arg(&rig.agent.state).args([
        "--join-file",
        &empty,
        "--allow",
        &rig.agent.path(""),
    ]);
    rig.agent.start_as(command);
    rig.write(10);
    rig.check();

    let mut stranger = binary("logweir-agent");
    stranger.arg("--state").arg(rig.server.path("state")).args(["--join-file", &empty]);
    Outcome::of(&mut stranger, b"").refused(&[&empty, "agents invite"]);
    put(&empty, "garbage");
    Outcome::of(&mut stranger, b"").refused(&[&empty, "not an invite"]);
}

#[test]
fn a_log_without_an_agent_is_trouble_until_one_matches() {
    let rig = Rig::bare();
    let added = rig.server.attempt("logs add db --path /var/log/db.log --agents role=db").ok();
    assert!(added.stderr.contains("warning") && added.stderr.contains("role=db"), "{}", added.stderr);
    rig.server.attempt("status --check").refused(&["log db", "role=db"]);
    let dry_run = rig.server.attempt("logs set db --agents role=typo --dry-run").ok();
    assert!(dry_run.stderr.contains("no agent has the labels role=typo"), "{}", dry_run.stderr);
    rig.server.run("logs pause db");
    rig.server.run("status --check");
    assert!(rig.server.attempt("logs resume db").ok().stderr.contains("role=db"));
    let agent = Agent::new("db1", &rig.server.invite()).options("--label role=db").connected(&rig.server);
    append(agent.path("db.log"), "line\n");
    assert_eq!(rig.server.attempt(&format!("logs set db --path {}", agent.path("db.log"))).ok().stderr, "");
    rig.server.run("status --check");
}

#[test]
fn a_path_that_matches_nothing_gets_a_warning_and_is_no_trouble() {
    let rig = Rig::bare();
    let (typo, right) = (rig.agent.path("acess*.log"), rig.agent.path("app.log"));
    append(&right, "line\n");
    let added = rig.server.attempt(&format!("logs add app --path {typo} --path {right}")).ok();
    for told in [added.stderr, rig.server.attempt("status --check").ok().stderr] {
        assert!(told.contains(&format!("warning: log app: no file matches {typo}")), "{told}");
        assert!(!told.contains(&right), "{told}");
    }
    append(rig.agent.path("acess.log"), "other\n");
    rig.settle();
    assert_eq!(rig.server.attempt("status --check").ok().stderr, "");
}

#[test]
fn a_path_that_is_a_folder_gets_a_warning() {
    let rig = Rig::bare();
    append(rig.agent.path("nginx/access.log"), "line\n");
    let added = rig.server.attempt(&format!("logs add app --path {}", rig.agent.path("nginx"))).ok();
    assert!(added.stderr.contains("nginx/*"), "{}", added.stderr);
    assert_eq!(rig.server.attempt(&format!("logs set app --path {}", rig.agent.path("*"))).ok().stderr, "");
}

#[test]
fn an_agent_that_does_not_answer_is_trouble() {
    let rig = Rig::new();
    rig.agent.process().frozen(|| {
        rig.server.attempt("status --check").refused(&["agent web1 is connected but does not answer"]);
    });
    wait_until("the agent to answer", || rig.server.attempt("status --check").succeeded());
    assert!(rig.server.http().get("/metrics").text().contains("logweir_agent_answers{agent=\"web1\"} 1"));
}

#[test]
fn a_zone_that_could_mean_two_things_is_refused_and_an_unknown_one_is_named() {
    let server = Server::serve(&Store::Embedded);
    server.feed("import app -", "line\n").ok();
    for command in ["logs set app --timezone UTC+3", "search app --since 2026-01-01 --tz gmt-05:00"] {
        server.attempt(command).refused(&["ambiguous", "+03:00"]);
    }
    server.run("search app --since 2026-01-01 --tz GMT+0");
    let mistyped = Cli::new(&server.data).env("TZ", "US/Estern").attempt("stats app --every 1h").ok();
    assert!(mistyped.stderr.contains("US/Estern"), "{}", mistyped.stderr);
}

#[test]
fn a_url_is_not_taken_for_a_folder() {
    let server = Server::new("serve", &Store::Embedded).options("--archive-folder s3://b/x");
    Outcome::of(server.command().current_dir(server.path("")), b"").refused(&["s3://b/x", "mount"]);
    assert!(!server.path("s3:").exists() && !server.data.exists());
    Server::serve(&Store::Embedded).attempt("backup s3:/b/x").refused(&["s3:/b/x", "mount"]);
}

#[test]
fn old_zone_names_work_on_a_host_without_a_zone_database() {
    let empty = tempfile::tempdir().unwrap();
    let zones = empty.path().to_str().unwrap();
    let server = Server::new("serve", &Store::Embedded).env("TZDIR", zones).started();
    let agent =
        Agent::new("web1", &server.invite()).env("TZDIR", zones).env("TZ", "US/Eastern").connected(&server);
    let rig = Rig::of(agent, server).collecting("app.log", "--format python");
    append(&rig.file, "2026-01-15 12:00:00,000 INFO app: noon in New York\n");
    rig.settle();
    let found = rig
        .server
        .http()
        .get("/api/v1/search?log=app&tz=Asia/Calcutta&since=2026-01-15T22:30&until=2026-01-15T22:31");
    assert!(found.text().contains("2026-01-15T17:00:00"), "{}", found.text());
}
