//! A small sample of each format, with its right answers.
//!
//! `fixtures/FORMAT.log` is the sample. `fixtures/FORMAT.jsonl` has a line for each of its events: the time and every
//! field, or `"unparsed": true`. They are written for this project, and the answers are not made by the parser.

use std::path::Path;

use logweir_model::TextEvent;
use logweir_parsers::{Clock, Parsed, Parser, PreviewEvent, detect, formats};
use serde_json::{Value, json};

use crate::{NOW, assert_variants_parse_alike, read, time};

pub fn fixture(format: &str, extension: &str) -> String {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/fixtures/{format}.{extension}"));
    std::fs::read_to_string(&path)
        .unwrap_or_else(|error| panic!("each format needs {}: {error}", path.display()))
}

pub fn built_in_formats() -> impl Iterator<Item = &'static str> {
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

#[test]
fn each_field_says_where_it_stands() {
    let mut parsed = Parsed::default();
    for format in built_in_formats() {
        let text = fixture(format, "log");
        let parser =
            Parser::new(&Default::default(), &detect(&Default::default(), text.as_bytes()), "").unwrap();
        for TextEvent { bytes, .. } in parser.splitter().events(text.as_bytes()) {
            parser.parse(&bytes, &mut Clock::default(), &mut parsed);
            for (name, _) in parsed.fields(&bytes) {
                let Some(span) = parsed.span(&bytes, name) else {
                    assert!(
                        ["level", "facility", "status"].contains(&name),
                        "{name} of {format} has no span"
                    );
                    continue;
                };
                // Quotes, escapes and a runtime's own text may stand between its letters.
                let mut source = bytes[span].iter();
                if let Some(text) = parsed.text(&bytes, name) {
                    let mut letters = text.iter().filter(|byte| byte.is_ascii_alphanumeric());
                    assert!(
                        name == "level" || letters.all(|letter| source.any(|byte| byte == letter)),
                        "{name} of {format}"
                    );
                }
            }
        }
    }
}

#[test]
fn a_program_is_read_alike_within_a_container() {
    for format in ["postgres", "mysql", "redis", "web-error", "envoy", "monolog", "php", "dotnet", "nestjs"] {
        let bare = read(fixture(format, "log")).events.remove(0);
        let wrapped = String::from_iter(bare.raw.lines().map(|line| format!("{NOW} stderr F {line}\n")));
        let inner = read(wrapped).events.remove(0);
        for (name, value) in bare.fields.iter().filter(|(name, _)| *name != "message") {
            assert_eq!(inner.fields.get(name), Some(value), "{name} of {format}");
        }
    }
}
