//! One socket to a gateway, on which every exchange has a deadline and every reply a bound.
//!
//! The `thrift` crate allocates whatever a length in a reply asks for, so lengths are checked here first.

use std::cell::RefCell;
use std::io::{self, BufReader, ErrorKind, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::time::{Duration, Instant};

use hbase_thrift::hbase::{HbaseSyncClient, THbaseSyncClient};
use thrift::protocol::{
    TBinaryInputProtocol, TBinaryOutputProtocol, TCompactInputProtocol, TCompactOutputProtocol,
    TFieldIdentifier, TInputProtocol, TListIdentifier, TMapIdentifier, TMessageIdentifier, TSetIdentifier,
    TStructIdentifier,
};

use super::Wire;

pub const REPLY_BYTES_MAX: usize = 32 << 20;
/// No request asks for nearly so many rows.
const REPLY_ITEMS_MAX: i32 = 1 << 20;
const BUFFER_BYTES: usize = 64 << 10;
const FRAME_HEADER_BYTES: usize = 4;

pub type Api<'a> = &'a mut dyn THbaseSyncClient;

pub struct Connection {
    socket: BufReader<Socket>,
    wire: Wire,
    request: Vec<u8>,
    reply_bytes_left: usize,
    frame_bytes_left: usize,
    /// Why the socket failed. `thrift` keeps only part of this.
    pub failure: Option<ErrorKind>,
    pub last_request_bytes: usize,
}

struct Socket {
    stream: TcpStream,
    deadline: Instant,
}

fn time_left(deadline: Instant) -> io::Result<Duration> {
    let left = deadline.saturating_duration_since(Instant::now());
    if left.is_zero() { Err(ErrorKind::TimedOut.into()) } else { Ok(left) }
}

impl Read for Socket {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.stream.set_read_timeout(Some(time_left(self.deadline)?))?;
        self.stream.read(buffer)
    }
}

impl Write for Socket {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.stream.set_write_timeout(Some(time_left(self.deadline)?))?;
        self.stream.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Connection {
    pub fn open(gateway: &str, wire: Wire, deadline: Instant) -> io::Result<Connection> {
        let mut stream = Err(ErrorKind::AddrNotAvailable.into());
        for address in gateway.to_socket_addrs()? {
            stream = stream.or_else(|_| TcpStream::connect_timeout(&address, time_left(deadline)?));
        }
        let stream = stream?;
        stream.set_nodelay(true)?;
        Ok(Connection {
            socket: BufReader::with_capacity(BUFFER_BYTES, Socket { stream, deadline }),
            wire,
            request: Vec::new(),
            reply_bytes_left: 0,
            frame_bytes_left: 0,
            failure: None,
            last_request_bytes: 0,
        })
    }

    /// After an error other than an exception that the gateway declares, the connection must be dropped.
    pub fn exchange<T>(
        &mut self,
        deadline: Instant,
        call: impl FnOnce(Api) -> thrift::Result<T>,
    ) -> thrift::Result<T> {
        self.socket.get_mut().deadline = deadline;
        let compact = self.wire.compact;
        let cell = RefCell::new(self);
        let channel = Channel(&cell);
        if compact {
            let input = Bounded { inner: TCompactInputProtocol::new(channel), channel, compact };
            call(&mut HbaseSyncClient::new(input, TCompactOutputProtocol::new(channel)))
        } else {
            let input = Bounded { inner: TBinaryInputProtocol::new(channel, true), channel, compact };
            call(&mut HbaseSyncClient::new(input, TBinaryOutputProtocol::new(channel, true)))
        }
    }

    fn send(&mut self) -> io::Result<()> {
        // Taken, so that an idle connection keeps no large buffer.
        let mut request = std::mem::take(&mut self.request);
        if self.wire.framed {
            let length = (request.len() - FRAME_HEADER_BYTES) as u32;
            request[..FRAME_HEADER_BYTES].copy_from_slice(&length.to_be_bytes());
        }
        self.reply_bytes_left = REPLY_BYTES_MAX;
        self.last_request_bytes = request.len();
        self.socket.get_mut().write_all(&request)
    }

    fn check_room(&self, bytes: usize) -> io::Result<()> {
        if bytes > self.reply_bytes_left { Err(ErrorKind::FileTooLarge.into()) } else { Ok(()) }
    }

    fn receive(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.check_room(buffer.len())?;
        let mut wanted = buffer.len();
        if self.wire.framed {
            if self.frame_bytes_left == 0 {
                let mut header = [0; FRAME_HEADER_BYTES];
                self.socket.read_exact(&mut header)?;
                self.frame_bytes_left = u32::from_be_bytes(header) as usize;
            }
            wanted = wanted.min(self.frame_bytes_left);
        }
        let count = self.socket.read(&mut buffer[..wanted])?;
        self.reply_bytes_left -= count;
        self.frame_bytes_left = self.frame_bytes_left.saturating_sub(count);
        Ok(count)
    }
}

/// The connection, as both halves of the generated client hold it.
#[derive(Clone, Copy)]
struct Channel<'a, 'b>(&'a RefCell<&'b mut Connection>);

impl Channel<'_, '_> {
    fn with<T>(self, step: impl FnOnce(&mut Connection) -> io::Result<T>) -> io::Result<T> {
        let mut connection = self.0.borrow_mut();
        step(&mut connection).inspect_err(|error| {
            if error.kind() != ErrorKind::Interrupted {
                connection.failure = Some(error.kind());
            }
        })
    }
}

impl Read for Channel<'_, '_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.with(|connection| connection.receive(buffer))
    }
}

impl Write for Channel<'_, '_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut connection = self.0.borrow_mut();
        if connection.wire.framed && connection.request.is_empty() {
            connection.request.resize(FRAME_HEADER_BYTES, 0);
        }
        connection.request.extend_from_slice(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.with(Connection::send)
    }
}

/// A protocol that refuses a length before anything is allocated for it.
struct Bounded<'a, 'b, P> {
    inner: P,
    channel: Channel<'a, 'b>,
    compact: bool,
}

fn garbled() -> thrift::Error {
    thrift::new_protocol_error(thrift::ProtocolErrorKind::InvalidData, "the reply is not Thrift")
}

fn check_items(count: i32) -> thrift::Result<()> {
    if (0..=REPLY_ITEMS_MAX).contains(&count) { Ok(()) } else { Err(garbled()) }
}

impl<P: TInputProtocol> Bounded<'_, '_, P> {
    fn read_varint(&mut self) -> thrift::Result<u32> {
        let mut value = 0;
        for shift in (0..32).step_by(7) {
            let byte = self.inner.read_byte()?;
            value |= u32::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(value);
            }
        }
        Err(garbled())
    }
}

macro_rules! pass_on {
    ($($method:ident -> $value:ty),* $(,)?) => {
        $(fn $method(&mut self) -> thrift::Result<$value> { self.inner.$method() })*
    };
}

macro_rules! pass_on_counted {
    ($($method:ident -> $value:ty),*) => {
        $(fn $method(&mut self) -> thrift::Result<$value> {
            let header = self.inner.$method()?;
            check_items(header.size).map(|()| header)
        })*
    };
}

impl<P: TInputProtocol> TInputProtocol for Bounded<'_, '_, P> {
    fn read_message_begin(&mut self) -> thrift::Result<TMessageIdentifier> {
        let first = self.inner.read_byte()?;
        match (self.compact, first, self.inner.read_byte()?) {
            (true, 0x82, kind_and_version) => {
                let sequence = self.read_varint()? as i32;
                Ok(TMessageIdentifier::new(
                    self.read_string()?,
                    (kind_and_version >> 5).try_into()?,
                    sequence,
                ))
            }
            (false, 0x80, 1) => {
                let kind = (self.inner.read_i16()? as u8).try_into()?;
                Ok(TMessageIdentifier::new(self.read_string()?, kind, self.inner.read_i32()?))
            }
            _ => Err(garbled()),
        }
    }

    fn read_bytes(&mut self) -> thrift::Result<Vec<u8>> {
        let length = if self.compact { self.read_varint()? } else { self.inner.read_i32()? as u32 } as usize;
        self.channel.with(|connection| connection.check_room(length))?;
        let mut bytes = vec![0; length];
        self.channel.read_exact(&mut bytes)?;
        Ok(bytes)
    }

    fn read_string(&mut self) -> thrift::Result<String> {
        Ok(String::from_utf8_lossy(&self.read_bytes()?).into_owned())
    }

    pass_on_counted! {
        read_list_begin -> TListIdentifier, read_set_begin -> TSetIdentifier, read_map_begin -> TMapIdentifier
    }

    pass_on! {
        read_message_end -> (), read_struct_begin -> Option<TStructIdentifier>, read_struct_end -> (),
        read_field_begin -> TFieldIdentifier, read_field_end -> (), read_list_end -> (), read_set_end -> (),
        read_map_end -> (), read_bool -> bool, read_byte -> u8, read_i8 -> i8, read_i16 -> i16,
        read_i32 -> i32, read_i64 -> i64, read_double -> f64,
    }
}
