//! Syslog over UDP: a message in each datagram.

use std::convert::Infallible;
use std::io;
use std::time::{Duration, Instant};

use logweir_intake::syslog::{Peer, Sorter};
use tokio::net::UdpSocket;
use tokio::time::timeout;

use super::Queue;

/// The kernel gives no more than `net.core.rmem_max`.
const SOCKET_BUFFER_BYTES: usize = 8 << 20;
const DATAGRAM_BYTES_MAX: usize = 64 << 10;
/// How many are read before the writer may have the queue.
const BURST_MAX: usize = 256;
/// While datagrams come, drops are looked for this often, and once more after the last.
const DROPS_PERIOD: Duration = Duration::from_secs(1);

pub fn bind(address: &str) -> io::Result<std::net::UdpSocket> {
    let socket = std::net::UdpSocket::bind(address)?;
    rustix::net::sockopt::set_socket_recv_buffer_size(&socket, SOCKET_BUFFER_BYTES)?;
    socket.set_nonblocking(true)?;
    Ok(socket)
}

pub async fn read(socket: std::net::UdpSocket, queue: &Queue) -> io::Result<Infallible> {
    let socket = UdpSocket::from_std(socket)?;
    let mut sorter = Sorter::default();
    let mut buffer = vec![0; DATAGRAM_BYTES_MAX];
    let mut dropped = 0;
    socket.readable().await?;
    let _sending = queue.begin_sending();
    loop {
        socket.readable().await?;
        let look = Instant::now() + DROPS_PERIOD;
        while let Some(left) = look.checked_duration_since(Instant::now())
            && timeout(left, socket.readable()).await.is_ok()
        {
            queue.room().await;
            queue.add(|batch| {
                for _ in 0..BURST_MAX {
                    let Ok((len, from)) = socket.try_recv_from(&mut buffer) else { break };
                    sorter.add(&buffer[..len], &mut Peer::new(from.ip()), false, batch);
                }
            });
        }
        match dropped_by(&socket) {
            Ok(count) if count != dropped => {
                queue.add_dropped(count.wrapping_sub(dropped).into());
                dropped = count;
            }
            Ok(_) => {}
            Err(error) => tracing::warn!(%error, "cannot tell whether syslog datagrams were dropped"),
        }
    }
}

/// The kernel's count for the socket, which is the last column of its line.
fn dropped_by(socket: &UdpSocket) -> io::Result<u32> {
    const INODE_COLUMN: usize = 9;
    let inode = rustix::fs::fstat(socket)?.st_ino.to_string();
    let table = if socket.local_addr()?.is_ipv4() { "/proc/self/net/udp" } else { "/proc/self/net/udp6" };
    let table = std::fs::read_to_string(table)?;
    let line = table.lines().find(|line| line.split_whitespace().nth(INODE_COLUMN) == Some(&inode));
    let count = line.and_then(|line| line.split_whitespace().next_back()?.parse().ok());
    count.ok_or_else(|| io::Error::other("the kernel does not list the socket"))
}
