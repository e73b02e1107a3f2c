//! A proxy before the real gateway that records calls, and can lose a reply or hold a request back.

use std::io::{BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;

use logweir_store::hbase::Address;
use parking_lot::Mutex;
use thrift::protocol::{TBinaryInputProtocol, TInputProtocol, TType};

#[derive(Clone, Copy, PartialEq)]
pub enum Fault {
    /// The gateway gets the request and answers; the client's connection breaks.
    LoseReply,
    /// The client's connection breaks; the gateway gets the request at [`Proxy::deliver_held`].
    Hold,
}

type Rule = Box<dyn FnMut(&Message) -> Option<Fault> + Send>;

#[derive(Clone)]
pub struct Message {
    pub method: String,
    pub bytes: Vec<u8>,
}

impl Message {
    pub fn mentions(&self, text: &str) -> bool {
        memchr::memmem::find(&self.bytes, text.as_bytes()).is_some()
    }

    fn read(from: &mut impl Read) -> Option<Message> {
        struct Copying<'a, R>(&'a mut R, &'a mut Vec<u8>);
        impl<R: Read> Read for Copying<'_, R> {
            fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
                self.0.read(buffer).inspect(|count| self.1.extend(&buffer[..*count]))
            }
        }
        let mut bytes = Vec::new();
        let mut protocol = TBinaryInputProtocol::new(Copying(from, &mut bytes), true);
        let method = protocol.read_message_begin().ok()?.name;
        skip(&mut protocol, TType::Struct).ok()?;
        Some(Message { method, bytes })
    }

    fn send(&self, gateway: &mut BufReader<TcpStream>) -> Option<Message> {
        gateway.get_mut().write_all(&self.bytes).ok()?;
        Message::read(gateway)
    }
}

/// The protocol's own `skip` takes every string for UTF-8.
fn skip(protocol: &mut dyn TInputProtocol, kind: TType) -> thrift::Result<()> {
    match kind {
        TType::String => protocol.read_bytes().map(drop),
        TType::Struct => loop {
            match protocol.read_field_begin()?.field_type {
                TType::Stop => return Ok(()),
                kind => skip(protocol, kind)?,
            }
        },
        TType::List => {
            let list = protocol.read_list_begin()?;
            (0..list.size).try_for_each(|_| skip(protocol, list.element_type))
        }
        TType::Map => {
            let map = protocol.read_map_begin()?;
            (0..map.size)
                .flat_map(|_| [map.key_type, map.value_type])
                .flatten()
                .try_for_each(|kind| skip(protocol, kind))
        }
        kind => protocol.skip(kind),
    }
}

#[derive(Default)]
struct State {
    rule: Option<Rule>,
    calls: Vec<Message>,
    held: Vec<Message>,
}

pub struct Proxy {
    pub address: Address,
    gateway: String,
    state: Arc<Mutex<State>>,
}

fn dial(gateway: &str) -> BufReader<TcpStream> {
    BufReader::new(TcpStream::connect(gateway).unwrap())
}

fn relay(client: TcpStream, gateway: &str, state: &Mutex<State>) -> Option<()> {
    let (mut client, mut gateway) = (BufReader::new(client), dial(gateway));
    loop {
        let request = Message::read(&mut client)?;
        let mut state = state.lock();
        let fault = state.rule.as_mut().and_then(|rule| rule(&request));
        if request.method != "getThriftServerType" {
            state.calls.push(request.clone());
        }
        if fault == Some(Fault::Hold) {
            state.held.push(request);
            return None;
        }
        drop(state);
        let reply = request.send(&mut gateway).filter(|_| fault.is_none())?;
        client.get_mut().write_all(&reply.bytes).ok()?;
    }
}

impl Proxy {
    pub fn before(address: Address) -> Proxy {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (gateway, state) = (address.gateways[0].clone(), Arc::<Mutex<State>>::default());
        let address = Address { gateways: vec![listener.local_addr().unwrap().to_string()], ..address };
        let proxy = Proxy { address, gateway: gateway.clone(), state: state.clone() };
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let (gateway, state) = (gateway.clone(), state.clone());
                std::thread::spawn(move || relay(client, &gateway, &state));
            }
        });
        proxy
    }

    pub fn set_rule(&self, rule: impl FnMut(&Message) -> Option<Fault> + Send + 'static) {
        self.state.lock().rule = Some(Box::new(rule));
    }

    /// Acts on the first of every two calls of `method`, so that one retry gets through.
    pub fn spoil_every_other(&self, method: &'static str, fault: Fault) {
        let mut spoil = false;
        self.set_rule(move |request| {
            spoil ^= request.method == method;
            (spoil && request.method == method).then_some(fault)
        });
    }

    /// The calls since this was last asked, without the greetings of new connections.
    pub fn take_calls(&self) -> Vec<Message> {
        std::mem::take(&mut self.state.lock().calls)
    }

    /// Has the gateway apply the held requests, the oldest last, and says how many there were.
    pub fn deliver_held(&self) -> usize {
        let (held, mut gateway) = (std::mem::take(&mut self.state.lock().held), dial(&self.gateway));
        for request in held.iter().rev() {
            assert!(!request.send(&mut gateway).unwrap().mentions("Exception"));
        }
        held.len()
    }
}
