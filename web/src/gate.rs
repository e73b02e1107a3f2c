//! What every request to a route passes: learn who calls, check their role and their parameters, and read the body.

use std::net::IpAddr;
use std::sync::Arc;

use axum::RequestPartsExt;
use axum::extract::{Path, Request};
use axum::http::header;
use axum::response::Response;
use logweir_api::{Access, FRAMES_MEDIA_TYPE, ReplyKind, RequestKind};
use logweir_model::now_ms;

use crate::access::{Credential, Who, check_origin};
use crate::app::App;
use crate::call::{Call, parameters};
use crate::error::{Error, Result};
use crate::limits::{JSON_BYTES_MAX, SIGN_IN_BYTES_MAX};
use crate::table::Route;
use crate::upload::Upload;
use crate::{dispatch, threads};

pub async fn pass(app: Arc<App>, route: &'static Route, from: IpAddr, request: Request) -> Result<Response> {
    let (mut head, body) = request.into_parts();
    let mut upload = Upload::new(body, &head.headers);
    let operation = route.operation;

    let credential = app.authenticator.credential(&head.headers, from);
    let who = match operation.access {
        Access::Anyone => None,
        access => Some(admit(&app, &credential, access).await?),
    };
    check_origin(operation, &credential, &head.headers)?;

    for (name, _) in parameters::<Vec<(String, String)>>(&head.uri)? {
        route.check_parameter(&name)?;
    }
    let name =
        head.extract::<Option<Path<String>>>().await.map_err(|error| Error::invalid(error.body_text()))?;
    let json = match operation.request {
        RequestKind::Json => {
            upload.whole(if who.is_some() { JSON_BYTES_MAX } else { SIGN_IN_BYTES_MAX }, |_| Ok(())).await?
        }
        RequestKind::None | RequestKind::Bytes(_) => Vec::new(),
    };
    let accepts_frames =
        head.headers.get(header::ACCEPT).is_some_and(|accepted| accepted == FRAMES_MEDIA_TYPE);
    let call = Call {
        is_https: app.config.tls.is_some() || app.authenticator.is_forwarded_https(&head.headers, from),
        from: app.authenticator.client(&head.headers, from),
        wants_frames: accepts_frames && matches!(operation.reply, ReplyKind::Bytes(_)),
        name: name.map(|Path(name)| name).unwrap_or_default(),
        uri: head.uri,
        upload: upload.into(),
        headers: Default::default(),
        warnings: Default::default(),
        has_warned_of_damage: Default::default(),
        cancel: Default::default(),
        app,
        operation,
        who,
        credential,
        json,
    };
    dispatch::run(call, &route.handler).await
}

pub async fn admit(app: &Arc<App>, credential: &Credential, access: Access) -> Result<Who> {
    let who = identify(app, credential).await?;
    who.check(access).map(|()| who.acting(access))
}

async fn identify(app: &Arc<App>, credential: &Credential) -> Result<Who> {
    let view = app.catalog.view();
    let known = app.authenticator.identify(&view, credential, now_ms());
    let person = app.authenticator.person(&view, credential, now_ms());
    let is_due = person.is_some_and(|(people, id, _)| people.is_due(id, now_ms()));
    if (known.is_ok() && !is_due) || *credential == Credential::None {
        return known;
    }
    let slot = match is_due {
        true => app.provider_calls.wait().await,
        false => app.anonymous_calls.clone().acquire_owned().await.ok(),
    };
    let (app, credential) = (app.clone(), credential.clone());
    threads::run(slot, move || {
        // Another server may just have made this token or session.
        let view = app.catalog.fresh_view();
        if let Some((people, id, _)) = app.authenticator.person(&view, &credential, now_ms()) {
            people.recheck_if_due(&app.catalog, id);
        }
        app.authenticator.identify(&app.catalog.view(), &credential, now_ms())
    })
    .await
}
