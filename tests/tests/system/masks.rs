//! Secrets that `--mask` hides.

use logweir_tests::*;

use crate::rig::*;

const SECRET: &str = "4111222233334444";
const MASK: &str = r"--mask '4111\d{12}'";

on_both_stores!(a_later_mask_hides_stored_text_on_every_path, a_mask_runs_once_on_each_line);

fn a_mask_runs_once_on_each_line(store: &Store) {
    const FIRST_FIELD: &str = "--mask '^[^,]+,'";
    let mut rig =
        Rig::on(Server::serve(store)).collecting("app.log", &format!("--format plain {FIRST_FIELD}"));
    rig.add("later", "app.log", "--format plain");
    append(&rig.file, "alice,paid,42,EUR,ok\n");
    rig.settle();
    rig.server.run(&format!("logs set later {FIRST_FIELD}"));
    assert!(rig.server.attempt("logs set later --unset mask").ok().stderr.contains("in the clear"));
    rig.server.run(&format!("logs set later {FIRST_FIELD}"));
    rig.server.feed(&format!("import imported - {FIRST_FIELD} {FIRST_FIELD}"), "alice,paid,42,EUR,ok\n").ok();
    let check = |server: &Server, log: &str| {
        for command in ["download", "tail", "search"] {
            assert_eq!(server.run(&format!("{command} {log}")), "***paid,42,EUR,ok\n", "{command} {log}");
        }
    };
    for log in ["app", "later", "imported"] {
        let archive = rig.server.path("a.zst").display().to_string();
        for round in 0..2 {
            check(&rig.server, log);
            rig.server.run(&format!("archive {log} -o {archive}"));
            rig.server.run(&format!("restore {archive} --as {log}{round}"));
            check(&rig.server, &format!("{log}{round}"));
            rig.server.run(&format!("logs reindex {log}"));
            rig.server.start();
        }
        rig.server.run(&format!("logs set {log} --unset mask"));
        rig.server.run(&format!("logs reindex {log}"));
        rig.server.run(&format!("logs set {log} {FIRST_FIELD}"));
        check(&rig.server, log);
    }
}

fn a_later_mask_hides_stored_text_on_every_path(store: &Store) {
    let mut rig =
        Rig::on(Server::serve(store)).collecting("app.log", "--format mail --key from --index from");
    let line = format!(
        "May  1 10:00:00 mx postfix/qmgr[1]: 4A1B2C3D4E: from=<{SECRET}@example.com>, size=1, nrcpt=1 (queue active)\n"
    );
    // Some lines are in a finished part with its index, and some in an open one.
    for restart in [true, false] {
        append(&rig.file, line.repeat(1200));
        rig.settle();
        if restart {
            rig.server.start();
        }
    }
    let position = column(&rig.server.json("tail app -n 1"), "position").remove(0);
    let readings = || {
        let commands = [
            "tail app",
            "tail app --json",
            "search app -C 1",
            "search app --json",
            "download app",
            &format!("show {position}"),
            "stats app --by from",
            "stats app --by @key",
            "mail app --events",
            "mail app --json",
        ];
        let mut readings: Vec<_> =
            commands.iter().map(|command| (command.to_string(), rig.server.run(command))).collect();
        let archive = zstd::decode_all(&*rig.server.attempt("archive app -o -").ok().stdout).unwrap();
        readings.push(("archive".into(), String::from_utf8(archive).unwrap()));
        readings
    };
    let probes = [
        SECRET,
        "41112*",
        r"/4111\d/",
        &format!("from={SECRET}@example.com"),
        "from~^41112",
        &format!("@key={SECRET}@example.com"),
    ];
    readings().iter().for_each(|(command, text)| assert!(text.contains(SECRET), "{command}: {text:.300}"));
    probes.iter().for_each(|probe| assert_eq!(count(&rig.server, &format!("app {probe}")), 2400, "{probe}"));

    rig.server.run(&format!("logs set app {MASK}"));
    for (command, text) in readings() {
        assert!(!text.contains(SECRET) && text.contains("***"), "{command}: {text:.300}");
    }
    assert!(!rig.server.http().get("/api/v1/fields?log=app").text().contains(SECRET));
    for probe in probes {
        assert_eq!(count(&rig.server, &format!("app {probe}")), 0, "{probe}");
        assert_eq!(count(&rig.server, &format!("app -{probe}")), 2400, "not {probe}");
        assert_eq!(rig.server.run(&format!("tail app {probe}")), "", "{probe}");
    }
    assert_eq!(rig.server.run(&format!("mail app --from {SECRET}@example.com --json")), "");
}

#[test]
fn a_masked_secret_never_reaches_the_servers_disk() {
    let mut rig = Rig::bare().collecting("app.log", MASK);
    let line = format!("paid with {SECRET} today\n");
    for _ in 0..2 {
        append(&rig.file, &line);
        rig.settle();
        rig.restart_agent();
    }
    rig.server.feed("import app -", &line).ok();
    for file in files_below(&rig.server.data) {
        assert!(
            !String::from_utf8_lossy(&std::fs::read(&file).unwrap_or_default()).contains(SECRET),
            "{file:?}"
        );
    }
    let request = serde_json::json!({"agent": "web1", "path": rig.file});
    rig.agent.wait_connected(&rig.server);
    let preview = rig.server.http().send_json("POST", "/api/v1/preview", &request).text();
    assert!(preview.contains("paid with ***"), "{preview}");
    rig.server.run("logs set app --unset mask");
    assert_eq!(rig.stored("app"), "paid with *** today\n".repeat(3));
}
