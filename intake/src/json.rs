//! JSON values as text, fields and labels, copied as little as may be.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;

use logweir_model::envelope::{self, Fields};
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::batch::too_many_fields;
use crate::limits::{DEPTH_MAX, FIELDS_BYTES_MAX, JSON_VALUES_MAX};
use crate::{Error, Result};

/// A body as text to parse. Bytes that are not UTF-8 become U+FFFD.
pub fn text_of(body: &[u8]) -> Result<Cow<'_, str>> {
    if body.len() > JSON_VALUES_MAX && memchr::memchr3_iter(b',', b'{', b'[', body).count() > JSON_VALUES_MAX
    {
        return Err(Error::TooLarge(format!(
            "a JSON body may have {JSON_VALUES_MAX} commas and brackets; send smaller batches"
        )));
    }
    let body = body.strip_prefix(b"\xef\xbb\xbf").unwrap_or(body);
    Ok(str::from_utf8(body).map_or_else(|_| String::from_utf8_lossy(body), Cow::Borrowed))
}

/// A string. Half a surrogate pair, which programs leave when they cut text short, does not make it an error.
#[derive(Default)]
pub struct Text<'a>(pub Cow<'a, [u8]>);

impl<'de: 'a, 'a> Deserialize<'de> for Text<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        struct TextVisitor;
        impl<'de> Visitor<'de> for TextVisitor {
            type Value = Text<'de>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a string")
            }

            fn visit_borrowed_bytes<E>(self, bytes: &'de [u8]) -> std::result::Result<Text<'de>, E> {
                Ok(Text(bytes.into()))
            }

            fn visit_bytes<E>(self, bytes: &[u8]) -> std::result::Result<Text<'de>, E> {
                Ok(Text(bytes.to_vec().into()))
            }
        }
        deserializer.deserialize_bytes(TextVisitor)
    }
}

/// An object's names and values, in order.
#[derive(Default)]
pub struct Members<'a>(pub Vec<(Cow<'a, [u8]>, &'a str)>);

impl<'de: 'a, 'a> Deserialize<'de> for Members<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        struct MembersVisitor;
        impl<'de> Visitor<'de> for MembersVisitor {
            type Value = Members<'de>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("an object")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> std::result::Result<Members<'de>, A::Error> {
                let mut members = Vec::new();
                while let Some((Text(name), value)) = map.next_entry::<Text<'de>, &RawValue>()? {
                    members.push((name, value.get()));
                }
                Ok(Members(members))
            }
        }
        deserializer.deserialize_map(MembersVisitor)
    }
}

/// A whole number, in quotes or not.
pub fn integer<T: std::str::FromStr>(value: &str) -> Option<T> {
    value.trim_matches('"').parse().ok()
}

/// Adds a value as a field. An object gives a field for each member, with dotted names. An array stays one text.
pub fn add_field(fields: &mut Fields, name: &[u8], value: &str) -> Result<()> {
    flatten(fields, name, value, 0)
}

fn flatten(fields: &mut Fields, name: &[u8], value: &str, depth: usize) -> Result<()> {
    if fields.bytes().max(value.len()).max(name.len()) > FIELDS_BYTES_MAX {
        return Err(too_many_fields());
    }
    match value.as_bytes().first() {
        Some(b'{') if depth < DEPTH_MAX => {
            for (inner, value) in serde_json::from_str::<Members<'_>>(value)?.0 {
                flatten(fields, &[name, b".", &inner].concat(), value, depth + 1)?;
            }
        }
        Some(b'{' | b'[') => fields.text(name, value.as_bytes()),
        Some(b'n') | None => {}
        Some(_) => fields.json(name, value.as_bytes()),
    }
    Ok(())
}

/// Fields as labels. Of two with one name, the first counts.
pub fn labels_of(fields: &Fields) -> BTreeMap<String, String> {
    let mut labels = BTreeMap::new();
    for (name, value) in fields.iter() {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        labels.entry(text(name)).or_insert_with(|| text(&envelope::unquoted(value)));
    }
    labels
}
