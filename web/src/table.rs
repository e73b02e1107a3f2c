//! Joins endpoints to their handlers. The compiler checks that each handler has its endpoint's types.

use std::io::Write;
use std::sync::Arc;

use logweir_api::{Control, Document, Empty, End, Endpoint, Operation, ReplyKind, RequestKind, WithWarnings};
use logweir_model::Protocol;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::mpsc;
use utoipa::{IntoParams, ToSchema};

use crate::access::COOKIE;
use crate::body::{BodyWriter, Chunk};
use crate::call::{Call, parameters};
use crate::error::{Error, Result};
use crate::lines::JsonLines;

pub type Lines<'a> = JsonLines<&'a mut dyn Write>;
type Blocking = dyn Fn(&Call, &mut BodyWriter<'_>) -> Result<()> + Send + Sync;
type StartTail = dyn Fn(Arc<Call>, mpsc::Sender<Chunk>) -> Result<()> + Send + Sync;

pub enum Handler {
    Fixed(fn() -> &'static str),
    /// It gets a thread.
    Blocking(Box<Blocking>),
    /// It may wait for days, so it starts a task and holds no thread. The engine limits their number.
    Tail(Box<StartTail>),
    /// It answers as that protocol does.
    Push(Protocol),
}

pub struct Route {
    pub operation: &'static Operation,
    parameter_names: Vec<String>,
    pub handler: Handler,
}

impl Route {
    pub fn check_parameter(&self, name: &str) -> Result<()> {
        match self.parameter_names.as_slice() {
            known if known.iter().any(|known| known == name) => Ok(()),
            [] => {
                Err(Error::invalid(format!("unknown parameter {name:?}; {} takes none", self.operation.path)))
            }
            known => Err(Error::invalid(format!("unknown parameter {name:?}; use {}", known.join(", ")))),
        }
    }
}

pub struct Table {
    pub routes: Vec<Route>,
    /// The OpenAPI document.
    pub document: String,
}

#[derive(Default)]
pub struct TableBuilder {
    routes: Vec<Route>,
    document: Document,
    tag: &'static str,
}

impl TableBuilder {
    /// Gives the routes that follow this tag in the document.
    pub fn section(&mut self, tag: &'static str) {
        self.tag = tag;
    }

    pub fn json<P, B, R>(
        &mut self,
        endpoint: &'static Endpoint<P, B, R>,
        handle: fn(&Call, P, B) -> Result<R>,
    ) where
        P: IntoParams + DeserializeOwned,
        B: ToSchema + DeserializeOwned,
        R: ToSchema + Serialize,
    {
        assert_eq!(endpoint.operation.reply, ReplyKind::Json);
        let handler = move |call: &Call, out: &mut BodyWriter<'_>| {
            let reply = handle(call, parameters(&call.uri)?, json_body(call)?)?;
            serde_json::to_writer(&mut *out, &WithWarnings { reply, warnings: call.take_warnings() })
                .map_err(std::io::Error::from)?;
            Ok(out.write_all(b"\n")?)
        };
        self.add(endpoint, Handler::Blocking(Box::new(handler)));
    }

    pub fn lines<P: IntoParams + DeserializeOwned, R: ToSchema>(
        &mut self,
        endpoint: &'static Endpoint<P, Empty, R>,
        handle: fn(&Call, P, &mut Lines<'_>) -> Result<End>,
    ) {
        assert_eq!(endpoint.operation.reply, ReplyKind::Lines);
        let handler = move |call: &Call, out: &mut BodyWriter<'_>| {
            let mut lines = Lines::new(out);
            let end = handle(call, parameters(&call.uri)?, &mut lines)?;
            Ok(lines.send(&Control::End(end))?)
        };
        self.add(endpoint, Handler::Blocking(Box::new(handler)));
    }

    pub fn bytes<P: IntoParams + DeserializeOwned>(
        &mut self,
        endpoint: &'static Endpoint<P, Empty, Empty>,
        handle: fn(&Call, P, &mut dyn Write) -> Result<()>,
    ) {
        assert!(matches!(endpoint.operation.reply, ReplyKind::Bytes(_) | ReplyKind::Text(_)));
        let handler = move |call: &Call, out: &mut BodyWriter<'_>| handle(call, parameters(&call.uri)?, out);
        self.add(endpoint, Handler::Blocking(Box::new(handler)));
    }

    pub fn tail<P: IntoParams + DeserializeOwned, R: ToSchema>(
        &mut self,
        endpoint: &'static Endpoint<P, Empty, R>,
        start: fn(Arc<Call>, P, mpsc::Sender<Chunk>),
    ) {
        let handler =
            move |call: Arc<Call>, chunks| parameters(&call.uri).map(|request| start(call, request, chunks));
        self.add(endpoint, Handler::Tail(Box::new(handler)));
    }

    pub fn fixed(&mut self, endpoint: &'static Endpoint<Empty, Empty, Empty>, text: fn() -> &'static str) {
        self.add(endpoint, Handler::Fixed(text));
    }

    pub fn push<R: ToSchema>(&mut self, endpoint: &'static Endpoint<Empty, Empty, R>, protocol: Protocol) {
        self.add(endpoint, Handler::Push(protocol));
    }

    fn add<P: IntoParams, B: ToSchema, R: ToSchema>(
        &mut self,
        endpoint: &'static Endpoint<P, B, R>,
        handler: Handler,
    ) {
        self.document.add(self.tag, endpoint);
        let parameter_names = P::into_params(|| None).into_iter().map(|parameter| parameter.name).collect();
        self.routes.push(Route { operation: &endpoint.operation, parameter_names, handler });
    }

    pub fn build(self) -> Table {
        Table { routes: self.routes, document: self.document.into_json(COOKIE) }
    }
}

fn json_body<T: DeserializeOwned>(call: &Call) -> Result<T> {
    let json = match call.operation.request {
        RequestKind::Json if !call.json.is_empty() => {
            call.json.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&call.json)
        }
        _ => b"{}",
    };
    serde_json::from_slice(json)
        .map_err(|error| Error::invalid(format!("bad JSON body: {error}; see /api/v1/openapi.json")))
}
