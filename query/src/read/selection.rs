//! Which events a request wants: the one rule that every shortcut must agree with.

use std::ops::Range;

use logweir_model::{Flags, Origin, Stamp};
use logweir_store::{Digest, Part};

use super::Batch;
use crate::Labels;
use crate::fields::Place;
use crate::language::{Matcher, Query, Verdict};
use crate::range::TimeRange;

#[derive(Clone)]
pub struct Selection {
    pub query: Query,
    pub times: TimeRange,
    /// How surely a stream must match for its gap notices to be wanted. `None`: they are not.
    gaps: Option<Verdict>,
    /// The same for its blank lines.
    blanks: Option<Verdict>,
    /// Where a container's streams interleave, the wanted lines stay together as they were stored.
    pub in_file_order: bool,
}

/// The stamps of a lane that are being read.
pub type Window = Range<Stamp>;

impl Selection {
    pub fn new(query: Query, times: TimeRange) -> Selection {
        Selection { query, times, gaps: None, blanks: None, in_file_order: false }
    }

    /// Also wants the gap notices of streams that match whole.
    pub fn with_gaps(query: Query, times: TimeRange) -> Selection {
        Selection { gaps: Some(Verdict::All), ..Selection::new(query, times) }
    }

    /// Also wants the gap notices of streams that may match, and the blank lines of streams that match whole.
    pub fn with_uncounted(query: Query, times: TimeRange) -> Selection {
        Selection { gaps: Some(Verdict::Unknown), blanks: Some(Verdict::All), ..Selection::new(query, times) }
    }

    /// Like [`Selection::with_uncounted`], for those who copy the stored bytes.
    pub fn for_export(query: Query, times: TimeRange) -> Selection {
        Selection { in_file_order: true, ..Selection::with_uncounted(query, times) }
    }

    /// What the query leaves of a window.
    pub fn narrowed(&self, window: &Window) -> Window {
        let Some(arrived) = &self.query.arrived else { return window.clone() };
        window.start.max(arrived.start)..window.end.min(arrived.end)
    }

    /// The stretches of a part that are read: one, unless what was imported is to be left out.
    pub fn stretches(&self, part: &Part, window: &Window) -> Vec<Window> {
        let Range { start, end } = self.narrowed(&(window.start..window.end.min(part.digest.last.plus(1))));
        let holes = if self.query.arrived.is_some() { &part.imported[..] } else { &[] };
        let starts = [start].into_iter().chain(holes.iter().map(|hole| hole.end.max(start)));
        let ends = holes.iter().map(|hole| hole.start.min(end)).chain([end]);
        starts.zip(ends).map(|(start, end)| start..end).filter(|stretch| !stretch.is_empty()).collect()
    }

    /// The ascending indexes of the wanted events.
    pub fn pick(&self, batch: &Batch, window: &Window, labels: &Labels) -> Vec<u32> {
        let run = &batch.run;
        let place = Place { log: &batch.prepared, labels };
        let mut matcher = Matcher::new(&self.query, place, run, &batch.parsers);
        let [start, end] =
            [window.start, window.end].map(|edge| run.events.partition_point(|event| event.stamp < edge));
        let wanted = |&index: &usize| {
            let event = &run.events[index];
            self.times.contains(event.time_us)
                && match event.flags.intersects(Flags::GAP | Flags::BLANK) {
                    false => matcher.matches(index),
                    true => self.wants_uncounted(event.flags, place, &run.source(index).origin),
                }
        };
        (start..end).filter(wanted).map(|index| index as u32).collect()
    }

    /// For a gap notice or a blank line that is within the window and the times.
    pub fn wants_uncounted(&self, flags: Flags, place: Place<'_>, origin: &Origin) -> bool {
        let least = if flags.intersects(Flags::GAP) { self.gaps } else { self.blanks };
        least.is_some_and(|least| self.query.of_origin(place, origin) >= least)
    }

    /// Whether the digest's events are within the window and the times.
    pub fn covers(&self, digest: &Digest, window: &Window, trusted: bool) -> Verdict {
        let TimeRange { since_us, until_us } = self.times;
        if digest.last < window.start || digest.first >= window.end {
            return Verdict::None;
        }
        if trusted && (digest.time_max_us < since_us || digest.time_min_us >= until_us) {
            return Verdict::None;
        }
        let in_times = self.times == TimeRange::ALL
            || (trusted && digest.time_min_us >= since_us && digest.time_max_us < until_us);
        let in_window = digest.first >= window.start && digest.last < window.end;
        if in_times && in_window { Verdict::All } else { Verdict::Unknown }
    }

    /// Whether a gap notice or a blank line of the digest may be wanted.
    pub fn may_want_uncounted(&self, digest: &Digest, place: Place<'_>) -> bool {
        let Some(least) = self.gaps.filter(|_| digest.gaps > 0).or(self.blanks) else { return false };
        let of_stream = |(origin, _): &(_, u64)| self.query.of_origin(place, origin) >= least;
        digest.countable() < digest.count
            && digest.origins.as_ref().is_none_or(|origins| origins.iter().any(of_stream))
    }

    /// On the way, it notes which of the request's fields the digest shows to be in the range.
    pub fn may_want(&self, digest: &Digest, window: &Window, place: Place<'_>, trusted: bool) -> bool {
        let covered = self.covers(digest, window, trusted);
        if covered == Verdict::All && trusted {
            self.query.fields.note_digest(place, digest);
        }
        covered != Verdict::None
            && (self.may_want_uncounted(digest, place)
                || (digest.countable() > 0 && self.query.of_digest(place, digest, trusted) != Verdict::None))
    }
}
