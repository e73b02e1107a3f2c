//! When servers that share a store may begin to write a format that older ones cannot read.

use logweir_model::now_ms;

use crate::{Catalog, FormatRecord, Result, View};

/// The name of the record for blocks of columns.
const COLUMNS: &str = "columns";

impl View {
    /// The servers that hold back blocks of columns, for people. None do once those are allowed.
    pub fn holding_back_columns(&self) -> Vec<String> {
        let masters = self.masters.values().filter(|master| !master.reads_columns);
        let webs = self.peers.values().filter(|peer| !peer.reads_columns).count();
        let webs = (webs > 0).then(|| format!("{webs} web server{}", if webs == 1 { "" } else { "s" }));
        let servers = masters.map(|master| format!("master {}", master.address)).chain(webs);
        servers.filter(|_| !self.formats.contains_key(COLUMNS)).collect()
    }
}

impl Catalog {
    /// Whether every server that has ever used the store now reads blocks of columns. A yes is recorded, and is final:
    /// a part that is begun again after a crash must not go back to smaller runs.
    pub fn may_write_columns(&self) -> Result<bool> {
        let view = self.view();
        if view.formats.contains_key(COLUMNS) {
            return Ok(true);
        }
        let all_read =
            view.holding_back_columns().is_empty() && self.fresh_view().holding_back_columns().is_empty();
        if all_read {
            self.allow_columns()?;
        }
        Ok(all_read)
    }

    /// Stops waiting for older servers.
    pub fn allow_columns(&self) -> Result<()> {
        self.update(COLUMNS, |known| Ok(known.or(Some(FormatRecord { since_ms: now_ms() })))).map(drop)
    }
}
