//! Formats whose columns a header line names.
//!
//! An event is parsed on its own, long after its file's header has gone by. So [`crate::Detection`] puts the columns
//! after the format's name, as in `csv:time,level,message`, and that is stored with each event.

mod csv;
mod w3c;

use logweir_model::Boundary;

use super::{Format, Keys, STRONG};
use crate::sink::FieldSink;
pub use csv::header as csv_header;
pub use w3c::with_headers as w3c_with_headers;

/// Of a file's columns as they are stored. A longer header is not used.
const COLUMNS_BYTES_MAX: usize = 3000;

/// Without their columns, they fit nothing.
pub static CSV: Format = Format {
    name: "csv",
    keys: Keys::Named,
    boundary: Boundary::Csv,
    parse: |_, _| false,
    weight: |line, parsed| {
        if parsed.time_us().is_some() || parsed.level().is_some() {
            STRONG
        } else {
            parsed.fields(line).take(1).count()
        }
    },
    tallied: &["level", "status"],
    ..Format::BASE
};

pub static W3C: Format = Format {
    name: "w3c",
    keys: Keys::Named,
    parse: |text, _| text.starts_with(b"#"),
    weight: |line, parsed| {
        let is_request = ["client", "path", "status"].iter().any(|name| parsed.get(line, name).is_some());
        if is_request { STRONG } else { parsed.fields(line).take(1).count() }
    },
    tallied: &["status", "method"],
    summed: &["bytes"],
    ..Format::BASE
};

#[derive(Debug)]
pub(crate) enum Table {
    Csv(csv::Columns),
    W3c(w3c::Layouts),
}

impl Table {
    /// `None` if `format` has no columns.
    pub fn new(format: &Format, columns: &str) -> Option<Table> {
        match format.name {
            _ if columns.is_empty() => None,
            "csv" => Some(Table::Csv(csv::Columns::new(columns))),
            "w3c" => Some(Table::W3c(w3c::Layouts::new(columns))),
            _ => None,
        }
    }

    pub fn parse(&self, text: &[u8], sink: &mut FieldSink<'_>) -> bool {
        match self {
            Table::Csv(columns) => columns.parse(text, sink),
            Table::W3c(layouts) => layouts.parse(text, sink),
        }
    }
}

/// A column's title as a field's name: `Log Level` is `log_level`, and `cs(User-Agent)` is `cs_user_agent`.
fn field_name(title: &str) -> String {
    let words =
        title.split(|c: char| !c.is_alphanumeric() && !"_.@".contains(c)).filter(|word| !word.is_empty());
    Vec::from_iter(words).join("_").to_lowercase()
}
