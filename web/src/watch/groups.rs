//! Naming the groups of a report's rows, and finding their events again.

use std::collections::HashMap;

use logweir_api::Fields;
use logweir_api::alerts::Group;
use logweir_api::reading::listed;
use logweir_query::{is_name, quoted};
use ring::digest::{SHA256, digest};
use serde_json::Value;

const VALUE_CHARS_MAX: usize = 200;

/// A long value is cut, and ends with a hash of all of it, so that it stays apart from others.
pub fn group_of(row: &Fields<'_>, by: &str) -> Group {
    let shortened = |value: Value| match value.as_str().and_then(|text| Some((start_of_long(text)?, text))) {
        Some((start, text)) => {
            let hash = digest(&SHA256, text.as_bytes());
            format!(
                "{start}…{}",
                String::from_iter(hash.as_ref()[..4].iter().map(|byte| format!("{byte:02x}")))
            )
            .into()
        }
        None => value,
    };
    listed(by).into_iter().map(|field| (field.into(), shortened(serde_json::json!(row.get(field))))).collect()
}

fn start_of_long(text: &str) -> Option<&str> {
    text.char_indices().nth(VALUE_CHARS_MAX).map(|(at, _)| &text[..at])
}

/// For each row, a query for its events. For a long value, that finds all that start alike.
pub fn terms_of(rows: &[Fields<'_>], by: &str) -> Vec<String> {
    let terms = |row: &Fields<'_>, tells_case| {
        let fields = listed(by).into_iter().filter(|field| is_name(field));
        Vec::from_iter(fields.map(|field| term(field, serde_json::json!(row.get(field)), tells_case)))
            .join(" ")
    };
    let plain = Vec::from_iter(rows.iter().map(|row| terms(row, false)));
    let mut alike = HashMap::<String, usize>::new();
    plain.iter().for_each(|plain| *alike.entry(plain.to_ascii_lowercase()).or_default() += 1);
    let exact = |(row, plain): (_, String)| {
        if alike[&plain.to_ascii_lowercase()] > 1 { terms(row, true) } else { plain }
    };
    rows.iter().zip(plain).map(exact).collect()
}

/// `=` is the easiest to read, but ignores letter case, and takes an empty value for none.
fn term(field: &str, value: Value, tells_case: bool) -> String {
    let text = match value {
        Value::Null => return format!("-{field}~^"),
        Value::String(text) => text,
        value => value.to_string(),
    };
    let literal = |text: &str| regex_syntax::escape(text).replace('"', "\\\"");
    match start_of_long(&text) {
        Some(start) => format!("{field}~\"^{}\"", literal(start)),
        None if tells_case || text.is_empty() => format!("{field}~\"^{}$\"", literal(&text)),
        None => format!("{field}={}", quoted(&text)),
    }
}
