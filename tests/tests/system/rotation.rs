//! Every way to rotate a file, while the agent runs, while it is stopped, and while the master is away.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use logweir_tests::*;

use crate::rig::*;

const LOGROTATE: [&str; 14] = [
    "create",
    "nocreate",
    "create, compress",
    "create, compress, delaycompress",
    "create, extension .log",
    "create, renamecopy",
    "copytruncate",
    "copytruncate, compress",
    "copytruncate, compress, delaycompress",
    "create, dateext",
    "create, dateext, compress",
    "create, olddir old, createolddir",
    "create, olddir old, createolddir, compress",
    "copytruncate, olddir old, createolddir, dateext",
];

#[derive(Clone, Copy, Debug)]
enum Scheme {
    Logrotate(&'static str),
    /// Shifts `app.log.N` up.
    Log4j,
    /// Compresses into a folder for the month, under another name.
    Log4j2,
    /// Renames to a temporary name, and compresses that.
    Logback,
    /// Writes a new dated file, and points `app.log` at it.
    Cronolog,
    /// Renames with a time, and compresses the generation before. `app.log` is a link to the live file.
    Kubelet,
}

struct Case {
    scheme: Scheme,
    glob: &'static str,
    log: String,
    folder: PathBuf,
    lines: Numbered,
    generation: u32,
}

fn compress(from: &Path, to: &Path) {
    append(to, gzip(fs::read(from).unwrap()));
    fs::remove_file(from).unwrap();
}

impl Case {
    fn at(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.join(name)
    }

    fn link_to(&self, target: &str) {
        append(self.at(target), "");
        symlink(self.at(target), self.at("link")).unwrap();
        fs::rename(self.at("link"), self.at("app.log")).unwrap();
    }

    fn write(&mut self) {
        // Each generation is longer than the last, so a truncated file is refilled past its old offset.
        self.lines.append(self.at("app.log"), 200 + 150 * u64::from(self.generation));
    }

    fn rotate(&mut self) {
        self.generation += 1;
        let (live, day) = (self.at("app.log"), self.generation);
        let rename = |from: PathBuf, to: String| fs::rename(from, self.at(to)).unwrap();
        match self.scheme {
            // The date format stands in for the passing of a day.
            Scheme::Logrotate(directives) => {
                logrotate(live, &directives.replace("dateext", &format!("dateext, dateformat -%Y%m{day:02}")))
            }
            Scheme::Log4j => {
                (1..day)
                    .rev()
                    .for_each(|n| rename(self.at(format!("app.log.{n}")), format!("app.log.{}", n + 1)));
                rename(live, "app.log.1".into());
            }
            Scheme::Log4j2 => {
                let name = format!("2026-12/app-12-25-2026-{day}.log");
                fs::create_dir_all(self.at("2026-12")).unwrap();
                rename(live, name.clone());
                compress(&self.at(&name), &self.at(name + ".gz"));
            }
            Scheme::Logback => {
                let name = format!("app.2026-12-{day:02}.0.log");
                rename(live, format!("{name}8812734.tmp"));
                compress(&self.at(format!("{name}8812734.tmp")), &self.at(name + ".gz"));
            }
            Scheme::Cronolog => self.link_to(&format!("app-2026-12-{day:02}.log")),
            Scheme::Kubelet => {
                let name = |day| format!("pod/0.log.202612{day:02}-120000");
                if day > 1 {
                    compress(&self.at(name(day - 1)), &self.at(name(day - 1) + ".gz"));
                }
                rename(self.at("pod/0.log"), name(day));
                append(self.at("pod/0.log"), "");
            }
        }
    }
}

/// A log for each scheme, with one generation stored.
fn cases(rig: &Rig) -> Vec<Case> {
    let rotated =
        LOGROTATE.map(Scheme::Logrotate).into_iter().chain([Scheme::Log4j, Scheme::Log4j2, Scheme::Logback]);
    let pairs = rotated.flat_map(|scheme| [(scheme, "app.log"), (scheme, "app.log*")]).chain([
        (Scheme::Cronolog, "app.log"),
        (Scheme::Kubelet, "app.log"),
        (Scheme::Kubelet, "pod/*.log"),
    ]);
    let case = |(number, (scheme, glob))| {
        let log = format!("case{number}");
        let (folder, lines) = (rig.agent.logs.join(&log), Numbered::new(&log));
        let mut case = Case { scheme, glob, log, folder, lines, generation: 0 };
        match scheme {
            Scheme::Cronolog => case.link_to("app-2026-12-00.log"),
            Scheme::Kubelet => case.link_to("pod/0.log"),
            _ => {}
        }
        case.write();
        rig.add(&case.log, &format!("{}/{glob}", case.log), "");
        case
    };
    let cases: Vec<Case> = pairs.enumerate().map(case).collect();
    check_all(rig, &cases);
    cases
}

fn rotate_all(cases: &mut [Case], times: u32) {
    for _ in 0..times {
        cases.iter_mut().for_each(Case::write);
        cases.iter_mut().for_each(Case::rotate);
    }
    cases.iter_mut().for_each(Case::write);
}

#[track_caller]
fn check_all(rig: &Rig, cases: &[Case]) {
    rig.settle();
    let (http, logs) = (rig.server.http(), rig.server.status("log"));
    let harm = |Case { scheme, glob, log, lines, .. }: &Case| {
        let tally = lines.tally(&http.get(&format!("/api/v1/download?log={log}")).body);
        let gaps = &logs.iter().find(|row| row["name"] == **log).unwrap()["gaps"];
        (!tally.is_exact() || gaps != 0).then(|| format!("{log}, {scheme:?} as {glob}: {tally}, {gaps} gaps"))
    };
    let harmed: Vec<String> = cases.iter().filter_map(harm).collect();
    assert!(harmed.is_empty(), "\n{}", harmed.join("\n"));
}

#[test]
fn every_scheme_while_the_agent_runs() {
    let mut rig = Rig::bare();
    let mut cases = cases(&rig);
    rotate_all(&mut cases, 3);
    check_all(&rig, &cases);
    rig.restart_agent();
    check_all(&rig, &cases);
}

#[test]
fn every_scheme_between_two_looks_of_the_agent() {
    let rig = Rig::bare();
    let mut cases = cases(&rig);
    for times in [1, 2] {
        rig.agent.process().frozen(|| rotate_all(&mut cases, times));
        // On a slow machine the freeze outlasts the session, which this finds out.
        rig.server.attempt("status --wait");
        check_all(&rig, &cases);
    }
}

#[test]
fn every_scheme_while_the_agent_is_stopped() {
    let mut rig = Rig::bare();
    let mut cases = cases(&rig);
    for times in [3, 1] {
        rig.kill_agent();
        rotate_all(&mut cases, times);
        rig.agent.start();
        check_all(&rig, &cases);
    }
}

#[test]
fn every_scheme_unseen_after_the_agent_last_saw_no_new_lines() {
    for is_killed in [false, true] {
        let mut rig = Rig::bare();
        let mut cases = cases(&rig);
        // Some schemes leave nothing at the log's path until the next line is written.
        rig.agent.process().frozen(|| cases.iter_mut().for_each(Case::rotate));
        rig.server.attempt("status --wait");
        check_all(&rig, &cases);
        if is_killed {
            rig.kill_agent();
            rotate_all(&mut cases, 2);
            rig.agent.start();
        } else {
            rig.agent.process().frozen(|| rotate_all(&mut cases, 2));
            rig.server.attempt("status --wait");
        }
        check_all(&rig, &cases);
    }
}

#[test]
fn every_scheme_while_the_master_is_away() {
    let mut rig = Rig::bare();
    let mut cases = cases(&rig);
    rig.server.kill();
    rotate_all(&mut cases, 3);
    rig.server.start();
    check_all(&rig, &cases);
}

#[test]
fn dated_files_in_dated_folders_are_each_read_once() {
    let mut rig = Rig::bare().collecting("*/*/app.log", "");
    let days = ["12/30", "12/31", "01/01", "01/02"].map(|day| rig.agent.path(&format!("{day}/app.log")));
    for (at, day) in days.iter().enumerate() {
        rig.lines.append(day, 500);
        match at {
            0 => rig.check(),
            1 => rig.kill_agent(),
            _ => {}
        }
    }
    rig.agent.start();
    rig.settle();
    rig.lines.assert_once(&days.map(|day| rig.server.download(&format!("app --path {day}"))).concat());
}

#[test]
fn a_long_backlog_is_finished_before_the_files_that_replaced_it() {
    let mut rig = Rig::bare().collecting("app.log", "--format plain");
    rig.write(10);
    rig.check();
    rig.write(1_000_000);
    for directives in ["create", "create, compress, delaycompress"] {
        logrotate(&rig.file, directives);
        rig.write(100);
    }
    rig.check();
}

#[test]
fn a_program_may_go_on_writing_to_the_renamed_file() {
    let (mut rig, mut late) = (Rig::new(), Numbered::new("late"));
    rig.write(100);
    rig.check();
    logrotate(&rig.file, "create");
    rig.write(100);
    rig.check();
    rig.file_status("app.log.1", |row| row["lag"] == 0);
    // The idle spell is the situation: it outlasts a rescan.
    std::thread::sleep(std::time::Duration::from_secs(7));
    for restart in [false, true] {
        if restart {
            rig.restart_agent();
        }
        late.append(rig.agent.path("app.log.1"), 100);
        rig.write(100);
        wait_for_lines(&rig.server, "app", &late);
        rig.check();
        late.assert_once(&rig.server.download("app"));
    }
}

#[test]
fn rotations_that_were_there_before_the_log_are_not_dug_up() {
    let mut rig = Rig::bare();
    for _ in 0..2 {
        append(&rig.file, "from before\n");
        logrotate(&rig.file, "create, compress, delaycompress");
    }
    rig.write(10);
    let mut rig = rig.collecting("app.log", "");
    rig.kill_agent();
    logrotate(&rig.file, "create, compress, delaycompress");
    rig.write(10);
    rig.agent.start();
    rig.check();
}
