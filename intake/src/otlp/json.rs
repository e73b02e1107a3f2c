//! An `ExportLogsServiceRequest` in JSON. Unknown names are ignored, as the specification asks.

use std::borrow::Cow;

use logweir_model::envelope::Fields;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Record, Value, begin_resource, scope_fields, too_deep};
use crate::json::{self, Members, Text};
use crate::limits::DEPTH_MAX;
use crate::{Batch, Error, Result};

/// `null` stands for a default, as an absent name does.
type List<T> = Option<Vec<T>>;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Request<'a> {
    #[serde(alias = "resource_logs")]
    resource_logs: List<ResourceLogs<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct ResourceLogs<'a> {
    resource: Option<&'a RawValue>,
    #[serde(alias = "scope_logs", alias = "instrumentationLibraryLogs")]
    scope_logs: List<ScopeLogs<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct ScopeLogs<'a> {
    scope: Option<&'a RawValue>,
    #[serde(alias = "log_records")]
    log_records: List<&'a RawValue>,
}

/// A resource or a scope.
#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Source<'a> {
    name: Option<Text<'a>>,
    version: Option<Text<'a>>,
    attributes: List<Pair<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct LogRecord<'a> {
    #[serde(alias = "time_unix_nano")]
    time_unix_nano: Option<&'a RawValue>,
    #[serde(alias = "observed_time_unix_nano")]
    observed_time_unix_nano: Option<&'a RawValue>,
    #[serde(alias = "severity_number")]
    severity_number: Option<&'a RawValue>,
    #[serde(alias = "severity_text")]
    severity_text: Option<Text<'a>>,
    body: Option<AnyValue<'a>>,
    attributes: List<Pair<'a>>,
    #[serde(alias = "trace_id")]
    trace_id: Option<Text<'a>>,
    #[serde(alias = "span_id")]
    span_id: Option<Text<'a>>,
    #[serde(alias = "event_name")]
    event_name: Option<Text<'a>>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Pair<'a> {
    key: Option<Text<'a>>,
    value: Option<AnyValue<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct AnyValue<'a> {
    #[serde(alias = "string_value", alias = "bytesValue", alias = "bytes_value")]
    string_value: Option<Text<'a>>,
    #[serde(alias = "int_value", alias = "doubleValue", alias = "double_value")]
    #[serde(alias = "boolValue", alias = "bool_value")]
    int_value: Option<&'a RawValue>,
    #[serde(alias = "array_value")]
    array_value: Option<Box<Values<AnyValue<'a>>>>,
    #[serde(alias = "kvlist_value")]
    kvlist_value: Option<Box<Values<Pair<'a>>>>,
}

#[derive(Deserialize)]
struct Values<T> {
    values: List<T>,
}

pub fn read_json(body: &[u8], batch: &mut Batch) -> Result<()> {
    let text = json::text_of(body)?;
    let Request { resource_logs } = serde_json::from_str(&text)?;
    // Success for traces, metrics or another protocol's JSON would be a lie.
    if resource_logs.is_none()
        && let Some((name, _)) = serde_json::from_str::<Members<'_>>(&text)?.0.first()
    {
        let name = String::from_utf8_lossy(name);
        return Err(Error::Invalid(format!(
            "the body has \"{name:.40}\" and no resourceLogs; this route takes logs"
        )));
    }
    let (mut attributes, mut fields) = (Fields::default(), Fields::default());
    for ResourceLogs { resource, scope_logs } in resource_logs.into_iter().flatten() {
        let begun = read_source(resource).and_then(|labels| begin_resource(&labels, batch));
        for ScopeLogs { scope, log_records } in scope_logs.into_iter().flatten() {
            let of_scope = begun.clone().and_then(|()| read_source(scope));
            for record in log_records.into_iter().flatten() {
                attributes.clear();
                let added = of_scope.as_ref().map_err(Error::clone).and_then(|of_scope| {
                    read_record(record.get(), &mut attributes)?.add(&attributes, of_scope, &mut fields, batch)
                });
                batch.note(added)?;
            }
        }
    }
    if batch.events() == 0 && batch.refused.is_none() && text.contains("\"body\"") {
        return Err(Error::Invalid(
            "the body's records are not under resourceLogs, scopeLogs and logRecords".into(),
        ));
    }
    Ok(())
}

fn text(text: Option<Text<'_>>) -> Cow<'_, [u8]> {
    text.unwrap_or_default().0
}

fn read_source(source: Option<&RawValue>) -> Result<Fields> {
    let Source { name, version, attributes } = serde_json::from_str(source.map_or("{}", RawValue::get))?;
    let mut fields = scope_fields(&text(name), &text(version));
    add_attributes(attributes, &mut fields).map(|()| fields)
}

fn read_record<'a>(json: &'a str, attributes: &mut Fields) -> Result<Record<'a>> {
    let record: LogRecord<'a> = serde_json::from_str(json)?;
    add_attributes(record.attributes, attributes)?;
    let time = |name: &str, value: Option<&RawValue>| {
        let value = value.map_or("0", RawValue::get);
        json::integer(value)
            .ok_or_else(|| Error::Invalid(format!("bad {name} {value:.40}; give nanoseconds since 1970")))
    };
    Ok(Record {
        time_ns: time("timeUnixNano", record.time_unix_nano)?,
        observed_ns: time("observedTimeUnixNano", record.observed_time_unix_nano)?,
        severity: record.severity_number.and_then(|number| json::integer(number.get())).unwrap_or(0),
        severity_text: text(record.severity_text),
        body: read_value(record.body, 0)?,
        trace_id: text(record.trace_id).to_ascii_lowercase().into(),
        span_id: text(record.span_id).to_ascii_lowercase().into(),
        event_name: text(record.event_name),
    })
}

fn add_attributes(pairs: List<Pair<'_>>, fields: &mut Fields) -> Result<()> {
    pairs
        .into_iter()
        .flatten()
        .try_for_each(|Pair { key, value }| read_value(value, 0)?.add_to(&text(key), fields))
}

fn read_value(value: Option<AnyValue<'_>>, depth: usize) -> Result<Value<'_>> {
    let Some(value) = value else { return Ok(Value::Empty) };
    match value {
        _ if depth > DEPTH_MAX => Err(too_deep()),
        AnyValue { string_value: Some(Text(text)), .. } => Ok(Value::Text(text)),
        // Numbers of 64 bits come in quotes, and so does `NaN`.
        AnyValue { int_value: Some(scalar), .. } => {
            let scalar = scalar.get().trim_matches('"');
            let is_json = matches!(scalar, "true" | "false") || scalar.parse::<serde_json::Number>().is_ok();
            Ok(if is_json { Value::Json(scalar.into()) } else { Value::Text(scalar.as_bytes().into()) })
        }
        AnyValue { array_value: Some(list), .. } => {
            Value::of_list(list.values.into_iter().flatten().map(|item| read_value(Some(item), depth + 1)))
        }
        AnyValue { kvlist_value: Some(map), .. } => Value::of_map(
            map.values
                .into_iter()
                .flatten()
                .map(|Pair { key, value }| Ok((text(key), read_value(value, depth + 1)?))),
        ),
        _ => Ok(Value::Empty),
    }
}
