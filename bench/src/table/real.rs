//! Real logs, as a check on figures from generated ones.

use anyhow::{Context, Result};
use logweir_tests::{Server, Store, bytes_below, checkout, files_below};

use super::cost::Stored;
use crate::collect::{LOG, count_in_status};
use crate::report::{Figure, cells, heading};

/// Smaller files measure nothing but fixed costs.
const FILE_BYTES_MIN: u64 = 100_000;

pub fn run() -> Result<()> {
    let Ok(folder) = checkout().join("../shared/logs").canonicalize() else {
        println!("\nThe real logs are left out: there is no ../shared/logs beside the checkout.");
        return Ok(());
    };
    let mut empty = Server::serve(&Store::Embedded);
    let empty_cpu = empty.process().cpu();
    empty.stop();

    let columns = ["File", "Raw", "CPU", "Log's data per raw byte", "`zstd -1` per raw byte", "Data folder"];
    heading("Real logs", &columns);
    for file in files_below(&folder) {
        let raw_bytes = file.metadata()?.len();
        if raw_bytes < FILE_BYTES_MIN || file.to_string_lossy().contains(".expected.") {
            continue;
        }
        let name = file.strip_prefix(&folder)?.display();
        let stored = Stored::new(&file, &[]).with_context(|| name.to_string())?;
        let share = |bytes| Figure::new(bytes as f64 / raw_bytes as f64, "");
        cells(&[
            &name,
            &Figure::megabytes(raw_bytes),
            &Figure::millis(stored.cost.cpu()),
            &share(count_in_status(&stored.server, LOG, "stored_bytes")?),
            &share(stored.zstd.bytes),
            &Figure::megabytes(stored.disk_bytes),
        ]);
    }
    println!(
        "\nThese files are small, so fixed costs weigh heavily. CPU is counted in steps of 10 ms and includes starting \
         and joining; a server with no logs takes {} and a data folder of {}.",
        Figure::millis(empty_cpu),
        Figure::megabytes(bytes_below(&empty.data)),
    );
    Ok(())
}
