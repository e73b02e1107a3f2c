//! HTTP responses.

use axum::body::Body;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use logweir_api::Operation;

use crate::error::Error;
use crate::lines::json_line;

pub fn success(operation: &Operation, body: Body) -> Response {
    match operation.reply.media_type() {
        "text/plain" => respond(operation.status, "text/plain; version=0.0.4; charset=utf-8", body),
        media_type => respond(operation.status, media_type, body),
    }
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let mut response = respond(self.status, "application/json", json_line(&self.to_reply()).into());
        if self.status == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}

pub fn respond(status: StatusCode, media_type: &str, body: Body) -> Response {
    let response = Response::builder().status(status).header(header::CONTENT_TYPE, media_type).body(body);
    response.expect("a media type fits a header")
}
