//! What a reader asks. An empty text means "not given".

use serde::{Deserialize, Serialize};
use utoipa::IntoParams;

#[derive(Clone, Debug, Serialize, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
pub struct TailRequest {
    /// A log's name, or a glob such as `shop/*`.
    #[param(required = true)]
    pub log: String,
    /// A query, such as `status>=500 -healthz`.
    pub q: String,
    /// How many events to start with.
    #[param(default = 10, maximum = 100_000)]
    pub n: usize,
    /// Keep the stream open.
    pub follow: bool,
    /// A cursor: everything after it. `n` is ignored.
    pub after: String,
    /// A cursor or position: the `n` events before it, oldest first. `end.more` says that there are older ones.
    pub before: String,
    /// If false, `fields` holds only `level` and `status`.
    #[param(default = true)]
    pub fields: bool,
}

impl Default for TailRequest {
    fn default() -> TailRequest {
        TailRequest {
            log: String::new(),
            q: String::new(),
            n: 10,
            follow: false,
            after: String::new(),
            before: String::new(),
            fields: true,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
pub struct SearchRequest {
    /// A log's name, or a glob such as `shop/*`.
    #[param(required = true)]
    pub log: String,
    /// A query, such as `status>=500 -healthz`.
    pub q: String,
    /// Inclusive: a date, a date and time, RFC 3339, or an age such as 15m.
    pub since: String,
    /// Exclusive, written as `since` is.
    pub until: String,
    /// The IANA zone, or the offset, of times written without one. Default: UTC.
    pub tz: String,
    /// 0 means all.
    #[param(default = 100)]
    pub limit: usize,
    pub oldest_first: bool,
    /// The `end.cursor` of the previous page.
    pub after: String,
    /// How many neighbours to add on each side, from the same stream.
    pub context: usize,
    /// If false, `fields` holds only `level` and `status`.
    #[param(default = true)]
    pub fields: bool,
}

impl Default for SearchRequest {
    fn default() -> SearchRequest {
        SearchRequest {
            log: String::new(),
            q: String::new(),
            since: String::new(),
            until: String::new(),
            tz: String::new(),
            limit: 100,
            oldest_first: false,
            after: String::new(),
            context: 0,
            fields: true,
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
pub struct ShowRequest {
    /// The `position` of an event.
    #[param(required = true)]
    pub position: String,
    /// How many neighbours to add on each side, from the same stream.
    pub context: usize,
}

/// Its lists of fields are separated by commas.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
pub struct StatsRequest {
    /// A log's name, or a glob such as `shop/*`.
    #[param(required = true)]
    pub log: String,
    /// A query, such as `status>=500 -healthz`.
    pub q: String,
    /// Inclusive: a date, a date and time, RFC 3339, or an age such as 15m.
    pub since: String,
    /// Exclusive, written as `since` is.
    pub until: String,
    /// The IANA zone, or the offset, of times written without one. Default: UTC.
    pub tz: String,
    /// Fields to group by.
    #[param(value_type = Vec<String>, explode = false)]
    pub by: String,
    /// An interval, such as 1h.
    pub every: String,
    /// Keep so many of the largest groups. 0 means all.
    pub top: usize,
    #[param(value_type = Vec<String>, explode = false)]
    pub sum: String,
    #[param(value_type = Vec<String>, explode = false)]
    pub avg: String,
    #[param(value_type = Vec<String>, explode = false)]
    pub percentiles: String,
    #[param(value_type = Vec<String>, explode = false)]
    pub distinct: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
pub struct MailRequest {
    /// A log's name, or a glob such as `shop/*`.
    #[param(required = true)]
    pub log: String,
    /// Inclusive: a date, a date and time, RFC 3339, or an age such as 15m.
    pub since: String,
    /// Exclusive, written as `since` is.
    pub until: String,
    /// The IANA zone, or the offset, of times written without one. Default: UTC.
    pub tz: String,
    /// The sender's address.
    pub from: String,
    /// A recipient's address.
    pub to: String,
    /// A queue id.
    pub id: String,
    pub message_id: String,
    /// A final status, such as bounced.
    pub status: String,
    /// 0 means all.
    pub limit: usize,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
pub struct DownloadRequest {
    /// A log's name, or a glob such as `shop/*`.
    #[param(required = true)]
    pub log: String,
    /// Inclusive: a date, a date and time, RFC 3339, or an age such as 15m.
    pub since: String,
    /// Exclusive, written as `since` is.
    pub until: String,
    /// The IANA zone, or the offset, of times written without one. Default: UTC.
    pub tz: String,
    pub agent: String,
    pub path: String,
    /// A query, such as `status>=500 -healthz`.
    pub q: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
pub struct FieldsRequest {
    /// A log's name, or a glob such as `shop/*`.
    #[param(required = true)]
    pub log: String,
}
