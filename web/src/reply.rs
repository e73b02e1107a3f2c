//! Running a handler off the async runtime, and carrying its answer to the client.
//!
//! The status goes out with the first bytes, so an error before them is an ordinary refusal. After them, NDJSON
//! ends with an error line, and any other answer with a broken connection.

use std::io::{self, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::body::Body;
use axum::http::{HeaderValue, Response, StatusCode, header};
use bytes::Bytes;
use tokio::sync::{OwnedSemaphorePermit, mpsc};
use tokio_stream::StreamExt;
use tokio_stream::wrappers::ReceiverStream;

use crate::call::Call;
use crate::contract::Route;
use crate::error::{Error, Result};
use crate::routes::{Handler, tail};

const CHUNK_BYTES: usize = 64 << 10;
/// Chunks on their way to one client. A slow client holds its query back.
const CHUNKS_MAX: usize = 2;
/// Deep queries and regular expressions recurse.
const STACK_BYTES: usize = 8 << 20;

/// An answer as it is made. An empty chunk is its end; without one, it was cut short.
pub type Chunks = mpsc::Sender<Result<Bytes>>;

pub fn success(route: &Route, body: Body) -> Response<Body> {
    match route.media_type.as_str() {
        "text/plain" => respond(route.status, "text/plain; version=0.0.4; charset=utf-8", body),
        media_type => respond(route.status, media_type, body),
    }
}

pub fn refusal(error: &Error) -> Response<Body> {
    let mut response = respond(error.status, "application/json", format!("{}\n", error.to_json()).into());
    if error.status == StatusCode::UNAUTHORIZED {
        response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    }
    response
}

pub fn respond(status: StatusCode, media_type: &str, body: Body) -> Response<Body> {
    let response = Response::builder().status(status).header(header::CONTENT_TYPE, media_type).body(body);
    response.expect("a media type fits a header")
}

/// Not the runtime's pool: a master may share that, and the runtime would wait for it when it stops.
pub fn spawn(work: impl FnOnce() + Send + 'static) -> Result<()> {
    let thread = std::thread::Builder::new().name("request".into()).stack_size(STACK_BYTES).spawn(work);
    thread.map(drop).map_err(|error| Error::over_limit(format!("cannot start a thread: {error}; try again")))
}

struct CancelOnDrop(Arc<AtomicBool>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

pub async fn run(call: Call, handler: Handler, slot: OwnedSemaphorePermit) -> Result<Response<Body>> {
    let (call, (sender, mut chunks)) = (Arc::new(call), mpsc::channel(CHUNKS_MAX));
    // First this future holds it and then the body. The connection drops either when the client leaves.
    let cancel = CancelOnDrop(call.cancel.clone());
    let (worker, is_whole) = (call.clone(), matches!(handler, Handler::Json(_)));
    match handler {
        Handler::Tail => drop(tokio::spawn(tail::send(worker, sender, slot))),
        handler => spawn(move || {
            work(&worker, handler, sender);
            drop(slot);
        })?,
    }

    let first = chunks.recv().await.ok_or_else(Error::bug)??;
    let has_lines = call.route.media_type == "application/x-ndjson";
    let body = if is_whole {
        first.into()
    } else {
        let chunks = tokio_stream::once(Ok(first)).chain(ReceiverStream::new(chunks));
        let chunks = chunks.chain(tokio_stream::once(Err(Error::bug())));
        let mut failed = false;
        Body::from_stream(chunks.map_while(move |chunk| {
            let _held = &cancel;
            match chunk {
                _ if failed => None,
                Ok(bytes) => (!bytes.is_empty()).then_some(Ok(bytes)),
                Err(error) if has_lines => {
                    failed = true;
                    Some(Ok(format!("{}\n", error.to_json()).into()))
                }
                Err(error) => Some(Err(io::Error::other(error.message))),
            }
        }))
    };
    let mut response = success(call.route, body);
    response.headers_mut().extend(call.headers.lock().drain());
    // Keeps nginx from holding lines back.
    response.headers_mut().insert("x-accel-buffering", HeaderValue::from_static("no"));
    Ok(response)
}

fn work(call: &Call, handler: Handler, chunks: Chunks) {
    let mut sink = Sink { call, chunks, buffer: Vec::new(), started: false, in_line: false, revoked: None };
    let outcome = catch_unwind(AssertUnwindSafe(|| match handler {
        Handler::Json(handle) => handle(call).map(|json| format!("{json}\n").into()),
        Handler::Stream(handle) => {
            handle(call, &mut sink).and_then(|()| Ok(sink.flush()?)).map(|()| Bytes::new())
        }
        Handler::Fixed(_) | Handler::Tail => unreachable!("these need no thread"),
    }));
    let last = sink.revoked.take().map_or_else(|| outcome.unwrap_or_else(|_| Err(Error::bug())), Err);
    if let Err(error) = &last {
        if error.status.is_server_error() {
            tracing::warn!(route = call.route.id, %error, "a request failed");
        }
        // An error line must not land in the middle of another.
        if sink.in_line {
            let rest = sink
                .buffer
                .split_inclusive(|&byte| byte == b'\n')
                .next()
                .filter(|rest| rest.ends_with(b"\n"));
            let _ = sink.chunks.blocking_send(Ok(Bytes::copy_from_slice(rest.unwrap_or(b"\n"))));
        }
    }
    // If this fails, the client has left.
    let _ = sink.chunks.blocking_send(last);
}

/// Where a streaming handler writes. It fails once the client has left or has been revoked.
struct Sink<'a> {
    call: &'a Call,
    chunks: Chunks,
    buffer: Vec<u8>,
    started: bool,
    /// What was sent ends inside a line of NDJSON.
    in_line: bool,
    revoked: Option<Error>,
}

impl Write for Sink<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.buffer.len() >= CHUNK_BYTES {
            self.flush()?;
        }
        self.buffer.extend_from_slice(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        if self.buffer.is_empty() {
            return Ok(());
        }
        if std::mem::replace(&mut self.started, true) {
            self.call.who_now().map_err(|error| io::Error::other(self.revoked.insert(error).to_string()))?;
        }
        self.in_line = self.call.route.media_type == "application/x-ndjson" && !self.buffer.ends_with(b"\n");
        let chunk = std::mem::take(&mut self.buffer).into();
        self.chunks.blocking_send(Ok(chunk)).map_err(|_| io::ErrorKind::BrokenPipe.into())
    }
}
