//! OTLP's logs. A resource's attributes are labels. Those of a scope and of a record are fields.

mod json;
mod protobuf;

use std::borrow::Cow;

pub use json::read_json;
use logweir_model::envelope::Fields;
use logweir_model::{Level, Protocol};
pub use protobuf::read_protobuf;

use crate::protobuf::{encode_bytes, encode_number};
use crate::{Batch, Error, Refused, Result};

/// An `AnyValue`.
#[derive(Default)]
enum Value<'a> {
    #[default]
    Empty,
    Text(Cow<'a, [u8]>),
    /// A number, a boolean, a list or a map, as plain JSON.
    Json(Cow<'a, str>),
}

impl Value<'_> {
    fn add_to(&self, name: &[u8], fields: &mut Fields) -> Result<()> {
        match self {
            Value::Empty => {}
            Value::Text(text) => fields.text(name, text),
            Value::Json(json) => crate::json::add_field(fields, name, json)?,
        }
        Ok(())
    }

    fn into_json(self) -> String {
        match self {
            Value::Empty => "null".into(),
            Value::Text(text) => serde_json::Value::from(String::from_utf8_lossy(&text)).to_string(),
            Value::Json(json) => json.into_owned(),
        }
    }

    fn of_list<'a>(items: impl Iterator<Item = Result<Value<'a>>>) -> Result<Value<'static>> {
        Value::joined('[', items.map(|item| Ok(item?.into_json())), ']')
    }

    fn of_map<'a>(
        members: impl Iterator<Item = Result<(Cow<'a, [u8]>, Value<'a>)>>,
    ) -> Result<Value<'static>> {
        let member = |(name, value): (_, Value<'_>)| {
            format!("{}:{}", Value::Text(name).into_json(), value.into_json())
        };
        Value::joined('{', members.map(|found| found.map(member)), '}')
    }

    fn joined(
        open: char,
        items: impl Iterator<Item = Result<String>>,
        close: char,
    ) -> Result<Value<'static>> {
        let mut json = String::from(open);
        for (at, item) in items.enumerate() {
            json.extend((at > 0).then_some(','));
            json += &item?;
        }
        json.push(close);
        Ok(Value::Json(json.into()))
    }
}

/// A `LogRecord`, but for its attributes.
#[derive(Default)]
struct Record<'a> {
    time_ns: u64,
    observed_ns: u64,
    severity: u64,
    severity_text: Cow<'a, [u8]>,
    body: Value<'a>,
    /// In hex.
    trace_id: Cow<'a, [u8]>,
    span_id: Cow<'a, [u8]>,
    event_name: Cow<'a, [u8]>,
}

impl Record<'_> {
    fn add(
        &self,
        attributes: &Fields,
        of_scope: &Fields,
        fields: &mut Fields,
        batch: &mut Batch,
    ) -> Result<()> {
        fields.clear();
        // Four numbers to a level, from 1.
        let by_number = self.severity.checked_sub(1).and_then(|number| Level::ALL.get(number as usize / 4));
        let by_text = Level::parse(&self.severity_text);
        by_number.copied().or(by_text).inspect(|level| fields.text(b"level", level.name().as_bytes()));
        let texts = [
            ("severity_text", &self.severity_text),
            ("trace_id", &self.trace_id),
            ("span_id", &self.span_id),
            ("event.name", &self.event_name),
        ];
        // An id of zeros is none.
        for (name, text) in texts.into_iter().filter(|(_, text)| text.iter().any(|&byte| byte != b'0')) {
            fields.text(name.as_bytes(), text);
        }
        fields.append(attributes);
        fields.append(of_scope);
        let time_ns = [self.time_ns, self.observed_ns].into_iter().find(|&time_ns| time_ns > 0);
        let body = match &self.body {
            Value::Empty => b"",
            Value::Text(text) => &text[..],
            Value::Json(json) => json.as_bytes(),
        };
        batch.add(time_ns.map(crate::batch::micros_of), fields, body)
    }
}

fn begin_resource(attributes: &Fields, batch: &mut Batch) -> Result<()> {
    batch.set_labels(Protocol::Otlp, &crate::json::labels_of(attributes))
}

fn scope_fields(name: &[u8], version: &[u8]) -> Fields {
    let mut fields = Fields::default();
    let texts = [("scope.name", name), ("scope.version", version)].into_iter();
    texts.filter(|(_, text)| !text.is_empty()).for_each(|(name, text)| fields.text(name.as_bytes(), text));
    fields
}

fn too_deep() -> Error {
    Error::Invalid(format!("a value nests over {} deep", crate::limits::DEPTH_MAX))
}

/// An `ExportLogsServiceResponse`.
pub fn success(refused: Option<&Refused>, is_json: bool) -> Vec<u8> {
    match (refused, is_json) {
        (None, true) => b"{}".into(),
        (None, false) => Vec::new(),
        (Some(Refused { count, first_cause }), true) => {
            let partial =
                serde_json::json!({ "rejectedLogRecords": count.to_string(), "errorMessage": first_cause });
            serde_json::json!({ "partialSuccess": partial }).to_string().into()
        }
        (Some(Refused { count, first_cause }), false) => {
            encode_bytes(1, &[encode_number(1, *count), encode_bytes(2, first_cause.as_bytes())].concat())
        }
    }
}

/// A `google.rpc.Status`, for a reply with this HTTP status.
pub fn failure(status: u16, message: &str, is_json: bool) -> Vec<u8> {
    let code = match status {
        401 => 16,
        403 => 7,
        404 => 5,
        413 | 429 => 8,
        400..500 => 3,
        _ => 14,
    };
    match is_json {
        true => serde_json::json!({ "code": code, "message": message }).to_string().into(),
        false => [encode_number(1, code), encode_bytes(2, message.as_bytes())].concat(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::samples::decoded;

    fn pair(number: u32, key: &str, value: &[u8]) -> Vec<u8> {
        encode_bytes(number, &[encode_bytes(1, key.as_bytes()), encode_bytes(2, value)].concat())
    }

    fn request(records: &[Vec<u8>]) -> Vec<u8> {
        let mut scope = encode_bytes(1, &encode_bytes(1, b"cart"));
        records.iter().for_each(|record| scope.extend(encode_bytes(2, record)));
        let resource = encode_bytes(1, &pair(1, "service.name", &encode_bytes(1, b"shop")));
        // Fields may come in any order.
        encode_bytes(1, &[encode_bytes(2, &scope), resource].concat())
    }

    #[test]
    fn both_encodings_give_the_same_events() {
        let list = encode_bytes(5, &[encode_bytes(1, &encode_number(2, 1)), encode_bytes(1, b"")].concat());
        let record = [
            [&[0x59][..], &1_798_221_600_000_001_999_u64.to_le_bytes()].concat(),
            encode_number(2, 18),
            encode_bytes(5, &encode_bytes(6, &pair(1, "a\"", &list))),
            pair(6, "http", &encode_bytes(6, &pair(1, "retries", &encode_number(3, -3_i64 as u64)))),
            pair(6, "share", &[&[0x21][..], &0.5_f64.to_le_bytes()].concat()),
            encode_bytes(9, &[0xab; 16]),
            encode_bytes(10, &[0; 8]),
        ];
        let json = r#"{"resourceLogs": [{"scopeLogs": [{"scope": {"name": "cart"}, "logRecords": [{
            "observedTimeUnixNano": "1798221600000001999", "severityNumber": 18, "newField": 1,
            "body": {"kvlistValue": {"values": [{"key": "a\"", "value": {"arrayValue": {"values": [{"boolValue": true}, {}]}}}]}},
            "attributes": [{"key": "http", "value": {"kvlistValue": {"values": [{"key": "retries", "value": {"intValue": "-3"}}]}}},
                {"key": "share", "value": {"doubleValue": 0.5}}],
            "traceId": "ABABABABABABABABABABABABABABABAB", "spanId": ""}]}],
            "resource": {"attributes": [{"key": "service.name", "value": {"stringValue": "shop"}}]}}]}"#;
        let expected = format!(
            r#"otlp{{service.name="shop"}} 1798221600000001 level="error" trace_id="{}" http.retries=-3 share=0.5 scope.name="cart"|{{"a\"":[true,null]}}"#,
            "ab".repeat(16)
        );
        assert_eq!(decoded(read_protobuf, &request(&[record.concat()])), [&*expected]);
        assert_eq!(decoded(read_json, json.as_bytes()), [&*expected]);
    }

    #[test]
    fn a_bad_record_leaves_its_neighbours() {
        let deep = (0..40).fold(Vec::new(), |inner, _| encode_bytes(5, &encode_bytes(1, &inner)));
        let found = decoded(read_protobuf, &request(&[encode_bytes(5, &deep), vec![0xff], Vec::new()]));
        assert_eq!(
            found,
            [r#"otlp{service.name="shop"}  scope.name="cart"|"#, "2 refused: a value nests over 32 deep"]
        );
        let json = br#"{"resourceLogs": [{"scopeLogs": [{"logRecords": [{"timeUnixNano": "x"}, {"body": null}]}]}]}"#;
        let found = decoded(read_json, json);
        assert!(found[0] == "otlp |" && found[1].starts_with("1 refused: bad timeUnixNano"), "{found:?}");
        assert!(decoded(read_json, br#"{"resourceSpans": []}"#)[0].contains("resourceSpans"));
    }
}
