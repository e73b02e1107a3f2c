//! Pushes: reading one whole, having `intake` decode it, and passing it to a master.

mod replies;
pub mod set_up;
pub mod strays;

use std::cmp::Reverse;
use std::sync::Arc;
use std::time::Duration;

use axum::RequestPartsExt;
use axum::extract::{Path, Request};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::Response;
use logweir_api::Access;
use logweir_api::sending::DOCUMENT;
use logweir_intake::limits::BODY_BYTES_MAX;
use logweir_intake::{Batch, Packing, Refused, bulk, lines, loki, otlp};
use logweir_model::{Log, Protocol, envelope};
use logweir_peer::{Peer, Piece, Push, Pushed};
use tokio::sync::OwnedSemaphorePermit;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::access::{Authenticator, Credential, Who};
use crate::app::{App, no_master};
use crate::call::parameters;
use crate::error::{Error, Result};
use crate::table::Route;
use crate::upload::Upload;
use crate::{gate, threads};

/// For Elasticsearch's `refresh`.
const SEARCHABLE_TIMEOUT: Duration = Duration::from_secs(10);

/// A push whose sender is known.
struct Call {
    app: Arc<App>,
    who: Who,
    protocol: Protocol,
    headers: HeaderMap,
    /// The index in the path of a request to Elasticsearch.
    index: String,
    /// Such a request has one document, and is no bulk.
    is_document: bool,
    /// The sender waits until it is searchable.
    wants_searchable: bool,
    memory: OwnedSemaphorePermit,
}

#[derive(Default)]
struct Decoded {
    pieces: Vec<Piece>,
    refused: Option<Refused>,
    /// What a request to Elasticsearch is answered with.
    items: Vec<u8>,
}

pub async fn answer(app: Arc<App>, route: &'static Route, protocol: Protocol, request: Request) -> Response {
    let is_json = is_json(request.headers());
    let answer = receive(app, route, protocol, request).await;
    let mut response = answer.unwrap_or_else(|error| replies::failure(protocol, is_json, error));
    response.extensions_mut().insert(strays::Routed);
    response
}

async fn admit(app: &Arc<App>, headers: &HeaderMap) -> Result<Who> {
    match Authenticator::credential_of_sender(headers) {
        Credential::None => Err(Error::unauthorized(
            "this takes a write token, as a bearer token or as the password of basic authentication",
        )),
        credential => {
            gate::admit(app, &credential, Access::Writer).await.map_err(|error| match error.status {
                StatusCode::UNAUTHORIZED => {
                    Error::unauthorized("the token is unknown or revoked; see `logweir tokens list`")
                }
                _ => error,
            })
        }
    }
}

async fn receive(
    app: Arc<App>,
    route: &'static Route,
    protocol: Protocol,
    request: Request,
) -> Result<Response> {
    let (mut head, body) = request.into_parts();
    let mut upload = Upload::new(body, &head.headers);
    let who = admit(&app, &head.headers).await?;
    let parameters = parameters::<Vec<(String, String)>>(&head.uri)?;
    if protocol == Protocol::Lines {
        parameters.iter().try_for_each(|(name, _)| route.check_parameter(name))?;
    }
    let index =
        head.extract::<Option<Path<String>>>().await.map_err(|error| Error::invalid(error.body_text()))?;
    let mut call = Call {
        wants_searchable: parameters.iter().any(|(name, value)| name == "refresh" && value != "false"),
        index: index.map(|Path(index)| index).unwrap_or_default(),
        is_document: DOCUMENT.iter().any(|endpoint| endpoint.operation.id == route.operation.id),
        ..Call::new(app, who, protocol, head.headers)?
    };
    let body = match text(&call.headers, header::CONTENT_LENGTH.as_str()).parse::<usize>() {
        Ok(len) if len > BODY_BYTES_MAX => {
            Err(Error::too_large(format!("the body is over {BODY_BYTES_MAX} bytes; send smaller batches")))
        }
        _ => upload.whole(BODY_BYTES_MAX, |bytes| call.reserve(bytes)).await,
    };
    let slot = call.app.pushes.take()?;
    threads::run(slot, move || call.store(body)).await
}

fn text<'a>(headers: &'a HeaderMap, name: &str) -> &'a str {
    headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default().trim()
}

fn is_json(headers: &HeaderMap) -> bool {
    text(headers, header::CONTENT_TYPE.as_str()).to_ascii_lowercase().contains("json")
}

fn log_of(app: &App, who: &Who) -> Result<Log> {
    let name = who.log.as_ref().expect("a write token has a log").to_string();
    let gone = || {
        Error::not_found(format!("the log {name} of the token {} has been removed; add it again", who.name))
    };
    app.look_up(|view| view.logs.get(&name).map(|log| Log::clone(log)).ok_or_else(gone))
}

impl Call {
    fn new(app: Arc<App>, who: Who, protocol: Protocol, headers: HeaderMap) -> Result<Call> {
        let memory = app.push_bytes.take_many(0)?;
        Ok(Call {
            app,
            who,
            protocol,
            headers,
            index: String::new(),
            is_document: false,
            wants_searchable: false,
            memory,
        })
    }

    fn reserve(&mut self, bytes: usize) -> Result<()> {
        self.app.push_bytes.take_many(bytes).map(|more| self.memory.merge(more))
    }

    fn store(mut self, body: Result<Vec<u8>>) -> Result<Response> {
        let log = log_of(&self.app, &self.who)?;
        let mut push =
            Push { sender: self.who.name.clone(), protocol: self.protocol.name().into(), ..Push::default() };
        let decoded = body.and_then(|body| self.unpack(body)).and_then(|body| {
            if let Some(key) = self.headers.get("idempotency-key").filter(|key| !key.is_empty()) {
                push.key = xxh3_64_with_seed(key.as_bytes(), xxh3_64(push.sender.as_bytes())).max(1);
                push.body_hash = format!("{:x}", xxh3_64(&body));
            }
            // Its events take about as much again.
            self.reserve(body.len())?;
            self.decode(&log, &body)
        });
        let Decoded { pieces, refused, items } = match decoded {
            Ok(decoded) => decoded,
            Err(error) => {
                // Shippers give up on such a request, and often say so nowhere that people look.
                let _ = self.deliver(&log, Push { refusal: Some(error.message.clone()), ..push });
                return Err(error);
            }
        };
        let count = |piece: &Piece| memchr::memchr_iter(b'\n', &piece.text).count() as u64;
        let lines = pieces.iter().map(count).sum();
        let refusal = refused.as_ref().map(replies::describe);
        let repeated = self.deliver(&log, Push { pieces, refusal, ..push })?;
        let pushed = logweir_api::sending::Pushed { log: log.name.to_string(), lines, repeated };
        match self.is_document {
            true => Ok(replies::of_elasticsearch(StatusCode::CREATED, items)),
            false => replies::success(self.protocol, is_json(&self.headers), pushed, refused, items),
        }
    }

    fn unpack(&mut self, body: Vec<u8>) -> Result<Vec<u8>> {
        let named = Packing::named(text(&self.headers, header::CONTENT_ENCODING.as_str()))
            .map_err(Error::unsupported)?;
        // Loki's protobuf is always in snappy, whether or not a header says so.
        let implied =
            (self.protocol == Protocol::Loki && !is_json(&self.headers) && named != Some(Packing::Snappy))
                .then_some(Packing::Snappy);
        let unpack = |body: Vec<u8>, packing: Packing| match (packing, body.trim_ascii_start()) {
            (Packing::Snappy, [b'{', b'"' | b' ' | b'\n', ..])
                if implied.is_some() && body.ends_with(b"}") =>
            {
                Err(Error::invalid("the body looks like JSON; send `Content-Type: application/json`"))
            }
            _ => packing.unpack(&body, |bytes| self.reserve(bytes)),
        };
        named.into_iter().chain(implied).try_fold(body, unpack)
    }

    fn decode(&self, log: &Log, body: &[u8]) -> Result<Decoded> {
        let mut batch = Batch::new(&self.who.name, envelope::ANY_FORMAT, "UTC");
        let mut items = Vec::new();
        let media_type = text(&self.headers, header::CONTENT_TYPE.as_str());
        match (self.protocol, is_json(&self.headers)) {
            (Protocol::Lines | Protocol::Syslog, _)
                if media_type.contains("msgpack") || media_type.contains("protobuf") =>
            {
                return Err(Error::unsupported(
                    "this route takes lines of text or JSON; have the sender write those",
                ));
            }
            (Protocol::Lines | Protocol::Syslog, is_json) => {
                let pieces = lines::read(body, is_json, &self.who.name, &log.settings.reading.options)?;
                return Ok(Decoded { pieces, ..Decoded::default() });
            }
            (Protocol::Otlp, true) => otlp::read_json(body, &mut batch)?,
            (Protocol::Otlp, false) if media_type.contains("protobuf") => {
                otlp::read_protobuf(body, &mut batch)?
            }
            (Protocol::Otlp, false) => {
                return Err(Error::unsupported(
                    "send `Content-Type: application/x-protobuf` or `application/json`",
                ));
            }
            (Protocol::Loki, true) => loki::read_json(body, &mut batch)?,
            (Protocol::Loki, false) => loki::read_protobuf(body, &mut batch)?,
            (Protocol::Elasticsearch, _) if self.is_document => {
                items = bulk::read_document(body, &self.index, fastrand::u64(..), &mut batch)?
            }
            (Protocol::Elasticsearch, _) => {
                items = bulk::read(body, &self.index, fastrand::u64(..), &mut batch)?;
                // Fluent Bit takes a reply of over 512 KB for a failure, and sends the whole batch again.
                let program = text(&self.headers, header::USER_AGENT.as_str()).to_ascii_lowercase();
                if batch.refused.is_none() && program.contains("fluent-bit") {
                    items = bulk::BRIEF_SUCCESS.into();
                }
            }
        }
        Ok(Decoded { refused: batch.refused.take(), pieces: batch.into_pieces(), items })
    }

    /// Says whether it was a repeat. A sender keeps to one master while that one answers, which keeps its events in order.
    /// A key is known to one master alone, so a push with one has no second choice.
    fn deliver(&self, log: &Log, push: Push) -> Result<bool> {
        let chooser = if push.key == 0 { xxh3_64(push.sender.as_bytes()) } else { push.key };
        let mut masters = self.app.masters.peers();
        let view = self.app.catalog.view();
        // By address, which a master keeps when it comes back after a failover.
        let rank = |peer: &Arc<dyn Peer>| Reverse(xxh3_64_with_seed(peer.name().as_bytes(), chooser));
        masters.sort_by_key(|peer| (push.key == 0 && view.is_draining(peer.master()), rank(peer)));
        masters.truncate(if push.key == 0 { usize::MAX } else { 1 });
        let push = Arc::new(push);
        let mut failure = no_master();
        for peer in masters {
            match peer.push(log.id, push.clone()) {
                Err(error @ logweir_peer::Error::Unavailable(_)) => failure = error.into(),
                outcome => return self.conclude(log, &*peer, outcome?),
            }
        }
        Err(failure)
    }

    fn conclude(&self, log: &Log, peer: &dyn Peer, pushed: Pushed) -> Result<bool> {
        match pushed {
            Pushed::KeyReused => Err(Error::unprocessable(
                "this Idempotency-Key has been used for another body, so nothing was stored; give each batch its own",
            )),
            Pushed::TooManyStreams => Err(Error::over_limit(format!(
                "log {} has reached its limit of streams for this hour; send values that often change as fields, not \
                 as labels",
                log.name
            ))),
            Pushed::Synced | Pushed::Repeated => {
                if self.wants_searchable {
                    // It is safe already. A failure here would only make the sender repeat it.
                    let _ = peer.settle(&[log.id], false, SEARCHABLE_TIMEOUT);
                }
                Ok(pushed == Pushed::Repeated)
            }
        }
    }
}
