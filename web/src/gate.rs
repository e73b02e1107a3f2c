//! The way of every request: find its route, learn who calls, check their role, and run the handler.

use std::net::IpAddr;
use std::sync::Arc;

use axum::body::Body;
use axum::http::{HeaderValue, Method, Request, Response, header};
use logweir_model::{FRAMES_MEDIA_TYPE, now_ms};
use tokio::sync::oneshot;

use crate::access::{Credential, Who, check_origin};
use crate::app::App;
use crate::call::{Call, parameters};
use crate::contract::{self, Need};
use crate::error::{Error, Result};
use crate::limits::{JSON_BYTES_MAX, SIGN_IN_BYTES_MAX};
use crate::routes::{self, Handler};
use crate::upload::Upload;
use crate::{page, reply};

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; \
    connect-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'";

pub async fn answer(app: Arc<App>, from: IpAddr, request: Request<Body>) -> Response<Body> {
    let mut response = pass(app, from, request).await.unwrap_or_else(|error| reply::refusal(&error));
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::CACHE_CONTROL, "no-store"),
    ] {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

async fn pass(app: Arc<App>, from: IpAddr, request: Request<Body>) -> Result<Response<Body>> {
    let (head, body) = request.into_parts();
    let mut upload = Upload::new(body, &head.headers);
    let (method, path) =
        (if head.method == Method::HEAD { &Method::GET } else { &head.method }, head.uri.path());
    if !app.config.api && !matches!(path, "/healthz" | "/metrics") {
        return Err(Error::not_found(
            "this is a master, with only /healthz and /metrics; ask a `logweir web`",
        ));
    }
    let Some((route, name)) = contract::find(method, path)? else {
        return match method == Method::GET && !path.starts_with("/api/") {
            true => page::file(path, &head.headers),
            false => Err(Error::not_found("there is no such route; see /api/v1/openapi.json")),
        };
    };

    let credential = app.door.credential(&head.headers, from);
    let who = match route.need {
        Need::None => None,
        _ => Some(identify(&app, &credential).await?),
    };
    who.as_ref().map_or(Ok(()), |who| who.check(route))?;
    check_origin(route, &credential, &head.headers)?;

    for (name, _) in parameters::<Vec<(String, String)>>(&head.uri)? {
        route.check_parameter(&name)?;
    }
    let handler = routes::handler(&route.id).expect("every route has a handler");
    if let Handler::Fixed(text) = handler {
        return Ok(reply::success(route, text.into()));
    }
    let json = match route.takes_json {
        true => upload.whole(if who.is_some() { JSON_BYTES_MAX } else { SIGN_IN_BYTES_MAX }).await?,
        false => Vec::new(),
    };
    let slot = match (&handler, &who) {
        // The engine counts tails.
        (Handler::Tail, _) => None,
        (_, Some(_)) => Some(app.calls.take()?),
        (_, None) => Some(app.strangers.clone().acquire_owned().await.map_err(|_| Error::bug())?),
    };
    let accepted = head.headers.get(header::ACCEPT);
    let call = Call {
        is_https: app.config.tls.is_some() || app.door.is_forwarded_https(&head.headers, from),
        from: app.door.client(&head.headers, from),
        wants_frames: route.offers_frames && accepted.is_some_and(|accepted| accepted == FRAMES_MEDIA_TYPE),
        uri: head.uri,
        upload: upload.into(),
        headers: Default::default(),
        warnings: Default::default(),
        is_forewarned: Default::default(),
        cancel: Default::default(),
        app,
        route,
        who,
        credential,
        name,
        json,
    };
    reply::run(call, handler, slot).await
}

async fn identify(app: &Arc<App>, credential: &Credential) -> Result<Who> {
    let known = app.door.identify(&app.catalog.view(), credential, now_ms());
    if known.is_ok() || *credential == Credential::None {
        return known;
    }
    // Another server may just have made this token or session.
    let slot = app.strangers.clone().acquire_owned().await;
    let (catalog, (done, view)) = (app.catalog.clone(), oneshot::channel());
    reply::spawn(move || drop((done.send(catalog.fresh_view()), slot)))?;
    app.door.identify(&*view.await.map_err(|_| Error::bug())?, credential, now_ms())
}
