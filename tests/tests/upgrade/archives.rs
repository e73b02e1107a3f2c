//! Archives that the old version has made.

use logweir_tests::{Server, Store};

use crate::answers::assert_same;
use crate::samples::{self, SAMPLES};
use crate::site::{Backend, Site};
use crate::source::{Source, check_all};

on_every_backend!(an_old_archive_restores_whole);

fn an_old_archive_restores_whole(backend: &Backend) {
    let mut site = Site::old(backend);
    samples::collect(&mut site);
    add_log_with_a_notice(&mut site, "with-notice");
    let logs = Vec::from_iter(SAMPLES.iter().map(|sample| sample.log).chain(["with-notice"]));
    let archives = Vec::from_iter(logs.iter().map(|log| Archive::make(&site.server, log)));

    site.upgrade_server();
    let empty = Server::serve(&Store::Embedded);
    for archive in &archives {
        let Archive { log, file, .. } = archive;
        empty.run(&format!("restore {file}"));
        archive.check(&empty, log);
        site.server.run(&format!("restore {file} --as {log}-copy"));
        archive.check(&site.server, &format!("{log}-copy"));
        // The log that it was taken from still holds these events, so this adds nothing.
        site.server.run(&format!("restore {file}"));
        archive.check(&site.server, log);
    }
}

fn add_log_with_a_notice(site: &mut Site, log: &str) {
    let mut source = Source::new(site, log, "create");
    source.write();
    source.add_log(site, "app.log", "");
    site.settle();
    site.stop_agent();
    source.write_and_lose();
    source.write();
    site.agent.start();
    check_all(site, &[source]);
}

/// A file, and what its log held when it was made.
struct Archive {
    log: String,
    file: String,
    events: Vec<serde_json::Value>,
    bytes: Vec<u8>,
}

impl Archive {
    fn make(server: &Server, log: &str) -> Archive {
        let file = server.path(&format!("{}.zst", log.replace('/', "-"))).display().to_string();
        server.run(&format!("archive {log} -o {file}"));
        let events = server.json(&format!("tail {log} -n 10000"));
        Archive { log: log.into(), file, events, bytes: server.download(log) }
    }

    #[track_caller]
    fn check(&self, server: &Server, log: &str) {
        assert!(server.download(log) == self.bytes, "the bytes of {log} differ from those archived");
        let tail = format!("tail {log} -n 10000");
        assert_same(&tail, &self.events, &server.json(&tail), &["log", "position"]);
    }
}
