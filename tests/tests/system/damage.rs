//! Stored data that is hurt: readers get the rest and are told, `status` and `check` fail, and a repair ends it.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use logweir_tests::*;

use crate::rig::*;

on_both_stores!(
    damaged_filters_and_indexes_lead_to_a_scan,
    an_hourly_file_that_goes_before_it_is_stored_leaves_a_notice,
    a_damaged_snapshot_holds_its_log_and_a_lost_one_is_told_of,
);

const RUN_LINES: usize = 12_000;
/// Two large runs, and a little.
const LINES: u64 = 25_000;

/// A log whose lines are all in one finished part.
fn stored(server: Server, options: &str) -> Rig {
    let mut rig = Rig::on(server).collecting("app.log", options);
    rig.write(LINES);
    rig.check();
    rig.server.start();
    rig.server.run("logs reindex app");
    rig.server.run("check");
    rig
}

fn files(server: &Server, extension: &str) -> Vec<PathBuf> {
    files_below(&server.data)
        .into_iter()
        .filter(|path| path.extension().is_some_and(|own| own == extension))
        .collect()
}

fn flip(path: &Path, offset: u64) {
    let (file, mut byte) = (File::options().read(true).write(true).open(path).unwrap(), [0]);
    file.read_exact_at(&mut byte, offset).unwrap();
    file.write_all_at(&[byte[0] ^ 4], offset).unwrap();
}

/// Numbers from `events.db`.
fn select(server: &Server, query: &str) -> Vec<u64> {
    let database = rusqlite::Connection::open(server.data.join("store/events.db")).unwrap();
    let mut rows = database.prepare(query).unwrap();
    rows.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
}

/// Changes the second cell of a column, or with `all` each of them, in HBase's own shell.
fn spoil_cells(store: &Store, column: &str, all: bool, change: &str) {
    let Store::Hbase(address) = store else { unreachable!() };
    let (prefix, family) = (address.rsplit('/').next().unwrap(), &column[..1]);
    let (qualifier, chosen) = (column.get(2..).unwrap_or(""), if all { "0..-1" } else { "1..1" });
    let hbase = "org.apache.hadoop.hbase";
    Hbase::shared().unwrap().shell(&format!(
        "table = get_table('{prefix}_30d').table
        cells = table.getScanner('{family}'.to_java_bytes).to_a.flat_map {{ |row| row.rawCells.to_a }}
        cells.select! {{ |cell| String.from_java_bytes({hbase}.CellUtil.cloneQualifier(cell)).start_with?('{qualifier}') }}
        cells[{chosen}].each {{ |cell| value = {hbase}.CellUtil.cloneValue(cell).to_a; {change}; \
         table.put({hbase}.client.Put.new({hbase}.CellUtil.cloneRow(cell)).addColumn('{family}'.to_java_bytes, \
         {hbase}.CellUtil.cloneQualifier(cell), cell.getTimestamp, value.to_java(:byte))) }}\n"
    ));
}

const FLIP: &str = "value[value.length / 2] ^= 4";

/// What must hold once some, but no more than `lost_max`, of the lines cannot be read.
fn check_loss_is_told_and_repaired(rig: &mut Rig, lost_max: usize) {
    let (server, file) = (&rig.server, &rig.file);
    let download = server.attempt("download app").ok();
    let tally = rig.lines.tally(&download.stdout);
    assert!((1..=lost_max).contains(&tally.lost.len()), "{tally}");
    assert!(Tally { lost: Vec::new(), ..rig.lines.tally(&download.stdout) }.is_exact(), "{tally}");
    let (left, archive) =
        (rig.lines.count as usize - tally.lost.len(), server.path("a.zst").display().to_string());
    let told = ["log app", file, "web1", "from 20"];
    // A report reads the blocks beside the rows, and so loses nothing with a row.
    let report = "stats app /fox/ --by @path";
    let is_report_whole = server.json(report)[0]["count"] == rig.lines.count;
    assert_eq!(is_report_whole, lost_max == 1);
    let commands = ["download app", "search app --limit 0", "tail app -n 90000"];
    for command in commands.into_iter().chain((!is_report_whole).then_some(report)) {
        let warning = server.attempt(command).ok().stderr;
        assert!(told.iter().all(|words| warning.contains(words)), "{command}: {warning}");
    }
    let found = server.json("search app --limit 0");
    assert_eq!(found.iter().filter(|event| event.get("gap").is_none()).count(), left);
    assert!(found.iter().any(|event| event.get("gap").is_some()));
    let plain = server.http().get("/api/v1/download?log=app");
    assert!(plain.header("x-logweir-warning").contains("damaged") && plain.body == download.stdout);
    assert!(server.attempt(&format!("archive app -o {archive}")).ok().stderr.contains(file));
    server.run(&format!("restore {archive} --as copy"));
    assert!(server.download("copy") == download.stdout && !server.gaps("copy").is_empty());
    server.run("logs remove copy --purge");

    server.attempt("status --check").refused(&["log app", file, "check --repair"]);
    assert!(server.http().get("/metrics").text().contains("logweir_damaged_parts{log=\"app\"} 1"));
    let backup = server.attempt(&format!("backup {}", server.path("backup").display())).ok();
    assert!(backup.stderr.contains("damaged"), "{}", backup.stderr);
    assert!(server.attempt("check").refused(&["damaged"]).text().contains(file));
    assert!(server.attempt("check app --repair").refused(&["lost"]).text().contains(file));
    server.run("check");
    server.run("status --check");
    assert!(server.attempt("stats app").ok().stderr.contains("lines were lost"));
    let counter = format!("logweir_events_total{{log=\"app\"}} {}\n", rig.lines.count);
    assert!(server.http().get("/metrics").text().contains(&counter));
    assert!(server.download("app") == download.stdout && !server.gaps("app").is_empty());
    rig.write(10);
    assert_eq!(rig.stored("app").lines().count(), left + 10);
}

#[test]
fn a_flipped_bit_costs_one_run() {
    let mut rig = stored(Server::serve(&Store::Embedded), "");
    let middles = select(&rig.server, "SELECT offset + block_len / 2 FROM runs WHERE number = 1");
    flip(&files(&rig.server, "seg")[0], middles[0]);
    check_loss_is_told_and_repaired(&mut rig, RUN_LINES);
}

#[test]
fn a_flipped_bit_costs_one_run_on_hbase() {
    let Some(store) = Store::hbase() else { return };
    let mut rig = stored(Server::serve(&store), "--layout blocks");
    spoil_cells(&store, "b:b", false, FLIP);
    check_loss_is_told_and_repaired(&mut rig, RUN_LINES);
}

#[test]
fn a_row_that_is_cut_short_costs_one_line_on_hbase() {
    let Some(store) = Store::hbase() else { return };
    let mut rig = stored(Server::serve(&store), "--layout lines");
    spoil_cells(&store, "l", false, "value.pop");
    check_loss_is_told_and_repaired(&mut rig, 1);
}

#[test]
fn a_deleted_segment_costs_its_part_and_fails_neither_backup_nor_reindex() {
    let mut rig = stored(Server::serve(&Store::Embedded), "");
    let segment = files(&rig.server, "seg").remove(0);
    rig.write(1500);
    rig.settle();
    fs::remove_file(segment).unwrap();
    let backup = rig.server.attempt(&format!("backup {}", rig.server.path("backup").display())).ok();
    assert!(backup.stderr.contains("missing"), "{}", backup.stderr);
    assert!(rig.server.attempt("logs reindex app").ok().stderr.contains(&rig.file));
    let tally = rig.lines.tally(&rig.server.download("app"));
    assert_eq!(tally.lost, Vec::from_iter(0..LINES));
    assert!(!rig.server.gaps("app").is_empty());
    rig.server.run("check");
}

#[test]
fn damage_that_nobody_has_read_is_found_after_a_start() {
    let mut rig = stored(Server::serve(&Store::Embedded), "");
    flip(&files(&rig.server, "seg")[0], 100);
    rig.server.start();
    wait_until("the damage to be found", || rig.server.attempt("status --check").stderr.contains("damaged"));
}

#[test]
fn a_deleted_open_segment_is_rebuilt_from_its_hourly_file() {
    for restart in [false, true] {
        let mut rig = Rig::new();
        rig.write(RUN_LINES as u64 + 500);
        rig.check();
        fs::remove_file(&files(&rig.server, "seg")[0]).unwrap();
        if restart {
            rig.server.start();
        }
        rig.write(2500);
        rig.settle();
        rig.server.run("check --repair");
        rig.check();
        rig.server.run("check");
    }
}

fn check_every_id_is_found(rig: &Rig) {
    for id in (0..LINES).step_by(487) {
        assert_eq!(count(&rig.server, &format!("ids id=i{id}x")), 1, "{id}");
        assert_eq!(count(&rig.server, &format!("ids i{id}x")), 1, "{id}");
    }
}

fn damaged_filters_and_indexes_lead_to_a_scan(store: &Store) {
    let mut rig = Rig::on(Server::serve(store));
    let lines: String = (0..LINES).map(|id| format!("{{\"id\":\"i{id}x\"}}\n")).collect();
    rig.server.feed("import ids - --index id --layout blocks", lines).ok();
    rig.server.start();
    rig.server.run("logs reindex ids");
    if let Store::Embedded = store {
        // Zeroes say that no word is there.
        let segment = File::options().write(true).open(&files(&rig.server, "seg")[0]).unwrap();
        let filters = select(&rig.server, "SELECT offset + block_len + 20 FROM runs");
        let index = select(&rig.server, "SELECT (index_offset + length) / 2 FROM segments");
        filters.into_iter().chain(index).for_each(|offset| segment.write_all_at(&[0; 500], offset).unwrap());
    } else {
        spoil_cells(store, "f", true, "value.fill(0, 20, value.length / 2)");
    }
    rig.server.start();
    check_every_id_is_found(&rig);
    rig.server.attempt("status --check").refused(&["no line is lost"]);
    rig.server.attempt("check").refused(&["damaged"]);
    assert!(rig.server.run("check --repair").contains("repaired"));
    rig.server.run("check");
    check_every_id_is_found(&rig);
    let explained = rig.server.attempt("search ids id=i7x --explain").ok().stderr;
    assert!(explained.contains("runs: 1 read"), "{explained}");
}

#[test]
fn a_used_folder_that_has_lost_a_database_is_refused() {
    let mut rig = stored(Server::serve(&Store::Embedded), "");
    rig.server.stop();
    for name in ["store/events.db", "store/catalog.db", "logweir.json"] {
        let (path, kept) = (rig.server.data.join(name), rig.server.path("kept"));
        fs::rename(&path, &kept).unwrap();
        for is_empty in [false, true] {
            if is_empty {
                fs::write(&path, "").unwrap();
            }
            Outcome::of(&mut rig.server.command(), b"")
                .refused(&[name.rsplit('/').next().unwrap(), "backup"]);
        }
        fs::rename(&kept, &path).unwrap();
    }
    rig.server.start();
    rig.check();
}

fn rebuilding(server: &Server) -> std::process::Command {
    let mut command = server.command();
    command.arg("--rebuild-index");
    command
}

#[test]
fn a_rebuild_that_would_lose_lines_or_has_no_store_is_refused() {
    let mut rig = stored(Server::serve(&Store::Embedded), "");
    rig.server.stop();
    let (segments, away) = (rig.server.data.join("store/segments"), rig.server.path("away"));
    let finished = files(&rig.server, "seg").into_iter().min().unwrap();
    fs::rename(&segments, &away).unwrap();
    Outcome::of(&mut rebuilding(&rig.server), b"").refused(&["are missing", finished.to_str().unwrap()]);
    fs::rename(&away, &segments).unwrap();
    rig.server.start();
    rig.check();

    let unused = Server::new("serve", &Store::Embedded);
    Outcome::of(&mut rebuilding(&unused), b"").refused(&["no embedded store", "--data"]);
    assert!(!unused.data.join("logweir.json").exists());
}

#[test]
fn a_lost_index_is_rebuilt_from_the_segments() {
    let mut rig = stored(Server::serve(&Store::Embedded), "");
    rig.write(RUN_LINES as u64 + 500);
    rig.check();
    let before = rig.server.json("search app --limit 0");
    rig.server.stop();
    fs::write(rig.server.data.join("store/events.db"), "noise").unwrap();

    Outcome::of(&mut rig.server.command(), b"").refused(&["--rebuild-index"]);
    let finished = files(&rig.server, "seg").into_iter().min().unwrap();
    let last_byte = finished.metadata().unwrap().len() - 1;
    flip(&finished, last_byte);
    Outcome::of(&mut rebuilding(&rig.server), b"").refused(&[finished.to_str().unwrap(), "restore a backup"]);
    flip(&finished, last_byte);

    rig.server.start_as(rebuilding(&rig.server));
    rig.check();
    assert!(rig.server.json("search app --limit 0") == before);
    rig.server.run("check");
    flip(&finished, last_byte);
    assert!(rig.server.attempt("check").refused(&["damaged"]).text().contains("footer"));
}

#[test]
fn an_hourly_file_that_cannot_be_read_becomes_a_gap_and_collection_goes_on() {
    let server = Server::new("serve", &Store::Embedded).env("LOGWEIR_FAULT", "read-hourly:1:fail").started();
    let mut rig = Rig::on(server).collecting("app.log", "");
    rig.write(100);
    rig.settle();
    let is_whole = rig.lines.tally(&rig.server.download("app")).is_exact();
    assert!(rig.server.process().log().contains("injected fault"));
    assert!(is_whole || !rig.server.gaps("app").is_empty());
    let new = rig.lines.take(10);
    append(&rig.file, &new);
    assert!(rig.stored("app").ends_with(&new));
}

#[test]
fn an_hourly_file_that_is_cut_short_under_the_server_does_not_kill_it() {
    let mut rig = Rig::new();
    rig.write(3500);
    rig.check();
    let hourly = files_below(rig.server.data.join("spool"))
        .into_iter()
        .max_by_key(|path| path.metadata().unwrap().len());
    File::options().write(true).open(hourly.unwrap()).unwrap().set_len(5000).unwrap();
    rig.server.attempt("tail app -n 3500").ok();
    rig.server.attempt("check").refused(&["damaged"]);
    rig.server.start();
    let new = rig.lines.take(10);
    append(&rig.file, &new);
    let stored = rig.stored("app");
    assert!(stored.ends_with(&new) && rig.lines.tally(stored.as_bytes()).lost.is_empty());
}

#[test]
fn damage_to_a_write_ahead_log_undoes_no_change_and_loses_no_line() {
    let mut rig = stored(Server::serve(&Store::Embedded), "");
    let revoked = rig.server.run("tokens create leaked --role admin");
    rig.server.run("tokens revoke leaked");
    rig.write(1500);
    rig.settle();
    rig.kill_agent();
    rig.server.kill();
    for log in files(&rig.server, "db-wal").iter().filter(|log| log.metadata().unwrap().len() > 100) {
        flip(log, 100);
    }
    rig.server.start();
    rig.server.settle();
    rig.server.cli_as(revoked.trim()).attempt("logs list").refused(&["revoked"]);
    rig.lines.assert_once(&rig.server.download("app"));
}

#[test]
fn damage_to_the_stores_own_tables_reaches_status_and_readers() {
    let mut rig = stored(Server::serve(&Store::Embedded), "");
    rig.server.stop();
    let database = rusqlite::Connection::open(rig.server.data.join("store/events.db")).unwrap();
    database.execute("UPDATE parts SET log = log + 1", []).unwrap();
    drop(database);
    rig.server.start();
    wait_until("the trouble to show", || rig.server.attempt("status --check").stderr.contains("events.db"));
    assert!(rig.server.attempt("search app").ok().stderr.contains("events.db"));
    assert!(rig.server.attempt("check app").refused(&[]).text().contains("events.db"));
}

#[test]
fn a_database_that_is_deleted_under_the_server_takes_no_more_lines() {
    let mut rig = stored(Server::serve(&Store::Embedded), "");
    fs::remove_file(rig.server.data.join("store/events.db")).unwrap();
    rig.write(10);
    wait_until("the trouble to show", || {
        rig.server.attempt("status --check").stderr.contains("cannot be stored")
    });
    assert!(rig.server.attempt("check").refused(&[]).text().contains("deleted"));
}

fn an_hourly_file_that_goes_before_it_is_stored_leaves_a_notice(store: &Store) {
    let mut rig = Rig::on(Server::serve(store)).collecting("app.log", "");
    rig.write(1500);
    rig.check();
    // Each of these counts only the commits that those before it have let pass.
    let faults = ["commit:1:fail"; 2000];
    let mut failing = rig.server.command();
    failing.env("LOGWEIR_FAULT", faults.join(","));
    rig.server.start_as(failing);
    rig.write(500);
    wait_until("the lines to be synced", || {
        rig.lines.tally(&rig.server.attempt("tail app -n 2000").stdout).is_exact()
    });
    // This seals the part. Of one that was open, the snapshot knows nothing, so its lines are simply read again.
    let snapshot = fs::read(&files(&rig.server, "snapshot")[0]).unwrap();
    rig.server.run("logs set app --retain 29d");
    wait_until("the part to be sealed", || fs::read(&files(&rig.server, "snapshot")[0]).unwrap() != snapshot);
    rig.server.stop();
    files(&rig.server, "log").iter().for_each(|file| fs::remove_file(file).unwrap());
    for _ in 0..2 {
        rig.server.start();
        rig.write(10);
        let tally = rig.lines.tally(rig.stored("app").as_bytes());
        assert_eq!(tally, Tally { lost: Vec::from_iter(1500..2000), ..Tally::default() });
        assert_eq!(rig.server.gaps("app").len(), 2, "one for each file, and no more after a restart");
    }
}

fn a_damaged_snapshot_holds_its_log_and_a_lost_one_is_told_of(store: &Store) {
    let mut rig = stored(Server::serve(store), "");
    wait_until("the hourly files to go", || files(&rig.server, "log").is_empty());
    rig.server.stop();
    let snapshot = files(&rig.server, "snapshot").remove(0);
    put(&snapshot, fs::read_to_string(&snapshot).unwrap().replace("\"offset\":", "\"offset\":1"));
    rig.server.start();
    rig.server.attempt("status --check").refused(&["checksum", "delete that file"]);
    fs::remove_file(snapshot).unwrap();
    rig.server.start();
    rig.settle();
    rig.server.attempt("status --check").refused(&["log app", "lines may be repeated"]);
}

#[test]
fn only_admins_check_and_only_their_own_projects() {
    let server = Server::serve(&Store::Embedded);
    ["shop/a", "bank/b"].iter().for_each(|log| drop(server.feed(&format!("import {log} -"), "line\n").ok()));
    let cli = |role| {
        server.cli_as(server.run(&format!("tokens create {role} --role {role} --project shop")).trim())
    };
    cli("read").attempt("check").refused(&["admin"]);
    let admin = cli("admin");
    assert_eq!(column(&admin.json("check"), "log"), ["shop/a"]);
    admin.attempt("check bank/b").refused(&["no log"]);
}
