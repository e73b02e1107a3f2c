//! The options of a report, which `stats`, alerts and views share.

use clap::Args;
use logweir_model::units::Span;
use logweir_model::{Question, ViewSettings};

#[derive(Debug, Args)]
pub struct Measures {
    /// Group by a field, or by route, @pattern, @log, @agent, @path, @key or @label.KEY
    #[arg(long, value_name = "FIELD", value_delimiter = ',')]
    by: Vec<String>,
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
}

#[derive(Debug, Args)]
pub struct Shape {
    /// Group by intervals of time, such as 1h
    #[arg(long, value_name = "SPAN")]
    every: Option<Span>,
    /// Keep the N largest groups, by count or by --sort
    #[arg(long, value_name = "N")]
    top: Option<usize>,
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
}

impl Measures {
    pub fn question(&self, log: &str, q: String) -> Question {
        let [by, sum, avg, percentiles, distinct, min, max] =
            [&self.by, &self.sum, &self.avg, &self.percentiles, &self.distinct, &self.min, &self.max]
                .map(|fields| fields.join(","));
        let ratio = self.ratio.as_deref().unwrap_or_default().trim().into();
        Question { log: log.into(), q, by, sum, avg, percentiles, distinct, min, max, ratio }
    }

    /// The keys whose options were given, if only as an empty text.
    pub fn given(&self) -> impl Iterator<Item = &str> {
        let lists = [
            ("by", &self.by),
            ("sum", &self.sum),
            ("avg", &self.avg),
            ("percentiles", &self.percentiles),
            ("distinct", &self.distinct),
            ("min", &self.min),
            ("max", &self.max),
        ];
        lists
            .into_iter()
            .filter(|(_, fields)| !fields.is_empty())
            .map(|(key, _)| key)
            .chain(self.ratio.as_ref().map(|_| "ratio"))
    }
}

impl Shape {
    pub fn settings(&self, question: Question) -> ViewSettings {
        ViewSettings {
            question,
            every: self.every.map(String::from).unwrap_or_default(),
            top: self.top.unwrap_or(0),
            sort: self.sort.clone().unwrap_or_default(),
            ascending: self.ascending,
            fill: self.fill,
            compare: self.compare.map(String::from).unwrap_or_default(),
            metric: String::new(),
        }
    }
}
