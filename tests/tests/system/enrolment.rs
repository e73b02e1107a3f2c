//! Agents joining, leaving and coming back.

use std::fs;

use logweir_tests::*;

use crate::rig::*;

#[track_caller]
fn check_turned_away(server: &Server, name: &str, invite: &str, cause: &str) {
    let mut agent = Agent::new(name, invite);
    agent.start();
    agent.process().wait_for_log(cause);
    assert!(!server.is_connected(name));
}

#[test]
fn an_invite_counts_its_uses_and_expires() {
    let clock = Clock::new();
    let server = clock.serve(&Store::Embedded).started();
    let [once, brief] = ["--uses 1", "--expires 1h"]
        .map(|option| server.run(&format!("agents invite {option}")).trim().to_owned());
    let first = Agent::new("first", &once).connected(&server);
    check_turned_away(&server, "second", &once, "used up");
    clock.shift(7200);
    check_turned_away(&server, "third", &brief, "expired");
    let mut rig = Rig::of(first, server).collecting("app.log", "");
    rig.restart_agent();
    rig.write(10);
    rig.check();
    assert_eq!(column(&rig.server.json("agents list"), "name"), ["first"]);
}

#[test]
fn an_agent_talks_only_to_the_master_of_its_invite() {
    let [real, other] = [(); 2].map(|()| Server::serve(&Store::Embedded));
    let invite = real.invite().replace(&real.grpc_address, &other.grpc_address);
    check_turned_away(&other, "web1", &invite, "certificate");
}

#[test]
fn a_revoked_agent_is_cut_off_until_it_has_a_new_invite() {
    let mut rig = Rig::new();
    rig.write(100);
    rig.check();
    rig.server.run("agents revoke web1");
    rig.agent.process().wait_for_log("revoked");
    let before = rig.lines.clone();
    rig.write(100);
    rig.agent.start();
    rig.agent.process().wait_for_log("revoked");
    let trouble =
        rig.server.attempt("status --wait --check").refused(&["log app is not being collected"]).stderr;
    assert!(!trouble.contains("web1"), "a revoked agent is no trouble itself: {trouble}");
    before.assert_once(&rig.server.download("app"));
    rig.agent.invite = rig.server.invite();
    rig.agent.start();
    rig.check();
}

#[test]
fn a_reimaged_host_rejoins_under_its_name() {
    let mut rig = Rig::new();
    rig.write(100);
    rig.check();
    rig.kill_agent();
    check_turned_away(&rig.server, "web1", &rig.server.invite(), "logweir agents revoke web1");
    rig.server.run("agents revoke web1");
    // The logs were on a disk that survived.
    rig.agent.state = rig.server.path("new-state");
    rig.agent.invite = rig.server.invite();
    rig.write(100);
    rig.agent.start();
    rig.check();
}

#[test]
fn the_masters_certificate_is_replaced_without_stranding_agents() {
    let mut rig = Rig::new();
    let (keys, first_invite) = (rig.server.data.join("keys"), rig.server.invite());
    for _ in 0..3 {
        rig.server.stop();
        fs::rename(keys.join("next.pem"), keys.join("current.pem")).unwrap();
        rig.server.start();
        rig.write(10);
        rig.check();
        rig.restart_agent();
        rig.check();
    }
    check_turned_away(&rig.server, "late", &first_invite, "certificate");
}
