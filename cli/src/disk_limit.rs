//! Saying how much a new or lower `--max-disk` will delete, and on a terminal asking first.

use std::collections::HashMap;

use anyhow::Result;
use logweir_catalog::View;
use logweir_client::prompt;
use logweir_cluster::NodeConfig;
use logweir_model::{Lane, Log, now_ms};
use logweir_store::retention::{Held, Loss, horizons};
use logweir_store::{Events, Part, each_part};

fn each_part_of(events: &dyn Events, log: &Log, mut visit: impl FnMut(Part)) -> Result<()> {
    for master in events.lanes(log.id)? {
        each_part(events, Lane { log: log.id, master }, 0, |part| -> Result<()> {
            visit(part);
            Ok(())
        })?;
    }
    Ok(())
}

/// A line for each log that would lose events if the store had to give up `excess` bytes.
fn losses(events: &dyn Events, view: &View, excess: u64) -> Result<Vec<String>> {
    let mut parts = Vec::new();
    for log in view.kept_logs() {
        each_part_of(events, log, |part| parts.push(Held { finished: true, ..Held::from(&part) }))?;
    }
    let horizons = HashMap::<_, _>::from_iter(horizons(parts.into_iter(), excess));
    let mut lines = Vec::new();
    for (log, &end_ms) in view.kept_logs().filter_map(|log| Some((log, horizons.get(&log.id)?))) {
        let mut loss = Loss::default();
        each_part_of(events, log, |part| loss.add(&part, log.horizon_ms(now_ms())..end_ms))?;
        lines
            .extend((loss.events > 0).then(|| format!("this --max-disk deletes {loss} of log {}", log.name)));
    }
    Ok(lines)
}

/// Fails if the person at the terminal says no.
pub fn confirm(config: &NodeConfig, events: &dyn Events, view: &View, may_ask: bool) -> Result<()> {
    let Some(excess @ 1..) = config.store_limit().map(|limit| limit.excess()) else { return Ok(()) };
    let losses = losses(events, view, excess).unwrap_or_else(|error| {
        vec![format!("this --max-disk deletes stored lines; how many is unknown: {error}")]
    });
    losses.iter().for_each(|loss| tracing::warn!("{loss}"));
    if may_ask && !losses.is_empty() && prompt::is_interactive() { prompt::confirm() } else { Ok(()) }
}
