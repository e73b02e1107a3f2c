//! What a sender sends to a path or with a method that takes no push. It is listed among that sender's refusals, since
//! shippers often drop such a request in silence.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::HeaderMap;
use axum::middleware::Next;
use axum::response::Response;
use logweir_model::Protocol;

use super::{Call, admit};
use crate::app::App;
use crate::error::{Error, Result};
use crate::threads;

const PATH_CHARS_MAX: usize = 200;

/// Marks the answer of a route for pushes, which has noted its own refusal.
#[derive(Clone)]
pub(super) struct Routed;

pub async fn note(State(app): State<Arc<App>>, request: Request, next: Next) -> Response {
    if request.method().is_safe() {
        return next.run(request).await;
    }
    let (method, uri, headers) = (request.method().clone(), request.uri().clone(), request.headers().clone());
    let response = next.run(request).await;
    if response.status().is_client_error() && response.extensions().get::<Routed>().is_none() {
        let cause = format!(
            "{method} {:.PATH_CHARS_MAX$} takes no push; POST to /api/v1/push, /v1/logs, /loki/api/v1/push, /_bulk or /INDEX/_doc",
            uri.path()
        );
        // Whether or not it is from a sender, it has its answer.
        let _ = refuse(app, headers, cause).await;
    }
    response
}

async fn refuse(app: Arc<App>, headers: HeaderMap, cause: String) -> Result<Response> {
    let who = admit(&app, &headers).await?;
    let slot = app.pushes.take()?;
    let call = Call::new(app, who, Protocol::Lines, headers)?;
    threads::run(slot, move || call.store(Err(Error::not_found(cause)))).await
}
