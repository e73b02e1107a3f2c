//! Accepting connections, and stopping.

use std::convert::Infallible;
use std::io;
use std::net::IpAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use logweir_catalog::Catalog;
use logweir_peer::Masters;
use logweir_store::Events;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;

use crate::app::App;
use crate::limits::{CONNECTIONS_MAX, HEAD_TIME_MAX, STALL_TIME_MAX};
use crate::{Config, archiver, router};

/// How long requests at work get to finish, once the server stops.
const GRACE: Duration = Duration::from_millis(700);
/// Accepting fails when descriptors run out, and would fail again at once.
const ACCEPT_PAUSE: Duration = Duration::from_millis(200);
const FULL: &[u8] =
    b"HTTP/1.1 429 Too Many Requests\r\ncontent-type: application/json\r\nconnection: close\r\n\r\n\
    {\"error\":\"the server has too many connections; try again shortly\"}";

/// Serves until `stop`, then ends open tails and returns within a second.
pub async fn serve(
    listener: TcpListener,
    mut config: Config,
    catalog: Arc<Catalog>,
    events: Arc<dyn Events>,
    masters: Arc<dyn Masters>,
    stop: impl Future<Output = ()> + Send + 'static,
) -> io::Result<()> {
    let acceptor = config.tls().map_err(io::Error::other)?.map(TlsAcceptor::from);
    if config.public_url.is_empty() {
        config.public_url = config.default_url(listener.local_addr()?);
    }
    if let Some(provider) = config.oidc.clone().filter(|_| config.api) {
        let callback = format!("{}{}", config.public_url, crate::access::oidc::flow::CALLBACK_PATH);
        tracing::info!("the sign-in provider must allow the redirect address {callback}");
        std::thread::spawn(move || provider.keep_checking());
    }
    let (announce_stop, stopping) = watch::channel(false);
    let app = Arc::new(App::new(config, catalog, events, masters, stopping));
    let archiver = archiver::start(&app)?;
    crate::watch::start(&app)?;
    let server = Server { router: router::new(app.clone()), stopping: app.stopping.clone() };
    let mut stop = pin!(stop);
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            () = &mut stop => break,
            Some(_) = connections.join_next() => {}
            accepted = listener.accept() => match accepted {
                Ok((socket, from)) if connections.len() < CONNECTIONS_MAX => {
                    connections.spawn(connect(server.clone(), acceptor.clone(), socket, from.ip().to_canonical()));
                }
                Ok((socket, _)) => drop(socket.into_std().and_then(|mut socket| io::Write::write(&mut socket, FULL))),
                Err(error) => {
                    tracing::warn!(%error, "cannot accept an HTTP connection");
                    sleep(ACCEPT_PAUSE).await;
                }
            },
        }
    }
    drop((listener, archiver));
    announce_stop.send_replace(true);
    // Dropping the rest cancels their queries.
    let _ = timeout(GRACE, async { while connections.join_next().await.is_some() {} }).await;
    Ok(())
}

/// What each connection needs.
#[derive(Clone)]
struct Server {
    router: Router,
    stopping: watch::Receiver<bool>,
}

async fn connect(server: Server, acceptor: Option<TlsAcceptor>, socket: TcpStream, from: IpAddr) {
    // Without these the connection still works.
    let _ = socket.set_nodelay(true);
    #[cfg(target_os = "linux")]
    let _ = rustix::net::sockopt::set_tcp_user_timeout(&socket, STALL_TIME_MAX.as_millis() as u32);
    let Some(acceptor) = acceptor else { return converse(server, socket, from).await };
    match timeout(HEAD_TIME_MAX, acceptor.accept(socket)).await.unwrap_or_else(|late| Err(late.into())) {
        Ok(socket) => converse(server, socket, from).await,
        Err(error) => tracing::debug!(%from, %error, "a TLS handshake failed"),
    }
}

async fn converse(server: Server, socket: impl AsyncRead + AsyncWrite + Unpin, from: IpAddr) {
    let Server { router, mut stopping } = server;
    let service = service_fn(move |request: hyper::Request<_>| {
        let answer = router::answer(router.clone(), from, request.map(Body::new));
        async { Ok::<_, Infallible>(answer.await) }
    });
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(HEAD_TIME_MAX)
        .serve_connection(TokioIo::new(socket), service);
    let mut connection = pin!(connection);
    tokio::select! {
        _ = &mut connection => return,
        _ = stopping.changed() => connection.as_mut().graceful_shutdown(),
    }
    // A broken connection concerns only its client.
    let _ = connection.await;
}
