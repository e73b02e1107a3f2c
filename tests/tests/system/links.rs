//! Links that are cut, stall or lose acknowledgements.

use logweir_tests::*;

use crate::rig::*;

#[test]
fn a_link_that_is_cut_again_and_again() {
    let (mut rig, proxy) = Rig::behind_proxy();
    for round in 1..=5 {
        let mark = proxy.sent() + round * 3000;
        rig.write(5000);
        wait_until("lines to be on their way", || proxy.sent() > mark);
        proxy.cut();
    }
    rig.write(10);
    rig.check_unprompted();
}

#[test]
fn lines_whose_acknowledgement_was_lost_are_not_repeated() {
    let (mut rig, proxy) = Rig::behind_proxy();
    for restart in [false, true] {
        rig.write(10);
        rig.check_unprompted();
        proxy.set(Link::Deaf);
        rig.write(100);
        wait_for_lines(&rig.server, "app", &rig.lines);
        proxy.cut();
        if restart {
            rig.server.start();
        }
        proxy.set(Link::Open);
    }
    rig.write(10);
    rig.check_unprompted();
}

#[test]
fn frames_of_a_dead_agent_that_arrive_late_are_not_repeated() {
    let (mut rig, proxy) = Rig::behind_proxy();
    proxy.set(Link::Stalled);
    rig.write(100);
    wait_until("lines to be stuck", || proxy.held() > 0);
    rig.agent.start();
    rig.write(100);
    proxy.set(Link::Open);
    rig.check_unprompted();
}

#[test]
fn a_link_that_drops_silently_is_replaced() {
    let (mut rig, proxy) = Rig::behind_proxy();
    rig.write(100);
    rig.check();
    proxy.silence();
    rig.write(100);
    rig.check_unprompted();
}

#[test]
fn an_agent_waits_for_a_master_that_is_not_there_yet() {
    let mut server = Server::serve(&Store::Embedded);
    let mut agent = Agent::new("web1", &server.invite());
    server.run(&format!("logs add app --path {}", agent.path("app.log")));
    server.kill();
    agent.start();
    agent.process().wait_for_log(&server.grpc_address);
    let mut rig = Rig::of(agent, server.started());
    rig.write(100);
    rig.check();
}

#[test]
fn a_tail_that_is_cut_at_random_has_no_gap_and_no_repeat() {
    let mut rig = Rig::new();
    let proxy = Proxy::to(&rig.server.http_address);
    let reader =
        rig.server.cli_as(&rig.server.token()).env("LOGWEIR_URL", &format!("http://{}", proxy.address));
    rig.write(1);
    rig.check();
    let tail = reader.spawn("tail app -f", &rig.server.path("tail"));
    check_followed(&tail, &rig.lines);
    for _ in 0..6 {
        let mark = proxy.received() + fastrand::u64(1..200_000);
        rig.write(3000);
        wait_until("events to be on their way", || proxy.received() > mark);
        proxy.cut();
    }
    rig.write(1);
    check_followed(&tail, &rig.lines);
}
