//! Mistakes are refused with a cause, and change nothing.

use std::fs;
use std::net::TcpListener;

use logweir_tests::*;

use crate::rig::*;

on_both_stores!(bad_settings_leave_the_catalog_as_it_was);

fn bad_settings_leave_the_catalog_as_it_was(store: &Store) {
    let server = Server::serve(store);
    server.run("logs add good --path /var/log/good.log");
    let before = server.run("logs export");
    for (options, phrase) in [
        ("--pattern (?P<a>", "unclosed group"),
        ("--multiline-start [", "unclosed character class"),
        ("--mask x*", "empty text"),
        ("--path /var/log/[a", "/var/log/[a"),
        ("--path relative.log", "relative.log"),
        ("--exclude /var/{a", "/var/{a"),
        ("--format acess", "access"),
        ("--encoding klingon", "klingon"),
        ("--timezone Mars/Olympus", "Mars/Olympus"),
        ("--retain soon", "soon"),
        ("--max-size big", "big"),
        ("--ack never", "synced"),
    ] {
        server.attempt(&format!("logs add new --path /var/log/new.log {options}")).refused(&[phrase]);
        server.attempt(&format!("logs set good {options}")).refused(&[phrase]);
    }
    server.attempt("logs add good --path /var/log/other.log").refused(&["good"]);
    server.attempt("logs add ../up --path /var/log/other.log").refused(&[".."]);
    server.attempt("tail absent").refused(&["absent"]);
    server.attempt("import new /no/such/file").refused(&["/no/such/file"]);
    server.attempt("tail good --after nonsense").refused(&["cursor"]);
    assert_eq!(server.run("logs export"), before);
}

#[track_caller]
fn check_refused(server: Server, phrases: &[&str]) {
    Outcome::of(&mut server.command(), b"").refused(phrases);
    assert!(!server.data.exists(), "it left {:?}", files_below(&server.data));
}

#[test]
fn a_server_that_cannot_start_says_why_and_writes_nothing() {
    let new = || Server::new("serve", &Store::Embedded);
    check_refused(new().options("--advertise nowhere"), &["nowhere", "HOST:PORT"]);
    check_refused(new().options("--max-disk lots"), &["lots"]);
    check_refused(new().options(&format!("--store mysql://{}", free_address())), &["hbase://"]);
    let server = new();
    let glob = server.path("[a");
    check_refused(server.options(glob.to_str().unwrap()), &["[a"]);
    check_refused(new().options("--config /no/such.toml"), &["/no/such.toml"]);
    check_refused(Server::new("master", &Store::Embedded), &["--store"]);
    check_refused(Server::new("web", &Store::Embedded), &["--store"]);

    let server = new();
    let config = put(server.path("config.toml"), "max_dsk = \"1GB\"\n");
    check_refused(server.options(&format!("--config {config}")), &["max_dsk", "max_disk"]);

    let mut server = new();
    server.http_address = "no address".into();
    check_refused(server, &["no address"]);

    for option in ["--http", "--grpc"] {
        let server = new();
        let address = if option == "--http" { &server.http_address } else { &server.grpc_address }.clone();
        let _holder = TcpListener::bind(&address).unwrap();
        check_refused(server, &[&address, "in use", option]);
    }

    let gateway = free_address();
    check_refused(Server::new("serve", &Store::Hbase(format!("hbase://{gateway}"))), &[&gateway, "gateway"]);
}

#[test]
fn a_data_folder_has_one_server() {
    let first = Server::serve(&Store::Embedded);
    let contact = fs::read(first.data.join("server.json")).unwrap();
    let second = Server::new("serve", &Store::Embedded).data(&first.data);
    Outcome::of(&mut second.command(), b"").refused(&[first.data.to_str().unwrap(), "--data"]);
    assert_eq!(fs::read(first.data.join("server.json")).unwrap(), contact);
    first.run("status");
}

#[test]
fn a_data_folder_of_a_newer_version_is_left_alone() {
    let mut server = Server::serve(&Store::Embedded);
    server.feed("import app -", "a line\n").ok();
    server.stop();
    let path = server.data.join("logweir.json");
    let mut identity: serde_json::Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    identity["version"] = 999.into();
    put(&path, identity.to_string());
    let contents = || {
        files_below(&server.data).into_iter().map(|file| (fs::read(&file).unwrap(), file)).collect::<Vec<_>>()
    };
    let before = contents();
    Outcome::of(&mut server.command(), b"").refused(&["999", "upgrade"]);
    assert!(contents() == before);
}

#[test]
fn an_agent_that_cannot_start_says_why_and_writes_nothing() {
    let server = Server::serve(&Store::Embedded);
    let invite = server.invite();
    let config = put(server.path("agent.toml"), "alow = [\"/var/log\"]\n");
    for (invite, options, phrase) in [
        ("nonsense", "", "logweir agents invite"),
        (&invite[..invite.len() - 1], "", "cut short"),
        (&invite, "--label role", "KEY=VALUE"),
        (&invite, "--max-rate fast", "fast"),
        (&invite, &format!("--config {config}"), "alow"),
    ] {
        let agent = Agent::new("web1", invite).options(options);
        Outcome::of(&mut agent.command(), b"").refused(&[phrase]);
        assert!(!agent.state.exists(), "{options}");
    }
    assert_eq!(server.run("agents list --json"), "");
}

#[test]
fn a_client_without_a_server_says_how_to_find_one() {
    let mut server = Server::new("serve", &Store::Embedded);
    server.attempt("logs list").refused(&["logweir serve"]);
    server.start();
    server.cli_as("wrong").attempt("logs list").refused(&["token"]);
    server.kill();
    server.attempt("logs list").refused(&[&server.http_address]);
}
