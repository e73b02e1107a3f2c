//! Full disks.

use logweir_tests::*;

use crate::rig::*;

#[test]
fn a_server_with_a_full_disk_still_answers_and_recovers_alone() {
    let Some(disk) = SmallDisk::mount(32) else { return };
    let server = Server::new("serve", &Store::Embedded).data(&disk.path().join("data")).started();
    let mut rig = Rig::on(server).collecting("app.log", "");
    for restart in [false, true] {
        rig.write(2500);
        rig.check();
        let before = rig.lines.clone();
        disk.fill();
        rig.write(20_000);
        wait_until("the trouble to show", || rig.server.attempt("status --check").stderr.contains("app"));
        if restart {
            // Whatever has filled the disk takes all room that comes free.
            std::thread::scope(|scope| {
                let start = scope.spawn(|| rig.server.start());
                while !start.is_finished() {
                    disk.fill();
                }
            });
        }
        assert!(before.tally(&rig.server.download("app")).lost.is_empty());
        assert_eq!(rig.server.json("search app 000000007").len(), 1);
        disk.free();
        rig.check_unprompted();
        wait_until("the trouble to end", || rig.server.attempt("status --check").succeeded());
    }
}

#[test]
fn a_full_disk_under_the_spool_or_the_store_alone_loses_nothing() {
    for folder in ["spool", "store"] {
        let Some(disk) = SmallDisk::mount(32) else { return };
        let server = Server::new("serve", &Store::Embedded);
        std::fs::create_dir(&server.data).unwrap();
        std::os::unix::fs::symlink(disk.path(), server.data.join(folder)).unwrap();
        let mut rig = Rig::on(server.started()).collecting("app.log", "");
        rig.write(100);
        rig.check();
        assert!(bytes_below(disk.path()) > 0, "the server does not use {folder}");
        disk.fill();
        rig.write(20_000);
        wait_until("the trouble to show", || rig.server.attempt("status --check").stderr.contains("app"));
        assert_eq!(rig.server.json("search app 000000007").len(), 1);
        disk.free();
        rig.check_unprompted();
    }
}

#[test]
fn an_agent_with_a_full_disk_goes_on() {
    let Some(disk) = SmallDisk::mount(1) else { return };
    let server = Server::serve(&Store::Embedded);
    let mut agent = Agent::new("web1", &server.invite());
    agent.state = disk.path().join("state");
    let mut rig = Rig::of(agent.connected(&server), server).collecting("app.log", "");
    disk.fill();
    for _ in 0..2 {
        rig.write(1000);
        logrotate(&rig.file, "create");
        rig.write(1000);
        rig.check();
        rig.restart_agent();
    }
    rig.check();
}

#[test]
fn each_way_to_delete_frees_a_disk_that_has_no_byte_left() {
    let ways = ["logs remove big --purge", "logs set big --max-size 1MB", "--max-disk 6MB"];
    for (way, restarts) in [(ways[0], false), (ways[0], true), (ways[1], false), (ways[2], true)] {
        let Some(disk) = SmallDisk::mount(64) else { return };
        let mut server = Server::new("serve", &Store::Embedded).data(&disk.path().join("data")).started();
        server.feed("import big - --format plain", noise(100_000)).ok();
        server.feed("import small -", "kept\n").ok();
        server.start();
        server.run("logs reindex big");
        let (cli, before) = (server.cli_as(&server.token()), bytes_below(&server.data));
        if restarts {
            server.stop();
        }
        disk.fill();
        if way.starts_with("--") {
            server = server.options(way);
        }
        if restarts {
            server.start();
        }
        if way.starts_with("logs") {
            server.run(way);
        }
        wait_until(&format!("{way} to free room"), || bytes_below(&server.data) < before - 10_000_000);
        cli.feed("import small -", "new\n").ok();
        assert_eq!(cli.run("download small"), "kept\nnew\n");
    }
}
