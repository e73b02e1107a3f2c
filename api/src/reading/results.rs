//! What a reader gets. Events borrow their text, since an answer may have millions.

use std::borrow::Cow;

use jiff::Timestamp;
use logweir_model::{Gap, Position};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Fields, is_false};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Event<'a> {
    #[serde(borrow)]
    pub log: Cow<'a, str>,
    #[serde(borrow)]
    pub agent: Cow<'a, str>,
    #[serde(borrow)]
    pub path: Cow<'a, str>,
    /// Names the event for good.
    #[schema(value_type = String)]
    pub position: Position,
    /// The event's own time, or its arrival if it has none.
    pub time: Timestamp,
    /// The text, without a byte order mark or the final line end.
    #[serde(borrow)]
    pub raw: Cow<'a, str>,
    /// The exact bytes, when they are not valid UTF-8.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub raw_base64: Option<String>,
    #[serde(borrow)]
    pub fields: Fields<'a>,
    /// Present on a notice that bytes are lost. `raw` is then the notice as a sentence.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub gap: Option<Gap>,
    /// The format did not fit this event.
    #[serde(default, skip_serializing_if = "is_false")]
    pub unparsed: bool,
    /// It goes on from an earlier event of its stream, and has that event's time and level unless that one was
    /// unparsed.
    #[serde(default, skip_serializing_if = "is_false")]
    pub continued: bool,
    /// A neighbour, not a match.
    #[serde(default, skip_serializing_if = "is_false")]
    pub context: bool,
    /// Give it as `after` to go on from this event.
    // It stays last: the readers who follow one log share all that comes before it.
    #[serde(borrow)]
    pub cursor: Cow<'a, str>,
}

impl Event<'_> {
    pub fn into_owned(self) -> Event<'static> {
        Event {
            log: self.log.into_owned().into(),
            agent: self.agent.into_owned().into(),
            path: self.path.into_owned().into(),
            position: self.position,
            time: self.time,
            raw: self.raw.into_owned().into(),
            raw_base64: self.raw_base64,
            fields: self.fields.into_owned(),
            gap: self.gap,
            unparsed: self.unparsed,
            continued: self.continued,
            context: self.context,
            cursor: self.cursor.into_owned().into(),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct RowLine<'a> {
    /// With `every`, `time`: the start of the interval. Then each `by` field (null if missing), `count`, and
    /// sum_FIELD, avg_FIELD, p50_FIELD, p90_FIELD, p99_FIELD, distinct_FIELD, min_FIELD, max_FIELD and `ratio` as asked.
    /// With `compare`, each of those figures again as before_COLUMN.
    #[serde(borrow)]
    pub row: Fields<'a>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct JourneyLine<'a> {
    #[serde(borrow)]
    pub journey: Journey<'a>,
}

/// A mail, from its first queue id to the last verdict on each recipient.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Journey<'a> {
    /// Its queue ids, one for each hop.
    pub ids: Vec<String>,
    #[schema(required)]
    pub from: Option<String>,
    #[schema(required)]
    pub message_id: Option<String>,
    /// Of its first event.
    pub time: Timestamp,
    pub recipients: Vec<Recipient>,
    #[serde(borrow)]
    pub events: Vec<Event<'a>>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Recipient {
    #[schema(required)]
    pub to: Option<String>,
    #[schema(required)]
    pub status: Option<String>,
    #[schema(required)]
    pub relay: Option<String>,
    #[schema(required)]
    pub reply: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct FieldList {
    pub fields: Vec<KnownField>,
    /// That of most of the events.
    pub format: String,
    /// How many events were looked at.
    #[serde(default)]
    #[schema(required)]
    pub events: u64,
    /// The range has older ones too.
    #[serde(default)]
    #[schema(required)]
    pub more: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct KnownField {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: FieldKind,
    /// How many of the events have it, and which share of them that is, from 0 to 1.
    #[serde(default)]
    #[schema(required)]
    pub count: u64,
    #[serde(default)]
    #[schema(required)]
    pub share: f64,
    /// A few different values, as text, each cut at 200 bytes.
    #[serde(default)]
    #[schema(required)]
    pub examples: Vec<String>,
    /// Where it is from: `format`, `message` or `path`.
    #[serde(default)]
    #[schema(required)]
    pub from: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum FieldKind {
    String,
    Number,
    Bool,
}

/// A range as the server reads it. An open end is null.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Range {
    #[schema(required)]
    pub since: Option<Timestamp>,
    #[schema(required)]
    pub until: Option<Timestamp>,
    /// By the server's clock.
    pub now: Timestamp,
}
