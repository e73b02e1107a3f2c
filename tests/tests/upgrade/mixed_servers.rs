//! Web servers and masters of both versions on one HBase, as there are midway through an upgrade.

use logweir_tests::*;

use crate::site::OLD;

fn start(role: &'static str, store: &Store, binaries: &Binaries) -> Server {
    let mut server = Server::new(role, store);
    server.set_binaries(binaries);
    server.started()
}

/// Makes each kind of call that a web server has for a master.
fn use_through(web: &Server) {
    let mut agent = Agent::new("web1", &web.invite());
    agent.binaries = OLD.clone();
    let agent = agent.connected(web);
    let mut lines = Numbered::new("app");
    lines.append(agent.path("app.log"), 10);
    web.run(&format!("logs add app --path {}", agent.path("app.log")));
    web.settle();
    assert!(web.run("status --check").contains("app.log"));

    let tail = web.spawn("tail app -f -n 100", &web.path("tail"));
    let last = lines.take(1);
    append(agent.path("app.log"), &last);
    tail.wait_for_log(&last);
    lines.assert_once(tail.log().as_bytes());

    let listing = web.http().get(&format!("/api/v1/browse?agent=web1&path={}", agent.path("")));
    assert_eq!(listing.json()["entries"][0]["name"], "app.log");
    let file = serde_json::json!({ "agent": "web1", "path": agent.path("app.log") });
    assert!(web.http().send_json("POST", "/api/v1/preview", &file).text().contains(last.trim()));
    web.settle();
    web.feed("import imported -", web.download("app")).ok();
    assert!(web.run("logs reindex imported").contains("11 events"));
    lines.assert_once(&web.download("imported"));
}

#[test]
fn a_new_web_server_works_with_an_old_master() {
    let Some(store) = Store::hbase() else { return };
    let _master = start("master", &store, &OLD);
    use_through(&start("web", &store, &Binaries::current()));
}

#[test]
fn an_old_web_server_works_with_a_new_master() {
    let Some(store) = Store::hbase() else { return };
    let _master = start("master", &store, &Binaries::current());
    use_through(&start("web", &store, &OLD));
}

#[test]
fn the_new_command_line_works_with_an_old_server() {
    let old = start("serve", &Store::Embedded, &OLD);
    let new = old.using(&Binaries::current());
    new.feed("import app - --format logfmt", "level=info n=1\n").ok();
    for command in ["tail app", "search app", "download app", "stats app --by level"] {
        assert!(new.run(command).contains("info"), "{command}");
    }
    assert!(new.feed("logs apply -", "[logs.app]\nretain = '90d'").ok().text().contains("retain"));
    for command in
        ["status --check", "logs show app", "logs set app --retain 7d", "logs reindex app", "audit"]
    {
        assert!(new.run(command).contains("app"), "{command}");
    }
}

#[test]
fn blocks_get_columns_only_once_every_server_reads_them() {
    let Some(store @ Store::Hbase(address)) = &Store::hbase() else { return };
    let master = start("master", store, &Binaries::current());
    let mut web = start("web", store, &OLD);
    let gone_for_good = start("web", store, &OLD);
    let mut lines = Numbered::new("app");
    web.feed("import app - --layout blocks", lines.take(5000)).ok();
    web.run("logs reindex app");
    lines.assert_once(&web.download("app"));
    let check = || master.run(&format!("hbase check --store {address}"));
    assert!(check().contains("until these are upgraded: 2 web servers"), "{}", check());

    drop(gone_for_good);
    web.set_binaries(&Binaries::current());
    web.start();
    assert!(check().contains("until these are upgraded: 1 web server."), "{}", check());
    let blocks = || {
        let outcome = web.attempt("stats app /fox/ --explain --json").ok();
        outcome.stderr.parse::<serde_json::Value>().unwrap()["explain"]["blocks_read"].clone()
    };
    assert_eq!(blocks(), 5);

    master.run(&format!("hbase allow-columns --store {address}"));
    wait_until("the part to be converted", || blocks() == 1);
    lines.assert_once(&web.download("app"));
    assert!(!check().contains("upgraded"));
}
