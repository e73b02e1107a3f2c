//! A crash or a failure at each step from reading a file to deleting an hourly file, and losses of power.

use std::fs;

use logweir_tests::*;

use crate::rig::*;

const FAULT: &str = "LOGWEIR_FAULT";
const SERVER_STEPS: [&str; 7] = ["write", "sync", "ack", "snapshot", "commit", "offset", "delete"];

on_both_stores!(the_server_crashes_at_each_step, each_step_of_the_server_fails, both_are_killed_at_random);

/// Writes, and seals parts by editing the format, until the server has met its fault.
fn provoke(rig: &mut Rig, fault: &str) {
    let mut years = 2000..;
    wait_until(fault, || {
        rig.write(700);
        rig.server.attempt(&format!("logs set app --year {}", years.next().unwrap()));
        rig.server.attempt("status --wait --timeout 2s");
        rig.server.process().log().contains("injected fault")
    });
}

fn start_with_fault(rig: &mut Rig, fault: &str) {
    let mut command = rig.server.command();
    command.env(FAULT, fault);
    rig.server.start_as(command);
    // A new agent does not wait out a back-off.
    rig.agent.start();
}

fn the_server_crashes_at_each_step(store: &Store) {
    let mut rig = Rig::on(Server::serve(store)).collecting("app.log", "");
    for step in SERVER_STEPS {
        let fault = format!("{step}:3:crash");
        start_with_fault(&mut rig, &fault);
        provoke(&mut rig, &fault);
        rig.server.process_mut().wait_for_exit();
        rig.server.start();
        rig.write(10);
        rig.check();
        assert_eq!(count(&rig.server, "app"), rig.lines.count, "{fault}");
    }
}

fn each_step_of_the_server_fails(store: &Store) {
    let mut rig = Rig::on(Server::serve(store)).collecting("app.log", "");
    for step in SERVER_STEPS.iter().filter(|step| **step != "ack") {
        let fault = format!("{step}:3:fail,{step}:4:fail");
        start_with_fault(&mut rig, &fault);
        provoke(&mut rig, &fault);
        rig.write(10);
        rig.check();
        assert_eq!(count(&rig.server, "app"), rig.lines.count, "{fault}");
    }
    rig.server.start();
    rig.check();
}

#[test]
fn the_agent_crashes_or_fails_at_each_step() {
    let mut rig = Rig::new();
    for fault in ["read:1:crash", "read:3:crash", "send:1:crash", "send:3:crash", "read:2:fail"] {
        rig.kill_agent();
        let mut command = rig.agent.command();
        command.env(FAULT, fault);
        rig.agent.start_as(command);
        wait_until(fault, || {
            rig.write(300);
            rig.agent.process().log().contains("injected fault")
        });
        if fault.ends_with("crash") {
            logrotate(&rig.file, "create");
            rig.restart_agent();
        }
        rig.write(10);
        rig.check_unprompted();
    }
}

/// The source is wiped after the outage. So the last line, which was written and never synced, survives only if
/// the agent still holds it, and the agent drops what has been acknowledged.
#[test]
fn a_loss_of_power_takes_no_line_although_its_source_is_gone() {
    for ack in ["synced", "stored"] {
        let mut rig = Rig::bare().collecting("app.log", &format!("--ack {ack}"));
        for _ in 0..3 {
            start_with_fault(&mut rig, "sync:5:outage");
            rig.settle();
            while rig.server.process_mut().exited().is_none() {
                let line = rig.lines.take(1);
                append(&rig.file, &line);
                wait_until("the line or the outage", || {
                    rig.server.attempt("tail app -n 1").text() == line
                        || rig.server.process_mut().exited().is_some()
                });
            }
            put(&rig.file, "");
            rig.server.start();
            rig.lines.assert_once(rig.stored("app").as_bytes());
        }
    }
}

#[test]
fn with_ack_written_a_loss_of_power_is_made_good_from_the_source() {
    let mut rig = Rig::bare().collecting("app.log", "--ack written");
    start_with_fault(&mut rig, "sync:4:outage");
    provoke(&mut rig, "the outage");
    rig.server.process_mut().wait_for_exit();
    rig.server.start();
    rig.write(10);
    rig.check();
}

#[test]
fn the_last_frame_may_be_cut_at_any_byte() {
    let seed = fastrand::u64(..);
    eprintln!("seed {seed}");
    let (mut random, mut rig) = (fastrand::Rng::with_seed(seed), Rig::new());
    for round in 0..8 {
        rig.write(5);
        rig.check();
        rig.kill_agent();
        rig.write(5);
        // The frame is written and not synced, so nobody has read it.
        rig.server.kill();
        start_with_fault(&mut rig, "sync:1:crash");
        rig.server.process_mut().wait_for_exit();
        let parts = files_below(rig.server.data.join("spool"));
        let part = parts.iter().filter(|file| file.extension().unwrap_or_default() == "log").max().unwrap();
        let mut bytes = fs::read(part).unwrap();
        let frame = bytes.windows(7).rposition(|window| window == b"#frame ").unwrap();
        let (length, cut) = (
            bytes.len(),
            [frame + 1, bytes.len() - 1].get(round).copied().unwrap_or(random.usize(frame..bytes.len())),
        );
        bytes.truncate(cut);
        if round % 3 == 2 {
            // Some file systems keep the length and lose the content.
            bytes.resize(length, 0);
        }
        fs::write(part, bytes).unwrap();
        rig.server.start();
        rig.agent.start();
    }
    rig.check();
}

fn both_are_killed_at_random(store: &Store) {
    let seed = fastrand::u64(..);
    eprintln!("seed {seed}");
    let (mut random, mut rig) =
        (fastrand::Rng::with_seed(seed), Rig::on(Server::serve(store)).collecting("app.log", ""));
    rig.write(1);
    rig.check();
    let tail = rig.server.spawn("tail app -f", &rig.server.path("tail"));
    check_followed(&tail, &rig.lines);
    for _ in 0..60 {
        rig.write(random.u64(1..1000));
        match random.u8(..12) {
            0 | 1 => rig.agent.start(),
            2 => rig.server.start(),
            3 => logrotate(&rig.file, "create, compress"),
            4 => logrotate(&rig.file, "copytruncate, compress"),
            _ => std::thread::sleep(std::time::Duration::from_millis(random.u64(..150))),
        }
    }
    rig.check_unprompted();
    check_followed(&tail, &rig.lines);
}
