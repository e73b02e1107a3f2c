//! Masters that fail, and the others that go on.

use std::fs;

use logweir_tests::*;
use serde_json::{Value, json};

use crate::rig::*;

/// The second master waits long, so that a loaded machine does not fence it.
const FAILOVER_AFTER: [&str; 2] = ["4s", "10m"];

/// Two masters, and the agent `web1` with the log `app` at the first.
struct Pair {
    rig: Rig,
    masters: [Server; 2],
    links: [Links; 2],
}

impl Pair {
    fn start() -> Option<Pair> {
        Pair::with_agent(Binaries::current())
    }

    fn with_agent(binaries: Binaries) -> Option<Pair> {
        let store = Store::hbase()?;
        let [(first, first_links), (second, second_links)] =
            FAILOVER_AFTER.map(|after| Links::with_master(&store, after));
        let masters = [first, second].map(Server::started);
        let web = Server::new("web", &store).started();
        let mut agent = Agent::new(
            "web1",
            web.run(&format!("agents invite --master {}", first_links.to_master.address)).trim(),
        );
        agent.binaries = binaries;
        let mut rig = Rig::of(agent.connected(&web), web).collecting("*.log", "");
        rig.write(100);
        rig.check();
        Some(Pair { rig, masters, links: [first_links, second_links] })
    }

    fn name(&self, at: usize) -> &str {
        &self.links[at].to_master.address
    }

    fn inflict(&mut self, fault: Fault) {
        self.links[0].inflict(&mut self.masters[0], fault);
    }

    fn heal(&mut self, fault: Fault) {
        self.links[0].heal(&mut self.masters[0], fault);
    }

    /// Those at the first master's address.
    fn states(&self) -> Vec<String> {
        let rows = self.rig.server.json("masters list").into_iter().filter(|row| row["name"] == self.name(0));
        column(&Vec::from_iter(rows), "state")
    }

    fn wait_for_states(&self, states: &[&str]) {
        wait_until(&format!("the first master to be {states:?}"), || self.states() == states);
    }

    fn wait_for_agent_at(&self, at: usize) {
        let is_there = |row: &Value| row["master"] == self.name(at) && row["connected"] == true;
        wait_until("the agent to change masters", || {
            self.rig.server.json("agents list").iter().any(is_there)
        });
    }

    /// Returns once the first master has acknowledged all that is in the files. It is cut off from HBase by then.
    fn wait_for_spool(&self, text: &str) {
        let has_it = |path| fs::read_to_string(path).is_ok_and(|spooled| spooled.contains(text));
        wait_until("the master to have the line", || {
            files_below(self.masters[0].data.join("spool")).into_iter().any(has_it)
        });
    }
}

fn fails_over_and_returns(fault: Fault) {
    let Some(mut pair) = Pair::start() else { return };
    let tail = pair.rig.server.spawn("tail app -f -n 1000", &pair.rig.server.path("tail"));
    check_followed(&tail, &pair.rig.lines);
    pair.rig.write(3000);
    pair.inflict(fault);
    pair.rig.rename("app.log", "app.log.1");
    pair.rig.write(3000);
    wait_for_lines(&pair.rig.server, "app", &pair.rig.lines);
    pair.wait_for_agent_at(1);
    pair.heal(fault);
    if fault == Fault::LostWithDisk {
        pair.wait_for_states(&["up", "failed over"]);
        pair.rig.server.attempt("status --check").refused(&["an earlier master", "masters remove"]);
        let metrics = pair.rig.server.http().get("/metrics").text();
        assert!(
            metrics.contains(&format!("logweir_master_up{{master=\"{}\"}} 0", pair.name(0))),
            "{metrics}"
        );
        pair.rig.server.run(&format!("masters remove {}", pair.name(0)));
    }
    pair.wait_for_states(&["up"]);
    pair.rig.write(100);
    pair.rig.check();
    assert_eq!(log_status(&pair.rig.server, "app")["events"], pair.rig.lines.count);
    pair.rig.server.run("status --check");

    let followed =
        || String::from_iter(tail.log().split_inclusive('\n').filter(|line| line.starts_with("app ")));
    wait_until("the tail to have every line", || pair.rig.lines.tally(followed().as_bytes()).lost.is_empty());
    let has_repeats = !pair.rig.lines.tally(followed().as_bytes()).repeated.is_empty();
    assert!(!has_repeats || tail.log().contains("come again"), "{}", tail.log());

    // It takes agents again, and what it stored under its old id is still looked after.
    pair.rig.server.run(&format!("agents move web1 --to {}", pair.name(0)));
    pair.wait_for_agent_at(0);
    pair.rig.write(100);
    pair.rig.check();
    assert_eq!(pair.rig.server.json("logs reindex app")[0]["events"], pair.rig.lines.count);
    pair.rig.server.run("check");
    pair.rig.check();
}

#[test]
fn when_a_master_is_killed() {
    fails_over_and_returns(Fault::Killed);
}

#[test]
fn when_a_master_is_frozen_and_woken() {
    fails_over_and_returns(Fault::Frozen);
}

#[test]
fn when_a_master_is_cut_off_from_hbase() {
    fails_over_and_returns(Fault::CutFromHbase);
}

#[test]
fn when_a_master_is_cut_off_from_its_agents() {
    fails_over_and_returns(Fault::CutFromAgents);
}

#[test]
fn when_a_master_is_lost_with_its_disk() {
    fails_over_and_returns(Fault::LostWithDisk);
}

#[test]
fn a_request_that_waits_for_a_frozen_master_ends_with_its_failover() {
    let Some(mut pair) = Pair::start() else { return };
    pair.inflict(Fault::Frozen);
    pair.rig.server.attempt("status --check").refused(&["failed over"]);
    pair.heal(Fault::Frozen);
}

/// Holds the second master back, so that the test decides when the first is fenced.
fn cut_off_with_nobody_watching(pair: &mut Pair) {
    pair.links[1].to_hbase.set(Link::Stalled);
    pair.inflict(Fault::CutFromHbase);
}

#[test]
fn what_a_fenced_master_stores_late_does_not_count() {
    let Some(mut pair) = Pair::start() else { return };
    let tail = pair.rig.server.spawn("tail app -f", &pair.rig.server.path("tail"));
    cut_off_with_nobody_watching(&mut pair);
    pair.rig.write(500);
    tail.wait_for_log("app 000000599");
    pair.links[1].to_hbase.set(Link::Open);
    pair.wait_for_agent_at(1);
    tail.wait_for_log("come again");
    pair.rig.check();

    // With the heir held still, nothing takes the late lines away, and only the seal hides them.
    let (web, lines) = (&pair.rig.server, &pair.rig.lines);
    pair.masters[1].kill();
    pair.links[0].to_hbase.set(Link::Open);
    wait_until("the late lines to land", || {
        log_status(web, "app")["events"].as_u64() > Some(lines.count) || pair.states() == ["up"]
    });
    lines.assert_once(&web.download("app"));
    assert_eq!(count(web, "app"), lines.count);
}

#[test]
fn deleted_files_are_read_again_through_their_descriptors() {
    let Some(mut pair) = Pair::start() else { return };
    cut_off_with_nobody_watching(&mut pair);
    let mut job = Numbered::new("job");
    job.append(pair.rig.agent.path("job.log"), 50);
    pair.rig.write(50);
    ["job 000000049", "app 000000149"].into_iter().for_each(|last| pair.wait_for_spool(last));
    ["job.log", "app.log"].into_iter().for_each(|name| fs::remove_file(pair.rig.agent.path(name)).unwrap());
    pair.rig.write(1);
    pair.wait_for_spool("app 000000150");
    pair.links[1].to_hbase.set(Link::Open);
    pair.wait_for_agent_at(1);
    pair.rig.check();
    job.assert_once(&pair.rig.server.download("app"));
    let is_held = || {
        pair.rig.agent.process().descriptors().iter().any(|path| path.to_string_lossy().contains("(deleted)"))
    };
    wait_until("the agent to let go of the deleted files", || !is_held());
}

#[test]
fn lines_whose_file_is_gone_get_a_notice() {
    let Some(mut pair) = Pair::start() else { return };
    cut_off_with_nobody_watching(&mut pair);
    pair.rig.write(50);
    pair.wait_for_spool("app 000000149");
    pair.rig.agent.kill();
    fs::remove_file(&pair.rig.file).unwrap();
    pair.links[1].to_hbase.set(Link::Open);
    pair.rig.agent.start();
    pair.wait_for_agent_at(1);
    wait_until("the notice", || !pair.rig.server.gaps("app").is_empty());
    assert_eq!(pair.rig.lines.tally(&pair.rig.server.download("app")).lost, Vec::from_iter(100..150));
}

#[test]
fn nobody_fails_over_while_hbase_is_down() {
    let Some(mut pair) = Pair::start() else { return };
    let ids = column(&pair.rig.server.json("masters list"), "id");
    let tail = pair.rig.server.spawn("tail app -f -n 1000", &pair.rig.server.path("tail"));
    for links in &pair.links {
        links.to_hbase.set(Link::Refusing);
        links.to_hbase.cut();
    }
    // Lines go on coming for twice the time-out.
    let start = std::time::Instant::now();
    while start.elapsed().as_secs() < 8 {
        pair.rig.write(10);
        check_followed(&tail, &pair.rig.lines);
    }
    pair.links.iter().for_each(|links| links.to_hbase.set(Link::Open));
    pair.rig.check();
    pair.wait_for_agent_at(0);
    assert_eq!(column(&pair.rig.server.json("masters list"), "id"), ids);
}

#[test]
fn a_master_that_returns_stores_the_pushes_that_it_alone_held() {
    let Some(mut pair) = Pair::start() else { return };
    let token = pair.rig.server.run("tokens create shipper --role write --log sent");
    pair.rig.server.feed("import sent -", "imported\n").ok();
    let http = pair.rig.server.anonymous().bearer(token.trim());
    // A key decides which master gets its push, so some of these go to each.
    let push = |keys: std::ops::Range<u32>| {
        for key in keys {
            let sent = http.clone().header("idempotency-key", &key.to_string());
            wait_until("the push", || {
                sent.send("POST", "/api/v1/push", format!("push {key}\n").as_bytes()).status == 200
            });
        }
    };
    push(0..20);
    pair.rig.settle();
    cut_off_with_nobody_watching(&mut pair);
    push(20..60);
    pair.masters[0].kill();
    pair.links.iter().for_each(|links| links.to_hbase.cut());
    pair.links.iter().for_each(|links| links.to_hbase.set(Link::Open));
    pair.wait_for_states(&["failed over"]);
    let web = &pair.rig.server;
    let notice = wait_for("the notice", || web.gaps("sent").pop());
    assert!(notice.to_string().contains("stored only if it returns"), "{notice}");
    assert!(count(web, "sent push") < 60 && web.gaps("app").is_empty());

    push(0..40);
    web.feed("import sent -", "imported\n").ok();
    web.settle();
    pair.masters[0].start();
    pair.wait_for_states(&["up"]);
    push(0..60);
    pair.rig.settle();
    let counted = &pair.rig.server.json("stats sent --distinct message")[0];
    assert_eq!(json!([counted["count"], counted["distinct_message"]]), json!([61, 61]));
}

#[test]
fn an_agent_of_the_last_release_waits_for_its_master() {
    let Some(mut pair) = Pair::with_agent(Binaries::last_release(false)) else { return };
    cut_off_with_nobody_watching(&mut pair);
    pair.rig.write(50);
    pair.wait_for_spool("app 000000149");
    pair.masters[0].kill();
    pair.links.iter().for_each(|links| links.to_hbase.cut());
    pair.links.iter().for_each(|links| links.to_hbase.set(Link::Open));
    pair.wait_for_states(&["failed over"]);
    pair.rig.server.attempt("status --check").refused(&["agent web1", "waits for that one"]);
    pair.rig.write(50);
    pair.masters[0].start();
    pair.wait_for_agent_at(0);
    pair.rig.lines.assert_once(pair.rig.stored("app").as_bytes());
}

#[test]
fn a_master_is_drained_stopped_and_removed() {
    let Some(mut pair) = Pair::start() else { return };
    let [first, second] = [0, 1].map(|at| pair.name(at).to_owned());
    pair.rig.server.attempt(&format!("masters remove {first}")).refused(&["is running"]);
    pair.rig.write(2000);
    pair.rig.server.run(&format!("masters drain {first}"));
    assert_eq!(pair.states(), ["draining"]);
    pair.rig.server.run("status --check");
    pair.rig.server.attempt(&format!("agents move web1 --to {first}")).refused(&["being drained"]);
    pair.rig.server.attempt(&format!("masters drain {second}")).refused(&["no other master"]);
    pair.wait_for_agent_at(1);
    assert!(pair.rig.server.invite().contains(&second));
    pair.rig.server.run(&format!("masters resume {first}"));
    assert_eq!(pair.states(), ["up"]);
    pair.masters[0].stop();
    pair.rig.server.run(&format!("masters remove {first}"));
    pair.rig.write(100);
    pair.rig.check();

    // The invite was for the first master, and still serves new agents and those that lose their state.
    Agent::new("web2", &pair.rig.agent.invite).connected(&pair.rig.server);
    pair.rig.server.run("agents revoke web2");
    pair.rig.kill_agent();
    fs::remove_dir_all(&pair.rig.agent.state).unwrap();
    pair.rig.agent.start();
    pair.rig.write(100);
    pair.rig.check();
    assert!(pair.states().is_empty());
    pair.rig.server.run("status --check");
}
