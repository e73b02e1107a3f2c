//! Accepting TLS connections for gRPC.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use logweir_proto::collector_server::CollectorServer;
use logweir_proto::{AGENT_MESSAGE_BYTES_MAX, KEEP_ALIVE};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;
use tokio_stream::wrappers::ReceiverStream;
use tonic::codec::CompressionEncoding;
use tonic::service::Routes;
use tonic::transport::server::{Connected, Server};

use crate::Master;
use crate::service::Service;

/// Agents and web servers together. One more is closed at once.
const CONNECTIONS_MAX: usize = 20_000;
const CALLS_PER_CONNECTION_MAX: u32 = 256;
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// HTTP/2's own windows are wide, since tasks and acks carry the one that counts.
const WINDOW_BYTES: u32 = 4 << 20;

/// Serves agents, and `routes` beside them, until it is dropped.
pub async fn serve(
    master: Arc<Master>,
    listener: TcpListener,
    routes: Routes,
) -> Result<(), tonic::transport::Error> {
    let (accepted, incoming) = mpsc::channel(64);
    tokio::spawn(accept(listener, TlsAcceptor::from(master.config.certificates.tls.clone()), accepted));
    let collector = CollectorServer::new(Service(master))
        .max_decoding_message_size(AGENT_MESSAGE_BYTES_MAX)
        .accept_compressed(CompressionEncoding::Gzip);
    Server::builder()
        .initial_stream_window_size(WINDOW_BYTES)
        .initial_connection_window_size(WINDOW_BYTES)
        .max_frame_size(256 << 10)
        .max_concurrent_streams(CALLS_PER_CONNECTION_MAX)
        .http2_keepalive_interval(Some(KEEP_ALIVE))
        .http2_keepalive_timeout(Some(KEEP_ALIVE))
        .add_routes(routes.add_service(collector))
        .serve_with_incoming(ReceiverStream::new(incoming))
        .await
}

async fn accept(listener: TcpListener, tls: TlsAcceptor, accepted: mpsc::Sender<io::Result<Connection>>) {
    let places = Arc::new(Semaphore::new(CONNECTIONS_MAX));
    while !accepted.is_closed() {
        let socket = match listener.accept().await {
            Ok((socket, _)) => socket,
            Err(error) => {
                tracing::warn!(%error, "cannot accept an agent; check the limit on open files");
                tokio::time::sleep(Duration::from_secs(1)).await;
                continue;
            }
        };
        let Ok(place) = places.clone().try_acquire_owned() else {
            tracing::warn!("refusing a connection: a master takes {CONNECTIONS_MAX}; add a master");
            continue;
        };
        let tls = tls.clone();
        let accepted = accepted.clone();
        tokio::spawn(async move {
            if socket.set_nodelay(true).is_ok()
                && let Ok(Ok(stream)) = tokio::time::timeout(HANDSHAKE_TIMEOUT, tls.accept(socket)).await
            {
                let _ = accepted.send(Ok(Connection { stream, _place: place })).await;
            }
        });
    }
}

struct Connection {
    stream: TlsStream<TcpStream>,
    _place: OwnedSemaphorePermit,
}

impl Connected for Connection {
    type ConnectInfo = ();

    fn connect_info(&self) {}
}

impl AsyncRead for Connection {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(context, buffer)
    }
}

impl AsyncWrite for Connection {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
