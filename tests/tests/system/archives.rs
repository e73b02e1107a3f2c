//! Archives and backups.

use std::fs;

use logweir_tests::*;

use crate::rig::*;

on_both_stores!(an_archive_moves_a_log_to_another_store_and_back);

fn an_archive_moves_a_log_to_another_store_and_back(store: &Store) {
    let rig = Rig::bare().collecting("*.log", "--format java");
    let event = |at: u32| {
        format!(
            "2024-05-{:02} 10:00:00,000 WARN shop.Cart - event {at}\r\n\tat shop.Cart.add\r\n",
            1 + at / 500
        )
    };
    append(&rig.file, (0..2500).map(event).collect::<String>());
    rig.settle();
    append(rig.agent.path("other.log"), b"no time and a bad byte \xff\n");
    rig.settle();
    let view = |server: &Server, log: &str| {
        let events = server.json(&format!("tail {log} -n 5000"));
        (["agent", "path", "time", "raw", "fields"].map(|key| column(&events, key)), server.download(log))
    };
    let (second, file) = (Server::serve(store), rig.server.path("app.zst").display().to_string());
    rig.server.run(&format!("archive app -o {file}"));
    let whole = fs::read(&file).unwrap();
    second
        .attempt(&format!("restore {}", put(second.path("cut.zst"), &whole[..whole.len() - 9])))
        .refused(&["archive"]);
    assert_eq!(second.json("logs list").len(), 0);
    for _ in 0..2 {
        second.run(&format!("restore {file}"));
        assert!(view(&second, "app") == view(&rig.server, "app"));
    }
    let back = second.path("back.zst").display().to_string();
    second.run(&format!("archive app --since 2024-05-02 --until 2024-05-04 -o {back}"));
    rig.server.run(&format!("restore {back} --as back"));
    assert!(rig.server.run("download back") == (500..1500).map(event).collect::<String>());
}

#[test]
fn each_day_is_archived_by_itself() {
    let clock = Clock::new();
    // Noon, so that the test does not span two days by chance.
    let noon = 36 * 3600 - (std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() % 86_400) as i64;
    clock.shift(noon);
    let server = clock.serve(&Store::Embedded);
    let folder = server.path("archives");
    let config =
        put(server.path("config.toml"), format!("archive_folder = {folder:?}\narchive_every = \"day\"\n"));
    let mut rig = Rig::on(server.options(&format!("--config {config}")).started()).collecting("app.log", "");
    let archives = || {
        files_below(&folder)
            .into_iter()
            .filter(|file| file.file_name().unwrap().to_str().unwrap().starts_with("app-2"))
            .collect::<Vec<_>>()
    };
    for day in 1..=2 {
        rig.write(1500);
        rig.check();
        clock.shift(noon + day * 86_400);
        wait_until("the day's archive", || archives().len() == day as usize);
        rig.server.start();
    }
    let other = Server::serve(&Store::Embedded);
    for file in archives() {
        let text = String::from_utf8(zstd::decode_all(&*fs::read(&file).unwrap()).unwrap()).unwrap();
        assert_eq!(text.lines().filter(|line| line.starts_with("app ")).count(), 1500);
        other.run(&format!("restore {}", file.display()));
    }
    rig.lines.assert_once(&other.download("app"));
}

#[test]
fn a_backup_taken_under_load_serves_as_the_data_folder() {
    let mut rig = Rig::new();
    let (token, copy) = (rig.server.run("tokens create ci --role read"), rig.server.path("backup"));
    rig.write(5000);
    rig.check();
    rig.server.run("logs set app --format plain");
    let before = rig.lines.clone();
    rig.write(50_000);
    rig.server.run(&format!("backup {}", copy.display()));
    rig.server.attempt(&format!("backup {}", copy.display())).refused(&[copy.to_str().unwrap()]);
    rig.write(5000);
    rig.check();
    rig.kill_agent();
    rig.server.kill();
    fs::remove_dir_all(&rig.server.data).unwrap();

    rig.server = rig.server.data(&copy).started();
    rig.server.settle();
    assert!(before.tally(&rig.server.cli_as(&token).download("app")).lost.is_empty());
    rig.agent.start();
    rig.check();
}

#[test]
fn the_servers_own_agent_goes_on_from_a_backup_and_after_being_revoked() {
    let (server, mut lines) = (Server::new("serve", &Store::Embedded), Numbered::new("app"));
    let (file, copy) = (server.path("logs/app.log"), server.path("backup"));
    lines.append(&file, 10);
    let mut server = server.options(file.to_str().unwrap()).started();
    server.settle();
    server.run(&format!("backup {}", copy.display()));
    server.kill();
    lines.append(&file, 10);

    let mut server = server.data(&copy).started();
    server.settle();
    lines.assert_once(&server.download("app"));
    server.run("agents revoke local");
    lines.append(&file, 10);
    server.start();
    server.settle();
    lines.assert_once(&server.download("app"));
}
