//! A batch of lines, as a sender of each protocol would write it.

use std::io::Write;

use prost::encoding::{self, WireType};
use serde_json::{Value, json};

const JSON: (&str, &str) = ("Content-Type", "application/json");
const PROTOBUF: (&str, &str) = ("Content-Type", "application/x-protobuf");
const NANOS_PER_SECOND: u64 = 1_000_000_000;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Protocol {
    Lines,
    LinesGzip,
    OtlpProtobuf,
    OtlpJson,
    LokiProtobuf,
    LokiJson,
    Bulk,
    Syslog,
}

/// A time in nanoseconds, and the line without its end.
pub type Line<'a> = (u64, &'a str);

impl Protocol {
    /// The path and the headers of its requests. Syslog has none.
    pub fn request(self) -> Option<(&'static str, &'static [(&'static str, &'static str)])> {
        Some(match self {
            Protocol::Lines => ("/api/v1/push", &[]),
            Protocol::LinesGzip => ("/api/v1/push", &[("Content-Encoding", "gzip")]),
            Protocol::OtlpProtobuf => ("/v1/logs", &[PROTOBUF]),
            Protocol::OtlpJson => ("/v1/logs", &[JSON]),
            Protocol::LokiProtobuf => ("/loki/api/v1/push", &[PROTOBUF]),
            Protocol::LokiJson => ("/loki/api/v1/push", &[JSON]),
            Protocol::Bulk => ("/shop/_bulk", &[("Content-Type", "application/x-ndjson")]),
            Protocol::Syslog => return None,
        })
    }

    pub fn body(self, lines: &[Line]) -> Vec<u8> {
        let joined = |write: fn(&Line) -> String| String::from_iter(lines.iter().map(write)).into_bytes();
        match self {
            Protocol::Lines => joined(|(_, line)| format!("{line}\n")),
            Protocol::LinesGzip => {
                let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
                encoder.write_all(&Protocol::Lines.body(lines)).expect("it writes to memory");
                encoder.finish().expect("it writes to memory")
            }
            Protocol::OtlpProtobuf => otlp_protobuf(lines),
            Protocol::OtlpJson => otlp_json(lines).to_string().into(),
            Protocol::LokiProtobuf => loki_protobuf(lines),
            Protocol::LokiJson => {
                let values =
                    Value::from_iter(lines.iter().map(|(time, line)| json!([time.to_string(), line])));
                json!({"streams": [{"stream": {"app": "shop"}, "values": values}]}).to_string().into()
            }
            Protocol::Bulk => joined(|&(time, line)| {
                format!("{{\"create\":{{}}}}\n{}\n", json!({"@timestamp": stamp(time), "message": line}))
            }),
            Protocol::Syslog => {
                joined(|&(time, line)| format!("<134>1 {} web1 nginx 812 - - {line}\n", stamp(time)))
            }
        }
    }
}

fn stamp(time_ns: u64) -> String {
    format!("{:.6}", jiff::Timestamp::from_nanosecond(time_ns.into()).expect("it is about now"))
}

/// A protobuf field that holds these bytes.
fn field(number: u32, bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoded = Vec::new();
    encoding::encode_key(number, WireType::LengthDelimited, &mut encoded);
    encoding::encode_varint(bytes.as_ref().len() as u64, &mut encoded);
    encoded.extend(bytes.as_ref());
    encoded
}

fn otlp_protobuf(lines: &[Line]) -> Vec<u8> {
    let attribute = |key: &str, value: &str| [field(1, key), field(2, field(1, value))].concat();
    let records = lines.iter().flat_map(|(time, line)| {
        let mut record = [field(5, field(1, line)), field(6, attribute("log.iostream", "stdout"))].concat();
        encoding::fixed64::encode(1, time, &mut record);
        field(2, record)
    });
    let resource = field(1, attribute("service.name", "shop"));
    field(1, [field(1, resource), field(2, Vec::from_iter(records))].concat())
}

fn otlp_json(lines: &[Line]) -> Value {
    let attributes = |key: &str, value: &str| json!([{"key": key, "value": {"stringValue": value}}]);
    let records = Value::from_iter(lines.iter().map(|(time, line)| {
        json!({
            "timeUnixNano": time.to_string(),
            "body": {"stringValue": line},
            "attributes": attributes("log.iostream", "stdout"),
        })
    }));
    let resource = json!({"attributes": attributes("service.name", "shop")});
    json!({"resourceLogs": [{"resource": resource, "scopeLogs": [{"logRecords": records}]}]})
}

fn loki_protobuf(lines: &[Line]) -> Vec<u8> {
    let entries = lines.iter().flat_map(|(time, line)| {
        let mut timestamp = Vec::new();
        encoding::uint64::encode(1, &(time / NANOS_PER_SECOND), &mut timestamp);
        encoding::uint64::encode(2, &(time % NANOS_PER_SECOND), &mut timestamp);
        field(2, [field(1, timestamp), field(2, line)].concat())
    });
    let stream = [field(1, r#"{app="shop"}"#), Vec::from_iter(entries)].concat();
    snap::raw::Encoder::new().compress_vec(&field(1, stream)).expect("a batch is far below snappy's limit")
}
