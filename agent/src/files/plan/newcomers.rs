//! What to do with a file that is no known one: read it, or only remember it.

use super::copies::Role;
use super::{Addition, Need, Plan, Planner};
use crate::disk::Compression;
use crate::files::life::{GapReason, Ignored, Life};
use crate::files::listing::Remark;
use crate::files::names::Form;
use crate::files::seen::{Answer, Relation, Seen, Start, all};

/// A compressed file that breaks off is being written if it has changed within this time.
pub const UNFINISHED_MS: u64 = 3000;

enum Verdict {
    Add(Vec<Addition>),
    /// It is the stream's, and there is nothing to remember.
    Keep,
    /// The same, until some time has passed.
    Wait,
    Remark(Remark),
    /// Another stream may take it.
    Leave,
}

impl Planner<'_> {
    pub(super) fn add_newcomers(&self, plan: &mut Plan) -> Result<(), Need> {
        let (matched, unknown): (Vec<&Seen>, Vec<&Seen>) =
            self.files.iter().partition(|seen| self.is_matched(seen));
        plan.taken.extend(matched.iter().map(|seen| seen.index));
        let newest_position = self.newest_match().map(|found| self.position(found.seen));
        for (seen, verdict) in unknown.iter().zip(all(unknown.iter().map(|seen| self.judge(seen)))?) {
            match verdict {
                // Once a later file is known, the one that is waited for would pass for one from before collection.
                Verdict::Add(_) if plan.is_waiting => return Err(Need::Stillness),
                Verdict::Add(additions) => plan.additions.extend(additions),
                Verdict::Keep => {}
                Verdict::Wait => plan.is_waiting = true,
                Verdict::Remark(remark) => plan.remarks.push((seen.index, remark)),
                Verdict::Leave => continue,
            }
            plan.taken.push(seen.index);
            if newest_position
                .map_or(!seen.is_own() && !self.is_missed(seen), |newest| self.position(seen) < newest)
            {
                plan.earlier = plan.additions.len();
            }
        }
        Ok(())
    }

    fn judge(&self, seen: &Seen) -> Answer<Verdict> {
        let is_fresh = self.age_ms(seen.stat().modified_ns) < UNFINISHED_MS;
        if seen.is_stranger() {
            return Ok(Verdict::Leave);
        }
        let start = seen.start()?;
        let is_missed = self.is_missed(seen);
        let is_meant = seen.is_own() || is_missed || self.is_asked_for(seen);
        let is_recorded = self.copy_records[seen.index].is_some();
        let is_packed = is_missed && seen.has_compressed_name();
        let ignore = |why| Addition::Ignore(seen.index, why);
        Ok(match (self.roles[seen.index], start) {
            (Role::Duplicate, _) => Verdict::Keep,
            (Role::Copy { .. }, _) if is_recorded => Verdict::Keep,
            (Role::Copy { is_doubtful }, _) => {
                let gap = (is_doubtful && is_meant).then_some(Addition::Gap(GapReason::CopyOrGeneration));
                Verdict::Add(gap.into_iter().chain([ignore(Ignored::Copy)]).collect())
            }
            // It is given a stream of its own if it turns out to get lines of its own.
            _ if seen.may_be_another_log && !is_meant && !is_recorded && seen.is_empty()? => {
                Verdict::Add(vec![ignore(Ignored::Copy)])
            }
            _ if seen.may_be_another_log && !is_meant && (!is_recorded || self.newest_stays()) => {
                Verdict::Leave
            }
            _ if is_recorded && !is_missed => Verdict::Keep,
            (_, Start::NotText(kind)) if is_meant && !is_packed => {
                Verdict::Remark(("skipped", format!("it is {kind}")))
            }
            (_, Start::NotText(_)) if !is_packed => Verdict::Keep,
            (_, Start::UnknownCompression | Start::NotText(_)) => {
                let gap = is_missed.then_some(Addition::Gap(GapReason::UnknownCompression));
                Verdict::Add(gap.into_iter().chain([ignore(Ignored::UnknownCompression)]).collect())
            }
            (_, Start::Damaged) if is_fresh => Verdict::Wait,
            // Reading it gives the notice, with its name.
            (_, Start::Damaged) if is_meant && seen.facts.compression.is_some() => {
                Verdict::Add(vec![Addition::Read(seen.index)])
            }
            // A slow compressor may yet fill it.
            (_, Start::Damaged) if is_meant && seen.stat().size == 0 => {
                Verdict::Add(vec![Addition::Gap(GapReason::Damaged), Addition::Read(seen.index)])
            }
            (_, Start::Damaged) if is_meant => {
                Verdict::Add(vec![Addition::Gap(GapReason::Damaged), ignore(Ignored::Damaged)])
            }
            _ if is_meant && !self.was_passed_over_by_old_agent(seen) => {
                Verdict::Add(vec![Addition::Read(seen.index)])
            }
            _ => Verdict::Add(vec![ignore(Ignored::Earlier)]),
        })
    }

    /// Whether the log's globs name it, and it is this stream's for sure.
    fn is_asked_for(&self, seen: &Seen) -> bool {
        seen.found.is_wanted && !seen.may_be_another_log
    }

    /// An agent that read only gzip may have read this file before it was compressed, and then forgotten it.
    fn was_passed_over_by_old_agent(&self, seen: &Seen) -> bool {
        self.situation.is_upgrade
            && seen.facts.compression.is_some_and(|compression| compression != Compression::Gzip)
            && !(self.newest.is_some() && self.is_missed(seen))
    }

    /// Whether a rotated file holds lines that were written since collection began, and that have not been read.
    pub(super) fn is_missed(&self, seen: &Seen) -> bool {
        let is_sure = seen.relation != Relation::Rotated(Form::Ambiguous);
        let Some(newest) = self.newest_known() else {
            return !self.situation.is_baseline && !seen.is_own() && (is_sure || self.own.is_some());
        };
        let record = self.copy_records[seen.index].map(|at| &self.known[at]);
        let Some(found) = self.newest_match() else {
            return !seen.is_own() && newest.is_no_newer_than(seen);
        };
        if seen.is_own() || !is_sure || record.is_some_and(|record| record.id < newest.id) {
            return false;
        }
        let modified_ns = seen.stat().modified_ns;
        let is_after = self.position(seen) > self.position(found.seen)
            || (!found.seen.is_own()
                && (seen.has_original_time() || !found.is_certain)
                && modified_ns > newest.print.modified_ns);
        // If only a header had been read, a truncation can pass for growth, and is found out by its copy.
        let is_after_older_files = || {
            let older_files = self.matches.iter().zip(self.known).filter(|(_, known)| known.id != newest.id);
            let mut older_files =
                older_files.filter_map(|(found, known)| found.filter(|_| known.life() != Life::Gone));
            older_files.all(|elder| {
                elder.seen.name.shape != seen.name.shape || self.position(elder.seen) < self.position(seen)
            })
        };
        let is_since =
            modified_ns > self.situation.followed_since_ns.unwrap_or(u64::MAX).min(newest.found_ns());
        let is_unread_copy = record.is_some() && !(seen.may_be_another_log && found.seen.is_own());
        is_after || is_unread_copy || (is_since && seen.has_original_time() && is_after_older_files())
    }
}
