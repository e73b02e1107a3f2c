//! Changes that delete stored lines say how much, and on a terminal ask first.

use logweir_tests::*;

use crate::rig::*;

on_both_stores!(a_change_that_deletes_says_how_much_and_asks_on_a_terminal);

fn a_change_that_deletes_says_how_much_and_asks_on_a_terminal(store: &Store) {
    let server = Server::serve(store);
    server.feed("import app - --format plain", noise(3000)).ok();
    let file = put(server.path("logs.toml"), "[logs.app]\nformat = 'plain'\nretain = '1s'\n");
    let apply = format!("logs apply {file}");
    for change in
        ["logs set app --retain 1s", "logs set app --max-size 500", "logs remove app --purge", &apply]
    {
        let foreseen = server.attempt(&format!("{change} --dry-run")).ok();
        assert!(
            foreseen.stderr.contains("would delete 3000 events (600.0 kB)"),
            "{change}: {}",
            foreseen.stderr
        );
        let declined = on_terminal(&Cli::command(&server, change), "n\n");
        assert!(
            !declined.succeeded() && declined.text().contains("3000 events"),
            "{change}: {}",
            declined.text()
        );
    }
    assert!(server.run(&format!("{apply} --dry-run")).contains("retain: 30d -> 1s"));
    assert_eq!(server.json(&format!("{apply} --dry-run"))[0]["values"]["retain"]["old"], "30d");
    assert_eq!((count(&server, "app"), &server.json("logs show app")[0]["retain"]), (3000, &"30d".into()));

    let harmless = on_terminal(&Cli::command(&server, "logs set app --retain 7d --max-size 1GB"), "").ok();
    assert!(!harmless.text().contains("delete"), "{}", harmless.text());
    server.run("logs set app --mask abc");
    assert!(on_terminal(&Cli::command(&server, "logs reindex app"), "\n").text().contains("for good"));
    on_terminal(&Cli::command(&server, "logs remove app --purge"), "y\n").ok();
    server.attempt("download app").refused(&["no log"]);

    // A script is told, and not asked.
    server.feed("import other -", "one\ntwo\n").ok();
    assert!(server.attempt("logs remove other --purge").ok().stderr.contains("deletes 2 events"));
}

#[test]
fn a_lower_max_disk_says_how_much_it_deletes_and_asks_on_a_terminal() {
    let mut server = Server::serve(&Store::Embedded);
    server.feed("import app - --format plain", noise(50_000)).ok();
    server.stop();
    let mut server = server.options("--max-disk 6MB");
    let declined = on_terminal(&server.command(), "no\n");
    assert!(!declined.succeeded() && declined.text().contains("events"), "{}", declined.text());
    server.start();
    assert!(server.process().log().contains("--max-disk deletes"));
    wait_until("the lines to go", || count(&server, "app") < 50_000);
}
