//! `logweir stats`.

use std::path::Path;

use anyhow::Result;
use clap::Args;
use logweir_api::reading::{RowLine, STATS, StatsRequest, listed};
use logweir_model::{Question, ViewSettings};

use super::answer;
use super::report::{Measures, Shape};
use super::rows::Rows;
use super::scope::{Range, Selection, Times, page, print_link};
use crate::api::{Address, Api, Call};
use crate::output::{Column, Output};

#[derive(Debug, Args)]
pub struct Stats {
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    range: Range,
    #[command(flatten)]
    measures: Measures,
    #[command(flatten)]
    shape: Shape,
    #[command(flatten)]
    printing: Printing,
    /// Print one JSON object a line
    #[arg(long, conflicts_with = "csv")]
    json: bool,
}

#[derive(Debug, Args)]
pub struct Printing {
    /// Print CSV that is safe to open in a spreadsheet
    #[arg(long)]
    csv: bool,
    /// Print the page's address for this view, instead of the answer
    #[arg(long)]
    link: bool,
    /// Say on standard error how many parts and runs were read and skipped
    #[arg(long)]
    explain: bool,
}

impl Stats {
    pub(crate) fn run(self, data: &Path, out: &mut Output) -> Result<()> {
        out.json = self.json;
        let settings = self.shape.settings(self.measures.question(&self.selection.log, self.selection.q()));
        self.printing.report(&settings, &self.range, data, out)
    }
}

impl Printing {
    pub(crate) fn report(
        &self,
        settings: &ViewSettings,
        range: &Range,
        data: &Path,
        out: &mut Output,
    ) -> Result<()> {
        let times = range.times_with_zone(!settings.every.is_empty());
        if self.link {
            return print_link(&times.add_to(page_of(settings)), data, out);
        }
        let Times { since, until, tz } = times;
        let request = StatsRequest { since, until, tz, ..settings.into() };
        let figures = request.figures();
        let zone = range.shown_zone(out);
        let mut columns = Vec::from_iter(listed(&request.by).into_iter().map(Column::Plain));
        columns.extend((!request.every.is_empty()).then_some(Column::TimeIn("time", zone.as_ref())));
        let is_ratio = |name: &str| name.ends_with("ratio") && !request.ratio.is_empty();
        columns.extend(
            figures
                .iter()
                .map(|name| if is_ratio(name) { Column::Rounded(name) } else { Column::Plain(name) }),
        );
        let mut rows = Rows::new(columns, self.csv);
        let end =
            answer::fetch(&Api::find(data)?, Call::to(&STATS).parameters(&request), out, |json, out| {
                rows.add(&answer::parse::<RowLine>(json)?.row, out)
            })?;
        rows.finish(out)?;
        if self.explain { answer::explain(&end, out) } else { Ok(()) }
    }
}

fn page_of(settings: &ViewSettings) -> Address {
    let Question { log, q, by, sum, avg, percentiles, distinct, min, max, ratio } = &settings.question;
    let address = page("report").with("log", log).with("q", q).with("by", by).with("every", &settings.every);
    let measures = [
        ("sum", sum),
        ("avg", avg),
        ("percentiles", percentiles),
        ("distinct", distinct),
        ("min", min),
        ("max", max),
        ("ratio", ratio),
    ];
    let address = address.maybe("top", (settings.top > 0).then_some(settings.top));
    let address = measures.into_iter().fold(address, |address, (key, value)| address.with(key, value));
    address
        .with("sort", &settings.sort)
        .maybe("ascending", settings.ascending.then_some(true))
        .with("compare", &settings.compare)
}
