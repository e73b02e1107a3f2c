//! Real logs, as a check on figures from generated ones.

use anyhow::{Context, Result};
use logweir_tests::{Binaries, checkout, files_below};

use super::cost::{Stored, Zstd};
use crate::collect::{LOG, count_in_status};
use crate::report::{Figure, cells, heading};

/// Smaller files measure nothing but fixed costs.
const FILE_BYTES_MIN: u64 = 100_000;

pub fn run(released: &Binaries) -> Result<()> {
    let Ok(folder) = checkout().join("../shared/logs").canonicalize() else {
        println!("\nThe real logs are left out: there is no ../shared/logs beside the checkout.");
        return Ok(());
    };
    heading("Real logs: stored bytes per raw byte", &["File", "Raw", "Last release", "Now", "`zstd -1`"]);
    for file in files_below(&folder) {
        let raw_bytes = file.metadata()?.len();
        if raw_bytes < FILE_BYTES_MIN || file.to_string_lossy().contains(".expected.") {
            continue;
        }
        let name = file.strip_prefix(&folder)?.display();
        let share = |bytes| Figure::new(bytes as f64 / raw_bytes as f64, "");
        let share_in = |binaries| -> Result<Figure> {
            let stored = Stored::new(&file, &[], binaries).with_context(|| name.to_string())?;
            Ok(share(count_in_status(&stored.server, LOG, "stored_bytes")?))
        };
        let (before, now) = (share_in(released)?, share_in(&Binaries::current())?);
        cells(&[&name, &Figure::megabytes(raw_bytes), &before, &now, &share(Zstd::of(&file)?.bytes)]);
    }
    Ok(())
}
