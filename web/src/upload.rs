//! A request's body, for a thread that blocks or a task that waits.

use std::io::{self, Read};
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::http::{HeaderMap, header};
use bytes::{Buf, Bytes};
use tokio::runtime::Handle;
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_stream::StreamExt;

use crate::error::{Error, Result};
use crate::limits::BODY_TIME_MAX;

const PIECES_MAX: usize = 2;
/// Closing on a client that is still sending would keep it from reading why it was refused.
const DRAIN_TIME_MAX: Duration = Duration::from_secs(10);

/// An empty piece is the end. Without one, the body was cut short.
type Piece = io::Result<Bytes>;

pub struct Upload {
    /// Until the first read, so that a client that asked first is refused before it sends anything.
    unread: Option<(Body, mpsc::Sender<Piece>)>,
    asked_first: bool,
    runtime: Handle,
    pieces: mpsc::Receiver<Piece>,
    piece: Bytes,
    ended: bool,
}

impl Upload {
    pub fn new(body: Body, headers: &HeaderMap) -> Upload {
        let (sender, pieces) = mpsc::channel(PIECES_MAX);
        let ended = body.is_end_stream();
        Upload {
            unread: (!ended).then_some((body, sender)),
            asked_first: headers.contains_key(header::EXPECT),
            runtime: Handle::current(),
            pieces,
            piece: Bytes::new(),
            ended,
        }
    }

    /// For a request that is refused unread.
    pub fn discard(body: Body, headers: &HeaderMap) {
        drop(Upload::new(body, headers));
    }

    fn start(&mut self) {
        if let Some((body, sender)) = self.unread.take() {
            self.runtime.spawn(pump(body, sender));
        }
    }

    fn accept(&mut self, piece: Option<Piece>) -> io::Result<()> {
        self.piece = piece.ok_or(io::ErrorKind::UnexpectedEof)??;
        self.ended = self.piece.is_empty();
        Ok(())
    }

    /// `reserve` is asked for the memory of each piece.
    pub async fn whole(
        &mut self,
        bytes_max: usize,
        mut reserve: impl FnMut(usize) -> Result<()>,
    ) -> Result<Vec<u8>> {
        self.start();
        let gather = async {
            let mut bytes = Vec::new();
            while !self.ended {
                let piece = self.pieces.recv().await;
                self.accept(piece)?;
                if bytes.len() + self.piece.len() > bytes_max {
                    return Err(Error::too_large(format!(
                        "the body is over {bytes_max} bytes; send less at once"
                    )));
                }
                reserve(self.piece.len())?;
                bytes.extend_from_slice(&std::mem::take(&mut self.piece));
            }
            Ok(bytes)
        };
        timeout(BODY_TIME_MAX, gather).await.map_err(io::Error::from)?
    }
}

impl Read for Upload {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.start();
        if self.piece.is_empty() && !self.ended {
            let piece = self.pieces.blocking_recv();
            self.accept(piece)?;
        }
        let len = buffer.len().min(self.piece.len());
        self.piece.copy_to_slice(&mut buffer[..len]);
        Ok(len)
    }
}

impl Drop for Upload {
    fn drop(&mut self) {
        if !self.asked_first {
            self.start();
        }
    }
}

async fn pump(body: Body, pieces: mpsc::Sender<Piece>) {
    let mut body = body.into_data_stream().filter(|piece| !piece.as_ref().is_ok_and(Bytes::is_empty));
    loop {
        let piece = match timeout(BODY_TIME_MAX, body.next()).await {
            Ok(piece) => piece.unwrap_or(Ok(Bytes::new())).map_err(io::Error::other),
            Err(late) => Err(late.into()),
        };
        let is_last = !piece.as_ref().is_ok_and(|piece| !piece.is_empty());
        let is_wanted = pieces.send(piece).await.is_ok();
        if is_last {
            return;
        }
        if !is_wanted {
            let _ = timeout(DRAIN_TIME_MAX, body.all(|piece| piece.is_ok())).await;
            return;
        }
    }
}
