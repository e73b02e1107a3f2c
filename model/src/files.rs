//! What the writers of logweir's own files have in common.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

/// Replaces a file, for its owner's eyes only, so that a crash leaves the old content or the new. It is written first
/// under the extension `new`.
pub fn write_durably(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let draft = path.with_extension("new");
    // An old draft is written over and cut afterwards: on a full disk, room that it gave up would be taken at once.
    let mut file = File::options().write(true).create(true).truncate(false).mode(0o600).open(&draft)?;
    file.write_all(bytes)?;
    file.set_len(bytes.len() as u64)?;
    file.sync_all()?;
    fs::rename(&draft, path)?;
    File::open(path.parent().expect("a file is in a folder"))?.sync_all()
}

/// What follows a text in an hourly file or an archive, so that the next header starts a line.
pub fn padding(text: &[u8]) -> &'static [u8] {
    if text.is_empty() || text.ends_with(b"\n") { b"" } else { b"\n" }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_is_left_of_a_longer_draft() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("state.json");
        fs::write(path.with_extension("new"), "a draft that a crash has left").unwrap();
        write_durably(&path, b"short").unwrap();
        assert_eq!(fs::read(path).unwrap(), b"short");
    }
}
