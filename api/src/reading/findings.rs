//! What `patterns` and `contrast` find.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct PatternLine {
    pub row: Pattern,
}

/// A kind of message.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Pattern {
    /// The message, with `<*>` for its variable parts.
    pub pattern: String,
    pub count: u64,
    /// Of all the events that were asked about, from 0 to 1.
    pub share: f64,
    /// That of most of its events.
    #[schema(required)]
    pub level: Option<String>,
    /// The text of its oldest event, cut at 4 KiB.
    pub example: String,
    /// Finds exactly its events, in the same logs and range.
    pub query: String,
    /// The part of `query` that stands for the pattern.
    pub term: String,
    /// The times of its oldest and its newest event. For a pattern that is gone, those of the earlier range.
    pub first: Timestamp,
    pub last: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub before_count: Option<u64>,
    /// `new`, `gone`, `up`, `down` or `same`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub change: Option<String>,
    /// For each slice of the range.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub counts: Vec<u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct DifferenceLine {
    pub row: Difference,
}

/// A value that the matching events have more often than the others.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Difference {
    pub field: String,
    /// A string, a number or a boolean.
    pub value: serde_json::Value,
    /// Of the matching events, from 0 to 1.
    pub share: f64,
    /// Of the other events in the range.
    pub share_of_rest: f64,
    pub count: u64,
    pub count_of_rest: u64,
    /// The test for this value in a query.
    pub term: String,
}
