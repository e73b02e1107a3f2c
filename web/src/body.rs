//! A reply's body on its way from a handler to the connection.

use std::io::{self, Write};

use bytes::Bytes;
use logweir_api::Frame;
use tokio::sync::mpsc;

use crate::call::Call;
use crate::error::{Error, Result};
use crate::lines::json_line;

const CHUNK_BYTES: usize = 64 << 10;

pub enum Chunk {
    More(Bytes),
    /// The body is whole with these bytes.
    Last(Bytes),
    Failed(Error),
}

/// It never splits what one write gave it. It fails once the client has left or has been revoked.
pub struct BodyWriter<'a> {
    call: &'a Call,
    chunks: mpsc::Sender<Chunk>,
    buffer: Vec<u8>,
    has_started: bool,
    revoked: Option<Error>,
}

impl<'a> BodyWriter<'a> {
    pub fn new(call: &'a Call, chunks: mpsc::Sender<Chunk>) -> BodyWriter<'a> {
        BodyWriter { call, chunks, buffer: Vec::new(), has_started: false, revoked: None }
    }

    /// Ends the body with the handler's outcome. After an error, what has not been sent yet is dropped.
    pub fn end(mut self, outcome: Result<()>) {
        let outcome = self.revoked.take().map_or(outcome, Err).and_then(|()| self.take_chunk());
        if let Some(error) = outcome.as_ref().err().filter(|error| error.status.is_server_error()) {
            tracing::warn!(route = self.call.operation.id, %error, "a request failed");
        }
        // If this fails, the client has left.
        let _ = self.chunks.blocking_send(outcome.map_or_else(Chunk::Failed, Chunk::Last));
    }

    fn take_chunk(&mut self) -> Result<Bytes> {
        if self.buffer.is_empty() {
            return Ok(Bytes::new());
        }
        if self.has_started && self.call.who.is_some() {
            self.call.who_now()?;
        }
        self.has_started = true;
        let bytes = std::mem::take(&mut self.buffer);
        Ok(match self.call.wants_frames {
            true => [json_line(&Frame::Bytes(bytes.len() as u64)), bytes].concat().into(),
            false => bytes.into(),
        })
    }
}

impl Write for BodyWriter<'_> {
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
        let chunk =
            self.take_chunk().map_err(|error| io::Error::other(self.revoked.insert(error).to_string()))?;
        self.chunks.blocking_send(Chunk::More(chunk)).map_err(|_| io::ErrorKind::BrokenPipe.into())
    }
}
