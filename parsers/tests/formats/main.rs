//! The parsers, through their public API.

mod cases;
mod continuation;
mod detection;
mod dropping;
mod fields;
mod fixtures;
mod misreads;
mod options;
mod properties;
mod real_files;
mod times;

use logweir_model::FormatOptions;
use logweir_parsers::{Preview, PreviewEvent, preview};
use serde_json::{Value, json};

const NOW: &str = "2024-06-15T12:00:00Z";

fn options(json: Value) -> FormatOptions {
    serde_json::from_value(json).unwrap()
}

fn read_at(now: &str, text: impl AsRef<[u8]>, with: Value) -> Preview {
    let now_ms = now.parse::<jiff::Timestamp>().unwrap().as_millisecond() as u64;
    preview(text.as_ref(), &options(with), "UTC", now_ms).unwrap()
}

fn read(text: impl AsRef<[u8]>) -> Preview {
    read_at(NOW, text, json!({}))
}

/// `-` if the event has none.
fn time(event: &PreviewEvent) -> String {
    event.time_us.map_or("-".into(), |us| jiff::Timestamp::from_microsecond(us).unwrap().to_string())
}

/// `expected` lists some of the fields; `null` stands for one that must be absent.
#[track_caller]
fn assert_fields(event: &PreviewEvent, expected: &Value) {
    assert!(event.parsed, "not parsed: {}", event.raw);
    for (name, value) in expected.as_object().unwrap() {
        assert_eq!(event.fields.get(name).unwrap_or(&Value::Null), value, "{name} of {}", event.raw);
    }
}

/// With CRLF, a byte order mark, blank lines, a header, or in UTF-16, as people save files.
fn assert_variants_parse_alike(now: &str, name: &str, clean: &str) {
    // Blank lines within a message stay in it.
    let essence = |event: &PreviewEvent| {
        (event.time_us, event.parsed, json!(event.fields).to_string().replace("\\n", ""))
    };
    let expected = read_at(now, clean, json!({}));
    let utf16 = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (kind, variant, headers) in [
        ("crlf", clean.replace('\n', "\r\n").into_bytes(), 0),
        ("utf-16", utf16, 0),
        ("bom", format!("\u{feff}{clean}").into(), 0),
        ("blank", format!("\n \n{}", clean.replace('\n', "\n\n")).into(), 0),
        ("header", format!("Exported from the old server\n{clean}").into(), 1),
        ("comment", format!("#Fields: time host message\r\n{clean}").into(), 1),
    ] {
        let found = read_at(now, variant, json!({}));
        assert_eq!(found.format, expected.format, "{name}, {kind}");
        assert!(
            found.events[headers..].iter().map(essence).eq(expected.events.iter().map(essence)),
            "{name}, {kind}"
        );
    }
}
