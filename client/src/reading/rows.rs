//! Prints rows as a table, as JSON or as CSV.

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;

use crate::output::{Column, Output, inert_cell, table_lines};

/// A table's columns are as wide as their cells, so it is printed so many rows at a time.
const ALIGNED_ROWS_MAX: usize = 20_000;

pub struct Rows<'a> {
    columns: Vec<Column<'a>>,
    is_csv: bool,
    waiting: Vec<Value>,
    has_heading: bool,
}

impl<'a> Rows<'a> {
    pub fn new(columns: Vec<Column<'a>>, is_csv: bool) -> Rows<'a> {
        Rows { columns, is_csv, waiting: Vec::new(), has_heading: false }
    }

    pub fn add(&mut self, row: &impl Serialize, out: &mut Output) -> Result<()> {
        if out.json {
            return out.json_line(&serde_json::to_string(row)?);
        }
        self.waiting.push(serde_json::to_value(row)?);
        if self.waiting.len() == ALIGNED_ROWS_MAX { self.print(out) } else { Ok(()) }
    }

    /// Prints what is left; without any rows, the heading.
    pub fn finish(mut self, out: &mut Output) -> Result<()> {
        if out.json { Ok(()) } else { self.print(out) }
    }

    fn print(&mut self, out: &mut Output) -> Result<()> {
        let rows = std::mem::take(&mut self.waiting);
        let has_heading = std::mem::replace(&mut self.has_heading, true);
        match self.is_csv {
            true => out.bytes(&to_csv(&self.columns, &rows, !has_heading)?),
            false => table_lines(&self.columns, &rows)
                .iter()
                .skip(has_heading.into())
                .try_for_each(|line| out.line(line)),
        }
    }
}

fn to_csv(columns: &[Column<'_>], rows: &[Value], with_heading: bool) -> Result<Vec<u8>> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    if with_heading {
        writer.write_record(columns.iter().map(|column| inert_cell(column.key()).into_owned()))?;
    }
    for row in rows {
        writer.write_record(columns.iter().map(|column| match &row[column.key()] {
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
        let columns = ["@agent", "sum_x"].map(Column::Plain);
        let rows = [json!({"@agent": "=A1,\"b\"", "sum_x": -1.5}), json!({"@agent": null, "sum_x": 2})];
        assert_eq!(to_csv(&columns, &rows, true).unwrap(), b"'@agent,sum_x\n\"'=A1,\"\"b\"\"\",-1.5\n,2\n");
    }
}
