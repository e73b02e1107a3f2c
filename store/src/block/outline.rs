//! Reading some fields of access lines, and each combination of their values once.

use logweir_model::{Event, Run};

use super::dictionary::Dictionary;
use super::layout::{ACCESS, STARTS_EVENT};
use super::{access, open};
use crate::Result;

/// The fields of the access format that a reader needs.
#[derive(Clone, Copy, Debug, Default)]
pub struct Outline {
    /// A bit for each access column.
    pub(super) columns: u8,
    pub(super) template: bool,
}

/// Events that stand for others.
pub struct Outlined {
    pub run: Run,
    /// For each event, how many it stands for, itself included.
    pub counts: Vec<u32>,
}

/// An outline that is being read.
pub(super) struct OutlineScan<'a> {
    pub outline: Outline,
    class: &'a mut dyn FnMut(&Event) -> i64,
    counts: &'a mut Vec<u32>,
}

impl Outline {
    /// `None` if one of the fields has no column.
    pub fn of<'a>(fields: impl IntoIterator<Item = &'a str>) -> Option<Outline> {
        fields.into_iter().try_fold(Outline::default(), |outline, field| {
            if access::TEMPLATE_FIELDS.contains(&field) {
                return Some(Outline { template: true, ..outline });
            }
            let column = access::COLUMNS.iter().position(|column| column.fields.contains(&field))?;
            Some(Outline { columns: outline.columns | 1 << column, ..outline })
        })
    }

    /// The run with only these fields read, which is quicker. Of the access lines that agree in the fields, their
    /// source, their flags and their `class`, only the first is given. It may have stand-ins for its other
    /// fields and for the time in its text.
    ///
    /// The `access` format gives the wanted fields of such a line just as it would of the real one. Other formats
    /// need [`super::decode`].
    pub fn decode(self, block: &[u8], class: &mut dyn FnMut(&Event) -> i64) -> Result<Outlined> {
        let mut counts = Vec::new();
        let run = open(block, Some(OutlineScan { outline: self, class, counts: &mut counts }))?;
        counts.resize(run.events.len(), 1);
        Ok(Outlined { run, counts })
    }

    pub(super) fn wants(self, column: usize) -> bool {
        column >= access::COLUMNS.len() || self.columns >> column & 1 != 0
    }
}

impl OutlineScan<'_> {
    /// Takes out of `events`, `lines` and the wanted columns' `ids` the access lines that an earlier one stands for.
    pub(super) fn thin(
        &mut self,
        events: &mut Vec<Event>,
        lines: &mut Vec<u32>,
        flags_of: impl Fn(u32) -> u8,
        ids: &mut [Vec<u32>],
    ) -> Option<()> {
        let columns = ids.iter_mut().take(access::COLUMNS.len()).enumerate();
        let mut columns: Vec<_> =
            columns.filter(|(column, _)| self.outline.wants(*column)).map(|(_, ids)| ids).collect();
        let mut kinds = Dictionary::default();
        let mut first_of_kind = Vec::new();
        let mut events_seen = 0;
        let mut access_seen = 0;
        let mut lines_kept = 0;
        for at in 0..lines.len() {
            let template = lines[at];
            let flags = flags_of(lines[at]);
            let event = events.get(events_seen).copied();
            events_seen += usize::from(flags & STARTS_EVENT != 0);
            if flags & ACCESS != 0 {
                let event = event.filter(|_| flags & STARTS_EVENT != 0)?;
                let mut key = [0; 2 + access::COLUMNS.len().div_ceil(2)];
                key[0] = (self.class)(&event) as u64;
                key[1] = u64::from(if self.outline.template { template } else { 0 }) << 32
                    | u64::from(event.source) << 8
                    | u64::from(event.flags.0);
                for (index, ids) in columns.iter().enumerate() {
                    key[2 + index / 2] = key[2 + index / 2] << 32 | u64::from(*ids.get(access_seen)?);
                }
                let key = key.map(u64::to_le_bytes);
                let kind = kinds.intern(key.as_flattened(), 0..16 + columns.len().div_ceil(2) * 8) as usize;
                access_seen += 1;
                if let Some(&first) = first_of_kind.get(kind) {
                    self.counts[first] += 1;
                    continue;
                }
                columns.iter_mut().for_each(|ids| ids[kind] = ids[access_seen - 1]);
                first_of_kind.push(self.counts.len());
            }
            if flags & STARTS_EVENT != 0 {
                events[self.counts.len()] = event?;
                self.counts.push(1);
            }
            lines[lines_kept] = template;
            lines_kept += 1;
        }
        let is_whole = events_seen == events.len();
        events.truncate(self.counts.len());
        lines.truncate(lines_kept);
        columns.iter_mut().for_each(|ids| ids.truncate(kinds.len()));
        is_whole.then_some(())
    }
}
