//! Mail journeys: a message from its first queue id to the last verdict on each recipient.
//!
//! `trace` finds, through the index, which lines can belong to the journeys that were asked for. `assemble` joins
//! those lines in time order. A journey is then judged whole, so a range or a filter never cuts one.

mod assemble;
mod journey;
mod line;
mod trace;

use std::collections::BTreeMap;

use logweir_api::End;
use logweir_api::reading::MailRequest;
use logweir_model::Order;

use crate::describe::Describer;
use crate::export::GAPS_NEAR;
use crate::range::TimeRange;
use crate::read::{Job, Plan};
use crate::search::ByTime;
use crate::{JourneySink, Result};
use assemble::Assembler;
use line::LineReader;

/// The memory of unfinished journeys is claimed in steps of this size, not for each line.
const LEASE_STEP_BYTES: usize = 256 << 10;
/// Servers may write others, which are kept as written.
const STATUSES: [&str; 8] =
    ["sent", "deferred", "bounced", "expired", "rejected", "discarded", "held", "queued"];

pub fn mail(job: &Job<'_>, request: &MailRequest, sink: &mut dyn JourneySink) -> Result<End> {
    let times = TimeRange::parse(&request.since, &request.until, &request.tz, job.scope.now_ms)?;
    let asked = trace::Asked::new(request, times);
    let selection = trace::lines_of(job, &asked)?;
    let mut hits = ByTime::new(Plan { job, selection: &selection }, Order::OldestFirst, None, usize::MAX);
    let mut describer = Describer::new(true);
    sink.warnings(job.warnings(times))?;
    if !asked.status.is_empty() && !STATUSES.iter().any(|status| status.eq_ignore_ascii_case(asked.status)) {
        sink.warning(format!("{:?} is not a usual status; try {}", asked.status, STATUSES.join(", ")))?;
    }

    let mut reader = LineReader::new();
    let mut assembler = Assembler::default();
    let mut left = if request.limit == 0 { usize::MAX } else { request.limit };
    let mut is_read = false;
    let mut is_warned = false;
    let mut memory = job.memory.empty_lease();
    // With `newest_first`, nothing can be given before all is read.
    let (mut newest, mut newest_memory, mut more) = (BTreeMap::new(), job.memory.empty_lease(), false);
    while !is_read {
        let journeys = match hits.next_hit()? {
            Some(hit) => reader.read(hit.view()).map(|line| assembler.push(line, hit)).unwrap_or_default(),
            None => {
                is_read = true;
                assembler.finish()
            }
        };
        memory.resize(assembler.bytes().next_multiple_of(LEASE_STEP_BYTES))?;
        if assembler.has_cut && !std::mem::replace(&mut is_warned, true) {
            sink.warning(
                "too many mails are under way at once, so some may be split; narrow the range".into(),
            )?;
        }
        for journey in journeys.into_iter().filter(|journey| journey.is(&asked)) {
            if request.newest_first {
                newest_memory.grow(journey.held_bytes())?;
                newest.insert(journey.key(), journey);
                if let Some((_, oldest)) = (newest.len() > left).then(|| newest.pop_first()).flatten() {
                    newest_memory.resize(newest_memory.bytes() - oldest.held_bytes())?;
                    more = true;
                }
                continue;
            }
            if left == 0 {
                return job.end(sink, true, None);
            }
            left -= 1;
            sink.journey(journey.describe(&mut describer))?;
        }
    }
    newest.values().rev().try_for_each(|journey| sink.journey(journey.describe(&mut describer)))?;
    if hits.has_gaps {
        sink.warning(GAPS_NEAR.into())?;
    }
    job.end(sink, more, None)
}
