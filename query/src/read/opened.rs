//! The wanted events of a run, for those who go by their fields. These come from the block's columns where it has them,
//! and otherwise from parsing.

use std::sync::Arc;

use logweir_model::{Event, Source};
use logweir_parsers::{Clock, Parsed, Parser};
use logweir_store::StoredRun;

use super::coded::{ABSENT, Coded, IN_TEXT};
use super::{Batch, Candidate, Columns, Plan};
use crate::Result;
use crate::cursor::SortKey;
use crate::fields::{Field, FieldSet, Place};
use crate::language::{Matcher, Query, Verdict};

pub struct Opened<'a> {
    pub place: Place<'a>,
    /// The ascending indexes of the wanted events. Methods take these, or some of them.
    pub picks: Vec<u32>,
    run: &'a Candidate,
    form: Form<'a>,
}

enum Form<'a> {
    Columns(Box<Columns<'a>>),
    Whole(Box<Batch>),
}

impl Plan<'_> {
    /// Gives what `work` makes of a run, unless it has no wanted event.
    pub fn with_opened<R>(
        self,
        run: &Candidate,
        stored: StoredRun,
        work: impl FnOnce(&Opened<'_>) -> Result<R>,
    ) -> Result<Option<R>> {
        let place = self.job.place(&run.planned.prepared);
        if let Some(columns) = Columns::of(self, run, &stored)? {
            let opened = Opened { place, picks: columns.picks()?, run, form: Form::Columns(columns.into()) };
            return (!opened.picks.is_empty()).then(|| work(&opened)).transpose();
        }
        let (batch, picks) = self.open_whole(run, stored)?;
        (!picks.is_empty())
            .then(|| work(&Opened { place, picks, run, form: Form::Whole(batch.into()) }))
            .transpose()
    }
}

impl Opened<'_> {
    pub fn sources(&self) -> &[Source] {
        match &self.form {
            Form::Columns(columns) => &columns.block.sources,
            Form::Whole(batch) => &batch.run.sources,
        }
    }

    /// One for each source.
    pub fn parsers(&self) -> &[Arc<Parser>] {
        match &self.form {
            Form::Columns(columns) => &columns.parsers,
            Form::Whole(batch) => &batch.parsers,
        }
    }

    /// The records of all the run's events.
    pub fn events(&self) -> Result<&[Event]> {
        match &self.form {
            Form::Columns(columns) => Ok(columns.block.events()?),
            Form::Whole(batch) => Ok(&batch.run.events),
        }
    }

    pub fn key(&self, event: &Event) -> SortKey {
        SortKey { time_us: event.time_us, stamp: event.stamp, lane: self.run.planned.part.lane }
    }

    /// The least and the greatest time, if they are known without [`Opened::events`].
    pub fn times_us(&self) -> Option<[i64; 2]> {
        let Form::Columns(columns) = &self.form else { return None };
        Some([columns.block.extent().time_min_us, columns.block.extent().time_max_us])
    }

    /// The names of all the events' own fields, if they are known without parsing.
    pub fn own_names(&self) -> Option<impl Iterator<Item = &[u8]>> {
        let Form::Columns(columns) = &self.form else { return None };
        columns.block.has_all_fields().then(|| columns.block.field_names())
    }

    /// These events alone, with their text.
    pub fn batch(&self, picks: &[u32]) -> Result<Batch> {
        match &self.form {
            Form::Columns(columns) => columns.batch(picks),
            Form::Whole(batch) => {
                Ok(Batch::of_parsed(batch.lane, &batch.prepared, batch.copy(picks), batch.parsers.clone()))
            }
        }
    }

    /// Each field of these events. No code is [`IN_TEXT`].
    pub fn coded(&self, fields: &[Arc<Field>], picks: &[u32]) -> Result<Vec<Coded<'_>>> {
        let of_field = |field: &Arc<Field>| match &self.form {
            Form::Columns(columns) => columns.coded(field, picks),
            Form::Whole(_) => Ok(Coded::all(IN_TEXT, picks.len())),
        };
        let mut all = fields.iter().map(of_field).collect::<Result<Vec<_>>>()?;
        let mut partial =
            Vec::from_iter(all.iter_mut().zip(fields).filter(|(coded, _)| coded.codes.contains(&IN_TEXT)));
        if !partial.is_empty() {
            self.parse(&mut partial, picks)?;
        }
        for (coded, field) in all.iter().zip(fields) {
            if !field.is_seen() && coded.codes.iter().any(|&code| code != ABSENT) {
                field.note_seen();
            }
        }
        Ok(all)
    }

    fn parse(&self, fields: &mut [(&mut Coded<'_>, &Arc<Field>)], picks: &[u32]) -> Result<()> {
        let is_in_text = |&row: &usize| fields.iter().any(|(coded, _)| coded.codes[row] == IN_TEXT);
        let rows = Vec::from_iter((0..picks.len()).filter(is_in_text));
        let batch = self.batch(&Vec::from_iter(rows.iter().map(|&row| picks[row])))?;
        let wanted = FieldSet::wanted(fields.iter().map(|(_, field)| *field));
        let (mut parsed, mut clock, mut scratch): (Parsed, Clock, _) = Default::default();
        clock.set_reference(batch.run.events.first().map_or(0, |event| event.stamp.millis));
        for (row, index) in rows.into_iter().zip(0..) {
            let view = batch.view(index);
            view.parse(&wanted, &mut clock, &mut parsed);
            for (coded, field) in fields.iter_mut().filter(|(coded, _)| coded.codes[row] == IN_TEXT) {
                let text = field.text(view.parsed(self.place, &parsed), &mut scratch);
                coded.codes.to_mut()[row] = text.map_or(ABSENT, |text| coded.values.to_mut().push(text));
            }
        }
        Ok(())
    }

    /// For each wanted event, whether it matches another query too.
    pub fn matches(&self, query: &Query) -> Result<Vec<bool>> {
        let mut verdicts = match &self.form {
            Form::Columns(columns) => {
                let all = columns.verdicts(query)?;
                Vec::from_iter(self.picks.iter().map(|&pick| all[pick as usize]))
            }
            Form::Whole(_) => vec![Verdict::Unknown; self.picks.len()],
        };
        let rows = Vec::from_iter((0..verdicts.len()).filter(|&row| verdicts[row] == Verdict::Unknown));
        let batch = self.batch(&Vec::from_iter(rows.iter().map(|&row| self.picks[row])))?;
        let mut matcher = Matcher::new(query, self.place, &batch.run, &batch.parsers);
        rows.into_iter()
            .zip(0..)
            .for_each(|(row, index)| verdicts[row] = Verdict::of(matcher.matches(index)));
        Ok(verdicts.into_iter().map(|verdict| verdict == Verdict::All).collect())
    }
}
