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
    /// How many events to start with. Default: 10, or with `since` all.
    #[param(maximum = 100_000, value_type = usize)]
    pub n: Option<usize>,
    /// Leaves out the events whose own time is before this: a date, a date and time, RFC 3339, or an age such as 15m.
    pub since: String,
    /// The IANA zone, or the offset, of a time written without one. Default: UTC.
    pub tz: String,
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
            n: None,
            since: String::new(),
            tz: String::new(),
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
    /// The names that each event's `fields` is to hold, in this order; null if it lacks one. `time` and `raw` are allowed.
    /// With `fields=false` it holds `level` and `status` too.
    #[param(value_type = Vec<String>, explode = false)]
    pub columns: String,
    /// A field to order by, the largest first. There is then no cursor, and `limit` is at most 100,000.
    pub sort: String,
    /// With `sort`: the smallest first.
    pub ascending: bool,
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
            columns: String::new(),
            sort: String::new(),
            ascending: false,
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
    #[param(value_type = Vec<String>, explode = false)]
    pub min: String,
    #[param(value_type = Vec<String>, explode = false)]
    pub max: String,
    /// A query. Adds `ratio`, the share of a row's events that match it.
    pub ratio: String,
    /// The column to rank by, the largest first. Default: `count`.
    pub sort: String,
    /// With `sort`: the smallest first.
    pub ascending: bool,
    /// With `every`: adds rows of 0 for empty intervals.
    pub fill: bool,
    /// A span such as 1h. Adds before_COLUMN for each figure, from the same range that much earlier. It needs `since`.
    pub compare: String,
    /// Gives `end.mixed_case`, for the first 100 rows.
    pub check_case: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
pub struct PatternsRequest {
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
    /// Keep so many of the first rows. 0 means all.
    pub top: usize,
    /// A span such as 1h. Compares with the same range that much earlier. It needs `since`.
    pub compare: String,
    /// Gives each row `counts`, for so many equal slices of the range. It needs `since`.
    #[param(maximum = 200)]
    pub slices: usize,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
pub struct ContrastRequest {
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
    /// Only events from this time on count as matching. With `from` or `to`, `q` may be empty.
    pub from: String,
    /// Only events before this time count as matching.
    pub to: String,
    /// Keep so many of the first rows. 0 means all.
    pub top: usize,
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
    /// The sender's address, also as `Name <a@b>`; or `@domain`.
    pub from: String,
    /// A recipient's, written in the same ways.
    pub to: String,
    /// A queue id.
    pub id: String,
    pub message_id: String,
    /// A final status, such as bounced.
    pub status: String,
    /// 0 means all.
    pub limit: usize,
    pub newest_first: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
pub struct RangeRequest {
    /// As in a search.
    pub since: String,
    pub until: String,
    pub tz: String,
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
    /// A query, such as `status>=500 -healthz`.
    pub q: String,
    /// Inclusive: a date, a date and time, RFC 3339, or an age such as 15m.
    pub since: String,
    /// Exclusive, written as `since` is.
    pub until: String,
    /// The IANA zone, or the offset, of times written without one. Default: UTC.
    pub tz: String,
    /// How many of the newest events to look at, for each log and master. 0 means 500.
    #[param(maximum = 100_000)]
    pub events: usize,
    /// Also lists `route`, and the names of `name=value` pairs in messages.
    pub added: bool,
}
