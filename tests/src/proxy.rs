//! A TCP relay that a test can cut, stall or make one-way.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use crate::free_address;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Link {
    #[default]
    Open,
    /// New connections are closed at once.
    Refusing,
    /// Bytes wait in both directions. Requests that waited are delivered even if their sender has gone.
    Stalled,
    /// Requests pass, and replies wait. A cut then loses them.
    Deaf,
}

#[derive(Default)]
struct Shared {
    link: Mutex<Link>,
    connections: Mutex<Vec<Arc<Connection>>>,
    /// Towards the server, and back.
    bytes: [AtomicU64; 2],
    held: AtomicU64,
    ended: AtomicBool,
}

struct Connection {
    /// The client's, and the server's.
    sockets: [TcpStream; 2],
    silenced: AtomicBool,
}

pub struct Proxy {
    pub address: String,
    shared: Arc<Shared>,
}

impl Proxy {
    pub fn to(server: &str) -> Proxy {
        let address = free_address();
        let shared = Arc::new(Shared::default());
        let server = server.to_owned();
        let listener = TcpListener::bind(&address).unwrap();
        let state = shared.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten().take_while(|_| !state.ended.load(SeqCst)) {
                if *state.link.lock().unwrap() != Link::Refusing
                    && let Ok(server) = TcpStream::connect(&server)
                {
                    let connection =
                        Arc::new(Connection { sockets: [client, server], silenced: false.into() });
                    state.connections.lock().unwrap().push(connection.clone());
                    for from in [0, 1] {
                        let state = state.clone();
                        let connection = connection.clone();
                        thread::spawn(move || state.relay(&connection, from));
                    }
                }
            }
        });
        Proxy { address, shared }
    }

    pub fn set(&self, link: Link) {
        *self.shared.link.lock().unwrap() = link;
    }

    /// Closes every connection.
    pub fn cut(&self) {
        for connection in self.shared.connections.lock().unwrap().drain(..) {
            connection.sockets.iter().for_each(|socket| drop(socket.shutdown(Shutdown::Both)));
        }
    }

    /// The present connections stay open and never carry another byte, as when a firewall forgets them.
    pub fn silence(&self) {
        let connections = self.shared.connections.lock().unwrap();
        connections.iter().for_each(|connection| connection.silenced.store(true, SeqCst));
    }

    /// Bytes delivered to the server.
    pub fn sent(&self) -> u64 {
        self.shared.bytes[0].load(SeqCst)
    }

    /// Bytes delivered to clients.
    pub fn received(&self) -> u64 {
        self.shared.bytes[1].load(SeqCst)
    }

    /// Bytes that are waiting in the relay now.
    pub fn held(&self) -> u64 {
        self.shared.held.load(SeqCst)
    }
}

impl Shared {
    fn relay(&self, connection: &Connection, from: usize) {
        let mut source = &connection.sockets[from];
        let mut sink = &connection.sockets[1 - from];
        let _ = sink.set_nodelay(true);
        let must_wait = || {
            let link = *self.link.lock().unwrap();
            connection.silenced.load(SeqCst) || link == Link::Stalled || (link == Link::Deaf && from == 1)
        };
        let mut buffer = vec![0; 64 << 10];
        loop {
            let length = source.read(&mut buffer).unwrap_or(0);
            self.held.fetch_add(length as u64, SeqCst);
            while must_wait() && !self.ended.load(SeqCst) {
                thread::sleep(Duration::from_millis(10));
            }
            self.held.fetch_sub(length as u64, SeqCst);
            if length == 0 || sink.write_all(&buffer[..length]).is_err() {
                let _ = sink.shutdown(Shutdown::Write);
                return;
            }
            self.bytes[from].fetch_add(length as u64, SeqCst);
        }
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.shared.ended.store(true, SeqCst);
        self.cut();
        // Wakes the listener, so that it sees the end.
        let _ = TcpStream::connect(&self.address);
    }
}
