//! `logweir stats`.

use std::path::Path;

use anyhow::Result;
use clap::Args;
use logweir_api::reading::{RowLine, STATS, StatsRequest};
use logweir_model::units::Span;
use serde_json::Value;

use super::answer;
use super::scope::{Range, Selection, Times, View, page, print_link};
use crate::api::{Address, Api, Call};
use crate::output::{Column, Output, inert_cell};

#[derive(Debug, Args)]
pub struct Stats {
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    range: Range,
    /// Group by a field, or by @log, @agent, @path, @key or @label.KEY
    #[arg(long, value_name = "FIELD", value_delimiter = ',')]
    by: Vec<String>,
    /// Group by intervals of time, such as 1h
    #[arg(long, value_name = "SPAN")]
    every: Option<Span>,
    /// Keep the N largest groups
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
        // The server limits the number of rows, and a table needs them all for its widths.
        let mut rows = Vec::new();
        let call = Call::to(&STATS).parameters(&self.request());
        let end = answer::fetch(&Api::find(data)?, call, out, |json, _| {
            let RowLine { row } = answer::parse(json)?;
            rows.push(serde_json::to_value(row)?);
            Ok(())
        })?;
        let keys = self.keys();
        match self.csv {
            true => out.bytes(&to_csv(&keys, &rows)?)?,
            false => out.list(&keys.iter().map(|key| Column::Plain(key)).collect::<Vec<_>>(), &rows)?,
        }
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
                .with("distinct", self.distinct.join(",")),
        )
    }

    /// The columns, known even if there are no rows.
    fn keys(&self) -> Vec<String> {
        let mut keys = self.by.clone();
        keys.extend(self.every.map(|_| "time".into()));
        keys.push("count".into());
        let measures: [(&[String], &[&str]); 4] = [
            (&self.sum, &["sum"]),
            (&self.avg, &["avg"]),
            (&self.percentiles, &["p50", "p90", "p99"]),
            (&self.distinct, &["distinct"]),
        ];
        for (fields, prefixes) in measures {
            for field in fields {
                keys.extend(prefixes.iter().map(|prefix| format!("{prefix}_{field}")));
            }
        }
        keys
    }
}

fn to_csv(keys: &[String], rows: &[Value]) -> Result<Vec<u8>> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(keys.iter().map(|key| inert_cell(key).into_owned()))?;
    for row in rows {
        writer.write_record(keys.iter().map(|key| match &row[key] {
            Value::Null => String::new(),
            Value::String(text) => inert_cell(text).into_owned(),
            other => other.to_string(),
        }))?;
    }
    Ok(writer.into_inner()?)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn csv_keeps_numbers_and_disarms_text() {
        let keys = ["@agent", "sum_x"].map(String::from);
        let rows = [json!({"@agent": "=A1,\"b\"", "sum_x": -1.5}), json!({"@agent": null, "sum_x": 2})];
        assert_eq!(to_csv(&keys, &rows).unwrap(), b"'@agent,sum_x\n\"'=A1,\"\"b\"\"\",-1.5\n,2\n");
    }
}
