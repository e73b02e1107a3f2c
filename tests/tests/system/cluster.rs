//! Several masters and web servers on one HBase.

use logweir_tests::*;

use crate::rig::*;

struct Cluster {
    agents: [Agent; 2],
    masters: [Server; 2],
    webs: [Server; 2],
    lines: [Numbered; 2],
}

impl Cluster {
    /// Each master has an agent, and both collect the log `app`.
    fn start() -> Option<Cluster> {
        let store = Store::hbase()?;
        let masters = [(); 2].map(|()| Server::new("master", &store).started());
        let webs = [(); 2].map(|()| Server::new("web", &store).started());
        let agents = [0, 1].map(|at| {
            let invite = webs[at].run(&format!("agents invite --master {}", masters[at].grpc_address));
            Agent::new(&format!("web{at}"), invite.trim()).connected(&webs[1 - at])
        });
        webs[0].run(&format!(
            "logs add app --path {} {}",
            agents[0].path("app.log"),
            agents[1].path("app.log")
        ));
        webs[0].settle();
        Some(Cluster { agents, masters, webs, lines: ["zero", "one"].map(Numbered::new) })
    }

    fn write(&mut self, count: u64) {
        (0..2).for_each(|at| self.lines[at].append(self.agents[at].path("app.log"), count));
    }

    #[track_caller]
    fn check(&self) {
        for web in &self.webs {
            self.agents.iter().for_each(|agent| agent.wait_connected(web));
            web.settle();
            let stored = web.download("app");
            self.lines.iter().for_each(|lines| lines.assert_once(&stored));
            assert_eq!(count(web, "app"), self.lines[0].count + self.lines[1].count);
        }
    }
}

#[test]
fn reading_spans_all_masters_and_one_that_is_down_is_named() {
    let Some(mut cluster) = Cluster::start() else { return };
    cluster.write(1);
    cluster.check();
    let tail = cluster.webs[1].spawn("tail app -f", &cluster.webs[1].path("tail"));
    cluster.lines.iter().for_each(|lines| check_followed(&tail, lines));
    cluster.write(2500);
    cluster.check();
    assert_eq!(cluster.webs[0].status("master").len(), 2);
    assert_eq!(cluster.masters[0].anonymous().get("/healthz").status, 200);
    assert!(cluster.masters[0].http().get("/metrics").text().contains("logweir_spool_bytes"));
    assert_eq!(cluster.masters[0].http().get("/api/v1/logs").status, 404);

    cluster.masters[0].kill();
    let address = cluster.masters[0].grpc_address.clone();
    for command in ["search app --limit 0 --oldest-first", "tail app -n 10000"] {
        let answer = cluster.webs[0].attempt(command).ok();
        assert!(answer.stderr.contains(&address), "{command}: {}", answer.stderr);
        cluster.lines.iter().for_each(|lines| lines.assert_once(&answer.stdout));
    }
    cluster.webs[1].attempt("status --check").refused(&[&address]);
    cluster.write(100);
    check_followed(&tail, &cluster.lines[1]);
    cluster.masters[0].start();
    cluster.webs[1].start();
    cluster.write(100);
    cluster.check();
    cluster.lines.iter().for_each(|lines| check_followed(&tail, lines));

    let token = cluster.webs[0].run("tokens create ci --role read");
    let mut tail = cluster.webs[1].cli_as(&token).spawn("tail app -f", &cluster.webs[1].path("second"));
    tail.wait_for_log("fox");
    cluster.webs[0].run("tokens revoke ci");
    assert_eq!(tail.wait_for_exit().code(), Some(1));
}

#[test]
fn an_agent_moves_between_masters_while_lines_flow() {
    let Some(mut cluster) = Cluster::start() else { return };
    for (to, stopped, layout) in [(1, false, "blocks"), (0, true, "lines"), (1, false, "blocks")] {
        cluster.write(5000);
        if stopped {
            cluster.agents[0].kill();
        }
        let address = cluster.masters[to].grpc_address.clone();
        cluster.webs[to].run(&format!("agents move web0 --to {address}"));
        cluster.webs[to].run(&format!("logs set app --layout {layout}"));
        logrotate(cluster.agents[0].path("app.log"), "create, compress");
        cluster.write(100);
        if stopped {
            cluster.agents[0].start();
        }
        wait_for_lines(&cluster.webs[0], "app", &cluster.lines[0]);
        cluster.check();
    }
    cluster.masters[0].kill();
    cluster.agents[0].start();
    cluster.write(100);
    wait_for_lines(&cluster.webs[0], "app", &cluster.lines[0]);
    cluster.masters[0].start();
    cluster.check();
}

#[test]
fn an_import_through_either_web_server_counts_once() {
    let Some(cluster) = Cluster::start() else { return };
    let mut lines = Numbered::new("old");
    let text = lines.take(1500);
    for web in [0, 1, 0, 1] {
        cluster.webs[web].feed("import old -", &text).ok();
    }
    lines.assert_once(&cluster.webs[0].download("old"));
}
