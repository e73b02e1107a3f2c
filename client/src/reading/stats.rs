//! `logweir stats`.

use std::path::Path;

use anyhow::Result;
use clap::Args;
use logweir_api::reading::{RowLine, STATS, StatsRequest, listed};
use logweir_model::units::Span;

use super::answer;
use super::rows::Rows;
use super::scope::{Range, Selection, Times, View, page, print_link};
use crate::api::{Address, Api, Call};
use crate::output::{Column, Output};

#[derive(Debug, Args)]
pub struct Stats {
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    range: Range,
    /// Group by a field, or by route, @pattern, @log, @agent, @path, @key or @label.KEY
    #[arg(long, value_name = "FIELD", value_delimiter = ',')]
    by: Vec<String>,
    /// Group by intervals of time, such as 1h
    #[arg(long, value_name = "SPAN")]
    every: Option<Span>,
    /// Keep the N largest groups, by count or by --sort
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    /// Add up a field
    #[arg(long, value_name = "FIELD", value_delimiter = ',')]
    sum: Vec<String>,
    /// Average a field
    #[arg(long, value_name = "FIELD", value_delimiter = ',')]
    avg: Vec<String>,
    /// Give a field's 50th, 90th and 99th percentiles
    #[arg(long, value_name = "FIELD", value_delimiter = ',')]
    percentiles: Vec<String>,
    /// Count a field's different values
    #[arg(long, value_name = "FIELD", value_delimiter = ',')]
    distinct: Vec<String>,
    /// Give a field's least value
    #[arg(long, value_name = "FIELD", value_delimiter = ',')]
    min: Vec<String>,
    /// Give a field's greatest value
    #[arg(long, value_name = "FIELD", value_delimiter = ',')]
    max: Vec<String>,
    /// Give the share of each row's events that match this query
    #[arg(long, value_name = "QUERY")]
    ratio: Option<String>,
    /// Rank by a column, such as sum_bytes, p99_request_time or ratio
    #[arg(long, value_name = "COLUMN")]
    sort: Option<String>,
    /// With --sort: the smallest first
    #[arg(long)]
    ascending: bool,
    /// With --every: add rows of 0 for empty intervals
    #[arg(long)]
    fill: bool,
    /// Add each figure of the same range this much earlier, such as 1h
    #[arg(long, value_name = "SPAN")]
    compare: Option<Span>,
    /// Print CSV that is safe to open in a spreadsheet
    #[arg(long, conflicts_with = "json")]
    csv: bool,
    #[command(flatten)]
    view: View,
}

impl Stats {
    pub(crate) fn run(self, data: &Path, out: &mut Output) -> Result<()> {
        out.json = self.view.json;
        if self.view.link {
            return print_link(&self.page(), data, out);
        }
        let request = self.request();
        let figures = request.figures();
        let zone = self.range.shown_zone(out);
        let mut columns = Vec::from_iter(listed(&request.by).into_iter().map(Column::Plain));
        columns.extend(self.every.map(|_| Column::TimeIn("time", zone.as_ref())));
        columns.extend(figures.iter().map(|name| {
            if name.ends_with("ratio") && self.ratio.is_some() {
                Column::Rounded(name)
            } else {
                Column::Plain(name)
            }
        }));
        let mut rows = Rows::new(columns, self.csv);
        let end =
            answer::fetch(&Api::find(data)?, Call::to(&STATS).parameters(&request), out, |json, out| {
                rows.add(&answer::parse::<RowLine>(json)?.row, out)
            })?;
        rows.finish(out)?;
        if self.view.explain { answer::explain(&end, out) } else { Ok(()) }
    }

    fn times(&self) -> Times {
        self.range.times_with_zone(self.every.is_some())
    }

    fn request(&self) -> StatsRequest {
        let Times { since, until, tz } = self.times();
        StatsRequest {
            log: self.selection.log.clone(),
            q: self.selection.q(),
            since,
            until,
            tz,
            by: self.by.join(","),
            every: self.every.map(String::from).unwrap_or_default(),
            top: self.top.unwrap_or(0),
            sum: self.sum.join(","),
            avg: self.avg.join(","),
            percentiles: self.percentiles.join(","),
            distinct: self.distinct.join(","),
            min: self.min.join(","),
            max: self.max.join(","),
            ratio: self.ratio.as_deref().unwrap_or_default().trim().into(),
            sort: self.sort.clone().unwrap_or_default(),
            ascending: self.ascending,
            fill: self.fill,
            check_case: false,
            compare: self.compare.map(String::from).unwrap_or_default(),
        }
    }

    fn page(&self) -> Address {
        let address = self.selection.add_to(page("report")).with("by", self.by.join(","));
        self.times().add_to(
            address
                .maybe("every", self.every)
                .maybe("top", self.top)
                .with("sum", self.sum.join(","))
                .with("avg", self.avg.join(","))
                .with("percentiles", self.percentiles.join(","))
                .with("distinct", self.distinct.join(","))
                .with("min", self.min.join(","))
                .with("max", self.max.join(","))
                .maybe("ratio", self.ratio.as_deref().map(str::trim))
                .maybe("sort", self.sort.as_ref())
                .maybe("ascending", self.ascending.then_some(true))
                .maybe("compare", self.compare),
        )
    }
}
