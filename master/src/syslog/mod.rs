//! Listening for syslog.
//!
//! Each listener has two threads. One reads its sockets and fills a [`Queue`]. The other writes what is in the queue to the
//! log's lane, again and again until it is synced. While the queue is full nothing is read, so TCP's senders wait and the
//! kernel drops UDP's datagrams. It counts those, and the count becomes a gap notice.

mod datagrams;
mod queue;
mod streams;
mod writer;

use std::fmt;
use std::io;
use std::net::{TcpListener, UdpSocket};
use std::str::FromStr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use logweir_model::{Invalid, LogId, LogName};
pub(crate) use queue::Queue;
use rustls::ServerConfig;

use crate::{Error, Master, Result};

/// How long a server that stops gives its listeners to write what they have read.
const STOP_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transport {
    Udp,
    Tcp,
    Tls,
}

/// `udp://0.0.0.0:514/net/switches`
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    pub transport: Transport,
    host_and_port: String,
    pub log: LogName,
}

impl FromStr for Address {
    type Err = Invalid;

    fn from_str(text: &str) -> std::result::Result<Address, Invalid> {
        let bad = |fault: &str| {
            Invalid(format!("bad --syslog {text:?}: {fault}; write one such as udp://0.0.0.0:514/net/syslog"))
        };
        let (scheme, rest) = text.split_once("://").unwrap_or_default();
        let transport = match scheme.to_ascii_lowercase().as_str() {
            "udp" => Transport::Udp,
            "tcp" => Transport::Tcp,
            "tls" => Transport::Tls,
            _ => return Err(bad("it must start with udp://, tcp:// or tls://")),
        };
        let (host_and_port, log) = rest.split_once('/').ok_or_else(|| bad("it names no log"))?;
        if !host_and_port
            .rsplit_once(':')
            .is_some_and(|(host, port)| !host.is_empty() && port.parse::<u16>().is_ok())
        {
            return Err(bad("it needs a host and a port"));
        }
        Ok(Address { transport, host_and_port: host_and_port.into(), log: log.parse()? })
    }
}

/// Without its log.
impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}://{}", format!("{:?}", self.transport).to_lowercase(), self.host_and_port)
    }
}

enum Socket {
    Datagrams(UdpSocket),
    Streams(TcpListener),
}

/// It has its port, and reads nothing yet.
pub struct Listener {
    pub address: Address,
    socket: Socket,
}

impl Listener {
    pub fn bind(address: &Address) -> io::Result<Listener> {
        let (socket, local) = match address.transport {
            Transport::Udp => {
                let socket = datagrams::bind(&address.host_and_port)?;
                let local = socket.local_addr()?;
                (Socket::Datagrams(socket), local)
            }
            Transport::Tcp | Transport::Tls => {
                let socket = TcpListener::bind(&address.host_and_port)?;
                rustix::net::listen(&socket, 4096)?;
                socket.set_nonblocking(true)?;
                let local = socket.local_addr()?;
                (Socket::Streams(socket), local)
            }
        };
        Ok(Listener { address: Address { host_and_port: local.to_string(), ..address.clone() }, socket })
    }
}

impl Master {
    /// `zone` is that of times that are written without one. Without `tls`, TLS has the master's own certificate.
    pub fn listen(
        self: &Arc<Master>,
        listener: Listener,
        zone: &str,
        tls: Option<Arc<ServerConfig>>,
    ) -> io::Result<()> {
        let tls = (listener.address.transport == Transport::Tls)
            .then(|| tls.unwrap_or_else(|| self.config.certificates.tls.clone()));
        let queue = Arc::new(Queue::new(listener.address, zone));
        self.listeners.write().push(queue.clone());
        let (master, written) = (self.clone(), queue.clone());
        std::thread::Builder::new()
            .name("syslog writer".into())
            .spawn(move || writer::run(&master, &written))?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let read = async move {
            let outcome = match listener.socket {
                Socket::Datagrams(socket) => datagrams::read(socket, &queue).await,
                Socket::Streams(socket) => streams::accept(socket, tls, &queue).await,
            };
            let Err(error) = outcome;
            tracing::error!(listener = %queue.address, %error, "syslog is not being received");
        };
        std::thread::Builder::new().name("syslog".into()).spawn(move || runtime.block_on(read)).map(drop)
    }

    pub(crate) fn listeners_of(&self, log: &LogName) -> Vec<String> {
        let listeners = self.listeners.read();
        listeners
            .iter()
            .filter(|queue| queue.address.log == *log)
            .map(|queue| queue.address.to_string())
            .collect()
    }

    /// Returns once all that has been read for `logs` is synced.
    pub(crate) fn settle_syslog(&self, logs: &[LogId], deadline: Instant) -> Result<()> {
        let view = self.catalog.view();
        for queue in self.listeners.read().clone() {
            let log = view.logs.get(&queue.address.log.to_string());
            if log.is_some_and(|log| logs.contains(&log.id) && !log.settings.paused)
                && !queue.await_written(deadline)
            {
                return Err(Error::Unavailable(format!(
                    "the syslog of {} was not stored in time",
                    queue.address.log
                )));
            }
        }
        Ok(())
    }

    pub(crate) fn stop_syslog(&self) {
        let deadline = Instant::now() + STOP_TIMEOUT;
        for queue in self.listeners.read().clone() {
            // What is left gets its gap notice at the next start.
            queue.await_written(deadline);
        }
    }
}
