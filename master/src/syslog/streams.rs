//! Syslog over TCP and TLS.

use std::convert::Infallible;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use logweir_intake::syslog::{Framer, Peer, Sorter};
use parking_lot::Mutex;
use rustls::ServerConfig;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;

use super::Queue;

/// Of one listener. One more is closed at once.
const CONNECTIONS_MAX: usize = 4096;
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// A message without its end is kept as it is after this much quiet, as a file's last line is.
const UNFINISHED_TIMEOUT: Duration = Duration::from_secs(15);
/// A connection's buffer starts small, and doubles whenever a read fills it.
const BUFFER_BYTES: std::ops::RangeInclusive<usize> = 2 << 10..=64 << 10;
/// How the first record of TLS starts.
const TLS_START: [u8; 2] = [0x16, 0x03];

pub async fn accept(
    socket: std::net::TcpListener,
    tls: Option<Arc<ServerConfig>>,
    queue: &Arc<Queue>,
) -> io::Result<Infallible> {
    let listener = TcpListener::from_std(socket)?;
    let places = Arc::new(Semaphore::new(CONNECTIONS_MAX));
    let sorter = Arc::new(Mutex::new(Sorter::default()));
    loop {
        let (socket, from) = match listener.accept().await {
            Ok(accepted) => accepted,
            Err(error) => {
                tracing::warn!(%error, "cannot accept a syslog connection; check the limit on open files");
                sleep(Duration::from_secs(1)).await;
                continue;
            }
        };
        let Ok(place) = places.clone().try_acquire_owned() else {
            tracing::warn!(%from, "refusing a syslog connection: a listener takes {CONNECTIONS_MAX}; add another");
            continue;
        };
        // Without it, a sender that loses power keeps its place.
        let _ = rustix::net::sockopt::set_socket_keepalive(&socket, true);
        let (tls, queue, sorter) = (tls.clone().map(TlsAcceptor::from), queue.clone(), sorter.clone());
        tokio::spawn(async move {
            let peer = Peer::new(from.ip());
            let converse = async {
                match tls {
                    None => read(socket, peer, &sorter, &queue).await,
                    Some(tls) => {
                        let mut start = [TLS_START[0]];
                        timeout(HANDSHAKE_TIMEOUT, socket.peek(&mut start)).await??;
                        if start[0] != TLS_START[0] {
                            return Err(io::Error::other("the sender speaks no TLS; listen with tcp://"));
                        }
                        read(timeout(HANDSHAKE_TIMEOUT, tls.accept(socket)).await??, peer, &sorter, &queue)
                            .await
                    }
                }
            };
            // Many senders close without a word, and so do health checks.
            if let Some(error) =
                converse.await.err().filter(|error| error.kind() != io::ErrorKind::UnexpectedEof)
            {
                tracing::warn!(listener = %queue.address, %from, %error, "a syslog connection failed");
            }
            drop(place);
        });
    }
}

async fn read(
    mut socket: impl AsyncRead + Unpin,
    mut peer: Peer,
    sorter: &Mutex<Sorter>,
    queue: &Queue,
) -> io::Result<()> {
    let mut buffer = vec![0; *BUFFER_BYTES.start()];
    let mut framer = Framer::default();
    let mut sending = None;
    loop {
        let patience = if framer.has_unfinished() { UNFINISHED_TIMEOUT } else { Duration::MAX };
        let outcome = timeout(patience, socket.read(&mut buffer)).await;
        let bytes = if let Ok(Ok(len)) = outcome { &buffer[..len] } else { &[] };
        if sending.is_none() && bytes.starts_with(&TLS_START) {
            return Err(io::Error::other("the sender speaks TLS; listen with tls://"));
        }
        if !bytes.is_empty() || framer.has_unfinished() {
            sending.get_or_insert_with(|| queue.begin_sending());
            queue.room().await;
            let mut sorter = sorter.lock();
            queue.add(|batch| {
                let add = |message: &[u8], is_continued| sorter.add(message, &mut peer, is_continued, batch);
                if bytes.is_empty() { framer.flush(add) } else { framer.push(bytes, add) }
            });
        }
        match outcome {
            Ok(Ok(0)) => return Ok(()),
            Ok(Ok(len)) if len == buffer.len() => buffer.resize((2 * len).min(*BUFFER_BYTES.end()), 0),
            Ok(Err(error)) => return Err(error),
            Ok(Ok(_)) | Err(_) => {}
        }
    }
}
