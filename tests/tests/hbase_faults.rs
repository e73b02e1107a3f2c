//! HBase and its gateway fail under load. The test kills them, so it starts its own, which takes about a minute.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use logweir_tests::*;

struct OwnHbase(Hbase, #[expect(dead_code, reason = "it is held until HBase has stopped")] tempfile::TempDir);

impl Drop for OwnHbase {
    fn drop(&mut self) {
        self.0.stop();
    }
}

/// Runs `fault` while lines are written to both logs, and checks that each is then stored once.
fn under_load(server: &Server, agent: &Agent, lines: &mut Numbered, what: &str, fault: impl FnOnce() + Send) {
    let is_over = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_over.load(Ordering::Relaxed) {
                lines.append(agent.path("app.log"), 20);
                std::thread::sleep(Duration::from_millis(100));
            }
        });
        let outcome = scope.spawn(fault).join();
        is_over.store(true, Ordering::Relaxed);
        outcome.unwrap();
    });
    server.settle();
    for log in ["lines", "blocks"] {
        let tally = lines.tally(&server.download(log));
        assert!(tally.is_exact(), "{log} after {what}: {tally}");
        assert_eq!(server.json(&format!("stats {log}"))[0]["count"], lines.count, "{log} after {what}");
    }
}

#[test]
fn nothing_is_lost_or_repeated_whatever_befalls_hbase() {
    if Hbase::shared().is_none() {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let own = OwnHbase(Hbase::at(folder.path()).stock(), folder);
    let hbase = &own.0;
    hbase.start();
    let prefix = Hbase::new_prefix();
    let (address, table) = (format!("hbase://{}/{prefix}", hbase.gateway()), format!("{prefix}_30d"));
    let mut server = Server::new("serve", &Store::Hbase(address.clone()));
    let check = format!("hbase check --store {address}");
    assert!(!server.attempt(&check).succeeded());
    hbase.shell(&server.run(&format!("hbase schema --store {address}")));
    server.run(&check);
    hbase.shell(&server.run(&format!("hbase schema --store {address} --retain 30d --retain 7d")));
    server.run(&format!("{check} --retain 7d"));
    server.start();
    assert!(!server.process().log().contains("split"));

    let (agent, mut lines) = (Agent::join("web1", &server), Numbered::new("app"));
    for layout in ["lines", "blocks"] {
        server.run(&format!("logs add {layout} --layout {layout} --path {}", agent.path("app.log")));
    }
    let cli: &Cli = &server;
    let wait_for_trouble = || {
        wait_until("a commit to fail", || cli.attempt("status --check").stderr.contains("cannot be stored"))
    };
    under_load(&server, &agent, &mut lines, "the gateway was killed", || {
        wait_until("a first commit", || cli.status("log").iter().all(|log| log["events"] != 0));
        hbase.kill("thrift");
        wait_for_trouble();
        hbase.start();
    });
    // With one region server, a region moves by being closed and opened again.
    let commands = format!(
        "disable '{table}'\nsleep 3\nenable '{table}'\n\
         admin = @shell.hbase.admin.instance_variable_get(:@admin)\n\
         regions = admin.getRegions(org.apache.hadoop.hbase.TableName.valueOf('{table}'))\n\
         regions.each {{ |region| unassign(region.getEncodedName); assign(region.getEncodedName) }}\n\
         flush '{table}'\nsplit '{table}', '88'\n"
    );
    under_load(&server, &agent, &mut lines, "a table was disabled, moved and split", || {
        hbase.shell(&commands);
        wait_until("the split", || cli.attempt(&check).text().contains("17"));
    });
    under_load(&server, &agent, &mut lines, "HBase was killed", || {
        hbase.kill("hbase");
        wait_for_trouble();
        hbase.start();
    });
}
