//! A small sample of each format, with its right answers.
//!
//! `fixtures/FORMAT.log` is the sample. `fixtures/FORMAT.jsonl` has a line for each of its events: the time and every
//! field, or `"unparsed": true`. They are written for this project, and the answers are not made by the parser.

use std::path::Path;

use logweir_parsers::{PreviewEvent, formats};
use serde_json::{Value, json};

use crate::{NOW, assert_variants_parse_alike, read, time};

fn fixture(format: &str, extension: &str) -> String {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/fixtures/{format}.{extension}"));
    std::fs::read_to_string(&path)
        .unwrap_or_else(|error| panic!("each format needs {}: {error}", path.display()))
}

fn built_in_formats() -> impl Iterator<Item = &'static str> {
    formats().iter().copied().filter(|format| *format != "auto")
}

fn answer(event: &PreviewEvent) -> Value {
    match event.parsed {
        true => json!({ "time": event.time_us.map(|_| time(event)), "fields": event.fields }),
        false => json!({ "unparsed": true }),
    }
}

#[test]
fn each_format_is_detected_and_gives_its_right_answers() {
    for format in built_in_formats() {
        let preview = read(fixture(format, "log"));
        let expected: Vec<Value> =
            fixture(format, "jsonl").lines().map(|line| line.parse().unwrap()).collect();
        assert_eq!((&*preview.format, preview.events.len()), (format, expected.len()));
        for (event, expected) in preview.events.iter().zip(expected) {
            assert_eq!(answer(event), expected, "{}", event.raw);
        }
    }
}

#[test]
fn each_format_parses_alike_however_it_is_saved() {
    for format in built_in_formats() {
        assert_variants_parse_alike(NOW, format, &fixture(format, "log"));
    }
}
