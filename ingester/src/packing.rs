//! Which packing a new part gets, and which finished parts are worth merging.

use logweir_catalog::{Catalog, Result};
use logweir_model::Layout;
use logweir_store::{Events, Packing, Part};

/// Blocks of this size are large enough, however few events they have.
const STORED_BYTES_ENOUGH: u64 = 200 << 10;

/// For a part whose events are still arriving.
pub(crate) fn for_arrivals(catalog: &Catalog, events: &dyn Events, layout: Layout) -> Result<Packing> {
    Ok(match layout {
        _ if events.is_local() => Packing::Columns,
        Layout::Lines => Packing::Rows,
        Layout::Blocks if catalog.may_write_columns()? => Packing::Columns,
        Layout::Blocks => Packing::Plain,
    })
}

/// For a part whose events are all there.
pub(crate) fn for_rewriting(catalog: &Catalog, events: &dyn Events, layout: Layout) -> Result<Packing> {
    for_arrivals(catalog, events, layout)
        .map(|packing| if packing.has_large_runs() { Packing::Merged } else { packing })
}

/// Whether a finished part would gain columns, or have at most half as many runs.
pub(crate) fn is_worth_merging(part: &Part) -> bool {
    let runs_needed = (part.digest.count.div_ceil(Packing::LARGE_EVENTS_MAX as u64))
        .max(part.digest.raw_bytes.div_ceil(Packing::LARGE_TEXT_BYTES_FULL as u64))
        .max(part.stored_bytes / STORED_BYTES_ENOUGH / 2);
    match part.packing {
        Packing::Plain => true,
        Packing::Columns => u64::from(part.runs) >= 2 * runs_needed,
        Packing::Rows | Packing::Merged => false,
    }
}
