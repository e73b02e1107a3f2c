//! Each protocol's replies.

use axum::body::Body;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use logweir_api::sending::Pushed;
use logweir_intake::{Refused, bulk, otlp};
use logweir_model::Protocol;

use crate::error::{Error, Result};
use crate::lines::json_line;
use crate::reply::respond;

const JSON: &str = "application/json";

pub fn describe(Refused { count, first_cause }: &Refused) -> String {
    format!("{count} of its events were refused, and the others stored; the first: {first_cause}")
}

fn of_otlp(status: StatusCode, is_json: bool, body: Vec<u8>) -> Response {
    respond(status, if is_json { JSON } else { "application/x-protobuf" }, body.into())
}

/// Its clients talk to no server that lacks this header.
pub fn of_elasticsearch(status: StatusCode, body: Vec<u8>) -> Response {
    let mut response = respond(status, JSON, body.into());
    response.headers_mut().insert("x-elastic-product", HeaderValue::from_static("Elasticsearch"));
    response
}

pub fn success(
    protocol: Protocol,
    is_json: bool,
    pushed: Pushed,
    refused: Option<Refused>,
    items: Vec<u8>,
) -> Result<Response> {
    Ok(match (protocol, refused) {
        (Protocol::Otlp, refused) => {
            of_otlp(StatusCode::OK, is_json, otlp::success(refused.as_ref(), is_json))
        }
        (Protocol::Elasticsearch, _) => of_elasticsearch(StatusCode::OK, items),
        // Loki too keeps the good entries, and answers with a status that is not tried again.
        (_, Some(refused)) => return Err(Error::invalid(describe(&refused))),
        (Protocol::Loki, None) => (StatusCode::NO_CONTENT, Body::empty()).into_response(),
        (Protocol::Lines | Protocol::Syslog, None) => {
            respond(StatusCode::OK, JSON, json_line(&pushed).into())
        }
    })
}

pub fn failure(protocol: Protocol, is_json: bool, error: Error) -> Response {
    let status = error.status;
    let mut response = match protocol {
        Protocol::Otlp => of_otlp(status, is_json, otlp::failure(status.as_u16(), &error.message, is_json)),
        Protocol::Elasticsearch => of_elasticsearch(status, bulk::failure(status.as_u16(), &error.message)),
        Protocol::Loki => respond(status, "text/plain; charset=utf-8", (error.message + "\n").into()),
        Protocol::Lines | Protocol::Syslog => error.into_response(),
    };
    let (name, value) = match status {
        // Some clients send their password only when they are asked for it.
        StatusCode::UNAUTHORIZED => (header::WWW_AUTHENTICATE, "Basic realm=\"logweir\""),
        StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => (header::RETRY_AFTER, "1"),
        _ => return response,
    };
    response.headers_mut().append(name, HeaderValue::from_static(value));
    response
}
