//! What alerts and views have in common, and views themselves.

use std::borrow::Cow;
use std::marker::PhantomData;

use http::Method;
use logweir_model::{Question, ViewSettings};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::openapi::schema::{AllOfBuilder, ObjectBuilder, Type};
use utoipa::openapi::{RefOr, Schema};
use utoipa::{IntoParams, PartialSchema, ToSchema};

use crate::reading::StatsRequest;
use crate::{Access, Empty, Endpoint, RequestKind};

pub static LIST_VIEWS: Endpoint<Empty, Empty, ViewList> =
    Endpoint::new("listViews", Method::GET, "/api/v1/views", Access::Reader, "List saved views");

pub static GET_VIEW: Endpoint<Empty, Empty, View> =
    Endpoint::new("getView", Method::GET, "/api/v1/views/{name}", Access::Reader, "A saved view")
        .note("To run it, give its settings but `metric` to `stats`.");

pub static SAVE_VIEW: Endpoint<ForceOption, Keys<ViewSettings>, View> =
    Endpoint::new("saveView", Method::POST, "/api/v1/views", Access::Admin, "Save a view, or replace it")
        .takes(RequestKind::Json);

pub static REMOVE_VIEW: Endpoint<Empty, Empty, Empty> =
    Endpoint::new("removeView", Method::DELETE, "/api/v1/views/{name}", Access::Admin, "Remove a view");

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
pub struct ForceOption {
    /// Accepts a field that the log has not had yet, and other likely slips.
    pub force: bool,
}

/// Some keys of the settings `S`, and `name` where the path does not give it. `null` restores a key's default.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Keys<S>(pub Map<String, Value>, #[serde(skip)] PhantomData<S>);

impl<S> Keys<S> {
    pub fn new(keys: Map<String, Value>) -> Keys<S> {
        Keys(keys, PhantomData)
    }

    pub fn named(name: &str, mut keys: Map<String, Value>) -> Keys<S> {
        keys.insert("name".into(), name.into());
        Keys::new(keys)
    }
}

impl<S: ToSchema> PartialSchema for Keys<S> {
    fn schema() -> RefOr<Schema> {
        let name = ObjectBuilder::new().schema_type(Type::String).description(Some("PROJECT/NAME."));
        AllOfBuilder::new().item(S::schema()).item(ObjectBuilder::new().property("name", name)).into()
    }
}

impl<S: ToSchema> ToSchema for Keys<S> {
    fn name() -> Cow<'static, str> {
        format!("Some{}", S::name()).into()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct ViewList {
    pub views: Vec<View>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct View {
    pub name: String,
    pub project: String,
    #[serde(flatten)]
    pub settings: ViewSettings,
}

impl From<&Question> for StatsRequest {
    fn from(question: &Question) -> StatsRequest {
        let Question { log, q, by, sum, avg, percentiles, distinct, min, max, ratio } = question.clone();
        StatsRequest {
            log,
            q,
            by,
            sum,
            avg,
            percentiles,
            distinct,
            min,
            max,
            ratio,
            ..StatsRequest::default()
        }
    }
}

impl From<&ViewSettings> for StatsRequest {
    fn from(settings: &ViewSettings) -> StatsRequest {
        let ViewSettings { question, every, top, sort, ascending, fill, compare, metric: _ } =
            settings.clone();
        StatsRequest { every, top, sort, ascending, fill, compare, ..StatsRequest::from(&question) }
    }
}

/// A field's name as Prometheus and Alertmanager take it for a label: `@label.env` becomes `label_env`.
pub fn label_name(field: &str) -> String {
    let name = field.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    match name.trim_start_matches('_') {
        name if name.starts_with(|c: char| c.is_ascii_alphabetic()) => name.into(),
        name => format!("field_{name}"),
    }
}
