//! Aligned tables of JSON objects.

use indicatif::DecimalBytes;
use jiff::tz::TimeZone;
use serde_json::Value;

use super::inert;

/// One long value must not push every other row's columns off the screen.
const PADDED_WIDTH_MAX: usize = 100;

/// A column, by the key of the value that it shows.
#[derive(Clone, Copy)]
pub enum Column<'a> {
    Plain(&'a str),
    Bytes(&'a str),
    /// RFC 3339, shown to the second.
    Time(&'a str),
    /// RFC 3339, shown in a zone if there is one.
    TimeIn(&'a str, Option<&'a TimeZone>),
    /// From 0 to 1, shown in percent.
    Share(&'a str),
    /// Shown to four decimals, unless that would hide it.
    Rounded(&'a str),
    /// Aligned as text, also where it is a number.
    Text(&'a str),
}

impl Column<'_> {
    pub fn key(&self) -> &str {
        let (Column::Plain(key)
        | Column::Bytes(key)
        | Column::Time(key)
        | Column::TimeIn(key, _)
        | Column::Share(key)
        | Column::Rounded(key)
        | Column::Text(key)) = self;
        key
    }

    fn cell(&self, row: &Value) -> String {
        let value = &row[self.key()];
        let special = match self {
            Column::Plain(_) | Column::Text(_) => None,
            Column::Bytes(_) => value.as_u64().map(|bytes| DecimalBytes(bytes).to_string()),
            Column::Time(_) => text(value).parse().ok().map(|time: jiff::Timestamp| format!("{time:.0}")),
            Column::TimeIn(_, zone) => zone
                .zip(text(value).parse::<jiff::Timestamp>().ok())
                .map(|(zone, time)| time.display_with_offset(zone.to_offset(time)).to_string()),
            Column::Rounded(_) => value.as_f64().map(|number| {
                if number != 0.0 && number.abs() < 0.0001 {
                    format!("{number:.1e}")
                } else {
                    format!("{number:.4}")
                }
            }),
            Column::Share(_) => value.as_f64().map(percent),
        };
        special.unwrap_or_else(|| text(value))
    }
}

/// Only none is 0%, and only all is 100%.
fn percent(share: f64) -> String {
    match share * 100.0 {
        percent if percent == 0.0 || percent == 100.0 => format!("{percent}%"),
        ..0.05 => "<0.1%".into(),
        99.95.. => ">99.9%".into(),
        percent => format!("{percent:.1}%"),
    }
}

/// A value as one line for people. Nothing is `-`, so that columns can be counted.
pub fn text(value: &Value) -> String {
    let text = match value {
        Value::Null => String::new(),
        Value::Bool(yes) => if *yes { "yes" } else { "no" }.into(),
        Value::Number(number) => match number.as_f64() {
            Some(float) if number.is_f64() && float.abs() >= 1.0 => ((float * 1e3).round() / 1e3).to_string(),
            _ => number.to_string(),
        },
        Value::String(string) => inert(string).into(),
        Value::Array(items) => items.iter().map(text).collect::<Vec<_>>().join(","),
        Value::Object(map) => map
            .iter()
            .map(|(key, value)| format!("{}={}", inert(key), text(value)))
            .collect::<Vec<_>>()
            .join(","),
    };
    if text.is_empty() { "-".into() } else { text }
}

/// The heading and the rows. Columns of numbers are aligned to the right.
pub fn lines(columns: &[Column], rows: &[Value]) -> Vec<String> {
    let mut lines = vec![String::new(); rows.len() + 1];
    for column in columns {
        let heading = inert(column.key()).to_uppercase();
        let cells: Vec<String> =
            [heading].into_iter().chain(rows.iter().map(|row| column.cell(row))).collect();
        let widths = cells.iter().map(|cell| cell.chars().count());
        let width = widths.filter(|width| *width <= PADDED_WIDTH_MAX).max().unwrap_or(0);
        let numeric =
            !matches!(column, Column::Text(_)) && rows.iter().any(|row| row[column.key()].is_number());
        for (line, cell) in lines.iter_mut().zip(cells) {
            *line += &if numeric { format!("{cell:>width$}  ") } else { format!("{cell:width$}  ") };
        }
    }
    lines.iter_mut().for_each(|line| line.truncate(line.trim_end().len()));
    lines
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_share_never_rounds_to_none_or_all() {
        assert_eq!(
            [0.0, 0.0001, 0.961, 0.9999, 1.0].map(percent),
            ["0%", "<0.1%", "96.1%", ">99.9%", "100%"]
        );
    }

    #[test]
    fn columns_line_up_and_hold_no_control_characters() {
        let rows = [
            json!({"name": "a\n", "size": 1500, "labels": {"dc": "x"}, "at": "2020-01-02T03:04:05.678Z"}),
            json!({"name": "b", "size": 7, "labels": {}}),
        ];
        let columns =
            [Column::Plain("name"), Column::Bytes("size"), Column::Plain("labels"), Column::Time("at")];
        assert_eq!(
            lines(&columns, &rows),
            [
                "NAME      SIZE  LABELS  AT",
                "a\\x0a  1.50 kB  dc=x    2020-01-02T03:04:05Z",
                "b          7 B  -       -"
            ]
        );
    }
}
