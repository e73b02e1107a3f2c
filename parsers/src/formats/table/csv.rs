//! CSV with a header. Its time, level and message are known by their names, as in JSON.

use std::collections::HashSet;

use super::{COLUMNS_BYTES_MAX, field_name};
use crate::Value;
use crate::csv::values;
use crate::pairs::{Pairs, has_role};
use crate::sink::FieldSink;

const SEPARATORS: [u8; 3] = [b',', b'\t', b';'];
const TITLE_BYTES_MAX: usize = 60;
/// Fewer columns make a header only if one is known, such as `time`.
const UNKNOWN_COLUMNS_MIN: usize = 3;

/// The columns as they are stored, if `line` looks like a header: distinct titles that start with letters. A column
/// without a title gives no field.
pub fn header(line: &[u8]) -> Option<String> {
    let separator = SEPARATORS.into_iter().rev().max_by_key(|separator| values(line, *separator).count())?;
    let name = |title: &[u8]| {
        let title = str::from_utf8(title).ok().filter(|title| title.len() <= TITLE_BYTES_MAX)?;
        let is_title = title.starts_with(|c: char| c.is_alphabetic() || "_@".contains(c))
            && title.chars().all(|c| c.is_alphanumeric() || " _-.@()/#%".contains(c));
        (is_title || title.is_empty()).then(|| field_name(title))
    };
    let mut names: Vec<String> =
        values(line, separator).map(|title| name(title.raw)).collect::<Option<_>>()?;
    while names.pop_if(|name| name.is_empty()).is_some() {}
    let titled = || names.iter().filter(|name| !name.is_empty());
    let count_min = if titled().any(|name| has_role(name.as_bytes())) { 2 } else { UNKNOWN_COLUMNS_MIN };
    let is_header =
        titled().count() >= count_min && HashSet::<&String>::from_iter(titled()).len() == titled().count();
    Some(names.join(&char::from(separator).to_string()))
        .filter(|columns| is_header && columns.len() <= COLUMNS_BYTES_MAX)
}

#[derive(Debug)]
pub struct Columns {
    stored: String,
    separator: u8,
    names: Vec<String>,
}

impl Columns {
    pub fn new(stored: &str) -> Columns {
        let separator = stored.bytes().find(|byte| SEPARATORS.contains(byte)).unwrap_or(b',');
        Columns {
            stored: stored.into(),
            separator,
            names: stored.split(char::from(separator)).map(Into::into).collect(),
        }
    }

    pub fn parse(&self, text: &[u8], sink: &mut FieldSink<'_>) -> bool {
        if self.is_header(text) {
            return true;
        }
        let mut pairs = Pairs::new(sink);
        let mut count = 0;
        for value in values(text, self.separator) {
            let name = match self.names.get(count) {
                Some(name) => name,
                // Spreadsheets pad their rows.
                None if value.raw.is_empty() => continue,
                None => return false,
            };
            count += 1;
            if value.raw.is_empty() || name.is_empty() {
                continue;
            }
            if value.has_escapes() {
                value.add_as_text(name.as_bytes(), sink);
            } else {
                pairs.bare(name.as_bytes(), value.raw, Value::infer, sink);
            }
        }
        pairs.finish(sink);
        sink.out.filler = Some(b"");
        // An event has lost the blank space at its end, and with it the tabs before empty values.
        count == self.names.len() || self.separator == b'\t' && count > 1
    }

    fn is_header(&self, text: &[u8]) -> bool {
        let first = values(text, self.separator).next().and_then(|title| title.raw.first());
        first.is_some_and(|first| !first.is_ascii_digit())
            && text.len() <= 2 * self.stored.len() + 2 * self.names.len()
            && header(text).is_some_and(|columns| columns == self.stored)
    }
}
