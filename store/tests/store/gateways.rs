//! Gateways of every kind, and things that are no gateway.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::time::Duration;

use logweir_model::Layout;
use logweir_store::hbase::{self, Address, Wire};

use crate::fixture::{Sample, assert_fails, plain_lines};
use crate::local::Local;

/// A server that meets the requests of each connection with these replies, and is silent after them.
fn impostor(replies: Vec<Vec<u8>>) -> Address {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("hbase://{}?timeout=1s", listener.local_addr().unwrap()).parse().unwrap();
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let mut replies = replies.clone().into_iter();
            std::thread::spawn(move || {
                while client.read(&mut [0; 4096]).is_ok_and(|count| count > 0) {
                    client.write_all(&replies.next().unwrap_or_default()).ok();
                }
            });
        }
    });
    address
}

fn reply(method: &str, body: &[u8]) -> Vec<u8> {
    [&[0x80, 1, 0, 2, 0, 0, 0, method.len() as u8], method.as_bytes(), &[0, 0, 0, 1], body].concat()
}

#[test]
fn what_is_no_gateway_gets_an_error_and_no_hang_or_crash() {
    // The port stays ours, and refuses, for as long as this connection has it.
    let socket = std::net::TcpStream::connect(&impostor(vec![]).gateways[0]).unwrap();
    let closed: Address = format!("hbase://{}", socket.local_addr().unwrap()).parse().unwrap();
    assert_fails(hbase::connect(&closed), "Unavailable", "hbase thrift start");
    assert_fails(hbase::open_lazily(&closed).catalog.get("key"), "Unavailable", "connection refused");

    let check = |replies, kind, cure| assert_fails(hbase::connect(&impostor(replies)), kind, cure);
    check(vec![], "Unavailable", "does not answer as a Thrift gateway");
    check(
        vec![b"HTTP/1.1 400 Bad Request\r\n\r\n".into()],
        "Unavailable",
        "does not answer as a Thrift gateway",
    );
    let greeting = reply("getThriftServerType", &[8, 0, 0, 0, 0, 0, 1, 0]);
    check(vec![greeting.clone()], "Unavailable", "did not answer in time");
    let names =
        |list: &[u8]| vec![greeting.clone(), reply("getTableNames", &[&[15, 0, 0, 11], list].concat())];
    check(names(&[0x7f, 0xff, 0xff, 0xff]), "Unavailable", "broke");
    check(names(&[0, 0, 0, 1, 0xff, 0xff, 0xff, 0xff]), "Incompatible", "larger than");
}

#[test]
fn a_silent_gateway_leaves_time_for_another() {
    let Some(local) = Local::find() else { return };
    let silent = impostor(vec![reply("getThriftServerType", &[8, 0, 0, 0, 0, 0, 1, 0])]);
    local.store();
    let gateways = [silent.gateways, local.address().gateways].concat();
    let store =
        hbase::open_lazily(&Address { gateways, timeout: Duration::from_secs(12), ..local.address() });
    assert_eq!(store.catalog.get("absent").unwrap(), None);
}

#[test]
fn a_framed_compact_gateway_works_and_a_wrong_transport_is_named() {
    let Some(local) = Local::find() else { return };
    let gateway = local.gateway(",framed,compact");
    let store = hbase::connect(&gateway.address).unwrap();
    // More than one frame can take.
    let mut lines = plain_lines(3000);
    lines.iter_mut().for_each(|line| line.text.resize(1000, b' '));
    let sample = Sample::new(Layout::Lines, lines, 1000);
    sample.store_all(&store);
    sample.assert_stored(&store, 3000);

    let connect =
        |address, framed, compact| hbase::connect(&Address { wire: Wire { framed, compact }, ..address });
    assert_fails(connect(gateway.address.clone(), false, false), "Incompatible", "?framed&compact");
    assert_fails(connect(gateway.address.clone(), true, false), "Incompatible", "?framed&compact");
    assert_fails(connect(local.address(), true, false), "Incompatible", "take framed and compact out");
}

#[test]
fn a_thrift2_gateway_is_named() {
    let Some(local) = Local::find() else { return };
    assert_fails(hbase::connect(&local.gateway(",thrift2").address), "Incompatible", "Thrift2");
}
