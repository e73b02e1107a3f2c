//! `serve --rebuild-index`: making the embedded store's `events.db` anew.

use std::path::Path;

use anyhow::Result;
use logweir_cluster::Node;
use logweir_store::embedded;

pub fn rebuild_index(data: &Path, store: &Path) -> Result<()> {
    // A file that cannot be read counts as missing, which at worst refuses the rebuild.
    let files = walkdir::WalkDir::new(data.join(Node::SPOOL_FOLDER)).into_iter().flatten();
    let headers = files.filter_map(|entry| logweir_spool::header_of(entry.path()));
    let in_hourly_files = Vec::from_iter(headers.map(|header| (header.lane, header.number)));
    let parts = embedded::rebuild_index(store, &in_hourly_files)?;
    tracing::warn!(
        parts,
        hourly_files = in_hourly_files.len(),
        "rebuilt events.db; leave out --rebuild-index from now on"
    );
    Ok(())
}
