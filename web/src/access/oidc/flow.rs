//! `/oidc/start` sends a browser to the provider, which sends it back to `/oidc/callback`.
//!
//! What must be remembered in between is in an encrypted cookie, so any web server can finish a sign-in, and only in the
//! browser that began it.

use std::collections::HashMap;
use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use logweir_model::now_ms;
use serde::{Deserialize, Serialize};

use super::people::{People, SESSION_LIFE};
use super::provider::Attempt;
use crate::access::{cookie_value, session_cookie};
use crate::app::App;
use crate::call::parameters;
use crate::error::{Error, Result};
use crate::reply::respond;
use crate::threads;

pub const START_PATH: &str = "/oidc/start";
pub const CALLBACK_PATH: &str = "/oidc/callback";
const COOKIE: &str = "logweir_oidc";
const ATTEMPT_SECONDS: u64 = 600;
/// A cookie takes 4 KiB. A longer address leads to Home.
const PAGE_QUERY_BYTES_MAX: usize = 2000;

#[derive(Serialize, Deserialize)]
struct Pending {
    attempt: Attempt,
    expires_ms: u64,
    /// The query string of the screen to show afterwards.
    page_query: String,
}

pub async fn start(State(app): State<Arc<App>>, request: Request) -> Response {
    answer(app, request, begin).await
}

pub async fn callback(State(app): State<Arc<App>>, request: Request) -> Response {
    answer(app, request, finish).await
}

async fn answer(
    app: Arc<App>,
    request: Request,
    step: fn(&App, &People, &Parts) -> Result<Response>,
) -> Response {
    let (head, _) = request.into_parts();
    let run = async {
        // Slots of their own, so that a provider that hangs keeps nobody from using a password.
        let slot = app.provider_calls.take()?;
        threads::run(slot, move || {
            let not_set_up = || Error::not_found("this server has no --oidc-issuer; use a local account");
            step(&app, app.authenticator.people.as_ref().ok_or_else(not_set_up)?, &head)
        })
        .await
    };
    run.await.unwrap_or_else(|error| failure(&error))
}

fn callback_url(app: &App) -> String {
    format!("{}{CALLBACK_PATH}", app.config.public_url)
}

fn is_https(app: &App) -> bool {
    app.config.public_url.starts_with("https:")
}

/// `Lax`, since the browser comes back from another site.
fn attempt_cookie(app: &App, value: &str, seconds: u64) -> String {
    let secure = if is_https(app) { "; Secure" } else { "" };
    format!("{COOKIE}={value}; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}")
}

fn redirect(url: &str, cookies: &[String]) -> Result<Response> {
    let mut response = (StatusCode::SEE_OTHER, Body::empty()).into_response();
    let headers =
        cookies.iter().map(|cookie| (header::SET_COOKIE, &**cookie)).chain([(header::LOCATION, url)]);
    for (name, value) in headers {
        response.headers_mut().append(name, HeaderValue::try_from(value).map_err(Error::invalid)?);
    }
    Ok(response)
}

fn begin(app: &App, people: &People, head: &Parts) -> Result<Response> {
    let (url, attempt) = people.provider.begin(&callback_url(app))?;
    let page_query =
        head.uri.query().filter(|query| query.len() <= PAGE_QUERY_BYTES_MAX).unwrap_or_default().into();
    let pending = Pending { attempt, expires_ms: now_ms() + ATTEMPT_SECONDS * 1000, page_query };
    redirect(&url, &[attempt_cookie(app, &people.provider.cookie_key.seal(&pending), ATTEMPT_SECONDS)])
}

fn finish(app: &App, people: &People, head: &Parts) -> Result<Response> {
    let given: HashMap<String, String> = parameters(&head.uri)?;
    let cookie = cookie_value(&head.headers, COOKIE).and_then(|value| str::from_utf8(value).ok());
    let is_this_one = |pending: &Pending| {
        given.get("state") == Some(&pending.attempt.state) && now_ms() < pending.expires_ms
    };
    let pending = cookie
        .and_then(|cookie| people.provider.cookie_key.open(cookie))
        .filter(is_this_one)
        .ok_or_else(|| {
            Error::unauthorized(
                "this sign-in has expired, has been used already, or began in another browser; sign in again",
            )
        })?;
    if let Some(issuer) = given.get("iss").filter(|issuer| **issuer != people.provider.config.issuer) {
        return Err(Error::unauthorized(format!(
            "the answer is from another issuer, {issuer:.200}; sign in again"
        )));
    }
    let code = given.get("code").ok_or_else(|| {
        let cause =
            given.get("error_description").or(given.get("error")).map_or("it gave no reason", String::as_str);
        Error::unauthorized(format!("the provider did not sign you in: {cause:.300}"))
    })?;
    let (person, tokens) = people.provider.finish(&callback_url(app), code, pending.attempt)?;
    let secret = people.admit(&app.catalog, person, &tokens)?;
    let mark = if pending.page_query.is_empty() { "" } else { "?" };
    let cookies = [
        session_cookie(&secret, SESSION_LIFE.duration().as_secs(), is_https(app)),
        attempt_cookie(app, "", 0),
    ];
    redirect(&format!("{}/{mark}{}", app.config.public_url, pending.page_query), &cookies)
}

/// A page of its own, since the browser is not on logweir's.
fn failure(error: &Error) -> Response {
    tracing::warn!(%error, "a sign-in failed");
    let cause = error.message.replace('&', "&amp;").replace('<', "&lt;");
    let page = format!(
        "<!doctype html><html lang=\"en\"><meta name=\"viewport\" content=\"width=device-width\"><title>logweir</title>\
         <link rel=\"stylesheet\" href=\"../app.css\"><main class=\"gate\"><div class=\"sign-in\"><div class=\"card padded stack\">\
         <h1>Cannot sign in</h1><p role=\"alert\">{cause}</p><a href=\"../\">Back to logweir</a></div></div></main></html>"
    );
    respond(error.status, "text/html; charset=utf-8", page.into())
}
