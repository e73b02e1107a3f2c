//! Changing what is collected, while lines flow.

use logweir_tests::*;

use crate::rig::*;

on_both_stores!(a_log_is_edited_paused_removed_and_added_again);

fn a_log_is_edited_paused_removed_and_added_again(store: &Store) {
    let mut rig = Rig::on(Server::serve(store)).collecting("app.log", "");
    let wider = format!("--path '{}'", rig.agent.path("*.log"));
    for edit in [
        "--format plain",
        "--ack written",
        "--layout blocks",
        r"--pattern '^app (?P<n>\d+)'",
        "--ack stored",
        &wider,
        "--index n",
        "--retain 7d",
    ] {
        rig.write(1500);
        rig.server.run(&format!("logs set app {edit}"));
    }
    rig.check();

    rig.server.run("logs pause app");
    rig.settle();
    let before = rig.lines.clone();
    for _ in 0..2 {
        rig.write(100);
        logrotate(&rig.file, "create, compress");
    }
    rig.write(100);
    before.assert_once(rig.stored("app").as_bytes());
    rig.server.run("logs resume app");
    rig.check();

    rig.write(3000);
    rig.server.run("logs remove app --purge");
    rig.server.attempt("download app").refused(&["app"]);
    rig.add("app", "app.log", "");
    assert!(rig.stored("app") == std::fs::read_to_string(&rig.file).unwrap());
}

#[test]
fn a_path_that_is_taken_out_and_put_back_repeats_nothing() {
    let mut rig = Rig::new();
    rig.write(100);
    rig.check();
    for (out, back) in [
        (format!("--path {}", rig.agent.path("other.log")), format!("--path {}", rig.file)),
        ("--agents role=none".into(), "--unset agents".into()),
    ] {
        rig.server.run(&format!("logs set app {out}"));
        rig.settle();
        let before = rig.lines.clone();
        rig.write(100);
        before.assert_once(rig.stored("app").as_bytes());
        rig.server.run(&format!("logs set app {back}"));
        rig.check();
    }
}

#[test]
fn labels_choose_the_agents_of_a_log() {
    let server = Server::serve(&Store::Embedded);
    let (logs, invite) = (server.path("logs"), server.invite());
    append(logs.join("app.log"), "a line\n");
    let _agents = [("a", "role=web --label site=x"), ("b", "role=web --label site=y"), ("c", "role=db")].map(
        |(name, labels)| {
            let mut agent = Agent::new(name, &invite).options(&format!("--label {labels}"));
            agent.logs = logs.clone();
            agent.connected(&server)
        },
    );
    for (log, selector, expected) in [
        ("all", "", "a b c"),
        ("web", "--agents role=web", "a b"),
        ("one", "--agents role=web --agents site=y", "b"),
        ("named", "--agents name=c", "c"),
    ] {
        server.run(&format!("logs add {log} --path {}/app.log {selector}", logs.display()));
        server.settle();
        let mut agents = column(&server.json(&format!("tail {log}")), "agent");
        agents.sort();
        assert_eq!(agents.join(" "), expected);
    }
    assert_eq!(count(&server, "all @label.role=web"), 2);
}

#[test]
fn the_catalog_goes_through_version_control() {
    let [first, second] = [(); 2].map(|()| Server::serve(&Store::Embedded));
    first.run(r"logs add shop/access --path /var/log/a.log /var/log/b*.log --agents role=web --index client --retain 7d --mask 'card=\d+'");
    first.run("logs add mail --path /var/log/mail.log --format mail --max-size 1GB --from end");
    let text = first.run("logs export");
    let file = put(first.path("logs.toml"), &text);
    second.run("logs add extra --path /var/log/extra.log");
    let before = second.run("logs export");
    let plan = second.run(&format!("logs apply {file} --dry-run --prune"));
    assert!(["shop/access", "mail", "extra"].iter().all(|log| plan.contains(log)), "{plan}");
    let mistaken = put(first.path("bad.toml"), format!("{text}\n[logs.z]\npathz = []\n"));
    second.attempt(&format!("logs apply {mistaken}")).refused(&["pathz"]);
    assert_eq!(second.run("logs export"), before);
    second.run(&format!("logs apply {file}"));
    assert_eq!(second.json("logs list").len(), 3);
    second.run(&format!(
        "logs apply {} --prune",
        put(first.path("crlf.toml"), format!("\u{feff}{}", text.replace('\n', "\r\n")))
    ));
    assert_eq!(second.run("logs export"), text);
}
