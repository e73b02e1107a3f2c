//! Whole stretches of logs in arrival order: raw bytes, and runs for an archive.

use std::io::{BufWriter, Write};

use logweir_api::reading::DownloadRequest;
use logweir_model::{Flags, Lane, Log, Order, Origin, Run, Stamp};

use crate::Result;
use crate::language::Query;
use crate::range::TimeRange;
use crate::read::{Found, Job, LaneScan, Merge, Plan, Selection, Window};

pub const GAPS_NEAR: &str = "lines were lost, or may have been, in or near this range; a search with no query shows a gap notice for each loss";
const DOWNLOAD_BUFFER_BYTES: usize = 256 << 10;

/// The events that [`crate::Engine::walk`] visits. Its times are written as those of a search are.
#[derive(Clone, Debug, Default)]
pub struct Walk {
    pub since: String,
    pub until: String,
    pub tz: String,
    /// Keeps only what arrived within these milliseconds, for archives by day or month.
    pub arrived_ms: Option<std::ops::Range<u64>>,
}

fn oldest_first<'a>(plan: Plan<'a>, window: Window) -> Result<Merge<'a>> {
    let scan =
        |(lane, prepared)| LaneScan::new(plan, lane, prepared, window.clone(), Order::OldestFirst).unbroken();
    Ok(Merge::new(plan.job.stored_lanes()?.into_iter().map(scan).collect::<Result<_>>()?))
}

pub fn download(
    job: &Job<'_>,
    request: &DownloadRequest,
    warn: &mut dyn FnMut(&str),
    out: &mut dyn Write,
) -> Result<()> {
    let times = TimeRange::parse(&request.since, &request.until, &request.tz, job.scope.now_ms)?;
    let query = Query::parse_within(&request.q, Query::stream(&request.agent, &request.path), &job.memory)?;
    let selection = Selection::for_export(query, times);
    let plan = Plan { job, selection: &selection };
    job.warnings(times).iter().for_each(|warning| warn(warning));
    if plan.all_parts()?.iter().any(|planned| planned.part.digest.gaps > 0) {
        warn(GAPS_NEAR);
    }
    job.slips(&selection.query, times)?.iter().for_each(|warning| warn(warning));
    let mut out = BufWriter::with_capacity(DOWNLOAD_BUFFER_BYTES, out);
    let mut merge = oldest_first(plan, Stamp::MIN..Stamp::MAX)?;
    // The stream whose last event had no line end. Another stream's line must not be joined to it.
    let mut unended: Option<(Lane, Origin)> = None;
    while let Some(Found { batch, picks }) = merge.next_stretch()? {
        for view in
            picks.iter().map(|&pick| batch.view(pick)).filter(|view| !view.event.flags.intersects(Flags::GAP))
        {
            if unended
                .take()
                .is_some_and(|(lane, origin)| lane.log != view.lane.log || origin != view.source.origin)
            {
                out.write_all(b"\n")?;
            }
            out.write_all(view.source.body(view.bytes))?;
            unended = (!view.bytes.ends_with(b"\n")).then(|| (view.lane, view.source.origin.clone()));
        }
    }
    job.damage_warnings().iter().for_each(|warning| warn(warning));
    Ok(out.flush()?)
}

pub fn walk(
    job: &Job<'_>,
    request: &Walk,
    warn: &mut dyn FnMut(&str),
    visit: &mut dyn FnMut(&Log, &Run) -> std::io::Result<()>,
) -> Result<()> {
    let times = TimeRange::parse(&request.since, &request.until, &request.tz, job.scope.now_ms)?;
    let selection = Selection::for_export(Query::everything(), times);
    job.warnings(times).iter().for_each(|warning| warn(warning));
    let arrived = request.arrived_ms.clone().unwrap_or(0..Stamp::MAX.millis);
    let mut merge =
        oldest_first(Plan { job, selection: &selection }, Stamp::at(arrived.start)..Stamp::at(arrived.end))?;
    while let Some(Found { batch, picks }) = merge.next_stretch()? {
        match picks.len() == batch.run.events.len() {
            true => visit(&batch.prepared.log, &batch.run)?,
            false => visit(&batch.prepared.log, &batch.copy(&picks))?,
        }
    }
    job.damage_warnings().iter().for_each(|warning| warn(warning));
    Ok(())
}
