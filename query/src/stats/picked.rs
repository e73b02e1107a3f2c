//! The wanted events of a run, with the fields that a report needs as dictionaries and codes. They come from the block's
//! columns where it has them, and otherwise from parsing.

use std::borrow::Cow;
use std::sync::Arc;

use logweir_codec::block::{Field, Values};
use logweir_model::{Event, Source};
use logweir_parsers::{Clock, Parsed, Parser};

use super::report::Report;
use crate::Result;
use crate::language::field_value;
use crate::read::{Batch, Columns};

pub struct Picked<'a> {
    pub count: usize,
    pub sources: &'a [Source],
    /// One for each source.
    pub parsers: &'a [Arc<Parser>],
    /// Empty if the report can tell the events apart by neither their times nor their sources.
    pub events: Vec<Event>,
    /// One for each of [`Report::fields`].
    pub fields: Vec<Coded<'a>>,
}

pub struct Coded<'a> {
    /// They may repeat.
    pub values: Cow<'a, Values>,
    /// For each event, the number of its value, or [`Field::ABSENT`].
    pub codes: Cow<'a, [u32]>,
}

impl Coded<'_> {
    fn in_text(count: usize) -> Coded<'static> {
        Coded { values: Cow::default(), codes: vec![Field::IN_TEXT; count].into() }
    }

    #[inline(always)]
    pub fn value(&self, event: u32) -> Option<&[u8]> {
        Some(self.codes[event as usize])
            .filter(|&code| code != Field::ABSENT)
            .map(|code| self.values.get(code))
    }
}

impl<'a> Picked<'a> {
    pub fn of_batch(report: &Report, batch: &'a Batch, picks: &[u32]) -> Picked<'a> {
        let mut picked = Picked {
            count: picks.len(),
            sources: &batch.run.sources,
            parsers: &batch.parsers,
            events: picks.iter().map(|&pick| batch.run.events[pick as usize]).collect(),
            fields: report.fields.iter().map(|_| Coded::in_text(picks.len())).collect(),
        };
        if !report.fields.is_empty() {
            picked.parse(report, batch, picks.iter().copied().zip(0..));
        }
        picked
    }

    /// `picks` is not empty.
    pub fn of_columns(report: &Report, columns: &'a Columns<'_>, picks: &[u32]) -> Result<Picked<'a>> {
        let block = &columns.block;
        let extent = block.extent();
        let mut has_text = false;
        let mut coded = |name: &String| -> Result<Coded<'a>> {
            let field = columns.field(name);
            has_text |= field.is_none_or(Field::is_partial);
            let Some(field) = field else { return Ok(Coded::in_text(picks.len())) };
            Ok(Coded { values: field.values()?, codes: field.codes_at(picks)? })
        };
        let fields = report.fields.iter().map(&mut coded).collect::<Result<_>>()?;
        let mut picked = Picked {
            count: picks.len(),
            sources: &block.sources,
            parsers: &columns.parsers,
            events: Vec::new(),
            fields,
        };
        if report.interval(extent.time_min_us) != report.interval(extent.time_max_us)
            || picked.differ_by_source(report)
        {
            let events = block.events()?;
            picked.events = picks.iter().map(|&pick| events[pick as usize]).collect();
        }
        if has_text {
            let is_in_text =
                |&row: &usize| picked.fields.iter().any(|field| field.codes[row] == Field::IN_TEXT);
            let rows = Vec::from_iter((0..picks.len()).filter(is_in_text));
            let batch = columns.batch(&Vec::from_iter(rows.iter().map(|&row| picks[row])))?;
            picked.parse(report, &batch, (0..).zip(rows));
        }
        Ok(picked)
    }

    /// Whether an event's source may decide its group, or which of its fields are lists.
    pub fn differ_by_source(&self, report: &Report) -> bool {
        let is_list_in_some = |name: &String| {
            self.parsers.windows(2).any(|pair| pair[0].is_list(name) != pair[1].is_list(name))
        };
        self.sources.len() > 1 && (report.has_origins() || report.fields.iter().any(is_list_in_some))
    }

    /// Replaces [`Field::IN_TEXT`] for these events, each given by its index in `batch` and its index here.
    fn parse(&mut self, report: &Report, batch: &Batch, events: impl Iterator<Item = (u32, usize)>) {
        let (mut parsed, mut clock, mut scratch): (Parsed, Clock, _) = Default::default();
        clock.set_reference(batch.run.events.first().map_or(0, |event| event.stamp.millis));
        for (index, row) in events {
            let view = batch.view(index);
            view.parse(&report.wanted, &mut clock, &mut parsed);
            for (field, name) in self.fields.iter_mut().zip(&report.fields) {
                if field.codes[row] == Field::IN_TEXT {
                    let value = field_value(name, view.bytes, view.event.flags, &parsed);
                    let code = value.map(|value| field.values.to_mut().push(value.text(&mut scratch)));
                    field.codes.to_mut()[row] = code.unwrap_or(Field::ABSENT);
                }
            }
        }
    }
}
