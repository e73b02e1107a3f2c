//! From a file to the store and back.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use logweir_tests::*;

use crate::rig::*;

on_both_stores!(
    #[ignore = "needs the public logs"]
    two_agents_give_real_logs_back_byte_for_byte,
    an_import_counts_once_however_it_comes
);

fn two_agents_give_real_logs_back_byte_for_byte(store: &Store) {
    let [first, second] = ["access/apache-combined-10k.log", "access/nginx-shop.log"].map(public_log);
    let mut server = Server::serve(store);
    let agents = [("a", first), ("b", second)].map(|(name, source)| {
        let (agent, content) = (Agent::join(name, &server), fs::read(source).unwrap());
        append(agent.path("access.log"), &content);
        (agent, content)
    });
    let [first, second] = [0, 1].map(|at| agents[at].0.path("access.log"));
    server.run(&format!("logs add shop/access --path {first} {second}"));
    for _ in 0..2 {
        agents.iter().for_each(|(agent, _)| agent.wait_connected(&server));
        server.settle();
        for (agent, content) in &agents {
            let stored = server.download(&format!("shop/access --agent {}", agent.name));
            assert!(stored == *content, "{} bytes of {}", stored.len(), content.len());
        }
        assert_eq!(count(&server, "shop/access"), 11_000);
        server.start();
    }
}

fn an_import_counts_once_however_it_comes(store: &Store) {
    let (server, mut lines) = (Server::serve(store), Numbered::new("old"));
    let text = lines.take(5000);
    server.run(&format!("import old {}", put(server.path("old.log"), &text)));
    lines.assert_once(&server.download("old"));
    server.run(&format!("import old {}", put(server.path("other.gz"), gzip(&text))));
    server.feed("import old -", &text).ok();
    lines.assert_once(&server.download("old"));
    server.feed("import old -", lines.take(10)).ok();
    lines.assert_once(&server.download("old"));
}

#[test]
fn serve_collects_the_files_that_it_is_given() {
    let (server, mut lines) = (Server::new("serve", &Store::Embedded), Numbered::new("app"));
    let file = server.path("logs/access.log");
    lines.append(&file, 10);
    let mut server = server.options(file.to_str().unwrap()).started();
    server.process().wait_for_log(&server.url());
    let contact = fs::metadata(server.data.join("server.json")).unwrap();
    assert_eq!(contact.permissions().mode() & 0o777, 0o600);
    assert_eq!(server.anonymous().get("/api/v1/logs").status, 401);
    assert!(server.anonymous().get("/").text().contains("<html"));

    let tail = server.spawn("tail access -n 100 -f", &server.path("tail"));
    check_followed(&tail, &lines);
    lines.append(&file, 10);
    check_followed(&tail, &lines);
    server.kill();
    lines.append(&file, 10);
    server.start();
    check_followed(&tail, &lines);
    server.settle();
    lines.assert_once(&server.download("access"));
}

#[test]
fn serve_makes_one_log_of_a_file_and_its_rotations() {
    let (server, mut lines) = (Server::new("serve", &Store::Embedded), Numbered::new("app"));
    let names = ["access.log.2.gz", "access.log.1", "access.log"];
    let paths = names.map(|name| server.path(&format!("logs/{name}")).display().to_string());
    append(&paths[0], gzip(lines.take(100)));
    paths[1..].iter().for_each(|path| lines.append(path, 100));
    let mut server = server.options(&paths.join(" ")).started();
    for _ in 0..2 {
        wait_for_lines(&server, "access", &lines);
        server.settle();
        assert_eq!(column(&server.json("logs list"), "name"), ["access"]);
        assert_eq!(count(&server, "access"), 300);
        assert_eq!(server.json("download access").len(), 300);
        server.start();
    }
}

#[test]
fn tail_gives_the_last_lines_and_goes_on_from_a_cursor() {
    let mut rig = Rig::new();
    rig.write(2500);
    let last = rig.lines.take(3);
    append(&rig.file, &last);
    rig.settle();
    assert_eq!(rig.server.run("tail app -n 3"), last);
    let events = rig.server.json("tail app -n 1");
    assert_eq!(column(&events, "agent"), ["web1"]);
    assert_eq!(column(&events, "path"), [rig.file.as_str()]);
    let later = rig.lines.take(1500);
    append(&rig.file, &later);
    rig.settle();
    assert!(rig.server.run(&format!("tail app --after {}", column(&events, "cursor")[0])) == later);
    assert_eq!(
        rig.server.run("tail app 000000007"),
        Numbered::new("app").take(8).split_inclusive('\n').next_back().unwrap()
    );
}

#[test]
fn hourly_files_are_text_and_go_once_they_are_stored() {
    let mut rig = Rig::new();
    let text = rig.lines.take(1);
    append(&rig.file, &text);
    rig.check();
    let spool = rig.server.data.join("spool");
    let holds_text = || {
        files_below(&spool).iter().any(|file| fs::read_to_string(file).is_ok_and(|all| all.contains(&text)))
    };
    assert!(holds_text());
    rig.server.start();
    wait_until("the finished file to be deleted", || !holds_text());
    rig.write(3);
    rig.check();
}

#[test]
fn status_accounts_for_a_file() {
    let mut rig = Rig::new();
    rig.write(1000);
    rig.settle();
    let (row, size) = (rig.file_status("app.log", |_| true), fs::metadata(&rig.file).unwrap().len());
    assert_eq!(
        ["size", "sent", "stored", "lag", "gaps"].map(|key| row[key].as_u64().unwrap()),
        [size, size, size, 0, 0]
    );
    rig.server.run("status --check");
    rig.kill_agent();
    rig.server.attempt("status --check").refused(&["web1", "silent"]);
}
