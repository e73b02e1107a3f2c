//! A log's settings in requests and replies. All their schemas follow from [`LogSettings`].
//!
//! A request holds them as a map, since a key that is absent (leave it) differs from one that is null (restore its
//! default). [`LogSettings::with`] checks and applies such a map.

use std::borrow::Cow;

use logweir_model::LogSettings;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::openapi::schema::{AnyOfBuilder, ObjectBuilder, Type};
use utoipa::openapi::{RefOr, Schema};
use utoipa::{PartialSchema, ToSchema};

pub type SettingMap = Map<String, Value>;

/// Some settings.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct SettingChanges(pub SettingMap);

/// Some settings, and the log's `name`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct NamedSettings(pub SettingMap);

impl NamedSettings {
    pub fn new(name: &str, mut settings: SettingMap) -> NamedSettings {
        settings.insert("name".into(), name.into());
        NamedSettings(settings)
    }
}

/// The schema of [`LogSettings`] in a reply, where none is left out.
pub(crate) struct AllSettings;

/// The properties of an object, with those of the objects that are flattened into it.
fn properties(schema: RefOr<Schema>) -> Vec<(String, RefOr<Schema>)> {
    match schema {
        RefOr::T(Schema::Object(object)) => object.properties.into_iter().collect(),
        RefOr::T(Schema::AllOf(all)) => all.items.into_iter().flat_map(properties).collect(),
        _ => unreachable!("what is flattened into the settings is marked `inline`"),
    }
}

fn changes_schema() -> ObjectBuilder {
    let object = ObjectBuilder::new().description(Some(
        "The flags of `logweir logs add`, with underscores; `--path` is `paths`. Null means the default.",
    ));
    properties(LogSettings::schema()).into_iter().fold(object, |object, (name, schema)| {
        let null = ObjectBuilder::new().schema_type(Type::Null);
        object.property(name, AnyOfBuilder::new().item(schema).item(null))
    })
}

impl PartialSchema for SettingChanges {
    fn schema() -> RefOr<Schema> {
        changes_schema().into()
    }
}

impl ToSchema for SettingChanges {
    fn name() -> Cow<'static, str> {
        "LogSettings".into()
    }

    fn schemas(schemas: &mut Vec<(String, RefOr<Schema>)>) {
        LogSettings::schemas(schemas);
    }
}

impl PartialSchema for NamedSettings {
    fn schema() -> RefOr<Schema> {
        let name = ObjectBuilder::new().schema_type(Type::String).description(Some("NAME or PROJECT/NAME."));
        changes_schema().property("name", name).required("name").into()
    }
}

impl ToSchema for NamedSettings {
    fn name() -> Cow<'static, str> {
        "NamedLogSettings".into()
    }

    fn schemas(schemas: &mut Vec<(String, RefOr<Schema>)>) {
        LogSettings::schemas(schemas);
    }
}

impl PartialSchema for AllSettings {
    fn schema() -> RefOr<Schema> {
        let add = |object: ObjectBuilder, (name, schema): (String, _)| {
            object.required(&name).property(name, schema)
        };
        properties(LogSettings::schema()).into_iter().fold(ObjectBuilder::new(), add).into()
    }
}

impl ToSchema for AllSettings {
    fn schemas(schemas: &mut Vec<(String, RefOr<Schema>)>) {
        LogSettings::schemas(schemas);
    }
}
