//! An `ExportLogsServiceRequest` in protobuf. The numbers are those of its fields.

use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, Engine};
use logweir_model::envelope::Fields;

use super::{Record, Value, begin_resource, scope_fields, too_deep};
use crate::batch::too_many_fields;
use crate::limits::{DEPTH_MAX, FIELDS_BYTES_MAX};
use crate::protobuf::{Wire, fields, repeated, single};
use crate::{Batch, Error, Result};

pub fn read_protobuf(body: &[u8], batch: &mut Batch) -> Result<()> {
    let (mut attributes, mut all_fields) = (Fields::default(), Fields::default());
    for resource_logs in repeated(body, 1) {
        let resource_logs = resource_logs?;
        let mut labels = Fields::default();
        let begun = add_attributes(single(resource_logs, 1)?, 1, &mut labels);
        let begun = begun.and_then(|()| begin_resource(&labels, batch));
        for scope_logs in repeated(resource_logs, 2) {
            let scope_logs = scope_logs?;
            let of_scope = begun.clone().and_then(|()| read_scope(single(scope_logs, 1)?));
            for record in repeated(scope_logs, 2) {
                let record = record?;
                attributes.clear();
                let added = of_scope.as_ref().map_err(Error::clone).and_then(|of_scope| {
                    read_record(record, &mut attributes)?.add(&attributes, of_scope, &mut all_fields, batch)
                });
                batch.note(added)?;
            }
        }
    }
    Ok(())
}

fn read_scope(scope: &[u8]) -> Result<Fields> {
    let mut of_scope = scope_fields(single(scope, 1)?, single(scope, 2)?);
    add_attributes(scope, 3, &mut of_scope).map(|()| of_scope)
}

fn read_record<'a>(message: &'a [u8], attributes: &mut Fields) -> Result<Record<'a>> {
    let mut record = Record::default();
    for field in fields(message) {
        match field? {
            (1, Wire::Fixed(time_ns)) => record.time_ns = time_ns,
            (2, Wire::Varint(severity)) => record.severity = severity,
            (3, Wire::Bytes(text)) => record.severity_text = text.into(),
            (5, Wire::Bytes(body)) => record.body = read_value(body, 0)?,
            (6, Wire::Bytes(pair)) => add_attribute(pair, attributes)?,
            (9, Wire::Bytes(id)) => record.trace_id = hex(id),
            (10, Wire::Bytes(id)) => record.span_id = hex(id),
            (11, Wire::Fixed(time_ns)) => record.observed_ns = time_ns,
            (12, Wire::Bytes(name)) => record.event_name = name.into(),
            _ => {}
        }
    }
    Ok(record)
}

fn hex(id: &[u8]) -> Cow<'static, [u8]> {
    let digit = |half: u8| b"0123456789abcdef"[usize::from(half)];
    id.iter().flat_map(|byte| [digit(byte >> 4), digit(byte & 15)]).collect()
}

fn add_attributes(message: &[u8], number: u32, attributes: &mut Fields) -> Result<()> {
    repeated(message, number).try_for_each(|pair| add_attribute(pair?, attributes))
}

fn add_attribute(pair: &[u8], attributes: &mut Fields) -> Result<()> {
    let (name, value) = read_pair(pair, 0)?;
    value.add_to(&name, attributes)?;
    (attributes.bytes() <= FIELDS_BYTES_MAX).then_some(()).ok_or_else(too_many_fields)
}

fn read_pair(pair: &[u8], depth: usize) -> Result<(Cow<'_, [u8]>, Value<'_>)> {
    Ok((single(pair, 1)?.into(), read_value(single(pair, 2)?, depth)?))
}

fn read_value(message: &[u8], depth: usize) -> Result<Value<'_>> {
    if depth > DEPTH_MAX {
        return Err(too_deep());
    }
    let mut value = Value::Empty;
    for field in fields(message) {
        value = match field? {
            (1, Wire::Bytes(text)) => Value::Text(text.into()),
            (2, Wire::Varint(flag)) => Value::Json(if flag == 0 { "false" } else { "true" }.into()),
            (3, Wire::Varint(number)) => Value::Json((number as i64).to_string().into()),
            (4, Wire::Fixed(bits)) => match serde_json::Number::from_f64(f64::from_bits(bits)) {
                Some(number) => Value::Json(number.to_string().into()),
                None => Value::Text(f64::from_bits(bits).to_string().into_bytes().into()),
            },
            (5, Wire::Bytes(list)) => {
                Value::of_list(repeated(list, 1).map(|item| read_value(item?, depth + 1)))?
            }
            (6, Wire::Bytes(map)) => Value::of_map(repeated(map, 1).map(|pair| read_pair(pair?, depth + 1)))?,
            (7, Wire::Bytes(bytes)) => Value::Text(BASE64_STANDARD.encode(bytes).into_bytes().into()),
            _ => continue,
        };
    }
    Ok(value)
}
