//! The parsers, through their public API.

mod continuation;
mod dropping;
mod fields;
mod options;
mod properties;
mod real_files;
mod times;

use logweir_model::FormatOptions;
use logweir_parsers::{Preview, PreviewEvent, preview};
use serde_json::Value;

const NOW: &str = "2024-06-15T12:00:00Z";

fn options(json: Value) -> FormatOptions {
    serde_json::from_value(json).unwrap()
}

fn read_at(now: &str, text: impl AsRef<[u8]>, with: Value) -> Preview {
    let now_ms = now.parse::<jiff::Timestamp>().unwrap().as_millisecond() as u64;
    preview(text.as_ref(), &options(with), "UTC", now_ms).unwrap()
}

fn read(text: impl AsRef<[u8]>) -> Preview {
    read_at(NOW, text, serde_json::json!({}))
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
