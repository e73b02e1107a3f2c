//! Opening a connection that is known to lead to a Thrift1 gateway, or saying what it leads to instead.

use std::time::{Duration, Instant};

use hbase_thrift::hbase::TThriftServerType;
use thrift::ApplicationErrorKind;

use super::Wire;
use super::connection::Connection;
use super::failure::Failure;
use crate::Error;

/// The gateway answers a greeting by itself, without HBase, so this can be short.
const GREETING_TIME_MAX: Duration = Duration::from_secs(3);

/// The server's type, or `None` if it gave no answer in this wire format.
fn greet(connection: &mut Connection, deadline: Instant) -> Option<TThriftServerType> {
    match connection.exchange(deadline, |api| api.get_thrift_server_type()) {
        Ok(kind) => Some(kind),
        // Older gateways lack the call.
        Err(thrift::Error::Application(error)) if error.kind == ApplicationErrorKind::UnknownMethod => {
            Some(TThriftServerType::ONE)
        }
        Err(_) => None,
    }
}

/// Which other wire format the gateway answers in. A gateway meets a wrong one with silence or by hanging up.
fn find_wire(gateway: &str, tried: Wire, deadline: Instant) -> Option<Wire> {
    let answers = |wire| greet(&mut Connection::open(gateway, wire, deadline).ok()?, deadline).map(|_| wire);
    std::thread::scope(|scope| {
        let wires = (0..4).map(|bits| Wire { framed: bits & 1 != 0, compact: bits & 2 != 0 });
        let probes: Vec<_> =
            wires.filter(|wire| *wire != tried).map(|wire| scope.spawn(move || answers(wire))).collect();
        probes.into_iter().find_map(|probe| probe.join().expect("a probe does not panic"))
    })
}

pub fn open(gateway: &str, wire: Wire, deadline: Instant) -> Result<Connection, Failure> {
    let soon = || deadline.min(Instant::now() + GREETING_TIME_MAX);
    let incompatible = |text| Failure::Final(Error::Incompatible(text));
    let mut connection =
        Connection::open(gateway, wire, soon()).map_err(|error| Failure::unreachable(gateway, error))?;
    match greet(&mut connection, soon()) {
        Some(TThriftServerType::ONE) => Ok(connection),
        Some(_) => Err(incompatible(format!(
            "{gateway} is a Thrift2 gateway, and logweir speaks Thrift1; start one with `hbase thrift start` \
             (not `thrift2`) and give its port"
        ))),
        None => Err(match find_wire(gateway, wire, soon()).map(|found| found.options().join("&")) {
            Some(options) if options.is_empty() => incompatible(format!(
                "the gateway at {gateway} uses another transport or protocol; take framed and compact out of \
                 the address"
            )),
            Some(options) => incompatible(format!(
                "the gateway at {gateway} uses another transport or protocol; end the address with ?{options}"
            )),
            None => Failure::Gateway(format!(
                "{gateway} does not answer as a Thrift gateway; give the port of `hbase thrift` (usually 9090), \
                 without HTTP or Kerberos, and check that it is not overloaded"
            )),
        }),
    }
}
