//! Loki's push API. A stream's labels are labels, and an entry's structured metadata are fields.

use logweir_model::envelope::Fields;
use logweir_model::{Level, Protocol};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::json::{self, Members, Text};
use crate::protobuf::{self, Wire};
use crate::{Batch, Error, Result};

/// The labels in which shippers put a stream's level.
const LEVEL_LABELS: [&str; 3] = ["level", "severity", "detected_level"];

/// Begins a stream, and gives the fields that all its events have.
fn begin_stream(labels: &Fields, batch: &mut Batch) -> Result<Fields> {
    let labels = json::labels_of(labels);
    batch.set_labels(Protocol::Loki, &labels)?;
    let mut shared = Fields::default();
    let level = LEVEL_LABELS.iter().find_map(|key| Level::of_value(labels.get(*key)?.as_bytes()));
    level.inspect(|level| shared.text(b"level", level.name().as_bytes()));
    Ok(shared)
}

/// `body` has been through snappy already.
pub fn read_protobuf(body: &[u8], batch: &mut Batch) -> Result<()> {
    let mut fields = Fields::default();
    for stream in protobuf::repeated(body, 1) {
        let stream = stream?;
        let shared =
            parse_labels(protobuf::single(stream, 1)?).and_then(|labels| begin_stream(&labels, batch));
        for entry in protobuf::repeated(stream, 2) {
            let entry = entry?;
            fields.clear();
            let added = shared.as_ref().map_err(Error::clone);
            let added = added.and_then(|shared| add_protobuf_entry(entry, shared, &mut fields, batch));
            batch.note(added)?;
        }
    }
    Ok(())
}

fn add_protobuf_entry(entry: &[u8], shared: &Fields, fields: &mut Fields, batch: &mut Batch) -> Result<()> {
    let mut time_us = 0_i64;
    let mut line = &[][..];
    for field in protobuf::fields(entry) {
        match field? {
            (1, Wire::Bytes(time)) => {
                for part in protobuf::fields(time) {
                    time_us = time_us.saturating_add(match part? {
                        (1, Wire::Varint(seconds)) => (seconds as i64).saturating_mul(1_000_000),
                        (2, Wire::Varint(nanos)) => nanos as i64 / 1000,
                        _ => 0,
                    });
                }
            }
            (2, Wire::Bytes(text)) => line = text,
            (3, Wire::Bytes(pair)) => fields.text(protobuf::single(pair, 1)?, protobuf::single(pair, 2)?),
            _ => {}
        }
    }
    fields.append(shared);
    batch.add(Some(time_us).filter(|&time_us| time_us > 0), fields, line)
}

/// `{app="shop", env="prod"}`
fn parse_labels(text: &[u8]) -> Result<Fields> {
    let text = String::from_utf8_lossy(text);
    let parse = || {
        let mut labels = Fields::default();
        let mut unread = text.trim().strip_prefix('{')?.strip_suffix('}')?.trim();
        while !unread.is_empty() {
            let (name, rest) = unread.split_once('=')?;
            let rest = rest.trim_start().strip_prefix('"')?;
            let mut is_escaped = false;
            let end = rest.find(|c| {
                let is_end = c == '"' && !is_escaped;
                is_escaped = c == '\\' && !is_escaped;
                is_end
            })?;
            // Go has a few escapes that JSON lacks. A value with one of those stays as it is written.
            let value =
                serde_json::from_str(&format!("\"{}", &rest[..=end])).unwrap_or(rest[..end].to_owned());
            labels.text(name.trim().trim_matches('"').as_bytes(), value.as_bytes());
            unread = rest[end + 1..].trim_start_matches([',', ' ']);
        }
        Some(labels)
    };
    parse().ok_or_else(|| {
        let shown = &text[..text.floor_char_boundary(100)];
        Error::Invalid(format!("bad labels {shown:?}; write them as {{name=\"value\", other=\"value\"}}"))
    })
}

#[derive(Deserialize)]
struct Request<'a> {
    #[serde(borrow)]
    streams: Vec<Stream<'a>>,
}

#[derive(Deserialize)]
struct Stream<'a> {
    #[serde(borrow, default)]
    stream: Option<&'a RawValue>,
    #[serde(borrow)]
    values: Vec<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(expecting = "an entry: [\"NANOSECONDS\", \"LINE\"]")]
struct Entry<'a>(
    #[serde(borrow)] &'a RawValue,
    #[serde(borrow)] Text<'a>,
    #[serde(borrow, default)] Option<Members<'a>>,
);

pub fn read_json(body: &[u8], batch: &mut Batch) -> Result<()> {
    let text = json::text_of(body)?;
    let mut fields = Fields::default();
    for Stream { stream, values } in serde_json::from_str::<Request<'_>>(&text)?.streams {
        let shared = json_labels(stream).and_then(|labels| begin_stream(&labels, batch));
        for entry in values {
            fields.clear();
            let added = shared.as_ref().map_err(Error::clone);
            let added = added.and_then(|shared| add_json_entry(entry.get(), shared, &mut fields, batch));
            batch.note(added)?;
        }
    }
    Ok(())
}

fn json_labels(stream: Option<&RawValue>) -> Result<Fields> {
    let mut labels = Fields::default();
    for (name, value) in serde_json::from_str::<Members<'_>>(stream.map_or("{}", RawValue::get))?.0 {
        json::add_field(&mut labels, &name, value)?;
    }
    Ok(labels)
}

fn add_json_entry(entry: &str, shared: &Fields, fields: &mut Fields, batch: &mut Batch) -> Result<()> {
    let Entry(time, Text(line), metadata) = serde_json::from_str(entry)?;
    let nanos: i64 = json::integer(time.get()).ok_or_else(|| {
        Error::Invalid(format!(
            "bad time {:.40}; give nanoseconds since 1970, as a string of digits",
            time.get()
        ))
    })?;
    for (name, value) in metadata.unwrap_or_default().0 {
        json::add_field(fields, &name, value)?;
    }
    fields.append(shared);
    batch.add((nanos > 0).then(|| crate::batch::micros_of(nanos as u64)), fields, &line)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protobuf::{encode_bytes, encode_number};
    use crate::samples::decoded;

    #[test]
    fn a_time_in_another_unit_is_not_taken_for_1970() {
        for time in ["1798221600", "1798221600000", "1798221600000000", "1798221600000000000"] {
            let json = format!(r#"{{"streams": [{{"values": [["{time}", "a"]]}}]}}"#);
            assert_eq!(decoded(read_json, json.as_bytes()), ["loki 1798221600000000|a"]);
        }
    }

    #[test]
    fn both_encodings_give_the_same_events() {
        let time = [encode_number(1, 1_798_221_600), encode_number(2, 1_999)].concat();
        let pair = [encode_bytes(1, b"trace_id"), encode_bytes(2, b"7f")].concat();
        let entry =
            [encode_bytes(1, &time), encode_bytes(2, b"say \"hi\"\n"), encode_bytes(3, &pair)].concat();
        let stream = [encode_bytes(1, br#"{level="WARN", note="a\", b"}"#), encode_bytes(2, &entry)].concat();
        let json = r#"{"streams": [{"values": [["1798221600000001999", "say \"hi\"\n", {"trace_id": "7f"}]],
            "stream": {"note": "a\", b", "level": "WARN"}}]}"#;
        let expected =
            r##"loki{level="WARN",note=#"a", b"#} 1798221600000001 trace_id="7f" level="warn"|say "hi""##;
        assert_eq!(decoded(read_protobuf, &encode_bytes(1, &stream)), [expected]);
        assert_eq!(decoded(read_json, json.as_bytes()), [expected]);
    }

    #[test]
    fn a_bad_entry_leaves_its_neighbours() {
        let json = r#"{"streams": [{"stream": [], "values": [["1", "a"]]},
            {"values": [["soon", "b"], ["2000", 5], [3000, "half \ud83d"]]}]}"#;
        let found = decoded(read_json, json.as_bytes());
        assert!(found[0].starts_with("loki 0000000000000003|half "), "{found:?}");
        assert!(found[1].starts_with("3 refused: bad JSON"), "{found:?}");
        assert!(decoded(read_json, b"{}")[0].contains("missing field `streams`"));
    }
}
