//! `serve --rebuild-index`: making the embedded store's `events.db` anew.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use anyhow::Result;
use logweir_cluster::Node;
use logweir_model::Lane;
use logweir_spool::format::PartHeader;
use logweir_store::embedded;

/// Far longer than the first line of any hourly file.
const HEADER_BYTES_MAX: u64 = 1 << 20;

pub fn rebuild_index(data: &Path, store: &Path) -> Result<()> {
    // A file that cannot be read counts as missing, which at worst refuses the rebuild.
    let files = walkdir::WalkDir::new(data.join(Node::SPOOL_FOLDER)).into_iter().flatten();
    let in_hourly_files = Vec::from_iter(files.filter_map(|entry| part_in(entry.path())));
    let parts = embedded::rebuild_index(store, &in_hourly_files)?;
    tracing::warn!(
        parts,
        hourly_files = in_hourly_files.len(),
        "rebuilt events.db; leave out --rebuild-index from now on"
    );
    Ok(())
}

fn part_in(path: &Path) -> Option<(Lane, u64)> {
    let mut line = Vec::new();
    BufReader::new(File::open(path).ok()?.take(HEADER_BYTES_MAX)).read_until(b'\n', &mut line).ok()?;
    PartHeader::from_line(&line).ok()?.map(|header| (header.lane, header.number))
}
