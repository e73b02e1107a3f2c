//! What the writers of logweir's own files have in common.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

/// Replaces a file, for its owner's eyes only, so that a crash leaves the old content or the new. It is written first
/// under the extension `new`.
pub fn write_durably(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let draft = path.with_extension("new");
    let mut file = File::options().write(true).create(true).truncate(true).mode(0o600).open(&draft)?;
    file.write_all(bytes)?;
    file.sync_all()?;
    fs::rename(&draft, path)?;
    File::open(path.parent().expect("a file is in a folder"))?.sync_all()
}

/// What follows a text in an hourly file or an archive, so that the next header starts a line.
pub fn padding(text: &[u8]) -> &'static [u8] {
    if text.is_empty() || text.ends_with(b"\n") { b"" } else { b"\n" }
}
