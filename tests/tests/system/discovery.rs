//! Which files are read, and from where.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::Command;
use std::time::{Duration, SystemTime};

use logweir_tests::*;

use crate::rig::*;

/// The agent's command, run by a wrapper such as `prlimit`.
fn wrapped(wrapper: &str, agent: &Agent) -> Command {
    let (wrapper, inner) = (words(wrapper), agent.command());
    let mut command = Command::new(&wrapper[0]);
    command.args(&wrapper[1..]).arg(inner.get_program()).args(inner.get_args());
    command
}

#[test]
fn from_end_skips_only_what_was_there_at_first() {
    let rig = Rig::bare();
    append(&rig.file, "old\n");
    let mut rig = rig.collecting("**/*.log", "--from end");
    rig.write(10);
    rig.check();
    for (name, stopped) in
        [("new.log", false), ("deep/er/new.log", false), ("later/new.log", true), ("app.log", true)]
    {
        if stopped {
            rig.kill_agent();
        }
        rig.lines.append(rig.agent.path(name), 10);
        if stopped {
            rig.server.start();
            rig.agent.start();
        }
        rig.check_unprompted();
    }
}

#[test]
fn from_end_does_not_start_in_the_middle_of_a_line() {
    let rig = Rig::bare();
    append(&rig.file, "old\nhalf a ");
    let rig = rig.collecting("app.log", "--from end");
    append(&rig.file, "line\nnew\n");
    let stored = rig.stored("app");
    assert!(stored == "half a line\nnew\n" || stored == "new\n", "{stored:?}");
}

#[test]
fn excluded_and_old_files_are_left_out() {
    let mut rig = Rig::bare();
    let (old, excluded) = (rig.agent.path("old.log"), rig.agent.path("debug-*"));
    append(&old, "old\n");
    File::open(&old).unwrap().set_modified(SystemTime::now() - Duration::from_secs(10 * 86_400)).unwrap();
    append(rig.agent.path("debug-1.log"), "excluded\n");
    rig.write(10);
    let mut rig = rig.collecting("*.log", &format!("--exclude {excluded} --ignore-older 7d"));
    rig.check();
    let row = rig.file_status("old.log", |_| true);
    assert_eq!(row["state"], "skipped");
    assert!(row["reason"].as_str().unwrap().contains("older"), "{row}");
    rig.server.run("status --check");
    let new = rig.lines.take(10);
    append(&old, &new);
    wait_until("the old file's new lines", || rig.stored("app").ends_with(&new));
}

#[test]
fn what_is_no_log_file_is_named_and_stalls_nothing() {
    let mut rig = Rig::bare();
    let outside = put(rig.server.path("secret"), "outside the allowed folder\n");
    Outcome::of(Command::new("mkfifo").arg(rig.agent.path("pipe.log")), b"").ok();
    let _socket = std::os::unix::net::UnixListener::bind(rig.agent.path("socket.log")).unwrap();
    fs::create_dir(rig.agent.path("folder.log")).unwrap();
    symlink("loop.log", rig.agent.path("loop.log")).unwrap();
    symlink("nowhere", rig.agent.path("dangling.log")).unwrap();
    symlink(&outside, rig.agent.path("escape.log")).unwrap();
    append(rig.agent.path("program.log"), &fs::read(std::env::current_exe().unwrap()).unwrap()[..100_000]);
    rig.write(10);
    rig.server.run(&format!("logs add outside --path {outside}"));
    let rig = rig.collecting("*.log", "");
    rig.check();
    for name in ["pipe.log", "socket.log", "loop.log", "escape.log", "program.log"] {
        rig.file_status(name, |row| row["reason"].is_string());
    }
    assert_eq!(rig.stored("outside"), "");
    let row = rig.server.status("file").into_iter().find(|row| row["log"] == "outside").unwrap();
    assert!(row["reason"].as_str().unwrap().contains("--allow"), "{row}");
}

#[test]
fn an_unreadable_file_is_named_and_read_once_it_can_be() {
    let (mut rig, mut locked) = (Rig::bare(), [Numbered::new("file"), Numbered::new("folder")]);
    if rustix::process::geteuid().is_root() {
        rig.kill_agent();
        rig.agent.start_as(wrapped("setpriv --bounding-set -dac_override,-dac_read_search", &rig.agent));
        rig.agent.wait_connected(&rig.server);
    }
    let logs = rig.agent.logs.clone();
    let set_modes = |mode| {
        for name in ["locked.log", "locked"] {
            fs::set_permissions(logs.join(name), Permissions::from_mode(mode)).unwrap();
        }
    };
    locked[0].append(logs.join("locked.log"), 10);
    locked[1].append(logs.join("locked/inner.log"), 10);
    set_modes(0);
    rig.write(10);
    let rig = rig.collecting("**/*.log", "");
    rig.check();
    for name in ["locked.log", "locked"] {
        let row = rig.file_status(name, |row| row["state"] == "unreadable");
        assert!(row["reason"].as_str().unwrap().to_lowercase().contains("permission denied"), "{row}");
    }
    rig.server.attempt("status --check").refused(&["locked.log"]);
    set_modes(0o755);
    for lines in &locked {
        wait_for_lines(&rig.server, "app", lines);
        lines.assert_once(rig.stored("app").as_bytes());
    }
    rig.server.run("status --check");
}

#[test]
fn a_file_or_folder_that_is_briefly_missing_keeps_its_offset() {
    let mut rig = Rig::bare().collecting("mount/*.log", "");
    rig.file = rig.agent.path("mount/app.log");
    let away = rig.server.path("away");
    for moved in ["mount/app.log", "mount"].map(|name| rig.agent.path(name)) {
        for restart in [false, true] {
            rig.write(100);
            rig.check();
            fs::rename(&moved, &away).unwrap();
            if restart {
                rig.restart_agent();
            }
            rig.settle();
            fs::rename(&away, &moved).unwrap();
        }
    }
    rig.write(100);
    rig.check();
}

#[test]
fn state_shrinks_back_after_ten_thousand_files() {
    let (clock, mut lines) = (Clock::new(), Numbered::new("app"));
    let server = clock.serve(&Store::Embedded).started();
    let agent = Agent::new("web1", &server.invite()).env(Clock::KEY, &clock.env()).connected(&server);
    let mut rig = Rig::of(agent, server).collecting("*.log", "--format plain");
    for wave in 0..4 {
        let paths: Vec<_> = (0..2500).map(|number| rig.agent.path(&format!("{wave}-{number}.log"))).collect();
        paths.iter().for_each(|path| lines.append(path, 1));
        rig.settle();
        paths.iter().for_each(|path| fs::remove_file(path).unwrap());
    }
    let tally = lines.tally(rig.stored("app").as_bytes());
    assert!(tally.lost.is_empty() && tally.repeated.is_empty(), "{tally}");
    let mut days = 0;
    wait_until("the files to be forgotten", || {
        days = (days + 1).min(20);
        clock.shift(days * 86_400);
        rig.server.status("file").len() <= 1
    });
    assert!(rig.agent.process().descriptors().len() < 50);
    assert!(bytes_below(&rig.agent.state) < 20_000);
    rig.server.start();
    // The frames that end marks are in an hourly file themselves, until its hour is over.
    let mut hours = 0;
    wait_until("the master's marks to shrink", || {
        let has_shrunk = bytes_below(rig.server.data.join("spool")) < 20_000;
        hours += 1;
        clock.shift(days * 86_400 + hours / 20 * 3600);
        has_shrunk
    });
}

#[test]
fn more_files_than_descriptors_all_flow() {
    let mut rig = Rig::bare();
    rig.kill_agent();
    rig.agent.start_as(wrapped("prlimit --nofile=100:100", &rig.agent));
    rig.agent.wait_connected(&rig.server);
    let mut rig = rig.collecting("*.log", "");
    for _ in 0..2 {
        (0..500).for_each(|number| rig.lines.append(rig.agent.path(&format!("{number}.log")), 2));
        wait_for_lines(&rig.server, "app", &rig.lines);
    }
    let tally = rig.lines.tally(rig.stored("app").as_bytes());
    assert!(tally.repeated.is_empty() && tally.damaged.is_empty(), "{tally}");
    rig.server.run("status --check");
}

fn grow_create_and_rotate(rig: &mut Rig) {
    rig.write(100);
    rig.check_unprompted();
    rig.write(100);
    logrotate(&rig.file, "create, compress");
    rig.write(100);
    rig.check_unprompted();
}

#[test]
fn a_silent_inotify_only_delays_lines() {
    let server = Server::serve(&Store::Embedded);
    let agent = Agent::new("web1", &server.invite()).env("LOGWEIR_AGENT_NO_INOTIFY", "1").connected(&server);
    grow_create_and_rotate(&mut Rig::of(agent, server).collecting("app.log", ""));
}

#[test]
fn a_want_of_watches_is_named_and_only_delays_lines() {
    // A user namespace has limits of its own, so the machine's stay as they are.
    let unshare = "unshare --user --map-root-user sh -c 'echo 0 > /proc/sys/user/max_inotify_watches && exec \"$@\"' sh";
    let probe = words(unshare);
    if !Command::new("unshare")
        .args(&probe[1..])
        .arg("true")
        .output()
        .is_ok_and(|output| output.status.success())
    {
        return skip("user namespaces are not permitted");
    }
    let mut rig = Rig::new();
    rig.kill_agent();
    rig.agent.start_as(wrapped(unshare, &rig.agent));
    grow_create_and_rotate(&mut rig);
    assert!(rig.server.run("status --json").contains("max_user_watches"));
}

#[test]
fn an_overflow_of_inotify_loses_nothing() {
    let queue = fs::read_to_string("/proc/sys/fs/inotify/max_queued_events").unwrap();
    let mut rig = Rig::bare().collecting("*.log", "");
    let (text, logs) = (rig.lines.take(100), &rig.agent.logs);
    rig.agent.process().frozen(|| {
        // Equal events in a row would be merged, so two files take turns.
        let files = ["a.tmp", "b.tmp"].map(|name| File::create(Path::join(logs, name)).unwrap());
        for event in 0..queue.trim().parse::<usize>().unwrap() + 100 {
            std::io::Write::write_all(&mut &files[event % 2], b"x").unwrap();
        }
        append(&rig.file, text);
    });
    rig.check_unprompted();
}

#[test]
fn a_link_whose_target_is_not_mounted_fails_the_check_until_it_is() {
    let mut rig = Rig::bare();
    let (link, target) = (rig.agent.path("pods/web/0.log"), rig.agent.path("docker/abc-json.log"));
    fs::create_dir_all(rig.agent.path("pods/web")).unwrap();
    std::os::unix::fs::symlink(&target, &link).unwrap();
    rig = rig.collecting("pods/*/*.log", "");
    rig.server.attempt("status --check").refused(&["pods/web/0.log", "abc-json.log", "mount"]);
    rig.lines.append(&target, 3);
    rig.check();
    rig.server.run("status --check");
}

#[test]
fn a_panic_while_a_file_is_read_stops_neither_the_agent_nor_that_file_for_good() {
    let server = Server::serve(&Store::Embedded);
    let agent = Agent::new("web1", &server.invite()).env("LOGWEIR_FAULT", "read:1:panic").connected(&server);
    let mut rig = Rig::of(agent, server).collecting("app.log", "");
    rig.write(100);
    rig.check_unprompted();
    assert!(rig.agent.process().log().contains("injected panic"));
}
