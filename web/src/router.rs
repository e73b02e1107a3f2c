//! From a request's method and path to its route, or to the page.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::Arc;

use axum::Router;
use axum::extract::{Extension, Request, State};
use axum::http::{HeaderValue, Method, Uri, header};
use axum::middleware::from_fn_with_state;
use axum::response::Response;
use axum::routing::{MethodFilter, MethodRouter, get};
use logweir_api::{health, logs};
use tower::ServiceExt;

use crate::access::oidc::flow;
use crate::app::App;
use crate::error::{Error, Result};
use crate::routes::TABLE;
use crate::table::{Handler, Route};
use crate::upload::Upload;
use crate::{gate, page, push};

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; \
    connect-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'";

pub fn new(app: Arc<App>) -> Router {
    let is_served = |route: &&Route| {
        app.config.api
            || [health::HEALTH.operation.id, health::METRICS.operation.id].contains(&route.operation.id)
    };
    let mut by_path = BTreeMap::<&str, Vec<&Route>>::new();
    for route in TABLE.routes.iter().filter(is_served) {
        by_path.entry(route.operation.path).or_default().push(route);
    }
    let router = by_path
        .into_iter()
        .fold(Router::new(), |router, (path, routes)| router.route(path, methods(&routes)));
    let router = match app.config.api {
        true => {
            router.route(flow::START_PATH, get(flow::start)).route(flow::CALLBACK_PATH, get(flow::callback))
        }
        false => router,
    };
    router
        .fallback(page_or_not_found)
        .layer(from_fn_with_state(app.clone(), push::strays::note))
        .with_state(app)
}

pub async fn answer(router: Router, from: IpAddr, mut request: Request) -> Response {
    if let Some(uri) = with_encoded_log_name(request.method(), request.uri()) {
        *request.uri_mut() = uri;
    }
    request.extensions_mut().insert(from);
    let Ok(mut response) = router.oneshot(request).await;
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

/// For the routes of one path.
fn methods(routes: &[&'static Route]) -> MethodRouter<Arc<App>> {
    let mut methods = MethodRouter::new();
    for &route in routes {
        let method =
            MethodFilter::try_from(route.operation.method.clone()).expect("the method is a usual one");
        methods = match route.handler {
            Handler::Push(protocol) => {
                methods.on(method, move |State(app), request| push::answer(app, route, protocol, request))
            }
            _ => methods.on(method, move |State(app), Extension(from), request| {
                gate::pass(app, route, from, request)
            }),
        };
    }
    let allowed = Vec::from_iter(routes.iter().map(|route| route.operation.method.as_str())).join(" or ");
    methods.fallback(async move |request: Request| {
        let (head, body) = request.into_parts();
        Upload::discard(body, &head.headers);
        Error::wrong_method(format!("this path takes no {}; use {allowed}", head.method))
    })
}

async fn page_or_not_found(State(app): State<Arc<App>>, request: Request) -> Result<Response> {
    let (head, body) = request.into_parts();
    Upload::discard(body, &head.headers);
    if !app.config.api {
        return Err(Error::not_found(
            "this is a master, with only /healthz and /metrics; ask a `logweir web`",
        ));
    }
    if let Some(answer) = push::set_up::answer(&app, &head).await {
        return Ok(answer);
    }
    match matches!(head.method, Method::GET | Method::HEAD) && !head.uri.path().starts_with("/api/") {
        true => page::file(head.uri.path(), &head.headers),
        false => Err(Error::not_found("there is no such route; see /api/v1/openapi.json")),
    }
}

/// Some proxies decode `%2F`, which makes two segments of `shop%2Faccess`. `None`: there is nothing to mend.
fn with_encoded_log_name(method: &Method, uri: &Uri) -> Option<Uri> {
    // `shop/reindex` may be a log's name, so the method decides.
    let operation = match *method {
        Method::GET | Method::HEAD | Method::PATCH | Method::DELETE => &logs::GET.operation,
        _ => &logs::REINDEX.operation,
    };
    let (start, end) = operation.path.split_once("{name}")?;
    let name = uri.path().strip_prefix(start)?.strip_suffix(end).filter(|name| name.contains('/'))?;
    format!("{start}{}{end}?{}", name.replace('/', "%2F"), uri.query().unwrap_or_default()).parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slash_in_a_logs_name_is_encoded_again() {
        let mended =
            |method, uri| with_encoded_log_name(&method, &Uri::from_static(uri)).map(|uri| uri.to_string());
        assert_eq!(
            mended(Method::GET, "/api/v1/logs/shop/reindex?a=/").unwrap(),
            "/api/v1/logs/shop%2Freindex?a=/"
        );
        assert_eq!(
            mended(Method::POST, "/api/v1/logs/shop/a/reindex").unwrap(),
            "/api/v1/logs/shop%2Fa/reindex?"
        );
        assert_eq!(mended(Method::POST, "/api/v1/logs/a/reindex"), None);
        assert_eq!(mended(Method::GET, "/api/v1/logs/shop%2Fa"), None);
    }
}
