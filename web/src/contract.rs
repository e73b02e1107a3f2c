//! The routes, as `openapi.json` describes them.

use std::sync::LazyLock;

use axum::http::{Method, StatusCode};
use logweir_model::FRAMES_MEDIA_TYPE;
use serde::Deserialize;
use serde_json::Value;

use crate::error::{Error, Result};

pub const DOCUMENT: &str = include_str!("../openapi.json");

pub static ROUTES: LazyLock<Vec<Route>> = LazyLock::new(|| {
    let document: Value = serde_json::from_str(DOCUMENT).expect("openapi.json is JSON");
    let routes = entries(&document["paths"]).flat_map(|(path, methods)| {
        entries(methods).map(move |(method, operation)| {
            Route::read(path, method, operation).unwrap_or_else(|| panic!("{method} {path} is incomplete"))
        })
    });
    routes.collect()
});

/// The least that a caller must be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Need {
    None,
    Read,
    Admin,
    Owner,
}

#[derive(Debug)]
pub struct Route {
    pub id: String,
    pub method: Method,
    pub path: String,
    pub need: Need,
    pub needs_all_projects: bool,
    pub parameters: Vec<String>,
    pub takes_json: bool,
    /// Of a successful answer.
    pub status: StatusCode,
    pub media_type: String,
    pub offers_frames: bool,
}

fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

impl Route {
    fn read(path: &str, method: &str, operation: &Value) -> Option<Route> {
        let (status, response) =
            entries(&operation["responses"]).find(|(status, _)| status.starts_with('2'))?;
        let parameters = operation["parameters"].as_array().into_iter().flatten();
        Some(Route {
            id: operation["operationId"].as_str()?.into(),
            method: method.to_ascii_uppercase().parse().ok()?,
            path: path.into(),
            need: Need::deserialize(&operation["x-role"]).ok()?,
            needs_all_projects: operation["x-all-projects"] == true,
            parameters: parameters
                .filter(|parameter| parameter["in"] == "query")
                .map(|parameter| parameter["name"].as_str().map(String::from))
                .collect::<Option<_>>()?,
            takes_json: operation["requestBody"]["content"]["application/json"].is_object(),
            status: status.parse().ok()?,
            media_type: entries(&response["content"]).find(|(name, _)| *name != FRAMES_MEDIA_TYPE)?.0.clone(),
            offers_frames: response["content"][FRAMES_MEDIA_TYPE].is_object(),
        })
    }

    /// What `path` has in the place of `{name}`. That may hold a slash, since some proxies decode `%2F`.
    fn matches<'a>(&self, path: &'a str) -> Option<&'a str> {
        match self.path.split_once("{name}") {
            Some((start, end)) => path.strip_prefix(start)?.strip_suffix(end).filter(|name| !name.is_empty()),
            None => (path == self.path).then_some(""),
        }
    }

    pub fn has_lines(&self) -> bool {
        self.media_type == "application/x-ndjson"
    }

    pub fn check_parameter(&self, name: &str) -> Result<()> {
        match self.parameters.as_slice() {
            known if known.iter().any(|known| known == name) => Ok(()),
            [] => Err(Error::invalid(format!("unknown parameter {name:?}; {} takes none", self.path))),
            known => Err(Error::invalid(format!("unknown parameter {name:?}; use {}", known.join(", ")))),
        }
    }
}

/// The route of a request and the name in its path. `None`: no route has this path.
pub fn find(method: &Method, path: &str) -> Result<Option<(&'static Route, String)>> {
    let mut others = Vec::new();
    for route in ROUTES.iter() {
        match route.matches(path) {
            Some(name) if route.method == method => {
                return Ok(Some((
                    route,
                    percent_encoding::percent_decode_str(name).decode_utf8_lossy().into(),
                )));
            }
            Some(_) => others.push(route.method.as_str()),
            None => {}
        }
    }
    match others.is_empty() {
        true => Ok(None),
        false => {
            Err(Error::wrong_method(format!("this path takes no {method}; use {}", others.join(" or "))))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn requests_find_their_routes() {
        let found =
            |method, path| find(&method, path).unwrap().map(|(route, name)| format!("{} {name}", route.id));
        assert_eq!(found(Method::GET, "/api/v1/logs").unwrap(), "listLogs ");
        assert_eq!(found(Method::GET, "/api/v1/logs/shop%2Freindex").unwrap(), "getLog shop/reindex");
        assert_eq!(found(Method::POST, "/api/v1/logs/shop/a/reindex").unwrap(), "reindexLog shop/a");
        assert_eq!(found(Method::GET, "/api/v1/logs/"), None);
        assert!(find(&Method::PUT, "/api/v1/logs").unwrap_err().message.ends_with("use GET or POST"));
    }
}
