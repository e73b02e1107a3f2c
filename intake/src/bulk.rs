//! Elasticsearch's bulk API, and its call for one document. A document's `message` is its body, its other members are
//! fields, and its index is a label.

use std::collections::BTreeMap;
use std::io::Write;

use logweir_model::Protocol;
use logweir_model::envelope::Fields;
use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;

use crate::json::{self, Members, Text};
use crate::{Batch, Error, Result};

/// The first of these that is a string is the body. Without one, the whole document is.
const BODY_NAMES: [&[u8]; 2] = [b"message", b"log"];
const TIME_NAME: &[u8] = b"@timestamp";
const INDEX_BYTES_MAX: usize = 255;
const ID_BYTES_MAX: usize = 512;
/// A reply for senders that read no items unless there are errors.
pub const BRIEF_SUCCESS: &[u8] = br#"{"took":0,"errors":false,"items":[]}"#;
/// Only so many items get their own causes, so that a reply cannot dwarf its request.
const CAUSES_MAX: u64 = 1000;

#[derive(Deserialize)]
#[serde(rename_all = "lowercase", bound(deserialize = "'de: 'a"))]
enum Action<'a> {
    Index(Target<'a>),
    Create(Target<'a>),
    Update(Target<'a>),
    Delete(Target<'a>),
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Target<'a> {
    #[serde(rename = "_index")]
    index: Option<Text<'a>>,
    #[serde(rename = "_id")]
    id: Option<&'a RawValue>,
}

/// The index that the latest item named.
#[derive(Default)]
struct Index {
    name: Option<Vec<u8>>,
    as_json: String,
}

/// `default_index` is the path's, and may be empty. It gives the reply for when the batch is stored. `id_start` begins
/// the ids that it makes up.
pub fn read(body: &[u8], default_index: &str, id_start: u64, batch: &mut Batch) -> Result<Vec<u8>> {
    let text = json::text_of(body)?;
    let mut lines = text.split('\n').map(str::trim_ascii).zip(1..).filter(|(line, _)| !line.is_empty());
    let mut items = Vec::new();
    let mut index = Index::default();
    let mut fields = Fields::default();
    while let Some((line, number)) = lines.next() {
        // After a bad action, nothing says which lines are documents.
        let action = serde_json::from_str(line).map_err(|error| {
            Error::Invalid(format!(
                "line {number} is no action such as {{\"index\":{{}}}}: {}",
                Error::from(error)
            ))
        })?;
        let (verb, target) = match action {
            Action::Index(target) => ("index", target),
            Action::Create(target) => ("create", target),
            Action::Update(target) => ("update", target),
            Action::Delete(target) => ("delete", target),
        };
        let document = if verb == "delete" { None } else { lines.next() };
        index.choose(target.index.as_ref().map_or(default_index.as_bytes(), |name| &name.0), batch)?;
        let added = match (verb, document) {
            ("update" | "delete", _) => {
                Err(Error::Invalid(format!("a log takes no {verb}; use index or create")))
            }
            (_, None) => Err(Error::Invalid(format!("the action on line {number} has no document after it"))),
            (_, Some((document, _))) => add_document(document, &mut fields, batch),
        };
        items.extend((!items.is_empty()).then_some(b','));
        write!(items, r#"{{"{verb}":{{"_index":{},"_id":"#, index.as_json).expect("memory takes text");
        match target.id.map(RawValue::get).filter(|id| id.starts_with('"') && id.len() <= ID_BYTES_MAX) {
            Some(id) => items.extend_from_slice(id.as_bytes()),
            None => write!(items, "\"{id_start:x}-{number}\"").expect("memory takes text"),
        }
        write_outcome(&added, batch, &mut items);
        batch.note(added)?;
    }
    if items.is_empty() {
        return Err(Error::Invalid("the body has no actions".into()));
    }
    let start = format!(r#"{{"took":0,"errors":{},"items":["#, batch.refused.is_some());
    Ok([start.as_bytes(), &items, b"]}"].concat())
}

/// As [`read`], for a body that is one document.
pub fn read_document(body: &[u8], index: &str, id: u64, batch: &mut Batch) -> Result<Vec<u8>> {
    let mut chosen = Index::default();
    chosen.choose(index.as_bytes(), batch)?;
    add_document(json::text_of(body)?.trim_ascii(), &mut Fields::default(), batch)?;
    Ok(format!(r#"{{"_index":{},"_id":"{id:x}","_version":1,"result":"created"}}"#, chosen.as_json).into())
}

impl Index {
    fn choose(&mut self, name: &[u8], batch: &mut Batch) -> Result<()> {
        if self.name.as_deref() == Some(name) {
            return Ok(());
        }
        let text = String::from_utf8_lossy(&name[..name.len().min(INDEX_BYTES_MAX)]).into_owned();
        *self = Index { name: Some(name.into()), as_json: json!(text).to_string() };
        let labels = BTreeMap::from_iter((!name.is_empty()).then(|| ("index".into(), text)));
        batch.set_labels(Protocol::Elasticsearch, &labels)
    }
}

fn write_outcome(added: &Result<()>, batch: &Batch, items: &mut Vec<u8>) {
    let Err(error) = added else {
        return items.extend_from_slice(br#","_version":1,"result":"created","status":201}}"#);
    };
    let has_room = batch.refused.as_ref().is_none_or(|refused| refused.count < CAUSES_MAX);
    let reason = if has_room { error.to_string() } else { "see the earlier items".into() };
    let error = json!({ "type": "document_parsing_exception", "reason": reason });
    write!(items, r#","status":400,"error":{error}}}}}"#).expect("memory takes text");
}

fn add_document(document: &str, fields: &mut Fields, batch: &mut Batch) -> Result<()> {
    let Members(mut members) = serde_json::from_str(document)?;
    let mut take = |name: &[u8], is_fit: &mut dyn FnMut(&str) -> bool| {
        let at = members.iter().position(|(own, value)| **own == *name && is_fit(value))?;
        Some(members.remove(at).1)
    };
    let mut time_us = None;
    take(TIME_NAME, &mut |value| time_of(value).inspect(|&found| time_us = Some(found)).is_some());
    fields.clear();
    let Some(body) = BODY_NAMES.iter().find_map(|name| take(name, &mut |value| value.starts_with('"')))
    else {
        return batch.add(time_us, fields, document.as_bytes());
    };
    members.iter().try_for_each(|(name, value)| json::add_field(fields, name, value))?;
    batch.add(time_us, fields, &serde_json::from_str::<Text<'_>>(body)?.0)
}

/// What Elasticsearch takes by default: ISO 8601, in UTC unless it has an offset, or milliseconds since 1970.
fn time_of(value: &str) -> Option<i64> {
    let text = value.trim_matches('"');
    if let Ok(millis) = text.parse::<i64>() {
        return millis.checked_mul(1000);
    }
    let in_utc = |_| jiff::tz::Offset::UTC.to_timestamp(text.parse()?);
    Some(text.parse::<jiff::Timestamp>().or_else(in_utc).ok()?.as_microsecond())
}

/// The body of a reply with this HTTP status.
pub fn failure(status: u16, reason: &str) -> Vec<u8> {
    let kind = match status {
        401 | 403 => "security_exception",
        429 => "es_rejected_execution_exception",
        400..500 => "illegal_argument_exception",
        _ => "unavailable_shards_exception",
    };
    let cause = json!({ "type": kind, "reason": reason });
    let error = json!({ "root_cause": [cause], "type": kind, "reason": reason });
    json!({ "error": error, "status": status }).to_string().into()
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;
    use crate::samples::decoded;

    #[test]
    fn each_item_has_its_own_outcome() {
        let body = [
            r#"{"index": {"_index": "a", "_id": "7"}}"#,
            r#"{"@timestamp": "2026-12-25T19:00:00.5+01:00", "message": "say \"hi\"", "log": {"level": "warn"}, "x": [1]}"#,
            r#"{"delete": {"_id": "7"}}"#,
            r#"{"create": {}}"#,
            r#"{"cut": "#,
            "",
            r#"{"create": {}}"#,
            r#"{"@timestamp": 1798221600000, "msg": "b"}"#,
        ];
        let mut reply = Value::Null;
        let read = |body: &[u8], batch: &mut Batch| {
            read(body, "b", 1, batch).map(|json| reply = serde_json::from_slice(&json).unwrap())
        };
        assert_eq!(
            decoded(read, body.join("\r\n").as_bytes()),
            [
                r#"elasticsearch{index="a"} 1798221600500000 log.level="warn" x="[1]"|say "hi""#,
                r#"elasticsearch{index="b"} 1798221600000000|{"@timestamp": 1798221600000, "msg": "b"}"#,
                "2 refused: a log takes no delete; use index or create",
            ]
        );
        let items = reply["items"].as_array().unwrap().iter().flat_map(|item| item.as_object().unwrap());
        let outcomes =
            Vec::from_iter(items.map(|(verb, item)| format!("{verb} {} {}", item["_id"], item["status"])));
        assert_eq!(
            outcomes,
            [r#"index "7" 201"#, r#"delete "7" 400"#, r#"create "1-4" 400"#, r#"create "1-7" 201"#]
        );
        assert_eq!(reply["errors"], true);
    }

    #[test]
    fn a_body_without_actions_is_refused_whole() {
        let read = |body: &[u8], batch: &mut Batch| read(body, "", 1, batch).map(drop);
        assert!(decoded(read, br#"{"message": "a"}"#)[0].contains("line 1 is no action"));
    }
}
