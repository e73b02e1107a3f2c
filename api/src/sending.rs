//! The routes that other programs push logs to. All but the first follow other people's specifications, also in their errors
//! and in the parameters that they ignore.

use http::{Method, StatusCode};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Access, Empty, Endpoint, ReplyKind, RequestKind};

const PROTOBUF: &str = "application/x-protobuf";

pub static PUSH: Endpoint<Empty, Empty, Pushed> =
    Endpoint::new("push", Method::POST, "/api/v1/push", Access::Writer, "Push lines of text or JSON")
        .note("It answers once they are synced. With an `Idempotency-Key` header, a repeat adds nothing.")
        .takes(RequestKind::Bytes("text/plain"));

pub static OTLP: Endpoint<Empty, Empty, Empty> = Endpoint::new(
    "pushOtlp",
    Method::POST,
    "/v1/logs",
    Access::Writer,
    "OTLP over HTTP, as protobuf or JSON",
)
.takes(RequestKind::Bytes(PROTOBUF))
.gives(ReplyKind::Text(PROTOBUF));

pub static LOKI: Endpoint<Empty, Empty, Empty> = Endpoint::new(
    "pushLoki",
    Method::POST,
    "/loki/api/v1/push",
    Access::Writer,
    "Loki's push, as protobuf or JSON",
)
.takes(RequestKind::Bytes(PROTOBUF))
.gives(ReplyKind::Text(""))
.status(StatusCode::NO_CONTENT);

pub static BULK: [Endpoint<Empty, Empty, Empty>; 4] = [
    bulk("pushBulk", Method::POST, "/_bulk"),
    bulk("putBulk", Method::PUT, "/_bulk"),
    bulk("pushBulkToIndex", Method::POST, "/{name}/_bulk"),
    bulk("putBulkToIndex", Method::PUT, "/{name}/_bulk"),
];

/// The second is where rsyslog sends by default.
pub static DOCUMENT: [Endpoint<Empty, Empty, Empty>; 2] =
    [document("pushDocument", "/{name}/_doc"), document("pushDocumentOfRsyslog", "/{name}/events")];

const fn document(id: &'static str, path: &'static str) -> Endpoint<Empty, Empty, Empty> {
    Endpoint::new(id, Method::POST, path, Access::Writer, "One document, as Elasticsearch takes it")
        .takes(RequestKind::Json)
        .gives(ReplyKind::Text("application/json"))
        .status(StatusCode::CREATED)
}

const fn bulk(id: &'static str, method: Method, path: &'static str) -> Endpoint<Empty, Empty, Empty> {
    Endpoint::new(id, method, path, Access::Writer, "Elasticsearch's bulk API")
        .takes(RequestKind::Bytes("application/x-ndjson"))
        .gives(ReplyKind::Text("application/json"))
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Pushed {
    pub log: String,
    pub lines: u64,
    /// It had come before under the same `Idempotency-Key`, and nothing was added.
    pub repeated: bool,
}

/// A write token, or a host that sends syslog.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Sender {
    pub log: String,
    pub name: String,
    /// push, otlp, loki, elasticsearch or syslog. Empty for a token that has sent nothing.
    pub protocol: String,
    /// When its last event was stored.
    #[schema(required)]
    pub last_seen: Option<Timestamp>,
    pub lines: u64,
    /// Requests that were refused, whole or in part, since their masters started.
    pub refusals: u64,
    /// The cause of the last.
    #[schema(required)]
    pub refusal: Option<String>,
    #[schema(required)]
    pub last_refused: Option<Timestamp>,
}
