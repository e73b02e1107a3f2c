//! Running the real logrotate.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use crate::Outcome;

const SECONDS_PER_DAY: i32 = 86_400;

/// Rotates a file now. `directives` are divided by commas, and keep 50 generations unless they say otherwise.
#[track_caller]
pub fn logrotate(path: impl AsRef<Path>, directives: &str) {
    logrotate_days_ago(path.as_ref(), directives, 0);
}

/// As [`logrotate`], with an earlier date for `dateext`.
///
/// The date comes from a time zone that is whole days behind UTC. Writing the day into `dateformat` would not do:
/// logrotate finds its older generations by that format, so it would never compress them late or delete them.
#[track_caller]
pub fn logrotate_days_ago(path: &Path, directives: &str, days_ago: i32) {
    let folder = tempfile::tempdir().unwrap();
    let [config, state, zone] = ["config", "state", "zone"].map(|name| folder.path().join(name));
    let directives = directives.replace(',', "\n");
    fs::write(&config, format!("\"{}\" {{\nrotate 50\n{directives}\n}}\n", path.display())).unwrap();
    // It refuses settings that others may write.
    fs::set_permissions(&config, fs::Permissions::from_mode(0o600)).unwrap();
    fs::write(&zone, zone_file(-days_ago * SECONDS_PER_DAY)).unwrap();
    let program = Some("/usr/sbin/logrotate").filter(|path| Path::new(path).exists()).unwrap_or("logrotate");
    let mut command = Command::new(program);
    command.env("TZ", zone).arg("--force").arg("--state").arg(state).arg(config);
    Outcome::of(&mut command, b"").ok();
}

/// A zone with one fixed offset, in version 1 of the format of `man 5 tzfile`. `TZ` alone allows only 24 hours.
fn zone_file(offset_seconds: i32) -> Vec<u8> {
    const NAME: &[u8] = b"TEST\0";
    let mut bytes = b"TZif".to_vec();
    // The version, 15 reserved bytes, and four counts of things that this zone has none of.
    bytes.extend([0; 32]);
    // The counts of local time types, and of bytes in their names.
    bytes.extend(1_u32.to_be_bytes());
    bytes.extend((NAME.len() as u32).to_be_bytes());
    // The one type: its offset, that it is not summer time, and where its name starts.
    bytes.extend(offset_seconds.to_be_bytes());
    bytes.extend([0, 0]);
    bytes.extend(NAME);
    bytes
}
