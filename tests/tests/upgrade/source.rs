//! A log of numbered lines in a folder of its own, and what should have become of them.

use std::path::PathBuf;

use logweir_tests::{Numbered, Tally, logrotate};

use crate::site::Site;

const LINES_PER_WRITE: u64 = 40;

pub struct Source {
    log: String,
    /// Its `app.log`.
    pub file: PathBuf,
    lines: Numbered,
    directives: &'static str,
    /// The lines that must not be stored.
    absent: Vec<u64>,
    notice_count: usize,
}

impl Source {
    /// `directives` are for logrotate.
    pub fn new(site: &Site, log: &str, directives: &'static str) -> Source {
        Source {
            log: log.into(),
            file: site.agent.logs.join(log).join("logs/app.log"),
            lines: Numbered::new(log),
            directives,
            absent: Vec::new(),
            notice_count: 0,
        }
    }

    pub fn add_log(&self, site: &Site, glob: &str, options: &str) {
        site.add_log(&self.log, &format!("{}/logs/{glob}", self.log), options);
    }

    pub fn write(&mut self) {
        self.lines.append(&self.file, LINES_PER_WRITE);
    }

    /// Writes lines that are not to be collected.
    pub fn write_skipped(&mut self) {
        self.absent.extend(self.lines.count..self.lines.count + LINES_PER_WRITE);
        self.write();
    }

    /// Writes lines and deletes their file, which must leave one notice. No agent may be running.
    pub fn write_and_lose(&mut self) {
        self.write_skipped();
        logrotate(&self.file, "create, rotate 0");
        self.notice_count += 1;
    }

    pub fn rotate(&mut self) {
        logrotate(&self.file, self.directives);
    }

    /// What is wrong with the stored lines and notices, if anything.
    fn fault(&self, site: &Site) -> Option<String> {
        let tally = self.lines.tally(&site.server.download(&self.log));
        let notices = site.server.gaps(&self.log);
        let expected = Tally { lost: self.absent.clone(), ..Tally::default() };
        (tally != expected || notices.len() != self.notice_count).then(|| {
            format!(
                "{} ({}): {tally}, notices {notices:?}; expected {} lost and {} notices\n",
                self.log,
                self.directives,
                self.absent.len(),
                self.notice_count
            )
        })
    }
}

/// Waits until the agent has caught up, and checks every source.
#[track_caller]
pub fn check_all(site: &Site, sources: &[Source]) {
    site.settle();
    let faults = String::from_iter(sources.iter().filter_map(|source| source.fault(site)));
    assert!(faults.is_empty(), "\n{faults}");
}
