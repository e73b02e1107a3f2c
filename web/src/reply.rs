//! Running a handler off the async runtime, and carrying its answer to the client.
//!
//! The status goes out with the first bytes, so an error before them is an ordinary refusal. After them, NDJSON
//! and frames end with an error line, and any other answer with a broken connection.

use std::io::{self, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::body::Body;
use axum::http::{HeaderName, HeaderValue, Response, StatusCode, header};
use bytes::Bytes;
use logweir_model::FRAMES_MEDIA_TYPE;
use serde_json::{Value, json};
use tokio::sync::{OwnedSemaphorePermit, mpsc};
use tokio_stream::StreamExt;
use tokio_stream::wrappers::ReceiverStream;

use crate::call::Call;
use crate::contract::Route;
use crate::error::{Error, Result};
use crate::routes::{Handler, tail};
use crate::sink::Sink;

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

pub async fn run(call: Call, handler: Handler, slot: Option<OwnedSemaphorePermit>) -> Result<Response<Body>> {
    let chunks_max = if matches!(handler, Handler::Tail) { tail::CHUNKS_MAX } else { CHUNKS_MAX };
    let (call, (sender, mut chunks)) = (Arc::new(call), mpsc::channel(chunks_max));
    // First this future holds it and then the body. The connection drops either when the client leaves.
    let cancel = CancelOnDrop(call.cancel.clone());
    let (worker, is_whole) = (call.clone(), matches!(handler, Handler::Json(_)));
    match handler {
        Handler::Tail => drop(tokio::spawn(tail::send(worker, sender))),
        handler => spawn(move || {
            work(&worker, handler, sender);
            drop(slot);
        })?,
    }

    let first = chunks.recv().await.ok_or_else(Error::bug)??;
    let body = if is_whole { first.into() } else { stream(call.clone(), first, chunks, cancel) };
    let mut response = match call.wants_frames {
        true => respond(call.route.status, FRAMES_MEDIA_TYPE, body),
        false => success(call.route, body),
    };
    if let warnings @ [_, ..] = &call.take_warnings()[..] {
        call.set_header(HeaderName::from_static("x-logweir-warning"), &warnings.join("; "));
    }
    response.headers_mut().extend(call.headers.lock().drain());
    // Keeps nginx from holding lines back.
    response.headers_mut().insert("x-accel-buffering", HeaderValue::from_static("no"));
    Ok(response)
}

fn stream(call: Arc<Call>, first: Bytes, rest: mpsc::Receiver<Result<Bytes>>, cancel: CancelOnDrop) -> Body {
    let chunks = tokio_stream::once(Ok(first)).chain(ReceiverStream::new(rest));
    let chunks = chunks.chain(tokio_stream::once(Err(Error::bug())));
    let mut has_ended = false;
    Body::from_stream(chunks.map_while(move |chunk| {
        let _held = &cancel;
        let last = match chunk {
            _ if has_ended => return None,
            Ok(bytes) if !bytes.is_empty() => return Some(Ok(bytes)),
            last => ending(&call, last.err()),
        };
        has_ended = true;
        let text =
            |lines: Vec<Value>| lines.iter().map(|line| format!("{line}\n")).collect::<String>().into();
        Some(last.map(text))
    }))
}

/// The lines that end a stream. An error breaks the connection.
fn ending(call: &Call, failure: Option<Error>) -> io::Result<Vec<Value>> {
    let late = call.take_warnings();
    if call.wants_frames {
        let last = failure.map_or(json!({ "end": {} }), |error| error.to_json());
        return Ok(late.iter().map(|warning| json!({ "warning": warning })).chain([last]).collect());
    }
    match failure {
        Some(error) if call.route.has_lines() => Ok(vec![error.to_json()]),
        Some(error) => Err(io::Error::other(error.message)),
        // Raw bytes have no room for a warning, and must not pass for whole without it.
        None if !late.is_empty() && !call.is_forewarned.load(Ordering::Relaxed) => {
            Err(io::Error::other(late.join("; ")))
        }
        None => Ok(Vec::new()),
    }
}

fn work(call: &Call, handler: Handler, chunks: Chunks) {
    let mut sink = Sink::new(call, chunks);
    let outcome = catch_unwind(AssertUnwindSafe(|| match handler {
        Handler::Json(handle) => handle(call).map(|json| format!("{}\n", with_warnings(call, json)).into()),
        Handler::Stream(handle) => {
            handle(call, &mut sink).and_then(|()| Ok(sink.flush()?)).map(|()| Bytes::new())
        }
        Handler::Fixed(_) | Handler::Tail => unreachable!("these need no thread"),
    }));
    sink.end(outcome.unwrap_or_else(|_| Err(Error::bug())));
}

fn with_warnings(call: &Call, mut answer: Value) -> Value {
    if let warnings @ [_, ..] = &call.take_warnings()[..] {
        answer["warnings"] = warnings.into();
    }
    answer
}
