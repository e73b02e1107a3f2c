//! Syslog over UDP, TCP and TLS.

use std::io::Write;
use std::net::{TcpStream, UdpSocket};
use std::process::Command;
use std::time::Duration;

use logweir_tests::*;
use serde_json::json;

use crate::rig::*;

on_both_stores!(logger_delivers_in_both_rfcs_and_both_framings);

/// It has UDP and TCP on the address that comes with it, into the log `net/all`.
fn listening(store: &Store) -> (Server, String) {
    // On the first loopback address, this process itself holds the UDP port.
    let address = free_address().replace("127.0.0.1", "127.0.0.2");
    let options = format!("--syslog udp://{address}/net/all --syslog tcp://{address}/net/all");
    (Server::new("serve", store).options(&options).started(), address)
}

fn wait_for_count(server: &Server, what: &str, expected: u64) {
    wait_until(&format!("{expected} of {what}"), || count(server, what) >= expected);
    server.settle();
    assert_eq!(count(server, what), expected);
}

fn logger_delivers_in_both_rfcs_and_both_framings(store: &Store) {
    let (mut server, address) = listening(store);
    let (host, port) = address.split_once(':').unwrap();
    let mut sent = 0;
    for transport in ["--udp", "--tcp", "--tcp --octet-count"] {
        for rfc in ["--rfc3164", "--rfc5424"] {
            let mut logger = Command::new("logger");
            logger.args(["--server", host, "--port", port, "--tag", "shop", "--priority", "local3.err", rfc]);
            Outcome::of(logger.args(words(transport)), format!("first {sent}\nsecond {sent}\n").as_bytes())
                .ok();
            sent += 2;
        }
    }
    wait_for_count(&server, "net/all", sent);
    server.start();
    assert_eq!(
        count(
            &server,
            "net/all 'program=shop level=error facility=local3 message~^(first|second)' --since 1h"
        ),
        sent
    );
    let rows = server.json("stats net/all --by @agent,host");
    assert!(rows.iter().all(|row| row["@agent"] == row["host"]), "{rows:?}");
    // Its connections had ended, but nobody knows what came by UDP while it was down.
    wait_until("the notice", || !server.gaps("net/all").is_empty());
    assert_eq!(column(&server.gaps("net/all"), "file"), [format!("udp://{address}")]);
}

#[test]
fn rsyslog_delivers_over_tcp_and_tls() {
    let [tcp, tls, input] = [(); 3].map(|()| free_address());
    let server = Server::new("serve", &Store::Embedded);
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
    let certificate = put(server.path("certificate.pem"), made.cert.pem());
    let key = put(server.path("key.pem"), made.signing_key.serialize_pem());
    let listeners = format!("--syslog tcp://{tcp}/plain --syslog tls://{tls}/secure");
    let server = server.options(&format!("{listeners} --tls-cert {certificate} --tls-key {key}")).started();
    let port = |address: &str| address.rsplit(':').next().unwrap().to_owned();
    let settings = format!(
        r#"global(workDirectory="{}" defaultNetstreamDriverCAFile="{certificate}")
        module(load="imtcp")
        input(type="imtcp" address="127.0.0.1" port="{}" ruleset="relay")
        ruleset(name="relay") {{
            action(type="omfwd" protocol="tcp" target="127.0.0.1" port="{}")
            action(type="omfwd" protocol="tcp" target="127.0.0.1" port="{}" tcp_framing="octet-counted"
                template="RSYSLOG_SyslogProtocol23Format" streamDriver="gtls" streamDriverMode="1"
                streamDriverAuthMode="x509/certvalid")
        }}"#,
        server.path("").display(),
        port(&input),
        port(&tcp),
        port(&tls)
    );
    let mut rsyslog = Command::new("rsyslogd");
    rsyslog.args(["-n", "-iNONE", "-f", &put(server.path("rsyslog.conf"), settings)]);
    let _rsyslog = Process::spawn(&mut rsyslog, &server.path("rsyslog.log"));
    let mut socket = wait_for("rsyslog to listen", || TcpStream::connect(&input).ok());
    for n in 0..2000 {
        writeln!(socket, "<11>1 2026-01-02T03:04:05.678Z sw{} shop 7 - [a@1 user=\"ann\"] number={n}", n % 2)
            .unwrap();
    }
    for log in ["plain", "secure"] {
        wait_for_count(&server, log, 2000);
        let rows = server.json(&format!("stats {log} 'level=error pid=7' --by @agent --distinct number"));
        assert_eq!(
            (column(&rows, "@agent").join(" "), &rows[0]["count"]),
            ("sw0 sw1".into(), &json!(1000)),
            "{log}"
        );
    }
    assert_eq!(server.json("search secure 'user=ann number=7'")[0]["time"], "2026-01-02T03:04:05.678Z");
}

#[test]
fn a_malformed_message_is_kept_and_harms_no_other() {
    let (server, address) = listening(&Store::Embedded);
    server.run("logs set net/all --mask pin=\\d+");
    let long = format!("<13>Jan  2 03:04:05 sw1 app: {}", "x".repeat(300_000));
    let counted = "<13>Jan  2 03:04:05 sw1 app: two\nJan  2 03:04:06 lines";
    let mut socket = TcpStream::connect(&address).unwrap();
    write!(socket, "junk pin=1\n<999>odd\n{long}\n{} {counted}<188>12: %LINK-3: down\0", counted.len())
        .unwrap();
    socket.write_all(b"\xff\xfe\n<13>cut short").unwrap();
    drop(socket);
    wait_for_count(&server, "net/all @continued=false", 7);
    let events = server.json("search net/all @agent=127.0.0.1 --oldest-first");
    assert_eq!(
        column(&events, "raw"),
        ["junk ***", "<999>odd", "<188>12: %LINK-3: down", "\u{fffd}\u{fffd}", "<13>cut short"]
    );
    assert_eq!((&events[0]["unparsed"], &events[2]["fields"]["level"]), (&json!(true), &json!("warn")));
    let of_host = String::from_utf8(server.download("net/all --agent sw1")).unwrap();
    assert!(of_host.replace("x\nx", "xx") == format!("{long}\n{counted}\n"));
    assert_eq!(count(&server, "net/all 'two lines'"), 1);
}

#[test]
fn tcp_waits_and_udp_gets_a_notice_while_nothing_can_be_stored() {
    let (server, address) = listening(&Store::Embedded);
    server.run("logs pause net/all");
    let message = |kind: &str| format!("<13>Jan  2 03:04:05 sw1 {kind}: {}\n", "x".repeat(8000));
    let mut socket = TcpStream::connect(&address).unwrap();
    socket.set_write_timeout(Some(Duration::from_secs(2))).unwrap();
    let (line, mut sent_bytes) = (message("tcp"), 0);
    while let Ok(len) = socket.write(&line.as_bytes()[sent_bytes % line.len()..]) {
        sent_bytes += len;
        assert!(sent_bytes < 200 << 20, "there is no back pressure");
    }
    let datagrams = UdpSocket::bind("127.0.0.1:0").unwrap();
    (0..5000).for_each(|_| _ = datagrams.send_to(message("udp").as_bytes(), &address).unwrap());

    server.run("logs resume net/all");
    socket.set_write_timeout(None).unwrap();
    socket.write_all(&line.as_bytes()[sent_bytes % line.len()..]).unwrap();
    wait_for_count(&server, "net/all program=tcp", (sent_bytes / line.len() + 1) as u64);
    let dropped = || {
        let reasons = column(&server.gaps("net/all"), "reason");
        reasons.iter().map(|reason| reason.split(' ').next().unwrap().parse::<u64>().unwrap()).sum::<u64>()
    };
    wait_until("each datagram to be stored or counted", || {
        dropped() + count(&server, "net/all program=udp") == 5000
    });
    server.attempt("status --check").refused(&["syslog had a gap"]);
}

#[test]
fn what_waits_for_a_paused_or_removed_log_is_not_lost_in_silence() {
    let (mut server, address) = listening(&Store::Embedded);
    server.run("logs set net/all --mask secret");
    server.run("logs pause net/all");
    TcpStream::connect(&address).unwrap().write_all(b"<13>held\n").unwrap();
    server.process().wait_for_log("syslog waits");
    server.start();
    wait_until("the notice", || !server.gaps("net/all").is_empty());

    assert!(server.attempt("logs remove net/all").ok().stderr.contains("nowhere to go"));
    server.attempt("status --check").refused(&["nowhere to go"]);
    server.start();
    assert_eq!(server.json("logs show net/all")[0]["mask"], json!(["secret"]));
}

#[test]
fn a_listener_that_cannot_work_is_refused_before_anything_is_written() {
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    for (address, cause) in [
        ("127.0.0.1:514/a", "must start with udp://"),
        ("udp://127.0.0.1:514", "names no log"),
        ("tcp://127.0.0.1/a", "a host and a port"),
        (&format!("tcp://{}/a", taken.local_addr().unwrap()), "stop what listens there"),
    ] {
        let server = Server::new("serve", &Store::Embedded).options(&format!("--syslog {address}"));
        Outcome::of(&mut server.command(), b"").refused(&[cause]);
        assert!(!server.data.exists());
    }
}
