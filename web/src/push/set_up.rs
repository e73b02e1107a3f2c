//! The calls that shippers make before they push. Templates, pipelines and policies mean nothing here, so each seems to
//! exist already, and none is kept.

use std::sync::Arc;

use axum::http::request::Parts;
use axum::http::{Method, StatusCode, header};
use axum::response::Response;
use logweir_model::Protocol;
use serde_json::{Value, json};

use super::replies::{failure, of_elasticsearch};
use super::{admit, text};
use crate::access::Who;
use crate::app::App;
use crate::error::{Error, Result};
use crate::reply::respond;

/// Clients of versions 7 to 9 all work with it.
const VERSION: &str = "8.19.0";
const SETTINGS: [&str; 7] =
    ["_template", "_index_template", "_component_template", "_ilm", "_ingest", "_data_stream", "_alias"];

/// `None` if the request is none of these.
pub async fn answer(app: &Arc<App>, head: &Parts) -> Option<Response> {
    let path = head.uri.path().trim_matches('/');
    if path == "ready" {
        return Some(respond(StatusCode::OK, "text/plain; charset=utf-8", "ready\n".into()));
    }
    // `/` is also the page, for browsers and for whoever has another kind of token.
    let accepted = text(&head.headers, header::ACCEPT.as_str());
    if accepted.contains("html") || !(path.is_empty() || path.split('/').any(|name| name.starts_with('_'))) {
        return None;
    }
    let answer = match admit(app, &head.headers).await {
        Err(_) if path.is_empty() && !accepted.contains("json") => return None,
        who => who.and_then(|who| of_path(app, &who, &head.method, path)),
    };
    Some(match answer {
        Ok(json) => of_elasticsearch(StatusCode::OK, json.to_string().into()),
        Err(error) => failure(Protocol::Elasticsearch, true, error),
    })
}

fn of_path(app: &App, who: &Who, method: &Method, path: &str) -> Result<Value> {
    let is_reading = matches!(*method, Method::GET | Method::HEAD);
    let license = json!({ "uid": "logweir", "type": "basic", "mode": "basic", "status": "active" });
    Ok(match (is_reading, &Vec::from_iter(path.split('/'))[..]) {
        (true, [""]) => json!({
            "name": "logweir",
            "cluster_name": "logweir",
            "cluster_uuid": "logweir",
            "version": {
                "number": VERSION,
                "build_flavor": "default",
                "minimum_wire_compatibility_version": "7.17.0",
                "minimum_index_compatibility_version": "7.0.0",
            },
            "tagline": "You Know, for Search",
        }),
        (true, ["_cluster" | "_cat", "health", ..]) => {
            let log =
                who.log.as_ref().and_then(|name| app.catalog.view().logs.get(&name.to_string()).cloned());
            let status = if log.is_some_and(|log| !log.settings.paused) { "green" } else { "red" };
            json!({ "cluster_name": "logweir", "status": status, "timed_out": false })
        }
        (true, ["_license"]) => json!({ "license": license }),
        (true, ["_xpack"]) => {
            json!({ "license": license, "features": { "ilm": { "available": false, "enabled": false } } })
        }
        (true, [kind, ..]) if SETTINGS.contains(kind) => json!({}),
        (false, [kind, ..]) if SETTINGS.contains(kind) && method != Method::DELETE => {
            json!({ "acknowledged": true })
        }
        _ => {
            return Err(Error::invalid(
                "of Elasticsearch's API, logweir has only /_bulk, /INDEX/_bulk and POST /INDEX/_doc; have the sender use those",
            ));
        }
    })
}
