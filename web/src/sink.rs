//! Where a streaming handler writes. It fails once the client has left or has been revoked.

use std::io::{self, Write};

use bytes::Bytes;

use crate::call::Call;
use crate::error::{Error, Result};
use crate::reply::Chunks;

const CHUNK_BYTES: usize = 64 << 10;

pub struct Sink<'a> {
    call: &'a Call,
    chunks: Chunks,
    buffer: Vec<u8>,
    started: bool,
    /// What was sent ends inside a line of NDJSON.
    in_line: bool,
    revoked: Option<Error>,
}

impl<'a> Sink<'a> {
    pub fn new(call: &'a Call, chunks: Chunks) -> Sink<'a> {
        Sink { call, chunks, buffer: Vec::new(), started: false, in_line: false, revoked: None }
    }

    /// Sends the handler's outcome as the last chunk. If that fails, the client has left.
    pub fn end(self, outcome: Result<Bytes>) {
        let last = self.revoked.map_or(outcome, Err);
        if let Err(error) = &last {
            if error.status.is_server_error() {
                tracing::warn!(route = self.call.route.id, %error, "a request failed");
            }
            // An error line must not land in the middle of another.
            if self.in_line {
                let rest = self.buffer.split_inclusive(|&byte| byte == b'\n').next();
                let rest = rest.filter(|rest| rest.ends_with(b"\n")).unwrap_or(b"\n");
                let _ = self.chunks.blocking_send(Ok(Bytes::copy_from_slice(rest)));
            }
        }
        let _ = self.chunks.blocking_send(last);
    }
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
        self.in_line = self.call.route.has_lines() && !self.buffer.ends_with(b"\n");
        let mut chunk = std::mem::take(&mut self.buffer);
        if self.call.wants_frames {
            chunk = [format!("{{\"bytes\":{}}}\n", chunk.len()).as_bytes(), &chunk].concat();
        }
        self.chunks.blocking_send(Ok(chunk.into())).map_err(|_| io::ErrorKind::BrokenPipe.into())
    }
}
