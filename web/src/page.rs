//! The page's files, which are part of the binary.

use std::borrow::Cow;

use axum::body::Body;
use axum::http::{HeaderMap, HeaderValue, Response, StatusCode, header};
use rust_embed::Embed;

use crate::error::{Error, Result};
use crate::reply::respond;

const INDEX: &str = "index.html";

#[derive(Embed)]
#[folder = "page/dist"]
struct Files;

fn read(name: &str) -> Option<Cow<'static, [u8]>> {
    // So that the page can be worked on without building the server again.
    if cfg!(debug_assertions)
        && let Some(folder) = std::env::var_os("LOGWEIR_PAGE_DIR")
    {
        let is_below = name.split('/').all(|step| !matches!(step, "" | ".."));
        return is_below
            .then(|| std::fs::read(std::path::Path::new(&folder).join(name)).ok())?
            .map(Cow::Owned);
    }
    Files::get(name).map(|file| file.data)
}

fn media_type(name: &str) -> &'static str {
    match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        Some("png") => "image/png",
        _ => "text/plain; charset=utf-8",
    }
}

/// The file at `path`. Any other path gives the page too, for people, but with status 404, so that a probe with a
/// mistyped path fails.
pub fn file(path: &str, headers: &HeaderMap) -> Result<Response<Body>> {
    let name = if path == "/" { INDEX } else { path.trim_start_matches('/') };
    let Some(bytes) = read(name) else {
        let page = read(INDEX)
            .ok_or_else(|| Error::not_found("the page has no index.html; build it in web/page"))?;
        return Ok(respond(StatusCode::NOT_FOUND, media_type(INDEX), page.into()));
    };
    let tag = HeaderValue::try_from(format!("\"{}\"", logweir_proto::digest(&bytes)))
        .expect("base64 fits a header");
    let mut response = match headers.get(header::IF_NONE_MATCH) == Some(&tag) {
        true => respond(StatusCode::NOT_MODIFIED, media_type(name), Body::empty()),
        false => respond(StatusCode::OK, media_type(name), bytes.into()),
    };
    response.headers_mut().insert(header::ETAG, tag);
    response.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static("no-cache"));
    Ok(response)
}
