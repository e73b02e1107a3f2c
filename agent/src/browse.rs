//! Showing an admin the allowed folders, and the last lines of a file.

use std::fs;
use std::io;
use std::path::Path;

use logweir_model::Decoder;
use logweir_proto::Listing;
use logweir_proto::listing::Entry;

use crate::allow::{Allow, OUTSIDE};
use crate::disk::{Content, Disk, Kind};

const ENTRIES_MAX: usize = 5000;
const SAMPLE_BYTES: u64 = 64 << 10;

/// Tells nothing of what is outside, not even whether it exists.
fn check(allow: &Allow, path: &Path) -> io::Result<()> {
    let real = path.ancestors().find_map(|ancestor| fs::canonicalize(ancestor).ok());
    real.filter(|real| allow.holds(real)).map(drop).ok_or_else(|| io::Error::other(OUTSIDE))
}

pub fn list(disk: &dyn Disk, folder: &Path) -> io::Result<Listing> {
    let allow = disk.allow();
    let mut paths = allow.folders().to_vec();
    if folder != "" {
        check(allow, folder)?;
        paths = disk.list(folder, ENTRIES_MAX + 1)?.iter().map(|entry| folder.join(&entry.name)).collect();
    }
    let more = paths.len() > ENTRIES_MAX;
    let entry = |path: &Path| {
        let found = check(allow, path).and_then(|()| disk.stat(path)).ok()?;
        let path = path.to_string_lossy().into();
        let modified_ms = Some(found.modified_ms());
        Some(Entry { path, folder: found.kind == Kind::Folder, size: found.size, modified_ms })
    };
    let mut entries: Vec<Entry> = paths.iter().take(ENTRIES_MAX).filter_map(|path| entry(path)).collect();
    entries.sort_by(|a, b| (!a.folder, &a.path).cmp(&(!b.folder, &b.path)));
    Ok(Listing { entries, more })
}

/// The last lines of a file, or the first of a compressed one, in UTF-8 if the file has a byte order mark.
pub fn sample(disk: &dyn Disk, path: &Path) -> io::Result<Vec<u8>> {
    check(disk.allow(), path)?;
    let mut content = Content::open(disk, path)?;
    let decoder = Decoder::new(None, &content.read(0, 4)?).expect("no encoding is named");
    let start = match content.compression() {
        Some(_) => 0,
        None => content.file.stat()?.size.saturating_sub(SAMPLE_BYTES) & !1,
    };
    let bytes = content.read(start, SAMPLE_BYTES as usize + 1)?;
    let text = decoder.decode(&bytes);
    let first_whole = memchr::memchr(b'\n', &text).filter(|_| start > 0).map_or(0, |end| end + 1);
    Ok(text[first_whole..].into())
}
