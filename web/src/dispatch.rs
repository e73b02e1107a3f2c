//! Running a handler off the async runtime, and carrying its answer to the client.
//!
//! The status goes out with the first bytes, so an error before them is an ordinary refusal. After them, lines of JSON
//! and frames end with an error line, and any other answer with a broken connection.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::body::Body;
use axum::http::{HeaderName, HeaderValue};
use axum::response::Response;
use bytes::Bytes;
use logweir_api::{Control, Empty, FRAMES_MEDIA_TYPE, Frame, ReplyKind};
use tokio::sync::mpsc;
use tokio_stream::StreamExt;
use tokio_stream::wrappers::ReceiverStream;

use crate::body::{BodyWriter, Chunk};
use crate::call::Call;
use crate::error::{Error, Result};
use crate::lines::json_line;
use crate::table::Handler;
use crate::{reply, threads};

/// Chunks on their way to one client. A slow client holds its query back.
const CHUNKS_MAX: usize = 2;
/// One poll's lines wait here while the client takes those of the poll before, as `Tail::poll` asks.
const TAIL_CHUNKS_MAX: usize = 1;

struct CancelOnDrop(Arc<AtomicBool>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

pub async fn run(call: Call, handler: &'static Handler) -> Result<Response> {
    let call = Arc::new(call);
    // First this future holds it and then the body. The connection drops either when the client leaves.
    let cancel = CancelOnDrop(call.cancel.clone());
    let mut chunks = match handler {
        Handler::Fixed(text) => return Ok(reply::success(call.operation, text().into())),
        Handler::Push(_) => unreachable!("the router gives pushes to `push`"),
        Handler::Blocking(handle) => start_thread(call.clone(), &**handle).await?,
        Handler::Tail(start) => {
            let (sender, chunks) = mpsc::channel(TAIL_CHUNKS_MAX);
            start(call.clone(), sender)?;
            chunks
        }
    };
    let first = chunks.recv().await.ok_or_else(Error::bug)?;
    if let warnings @ [_, ..] = &call.take_warnings()[..] {
        call.set_header(HeaderName::from_static("x-logweir-warning"), &warnings.join("; "));
    }
    let body = match first {
        Chunk::Failed(error) => return Err(error),
        Chunk::Last(whole) if call.operation.reply == ReplyKind::Json => whole.into(),
        first => stream(call.clone(), first, chunks, cancel),
    };
    let mut response = match call.wants_frames {
        true => reply::respond(call.operation.status, FRAMES_MEDIA_TYPE, body),
        false => reply::success(call.operation, body),
    };
    response.headers_mut().extend(call.headers.lock().drain());
    // Keeps nginx from holding lines back.
    response.headers_mut().insert("x-accel-buffering", HeaderValue::from_static("no"));
    Ok(response)
}

async fn start_thread(
    call: Arc<Call>,
    handle: &'static (dyn Fn(&Call, &mut BodyWriter<'_>) -> Result<()> + Send + Sync),
) -> Result<mpsc::Receiver<Chunk>> {
    let slot = match call.who {
        Some(_) => call.app.calls.take()?,
        None => call.app.anonymous_calls.clone().acquire_owned().await.map_err(|_| Error::bug())?,
    };
    let (sender, chunks) = mpsc::channel(CHUNKS_MAX);
    threads::spawn(move || {
        let mut body = BodyWriter::new(&call, sender);
        let outcome = catch_unwind(AssertUnwindSafe(|| handle(&call, &mut body)));
        body.end(outcome.unwrap_or_else(|_| Err(Error::bug())));
        drop(slot);
    })?;
    Ok(chunks)
}

fn stream(call: Arc<Call>, first: Chunk, rest: mpsc::Receiver<Chunk>, cancel: CancelOnDrop) -> Body {
    let chunks = tokio_stream::once(first).chain(ReceiverStream::new(rest));
    // For a handler that goes away without a last chunk.
    let chunks = chunks.chain(tokio_stream::once(Chunk::Failed(Error::bug())));
    let mut has_ended = false;
    Body::from_stream(chunks.map_while(move |chunk| {
        let _held = &cancel;
        let last = match chunk {
            _ if has_ended => return None,
            Chunk::More(bytes) => return Some(Ok(bytes)),
            Chunk::Last(bytes) => ending(&call, None).map(|ending| [&bytes[..], &ending].concat()),
            Chunk::Failed(error) => ending(&call, Some(error)),
        };
        has_ended = true;
        Some(last.map(Bytes::from))
    }))
}

/// The lines that end a stream. An error breaks the connection.
fn ending(call: &Call, failure: Option<Error>) -> io::Result<Vec<u8>> {
    let late_warnings = call.take_warnings();
    if call.wants_frames {
        let last = failure.map_or(Frame::End(Empty {}), |error| Frame::Error(error.message));
        let frames = late_warnings.into_iter().map(Frame::Warning).chain([last]);
        return Ok(frames.flat_map(|frame| json_line(&frame)).collect());
    }
    match failure {
        Some(error) if call.operation.reply == ReplyKind::Lines => {
            Ok(json_line(&Control::Error(error.message)))
        }
        Some(error) => Err(io::Error::other(error.message)),
        // Raw bytes have no room for a warning, and must not pass for whole without it.
        None if !late_warnings.is_empty() && !call.has_warned_of_damage.load(Ordering::Relaxed) => {
            Err(io::Error::other(late_warnings.join("; ")))
        }
        None => Ok(Vec::new()),
    }
}
