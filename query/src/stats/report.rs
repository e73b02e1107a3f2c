//! What a report asks for: its groups, intervals, measures and order.

use std::collections::BTreeSet;
use std::sync::Arc;

use logweir_api::reading::{Function, StatsRequest, listed};
use parking_lot::Mutex;

use super::every::Every;
use crate::budget::Account;
use crate::error::at_most;
use crate::fields::{Field, OriginField, Rule};
use crate::language::Query;
use crate::limits::STATS_FIELDS_MAX;
use crate::{Error, Result};

const TIME: &str = "time";
const EXAMPLE_BYTES_MAX: usize = 60;

/// A field of events, or of their origin.
#[derive(Clone)]
pub struct Column {
    pub name: String,
    pub source: ValueSource,
    /// The least of its values that a measure has had to leave out.
    no_number: Arc<Mutex<Option<Vec<u8>>>>,
}

impl Column {
    /// A dash or nothing is how logs say that there is no value.
    #[cold]
    pub fn note_no_number(&self, text: &[u8]) {
        let text = &text[..text.len().min(EXAMPLE_BYTES_MAX)];
        let mut least = self.no_number.lock();
        if !matches!(text, b"" | b"-") && least.as_deref().is_none_or(|least| text < least) {
            *least = Some(text.into());
        }
    }
}

#[derive(Clone)]
pub enum ValueSource {
    Origin(OriginField),
    /// An index into [`Report::fields`]. One past their end stands for 1 if the event matches [`Report::ratio`], else 0.
    Field(usize),
}

/// A number in a row.
#[derive(Clone)]
pub struct Figure {
    pub name: String,
    /// Which measure, and which of its results. `None` for the count.
    pub of_measure: Option<(usize, usize)>,
    pub is_before: bool,
}

/// What rows are ranked by.
#[derive(Clone, Copy)]
pub enum Ranking {
    /// An index into [`Report::figures`].
    Figure(usize),
    /// An index into [`Report::by`].
    Value(usize),
    Time,
}

#[derive(Clone)]
pub struct Report {
    pub by: Vec<Column>,
    /// With a ratio, the last is the average of whether events match it.
    pub measures: Vec<(Function, Column)>,
    pub ratio: Option<Query>,
    pub figures: Vec<Figure>,
    /// `None`: by count, and intervals alone are not ranked.
    pub ranking: Option<Ranking>,
    pub ascending: bool,
    pub top: usize,
    pub every: Option<Every>,
    pub fill: bool,
    pub checks_case: bool,
    /// The fields of events that it needs, each once.
    pub fields: Vec<Arc<Field>>,
    /// Events count as so much later, so that those of an earlier range fall into this one's intervals.
    shift_us: i64,
}

impl Report {
    /// Its fields are taken from the query's.
    pub fn new(request: &StatsRequest, query: &mut Query, memory: &Account) -> Result<Report> {
        let parse_ratio = |text| {
            query.parse_another(text, memory).map_err(|error| match error {
                Error::Invalid { message, .. } => Error::invalid(format!("in ratio: {message}")),
                error => error,
            })
        };
        let ratio =
            Some(request.ratio.trim()).filter(|text| !text.is_empty()).map(parse_ratio).transpose()?;
        let mut fields = Vec::<Arc<Field>>::new();
        let mut column = |name: &str| {
            let field = query.fields.get(name);
            let place = fields.iter().position(|known| known.name == name).unwrap_or(fields.len());
            let source = match &field.rule {
                Rule::Origin(origin) => ValueSource::Origin(origin.clone()),
                _ => {
                    fields.extend((place == fields.len()).then_some(field));
                    ValueSource::Field(place)
                }
            };
            Column { name: name.into(), source, no_number: Arc::default() }
        };
        let by = Vec::from_iter(listed(&request.by).into_iter().map(&mut column));
        let mut measures =
            Vec::from_iter(request.measures().map(|(function, name)| (function, column(name))));
        at_most("the number of fields to group by", by.len(), STATS_FIELDS_MAX)?;
        at_most("the number of measures", measures.len(), STATS_FIELDS_MAX)?;
        let matches = Column {
            name: String::new(),
            source: ValueSource::Field(fields.len()),
            no_number: Arc::default(),
        };
        measures.extend(ratio.is_some().then_some((Function::Avg, matches)));
        let every =
            (!request.every.is_empty()).then(|| Every::new(&request.every, &request.tz)).transpose()?;
        let mut report = Report {
            figures: figures(request, &measures),
            by,
            measures,
            ratio,
            ranking: None,
            ascending: request.ascending,
            top: request.top,
            every,
            fill: request.fill,
            checks_case: request.check_case,
            fields,
            shift_us: 0,
        };
        report.ranking = report.ranking_by(request.sort.trim())?;
        report.refuse_conflicts()?;
        Ok(report)
    }

    fn ranking_by(&self, name: &str) -> Result<Option<Ranking>> {
        let figures =
            self.figures.iter().enumerate().map(|(place, figure)| (&*figure.name, Ranking::Figure(place)));
        let values = self.by.iter().enumerate().map(|(place, column)| (&*column.name, Ranking::Value(place)));
        let time = (self.every.is_some() && self.by.is_empty()).then_some((TIME, Ranking::Time));
        let all = Vec::from_iter(figures.chain(values).chain(time));
        // A table's headings are in capitals.
        let found = all
            .iter()
            .find(|(known, _)| *known == name)
            .or(all.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)));
        match found {
            None if !name.is_empty() => Err(Error::invalid(format!(
                "the report has no column {name:?} to sort by; use one of {}, or add the measure, as in --sum bytes --sort sum_bytes",
                Vec::from_iter(all.iter().map(|(name, _)| *name)).join(", ")
            ))),
            found => Ok(found.map(|(_, ranking)| *ranking)),
        }
    }

    fn refuse_conflicts(&self) -> Result<()> {
        let is_taken = |name: &str| {
            self.figures.iter().any(|figure| figure.name == name) || (name == TIME && self.every.is_some())
        };
        let conflict = match self.by.iter().find(|by| is_taken(&by.name)) {
            Some(Column { name, .. }) => format!("rows have a {name} of their own; group by another field"),
            None if self.fill && self.every.is_none() => {
                "fill needs intervals; add --every, as in --every 1m".into()
            }
            None if self.ascending && self.ranking.is_none() => {
                "ascending needs a column; add --sort, as in --sort count".into()
            }
            None => return Ok(()),
        };
        Err(Error::invalid(conflict))
    }

    /// For the range that is so much earlier.
    pub fn shifted(&self, shift_us: i64) -> Report {
        Report { shift_us, ..self.clone() }
    }

    /// A warning for each measured field that has had values which are no numbers. Its sum would pass for the whole.
    pub fn lacking_numbers(&self) -> BTreeSet<String> {
        let warning = |(_, column): &(Function, Column)| {
            let example = String::from_utf8_lossy(column.no_number.lock().as_deref()?).into_owned();
            Some(format!(
                "values of `{}` that are no numbers, such as {example:?}, are left out of its measures",
                column.name
            ))
        };
        self.measures.iter().filter_map(warning).collect()
    }

    /// Whether it groups by, or measures, where events are from.
    pub fn has_origins(&self) -> bool {
        let mut columns = self.by.iter().chain(self.measures.iter().map(|(_, column)| column));
        columns.any(|column| matches!(column.source, ValueSource::Origin(_)))
    }

    pub fn has_whole_seconds(&self) -> bool {
        self.every
            .as_ref()
            .is_none_or(|every| every.span_us % 1_000_000 == 0 && self.shift_us % 1_000_000 == 0)
    }

    /// The start of the interval that holds a time; 0 if there are no intervals.
    pub fn interval(&self, time_us: i64) -> i64 {
        self.every.as_ref().map_or(0, |every| every.start(time_us.saturating_add(self.shift_us)))
    }
}

fn figures(request: &StatsRequest, measures: &[(Function, Column)]) -> Vec<Figure> {
    let results = |(place, (function, _)): (usize, &(Function, Column))| {
        (0..function.prefixes().len()).map(move |result| Some((place, result)))
    };
    let of_range = Vec::from_iter([None].into_iter().chain(measures.iter().enumerate().flat_map(results)));
    let figure = |(place, name)| Figure {
        name,
        of_measure: of_range[place % of_range.len()],
        is_before: place >= of_range.len(),
    };
    request.figures().into_iter().enumerate().map(figure).collect()
}
