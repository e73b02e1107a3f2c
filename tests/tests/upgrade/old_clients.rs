//! The old agent and the old command line against this version's server.

use logweir_tests::*;

use crate::answers::Answers;
use crate::samples::{self, EVENTS, SAMPLES};
use crate::site::{Backend, OLD, Site};
use crate::source::{Source, check_all};

on_every_backend!(the_old_agent_goes_on_with_the_new_server, the_old_command_line_reads_from_the_new_server);

fn the_old_agent_goes_on_with_the_new_server(backend: &Backend) {
    let mut site = Site::old(backend);
    let mut sources =
        vec![Source::new(&site, "renamed", "create, compress"), Source::new(&site, "copied", "copytruncate")];
    for source in &mut sources {
        source.write();
        source.add_log(&site, "app.log", "");
    }
    check_all(&site, &sources);

    // The agent runs all the while.
    site.upgrade_server();
    let mut added = Source::new(&site, "added", "create");
    added.write();
    added.add_log(&site, "app.log", "");
    sources.push(added);
    check_all(&site, &sources);
    site.unwatched(|| write_around_a_rotation(&mut sources));
    check_all(&site, &sources);

    site.stop_agent();
    write_around_a_rotation(&mut sources[..2]);
    sources[2].write_and_lose();
    sources[2].write();
    site.agent.start();
    check_all(&site, &sources);

    site.stop_agent();
    write_around_a_rotation(&mut sources);
    site.upgrade_agent();
    check_all(&site, &sources);
}

fn write_around_a_rotation(sources: &mut [Source]) {
    for source in sources {
        source.write();
        source.rotate();
        source.write();
    }
}

/// The new server stores all these events itself, from the old agent.
fn the_old_command_line_reads_from_the_new_server(backend: &Backend) {
    let mut site = Site::old(backend);
    site.upgrade_server();
    samples::collect(&mut site);
    let old = site.server.using(&OLD);
    Answers::about_samples(&old).check(&site.server);
    for sample in &SAMPLES {
        sample.check_download(&old, EVENTS);
    }
}

#[test]
fn the_old_command_line_manages_the_new_server_and_an_old_agent_joins_it() {
    let server = Server::serve(&Store::Embedded);
    let old = server.using(&OLD);
    let mut agent = Agent::new("web1", &old.invite());
    agent.binaries = OLD.clone();
    let agent = agent.connected(&old);
    let mut lines = Numbered::new("app");
    lines.append(agent.path("app.log"), 10);
    old.run(&format!("logs add app --path {}", agent.path("app.log")));
    old.run("logs set app --retain 90d");
    old.settle();
    assert!(old.run("status --check").contains("app.log"));
    assert!(old.run("logs show app").contains("90d"));
    old.feed("logs apply -", old.run("logs export")).ok();
    assert!(server.run("logs export").contains("90d"));

    let tail = old.spawn("tail app -f -n 100", &server.path("tail"));
    let last = lines.take(1);
    append(agent.path("app.log"), &last);
    tail.wait_for_log(&last);
    lines.assert_once(tail.log().as_bytes());

    old.settle();
    let archive = server.path("app.zst");
    old.run(&format!("archive app -o {}", archive.display()));
    old.run(&format!("restore {} --as restored", archive.display()));
    lines.assert_once(&old.download("restored"));
    old.feed("import imported -", old.download("app")).ok();
    lines.assert_once(&server.download("imported"));

    let token = old.run("tokens create reader --role read");
    lines.assert_once(&server.cli_as(&token).using(&OLD).download("app"));
    let password = old.run("users add ann --role read");
    let ann = Cli::new(&server.path("ann")).using(&OLD);
    ann.feed(&format!("login {} --user ann", server.url()), password).ok();
    lines.assert_once(&ann.download("app"));
    ann.attempt("download absent").refused(&["absent"]);
}
