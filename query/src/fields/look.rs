//! A look through the newest events of a range, which ends once it has met what it is after.

use std::collections::HashMap;
use std::sync::Arc;

use logweir_store::Form;

use super::Field;
use crate::Result;
use crate::limits::{FIELD_CHECK_EVENTS_MAX, FIELD_CHECK_RUNS_MAX};
use crate::read::{Coded, Plan, Planned};

/// How far it has come.
#[derive(Default)]
pub struct Look {
    pub events: u64,
    pub is_complete: bool,
}

impl Look {
    /// The start of a sentence about what it has not met.
    pub fn none_has(&self) -> String {
        match self.is_complete {
            true => "no event in this range has".into(),
            false => format!("none of the newest {} events in this range has", self.events),
        }
    }
}

/// Shows `visit` the fields that are still `wanted`, until none is: the newest part of every lane first, and so on back.
pub fn look_for(
    plan: Plan<'_>,
    wanted: impl Fn() -> Vec<Arc<Field>>,
    visit: impl Fn(&Coded<'_>) + Sync,
) -> Result<Look> {
    let mut look = Look::default();
    if wanted().is_empty() {
        return Ok(look);
    }
    let mut parts = plan.all_parts()?;
    let mut listed = HashMap::new();
    parts.sort_by_cached_key(|planned: &Arc<Planned>| {
        *listed.entry(planned.part.lane).and_modify(|count| *count += 1).or_insert(0)
    });
    let mut runs_read = 0;
    for planned in &parts {
        if wanted().is_empty() {
            return Ok(look);
        }
        let mut runs = Vec::from_iter(plan.runs(planned, false)?.into_iter().map(|(run, _)| run));
        while !runs.is_empty() {
            let wanted = wanted();
            if wanted.is_empty() || look.events >= FIELD_CHECK_EVENTS_MAX || runs_read >= FIELD_CHECK_RUNS_MAX
            {
                return Ok(look);
            }
            let newest =
                runs.split_off(runs.len().saturating_sub(runs_read.clamp(1, 8 * plan.job.cores.count)));
            let counts = plan.read(&newest, Form::Block, |run, stored| {
                plan.with_opened(run, stored, |opened| {
                    opened.coded(&wanted, &opened.picks)?.iter().for_each(&visit);
                    Ok(opened.picks.len() as u64)
                })
            })?;
            runs_read += newest.len();
            look.events += counts.into_iter().flatten().sum::<u64>();
        }
    }
    Ok(Look { is_complete: true, ..look })
}
