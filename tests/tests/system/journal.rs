//! systemd's journal, in files that systemd itself writes.

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;

use logweir_tests::*;
use serde_json::json;

use crate::rig::*;

on_both_stores!(entries_are_stored_once_through_restarts_and_rotations);

struct Journal(tempfile::TempDir);

impl Journal {
    fn new() -> Journal {
        let journal = Journal(tempfile::tempdir().unwrap());
        fs::create_dir(journal.machine()).unwrap();
        journal
    }

    fn folder(&self) -> &Path {
        self.0.path()
    }

    fn machine(&self) -> PathBuf {
        self.folder().join("0123456789abcdef0123456789abcdef")
    }

    /// Each entry is its fields in the export format, without the times.
    fn write(&self, file: &str, env: &[(&str, &str)], entries: impl IntoIterator<Item = (u64, Vec<u8>)>) {
        let mut export = Vec::new();
        for (number, fields) in entries {
            let time_us = 1_767_225_600_000_000 + number;
            export.extend(
                format!("__REALTIME_TIMESTAMP={time_us}\n__MONOTONIC_TIMESTAMP={}\n", number + 1).bytes(),
            );
            export.extend([b"_BOOT_ID=0123456789abcdef0123456789abcdef\n", &fields[..], b"\n"].concat());
        }
        let mut remote = Command::new("/lib/systemd/systemd-journal-remote");
        remote.envs(env.iter().copied()).arg("--output").arg(self.machine().join(file)).arg("-");
        Outcome::of(&mut remote, &export).ok();
    }

    fn add(&self, numbers: Range<u64>) {
        self.write("system.journal", &[], numbers.map(numbered));
    }

    /// systemd rotates a file whose hash table is filling up, as this many new fields make it.
    fn rotate_by_adding(&self, number: u64) {
        let before = self.files().len();
        for round in 0.. {
            let filler = |entry| {
                let fields = (0..500).map(move |field| format!("FILLER={number}-{round}-{entry}-{field}\n"));
                (number, format!("_SYSTEMD_UNIT=filler.service\n{}", String::from_iter(fields)).into_bytes())
            };
            self.write("system.journal", &[], (0..100).map(filler));
            if self.files().len() > before {
                return;
            }
        }
    }

    fn files(&self) -> Vec<PathBuf> {
        fs::read_dir(self.machine()).unwrap().map(|entry| entry.unwrap().path()).collect()
    }

    /// Deletes all archived files.
    fn vacuum(&self) {
        let mut journalctl = Command::new("journalctl");
        Outcome::of(journalctl.arg("--directory").arg(self.machine()).arg("--vacuum-files=1"), b"").ok();
        assert_eq!(self.files().len(), 1);
    }
}

fn numbered(number: u64) -> (u64, Vec<u8>) {
    (number, format!("MESSAGE=entry {number}\n_SYSTEMD_UNIT=shop.service\nPRIORITY=6\n").into())
}

fn binary_field(name: &str, value: &[u8]) -> Vec<u8> {
    [name.as_bytes(), b"\n", &(value.len() as u64).to_le_bytes(), value, b"\n"].concat()
}

fn rig_on(store: &Store, journal: &Journal, options: &str) -> Rig {
    let server = Server::serve(store);
    let agent =
        Agent::new("web1", &server.invite()).options(&format!("--journal {}", journal.folder().display()));
    let rig = Rig::of(agent.connected(&server), server);
    rig.server.run(&format!("logs add sys --journal {options}"));
    rig
}

fn texts(numbers: impl IntoIterator<Item = u64>) -> String {
    numbers.into_iter().map(|number| format!("entry {number}\n")).collect()
}

fn entries_are_stored_once_through_restarts_and_rotations(store: &Store) {
    let journal = Journal::new();
    journal.add(0..3000);
    let mut rig = rig_on(store, &journal, "--unit shop");
    journal.add(3000..3010);
    wait_until("the entries, unprompted", || count(&rig.server, "sys") == 3010);
    rig.kill_agent();
    journal.add(3010..3020);
    journal.rotate_by_adding(3020);
    journal.add(3020..3030);
    rig.server.start();
    rig.agent.start();
    assert_eq!(rig.stored("sys"), texts(0..3030));

    // What was read may be vacuumed. A file that turns up late is read though its entries are old.
    rig.kill_agent();
    journal.vacuum();
    journal.write("remote.journal", &[], [numbered(5)]);
    fs::copy(journal.machine().join("system.journal"), journal.folder().join("copy.journal")).unwrap();
    rig.agent.start();
    assert_eq!(rig.stored("sys"), texts((0..3030).chain([5])));
    assert_eq!(rig.server.gaps("sys").len(), 0);
    rig.server.run("status --check");
}

#[test]
fn entries_that_are_vacuumed_unread_give_a_notice() {
    let journal = Journal::new();
    journal.add(0..10);
    let mut rig = rig_on(&Store::Embedded, &journal, "--unit shop.service");
    rig.settle();
    rig.kill_agent();
    journal.add(10..20);
    journal.rotate_by_adding(20);
    journal.add(20..30);
    journal.vacuum();
    for _ in 0..2 {
        rig.agent.start();
        assert_eq!(rig.stored("sys"), texts((0..10).chain(20..30)));
        let [gap] = &rig.server.gaps("sys")[..] else { panic!("{:?}", rig.server.gaps("sys")) };
        assert!(gap["reason"].as_str().unwrap().contains("vacuumed"), "{gap}");
        rig.kill_agent();
    }
}

#[test]
fn a_running_agent_finishes_a_file_that_is_deleted() {
    let journal = Journal::new();
    journal.add(0..10);
    let rig = rig_on(&Store::Embedded, &journal, "--from end");
    rig.settle();
    rig.agent.process().frozen(|| {
        journal.add(10..20);
        fs::remove_file(journal.machine().join("system.journal")).unwrap();
        journal.add(20..30);
    });
    assert_eq!((rig.stored("sys"), rig.server.gaps("sys").len()), (texts(10..30), 0));
}

#[test]
fn fields_are_fields_in_every_layout_and_compression() {
    let journal = Journal::new();
    let long = format!("Traceback:\n{}pin=1234", "  line\n".repeat(500));
    let layouts = [("1", "zstd"), ("0", "xz"), ("0", "lz4")];
    for (number, (compact, compression)) in layouts.into_iter().enumerate() {
        let env = [("SYSTEMD_JOURNAL_COMPACT", compact), ("SYSTEMD_JOURNAL_COMPRESS", compression)];
        let fields = "PRIORITY=3\n_SYSTEMD_UNIT=init.scope\nUNIT=db.service\nSYSLOG_IDENTIFIER=systemd\n_PID=1\n\
            _HOSTNAME=web1\nORDER_ID=007\n_SOURCE_REALTIME_TIMESTAMP=1767225599000001\n";
        let entry = [binary_field("MESSAGE", long.as_bytes()), fields.into()].concat();
        journal.write(&format!("{compression}.journal"), &env, [(number as u64, entry)]);
    }
    let printed = br#"MESSAGE={"level":"warn","user":7}
PRIORITY=6
"#;
    journal.write(
        "more.journal",
        &[],
        [(9, printed.into()), (10, binary_field("MESSAGE", &[b'x'; 600_000]))],
    );
    let rig = rig_on(&Store::Embedded, &journal, r"--mask pin=\d+");
    rig.settle();
    let events =
        rig.server.json("search sys 'unit=db.service priority=3 level=error program=systemd ORDER_ID=007'");
    assert_eq!(column(&events, "raw"), [(); 3].map(|()| long.replace("pin=1234", "***")));
    let (event, fields) = (&events[0], &events[0]["fields"]);
    assert_eq!(
        json!([event["time"], event["agent"], event["path"]]),
        json!(["2025-12-31T23:59:59.000001Z", "web1", "journal"])
    );
    assert_eq!(
        json!([fields["pid"], fields["host"], fields["_SYSTEMD_UNIT"]]),
        json!([1, "web1", "init.scope"])
    );
    assert_eq!(count(&rig.server, "sys 'level=warn priority=6 user=7'"), 1);
    assert_eq!(column(&rig.server.gaps("sys"), "reason"), ["an entry was too long to keep whole"]);
}

#[test]
fn an_agent_reads_the_journal_only_if_it_is_told_to() {
    let rig = Rig::bare();
    assert!(rig.server.attempt("logs add sys --journal").ok().stderr.contains("start one with --journal"));
    rig.server.attempt("status --check").refused(&["start one with --journal"]);
    rig.server.attempt("logs add other --path /a --unit ssh").refused(&["give --journal too"]);
}

#[test]
fn serve_shows_what_it_can_read_of_the_journal_and_says_what_it_cannot() {
    let journal = Journal::new();
    journal.add(0..3);
    put(journal.machine().join("odd.journal"), "x".repeat(1000));
    let mut server =
        Server::new("serve", &Store::Embedded).options(&format!("--journal {}", journal.folder().display()));
    server.start();
    server.settle();
    assert!(server.process().log().contains("not all of the journal can be read"));
    server.attempt("status --check").refused(&["odd.journal", "no journal file"]);
    // It goes on without the flag, as it does with files.
    server.options.clear();
    journal.add(3..5);
    server.start();
    server.settle();
    assert_eq!(server.run("tail journal"), texts(0..5));
}
