//! Requests to the HTTP API that the crate `api` declares.

mod address;
mod call;
mod failure;
mod frames;
mod tls;

use std::io::Read;
use std::net::IpAddr;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use logweir_api::{FRAMES_MEDIA_TYPE, RequestKind, WithWarnings};
use serde::de::DeserializeOwned;
use ureq::http::{Method, Request, Response, Uri, header, request};
use ureq::tls::TlsConfig;
use ureq::unversioned::resolver::DefaultResolver;
use ureq::{AsSendBody, Body, SendBody};

pub use address::Address;
pub use call::Call;
pub use failure::Failure;

use crate::output::say;
use crate::server::Server;

const CONNECT_TIME_MAX: Duration = Duration::from_secs(10);
/// How long an upload waits for the server's go-ahead before it starts anyway.
const GO_AHEAD_TIME_MAX: Duration = Duration::from_secs(5);
/// For an answer that is one JSON value. The status of 100,000 files takes about 30 MB.
const ANSWER_BYTES_MAX: u64 = 512 << 20;
const ERROR_BYTES_MAX: u64 = 1 << 20;

pub struct Api {
    agent: ureq::Agent,
    server: Server,
}

impl Api {
    pub fn find(data: &Path) -> Result<Api> {
        Api::new(Server::find(data)?, None)
    }

    /// A request fails if the server sends nothing for `silence_max`.
    pub fn new(server: Server, silence_max: Option<Duration>) -> Result<Api> {
        ensure!(
            server.token.bytes().all(|byte| byte.is_ascii_graphic()),
            "the token holds spaces or other characters that no token has; copy it again"
        );
        let mut config = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .tls_config(TlsConfig::builder().unversioned_rustls_crypto_provider(tls::provider()).build())
            .user_agent(concat!("logweir/", env!("CARGO_PKG_VERSION")))
            .timeout_connect(Some(CONNECT_TIME_MAX))
            .timeout_await_100(Some(GO_AHEAD_TIME_MAX))
            .timeout_per_read(silence_max);
        let uri: Uri = server.url.parse()?;
        let host = uri.host().unwrap_or_default().trim_matches(['[', ']']);
        if host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback()) {
            config = config.proxy(None);
        }
        let agent = match server.ca.as_ref().filter(|_| uri.scheme_str() == Some("https")) {
            Some(ca) => {
                ureq::Agent::with_parts(config.build(), tls::trusting(ca)?, DefaultResolver::default())
            }
            None => config.build().into(),
        };
        Ok(Api { agent, server })
    }

    /// For an endpoint whose reply is one JSON object.
    pub fn ask<P, B, R: DeserializeOwned>(&self, call: Call<P, B, R>) -> Result<WithWarnings<R>> {
        self.json(self.open(call)?)
    }

    /// Starts a request whose reply the caller streams.
    pub fn open<P, B, R>(&self, call: Call<P, B, R>) -> Result<Response<Body>> {
        let request = self.request(&call);
        match call.json {
            Some(json) => {
                self.send(request.header(header::CONTENT_TYPE, "application/json"), &call.address, json)
            }
            // It must say that it has no body.
            None if call.endpoint.operation.method == Method::POST => self.send(request, &call.address, ""),
            None => self.send(request, &call.address, ()),
        }
    }

    /// Starts a request for raw bytes, and prints its warnings. Reading fails if the bytes are cut short.
    pub fn open_bytes<P, B, R>(&self, call: Call<P, B, R>) -> Result<Box<dyn Read>> {
        let request = self.request(&call).header(header::ACCEPT, FRAMES_MEDIA_TYPE);
        let (head, body) = self.send(request, &call.address, ())?.into_parts();
        for warning in head.headers.get_all("x-logweir-warning") {
            say(format_args!("warning: {}", String::from_utf8_lossy(warning.as_bytes())));
        }
        // An older server has no frames.
        Ok(match body.mime_type() == Some(FRAMES_MEDIA_TYPE) {
            true => Box::new(frames::Frames::new(body.into_reader())),
            false => Box::new(body.into_reader()),
        })
    }

    pub fn upload<P, B, R: DeserializeOwned>(
        &self,
        call: Call<P, B, R>,
        body: &mut dyn Read,
    ) -> Result<WithWarnings<R>> {
        let RequestKind::Bytes(media_type) = call.endpoint.operation.request else {
            unreachable!("{} takes no upload", call.endpoint.operation.id)
        };
        // Asking first lets a refusal arrive as an answer, not as a connection closed in mid-upload.
        let request = self
            .request(&call)
            .header(header::CONTENT_TYPE, media_type)
            .header(header::EXPECT, "100-continue");
        self.json(self.send(request, &call.address, SendBody::from_reader(body))?)
    }

    fn request<P, B, R>(&self, call: &Call<P, B, R>) -> request::Builder {
        let uri = format!("{}{}", self.server.url, call.address);
        let request = Request::builder().method(&call.endpoint.operation.method).uri(uri);
        match self.server.token.as_str() {
            "" => request,
            token => request.header(header::AUTHORIZATION, format!("Bearer {token}")),
        }
    }

    fn send(
        &self,
        request: request::Builder,
        address: &Address,
        body: impl AsSendBody,
    ) -> Result<Response<Body>> {
        let url = &self.server.url;
        let request =
            request.body(body).ok().context("the request is too long to send; shorten the query")?;
        let mut response = self.agent.run(request).map_err(|error| Failure::unreachable(url, error))?;
        if response.status().is_success() {
            return Ok(response);
        }
        let body = response.body_mut().with_config().limit(ERROR_BYTES_MAX).read_to_vec().unwrap_or_default();
        Err(Failure::refused(url, response.status().as_u16(), &body, address.parameter("q")).into())
    }

    fn json<T: DeserializeOwned>(&self, mut response: Response<Body>) -> Result<T> {
        let body =
            response.body_mut().with_config().limit(ANSWER_BYTES_MAX).read_to_vec().map_err(Failure::cut)?;
        serde_json::from_slice(&body)
            .map_err(|_| Failure::refused(&self.server.url, response.status().as_u16(), &body, None).into())
    }
}
