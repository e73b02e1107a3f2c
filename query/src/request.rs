//! What a reader asks, with the names of the HTTP API's query parameters. An empty text means "not given".
//!
//! `log` is for the caller, who resolves it into [`crate::Scope::logs`].

use serde::Deserialize;

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TailRequest {
    pub log: String,
    pub q: String,
    pub n: usize,
    pub follow: bool,
    pub after: String,
    pub before: String,
    pub fields: bool,
}

impl Default for TailRequest {
    fn default() -> TailRequest {
        let [log, q, after, before] = Default::default();
        TailRequest { log, q, n: 10, follow: false, after, before, fields: true }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SearchRequest {
    pub log: String,
    pub q: String,
    pub since: String,
    pub until: String,
    pub tz: String,
    /// 0 means all.
    pub limit: usize,
    pub oldest_first: bool,
    pub after: String,
    pub context: usize,
    pub fields: bool,
}

impl Default for SearchRequest {
    fn default() -> SearchRequest {
        let [log, q, since, until, tz, after] = Default::default();
        SearchRequest {
            log,
            q,
            since,
            until,
            tz,
            limit: 100,
            oldest_first: false,
            after,
            context: 0,
            fields: true,
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ShowRequest {
    pub position: String,
    pub context: usize,
}

/// `by`, `sum`, `avg`, `percentiles` and `distinct` are lists of fields, separated by commas.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct StatsRequest {
    pub log: String,
    pub q: String,
    pub since: String,
    pub until: String,
    pub tz: String,
    pub by: String,
    pub every: String,
    /// 0 means all.
    pub top: usize,
    pub sum: String,
    pub avg: String,
    pub percentiles: String,
    pub distinct: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MailRequest {
    pub log: String,
    pub since: String,
    pub until: String,
    pub tz: String,
    pub from: String,
    pub to: String,
    pub id: String,
    pub message_id: String,
    pub status: String,
    /// 0 means all.
    pub limit: usize,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DownloadRequest {
    pub log: String,
    pub q: String,
    pub since: String,
    pub until: String,
    pub tz: String,
    pub agent: String,
    pub path: String,
}

/// The events that [`crate::Engine::walk`] visits.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WalkRequest {
    pub log: String,
    pub since: String,
    pub until: String,
    pub tz: String,
    /// Keeps only what arrived within these milliseconds, for archives by day or month.
    #[serde(skip)]
    pub arrived_ms: Option<std::ops::Range<u64>>,
}
