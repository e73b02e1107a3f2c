//! A program that writes numbered lines, and logrotate at work on its file.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use logweir_tests::{Numbered, logrotate};
use parking_lot::Mutex;

pub struct Scheme {
    name: &'static str,
    directives: &'static str,
    /// Whether logrotate itself would lose what is written while it runs.
    pause: bool,
}

pub const SCHEMES: [Scheme; 8] = [
    Scheme { name: "create", directives: "create", pause: false },
    Scheme { name: "compress", directives: "create,compress", pause: true },
    Scheme { name: "delaycompress", directives: "create,compress,delaycompress", pause: false },
    Scheme { name: "copytruncate", directives: "copytruncate", pause: true },
    Scheme { name: "copytruncate-compress", directives: "copytruncate,compress", pause: true },
    Scheme { name: "dateext", directives: "nocreate,dateext,dateformat -%Y%m%d-%s", pause: false },
    Scheme {
        name: "dateext-compress",
        directives: "create,compress,dateext,dateformat -%Y%m%d-%s",
        pause: true,
    },
    Scheme { name: "olddir", directives: "create,compress,delaycompress,olddir old", pause: false },
];

pub struct Source {
    pub label: String,
    path: PathBuf,
    scheme: &'static Scheme,
    open: Mutex<(File, Numbered)>,
    rotated_second: Mutex<i64>,
}

fn open(path: &Path) -> std::io::Result<File> {
    File::options().create(true).append(true).open(path)
}

impl Source {
    /// It writes to `app.log` in a folder of its own below `logs`.
    pub fn new(agent: &str, logs: &Path, scheme: &'static Scheme) -> Result<Source> {
        let folder = logs.join(scheme.name);
        let label = format!("{agent}/{}", scheme.name);
        fs::create_dir_all(folder.join("old"))?;
        let path = folder.join("app.log");
        let open = Mutex::new((open(&path)?, Numbered::new(&label)));
        Ok(Source { label, path, scheme, open, rotated_second: Mutex::new(0) })
    }

    pub fn numbered(&self) -> Numbered {
        self.open.lock().1.clone()
    }

    /// Writes until there are `lines` in all, unless it is paused. Says whether there are.
    pub fn write_up_to(&self, lines: u64) -> Result<bool> {
        let Some(mut open) = self.open.try_lock() else { return Ok(false) };
        let (file, numbered) = &mut *open;
        let text = numbered.take(lines.saturating_sub(numbered.count));
        // In two pieces, so that the agent meets half lines.
        let (first, second) = text.as_bytes().split_at(text.len() / 3);
        file.write_all(first)?;
        file.write_all(second)?;
        Ok(true)
    }

    /// Unless the scheme needs a pause, lines go on into the renamed file until logrotate has ended.
    pub fn rotate(&self) -> Result<()> {
        let mut rotated_second = self.rotated_second.lock();
        // A dated name can be given only once. The clock that logrotate reads is up to a tick of the kernel behind.
        let second_of_logrotate = || (Timestamp::now() - Duration::from_millis(20)).as_second();
        while self.scheme.directives.contains("dateext") && second_of_logrotate() <= *rotated_second {
            std::thread::sleep(Duration::from_millis(20));
        }
        let paused = self.scheme.pause.then(|| self.open.lock());
        logrotate(&self.path, self.scheme.directives);
        *rotated_second = Timestamp::now().as_second();
        paused.unwrap_or_else(|| self.open.lock()).0 = open(&self.path)?;
        Ok(())
    }
}
